// One pass over what is drawn, which yields the page as lines of text and controls.
import { animations, watch } from "../dom/activity.js";
import {
  ARIA,
  CLASS,
  DATA,
  DISABLED,
  EDITABLE,
  HIDDEN,
  INERT,
  NAMED,
  POPOVER,
  ROLE,
  SPAN,
  STYLE,
  attributeFlags,
} from "../dom/attributes.js";
import { forgetCounts } from "../dom/counters.js";
import { nextSiblingOf, parentOf, shadowOf, styleOf, unclobbered } from "../dom/flat_tree.js";
import { pending } from "../dom/main_world_link.js";
import { isSteady, noteUnsteady, restyledAt, steadiness } from "../dom/steadiness.js";
import { PRESS, store } from "../dom/store.js";
import {
  BOXED,
  CURSOR,
  DYNAMIC,
  FADES,
  GENERATED,
  SPACED,
  STRUCK,
  TRANSFORMED,
  forgetSheets,
  mayHave,
  readSheets,
} from "../dom/stylesheets.js";
import { isHitArea } from "../dom/svg_shapes.js";
import { SEEN, escapeesOf, isTuckedAway } from "../dom/visibility.js";
import { turnsSemanticsOn } from "../semantics/assistive_only.js";
import { distinctChildOf } from "../semantics/distinct.js";
import { isDrawnEditor, isGutter } from "../semantics/editors.js";
import { impliedKind } from "../semantics/implied_controls.js";
import { OPAQUE, declaredKind, isField, roleAttribute } from "../semantics/kinds.js";
import { ariaLabelsIn, isStyledInput, namesItsControl, styledInputsFor } from "../semantics/labels.js";
import { withholdsText } from "../semantics/names.js";
import { generated, markerOf, readable } from "../text/generated_content.js";
import { WORDY, tidy } from "../text/grammar.js";
import { Table } from "../text/tables.js";
import { Gatherer } from "./gather.js";
import { Reuse } from "./reuse.js";
import { BLOCK, BOXLESS, FLEX, INLINE, INLINE_BOX, LIST_ITEM, NONE, Scope, displayOf } from "./scope.js";
import { groupFor, leadFor, paneExtent } from "./structure.js";

const { TEXT_NODE } = Node;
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
// In a control, these add their text to its name just as they would to a line.
const PLAIN = new Set(
  "span div p b i em strong small code time cite sub sup img picture h1 h2 h3 h4 h5 h6".split(" "),
);
// With no style to say otherwise, these draw whichever of their children do not hide themselves.
const DRAWS_CHILDREN = new Set(
  "a b i em strong span small sub sup cite code label div p ul ol li dl dt dd tbody tr td th h1 h2 h3 h4 section article".split(
    " ",
  ),
);
const MARKED = "[aria-selected=true], [aria-current]:not([aria-current=false], [aria-current=''])";
const CELL_ROLE = /^(?:cell|gridcell|columnheader|rowheader)$/;
// These are read with the help of their layout, or of other parts of the page.
const UNSTEADY_ROLE =
  /dialog|row|grid|table|cell|listbox|radiogroup|combobox|textbox|searchbox|slider|spinbutton/;
const MAYBE_SPACED = /\n|\t| {2}/;
const NO_CANVAS = /browser.*(?:support|canvas)|support.*canvas|canvas.*support/is;

class Walk {
  found = new Gatherer();
  out = this.found.out;
  /** @type {Element[]} */
  hidden = [];
  /** @type {Element[]} */
  dialogs = [];
  /** Labels, and whether the text of each is shown as a name. @type {Map<Element, boolean>} */
  labels = new Map();
  elements = 0;
  mostElements = document.getElementsByTagName("*").length > MAX_ELEMENTS ? SAMPLE_ELEMENTS : MAX_ELEMENTS;
  limit = "";
  /** An animation can hide what no rule does. */
  animated = new Set(animations().map(({ effect }) => /** @type {KeyframeEffect | null} */ (effect)?.target));

