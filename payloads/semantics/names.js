// Accessible names, worked out as Chromium does. tests/page/test_agreement.py holds the two together.
import {
  childrenOf,
  closest,
  labelsOf,
  matches,
  referenced,
  styleOf,
  unclobbered,
} from "../dom/flat_tree.js";
import { isSteady, noteUnsteady } from "../dom/steadiness.js";
import { store } from "../dom/store.js";
import { GENERATED, mayHave } from "../dom/stylesheets.js";
import { generated } from "../text/generated_content.js";
import { tidy } from "../text/grammar.js";
import { roleAttribute } from "./kinds.js";

/** @param {string} list */
const setOf = (list) => new Set(list.split(/\s+/));

const SILENT = setOf("script style template noscript datalist title desc defs symbol metadata rp rt");
// Inside a control, these give their own names but not their content.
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

/** @param {string} text @param {string} transform @param {string} before the text that it follows */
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

/** What a field says when it stands within another's label; null for what is no field.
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

/** @param {Element} table */
const holdsData = (table) => !!table.querySelector(":scope > :is(caption, thead, tfoot), th");

/** @param {Element} el @param {string} role */
function isSealed(el, role) {
  return role
    ? SEALED_ROLES.has(role)
    : SEALED_TAGS.has(el.localName) || (el.localName === "table" && holdsData(el));
}

/** Whether the text in `el` is left out of the name of what holds it. @param {Element} el
 * @param {string} role */
export function withholdsText(el, role) {
  return isSealed(el, role) || !!el.ariaLabel?.trim();
}

/** One name, as it is put together. */
class Naming {
  /** @type {Set<Element>} */
  visited = new Set();
  /** Whether aria-labelledby or a <label> is being followed. */
  referred = false;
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

  /** The name that the author gave by ARIA. @param {Element} el */
  aria(el) {
    if (!this.referred && el.hasAttribute("aria-labelledby")) {
      noteUnsteady();
      const sources = el.ariaLabelledByElements ?? referenced(el, "aria-labelledby");
      const text = sources.map((source) => this.follow(source)).join(" ");
      if (/\S/.test(text)) return text;
    }
    const label = el.localName === "slot" ? "" : (el.getAttribute("aria-label") ?? "");
    return /\S/.test(label) ? label : "";
  }

  /** @param {Element} source */
  follow(source) {
    if (!this.asWritten && closest(source, (outer) => matches(outer, "[inert]"))) return "";
    const { showHidden } = this;
    const style = styleOf(source);
    const drawn = style.display === "contents" ? (source.parentElement ?? source) : source;
    this.showHidden =
      style.visibility !== "visible" ||
      (styleOf(drawn).display !== "contents" && !Element.prototype.checkVisibility.call(drawn)) ||
      !!closest(source, (outer) => outer.ariaHidden === "true");
    this.referred = true;
    this.visited.delete(source);
    const text = this.part(source, 0, source === this.target);
    Object.assign(this, { referred: false, showHidden, last: "" });
    return text;
  }

  /** The name that HTML or SVG gives it; null if they give none. @param {Element} el
   * @param {number} depth @returns {string | null} */
  native(el, depth) {
    const tag = el.localName;
    const labels = depth || tag === "a" ? [] : labelsOf(el);
    if (labels.length) noteUnsteady();
    if (labels.length) return labels.map((label) => this.part(label, 1)).join(" ");
    if (el instanceof HTMLInputElement) {
      const value = el.getAttribute("value");
      if (el.type === "image") return el.alt || value || el.title || "Submit";
      if (/^(?:submit|reset|button)$/.test(el.type))
        return value ?? (el.type === "button" ? null : el.type === "reset" ? "Reset" : "Submit");
    }
    if (tag === "img" || tag === "area") return el.getAttribute("alt");
    const inner = el instanceof SVGElement ? "title" : CAPTIONS.get(tag);
    const caption = inner && el.querySelector(`:scope > ${inner}`);
    if (caption) return inner === "title" ? caption.textContent || null : this.part(caption, depth + 1);
    const used = el instanceof SVGUseElement && /^#(.+)/.exec(el.href.baseVal)?.[1];
    const symbol = used && /** @type {Document} */ (el.getRootNode()).getElementById?.(used);
    return symbol ? (symbol.querySelector("title")?.textContent ?? null) : null;
  }

  /** @param {Element} el */
  hint(el) {
    const takesText = matches(el, "input:read-write, input[readonly], input:disabled, textarea");
    const placeholder = takesText ? el.getAttribute("placeholder") : null;
    return el.getAttribute("title")?.trim() || placeholder || el.getAttribute("aria-placeholder") || "";
  }

  /** @param {Element} el @param {"::before" | "::after"} side */
  pseudo(el, side) {
    const found = generated(el, side);
    if (!found?.spoken) return "";
    if (found.hasAlt) return ` ${found.spoken} `;
    const text = this.cased(found.spoken, found.style);
    return found.style.display === "inline" ? text : ` ${text} `;
  }

  /** @param {string} text @param {CSSStyleDeclaration} style */
  cased(text, style) {
    return (this.last = this.asWritten ? text : transformed(text, style.textTransform, this.last));
  }

