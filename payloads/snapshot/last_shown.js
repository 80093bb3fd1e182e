// What the caller last saw of this document, for `*` and for the changes after an action.
import { store } from "../dom/store.js";
import { controlsIn, controlsOf } from "../text/parts.js";
import { pageWasShown } from "./brief_text.js";

/** @typedef {{reading: Reading, version: number, title: string, elements: Set<Element> | null}} Sighting */

/** The page's last sighting outlasts a modal's, to compare with when the modal closes. */
export const memory = {
  /** @type {Sighting | null} */
  last: null,
  /** @type {Sighting | null} */
  page: null,
};

/** An outcome has given the caller this control's new state, so the changes need not.
 * @param {Control} now */
export function rememberState(now) {
  for (const line of memory.last?.reading.lines ?? []) {
    const before = line.sources.includes(now.el) && controlsOf(line).find(({ el }) => el === now.el);
    if (!before) continue;
    before.states = now.states;
    line.key = null;
  }
}

/** What a line says, whatever its numbers. @param {Line} line */
export function keyOf(line) {
  if (line.key !== null) return line.key;
  let key = line.lead;
  for (const part of line.parts) {
    if (typeof part === "string") key += `${part}\0`;
    else if (!part) key += "|";
    else key += `<${part.kind} ${part.states}>${part.name}\0`;
  }
  return (line.key = key);
}

/** @param {Line[]} lines */
export function digestOf(lines) {
  let hash = 0;
  for (const key of lines.map(keyOf))
    for (let at = 0; at < key.length; at++) hash = (Math.imul(hash, 31) + key.charCodeAt(at)) | 0;
  return hash;
}

/** @param {Reading} reading */
export function remember(reading) {
  pageWasShown(() => reading.lines.map(keyOf).join(" "));
  memory.last = { reading, version: store.version, title: document.title, elements: null };
  if (!reading.modal) memory.page = memory.last;
}

/** Whether `el` was one of the controls of a sighting. @param {Sighting} sighting @param {Element} el */
export function wasIn(sighting, el) {
  sighting.elements ??= new Set(controlsIn(sighting.reading.lines).map((control) => control.el));
  return sighting.elements.has(el);
}

/** A test for whether an element has appeared since the page was last shown. */
export function noveltyTest() {
  const sightings = [...new Set([memory.last, memory.page])].filter((sighting) => sighting !== null);
  /** @param {Element} el */
  return (el) => sightings.length > 0 && !sightings.some((sighting) => wasIn(sighting, el));
}
