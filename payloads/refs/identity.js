// An element's place in the page's structure. Frameworks replace nodes without changing their
// meaning, and keep nodes while changing it, so a number is tied to that place and not to a node.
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
  textOfRun,
  textSinceRepeat,
  withoutCounts,
} from "./records.js";

// A record is named within this many runs of its text.
export const NAMING_RUNS = 4;

/** What a control says, without the cost of a walk. @param {Element} el */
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

/** An anchor within the page is not another page, but a route in the fragment is. */
const addressOf = cached((/** @type {Document} */ { location }) =>
  /^#[!/]/.test(location.hash) ? location.href : location.pathname + location.search,
);

/** @param {Element} el @param {(other: Element) => string} describe */
function neighboursOf(el, describe) {
  return likeSiblings(el).map(describe).join("\0");
}

/** The texts of all the rows in a list, and how often each occurs. */
const tallyOf = cached((/** @type {ParentNode & Node} */ list) => {
  /** @type {Map<string, number>} */
  const tally = new Map();
  for (const row of list.children) tally.set(rowText(row), (tally.get(rowText(row)) ?? 0) + 1);
  return tally;
});

/** What the identities of all the elements in a row have in common. */
const rowFacts = cached((/** @type {Element} */ row) => {
  const title = outerTitleOf(row);
  return {
    ref: new WeakRef(row),
    text: rowText(row),
    key: row.getAttribute("data-id") ?? row.getAttribute("data-key") ?? "",
    siblings: row.parentNode ? tallyOf(row.parentNode) : new Map(),
    neighbours: neighboursOf(row, (other) => leadOf(rowText(other))),
    outer: title ? textOfRun(title) : "",
    outerNode: title?.parentNode ? new WeakRef(title.parentNode) : null,
  };
});

const landmarkName = cached(
  (/** @type {Element} */ landmark) => `${landmark.role ?? landmark.localName} ${landmark.ariaLabel ?? ""}`,
);

/** For each row, whether the rows beside it hold what a selector finds. */
const peersOf = cached((/** @type {Element} */ _row) => /** @type {Map<string, boolean>} */ (new Map()));

/** The same for those under a heading. */
const sectionFacts = cached((/** @type {Element} */ heading) => {
  const outline = outlineOf(heading);
  const section = heading.parentElement;
  const isLocal = !!section && !matches(section, "body, main") && heading.localName !== "h1";
  return {
    refs: outline.map((one) => new WeakRef(one)),
    text: outline.map(headingText).join("\n"),
    local: isLocal ? headingText(heading) : "",
  };
});

/** @param {string} kind */
const holdsContent = (kind) => CONTAINERS.has(kind) || kind === "dropzone" || kind === "editor";

/** Whether the rows beside `row` have such a control too. @param {Element} el @param {Element} row */
function hasPeers(el, row) {
  if (el === row) return likeSiblings(row).length > 0;
  const own = /^(?:a|button|input|select|textarea)$/.test(el.localName) ? "" : el.classList[0];
  const [known, key] = [peersOf(row), own ? `${el.localName} ${own}` : el.localName];
  if (!known.has(key)) {
    const selector = CSS.escape(el.localName) + (own ? `.${CSS.escape(own)}` : "");
    known.set(
      key,
      likeSiblings(row).some((other) => other.querySelector(selector)),
    );
  }
  return !!known.get(key);
}

/** @param {Element} el @param {Element | null} outer @returns {number} -1 if it is not around `el` */
function levelsUpTo(el, outer) {
  let levels = 0;
  for (let /** @type {Element | null} */ at = el; at !== outer; at = parentOf(at), levels++)
    if (!at) return -1;
  return outer ? levels : -1;
}

/** @param {Element} el @param {string} kind
 * @param {Element} [given] its row, where nothing beside that shows it to be one any longer
 * @returns {Identity} */
export function identify(el, kind, given) {
  const container = holdsContent(kind);
  const rowNode = given ?? rowOf(container ? parentOf(el) : el);
  const isLoose = !rowNode && !container && !hasAddress(el);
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
    neighbours: rowNode || container ? "" : neighboursOf(neighbour, labelOf),
    section: headingNode && sectionFacts(headingNode),
    landmark: landmark ? landmarkName(landmark) : "",
    tags: `${parent?.localName} ${el.localName}`,
    url: addressOf(document),
    label: container ? "" : labelOf(el),
    written: el instanceof HTMLElement && el.isContentEditable ? el.textContent.slice(0, 200).trim() : "",
    href: el.localName === "a" ? el.getAttribute("href") : null,
  };
}

