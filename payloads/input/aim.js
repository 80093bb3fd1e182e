// Finds a point at which a pointer really hits an element.
import { matters } from "../diff/settle.js";
import { animations } from "../dom/activity.js";
import { closest, contains, elementAt, matches, nextFrame, parentOf } from "../dom/flat_tree.js";
import { pending } from "../dom/main_world_link.js";
import { PRESS, Refusal, store } from "../dom/store.js";
import { labelOver } from "../dom/svg_shapes.js";
import { isVisible } from "../dom/visibility.js";
import { rangeOfText, textNodesIn } from "../matching/pieces.js";
import { isWholePage } from "../refs/records.js";
import { INTERACTIVE } from "../semantics/kinds.js";
import { standInsFor } from "../semantics/labels.js";
import { isDisabled } from "../semantics/states.js";
import { mention, mentionCover } from "../snapshot/mention.js";
import { sameText } from "../text/folding.js";
import { WORDY } from "../text/grammar.js";

// About the longest that a press takes to arrive, once it has been aimed.
const PRESS_MS = 150;
// Fractions of a box, from its middle outwards.
const SPREAD = [0.5, 0.3, 0.7, 0.12, 0.88, 0.03, 0.97];
/** @type {ScrollLogicalPosition[]} */
const ALIGNMENTS = ["center", "end", "start"];

/** Points of `el` that are in the viewport, the most natural first. @param {Element} el */
export function* pointsOn(el) {
  yield* pointsInBoxes(el);
  if (el instanceof SVGElement) yield* pointsOnStrokes(el);
}

/** A shape with no fill can be hit only on its line. @param {Element} el */
function* pointsOnStrokes(el) {
  const shapes = [el, ...el.querySelectorAll("*")].filter((part) => part instanceof SVGGeometryElement);
  for (const shape of shapes.filter((one) => one.checkVisibility()).slice(0, 20)) {
    const [length, matrix] = [shape.getTotalLength(), shape.getScreenCTM()];
    for (const share of length && matrix ? SPREAD : []) {
      const { x, y } = shape.getPointAtLength(length * share).matrixTransform(matrix ?? undefined);
      if (x >= 0 && y >= 0 && x < innerWidth && y < innerHeight) yield { x, y };
    }
  }
}

/** @param {Element} el */
function* pointsInBoxes(el) {
  let boxes = [...Element.prototype.getClientRects.call(el)].filter((box) => box.width && box.height);
  if (el instanceof HTMLAreaElement) boxes = areaBoxes(el);
  if (!boxes.length) {
    // It has no box of its own, but its content has.
    const range = new Range();
    range.selectNodeContents(el);
    boxes = [...range.getClientRects()];
  }
  yield* pointsIn(boxes);
}

/** @param {DOMRect[]} boxes */
function* pointsIn(boxes) {
  for (const box of boxes.slice(0, 20)) {
    const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
    const width = Math.min(box.right, innerWidth) - left;
    const height = Math.min(box.bottom, innerHeight) - top;
    if (width < 1 || height < 1) continue;
    for (const down of SPREAD) {
      for (const across of SPREAD) yield { x: left + width * across, y: top + height * down };
    }
  }
}

/** @param {HTMLAreaElement} area */
function imageOf(area) {
  return /** @type {Document} */ (area.getRootNode()).querySelector(
    `img[usemap="#${CSS.escape(area.closest("map")?.name ?? "")}"]`,
  );
}

/** @param {HTMLAreaElement} area */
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

/** What a person would press to use `el`: itself, or a label that stands in for it.
 * @param {Element} el */
export function surfacesOf(el) {
  const drawn = el instanceof HTMLAreaElement ? imageOf(el) : el;
  const boxless = getComputedStyle(el).display === "contents";
  const standIn = el instanceof HTMLInputElement || el instanceof HTMLSelectElement;
  const shown = !!drawn && Element.prototype.checkVisibility.call(drawn, { visibilityProperty: true });
  const own = boxless || (shown && (standIn || isVisible(drawn) || revealsOnHover(drawn)));
  return [...(own ? [el] : []), ...standInsFor(el).filter(isVisible)];
}