  constructor() {
    const status = pending();
    if (status.rulesEdited !== false) forgetSheets();
    this.enterTree(document);
    this.reuse = new Reuse(this, status, [...this.labels.keys(), ...this.animated]);
  }

  /** @param {Document | ShadowRoot} root */
  enterTree(root) {
    watch(root);
    readSheets(root);
    for (const [label, said] of ariaLabelsIn(root)) this.labels.set(label, said || !!this.labels.get(label));
  }

  /** A loop rather than recursion, which deep pages would overflow. @param {Element} root */
  run(root) {
    const around = parentOf(root) ?? root;
    const top = new Scope(around, around, styleOf(around), BLOCK, null);
    top.transformed = top.style.textTransform !== "none";
    top.whiteSpace = top.style.whiteSpaceCollapse;
    top.hidden = true;
    // A modal is small, and what holds it has not been looked at.
    top.restyledAt = root === document.documentElement ? restyledAt(document) : Infinity;
    top.listed = [root];
    for (let /** @type {Scope | null} */ scope = top; scope;) {
      /** @type {Node | null | undefined} */
      const node = this.elements > this.mostElements ? null : (scope.next ?? scope.listed?.pop());
      if (!node) {
        this.leave(scope);
        scope = scope.outer;
        continue;
      }
      const { nodeType } = node;
      // A form's fields shadow its properties by name.
      if (scope.next)
        scope.next =
          nodeType === TEXT_NODE || !(node instanceof HTMLFormElement)
            ? node.nextSibling
            : nextSiblingOf(node);
      if (nodeType === TEXT_NODE) this.text(/** @type {Text} */ (node), scope);
      else scope = this.enter(/** @type {Element} */ (node), scope) ?? scope;
    }
  }

  /** @param {Text} node @param {Scope} scope */
  text(node, scope) {
    if (scope.mute) return;
    const { data } = node;
    const asks = MAYBE_SPACED.test(data) || (data[0] === " " && !this.out.line);
    const whiteSpace = asks ? (scope.whiteSpace ??= scope.style.whiteSpaceCollapse) : "collapse";
    if (whiteSpace !== "collapse")
      this.out.addPreformatted(node, scope.struck, whiteSpace !== "preserve-breaks");
    else if (/\S/.test(data)) this.out.addText(node, data, scope.struck);
    else return this.out.space();
    if (scope.prose < 2 && WORDY.test(data)) scope.prose++;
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
    else if (++this.elements > this.mostElements) this.limit = `${MAX_ELEMENTS} elements`;
    else if (outer.depth > MAX_DEPTH) this.limit = `${MAX_DEPTH} levels of nesting`;
    else return this.element(tag === "form" ? unclobbered(real) : real, real, tag, outer);
    return null;
  }

