// Works out which styles the sheets may set on an element. Asking every element for its ::before and
// ::after would nearly double the walk's time, so the rules are indexed by what their subject must have.

// The bits that `possibleStyleBits` gives. The first six stand for text in `content`, `line-through`,
// counters, `text-transform`, `cursor` and `white-space`.
export const GENERATED = 1;
export const STRUCK = 2;
export const COUNTED = 4;
export const TRANSFORMED = 8;
export const CURSOR = 16;
export const SPACED = 32;
/** The element may be positioned, may clip, or may keep its content from being drawn. */
export const BOXED = 64;
/** The element may be transparent, or have a `visibility` of its own. */
export const FADES = 128;
/** This bit and the next two stand for a text colour, a background, and a font size or zoom. */
export const COLORED = 256;
export const BACKED = 512;
export const SIZED = 1024;
/** The element may be transformed, clipped to a shape, or offset from its place. */
export const MOVED = 2048;
/** The element or its children may be laid out in another order than the markup's. */
export const ORDERED = 4096;
export const ANYTHING = 8191;

/** Each bit is set by the declarations that its pattern finds. @type {[number, RegExp][]} */
const DECLARATIONS = [
  [STRUCK, /line-through|text-decoration[\w-]*: ?var/i],
  [COUNTED, /counter-/i],
  [TRANSFORMED, /text-transform: ?(?!none|inherit| )/i],
  [CURSOR, /cursor/i],
  [SPACED, /white-space/i],
  [BOXED, /(?<!-)position|overflow(?!-wrap)|content-visibility|contain ?:/i],
  [FADES, /opacity|visibility|filter/i],
  [COLORED, /(?<!-)color ?:(?! ?inherit)|text-fill-color|color-scheme/i],
  [
    BACKED,
    /background(?:-color|-image)? ?:(?! ?(?:transparent|none|initial|0px 0px)(?:;|$))|shadow:[^;]*inset|border-image(?:-source)?:(?! ?(?:initial|none))/i,
  ],
  [SIZED, /(?<!-)font(?:-size)? ?:(?! ?(?:inherit|100%|1em))|zoom ?:(?! ?1(?:;|$))/i],
  [
    MOVED,
    /(?<![\w-])(?:transform|translate|scale|rotate|perspective|backface|clip|text-indent|will-change|contain ?:|(?:backdrop-)?filter)|(?<![\w-])(?:margin|inset)[\w-]* ?:[^;]*(?:-[\d.]|var|calc|\d{3})|(?<![\w-])(?:left|top|right|bottom) ?: ?(?!0(?:px)?(?:;|$)|auto| )/i,
  ],
  [
    ORDERED,
    /(?<![\w-])(?:order|grid-(?:area|row|column))|reverse|dense|flex-(?:flow|direction): ?var|float ?: ?(?:right|inline-end)/i,
  ],
  [ANYTHING ^ GENERATED, /(?<![\w-])all ?:/i],
];
const MAX_CACHED = 5000;

