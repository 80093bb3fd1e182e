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

from ...cdp.connection import Json
from ...errors import AlreadyDone, BadRequest, BrokerError, OutcomeUnknown, SessionDamaged
from ...page.reporting.masking import mask_error, mask_message
from ...page.reporting.secrets import Secrets
from ..persistence import files
from ..persistence.sealing import Sealer

Reply = TypeVar("Reply", ActResponse, RunResponse)

FORMAT = 1
FILE = "requests.json"
_MAX_IDS = 1000
_MAX_ANSWERS = 20
_MAX_ANSWER_BYTES = 64 << 10
_MAX_ID_LENGTH = 128
_REPEATED = "this request id was answered before, and nothing was done again"


def _fingerprint(request: ActRequest | RunRequest) -> str:
    """Returns a hash of the request without its typed text.

    A short password could be worked out from a hash that included it.
    """
    if isinstance(request, RunRequest):
        content = f"{len(request.source)} {request.elements} {len(request.params_json)}".encode()
    else:
        redacted = ActRequest(steps=request.steps)
        for step in redacted.steps:
            if (verb := step.WhichOneof("verb")) in ("fill", "type", "dialog", "upload"):
                getattr(step, verb).ClearField("file_ids" if verb == "upload" else "text")
        content = redacted.SerializeToString(deterministic=True)
    return _hash(content)


def _targets_hash(request: ActRequest | RunRequest) -> str:
    """Returns a hash of a script's named targets. It is kept apart, since older entries lack it."""
    targets = request.targets if isinstance(request, RunRequest) else []
    return _hash(RunRequest(targets=targets).SerializeToString(deterministic=True))


def _texts(request: ActRequest | RunRequest) -> list[str]:
    """Returns the texts that `_fingerprint` leaves out."""
    if isinstance(request, RunRequest):
        return [request.source, request.params_json]
    return [step.fill.text or step.type.text or step.dialog.text for step in request.steps]


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _encode_if_small(reply: ActResponse | RunResponse) -> str | None:
    fits = reply.ByteSize() <= _MAX_ANSWER_BYTES
    return base64.b64encode(reply.SerializeToString()).decode() if fits else None


def _migrate_retired_error(entry: Json) -> None:
    """Drops an answer whose reason no longer exists, such as 0.1.0's NOT_SCROLLABLE.

    The entry stays, so a retry is still told that the request was done.
    """
    if "error" in entry and entry["error"][0] not in BrokerError.by_reason:
        del entry["error"]


class RequestIds:
    """Stores an entry for each request id.

    An entry starts with three hashes: `request` of the request without its texts, `targets` of a
    script's targets, and `keyed` of the texts, under a secret key. It gains `ended` when the
    request ends, and the latest entries keep their `reply` or `error`. `publish` copies the file to
    a fleet's store.
    """

    def __init__(
        self, folder: Path, publish: Callable[[], Awaitable[None]], secrets: Secrets, sealer: Sealer
    ) -> None:
        self._secrets = secrets
        self._sealer = sealer
        self._path = folder / FILE
        self._publish = publish
        self._entries: dict[str, Json] | None = None

    def _load(self) -> dict[str, Json]:
        """Returns the entries by request id, reading the file on the first call."""
        if self._entries is None:
            try:
                self._entries = (
                    dict(files.read(self._path, FORMAT)["entries"]) if self._path.exists() else {}
                )
                for entry in self._entries.values():
                    _migrate_retired_error(entry)
            except (files.Unreadable, LookupError, TypeError) as error:
                fix = "Delete it to use request ids again."
                raise SessionDamaged(path=self._path, cause=error, fix=fix) from error
        return self._entries

    async def _save(self) -> None:
        """Drops the oldest entries and answers, and writes and publishes the rest."""
        entries = self._load()
        for key in list(entries)[:-_MAX_IDS]:
            del entries[key]
        for entry in list(entries.values())[:-_MAX_ANSWERS]:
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
        """Runs `perform`, or repeats its stored answer if the request's id was seen before.

        The caller must have the session's turn.
        """
        if not (key := request.request_id):
            return await perform()
        if len(key) > _MAX_ID_LENGTH:
            raise BadRequest(problem=f"a request id can have {_MAX_ID_LENGTH} characters at most")
        entries = self._load()
        keyed = await asyncio.to_thread(self._sealer.digests, repr(_texts(request)).encode())
        if key in entries:
            if not _is_same_request(entries[key], request, keyed):
                raise BadRequest(problem="this request id was used for a different request")
            return _replay(entries[key], kind)
        entry: Json = {
            "request": _fingerprint(request),
            "targets": _targets_hash(request),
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
            entry |= {"ended": True, "reply": _encode_if_small(reply)}
            return reply
        except BrokerError as error:
            if error.had_no_effect:
                del entries[key]
            # After these two the outcome is unknown, so the entry is left without `ended`.
            elif error.reason not in ("BROWSER_LOST", "INTERNAL"):
                mask_error(error, self._secrets.mask)
                partial = _encode_if_small(error.partial) if error.partial else None
                entry |= {
                    "ended": True,
                    "error": [error.reason, error.facts, error.message, partial],
                }
            raise
        finally:
            # If this fails, the entry on disk still keeps a retry from acting.
            with contextlib.suppress(BrokerError):
                await self._save()


def _is_same_request(entry: Json, request: ActRequest | RunRequest, keyed: list[str]) -> bool:
    """Returns whether a request matches the entry that is stored under its id.

    `keyed` has the hash of its texts under each of the broker's keys. A hash that the entry lacks
    is not compared.
    """
    # An entry that an earlier release wrote has `texts` in place of `keyed`.
    texts = zip(entry.get("texts", []), _texts(request), strict=False)
    same_texts = all(digest in (None, _hash(text.encode())) for digest, text in texts)
    same_texts = same_texts and entry.get("keyed") in (None, *keyed)
    same_targets = entry.get("targets") in (None, _targets_hash(request))
    return bool(same_texts and same_targets and entry["request"] == _fingerprint(request))


def _replay(entry: Json, kind: type[Reply]) -> Reply:
    """Returns the entry's stored reply or raises its stored error, marked as a repeat."""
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
