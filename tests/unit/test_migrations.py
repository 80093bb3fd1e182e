"""Files that release 0.1.0 wrote are brought up to date as they are read."""

import json

from browserd.client.agent import transcript
from browserd.client.core import trace_format
from browserd.client.transport.invocation import Invocation

OUTCOMES = [
    "filled [1]<input>Phone />, as the page reformatted it",
    "dropped a.txt on [2]<button>Files />",
    "clicked [3]<button>Send />",
]


def trace_of(header):
    steps = [
        {"step": number, "verb": "any", "ok": True, "outcome": outcome}
        for number, outcome in enumerate(OUTCOMES, 1)
    ]
    lines = [json.dumps({"format": 1} | fields) for fields in ({"session": "a"} | header, *steps)]
    return trace_format.read("\n".join(lines).encode())


def test_a_trace_gets_its_manners_and_the_ends_of_its_commands():
    trace = trace_of({})
    assert [step.manner for step in trace.steps] == ["keys", "drop", ""]
    assert all(step.last for step in trace.steps) and not trace.records_errors


def test_a_later_trace_is_left_as_it_is():
    policy = {
        "allow_hosts": [],
        "block_private_network": False,
        "scripts": "any",
        "downloads": "allow",
    }
    trace = trace_of({"policy": policy})
    assert trace.records_errors and not any(step.last or step.manner for step in trace.steps)


def test_a_step_with_no_effects_gets_them_from_its_texts_and_its_reply():
    shown = {"added": ["Total: 4", "Saved", "*[3]<button>Undo />"]}
    step = {"step": 1, "verb": "click", "ok": True, "outcome": "", "caused": {"text": ["Saved"]}}
    lines = [{"session": "a"}, step | {"shown": shown}, step | {"effects": {}}]
    text = "\n".join(json.dumps({"format": 1} | fields) for fields in lines)
    old, new = trace_format.read(text.encode()).steps
    assert [(one.text, one.message) for one in old.effects.changes] == [
        ("Saved", True),
        ("Total: 4", False),
    ]
    assert not new.effects.changes


def test_the_results_of_a_saved_run_can_still_be_cut_short(tmp_path):
    result = transcript.untrusted("ok clicked Send\n" + "+ A new line\n" * 100)
    path = tmp_path / "run.json"
    path.write_text(
        json.dumps({"format": 1, "compacted": 1, "messages": [{"role": "tool", "text": result}]})
    )
    [message] = transcript.load(Invocation([], tmp_path, {}, 0), path).prompt()
    assert "ok clicked Send" in message.text and "A new line" not in message.text
