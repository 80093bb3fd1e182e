// What an element's attributes say about it, as bits, from one look at their names.

export const ARIA = 1;
export const ROLE = 2;
export const INERT = 4;
export const EDITABLE = 8;
export const ACTION = 16;
export const DRAGGABLE = 32;
export const DATA = 64;
export const FOCUSABLE = 128;
export const HIDDEN = 256;
export const CLASS = 512;
export const STYLE = 1024;
export const SPAN = 2048;
/** The walk adds this to whatever is within something that ARIA calls disabled. */
export const DISABLED = 4096;
/** It has an attribute that may name it. */
export const NAMED = 8192;
/** It has a data attribute that may say that it is the chosen one. */
export const CHOSEN = 16384;
export const POPOVER = 32768;

const ACTIONS =
  /^(?:data-(?:action|(?:bs-)?(?:toggle|dismiss)|href)|ng-click|hx-(?:get|post|put|patch|delete))$/;

const bits = new Map(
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
    class: CLASS,
    style: STYLE,
    rowspan: SPAN,
    colspan: SPAN,
    "aria-rowspan": ARIA | SPAN,
    "aria-colspan": ARIA | SPAN,
  }),
);

/** @param {string} name */
function bitsOf(name) {
  if (name.startsWith("aria-")) return ARIA;
  if (ACTIONS.test(name)) return ACTION | DATA;
  if (/^data-(?:state|active|selected|current|chosen|checked|picked)$/.test(name)) return CHOSEN | DATA;
  return name.startsWith("data-") ? DATA : 0;
}

/** @param {Element} el */
export function attributeFlags(el) {
  let flags = 0;
  if (!el.hasAttributes()) return flags;
  for (const name of el.getAttributeNames()) {
    if (name === "href" || name === "id") continue;
    let known = bits.get(name);
    if (known === undefined) bits.set(name, (known = bitsOf(name)));
    flags |= known;
  }
  return flags;
}
