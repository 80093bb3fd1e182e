// Recognises a checkbox that is drawn only with styles, and tells it from a colour swatch, a legend's key or
// a small button. A Shape is the size and style of an element or a pseudo-element. A colour is [red, green,
// blue, alpha].
import { closest, parentOf, styleOf } from "../dom/flat_tree.js";
import { isClear, colorOf, looksTheSame } from "../paint/colors.js";
import { WORDY } from "../text/grammar.js";
import { likeSiblings } from "./kinds.js";
import { figureIn } from "./outlines.js";
import { countBorders, fillOf, isColorful, pixels, shapeOf } from "./shapes.js";
import { classWordsOf, hasLabel, isOnInMarkup, stateWordsOf } from "./state_words.js";

/** @typedef {import("./shapes.js").Shape} Shape */

const [MIN_BOX_PIXELS, MAX_BOX_PIXELS] = [10, 36];
const MAX_ROW_LEVELS = 4;
const MAX_ROWS_EACH_WAY = 4;
const TICK_SIGN = /[✓✔☑✅🗸]/u;
const BOX_WORD = /^(?:check(?:box|mark)?|tick(?:box)?|radio|(?:un)?checked)$/;

/** The descriptions (tag, class and size) of boxes that have been seen empty. A filled box with such a
 * description is known to be a checkbox, and not a decoration. @type {Set<string>} */
const seenEmpty = new Set();
/** Boxes of these descriptions, fills and marks have been compared with their peers already.
 * @type {Set<string>} */
const knownLooks = new Set();

/** @param {CSSStyleDeclaration} style */
const isOutlined = (style) => countBorders(style) === 4 || style.boxShadow.includes("inset");

/** Returns whether a shape is a small square that is outlined or filled. The browser's own border does not
 * count, since it makes any empty button look like a box. @param {Shape} shape */
function isBox({ width, height, style }) {
  if (width < MIN_BOX_PIXELS || width > MAX_BOX_PIXELS || Math.abs(width - height) > 2) return false;
  return (
    (isOutlined(style) || !!fillOf(style)) && style.maskImage === "none" && style.borderStyle !== "outset"
  );
}

/** Returns a box's background colour if it is colourful or contrasts strongly with the page, and otherwise
 * null. An empty box often has a pale background, which does not count.
 * @param {Element} el @param {CSSStyleDeclaration} style */
function solidFillOf(el, style) {
  const fill = fillOf(style);
  if (!fill || isColorful(fill)) return fill;
  const holder = closest(parentOf(el), (outer) => fillOf(styleOf(outer)));
  const behind = holder && fillOf(styleOf(holder));
  // These colours are mostly greys, so the green channel stands for their brightness.
  const isDarkPage = behind ? behind[1] < 128 : style.colorScheme === "dark";
  return fill[3] > 0.5 && (isDarkPage ? fill[1] > 200 : fill[1] < 100) ? fill : null;
}

/** Returns the mark that a shape draws in a box, or "" if none shows. A mark in the box's own colour does not
 * show, since pages often leave a white tick in an unchecked white box.
 * @param {Shape} shape @param {Shape} box @returns {"tick" | "dot" | "other" | ""} */
function markOf(shape, box) {
  const { el, isPseudo, style, width, height } = shape;
  const background = fillOf(box.style) ?? [255, 255, 255, 1];
  /** @param {string} color */
  const shows = (color) => !isClear(colorOf(color), 1) && !looksTheSame(colorOf(color), background);
  if (el instanceof SVGElement) {
    const { fill, stroke } = styleOf(el.querySelector("path, polyline, polygon, line") ?? el);
    if (![fill, stroke].some((paint) => paint !== "none" && shows(paint))) return "";
    return figureIn(el) === "tick" ? "tick" : "other";
  }
  const text = (
    isPseudo ? style.content.replace(/^"|"$/g, "") : el.firstElementChild ? "" : el.textContent
  ).trim();
  if (text && shows(style.color)) return TICK_SIGN.test(text) ? "tick" : "other";
  if (style.backgroundImage !== "none" || el.localName === "img") return "other";
  if (shape === box || !width || !height) return "";
  if (countBorders(style) === 2) {
    // Two borders that are turned make a tick if they differ in length, and otherwise a chevron.
    const isTick =
      Math.abs(pixels(style.width) - pixels(style.height)) > 1 &&
      style.transform + style.rotate !== "nonenone";
    if (!shows(style.borderBottomColor)) return "";
    return isTick ? "tick" : "other";
  }
  if (!shows(style.backgroundColor)) return "";
  return Math.abs(width - height) < 1 && style.maskImage === "none" ? "dot" : "other";
}

