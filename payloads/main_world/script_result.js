// Runs in the page's own world: writes a script's value as JSON. All that `write` calls must pass
// the engine's check for side effects.

const MOST_ELEMENTS = 1000;

/** What JSON cannot hold is described in a string, never dropped.
 * @param {any} value @param {unknown[]} holders the objects around it
 * @param {(el: Element) => string} standIn @returns {unknown} */
function plain(value, holders, standIn) {
  if (value === undefined) return null;
  if (typeof value === "function") return `[function ${value.name || "(anonymous)"}]`;
  if (typeof value === "symbol" || typeof value === "bigint") return value.toString();
  if (typeof value === "number" && !Number.isFinite(value)) return `${value}`;
  if (typeof value !== "object" || value === null) return value;
  if (holders.includes(value)) return "[circular reference]";
  // Not by `instanceof`, which knows nothing of other frames.
  const tag = Object.prototype.toString.call(value).slice(8, -1);
  if (value.window === value) return "[Window]";
  if (tag.endsWith("Element") && value.nodeType) return standIn(value);
  if (tag !== "Object" && value.nodeType) return `[${tag}]`;
  if (tag === "Error" || tag === "RegExp" || tag === "DOMException") return `${value}`;
  const inner = [...holders, value];
  if (typeof value.toJSON === "function") return plain(value.toJSON(), inner, standIn);
  if (Symbol.iterator in value) return [...value].map((item) => plain(item, inner, standIn));
  const keys = Object.keys(value);
  const kind = tag === "Object" ? (value.constructor?.name ?? tag) : tag;
  if (!keys.length && kind !== "Object") return `[${kind}]`;
  /** @type {Record<string, unknown>} */
  const copy = Object.create(null);
  for (const key of keys) copy[key] = plain(value[key], inner, standIn);
  return copy;
}

/** The JSON; or if the value holds elements, a list of the JSON and then those, each standing in it
 * as `mark` and its index. Null if the JSON would be longer than `limit`.
 * @param {number} limit @param {string} mark @param {unknown} value */
export function write(limit, mark, value) {
  /** @type {Element[]} */
  const elements = [];
  /** @param {Element} el */
  function standIn(el) {
    if (el.isConnected && el.ownerDocument === document && elements.length < MOST_ELEMENTS) {
      return `${mark}${elements.push(el)}`;
    }
    return `[element ${el.localName}${el.id ? `#${el.id}` : ""}]`;
  }
  const json = JSON.stringify(plain(value, [], standIn));
  if (json.length > limit) return null;
  return elements.length ? [json, ...elements] : json;
}

/** @param {unknown} value a function is called
 * @param {string | null} params JSON, for after the elements @param {Element[]} elements */
export function begin(value, params, ...elements) {
  if (typeof value !== "function") return value;
  return params === null ? value(...elements) : value(...elements, JSON.parse(params));
}

/** @param {number} limit @param {string} mark @param {Parameters<typeof begin>} script */
export async function finish(limit, mark, ...script) {
  return write(limit, mark, await begin(...script));
}
