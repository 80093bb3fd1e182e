// One pass over what is drawn, which yields the page as lines of text and controls.
import { watch } from "./activity.js";
import {
  ARIA,
  EDITABLE,
  INERT,
  ROLE,
  ariaLabelsIn,
  attributeFlags,
  impliedKind,
  isStyledInput,
  namesItsControl,
} from "./controls.js";
import { firstChildOf, nextSiblingOf, shadowOf, styleOf, unclobbered } from "./dom.js";
import { Gatherer } from "./gather.js";
import { tidy } from "./grammar.js";
import { OPAQUE, declaredKind, isField } from "./kinds.js";
import { isDrawnEditor } from "./states.js";
import { PRESS, store } from "./store.js";
import { followsACell, groupFor, isDataRow, leadFor, paneExtent } from "./structure.js";
import { SEEN, isTuckedAway } from "./visibility.js";

const MAX_ELEMENTS = 250000;
// How many are read of a document that is known to have more than that.
const SAMPLE_ELEMENTS = 20000;
const MAX_DEPTH = 1000;
const DELEGATION_REACH = 3;
const SKIPPED = new Set(
  "script style head template noscript meta link title defs desc datalist wbr source".split(" "),
);
// A listener on one of these is never meant for the thing itself.
const NEVER_A_TARGET = /^(?:html|body|form|toolbar|main|application|menubar)$/;

// How an element sits in its line. Numbers compare faster than the strings that styles give.
const [BOXLESS, INLINE, INLINE_BOX, BLOCK, FLEX] = [0, 1, 2, 3, 4];
const displays = new Map([
  ["contents", BOXLESS],
  ["inline", INLINE],
  ["flex", FLEX],
]);

/** @param {string} value */
function displayOf(value) {
  let display = displays.get(value);
  if (display === undefined)
    displays.set(value, (display = /^(?:inline|table-cell|ruby|math)/.test(value) ? INLINE_BOX : BLOCK));
  return display;
}

/**
 * What an element hands down to its children.
 * @typedef {object} Scope
 * @property {CSSStyleDeclaration} style
 * @property {boolean | null} pre whether its line breaks are kept, once that has been asked
 * @property {string} cursor
 * @property {boolean} mute whether its text is hidden, or shown elsewhere as a name
 * @property {boolean} labelling whether it is within the label of a control
 * @property {boolean} named whether it is within a declared control, and so part of its name
 * @property {number} reach how many more levels a click listener above may be meant for
 * @property {number} depth
 */

class Walk {
  found = new Gatherer();
  out = this.found.out;
  /** @type {Element[]} */
  hidden = [];
  /** @type {Element[]} */
  dialogs = [];
  /** @type {Set<Element>} */
  labels = new Set();
  elementsLeft = document.getElementsByTagName("*").length > MAX_ELEMENTS ? SAMPLE_ELEMENTS : MAX_ELEMENTS;
  limit = "";

  /** @param {Document | ShadowRoot} root */
  enterTree(root) {
    watch(root);
    for (const label of ariaLabelsIn(root)) this.labels.add(label);
  }

  /** @param {Element} el @param {string} tag @param {Scope} scope */
  children(el, tag, scope) {
    if (tag === "slot") {
      const assigned = /** @type {HTMLSlotElement} */ (el).assignedNodes?.() ?? [];
      for (const node of assigned) this.node(node, scope);
      if (assigned.length) return;
    }
    const shadow = tag === "form" ? null : shadowOf(el);
    if (shadow) this.enterTree(shadow);
    // A closed <details> draws its summary alone, and only elements can be asked.
    const shut = tag === "details" && !el.hasAttribute("open");
    for (let node = firstChildOf(shadow ?? el); node && this.elementsLeft >= 0; node = nextSiblingOf(node)) {
      if (!shut || node.localName === "summary") this.node(node, scope);
    }
  }

