"""Decodes what a recorded step asked for."""

from google.protobuf.json_format import ParseDict, ParseError

from browserd.v1 import act_pb2

from ..trace_format import Step

ACT_VERBS = frozenset(field.name for field in act_pb2.Step.DESCRIPTOR.fields)
_TRACE_ONLY_ARGS = ("cut", "secret", "variable")


def request_of(step: Step) -> act_pb2.Step:
    """Returns the API's message for a step, without its elements and its secret.

    The message is empty for a step that is no verb of `act`. Bad arguments raise TypeError.
    """
    if step.verb not in ACT_VERBS:
        return act_pb2.Step()
    args = {key: value for key, value in step.args.items() if key not in _TRACE_ONLY_ARGS}
    try:
        return ParseDict({step.verb: args}, act_pb2.Step())
    except ParseError as error:
        raise TypeError(error) from None


def url_opened_by(request: act_pb2.Step) -> str:
    """Returns the address that a `goto` or a `tab new` opens, or "" for any other step."""
    return request.goto.url or request.tab.open


def text_entered_by(request: act_pb2.Step) -> str:
    """Returns the text of a `fill` or a `type`, or "" for any other step."""
    return request.fill.text or request.type.text
