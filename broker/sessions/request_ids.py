"""The request ids that a session has seen, so that a retry never acts twice."""

import asyncio
import base64
import contextlib
import hashlib
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from browserd.v1 import event_pb2
from browserd.v1.act_pb2 import ActRequest, ActResponse
from browserd.v1.run_pb2 import RunRequest, RunResponse

from ..cdp.connection import Json
from ..errors import AlreadyDone, BadRequest, BrokerError, OutcomeUnknown, SessionDamaged
from ..page.reporting.masking import mask_error, mask_message
from ..page.reporting.secrets import Secrets
from . import files
from .sealing import Sealer

Reply = TypeVar("Reply", ActResponse, RunResponse)

FORMAT = 1
FILE = "requests.json"
_MOST_IDS = 1000
_MOST_ANSWERS = 20
_MOST_ANSWER_BYTES = 64 << 10
_LONGEST_ID = 128
_REPEATED = "this request id was answered before, and nothing was done again"


def _fingerprint(request: ActRequest | RunRequest) -> str:
    """Without the text that is typed, since a short password could be worked out from its hash."""
    if isinstance(request, RunRequest):
        essence = f"{len(request.source)} {request.elements} {len(request.params_json)}".encode()
    else:
        bare = ActRequest(steps=request.steps)
        for step in bare.steps:
            if (verb := step.WhichOneof("verb")) in ("fill", "type", "dialog", "upload"):
                getattr(step, verb).ClearField("file_ids" if verb == "upload" else "text")
        essence = bare.SerializeToString(deterministic=True)
    return _hash(essence)


def _targets(request: ActRequest | RunRequest) -> str:
    """The named targets of a script, which an entry keeps apart, since older entries lack them."""
    targets = request.targets if isinstance(request, RunRequest) else []
    return _hash(RunRequest(targets=targets).SerializeToString(deterministic=True))


def _texts(request: ActRequest | RunRequest) -> list[str]:
    """What `_fingerprint` leaves out."""
    if isinstance(request, RunRequest):
        return [request.source, request.params_json]
    return [step.fill.text or step.type.text or step.dialog.text for step in request.steps]


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _packed(reply: ActResponse | RunResponse) -> str | None:
    fits = reply.ByteSize() <= _MOST_ANSWER_BYTES
    return base64.b64encode(reply.SerializeToString()).decode() if fits else None


class RequestIds:
    """An entry has `request`, `targets` and `keyed`; then `ended`; and for a time its answer."""

    def __init__(
        self, folder: Path, publish: Callable[[], Awaitable[None]], secrets: Secrets, sealer: Sealer
    ) -> None:
        self._secrets = secrets
        self._sealer = sealer
        self._path = folder / FILE
        self._publish = publish
        self._entries: dict[str, Json] | None = None

    def _load(self) -> dict[str, Json]:
        if self._entries is None:
            try:
                self._entries = (
                    dict(files.read(self._path, FORMAT)["entries"]) if self._path.exists() else {}
                )
            except (files.Unreadable, LookupError, TypeError) as error:
                fix = "Delete it to use request ids again."
                raise SessionDamaged(path=self._path, cause=error, fix=fix) from error
        return self._entries

    async def _save(self) -> None:
        entries = self._load()
        for key in list(entries)[:-_MOST_IDS]:
            del entries[key]
        for entry in list(entries.values())[:-_MOST_ANSWERS]:
            entry.pop("reply", None)
            entry.pop("error", None)
        await files.in_thread(files.write, self._path, files.encode(FORMAT, {"entries": entries}))
        await self._publish()

    async def once(
        self,
        request: ActRequest | RunRequest,
        kind: type[Reply],
        perform: Callable[[], Awaitable[Reply]],
    ) -> Reply:
        """The caller must have the session's turn."""
        if not (key := request.request_id):
            return await perform()
        if len(key) > _LONGEST_ID:
            raise BadRequest(problem=f"a request id can have {_LONGEST_ID} characters at most")
        entries = self._load()
        keyed = await asyncio.to_thread(self._sealer.digests, repr(_texts(request)).encode())
        if key in entries:
            if not _is_same(entries[key], request, keyed):
                raise BadRequest(problem="this request id was used for a different request")
            return _answer_again(entries[key], kind)
        entry: Json = {
            "request": _fingerprint(request),
            "targets": _targets(request),
            "keyed": keyed[0],
        }
        entries[key] = entry
        try:
            await self._save()
        except BaseException:
            del entries[key]
            raise
        try:
            reply = await perform()
            mask_message(reply, self._secrets.mask)
            entry |= {"ended": True, "reply": _packed(reply)}
            return reply
        except BrokerError as error:
            if error.harmless:
                del entries[key]
            elif error.reason not in ("BROWSER_LOST", "INTERNAL"):
                mask_error(error, self._secrets.mask)
                partial = _packed(error.partial) if error.partial else None
                entry |= {
                    "ended": True,
                    "error": [error.reason, error.facts, error.message, partial],
                }
            raise
        finally:
            # If this fails, the entry on disk still keeps a retry from acting.
            with contextlib.suppress(BrokerError):
                await self._save()


def _is_same(entry: Json, request: ActRequest | RunRequest, keyed: list[str]) -> bool:
    # An entry that an earlier release wrote has `texts` in place of `keyed`.
    texts = zip(entry.get("texts", []), _texts(request), strict=False)
    same_texts = all(digest in (None, _hash(text.encode())) for digest, text in texts)
    same_texts = same_texts and entry.get("keyed") in (None, *keyed)
    same_targets = entry.get("targets") in (None, _targets(request))
    return bool(same_texts and same_targets and entry["request"] == _fingerprint(request))


def _answer_again(entry: Json, kind: type[Reply]) -> Reply:
    if entry.get("error"):
        reason, facts, message, partial = entry["error"]
        error = BrokerError.by_reason[reason](**facts)
        error.message = f"{message} ({_REPEATED.capitalize()}.)"
        error.partial = ActResponse.FromString(base64.b64decode(partial)) if partial else None
        raise error
    if not entry.get("reply"):
        raise AlreadyDone if entry.get("ended") else OutcomeUnknown
    reply = kind.FromString(base64.b64decode(entry["reply"]))
    reply.events.add(kind=event_pb2.EVENT_KIND_REPEATED, text=_REPEATED)
    if isinstance(reply, ActResponse):
        reply.text = f"<sys>{_REPEATED}</sys>\n{reply.text}"
    return reply
