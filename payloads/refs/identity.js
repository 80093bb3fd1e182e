// Works out an element's identity, which is its place in the page's structure. Frameworks replace nodes
// without changing their meaning, and keep nodes while changing it, so a number is tied to that place
// and not to a node. A record is the item of data that a control acts on, such as one row's order.
import { touchedSince } from "../dom/activity.js";
import { contains, matches, parentOf } from "../dom/flat_tree.js";
import { CONTAINERS, likeSiblings } from "../semantics/kinds.js";
import {
  LETTER,
  cached,
  hasAddress,
  headingOf,
  headingText,
  landmarkOf,
  leadOf,
  namingField,
  outerTitleOf,
  outlineOf,
  rowOf,
  rowText,
  surroundingsOf,
  recordTextOf,
  textSinceRepeat,
  withoutCounts,
} from "./records.js";

// The first few text nodes ("runs") of a record identify it. A record's text has one run on each line.
export const NAMING_RUNS = 4;

/** Returns a control's `aria-label` and text, without the cost of a walk. A field or a large element gives
 * "". @param {Element} el */
export function labelOf(el) {
  if (
    el instanceof HTMLFormElement ||
    el.matches("input, select, textarea, [role=combobox], [contenteditable]") ||
    el.childElementCount > 10
  ) {
    return "";
  }
  return `${el.getAttribute("aria-label") ?? ""} ${el.textContent.slice(0, 200)}`;
}

/** Returns the page's address. An anchor within the page is not another page, but a route in the fragment
 * is. */
const addressOf = cached((/** @type {Document} */ { location }) =>
  /^#[!/]/.test(location.hash) ? location.href : location.pathname + location.search,
);

/** Returns the descriptions of an element's like siblings as one string.
 * @param {Element} el @param {(other: Element) => string} describe */
function neighboursOf(el, describe) {
  return likeSiblings(el).map(describe).join("\0");
}

/** Returns the texts of all the rows in a list, and how often each occurs. */
const tallyOf = cached((/** @type {ParentNode & Node} */ list) => {
  /** @type {Map<string, number>} */
  const tally = new Map();
  for (const row of list.children) tally.set(rowText(row), (tally.get(rowText(row)) ?? 0) + 1);
  return tally;
});

/** Returns what the identities of all the elements in a row have in common. */
const rowFacts = cached((/** @type {Element} */ row) => {
  const title = outerTitleOf(row);
  return {
    ref: new WeakRef(row),
    text: rowText(row),
    key: row.getAttribute("data-id") ?? row.getAttribute("data-key") ?? "",
    siblings: row.parentNode ? tallyOf(row.parentNode) : new Map(),
    neighbours: neighboursOf(row, (other) => leadOf(rowText(other))),
    outer: title ? recordTextOf(title) : "",
    outerNode: title?.parentNode ? new WeakRef(title.parentNode) : null,
  };
});

const landmarkName = cached(
  (/** @type {Element} */ landmark) => `${landmark.role ?? landmark.localName} ${landmark.ariaLabel ?? ""}`,
);

/** Returns a row's cache for `hasPeers`. */
const peerCacheOf = cached((/** @type {Element} */ _row) => /** @type {Map<string, boolean>} */ (new Map()));

/** Returns what the identities of all the elements under a heading have in common. */
const sectionFacts = cached((/** @type {Element} */ heading) => {
  const outline = outlineOf(heading);
  const section = heading.parentElement;
  const isLocal = !!section && !matches(section, "body, main") && heading.localName !== "h1";
  return {
    refs: outline.map((outlineHeading) => new WeakRef(outlineHeading)),
    text: outline.map(headingText).join("\n"),
    local: isLocal ? headingText(heading) : "",
  };
});

/** Returns whether a kind of control holds content of its own, as a table or an editor does.
 * @param {string} kind */
const holdsContent = (kind) => CONTAINERS.has(kind) || kind === "dropzone" || kind === "editor";

/** Returns whether the rows beside `row` have a control like `el` too.
 * @param {Element} el @param {Element} row */
