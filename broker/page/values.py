"""The types of the values that pass between the broker and our script in a page.

scripts/page_types.py generates their TypeScript declarations.
"""

from typing import Literal

import msgspec

# A state is a name, and a value or True for a bare flag.
State = tuple[str, str | int | float | bool]
Edge = Literal["above", "below", "left", "right"]
Reach = Literal["inside", "row", "section"]
ChangeKind = Literal["added", "removed", "unprompted", "cut"]
# What a press did: "missed" was blocked since it would have hit another element, "replaced" hit a
# copy that the page rendered on hover, "slipped" was released on something else, "lost" never
# reached the document, and "unseen" has no verdict.
PressVerdict = Literal["hit", "replaced", "slipped", "missed", "lost", "unseen"]
# What became of entered text: "taken" left the field and shows beside it, as in a tag box, and
# "relayed" was passed on by the field without being shown.
TextVerdict = Literal["exact", "reformatted", "taken", "relayed", "rejected"]
LocatorSteps = list[tuple[str, str | int | None, dict[str, str | bool]]]


class Value(msgspec.Struct, rename="camel", omit_defaults=True):
    pass


class Described(Value, array_like=True):
    number: int
    kind: str
    name: str
    states: list[State]
    is_new: bool


class Mention(Value):
    """One element, as an outcome or an error names it."""

    text: str
    element: Described


class Spot(Value):
    """What is at a point of the viewport."""

    inside: bool
    mention: Mention | None


class Target(Value):
    number: int | None = None
    css: str | None = None


class Point(Value):
    x: float
    y: float


class Search(Value):
    text: str
    # This is the kind of element to match. It is empty for any kind.
    kind: str
    # Whether the element is wanted for its content, so that a container beats a control.
    scoping: bool
    # Whether to return the controls that have similar names.
    nearest: bool
    # How many of the matches to describe.
    max_hits: int
    # This CSS selector is used in place of a name.
    css: str = ""
    # The number of the A of `A >> B`, and the text in it that its own name matched.
    anchor: int = 0
    anchor_text: str = ""
    # How far from the anchor a match may be.
    reach: Reach = "section"


class Hit(Mention):
    """An element that a name matches. Its `text` also says which row it is in."""

    # This is the element's text that matched, which is where a press should land.
    shown: str


class Near(Mention):
    # This is the similarity of the names. It is 1 or more if the element's contains the other.
    score: float


class Matches(Value):
    """What fits a name best in one document."""

    # This is the quality of the match. A lower rank is better.
    rank: int
    # Whether the matches have the name only as some of their words.
    is_partial: bool
    # Whether the matches are neither disabled nor behind an overlay.
    is_usable: bool
    count: int
    # These are the first few matches.
    hits: list[Hit]
    nearest: list[Near]
    # The number of each frame to search as well, and whether it is behind an overlay.
    frames: list[tuple[int, bool]]
    # This is the time until the page's next work, as `PageApi.next_work` returns it.
    next_work: int
    has_modal: bool


class Located(Value):
    number: int
    # If the element holds a frame, this is the same point in that frame's coordinates.
    inner: Point | None


class Aim(Point):
    """The point at which to press an element."""

    scrolled: bool = False
    # Whether a press there takes the focus from a field, which often makes a form move.
    leaves_field: bool = False


class Box(Point):
    width: float
    height: float


class Mark(Box):
    """The box of a numbered element."""

    number: int = 0
    is_frame: bool = False
    # Whether the box lies within the frame from whose coordinates it was converted.
    inside: bool = False


class Needs(Value):
    """What must hold for an element to be aimed at."""

    may_be_disabled: bool = False
    # Whether a control inside the element will do.
    any_part: bool = False
    # Whether to set the guard, which keeps a press that would miss from reaching the page.
    press: bool = False
    # This is the exact point to aim at, from the element's top left corner.
    offset: Point | None = None
    # A press should land on this text in the element.
    text: str = ""
    # Whether to aim at the element's middle all the same, if that text is all that it shows.
    by_middle: bool = False


class LocatorCalls(Value):
    """Playwright's methods, each with its argument and options.

    There are none if Playwright cannot reach the element.
    """

    calls: LocatorSteps
    fragile: bool


class Identity(LocatorCalls):
    """What the trace keeps of an element."""

    # This locates the part of the element that was pressed, if its middle is another part.
    part: LocatorSteps
    secret: bool
    facts: dict[str, str | bool | list[str]]


class Hovered(Mention):
    """What the pointer must be over for a row to show its controls, and where."""

    point: Aim
    identity: Identity


class FieldFacts(Value):
    # How it takes a value: "option" is a <select>, "picked" a native date, time, colour or range
    # input, "steps" an ARIA slider or spin button, and "tick" a checkbox, radio or switch.
    takes: Literal["nothing", "option", "file", "picked", "steps", "tick", "text"]
    # Whether the field is an editor of formatted text.
    is_rich: bool
    holds_text: bool
    readonly: bool
    focused: bool
    checked: bool | Literal["mixed"]
    disabled: bool
    multiple: bool
    multiline: bool
    # Whether it is an ARIA listbox, or opens one.
    has_list: bool
    is_rating: bool
    # Whether a click on it would leave the page or send a form.
    leads_away: bool


