// The most durable Playwright locator that finds an element and nothing else.
import {
  firstChildOf,
  matches,
  nextSiblingOf,
  parentNodeOf,
  parentOf,
  textContentOf,
} from "../dom/flat_tree.js";
import { sameText } from "../text/folding.js";
import { playwrightName, hasDrawnText, isExposed, labelTexts, mayHaveRole, roleOf } from "./roles.js";

/** A call, such as ["get_by_role", "button", {name: "Save"}]. `has` is the whole text of a part.
 * @typedef {[method: string, argument: string | number | null, options: {name?: string, exact?: boolean, has_text?: string, has?: string}]} Call */
/** @typedef {{calls: Call[], finds: (scope: Element | Document) => IteratorObject<Element>}} Way */

const LONGEST_TEXT = 80;
const MOST_SCOPES = 12;
const ROWS = /^(?:row|listitem|article|treeitem)$/;
const LANDMARKS =
  /^(?:dialog|alertdialog|navigation|main|group|region|form|table|grid|listbox|menu|tabpanel|toolbar)$/;
const LABELLED = "[aria-label], [aria-labelledby], input, select, textarea, button, meter, output, progress";
const WITH_TEXT = "body *:not(script, style), :host *";
// Counters, hashes and the ids that frameworks make up.
const GENERATED = /\d{2}|[-_]\d|\d$|^[:«_]|[a-f\d]{8}|^(?:css|sc|jsx|svelte|ng)-/i;

/** @param {string | null} text */
const squeeze = (text) =>
  (text ?? "")
    .replace(/[\u200b\xad]/g, "")
    .replace(/\s+/g, " ")
    .trim();

/** @param {string} text @param {string} wanted @param {boolean} exact */
function reads(text, wanted, exact) {
  return exact ? squeeze(text) === wanted : squeeze(text).toLowerCase().includes(wanted.toLowerCase());
}

/** The roots under each scope, while one locator is being worked out.
 * @type {Map<Node, ParentNode[]>} */
const roots = new Map();

/** Playwright looks into open shadow roots. @param {ParentNode} scope @returns {ParentNode[]} */
function rootsIn(scope) {
  let found = roots.get(scope);
  if (!found) {
    found = [scope];
    for (const el of [scope, ...scope.querySelectorAll("*")]) {
      if (el instanceof Element && el.shadowRoot instanceof ShadowRoot) found.push(...rootsIn(el.shadowRoot));
    }
    roots.set(scope, found);
  }
  return found;
}

/** Lazily, since the first that is not the one wanted settles the question.
 * @param {ParentNode} scope @param {string} selector */
const all = (scope, selector) =>
  rootsIn(scope)
    .values()
    .flatMap((root) => root.querySelectorAll(selector).values());

/** Without a count at its end, which would soon be out of date. @param {string} text */
function lasting(text) {
  const steady = squeeze(text).replace(/\s*\(\d+\)$/, "");
  return steady.length > LONGEST_TEXT
    ? steady.slice(0, steady.lastIndexOf(" ", LONGEST_TEXT) + 1).trim()
    : steady;
}

/** A replay takes a whole name, where Playwright would take any that holds the words.
 * @type {typeof reads} */
const readsWhole = (text, wanted) => sameText(lasting(text), wanted);

/** @param {string} role @param {string} [name] @param {boolean} [exact] @returns {Way} */
function byRole(role, name, exact = false, isNamed = reads) {
  /** @param {Element} el */
  const mayRead = (el) =>
    !name ||
    el.childElementCount ||
    !matches(el, "a:not([aria-label], [aria-labelledby], [title])") ||
    reads(textContentOf(el), name, false);
  return {
    calls: [["get_by_role", role, name ? { name, ...(exact && { exact }) } : {}]],
    finds: (scope) =>
      all(scope, mayHaveRole(role)).filter(
        (el) =>
          mayRead(el) &&
          roleOf(el) === role &&
          (!name || isNamed(playwrightName(el, role), name, exact)) &&
          isExposed(el),
      ),
  };
}

/** @param {string} selector @returns {Way} */
const byCss = (selector) => ({ calls: [["locator", selector, {}]], finds: (scope) => all(scope, selector) });

/** Loosely and then exactly. @param {string} method @param {string | null} text @param {string} selector
 * @param {(el: Element) => string[]} textsOf @returns {Way[]} */
function byText(method, text, selector, textsOf) {
  return [lasting(text ?? ""), squeeze(text)].flatMap((wanted, exact) => {
    if (!wanted || wanted.length > LONGEST_TEXT) return [];
    /** @param {Element} el */
    const has = (el) => textsOf(el).some((found) => reads(found, wanted, !!exact));
    const innermost = (/** @type {Element} */ el) =>
      method !== "get_by_text" ||
      !Element.prototype.querySelectorAll.call(el, ":scope > *").values().some(has);
    return {
      calls: [[method, wanted, exact ? { exact: true } : {}]],
      finds: (scope) => all(scope, selector).filter((el) => has(el) && innermost(el)),
    };
  });
}