/** Whether nothing that `identity` was made from has changed since `version`.
 * @param {Identity} identity @param {Element} el @param {number} version */
export function isUntouched(identity, el, version) {
  // A field's value changes with no mutation.
  if (identity.field !== null && identity.field !== namingField(el)?.value) return false;
  if (!touchedSince(document, version)) return true;
  const { row, recordNode, section } = identity;
  return (
    identity.url === addressOf(document) &&
    isStill(el.parentNode?.parentNode, version) &&
    (row
      ? isStill(row.ref.deref()?.parentNode, version)
      : !recordNode || isStill(recordNode.deref(), version)) &&
    (!row?.outerNode || isStill(row.outerNode.deref(), version)) &&
    (!section || section.refs.every((heading) => isStill(heading.deref(), version)))
  );
}

/** @param {Node | null | undefined} node @param {number} version */
const isStill = (node, version) => !!node?.isConnected && !touchedSince(node, version);

/** Whether another row of its list reads exactly the same. @param {Identity} identity */
export function isDoubled({ row }) {
  return !!row && (row.siblings.get(row.text) ?? 0) > 1;
}

/** Whether some of the words that name a record have given way to others.
 * @param {string} before @param {string} now */
export function isReplaced(before, now) {
  if (before === now) return false;
  const [old, fresh] = [before, now].map((text) => text.split("\n"));
  /** @param {string[]} runs @param {string[]} others */
  const lacksSome = (runs, others) => runs.slice(0, NAMING_RUNS).some((run) => run && !others.includes(run));
  return lacksSome(old, fresh) && lacksSome(fresh, old);
}

/** A row whose text has changed is the same record only if the rows on either side are as they
 * were, and its unchanged start tells it from every other row, both before and now.
 * @param {Row} before @param {Row} now */
export function isEdited(before, now) {
  const [old, fresh] = [before.text.split("\n"), now.text.split("\n")];
  const changed = old.findIndex((run, index) => run !== fresh[index]);
  const start = `${(changed < 0 ? old : old.slice(0, changed)).join("\n")}\n`;
  if (!LETTER.test(start) || before.neighbours !== now.neighbours || before.key !== now.key) return false;
  if (!before.neighbours && isReplaced(before.text, now.text)) return false;
  return [before, now].every(({ siblings, text }) =>
    siblings
      .entries()
      .every(([other, count]) => (other === text ? count === 1 : !`${other}\n`.startsWith(start))),
  );
}

/** A page's title may change over the same rows, but not along with its address.
 * @param {Identity} before @param {Identity} now */
export function sameSection(before, now) {
  const [was, is] = [before.row?.outer, now.row?.outer];
  if (was && is && was !== is) return false;
  if (!before.section || !now.section || before.section.text === now.section.text) return true;
  return before.url === now.url && before.section.local === now.section.local;
}

/** A label may flip when it is used, but it may also be all that tells a control from its neighbours.
 * @param {Identity} before @param {Identity} now */
export function sameOrFlipped(before, now) {
  return before.label === now.label || (before.neighbours === now.neighbours && before.href === now.href);
}

/** Whether a node that was `before` and is `now` still stands for the same record.
 * @param {Identity} before @param {Identity} now @param {Element} el */
export function sameRecord(before, now, el) {
  if (!sameSection(before, now)) return false;
  if (!before.row) return !isReplaced(before.record, now.record) && sameOrFlipped(before, now);
  // A notebook's cell begins with a count of runs and ends with its output. Its code names it.
  if (before.written && before.written === now.written && !/\p{L}|^#?\d/u.test(before.record.split("\n")[0]))
    return true;
  // The last row of a list may no longer look like one.
  const held = before.row.ref.deref();
  const row = held && contains(held, el) ? rowFacts(held) : now.row;
  if (!row) return false;
  const isUnsure = isDoubled(before) || isDoubled(now) || before.row.neighbours !== row.neighbours;
  if (isUnsure && withoutCounts(before.label) !== withoutCounts(now.label)) return false;
  return row.text === before.row.text || isEdited(before.row, row);
}
