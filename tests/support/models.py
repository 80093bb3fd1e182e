"""A server on loopback that plays scripted replies, in each of the three wire formats.

Like the real ones, it refuses a history in which a call has no result, or is malformed, and
one with a thinking block of Claude's before which anything has changed. Its calls have ids like
Kimi's in the chat format, and it refuses such ids in Claude's.
"""

import contextlib
import hashlib
import itertools
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

APIS = ("chat", "responses", "messages")
_PATHS = {"/v1/chat/completions": "chat", "/v1/responses": "responses", "/v1/messages": "messages"}
_ids = itertools.count()


@dataclass
class Say:
    text: str = ""
    # Each is a name, and arguments: an object, or text to send as it is.
    calls: list = field(default_factory=list)
    stop: str = "end"
    call_id: str | None = None


@dataclass
class Raw:
    status: int
    body: str = '{"error": {"message": "try later"}}'
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})


HANG = object()


def call(name, /, **arguments):
    return Say(calls=[(name, arguments)])


def act(*steps, **more):
    return call("act", steps=[{"verb": verb, "args": args} for verb, *args in steps], **more)


def done(answer="Done", **more):
    return call("done", answer=answer, **more)


def verdict(verified, why="so it says"):
    return Say(json.dumps({"verified": verified, "why": why}))


def _texts(content):
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text") or _texts(part.get("content", "")) for part in content)


@dataclass
class Request:
    api: str
    headers: dict
    body: dict

    @property
    def tools(self):
        return {one.get("function", one)["name"]: one for one in self.body.get("tools", [])}

    @property
    def history(self):
        return self.body.get("messages") or self.body["input"]

    @property
    def text(self):
        return "\n".join(
            _texts(one.get("content") or one.get("output") or "") for one in self.history
        )

    @property
    def news(self):
        """What has been added since the model last spoke."""
        spoken = [
            at
            for at, one in enumerate(self.history)
            if one.get("role") == "assistant" or one.get("type") == "function_call"
        ]
        latest = self.history[spoken[-1] + 1 if spoken else 0 :]
        return "\n".join(_texts(one.get("content") or one.get("output")) for one in latest)

    def signature(self, turns=None):
        before = [self.body.get("model"), self.body.get("system"), self.tools, self.history[:turns]]
        written = re.sub(r', "cache_control": {[^}]*}', "", json.dumps(before))
        return hashlib.sha256(written.encode()).hexdigest()

    @property
    def thoughts(self):
        return [
            (at, block["signature"])
            for at, one in enumerate(self.history)
            for block in (one["content"] if self.api == "messages" else [])
            if block["type"] == "thinking"
        ]

    def problem(self):
        if any(signature != self.signature(at) for at, signature in self.thoughts):
            return "The block is bound to a different conversation"
        made, answered = [], []
        id_pattern = r"[\w-]+" if self.api == "messages" else ".+"
        for one in self.history:
            blocks = one["content"] if isinstance(one.get("content"), list) else []
            functions = [(c["id"], c["function"]) for c in one.get("tool_calls", [])]
            functions += [(one["call_id"], one)] if one.get("type") == "function_call" else []
            results = [b["tool_use_id"] for b in blocks if b["type"] == "tool_result"]
            results += [one["tool_call_id"]] if one.get("role") == "tool" else []
            results += [one["call_id"]] if one.get("type") == "function_call_output" else []
            answered += results
            if one.get("role") in ("user", "assistant") and made != answered:
                return "a call has no result"
            made += [
                call_id
                for call_id, function in functions
                if isinstance(json.loads(function["arguments"]), dict)
            ]
            made += [
                b["id"] for b in blocks if b["type"] == "tool_use" and isinstance(b["input"], dict)
            ]
        if not all(re.fullmatch(id_pattern, call_id, re.A) for call_id in made):
            return "a call has a bad id"
        return "" if made == answered and len(set(made)) == len(made) else "bad calls"


