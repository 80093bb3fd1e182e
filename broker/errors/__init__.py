"""Every failure that a caller can be told of.

An error's reason is its class name in upper snake case, and is part of the API. Its message gives
the cause, whether anything happened, and what to do next.

It imports nothing else of the broker.
"""

import enum
import re
from typing import ClassVar

from browserd.v1.act_pb2 import ActResponse

NOTHING_DONE = "Nothing was done."
_INPUT_SENT_NOTE = "Some input had been sent by then, and may have taken effect."


class Category(enum.Enum):
    """The kind of a failure, which decides its gRPC status code."""

    INVALID = enum.auto()
    REFUSED = enum.auto()
    TIMEOUT = enum.auto()
    MISSING = enum.auto()
    FORBIDDEN = enum.auto()
    UNAUTHENTICATED = enum.auto()
    # An error of this category has the fact `retry_ms` if waiting may help.
    EXHAUSTED = enum.auto()
    UNAVAILABLE = enum.auto()
    INTERNAL = enum.auto()


class BrokerError(Exception):
    """A failure whose message is its class's `template`, filled in with the given facts."""

    by_reason: ClassVar[dict[str, type["BrokerError"]]] = {}
    reason: ClassVar[str]
    category: ClassVar[Category] = Category.REFUSED
    template: str

    def __init_subclass__(cls) -> None:
        cls.reason = re.sub(r"(?<=.)(?=[A-Z])", "_", cls.__name__).upper()
        cls.by_reason[cls.reason] = cls

    def __init__(self, **facts: object) -> None:
        self.facts = {name: str(value) for name, value in facts.items()}
        self.message = self.template.format_map({"effect": NOTHING_DONE} | self.facts)
        # Whether our script in a page raised it, which it does before it changes anything.
        self.is_refusal_by_page = False
        # The reply for the steps that an Act call had performed before it failed.
        self.partial: ActResponse | None = None
        # Whether it is certain that the page was sent nothing.
        self.had_no_effect = False
        super().__init__(self.message)

    def note_input(self, sent: bool, progress: str = "") -> None:
        """Updates the message, at its `{effect}`, to say that the step had already sent input.

        `progress` says how far a step that is repeated had come.
        """
        if sent and "{effect}" in self.template:
            effect = progress or _INPUT_SENT_NOTE
            self.message = self.template.format_map({"effect": effect} | self.facts)
        elif progress:
            self.message += f" {progress}"


class Internal(BrokerError):
    category = Category.INTERNAL
    template = (
        "browserd failed unexpectedly ({cause}), and the outcome is unknown. "
        "Check with `session snapshot`. The broker's log has the details."
    )


# Requests


class BadRequest(BrokerError):
    category = Category.INVALID
    template = "{problem}. {effect}"


class BadName(BadRequest):
    template = "{name} cannot name a {thing}. Use 1 to 63 letters, digits, - and _."


class BadUrl(BadRequest):
    template = "{url} is not a URL. Nothing was done. Give one such as https://example.com/."


class BadKey(BadRequest):
    template = (
        "{key} is not a key. Nothing was done. Use one character, or a name such as Enter, Tab, "
        "Escape or ArrowDown, after any of Control+ Shift+ Alt+ Meta+."
    )


class BadPattern(BadRequest):
    template = "{message}. Give a JavaScript regular expression, with \\ before a literal ( or [."


class BadSelector(BadRequest):
    template = "css={selector} is not a valid selector. Nothing was done."


class SchemeNotAllowed(BrokerError):
    category = Category.FORBIDDEN
    template = (
        "{scheme}: URLs are not opened; only http, https, data and about:blank are. "
        "Nothing was done. The `session` command opens a local file by its path, as ./page.html."
    )


# Sessions and browsers


class NoSuchSession(BrokerError):
    category = Category.MISSING
    template = "no session is named {name}. Run `session start {name}`, or see `session list`."


class SessionEnded(NoSuchSession):
    template = "the session was ended while this call was waiting or running."