const NAME = String.raw`(?:\\[\da-f]{1,6} ?|\\.|[\w\x80-\uffff-])+`;
const TOKEN = new RegExp(String.raw`[.#]?${NAME}|\[(?:"(?:\\.|[^"])*"|[^\]])*\]|::?[\w-]+\(?|.`, "gi");
const NO_TEXT = /^(?:|none|normal|"[\s\ue000-\uf8ff]*"|url\([^)]*\))$/;
const ANY = "*";
// This matches a selector with no list, function, attribute or escape, and captures its subject's last class.
const PLAIN_SELECTOR = /^[^,([\\]*(\.[\w-]+)(?::[\w:-]*)?$/;

/** The rules that are indexed under one key. Reading a rule's declarations is slow, and most rules match
 * nothing, so they stay `unread` until an element has the key. `bits` are those of the rules that were read.
 * @typedef {{bits: number, unread: Set<CSSStyleRule>}} Subject */

/** The rules for each `.class`, `#id`, tag, or `*`. @type {Map<string, Subject>} */
const subjects = new Map();
/** The rules for each name of an attribute. @type {Map<string, Subject>} */
const attributeSubjects = new Map();
/** A cache of the style bits for each whole value of a class attribute. @type {Map<string, number>} */
const bitsByClassList = new Map();
/** A cache of the style bits for each block of declarations. @type {Map<string, number>} */
const bitsByDeclarations = new Map();
let hasIds = false;

/** @type {WeakMap<CSSStyleSheet, {count: number, last: CSSRule, hovers: CSSStyleRule[]}>} */
let scanned = new WeakMap();
/** The state of each cross-origin sheet, by URL. It becomes the sheet's `:hover` rules once the broker has
 * sent a copy. @type {Map<string, "unread" | "asked" | CSSStyleRule[]>} */
const crossOriginSheets = new Map();
/** Whether a cross-origin sheet is still unread, so that any style may be set. */
let hasUnreadSheet = false;
/** Whether a script may have changed a rule since the sheets were read. */
let isStale = false;

// These are the styles that the browser's own sheet sets.
for (const [tags, bits] of /** @type {const} */ ([
  ["q", GENERATED],
  ["s del strike", STRUCK],
  ["a", COLORED],
  ["mark button dialog", COLORED | BACKED],
  ["small sub sup font button", SIZED],
  ["label", CURSOR],
  ["pre listing xmp plaintext table td th nobr button", SPACED],
  ["dialog hr img input select textarea marquee iframe frame object embed video canvas", BOXED],
])) {
  for (const tag of tags.split(" ")) subjectFor(tag).bits |= bits;
}

/** Returns, for each selector of a list, one class, id, tag or attribute that its subject must have. The
 * subject is the element that the selector styles. The key is `*` if it need have none of those.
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

/** Decodes CSS escapes. @param {string} text a name or a string, as CSS writes it */
export function unescaped(text) {
  return text.replace(
    /\\(?:([\da-f]{1,6}) ?|(.))/gi,
    (_, code, plain) => plain ?? String.fromCodePoint(parseInt(code, 16)),
  );
}

/** Returns the keys under which a rule is indexed, taking account of the rules that it is nested in.
 * @param {CSSRule | null} rule @param {string} [selector] its selector, if that has been read already
 * @returns {string[]} */
function subjectsOf(rule, selector) {
  if (!rule) return [ANY];
  if (!(rule instanceof CSSStyleRule)) return subjectsOf(rule.parentRule);
  const selectorText = selector ?? rule.selectorText;
  const plain = PLAIN_SELECTOR.exec(selectorText);
  if (plain) return [plain[1]];
  return keysOf((selectorText.match(TOKEN) ?? []).reverse(), subjectsOf(rule.parentRule));
}

/** Returns the style bits that a block of declarations sets. @param {string} text */
function bitsOf(text) {
  let bits = bitsByDeclarations.get(text);
  if (bits === undefined) {
    bits = DECLARATIONS.reduce((all, [bit, pattern]) => (pattern.test(text) ? all | bit : all), 0);
    if (bitsByDeclarations.size > MAX_CACHED) bitsByDeclarations.clear();
    bitsByDeclarations.set(text, bits);
  }
  return bits;
}

/** Returns the index's entry for a class, an id, a tag or an attribute, and adds one if need be.
 * @param {string} key */
function subjectFor(key) {
  const [table, name] = key[0] === "[" ? [attributeSubjects, key.slice(1)] : [subjects, key.toLowerCase()];
  let subject = table.get(name);
  if (!subject) table.set(name, (subject = { bits: 0, unread: new Set() }));
  hasIds ||= key[0] === "#";
  return subject;
}

/** Returns the style bits that a subject's rules set, and first reads any that are unread.
 * @param {Subject | undefined} subject */
function bitsOfSubject(subject) {
  if (subject?.unread.size) {
    for (const { style } of subject.unread)
      subject.bits |= bitsOf(style.cssText) | (NO_TEXT.test(style.content) ? 0 : GENERATED);
    subject.unread.clear();
  }
  return subject?.bits ?? 0;
}

/** Indexes the rules from index `from` on, with those that they nest or import, and appends the `:hover`
 * rules to `hovers`. @param {CSSRuleList} rules @param {CSSStyleRule[]} hovers */
function indexRules(rules, hovers, from = 0) {
  for (let at = from, { length } = rules; at < length; at++) {
    const rule = /** @type {CSSStyleRule & CSSImportRule} */ (rules[at]);
    const { cssRules, selectorText, styleSheet } = rule;
    if (Reflect.has(rule, "style") && (selectorText || rule.parentRule) && !(rule instanceof CSSKeyframeRule))
      for (const key of subjectsOf(rule, selectorText)) subjectFor(key).unread.add(rule);
    if (selectorText?.includes(":hover")) hovers.push(rule);
    if (cssRules) indexRules(cssRules, hovers);
    if (styleSheet) hovers.push(...hoverRulesOf(styleSheet));
    // An import that is still on its way has the sheet read again next time.
    else if (rule instanceof CSSImportRule && rule.parentStyleSheet) scanned.delete(rule.parentStyleSheet);
  }
}

/** Indexes a sheet if its list of rules has changed, and returns what is cached for it.
 * @param {CSSStyleSheet} sheet a sheet whose rules can be read */
function indexSheet(sheet) {
  const rules = sheet.cssRules;
  const before = scanned.get(sheet);
  // A library that makes styles as it goes only ever appends rules.
  const kept = before?.last === rules[(before?.count ?? 0) - 1] ? before : undefined;
  if (kept?.count === rules.length) return kept;
  const known = { count: rules.length, last: rules[rules.length - 1], hovers: [...(kept?.hovers ?? [])] };
  scanned.set(sheet, known);
  indexRules(rules, known.hovers, kept?.count);
  bitsByClassList.clear();
  return known;
}

/** Indexes a sheet and returns its `:hover` rules. A cross-origin sheet is noted as unread instead.
 * @param {CSSStyleSheet} sheet */
function hoverRulesOf(sheet) {
  const state = sheet.href ? crossOriginSheets.get(sheet.href) : undefined;
  if (state) return typeof state === "string" ? [] : state;
  try {
    return indexSheet(sheet).hovers;
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
    crossOriginSheets.set(sheet.href ?? "", "unread");
    hasUnreadSheet = true;
    return [];
  }
}

/** Has every sheet indexed again. A script may have edited a rule in place, which leaves no other sign. */
export function forgetSheets() {
  scanned = new WeakMap();
}

/** Sets whether the index may be out of date, in which case every style has to be asked for.
 * @param {boolean} mayBeStale */
export function setSheetsStale(mayBeStale) {
  isStale = mayBeStale;
}

/** Brings the index up to date with a tree's sheets, and gives each sheet's rules for `:hover`.
 * @param {Document | ShadowRoot} root */
export function readSheets(root) {
  return [...root.styleSheets, ...root.adoptedStyleSheets].map(hoverRulesOf);
}

/** Returns the bits of the styles that some rule may give an element. A style whose bit is clear is certainly
 * not set. @param {Element} el @param {string} tag @param {string | null} classes
 * @param {string | null} inline the element's style attribute */
export function possibleStyleBits(
  el,
  tag = el.localName,
  classes = el.getAttribute("class"),
  inline = el.getAttribute("style"),
) {
  if (hasUnreadSheet || isStale) return ANYTHING;
  let bits = bitsOfSubject(subjects.get(ANY)) | bitsOfSubject(subjects.get(tag));
  if (classes) {
    let known = bitsByClassList.get(classes);
    if (known === undefined) {
      known = 0;
      for (const name of classes.toLowerCase().split(/\s+/)) known |= bitsOfSubject(subjects.get(`.${name}`));
      bitsByClassList.set(classes, known);
    }
    bits |= known;
  }
  if (hasIds && el.id) bits |= bitsOfSubject(subjects.get(`#${el.id}`.toLowerCase()));
  if (attributeSubjects.size && el.hasAttributes()) {
    for (const name of el.getAttributeNames()) bits |= bitsOfSubject(attributeSubjects.get(name));
  }
  if (el instanceof SVGElement) bits |= CURSOR | SPACED | STRUCK | BOXED | FADES | COLORED | SIZED;
  return inline ? bits | bitsOf(inline) : bits;
}

/** Returns the URLs of the cross-origin sheets that have not been asked for yet, and marks them as asked
 * for. */
export function foreignSheets() {
  readSheets(document);
  const unreadUrls = [...crossOriginSheets].filter(([, state]) => state === "unread").map(([url]) => url);
  for (const url of unreadUrls) crossOriginSheets.set(url, "asked");
  return unreadUrls;
}

/** Indexes the text of a cross-origin sheet, which the broker has fetched.
 * @param {string} url @param {string} text */
export function noteForeignSheet(url, text) {
  // A sheet that is made by script cannot import, so what this one imports would go unseen.
  if (/@import(?![^;]*fonts?\b)/i.test(text)) return;
  const copy = new CSSStyleSheet();
  copy.replaceSync(text);
  crossOriginSheets.set(url, indexSheet(copy).hovers);
  hasUnreadSheet = crossOriginSheets.values().some((state) => typeof state === "string");
}
