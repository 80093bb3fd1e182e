// Finds a point at which a pointer really hits an element. Where a function takes `text`, that is the text by
// which the step named the element, or "". `anyPart` says that a hit on a control inside the element counts.
import { isWorthAwaiting } from "../diff/settle.js";
import { animations } from "../dom/activity.js";
import { closest, contains, elementAt, matches, nextFrame, parentOf } from "../dom/flat_tree.js";
import { isPushedAsideUntilHover } from "../dom/hover.js";
import { pending } from "../dom/main_world_link.js";
import { PRESS, Refusal, store } from "../dom/store.js";
import { labelOver } from "../dom/svg_shapes.js";
import { rangeOfText, textNodesIn } from "../matching/pieces.js";
import { isVisible } from "../paint/tree.js";
import { isWholePage } from "../refs/records.js";
import { INTERACTIVE } from "../semantics/kinds.js";
import { standInsFor } from "../semantics/labels.js";
import { noteOriginalLook } from "../semantics/restyled.js";
import { isDisabled } from "../semantics/states.js";
import { memory } from "../snapshot/last_shown.js";
import { mention, mentionCover } from "../snapshot/mention.js";
import { sameText } from "../text/folding.js";
import { WORDY } from "../text/grammar.js";

// A mouse press takes at most about this long to arrive after its point has been chosen.
const PRESS_LATENCY_MS = 150;
// Points are tried at these fractions of a box's width and height, from its middle outwards.
const SAMPLE_FRACTIONS = [0.5, 0.3, 0.7, 0.12, 0.88, 0.03, 0.97];
/** @type {ScrollLogicalPosition[]} */
const ALIGNMENTS = ["center", "end", "start"];

/** Yields candidate points on `el` that are in the viewport, the most central first. @param {Element} el */
export function* pointsOn(el) {
  yield* pointsInBoxes(el);
  if (el instanceof SVGElement) yield* pointsOnStrokes(el);
}

/** Yields points along the outlines of the SVG shapes in `el`, since a shape with no fill can be hit only on
 * its stroke.
 * @param {Element} el */
function* pointsOnStrokes(el) {
  const shapes = [el, ...el.querySelectorAll("*")].filter((part) => part instanceof SVGGeometryElement);
  for (const shape of shapes.filter((candidate) => candidate.checkVisibility()).slice(0, 20)) {
    const [length, matrix] = [shape.getTotalLength(), shape.getScreenCTM()];
    for (const fraction of length && matrix ? SAMPLE_FRACTIONS : []) {
      const { x, y } = shape.getPointAtLength(length * fraction).matrixTransform(matrix ?? undefined);
      if (x >= 0 && y >= 0 && x < innerWidth && y < innerHeight) yield { x, y };
    }
  }
}

/** Yields candidate points in the layout boxes of `el`. @param {Element} el */
function* pointsInBoxes(el) {
  let boxes = [...Element.prototype.getClientRects.call(el)].filter((box) => box.width && box.height);
  if (el instanceof HTMLAreaElement) boxes = areaBoxes(el);
  if (!boxes.length) {
    // The element has no box of its own, so use the boxes of its content.
    const range = new Range();
    range.selectNodeContents(el);
    boxes = [...range.getClientRects()];
  }
  yield* pointsIn(boxes);
}

/** Yields a grid of points in the part of each box that is in the viewport. @param {DOMRect[]} boxes */
function* pointsIn(boxes) {
  for (const box of boxes.slice(0, 20)) {
    const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
    const width = Math.min(box.right, innerWidth) - left;
    const height = Math.min(box.bottom, innerHeight) - top;
    if (width < 1 || height < 1) continue;
    for (const down of SAMPLE_FRACTIONS) {
      for (const across of SAMPLE_FRACTIONS) yield { x: left + width * across, y: top + height * down };
    }
  }
}

/** Returns the image that uses the image map to which `area` belongs. @param {HTMLAreaElement} area */
function imageOf(area) {
  return /** @type {Document} */ (area.getRootNode()).querySelector(
    `img[usemap="#${CSS.escape(area.closest("map")?.name ?? "")}"]`,
  );
}

/** Returns the bounding box of an image map's area, as a list that is empty if the map has no image.
 * @param {HTMLAreaElement} area */
function areaBoxes(area) {
  const image = imageOf(area)?.getBoundingClientRect();
  if (!image) return [];
  let coords = area.coords.split(/[\s,]+/).map(Number);
  if (coords.length === 3) {
    const [x, y, radius] = coords;
    coords = [x - radius, y - radius, x + radius, y + radius];
  }
  if (coords.length < 4) return [image];
  const [xs, ys] = [0, 1].map((axis) => coords.filter((_, index) => index % 2 === axis));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  return [new DOMRect(image.x + left, image.y + top, Math.max(...xs) - left, Math.max(...ys) - top)];
}