  /** @param {Node} node @param {Scope} scope */
  node(node, scope) {
    if (node instanceof Text) return this.text(node, scope);
    const el = /** @type {Element} */ (node);
    const tag = el.localName;
    if (tag === undefined) return;
    if (tag === "form" || typeof tag !== "string") this.element(unclobbered(el), el, "form", scope);
    else this.element(el, el, tag, scope);
  }

  /** @param {Text} node @param {Scope} scope */
  text(node, scope) {
    if (scope.mute) return;
    const { data } = node;
    const preformatted = data.includes("\n") && (scope.pre ??= scope.style.whiteSpaceCollapse !== "collapse");
    if (preformatted) this.out.addPreformatted(node);
    else if (/\S/.test(data)) this.out.add(data, node);
    else this.out.space();
  }

  /** @param {Element} el safe to ask anything of @param {Element} real the node itself
   * @param {string} tag @param {Scope} outer */
  element(el, real, tag, outer) {
    if (SKIPPED.has(tag)) return;
    if (tag === "br") return this.out.break();
    if (--this.elementsLeft < 0) return void (this.limit = `${MAX_ELEMENTS} elements`);
    if (outer.depth > MAX_DEPTH) return void (this.limit = `${MAX_DEPTH} levels of nesting`);
    const flags = attributeFlags(el);
    if (flags & INERT) return;

    const style = styleOf(real);
    const display = displayOf(style.display);
    const boxless = display === BOXLESS;
    const seen = boxless ? style.visibility === "visible" : el.checkVisibility(SEEN);
    // What is positioned or clips is never inline.
    const padded = display !== INLINE && !boxless;
    const overflow = padded && seen ? style.overflowY : "visible";
    // Text for screen readers is part of a control's name, though not of the page.
    if (!seen || (!outer.named && padded && isTuckedAway(real, style, style.position, overflow))) {
      if (isStyledInput(real)) return this.found.field(real, declaredKind(el, tag, ""), flags);
      if (!outer.mute) this.hidden.push(real);
      // Only `visibility` lets a child show itself again.
      if (
        seen ||
        style.visibility === "visible" ||
        (!boxless && !el.checkVisibility({ opacityProperty: true }))
      )
        return;
    }

    const role = flags & ROLE ? (el.getAttribute("role") ?? "").trim().split(" ")[0] : "";
    const inline = display < BLOCK;
    if (!inline) this.out.break();
    else if (padded) this.out.space();

    const labelling =
      outer.labelling ||
      (this.labels.size > 0 && this.labels.has(real)) ||
      (tag === "label" && namesItsControl(/** @type {HTMLLabelElement} */ (real)));
    /** @type {Scope} */
    const scope = {
      style,
      pre: null,
      cursor: outer.named || (tag === "a" && el.hasAttribute("href")) ? outer.cursor : style.cursor,
      mute: !seen || labelling,
      labelling,
      named: outer.named,
      reach: outer.reach - 1,
      depth: outer.depth + 1,
    };
    if (seen) this.visible(el, real, tag, role, flags, overflow, display, scope, outer);
    else this.children(real, tag, scope);

    if (!inline) this.out.break();
    else if (padded) this.out.space();
  }

