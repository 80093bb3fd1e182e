// Works out roles and names as Playwright's locators do, near enough to tell what they will match.
import { closest, labelsOf, referenced } from "../dom/flat_tree.js";
import { accessibleName } from "../semantics/names.js";

/** For each role, a selector for the elements that have it implicitly. @type {Record<string, string>} */
const IMPLICIT_ROLES = {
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

/** Returns an element's explicit or implicit role, or "". @param {Element} el */
export function roleOf(el) {
  const declared = Element.prototype.getAttribute.call(el, "role")?.trim().split(/\s+/)[0];
  if (declared) return /^(?:none|presentation|generic)$|[^a-z]/.test(declared) ? "" : declared;
  return (
    Object.keys(IMPLICIT_ROLES).find((role) => Element.prototype.matches.call(el, IMPLICIT_ROLES[role])) ?? ""
  );
}

/** Returns a selector for every element that may have `role`. @param {string} role */
export function selectorForRole(role) {
  return [`[role~=${role}]`, IMPLICIT_ROLES[role]].filter(Boolean).join(", ");
}

/** Returns whether a locator by role can find an element at all. @param {Element} el */
export function isExposed(el) {
  const drawn =
    el.checkVisibility({ visibilityProperty: true }) || getComputedStyle(el).display === "contents";
  return drawn && !closest(el, (outer) => outer.ariaHidden === "true");
}

/** Returns an element's accessible name as Playwright computes it.
 * @param {Element} el @param {string} role */
export function playwrightName(el, role) {
  const isField = el.matches("input, select, textarea");
  return accessibleName(el, !isField && NAMED_BY_CONTENT.test(role), true);
}

/** Returns whether styles add to an element's text, as icon fonts do, so that its name is not known exactly.
 * @param {Element} el */
export function hasDrawnText(el) {
  return [el, ...labelsOf(el)]
    .flatMap((part) => [part, ...part.querySelectorAll("*")].slice(0, 20))
    .some((part) =>
      ["::before", "::after"].some((side) => /^".+"/.test(getComputedStyle(part, side).content)),
    );
}

/** Returns the texts by which `get_by_label` finds an element. @param {Element} el */
export function labelTexts(el) {
  const sources = referenced(el, "aria-labelledby");
  if (!sources.length && el.ariaLabel?.trim()) return [el.ariaLabel];
  return (sources.length ? sources : labelsOf(el)).map((label) => label.textContent);
}
