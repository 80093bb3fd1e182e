"""Runs a tool that the page offers by WebMCP."""

import msgspec

from browserd.v1.act_pb2 import ToolCall

from ...cdp.connection import Json
from ...cdp.errors import CdpError
from ...errors import BadRequest, WaitTimeout
from ...errors.targets import NoSuchTool, ToolFailed
from ...page.reporting.grammar import head, inline, quoted
from ...page.reporting.masking import mask_json
from ...page.reporting.remote_objects import describe
from ..handlers import handles
from ..step import Outcome, StepContext

_TOOL_WAIT_SECONDS = 2
_RESULT_BYTES = 8000
_SHOWN_BYTES = 3000


def _parse_input(asked: ToolCall) -> Json:
    """Returns the tool's input as an object, or raises BadRequest."""
    try:
        if isinstance(given := msgspec.json.decode(asked.input_json or "{}"), dict):
            return given
    except (ValueError, RecursionError):
        pass
    raise BadRequest(problem="""a tool's input is a JSON object, such as '{"size": 2}'""")


@handles("call", validate=_parse_input)
async def call(step: StepContext, asked: ToolCall) -> Outcome:
    """Waits for the page to offer the tool, invokes it, and returns its masked answer."""
    tab, mask, name = step.tab, step.secrets.mask, quoted(asked.name, 130)
    await step.until(
        lambda: tab.tools.named(asked.name), step.deadline.remaining(_TOOL_WAIT_SECONDS)
    )
    if len(offers := tab.tools.named(asked.name)) != 1:
        offered = inline(mask(", ".join(tab.tools.names()))) or "none"
        raise NoSuchTool(
            count=f"{len(offers)} tools" if offers else "no tool", name=name, offered=offered
        )
    await step.arm()
    outcome = step.expect(Outcome(f"called {name}", notes=[", which gave no result"]))
    try:
        invocation = await step.input.tool(
            offers[0].channel,
            frameId=offers[0].tool["frameId"],
            toolName=asked.name,
            input=_parse_input(asked),
        )
    except CdpError as error:
        raise ToolFailed(name=name, cause=inline(mask(str(error)))) from None

    def has_ended() -> object:
        is_cut_off = tab.obstacle() or tab.navigation.documents != step.document
        return is_cut_off or invocation["invocationId"] in tab.tools.answers

    if not await step.until(has_ended, step.deadline.remaining()):
        raise WaitTimeout(condition=f"{name} was called, and had not answered", ms=step.deadline.ms)
    if answer := tab.tools.answers.get(invocation["invocationId"]):
        if answer["status"] != "Completed":
            cause = (
                describe(answer["exception"]) if "exception" in answer else answer.get("errorText")
            )
            raise ToolFailed(name=name, cause=inline(mask(cause or "it was cancelled")))
        result = mask_json(msgspec.json.encode(answer.get("output")).decode(), mask)
        outcome.notes, outcome.result = [], head(result, _RESULT_BYTES)
        outcome.details = (f"  the page answered: {inline(result, _SHOWN_BYTES)}",)
    return outcome