  /** @param {Element} el @param {Element} real @param {string} tag @param {Scope} outer */
  element(el, real, tag, outer) {
    const flags = attributeFlags(el);
    if (flags & INERT || (flags & HIDDEN && el.getAttribute("hidden") === "until-found")) return null;
    const role = flags & ROLE ? roleAttribute(el) : "";
    if (role === "row" && outer.table?.hasRead(real)) return null;
    const style = styleOf(real);
    const display = displayOf(style.display);
    const classes = flags & CLASS ? el.getAttribute("class") : null;
    const inline = flags & STYLE ? el.getAttribute("style") : null;
    const shadow = tag === "form" || tag === "a" ? null : shadowOf(el);
    if (shadow) this.enterTree(shadow);
    let styled = mayHave(el, tag, classes, inline);
    if (flags & POPOVER || (this.animated.size && this.animated.has(real))) styled |= BOXED | FADES | DYNAMIC;
    if (shadow) styled |= DYNAMIC;
    if (
      !isSteady(tag, styled) ||
      (flags & ROLE && UNSTEADY_ROLE.test(role)) ||
      (this.labels.size && this.labels.has(real)) ||
      (flags & ARIA && el.hasAttribute("aria-invalid"))
    )
      noteUnsteady();
    let seen;
    if (display === BOXLESS) seen = style.visibility === "visible";
    // Once its parent is known to draw its children, the style alone answers, and sooner.
    else if (outer.fallback || (outer.draws && tag !== "svg"))
      seen =
        display !== NONE && (!(styled & FADES) || (style.visibility === "visible" && style.opacity !== "0"));
    else {
      seen = el.checkVisibility(SEEN) || isHitArea(el);
      outer.draws = seen && !outer.hidden && el instanceof HTMLElement;
    }
    // A cell that is not seen keeps its place in its row all the same.
    const cell =
      outer.betweenCells && display !== NONE && (tag === "td" || tag === "th" || CELL_ROLE.test(role));
    if (cell) outer.table?.beginCell(el, this.out);
    // What is positioned or clips is never inline.
    const boxed = display >= INLINE_BOX && !!(styled & BOXED) && !outer.fallback;
    const overflow = boxed && seen ? style.overflowY : "visible";
    // Text for screen readers is part of a control's name, though not of the page.
    const tucked = seen && !outer.named && boxed && isTuckedAway(real, style, style.position, overflow);
    const scope = new Scope(el, real, style, display, outer);
    scope.lead = this.out.lead;
    scope.tag = tag;
    scope.flags = flags;
    scope.classes = classes;
    scope.inline = inline;
    scope.restyledAt = styled & DYNAMIC ? Infinity : outer.restyledAt;
    if (tag === "a" && seen && display === INLINE && this.plainLink(scope, outer, styled)) return null;
    scope.restyledAt = Math.max(scope.restyledAt, restyledAt(real));
    if (cell) scope.betweenCells = false;
    if (cell && flags & SPAN) scope.spanning = this.out.mark();
    if (tucked ? !turnsSemanticsOn(real) : !seen)
      return this.unseen(scope, outer, tucked, shadow) ? scope : null;

    const ariaHidden = flags & ARIA && el.getAttribute("aria-hidden") === "true";
    if ((ariaHidden || classes?.includes("gutter")) && isGutter(el)) return null;
    this.border(display);
    scope.disabled ||= !!(flags & ARIA) && el.getAttribute("aria-disabled") === "true";
    if (tag === "label") this.styledInputs(real);
    scope.labelling ||=
      (this.labels.size > 0 && !!this.labels.get(real)) ||
      (tag === "label" && namesItsControl(/** @type {HTMLLabelElement} */ (real)));
    if (ariaHidden ? outer.named || outer.labelling : outer.labelling && withholdsText(el, role))
      this.leftOutOfName(scope);
    scope.mute = scope.labelling;
    scope.draws = !shadow && !(styled & BOXED) && DRAWS_CHILDREN.has(tag);
    if (styled & CURSOR && !outer.named && !(tag === "a" && el.hasAttribute("href")))
      scope.cursor = style.cursor;
    if (styled & SPACED) scope.whiteSpace = null;
    if (display === INLINE_BOX && !cell) scope.struck = false;
    if (styled & STRUCK) scope.struck ||= style.textDecorationLine.includes("line-through");
    if (styled & TRANSFORMED) scope.transformed = true;
    if (display === LIST_ITEM && !outer.named && !scope.mute)
      this.out.addMarker(markerOf(real, styled), real);
    if (outer.named && (flags & (ARIA | ROLE | NAMED) || scope.transformed || !PLAIN.has(tag)))
      this.found.markup++;
    this.found.begin(scope);
    outer.adopt(scope);
    if (this.open(scope, outer, tag, role, flags | (scope.disabled ? DISABLED : 0), classes, overflow)) {
      scope.decorated = !!(styled & GENERATED) && !scope.mute;
      if (scope.decorated) this.pseudo(scope, "::before");
      this.listChildren(scope, tag, shadow);
    }
    scope.lines = this.out.lines.length;
    scope.groups = this.found.groups.length;
    if ((scope.next || scope.listed) && this.reuse.replay(scope)) scope.next = scope.listed = null;
    return scope;
  }

