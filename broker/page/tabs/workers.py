"""Listens to workers, whose requests and messages count as their pages' do."""

from ...cdp.connection import Channel, Json
from .. import target_setup
from ..change_notifier import ChangeNotifier
from ..network.request_log import Network
from ..network.withheld_writes import WithheldWrites
from ..sources.places import Context
from .event_router import EventRouter
from .instrumentation import Instrumentation

WORKER_TYPES = ("worker", "shared_worker", "service_worker")


class Workers:
    def __init__(
        self,
        instrumentation: Instrumentation,
        router: EventRouter,
        network: Network,
        writes: WithheldWrites,
        changes: ChangeNotifier,
    ) -> None:
        self._instrumentation = instrumentation
        self._router = router
        self._network = network
        self._writes = writes
        self._changes = changes

    def attach(self, parent: Channel, attached: Json) -> None:
        """Sets up a worker that has attached, routes its events, and lets it run."""
        channel = Channel(parent.connection, attached["sessionId"])
        url = attached["targetInfo"]["url"]

        def on_event(method: str, params: Json) -> None:
            domain, _, name = method.partition(".")
            if domain == "Network":
                request = self._network.on_event(channel, name, params, url)
                if request and name == "requestWillBeSent":
                    request.frame_id = ""
                elif name == "loadingFailed":
                    self._writes.on_request_failed(params["requestId"])
                self._changes.notify()
            elif method == "Target.attachedToTarget":
                self.attach(channel, params)
            else:
                self._router.route(Context(channel, "", url), method, params)

        channel.listen(on_event)
        self._instrumentation.prepare_worker(channel)
        target_setup.resume(channel)