class Option(Value):
    number: int
    name: str
    disabled: bool
    selected: bool


class Listed(Value):
    """What the list of a dropdown or a listbox has drawn."""

    is_open: bool
    # Whether the list has ARIA roles, and so can be expected to take the usual keys.
    is_declared: bool
    multiple: bool
    # These are the options that fit the label.
    matches: list[Option]
    # The chip that shows the label as chosen, if one does. Its option may then not be listed.
    chip: str
    # Whether all the requested options are marked as selected, or have chips.
    is_marked: bool
    # Whether one option alone is marked as selected, and the dropdown does not show it.
    may_be_highlight: bool
    # Whether all the requested options have left the open list, and the dropdown shows them.
    is_moved_to_box: bool
    # What is selected and was not asked for: options, and the buttons that take chips away.
    others: list[Option]
    other_chips: list[Option]
    # The nodes of a tree that are shut.
    branches: list[Option]
    labels: list[str]
    # These are the number of the field that filters the list, or 0, and that field's text.
    filter: int
    filter_text: str
    # What a dropdown shows as chosen, and whether that has all the labels that were asked for.
    shown: str
    shows_chosen: bool


class SliderState(Value):
    """An ARIA slider or spin button."""

    now: float | None
    # These are the value in words, if there are any, and whether they are the requested ones.
    text: str
    has_text: bool
    min: float | None
    max: float | None
    # These are where the lowest and highest values seem to lie. It is empty if there is no track.
    track: list[Point]
    # Whether it has the focus, or the Tab key can bring the focus to it.
    takes_keys: bool
    # Whether it floats over the page while a field elsewhere has the focus.
    is_in_fields_popup: bool


class Rating(Value):
    # The number of the star to click, its score, and the highest score that there is.
    star: int
    score: float
    best: float
    # Whether the star is a radio input.
    is_native: bool
    # Whether that score is chosen. It is None if the stars do not say.
    is_chosen: bool | None


class Expandable(Value):
    """The ways in which a tree node, a section or a menu may be opened and shut."""

    # The element that says whether it is open, and what that says. None if nothing does.
    owner: Mention | None
    is_open: bool | None
    # The number of the arrow or other sign beside its title, or 0.
    sign: int
    takes_arrows: bool
    takes_click: bool
    has_popup: bool


class DragResult(Value):
    has_reacted: bool
    has_selected: bool


class Taken(Mention):
    """What a target means now."""

    # Whether the page had replaced the element with an equivalent one, which is used instead.
    twin: bool


class Prepared(Taken):
    identity: Identity
    field: FieldFacts
    # Whether the element is offered only to assistive technology, as what a canvas holds is.
    needs_no_pointer: bool
    # This is set if aiming was asked for, and nothing was in the way. `arm` has then run too.
    aim: Aim | None
    missed_messages: list[str]


class Underway(Value):
    """What a step had started, and was not over when the wait for it ended."""

    # "app" is a link to another application, "loop" a script that still runs, "sign" a loading
    # indicator, and "later" a timer that fires in `ms`, too late to wait for.
    what: Literal[
        "download",
        "app",
        "request",
        "stream",
        "worker",
        "animation",
        "timers",
        "loop",
        "sign",
        "blank",
        "later",
    ]
    url: str = ""
    ms: int = 0


class Entry(Value):
    """A field that is ready for text."""

    # Only keys move the caret in an editor, or in an email or number input.
    needs_keys: bool
    # Whether the field listens for the release of a key, and not for its text changing.
    heeds_only_keys: bool
    is_code: bool
    # This is the field's maximum length. It is negative if there is no limit.
    room: int
    secret: bool
    empty: bool


class ReadBack(Value):
    verdict: TextVerdict
    # This is None for a field that nobody sees, which only relays text.
    field: Mention | None
    # How many fields the text was spread over.
    fields: int = 1


class KeptValue(Value):
    """What a select, a picker or a checkbox holds after a step has set it."""

    field: Mention
    is_kept: bool
    # If a checkbox has not kept the value, but has given it to all under it, this counts those.
    boxes_set: int


class HighlightPlan(Value):
    """How a text can be selected. Its points are in its frame's viewport."""

    # `pointer alone` and `keys` are for an editor that keeps a selection of its own. `script` is
    # for text on which a press would do something else, such as a link's.
    by: Literal["pointer", "pointer alone", "keys", "field", "script"]
    # How often the text occurs.
    matches: int
    start: Point | None
    end: Point | None


class SliderMove(Value):
    """How a person would bring a slider to its value."""

    value: str
    # This key moves the slider its last step, if there is room for one.
    key: str


