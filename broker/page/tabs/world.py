"""Our isolated world in one document, and the API that payloads/api.js installs there."""

import asyncio
from typing import Any

import msgspec

from browserd.payloads import bundle

from ...cdp.connection import Channel, Json, parse
from ...cdp.errors import CdpError
from ...errors import BrokerError, Internal
from ..api import typed
from ..element_numbers import ElementNumbers
from ..renderer_calls import Calls
from ..reporting.grammar import inline
from ..reporting.remote_objects import thrown
from ..reporting.secrets import Secrets
from ..target_setup import PRELOADED

_HANDED_GROUP = "browserd-handed"
# The page has already put these facts of an error in the snapshot's grammar.
_PREFORMATTED_FACTS = frozenset({"element", "cover", "now", "candidates", "instead"})


class World:
    def __init__(
        self,
        channel: Channel,
        calls: Calls,
        numbers: ElementNumbers,
        secrets: Secrets,
        context_id: int,
        handle: str,
    ) -> None:
        self._channel = channel
        self._calls = calls
        self._numbers = numbers
        self._secrets = secrets
        self.context_id = context_id
        self._handle = handle
        # The number counter as of this world's last reply. The page discards any numbers from here
        # up, since it gave them in a call whose reply was lost.
        self._confirmed = numbers.next
        self._secrets_version = 0
        # These are the runs of numbers that this world has given to elements.
        self.issued: list[range] = []
        self.was_viewed = False
        self.page = typed(self.call)

    def send(self, method: str, **params: Any) -> asyncio.Future[Json]:
        return self._calls.send(self._channel, method, **params)

    async def run(self, function: str, *arguments: Json, is_async: bool = False) -> Json:
        """Calls a function's source with CDP CallArguments, and the API object as `this`."""
        reply = await self.send(
            "Runtime.callFunctionOn",
            objectId=self._handle,
            functionDeclaration=function,
            arguments=arguments,
            awaitPromise=is_async,
        )
        return _result(reply)

    async def invoke(self, method: str, *arguments: Json) -> Json:
        """Calls a method of the API object itself, with CDP CallArguments."""
        function = f"function () {{ return this.{method}(...arguments); }}"
        return await self.run(function, *arguments, is_async=method == "call")

    async def call(self, name: str, args: tuple[object, ...]) -> object:
        """Runs one `PageApi` call, and returns its value or raises the page's refusal.

        It also keeps the page's copies of the number counter and of the secrets' hashes up to date.
        """
        secrets = self._secrets
        version = secrets.version
        first_unused = self._numbers.next
        request = {
            "name": name,
            "args": args,
            "next": first_unused,
            "confirmed": self._confirmed,
            "secrets": secrets.digests() if version != self._secrets_version else None,
        }
        self.was_viewed |= name == "view"
        result = await self.invoke("call", {"value": msgspec.json.encode(request).decode()})
        answer = parse(result["value"].encode())
        self._confirmed, self._secrets_version = answer["next"], version
        self._numbers.advance_to(answer["next"])
        if issued := range(first_unused, answer["next"]):
            self.issued.append(issued)
        if "refusal" in answer:
            facts = {
                key: value if key in _PREFORMATTED_FACTS else inline(secrets.mask(str(value)), 240)
                for key, value in answer["facts"].items()
            }
            refusal = BrokerError.by_reason[answer["refusal"]](**facts)
            refusal.is_refusal_by_page = True
            raise refusal
        return answer["value"]

    async def describe(self, number: int) -> Json:
        """Returns the CDP Node of a numbered element."""
        handle = (await self.invoke("node", {"value": number})).get("objectId")
        if not handle:
            raise CdpError("the element is gone")
        try:
            node: Json = (await self.send("DOM.describeNode", objectId=handle))["node"]
            return node
        finally:
            self.release(handle)

    async def hand_over(self, backend_ids: list[int]) -> None:
        """Gives the page API these nodes, for its `mention_handed` call to describe."""
        options = {"executionContextId": self.context_id, "objectGroup": _HANDED_GROUP}
        try:
            nodes = await asyncio.gather(
                *(
                    self.send("DOM.resolveNode", backendNodeId=node, **options)
                    for node in backend_ids
                )
            )
            await self.invoke("hold", *({"objectId": node["object"]["objectId"]} for node in nodes))
        finally:
            self.release_group(_HANDED_GROUP)

    def release(self, handle: str) -> None:
        self._channel.post("Runtime.releaseObject", objectId=handle)

    def release_group(self, group: str) -> None:
        self._channel.post("Runtime.releaseObjectGroup", objectGroup=group)


class WorldInstaller:
    def __init__(self, hook_name: str, numbers: ElementNumbers, secrets: Secrets) -> None:
        """A document's two worlds talk by events named `hook_name`. Pages must not learn it."""
        self._hook_name = hook_name
        self._numbers = numbers
        self._secrets = secrets

    async def install(
        self,
        channel: Channel,
        calls: Calls,
        context_id: int,
        unique_id: str | None,
        may_be_preloaded: bool,
    ) -> World:
        """Starts the page API in an isolated context, from the preloaded script if there is one."""
        # After a change of process, a plain id could name the new page's own world.
        context = (
            {"uniqueContextId": unique_id} if unique_id else {"executionContextId": context_id}
        )

        async def run(function: str) -> Json:
            reply = await calls.send(
                channel,
                "Runtime.callFunctionOn",
                functionDeclaration=function,
                arguments=[{"value": self._hook_name}],
                **context,
            )
            return _result(reply)

        api = await run(f"(hook) => globalThis.{PRELOADED}?.(hook)") if may_be_preloaded else {}
        handle = api.get("objectId") or (await run(bundle("api")))["objectId"]
        return World(channel, calls, self._numbers, self._secrets, context_id, handle)


def _result(reply: Json) -> Json:
    """Returns a call's result, or raises Internal, with the stack, if our script threw."""
    if details := reply.get("exceptionDetails"):
        error = Internal(cause=inline(thrown(details)))
        for caller in details.get("exception", {}).get("description", "").split("\n    at ")[1:]:
            error.add_note(caller)
        raise error
    result: Json = reply["result"]
    return result
