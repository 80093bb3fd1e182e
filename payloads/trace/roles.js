// Roles and names as Playwright's locators work them out, near enough to tell what they will match.
import { closest, labelsOf, referenced } from "../dom/flat_tree.js";
import { accessibleName } from "../semantics/names.js";

/** What has each role without saying so. @type {Record<string, string>} */
const IMPLIED = {
  link: "a[href], area[href]",
  button: "button, input:is([type=button], [type=submit], [type=reset], [type=image], [type=file])",
  checkbox: "input[type=checkbox]",
  radio: "input[type=radio]",
  slider: "input[type=range]",
  spinbutton: "input[type=number]",
  listbox: "select:is([multiple], [size]:not([size='0'], [size='1']))",
  combobox: "select, input[list]",
  searchbox: "input[type=search]",
  textbox: "textarea, input:not([type=hidden])",
  option: "option",
  heading: "h1, h2, h3, h4, h5, h6",
  img: "img:not([alt=''])",
  row: "tr",
  table: "table",
  listitem: "li",
  article: "article",
  dialog: "dialog",
  navigation: "nav",
  main: "main",
  group: "fieldset, details",
};
const NAMED_BY_CONTENT =
  /^(?:button|link|checkbox|radio|switch|tab|option|heading|treeitem|cell|gridcell|menuitem\w*)$/;

/** @param {Element} el */
export function roleOf(el) {
  const declared = Element.prototype.getAttribute.call(el, "role")?.trim().split(/\s+/)[0];
  if (declared) return /^(?:none|presentation|generic)$|[^a-z]/.test(declared) ? "" : declared;
  return Object.keys(IMPLIED).find((role) => Element.prototype.matches.call(el, IMPLIED[role])) ?? "";
}

/** A selector for all that may have `role`. @param {string} role */
export function mayHaveRole(role) {
  return [`[role~=${role}]`, IMPLIED[role]].filter(Boolean).join(", ");
}

/** Whether a locator by role can find it at all. @param {Element} el */
export function isExposed(el) {
  const drawn =
    el.checkVisibility({ visibilityProperty: true }) || getComputedStyle(el).display === "contents";
  return drawn && !closest(el, (outer) => outer.ariaHidden === "true");
}

/** @param {Element} el @param {string} role */
export function playwrightName(el, role) {
  const isField = el.matches("input, select, textarea");
  return accessibleName(el, !isField && NAMED_BY_CONTENT.test(role), true);
}

/** Whether styles add to its text, as icon fonts do, so that its name is not known exactly.
 * @param {Element} el */
export function hasDrawnText(el) {
  return [el, ...labelsOf(el)]
    .flatMap((part) => [part, ...part.querySelectorAll("*")].slice(0, 20))
    .some((part) =>
      ["::before", "::after"].some((side) => /^".+"/.test(getComputedStyle(part, side).content)),
    );
}

/** The texts by which a locator by label finds it. @param {Element} el */
export function labelTexts(el) {
  const sources = referenced(el, "aria-labelledby");
  if (!sources.length && el.ariaLabel?.trim()) return [el.ariaLabel];
  return (sources.length ? sources : labelsOf(el)).map((label) => label.textContent);
}