/** Something made transparent may show once the pointer is there. @param {Element} el */
function revealsOnHover(el) {
  return !!closest(
    el,
    (outer) =>
      getComputedStyle(outer).opacity === "0" &&
      /opacity|all/.test(getComputedStyle(outer).transitionProperty),
  );
}

/** @param {Element} a @param {Element} b */
function aboutAsLarge(a, b) {
  const [inner, outer] = [a.getBoundingClientRect(), b.getBoundingClientRect()];
  return inner.width * inner.height >= 0.8 * outer.width * outer.height;
}

/** Whether `shape` is what the label of a diagram's node is drawn on.
 * @param {Element} shape @param {Element} node */
function isBodyOf(shape, node) {
  return shape.parentElement === node && !!labelOver(shape);
}

/** Whether `hit` is a placeholder or ornament that is drawn over a field as part of it.
 * @param {Element} hit @param {Element} field */
function decorates(hit, field) {
  if (
    !matches(field, "input, select, textarea") ||
    closest(hit, (el) => matches(el, INTERACTIVE) && !contains(el, field))
  ) {
    return false;
  }
  let wrapper = parentOf(field);
  for (let level = 0; wrapper && level < 3; level++, wrapper = parentOf(wrapper)) {
    if (wrapper.querySelectorAll("input:not([type=hidden]), select, textarea").length > 1) return false;
    if (wrapper.getBoundingClientRect().height > field.getBoundingClientRect().height + 40) return false;
    if (contains(wrapper, hit))
      return !closest(hit, (el) => !contains(el, field) && getComputedStyle(el).position === "fixed");
  }
  return false;
}

/** Whether pressing `hit` uses `el`, rather than another control inside or over it.
 * @param {Element | null} hit @param {Element} el @param {boolean} anyPart whether a control
 * inside it will do */
export function reaches(hit, el, anyPart) {
  if (!hit) return false;
  const surface = [el, ...standInsFor(el)].find((candidate) => contains(candidate, hit));
  if (!surface) return decorates(hit, el);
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
    aboutAsLarge(inner, surface) ||
    isBodyOf(inner, surface)
  );
}

/** @param {Element} el @param {Element[]} surfaces @param {boolean} anyPart */
function search(el, surfaces, anyPart) {
  /** @type {Element | null} */
  let cover = null;
  /** @type {Point | null} */
  let indirect = null;
  for (const surface of surfaces) {
    for (const point of pointsOn(surface)) {
      const hit = elementAt(point);
      if (!reaches(hit, el, anyPart)) cover ??= hit;
      else if (contains(surface, hit)) return { point, cover: null };
      else indirect ??= point;
    }
  }
  return { point: indirect, cover };
}

/** The text of an element on which a press should land: the one that a name has matched, or the
 * title of a tree item, whose other parts do other things. @param {Element} el @param {string} text
 * @param {boolean} unlessWhole whether an element that shows nothing else is taken by its middle */
