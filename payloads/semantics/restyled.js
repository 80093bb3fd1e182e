// Marks the controls whose appearance has changed since a step acted on them, though their printed text has
// not. An Entry is the record of a control's number, which `store.entryOf` finds by element.
import { parentOf } from "../dom/flat_tree.js";
import { store } from "../dom/store.js";
import { controlsIn } from "../text/parts.js";
import { withTransitionsFinished, elementsIn, pseudoShapesOf, shapeOf } from "./shapes.js";

const PRESSED_KINDS = /^(?:a|button|clickable|icon|checkbox|radio|switch|tab|menuitem|option|treeitem)$/;
const MAX_PARTS = 24;
// A row often has the class that draws the state of its control.
const OUTER_LEVELS = 2;
// These come and go with the pointer and the focus.
const TRANSIENT = /hover|focus|ripple|animat|data-pressed/i;
const LOOK_PROPERTIES =
  `color background-color background-image border-color border-width box-shadow opacity visibility
  display font-weight text-decoration-line transform translate rotate scale left margin-left justify-content
  fill stroke filter content mask-image outline-style`.split(/\s+/);

/** Each control's description, markup and styles just before a step first aimed at it.
 * @type {WeakMap<Entry, {description: string, markup: string, look: string}>} */
const originals = new WeakMap();

/** Returns whether a part lies over the whole control and ignores the pointer, as a ripple does.
 * @param {Element} part @param {Element} el */
function isOverlay(part, el) {
  const { style, width } = shapeOf(part);
  return style.position === "absolute" && style.pointerEvents === "none" && width >= el.clientWidth - 2;
}

/** Returns a control and its first descendants, without overlays. @param {Element} el */
function partsOf(el) {
  const parts = [el];
  for (const part of parts)
    parts.push(
      ...elementsIn(part)
        .slice(0, MAX_PARTS - parts.length)
        .filter((child) => !isOverlay(child, el)),
    );
  return parts;
}

/** Returns a fingerprint of the attributes of a control, its parts and its nearest ancestors.
 * @param {Element} el */
function markupOf(el) {
  const parts = partsOf(el);
  let outer = parentOf(el);
  for (
    let level = 0;
    outer && outer !== document.body && level < OUTER_LEVELS;
    level++, outer = parentOf(outer)
  )
    parts.push(outer);
  const traits = parts.map((part) =>
    Element.prototype.getAttributeNames.call(part).flatMap((name) => {
      if (/^(?:id|tabindex|title|aria-.*)$/.test(name)) return [];
      const value = Element.prototype.getAttribute.call(part, name) ?? "";
      if (name === "class" || name === "style") return value.split(name === "class" ? /\s+/ : /;\s*/);
      return [`${name}=${value}`];
    }),
  );
  return traits.map((own) => own.filter((trait) => trait && !TRANSIENT.test(trait)).sort()).join("\n");
}

/** Returns a fingerprint of the styles and images that draw a control. @param {Element} el */
function lookOf(el) {
  return withTransitionsFinished(el, () =>
    partsOf(el)
      .map(shapeOf)
      .flatMap((shape) => [shape, ...pseudoShapesOf(shape)])
      .map(({ el: part, style }) => [
        ...LOOK_PROPERTIES.map((name) => style.getPropertyValue(name)),
        ...["d", "src", "href"].map((name) => part.getAttribute(name)),
      ])
      .join("\n"),
  );
}

/** Returns a control's kind, name and states as one string. @param {Control} control */
const descriptionOf = ({ kind, name, states }) =>
  `${kind} ${name} ${states.filter(([state]) => state !== "restyled")}`;

/** Notes how a control is drawn, if no step has aimed at it before.
 * @param {Element} el @param {Line[]} lines the page as it was last shown */
export function noteOriginalLook(el, lines) {
  const entry = store.entryOf.get(el);
  if (!entry || originals.has(entry) || !PRESSED_KINDS.test(entry.kind)) return;
  if (el instanceof HTMLInputElement || el instanceof HTMLFormElement) return;
  const control = controlsIn(lines).find((candidate) => candidate.el === el || candidate.entry === entry);
  if (control)
    originals.set(entry, { description: descriptionOf(control), markup: markupOf(el), look: lookOf(el) });
}

/** Adds the state `restyled` to each control that looks different but reads the same. The pointer and the
 * focus change a look too, so its markup must have changed as well.
 * @param {Control[]} controls the controls of a reading, with the entries of their numbers */
export function markRestyled(controls) {
  for (const control of controls) {
    const { el, entry, states } = control;
    const original = entry && originals.get(entry);
    if (!original || original.description !== descriptionOf(control)) continue;
    if (original.markup !== markupOf(el) && original.look !== lookOf(el)) states.push(["restyled", true]);
  }
}