class SessionBusy(BrokerError):
    category = Category.TIMEOUT
    template = (
        "an earlier call on this session was still running after {ms} ms. Nothing was done. "
        "Try again, or run `session end`."
    )


class BrokerStopping(BrokerError):
    category = Category.UNAVAILABLE
    template = "the broker is stopping. Nothing was done. Run the command again."


class NoBrowser(BrokerError):
    category = Category.UNAVAILABLE
    template = "{problem}. Nothing was started. {fix}"


class LaunchFailed(NoBrowser):
    template = "{browser} did not start: {cause}. Nothing is left running. {fix}"
    # This is a flag and not a subclass, since a subclass would change the error's `reason`.
    is_sandbox_failure = False


class StorageFailed(BrokerError):
    category = Category.UNAVAILABLE
    template = "cannot write {path}: {cause}. What was there is intact. Free space, or mend that."


class BrowserLost(BrokerError):
    template = (
        "the browser died during this call, and the outcome is unknown. "
        "The next command brings the session back."
    )


class SessionDamaged(BrokerError):
    category = Category.UNAVAILABLE
    template = "{path} cannot be used: {cause}. It was left as it is. {fix}"


class NoSuchProfile(BrokerError):
    category = Category.MISSING
    template = "no profile is named {name}. See `session profile list`."


class ProfileNotCopied(BrokerError):
    template = "the profile {name} cannot be copied: {cause}. Nothing was started."


class ProfileInUse(BrokerError):
    template = (
        "the profile {profile} is held by the session {session}. Nothing was done. "
        "Use that session, run `session end {session}`, or take a copy with --from-profile."
    )


class OtherProfile(BrokerError):
    template = (
        "the session {session} is already there, and not with the profile {profile}. "
        "Nothing was done. End it, or use another name."
    )


class OutcomeUnknown(BrokerError):
    template = (
        "an earlier call with this request id was cut off, and may have taken effect. "
        "It was not repeated. Check with `session snapshot`."
    )


class AlreadyDone(BrokerError):
    template = (
        "an earlier call with this request id ran to its end, and its answer is no longer kept. "
        "It was not repeated."
    )


class BadState(BadRequest):
    template = "that is not a Playwright storage state: {problem}. Nothing was loaded."


class Timeout(BrokerError):
    category = Category.TIMEOUT
    template = "{what} did not finish in {ms} ms. {state} Allow longer with --timeout MS."


# Tabs and dialogs


class TabCrashed(BrokerError):
    template = (
        "the tab crashed during this call, and the outcome is unknown. "
        "The next command opens it again."
    )


class TabClosed(BrokerError):
    template = "the tab closed during this call. Run `session snapshot` to see the current one."


class NoSuchTab(BrokerError):
    template = "there is no tab {tab}. {effect} See `session act tab list`."


class LastTab(BrokerError):
    template = "this is the only tab, so it was left open. `session end` closes the browser."


class DialogOpen(BrokerError):
    template = "{dialog} is waiting. Run `session act dialog accept` or `dialog dismiss` first."


class NoDialog(BrokerError):
    template = (
        "no alert, confirm or prompt is open. {effect} "
        "A dialog that the snapshot shows is answered by clicking its buttons."
    )


class PageChanged(BrokerError):
    template = "the page was replaced during this call. Run `session snapshot` to see it now."


class NavigationFailed(BrokerError):
    template = "{url} did not load: {cause}. {advice}"


class NoHistory(BrokerError):
    template = "there is no page to go {direction} to. {effect}"


# Elements


class UnknownNumber(BrokerError):
    template = "[{number}] has not been given out. {effect} Run `session snapshot`."


class StaleNumber(BrokerError):
    template = "{element} {why}. {effect} Run `session snapshot` for current numbers."

    def __init__(self, **facts: object) -> None:
        if "candidates" in facts:
            self.template = "{element} {why}. {effect} Use the number of one:\n{candidates}"
        super().__init__(**facts)


