"""A checked script's `evaluate`, which the broker runs so that it can change nothing."""

import json
from typing import Any

from playwright import async_api, sync_api

from .attaching import target_id
from .awaiting import at_once, settled
from .link import Link

# Playwright's handles mean nothing to the broker, so an element goes as the way down to it. Each
# step is [index, count of siblings, tag], or null to enter a shadow root.
_PATH_TO = """(element) => {
  if (window !== window.top) return null;
  const steps = [];
  for (let node = element; node !== document; node = node.parentNode ?? node.host) {
    const siblings = node.parentNode && [...node.parentNode.children];
    steps.unshift(siblings && [siblings.indexOf(node), siblings.length, node.localName]);
  }
  return steps;
}"""
_FOLLOW = """(steps) => {
  let node = document;
  for (const step of steps) {
    const next = step ? node.children[step[0]] : node.shadowRoot;
    if (!next || (step && (node.children.length !== step[1] || next.localName !== step[2]))) {
      throw new Error("the page changed while the element was being found");
    }
    node = next;
  }
  return node;
}"""


def evaluate(link: Link, owner: Any, method: str, /, *given: Any, **named: Any) -> Any:
    steps = _evaluate(link, owner, method, *given, **named)
    is_async = isinstance(owner, async_api.Page | async_api.Locator)
    return steps if is_async else at_once(steps)


async def _evaluate(
    link: Link, owner: Any, method: str, /, expression: str, arg: object = None, **options: object
) -> Any:
    if isinstance(owner, sync_api.Page | async_api.Page) and method == "evaluate":
        if arg is None:
            return await _ask(link, owner, expression, None)
        return await _ask(link, owner, _calling(expression, "data.arg"), {"arg": arg})
    if not isinstance(owner, sync_api.Locator | async_api.Locator):
        raise TypeError(f"in a checked script, call {method} on a locator")
    if method == "evaluate":
        paths = [await settled(owner.evaluate(_PATH_TO, **options))]  # type: ignore[arg-type]
        subject = f"({_FOLLOW})(data.paths[0])"
    else:
        paths = await settled(owner.evaluate_all(f"(all) => all.map({_PATH_TO})"))
        subject = f"data.paths.map({_FOLLOW})"
    if None in paths:
        raise sync_api.Error(
            f"in a checked script, {method} cannot reach into a frame. "
            "Use inner_text, get_attribute and the like"
        )
    source = _calling(expression, f"{subject}, data.arg")
    return await _ask(link, owner.page, source, {"paths": paths, "arg": arg})


def _calling(expression: str, arguments: str) -> str:
    """Between `if` and `else`, the expression may end in a semicolon or a comment."""
    value = f"(() => {{ if (1) return 0, {expression}\nelse; }})()"
    call = '(it, ...given) => typeof it === "function" ? it(...given) : it'
    return f"(data) => ({call})({value}, {arguments})"


async def _ask(link: Link, page: Any, source: str, data: dict[str, object] | None) -> Any:
    try:
        params_json = None if data is None else json.dumps(data, allow_nan=False)
    except (TypeError, ValueError):
        raise TypeError("in a checked script, the argument of evaluate must be JSON data") from None
    target = await target_id(page)
    link.send(kind="evaluate", source=source, params_json=params_json, target_id=target)
    answer = link.receive()
    if "error" in answer:
        raise sync_api.Error(f"evaluate: {answer['error']}")
    return json.loads(answer["json"])