  /** A third of a long page's elements are links that hold one text and nothing else. This adds
   * such a link as the rest of the walk would, in a fraction of the time, and says if it was one.
   * @param {Scope} scope @param {Scope} outer @param {number} styled */
  plainLink(scope, outer, styled) {
    const { el, flags } = scope;
    if (flags & ~(CLASS | DATA | NAMED | STYLE) || styled & (GENERATED | STRUCK | TRANSFORMED)) return false;
    if (
      outer.named ||
      outer.disabled ||
      outer.struck ||
      outer.transformed ||
      /error|danger|invalid/.test(scope.classes ?? "")
    )
      return false;
    const only = el.firstChild;
    const name = only instanceof Text && !only.nextSibling && el.hasAttribute("href") ? tidy(only.data) : "";
    if (
      !WORDY.test(name) ||
      styled & SPACED ||
      (outer.whiteSpace ??= outer.style.whiteSpaceCollapse) !== "collapse"
    )
      return false;
    this.found.begin(scope);
    this.found.add({ el, kind: "a", name, states: [] });
    this.found.end(scope);
    outer.adopt(scope);
    return true;
  }

  /** Says whether anything in a hidden element may still be seen.
   * @param {Scope} scope @param {Scope} outer @param {boolean} tucked whether it is drawn, but out of sight
   * @param {ShadowRoot | null} shadow */
  unseen(scope, outer, tucked, shadow) {
    const { el, real, style, display } = scope;
    if (outer.named && display !== NONE) this.found.markup++;
    scope.whiteSpace = null;
    if (isStyledInput(real)) {
      this.found.styledInput(real);
      return false;
    }
    if (!outer.mute) this.hidden.push(real);
    scope.mute = scope.hidden = true;
    scope.lines = this.out.lines.length;
    if (tucked) {
      this.styledInputs(real);
      scope.listed = escapeesOf(real).reverse();
      if (!scope.listed.length) return false;
    } else {
      if (style.opacity === "0" && real.firstElementChild?.role === "combobox") this.styledInputs(real);
      // Only `visibility` lets a child show itself again.
      if (style.visibility === "visible") return false;
      if (display !== BOXLESS && !el.checkVisibility({ opacityProperty: true })) return false;
      this.listChildren(scope, scope.tag, shadow);
    }
    this.border(display);
    return true;
  }

  /** @param {Element} el a label, or a wrapper that is out of sight */
  styledInputs(el) {
    for (const input of styledInputsFor(el)) this.found.styledInput(input);
  }

  /** Words that ARIA keeps out of a name are still seen, unless a font draws them as an icon.
   * @param {Scope} scope */
  leftOutOfName(scope) {
    if (!WORDY.test(scope.el.textContent)) return;
    if (/icon|symbol/i.test(scope.style.fontFamily)) this.found.ligatures++;
    else scope.labelling = false;
  }

  /** @param {Scope} scope @param {"::before" | "::after"} side */
  pseudo(scope, side) {
    const found = generated(scope.real, side);
    if (!found) return;
    this.found.markup++;
    // The line numbers of a listing are no part of its code.
    const text = found.counts && scope.style.whiteSpaceCollapse === "preserve" ? "" : readable(found);
    if (!text.trim()) return text && this.out.space();
    this.out.add(found.style.display === "inline" && !found.counts ? text : ` ${text} `, scope.real);
  }