/** Returns the visible elements that a person could click to use `el`: itself, and any labels that are drawn
 * in its place.
 * @param {Element} el */
export function clickTargetsOf(el) {
  const drawn = el instanceof HTMLAreaElement ? imageOf(el) : el;
  const hasNoBox = getComputedStyle(el).display === "contents";
  const isNativeField = el instanceof HTMLInputElement || el instanceof HTMLSelectElement;
  const shown = !!drawn && Element.prototype.checkVisibility.call(drawn, { visibilityProperty: true });
  const own = hasNoBox || (shown && (isNativeField || isVisible(drawn) || revealsOnHover(drawn)));
  return [...(own ? [el] : []), ...standInsFor(el).filter(isVisible)];
}

/** Returns whether `el` is transparent or moved aside in a way that hovering may undo. @param {Element} el */
function revealsOnHover(el) {
  return !!closest(
    el,
    (outer) =>
      isPushedAsideUntilHover(outer) ||
      (getComputedStyle(outer).opacity === "0" &&
        /opacity|all/.test(getComputedStyle(outer).transitionProperty)),
  );
}

/** Returns whether the area of `a` is at least 80% of the area of `b`.
 * @param {Element} a @param {Element} b */
function isAboutAsLarge(a, b) {
  const [inner, outer] = [a.getBoundingClientRect(), b.getBoundingClientRect()];
  return inner.width * inner.height >= 0.8 * outer.width * outer.height;
}

/** Returns whether `shape` is the background of a node in an SVG diagram: a child of `node` with a text label
 * drawn over it.
 * @param {Element} shape @param {Element} node */
function isBodyOf(shape, node) {
  return shape.parentElement === node && !!labelOver(shape);
}

/** Returns whether `hit` is a placeholder or ornament that is drawn over a field as part of it.
 * @param {Element} hit @param {Element} field */
function decorates(hit, field) {
  if (
    !matches(field, "input, select, textarea") ||
    closest(hit, (el) => matches(el, INTERACTIVE) && !contains(el, field))
  ) {
    return false;
  }
  // The two must share a close ancestor that has no other field and is hardly taller than this one.
  let wrapper = parentOf(field);
  for (let level = 0; wrapper && level < 3; level++, wrapper = parentOf(wrapper)) {
    if (wrapper.querySelectorAll("input:not([type=hidden]), select, textarea").length > 1) return false;
    if (wrapper.getBoundingClientRect().height > field.getBoundingClientRect().height + 40) return false;
    if (contains(wrapper, hit))
      return !closest(hit, (el) => !contains(el, field) && getComputedStyle(el).position === "fixed");
  }
  return false;
}

/** Returns whether a click on `hit` activates `el`, rather than another control inside or over it.
 * @param {Element | null} hit @param {Element} el
 * @param {boolean} anyPart whether a control inside `el` also counts */
export function hitsTarget(hit, el, anyPart) {
  if (!hit) return false;
  const surface = [el, ...standInsFor(el)].find((candidate) => contains(candidate, hit));
  if (!surface) return decorates(hit, el);
  // Find the innermost control at the hit: an interactive element, or a numbered one with a press listener.
  const inner = closest(
    hit,
    (part) =>
      part === surface ||
      part === el ||
      matches(part, INTERACTIVE) ||
      (store.entryOf.has(part) && (store.listeners.get(part) ?? 0) & PRESS),
  );
  return (
    anyPart ||
    !inner ||
    inner === surface ||
    inner === el ||
    isAboutAsLarge(inner, surface) ||
    isBodyOf(inner, surface)
  );
}

/** Hit-tests points on `surfaces`, and returns one at which a click reaches `el`, preferring a direct hit. If
 * there is none, `cover` is the first element that was in the way.
 * @param {Element} el @param {Element[]} surfaces @param {boolean} anyPart */
function findHitPoint(el, surfaces, anyPart) {
  /** @type {Element | null} */
  let cover = null;
  /** @type {Point | null} */
  let indirect = null;
  for (const surface of surfaces) {
    for (const point of pointsOn(surface)) {
      const hit = elementAt(point);
      if (!hitsTarget(hit, el, anyPart)) cover ??= hit;
      else if (contains(surface, hit)) return { point, cover: null };
      else indirect ??= point;
    }
  }
  return { point: indirect, cover };
}

