"""A conversation: whole in its file, and with its older results cut short in the prompt."""

import contextlib
import dataclasses
import re
from pathlib import Path

import msgspec

from ..core import values
from ..transport import saving
from ..transport.errors import Exit, Failure
from ..transport.invocation import Invocation
from .conversation import Message

FORMAT = 1
_MOST_FILE_BYTES = 64 << 20
_TAG = "untrusted_page_data"
# Results are cut short in batches, since each batch costs the cache what follows it.
_BATCH_CHARACTERS = 60_000
_WHOLE_TURNS = 3
_SHORT_CHARACTERS = 400
_CHARACTERS_OF_A_PICTURE = 5000
_UNKNOWN = (
    "The run was cut off. This call may or may not have taken effect: look before you repeat it."
)


def untrusted(text: str) -> str:
    text = re.sub(r"<(?=[\s/]{0,20}untrusted)", "&lt;", text, flags=re.I)
    return f"<{_TAG}>\n{text}\n</{_TAG}>"


def brief_of(kept: str, whole: str) -> str:
    """What stands for a result once it is old; empty if it is short enough to stay."""
    if len(whole) <= _SHORT_CHARACTERS:
        return ""
    return f"{untrusted(kept[:_SHORT_CHARACTERS])}\n(The rest of this older result was removed.)"


def size_of(messages: list[Message]) -> int:
    return sum(len(one.text) + sum(len(call.arguments) for call in one.calls) for one in messages)


def _shortened(message: Message) -> Message:
    """The same for ever, so that the prompt up to it stays cached."""
    return dataclasses.replace(message, text=message.brief or message.text, png=b"", private={})


def _with_brief(message: Message) -> Message:
    """A run that an earlier release saved has none, so the start of each result serves."""
    if message.role != "tool" or message.brief or not message.text.startswith(f"<{_TAG}>"):
        return message
    first = message.text.removeprefix(f"<{_TAG}>\n").partition("\n")[0]
    return dataclasses.replace(message, brief=brief_of(first, message.text))


class Purchase(msgspec.Struct):
    """What is known of the current task."""

    suspected: bool = False
    # Whether a step that may have placed the order was sent, and the names of its controls.
    submitted: bool = False
    controls: list[str] = []
    # Before any check failed. It may have placed the order, whatever it is called.
    last_button: str = ""
    # Whether the last answer failed its check, or passed it.
    doubted: bool = False
    verified: bool = False

    @property
    def is_open(self) -> bool:
        """Whether an order may have been placed that no check has seen."""
        return (self.submitted or (self.suspected and bool(self.last_button))) and not self.verified

    def note_submission(self, control: str) -> None:
        self.suspected, self.submitted, self.verified = True, True, False
        if control and control not in self.controls:
            self.controls.append(control)

    def become(self, other: "Purchase") -> None:
        for name in self.__struct_fields__:
            setattr(self, name, getattr(other, name))


class Transcript(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    # With whatever the user has added to it.
    task: str = ""
    plan: str = ""
    # Where the session was when the last run ended, and its name if it was left running.
    url: str = ""
    session: str = ""
    purchase: Purchase = msgspec.field(default_factory=Purchase)
    # How many messages are cut short in the prompt.
    compacted: int = 0
    messages: list[Message]

    def say(self, text: str) -> None:
        """Some servers refuse two of the user's messages in a row."""
        if self.messages and self.messages[-1].role == "user":
            text = f"{self.messages.pop().text}\n\n{text}"
        self.messages.append(Message("user", text))

    def answer_open_calls(self) -> None:
        answered = set()
        for message in reversed(self.messages):
            if message.role != "tool":
                open_calls = [call for call in message.calls if call.id not in answered]
                self.messages += [Message("tool", _UNKNOWN, call_id=one.id) for one in open_calls]
                return
            answered.add(message.call_id)

    def prompt(self) -> list[Message]:
        older, newer = self.messages[: self.compacted], self.messages[self.compacted :]
        return [*map(_shortened, older), *newer]

    def compact(self, urgently: bool = False) -> bool:
        """Gives whether that made the prompt shorter."""
        turns = [at for at, one in enumerate(self.messages) if one.role == "assistant"]
        whole = 1 if urgently else _WHOLE_TURNS
        batch = self.messages[self.compacted : turns[-whole]] if len(turns) >= whole else []
        saved = size_of(batch) - size_of([*map(_shortened, batch)])
        saved += _CHARACTERS_OF_A_PICTURE * sum(bool(one.png) for one in batch)
        if saved < (1 if urgently else _BATCH_CHARACTERS):
            return False
        self.compacted += len(batch)
        return True

    def save(self, invocation: Invocation, path: Path) -> None:
        plain = [dataclasses.replace(one, png=b"") for one in self.messages]
        encoded = msgspec.json.encode(msgspec.structs.replace(self, messages=plain))
        saving.save(invocation, path, [encoded], private=True)


class _Version(msgspec.Struct):
    format: int


def load(invocation: Invocation, path: Path) -> Transcript:
    try:
        text = values.file_content(invocation, str(path), _MOST_FILE_BYTES).decode("utf-8-sig")
        if (version := msgspec.json.decode(text, type=_Version).format) != FORMAT:
            raise ValueError(f"it is in format {version}, and this browserd reads {FORMAT}")
        transcript = msgspec.json.decode(text, type=Transcript)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeError) else error
        message = f"{path} is not a saved run: {cause}. Nothing was started."
        raise Failure("BAD_TRANSCRIPT", message, Exit.USAGE) from None
    transcript.messages = [*map(_with_brief, transcript.messages)]
    transcript.compacted = max(0, min(transcript.compacted, len(transcript.messages)))
    transcript.answer_open_calls()
    return transcript


def is_something_else(path: Path) -> bool:
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(100)
            return bool(start.strip()) and not re.search(rb'"format":\s*\d+,\s*"task"', start)
    return False