function spotOn(el, text, unlessWhole = false) {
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

/** The element of that text, if the middle of `el` is some other part of it.
 * @param {Element} el @param {string} text */
export function pressedPart(el, text) {
  const spot = matches(el, "a, button, summary, [role=button], [role=tab]") ? null : spotOn(el, text);
  const holder = spot && closest(spot.commonAncestorContainer, () => true);
  if (!holder || !contains(el, holder)) return el;
  const [whole, part] = [el.getBoundingClientRect(), holder.getBoundingClientRect()];
  return isWithin(holder, { x: whole.x + whole.width / 2 - part.x, y: whole.y + whole.height / 2 - part.y })
    ? el
    : holder;
}

/** A point of a text that a press would reach, if it has one. It scrolls there if need be.
 * @param {Element} el @param {Range} spot @param {boolean} anyPart */
function searchText(el, spot, anyPart) {
  const find = () =>
    pointsIn([...spot.getClientRects()]).find((point) => {
      const hit = elementAt(point);
      return contains(el, hit) && reaches(hit, el, anyPart);
    });
  let point = find();
  if (point) return { ...point, scrolled: false };
  const holder = closest(spot.startContainer, () => true);
  const { y } = spot.getBoundingClientRect();
  holder?.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
  // The text may be a small part of a tall element.
  for (let pane = holder; pane && !(point = find()); pane = parentOf(pane)) {
    const isPage = pane === document.documentElement;
    const view = isPage ? new DOMRect(0, 0, innerWidth, innerHeight) : pane.getBoundingClientRect();
    const { top, bottom } = spot.getBoundingClientRect();
    if (top < view.top || bottom > view.bottom)
      (isPage ? window : pane).scrollBy({ top: top - view.y - view.height / 2, behavior: "instant" });
  }
  point ??= find();
  return point && { ...point, scrolled: y !== spot.getBoundingClientRect().y };
}

/** Those that are running on it, or on what holds it. @param {Element} el */
function animationsOf(el) {
  return animations().filter(
    ({ playState, effect }) =>
      playState === "running" &&
      effect instanceof KeyframeEffect &&
      effect.target &&
      contains(effect.target, el),
  );
}

/** Whether it is at rest, or drifts so slowly that a person would not wait for it to stop.
 * @param {Element} el */
async function isStill(el) {
  const [before, began] = [el.getBoundingClientRect(), performance.now()];
  await nextFrame();
  await nextFrame();
  const after = el.getBoundingClientRect();
  const across = Math.abs(before.x + before.width / 2 - after.x - after.width / 2);
  const down = Math.abs(before.y + before.height / 2 - after.y - after.height / 2);
  if (across + down < 1) return true;
  const stopsSoon = animationsOf(el).some(matters);
  const ahead = PRESS_MS / Math.max(performance.now() - began, 16);
  return !stopsSoon && across * ahead < after.width / 2 && down * ahead < after.height / 2;
}

/** Null if the point is out of view. @param {Element} el @param {Point} offset @param {boolean} scroll */
export function pointFromCorner(el, offset, scroll) {
  const now = () => {
    const corner = Element.prototype.getBoundingClientRect.call(el);
    return { x: corner.x + offset.x, y: corner.y + offset.y };
  };
  const shows = () => (isWithin(el, offset) ? contains(el, elementAt(now())) : !!elementAt(now()));
  if (scroll && !shows()) el.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
  for (let pane = parentOf(el); pane && scroll && !shows(); pane = parentOf(pane)) {
    const page = pane === document.documentElement;
    const view = page ? new DOMRect(0, 0, innerWidth, innerHeight) : pane.getBoundingClientRect();
    const [left, top] = [now().x - view.x - view.width / 2, now().y - view.y - view.height / 2];
    (page ? window : pane).scrollBy({ left, top, behavior: "instant" });
  }
  return elementAt(now()) ? now() : null;
}

/** @param {Element} el @param {Point} offset */
export function isWithin(el, { x, y }) {
  const { width, height } = Element.prototype.getBoundingClientRect.call(el);
  return x >= 0 && y >= 0 && x < width && y < height;
}

/** @param {Element} el @param {Point} offset @param {string} element */
function aimFromCorner(el, offset, element) {
  const [before, point] = [pointFromCorner(el, offset, false), pointFromCorner(el, offset, true)];
  const hit = point && elementAt(point);
  if (!hit) throw new Refusal("OUTSIDE_VIEWPORT", { x: `${element} @${offset.x}`, y: offset.y });
  if (isWithin(el, offset) && !reaches(hit, el, true))
    throw new Refusal("ELEMENT_COVERED", { element, cover: mentionCover(hit, el) });
  return { ...point, scrolled: before?.x !== point.x || before.y !== point.y };
}

/** Scrolls `el` into view if need be, and finds where to press it.
 * @param {Element} el @param {Api.Needs} needs @param {boolean} still whether it must be at rest */
export async function aim(el, { mayBeDisabled, anyPart = false, offset, text = "", byMiddle }, still = true) {
  const element = mention(el).text;
  const surfaces = surfacesOf(el);
  if (!surfaces.length) throw new Refusal("ELEMENT_HIDDEN", { element });
  if (!mayBeDisabled && isDisabled(el)) throw new Refusal("ELEMENT_DISABLED", { element });
  if (still && (pending().lively || animationsOf(el).length) && !(await isStill(el)))
    throw new Refusal("ELEMENT_MOVING", { element });
  if (offset) return aimFromCorner(el, offset, element);
  const spot = surfaces[0] === el ? spotOn(el, text, byMiddle) : null;
  const onText = spot && searchText(el, spot, anyPart);
  if (onText) return onText;
  // The blank part of a button does what its label does, but that of a plain box may not.
  if (spot && !matches(el, INTERACTIVE) && store.entryOf.get(el)?.kind === el.localName) {
    const [point] = pointsIn([...spot.getClientRects()]);
    const cover = point && elementAt(point);
    if (cover && !contains(cover, el))
      throw new Refusal("ELEMENT_COVERED", { element, cover: mentionCover(cover, el) });
  }
  let found = search(el, surfaces, anyPart);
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
      const next = search(el, surfaces, anyPart);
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

/** @param {HTMLElement} frame @param {Point} point in the frame's own viewport */
export function project(frame, { x, y }) {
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
    const turned = rotate === "none" || rotate.includes(" ") ? "" : `rotate(${rotate})`;
    const scaled = scale === "none" ? "" : `scale(${scale.split(" ").slice(0, 2)})`;
    const { a, b, c, d } = new DOMMatrix(
      `${turned} ${scaled} ${transform === "none" ? "" : transform}`.trim(),
    );
    matrix = new DOMMatrix([a, b, c, d, 0, 0]).multiply(matrix);
  }
  const offset = matrix.transformPoint({
    x: left + x - frame.offsetWidth / 2,
    y: top + y - frame.offsetHeight / 2,
  });
  return { x: box.x + box.width / 2 + offset.x, y: box.y + box.height / 2 + offset.y };
}

/** Carries a point out of a frame into this document, scrolling to it if need be.
 * @param {HTMLElement} frame @param {Point} inner @param {string} element what is being aimed at */
export function aimThrough(frame, inner, element) {
  let point = project(frame, inner);
  const scrolled = elementAt(point) !== frame;
  for (let outer = parentOf(frame); outer && elementAt(point) !== frame; outer = parentOf(outer)) {
    const page = outer === document.documentElement;
    const view = page ? new DOMRect(0, 0, innerWidth, innerHeight) : outer.getBoundingClientRect();
    const [left, top] = [point.x - view.x - view.width / 2, point.y - view.y - view.height / 2];
    (page ? window : outer).scrollBy({ left, top, behavior: "instant" });
    point = project(frame, inner);
  }
  const hit = elementAt(point);
  if (hit === frame) return { ...point, scrolled };
  if (!hit || !isVisible(frame)) throw new Refusal("ELEMENT_HIDDEN", { element });
  throw new Refusal("ELEMENT_COVERED", { element, cover: mentionCover(hit, frame) });
}

/** A point at which the pointer is over an element, or else over the row that hides it until then.
 * @param {Element} el @param {string} text */
export function hoverPoint(el, text) {
  const spot = spotOn(el, text);
  const onText = spot && searchText(el, spot, true);
  if (onText) return { el, point: onText };
  for (let /** @type {Element | null} */ at = el; at && !isWholePage(at); at = parentOf(at)) {
    const { right, left, height } = Element.prototype.getBoundingClientRect.call(at);
    if (height > innerHeight) break;
    if (!height || right + scrollX < 0 || left > 2 * innerWidth || !isVisible(at)) continue;
    const seen = search(at, [at], true).point;
    if (!seen) at.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
    const point = seen ?? search(at, [at], true).point;
    if (point) return { el: at, point: { ...point, scrolled: !seen } };
  }
  return null;
}

/** The middle of an element, or of the text in it that a name has matched, if that is in view.
 * @param {Element} el @param {string} text */
export function middleOf(el, text) {
  const spot = spotOn(el, text, true);
  return (spot ? pointsIn([...spot.getClientRects()]) : pointsOn(el)).next().value ?? null;
}

/** Scrolls an element into view, and with it the text in it that a name has matched.
 * @param {Element} el @param {string} text */
export function revealText(el, text) {
  el.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
  const spot = spotOn(el, text);
  if (spot) searchText(el, spot, true);
}
