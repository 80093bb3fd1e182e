// Builds the tree of what is painted. Snapshots, Markdown and a table's data are all read from it.
//
// Each element gets a Box. A box is "rendered" if the browser draws it, and "seen" if it also lies where a
// person can see it or scroll to it. Its `styled` has a bit for each kind of style that may apply, so that
// other styles need not be read: FADES for opacity and visibility, BOXED for position and overflow, and
// GENERATED for ::before and ::after. BOXLESS is `display: contents`, and `isFallback` means within a
// <canvas>.
import { animations, observeRoot } from "../dom/activity.js";
import { HIDDEN, INERT, PAINTED, POPOVER } from "../dom/attributes.js";
import { forgetCounts } from "../dom/counters.js";
import { childrenOf, parentOf, shadowOf } from "../dom/flat_tree.js";
import { askMainWorld } from "../dom/main_world_link.js";
import {
  ANYTHING,
  BOXED,
  FADES,
  GENERATED,
  setSheetsStale,
  forgetSheets,
  possibleStyleBits,
  readSheets,
} from "../dom/stylesheets.js";
import { isHitArea } from "../dom/svg_shapes.js";
import { formulaOf } from "../text/formulas.js";
import { generatedContentOf, readableTextOf } from "../text/generated_content.js";
import { WORDY } from "../text/grammar.js";
import { setOf } from "../text/word_sets.js";
import { BOXLESS, Box, LINE_BREAK, NONE } from "./box.js";
import { Backgrounds, isFaint, isTooSmall } from "./legibility.js";
import { putInScreenOrder } from "./order.js";
import { isTextInSight, placeBox } from "./placement.js";
import { textsLostOnPlate } from "./plates.js";
import { pageRegion } from "./regions.js";

export const SEEN = { opacityProperty: true, visibilityProperty: true };

const { TEXT_NODE, ELEMENT_NODE } = Node;
const MAX_ELEMENTS = 250000;
// This many are read of an element that is known to have more than that.
const SAMPLE_ELEMENTS = 20000;
const MAX_DEPTH = 1000;
const SKIPPED_TAGS = setOf(
  "script style head template noscript meta link title defs desc datalist wbr source rp",
);
// The browser draws these by itself, and none of what they hold.
const REPLACED_TAGS = setOf("input select textarea iframe frame embed video audio progress meter img");
// With no style to say otherwise, these draw whichever of their children do not hide themselves.
const DRAWS_CHILDREN = setOf(
  "a b i em strong span small sub sup cite code label div p ul ol li dl dt dd tbody tr td th h1 h2 h3 h4 section article",
);
const CANVAS_UNSUPPORTED_TEXT = /browser.*(?:support|canvas)|support.*canvas|canvas.*support/is;

/** Returns whether the browser draws a box, wherever that may be. @param {Box} box */
function isRendered({ el, tag, style, styled, display, parent, isFallback }) {
  if (display === BOXLESS) return style.visibility === "visible";
  // If the parent is known to draw its children, the style decides, which is faster than `checkVisibility`.
  if (isFallback || (parent?.drawsChildren && tag !== "svg"))
    return (
      display !== NONE && (!(styled & FADES) || (style.visibility === "visible" && style.opacity !== "0"))
    );
  const isDrawn = el.checkVisibility(SEEN) || isHitArea(el);
  if (parent) parent.drawsChildren = isDrawn && parent.isRendered && el instanceof HTMLElement;
  return isDrawn;
}

/** Returns whether any child of a box may be drawn. Only `visibility` lets a child show itself again.
 * @param {Box} box */
function mayRenderChildren({ isRendered, el, style, display }) {
  if (isRendered || display === NONE || style.visibility === "visible") return isRendered;
  return display === BOXLESS || el.checkVisibility({ opacityProperty: true });
}

/** Returns the child nodes of a box that the browser may draw. @param {Box} box @returns {Node[]} */
function contentOf({ el, real, tag }) {
  if (
    REPLACED_TAGS.has(tag) ||
    (tag === "canvas" && CANVAS_UNSUPPORTED_TEXT.test(el.textContent.slice(0, 200)))
  )
    return [];
  // A closed <details> draws only its summary. Text nodes have no `checkVisibility`, so skip them here.
  if (tag === "details" && !el.hasAttribute("open"))
    return [...el.querySelectorAll(":scope > summary")].slice(0, 1);
  if (tag === "object") {
    // It draws what it holds only if it cannot show its data.
    const range = new Range();
    range.selectNodeContents(el);
    if (!range.getClientRects().length) return [];
  }
  return childrenOf(real);
}

