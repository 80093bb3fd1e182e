// Recognises a switch that is drawn only with styles, by its knob and its track. A Shape is the size and
// style of an element or a pseudo-element.
import { countBorders, fillOf, isColorful } from "./shapes.js";
import { classWordsOf, isOnInMarkup } from "./state_words.js";

/** @typedef {import("./shapes.js").Shape} Shape */

// A knob that is nearer to the middle than this share of its track is at neither end.
const MIN_OFFSET = 0.08;

/** Returns whether a shape has the proportions and the paint of a switch's track. @param {Shape} shape */
function isTrack({ width, height, style }) {
  if (height < 8 || width < 1.4 * height || width > 3.5 * height) return false;
  return !!fillOf(style) || countBorders(style) === 4 || style.backgroundImage !== "none";
}

/** Returns how far the middle of a knob is to the right of its track's, in lengths of the track.
 * @param {Shape} knob @param {Shape} track */
const offsetOf = (knob, track) => (knob.left + knob.width / 2 - track.left) / track.width - 0.5;

/** Returns whether a shape has the size, the fill and the position of a knob on this track.
 * @param {Shape} knob @param {Shape} track */
function isKnobOf(knob, track) {
  const { width, height, style } = knob;
  const fits = height >= 0.5 * track.height && height <= 1.7 * track.height && width <= 0.7 * track.width;
  const isCompact = width >= 0.8 * height && width <= 1.6 * height;
  // In a right-to-left page, styles that were written for left-to-right may push the knob off its track.
  const reach = track.style.direction === "rtl" ? 1 : 0.55;
  return (
    fits &&
    isCompact &&
    Math.abs(offsetOf(knob, track)) <= reach &&
    !!fillOf(style) &&
    style.maskImage === "none"
  );
}

/** Returns whether a switch in a right-to-left page looks on, or null if that is unclear. Many pages that
 * read from the right leave their switches unmirrored, so there the colour of the track counts for more than
 * the place of the knob. @param {Shape} track @param {boolean} isKnobLeft */
function looksOnInRightToLeft(track, isKnobLeft) {
  const fill = fillOf(track.style);
  if (!fill) return isKnobLeft;
  const [red, green, blue, alpha] = fill;
  // Red means off as often as it means on.
  if (isColorful(fill)) return red > 1.5 * Math.max(green, blue) ? null : true;
  // A grey track means off. A black or white one means on if the knob is at the left.
  const isBlackOrWhite = alpha > 0.5 && (green < 60 || green > 240);
  return isKnobLeft && isBlackOrWhite;
}

/** Returns whether the switch in a control is on; null if it has none, or if the signs disagree.
 * @param {Element} el @param {Shape[]} shapes */
export function switchStateIn(el, shapes) {
  for (const track of shapes.filter(isTrack)) {
    const knob = shapes.find((shape) => shape !== track && isKnobOf(shape, track));
    if (!knob) continue;
    // A square bar that is half filled may as well be a gauge.
    const isCalledSwitch = classWordsOf(el, track.el)
      .flat()
      .some((word) => /^(?:switch|toggle)/.test(word));
    if (knob.style.borderRadius === "0px" && !isCalledSwitch && track.el !== el) continue;
    const [offset, markupState] = [offsetOf(knob, track), isOnInMarkup(el, track.el, knob.el)];
    // `markupState` is what classes and data attributes say, or null. It decides if the knob is central.
    if (Math.abs(offset) < MIN_OFFSET) return markupState;
    if (track.style.direction === "rtl") return markupState ?? looksOnInRightToLeft(track, offset < 0);
    // A knob on the right means on. The state is unknown if the markup says the opposite.
    return markupState === offset < 0 ? null : offset > 0;
  }
  return null;
}