class ScrollPlan(Value):
    pane: Mention | None
    possible: bool
    pixels: int
    # Where a wheel would move the pane, if anywhere.
    point: Point | None
    # Whether the wheel is for the element itself. `pixels` is then one notch.
    by_notches: bool = False


class Scrolled(Value):
    moved: int
    # This is the distance that is left to scroll, in lengths of the pane.
    left: float


class Printed(Value):
    """A line of a reply."""

    text: str
    elements: list[Described] = []
    # The number of the frame whose lines follow it.
    frame: int = 0
    # A further state of that frame's element goes this many characters before the line's end.
    frame_tail: int = 0
    # This is the colour behind that frame, if it is plain.
    backdrop: list[float] | None = None
    change: ChangeKind | None = None


class ViewOptions(Value):
    # This is the limit in bytes, or 0 for no limit.
    budget: int = 0
    within: int | None = None
    find: str | None = None
    # The command that shows the matches which were cut.
    find_all: str = ""
    text: bool = False
    urls: bool = False
    # Whether to describe the elements, besides printing them.
    elements: bool = False
    # If this is set, the view begins with the title and this URL, or the document's own for "".
    header: str | None = None
    # Whether to fit the last reading to another budget, without a new walk.
    again: bool = False
    # Whether the view is the result of a step.
    after_step: bool = False
    # For a frame, this is the colour behind it. It is empty if that is not plain.
    backdrop: list[float] | None = None


class Shown(Value):
    """What a view and a list of changes have in common."""

    printed: list[Printed]
    size: int
    captcha: bool
    # Toasts and alerts that came and went while nobody was looking.
    missed_messages: list[str]
    # After a step, this is a hash of the lines that it brought.
    digest: int


class PageView(Shown):
    header: str
    title: str
    url: str
    cut: bool
    is_pdf: bool


class PageFacts(Value):
    """What a document shows, as the trace compares it from step to step."""

    title: str
    # These are its lines, its fields' values, its labels, and the names of the controls that are in
    # each state. The key is the kind of fact.
    texts: dict[str, list[str]]
    # These are the lines that stand in an alert, a status or the main heading.
    messages: list[str]
    # These are the texts that the page has changed by work that the last step did not start.
    unprompted: list[str]


class TableData(Value):
    rows: list[list[str]]
    # How many of the first rows are headings.
    headers: int
    # The table says that it has this many rows of data: 0 if it claims no more, and -1 if it cannot
    # tell.
    declared_rows: int
    # How many rows were left out, since they only said that they were loading.
    late_rows: int
    missing_columns: int
    # This is False if time ran out, or the table is past the limit of size.
    finished: bool
    # This is False if the page was still loading the table's data when some of it was read.
    settled: bool


class Content(Value):
    text: str
    is_whole: bool


class Markup(Value):
    # What is painted in an element, with only the tags that Markdown can express.
    html: str
    base_url: str
    # The kinds of thing in it that the HTML leaves out, such as colours.
    unexpressed: list[str]
    is_whole: bool


class ChangeOptions(Value):
    budget: int
    # Whether to include the lines that have come into view.
    scrolled: bool
    # Whether a step waited for the page, so that whatever has changed is news.
    waited: bool


class PageChanges(Shown):
    url: str
    # Whether the step caused any of the changes.
    caused: bool
    # Where the picture has changed, if the text has not.
    redrawn: str
    # These are the numbers of the frames whose lines have been shown, and of those that were cut.
    frames: list[int]
    cut_frames: list[int]
    # The page's new title, if it has one.
    title: str | None


class Survey(Value):
    closed_roots: bool
    # Style sheets from other origins, which the page cannot read.
    sheets: list[str]
    elements: int
    # What a development server's error overlay says, if one has appeared since the last survey.
    overlay: str


class Observed(Mention):
    """An element as it is now. Its `states` are whole, and a bare flag has an empty value."""

    visible: bool
    states: dict[str, str]
    content: str
    # These are the texts, among those that were asked about, that the element contains.
    texts_held: list[str]
    identity: Identity


class Finding(Value):
    kind: str
    # This text follows the element in the finding's line.
    text: str
    mention: Mention | None


class Timings(Value):
    metrics: dict[str, float]
    findings: list[Finding]


class Details(Mention):
    tag: str
    attributes: list[tuple[str, str]]
    styles: list[tuple[str, str]]


class LoginForm(Value):
    """A login form's fields, as element numbers. A field that the form lacks is 0."""

    # This is "null" for a sandboxed frame, which therefore matches no entry of the vault.
    origin: str
    rank: int
    user: int
    user_hints: str
    password: int
    # The fields for a new password, and how long it may be.
    fresh: list[int]
    room: int
    code: list[int]
    submit: int


class Logins(Value):
    form: LoginForm | None
    frames: list[int]


class SecretDigests(Value):
    """Enough to know a secret when a page shows it, without sending the secret to every site."""

    multipliers: tuple[int, int]
    # Each digest is a secret's length, in UTF-16 units, and its hash by each multiplier.
    digests: list[tuple[int, int, int]]
