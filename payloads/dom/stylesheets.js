// What the style sheets may do to an element. Asking every element for its ::before and ::after
// would nearly double the walk's time, so the rules are indexed by what their subject must have.

// The bits that `mayHave` gives.
export const GENERATED = 1;
export const STRUCK = 2;
export const COUNTED = 4;
export const TRANSFORMED = 8;
export const CURSOR = 16;
export const SPACED = 32;
/** Positioned, clipping, or keeping its content from being drawn. */
export const BOXED = 64;
/** Transparent, or with a `visibility` of its own. */
export const FADES = 128;
/** Its style may change with no mutation of it or its ancestors, as on hover. */
export const DYNAMIC = 256;
const ANYTHING = 511;

// What a selector can ask of an element that its markup, and that of its ancestors, does not decide.
const STATE =
  /(?<![:\\]):(?!:|(?:not|is|where|lang|nth-[\w-]+)\(|(?:root|link|any-link|visited|before|after|first-l\w+|(?:first|last|only)-(?:child|of-type))(?![\w-]))/;
const STRUCTURE = /(?<!\\)(?:[+~](?!=)|:(?:nth|first|last|only)-(?!l[ie]))/;
// The walk reads these only where it takes a block to be unsteady in any case.
const UNREAD_PROPERTY =
  /^(?:color|fill|stroke|filter|box-shadow|text-shadow|(?:background|outline|transition|text-decoration|text-underline)(?:-.*)?|border-.*-color)$/;

const NAME = String.raw`(?:\\[\da-f]{1,6} ?|\\.|[\w\x80-\uffff-])+`;
const TOKEN = new RegExp(String.raw`[.#]?${NAME}|\[(?:"(?:\\.|[^"])*"|[^\]])*\]|::?[\w-]+\(?|.`, "gi");
const NO_TEXT = /^(?:|none|normal|"[\s\ue000-\uf8ff]*"|url\([^)]*\))$/;
const ANY = "*";

/** Bits by `.class`, `#id`, tag, or `*`. @type {Map<string, number>} */
const subjects = new Map();
/** Bits by the name of an attribute. @type {Map<string, number>} */
const attributes = new Map();
/** Bits by the whole value of a class attribute. @type {Map<string, number>} */
const classLists = new Map();
let [always, hasIds, structural, scans] = [0, false, false, 0];
/** @type {Map<string, MediaQueryList>} */
const mediaQueries = new Map();

/** @type {WeakMap<CSSStyleSheet, {count: number, last: CSSRule, hovers: CSSStyleRule[]}>} */
let scanned = new WeakMap();
/** Other origins' sheets, by address: their rules for `:hover`, once the broker has sent a copy.
 * @type {Map<string, "unread" | "asked" | CSSStyleRule[]>} */
const foreign = new Map();
/** While any of those is unread, it may do anything. */
let unread = false;

// The browser's own sheet.
for (const [tags, bits] of /** @type {const} */ ([
  ["q", GENERATED],
  ["s del strike", STRUCK | DYNAMIC],
  ["label", CURSOR],
  ["pre listing xmp plaintext table td th nobr button", SPACED],
  ["dialog hr img input select textarea marquee iframe frame object embed video canvas", BOXED],
])) {
  for (const tag of tags.split(" ")) subjects.set(tag, bits);
}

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
  // Nearly every link has a rule that changes its decoration on hover, and so may take this away.
  if (style.textDecorationLine.includes("line-through")) bits |= STRUCK | DYNAMIC;
  if (style.counterReset || style.counterIncrement || style.counterSet) bits |= COUNTED;
  if (style.position || style.overflow || style.overflowX || style.overflowY || style.contentVisibility)
    bits |= BOXED;
  if (style.opacity || style.visibility) bits |= FADES;
  if (style.cursor) bits |= CURSOR;
  if (style.whiteSpaceCollapse || style.whiteSpace) bits |= SPACED;
  return /^(?:|none|inherit)$/.test(style.textTransform) ? bits : bits | TRANSFORMED;
}

/** @param {string} key @param {number} bits */
function index(key, bits) {
  const [table, name] = key[0] === "[" ? [attributes, key.slice(1)] : [subjects, key.toLowerCase()];
  const had = table.get(name) ?? 0;
  if ((had | bits) === had) return;
  table.set(name, had | bits);
  if (key === ANY) always |= bits;
  hasIds ||= key[0] === "#";
  classLists.clear();
}

/** @param {string} query */
function noteMedia(query) {
  if (query && !mediaQueries.has(query)) mediaQueries.set(query, matchMedia(query));
}

/** DYNAMIC, if a rule can begin or cease to apply with no mutation. @param {CSSRule} rule
 * @param {CSSStyleDeclaration} style */