def _wire(request, say):
    """Every reply has 100 fresh tokens, 30 read from a cache and 5 written, and 7 of output."""
    stem = "functions.tool:" if request.api == "chat" else "c"
    calls = [
        (f"{stem}{next(_ids)}" if say.call_id is None else say.call_id, *one) for one in say.calls
    ]
    written = [(i, name, a if isinstance(a, str) else json.dumps(a)) for i, name, a in calls]
    cached, refused = {"cached_tokens": 30, "cache_write_tokens": 5}, say.stop == "refusal"
    if request.api == "chat":
        functions = [
            {"id": i, "type": "function", "function": {"name": n, "arguments": a}}
            for i, n, a in written
        ]
        message = {
            "role": "assistant",
            "refusal" if refused else "content": say.text or None,
            "tool_calls": functions,
            "reasoning_content": "hm",
        }
        finish = "length" if say.stop == "max_tokens" else "tool_calls" if calls else "stop"
        usage = {"prompt_tokens": 135, "completion_tokens": 7, "prompt_tokens_details": cached}
        return {
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": usage,
        }
    if request.api == "responses":
        part = (
            {"type": "refusal", "refusal": say.text}
            if refused
            else {"type": "output_text", "text": say.text}
        )
        output = [{"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "hm"}]
        output += [{"type": "message", "role": "assistant", "content": [part]}] * bool(say.text)
        output += [
            {"type": "function_call", "call_id": i, "name": n, "arguments": a}
            for i, n, a in written
        ]
        cut = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
        usage = {"input_tokens": 135, "output_tokens": 7, "input_tokens_details": cached}
        return {"status": "completed", "output": output, "usage": usage} | (
            cut if say.stop == "max_tokens" else {}
        )
    content = [{"type": "thinking", "thinking": "", "signature": request.signature()}]
    content += [{"type": "text", "text": say.text}] * bool(say.text)
    content += [{"type": "tool_use", "id": i, "name": n, "input": a} for i, n, a in calls]
    usage = {
        "input_tokens": 100,
        "output_tokens": 7,
        "cache_read_input_tokens": 30,
        "cache_creation_input_tokens": 5,
    }
    stop = say.stop if say.stop != "end" else "tool_use" if calls else "end_turn"
    return {
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": stop,
        "usage": usage,
    }


class ModelServer:
    def __init__(self, api="chat"):
        self.api = api
        # As Ollama tells it.
        self.context = 4096
        self.requests, self.refused = [], []
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}/v1"
        self.flags = ["--model", "scripted", "--base-url", self.url, "--api", api]
        self.play()
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def play(self, *replies, then=Raw(400, "the script has run out")):  # noqa: B008
        """A reply may be a function of the request. `then` is repeated for ever."""
        self.requests.clear()
        self.replies = itertools.chain(replies, itertools.repeat(then))

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
        assert not self.refused


class _Handler(BaseHTTPRequestHandler):
    def _send(self, raw):
        with contextlib.suppress(ConnectionError):
            self.send_response(raw.status)
            usual = {"Content-Type": "application/json", "Content-Length": len(raw.body.encode())}
            for name, value in (usual | raw.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(raw.body.encode())

    def do_GET(self):
        if self.path == "/api/ps":
            loaded = {"name": "scripted:latest", "context_length": self.server.owner.context}
            return self._send(Raw(200, json.dumps({"models": [loaded]})))
        listed = {"data": [{"id": "scripted"}, {"id": "other"}], "has_more": False}
        self._send(Raw(200, json.dumps(listed)) if self.path.startswith("/v1/models") else Raw(404))

    def do_POST(self):
        owner, body = self.server.owner, self.rfile.read(int(self.headers["Content-Length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(_PATHS[self.path], headers, json.loads(body))
        if problem := request.problem():
            owner.refused.append((problem, request))
            return self._send(Raw(400, problem))
        reply = next(owner.replies)
        owner.requests.append(request)
        reply = reply(request) if callable(reply) else reply
        if reply is HANG:
            return owner.closing.wait()
        self._send(reply if isinstance(reply, Raw) else Raw(200, json.dumps(_wire(request, reply))))

    def log_message(self, *_):
        pass
