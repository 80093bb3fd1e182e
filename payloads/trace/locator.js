// Builds the most durable Playwright locator that finds an element and nothing else, and runs such locators.
import {
  firstChildOf,
  matches,
  nextSiblingOf,
  parentNodeOf,
  parentOf,
  textContentOf,
} from "../dom/flat_tree.js";
import { sameText } from "../text/folding.js";
import { playwrightName, hasDrawnText, isExposed, labelTexts, selectorForRole, roleOf } from "./roles.js";

/** A call, such as ["get_by_role", "button", {name: "Save"}]. `has` is the whole text of a part.
 * @typedef {[method: string, argument: string | number | null, options: {name?: string, exact?: boolean, has_text?: string, has?: string}]} Call */
/** A locator that may suit: its calls, and a function that yields what they find in a scope.
 * @typedef {{calls: Call[], finds: (scope: Element | Document) => IteratorObject<Element>}} Candidate */

const MAX_TEXT_CHARS = 80;
const MAX_SCOPES = 12;
const ROW_ROLES = /^(?:row|listitem|article|treeitem)$/;
const LANDMARK_ROLES =
  /^(?:dialog|alertdialog|navigation|main|group|region|form|table|grid|listbox|menu|tabpanel|toolbar)$/;
const LABELLED = "[aria-label], [aria-labelledby], input, select, textarea, button, meter, output, progress";
const WITH_TEXT = "body *:not(script, style), :host *";
// This matches counters, hashes and the ids that frameworks make up.
const GENERATED = /\d{2}|[-_]\d|\d$|^[:«_]|[a-f\d]{8}|^(?:css|sc|jsx|svelte|ng)-/i;

/** Normalises white space as Playwright does. @param {string | null} text */
const normalizeSpaces = (text) =>
  (text ?? "")
    .replace(/[\u200b\xad]/g, "")
    .replace(/\s+/g, " ")
    .trim();

/** Returns whether a text equals `query`, or unless `exact`, contains it in any case.
 * @param {string} text @param {string} query @param {boolean} exact */
function matchesText(text, query, exact) {
  return exact
    ? normalizeSpaces(text) === query
    : normalizeSpaces(text).toLowerCase().includes(query.toLowerCase());
}

/** A cache of the roots under each scope, which lasts while one locator is being worked out.
 * @type {Map<Node, ParentNode[]>} */
const rootsByScope = new Map();

/** Returns a scope and the open shadow roots under it, since Playwright looks into those.
 * @param {ParentNode} scope @returns {ParentNode[]} */
function rootsIn(scope) {
  let found = rootsByScope.get(scope);
  if (!found) {
    found = [scope];
    for (const el of [scope, ...scope.querySelectorAll("*")]) {
      if (el instanceof Element && el.shadowRoot instanceof ShadowRoot) found.push(...rootsIn(el.shadowRoot));
    }
    rootsByScope.set(scope, found);
  }
  return found;
}

/** Yields the elements that match a selector, within open shadow roots too. It is lazy, since the first wrong
 * element shows that a locator is not unique. @param {ParentNode} scope @param {string} selector */
const queryAll = (scope, selector) =>
  rootsIn(scope)
    .values()
    .flatMap((root) => root.querySelectorAll(selector).values());

/** Returns a text without a count at its end, which would soon be out of date, and cut at a word if it is
 * long. @param {string} text */
function stableText(text) {
  const stable = normalizeSpaces(text).replace(/\s*\(\d+\)$/, "");
  return stable.length > MAX_TEXT_CHARS
    ? stable.slice(0, stable.lastIndexOf(" ", MAX_TEXT_CHARS) + 1).trim()
    : stable;
}

/** Returns whether a text's stable part is the whole of `query`. A replay takes a whole name, where
 * Playwright would take any that holds the words. @type {typeof matchesText} */
const matchesWholeText = (text, query) => sameText(stableText(text), query);

/** Returns a `get_by_role` candidate, with a name if one is given.
 * @param {string} role @param {string} [name] @param {boolean} [exact] @returns {Candidate} */
