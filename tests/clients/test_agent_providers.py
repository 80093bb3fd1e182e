"""What the models' providers ask of a client: what it sends back, and which errors it retries."""

import json

import pytest

from browserd.client.agent.clock import Clock
from browserd.client.agent.conversation import Message
from browserd.client.agent.model_calls import ModelCaller
from browserd.client.agent.models.choosing import Choice
from browserd.client.agent.models.connecting import create_models
from browserd.client.agent.results import Ended
from browserd.client.agent.settings import Settings
from browserd.client.agent.transcript import Transcript
from support.models import APIS, ModelServer, Raw, Say, call


class Conversation:
    """A conversation with one server and its fallbacks, in which every call gets a long result."""

    def __init__(self, *servers):
        variables = {}
        for number, server in enumerate(servers):
            variables |= {f"LLM_{number}_API_BASE_URL": server.url, f"LLM_{number}_CHAT_MODEL": "m"}
        models = create_models(Choice(api=servers[0].api), variables, 60_000)
        self.caller = ModelCaller(models, Settings(), Clock(1_800_000))
        self.transcript = Transcript(messages=[Message("user", "Greet")])

    def take_turn(self):
        reply = self.caller.complete(self.transcript.prompt())
        self.transcript.messages += [
            Message("assistant", reply.text, tuple(reply.calls), reply.private),
            *(Message("tool", "A long result", call_id=one.id, brief="ok") for one in reply.calls),
        ]
        return reply


def answer(**body):
    return Raw(200, json.dumps(body))


def thinking(request, words):
    return {"type": "thinking", "thinking": words, "signature": request.signature()}


def tool_use(call_id):
    return {"type": "tool_use", "id": call_id, "name": "snapshot", "input": {"find": "é"}}


def message_item(text, phase):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    known = {"id": f"msg_{phase}", "status": "completed", "phase": phase}
    return {"type": "message", "role": "assistant", "content": content, **known}


@pytest.fixture
def fallback():
    server = ModelServer()
    yield server
    server.close()


@pytest.mark.parametrize("model", ["messages"], indirect=True)
def test_claudes_content_goes_back_in_its_order(model):
    def content(request):
        return [
            *[{"type": "text", "text": "\n\n"}, thinking(request, "First"), tool_use("a")],
            *[{"type": "redacted_thinking", "data": "x"}, {"type": "text", "text": "Next"}],
            *[thinking(request, "Second"), tool_use("b")],
        ]

    model.play(lambda request: answer(content=content(request)), then=call("snapshot"))
    conversation = Conversation(model)
    for _ in range(3):
        conversation.take_turn()
    first, *later = model.requests
    assert [request.history[1]["content"] for request in later] == [content(first)] * 2
    assert len(later[-1].thoughts) == 3


@pytest.mark.parametrize("model", ["responses"], indirect=True)
def test_openais_output_goes_back_in_its_order_and_keeps_its_phase_when_old(model):
    function = {"type": "function_call", "call_id": "a", "name": "snapshot", "arguments": "{}"}
    output = [
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "hm"},
        message_item("I will look.", "commentary"),
        # Servers of open models give the reasoning as text.
        {"type": "reasoning", "id": "rs_2", "content": [{"type": "reasoning_text", "text": "So"}]},
        function | {"id": "fc_1"},
    ]
    ending = [message_item("Nearly.", "commentary"), message_item("Hello", "final_answer")]
    model.play(answer(output=output), call("snapshot"), answer(output=ending))
    conversation = Conversation(model)
    conversation.take_turn()
    conversation.take_turn()
    assert model.requests[1].history[1:5] == output
    assert conversation.transcript.compact(aggressively=True)
    assert conversation.take_turn().text == "Hello"
    # OpenAI refuses an item's id without the reasoning that came before the item.
    old = {"type": "message", "role": "assistant", "content": "I will look.", "phase": "commentary"}
    assert model.requests[2].history[1:3] == [old, function]


