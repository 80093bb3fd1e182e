"""Failures to find a step's element, option or tool, or to find it in the expected state."""

from . import BrokerError


class AmbiguousTarget(BrokerError):
    template = "{name} matches {count} elements. {effect} Use the number of one:\n{rows}"


class NoSuchName(BrokerError):
    template = "nothing matched {name} in {ms} ms. {effect} {advice}The nearest: {nearest}"


class NothingFocused(BrokerError):
    template = "no element has the focus. {effect} Name one instead."


class NoOptions(BrokerError):
    template = (
        '{element} showed no options, so "{label}" was not chosen. {effect} '
        "If it searches, `type` in it, and click what that brings."
    )


class NotExpanded(BrokerError):
    template = "{element} did not {verb}. {effect} A screenshot may show a part of it that does."


class NoData(BrokerError):
    template = "{element} is not one {thing}, and does not hold just one. Give --in the one meant."


class FormattingLost(BrokerError):
    template = (
        "{element} now holds the new text, but it {changes}. "
        "Use the editor's own controls for that, or leave it out."
    )


class NotAsExpected(BrokerError):
    template = "expected {wanted} of {target}, but after {ms} ms {found}."


class NoSuchTool(BrokerError):
    template = "the page offers {count} named {name}. {effect} It offers: {offered}"


class ToolFailed(BrokerError):
    template = "the page's tool {name} ran, and failed with its own words: {cause}"
