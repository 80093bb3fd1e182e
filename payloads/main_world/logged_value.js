// Describes a value that the page has logged or thrown, without calling any of its getters.

/** Returns, as JSON, the text of each value, and the stacks of the first error and of its causes.
 * @param {unknown[]} values */
export function describeLogged(...values) {
  const MAX_DEPTH = 4;
  const MAX_PARTS = 20;
  let partsLeft = 150;

  /** Returns a value as short text.
   * @param {any} value @param {number} depth @param {unknown[]} ancestors @returns {string} */
  function describe(value, depth, ancestors) {
    if (typeof value === "string") return JSON.stringify(value.slice(0, 2000));
    if (typeof value === "function") return "ƒ";
    if (typeof value !== "object" || !value) return String(value);
    if (value instanceof Error || value instanceof Date || value instanceof RegExp) return `${value}`;
    if (value instanceof Element) return `<${value.localName}>`;
    if (ancestors.includes(value)) return "(itself)";
    const isList = Array.isArray(value) || value instanceof Set || ArrayBuffer.isView(value);
    const [open, close] = isList ? "[]" : "{}";
    if (depth >= MAX_DEPTH) return `${open}…${close}`;
    const parts = [];
    for (const [key, part] of entriesOf(value, isList)) {
      if (parts.length >= MAX_PARTS || partsLeft-- <= 0)
        return `${open}${[...parts, "…"].join(", ")}${close}`;
      parts.push(`${isList ? "" : `${key}: `}${describe(part, depth + 1, [...ancestors, value])}`);
    }
    return `${open}${parts.join(", ")}${close}`;
  }

  /** Yields a value's keys and parts, with a placeholder for each getter.
   * @param {any} value @param {boolean} isList @returns {Generator<[unknown, unknown]>} */
  function* entriesOf(value, isList) {
    if ((isList && value.entries) || value instanceof Map) return yield* value.entries();
    for (const key of Object.keys(value)) {
      const property = Object.getOwnPropertyDescriptor(value, key);
      yield [key, property?.get ? Symbol("getter") : property?.value];
    }
  }

  const stacks = [];
  /** @type {any} */
  let error = values.find((value) => value instanceof Error);
  for (; error !== undefined && stacks.length < 5; error = error?.cause)
    stacks.push(error instanceof Error ? `${error.stack ?? error}`.slice(0, 8000) : describe(error, 0, []));
  return JSON.stringify({ texts: values.map((value) => describe(value, 0, [])), stacks });
}
