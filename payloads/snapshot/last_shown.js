// Remembers what the caller last saw of this document, in order to mark new elements with `*` and to work out
// the changes after an action.
import { store } from "../dom/store.js";
import { FIELDS } from "../semantics/kinds.js";
import { controlsIn, controlsOf } from "../text/parts.js";
import { pageWasShown } from "./brief_text.js";

/** @typedef {{reading: Reading, version: number, title: string, known: Set<Element | Entry | undefined> | null}} ShownPage */

/** The document as it was last shown (`last`), and as it was last shown with no modal (`page`), to compare
 * with when a modal closes. */
export const memory = {
  /** @type {ShownPage | null} */
  last: null,
  /** @type {ShownPage | null} */
  page: null,
};

/** Updates a control's states in the remembered page. A step's outcome has given the caller those states, so
 * the next diff need not.
 * @param {Control} now */
export function rememberState(now) {
  const own = store.entryOf.get(now.el);
  for (const line of memory.last?.reading.lines ?? []) {
    const before = controlsOf(line).find(({ el, entry }) => el === now.el || (entry && entry === own));
    if (!before) continue;
    // The `text` state is worked out only when the whole page is read, which an outcome does not do. So keep
    // the old one.
    const shown = FIELDS.has(now.kind) ? [] : before.states.filter(([state]) => state === "text");
    before.states = [...shown, ...now.states.filter(([state]) => !shown.length || state !== "text")];
    line.key = null;
  }
}

/** Returns a string that identifies a line's content, without its element numbers, and caches it on the
 * line.
 * @param {Line} line */
export function keyOf(line) {
  if (line.key !== null) return line.key;
  let key = line.lead + "·".repeat(line.depth);
  for (const part of line.parts) {
    if (typeof part === "string") key += `${part}\0`;
    else if (!part) key += "|";
    else key += `<${part.kind} ${part.states}>${part.name}\0`;
  }
  return (line.key = key);
}

/** Returns a 32-bit hash of the content of the lines. @param {Line[]} lines */
export function digestOf(lines) {
  let hash = 0;
  for (const key of lines.map(keyOf))
    for (let at = 0; at < key.length; at++) hash = (Math.imul(hash, 31) + key.charCodeAt(at)) | 0;
  return hash;
}

/** Records a reading as what the caller has last been shown. @param {Reading} reading */
export function remember(reading) {
  pageWasShown(() => reading.lines.map(keyOf).join(" "));
  memory.last = { reading, version: store.version, title: document.title, known: null };
  store.reported = store.version;
  if (!reading.modal) memory.page = memory.last;
}

/** Returns whether a shown page had this element, or the number that this entry stands for.
 * @param {ShownPage} shownPage @param {Element | Entry | undefined} sought */
export function wasIn(shownPage, sought) {
  if (!shownPage.known) {
    shownPage.known = new Set();
    for (const { el, entry } of controlsIn(shownPage.reading.lines)) shownPage.known.add(el).add(entry);
  }
  return !!sought && shownPage.known.has(sought);
}

/** Returns a function that tells whether an element has appeared since the page was last shown. */
export function makeIsNew() {
  const shownPages = [...new Set([memory.last, memory.page])].filter((shownPage) => shownPage !== null);
  /** @param {Element} el */
  const wasShown = (el) =>
    shownPages.some((shownPage) => wasIn(shownPage, el) || wasIn(shownPage, store.entryOf.get(el)));
  return (/** @type {Element} */ el) => shownPages.length > 0 && !wasShown(el);
}
