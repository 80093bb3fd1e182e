// Divides the text of a page into pieces, as a person sees them: a cell, a label, a row's title.
import { childrenOf, closest, contains, matches, parentOf, styleOf } from "../dom/flat_tree.js";
import { isTuckedAway } from "../dom/visibility.js";
import { searchable } from "../text/folding.js";
import { jointBetween, spelled } from "../text/formatting.js";
import { WORDY, tidy } from "../text/grammar.js";

/** A text node, and the control that it is part of. @typedef {{node: Text, owner?: Control}} Run */
/** @typedef {{text: string, runs: Run[]}} Piece */

// The label of one of these is one phrase, however its words are styled.
const LABELLED = /^(?:a|button|checkbox|radio|switch|menuitem|tab|option)$/;
const MAX_TEXT_NODES = 500;

/** The text nodes that are drawn in an element, apart from those that a font draws as icons.
 * @param {Element} el @param {(inner: Element) => unknown} isApart says which parts to leave out
 * @param {Text[]} found */
export function textNodesIn(el, isApart = () => false, found = []) {
  const style = styleOf(el);
  if (style.display === "none" || style.opacity === "0" || matches(el, "select, textarea, script, style"))
    return found;
  const overflow = /^(?:inline|contents)$/.test(style.display) ? "visible" : style.overflowY;
  if (isTuckedAway(el, style, style.position, overflow)) return found;
  const shows = style.visibility === "visible" && !/^"?[^,]*(?:icon|symbols)/i.test(style.fontFamily);
  for (const child of childrenOf(el)) {
    if (found.length >= MAX_TEXT_NODES) break;
    if (child instanceof Element && !isApart(child)) textNodesIn(child, isApart, found);
    else if (child instanceof Text && shows && /\S/.test(child.data)) found.push(child);
  }
  return found;
}

/** The box in whose lines a node is laid out. @param {Node} node */
export function blockOf(node) {
  return closest(node, (el) => !/^(?:inline|contents|ruby.*)$/.test(styleOf(el).display));
}

/** The innermost element that holds all these nodes. @param {Node[]} nodes */
export function holderOf(nodes) {
  return closest(nodes[0], (el) => contains(el, nodes[nodes.length - 1]));
}

/** @param {Node} node */
export function boxesOf(node) {
  const range = new Range();
  range.selectNode(node);
  return [...range.getClientRects()].filter(({ width, height }) => width && height);
}

/** @param {DOMRect} one @param {DOMRect} other */
export function onOneLine(one, other) {
  const overlap = Math.min(one.bottom, other.bottom) - Math.max(one.top, other.top);
  return overlap > Math.min(one.height, other.height) / 2;
}

/** The nodes between two text nodes, or null if they are far apart in the markup.
 * @param {Text} before @param {Text} after */
function nodesBetween(before, after) {
  const walker = document.createTreeWalker(before.getRootNode());
  walker.currentNode = before;
  const between = [];
  for (let node; (node = walker.nextNode()) && between.length < 20; between.push(node)) {
    if (node === after) return between;
  }
  return null;
}

/** Whether a text goes on from another as one phrase. @param {Run} run @param {Run} next */
function runsOn({ node: before, owner }, { node: after, owner: nextOwner }) {
  if (owner !== nextOwner) return false;
  const [one, other] = [before, after].map((node) => styleOf(parentOf(node) ?? document.documentElement));
  const [last, first] = [boxesOf(before).at(-1), boxesOf(after)[0]];
  if (last && first && onOneLine(last, first)) {
    const gap = Math.max(first.left - last.right, last.left - first.right);
    const zoom = parentOf(before)?.currentCSSZoom ?? 1;
    if (gap >= parseFloat(one.fontSize) * zoom) return false;
  } else if (blockOf(before) !== blockOf(after)) return false;
  else if (nodesBetween(before, after)?.some((node) => node.nodeName === "BR"))
    return isLabel(owner) && one === other;
  return isLabel(owner) || (one.fontSize === other.fontSize && isBare(before, after));
}

