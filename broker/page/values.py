"""What crosses between the broker and a page. scripts/page_types.py writes it in TypeScript."""

from typing import Literal

import msgspec

# A state's name, and its value or True for a bare flag.
State = tuple[str, str | int | float | bool]
Edge = Literal["above", "below", "left", "right"]
Reach = Literal["inside", "row", "section"]
ChangeKind = Literal["added", "removed", "unprompted", "cut"]
# What a press did: "missed" was kept from the page, "replaced" hit a twin that its own hover put
# there, "slipped" was released on something else, and "lost" never reached the document.
PressVerdict = Literal["hit", "replaced", "slipped", "missed", "lost", "unseen"]
# What became of text: "taken" left the field and shows beside it, and "relayed" went on unseen.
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
    # Empty for any.
    kind: str
    # Whether it is for something to read, so that a container comes before a control.
    scoping: bool
    # Whether to give the controls whose names are like it.
    nearest: bool
    # How many of the matches to describe.
    max_hits: int
    # A selector, in place of a name.
    css: str = ""
    # The number of the A of `A >> B`, and the text in it that its own name matched.
    anchor: int = 0
    anchor_text: str = ""
    # How far from the anchor a match may be.
    reach: Reach = "section"


class Hit(Mention):
    """An element that a name matches. Its `text` also says which row it is in."""

    # What it shows that has matched, which is where a press should land.
    shown: str


class Near(Mention):
    # How like the name it is. It is 1 or more if the name is a part of its own.
    score: float


class Matches(Value):
    """What fits a name best in one document."""

    # The lower the better.
    rank: int
    # Whether they have the name only as some of their words.
    is_partial: bool
    # Whether they are neither disabled nor behind an overlay.
    is_usable: bool
    count: int
    # The first few.
    hits: list[Hit]
    nearest: list[Near]
    # The number of each frame to search as well, and whether it is behind an overlay.
    frames: list[tuple[int, bool]]
    # As `PageApi.next_work` gives it.
    next_work: int
    has_modal: bool


class Located(Value):
    number: int
    # Set if it holds a frame: the same point, as that frame has it.
    inner: Point | None


class Aim(Point):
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
    # Whether it lies within the frame that it was carried out of.
    inside: bool = False


class Needs(Value):
    """What must hold for an element to be aimed at."""

    may_be_disabled: bool = False
    # Whether a control inside it will do.
    any_part: bool = False
    # Sets the guard, which keeps a press that would miss from the page.
    press: bool = False
    # The very point, from its top left corner.
    offset: Point | None = None
    # The text in it on which a press should land.
    text: str = ""
    # Whether it is taken by its middle all the same, if that text is all that it shows.
    by_middle: bool = False


class LocatorCalls(Value):
    """Playwright's methods, each with its argument and options. None if it cannot reach there."""

    calls: LocatorSteps
    fragile: bool


class Identity(LocatorCalls):
    """What the trace keeps of an element."""

    # The locator of the part of it that was pressed, if its middle is another part.
    part: LocatorSteps
    secret: bool
    facts: dict[str, str | bool | list[str]]


class Hovered(Mention):
    """What the pointer must be over for a row to show its controls, and where."""

    point: Aim
    identity: Identity


class FieldFacts(Value):
    takes: Literal["nothing", "option", "file", "picked", "steps", "tick", "text"]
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
    # Whether it has ARIA roles, and so can be expected to take the usual keys.
    is_declared: bool
    multiple: bool
    # Those that fit the label.
    matches: list[Option]
    # The chip that shows the label as chosen, if one does. Its option may then not be listed.
    chip: str
    # Whether all that were asked for are marked as selected, or have chips.
    is_marked: bool
    # What is selected and was not asked for: options, and the buttons that take chips away.
    others: list[Option]
    other_chips: list[Option]
    # The nodes of a tree that are shut.
    branches: list[Option]
    labels: list[str]
    # The number of the field that narrows it, or 0, and what that holds.
    filter: int
    filter_text: str
    # What a dropdown shows as chosen, and whether that has all the labels that were asked for.
    shown: str
    shows_chosen: bool


class SliderState(Value):
    """An ARIA slider or spin button."""

    now: float | None
    # Its value in words, if it has any, and whether they are those that were asked for.
    text: str
    has_text: bool
    min: float | None
    max: float | None
    # Where its least and its greatest value seem to lie. Empty if it has no track.
    track: list[Point]


class Rating(Value):
    # The number of the star to click, its score, and the highest score that there is.
    star: int
    score: float
    best: float
    # Whether the star is a radio input.
    is_native: bool
    # None if its stars do not say which is chosen.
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

    twin: bool


class Prepared(Taken):
    identity: Identity
    field: FieldFacts
    # Whether it is offered only to assistive technology, as what a canvas holds is.
    needs_no_pointer: bool
    # Set if it was to be aimed at, and nothing was in the way. The page is then armed too.
    aim: Aim | None
    missed_messages: list[str]


class Underway(Value):
    """What a step had started, and was not over when the wait for it ended."""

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
    is_code: bool
    room: int
    secret: bool
    empty: bool


class ReadBack(Value):
    verdict: TextVerdict
    # None for a field that nobody sees, which only relays text.
    field: Mention | None
    # How many fields the text was spread over.
    fields: int = 1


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
    # The key that takes it the last step, if it has room for one.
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
    # In lengths of the pane.
    left: float


class Printed(Value):
    """A line of a reply."""

    text: str
    elements: list[Described] = []
    # The number of the frame whose lines follow it.
    frame: int = 0
    change: ChangeKind | None = None


class ViewOptions(Value):
    # In bytes; 0 for none.
    budget: int = 0
    within: int | None = None
    find: str | None = None
    # The command that shows the matches which were cut.
    find_all: str = ""
    text: bool = False
    urls: bool = False
    # Describe the elements, besides printing them.
    elements: bool = False
    # Begin with the title and this URL, or the document's own if it is empty.
    header: str | None = None
    # Fit the last reading to another budget, without a new walk.
    again: bool = False
    # Whether it is the result of a step.
    after_step: bool = False


class Shown(Value):
    """What a view and a list of changes have in common."""

    printed: list[Printed]
    size: int
    captcha: bool
    # Toasts and alerts that came and went while nobody was looking.
    missed_messages: list[str]
    # After a step: the texts that it brought, for the trace, and a hash of them all.
    news: list[str]
    digest: int


class PageView(Shown):
    header: str
    title: str
    url: str
    cut: bool
    is_pdf: bool


class TableData(Value):
    rows: list[list[str]]
    # How many of the first rows are headings.
    headers: int
    # What it says that it has, headings included: 0 if it does not say, and -1 if it cannot.
    declared_rows: int
    declared_columns: int
    # False if time ran out, or it is past the limit of size.
    finished: bool


class Content(Value):
    text: str
    is_whole: bool


class ChangeOptions(Value):
    budget: int
    # Include the lines that have come into view.
    scrolled: bool
    # Whether a step waited for the page, so that whatever has changed is news.
    waited: bool


class PageChanges(Shown):
    # Whether any of it is the step's doing.
    caused: bool
    # Where the picture has changed, if the text has not.
    redrawn: str
    frames: list[int]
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
    # Those of the texts that were asked about that it has.
    texts_held: list[str]
    identity: Identity


class Finding(Value):
    kind: str
    # Follows the element in a line.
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
    """Fields are element numbers, and 0 where there is none."""

    # "null" for a sandboxed frame, which so matches no entry.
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
    # The length of each, in UTF-16 units, and its hash by each multiplier.
    digests: list[tuple[int, int, int]]