function byRole(role, name, exact = false, isNamed = matchesText) {
  /** @param {Element} el */
  const mayMatch = (el) =>
    !name ||
    el.childElementCount ||
    !matches(el, "a:not([aria-label], [aria-labelledby], [title])") ||
    matchesText(textContentOf(el), name, false);
  return {
    calls: [["get_by_role", role, name ? { name, ...(exact && { exact }) } : {}]],
    finds: (scope) =>
      queryAll(scope, selectorForRole(role)).filter(
        (el) =>
          mayMatch(el) &&
          roleOf(el) === role &&
          (!name || isNamed(playwrightName(el, role), name, exact)) &&
          isExposed(el),
      ),
  };
}

/** @param {string} selector @returns {Candidate} */
const byCss = (selector) => ({
  calls: [["locator", selector, {}]],
  finds: (scope) => queryAll(scope, selector),
});

/** Returns the candidates that find a text by `method`: a loose one, and then an exact one.
 * @param {string} method @param {string | null} text @param {string} selector
 * @param {(el: Element) => string[]} textsOf @returns {Candidate[]} */
function byText(method, text, selector, textsOf) {
  return [stableText(text ?? ""), normalizeSpaces(text)].flatMap((query, exact) => {
    if (!query || query.length > MAX_TEXT_CHARS) return [];
    /** @param {Element} el */
    const has = (el) => textsOf(el).some((found) => matchesText(found, query, !!exact));
    const innermost = (/** @type {Element} */ el) =>
      method !== "get_by_text" ||
      !Element.prototype.querySelectorAll.call(el, ":scope > *").values().some(has);
    return {
      calls: [[method, query, exact ? { exact: true } : {}]],
      finds: (scope) => queryAll(scope, selector).filter((el) => has(el) && innermost(el)),
    };
  });
}

/** Returns the candidates that find an element by the text of one attribute.
 * @param {Element} el @param {string} method @param {string} name */
const byAttribute = (el, method, name) =>
  byText(method, el.getAttribute(name), `[${name}]`, (other) => [other.getAttribute(name) ?? ""]);

/** Returns the candidates that rest on what a person sees, or on a test id, with the best first.
 * @param {Element} el @returns {Candidate[]} */
function userFacingCandidates(el) {
  const candidates = [];
  const role = roleOf(el);
  const name = role && !el.matches("input:is([type=password], [type=file])") ? playwrightName(el, role) : "";
  if (stableText(name)) candidates.push(byRole(role, stableText(name)));
  if (name && name.length <= MAX_TEXT_CHARS && !hasDrawnText(el)) candidates.push(byRole(role, name, true));
  candidates.push(...byText("get_by_label", labelTexts(el)[0], LABELLED, labelTexts));
  const testId = el.getAttribute("data-testid");
  if (testId)
    candidates.push({
      ...byCss(`[data-testid="${CSS.escape(testId)}"]`),
      calls: [["get_by_test_id", testId, {}]],
    });
  candidates.push(
    ...byAttribute(el, "get_by_placeholder", "placeholder"),
    ...byAttribute(el, "get_by_alt_text", "alt"),
  );
  candidates.push(...byAttribute(el, "get_by_title", "title"));
  if (!el.matches("select, textarea, [contenteditable]")) {
    candidates.push(...byText("get_by_text", el.textContent, WITH_TEXT, (other) => [textContentOf(other)]));
  }
  return /** @type {Candidate[]} */ (candidates);
}

/** Returns an element's classes, without those that are made up or tell a state. @param {Element} el */
function stableClassesOf(el) {
  return [...el.classList].filter(
    (name) => !GENERATED.test(name) && !/activ|focus|hover|select|open|^(?:odd|even)$/i.test(name),
  );
}

/** Returns the CSS candidates that rest on an element's id, name, test attributes or classes.
 * @param {Element} el */