  /** @param {Element} el @param {Element} real @param {number} depth */
  content(el, real, depth) {
    const style = styleOf(real);
    const shows = this.showHidden || style.visibility === "visible";
    const unrendered = this.showHidden && style.display !== "contents" && !el.checkVisibility();
    const decorated = !unrendered && mayHave(el) & GENERATED;
    const shut = el.localName === "details" && !el.hasAttribute("open");
    const children = shut ? el.querySelectorAll(":scope > summary") : childrenOf(real);
    let text = decorated ? this.pseudo(real, "::before") : "";
    for (const node of el.hasAttribute("aria-owns")
      ? [...children, ...referenced(el, "aria-owns")]
      : children) {
      if (node instanceof Element) text += this.part(node, depth + 1);
      else if (node instanceof Text && shows)
        text += unrendered ? ` ${node.data} ` : this.cased(node.data, style);
    }
    return decorated ? text + this.pseudo(real, "::after") : text;
  }

  /** What an element adds to the name of another, with a space on each side if it stands apart.
   * @param {Element} real @param {number} depth @param {boolean} named whether it labels itself
   * @returns {string} */
  part(real, depth, named = false) {
    const el = real instanceof HTMLFormElement ? unclobbered(real) : real;
    const tag = el.localName;
    if (tag === "br") return (this.last = " ");
    if (depth > MAX_DEPTH || (depth && SILENT.has(tag))) return "";
    if (this.visited.has(real)) return real === this.target ? " " : "";
    this.visited.add(real);
    if (!isSteady(tag, mayHave(el, tag)) || el.hasAttribute("aria-owns")) noteUnsteady();
    const style = styleOf(real);
    const { display } = style;
    if (display === "none" && !this.showHidden) return "";
    const block = !/^(?:inline|ruby|math|contents)/.test(display);
    const attributed = el.hasAttributes();
    if (attributed && !this.showHidden && (el.ariaHidden === "true" || el.hasAttribute("inert")))
      return block ? " " : "";
    if (display !== "inline") this.last = "";
    const role = attributed ? roleAttribute(el) : "";
    const speaks = this.showHidden || style.visibility === "visible";
    const presents = role === "none" || role === "presentation";
    const isField = real === this.target && !named && matches(el, "input, select, textarea");
    if (isField) return " ";
    if (speaks) {
      const given = named ? this.aria(el) || this.native(el, 0) : "";
      const own =
        given || embeddedValue(el, role) || this.chosen(el, role, depth) || (attributed && this.aria(el));
      if (own) return ` ${own} `;
      const native = presents ? null : this.native(el, depth + 1);
      if (native !== null) return ` ${native} `;
    }
    const enters =
      !isSealed(el, role) || ((this.referred || this.asWritten) && tag !== "select" && tag !== "textarea");
    const text = enters ? this.content(el, real, depth) : "";
    if (/\S/.test(text))
      return display !== "inline" || WIDGET_ROLES.has(role) || tag === "svg"
        ? this.apart(text, display)
        : text;
    const hint =
      speaks && attributed && !presents && (role || !GENERIC_TAGS.has(tag) || this.referred) && this.hint(el);
    if (hint) return ` ${hint} `;
    return block || (speaks && !presents && /^(?:img|input|button|select|textarea)$/.test(tag)) ? " " : text;
  }

  /** @param {string} text @param {string} display */
  apart(text, display) {
    this.last = "";
    return display === "contents" && this.asWritten ? text : ` ${text} `;
  }

  /** The value of a field that is made of ARIA. @param {Element} el @param {string} role
   * @param {number} depth @returns {string} */
  chosen(el, role, depth) {
    if (role === "listbox") {
      const options = el.querySelectorAll("[aria-selected=true]");
      return [...options].map((option) => this.part(option, depth + 1)).join(" ");
    }
    const holdsText =
      role === "textbox" ||
      role === "searchbox" ||
      (role === "combobox" && matches(el, "button, [tabindex]"));
    return holdsText && !store.secrets.has(el) ? tidy(/** @type {HTMLElement} */ (el).innerText) : "";
  }
}

/** The name in Chromium's accessibility tree.
 * @param {Element} el @param {boolean} fromContent whether its role is named by what it holds */
export function accessibleName(el, fromContent, asWritten = false) {
  const naming = new Naming(el, asWritten);
  const aria = naming.aria(el);
  if (aria) return tidy(aria);
  naming.visited.add(el);
  const native = naming.native(el, 0);
  if (native !== null) return tidy(native);
  const content = fromContent ? naming.content(el, el, 0) : "";
  return tidy(/[^ \t\n\r\f]/.test(content) ? content : naming.hint(el));
}

/** The name that the author gave by ARIA, which overrides all others. @param {Element} el */
export function ariaName(el) {
  return tidy(new Naming(el, false).aria(el));
}

/** All that `el` says, in its own case. What is hidden counts only if all of `el` is.
 * @param {Element} el @param {Element} [except] */
export function textOf(el, except = el) {
  const naming = new Naming(except, true);
  const safe = el instanceof HTMLFormElement ? unclobbered(el) : el;
  naming.showHidden =
    styleOf(el).display !== "contents" && !safe.checkVisibility({ visibilityProperty: true });
  naming.visited.add(except);
  return tidy(naming.content(safe, el, 0));
}
