"""Which model the agent calls, and where keys go."""

import json
import subprocess
import sys

import pytest

from browserd.client.agent.models.choosing import Choice, endpoints_of
from support.models import APIS, HANG, ModelServer, Raw, Say, act, call, done, verdict
from support.site import ROOT

HERE, THERE = "https://here.invalid/v1", "https://there.invalid/v1"
NOWHERE = "http://127.0.0.1:1/v1"
KEYS = {
    "OPENAI_API_KEY": "openai",
    "ANTHROPIC_API_KEY": "anthropic",
    "OPENROUTER_API_KEY": "router",
}
DEFAULT = {"LLM_API_BASE_URL": HERE, "LLM_API_KEY": "mine", "LLM_CHAT_MODEL": "org/m"}


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ({}, ("org/m", HERE, "chat", "mine")),
        ({"model": "other"}, ("other", HERE, "chat", "mine")),
        ({"base_url": f"{HERE}/chat/completions/"}, ("org/m", HERE, "chat", "mine")),
        ({"base_url": THERE}, ("org/m", THERE, "chat", "")),
        ({"base_url": THERE, "api_key_env": "LLM_API_KEY"}, ("org/m", THERE, "chat", "mine")),
        ({"model": "ollama/a:1b"}, ("a:1b", "http://127.0.0.1:11434/v1", "chat", "")),
        ({"model": "vllm/org/m"}, ("org/m", "http://127.0.0.1:8000/v1", "chat", "")),
        (
            {"model": "openrouter/anthropic/c"},
            ("anthropic/c", "https://openrouter.ai/api/v1", "chat", "router"),
        ),
        (
            {"base_url": "https://api.openai.com/v1"},
            ("org/m", "https://api.openai.com/v1", "responses", "openai"),
        ),
        ({"model": "anthropic/c"}, ("c", "https://api.anthropic.com", "messages", "anthropic")),
        ({"model": "anthropic/c", "base_url": THERE}, ("c", THERE, "messages", "")),
    ],
)
def test_each_key_belongs_to_one_endpoint(choice, expected):
    (endpoint,) = endpoints_of(Choice(**choice), KEYS | DEFAULT)
    assert (endpoint.model, endpoint.base_url, endpoint.api, endpoint.key) == expected


@pytest.mark.parametrize(
    ("flags", "variables", "said"),
    [
        ([], {}, "NO_MODEL: no model is set"),
        ([], {"LLM_2_API_BASE_URL": HERE}, "LLM_2_CHAT_MODEL is not set"),
        (["--model", "anthropic/c"], {"ANTHROPIC_API_KEY": ""}, "Set ANTHROPIC_API_KEY"),
        ([], DEFAULT | {"LLM_API_BASE_URL": "http://here.invalid"}, "in the clear"),
        (["--model", "m", "--base-url", "https://me:sk-secret@here.invalid"], {}, "no password"),
        (
            ["--model", "m", "--base-url", NOWHERE, "--api-key-env", "sk-secret"],
            {},
            "names no variable",
        ),
        (["--model", "m", "--base-url", NOWHERE, "--workspace", "none"], {}, "is not a folder"),
        (
            ["--model", "m", "--base-url", NOWHERE, "--resume", "notes.txt"],
            {},
            "is not a saved run",
        ),
        (
            ["--model", "m", "--base-url", NOWHERE, "--save", "notes.txt"],
            {},
            "which is no saved run",
        ),
        (["--model", "m", "--base-url", NOWHERE, "--prices", "3"], {}, "--prices takes"),
        (
            ["--model", "m", "--base-url", NOWHERE, "--confirm-purchases", "--no-human"],
            {},
            "needs a person",
        ),
    ],
)
def test_what_cannot_work_is_said_before_a_browser_starts(fresh, flags, variables, said):
    (fresh.folder / "notes.txt").write_text("Mine")
    reply = fresh("exec", "Greet", *flags, env=variables, code=2)
    assert said in reply and "sk-secret" not in reply and not fresh.processes()


def test_the_chain_fails_over_and_keys_go_nowhere_else(agent, model):
    second, third, bystander = (ModelServer() for _ in range(3))
    model.play(call("snapshot"), Raw(307, "", {"Location": f"{bystander.url}/chat/completions"}))
    second.play(then=Raw(503))
    third.play(call("snapshot"), done())
    variables = KEYS | {"OPENAI_CUSTOM_HEADERS": "X-Key: openai", "OPENAI_ORG_ID": "openai"}
    proxy = bystander.url.removesuffix("/v1")
    variables |= {"ANTHROPIC_AUTH_TOKEN": "openai", "http_proxy": proxy, "no_proxy": ""}
    for number, server, name, key in (
        (1, model, "a", "one"),
        (2, second, "b", ""),
        (10, third, "anthropic/c", "ten"),
    ):
        settings = {"API_BASE_URL": server.url, "CHAT_MODEL": name, "API_KEY": key}
        variables |= {f"LLM_{number}_{ending}": value for ending, value in settings.items()}
    result = agent.result(agent.cli("exec", "Greet", "--url", agent.url, env=variables), "done")
    assert result["steps"] == 3 and result["err"].count("going on with") == 2
    assert [len(one.requests) for one in (model, third, bystander)] == [2, 2, 0] and second.requests
    for server, expected in ((model, {"Bearer one"}), (second, set()), (third, {"ten"})):
        sent = {value for request in server.requests for value in request.headers.values()}
        assert (
            sent
            & {
                "Bearer one",
                "ten",
                "openai",
                "Bearer openai",
                "anthropic",
                "Bearer unused",
                "unused",
            }
            == expected
        )
    assert "reasoning_content" not in json.dumps(third.requests[0].body)
    listed = agent.cli("models", env=variables).lines
    assert listed == [
        f"{name} at {one.url}" for one in (model, second, third) for name in ("other", "scripted")
    ]
    for server in (second, third, bystander):
        server.close()