/** Returns the formula in a hidden box of MathML, or "". KaTeX and MathJax draw a formula in pieces, and keep
 * its MathML beside them, out of sight. @param {Box} box a box that is out of sight */
function formulaBeside({ el, parent }) {
  const drawing = [el.previousElementSibling, el.nextElementSibling].find(
    (sibling) => sibling?.ariaHidden === "true",
  );
  const math = drawing && parent?.el.childElementCount === 2 && el.firstElementChild;
  return math && math.localName === "math" ? formulaOf(math) : "";
}

/** The boxes of one reading of the page, with what was learnt while they were built. */
export class Tree {
  /** @type {Map<Element, Box>} */
  boxes = new Map();
  /** These are the document and the shadow roots that have been met. @type {(Document | ShadowRoot)[]} */
  roots = [];
  /** These are the outermost of the elements that are not seen. @type {Element[]} */
  hidden = [];
  /** These are the boxes that are seen, and are dialogs or are positioned. @type {Box[]} */
  layers = [];
  /** This says why the tree stops short, if it does. */
  limit = "";
  page = pageRegion();
  backgrounds = new Backgrounds();
  /** The texts that have the colour of their background, until `dropFaintText` judges them.
   * @type {{box: Box, child: Text | string, plate?: Box}[]} */
  faint = [];
  /** These texts are too small or too faint to be seen. @type {Set<Text | string>} */
  illegible = new Set();
  /** @type {Box[]} */
  frames = [];
  /** The elements that are animated. An animation can set styles that no rule does. */
  animated = new Set(animations().map(({ effect }) => /** @type {KeyframeEffect | null} */ (effect)?.target));

  /** If a script may have edited a style rule, the index of rules is out of date. A reading of the whole page
   * rebuilds it, and a smaller one reads every style instead.
   * @param {boolean} isWholePage whether it is worth reading the style sheets again for */
  constructor(isWholePage = false) {
    const rulesEdited = askMainWorld("rulesEdited") !== false;
    if (rulesEdited && isWholePage) forgetSheets();
    setSheetsStale(rulesEdited && !isWholePage);
    this.enterRoot(document);
  }

  /** Starts to observe a document or a shadow root, and indexes its style sheets.
   * @param {Document | ShadowRoot} root */
  enterRoot(root) {
    this.roots.push(root);
    observeRoot(root);
    readSheets(root);
  }

  /** Creates an element's box, and works out whether it is rendered and seen.
   * @param {Element} real @param {Box | null} parent */
  create(real, parent) {
    // A form's field that is named "localName" shadows that property.
    const tag = typeof real.localName === "string" ? real.localName : "form";
    const box = new Box(real, tag, parent, this.boxes.size);
    this.boxes.set(real, box);
    if (box.display === NONE) return box;
    const shadow = tag === "form" || tag === "a" ? null : shadowOf(real);
    if (shadow) this.enterRoot(shadow);
    const hasUnindexedStyles =
      box.flags & (POPOVER | PAINTED) || (this.animated.size && this.animated.has(real));
    box.styled = hasUnindexedStyles ? ANYTHING : possibleStyleBits(box.el, tag, box.classes, box.inline);
    box.isRendered = isRendered(box);
    box.drawsChildren = box.isRendered && !shadow && !(box.styled & BOXED) && DRAWS_CHILDREN.has(tag);
    box.isSeen = mayRenderChildren(box) && placeBox(box, this.page) && box.isRendered;
    return box;
  }

  /** Returns any element's box, and creates it and its ancestors' if need be. Its children are not read.
   * @param {Element} el */
  boxOf(el) {
    const missing = [];
    /** @type {Element | null} */
    let outer = el;
    for (; outer && !this.boxes.has(outer); outer = parentOf(outer)) missing.push(outer);
    let box = (outer && this.boxes.get(outer)) ?? null;
    for (const element of missing.reverse()) box = this.create(element, box);
    return /** @type {Box} */ (box);
  }

