"""Runs a caller's JavaScript in the page's own world."""

import asyncio
import contextlib
import re
import secrets

import msgspec

from browserd.payloads import bundle
from browserd.v1.run_pb2 import RunRequest

from ...cdp.connection import Json
from ...cdp.errors import CdpError
from ...errors import BadRequest, TabClosed
from ...errors.scripts import NotReadOnly, ResultTooLarge, ScriptFailed, ScriptInterrupted
from ..reporting.grammar import inline
from ..reporting.masking import mask_json
from ..tabs.browser import Browser
from ..tabs.frame import Frame
from ..tabs.locate import locate
from ..tabs.tab import Tab
from ..values import Target
from .pause import GIVEN, HELD, paused
from .source import named, source_of

MAX_RESULT_MEGABYTES = 64
_GROUP = "browserd-script"
_SIDE_EFFECT = "EvalError: Possible side-effect in debug-evaluate"

_MAX_ELEMENTS = 1000


def validate(request: RunRequest) -> None:
    """Raises BadRequest for an empty script, too many elements, or params that are no object."""
    if not source_of(request.source, request.file_name).text.strip():
        raise BadRequest(problem="the script is empty")
    if len(request.elements) + len(request.targets) > _MAX_ELEMENTS:
        raise BadRequest(
            problem=f"a script takes up to {_MAX_ELEMENTS:,} elements. "
            "Pass one that holds them, and find them in the script"
        )
    if request.HasField("params_json"):
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(msgspec.json.decode(request.params_json), dict):
                return
        raise BadRequest(problem="the params must be a JSON object")


async def run(browser: Browser, request: RunRequest) -> tuple[str, bool]:
    """Runs an expression, a function or some statements.

    It returns the value as JSON, and whether the source was run as statements.
    """
    tab = browser.by_target(request.target_id) if request.target_id else await browser.current()
    if not tab:
        raise TabClosed
    await tab.arrived()
    frames = {(await locate(browser, tab, number)).frame for number in request.elements}
    if len(frames) > 1:
        raise BadRequest(problem="the elements of one script must be in one frame")
    script = _Script(browser, tab, frames.pop() if frames else tab.main, request)
    try:
        return mask_json(await script.run(), browser.secrets.mask), not script.is_value
    except CdpError as error:
        raise ScriptInterrupted from error
    finally:
        script.release()


def _argument(remote: Json) -> Json:
    """Converts a CDP RemoteObject to a CallArgument."""
    return {
        key: remote[key] for key in ("objectId", "value", "unserializableValue") & remote.keys()
    }