function hasPeers(el, row) {
  if (el === row) return likeSiblings(row).length > 0;
  const own = /^(?:a|button|input|select|textarea)$/.test(el.localName) ? "" : el.classList[0];
  const [known, key] = [peerCacheOf(row), own ? `${el.localName} ${own}` : el.localName];
  if (!known.has(key)) {
    const selector = CSS.escape(el.localName) + (own ? `.${CSS.escape(own)}` : "");
    known.set(
      key,
      likeSiblings(row).some((other) => other.querySelector(selector)),
    );
  }
  return !!known.get(key);
}

/** Returns how many levels `outer` is above `el`.
 * @param {Element} el @param {Element | null} outer @returns {number} -1 if it is not around `el` */
function levelsUpTo(el, outer) {
  let levels = 0;
  for (let /** @type {Element | null} */ at = el; at !== outer; at = parentOf(at), levels++)
    if (!at) return -1;
  return outer ? levels : -1;
}

/** Returns an element's `name`, `title` and `data-*` attributes as one string. @param {Element} el */
function namingAttributesOf(el) {
  return Element.prototype.getAttributeNames
    .call(el)
    .filter((name) => /^(?:name$|title$|data-)/.test(name))
    .map((name) => `${name}=${Element.prototype.getAttribute.call(el, name)?.slice(0, 100)}`)
    .join("\0");
}

/** Returns an element's identity: its row, the text around it, its headings and its landmark.
 * @param {Element} el @param {string} kind
 * @param {Element} [knownRow] its row, where nothing beside that shows it to be one any longer
 * @returns {Identity} */
export function identify(el, kind, knownRow) {
  const isContainer = holdsContent(kind);
  const rowNode = knownRow ?? rowOf(isContainer ? parentOf(el) : el);
  const isLoose = !rowNode && !isContainer && !hasAddress(el);
  const flatText = isLoose ? textSinceRepeat(el) : "";
  const around = rowNode ?? (isLoose ? surroundingsOf(el) : null);
  const headingNode = headingOf(rowNode ?? el);
  const parent = parentOf(el);
  const landmark = landmarkOf(parent);
  const neighbour = el.previousElementSibling || el.nextElementSibling ? el : (el.parentElement ?? el);
  return {
    row: rowNode && rowFacts(rowNode),
    isRepeated: !!flatText || (!!rowNode && hasPeers(el, rowNode)),
    record: flatText || (around ? rowText(around) : ""),
    recordNode: around && new WeakRef(around),
    depth: flatText ? -1 : levelsUpTo(el, around),
    field: namingField(el)?.value ?? null,
    neighbours: rowNode || isContainer ? "" : neighboursOf(neighbour, labelOf),
    section: headingNode && sectionFacts(headingNode),
    landmark: landmark ? landmarkName(landmark) : "",
    tags: `${parent?.localName} ${el.localName}`,
    attributes: namingAttributesOf(el),
    url: addressOf(document),
    label: isContainer ? "" : labelOf(el),
    written: el instanceof HTMLElement && el.isContentEditable ? el.textContent.slice(0, 200).trim() : "",
    href: el.localName === "a" ? el.getAttribute("href") : null,
  };
}

/** Returns whether nothing that `identity` was made from has changed since `version`. `version` is an earlier
 * value of the counter of DOM changes.
 * @param {Identity} identity @param {Element} el @param {number} version */
export function isUntouched(identity, el, version) {
  // A field's value changes with no mutation.
  if (identity.field !== null && identity.field !== namingField(el)?.value) return false;
  if (!touchedSince(document, version)) return true;
  const { row, recordNode, section } = identity;
  return (
    identity.url === addressOf(document) &&
    isUnchangedSince(el.parentNode?.parentNode, version) &&
    (row
      ? isUnchangedSince(row.ref.deref()?.parentNode, version)
      : !recordNode || isUnchangedSince(recordNode.deref(), version)) &&
    (!row?.outerNode || isUnchangedSince(row.outerNode.deref(), version)) &&
    (!section || section.refs.every((heading) => isUnchangedSince(heading.deref(), version)))
  );
}