/** A sentence, unlike a phrase, runs on through its links. @param {Run} run @param {Run} next */
export function isOneSentence(run, next) {
  return runsOn(run, next) || runsOn({ node: run.node }, { node: next.node });
}

/** @param {Control | undefined} owner */
const isLabel = (owner) => !!owner && LABELLED.test(owner.kind);

/** Whether one of two texts has no element of its own, so that the other is only styled within it.
 * @param {Text} before @param {Text} after */
function isBare(before, after) {
  const holder = holderOf([before, after]);
  return [before, after].some((node) => parentOf(node) === holder && WORDY.test(node.data));
}

/** @param {Run[]} runs @returns {Piece} */
export function joined(runs) {
  let text = "";
  runs.forEach(({ node }, at) => {
    const before = runs[at - 1]?.node;
    const between = before && (blockOf(before) === blockOf(node) ? nodesBetween(before, node) : null);
    const isSpaced = !between || between.some((one) => one instanceof Text || one.nodeName === "BR");
    text += (!before ? "" : isSpaced ? " " : spelled(jointBetween(before, node))) + node.data;
  });
  return { text: tidy(text), runs };
}

/** Cuts a list wherever two neighbours do not go together.
 * @template T @param {T[]} items @param {(one: T, next: T) => boolean} goTogether */
export function split(items, goTogether) {
  /** @type {T[][]} */
  const groups = [];
  items.forEach((item, at) => {
    if (at && goTogether(items[at - 1], item)) groups[groups.length - 1].push(item);
    else groups.push([item]);
  });
  return groups;
}

/** The phrases of some text. A word that is only styled within a phrase is none. @param {Run[]} runs */
export function phrasesOf(runs) {
  return split(runs, runsOn).map(joined);
}

/** The wholes that several phrases make, such as a cell with an amount and a unit.
 * @param {Piece[]} phrases */
export function wholesOf(phrases) {
  /** @param {Piece} phrase */
  const boxOf = ({ runs: [{ node }] }) =>
    closest(node, (el) => /^t[dh]$/.test(el.localName)) ?? blockOf(node);
  return split(phrases, (one, next) => one.runs[0].owner === next.runs[0].owner && boxOf(one) === boxOf(next))
    .filter((parts) => parts.length > 1)
    .map((parts) => ({ parts, whole: joined(parts.flatMap(({ runs }) => runs)) }));
}

/** The phrases that an element shows. @param {Element} el */
export function phrasesIn(el) {
  return phrasesOf(textNodesIn(el).map((node) => ({ node })));
}

/** Where an element shows a text: as a whole text node if it can, and otherwise as whole words.
 * @param {Element} el @param {string} text */
export function rangeOfText(el, text) {
  const [nodes, wanted] = [textNodesIn(el), searchable(text)];
  const range = new Range();
  const whole = nodes.find((node) => searchable(node.data) === wanted);
  if (whole) {
    range.setStart(whole, whole.data.search(/\S/));
    range.setEnd(whole, whole.data.trimEnd().length);
    return range;
  }
  /** @type {[Text, number, number][]} */
  const places = [];
  let all = "";
  for (const node of nodes) {
    for (const { 0: character, index } of node.data.matchAll(/\S/gu)) {
      all += searchable(character);
      while (places.length < all.length) places.push([node, index, index + character.length]);
    }
  }
  const starts = [];
  for (
    let at = all.indexOf(wanted);
    wanted && at >= 0 && starts.length < 100;
    at = all.indexOf(wanted, at + 1)
  )
    starts.push(at);
  /** @param {number} at */
  function isWholeWords(at) {
    const [[first, from], [last, , to]] = [places[at], places[at + wanted.length - 1]];
    return !WORDY.test(first.data[from - 1] ?? "") && !WORDY.test(last.data[to] ?? "");
  }
  const start = starts.find(isWholeWords) ?? starts[0];
  if (start === undefined) return null;
  const [[first, from], [last, , to]] = [places[start], places[start + wanted.length - 1]];
  range.setStart(first, from);
  if (first.getRootNode() === last.getRootNode()) range.setEnd(last, to);
  else range.setEnd(first, first.length);
  return range;
}
