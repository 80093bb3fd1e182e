"""Runs a caller's JavaScript in the page's own world."""

import asyncio
import contextlib
import re
import secrets

import orjson

from browserd.payloads import bundle
from browserd.v1.run_pb2 import RunRequest

from ...cdp.connection import CdpError, Json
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

MOST_RESULT_MEGABYTES = 64
_GROUP = "browserd-script"
_SIDE_EFFECT = "EvalError: Possible side-effect in debug-evaluate"

_MOST_ELEMENTS = 1000


def validate(request: RunRequest) -> None:
    if not request.source.strip("\ufeff \t\r\n"):
        raise BadRequest(problem="the script is empty")
    if len(request.elements) > _MOST_ELEMENTS:
        raise BadRequest(
            problem=f"a script takes up to {_MOST_ELEMENTS:,} elements. "
            "Pass one that holds them, and find them in the script"
        )
    if request.HasField("params_json"):
        with contextlib.suppress(orjson.JSONDecodeError):
            if isinstance(orjson.loads(request.params_json), dict):
                return
        raise BadRequest(problem="the params must be a JSON object")


async def run(browser: Browser, request: RunRequest) -> tuple[str, bool]:
    """The value of an expression, a function or some statements, as JSON; and if it was those."""
    tab = browser.by_target(request.target_id) if request.target_id else await browser.current()
    if not tab:
        raise TabClosed
    await tab.arrived()
    frames = {(await locate(browser, tab, number)).frame for number in request.elements}
    if len(frames) > 1:
        raise BadRequest(problem="the elements of one script must be in one frame")
    script = _Script(browser, tab, frames.pop() if frames else tab.main, request)
    try:
        return mask_json(await script.run(), browser.shared.secrets.mask), not script.is_value
    except CdpError as error:
        raise ScriptInterrupted from error
    finally:
        script.release()


def _argument(remote: Json) -> Json:
    return {
        key: remote[key] for key in ("objectId", "value", "unserializableValue") & remote.keys()
    }