/** Returns the range of text in `el` on which a click should land, or null if any point will do. That is the
 * text that a name has matched, or the title of a tree item, whose other parts do other things.
 * @param {Element} el @param {string} text
 * @param {boolean} unlessWhole whether to return null if `text` is all that the element shows */
function textRangeToPress(el, text, unlessWhole = false) {
  if (matches(el, "input, select, textarea")) return null;
  if (el.role === "treeitem")
    return rangeOfText(el, text || (textNodesIn(el).find(({ data }) => WORDY.test(data))?.data ?? ""));
  if (
    !text ||
    (unlessWhole &&
      sameText(
        textNodesIn(el)
          .map(({ data }) => data)
          .join(""),
        text,
      ))
  )
    return null;
  return rangeOfText(el, text);
}

/** Returns the descendant that holds `text` if the middle of `el` lies outside that descendant, and otherwise
 * `el`.
 * @param {Element} el @param {string} text */
export function pressedPart(el, text) {
  const textRange = matches(el, "a, button, summary, [role=button], [role=tab]")
    ? null
    : textRangeToPress(el, text);
  const holder = textRange && closest(textRange.commonAncestorContainer, () => true);
  if (!holder || !contains(el, holder)) return el;
  const [whole, part] = [el.getBoundingClientRect(), holder.getBoundingClientRect()];
  return isWithin(holder, { x: whole.x + whole.width / 2 - part.x, y: whole.y + whole.height / 2 - part.y })
    ? el
    : holder;
}

/** Returns a point on a range of text at which a click reaches `el`, if there is one. Scrolls to the text if
 * necessary.
 * @param {Element} el @param {Range} textRange @param {boolean} anyPart */
function findHitPointOnText(el, textRange, anyPart) {
  const find = () =>
    pointsIn([...textRange.getClientRects()]).find((point) => {
      const hit = elementAt(point);
      return contains(el, hit) && hitsTarget(hit, el, anyPart);
    });
  let point = find();
  if (point) return { ...point, scrolled: false };
  const holder = closest(textRange.startContainer, () => true);
  const { y } = textRange.getBoundingClientRect();
  holder?.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
  // The text may be a small part of a tall element.
  for (let pane = holder; pane && !(point = find()); pane = parentOf(pane)) {
    const isPage = pane === document.documentElement;
    const view = isPage ? new DOMRect(0, 0, innerWidth, innerHeight) : pane.getBoundingClientRect();
    const { top, bottom } = textRange.getBoundingClientRect();
    if (top < view.top || bottom > view.bottom)
      (isPage ? window : pane).scrollBy({ top: top - view.y - view.height / 2, behavior: "instant" });
  }
  point ??= find();
  return point && { ...point, scrolled: y !== textRange.getBoundingClientRect().y };
}

/** Returns the animations that are running on `el` or on its ancestors. @param {Element} el */
function animationsOf(el) {
  return animations().filter(
    ({ playState, effect }) =>
      playState === "running" &&
      effect instanceof KeyframeEffect &&
      effect.target &&
      contains(effect.target, el),
  );
}

/** Returns whether `el` is at rest, or drifts so slowly that a person would not wait for it to stop.
 * @param {Element} el */
async function isStable(el) {
  const [before, began] = [el.getBoundingClientRect(), performance.now()];
  await nextFrame();
  await nextFrame();
  const after = el.getBoundingClientRect();
  const across = Math.abs(before.x + before.width / 2 - after.x - after.width / 2);
  const down = Math.abs(before.y + before.height / 2 - after.y - after.height / 2);
  if (across + down < 1) return true;
  const stopsSoon = animationsOf(el).some(isWorthAwaiting);
  const latencyRatio = PRESS_LATENCY_MS / Math.max(performance.now() - began, 16);
  return !stopsSoon && across * latencyRatio < after.width / 2 && down * latencyRatio < after.height / 2;
}

/** Returns the viewport point at `offset` from the top left corner of `el`, or null if that is out of
 * view. With `scroll`, it first scrolls the point into view.
 * @param {Element} el @param {Point} offset @param {boolean} scroll */
