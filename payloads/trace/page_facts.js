// Lists what a document shows, so that a trace can say what each step changed. A distilled script reads the
// lines, values and labels in the same way, in client/distill/helpers/checks.py.
import { changedUnprompted } from "../dom/activity.js";
import { firstChildOf, matches, nextSiblingOf, parentNodeOf, styleOf } from "../dom/flat_tree.js";
import { store } from "../dom/store.js";
import { BLOCK, BOXLESS, INLINE, NONE, displayOf } from "../paint/box.js";
import { SEEN } from "../paint/tree.js";
import { isSecret } from "../semantics/states.js";
import { mask } from "../text/mask.js";
import { setOf } from "../text/word_sets.js";
import { playwrightName, roleOf } from "./roles.js";

/** @typedef {Map<Element, import("../paint/box.js").Box>} Boxes */

const MESSAGES = "[role=alert], [role=status], output, [class*=success], [class*=message], h1";
const FIELDS = "textarea, select, input:not([type=checkbox], [type=radio], [type=file], [type=hidden])";
const STATES = {
  checked: "input:checked, [aria-checked=true]",
  disabled: ":is(button, input, select, textarea):disabled, [aria-disabled=true]",
  expanded: "[aria-expanded=true]",
  selected: "[aria-selected=true]",
  pressed: "[aria-pressed=true]",
  invalid: "[aria-invalid=true]",
};
const HAS_STATE = Object.values(STATES).join();
const BLOCK_TAGS = setOf("div p li ul ol td th tr h1 h2 h3 h4 h5 h6 br button");
const { TEXT_NODE, ELEMENT_NODE } = Node;
const MAX_CHARACTERS = 200;
const MAX_LINES = 2000;
const MAX_ELEMENTS = 200;

let listedVersion = -1;
/** These are the boxes of the reading that a reply was just made from. @type {Boxes | null} */
let replysBoxes = null;

/** Lets the next `pageFacts` use the boxes of a reply's reading, so that it need not read styles again.
 * @param {Boxes | null} boxes */
export function reuseBoxes(boxes) {
  replysBoxes = boxes;
}

/** @param {Element} el */
const isVisible = (el) => Element.prototype.checkVisibility.call(el, { visibilityProperty: true });

/** @param {Element} el */
const isOpaque = (el) => Element.prototype.checkVisibility.call(el, SEEN);

/** Returns an element's display, which is NONE if it is not drawn. Some tags always count as blocks.
 * @param {Element} el @param {string} tag @param {Boxes | null} boxes */
function drawnDisplayOf(el, tag, boxes) {
  const box = boxes?.get(el);
  if (box?.display === BOXLESS) return BOXLESS;
  const isDrawn = box ? box.isRendered : Element.prototype.checkVisibility.call(el, SEEN);
  if (isDrawn && BLOCK_TAGS.has(tag)) return BLOCK;
  const display = box?.display ?? displayOf(styleOf(el).display);
  return isDrawn || display === BOXLESS ? display : NONE;
}

/** Returns whether the nearest change around an element was none of the last action's doing.
 * @param {Element} el */
function isUnprompted(el) {
  for (let /** @type {Node | null} */ node = el; node; node = parentNodeOf(node)) {
    const answer = changedUnprompted(node);
    if (answer !== undefined) return answer;
  }
  return false;
}

/** Returns the drawn text in an element, with a line for each block or button. It adds the open shadow roots
 * that it passes to `roots`, and the lines that the page has changed by itself to `unprompted`.
 * @param {Element} top @param {Boxes | null} boxes @param {ParentNode[]} roots @param {string[]} unprompted */
