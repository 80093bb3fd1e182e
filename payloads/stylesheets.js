// What the style sheets may do to an element. Asking every element for its ::before and ::after
// would nearly double the walk's time, so the rules are indexed by what their subject must have.

// The bits that `mayHave` gives.
export const GENERATED = 1;
export const STRUCK = 2;
export const COUNTED = 4;
export const TRANSFORMED = 8;
const ANYTHING = 15;

const NAME = String.raw`(?:\\[\da-f]{1,6} ?|\\.|[\w\x80-\uffff-])+`;
const TOKEN = new RegExp(String.raw`[.#]?${NAME}|\[(?:"(?:\\.|[^"])*"|[^\]])*\]|::?[\w-]+\(?|.`, "gi");
const NO_TEXT = /^(?:|none|normal|"[\s\ue000-\uf8ff]*"|url\([^)]*\))$/;
const ANY = "*";

/** Bits by `.class`, `#id`, tag, or `*`. The browser's own sheet gives the first entries. */
const subjects = new Map([
  ["q", GENERATED],
  ["s", STRUCK],
  ["del", STRUCK],
  ["strike", STRUCK],
]);
/** Bits by the name of an attribute. @type {Map<string, number>} */
const attributes = new Map();
/** Bits by the whole value of a class attribute. @type {Map<string, number>} */
const classLists = new Map();
let [always, hasIds] = [0, false];

/** @type {WeakMap<CSSStyleSheet, {count: number, hovers: CSSStyleRule[]}>} */
const scanned = new WeakMap();

/** For each selector of a list, one thing that its subject must have.
 * @param {string[]} tokens in reverse @param {string[]} outer the same for the rule it is nested in
 * @returns {string[]} */
function keysOf(tokens, outer) {
  const found = [];
  let keys = [ANY];
  for (let token; (token = tokens.pop()) && token !== ")";) {
    if (token === ",") found.push(...keys);
    if (/^[, >+~]$/.test(token)) keys = [ANY];
    else if (token.endsWith("(") && !token.endsWith("\\(")) {
      const inner = keysOf(tokens, outer);
      if (token.startsWith("::")) keys = [ANY];
      else if (keys.includes(ANY) && /^:(?:is|where)\($/.test(token)) keys = inner;
    } else if (/^[.#]/.test(token)) keys = [unescaped(token)];
    else if (token === "&" && keys.includes(ANY)) keys = outer;
    else if (token[0] !== ":" && keys.includes(ANY)) keys = [/^\[?[\w-]+/.exec(token)?.[0] ?? ANY];
  }
  return [...found, ...keys];
}

/** @param {string} text a name or a string, as CSS writes it */
export function unescaped(text) {
  return text.replace(
    /\\(?:([\da-f]{1,6}) ?|(.))/gi,
    (_, code, plain) => plain ?? String.fromCodePoint(parseInt(code, 16)),
  );
}

/** @param {CSSRule | null} rule @returns {string[]} */
function subjectsOf(rule) {
  if (!rule) return [ANY];
  const outer = subjectsOf(rule.parentRule);
  return rule instanceof CSSStyleRule
    ? keysOf((rule.selectorText.match(TOKEN) ?? []).reverse(), outer)
    : outer;
}

/** @param {CSSStyleDeclaration} style */
function bitsOf(style) {
  let bits = NO_TEXT.test(style.content) ? 0 : GENERATED;
  if (style.textDecorationLine.includes("line-through")) bits |= STRUCK;
  if (style.counterReset || style.counterIncrement || style.counterSet) bits |= COUNTED;
  return /^(?:|none|inherit)$/.test(style.textTransform) ? bits : bits | TRANSFORMED;
}

/** @param {string} key @param {number} bits */
function index(key, bits) {
  const [table, name] = key[0] === "[" ? [attributes, key.slice(1)] : [subjects, key.toLowerCase()];
  table.set(name, (table.get(name) ?? 0) | bits);
  if (key === ANY) always |= bits;
  hasIds ||= key[0] === "#";
  classLists.clear();
}

/** @param {CSSRuleList} rules @param {CSSStyleRule[]} hovers */
function scan(rules, hovers) {
  for (const rule of rules) {
    const { style, cssRules, selectorText, styleSheet } = /** @type {CSSStyleRule & CSSImportRule} */ (rule);
    const bits = style ? bitsOf(style) : 0;
    if (bits && !(rule instanceof CSSKeyframeRule)) for (const key of subjectsOf(rule)) index(key, bits);
    if (selectorText?.includes(":hover")) hovers.push(/** @type {CSSStyleRule} */ (rule));
    if (cssRules?.length) scan(cssRules, hovers);
    if (styleSheet) hovers.push(...hoverRulesOf(styleSheet));
  }
}

/** @param {CSSStyleSheet} sheet */
function hoverRulesOf(sheet) {
  let known = scanned.get(sheet);
  if (known?.count === -1) return known.hovers;
  try {
    const rules = sheet.cssRules;
    if (known?.count === rules.length) return known.hovers;
    scanned.set(sheet, (known = { count: rules.length, hovers: [] }));
    scan(rules, known.hovers);
  } catch {
    // Another origin's sheet cannot be read, so it may do anything.
    scanned.set(sheet, (known = { count: -1, hovers: [] }));
    always = ANYTHING;
  }
  return known.hovers;
}

/** Brings the index up to date with a tree's sheets, and gives each sheet's rules for `:hover`.
 * @param {Document | ShadowRoot} root */
export function readSheets(root) {
  return [...root.styleSheets, ...root.adoptedStyleSheets].map(hoverRulesOf);
}

/** What some rule may give the element. A bit that is not set is certain.
 * @param {Element} el @param {string} tag @param {string | null} classes
 * @param {string | null} inline its style attribute */
export function mayHave(
  el,
  tag = el.localName,
  classes = el.getAttribute("class"),
  inline = el.getAttribute("style"),
) {
  let bits = always | (subjects.get(tag) ?? 0);
  if (classes) {
    let known = classLists.get(classes);
    if (known === undefined) {
      known = 0;
      for (const name of classes.toLowerCase().split(/\s+/)) known |= subjects.get(`.${name}`) ?? 0;
      classLists.set(classes, known);
    }
    bits |= known;
  }
  if (hasIds && el.id) bits |= subjects.get(`#${el.id}`.toLowerCase()) ?? 0;
  if (attributes.size && el.hasAttributes()) {
    for (const name of el.getAttributeNames()) bits |= attributes.get(name) ?? 0;
  }
  return inline && /line-through|counter-|text-transform/i.test(inline)
    ? bits | (ANYTHING ^ GENERATED)
    : bits;
}