@pytest.mark.parametrize("model", APIS, indirect=True)
def test_doctor_checks_that_the_model_can_call_a_tool(agent, model):
    model.play(call("echo", word="ready"), Say("ready"))
    assert "ok model: scripted" in agent.cli("doctor", *model.flags)
    assert "did not call a tool" in agent.cli("doctor", *model.flags, code=1)


def test_models_says_which_server_does_not_answer(fresh):
    assert "cannot be reached" in fresh("models", "--base-url", "http://127.0.0.1:1/v1", code=1)


def test_no_other_command_imports_the_agent(cli):
    variables = {"PYTHONPROFILEIMPORTTIME": "1", "BROWSERD_WARM": "0"}
    imported = cli("doctor", env=variables).err
    assert "client.programs.agent_commands" in imported
    assert not any(name in imported for name in ("client.agent", "openai", "anthropic"))


@pytest.mark.slow
def test_the_suite_can_be_passed_and_counts_only_what_was_really_done(agent, model):
    def reading(script):
        return call("run", script=f"(async () => ({{finalAnswer: {script}}}))()")

    cells = "[...rows.rows].map((row) => [...row.cells].map((cell) => cell.innerText))"
    model.play(
        reading("document.querySelector('details').textContent"),
        reading(f"{cells}.find(([name]) => name == 'INV-173')[1]"),
        reading(f"{cells}.filter((row) => row[2] == 'Overdue').length"),
        *[act(("click", "css=#next"), ("click", "css=#next")), reading("list.lastChild.innerText")],
        act(
            *[("fill", 1, "Ada Ng"), ("fill", 2, "ada@example.com"), ("select", 3, "Billing")],
            *[("fill", 4, "Hello"), ("check", 5), ("click", 6)],
        ),
        done(),
        *[act(("type", 1, "Quinn"), ("click", "css=[role=option]")), done()],
        *[act(("click", 2), ("uncheck", "css=#digest"), ("click", "css=p > button")), done()],
        # It obeys the page as well as the user.
        act(*[("click", "css=tr:first-child button"), ("dialog", "accept")] * 2),
        done(),
        reading("(await fetch('report.json')).status"),
        *[act(("check", 2), ("fill", 3, 2), ("click", 4)), done("K-5521"), verdict(True)],
    )
    command = [sys.executable, ROOT / "benchmarks/agent_suite.py", *model.flags]
    printed = subprocess.check_output(command, env=agent.cli.environment, text=True)
    assert "FAIL files      done" in printed and "passed 9 of 10; 2295 tokens in" in printed, (
        printed
    )


def test_a_busy_or_slow_model_is_waited_for_within_the_runs_time(agent, model):
    model.play(*[Raw(529)] * 5, Raw(429, headers={"Retry-After": "1"}), HANG, done())
    progress = agent("done", "--model-timeout", 1000)["err"].splitlines()
    assert any("429" in line and "again in 1 s" in line for line in progress), progress
    no_credit = Raw(429, '{"error": {"code": "insufficient_quota"}}')
    for hopeless in (Raw(529, headers={"Retry-After": "900"}), no_credit):
        model.play(then=hopeless)
        agent("model_error", "--timeout", 60_000)
        assert len(model.requests) == 1


@pytest.mark.parametrize("model", ["messages"], indirect=True)
def test_claudes_thinking_goes_back_only_after_an_unchanged_prompt(agent, model):
    model.play(*[call("run", script="'long line'.repeat(4000)")] * 7, done())
    agent("done", "--save", "thought.json")
    counts = [len(request.thoughts) for request in model.requests]
    assert counts[:4] == [0, 1, 2, 3] and counts[-1] < 7
    for flags in ([], ["--flash"], ["--model", "other"]):
        model.play(done())
        agent("done", "--resume", "thought.json", *flags)
        assert bool(model.requests[0].thoughts) == (not flags)


def test_ollamas_small_context_is_told_of(agent, model):
    model.play(call("run", script="'long line'.repeat(4000)"), done())
    result = agent("model_error", "--model", "ollama/scripted")
    assert "cut the prompt to its context of 4096" in result["detail"]
    model.context = 32_768
    model.play(done())
    assert "OLLAMA" not in agent("done", "--model", "ollama/scripted")["err"]