function textIn(top, boxes, roots = [], unprompted = []) {
  /** @type {string[]} */
  const lines = [];
  let line = "";
  /** This is undefined while no part of the line has changed. @type {boolean | undefined} */
  let isLineUnprompted;
  function endLine() {
    if (line.trim()) lines.push(line);
    if (isLineUnprompted) unprompted.push(line);
    line = "";
    isLineUnprompted = undefined;
  }
  /** @param {Node} node @param {boolean} isPre
   * @param {boolean} [byPage] what `changedUnprompted` says of the nearest ancestor that has changed */
  function visit(node, isPre, byPage) {
    // A form's field may shadow any of its properties, so a node of no known type is taken for a form.
    const type = node.nodeType;
    if (type === TEXT_NODE) {
      const { data } = /** @type {Text} */ (node);
      line += isPre ? data : data.replaceAll("\n", " ");
      if (byPage !== undefined && data.trim()) isLineUnprompted = byPage && isLineUnprompted !== false;
      return;
    }
    if ((type !== ELEMENT_NODE && typeof type === "number") || lines.length > MAX_LINES) return;
    const el = /** @type {Element} */ (node);
    const tag = `${el.localName}`;
    const display = tag === "select" || tag === "textarea" ? NONE : drawnDisplayOf(el, tag, boxes);
    if (display === NONE) return;
    const isBlock = display !== INLINE && display !== BOXLESS;
    // The words for a moment, such as "2 minutes ago", may change while the moment stays the same.
    const moment = tag.includes("time") && el.getAttribute("datetime");
    if (moment) {
      line += isBlock ? `\n${moment}\n` : moment;
      return;
    }
    const root = el.shadowRoot instanceof ShadowRoot ? el.shadowRoot : null;
    const slotted = tag === "slot" && el instanceof HTMLSlotElement && el.assignedNodes();
    if (root) roots.push(root);
    byPage = changedUnprompted(el) ?? byPage;
    if (isBlock) endLine();
    if (slotted && slotted.length) for (const child of slotted) visit(child, isPre, byPage);
    else
      for (let child = firstChildOf(root ?? el); child; child = nextSiblingOf(child))
        visit(child, isPre || tag === "pre", byPage);
    if (isBlock) endLine();
  }
  visit(top, false);
  endLine();
  return lines.join("\n");
}

/** Returns the lines of these texts that are not blank, each masked, tidied and cut. @param {string[]} texts */
function linesOf(texts) {
  return mask(texts.join("\n"))
    .split("\n")
    .values()
    .map((line) => line.replace(/\s+/g, " ").trim().slice(0, MAX_CHARACTERS).toWellFormed())
    .filter(Boolean)
    .take(MAX_LINES)
    .toArray();
}

/** Returns what a field holds, or "" if that is a secret. @param {Element} el */
function valueIn(el) {
  if (el instanceof HTMLSelectElement) return [...el.selectedOptions].map(({ label }) => label).join("\n");
  return isSecret(el) ? "" : /** @type {HTMLInputElement} */ (el).value;
}

/** Returns the document's facts, or with `onlyIfChanged`, null if the DOM is as it was at the last call.
 * @param {boolean} onlyIfChanged @returns {Api.PageFacts | null} */
export function pageFacts(onlyIfChanged) {
  const boxes = store.reported === store.version ? replysBoxes : null;
  replysBoxes = null;
  if (onlyIfChanged && listedVersion === store.version) return null;
  listedVersion = store.version;
  /** @type {ParentNode[]} */
  const roots = [document];
  /** @type {string[]} */
  const unprompted = [];
  const text = textIn(document.body ?? document.documentElement, boxes, roots, unprompted);
  /** @param {string} selector */
  const visible = (selector) => {
    const found = roots.values().flatMap((root) => root.querySelectorAll(selector).values());
    return found.filter(isVisible).take(MAX_ELEMENTS).toArray();
  };
  /** @param {Element} el */
  const labelOf = (el) => (matches(el, "form") ? "" : (el.ariaLabel ?? el.getAttribute("alt") ?? ""));
  /** @param {Element} el */
  const nameOf = (el) => (matches(el, "form") ? "" : playwrightName(el, roleOf(el)));
  const withState = visible(HAS_STATE);
  const states = Object.entries(STATES).map(([state, selector]) => [
    state,
    linesOf(withState.filter((el) => matches(el, selector)).map(nameOf)),
  ]);
  const labelled = visible("[aria-label], img[alt]").filter(isOpaque);
  unprompted.push(
    ...labelled.filter(isUnprompted).map(labelOf),
    ...withState.filter(isUnprompted).map(nameOf),
  );
  return {
    unprompted: linesOf(unprompted),
    title: linesOf([document.title])[0] ?? "",
    messages: linesOf(visible(MESSAGES).map((el) => textIn(el, boxes))),
    texts: {
      text: linesOf([text]),
      value: linesOf(visible(FIELDS).filter(isOpaque).map(valueIn)),
      label: linesOf(labelled.map(labelOf)),
      ...Object.fromEntries(states),
    },
  };
}