export function pointFromCorner(el, offset, scroll) {
  const currentPoint = () => {
    const corner = Element.prototype.getBoundingClientRect.call(el);
    return { x: corner.x + offset.x, y: corner.y + offset.y };
  };
  const isPointVisible = () =>
    isWithin(el, offset) ? contains(el, elementAt(currentPoint())) : !!elementAt(currentPoint());
  if (scroll && !isPointVisible())
    el.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
  for (let pane = parentOf(el); pane && scroll && !isPointVisible(); pane = parentOf(pane)) {
    const isPage = pane === document.documentElement;
    const view = isPage ? new DOMRect(0, 0, innerWidth, innerHeight) : pane.getBoundingClientRect();
    const [left, top] = [
      currentPoint().x - view.x - view.width / 2,
      currentPoint().y - view.y - view.height / 2,
    ];
    (isPage ? window : pane).scrollBy({ left, top, behavior: "instant" });
  }
  return elementAt(currentPoint()) ? currentPoint() : null;
}

/** Returns whether an offset from the top left corner of `el` lies inside its box.
 * @param {Element} el @param {Point} offset */
export function isWithin(el, { x, y }) {
  const { width, height } = Element.prototype.getBoundingClientRect.call(el);
  return x >= 0 && y >= 0 && x < width && y < height;
}

/** Scrolls to the point at `offset` from the corner of `el` and returns it. Throws if the point is out of
 * view or covered. `element` is the description of `el`, for errors.
 * @param {Element} el @param {Point} offset @param {string} element */
function aimFromCorner(el, offset, element) {
  const [before, point] = [pointFromCorner(el, offset, false), pointFromCorner(el, offset, true)];
  const hit = point && elementAt(point);
  if (!hit) throw new Refusal("OUTSIDE_VIEWPORT", { x: `${element} @${offset.x}`, y: offset.y });
  if (isWithin(el, offset) && !hitsTarget(hit, el, true))
    throw new Refusal("ELEMENT_COVERED", { element, cover: mentionCover(hit, el) });
  return { ...point, scrolled: before?.x !== point.x || before.y !== point.y };
}

/** Scrolls `el` into view if necessary, and returns the point at which to click it. Throws a refusal if it is
 * hidden, disabled, moving or covered. An `offset` asks for an exact point from the element's top left
 * corner. With `byMiddle`, the element's middle is preferred to `text` if that is all the text it shows.
 * @param {Element} el @param {Api.Needs} needs
 * @param {boolean} mustBeStable whether the element must have stopped moving */
export async function aim(
  el,
  { mayBeDisabled, anyPart = false, offset, text = "", byMiddle },
  mustBeStable = true,
) {
  const element = mention(el).text;
  noteOriginalLook(el, memory.last?.reading.lines ?? []);
  const surfaces = clickTargetsOf(el);
  if (!surfaces.length) throw new Refusal("ELEMENT_HIDDEN", { element });
  if (!mayBeDisabled && isDisabled(el)) throw new Refusal("ELEMENT_DISABLED", { element });
  // Checking for movement takes two frames, so it is done only if a timer has just run or an animation is
  // running.
  if (mustBeStable && (pending().lively || animationsOf(el).length) && !(await isStable(el)))
    throw new Refusal("ELEMENT_MOVING", { element });
  if (offset) return aimFromCorner(el, offset, element);
  const textRange = surfaces[0] === el ? textRangeToPress(el, text, byMiddle) : null;
  const onText = textRange && findHitPointOnText(el, textRange, anyPart);
  if (onText) return onText;
  // The text could not be hit. Any other part of a button would do as well, but not of an element that is no
  // control (its kind is then only its tag). So refuse if the text of such an element is covered.
  if (textRange && !matches(el, INTERACTIVE) && store.entryOf.get(el)?.kind === el.localName) {
    const [point] = pointsIn([...textRange.getClientRects()]);
    const cover = point && elementAt(point);
    if (cover && !contains(cover, el))
      throw new Refusal("ELEMENT_COVERED", { element, cover: mentionCover(cover, el) });
  }
  // Try the element where it is, and then scrolled to each alignment, in case a sticky bar covers it.
  let found = findHitPoint(el, surfaces, anyPart);
  const scrolled = !found.point;
  for (const surface of surfaces) {
    for (const block of ALIGNMENTS) {
      if (found.point) break;
      const drawn = surface instanceof HTMLAreaElement ? imageOf(surface) : surface;
      const boxed = drawn?.getClientRects().length ? drawn : drawn?.firstElementChild;
      boxed?.scrollIntoView({
        block,
        inline: block === "center" ? "nearest" : "center",
        behavior: "instant",
      });
      const next = findHitPoint(el, surfaces, anyPart);
      found = { point: next.point, cover: found.cover && block !== "center" ? found.cover : next.cover };
    }
  }
  if (found.point) return { ...found.point, scrolled };
  const { cover } = found;
  if (!cover) throw new Refusal("ELEMENT_HIDDEN", { element });
  if (contains(el, cover)) throw new Refusal("ONLY_INNER_CONTROLS", { element });
  if (contains(cover, el) && !matches(cover, ":modal")) throw new Refusal("ELEMENT_UNREACHABLE", { element });
  throw new Refusal("ELEMENT_COVERED", { element, cover: mentionCover(cover, el) });
}