class _Script:
    def __init__(self, browser: Browser, tab: Tab, frame: Frame, request: RunRequest) -> None:
        self._browser = browser
        self._tab = tab
        self._frame = frame
        self._request = request
        self._source = source_of(request.source, request.file_name)
        self.is_value = True
        # In the result's JSON, each element is first written as this random text and an index.
        self._mark = secrets.token_hex(8)
        self._writer_arguments = f"{MAX_RESULT_MEGABYTES << 20}, '{self._mark}'"

    def _send(self, method: str, **params: object) -> asyncio.Future[Json]:
        return self._tab.calls.send(self._frame.channel, method, **params)

    def _failure(self, message: str, where: str) -> ScriptFailed:
        return ScriptFailed(message=inline(self._browser.secrets.mask(message), 600) + where)

    def _result_or_raise(self, reply: Json, lines_before: int = 0) -> Json:
        """Returns a reply's result, or raises the script's error.

        `lines_before` is how many lines the evaluated text had before the caller's source.
        """
        if not (details := reply.get("exceptionDetails")):
            found: Json = reply.get("result") or reply["object"]
            return found
        message, where = self._source.failure(details, lines_before)
        if self._request.read_only and message == _SIDE_EFFECT:
            raise NotReadOnly
        raise self._failure(message, where)

    async def _value(self, method: str, **params: object) -> Json:
        """Makes a CDP call and returns its RemoteObject, or raises the script's error."""
        return self._result_or_raise(await self._send(method, objectGroup=_GROUP, **params))

    def release(self) -> None:
        """Lets the page free the objects that this script's calls have held."""
        self._frame.channel.post("Runtime.releaseObjectGroup", objectGroup=_GROUP)

    async def _element(self, number: int) -> Json:
        """Returns a numbered element as a CallArgument in the page's own world."""
        current = (await self._frame.page.take(Target(number=number))).element.number
        async with self._frame.world() as world:
            node = (await world.describe(current))["backendNodeId"]
        return _argument(await self._value("DOM.resolveNode", backendNodeId=node))

    async def _syntax_error(self, body: str) -> Json | None:
        """Compiles the text as an async function's body, and returns its error, if it has one."""
        checked = await self._tab.send(
            "Runtime.compileScript",
            expression=f"async () => {{ {body}\n}}",
            sourceURL="",
            persistScript=False,
        )
        return checked.get("exceptionDetails")

    async def _is_one_value(self) -> bool:
        """Returns whether the source is one expression or function, and not statements.

        It raises if statements are not allowed for this request.
        """
        request, source = self._request, self._source
        if not (error := await self._syntax_error(source.as_body())):
            return True
        if not (request.file_name or request.elements or request.HasField("params_json")):
            return False
        if await self._syntax_error(source.text):
            raise self._failure(*source.syntax_error(error))
        raise self._not_one_function()

    def _not_one_function(self) -> ScriptFailed:
        shape = "async (params) => { … }" if self._request.file_name else "(element) => …"
        return ScriptFailed(message=f"the script must be one function and nothing else: {shape}")

    async def run(self) -> str:
        """Runs the script, and returns its result as JSON. `this` is the first element, if any."""
        request = self._request
        elements = [await self._element(number) for number in request.elements]
        receiver = (
            elements[0] if elements else await self._value("Runtime.evaluate", expression="this")
        )
        params = request.params_json if request.HasField("params_json") else None
        arguments = [{"value": params}, *elements]
        is_value = self.is_value = await self._is_one_value()
        written = await (self._evaluate_read_only if request.read_only else self._evaluate)(
            receiver, arguments, is_value
        )
        # The serializer gives null if over the limit, a string, or an array of that and elements.
        if written.get("subtype") == "null":
            raise ResultTooLarge(megabytes=MAX_RESULT_MEGABYTES)
        return str(written["value"]) if "value" in written else await self._with_elements(written)

    async def _evaluate(self, receiver: Json, arguments: list[Json], is_value: bool) -> Json:
        """Runs the script with side effects allowed, and returns its serialized result."""
        before = (
            f"async function () {{ return ({bundle('result_finish')})({self._writer_arguments}, "
        )
        # This is done in one call, so that the value of a script that navigates is not lost with
        # its page.
        value = f"await (async () => {{ {self._source.as_body()} }})(), "
        if not is_value:
            statements = named(self._source.text)
            made = await self._value("Runtime.evaluate", expression=statements, replMode=True)
            value, arguments = "", [_argument(made), *arguments]
        function = f"{before}{value}...arguments); }}"
        reply = await self._send(
            "Runtime.callFunctionOn",
            objectId=receiver["objectId"],
            functionDeclaration=named(function) if is_value else function,
            arguments=arguments,
            awaitPromise=True,
            objectGroup=_GROUP,
        )
        return self._result_or_raise(reply, before.count("\n") if is_value else 0)

    async def _evaluate_read_only(
        self, receiver: Json, arguments: list[Json], is_value: bool
    ) -> Json:
        """Runs the script in a debugger pause, refusing side effects, and serializes its result."""
        function = f"() => {{ {self._source.as_body()} }}"
        # The source compiled as an async function, so an error here means that it uses `await`.
        if is_value and await self._syntax_error(function):
            raise NotReadOnly
        source = f"({function})()" if is_value else self._source.text
        async with self._frame.world() as world:
            channel = self._frame.channel
        async with paused(
            self._browser.changes,
            self._browser.screen.input_lock,
            self._tab,
            channel,
            world,
            receiver["objectId"],
            arguments,
        ) as pause:

            async def step(expression: str) -> Json:
                return self._result_or_raise(await pause.evaluate(expression, _GROUP))

            await pause.hold(_argument(await step(named(source))))
            value = await step(f"({bundle('result_begin')})({HELD}, ...{GIVEN})")
            await pause.hold(_argument(await self._unwrap_promise(value)))
            return await step(f"({bundle('result_write')})({self._writer_arguments}, {HELD})")

    async def _properties(self, remote: Json) -> Json:
        return await self._send(
            "Runtime.getProperties", objectId=remote["objectId"], ownProperties=True
        )

    async def _unwrap_promise(self, promise: Json) -> Json:
        """Returns a settled promise's value, or any other value as it is.

        Nothing can be awaited in a pause, so a pending promise raises NotReadOnly.
        """
        if promise.get("subtype") != "promise":
            return promise
        slots = (await self._properties(promise))["internalProperties"]
        found: dict[str, Json] = {slot["name"]: slot["value"] for slot in slots}
        state, result = found["[[PromiseState]]"]["value"], found["[[PromiseResult]]"]
        if state == "pending":
            raise NotReadOnly
        if state == "rejected":
            raise self._failure(*self._source.failure({"exception": result}, 0))
        return result

    async def _with_elements(self, written: Json) -> str:
        """Returns the result's JSON, with a snapshot line in place of each element."""
        listed = (await self._properties(written))["result"]
        text, *elements = (prop["value"] for prop in listed if prop["name"].isdigit())
        nodes = await asyncio.gather(
            *(self._send("DOM.describeNode", objectId=element["objectId"]) for element in elements)
        )
        async with self._frame.world() as world:
            await world.hand_over([node["node"]["backendNodeId"] for node in nodes])
        lines = await self._frame.page.mention_handed()
        return re.sub(
            rf'"{self._mark}(\d+)"',
            lambda found: msgspec.json.encode(lines[int(found[1]) - 1]).decode(),
            text["value"],
        )
