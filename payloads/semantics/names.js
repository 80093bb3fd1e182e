// Computes accessible names as Chromium does. tests/page/test_agreement.py checks that the two agree.
//
// `store.secrets` holds the fields, such as passwords, whose values must never appear in a name. Where a
// function has both `real` and `el`, they are one element, but for a form `el` is a proxy whose properties
// its fields cannot shadow.
import { roleAttribute } from "../dom/attributes.js";
import {
  childrenOf,
  closest,
  labelsOf,
  matches,
  referenced,
  styleOf,
  unclobbered,
} from "../dom/flat_tree.js";
import { store } from "../dom/store.js";
import { GENERATED, possibleStyleBits } from "../dom/stylesheets.js";
import { generatedContentOf } from "../text/generated_content.js";
import { tidy } from "../text/grammar.js";
import { setOf } from "../text/word_sets.js";

const UNSPOKEN_TAGS = setOf("script style template noscript datalist title desc defs symbol metadata rp rt");
// Inside a control, elements with these roles or tags add their own names to its name, but not their content.
const SEALED_ROLES = setOf(`alert alertdialog application article banner blockquote combobox comment
  complementary contentinfo dialog document feed figure grid group img image listbox log main marquee
  menu menubar navigation note progressbar radiogroup row rowgroup search separator status table
  tablist tabpanel timer toolbar tree treegrid`);
const SEALED_TAGS = setOf(`article aside blockquote dialog fieldset figure form header hgroup iframe
  main math nav object output search select textarea video audio`);
// These are set apart from the text around them, even when they are inline.
const WIDGET_ROLES = setOf(`button checkbox listbox menuitem menuitemcheckbox menuitemradio radio
  searchbox switch tab textbox tree treegrid`);
const RANGE_ROLES = setOf("meter progressbar scrollbar slider spinbutton");
// A title does not name these.
const GENERIC_TAGS = setOf(
  "b bdi cite code dd del dfn div em font i ins mark p pre q s slot small span strong sub sup time u",
);
const CAPTIONS = new Map([
  ["fieldset", "legend"],
  ["table", "caption"],
]);
const MAX_DEPTH = 60;

/** Applies a CSS `text-transform` to a text.
 * @param {string} text @param {string} transform @param {string} before the text that it follows */