function cssCandidates(el) {
  const tag = CSS.escape(el.localName);
  /** Returns an attribute's value, or "" if that is long, looks generated, or needs escaping.
   * @param {string} name */
  const stableAttribute = (name) => {
    const value = Element.prototype.getAttribute.call(el, name);
    return value && value.length <= MAX_TEXT_CHARS && !GENERATED.test(value) && !/["\\\n]/.test(value)
      ? value
      : "";
  };
  return [
    stableAttribute("id") && `#${CSS.escape(stableAttribute("id"))}`,
    ...["name", "data-test", "data-cy", "data-qa"].map(
      (name) => stableAttribute(name) && `${tag}[${name}="${stableAttribute(name)}"]`,
    ),
    ...stableClassesOf(el)
      .slice(0, 3)
      .map((name) => `${tag}.${CSS.escape(name)}`),
  ]
    .filter(Boolean)
    .map(byCss);
}

/** Returns a selector for the elements that are like a row, by its role, or its tag and a class.
 * @param {Element | undefined} row */
export function selectorOfLike(row) {
  if (!row) return "";
  const tag = CSS.escape(row.localName);
  if (row.role) return `[role="${CSS.escape(row.role)}"]`;
  // The classes of a real row often tell only its state.
  const [name] = /^(?:tr|li|article)$/.test(tag) ? [] : stableClassesOf(row);
  return name ? `${tag}.${CSS.escape(name)}` : tag;
}

/** Returns the calls of the first candidate that finds only `el` in the scope, if any does.
 * @param {Candidate[]} candidates @param {Element | Document} scope @param {Element} el */
function firstUnique(candidates, scope, el) {
  return candidates.find((candidate) => {
    const found = candidate.finds(scope);
    return found.next().value === el && found.next().done;
  })?.calls;
}

/** Returns the texts that might tell a row from other rows: its heading or link first, and no dates.
 * @param {Element} row */
function keysOf(row) {
  const walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT);
  const keys = [];
  while (keys.length < 12 && walker.nextNode()) {
    const text = stableText(walker.currentNode.textContent ?? "");
    const holder = walker.currentNode.parentElement;
    if (text && !holder?.closest("script, style, select, time")) {
      keys.push({ text, rank: holder?.closest("a, th, h1, h2, h3, h4") ? 0 : 1 });
    }
  }
  const rank = (/** @type {{text: string, rank: number}} */ key) => (/\p{L}/u.test(key.text) ? key.rank : 2);
  return keys.sort((a, b) => rank(a) - rank(b)).map(({ text }) => text);
}

/** Returns the candidates for an ancestor of the element: a row by its text, or a part of the page by its
 * name. @param {Element} holder @returns {Candidate[]} */
function scopeCandidates(holder) {
  const role = roleOf(holder);
  const kinds = ROW_ROLES.test(role) ? [byRole(role)] : cssCandidates(holder);
  const named = LANDMARK_ROLES.test(role)
    ? [byRole(role, stableText(playwrightName(holder, role))), byRole(role)]
    : [];
  const testId = holder.matches("[data-testid]")
    ? userFacingCandidates(holder).filter(({ calls }) => calls[0][0] === "get_by_test_id")
    : [];
  const keyed = [
    ...testId,
    ...kinds,
    ...(LANDMARK_ROLES.test(role) ? [] : [byCss(CSS.escape(holder.localName))]),
  ].flatMap((kind) => {
    /** @type {Element[] | undefined} */
    let sameKind;
    /** @param {Call[2]} filter @param {(el: Element) => boolean} passes @returns {Candidate[]} */
    const narrowed = (filter, passes) =>
      passes(holder)
        ? [
            {
              calls: [...kind.calls, ["filter", null, filter]],
              finds: (scope) => (sameKind ??= kind.finds(scope).toArray()).values().filter(passes),
            },
          ]
        : [];
    return keysOf(holder).flatMap((key) => {
      const holds = (/** @type {Element} */ el) => matchesText(textContentOf(el), key, false);
      const hasPart = (/** @type {Element} */ el) =>
        holds(el) && queryAll(el, "*").some((part) => matchesText(textContentOf(part), key, true));
      return [...narrowed({ has_text: key }, holds), ...narrowed({ has: key }, hasPart)];
    });
  });
  return [...named, ...testId, ...(ROW_ROLES.test(role) ? [] : kinds), ...keyed];
}

/** Returns the calls that find some ancestor and then the element within it, if both can be found uniquely.
 * @param {Element} el @param {Candidate[]} candidates */