  /** @param {Scope} scope @param {string} tag @param {ShadowRoot | null} shadow */
  listChildren(scope, tag, shadow) {
    const { el } = scope;
    const assigned = tag === "slot" ? /** @type {HTMLSlotElement} */ (el).assignedNodes?.() : null;
    const listed = assigned ?? (shadow ? null : scope.table?.childrenOf(el));
    if (listed?.length) scope.listed = listed.reverse();
    // A closed <details> draws its summary alone, and its text nodes cannot be asked.
    else if (tag === "details" && !el.hasAttribute("open"))
      scope.listed = [...el.querySelectorAll(":scope > summary")].slice(0, 1);
    else scope.next = (shadow ?? el).firstChild;
  }

  /** Begins whatever a visible element is, and says whether its content is part of the page.
   * @param {Scope} scope @param {Scope} outer @param {string} tag @param {string} role
   * @param {number} flags @param {string | null} classes @param {string} overflow */
  open(scope, outer, tag, role, flags, classes, overflow) {
    const { out, found } = this;
    const { el, real } = scope;
    const editor =
      (flags & EDITABLE && /** @type {HTMLElement} */ (el).isContentEditable) ||
      (tag === "body" && document.designMode === "on") ||
      (classes && tag === "div" && isDrawnEditor(el));
    let kind = editor ? "editor" : tag === "canvas" ? tag : declaredKind(el, tag, role);
    const closed = isField(tag, kind) || (kind !== "" && OPAQUE.has(kind));
    if (closed) found.field(real, kind, flags);
    if (tag === "canvas") return (scope.fallback = !NO_CANVAS.test(el.textContent.slice(0, 200)));
    if (closed || tag === "video" || tag === "audio" || (tag === "object" && !showsFallback(el)))
      return false;
    // Inside a control, a text box that cannot be edited only shows that control's value.
    if (kind === "input" && outer.named) kind = "";

    const declared = !!kind;
    const ownCursor = scope.cursor === outer.cursor ? "" : scope.cursor;
    if (declared) {
      scope.named = true;
      scope.mute = scope.labelling = false;
    } else if (!outer.named && !scope.labelling && !scope.fallback) {
      kind = impliedKind(real, flags, ownCursor, outer.reach > 0);
      if (kind && (NEVER_A_TARGET.test(role || tag) || this.labels.has(real))) kind = "";
      else if (kind && (store.listeners.get(real) ?? 0) & PRESS) scope.reach = DELEGATION_REACH;
    }

    const extent = paneExtent(el, tag, overflow, scope.style);
    // The branches of a tree or a menu are no part of the item that holds them.
    if (outer.named && /^(?:group|menu|listbox)$/.test(role) && !declared) scope.named = false;
    const shape =
      (outer.named && scope.named) || (declared && !extent)
        ? null
        : groupFor(el, tag, role, flags, !!extent, kind === "dropzone");
    if (shape?.kind === "dialog") this.dialogs.push(real);
    if (shape && (extent || !out.flat))
      scope.group = found.openGroup(real, shape.kind, shape.name, [...shape.states, ...(extent ?? [])]);
    const headed = !!scope.group?.group.headed;
    if (headed && shape?.caption) this.labels.set(shape.caption, true);
    if (headed && !declared) kind = "";

    const row = !out.flat && !outer.named && this.openTable(scope, outer, tag, role);
    if (!out.flat) out.lead = row ? "| " : leadFor(el, tag, role, classes) || scope.lead;
    scope.ownLine = row || (out.lead !== scope.lead && out.lead === "! ");
    if (scope.ownLine) out.endLine();
    if (row) out.flat++;

    if (kind) {
      scope.control = found.openControl(real, kind, flags, declared, declared || !!ownCursor);
      if (scope.transformed) found.markup++;
    }
    if (tag === "img" || (flags & ARIA && (role === "img" || tag === "svg"))) this.image(real, scope);
    if (tag !== "progress" && tag !== "meter") return true;
    out.add(` ${Math.round(100 * fraction(real))}% `, real);
    return false;
  }

