"""The agent and a person: in the live view, at a terminal, in the console and from Python."""

import json
import re
import threading
import time
import urllib.request

import pytest

import browserd
from browserd.client.agent import Reply, Tool, ToolCall, Usage, run_task
from support.agent import ORDER
from support.models import HANG, act, call, done, verdict
from support.terminal import Terminal
from support.waiting import until


def answer_in_the_view(running, answer):
    """Gives what the agent asked."""
    asked = ""
    while not (found := re.search(r"a person at (http://[^/]+)(\S+)#(\S+)</sys>", asked)):
        asked += (line := running.stderr.readline())
        assert line, asked
    origin, path, name = found.groups()
    body = json.dumps({"session": name, "done": answer}).encode()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    request = urllib.request.Request(f"{origin}{path}control", body, {"Origin": origin})
    until(lambda: b"error" not in direct.open(request).read())
    return asked, path


def test_without_a_terminal_people_are_asked_in_the_live_view(agent, model):
    buy = act(("click", ORDER))
    model.play(
        call("ask", question="Which colour?"),
        call("handoff", reason="Solve it"),
        buy,
        act(("press", "Enter")),
        buy,
        done("A-17"),
        verdict(True),
    )
    running = agent.cli.spawn(*agent.line("--confirm-purchases"))
    asked, secret = answer_in_the_view(running, "Red")
    assert "Which colour?" in asked and "Solve it" in answer_in_the_view(running, "")[0]
    for refusal in ("not yet", ""):
        assert "may buy something" in answer_in_the_view(running, refusal)[0]
    until(lambda: len(model.requests) == 5)
    assert agent.orders == 0 and "Place order" in answer_in_the_view(running, "Yes")[0]
    agent.result(agent.cli.finish(running), "done")
    news = [request.news for request in model.requests]
    assert "The user answered: Red" in news[1] and "pressed Done" in news[2]
    assert "NOT_CONFIRMED" in news[3] and "NOT_CONFIRMED" in news[4] and agent.orders == 1
    assert secret not in model.requests[-2].text
    agent.cli("view", "--stop")


@pytest.fixture
def terminal():
    terminal = Terminal()
    yield terminal
    terminal.close()


def test_at_a_terminal_the_question_is_asked_there(agent, model, terminal):
    model.play(call("ask", question="Which \x1b[2Jcolour?"), done())
    running = agent.cli.spawn(*agent.line(), stdin=terminal.device, stderr=terminal.device)
    until(lambda: "The agent asks: Which [2Jcolour?" in terminal.shown(), 60)
    terminal.type("Rød\n")
    assert json.loads(running.communicate()[0])["ok"] and "Rød" in model.requests[1].news


def test_the_console_follows_up_steers_asks_and_starts_afresh(agent, model, terminal):
    steered = threading.Event()
    model.play(
        act(("fill", 1, "Ada")),
        done("First answer"),
        lambda _: steered.wait(60) and act(("click", ORDER)),
        call("ask", question="Sure?"),
        done("Second answer"),
        HANG,
        done("Third answer"),
    )
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal.device)
    variables = {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    running = agent.cli.spawn(*agent.line(task=""), env=variables, **streams)

    def after(shown, keys):
        until(lambda: shown in terminal.shown(), 60, what=shown)
        terminal.type(keys)

    try:
        after("Type a task", "Fill it in\r")
        after("First answer", "Go on\r")
        until(lambda: terminal.shown() and len(model.requests) == 3)
        terminal.type("No, wait\r")
        after("before its next step", "")
        steered.set()
        after("The agent asks: Sure?", "Quite\r")
        after("Second answer", "Hang\r")
        until(lambda: terminal.shown() and len(model.requests) == 6)
        terminal.type("\x03")
        after("it was interrupted", "/new\r")
        after("Started afresh", "Once more\r")
        after("Third answer", "/exit\r")
        until(lambda: terminal.shown() and running.poll() == 0)
    finally:
        running.kill()
    texts = [request.text for request in model.requests]
    assert "Fill it in" in texts[2] and 'value="Ada"' in model.requests[2].news
    assert "The user adds: No, wait" in texts[3] and agent.orders == 0
    assert "The user answered: Quite" in texts[4] and "Ada" not in texts[6]
    assert "exec-" not in agent.cli("list")


class Scripted:
    def __init__(self, *calls):
        self.calls, self.prompts = iter(calls), []

    def complete(self, messages, tools):
        self.prompts.append(messages)
        name, arguments = next(self.calls)
        return Reply(calls=[ToolCall("1", name, json.dumps(arguments))], usage=Usage(10, 1))


def test_run_task_with_hooks_tools_and_a_model_of_ones_own(agent, here):
    schema = {"type": "object", "properties": {"item": {"type": "string"}}, "required": ["item"]}
    stock = Tool("stock", "How many there are.", schema, lambda item: {"kettle": 3}[item])
    model = Scripted(
        ("stock", {"item": "kettle"}),
        ("stock", {"item": "teapot"}),
        ("stock", {}),
        ("ask", {"question": "Enough?"}),
        ("done", {"answer": "Three"}),
    )
    turns, ends = [], []
    result = run_task(
        "How many kettles?",
        url=agent.url,
        model=model,
        tools=[stock],
        ask=lambda question: f"Yes, {question}",
        on_step=turns.append,
        on_done=ends.append,
    )
    assert (result.ok, result.answer, result.usage.input_tokens, ends) == (
        True,
        "Three",
        50,
        [result],
    )
    said = [turn.results[0] for turn in turns]
    assert [one.failed for one in said] == [False, True, True, False, False]
    assert "\n3\n" in said[0].text and "KeyError" in said[1].text and "Yes, Enough?" in said[3].text
    assert result.proof.read_bytes().startswith(b"\x89PNG") and "exec-" not in agent.cli("list")


def test_run_task_fails_as_the_command_does(agent, model, here):
    class Slow:
        def complete(self, messages, tools):
            time.sleep(60)

    assert run_task("Greet", model=Slow(), model_timeout_ms=100).reason == "model_error"
    assert "StopIteration" in run_task("Greet", model=Scripted()).detail
    odd = type("Odd", (), {"complete": lambda *_: Reply("Hello", stop="stop", usage=None)})
    assert run_task("Greet", model=odd()).reason == "model_error"
    with pytest.raises(browserd.UsageError, match="no model is set"):
        run_task("Greet")
    model.play(done())
    with pytest.raises(ZeroDivisionError):
        run_task("Greet", model="scripted", base_url=model.url, on_step=lambda _: 1 / 0)
    assert "exec-" not in agent.cli("list")
