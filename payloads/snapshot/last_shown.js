// What the caller last saw of this document, for `*` and for the changes after an action.
import { store } from "../dom/store.js";
import { FIELDS } from "../semantics/kinds.js";
import { controlsIn, controlsOf } from "../text/parts.js";
import { pageWasShown } from "./brief_text.js";

/** @typedef {{reading: Reading, version: number, title: string, known: Set<Element | Entry | undefined> | null}} Sighting */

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
  const own = store.entryOf.get(now.el);
  for (const line of memory.last?.reading.lines ?? []) {
    const before = controlsOf(line).find(({ el, entry }) => el === now.el || (entry && entry === own));
    if (!before) continue;
    // What it shows beside its name comes from a walk, and an outcome has made none.
    const shown = FIELDS.has(now.kind) ? [] : before.states.filter(([state]) => state === "text");
    before.states = [...shown, ...now.states.filter(([state]) => !shown.length || state !== "text")];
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
  memory.last = { reading, version: store.version, title: document.title, known: null };
  store.reported = store.version;
  if (!reading.modal) memory.page = memory.last;
}

/** Whether a sighting had this element, or the number that this entry stands for.
 * @param {Sighting} sighting @param {Element | Entry | undefined} sought */
export function wasIn(sighting, sought) {
  if (!sighting.known) {
    sighting.known = new Set();
    for (const { el, entry } of controlsIn(sighting.reading.lines)) sighting.known.add(el).add(entry);
  }
  return !!sought && sighting.known.has(sought);
}

/** A test for whether an element has appeared since the page was last shown. */
export function noveltyTest() {
  const sightings = [...new Set([memory.last, memory.page])].filter((sighting) => sighting !== null);
  /** @param {Element} el */
  const wasShown = (el) =>
    sightings.some((sighting) => wasIn(sighting, el) || wasIn(sighting, store.entryOf.get(el)));
  return (/** @type {Element} */ el) => sightings.length > 0 && !wasShown(el);
}