@pytest.mark.parametrize("model", ["messages", "responses"], indirect=True)
def test_reasoning_that_was_saved_apart_from_its_message_still_goes_back(model):
    model.play(then=Say("Looking", call("snapshot").calls))
    conversation = Conversation(model)
    private = conversation.take_turn().private
    del private["lasting"]
    [(key, saved)] = private.items()
    if model.api == "messages":
        private[key] = {"prefix": saved["prefix"], "thinking": [thinking(model.requests[0], "")]}
    else:
        private[key] = saved[:1]
    conversation.take_turn()
    history = model.requests[1].history
    if model.api == "messages":
        assert [one["type"] for one in history[1]["content"]] == ["thinking", "text", "tool_use"]
    else:
        assert [one["type"] for one in history[1:4]] == ["reasoning", "message", "function_call"]


@pytest.mark.parametrize(
    ("reasoning", "when_old"),
    [
        ({"reasoning": "hm"}, {}),
        ({"reasoning_content": ""}, {"reasoning_content": ""}),
        ({"reasoning_content": "hm"}, {"reasoning_content": " "}),
    ],
)
def test_a_chat_server_gets_back_its_reasoning_and_its_ids(model, reasoning, when_old):
    function = {"name": "snapshot", "arguments": "{}"}
    signed = {"extra_content": {"google": {"thought_signature": "x"}}}
    calls = [{"id": "functions.snapshot:0", "type": "function", "function": function} | signed]
    message = {"role": "assistant", "content": "", "tool_calls": calls}
    model.play(then=answer(choices=[{"message": message | reasoning}]))
    conversation = Conversation(model)
    conversation.take_turn()
    # Some servers count from 0 in every reply. Kimi expects the count to go on.
    assert conversation.take_turn().calls[0].id == "functions.snapshot:1"
    assert model.requests[1].history[1] == message | reasoning
    assert conversation.transcript.compact(aggressively=True)
    conversation.take_turn()
    assert model.requests[2].history[1] == message | when_old


@pytest.mark.parametrize("model", APIS, indirect=True)
def test_an_error_inside_a_200_counts_as_its_status(model):
    down = {"code": 502, "message": "Provider returned error"}
    temporary = {
        "chat": [{"error": down}, {"choices": [{"finish_reason": "error", "error": down}]}],
        "responses": [{"status": "failed", "error": {"code": "server_error"}}],
        "messages": [{"type": "error", "error": {"type": "overloaded_error"}}],
    }[model.api]
    # OpenRouter's 402 is temporary only if it says how long to wait.
    model.play(*(Raw(200, json.dumps(body)) for body in temporary), Raw(402), Say("Hello"))
    assert Conversation(model).take_turn().text == "Hello"
    for words in ("over the maximum context length", "Your request exceeded model token limit: 8"):
        model.play(answer(error={"code": 400, "message": words}))
        assert Conversation(model).take_turn().stop == "context_limit"
    for error in ({"code": 402, "message": "no credit"}, {"message": "no credit"}):
        model.play(then=Raw(200, json.dumps({"error": error}), {}))
        with pytest.raises(Ended) as ended:
            Conversation(model).take_turn()
        assert "no credit" in ended.value.detail and len(model.requests) == 1


def test_a_failing_model_is_left_within_seconds_if_there_is_a_fallback(model, fallback):
    model.play(*[Raw(500, headers={})] * 4, Say("Too late"))
    fallback.play(then=call("snapshot"))
    conversation = Conversation(model, fallback)
    assert conversation.take_turn().calls and conversation.take_turn().calls
    assert len(model.requests) <= 3 and len(fallback.requests) == 2


def test_a_busy_model_is_asked_again_if_its_fallback_fails(model, fallback):
    model.play(Raw(429, headers={"Retry-After": "3"}), Say("Hello"))
    fallback.play(then=Raw(503, headers={"Retry-After": "20"}))
    assert Conversation(model, fallback).take_turn().text == "Hello"
    assert len(fallback.requests) == 1
