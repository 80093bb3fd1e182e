// Summarises an element's attributes as bit flags, from one pass over their names.

export const ARIA = 1;
export const ROLE = 2;
export const INERT = 4;
export const EDITABLE = 8;
/** The element has an attribute by which a framework makes it clickable, such as `ng-click`. */
export const ACTION = 16;
export const DRAGGABLE = 32;
/** The element has a `data-*` attribute. */
export const DATA = 64;
export const FOCUSABLE = 128;
export const HIDDEN = 256;
export const CLASS = 512;
export const STYLE = 1024;
export const SPAN = 2048;
/** The walk adds this flag to every element within one that has `aria-disabled`. */
export const DISABLED = 4096;
/** The element has an attribute that may name it. */
export const NAMED = 8192;
/** The element has a data attribute that may say that it is selected. */
export const CHOSEN = 16384;
export const POPOVER = 32768;
/** The element has an attribute that gives a colour or a background, as in old HTML. */
export const PAINTED = 65536;

const ACTION_ATTRIBUTE =
  /^(?:data-(?:action|(?:bs-)?(?:toggle|dismiss)|href)|ng-click|hx-(?:get|post|put|patch|delete))$/;

const flagsByName = new Map(
  Object.entries({
    role: ROLE,
    inert: INERT,
    hidden: HIDDEN,
    contenteditable: EDITABLE,
    draggable: DRAGGABLE,
    tabindex: FOCUSABLE,
    title: NAMED,
    "aria-label": ARIA | NAMED,
    "aria-labelledby": ARIA | NAMED,
    "aria-owns": ARIA | NAMED,
    popover: POPOVER,
    bgcolor: PAINTED,
    background: PAINTED,
    color: PAINTED,
    text: PAINTED,
    class: CLASS,
    style: STYLE,
    rowspan: SPAN,
    colspan: SPAN,
    "aria-rowspan": ARIA | SPAN,
    "aria-colspan": ARIA | SPAN,
  }),
);

/** Returns the flags of an attribute that is not in the table yet. @param {string} name */
function flagsForName(name) {
  if (name.startsWith("aria-")) return ARIA;
  if (ACTION_ATTRIBUTE.test(name)) return ACTION | DATA;
  if (/^data-(?:state|active|selected|current|chosen|checked|picked)$/.test(name)) return CHOSEN | DATA;
  return name.startsWith("data-") ? DATA : 0;
}

/** Returns the flags above for all of an element's attributes. @param {Element} el */
export function attributeFlags(el) {
  let flags = 0;
  if (!el.hasAttributes()) return flags;
  for (const name of el.getAttributeNames()) {
    if (name === "href" || name === "id") continue;
    let known = flagsByName.get(name);
    if (known === undefined) flagsByName.set(name, (known = flagsForName(name)));
    flags |= known;
  }
  return flags;
}

const KNOWN_ROLE =
  /^(?:button|link|(?:menuitem)?(?:checkbox|radio)|switch|tab(?:panel|le)?|menuitem|option|tree(?:item|grid)?|(?:combo|text|search|list)box|slider|spinbutton|navigation|grid|(?:alert)?dialog|list|feed|form|region|(?:radio)?group|none|presentation|doc-(?:noteref|backlink))$/;

/** Returns the first known role in the `role` attribute. Later roles in its list are fallbacks for browsers
 * that lack the first. @param {Element} el */
export function roleAttribute(el) {
  const value = el.getAttribute("role") ?? "";
  if (!/[^a-z-]/.test(value)) return value;
  const roles = value.toLowerCase().trim().split(/\s+/);
  return roles.find((role) => KNOWN_ROLE.test(role)) ?? roles[0];
}
