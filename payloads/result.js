// Runs in the page's own world: finishes a script's value, and writes it as JSON.

/** What JSON cannot hold is described in a string, never dropped.
 * @param {unknown} value @param {unknown[]} holders the objects around it @returns {unknown} */
function plain(value, holders) {
  if (value === undefined) return null;
  if (typeof value === "function") return `[function ${value.name || "(anonymous)"}]`;
  if (typeof value === "symbol" || typeof value === "bigint") return value.toString();
  if (typeof value === "number" && !Number.isFinite(value)) return `${value}`;
  if (typeof value !== "object" || value === null) return value;
  if (holders.includes(value)) return "[circular reference]";
  const tag = Object.prototype.toString.call(value).slice(8, -1);
  if (value instanceof Element) return `[element ${value.localName}${value.id ? `#${value.id}` : ""}]`;
  if (value instanceof Node || tag === "Window") return `[${tag}]`;
  if (value instanceof Error || value instanceof RegExp) return `${value}`;
  const inner = [...holders, value];
  if ("toJSON" in value && typeof value.toJSON === "function") return plain(value.toJSON(), inner);
  if (Symbol.iterator in value)
    return Array.from(/** @type {Iterable<unknown>} */ (value), (item) => plain(item, inner));
  const entries = Object.entries(value).map(([key, item]) => [key, plain(item, inner)]);
  return entries.length || tag === "Object" ? Object.fromEntries(entries) : `[${tag}]`;
}

/** Null if the JSON would be longer than `limit`.
 * @param {number} limit @param {unknown} value a function is called with `elements`
 * @param {Element[]} elements */
export async function finish(limit, value, ...elements) {
  const json = JSON.stringify(plain(await (typeof value === "function" ? value(...elements) : value), []));
  return json.length > limit ? null : json;
}