/** @param {Element} el @param {string} method @param {string} name */
const byAttribute = (el, method, name) =>
  byText(method, el.getAttribute(name), `[${name}]`, (other) => [other.getAttribute(name) ?? ""]);

/** The ways that rest on what a person sees, or on a test id. @param {Element} el @returns {Way[]} */
function meaningful(el) {
  const ways = [];
  const role = roleOf(el);
  const name = role && !el.matches("input:is([type=password], [type=file])") ? playwrightName(el, role) : "";
  if (lasting(name)) ways.push(byRole(role, lasting(name)));
  if (name && name.length <= LONGEST_TEXT && !hasDrawnText(el)) ways.push(byRole(role, name, true));
  ways.push(...byText("get_by_label", labelTexts(el)[0], LABELLED, labelTexts));
  const testId = el.getAttribute("data-testid");
  if (testId)
    ways.push({ ...byCss(`[data-testid="${CSS.escape(testId)}"]`), calls: [["get_by_test_id", testId, {}]] });
  ways.push(
    ...byAttribute(el, "get_by_placeholder", "placeholder"),
    ...byAttribute(el, "get_by_alt_text", "alt"),
  );
  ways.push(...byAttribute(el, "get_by_title", "title"));
  if (!el.matches("select, textarea, [contenteditable]")) {
    ways.push(...byText("get_by_text", el.textContent, WITH_TEXT, (other) => [textContentOf(other)]));
  }
  return /** @type {Way[]} */ (ways);
}

/** The ways that rest on what the author called it. @param {Element} el */
function authored(el) {
  const tag = CSS.escape(el.localName);
  /** @param {string} name */
  const steady = (name) => {
    const value = Element.prototype.getAttribute.call(el, name);
    return value && value.length <= LONGEST_TEXT && !GENERATED.test(value) && !/["\\\n]/.test(value)
      ? value
      : "";
  };
  const classes = [...el.classList].filter(
    (name) => !GENERATED.test(name) && !/activ|focus|hover|select|open|^(?:odd|even)$/i.test(name),
  );
  return [
    steady("id") && `#${CSS.escape(steady("id"))}`,
    ...["name", "data-test", "data-cy", "data-qa"].map(
      (name) => steady(name) && `${tag}[${name}="${steady(name)}"]`,
    ),
    ...classes.slice(0, 3).map((name) => `${tag}.${CSS.escape(name)}`),
  ]
    .filter(Boolean)
    .map(byCss);
}

/** @param {Way[]} ways @param {Element | Document} scope @param {Element} el */
function firstUnique(ways, scope, el) {
  return ways.find((way) => {
    const found = way.finds(scope);
    return found.next().value === el && found.next().done;
  })?.calls;
}

/** The texts that might tell a row from its like: its heading or link first, and no dates.
 * @param {Element} row */
function keysOf(row) {
  const walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT);
  const keys = [];
  while (keys.length < 12 && walker.nextNode()) {
    const text = lasting(walker.currentNode.textContent ?? "");
    const holder = walker.currentNode.parentElement;
    if (text && !holder?.closest("script, style, select, time")) {
      keys.push({ text, rank: holder?.closest("a, th, h1, h2, h3, h4") ? 0 : 1 });
    }
  }
  const rank = (/** @type {{text: string, rank: number}} */ key) => (/\p{L}/u.test(key.text) ? key.rank : 2);
  return keys.sort((a, b) => rank(a) - rank(b)).map(({ text }) => text);
}

/** The ways to something that holds the element: a row by its text, or a part of the page by its name.
 * @param {Element} holder @returns {Way[]} */
function scopes(holder) {
  const role = roleOf(holder);
  const kinds = ROWS.test(role) ? [byRole(role)] : authored(holder);
  const named = LANDMARKS.test(role)
    ? [byRole(role, lasting(playwrightName(holder, role))), byRole(role)]
    : [];
  const testId = holder.matches("[data-testid]")
    ? meaningful(holder).filter(({ calls }) => calls[0][0] === "get_by_test_id")
    : [];
  const keyed = [
    ...testId,
    ...kinds,
    ...(LANDMARKS.test(role) ? [] : [byCss(CSS.escape(holder.localName))]),
  ].flatMap((kind) => {
    /** @type {Element[] | undefined} */
    let like;
    /** @param {Call[2]} filter @param {(el: Element) => boolean} passes @returns {Way[]} */
    const narrowed = (filter, passes) =>
      passes(holder)
        ? [
            {
              calls: [...kind.calls, ["filter", null, filter]],
              finds: (scope) => (like ??= kind.finds(scope).toArray()).values().filter(passes),
            },
          ]
        : [];
    return keysOf(holder).flatMap((key) => {
      const holds = (/** @type {Element} */ el) => reads(textContentOf(el), key, false);
      const hasPart = (/** @type {Element} */ el) =>
        holds(el) && all(el, "*").some((part) => reads(textContentOf(part), key, true));
      return [...narrowed({ has_text: key }, holds), ...narrowed({ has: key }, hasPart)];
    });
  });
  return [...named, ...testId, ...(ROWS.test(role) ? [] : kinds), ...keyed];
}

