"""An example of every operation and verb, as each adapter spells it.

The examples run in order, in one session on pages/adapters.html.
"""

import shlex
from dataclasses import dataclass

from browserd import step
from browserd.client.core import steps
from browserd.v1.session_pb2 import ListSessionsRequest

FILES = {
    "name.txt": "Grace",
    "title.js": "(params) => `${params.word} ${document.title}`",
}
VARIABLES = {"PASSWORD": "correct horse 9!"}


class Call:
    """A method of the SDK or a tool of the MCP server, with its arguments."""

    def __init__(self, name, /, *arguments, **keywords):
        self.name, self.arguments, self.keywords = name, arguments, keywords


@dataclass
class Example:
    # Each of these three is None if the example is not for that adapter.
    cli: str | None
    sdk: Call | None = None
    mcp: Call | None = None
    # The result must match this regular expression.
    says: str = ""
    # This expression of the page must then be true.
    holds: str = ""
    # It must save this file, which only its owner may read if `is_private`.
    saves: str = ""
    is_private: bool = False


def step_of(words):
    """The step that the MCP server's `act` takes, for the words of `session act`."""
    name, *rest = shlex.split(words)
    counts, arguments, options = steps.find(name).options, [], {}
    while rest:
        if (word := rest.pop(0)) in counts:
            options[word.removeprefix("--")] = [rest.pop(0) for _ in range(counts[word])]
        else:
            arguments.append(word)
    return {"verb": name, "args": arguments, "options": options}


def verb(words, sdk, **checks):
    return Example(f"act {words}", sdk, Call("act", steps=[step_of(words)]), **checks)


def inspection(what, sdk, says):
    return Example(f"inspect {what}", sdk, Call("inspect", what=what), says)


def examples(url, other_url):
    """The session starts on `url`. The page at `other_url` is a login form."""
    return [
        Example(f"start --url {url}", Call("start"), Call("start", url=url), says="Tea and jam"),
        *_recording(),
        *_reading(url),
        *_pointer(),
        *_fields(),
        *_dialogs_and_waits(),
        *_scripts_and_settings(),
        *_navigation(url, other_url),
        *_command_line_only(url, other_url),
        Example(None, Call("call", "ListSessions", ListSessionsRequest()), says="example-"),
        Example("list", None, Call("list"), says="example-"),
        Example("end", Call("end"), Call("end")),
    ]


def _recording():
    """These come first, so that `recheck` has few steps to repeat."""
    return [
        Example("record start", Call("start_recording"), Call("record")),
        Example(
            "act check css=#agree , uncheck css=#agree --until Agree --quiet --why --request-id a",
            Call(
                "act",
                step.check("css=#agree"),
                step.uncheck("css=#agree"),
                until="Agree",
                quiet=True,
                why=True,
                request_id="a",
            ),
            Call(
                "act",
                steps=[step_of("check css=#agree"), step_of("uncheck css=#agree")],
                until="Agree",
                quiet=True,
                why=True,
            ),
            says="(?s)ok checked.*ok unchecked",
        ),
        Example(
            "record stop a.webm",
            Call("stop_recording", "a.webm"),
            Call("record", file="a.webm"),
            saves="a.webm",
        ),
        Example("recheck", None, Call("recheck"), says="no difference in 4 steps"),
        Example("recheck --steps 2-3", None, Call("recheck", steps="2-3"), says="in 2 steps"),
        # The SDK's raises if a step differs, and returns nothing.
        Example(None, Call("recheck", steps="2-3"), says="None"),
    ]


def _as(target, form, says):
    return Example(
        f"snapshot --in {target} --as {form}",
        Call("snapshot", within=target, format=form),
        Call("snapshot", **{"in": target, "as": form}),
        says,
    )


def _reading(url):
    return [
        Example(
            "snapshot --all --urls --find Notes --max-bytes 900",
            Call("snapshot", all=True, urls=True, find="Notes", max_bytes=900),
            Call("snapshot", all=True, urls=True, find="Notes", max_bytes=900),
            says="<a.*>Notes",
        ),
        Example(
            "snapshot --text",
            Call("snapshot", readable_text=True),
            Call("snapshot", text=True),
            says="Tea and jam",
        ),
        _as("css=#stock", "csv", r"Item,Left\s+Tea,3"),
        _as("css=#stock", "jsonl", '"Item": ?"Tea"'),
        _as("css=#stock", "markdown", r"\| Tea \| 3 \|"),
        _as("css=#letter", "text", "^Dear all"),
        Example(None, Call("find", "Save", "button"), says='name: "Save"'),
        Example("screenshot a.png --full --marks", saves="a.png"),
        Example(
            None,
            Call("screenshot", full_page=True, marks=True),
            Call("screenshot", full=True, marks=True),
            says="PNG",
        ),
        Example("screenshot b.png --in css=#save", saves="b.png"),
        Example(
            None,
            Call("screenshot", "css=#save"),
            Call("screenshot", **{"in": "css=#save"}),
            says="PNG",
        ),
        inspection("console", Call("console", "error"), "The kettle is empty"),
        inspection("network", Call("network"), url.rpartition("/")[2]),
        inspection("cookies", None, "flavour"),
        inspection("storage", None, "cup"),
        inspection("layout", Call("layout"), "has text that is cut off"),
        inspection("a11y", Call("a11y"), "lang"),
        inspection("performance", Call("performance"), "CLS"),
        Example(
            "inspect element css=#save",
            None,
            Call("inspect", what="element", target="css=#save"),
            says="get_by_role",
        ),
        verb("click css=#notes", Call("click", "css=#notes"), says="notes.txt"),
        inspection("downloads", None, "notes.txt"),
        Example("writes list", None, Call("inspect", what="writes"), says="no held writes"),
        Example(
            "inspect downloads notes.txt --text",
            Call("read_download", "notes.txt"),
            Call("inspect", what="download_text", name="notes.txt"),
            says="Leave it at the door",
        ),
    ]