  /** Builds and returns the boxes of these elements, with all that is painted in them.
   * @param {Element[]} elements */
  build(elements) {
    forgetCounts();
    const { getElementsByTagName } = Element.prototype;
    const isHuge = elements.some((el) => getElementsByTagName.call(el, "*").length > MAX_ELEMENTS);
    const maxBoxes = this.boxes.size + (isHuge ? SAMPLE_ELEMENTS : MAX_ELEMENTS);
    const tops = elements.map((el) => this.boxOf(el));
    for (const top of tops) this.fill(top, maxBoxes);
    this.dropFaintText();
    for (const frame of this.frames.splice(0))
      frame.backdrop = this.backgrounds.backdropOf(frame.real, frame);
    return tops;
  }

  /** Builds the subtree under `top`, until the tree has `maxBoxes`. This is a loop, since deep pages would
   * overflow a recursion. @param {Box} top @param {number} maxBoxes */
  fill(top, maxBoxes) {
    const stack = [{ box: top, nodes: this.open(top), at: 0 }];
    while (stack.length) {
      const entry = stack[stack.length - 1];
      const { box } = entry;
      if (this.boxes.size > maxBoxes) this.limit = `${MAX_ELEMENTS} elements`;
      const node = this.boxes.size > maxBoxes ? null : entry.nodes[entry.at++];
      if (!node) {
        this.close(box, box === top);
        stack.pop();
      } else if (node.nodeType === TEXT_NODE) this.addText(box, /** @type {Text} */ (node));
      else if (node.nodeType === ELEMENT_NODE || node instanceof Element) {
        const child = this.addElement(box, /** @type {Element} */ (node));
        if (child) stack.push({ box: child, nodes: this.open(child), at: 0 });
      }
    }
  }

  /** Adds an element to its parent's box. Returns its box, or nothing if it is not to be entered.
   * @param {Box} parent @param {Element} el */
  addElement(parent, el) {
    const tag = el.localName;
    if (tag === "br") parent.children.push(LINE_BREAK);
    if (tag === "br" || SKIPPED_TAGS.has(tag)) return null;
    if (parent.depth >= MAX_DEPTH) return void (this.limit = `${MAX_DEPTH} levels of nesting`);
    const box = this.create(el, parent);
    const { flags } = box;
    if (flags & INERT || (flags & HIDDEN && box.el.getAttribute("hidden") === "until-found")) return null;
    parent.children.push(box);
    return box;
  }

  /** Starts a box by noting its background, its layer and its ::before. Returns the nodes to read in it.
   * @param {Box} box */
  open(box) {
    box.children = [];
    box.words = 0;
    if (!mayRenderChildren(box)) return [];
    if (box.isSeen) {
      this.backgrounds.add(box);
      if (box.position !== "static" || box.tag === "dialog" || box.role.endsWith("dialog"))
        this.layers.push(box);
      if (box.tag === "iframe") this.frames.push(box);
      if (box.styled & GENERATED) this.addGenerated(box, "::before");
    }
    if (box.tag !== "math") return contentOf(box);
    if (box.isSeen) this.addWords(box, formulaOf(box.el));
    return [];
  }

  /** Finishes a box: adds its ::after, drops it if it is hidden, sorts its children, and counts its texts in
   * its parent. @param {Box} box @param {boolean} isTop */
  close(box, isTop) {
    const { parent } = box;
    if (box.isSeen && box.styled & GENERATED) this.addGenerated(box, "::after");
    if (!box.isSeen) {
      const holdsAnything = box.children.some(
        (child) => child instanceof Box && (child.isSeen || child.children.length),
      );
      if (!holdsAnything && !box.words) box.children = [];
      if (parent?.isSeen) this.hidden.push(box.real);
    }
    // Replace a formula that is drawn in pieces by the text of the hidden MathML beside it.
    const unseen =
      box.children.length > 1 &&
      box.el.childElementCount === 2 &&
      box.boxes().find((child) => child.isRendered && !child.isSeen);
    const formula = unseen && box.isSeen && formulaBeside(unseen);
    if (formula) {
      box.children = [formula];
      box.words = 1;
    }
    for (const text of textsLostOnPlate(box)) this.faint.push(text);
    putInScreenOrder(box);
    if (parent && !isTop) parent.words += box.words;
  }