  /** Begins a table or a row, and says whether it is a row of data.
   * @param {Scope} scope @param {Scope} outer @param {string} tag @param {string} role */
  openTable(scope, outer, tag, role) {
    if (tag === "table" || role === "grid" || role === "table" || role === "treegrid") {
      scope.table = new Table(scope.real, tag !== "table");
      scope.betweenCells = false;
      if (scope.group) scope.group.group.table = scope.table;
    }
    if (tag !== "tr" && role !== "row") return false;
    // A row within a row, or in no table, keeps its own count of columns.
    if (!scope.table || scope.table.row) scope.table = new Table(outer.real, false);
    scope.row = scope.betweenCells = true;
    return (scope.table.isData = scope.table.beginRow(scope.el));
  }

  /** @param {Scope} scope */
  leave(scope) {
    const { out, found } = this;
    if (scope.decorated) this.pseudo(scope, "::after");
    const row = scope.row && scope.table?.isData;
    if (scope.row) scope.table?.endRow(out);
    const distinct = scope.named || scope.mute ? null : distinctChildOf(scope);
    if (distinct) found.distinguish(distinct.member, distinct.chosen);
    // Only the first child is looked at again, so the rest need not be kept.
    if (scope.first) scope.last = scope.first.sibling = null;
    if (!this.limit) this.reuse.keep(scope);
    if (scope.control) found.closeControl(scope.control);
    else if (
      scope.display === FLEX &&
      !out.flat &&
      found.groups.length === scope.groups &&
      scope.style.flexDirection === "row"
    ) {
      out.joinRow(scope.lines, (shadowOf(scope.el) ?? scope.el).childNodes.length);
    }
    found.end(scope);
    if (scope.flags & ARIA && !scope.control && !scope.named && !scope.mute && scope.el.matches(MARKED))
      found.distinguish(scope, true);
    if (scope.spanning) scope.table?.endSpanningCell(scope.el, out.wordsSince(scope.spanning));
    if (out.lead !== scope.lead && out.lead[0] === "#") out.joinRow(scope.lines, 6);
    if (row) out.flat--;
    if (scope.ownLine) out.endLine();
    out.lead = scope.lead;
    if (scope.group) found.closeGroup(scope.group);
    if (scope.display === LIST_ITEM) out.writeMarker();
    this.border(scope.display);
  }

  /** @param {Element} el @param {Scope} scope */
  image(el, scope) {
    const text = scope.mute ? "" : tidy(el.getAttribute("aria-label") ?? el.getAttribute("alt"));
    if (text)
      this.out.add(scope.named || scope.cursor === "pointer" ? ` ${text} ` : ` (image: ${text}) `, el);
    const map = el.localName === "img" && el.getAttribute("usemap");
    const root = /** @type {Document} */ (map && el.getRootNode());
    for (const area of map ? root.querySelectorAll(`map[name="${CSS.escape(map.slice(1))}"] area[href]`) : [])
      this.found.field(area, "a", attributeFlags(area));
  }
}

/** An <object> draws what it holds only if it cannot show its data. @param {Element} el */
function showsFallback(el) {
  const range = new Range();
  range.selectNodeContents(el);
  return range.getClientRects().length > 0;
}

/** @param {Element} el */
function fraction(el) {
  const { value, max, min = 0 } = /** @type {HTMLMeterElement} */ (el);
  return (value - min) / (max - min || 1);
}

/** @param {Element[]} roots */
export function walk(roots) {
  forgetCounts();
  const pass = new Walk();
  for (const root of roots) {
    const tree = Node.prototype.getRootNode.call(root);
    if (tree instanceof ShadowRoot) pass.enterTree(tree);
    pass.run(root);
  }
  steadiness.clock++;
  return { ...pass.found.finish(), hidden: pass.hidden, dialogs: pass.dialogs, limit: pass.limit };
}
