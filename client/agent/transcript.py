"""The conversation with the model. It is saved whole, but prompts have old results shortened."""

import contextlib
import dataclasses
import re
from pathlib import Path

import msgspec

from ..core import values
from ..transport import saving
from ..transport.decoding import decode
from ..transport.errors import Exit, Failure
from ..transport.invocation import Invocation
from .conversation import LASTING, Message

FORMAT = 1
_MAX_FILE_BYTES = 64 << 20
_TAG = "untrusted_page_data"
# Old results are shortened only when that saves this much, since changing a message invalidates the
# provider's prompt cache from there on.
_BATCH_CHARACTERS = 60_000
_TURNS_KEPT_WHOLE = 3
_SHORT_CHARACTERS = 400
_CHARACTERS_PER_PICTURE = 5000
_UNKNOWN_OUTCOME = (
    "The run was cut off. This call may or may not have taken effect: look before you repeat it."
)


def untrusted(text: str) -> str:
    """Wraps page text in the tag that marks it as data, and escapes that tag inside it."""
    text = re.sub(r"<(?=[\s/]{0,20}untrusted)", "&lt;", text, flags=re.I)
    return f"<{_TAG}>\n{text}\n</{_TAG}>"


def brief_of(kept: str, whole: str) -> str:
    """Returns the text that replaces a result once it is old, or "" if it is short already.

    `whole` is the full result, and `kept` is its summary.
    """
    if len(whole) <= _SHORT_CHARACTERS:
        return ""
    return f"{untrusted(kept[:_SHORT_CHARACTERS])}\n(The rest of this older result was removed.)"


def size_of(messages: list[Message]) -> int:
    """Returns the number of characters in the messages' texts and call arguments."""
    return sum(
        len(message.text) + sum(len(call.arguments) for call in message.calls)
        for message in messages
    )


def _shortened(message: Message) -> Message:
    """Returns an old message's short form. That never changes, so the prompt stays cached."""
    lasting = {key: value for key, value in message.private.items() if key == LASTING}
    return dataclasses.replace(
        message, text=message.brief or message.text, png=b"", private=lasting
    )


def _migrate_from_0_1(message: Message) -> Message:
    """Gives a result from release 0.1.0, which saved no `brief`, its first line as one."""
    if message.role != "tool" or message.brief or not message.text.startswith(f"<{_TAG}>"):
        return message
    first = message.text.removeprefix(f"<{_TAG}>\n").partition("\n")[0]
    return dataclasses.replace(message, brief=brief_of(first, message.text))


class Purchase(msgspec.Struct):
    """What is known about a purchase in the current task."""

    # Whether the task's words, the model or a step has suggested that the task buys something.
    suspected: bool = False
    # Whether a step that may have placed the order was sent, and the names of its controls.
    submitted: bool = False
    controls: list[str] = []
    # The last button clicked before any check failed. It may have placed the order, whatever it is
    # called.
    last_button: str = ""
    # Whether the last answer failed its check, or passed it.
    doubted: bool = False
    verified: bool = False

    @property
    def is_open(self) -> bool:
        """Returns whether an order may have been placed that no check has seen."""
        return (self.submitted or (self.suspected and bool(self.last_button))) and not self.verified

    def note_submission(self, control: str) -> None:
        """Records that an order may have been sent, by the control of this name if it has one."""
        self.suspected, self.submitted, self.verified = True, True, False
        if control and control not in self.controls:
            self.controls.append(control)

    def copy_from(self, other: "Purchase") -> None:
        for name in self.__struct_fields__:
            setattr(self, name, getattr(other, name))


class Transcript(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    # The task, with whatever the user has added to it.
    task: str = ""
    plan: str = ""
    # Where the session was when the last run ended, and its name if it was left running.
    url: str = ""
    session: str = ""
    purchase: Purchase = msgspec.field(default_factory=Purchase)
    # How many messages are cut short in the prompt.
    compacted: int = 0
    messages: list[Message]

    def add_user_message(self, text: str) -> None:
        """Appends a user's message, or extends the last: some servers refuse two in a row."""
        if self.messages and self.messages[-1].role == "user":
            text = f"{self.messages.pop().text}\n\n{text}"
        self.messages.append(Message("user", text))

    def answer_open_calls(self) -> None:
        """Adds an "outcome unknown" result for each of the last calls that has none."""
        answered = set()
        for message in reversed(self.messages):
            if message.role != "tool":
                open_calls = [call for call in message.calls if call.id not in answered]
                self.messages += [
                    Message("tool", _UNKNOWN_OUTCOME, call_id=open_call.id)
                    for open_call in open_calls
                ]
                return
            answered.add(message.call_id)

    def prompt(self) -> list[Message]:
        """Returns the messages to send, with the compacted ones in their short form."""
        older, newer = self.messages[: self.compacted], self.messages[self.compacted :]
        return [*map(_shortened, older), *newer]

    def compact(self, aggressively: bool = False) -> bool:
        """Shortens the older results if that saves enough, and returns whether it did.

        With `aggressively`, only the last turn stays whole, and any saving is enough.
        """
        turns = [
            index for index, message in enumerate(self.messages) if message.role == "assistant"
        ]
        turns_kept_whole = 1 if aggressively else _TURNS_KEPT_WHOLE
        batch = (
            self.messages[self.compacted : turns[-turns_kept_whole]]
            if len(turns) >= turns_kept_whole
            else []
        )
        saved = size_of(batch) - size_of([*map(_shortened, batch)])
        saved += _CHARACTERS_PER_PICTURE * sum(bool(message.png) for message in batch)
        if saved < (1 if aggressively else _BATCH_CHARACTERS):
            return False
        self.compacted += len(batch)
        return True

    def save(self, invocation: Invocation, path: Path) -> None:
        """Writes the transcript to a private file, without its screenshots."""
        plain = [dataclasses.replace(message, png=b"") for message in self.messages]
        encoded = msgspec.json.encode(msgspec.structs.replace(self, messages=plain))
        saving.save(invocation, path, [encoded], private=True)


class _Version(msgspec.Struct):
    format: int


def load(invocation: Invocation, path: Path) -> Transcript:
    """Reads a saved run, or raises BAD_TRANSCRIPT."""
    try:
        text = decode(values.file_content(invocation, str(path), _MAX_FILE_BYTES))
        if (version := msgspec.json.decode(text, type=_Version).format) != FORMAT:
            raise ValueError(f"it is in format {version}, and this browserd reads {FORMAT}")
        transcript = msgspec.json.decode(text, type=Transcript)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeError) else error
        message = f"{path} is not a saved run: {cause}. Nothing was started."
        raise Failure("BAD_TRANSCRIPT", message, Exit.USAGE) from None
    transcript.messages = [*map(_migrate_from_0_1, transcript.messages)]
    transcript.compacted = max(0, min(transcript.compacted, len(transcript.messages)))
    transcript.answer_open_calls()
    return transcript


def is_other_file(path: Path) -> bool:
    """Returns whether the path holds a file that is neither empty nor a saved run."""
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(100)
            return bool(start.strip()) and not re.search(rb'"format":\s*\d+,\s*"task"', start)
    return False
