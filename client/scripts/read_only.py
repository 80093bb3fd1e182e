"""A checked script's `evaluate`, which the broker runs so that it can change nothing."""

import json
from typing import Any

from playwright import async_api, sync_api

from .attaching import target_id
from .awaiting import maybe_await, run_sync
from .link import Link

# The broker cannot use Playwright's element handles, so an element is sent as its path from the
# document. Each step is [index, count of siblings, tag], or null to enter a shadow root.
_PATH_TO = """(element) => {
  if (window !== window.top) return null;
  const steps = [];
  for (let node = element; node !== document; node = node.parentNode ?? node.host) {
    const siblings = node.parentNode && [...node.parentNode.children];
    steps.unshift(siblings && [siblings.indexOf(node), siblings.length, node.localName]);
  }
  return steps;
}"""
_FOLLOW_PATH = """(steps) => {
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
    """Replaces Playwright's `evaluate` or `evaluate_all` on `owner`, a page or a locator.

    It returns a coroutine if `owner` belongs to the async API, and otherwise the value.
    """
    coroutine = _evaluate(link, owner, method, *given, **named)
    is_async = isinstance(owner, async_api.Page | async_api.Locator)
    return coroutine if is_async else run_sync(coroutine)


async def _evaluate(
    link: Link, owner: Any, method: str, /, expression: str, arg: object = None, **options: object
) -> Any:
    """Has the broker evaluate the expression on a page, or on a locator's elements."""
    if isinstance(owner, sync_api.Page | async_api.Page) and method == "evaluate":
        if arg is None:
            return await _evaluate_in_broker(link, owner, expression, None)
        return await _evaluate_in_broker(
            link, owner, _wrap_expression(expression, "data.arg"), {"arg": arg}
        )
    if not isinstance(owner, sync_api.Locator | async_api.Locator):
        raise TypeError(f"in a checked script, call {method} on a locator")
    if method == "evaluate":
        paths = [await maybe_await(owner.evaluate(_PATH_TO, **options))]  # type: ignore[arg-type]
        subject = f"({_FOLLOW_PATH})(data.paths[0])"
    else:
        paths = await maybe_await(owner.evaluate_all(f"(all) => all.map({_PATH_TO})"))
        subject = f"data.paths.map({_FOLLOW_PATH})"
    if None in paths:
        raise sync_api.Error(
            f"in a checked script, {method} cannot reach into a frame. "
            "Use inner_text, get_attribute and the like"
        )
    source = _wrap_expression(expression, f"{subject}, data.arg")
    return await _evaluate_in_broker(link, owner.page, source, {"paths": paths, "arg": arg})


def _wrap_expression(expression: str, arguments: str) -> str:
    """Returns a JavaScript function that evaluates the expression, and calls it if it is callable.

    `arguments` is the source of that call's arguments. The expression is wrapped in `if … else`,
    and not in parentheses, so that it may end in a semicolon or a comment, while a second statement
    is a syntax error. `0,` keeps a leading newline from ending the `return`.
    """
    value = f"(() => {{ if (1) return 0, {expression}\nelse; }})()"
    call = '(it, ...given) => typeof it === "function" ? it(...given) : it'
    return f"(data) => ({call})({value}, {arguments})"


async def _evaluate_in_broker(
    link: Link, page: Any, source: str, data: dict[str, object] | None
) -> Any:
    """Sends the source to the parent process, and returns the value that the broker gave."""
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
