// One pass over what is drawn, which yields the page as lines of text and controls.
import { watch } from "./activity.js";
import {
  ARIA,
  EDITABLE,
  HIDDEN,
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
import { followsACell, groupFor, isDataRow, leadFor, paneExtent, rankedRows } from "./structure.js";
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
const [BOXLESS, INLINE, INLINE_BOX, BLOCK, FLEX, NONE] = [0, 1, 2, 3, 4, 5];
const displays = new Map([
  ["contents", BOXLESS],
  ["inline", INLINE],
  ["flex", FLEX],
  ["none", NONE],
]);

/** @param {string} value */
function displayOf(value) {
  let display = displays.get(value);
  if (display === undefined)
    displays.set(value, (display = /^(?:inline|table-cell|ruby|math)/.test(value) ? INLINE_BOX : BLOCK));
  return display;
}

/** An element that the walk is inside: what it hands down, and what is left to do on the way out. */
class Scope {
  cursor = "";
  /** Whether its text is hidden, or shown elsewhere as a name. */
  mute = false;
  /** Whether it is within the label of a control. */
  labelling = false;
  /** Whether it is within a declared control, and so part of its name. */
  named = false;
  /** How many more levels a click listener above may be meant for. */
  reach = 0;
  /** Whether its children are known to be drawn, unless they hide themselves. */
  draws = false;
  depth = 0;
  /** Whether its line breaks are kept, once that has been asked. @type {boolean | null} */
  pre = null;
  /** The child to visit next. @type {Node | null} */
  next = null;
  /** Its children, in reverse, where they are not simply siblings. @type {Node[] | null} */
  listed = null;
  /** The line's mark from before it was entered. */
  lead = "";
  row = false;
  ownLine = false;
  /** How many lines and groups there were before it. */
  lines = 0;
  groups = 0;
  /** @type {import("./gather.js").Opened | null} */
  control = null;
  /** @type {ReturnType<Gatherer["openGroup"]> | null} */
  group = null;

  /** @param {Element} el safe to ask anything of @param {Element} real the node itself
   * @param {CSSStyleDeclaration} style @param {number} display @param {Scope | null} outer */
  constructor(el, real, style, display, outer) {
    this.el = el;
    this.real = real;
    this.style = style;
    this.display = display;
    this.outer = outer;
    this.cursor = outer?.cursor ?? style.cursor;
    if (!outer) return;
    this.labelling = outer.labelling;
    this.named = outer.named;
    this.reach = outer.reach - 1;
    this.depth = outer.depth + 1;
  }
}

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

  /** A loop rather than recursion, which deep pages would overflow. @param {Element} root */
  run(root) {
    const around = root.parentElement ?? root;
    const top = new Scope(around, around, styleOf(around), BLOCK, null);
    top.listed = [root];
    for (let /** @type {Scope | null} */ scope = top; scope;) {
      /** @type {Node | null | undefined} */
      const node = this.elementsLeft < 0 ? null : (scope.next ?? scope.listed?.pop());
      if (!node) {
        this.leave(scope);
        scope = scope.outer;
        continue;
      }
      if (scope.next) scope.next = nextSiblingOf(node);
      if (node instanceof Text) this.text(node, scope);
      else scope = this.enter(/** @type {Element} */ (node), scope) ?? scope;
    }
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

  /** @param {number} display */
  border(display) {
    if (display >= BLOCK) this.out.break();
    else if (display === INLINE_BOX) this.out.space();
  }

  /** Null if there is nothing in it to walk. @param {Element} real @param {Scope} outer
   * @returns {Scope | null} */
  enter(real, outer) {
    let tag = real.localName;
    if (tag === undefined || SKIPPED.has(tag)) return null;
    if (typeof tag !== "string") tag = "form";
    if (tag === "br") this.out.break();
    else if (--this.elementsLeft < 0) this.limit = `${MAX_ELEMENTS} elements`;
    else if (outer.depth > MAX_DEPTH) this.limit = `${MAX_DEPTH} levels of nesting`;
    else return this.element(tag === "form" ? unclobbered(real) : real, real, tag, outer);
    return null;
  }

  /** @param {Element} el @param {Element} real @param {string} tag @param {Scope} outer */
  element(el, real, tag, outer) {
    const flags = attributeFlags(el);
    if (flags & INERT || (flags & HIDDEN && el.getAttribute("hidden") === "until-found")) return null;
    const style = styleOf(real);
    const display = displayOf(style.display);
    let seen;
    if (display === BOXLESS) seen = style.visibility === "visible";
    // Once its parent is known to draw its children, the style alone answers, and sooner.
    else if (outer.draws && el instanceof HTMLElement)
      seen = display !== NONE && style.visibility === "visible" && style.opacity !== "0";
    else seen = outer.draws = el.checkVisibility(SEEN);
    // What is positioned or clips is never inline.
    const boxed = display >= INLINE_BOX;
    const overflow = boxed && seen ? style.overflowY : "visible";
    // Text for screen readers is part of a control's name, though not of the page.
    if (!seen || (!outer.named && boxed && isTuckedAway(real, style, style.position, overflow))) {
      if (isStyledInput(real)) {
        this.found.field(real, declaredKind(el, tag, ""), flags);
        return null;
      }
      if (!outer.mute) this.hidden.push(real);
      // Only `visibility` lets a child show itself again.
      if (seen || style.visibility === "visible") return null;
      if (display !== BOXLESS && !el.checkVisibility({ opacityProperty: true })) return null;
    }

    this.border(display);
    const scope = new Scope(el, real, style, display, outer);
    if (!outer.named && !(tag === "a" && el.hasAttribute("href"))) scope.cursor = style.cursor;
    scope.labelling ||=
      (this.labels.size > 0 && this.labels.has(real)) ||
      (tag === "label" && namesItsControl(/** @type {HTMLLabelElement} */ (real)));
    scope.mute = !seen || scope.labelling;
    scope.draws = seen && display === INLINE && (tag === "a" || tag === "span");
    scope.lead = this.out.lead;
    if (!seen || this.open(scope, outer, tag, flags, overflow)) this.listChildren(scope, tag);
    scope.lines = this.out.lines.length;
    scope.groups = this.found.groups.length;
    return scope;
  }

  /** @param {Scope} scope @param {string} tag */
  listChildren(scope, tag) {
    const { el, real } = scope;
    const assigned = tag === "slot" ? /** @type {HTMLSlotElement} */ (el).assignedNodes?.() : null;
    const shadow = tag === "form" ? null : shadowOf(el);
    if (shadow) this.enterTree(shadow);
    const listed = assigned ?? (tag === "div" && !shadow ? rankedRows(el) : null);
    if (listed?.length) scope.listed = listed.reverse();
    // A closed <details> draws its summary alone, and its text nodes cannot be asked.
    else if (tag === "details" && !el.hasAttribute("open"))
      scope.listed = [...el.querySelectorAll(":scope > summary")].slice(0, 1);
    else scope.next = firstChildOf(shadow ?? real);
  }

  /** Begins whatever a visible element is, and says whether its content is part of the page.
   * @param {Scope} scope @param {Scope} outer @param {string} tag @param {number} flags
   * @param {string} overflow */
  open(scope, outer, tag, flags, overflow) {
    const { out, found } = this;
    const { el, real } = scope;
    const role = flags & ROLE ? (el.getAttribute("role") ?? "").trim().split(" ")[0] : "";
    const classes = scope.display === INLINE && tag !== "span" ? null : el.getAttribute("class");
    const editor =
      (flags & EDITABLE && /** @type {HTMLElement} */ (el).isContentEditable) ||
      (tag === "body" && document.designMode === "on") ||
      (classes && tag === "div" && isDrawnEditor(el));
    let kind = editor ? "editor" : tag === "canvas" ? tag : declaredKind(el, tag, role);
    const closed = isField(tag, kind) || (kind !== "" && OPAQUE.has(kind));
    if (closed) found.field(real, kind, flags);
    if (closed || tag === "video" || tag === "audio") return false;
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
    if (shape && (extent || !out.flat))
      scope.group = found.openGroup(real, shape.kind, shape.name, extent ?? []);
    if (scope.group?.group.headed && !declared) kind = "";

    scope.row = !out.flat && !outer.named && (tag === "tr" || role === "row") && isDataRow(el);
    if (!out.flat) out.lead = scope.row ? "| " : leadFor(el, tag, role, classes) || scope.lead;
    scope.ownLine = scope.row || (out.lead !== scope.lead && out.lead === "! ");
    if (scope.ownLine) out.line = null;
    if (scope.row) out.flat++;
    else if (out.flat && followsACell(el, tag, role)) out.add(null, real);

    if (kind) scope.control = found.openControl(real, kind, flags, declared, declared || !!ownCursor);
    if (flags & ARIA && outer.named && el.getAttribute("aria-hidden") === "true") found.decorations++;
    if (tag === "img" || (flags & ARIA && (role === "img" || tag === "svg"))) this.image(real, scope);
    if (tag !== "progress" && tag !== "meter") return true;
    out.add(` ${Math.round(100 * fraction(real))}% `, real);
    return false;
  }

  /** @param {Scope} scope */
  leave(scope) {
    const { out, found } = this;
    if (scope.control) found.closeControl(scope.control);
    else if (
      scope.display === FLEX &&
      !out.flat &&
      found.groups.length === scope.groups &&
      scope.style.flexDirection === "row"
    ) {
      out.joinRow(scope.lines, scope.el.childNodes.length);
    }
    if (out.lead !== scope.lead && out.lead[0] === "#") out.joinRow(scope.lines, 6);
    if (scope.row) out.flat--;
    if (scope.ownLine) out.line = null;
    out.lead = scope.lead;
    if (scope.group) found.closeGroup(scope.group);
    this.border(scope.display);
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
  for (const root of roots) pass.run(root);
  return { ...pass.found.finish(), hidden: pass.hidden, dialogs: pass.dialogs, limit: pass.limit };
}