/** Returns the elements that stand in the same place as `el` in the rows around its own.
 * @param {Element} el */
function peersOf(el) {
  /** @type {string[]} */
  const path = [];
  const { width } = shapeOf(el);
  for (let row = el; row.parentElement && path.length < MAX_ROW_LEVELS; row = row.parentElement) {
    const rows = [];
    for (const side of /** @type {const} */ (["previousElementSibling", "nextElementSibling"])) {
      for (let other = row[side], count = 0; other && count < MAX_ROWS_EACH_WAY; other = other[side], count++)
        rows.push(other);
    }
    const peers = rows
      .flatMap((other) =>
        path.length ? (other.querySelector([":scope", ...path].join(" > ")) ?? []) : other,
      )
      .filter(
        (peer) =>
          peer.localName === el.localName && !hasLabel(peer) && Math.abs(shapeOf(peer).width - width) < 1,
      );
    if (peers.length) return peers;
    let place = 1;
    for (
      let before = row;
      before.previousElementSibling && place < 20;
      before = before.previousElementSibling
    )
      place++;
    path.unshift(`:nth-child(${place})`);
  }
  return [];
}

/** Returns whether an element has a like sibling with no label between them, as swatches, seats and the
 * squares of a game do. @param {Element} el */
function isPacked(el) {
  const hasTextBeside = [el.nextSibling, el.previousSibling].some(
    (node) => node instanceof Text && WORDY.test(node.data),
  );
  return !hasTextBeside && likeSiblings(el).some((other) => !hasLabel(other));
}

/** Returns whether the tick box in a control is ticked; null if it has none, or if that cannot be told. A box
 * with no mark and no fill is unticked, unless a class or a data attribute says otherwise. One with either
 * counts as a checkbox only if its like has been seen empty, a class calls it one, or the mark is a tick.
 * `shapes` are the control's small parts. @param {Element} el @param {Shape[]} shapes */
export function tickStateIn(el, shapes) {
  const box = shapes.find(isBox);
  if (!box) return null;
  const words = classWordsOf(el, box.el).flat();
  const isCalledBox = words.some((word) => BOX_WORD.test(word));
  if (!isCalledBox && !box.isPseudo && isPacked(box.el)) return null;
  const marks = shapes
    .filter((shape) => (box.isPseudo ? shape.isPseudo && shape.el === box.el : box.el.contains(shape.el)))
    .map((shape) => markOf(shape, box))
    .filter(Boolean);
  const isTicked = marks.includes("tick");
  const fill = solidFillOf(box.el, box.style);
  // This is true or false if a class or a data attribute says on or off, and otherwise null.
  const markupState = isOnInMarkup(el, box.el);
  const description = `${box.el.localName} ${box.el.classList[0]} ${box.isPseudo} ${Math.round(box.width)}`;
  const look = `${description} ${fill} ${marks}`;
  const peers = isCalledBox || box.isPseudo || knownLooks.has(look) ? [] : peersOf(box.el);
  const fills = peers.map((peer) => solidFillOf(peer, styleOf(peer)));
  const colors = [fill, ...fills].filter((color) => color !== null);
  // The keys of a legend each have a colour of their own.
  if (!isTicked && colors.some((color) => !looksTheSame(color, colors[0]))) return null;

  if (!marks.length && !fill) {
    if (!isCalledBox && (markupState || !isOutlined(box.style))) return null;
    seenEmpty.add(description);
    knownLooks.add(look);
    return !!markupState;
  }
  const hasEmptyPeer = peers.some(
    (peer, at) => !fills[at] && isOutlined(styleOf(peer)) && !peer.innerHTML.trim(),
  );
  if (hasEmptyPeer) seenEmpty.add(description);
  // A confirm button and a round success icon also show a tick, and may have the class `check`. Neither
  // counts as a checkbox unless its like has been seen empty.
  const isSign =
    hasLabel(el) && !isCalledBox && !isOutlined(box.style) && pixels(box.style.borderRadius) >= box.width / 2;
  // A library may give every button the class `active`, for how it looks while it is pressed.
  const declaresState = [el, box.el].flatMap(stateWordsOf).some((word) => word !== "active");
  const mayConfirm =
    (markupState === null || !declaresState) &&
    !words.includes("checkbox") &&
    (el.localName === "button" || isSign);
  if (!seenEmpty.has(description) && !((isCalledBox || isTicked) && !mayConfirm)) return null;
  knownLooks.add(look);
  // The state is unknown if a tick contradicts the markup, or if an unrecognised mark is the only evidence.
  if (markupState === false) return isTicked ? null : false;
  return isTicked || markupState || !marks.includes("other") ? true : null;
}
