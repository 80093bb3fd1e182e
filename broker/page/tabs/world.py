"""Our isolated world in one document, and the API that payloads/api.js installs there."""

import asyncio
from typing import Any

import msgspec

from browserd.payloads import bundle

from ...cdp.connection import CdpError, Channel, Json, parse
from ...errors import BrokerError, Internal
from ..api import typed
from ..browser_state import BrowserState
from ..renderer_calls import Calls
from ..reporting.grammar import inline
from ..reporting.remote_objects import thrown
from ..target_setup import PRELOADED

_HANDED = "browserd-handed"
# Facts that the page has already put in the snapshot's grammar.
_FORMATTED = frozenset({"element", "cover", "now", "candidates", "instead"})


class World:
    def __init__(
        self, channel: Channel, calls: Calls, shared: BrowserState, context_id: int, handle: str
    ) -> None:
        self._channel = channel
        self._calls = calls
        self._shared = shared
        self.context_id = context_id
        self._handle = handle
        self._confirmed = shared.next_number
        self._secrets_version = 0
        self.was_viewed = False
        self.page = typed(self.call)

    @classmethod
    async def install(
        cls,
        channel: Channel,
        calls: Calls,
        shared: BrowserState,
        context_id: int,
        unique_id: str | None,
        may_be_preloaded: bool,
    ) -> "World":
        # After a change of process, a plain id could name the new page's own world.
        context = (
            {"uniqueContextId": unique_id} if unique_id else {"executionContextId": context_id}
        )

        async def run(function: str) -> Json:
            reply = await calls.send(
                channel,
                "Runtime.callFunctionOn",
                functionDeclaration=function,
                arguments=[{"value": shared.hook_name}],
                **context,
            )
            return _result(reply)

        api = await run(f"(hook) => globalThis.{PRELOADED}?.(hook)") if may_be_preloaded else {}
        handle = api.get("objectId") or (await run(bundle("api")))["objectId"]
        return cls(channel, calls, shared, context_id, handle)

    def send(self, method: str, **params: Any) -> asyncio.Future[Json]:
        return self._calls.send(self._channel, method, **params)

    async def invoke(self, method: str, *arguments: Json) -> Json:
        """Calls a method of the API object itself, with CDP CallArguments."""
        reply = await self.send(
            "Runtime.callFunctionOn",
            objectId=self._handle,
            functionDeclaration=f"function () {{ return this.{method}(...arguments); }}",
            arguments=arguments,
            awaitPromise=method == "call",
        )
        return _result(reply)

    async def call(self, name: str, args: tuple[object, ...]) -> object:
        shared, secrets = self._shared, self._shared.secrets
        version = secrets.version
        request = {
            "name": name,
            "args": args,
            "next": shared.next_number,
            "confirmed": self._confirmed,
            "secrets": secrets.digests() if version != self._secrets_version else None,
        }
        self.was_viewed |= name == "view"
        result = await self.invoke("call", {"value": msgspec.json.encode(request).decode()})
        answer = parse(result["value"].encode())
        self._confirmed, self._secrets_version = answer["next"], version
        shared.next_number = max(shared.next_number, answer["next"])
        if "refusal" in answer:
            facts = {
                key: value if key in _FORMATTED else inline(secrets.mask(str(value)), 240)
                for key, value in answer["facts"].items()
            }
            refusal = BrokerError.by_reason[answer["refusal"]](**facts)
            refusal.is_refusal_by_page = True
            raise refusal
        return answer["value"]

    async def describe(self, number: int) -> Json:
        """The CDP Node of an element."""
        handle = (await self.invoke("node", {"value": number})).get("objectId")
        if not handle:
            raise CdpError("the element is gone")
        try:
            node: Json = (await self.send("DOM.describeNode", objectId=handle))["node"]
            return node
        finally:
            self.release(handle)

    async def hand_over(self, backend_ids: list[int]) -> None:
        """Gives the API nodes that were found by other means."""
        options = {"executionContextId": self.context_id, "objectGroup": _HANDED}
        try:
            nodes = await asyncio.gather(
                *(self.send("DOM.resolveNode", backendNodeId=one, **options) for one in backend_ids)
            )
            await self.invoke("hold", *({"objectId": one["object"]["objectId"]} for one in nodes))
        finally:
            self.release_group(_HANDED)

    def release(self, handle: str) -> None:
        self._channel.post("Runtime.releaseObject", objectId=handle)

    def release_group(self, group: str) -> None:
        self._channel.post("Runtime.releaseObjectGroup", objectGroup=group)


def _result(reply: Json) -> Json:
    if details := reply.get("exceptionDetails"):
        error = Internal(cause=inline(thrown(details)))
        for caller in details.get("exception", {}).get("description", "").split("\n    at ")[1:]:
            error.add_note(caller)
        raise error
    result: Json = reply["result"]
    return result
