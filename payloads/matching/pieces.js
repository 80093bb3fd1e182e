// Divides the text of a page into pieces, as a person sees them: a cell, a label, a row's title.
import { closest, contains, parentOf, styleOf } from "../dom/flat_tree.js";
import { Box } from "../paint/box.js";
import { paintedIn } from "../paint/tree.js";
import { searchable } from "../text/folding.js";
import { separatorBetween, withMarksAsText } from "../text/formatting.js";
import { WORDY, tidy } from "../text/grammar.js";

/** A text node, and the control that it is part of. @typedef {{node: Text, owner?: Control}} Run */
/** @typedef {{text: string, runs: Run[]}} Piece */

// The label of a control of these kinds is one phrase, however its words are styled.
const LABELLED = /^(?:a|button|checkbox|radio|switch|menuitem|tab|option)$/;
const MAX_TEXT_NODES = 500;

/** Adds the non-blank text nodes in a painted box to `found`, and returns that. It skips ruby annotations,
 * text in an icon font, and the elements that `isExcluded` accepts.
 * @param {Box} box @param {(inner: Element) => unknown} isExcluded @param {Text[]} found */
function collectText(box, isExcluded, found) {
  const isIcon = /^"?[^,]*(?:icon|symbols)/i.test(box.style.fontFamily);
  for (const child of box.children) {
    if (found.length >= MAX_TEXT_NODES) break;
    if (child instanceof Box && child.tag !== "rt" && !isExcluded(child.real))
      collectText(child, isExcluded, found);
    else if (child instanceof Text && !isIcon && /\S/.test(child.data)) found.push(child);
  }
  return found;
}

/** Returns the visible text nodes in an element, apart from those that a font draws as icons.
 * @param {Element} el @param {(inner: Element) => unknown} isExcluded says which parts to leave out */
export function textNodesIn(el, isExcluded = () => false) {
  return collectText(paintedIn(el), isExcluded, []);
}

/** Returns the nearest element around a node that is not inline. @param {Node} node */
export function blockOf(node) {
  return closest(node, (el) => !/^(?:inline|contents|ruby.*)$/.test(styleOf(el).display));
}

/** Returns the innermost element that holds all these nodes, which are in document order.
 * @param {Node[]} nodes */
export function holderOf(nodes) {
  return closest(nodes[0], (el) => contains(el, nodes[nodes.length - 1]));
}

/** Returns the client rectangles of a node that have an area. @param {Node} node */
export function boxesOf(node) {
  const range = new Range();
  range.selectNode(node);
  return [...range.getClientRects()].filter(({ width, height }) => width && height);
}

/** Returns whether two boxes overlap vertically by more than half of the shorter one.
 * @param {DOMRect} a @param {DOMRect} b */
export function onOneLine(a, b) {
  const overlap = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
  return overlap > Math.min(a.height, b.height) / 2;
}

/** Returns the nodes between two text nodes, or null if they are far apart in the markup.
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

/** Returns whether `next` continues the phrase of `run`, judging by their owner, spacing and font size.
 * @param {Run} run @param {Run} next */
function continuesPhrase({ node: before, owner }, { node: after, owner: nextOwner }) {
  if (owner !== nextOwner) return false;
  const [style, nextStyle] = [before, after].map((node) =>
    styleOf(parentOf(node) ?? document.documentElement),
  );
  const [last, first] = [boxesOf(before).at(-1), boxesOf(after)[0]];
  if (last && first && onOneLine(last, first)) {
    const gap = Math.max(first.left - last.right, last.left - first.right);
    const zoom = parentOf(before)?.currentCSSZoom ?? 1;
    // A gap as wide as the font's size separates two phrases.
    if (gap >= parseFloat(style.fontSize) * zoom) return false;
  } else if (blockOf(before) !== blockOf(after)) return false;
  else if (nodesBetween(before, after)?.some((node) => node.nodeName === "BR"))
    return isLabel(owner) && style === nextStyle;
  return isLabel(owner) || (style.fontSize === nextStyle.fontSize && isBare(before, after));
}