  /** Adds a text node to a box, unless the text is out of sight. @param {Box} box @param {Text} node */
  addText(box, node) {
    if (!box.isRendered) return;
    if (!/\S/.test(node.data)) box.children.push(node);
    else if (isTextInSight(node, box)) this.addWords(box, node);
    else box.hasUnseenText = true;
  }

  /** Adds a text to a box unless it is too small, and notes it for later if it is faint.
   * @param {Box} box @param {Text | string} child */
  addWords(box, child) {
    if (!box.isFallback && isTooSmall(box)) {
      this.illegible.add(child);
      box.hasUnseenText = true;
      return;
    }
    if (!box.isFallback && isFaint(box)) this.faint.push({ box, child });
    box.children.push(child);
    if (WORDY.test(typeof child === "string" ? child : child.data)) box.words++;
  }

  /** Adds the text of a box's ::before or ::after. @param {Box} box @param {"::before" | "::after"} side */
  addGenerated(box, side) {
    const found = generatedContentOf(box.real, side);
    if (!found) return;
    // The line numbers of a listing are no part of its code.
    const text = found.counts && box.style.whiteSpaceCollapse === "preserve" ? "" : readableTextOf(found);
    const isApart = found.style.display !== "inline" || found.counts;
    const spaced = text.trim() ? (isApart ? ` ${text} ` : text) : text && " ";
    /** @param {"color" | "fontSize" | "backgroundColor"} name */
    const isOwn = (name) => found.style[name] !== box.style[name] && found.style[name] !== "rgba(0, 0, 0, 0)";
    // Transparent text is left out. Text that is styled like its element gets that element's checks for
    // legibility, and any other is kept unchecked.
    if (found.style.color === "rgba(0, 0, 0, 0)" && found.style.color !== box.style.color)
      box.children.push("");
    else if (text.trim() && !isOwn("color") && !isOwn("fontSize") && !isOwn("backgroundColor"))
      this.addWords(box, spaced);
    else box.children.push(spaced);
  }

  /** Removes the faint texts that cannot be seen against what is behind them. This waits for the whole
   * tree, since what lies behind a text may come after it. */
  dropFaintText() {
    for (const [box, entries] of Map.groupBy(this.faint.splice(0), (entry) => entry.box)) {
      if (this.animated.size && box.closest(({ real }) => this.animated.has(real))) continue;
      const lost = entries.filter(
        ({ child, plate }) =>
          !this.backgrounds.shows(typeof child === "string" ? box.real : child, box, plate),
      );
      const unseen = [...new Set(lost.map(({ child }) => child))];
      const dropped = new Set(/** @type {import("./box.js").Child[]} */ (unseen));
      box.children = box.children.map((child) => (dropped.has(child) ? " " : child));
      for (const child of unseen) this.illegible.add(child);
      box.hasUnseenText ||= unseen.length > 0;
      const words = unseen.filter((child) =>
        WORDY.test(typeof child === "string" ? child : child.data),
      ).length;
      // The test never passes, so this visits the box and every ancestor.
      box.closest((outer) => void (outer.words = Math.max(0, outer.words - words)));
    }
  }
}

/** This is the tree that is being read, if one is. @type {Tree | null} */
let currentTree = null;

/** Has `isVisible` answer from this tree while `work` runs. @template T
 * @param {Tree} tree @param {() => T} work */
export function withTree(tree, work) {
  const outer = currentTree;
  currentTree = tree;
  try {
    return work();
  } finally {
    currentTree = outer;
  }
}

/** Returns whether a person can see an element, or can scroll to it. @param {Element} el */
export function isVisible(el) {
  if (!Element.prototype.checkVisibility.call(el, SEEN) && !isHitArea(el)) return false;
  return (currentTree ?? new Tree()).boxOf(el).isSeen;
}

/** Builds and returns the box of one element, with all that is painted in it. @param {Element} el */
export function paintedIn(el) {
  return new Tree().build([el])[0];
}

/** Returns a set that has those of an element's texts that are too small or too faint to be seen.
 * @param {Element} el */
export function illegibleTextIn(el) {
  const tree = currentTree ?? new Tree();
  if (!currentTree) tree.build([el]);
  return tree.illegible;
}
