"""A small script for each MiniWoB++ task. They read only our replies, and act only by number."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from harness import Browserd

_ELEMENT = re.compile(r'\[(\d+)\]<(\w+)((?:"(?:\\.|[^"])*"|[^>"])*)>(.*?) />')


@dataclass
class Element:
    number: str
    kind: str
    states: str
    name: str

    def __str__(self) -> str:
        return self.number

    @property
    def value(self) -> str:
        return "".join(re.findall(r'value="(.*?)"', self.states))


class Player:
    """`text` is the latest reply."""

    def __init__(self, session: Browserd) -> None:
        self._session = session
        self.transcript: list[str] = []
        self.text = self.task = ""

    def _run(self, *arguments: object) -> None:
        self.text = self._session(*arguments)
        self.transcript.append(f"$ {' '.join(map(str, arguments))}\n{self.text}")

    def act(self, *arguments: object) -> None:
        self._run("act", *arguments)

    def look(self) -> None:
        self._run("snapshot", "--all")
        self.task = self.task or self.text.partition("[Start of page]\n")[2].splitlines()[0]

    def all(self, kind: str = r"\w+", text: str | None = None) -> list[Element]:
        lines = [line for line in (text or self.text).splitlines() if not line.startswith("ok ")]
        found = [Element(*parts) for parts in _ELEMENT.findall("\n".join(lines))]
        return [element for element in found if re.fullmatch(kind, element.kind)]

    def named(self, name: str, kind: str = r"\w+", text: str | None = None) -> list[Element]:
        return [element for element in self.all(kind, text) if element.name == name]

    def one(self, name: str, kind: str = r"\w+", text: str | None = None) -> Element:
        return self.named(name, kind, text)[0]

    def asks(self, pattern: str) -> list[str]:
        """The pattern's groups in the task's instruction."""
        return list([*re.finditer(pattern, self.task)][0].groups())

    def quoted(self) -> list[str]:
        return re.findall(r'"\s*(.*?)\s*"', self.task)

    def submit(self, *steps: object) -> None:
        self.act(*steps, ",", "click", self.all("button")[-1])

    def answer(self, text: object) -> None:
        self.submit("fill", self.all("input")[-1], "--", text)


Solver = Callable[[Player], None]
SOLVERS: dict[str, Solver] = {}


def solves(*tasks: str) -> Callable[[Solver], Solver]:
    def register(solver: Solver) -> Solver:
        SOLVERS.update(dict.fromkeys(tasks, solver))
        return solver

    return register


def each(verb: str, elements: list[Element], *rest: str) -> list[object]:
    return [word for element in elements for word in (verb, element, *rest, ",")]


@solves("click-button", "click-link")
def click_named(p: Player) -> None:
    p.act("click", p.one(p.quoted()[0], "button|clickable"))


@solves("click-dialog-2")
def dialog_button(p: Player) -> None:
    p.act("click", p.one(p.quoted()[0].replace("x", "Close"), "button"))


@solves("click-widget")
def widget(p: Player) -> None:
    p.act("click", p.all({"text": "input"}.get(p.quoted()[0], p.quoted()[0]))[0])


@solves("focus-text-2")
def focus(p: Player) -> None:
    p.act("click", p.all("input")[int(p.asks(r"(\d)")[0]) - 1])


@solves("click-checkboxes-large", "click-option")
def boxes(p: Player) -> None:
    wanted = p.asks("Select (.*) and click")[0].split(", ")
    p.submit(*each("check", [box for box in p.all("checkbox|radio") if box.name in wanted]))


@solves("choose-list", "click-scroll-list")
def options(p: Player) -> None:
    p.submit("select", p.all("select")[0], *p.asks("Select (.*) from the")[0].split(", "))


@solves("click-tab-2", "click-collapsible-2")
def behind_tabs(p: Player) -> None:
    for tab in p.all("tab"):
        if p.named(p.quoted()[0], "clickable"):
            break
        p.act("click", tab)
    p.act("click", p.one(p.quoted()[0], "clickable"))


@solves("click-menu")
def menu(p: Player) -> None:
    *path, last = p.asks("Select (.*)")[0].split(">")
    for name in path:
        p.act("hover", p.one(name))
    p.act("click", p.one(last))


@solves("navigate-tree")
def tree(p: Player) -> None:
    while not p.named(p.quoted()[0]):
        p.act("click", [icon for icon in p.all("icon") if "expandable" in icon.name][0])
        p.look()
    p.act("click", p.one(p.quoted()[0]))


@solves("click-button-sequence")
def sequence(p: Player) -> None:
    p.act(*each("click", [p.one("ONE"), p.one("TWO")]))


@solves("enter-text-dynamic")
def enter_text(p: Player) -> None:
    p.answer(p.quoted()[0])


@solves("enter-password")
def password(p: Player) -> None:
    p.submit(*each("fill", p.all("password"), p.quoted()[0]))


@solves("login-user")
def login(p: Player) -> None:
    user, word = p.quoted()
    p.submit("fill", p.one("Username"), user, ",", "fill", p.one("Password"), word)


@solves("enter-date")
def date(p: Player) -> None:
    month, day, year = p.asks(r"(\d+)/(\d+)/(\d+)")
    p.submit("fill", p.all("date")[0], f"{year}-{month}-{day}")


@solves("enter-time")
def time(p: Player) -> None:
    moment = datetime.strptime(p.asks(r"(\d+:\d+ \w\w)")[0], "%I:%M %p")
    p.submit("fill", p.all("time")[0], f"{moment:%H:%M}")


def pick_date(p: Player, field: Element) -> None:
    wanted = datetime.strptime(p.asks(r"(\d+/\d+/\d+)")[0], "%m/%d/%Y")
    p.act("click", field)
    while f"{wanted:%B %Y}" not in p.text:
        p.act("click", p.one("Prev"))
        p.look()
    p.act("click", p.one(str(wanted.day), "a"))


@solves("choose-date")
def calendar(p: Player) -> None:
    submit = p.one("Submit")
    pick_date(p, p.all("input")[0])
    p.act("click", submit)


@solves("book-flight")
def flight(p: Player) -> None:
    goal, *places = p.asks("Book the (.*) one-way flight from: (.*) to: (.*) on")
    *fields, day = p.all("input")
    search = p.one("Search")
    for field, place in zip(fields, places, strict=True):
        p.act("type", field, place)
        p.act(
            "click", [item for item in p.all("clickable|menuitem|option") if place in item.name][0]
        )
    pick_date(p, day)
    p.act("click", search)
    p.look()
    buttons = [button for button in p.all("button") if "$" in button.name]
    costs = [int(button.name.partition("$")[2]) for button in buttons]
    if goal == "shortest":
        costs = [60 * int(h) + int(m) for h, m in re.findall(r"(\d+)h (\d+)m", p.text)]
    p.act("click", buttons[costs.index(min(costs))])


@solves("use-autocomplete")
def autocomplete(p: Player) -> None:
    start, end = [*p.quoted(), ""][:2]
    submit = p.one("Submit")
    p.act("type", p.all("input")[0], start)
    items = [item for item in p.all() if item.name.startswith(start) and item.name.endswith(end)]
    p.act("click", items[0], ",", "click", submit)


@solves("use-spinner")
def spinner(p: Player) -> None:
    wanted = int(p.asks(r"(-?\d+)")[0])
    arrow = [one for one in p.all("button") if ("up" if wanted > 0 else "down") in one.name]
    p.submit(*each("click", arrow[:1] * abs(wanted)))


@solves("use-slider")
def slider(p: Player) -> None:
    wanted, submit = int(p.asks(r"(-?\d+)")[0]), p.one("Submit")
    p.act("click", [one for one in p.all() if "handle" in one.name][0])
    p.look()
    steps = wanted - int(re.findall(r"^(-?\d+)$", p.text, re.M)[0])
    key = "ArrowRight" if steps > 0 else "ArrowLeft"
    p.act(*["press", key, ","] * abs(steps), "click", submit)


@solves("copy-paste")
def copy(p: Player) -> None:
    source, field, submit = p.all("textarea")[0], p.all("input")[0], p.one("Submit")
    p.act("click", source, ",", "press", "ControlOrMeta+a", ",", "press", "ControlOrMeta+c")
    p.act("click", field, ",", "press", "ControlOrMeta+v", ",", "click", submit)


@solves("scroll-text")
def last_word(p: Player) -> None:
    p.answer(p.all("textarea")[0].value.split()[-1].rstrip("."))


@solves("read-table")
def table(p: Player) -> None:
    p.answer(re.findall(rf"\| {p.asks('value of (.*) into')[0]} \| (.*) \|", p.text)[0])


@solves("simple-arithmetic")
def arithmetic(p: Player) -> None:
    a, sign, b = re.findall(r"(\d+) ([-+x]) (\d+) =", p.text)[0]
    p.answer({"+": int(a) + int(b), "-": int(a) - int(b), "x": int(a) * int(b)}[sign])


@solves("guess-number")
def guess(p: Player) -> None:
    field, submit, low, high = p.all("input")[0], p.one("Submit"), 0, 9
    while low <= high:
        p.act("fill", field, middle := (low + high) // 2, ",", "click", submit)
        if "higher" not in p.text and "lower" not in p.text:
            return
        added = "".join(line for line in p.text.splitlines() if line[0] == "+")
        low, high = (middle + 1, high) if "higher" in added else (low, middle - 1)


@solves("multi-orderings")
def form_in_any_order(p: Player) -> None:
    genre, director, year = p.asks(r"for (.*) movies directed by (.*) from year (\d+)")
    values = {"Genre": genre, "Director": director, "Year": year}
    fields = [(field, values[field.name.rstrip(":")]) for field in p.all("input")]
    p.act(
        *(word for field, value in fields for word in ("fill", field, value, ",")),
        "click",
        p.one("Submit"),
    )


@solves("search-engine")
def search(p: Player) -> None:
    page, place = divmod(int(p.asks(r"the (\d+)")[0]) - 1, 3)
    p.submit("fill", p.all("input")[0], p.quoted()[0])
    if page:
        p.act("click", p.one(str(page + 1)))
        p.look()
    p.act("click", p.all("a")[place])


@solves("phone-book")
def phone_book(p: Player) -> None:
    name, detail = p.asks(r"Find (\S+) in .* their (\w+)")
    while f"## {name}\n" not in p.text:
        p.act("click", p.one(">"))
        p.look()
    p.act("click", p.all("clickable")[["phone", "email", "address"].index(detail)])


@solves("drag-items")
def drag(p: Player) -> None:
    items = p.all("clickable|draggable")
    at = [item.name for item in items].index(p.asks(r"Drag (\S+)")[0])
    ends = {"top": 0, "bottom": len(items) - 1, "up by": at - 1, "down by": at + 1}
    goal = [place for word, place in ends.items() if f" {word}" in p.task]
    p.act("drag", items[at], items[goal[0] if goal else int(p.asks(r"(\d)")[0]) - 1])


@solves("social-media")
def social_media(p: Player) -> None:
    post = p.text.split(p.task)[1].partition(p.asks(r"(@\w+)")[0] + " ")[2]
    action = p.quoted()[0]
    if action in ("Reply", "Retweet", "Like"):
        return p.act("click", p.one(action.lower(), text=post))
    p.act("click", p.one("more", text=post))
    p.act("click", [item for item in p.all() if item.name.startswith(action)][0])


@solves("email-inbox")
def email(p: Player) -> None:
    row = p.one(p.asks(r"email by (\S+)")[0])
    if icon := re.search(r"the (star|trash) icon", p.task):
        return p.act("click", p.one(icon[1], text=p.text.partition(f"[{row}]")[2]))
    p.act("click", row)
    replying = "reply" in p.task
    p.act("click", p.one("Reply" if replying else "Forward"))
    field = p.all("textarea" if replying else "input")[0]
    text = p.quoted()[0] if replying else p.asks(r"to (\w+)\.$")[0]
    p.act("fill", field, text, ",", "click", [one for one in p.all() if "send" in one.name][0])


@solves("terminal")
def terminal(p: Player) -> None:
    screen = p.all("clickable")[0]
    p.act("type", screen, "ls\n")
    files = re.findall(r"user\$ ls (.*?) user\$", " ".join(p.text.split()))[-1].split()
    ending = re.findall(r"extension (\.\S+)", p.task)
    doomed = [name for name in files if (name.endswith(ending[0]) if ending else "." not in name)]
    p.act("type", screen, f"rm {doomed[0]}\n")
