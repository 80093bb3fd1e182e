// Reads and writes an origin's storage, in an empty page of that origin. IndexedDB is given in the
// form that Playwright's storage state has.

const TYPED_ARRAYS = /** @type {Record<string, any>} */ ({
  i8: Int8Array,
  ui8: Uint8Array,
  ui8c: Uint8ClampedArray,
  i16: Int16Array,
  ui16: Uint16Array,
  i32: Int32Array,
  ui32: Uint32Array,
  f32: Float32Array,
  f64: Float64Array,
  bi64: BigInt64Array,
  bui64: BigUint64Array,
});
const CONSTANTS = { undefined, null: null, NaN, Infinity, "-Infinity": -Infinity, "-0": -0 };

/** Returns a promise for the result of an IndexedDB request.
 * @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
const resultOf = (request) =>
  new Promise((resolve, reject) => {
    request.addEventListener("success", () => resolve(request.result));
    request.addEventListener("error", () => reject(request.error));
    request.addEventListener("blocked", () => reject(new Error("an open page is using it")));
  });

/** @param {Uint8Array} bytes */
const toBase64 = (bytes) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
/** @param {string} text */
const fromBase64 = (text) => Uint8Array.from(atob(text), (byte) => byte.charCodeAt(0)).buffer;

/** Encodes one key or value in Playwright's serialised form. */
class Encoder {
  /** @type {Map<object, number>} */
  ids = new Map();
  /** Whether plain JSON would do as well. */
  isPlain = true;

  /** @param {Set<string>} lost gets the types that the format cannot hold */
  constructor(lost) {
    this.lost = lost;
  }

  /** Returns a value in Playwright's form, in which a short key gives the type, such as `a` for an array or
   * `d` for a date. A container that was met before becomes a `ref` to its id.
   * @param {any} value @returns {unknown} */
  encode(value) {
    const [constant] = Object.entries(CONSTANTS).find(([, item]) => Object.is(item, value)) ?? [];
    if (value === null) return { v: constant };
    if (!constant && /string|number|boolean/.test(typeof value)) return value;
    const isContainer = Array.isArray(value) || value?.constructor === Object;
    if (isContainer && !this.ids.has(value)) {
      const id = this.ids.set(value, this.ids.size + 1).size;
      if (Array.isArray(value)) return { a: Array.from(value, (item) => this.encode(item)), id };
      return { o: Object.entries(value).map(([k, item]) => ({ k, v: this.encode(item) })), id };
    }
    this.isPlain = false;
    if (constant) return { v: constant };
    if (isContainer) return { ref: this.ids.get(value) };
    if (typeof value === "bigint") return { bi: `${value}` };
    if (value instanceof Date) return { d: value.toJSON() };
    if (value instanceof RegExp) return { r: { p: value.source, f: value.flags } };
    if (value instanceof ArrayBuffer) return { ab: { b: toBase64(new Uint8Array(value)) } };
    const k = Object.keys(TYPED_ARRAYS).find((kind) => value instanceof TYPED_ARRAYS[kind]);
    if (k) return { ta: { b: toBase64(new Uint8Array(value.slice().buffer)), k } };
    this.lost.add(Object.prototype.toString.call(value).slice(8, -1));
    return { v: "undefined" };
  }
}

/** Decodes a container that is written as a list, as recent versions of Playwright do: a tag, and then its
 * parts. @param {any[]} form @param {Map<number, unknown>} seen */
function decodeList([tag, ...parts], seen) {
  /** @type {any} */
  const container = { a: [], o: {}, m: new Map(), s: new Set() }[/** @type {"a"} */ (tag)];
  seen.set(seen.size + 1, container);
  const values = parts.map((part) => decode(part, seen));
  for (let at = 0; at < values.length; at++) {
    if (tag === "a") container.push(values[at]);
    else if (tag === "s") container.add(values[at]);
    else if (tag === "m") container.set(values[at], values[++at]);
    else put(container, values[at], values[++at]);
  }
  return container;
}

/** Defines a property, so that a key such as `__proto__` stays a key.
 * @param {object} holder @param {string} key @param {unknown} value */
const put = (holder, key, value) =>
  Object.defineProperty(holder, key, { value, enumerable: true, configurable: true });

/** Decodes a value from Playwright's serialised form. `seen` has the containers so far, by id.
 * @param {any} form @param {Map<number, unknown>} seen @returns {any} */
