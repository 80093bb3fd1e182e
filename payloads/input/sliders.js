// Reads ARIA sliders, spin buttons and star ratings, which the broker sets by keys and by the pointer.
import {
  closest,
  contains,
  elementAt,
  focusedElement,
  matches,
  parentOf,
  referenced,
  styleOf,
} from "../dom/flat_tree.js";
import { Refusal } from "../dom/store.js";
import { accessibleName } from "../semantics/names.js";
import { ariaBound, checkedState } from "../semantics/states.js";
import { mention } from "../snapshot/mention.js";
import { sameText } from "../text/folding.js";
import { WORDY } from "../text/grammar.js";
import { pointsOn, clickTargetsOf } from "./aim.js";

const STEPPED = "[role=slider], [role=spinbutton]";
const RADIO = "input[type=radio], [role=radio]";
const RATING_WORD = /star|rating|(?<![a-z])rate/i;
const MAX_STARS = 21;

/** @param {Element} el */
const boxOf = (el) => el.getBoundingClientRect();

/** Returns whether `el` is an ARIA slider or spin button that takes no typed text. @param {Element} el */
export function isStepped(el) {
  return matches(el, STEPPED) && !matches(el, "input, :read-write");
}

/** Returns whether an element floats over the page while a text field elsewhere has the focus. Such a popup
 * often closes when its field loses the focus. @param {Element} el */
function isInFieldsPopup(el) {
  const field = focusedElement();
  if (!field || !matches(field, "input, textarea, [role=combobox]")) return false;
  const popup = closest(el, (outer) => /absolute|fixed/.test(styleOf(outer).position));
  return !!popup && !contains(popup, field);
}

/** Returns the value and bounds of a slider or spin button, and the two ends of a slider's track. `hasText`
 * says whether its `aria-valuetext` is `wanted`.
 * @param {Element} el @param {string} wanted @returns {Api.SliderState} */
export function sliderState(el, wanted) {
  const isSlider = el.role === "slider";
  const text = el.ariaValueText ?? "";
  const now = parseFloat(el.ariaValueNow ?? (text || el.textContent));
  const vertical = el.ariaOrientation === "vertical";
  /** Returns whether an element is long and thin enough to be the slider's track.
   * @param {Element} element */
  function isTrack(element) {
    const { width, height } = boxOf(element);
    return vertical ? height > 3 * width && height > 40 : width > 3 * height && width > 40;
  }
  const track = isSlider ? closest(el, (element) => isTrack(element) || element === document.body) : null;
  const box = track && track !== document.body ? boxOf(track) : null;
  const middle = { x: boxOf(el).x + boxOf(el).width / 2, y: boxOf(el).y + boxOf(el).height / 2 };
  /** @type {Point[]} */
  let ends = [];
  if (box && vertical) ends = [box.bottom, box.top].map((y) => ({ ...middle, y }));
  else if (box) ends = [box.left, box.right].map((x) => ({ ...middle, x }));
  return {
    now: Number.isNaN(now) ? null : now,
    text,
    hasText: !!text && sameText(text, wanted),
    // ARIA gives a slider these bounds unless it declares others.
    min: ariaBound(el, "min") ?? (isSlider ? 0 : null),
    max: ariaBound(el, "max") ?? (isSlider && !(now > 100) ? 100 : null),
    track: !vertical && styleOf(el).direction === "rtl" ? ends.reverse() : ends,
    takesKeys: contains(el, focusedElement()) || /** @type {HTMLElement} */ (el).tabIndex >= 0,
    isInFieldsPopup: !!track && !!box && isInFieldsPopup(track),
  };
}

/** Returns whether a slider's thumb is what a pointer hits at the middle of `el`, as when two thumbs
 * overlap.
 * @param {Element} el */
export function isThumbCovered(el) {
  const point = pointsOn(el).next().value;
  return !!point && !!closest(elementAt(point), (hit) => hit.role === "slider");
}

/** Focuses `el`, and returns whether it took the focus. @param {HTMLElement} el */
export function takeFocus(el) {
  el.focus();
  return contains(el, focusedElement());
}