function dynamismOf(rule, style) {
  let [selectors, conditional] = ["", false];
  for (let /** @type {CSSRule | null} */ outer = rule; outer; outer = outer.parentRule) {
    if (outer instanceof CSSStyleRule) selectors += ` ${outer.selectorText}`;
    else if (outer !== rule)
      conditional ||= !(
        outer instanceof CSSMediaRule ||
        outer instanceof CSSSupportsRule ||
        outer instanceof CSSLayerBlockRule
      );
  }
  const [dynamic, positional] = [
    conditional || STATE.test(selectors),
    !structural && STRUCTURE.test(selectors),
  ];
  if (!dynamic && !positional) return 0;
  if ([...style].every((name) => UNREAD_PROPERTY.test(name))) return 0;
  structural ||= positional;
  return dynamic ? DYNAMIC : 0;
}

/** Whether an element's style may depend on its siblings. */
export function hasStructuralRules() {
  return structural;
}

/** @type {WeakMap<CSSStyleSheet, number>} */
const serials = new WeakMap();

/** Differs from its last value if other rules may now apply to the document. */
export function stateOfSheets() {
  const sheets = [...document.styleSheets, ...document.adoptedStyleSheets].map((sheet) => {
    noteMedia(sheet.media.mediaText);
    if (!serials.has(sheet)) serials.set(sheet, ++scans);
    return `${serials.get(sheet)}${sheet.disabled}${sheet.media.mediaText}`;
  });
  return `${scans} ${unread} ${sheets} ${[...mediaQueries.values()].map(({ matches }) => +matches)}`;
}

/** @param {CSSRuleList} rules @param {CSSStyleRule[]} hovers */
function scan(rules, hovers) {
  for (const rule of rules) {
    const { style, cssRules, selectorText, styleSheet } = /** @type {CSSStyleRule & CSSImportRule} */ (rule);
    const styles = style && (selectorText || rule.parentRule) && !(rule instanceof CSSKeyframeRule);
    const bits = styles ? bitsOf(style) | dynamismOf(rule, style) : 0;
    if (rule instanceof CSSMediaRule || rule instanceof CSSImportRule) noteMedia(rule.media.mediaText);
    if (bits) for (const key of subjectsOf(rule)) index(key, bits);
    if (selectorText?.includes(":hover")) hovers.push(/** @type {CSSStyleRule} */ (rule));
    if (cssRules?.length) scan(cssRules, hovers);
    if (styleSheet) hovers.push(...hoverRulesOf(styleSheet));
    // An import that is still on its way has the sheet read again next time.
    else if (rule instanceof CSSImportRule && rule.parentStyleSheet) scanned.delete(rule.parentStyleSheet);
  }
}

/** @param {CSSStyleSheet} sheet one that can be read */
function scanOf(sheet) {
  const rules = sheet.cssRules;
  let known = scanned.get(sheet);
  if (known?.count !== rules.length || known.last !== rules[rules.length - 1]) {
    scanned.set(sheet, (known = { count: rules.length, last: rules[rules.length - 1], hovers: [] }));
    scans++;
    scan(rules, known.hovers);
  }
  return known;
}

/** @param {CSSStyleSheet} sheet */
function hoverRulesOf(sheet) {
  const state = sheet.href ? foreign.get(sheet.href) : undefined;
  if (state) return typeof state === "string" ? [] : state;
  try {
    return scanOf(sheet).hovers;
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
    foreign.set(sheet.href ?? "", "unread");
    unread = true;
    return [];
  }
}

/** For a page whose scripts may have changed a rule where it stands, which leaves no other sign. */
export function forgetSheets() {
  scanned = new WeakMap();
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
  if (unread) return ANYTHING;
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
  if (el instanceof SVGElement) bits |= CURSOR | SPACED | STRUCK | BOXED | FADES;
  const styledInline =
    inline &&
    /line-through|counter-|text-transform|cursor|white-space|position|overflow|visibility|opacity|all:/i.test(
      inline,
    );
  return styledInline ? bits | (ANYTHING ^ GENERATED ^ DYNAMIC) : bits;
}

/** The addresses of the sheets that cannot be read here, and that have not been asked for yet. */
export function foreignSheets() {
  readSheets(document);
  const fresh = [...foreign].filter(([, state]) => state === "unread").map(([url]) => url);
  for (const url of fresh) foreign.set(url, "asked");
  return fresh;
}

/** @param {string} url @param {string} text what the debugger has of such a sheet */
export function noteForeignSheet(url, text) {
  // A sheet that is made by script cannot import, so what this one imports would go unseen.
  if (/@import(?![^;]*fonts?\b)/i.test(text)) return;
  const copy = new CSSStyleSheet();
  copy.replaceSync(text);
  foreign.set(url, scanOf(copy).hovers);
  unread = foreign.values().some((state) => typeof state === "string");
}
