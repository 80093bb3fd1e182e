// Reads what a progress bar or a meter shows.
import { tidy } from "../text/grammar.js";
import { ariaName } from "./names.js";
import { ariaBound } from "./states.js";

/** @param {import("../paint/box.js").Box} box */
export function isGauge({ tag, role }) {
  return tag === "progress" || tag === "meter" || role === "progressbar" || role === "meter";
}

/** Returns how full a gauge is, from 0 to 1, or NaN if it only says that something is under way.
 * @param {Element} el */
function fractionOf(el) {
  if (el instanceof HTMLProgressElement) return el.position < 0 ? NaN : el.position;
  if (el instanceof HTMLMeterElement) return (el.value - el.min) / (el.max - el.min || 1);
  const [min, max] = [ariaBound(el, "min") ?? 0, ariaBound(el, "max") ?? 100];
  return (parseFloat(el.ariaValueNow ?? "") - min) / (max - min || 1);
}

/** Returns a gauge's value as text, after its name if nothing on the page gives that. @param {Element} el */
export function gaugeTextOf(el) {
  const fraction = fractionOf(el);
  const value =
    tidy(el.ariaValueText) || (Number.isNaN(fraction) ? "(in progress)" : `${Math.round(100 * fraction)}%`);
  return el.hasAttribute("aria-labelledby") ? value : `${ariaName(el)} ${value}`;
}
