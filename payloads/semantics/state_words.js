// Reads the words by which a page's own markup says that a control is on or off.
import { WORDY } from "../text/grammar.js";
import { splitWords } from "./identifier_words.js";

/** A switch may show this on its track. */
const STATE_TEXT = /^\s*(?:(?:on|off|yes|no)\s*){1,2}$/i;
const ON = /^(?:on|checked|ticked|active|selected|enabled)$/;
const OFF = /^(?:off|unchecked|unticked|inactive|unselected)$/;
// A class such as Tailwind's `peer-checked:flex` is present in either state, so it is ignored.
const CONDITIONAL_CLASS = /[:[]/;

/** Returns whether an element has text other than a word for its state, such as "On". @param {Element} el */
export function hasLabel({ textContent }) {
  return WORDY.test(textContent) && !STATE_TEXT.test(textContent);
}

/** Returns a toggle's text, without the word or the sign that shows its state. @param {string} text */
export function withoutState(text) {
  return STATE_TEXT.test(text) ? "" : text.replace(/^[✓✔☐☑]\ufe0f?\s*/u, "");
}

/** Returns the words of each of these elements' classes. @param {Element[]} parts */
export function classWordsOf(...parts) {
  return parts.flatMap(({ classList }) =>
    [...classList].filter((name) => !CONDITIONAL_CLASS.test(name)).map(splitWords),
  );
}

/** Returns the words for a state in an element's classes and data attributes. @param {Element} el */
export function stateWordsOf(el) {
  const words = classWordsOf(el).flatMap((classWords) =>
    classWords.at(-2) === "not" ? [] : classWords.slice(-1),
  );
  for (const { name, value } of el.attributes) {
    const key = name.startsWith("data-") ? name.slice(5) : "";
    const isDenied = /^(?:false|0|no|off)$/.test(value);
    if (key === "state") words.push(value);
    else if (key === "checked") words.push(isDenied ? "unchecked" : key);
    else if (ON.test(key)) words.push(isDenied ? "off" : key);
  }
  return words.filter((word) => ON.test(word) || OFF.test(word));
}

/** Returns whether these elements' markup says that they are on, or null if it says neither or both.
 * @param {Element[]} parts */
export function isOnInMarkup(...parts) {
  const words = parts.flatMap(stateWordsOf);
  const [isOn, isOff] = [ON, OFF].map((pattern) => words.some((word) => pattern.test(word)));
  return isOn === isOff ? null : isOn;
}
