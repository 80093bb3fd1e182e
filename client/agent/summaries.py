"""Short forms of a tool's output, made from its fields."""

from browserd.v1.act_pb2 import ActResponse

from ..core.rendering import sys_lines
from ..core.tools.output import Output


def summary_line(output: Output) -> str:
    """Returns the error's line if there is one, and else the output's first line."""
    return output.failure.line if output.failure else output.text.partition("\n")[0]


def sys_lines_of(output: Output) -> list[str]:
    """Returns a <sys> line for each event in the output's replies."""
    return sys_lines(event for reply in output.replies for event in getattr(reply, "events", ()))


def summary_for_history(output: Output) -> str:
    """Returns the summary that replaces an old output: its first line, steps, events and error."""
    acts = [reply for reply in output.replies if isinstance(reply, ActResponse)]
    done = [f"ok {outcome.text}" for reply in acts for outcome in reply.outcomes]
    lines = [output.text.partition("\n")[0], *done, *sys_lines_of(output), summary_line(output)]
    return "\n".join(dict.fromkeys(lines))
