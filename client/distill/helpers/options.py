"""Finds the options of a select or a custom list, as `session act select` does."""

import contextlib

from playwright.sync_api import Error, Locator

FIND_OPTIONS = r"""async (select, labels) => {
  const fold = (text) => text.replace(/\s+/g, " ").trim().toLowerCase();
  const withGroup = (option) => [": ", " > ", " / ", "/"].map(
    (separator) => fold(`${option.closest("optgroup")?.label}${separator}${option.label}`));
  const indexOf = (label) => [
    (option) => option.label === label,
    (option) => fold(option.label) === fold(label),
    (option) => option.value === label,
    (option) => withGroup(option).includes(fold(label)),
  ].map((test) => [...select.options].findIndex((option) => !option.disabled && test(option))).find((at) => at >= 0);
  for (let turn = 0; turn < 100 && labels.map(indexOf).includes(undefined); turn++)
    await new Promise((done) => setTimeout(done, 50));
  return labels.map(indexOf);
}"""


def choose(select: Locator, *labels: str) -> str:
    """Selects options by label, by value, or by group and label, as in `Oregon: Portland`.

    It returns the first one's label.
    """
    indexes = select.evaluate(FIND_OPTIONS, list(labels))
    if None in indexes:
        raise AssertionError(f"the select has no option `{labels[indexes.index(None)]}`")
    label = select.evaluate("(select, at) => select.options[at].label", indexes[0])
    select.select_option(index=indexes)
    return " ".join(label.split())


SCROLL_LISTS = r"""(dropdown, toTop) => {
  const lists = "[role=listbox], [role=tree], [role=menu]";
  const panes = [...dropdown.getRootNode().querySelectorAll("body *, :host *")].filter((el) =>
    el.scrollHeight > el.clientHeight + 4 && getComputedStyle(el).overflowY !== "visible" && el.checkVisibility()
    && (!el.contains(dropdown) || dropdown.matches(lists)));
  const declared = panes.filter((el) => el.closest(lists) || el.querySelector(lists));
  const chosen = (declared.length ? declared : panes).filter((el, _, all) => !all.some((inner) => inner !== el && el.contains(inner)));
  return chosen.filter((el) => {
    const from = el.scrollTop;
    el.scrollTo({ top: toTop ? 0 : from + 0.85 * el.clientHeight, behavior: "instant" });
    return el.scrollTop !== from;
  }).length;
}"""
NEXT_FRAMES = "new Promise((done) => requestAnimationFrame(() => setTimeout(done, 30)))"


def seek_option(dropdown: Locator, option: Locator) -> None:
    """Scrolls a custom list from its top until it draws the option, or has long stood still."""
    with contextlib.suppress(Error):
        option.first.wait_for(timeout=1000)
        return
    dropdown.evaluate(SCROLL_LISTS, True)
    still_turns = 0
    for _ in range(2000):
        dropdown.evaluate(NEXT_FRAMES)
        if option.count():
            return
        still_turns = 0 if dropdown.evaluate(SCROLL_LISTS, False) else still_turns + 1
        if still_turns > 100:
            break
    raise AssertionError("the list has no such option")
