// What a trace keeps of an element, and of what a step brought about.
import { elementAt, labelsOf, parentOf } from "../dom/flat_tree.js";
import { store } from "../dom/store.js";
import { valueOf } from "../semantics/editors.js";
import { isSecret } from "../semantics/states.js";
import { mask } from "../text/mask.js";
import { locatorOf } from "./locator.js";
import { playwrightName, labelTexts, roleOf } from "./roles.js";

const NEWS = "[role=alert], [role=status], [class*=success], [class*=message], [class*=errornote], h1";
const MOST_TEXTS = 4;
const MOST_CANDIDATES = 40;

/** @param {string | null | undefined} text */
const brief = (text) => mask((text ?? "").replace(/\s+/g, " ").trim()).slice(0, 200);

/** The label that stands in for a box that has been styled away, since Playwright would not press
 * the box itself. @param {Element} el */
function standIn(el) {
  if (!(el instanceof HTMLInputElement) || !/^(?:checkbox|radio)$/.test(el.type)) return el;
  const { x, y, width, height } = el.getBoundingClientRect();
  const hit = elementAt({ x: x + width / 2, y: y + height / 2 });
  const shows =
    width > 2 && el.checkVisibility({ visibilityProperty: true }) && (hit === el || (!hit && x >= 0));
  return (!shows && labelsOf(el).find((label) => label.checkVisibility())) || el;
}

/** No page, however odd, may fail a step by way of its trace. @param {Element} el
 * @param {Element} pressed the part of it that a script must press @returns {Api.Identity} */
export function identityOf(el, pressed = el) {
  try {
    return identified(el, pressed);
  } catch {
    return { calls: [], part: [], fragile: true, secret: isSecret(el), facts: {} };
  }
}

/** @param {Element} el @param {Element} pressed */
function identified(el, pressed) {
  const hosts = [];
  for (let root = el.getRootNode(); root instanceof ShadowRoot; root = root.host.getRootNode()) {
    hosts.unshift(root.host.localName);
  }
  const role = roleOf(el);
  const entry = store.entryOf.get(el);
  const { getAttribute } = Element.prototype;
  const isField = el.matches("input, textarea") || entry?.kind === "editor";
  return {
    ...locatorOf(standIn(el)),
    part: pressed === el ? [] : locatorOf(pressed).calls,
    secret: isSecret(el),
    facts: {
      kind: entry?.kind ?? "",
      tag: `${el.localName}`,
      role,
      name: brief((role && parentOf(el) && playwrightName(el, role)) || entry?.name),
      label: brief(labelTexts(el)[0]),
      id: brief(getAttribute.call(el, "id")),
      test_id: brief(getAttribute.call(el, "data-testid")),
      shadow_hosts: hosts,
      row: brief(entry?.identity.row?.text),
      had_text: isField && !!valueOf(el),
    },
  };
}

/** @param {Node} root @param {(text: string) => unknown} wanted @param {Set<string>} found */
function gather(root, wanted, found) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (found.size < MOST_CANDIDATES && walker.nextNode()) {
    const { data, parentElement: holder } = /** @type {Text} */ (walker.currentNode);
    if (
      data.length > 2000 ||
      !wanted(data) ||
      !holder ||
      holder instanceof HTMLFormElement ||
      holder.closest("select, textarea, time")
    )
      continue;
    const { width, height } = holder.getBoundingClientRect();
    if (width > 1 && height > 1 && holder.checkVisibility({ visibilityProperty: true }))
      found.add(brief(data));
  }
}

/** Runs of visible text, as Playwright would read them: those among the new pieces of text in
 * `lines`, or with no such list, a new page's messages and heading. @param {string[] | null} lines */
export function shownTexts(lines) {
  const found = new Set();
  if (lines) {
    const [said, whole] = [lines.join("\n"), new Set(lines)];
    gather(
      document.body ?? document,
      (data) => {
        const text = data.trim().replace(/\s+/g, " ");
        // A short run may be in the lines by chance.
        return whole.has(text) || (text.length > 12 && said.includes(text));
      },
      found,
    );
  } else {
    for (const el of document.querySelectorAll(NEWS)) gather(el, (data) => /\p{L}{3}/u.test(data), found);
  }
  // A sentence says more than a word, but a long passage is seldom the news.
  const worth = (/** @type {string} */ text) =>
    text.length > 100 ? 1 : text.replace(/[^\p{L} ]/gu, "").length;
  const texts = [...found].filter(Boolean);
  return (lines ? texts.sort((a, b) => worth(b) - worth(a)) : texts).slice(0, MOST_TEXTS);
}
