"""Workers, whose requests and messages count as their pages' do."""

from ...cdp.connection import Channel, Json
from .. import target_setup
from ..browser_state import BrowserState
from ..sources.places import Context

KINDS = ("worker", "shared_worker", "service_worker")


def attach(parent: Channel, attached: Json, shared: BrowserState) -> None:
    channel = Channel(parent.connection, attached["sessionId"])
    url = attached["targetInfo"]["url"]

    def on_event(method: str, params: Json) -> None:
        domain, _, name = method.partition(".")
        if domain == "Network":
            request = shared.network.on_event(channel, name, params, url)
            if request and name == "requestWillBeSent":
                request.is_workers = True
            shared.notify()
        elif method == "Target.attachedToTarget":
            attach(channel, params, shared)
        else:
            shared.on_event(Context(channel, "", url), method, params)

    channel.listen(on_event)
    target_setup.observe(channel, ["worker"])
    shared.overrides.adopt(channel, is_worker=True)
    target_setup.resume(channel)
