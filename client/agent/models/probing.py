"""Tests whether a model can call a tool."""

from browserd.v1.admin_pb2 import Finding

from ...core.tools.schemas import object_of
from ..conversation import Message, ModelError, Tool
from ..results import one_line
from .served import HttpModel, arguments_of

_ECHO = Tool("echo", "Repeat a word.", object_of({"word": {"type": "string"}}, "word"))


def probe(model: HttpModel) -> Finding:
    """Asks the model to call a trivial tool, and returns the outcome as a finding for `doctor`."""
    try:
        reply = model.complete(
            [Message("user", "Call the tool echo, with the word ready.")], [_ECHO]
        )
    except ModelError as error:
        fix = "Check its URL and key. `session models` lists what it offers."
        return Finding(subject="model", detail=one_line(str(error), 400), fix=fix)
    if any(call.name == _ECHO.name and "word" in arguments_of(call) for call in reply.calls):
        return Finding(subject="model", ok=True, detail=f"{model} can call a tool")
    fix = (
        "Choose a model that can, and turn tool calls on in its server. `exec --script` needs none."
    )
    return Finding(subject="model", detail=f"{model} did not call a tool when asked to", fix=fix)
