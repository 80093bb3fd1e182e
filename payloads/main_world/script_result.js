// Runs in the page's own world: writes a script's value as JSON. All that `write` calls must pass
// the engine's check for side effects.

const MAX_ELEMENTS = 1000;

/** Converts a value to one that JSON can hold. What JSON cannot hold is described in a string, never dropped.
 * @param {any} value @param {unknown[]} ancestors the objects around it
 * @param {(el: Element) => string} placeholderFor @returns {unknown} */
function toJsonValue(value, ancestors, placeholderFor) {
  if (value === undefined) return null;
  if (typeof value === "function") return `[function ${value.name || "(anonymous)"}]`;
  if (typeof value === "symbol" || typeof value === "bigint") return value.toString();
  if (typeof value === "number" && !Number.isFinite(value)) return `${value}`;
  if (typeof value !== "object" || value === null) return value;
  if (ancestors.includes(value)) return "[circular reference]";
  // Not by `instanceof`, which knows nothing of other frames.
  const tag = Object.prototype.toString.call(value).slice(8, -1);
  if (value.window === value) return "[Window]";
  if (tag.endsWith("Element") && value.nodeType) return placeholderFor(value);
  if (tag !== "Object" && value.nodeType) return `[${tag}]`;
  if (tag === "Error" || tag === "RegExp" || tag === "DOMException") return `${value}`;
  const inner = [...ancestors, value];
  if (typeof value.toJSON === "function") return toJsonValue(value.toJSON(), inner, placeholderFor);
  if (Symbol.iterator in value) return [...value].map((item) => toJsonValue(item, inner, placeholderFor));
  const keys = Object.keys(value);
  const kind = tag === "Object" ? (value.constructor?.name ?? tag) : tag;
  if (!keys.length && kind !== "Object") return `[${kind}]`;
  /** @type {Record<string, unknown>} */
  const copy = Object.create(null);
  for (const key of keys) copy[key] = toJsonValue(value[key], inner, placeholderFor);
  return copy;
}

/** Returns a value as JSON. If the value holds elements, returns a list of the JSON and then those elements,
 * each of which stands in the JSON as `mark` and its index. Returns null if the JSON would be longer than
 * `limit`. @param {number} limit @param {string} mark @param {unknown} value */
export function write(limit, mark, value) {
  /** @type {Element[]} */
  const elements = [];
  /** Returns the text that stands for an element in the JSON. One that is in this document is added to
   * `elements`, up to a limit, and becomes `mark` and its place there, counted from 1. Any other is
   * described by its tag and id.
   * @param {Element} el */
  function placeholderFor(el) {
    if (el.isConnected && el.ownerDocument === document && elements.length < MAX_ELEMENTS) {
      return `${mark}${elements.push(el)}`;
    }
    return `[element ${el.localName}${el.id ? `#${el.id}` : ""}]`;
  }
  const json = JSON.stringify(toJsonValue(value, [], placeholderFor));
  if (json.length > limit) return null;
  return elements.length ? [json, ...elements] : json;
}

/** Returns a script's value. If that is a function, calls it with the elements and the parameters, and
 * returns its result. @param {unknown} value a function is called
 * @param {string | null} params JSON, for after the elements @param {Element[]} elements */
export function begin(value, params, ...elements) {
  if (typeof value !== "function") return value;
  return params === null ? value(...elements) : value(...elements, JSON.parse(params));
}

/** Runs `begin`, awaits its result, and returns that as `write` does.
 * @param {number} limit @param {string} mark @param {Parameters<typeof begin>} script */
export async function finish(limit, mark, ...script) {
  return write(limit, mark, await begin(...script));
}