function transformed(text, transform, before) {
  if (transform === "uppercase") return text.toUpperCase();
  if (transform === "lowercase") return text.toLowerCase();
  if (transform !== "capitalize") return text;
  const last = before.slice(-1);
  return (last + text)
    .replace(/(?<![\p{L}\p{N}_]|\p{L}['’.])\p{Ll}/gu, (letter, at) =>
      at < last.length ? letter : letter.toUpperCase(),
    )
    .slice(last.length);
}

/** Returns the value that a field adds to a label that it stands in, or null if the element is no field.
 * @param {Element} el @param {string} role */
function embeddedValue(el, role) {
  const tag = el.localName;
  if (el instanceof HTMLSelectElement) return [...el.selectedOptions].map(({ label }) => label).join(" ");
  if (
    RANGE_ROLES.has(role) ||
    tag === "meter" ||
    tag === "progress" ||
    (tag === "input" && matches(el, "[type=range]"))
  ) {
    const now = el.getAttribute("aria-valuenow") ?? /** @type {HTMLMeterElement} */ (el).value;
    return el.getAttribute("aria-valuetext") ?? (now === undefined ? "" : `${Number(now)}`);
  }
  if (!(el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement)) return null;
  if (!/^(?:text|textarea|search|email|tel|url|number)$/.test(el.type) || store.secrets.has(el)) return null;
  return el.value;
}

/** Returns whether a table has the markup of data, and not of layout. @param {Element} table */
const holdsData = (table) => !!table.querySelector(":scope > :is(caption, thead, tfoot), th");

/** Returns whether an element's role or tag keeps its content out of an ancestor's name.
 * @param {Element} el @param {string} role */
function hidesContentFromName(el, role) {
  return role
    ? SEALED_ROLES.has(role)
    : SEALED_TAGS.has(el.localName) || (el.localName === "table" && holdsData(el));
}

/** Returns whether the text in `el` is left out of the name of what holds it, because of its role or tag, or
 * because it has an `aria-label`.
 * @param {Element} el
 * @param {string} role */
export function withholdsText(el, role) {
  return hidesContentFromName(el, role) || !!el.ariaLabel?.trim();
}

/** The state of the computation of one element's name. */
class NameComputation {
  /** @type {Set<Element>} */
  visited = new Set();
  /** Whether aria-labelledby or a <label> is being followed. */
  isInReference = false;
  /** Whether what was referred to is hidden, so that all it holds counts, hidden or not. */
  showHidden = false;
  /** The last text that was read, for a word that goes on in the next element. */
  last = "";

  /** @param {Element} target @param {boolean} asWritten to take all the text in the markup, and in
   * its own case, as Playwright does */
  constructor(target, asWritten) {
    this.target = target;
    this.asWritten = asWritten;
  }

  /** Returns the name from `aria-labelledby` or `aria-label`, or "". @param {Element} el */
  ariaText(el) {
    if (!this.isInReference && el.hasAttribute("aria-labelledby")) {
      const sources = el.ariaLabelledByElements ?? referenced(el, "aria-labelledby");
      const text = sources.map((source) => this.referencedText(source)).join(" ");
      if (/\S/.test(text)) return text;
    }
    const label = el.localName === "slot" ? "" : (el.getAttribute("aria-label") ?? "");
    return /\S/.test(label) ? label : "";
  }

  /** Returns the text of an element that `aria-labelledby` refers to. @param {Element} source */
  referencedText(source) {
    if (!this.asWritten && closest(source, (outer) => matches(outer, "[inert]"))) return "";
    const { showHidden } = this;
    const style = styleOf(source);
    const drawn = style.display === "contents" ? (source.parentElement ?? source) : source;
    this.showHidden =
      style.visibility !== "visible" ||
      (styleOf(drawn).display !== "contents" && !Element.prototype.checkVisibility.call(drawn)) ||
      !!closest(source, (outer) => outer.ariaHidden === "true");
    this.isInReference = true;
    this.visited.delete(source);
    const text = this.contribution(source, 0, source === this.target);
    Object.assign(this, { isInReference: false, showHidden, last: "" });
    return text;
  }

  /** Returns the name that HTML or SVG gives an element, or null if they give none.
   * @param {Element} el
   * @param {number} depth @returns {string | null} */
  nativeName(el, depth) {
    const tag = el.localName;
    const labels = depth || tag === "a" ? [] : labelsOf(el);
    if (labels.length) return labels.map((label) => this.contribution(label, 1)).join(" ");
    if (el instanceof HTMLInputElement) {
      const value = el.getAttribute("value");
      if (el.type === "image") return el.alt || value || el.title || "Submit";
      if (/^(?:submit|reset|button)$/.test(el.type)) {
        if (value !== null || el.type === "button") return value;
        return el.type === "reset" ? "Reset" : "Submit";
      }
    }
    if (tag === "img" || tag === "area") return el.getAttribute("alt");
    const inner = el instanceof SVGElement ? "title" : CAPTIONS.get(tag);
    const caption = inner && el.querySelector(`:scope > ${inner}`);
    if (caption)
      return inner === "title" ? caption.textContent || null : this.contribution(caption, depth + 1);
    const used = el instanceof SVGUseElement && /^#(.+)/.exec(el.href.baseVal)?.[1];
    const symbol = used && /** @type {Document} */ (el.getRootNode()).getElementById?.(used);
    return symbol ? (symbol.querySelector("title")?.textContent ?? null) : null;
  }

  /** Returns an element's title or placeholder, which is the last resort for a name. @param {Element} el */
  hintText(el) {
    const takesText = matches(el, "input:read-write, input[readonly], input:disabled, textarea");
    const placeholder = takesText ? el.getAttribute("placeholder") : null;
    return el.getAttribute("title")?.trim() || placeholder || el.getAttribute("aria-placeholder") || "";
  }

  /** Returns what a pseudo-element adds to the name.
   * @param {Element} el @param {"::before" | "::after"} side */
  pseudoText(el, side) {
    const found = generatedContentOf(el, side);
    if (!found?.spoken) return "";
    if (found.hasAlt) return ` ${found.spoken} `;
    const text = this.withTextTransform(found.spoken, found.style);
    return found.style.display === "inline" ? text : ` ${text} `;
  }

  /** Returns a text in the case in which it is drawn, and remembers it as the last text.
   * @param {string} text @param {CSSStyleDeclaration} style */
  withTextTransform(text, style) {
    return (this.last = this.asWritten ? text : transformed(text, style.textTransform, this.last));
  }

  /** Returns the text of an element's children, its pseudo-elements, and what it owns by ARIA.
   * @param {Element} el @param {Element} real @param {number} depth */
  contentText(el, real, depth) {
    const style = styleOf(real);
    const shows = this.showHidden || style.visibility === "visible";
    const unrendered = this.showHidden && style.display !== "contents" && !el.checkVisibility();
    const hasGeneratedContent = !unrendered && possibleStyleBits(el) & GENERATED;
    const isClosedDetails = el.localName === "details" && !el.hasAttribute("open");
    const children = isClosedDetails ? el.querySelectorAll(":scope > summary") : childrenOf(real);
    let text = hasGeneratedContent ? this.pseudoText(real, "::before") : "";
    for (const node of el.hasAttribute("aria-owns")
      ? [...children, ...referenced(el, "aria-owns")]
      : children) {
      if (node instanceof Element) text += this.contribution(node, depth + 1);
      else if (node instanceof Text && shows)
        text += unrendered ? ` ${node.data} ` : this.withTextTransform(node.data, style);
    }
    return hasGeneratedContent ? text + this.pseudoText(real, "::after") : text;
  }

  /** Returns what an element adds to the name of another, with a space on each side if it stands apart. The
   * first of these that it has is used: its value if it is a field, its ARIA name, its native name, its
   * content, and its title or placeholder.
   * @param {Element} real @param {number} depth @param {boolean} named whether it labels itself
   * @returns {string} */
  contribution(real, depth, named = false) {
    const el = real instanceof HTMLFormElement ? unclobbered(real) : real;
    const tag = el.localName;
    if (tag === "br") return (this.last = " ");
    if (depth > MAX_DEPTH || (depth && UNSPOKEN_TAGS.has(tag))) return "";
    if (this.visited.has(real)) return real === this.target ? " " : "";
    this.visited.add(real);
    const style = styleOf(real);
    const { display } = style;
    if (display === "none" && !this.showHidden) return "";
    const block = !/^(?:inline|ruby|math|contents)/.test(display);
    const hasAttributes = el.hasAttributes();
    if (hasAttributes && !this.showHidden && (el.ariaHidden === "true" || el.hasAttribute("inert")))
      return block ? " " : "";
    if (display !== "inline") this.last = "";
    const role = hasAttributes ? roleAttribute(el) : "";
    const isShown = this.showHidden || style.visibility === "visible";
    const isPresentational = role === "none" || role === "presentation";
    const isField = real === this.target && !named && matches(el, "input, select, textarea");
    if (isField) return " ";
    if (isShown) {
      const given = named ? this.ariaText(el) || this.nativeName(el, 0) : "";
      const own =
        given ||
        embeddedValue(el, role) ||
        this.ariaFieldValue(el, role, depth) ||
        (hasAttributes && this.ariaText(el));
      if (own) return ` ${own} `;
      const native = isPresentational ? null : this.nativeName(el, depth + 1);
      if (native !== null) return ` ${native} `;
    }
    const readsContent =
      !hidesContentFromName(el, role) ||
      ((this.isInReference || this.asWritten) && tag !== "select" && tag !== "textarea");
    const text = readsContent ? this.contentText(el, real, depth) : "";
    if (/\S/.test(text))
      return display !== "inline" || WIDGET_ROLES.has(role) || tag === "svg"
        ? this.padded(text, display)
        : text;
    const hint =
      isShown &&
      hasAttributes &&
      !isPresentational &&
      (role || !GENERIC_TAGS.has(tag) || this.isInReference) &&
      this.hintText(el);
    if (hint) return ` ${hint} `;
    return block || (isShown && !isPresentational && /^(?:img|input|button|select|textarea)$/.test(tag))
      ? " "
      : text;
  }

  /** Returns a text with a space on each side, so that it does not run into its neighbours.
   * @param {string} text @param {string} display */
  padded(text, display) {
    this.last = "";
    return display === "contents" && this.asWritten ? text : ` ${text} `;
  }

  /** Returns the value of a field that is made of ARIA.
   * @param {Element} el @param {string} role
   * @param {number} depth @returns {string} */
  ariaFieldValue(el, role, depth) {
    if (role === "listbox") {
      const options = el.querySelectorAll("[aria-selected=true]");
      return [...options].map((option) => this.contribution(option, depth + 1)).join(" ");
    }
    const holdsText =
      role === "textbox" ||
      role === "searchbox" ||
      (role === "combobox" && matches(el, "button, [tabindex]"));
    return holdsText && !store.secrets.has(el) ? tidy(/** @type {HTMLElement} */ (el).innerText) : "";
  }
}

/** Returns the name in Chromium's accessibility tree. With `asWritten`, text is taken as Playwright takes it:
 * from all the markup, and without `text-transform`.
 * @param {Element} el @param {boolean} fromContent whether its role is named by what it holds */
export function accessibleName(el, fromContent, asWritten = false) {
  const computation = new NameComputation(el, asWritten);
  const aria = computation.ariaText(el);
  if (aria) return tidy(aria);
  computation.visited.add(el);
  const native = computation.nativeName(el, 0);
  if (native !== null) return tidy(native);
  const content = fromContent ? computation.contentText(el, el, 0) : "";
  return tidy(/[^ \t\n\r\f]/.test(content) ? content : computation.hintText(el));
}

/** Returns the name that the author gave by ARIA, which overrides all others. @param {Element} el */
export function ariaName(el) {
  return tidy(new NameComputation(el, false).ariaText(el));
}

/** Returns all the text in `el` but for that of `except`, in its own case. What is hidden counts only if all
 * of `el` is. @param {Element} el @param {Element} [except] */
export function textOf(el, except = el) {
  const computation = new NameComputation(except, true);
  const safe = el instanceof HTMLFormElement ? unclobbered(el) : el;
  computation.showHidden =
    styleOf(el).display !== "contents" && !safe.checkVisibility({ visibilityProperty: true });
  computation.visited.add(except);
  return tidy(computation.contentText(safe, el, 0));
}