class _Script:
    def __init__(self, browser: Browser, tab: Tab, frame: Frame, request: RunRequest) -> None:
        self._shared = browser.shared
        self._tab = tab
        self._frame = frame
        self._request = request
        self._source = source_of(request.source, request.file_name)
        self.is_value = True
        self._mark = secrets.token_hex(8)
        self._writing = f"{MOST_RESULT_MEGABYTES << 20}, '{self._mark}'"

    def _send(self, method: str, **params: object) -> asyncio.Future[Json]:
        return self._tab.calls.send(self._frame.channel, method, **params)

    def _fail(self, message: str, where: str) -> ScriptFailed:
        return ScriptFailed(message=inline(self._shared.secrets.mask(message), 600) + where)

    def _checked(self, reply: Json, lines_before: int = 0) -> Json:
        """`lines_before` the source is how many the evaluated text had."""
        if not (details := reply.get("exceptionDetails")):
            found: Json = reply.get("result") or reply["object"]
            return found
        message, where = self._source.failure(details, lines_before)
        if self._request.read_only and message == _SIDE_EFFECT:
            raise NotReadOnly
        raise self._fail(message, where)

    async def _value(self, method: str, **params: object) -> Json:
        return self._checked(await self._send(method, objectGroup=_GROUP, **params))

    def release(self) -> None:
        self._frame.channel.post("Runtime.releaseObjectGroup", objectGroup=_GROUP)

    async def _element(self, number: int) -> Json:
        current = (await self._frame.page.take(Target(number=number))).element.number
        async with self._frame.world() as world:
            node = (await world.describe(current))["backendNodeId"]
        return _argument(await self._value("DOM.resolveNode", backendNodeId=node))

    async def _syntax_error(self, body: str) -> Json | None:
        checked = await self._tab.send(
            "Runtime.compileScript",
            expression=f"async () => {{ {body}\n}}",
            sourceURL="",
            persistScript=False,
        )
        return checked.get("exceptionDetails")

    async def _is_one_value(self) -> bool:
        """Otherwise it is to be run as statements."""
        request, source = self._request, self._source
        if not (error := await self._syntax_error(source.as_body())):
            return True
        if not (request.file_name or request.elements or request.HasField("params_json")):
            return False
        if await self._syntax_error(source.text):
            raise self._fail(*source.syntax_error(error))
        raise self._not_one_function()

    def _not_one_function(self) -> ScriptFailed:
        shape = "async (params) => { … }" if self._request.file_name else "(element) => …"
        return ScriptFailed(message=f"the script must be one function and nothing else: {shape}")

    async def run(self) -> str:
        request = self._request
        elements = [await self._element(number) for number in request.elements]
        home = elements[0] if elements else await self._value("Runtime.evaluate", expression="this")
        params = request.params_json if request.HasField("params_json") else None
        arguments = [{"value": params}, *elements]
        is_value = self.is_value = await self._is_one_value()
        written = await (self._read if request.read_only else self._evaluate)(
            home, arguments, is_value
        )
        if written.get("subtype") == "null":
            raise ResultTooLarge(megabytes=MOST_RESULT_MEGABYTES)
        return str(written["value"]) if "value" in written else await self._with_elements(written)

    async def _evaluate(self, home: Json, arguments: list[Json], is_value: bool) -> Json:
        before = f"async function () {{ return ({bundle('result_finish')})({self._writing}, "
        # In one call, so that the value of a script that navigates is not lost with its page.
        value = f"await (async () => {{ {self._source.as_body()} }})(), "
        if not is_value:
            statements = named(self._source.text)
            made = await self._value("Runtime.evaluate", expression=statements, replMode=True)
            value, arguments = "", [_argument(made), *arguments]
        function = f"{before}{value}...arguments); }}"
        reply = await self._send(
            "Runtime.callFunctionOn",
            objectId=home["objectId"],
            functionDeclaration=named(function) if is_value else function,
            arguments=arguments,
            awaitPromise=True,
            objectGroup=_GROUP,
        )
        return self._checked(reply, before.count("\n") * is_value)

    async def _read(self, home: Json, arguments: list[Json], is_value: bool) -> Json:
        function = f"() => {{ {self._source.as_body()} }}"
        # Outside an async function, an `await` would be reported as a slip of syntax.
        if is_value and await self._syntax_error(function):
            raise NotReadOnly
        source = f"({function})()" if is_value else self._source.text
        channel = self._frame.channel
        async with paused(self._shared, self._tab, channel, home["objectId"], arguments) as pause:

            async def step(expression: str) -> Json:
                return self._checked(await pause.evaluate(expression, _GROUP))

            await pause.hold(_argument(await step(named(source))))
            value = await step(f"({bundle('result_begin')})({HELD}, ...{GIVEN})")
            await pause.hold(_argument(await self._outcome(value)))
            return await step(f"({bundle('result_write')})({self._writing}, {HELD})")

    async def _properties(self, remote: Json) -> Json:
        return await self._send(
            "Runtime.getProperties", objectId=remote["objectId"], ownProperties=True
        )

    async def _outcome(self, promise: Json) -> Json:
        """Of what may be a promise. Nothing can be awaited in a pause."""
        if promise.get("subtype") != "promise":
            return promise
        slots = (await self._properties(promise))["internalProperties"]
        found: dict[str, Json] = {slot["name"]: slot["value"] for slot in slots}
        state, result = found["[[PromiseState]]"]["value"], found["[[PromiseResult]]"]
        if state == "pending":
            raise NotReadOnly
        if state == "rejected":
            raise self._fail(*self._source.failure({"exception": result}, 0))
        return result

    async def _with_elements(self, written: Json) -> str:
        listed = (await self._properties(written))["result"]
        text, *elements = (one["value"] for one in listed if one["name"].isdigit())
        nodes = await asyncio.gather(
            *(self._send("DOM.describeNode", objectId=one["objectId"]) for one in elements)
        )
        async with self._frame.world() as world:
            await world.hand_over([one["node"]["backendNodeId"] for one in nodes])
        lines = await self._frame.page.mention_handed()
        return re.sub(
            rf'"{self._mark}(\d+)"',
            lambda found: orjson.dumps(lines[int(found[1]) - 1]).decode(),
            text["value"],
        )