function scopedLocator(el, candidates) {
  let holder = parentOf(el);
  for (let depth = 0; holder && holder !== document.body && depth < MAX_SCOPES; depth++) {
    const inner = holder instanceof HTMLFormElement ? undefined : firstUnique(candidates, holder, el);
    const outer = inner && firstUnique(scopeCandidates(holder), document, holder);
    if (outer) return [...outer, ...inner];
    holder = parentOf(holder);
  }
}

/** Returns a fragile locator: the element's id if that is unique, or else its path of `:nth-child` steps.
 * @param {Element} el @returns {Call[]} */
function fallbackLocator(el) {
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

/** Returns the best locator for an element, and whether it is fragile. It has no calls if Playwright cannot
 * reach the element. @param {Element} el
 * @returns {{calls: Call[], fragile: boolean}} */
export function locatorOf(el) {
  if (isBehindClosedRoot(el)) return { calls: [], fragile: false };
  try {
    const userFacing = el instanceof HTMLFormElement ? [] : userFacingCandidates(el);
    const role = roleOf(el);
    const structural = [
      ...cssCandidates(el),
      ...(role ? [byRole(role)] : []),
      byCss(CSS.escape(el.localName)),
    ];
    const calls =
      firstUnique(userFacing, document, el) ??
      scopedLocator(el, userFacing) ??
      firstUnique(structural, document, el) ??
      scopedLocator(el, structural);
    return calls ? { calls, fragile: false } : { calls: fallbackLocator(el), fragile: true };
  } finally {
    rootsByScope.clear();
  }
}

const ATTRIBUTE_OF = { get_by_placeholder: "placeholder", get_by_alt_text: "alt", get_by_title: "title" };

/** Returns whether a row has the text that `keysOf` took from it, and not only a longer one.
 * @param {Element} row @param {string} key */
function hasText(row, key) {
  const walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT);
  while (walker.nextNode())
    if (matchesWholeText(`${walker.currentNode.textContent}`, key, false)) return true;
  return false;
}

/** Returns the elements that one call of a locator finds in a scope.
 * @param {Call} call @param {Element | Document} scope @returns {Iterable<Element>} */
function runCall([method, argument, { name, exact = false, has, has_text }], scope) {
  const text = `${argument}`;
  const isNamed = exact ? matchesText : matchesWholeText;
  /** @param {string} selector @param {(el: Element) => string[]} textsOf */
  const findByText = (selector, textsOf) =>
    queryAll(scope, selector).filter((el) => textsOf(el).some((found) => isNamed(found, text, exact)));
  if (method === "get_by_role") return byRole(text, name, exact, isNamed).finds(scope);
  if (method === "get_by_test_id") return queryAll(scope, `[data-testid="${CSS.escape(text)}"]`);
  if (method === "get_by_label") return findByText(LABELLED, labelTexts);
  if (method === "locator")
    return CSS.supports(`selector(:is(${text}))`) ? queryAll(scope, `:is(${text})`) : [];
  if (method === "get_by_text") {
    const holders = new Set(findByText(WITH_TEXT, (el) => [textContentOf(el)]));
    return holders.difference(new Set(holders.values().map(parentOf)));
  }
  if (method === "filter" && scope instanceof Element) {
    const hasPart = !has || queryAll(scope, "*").some((part) => matchesText(textContentOf(part), has, true));
    const hasKey = !has_text || hasText(scope, has_text);
    return hasPart && hasKey ? [scope] : [];
  }
  const attribute = Reflect.get(ATTRIBUTE_OF, method);
  return typeof attribute === "string"
    ? findByText(`[${attribute}]`, (el) => [`${el.getAttribute(attribute)}`])
    : [];
}

/** Returns the elements that a locator from `locatorOf` finds now.
 * @param {Call[]} calls @returns {Element[]} */
export function locate(calls) {
  /** @type {any[]} */
  let found = [document];
  try {
    for (const call of calls) found = [...new Set(found.flatMap((scope) => [...runCall(call, scope)]))];
    return found;
  } finally {
    rootsByScope.clear();
  }
}