/** @param {Element} el @param {Way[]} ways */
function within(el, ways) {
  let holder = parentOf(el);
  for (let depth = 0; holder && holder !== document.body && depth < MOST_SCOPES; depth++) {
    const inner = holder instanceof HTMLFormElement ? undefined : firstUnique(ways, holder, el);
    const outer = inner && firstUnique(scopes(holder), document, holder);
    if (outer) return [...outer, ...inner];
    holder = parentOf(holder);
  }
}

/** Its place among all that have its tag. @param {Element} el @returns {Call[]} */
function path(el) {
  const id = el.getAttribute("id");
  const byId = id && firstUnique([byCss(`#${CSS.escape(id)}`)], document, el);
  if (byId) return byId;
  const steps = [];
  for (let /** @type {Element | null} */ at = el; at && at !== document.documentElement;) {
    /** @type {Element | ShadowRoot} */
    const parent = parentNodeOf(at);
    let place = 1;
    for (let before = firstChildOf(parent); before !== at; before = nextSiblingOf(before)) {
      if (before instanceof Element) place++;
    }
    steps.unshift(`${CSS.escape(at.localName)}:nth-child(${place})`);
    at = parent instanceof ShadowRoot ? parent.host : parent;
  }
  return [["locator", ["html", ...steps].join(" > "), {}]];
}

/** @param {Element} el */
function isBehindClosedRoot(el) {
  for (let root = el.getRootNode(); root instanceof ShadowRoot; root = root.host.getRootNode()) {
    if (root.mode === "closed") return true;
  }
  return false;
}

/** No calls if Playwright cannot reach it. @param {Element} el
 * @returns {{calls: Call[], fragile: boolean}} */
export function locatorOf(el) {
  if (isBehindClosedRoot(el)) return { calls: [], fragile: false };
  try {
    const seen = el instanceof HTMLFormElement ? [] : meaningful(el);
    const role = roleOf(el);
    const bare = [...authored(el), ...(role ? [byRole(role)] : []), byCss(CSS.escape(el.localName))];
    const calls =
      firstUnique(seen, document, el) ??
      within(el, seen) ??
      firstUnique(bare, document, el) ??
      within(el, bare);
    return calls ? { calls, fragile: false } : { calls: path(el), fragile: true };
  } finally {
    roots.clear();
  }
}

const ATTRIBUTE_OF = { get_by_placeholder: "placeholder", get_by_alt_text: "alt", get_by_title: "title" };

/** Whether a row has the text that `keysOf` took from it, and not only a longer one.
 * @param {Element} row @param {string} key */
function hasText(row, key) {
  const walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) if (readsWhole(`${walker.currentNode.textContent}`, key, false)) return true;
  return false;
}

/** @param {Call} call @param {Element | Document} scope @returns {Iterable<Element>} */
function follow([method, argument, { name, exact = false, has, has_text }], scope) {
  const text = `${argument}`;
  const isNamed = exact ? reads : readsWhole;
  /** @param {string} selector @param {(el: Element) => string[]} textsOf */
  const reading = (selector, textsOf) =>
    all(scope, selector).filter((el) => textsOf(el).some((found) => isNamed(found, text, exact)));
  if (method === "get_by_role") return byRole(text, name, exact, isNamed).finds(scope);
  if (method === "get_by_test_id") return all(scope, `[data-testid="${CSS.escape(text)}"]`);
  if (method === "get_by_label") return reading(LABELLED, labelTexts);
  if (method === "locator") return CSS.supports(`selector(:is(${text}))`) ? all(scope, `:is(${text})`) : [];
  if (method === "get_by_text") {
    const holders = new Set(reading(WITH_TEXT, (el) => [textContentOf(el)]));
    return holders.difference(new Set(holders.values().map(parentOf)));
  }
  if (method === "filter" && scope instanceof Element) {
    const hasPart = !has || all(scope, "*").some((part) => reads(textContentOf(part), has, true));
    const hasKey = !has_text || hasText(scope, has_text);
    return hasPart && hasKey ? [scope] : [];
  }
  const attribute = Reflect.get(ATTRIBUTE_OF, method);
  return typeof attribute === "string"
    ? reading(`[${attribute}]`, (el) => [`${el.getAttribute(attribute)}`])
    : [];
}

/** What a locator that `locatorOf` gave finds now. @param {Call[]} calls @returns {Element[]} */
export function locate(calls) {
  /** @type {any[]} */
  let found = [document];
  try {
    for (const call of calls) found = [...new Set(found.flatMap((scope) => [...follow(call, scope)]))];
    return found;
  } finally {
    roots.clear();
  }
}
