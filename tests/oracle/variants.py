"""The same page in other surroundings, where it must read and act as it does on its own."""

import html
import re

_FILL = "position: fixed; inset: 0; width: 100%; height: 100%; border: 0"


# A frame's page has no title of its own in the tab, so it tells the page around it.
_RELAY = """<script>new MutationObserver(() => parent.postMessage({title: document.title}, "*"))
.observe(document.querySelector("title"), {childList: true})</script>"""
# What is sent to `top` was meant for the page.
_HEAR = """<script>onmessage = ({data}) =>
  data.title ? document.title = data.title : frames[0].postMessage(data, "*")</script>"""
# The page's scripts go on finding their elements by id, and by way of the document.
_SHADOW = """<script>(() => {
  const host = document.createElement("div"), root = host.attachShadow({mode: "%s"});
  for (const el of document.querySelectorAll("[id]")) if (window[el.id] === el) window[el.id] = el;
  const styles = [...document.head.querySelectorAll("style")].map((style) => style.cloneNode(true));
  const nodes = [...document.body.childNodes];
  document.body.append(host);
  // Chromium 156 crashes when moveBefore takes the focused element into a shadow root.
  const focused = document.activeElement === document.body ? null : document.activeElement;
  focused?.blur();
  for (const node of nodes) root.moveBefore(node, null);
  root.prepend(...styles);
  focused?.focus({preventScroll: true});
  for (const name of ["getElementById", "querySelector"]) {
    const own = document[name].bind(document);
    document[name] = (query) => root[name](query) ?? own(query);
  }
})()</script>"""
_ADDITIONS = {
    "open shadow root": _SHADOW % "open",
    "closed shadow root": _SHADOW % "closed",
    "listeners on everything": """<script>for (const el of document.querySelectorAll("*"))
      for (const type of ["click", "mousedown", "mouseover"]) el.addEventListener(type, () => {})</script>""",
    "a ticker and polling": """<script>(() => {
      const clock = document.documentElement.appendChild(document.createElement("footer"));
      setInterval(() => clock.textContent = `Ticker ${Date.now()}`, 40);
      setInterval(() => fetch(`/echo?text=${Date.now()}`), 150);
    })()</script>""",
    "zoomed": "<script>document.documentElement.style.zoom = 1.25</script>",
    "right to left": "<script>document.dir = 'rtl'</script>",
}
FRAME_HOSTS = {"same-origin frame": "127.0.0.1", "cross-site frame": "localhost"}
# Every variant is in one of these. Each alone would take twice as long.
SURROUNDINGS = [
    ("same-origin frame", "listeners on everything"),
    ("cross-site frame", "a ticker and polling"),
    ("open shadow root", "zoomed"),
    ("closed shadow root", "right to left"),
]
# These need the page that holds or opens them, or break the scripts that the variants add.
UNWALKABLE = r"\.(child|inner|middle|object|embed)\.html|golden/forged"


def altered(page, variants):
    """A page's markup, with what the variants add to it."""
    in_frame = any(name in FRAME_HOSTS for name in variants)
    return page + _RELAY * in_frame + "".join(_ADDITIONS.get(name, "") for name in variants)


def framed(url):
    """A page that is all one frame. Its own address decides whether the frame is cross-site."""
    frame = f'<iframe style="{_FILL}" src="{html.escape(url)}"></iframe>'
    return f"<!doctype html><title>Frame</title>{_HEAR}{frame}"


def content(snapshot, in_frame=False):
    """A snapshot's lines, less its header, its numbers and the frame around it."""
    lines = re.sub(r"\*?(?<!\\)\[\d+\]<", "[]<", snapshot).splitlines()
    lines = lines[lines.index("[Start of page]") + 1 : -1]
    # A cross-site frame may not take the focus by itself.
    lines = [re.sub(r"(?<=--in )\d+| focused(?=[ >])", "", line) for line in lines]
    lines = [line for line in lines if not re.match(r" *Tick(er|s:) \d+$", line)]
    return [line.removeprefix("  ") for line in lines[1:]] if in_frame else lines
