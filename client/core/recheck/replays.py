"""Turns a flow's steps back into the calls that made them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from google.protobuf.json_format import Parse, ParseError

from browserd.v1 import act_pb2, control_pb2
from browserd.v1.run_pb2 import RunRequest
from browserd.v1.snapshot_pb2 import Name, Pixel

from ...transport.errors import Exit, Failure
from ...transport.invocation import Invocation
from .. import acting, controlling, verbs
from ..flows.model import FlowStep
from ..flows.requests import ACT_VERBS, request_of
from ..lifecycle import broker_of_session
from ..trace_format import Element, Step, as_file_url

# A function that looks at a step that names files, and raises if they may not be used.
FileCheck = Callable[[act_pb2.Step], None]

# Where each verb's message has its elements, in the trace's order. `target` for any other.
_TARGET_FIELDS = {"drag": ("onto", "source"), "scroll": ("within",)}
_NOT_REPEATED = {
    "handoff": "a person did it",
    "cookies": "the trace does not say which cookies it cleared",
    "move": "the trace has a gap there",
}


@dataclass
class Command:
    """A step, with the call that repeats it."""

    step: FlowStep
    perform: Callable[[Invocation], object]
    # Whether a step before it was left out, so that the session may be on another page.
    follows_a_gap: bool


def cannot_recheck(step: Step, reason: str) -> Failure:
    message = (
        f"step {step.step} ({step.verb}) cannot be done again: {reason}. Nothing was done. Other "
        "steps can be chosen with --steps."
    )
    return Failure("CANNOT_RECHECK", message, Exit.USAGE)


def _target(element: Element, scale: float) -> act_pb2.Target:
    """Returns the target by which a recorded element can be found again."""

    def pixel(point: tuple[float, float] | None) -> Pixel | None:
        return Pixel(x=point[0] * scale, y=point[1] * scale) if point else None

    if element.point:
        return act_pb2.Target(at=pixel(element.point))
    if element.path:
        return act_pb2.Target(recorded=json.dumps(element.path), offset=pixel(element.offset))
    if not element.name:
        raise ValueError("the trace has no way to find its element")
    name = Name(text=element.name, kind=element.kind)
    return act_pb2.Target(name=name, offset=pixel(element.offset))


class _Planner:
    def __init__(self, invocation: Invocation, check_files: FileCheck) -> None:
        self._invocation = invocation
        self._check_files = check_files
        # The number of a screenshot's pixels to a CSS pixel.
        self._scale = 1.0
        self._emulation = control_pb2.Emulation()

    def _secret(self, step: Step) -> str:
        """Returns the step's secret from the environment, or raises ValueError."""
        if not self._invocation.may_read(step.variable):
            raise ValueError(f"the user has not made the variable {step.variable} a --secret")
        secret = self._invocation.environment.get(step.variable)
        if not secret or step.variable.startswith("BROWSERD_"):
            raise ValueError(f"it needs its secret in the variable {step.variable}")
        return secret

    def message_of(self, step: Step) -> act_pb2.Step:
        """Rebuilds the API's message for a recorded step of `act`."""
        message = request_of(step)
        verb = getattr(message, step.verb)
        if step.is_secret and step.verb == "press":
            raise ValueError("its key was part of a password")
        if step.is_secret:
            verb.text, verb.secret, verb.variable = self._secret(step), True, step.variable
        if message.goto.url:
            message.goto.url = as_file_url(message.goto.url)
        if message.tab.open:
            message.tab.open = as_file_url(message.tab.open)
        elements = step.elements[:1] if step.verb == "select" else step.elements
        targets = [_target(element, self._scale) for element in elements]
        fields: tuple[str, ...] = _TARGET_FIELDS.get(step.verb, ("target",))
        if message.drag.HasField("by"):
            fields = ("source",)
        elif step.verb == "scroll" and not message.scroll.HasField("direction"):
            fields = ("to", "within")
        if step.manner == "sweep":
            # Only a name is scrolled for.
            targets[0] = act_pb2.Target(name=Name(text=step.elements[0].matched))
        if isinstance(verb, act_pb2.Target):
            verb.CopyFrom(targets[0])
        elif step.manner == "caret" and not targets:
            verb.target.focus = True
        elif not message.click.HasField("at") and hasattr(verb, fields[0]):
            for field, target in zip(fields, targets, strict=False):
                getattr(verb, field).CopyFrom(target)
            if step.verb == "drag":
                verb.via.extend(targets[2:])
        self._check_files(message)
        return message

    def other_call(self, step: Step) -> Callable[[Invocation], object]:
        """Returns a function that repeats a step which is no verb of `act`, such as a script."""
        args = step.args
        if step.verb == "script":
            targets = [_target(element, self._scale) for element in step.elements]
            script = RunRequest(
                source=args["source"], params_json=args.get("params"), targets=targets
            )
            return partial(_run_script, script=script)
        if step.verb == "clipboard":
            text = self._secret(step) if step.is_secret else args["text"]
            return partial(controlling.clipboard, text=text, secret=step.is_secret)
        if step.verb == "emulate":
            changes = Parse(args["json"], control_pb2.Emulation())
            self._scale = changes.scale or 1
            earlier, self._emulation = self._emulation, changes
            return partial(_replace_emulation, earlier=earlier, wanted=changes)
        if step.verb == "route":
            return partial(
                _replace_routes,
                recorded_routes=Parse(args["json"], control_pb2.UpdateRoutesResponse()),
            )
        raise ValueError(_NOT_REPEATED.get(step.verb, "this browserd does not know its verb"))