/** Converts a point in a frame's viewport to this document's viewport, allowing for zoom and transforms.
 * @param {HTMLElement} frame @param {Point} point in the frame's own viewport */
export function frameToParentPoint(frame, { x, y }) {
  const box = frame.getBoundingClientRect();
  const style = getComputedStyle(frame);
  const [left, top] = [
    frame.clientLeft + parseFloat(style.paddingLeft),
    frame.clientTop + parseFloat(style.paddingTop),
  ];
  // The frame's centre stays the centre of its bounding box under any affine transform.
  let matrix = new DOMMatrix().scale(frame.currentCSSZoom ?? 1);
  for (let /** @type {Element | null} */ el = frame; el; el = parentOf(el)) {
    const { transform, scale, rotate } = getComputedStyle(el);
    const rotation = rotate === "none" || rotate.includes(" ") ? "" : `rotate(${rotate})`;
    const scaling = scale === "none" ? "" : `scale(${scale.split(" ").slice(0, 2)})`;
    const { a, b, c, d } = new DOMMatrix(
      `${rotation} ${scaling} ${transform === "none" ? "" : transform}`.trim(),
    );
    matrix = new DOMMatrix([a, b, c, d, 0, 0]).multiply(matrix);
  }
  const offset = matrix.transformPoint({
    x: left + x - frame.offsetWidth / 2,
    y: top + y - frame.offsetHeight / 2,
  });
  return { x: box.x + box.width / 2 + offset.x, y: box.y + box.height / 2 + offset.y };
}

/** Converts a point inside a frame to this document's viewport, and scrolls to it if necessary. Throws if the
 * frame is hidden or covered there.
 * @param {HTMLElement} frame @param {Point} inner
 * @param {string} element the target's description, for errors */
export function aimThrough(frame, inner, element) {
  let point = frameToParentPoint(frame, inner);
  const scrolled = elementAt(point) !== frame;
  for (let outer = parentOf(frame); outer && elementAt(point) !== frame; outer = parentOf(outer)) {
    const isPage = outer === document.documentElement;
    const view = isPage ? new DOMRect(0, 0, innerWidth, innerHeight) : outer.getBoundingClientRect();
    const [left, top] = [point.x - view.x - view.width / 2, point.y - view.y - view.height / 2];
    (isPage ? window : outer).scrollBy({ left, top, behavior: "instant" });
    point = frameToParentPoint(frame, inner);
  }
  const hit = elementAt(point);
  if (hit === frame) return { ...point, scrolled };
  if (!hit || !isVisible(frame)) throw new Refusal("ELEMENT_HIDDEN", { element });
  throw new Refusal("ELEMENT_COVERED", { element, cover: mentionCover(hit, frame) });
}

/** Returns an element and a point to hover over: `el` if it is visible, or else the nearest visible ancestor,
 * such as a row that shows `el` only on hover.
 * @param {Element} el @param {string} text */
export function hoverPoint(el, text) {
  const textRange = textRangeToPress(el, text);
  const onText = textRange && findHitPointOnText(el, textRange, true);
  if (onText) return { el, point: onText };
  for (let /** @type {Element | null} */ at = el; at && !isWholePage(at); at = parentOf(at)) {
    const { right, left, height } = Element.prototype.getBoundingClientRect.call(at);
    if (height > innerHeight) break;
    if (!height || right + scrollX < 0 || left > 2 * innerWidth || !isVisible(at)) continue;
    const seen = findHitPoint(at, [at], true).point;
    if (!seen) at.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
    const point = seen ?? findHitPoint(at, [at], true).point;
    if (point) return { el: at, point: { ...point, scrolled: !seen } };
  }
  return null;
}

/** Returns the middle of `el`, or of the text in it that a name has matched. Returns null if that is out of
 * view.
 * @param {Element} el @param {string} text */
export function middleOf(el, text) {
  const textRange = textRangeToPress(el, text, true);
  return (textRange ? pointsIn([...textRange.getClientRects()]) : pointsOn(el)).next().value ?? null;
}

/** Scrolls an element into view, and with it the text in it that a name has matched.
 * @param {Element} el @param {string} text */
export function revealText(el, text) {
  el.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
  const textRange = textRangeToPress(el, text);
  if (textRange) findHitPointOnText(el, textRange, true);
}