class NotHere(BrokerError):
    """A frame does not hold the element with that number."""

    template = "the element has left the page. Run `session snapshot` for current numbers."


class InAnotherTab(BrokerError):
    template = "[{number}] is in tab {tab}. {effect} Run `session act tab {tab}` first."


class NotAnElement(BrokerError):
    template = "{number} stands for a cut. {effect} Run `session snapshot --in {number}`."


class ElementChanged(BrokerError):
    template = "{element} has since become {now}. {effect} Repeat the step to use it."


class SelectorNotUnique(BrokerError):
    template = (
        "css={selector} matches {count} elements, not one. {effect} "
        "Use a number from `session snapshot`."
    )


class NotReady(BrokerError):
    """An element cannot be acted on now, but may be if the page is given time."""


class ElementHidden(NotReady):
    template = "{element} is not visible. {effect} Open whatever holds it first."


class ElementDisabled(NotReady):
    template = "{element} is disabled. {effect} See what the page needs first."


class ElementMoving(NotReady):
    template = "{element} keeps moving. {effect} Try again when it has stopped."


class ClickLost(BrokerError):
    template = (
        "{element} was pressed, but something else was there by the release, so it got no click "
        "and no change was seen. Snapshot, and click it again."
    )


class InputLost(BrokerError):
    template = (
        "the browser did not pass the click on {element} to the page; a prompt of its own may "
        "have the tab. {effect} Go on in another: `session act tab new URL`."
    )


class ElementCovered(NotReady):
    template = "{element} is behind {cover}. {effect} Close that first."


class ElementUnreachable(NotReady):
    template = (
        "{element} does not take the pointer: it is inert, clipped or switched off. "
        "{effect} See what the page needs first."
    )


class OnlyInnerControls(BrokerError):
    template = "every part of {element} is another control. {effect} Use one of those."


class OutsideViewport(BrokerError):
    template = "{x},{y} is outside the viewport. {effect} Scroll there first."


class WrongVerb(BrokerError):
    template = "{verb} does not work on {element}. {effect} {advice}"


class ReadOnly(BrokerError):
    template = "{element} is read-only. {effect} {advice}"


class FocusRefused(BrokerError):
    template = (
        "{element} was clicked, but {instead}, so no text was sent. "
        "Deal with that field first, or if a list has opened, use select."
    )


class BadValue(BrokerError):
    template = "{element} takes a value such as {format}. {effect}"


class InputRejected(BrokerError):
    template = "the input was sent, but the page did not keep it: {element}. {advice}"


class OneOnly(BrokerError):
    template = "{element} takes one {thing} only. {effect}"


class NeedsFolder(BrokerError):
    template = "{element} takes one whole folder. {effect} Give `upload` the folder itself."


class NoSuchOption(BrokerError):
    template = '{element} has no option "{label}". {effect} It has: {options}'


class OptionDisabled(BrokerError):
    template = 'the option "{label}" of {element} is disabled. {effect}'


class OptionNotUnique(BrokerError):
    template = '{element} has several options "{label}". {effect} Give one of these: {values}'


class NoFileChooser(BrokerError):
    template = (
        "{element} was clicked, but opened no file chooser, so no file was given. "
        "Upload to the element that opens one."
    )


class DropRefused(BrokerError):
    template = "{element} was dragged, but {place} does not take it. Nothing was dropped."


class DragIgnored(BrokerError):
    template = (
        "dragging {element} only selected text, and the page did nothing. "
        "Drag the part that moves it, or use the page's own control for that."
    )


class NoSuchText(BrokerError):
    template = "{element} does not show {what}. {effect} See `session snapshot --find TEXT`."


class NotSelectable(BrokerError):
    template = "the text of {element} was not selected: {why}. {effect}"


class WaitTimeout(BrokerError):
    category = Category.TIMEOUT
    template = "{condition} after {ms} ms. See `session snapshot`, or raise --timeout MS."