def _pointer():
    return [
        verb("hover css=#save", Call("hover", "css=#save"), holds="count('mouseover save') > 0"),
        verb(
            "dblclick css=#save", Call("dblclick", "css=#save"), holds="count('dblclick save') == 1"
        ),
        verb(
            "click css=#save --with Shift --times 2 --hold 0.05",
            Call("click", "css=#save", modifiers="Shift", times=2, hold=0.05),
            holds="count('click shift save') == 2",
        ),
        verb(
            "click --at 1240 40 --right",
            Call("click", at=(1240, 40), right=True),
            holds="count('contextmenu corner') == 1",
        ),
        verb(
            "highlight css=#words jam",
            Call("highlight", "css=#words", "jam"),
            holds="getSelection() == 'jam'",
        ),
        verb(
            "drag css=#card css=#tray --hold 0.05",
            Call("drag", "css=#card", "css=#tray", hold=0.05),
            says="Tray is full",
        ),
        verb(
            "drag css=#level --by -50 0",
            Call("drag", "css=#level", by=(-50, 0)),
            holds="level.value == 25",
        ),
        verb(
            "scroll down 2 --in css=#pane",
            Call("scroll", "down", 2, within="css=#pane"),
            holds="pane.scrollTop == 100",
        ),
        verb("scroll --to css=#far", Call("scroll", to="css=#far"), holds="scrollY > 2000"),
    ]


def _fields():
    secret, length = VARIABLES["PASSWORD"], len(VARIABLES["PASSWORD"])
    return [
        verb("fill css=#user Ad", Call("fill", "css=#user", "Ad"), holds="user.value == 'Ad'"),
        verb("type css=#user ams", Call("type", "css=#user", "ams"), holds="user.value == 'Adams'"),
        verb(
            "press Backspace --times 2 --hold 0.05",
            Call("press", "Backspace", times=2, hold=0.05),
            holds="user.value == 'Ada'",
        ),
        verb(
            "fill css=#user --file name.txt",
            Call("fill", "css=#user", file="name.txt"),
            holds="user.value == 'Grace'",
        ),
        verb(
            "type css=#user --env PASSWORD",
            Call("type", "css=#user", secret, secret=True),
            says="<input filled>",
            holds=f"user.value.length == {length + 5}",
        ),
        verb(
            "fill css=#user --env PASSWORD",
            Call("fill", "css=#user", secret, secret=True),
            says="<input filled>",
            holds=f"user.value.length == {length}",
        ),
        verb(
            "fill css=#letter 'Dear **Ada**' --as markdown",
            Call("fill", "css=#letter", "Dear **Ada**", format="markdown"),
            holds="letter.querySelector('b, strong').textContent == 'Ada'",
        ),
        _as("css=#letter", "markdown", r"Dear \*\*Ada\*\*"),
        verb("select css=#size M", Call("select", "css=#size", "M"), holds="size.value == 'M'"),
        verb("check css=#agree", Call("check", "css=#agree"), holds="agree.checked"),
        verb(
            "expect css=#agree checked !disabled",
            Call("expect", "css=#agree", "checked", "!disabled"),
            says="ok .*checked",
        ),
        verb("uncheck css=#agree", Call("uncheck", "css=#agree"), holds="!agree.checked"),
        verb("expand css=summary", Call("expand", "css=summary"), holds="more.open"),
        verb("collapse css=summary", Call("collapse", "css=summary"), holds="!more.open"),
        verb(
            "upload css=#scan name.txt",
            Call("upload", "css=#scan", "name.txt"),
            holds="scan.files[0].size == 5",
        ),
    ]


