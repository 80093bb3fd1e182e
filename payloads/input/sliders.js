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
import { pointsOn, surfacesOf } from "./aim.js";

const STEPPED = "[role=slider], [role=spinbutton]";
const RADIO = "input[type=radio], [role=radio]";
const RATING_WORD = /star|rating|(?<![a-z])rate/i;
const MAX_STARS = 21;

/** @param {Element} el */
const boxOf = (el) => el.getBoundingClientRect();

/** @param {Element} el */
export function isStepped(el) {
  return matches(el, STEPPED) && !matches(el, "input, :read-write");
}

/** @param {Element} el @param {string} wanted @returns {Api.SliderState} */
export function sliderState(el, wanted) {
  const isSlider = el.role === "slider";
  const text = el.ariaValueText ?? "";
  const now = parseFloat(el.ariaValueNow ?? (text || el.textContent));
  const vertical = el.ariaOrientation === "vertical";
  /** @param {Element} one */
  function isTrack(one) {
    const { width, height } = boxOf(one);
    return vertical ? height > 3 * width && height > 40 : width > 3 * height && width > 40;
  }
  const track = isSlider ? closest(el, (one) => isTrack(one) || one === document.body) : null;
  const box = track && track !== document.body ? boxOf(track) : null;
  const middle = { x: boxOf(el).x + boxOf(el).width / 2, y: boxOf(el).y + boxOf(el).height / 2 };
  const ends = !box
    ? []
    : vertical
      ? [box.bottom, box.top].map((y) => ({ ...middle, y }))
      : [box.left, box.right].map((x) => ({ ...middle, x }));
  return {
    now: Number.isNaN(now) ? null : now,
    text,
    hasText: !!text && sameText(text, wanted),
    // ARIA gives a slider these bounds unless it declares others.
    min: ariaBound(el, "min") ?? (isSlider ? 0 : null),
    max: ariaBound(el, "max") ?? (isSlider && !(now > 100) ? 100 : null),
    track: !vertical && styleOf(el).direction === "rtl" ? ends.reverse() : ends,
  };
}

/** @param {Element} el */
export function isBehindPeer(el) {
  const point = pointsOn(el).next().value;
  return !!point && !!closest(elementAt(point), (hit) => hit.role === "slider");
}

/** Says whether it took the focus. @param {HTMLElement} el */
export function takeFocus(el) {
  el.focus();
  return contains(el, focusedElement());
}

/** The number that a radio stands for, by its name or its value, or NaN. @param {Element} radio */
function scoreOf(radio) {
  const name = accessibleName(radio, true);
  const given = /^\D*(\d+(?:\.\d+)?)/.exec(name)?.[1] ?? radio.getAttribute("value");
  return given ? Number(given) : NaN;
}

/** The stars of the rating that an element is, labels or is a star of, each with its score. None if it is no rating.
 * @param {Element} given @returns {{el: Element, score: number}[]} */
function starsOf(given) {
  // A label may be for a rating that is no field to the browser.
  const [el = given] = given.localName === "label" ? referenced(given, "for") : [];
  const group = matches(el, RADIO) ? closest(el, (outer) => outer.querySelectorAll(RADIO).length > 2) : el;
  if (!group || group.querySelectorAll("*").length > 20 * MAX_STARS) return [];
  const radios = [...group.querySelectorAll(RADIO)];
  let row = group;
  while (row.childElementCount === 1 && row.firstElementChild) row = row.firstElementChild;
  const stars = radios.length ? radios : [...row.children].filter((one) => boxOf(one).width > 0);
  const markup = [group, parentOf(group), ...group.querySelectorAll("*")].map(
    (one) => `${one?.getAttribute("class")} ${one?.ariaLabel}`,
  );
  const isRating =
    /[★☆⭐✩✭♥♡]/.test(group.textContent) ||
    RATING_WORD.test(`${markup.join(" ")} ${radios.map((one) => accessibleName(one, true))}`);
  if (!isRating || stars.length < 3 || stars.length > MAX_STARS) return [];
  const scored = radios
    .map((one) => ({ el: one, score: scoreOf(one) }))
    .filter(({ score }) => !Number.isNaN(score));
  if (new Set(scored.map(({ score }) => score)).size >= Math.max(3, radios.length - 1)) return scored;
  const areAlike = stars.every((one) => one.localName === stars[0].localName && !WORDY.test(one.textContent));
  if (!areAlike) return [];
  /** A style may draw them in the reverse of their order in the markup. @param {Element} one */
  const place = (one) =>
    boxOf(surfacesOf(one).at(-1) ?? one).left *
    (styleOf(parentOf(group) ?? group).direction === "rtl" ? -1 : 1);
  return stars.sort((one, other) => place(one) - place(other)).map((one, at) => ({ el: one, score: at + 1 }));
}

/** @param {Element} el */
export function isRating(el) {
  return !matches(el, "form, body") && starsOf(el).length > 0;
}

/** @param {Element} el @param {string} text @returns {Api.Rating} */
export function ratingOf(el, text) {
  const stars = starsOf(el);
  const wanted = stars.find(({ score }) => text.trim() && score === parseFloat(text));
  if (!wanted) {
    const scores = stars.map(({ score }) => score).sort((a, b) => a - b);
    throw new Refusal("BAD_VALUE", { element: mention(el).text, format: scores.join(", ") });
  }
  // Some ratings mark every star up to the chosen one.
  const marked = stars.filter((one) => checkedState(one.el) === true).map(({ score }) => score);
  const hasStates = stars.every((one) => matches(one.el, `${RADIO}, [aria-checked], [aria-pressed]`));
  return {
    star: mention(wanted.el).element[0],
    score: wanted.score,
    isNative: wanted.el instanceof HTMLInputElement,
    best: Math.max(...stars.map(({ score }) => score)),
    isChosen: hasStates ? Math.max(...marked) === wanted.score : null,
  };
}