function decode(form, seen) {
  if (typeof form !== "object" || !form) return form;
  if (Array.isArray(form)) return decodeList(form, seen);
  if ("ref" in form) return seen.get(form.ref);
  if ("v" in form) return Reflect.get(CONSTANTS, form.v);
  if ("d" in form) return new Date(form.d ?? NaN);
  if ("bi" in form) return BigInt(form.bi);
  if ("r" in form) return new RegExp(form.r.p, form.r.f);
  if ("e" in form) return Object.assign(new Error(form.e.m), { name: form.e.n, stack: form.e.s });
  if ("ab" in form) return fromBase64(form.ab.b);
  if ("ta" in form) return new TYPED_ARRAYS[form.ta.k](fromBase64(form.ta.b));
  const container = form.a ? [] : {};
  seen.set(form.id, container);
  for (const [key, item] of form.a?.entries() ?? form.o.map((/** @type {any} */ { k, v }) => [k, v]))
    put(container, key, decode(item, seen));
  return container;
}

/** Returns an IndexedDB key path as Playwright's storage state has it, where a list has its own field.
 * @param {string | string[] | null} path */
const keyPathOf = (path) => (Array.isArray(path) ? { keyPathArray: path } : { keyPath: path ?? undefined });

/** Returns an object store's schema and records, and adds to `lost` the types that cannot be encoded.
 * @param {IDBObjectStore} store @param {Set<string>} lost */
async function readStore(store, lost) {
  const indexes = Array.from(store.indexNames, (name) => {
    const { keyPath, multiEntry, unique } = store.index(name);
    return { name, ...keyPathOf(keyPath), multiEntry, unique };
  });
  const [keys, values] = await Promise.all([resultOf(store.getAllKeys()), resultOf(store.getAll())]);
  /** @param {string} name @param {unknown} value */
  const field = (name, value) => {
    const encoder = new Encoder(lost);
    const form = encoder.encode(value);
    return encoder.isPlain ? { [name]: value } : { [`${name}Encoded`]: form };
  };
  const records = values.map((value, at) => ({
    ...(store.keyPath === null ? field("key", keys[at]) : {}),
    ...field("value", value),
  }));
  const { name, autoIncrement, keyPath } = store;
  return { name, records, indexes, autoIncrement, ...keyPathOf(keyPath) };
}

/** Returns whether the origin's private file system has anything in it. Only a secure origin has one. */
async function hasFiles() {
  const root = await navigator.storage?.getDirectory().catch(() => null);
  return !!root && !(await root.keys().next()).done;
}

/** Returns the origin's localStorage and databases as JSON, in which text that is not valid Unicode
 * survives. */
export async function readSite() {
  /** @type {Set<string>} */
  const lost = new Set();
  const databases = [];
  for (const { name = "" } of await indexedDB.databases()) {
    const database = await resultOf(indexedDB.open(name));
    const reading = Array.from(database.objectStoreNames, (store) =>
      readStore(database.transaction(store).objectStore(store), lost),
    );
    databases.push({ name, version: database.version, stores: await Promise.all(reading) });
    database.close();
  }
  const keys = Array.from({ length: localStorage.length }, (_, at) => `${localStorage.key(at)}`);
  const items = Object.fromEntries(keys.map((key) => [key, localStorage.getItem(key)]));
  return JSON.stringify({ items, databases, lost: [...lost], has_files: await hasFiles() });
}

/** Creates a database with any stores that it lacks, and writes its records.
 * @param {any} database its name, version and stores */
async function writeDatabase({ name, version, stores }) {
  const openRequest = indexedDB.open(name, version);
  openRequest.addEventListener("upgradeneeded", () => {
    for (const { name: storeName, autoIncrement, keyPath, keyPathArray, indexes = [] } of stores) {
      if (openRequest.result.objectStoreNames.contains(storeName)) continue;
      const store = openRequest.result.createObjectStore(storeName, {
        autoIncrement,
        keyPath: keyPathArray ?? keyPath,
      });
      for (const index of indexes) store.createIndex(index.name, index.keyPathArray ?? index.keyPath, index);
    }
  });
  const database = await resultOf(openRequest);
  /** @param {any} record @param {string} field */
  const valueOf = (record, field) =>
    field in record ? record[field] : decode(record[`${field}Encoded`], new Map());
  try {
    for (const { name: storeName, records } of stores) {
      const transaction = database.transaction(storeName, "readwrite");
      for (const record of records)
        transaction.objectStore(storeName).put(valueOf(record, "value"), valueOf(record, "key"));
      await new Promise((resolve, reject) => {
        transaction.addEventListener("complete", resolve);
        transaction.addEventListener("abort", () => reject(transaction.error));
      });
    }
  } finally {
    database.close();
  }
}

/** Creates the origin's IndexedDB databases, and writes their records. @param {string} databases as JSON */
export async function writeDatabases(databases) {
  for (const database of JSON.parse(databases)) await writeDatabase(database);
}