def _run_script(call: Invocation, script: RunRequest) -> None:
    script.session, broker = call.session, broker_of_session(call)
    for _ in broker.stream(broker.browser.Run, script, 60):
        pass


def _replace_emulation(
    call: Invocation, earlier: control_pb2.Emulation, wanted: control_pb2.Emulation
) -> None:
    """Goes from one recorded emulation to the next. A header stays until it is removed by name."""
    if names := {*earlier.headers, *(header.name for header in earlier.origin_headers)}:
        removals = [control_pb2.OriginHeader(name=name) for name in names]
        controlling.emulate(call, changes=control_pb2.Emulation(origin_headers=removals))
    controlling.emulate(call, changes=wanted)


def _replace_routes(call: Invocation, recorded_routes: control_pb2.UpdateRoutesResponse) -> None:
    """Replaces the session's routes with the recorded ones."""
    broker, request = broker_of_session(call), control_pb2.UpdateRoutesRequest
    broker.call(broker.browser.UpdateRoutes, request(session=call.session, clear=True))
    for route in recorded_routes.routes:
        broker.call(broker.browser.UpdateRoutes, request(session=call.session, add=route))


def is_left_out(step: Step) -> bool:
    """Returns whether a step ran a script that the trace does not hold."""
    return step.verb == "playwright" or (step.verb == "script" and step.is_cut)


def commands_of(
    steps: list[FlowStep], invocation: Invocation, check_files: FileCheck
) -> list[Command]:
    """Returns the commands that repeat the steps.

    It raises for a step that cannot be done again, before anything is done.
    """
    planner, commands, follows_a_gap = _Planner(invocation, check_files), [], False
    for step in steps:
        recorded = step.recorded
        if is_left_out(recorded) or recorded.verb == "state":
            follows_a_gap |= is_left_out(recorded)
            continue
        try:
            if recorded.is_cut:
                raise ValueError("part of it was a secret, or too long to record")
            if recorded.caused.withheld == "held":
                raise ValueError("its write was held for a person to decide")
            if recorded.verb in ACT_VERBS:
                message = verbs.Step(planner.message_of(recorded))
                is_quiet = not (recorded.last or step.is_opening)
                perform: Callable[[Invocation], object] = partial(
                    acting.act, steps=[message], quiet=is_quiet
                )
            else:
                perform = planner.other_call(recorded)
        except ValueError as problem:
            raise cannot_recheck(recorded, str(problem)) from None
        except (LookupError, TypeError, AttributeError, ParseError):
            raise cannot_recheck(recorded, "the trace lacks what its verb needs") from None
        commands.append(Command(step, perform, follows_a_gap))
        follows_a_gap &= not recorded.url
    return commands