/** Returns whether two runs are in one sentence. A sentence, unlike a phrase, continues through its links.
 * @param {Run} run @param {Run} next */
export function isOneSentence(run, next) {
  return continuesPhrase(run, next) || continuesPhrase({ node: run.node }, { node: next.node });
}

/** @param {Control | undefined} owner */
const isLabel = (owner) => !!owner && LABELLED.test(owner.kind);

/** Returns whether either text has words and is a direct child of the element that holds both. The other is
 * then only a styled part of it, as in `Hello <b>Ann</b>`.
 * @param {Text} before @param {Text} after */
function isBare(before, after) {
  const holder = holderOf([before, after]);
  return [before, after].some((node) => parentOf(node) === holder && WORDY.test(node.data));
}

/** Joins runs into one piece, with a space wherever the page separates them.
 * @param {Run[]} runs @returns {Piece} */
export function joinRuns(runs) {
  let text = "";
  runs.forEach(({ node }, at) => {
    const before = runs[at - 1]?.node;
    const between = before && (blockOf(before) === blockOf(node) ? nodesBetween(before, node) : null);
    const isSpaced = !between || between.some((inner) => inner instanceof Text || inner.nodeName === "BR");
    if (before) text += isSpaced ? " " : withMarksAsText(separatorBetween(before, node));
    text += node.data;
  });
  return { text: tidy(text), runs };
}

/** Splits a list into groups, cutting wherever two neighbours do not belong together.
 * @template T @param {T[]} items @param {(previous: T, next: T) => boolean} belongTogether */
export function groupAdjacent(items, belongTogether) {
  /** @type {T[][]} */
  const groups = [];
  items.forEach((item, at) => {
    if (at && belongTogether(items[at - 1], item)) groups[groups.length - 1].push(item);
    else groups.push([item]);
  });
  return groups;
}

/** Groups runs into phrases. A word that is only styled within a phrase stays part of it.
 * @param {Run[]} runs */
export function phrasesOf(runs) {
  return groupAdjacent(runs, continuesPhrase).map(joinRuns);
}

/** Returns the groups of phrases that share a cell or a block, such as an amount and its unit, each with its
 * joined text.
 * @param {Piece[]} phrases */
export function combinedPhrasesOf(phrases) {
  /** @param {Piece} phrase */
  const boxOf = ({ runs: [{ node }] }) =>
    closest(node, (el) => /^t[dh]$/.test(el.localName)) ?? blockOf(node);
  return groupAdjacent(
    phrases,
    (previous, next) => previous.runs[0].owner === next.runs[0].owner && boxOf(previous) === boxOf(next),
  )
    .filter((parts) => parts.length > 1)
    .map((parts) => ({ parts, whole: joinRuns(parts.flatMap(({ runs }) => runs)) }));
}

/** Returns the phrases that an element shows.
 * @param {Element} el @param {(inner: Element) => unknown} [isExcluded] says which parts to leave out */
export function phrasesIn(el, isExcluded) {
  return phrasesOf(textNodesIn(el, isExcluded).map((node) => ({ node })));
}

/** Returns the range in which an element shows `text`, or null. It prefers a whole text node, and then whole
 * words.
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
  const characterRanges = [];
  let all = "";
  for (const node of nodes) {
    for (const { 0: character, index } of node.data.matchAll(/\S/gu)) {
      all += searchable(character);
      while (characterRanges.length < all.length)
        characterRanges.push([node, index, index + character.length]);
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
    const [[first, from], [last, , to]] = [characterRanges[at], characterRanges[at + wanted.length - 1]];
    return !WORDY.test(first.data[from - 1] ?? "") && !WORDY.test(last.data[to] ?? "");
  }
  const start = starts.find(isWholeWords) ?? starts[0];
  if (start === undefined) return null;
  const [[first, from], [last, , to]] = [characterRanges[start], characterRanges[start + wanted.length - 1]];
  range.setStart(first, from);
  if (first.getRootNode() === last.getRootNode()) range.setEnd(last, to);
  else range.setEnd(first, first.length);
  return range;
}