  /** @param {Element} el @param {Element} real @param {string} tag @param {string} role
   * @param {number} flags @param {string} overflow @param {number} display @param {Scope} scope
   * @param {Scope} outer */
  visible(el, real, tag, role, flags, overflow, display, scope, outer) {
    const { out, found } = this;
    const classes = display === INLINE && tag !== "span" ? null : el.getAttribute("class");
    const editor =
      (flags & EDITABLE && /** @type {HTMLElement} */ (el).isContentEditable) ||
      (tag === "body" && document.designMode === "on") ||
      (classes && tag === "div" && isDrawnEditor(el));
    let kind = editor ? "editor" : tag === "canvas" ? tag : declaredKind(el, tag, role);
    if (isField(tag, kind) || OPAQUE.has(kind)) return found.field(real, kind, flags);
    if (tag === "video" || tag === "audio") return;
    // Inside a control, a text box that cannot be edited only shows that control's value.
    if (kind === "input" && outer.named) kind = "";

    const declared = !!kind;
    const ownCursor = scope.cursor === outer.cursor ? "" : scope.cursor;
    if (declared) {
      scope.named = true;
      scope.mute = scope.labelling = false;
    } else if (!outer.named && !scope.labelling) {
      kind = impliedKind(real, flags, ownCursor, outer.reach > 0);
      if (kind && NEVER_A_TARGET.test(role || tag)) kind = "";
      else if (kind && (store.listeners.get(real) ?? 0) & PRESS) scope.reach = DELEGATION_REACH;
    }

    const extent = paneExtent(el, tag, overflow, scope.style);
    const shape =
      outer.named || (declared && !extent)
        ? null
        : groupFor(el, tag, role, flags, !!extent, kind === "dropzone");
    if (shape?.kind === "dialog") this.dialogs.push(real);
    if (shape?.caption) this.labels.add(shape.caption);
    const grouping =
      shape && (extent || !out.flat) ? found.openGroup(real, shape.kind, shape.name, extent ?? []) : null;
    if (grouping?.group.headed && !declared) kind = "";

    const { lead } = out;
    const row = !out.flat && !outer.named && (tag === "tr" || role === "row") && isDataRow(el);
    if (!out.flat) out.lead = row ? "| " : leadFor(el, tag, role, classes) || lead;
    const ownLine = out.lead !== lead && (row || out.lead === "! ");
    if (ownLine || row) out.line = null;
    if (row) out.flat++;
    else if (out.flat && followsACell(el, tag, role)) out.add(null, real);

    const opened = kind ? found.openControl(real, kind, flags, declared, declared || !!ownCursor) : null;
    const [start, groups] = [out.lines.length, found.groups.length];
    if (flags & ARIA && outer.named && el.getAttribute("aria-hidden") === "true") found.decorations++;
    if (tag === "img" || (flags & ARIA && (role === "img" || tag === "svg"))) this.image(real, scope);
    if (tag === "progress" || tag === "meter") out.add(` ${Math.round(100 * fraction(real))}% `, real);
    else this.children(real, tag, scope);

    if (opened) found.closeControl(opened);
    else if (
      display === FLEX &&
      !out.flat &&
      found.groups.length === groups &&
      scope.style.flexDirection === "row"
    ) {
      out.joinRow(start, el.childNodes.length);
    }
    if (out.lead !== lead && out.lead[0] === "#") out.joinRow(start, 6);
    if (row) out.flat--;
    if (ownLine || row) out.line = null;
    out.lead = lead;
    if (grouping) found.closeGroup(grouping);
  }

  /** @param {Element} el @param {Scope} scope */
  image(el, scope) {
    const text = scope.mute ? "" : tidy(el.getAttribute("aria-label") ?? el.getAttribute("alt"));
    if (text)
      this.out.add(scope.named || scope.cursor === "pointer" ? ` ${text} ` : ` (image: ${text}) `, el);
    const map = el.localName === "img" && el.getAttribute("usemap");
    for (const area of map
      ? document.querySelectorAll(`map[name="${CSS.escape(map.slice(1))}"] area[href]`)
      : []) {
      this.found.add({
        el: area,
        kind: "a",
        name: tidy(area.getAttribute("alt") ?? area.getAttribute("title")),
        states: [],
      });
    }
  }
}

/** @param {Element} el */
function fraction(el) {
  const { value, max, min = 0 } = /** @type {HTMLMeterElement} */ (el);
  return (value - min) / (max - min || 1);
}

/** @param {Element[]} roots */
export function walk(roots) {
  const pass = new Walk();
  pass.enterTree(document);
  for (const root of roots) {
    const style = getComputedStyle(root);
    const cursor = root.parentElement ? getComputedStyle(root.parentElement).cursor : style.cursor;
    pass.node(root, {
      style,
      pre: null,
      cursor,
      mute: false,
      labelling: false,
      named: false,
      reach: 0,
      depth: 0,
    });
    pass.out.break();
  }
  return { ...pass.found.finish(), hidden: pass.hidden, dialogs: pass.dialogs, limit: pass.limit };
}