/** Returns whether a node is in the document, and its content has not changed since `version`.
 * @param {Node | null | undefined} node @param {number} version */
const isUnchangedSince = (node, version) => !!node?.isConnected && !touchedSince(node, version);

/** Returns whether another row of the same list has exactly the text of this identity's row.
 * @param {Identity} identity */
export function hasDuplicateRow({ row }) {
  return !!row && (row.siblings.get(row.text) ?? 0) > 1;
}

/** Returns whether some of the words that name a record have given way to others.
 * @param {string} before @param {string} now */
export function isReplaced(before, now) {
  if (before === now) return false;
  const [old, current] = [before, now].map((text) => text.split("\n"));
  /** @param {string[]} runs @param {string[]} others */
  const lacksSome = (runs, others) => runs.slice(0, NAMING_RUNS).some((run) => run && !others.includes(run));
  return lacksSome(old, current) && lacksSome(current, old);
}

/** Returns whether a row whose text has changed is still the same record. It is only if the rows on either
 * side are as they were, and its unchanged start tells it from every other row, both before and now.
 * @param {Row} before @param {Row} now */
export function isEdited(before, now) {
  const [old, current] = [before.text.split("\n"), now.text.split("\n")];
  const changed = old.findIndex((run, index) => run !== current[index]);
  const start = `${(changed < 0 ? old : old.slice(0, changed)).join("\n")}\n`;
  if (!LETTER.test(start) || before.neighbours !== now.neighbours || before.key !== now.key) return false;
  if (!before.neighbours && isReplaced(before.text, now.text)) return false;
  return [before, now].every(({ siblings, text }) =>
    siblings
      .entries()
      .every(([other, count]) => (other === text ? count === 1 : !`${other}\n`.startsWith(start))),
  );
}

/** Returns whether two identities are in the same outer row and under the same headings. A page's title may
 * change over the same rows, but not along with its address.
 * @param {Identity} before @param {Identity} now */
export function sameSection(before, now) {
  const [oldTitle, newTitle] = [before.row?.outer, now.row?.outer];
  if (oldTitle && newTitle && oldTitle !== newTitle) return false;
  if (!before.section || !now.section || before.section.text === now.section.text) return true;
  return before.url === now.url && before.section.local === now.section.local;
}

/** Returns whether a label is the same, or has changed while its neighbours and its link have not. A label
 * may toggle when it is used, but it may also be all that tells a control from its neighbours.
 * @param {Identity} before @param {Identity} now */
export function isSameOrToggledLabel(before, now) {
  return before.label === now.label || (before.neighbours === now.neighbours && before.href === now.href);
}

/** Returns whether a node that was `before` and is `now` still stands for the same record.
 * @param {Identity} before @param {Identity} now @param {Element} el */
export function sameRecord(before, now, el) {
  if (!sameSection(before, now)) return false;
  if (!before.row) {
    // A figure that appears beside a control, such as a slider's value, does not replace the words around it.
    const around = LETTER.test(now.record) ? null : before.recordNode?.deref();
    const record = around?.isConnected ? rowText(around) : now.record;
    return !isReplaced(before.record, record) && isSameOrToggledLabel(before, now);
  }
  // `written` is an editor's text. A notebook's cell begins with an execution count and ends with output,
  // which both change, so its code identifies it.
  if (before.written && before.written === now.written && !/\p{L}|^#?\d/u.test(before.record.split("\n")[0]))
    return true;
  // Prefer the old row's element, since a list's only remaining row is no longer recognised as a row.
  const oldRow = before.row.ref.deref();
  const row = oldRow && contains(oldRow, el) ? rowFacts(oldRow) : now.row;
  if (!row) return false;
  const isUnsure =
    hasDuplicateRow(before) || hasDuplicateRow(now) || before.row.neighbours !== row.neighbours;
  if (isUnsure && withoutCounts(before.label) !== withoutCounts(now.label)) return false;
  return row.text === before.row.text || isEdited(before.row, row);
}