/** Returns the number in a radio's name, or else in its value, or NaN. @param {Element} radio */
function scoreOf(radio) {
  const name = accessibleName(radio, true);
  const given = /^\D*(\d+(?:\.\d+)?)/.exec(name)?.[1] ?? radio.getAttribute("value");
  return given ? Number(given) : NaN;
}

/** Returns the stars, each with its score, of the rating that an element is, labels or belongs to. Returns
 * none if it is not a rating.
 * @param {Element} given @returns {{el: Element, score: number}[]} */
function starsOf(given) {
  // A label's `for` may name a custom rating, which the browser does not link to the label, so follow it
  // here.
  const [el = given] = given.localName === "label" ? referenced(given, "for") : [];
  const group = matches(el, RADIO) ? closest(el, (outer) => outer.querySelectorAll(RADIO).length > 2) : el;
  if (!group || group.querySelectorAll("*").length > 20 * MAX_STARS) return [];
  const radios = [...group.querySelectorAll(RADIO)];
  let row = group;
  while (row.childElementCount === 1 && row.firstElementChild) row = row.firstElementChild;
  const stars = radios.length ? radios : [...row.children].filter((item) => boxOf(item).width > 0);
  const markup = [group, parentOf(group), ...group.querySelectorAll("*")].map(
    (item) => `${item?.getAttribute("class")} ${item?.ariaLabel}`,
  );
  const isRating =
    /[★☆⭐✩✭♥♡]/.test(group.textContent) ||
    RATING_WORD.test(`${markup.join(" ")} ${radios.map((item) => accessibleName(item, true))}`);
  if (!isRating || stars.length < 3 || stars.length > MAX_STARS) return [];
  const scored = radios
    .map((item) => ({ el: item, score: scoreOf(item) }))
    .filter(({ score }) => !Number.isNaN(score));
  // Use the radios' own scores if nearly all have distinct ones. Otherwise number the stars by position.
  if (new Set(scored.map(({ score }) => score)).size >= Math.max(3, radios.length - 1)) return scored;
  const areAlike = stars.every(
    (item) => item.localName === stars[0].localName && !WORDY.test(item.textContent),
  );
  if (!areAlike) return [];
  /** Returns a star's position along the row. A style may draw the stars in the reverse of their order in the
   * markup.
   * @param {Element} item */
  const positionOf = (item) =>
    boxOf(clickTargetsOf(item).at(-1) ?? item).left *
    (styleOf(parentOf(group) ?? group).direction === "rtl" ? -1 : 1);
  return stars.sort((a, b) => positionOf(a) - positionOf(b)).map((item, at) => ({ el: item, score: at + 1 }));
}

/** Returns whether `el` is a star rating, its label, or one of its radios. @param {Element} el */
export function isRating(el) {
  return !matches(el, "form, body") && starsOf(el).length > 0;
}

/** Returns the star that has the score in `text`, and whether it is chosen already. Throws if no star has
 * that score.
 * @param {Element} el @param {string} text @returns {Api.Rating} */
export function ratingOf(el, text) {
  const stars = starsOf(el);
  const wanted = stars.find(({ score }) => text.trim() && score === parseFloat(text));
  if (!wanted) {
    const scores = stars.map(({ score }) => score).sort((a, b) => a - b);
    throw new Refusal("BAD_VALUE", { element: mention(el).text, format: scores.join(", ") });
  }
  // Some ratings mark every star up to the chosen one.
  const marked = stars.filter((star) => checkedState(star.el) === true).map(({ score }) => score);
  const hasStates = stars.every((star) => matches(star.el, `${RADIO}, [aria-checked], [aria-pressed]`));
  return {
    star: mention(wanted.el).element[0],
    score: wanted.score,
    isNative: wanted.el instanceof HTMLInputElement,
    best: Math.max(...stars.map(({ score }) => score)),
    isChosen: hasStates ? Math.max(...marked) === wanted.score : null,
  };
}