def _dialogs_and_waits():
    ask = verb("click css=#ask", Call("click", "css=#ask"), says=r"Name\?")
    return [
        ask,
        verb("dialog accept Ivy", Call("accept_dialog", "Ivy"), holds="answers.pop() === 'Ivy'"),
        ask,
        verb("dialog dismiss", Call("dismiss_dialog"), holds="answers.pop() === null"),
        verb(
            """call brew '{"cups": 2}'""",
            Call("call_tool", "brew", '{"cups": 2}'),
            says="Brewed 2 cups",
        ),
        verb("wait 0.01", Call("wait", 0.01), says="ok waited"),
        verb("wait --text Brewed", Call("wait", text="Brewed"), says="ok .*Brewed"),
        verb("wait --gone Unsaid", Call("wait", gone="Unsaid"), says="ok .*Unsaid"),
        verb("wait --url *.html", Call("wait", url="*.html"), says="ok .*html"),
    ]


def _scripts_and_settings():
    script = "(one, other) => one.id + other.id"
    return [
        Example(
            f"eval '{script}' 1 css=#ask --read-only",
            Call("eval", script, 1, "css=#ask", read_only=True),
            Call("eval", script=script, elements=[1, "css=#ask"], read_only=True),
            says="saveask",
        ),
        Example(
            """run title.js --params '{"word": "All"}'""",
            Call("run", "title.js", {"word": "All"}),
            says="All Adapters",
        ),
        Example(None, Call("page"), says="Adapters"),
        Example("clipboard Copied", Call("clipboard", "Copied"), Call("clipboard", text="Copied")),
        Example("clipboard", Call("clipboard"), Call("clipboard"), says="Copied"),
        Example(
            "emulate --allow geolocation --deny camera",
            Call("emulate", allow="geolocation", deny="camera"),
            Call("emulate", allow="geolocation", deny="camera"),
            holds="navigator.permissions.query({name: 'geolocation'}).then(({state}) => state == 'granted')",
        ),
    ]


def _navigation(url, other_url):
    on_first, on_other = f"location == '{url}'", f"location == '{other_url}'"
    return [
        verb(f"goto {other_url}", Call("goto", other_url), holds=on_other),
        verb("back", Call("back"), holds=on_first),
        verb("forward", Call("forward"), holds=on_other),
        verb(
            "reload",
            Call("reload"),
            holds="performance.getEntriesByType('navigation')[0].type == 'reload'",
        ),
        verb(f"tab new {url}", Call("new_tab", url), holds=on_first),
        verb("tab list", Call("list_tabs"), says="(?s)Test.*Adapters"),
        verb("tab 1", Call("use_tab", 1), holds=on_other),
        verb("tab close 1", Call("close_tab", 1), holds=on_first),
        verb(
            "goto ./name.txt --share-folder",
            Call("goto", "./name.txt", share_folder=True),
            holds="fetch('title.js').then((reply) => reply.ok)",
        ),
    ]


def _command_line_only(url, other_url):
    origin = other_url.rsplit("/", 2)[0]
    stock = "fetch('/stock').then((reply) => reply.text(), () => 'blocked')"
    held = "-s held act click css=#notes"
    return [
        Example(f"act goto {other_url}", says="Password"),
        Example(f"vault add {origin} --user ada --env PASSWORD", says="stored"),
        Example("vault list", says=r"ada \(password\)"),
        Example("login", holds="sent.length == 16"),
        Example("eval 'join.hidden = false'"),
        Example("login --new --user ada", holds="chosen.value.length == 20"),
        Example(f"vault confirm {origin}", says="confirmed"),
        Example(f"vault remove {origin}", says="removed"),
        Example("route mock /stock --body 3", holds=f"{stock}.then((text) => text == 3)"),
        Example("route block /stock", holds=f"{stock}.then((text) => text == 'blocked')"),
        Example("route list", says="/stock"),
        Example("route remove --all", holds=f"{stock}.then((text) => text.includes('404'))"),
        Example("cookies set milk oat", holds="document.cookie.includes('milk=oat')"),
        Example("state save state.json", saves="state.json", is_private=True),
        Example("cookies clear milk", holds="!document.cookie.includes('milk')"),
        Example("state load state.json", holds="document.cookie.includes('milk=oat')"),
        Example("inspect network --har a.har", saves="a.har", is_private=True),
        Example("inspect downloads notes.txt -o copy.txt", saves="copy.txt"),
        Example("pdf a.pdf", saves="a.pdf"),
        Example("trace --brief", says="2 ok checked"),
        Example("distill -o flow.py --steps 1-3", saves="flow.py"),
        Example("cdp-url", says="^ws://127.0.0.1"),
        Example("view", says="^http://127.0.0.1"),
        Example("view --stop", says="stopped the view"),
        Example("hibernate", says="hibernated example-"),
        Example(f"-s held start --url {url} --downloads ask --profile work", says="Notes"),
        Example(held, says="notes.txt"),
        Example("-s held downloads deny notes.txt", says="denied"),
        Example(held, says="notes.txt"),
        Example("-s held downloads approve notes.txt", says="approved"),
        Example("profile list", says="work held by held"),
        Example("-s held end", says="held"),
        Example("profile delete work", says="deleted work"),
        Example("guide", says="session act"),
        Example("skill install --dir skills", says="SKILL.md"),
        Example("completion bash", says="complete "),
    ]
