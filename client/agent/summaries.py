"""Short forms of a tool's output, made from its fields."""

from browserd.v1.act_pb2 import ActResponse

from ..core.rendering import sys_lines
from ..core.tools.output import Output


def gist_of(output: Output) -> str:
    """The line that says the most."""
    return output.failure.line if output.failure else output.text.partition("\n")[0]


def notes_of(output: Output) -> list[str]:
    return sys_lines(event for reply in output.replies for event in getattr(reply, "events", ()))


def lasting_part_of(output: Output) -> str:
    """What is still worth knowing when it is old: what was done, and what that led to."""
    acts = [reply for reply in output.replies if isinstance(reply, ActResponse)]
    done = [f"ok {outcome.text}" for reply in acts for outcome in reply.outcomes]
    lines = [output.text.partition("\n")[0], *done, *notes_of(output), gist_of(output)]
    return "\n".join(dict.fromkeys(lines))
