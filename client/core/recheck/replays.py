"""Turns a trace's steps back into the calls that made them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from google.protobuf.json_format import Parse, ParseDict, ParseError

from browserd.v1 import act_pb2, control_pb2
from browserd.v1.run_pb2 import RunRequest
from browserd.v1.snapshot_pb2 import Name, Pixel

from ...transport.errors import Exit, Failure
from ...transport.invocation import Invocation
from .. import acting, controlling, verbs
from ..lifecycle import broker_of_session
from ..trace_format import Element, Step, Trace, as_file_url

# Looks at a step that names files, and raises if they may not be used.
Fence = Callable[[act_pb2.Step], None]

_VERBS = {field.name for field in act_pb2.Step.DESCRIPTOR.fields}
# Where each verb's message has its elements, in the trace's order. `target` for any other.
_TARGETS = {"drag": ("onto", "source"), "scroll": ("within",)}
_LEFT_OUT = ("cut", "secret", "variable")
_NOT_REPEATED = {
    "handoff": "a person did it",
    "playwright": "a Playwright script did it",
    "cookies": "the trace does not say which cookies it cleared",
    "move": "the trace has a gap there",
}


@dataclass
class Command:
    """Steps that were given together, and so have one reply."""

    steps: list[Step]
    perform: Callable[[Invocation], object]


def cannot(step: Step, reason: str) -> Failure:
    message = f"step {step.step} ({step.verb}) cannot be done again: {reason}. Nothing was done."
    return Failure("CANNOT_RECHECK", message, Exit.USAGE)


def _target(element: Element, scale: float) -> act_pb2.Target:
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
    def __init__(self, invocation: Invocation, fence: Fence) -> None:
        self._invocation = invocation
        self._fence = fence
        # A screenshot's pixels to a CSS pixel.
        self._scale = 1.0

    def _secret(self, step: Step) -> str:
        if not self._invocation.may_read(step.variable):
            raise ValueError(f"the user has not made the variable {step.variable} a --secret")
        secret = self._invocation.environment.get(step.variable)
        if not secret or step.variable.startswith("BROWSERD_"):
            raise ValueError(f"it needs its secret in the variable {step.variable}")
        return secret

    def message_of(self, step: Step) -> act_pb2.Step:
        args = {key: value for key, value in step.args.items() if key not in _LEFT_OUT}
        if step.args.get("secret") and step.verb == "press":
            raise ValueError("its key was part of a password")
        if step.args.get("secret"):
            args |= {"text": self._secret(step), "secret": True, "variable": step.variable}
        for key in {"url", "open"} & args.keys() if step.verb != "wait" else ():
            args[key] = as_file_url(args[key])
        message = ParseDict({step.verb: args}, act_pb2.Step())
        verb, targets = (
            getattr(message, step.verb),
            [
                _target(one, self._scale)
                for one in step.elements[: 1 if step.verb == "select" else None]
            ],
        )
        fields: tuple[str, ...] = _TARGETS.get(step.verb, ("target",))
        if step.verb == "drag" and "by" in args:
            fields = ("source",)
        elif step.verb == "scroll" and "direction" not in args:
            fields = ("to", "within")
        if step.manner == "sweep":
            # Only a name is scrolled for.
            targets[0] = act_pb2.Target(name=Name(text=step.elements[0].matched))
        if isinstance(verb, act_pb2.Target):
            verb.CopyFrom(targets[0])
        elif step.manner == "caret" and not targets:
            verb.target.focus = True
        elif "at" not in args and hasattr(verb, fields[0]):
            for field, target in zip(fields, targets, strict=False):
                getattr(verb, field).CopyFrom(target)
            if step.verb == "drag":
                verb.via.extend(targets[2:])
        self._fence(message)
        return message

    def other_call(self, step: Step) -> Callable[[Invocation], object]:
        args = step.args
        if step.verb == "script":
            targets = [_target(one, self._scale) for one in step.elements]
            script = RunRequest(
                source=args["source"], params_json=args.get("params"), targets=targets
            )
            return partial(_run, script=script)
        if step.verb == "clipboard":
            text = self._secret(step) if args.get("secret") else args["text"]
            return partial(controlling.clipboard, text=text, secret=bool(args.get("secret")))
        if step.verb == "emulate":
            changes = Parse(args["json"], control_pb2.Emulation())
            self._scale = changes.scale or 1
            return partial(controlling.emulate, changes=changes)
        if step.verb == "route":
            return partial(_route, wanted=Parse(args["json"], control_pb2.UpdateRoutesResponse()))
        raise ValueError(_NOT_REPEATED.get(step.verb, "this browserd does not know its verb"))


def _run(call: Invocation, script: RunRequest) -> None:
    script.session, broker = call.session, broker_of_session(call)
    for _ in broker.stream(broker.browser.Run, script, 60):
        pass


def _route(call: Invocation, wanted: control_pb2.UpdateRoutesResponse) -> None:
    broker, request = broker_of_session(call), control_pb2.UpdateRoutesRequest
    broker.call(broker.browser.UpdateRoutes, request(session=call.session, clear=True))
    for route in wanted.routes:
        broker.call(broker.browser.UpdateRoutes, request(session=call.session, add=route))


def commands_of(trace: Trace, invocation: Invocation, fence: Fence) -> list[Command]:
    """Raises for a step that cannot be done again, before anything is. Failed ones are left out."""
    planner, commands = _Planner(invocation, fence), []
    steps: list[Step] = []
    messages: list[verbs.Step] = []
    for step, following in zip(trace.steps, [*trace.steps[1:], None], strict=True):
        try:
            if step.ok and step.args.get("cut"):
                raise ValueError("part of it was a secret, or too long to record")
            if step.ok and step.verb in _VERBS:
                messages.append(verbs.Step(planner.message_of(step)))
                steps.append(step)
            elif step.ok and step.verb != "state":
                commands.append(Command([step], planner.other_call(step)))
        except ValueError as problem:
            raise cannot(step, str(problem)) from None
        except (LookupError, TypeError, AttributeError, ParseError):
            raise cannot(step, "the trace lacks what its verb needs") from None
        # The first release did not mark where a command ends.
        if steps and (step.last or not (trace.policy and following and following.verb in _VERBS)):
            quiet = not step.shown
            commands.append(Command(steps, partial(acting.act, steps=messages, quiet=quiet)))
            steps, messages = [], []
    return commands
