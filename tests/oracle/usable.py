"""What is numbered can be used: a click lands on it, or is refused for a cause that is true."""

import itertools

from .devtools import DevToolsError

_CONTAINERS = {"table", "nav", "form", "region", "dialog", "pane", "listbox", "iframe"}
# The page hears nothing of the clicks, so that it stays as it was read.
_INTERCEPT = """function () {
  for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
    addEventListener(type, (event) => {
      if (type === "click") window.oracleClick = event;
      if (type === "click") window.oraclePath = event.isTrusted ? event.composedPath() : [];
      if (type !== "pointerdown") event.preventDefault();
      event.stopPropagation();
    }, true);
  }
}"""
_LANDED = """function () {
  const [path, click] = [window.oraclePath ?? [], window.oracleClick];
  window.oraclePath = window.oracleClick = null;
  if ([this, ...(this.labels ?? [])].some((el) => path.includes(el))) return true;
  // A field's own ornament may lie over it, and a closed root hides the path.
  const box = (this.matches("input") ? this.parentElement?.parentElement ?? this : this).getBoundingClientRect();
  const inside = click && click.x >= box.left && click.x <= box.right && click.y >= box.top && click.y <= box.bottom;
  return !!inside && (this.matches("input, select, textarea") || this.getRootNode().mode === "closed");
}"""
_LANDED_ON_A_COPY = """function () {
  return !this.isConnected && !!window.oraclePath?.some((el) => el.isEqualNode?.(this));
}"""
_DISABLED = "function () { return !!this.closest(':disabled, [aria-disabled=true]') }"
# Whether a press at this point would go to it, and to no control within it.
_HIT = """function () {
  const hit = this.getRootNode().elementFromPoint(%f, %f);
  const inner = hit?.closest("a[href], button, input, select, textarea, [role=button], [role=option], [role=menuitem], [role=treeitem]");
  return this.contains(hit) && (!inner || inner === this || !this.contains(inner));
}"""


def _can_be_hit(devtools, node):
    try:
        devtools("DOM.scrollIntoViewIfNeeded", backendNodeId=node)
        quads = devtools("DOM.getContentQuads", backendNodeId=node)["quads"]
    except DevToolsError:
        return False
    for quad, across, down in itertools.product(quads, (0.1, 0.5, 0.9), (0.1, 0.5, 0.9)):
        x, y = quad[0] + (quad[4] - quad[0]) * across, quad[1] + (quad[5] - quad[1]) * down
        if devtools.call_on(node, _HIT % (x, y)):
            return True
    return False


def usable_controls(reply):
    return [
        one
        for one in reply["snapshot"].get("elements", [])
        if one["kind"] not in _CONTAINERS and "disabled" not in one.get("states", {})
    ]


def untrue_clicks(devtools, controls, click):
    """`click` takes a number, and gives the JSON that `session act click` printed for it."""
    nodes = devtools.numbered_nodes()
    controls = [one for one in controls if one["number"] in nodes]
    if controls:
        devtools.call_on(nodes[controls[0]["number"]], _INTERCEPT)
    untrue = []
    for one in controls:
        node, reply = nodes[one["number"]], click(one["number"])
        said = str(reply["error"]) if "error" in reply else reply["text"]
        used_twin = any(outcome.get("used_twin") for outcome in reply.get("outcomes", []))
        on_twin = used_twin and devtools.call_on(node, _LANDED_ON_A_COPY)
        landed = devtools.call_on(node, _LANDED) or on_twin
        if said.startswith("ok"):
            true = landed or "as a screen reader would" in said
        elif "ELEMENT_DISABLED" in said:
            true = not landed and devtools.call_on(node, _DISABLED)
        else:
            true = not landed and not _can_be_hit(devtools, node)
        if not true:
            untrue.append(said.strip())
    return untrue
