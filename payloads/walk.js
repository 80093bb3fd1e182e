// One pass over what is drawn, which yields the page as lines of text and controls.
import { watch } from "./activity.js";
import {
  ARIA,
  EDITABLE,
  INERT,
  ROLE,
  ariaLabelsIn,
  attributeFlags,
  contentControl,
  fieldControl,
  impliedKind,
  isStyledInput,
  nameByNeighbours,
  namesItsControl,
} from "./controls.js";
import { firstChildOf, nextSiblingOf, shadowOf } from "./dom.js";
import { tidy } from "./grammar.js";
import { declaredKind, groupKind, isField } from "./kinds.js";
import { LineWriter, finishLine } from "./lines.js";
import { ariaName, textOf } from "./names.js";
import { isDrawnEditor } from "./states.js";
import { PRESS, store } from "./store.js";
import { SEEN, hiddenExtent, isTuckedAway } from "./visibility.js";

const MAX_ELEMENTS = 250000;
const MAX_DEPTH = 1000;
// More text than this is content that happens to be clickable, not a name.
const LONGEST_IMPLIED_NAME = 200;
const DELEGATION_REACH = 3;

const SKIPPED = new Set([
  "script",
  "style",
  "head",
  "template",
  "noscript",
  "meta",
  "link",
  "title",
  "defs",
  "desc",
  "datalist",
  "wbr",
  "source",
]);
const OPAQUE = new Set(["iframe", "video", "audio", "canvas"]);
const ALERT_CLASS = /(?:^|[ _-])(?:errorlist|errornote|error|alert-danger|invalid-feedback)(?: |$)/;
const NOT_IN_A_ROW = "table, h1, h2, h3, iframe, nav, pre, [role=row]";

/**
 * What an element hands down to its children.
 * @typedef {object} Scope
 * @property {CSSStyleDeclaration} style
 * @property {string} cursor
 * @property {boolean} mute whether its text is hidden, or shown elsewhere as a name
 * @property {boolean} labelling whether it is within the label of a control
 * @property {boolean} named whether it is within a declared control, and so part of its name
 * @property {number} reach how many more levels a click listener above may be meant for
 * @property {number} depth
 */

class Walk {
  out = new LineWriter();
  /** @type {Group[]} */
  groups = [];
  /** @type {Element[]} */
  hidden = [];
  /** @type {Element[]} */
  dialogs = [];
  /** @type {Set<Control>} */
  unnamed = new Set();
  /** @type {Set<Element>} */
  labels = new Set();
  /** @type {Control[]} */
  controls = [];
  /** How many parts of names were decoration, which ARIA leaves out. */
  decorations = 0;
  elements = 0;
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
    for (let node = firstChildOf(shadow ?? el); node; node = nextSiblingOf(node)) {
      if (!shut || node.localName === "summary") this.node(node, scope);
    }
  }

  /** @param {Node} node @param {Scope} scope */
  node(node, scope) {
    if (node instanceof Text) this.text(node, scope);
    else if (node instanceof HTMLFormElement) this.element(unclobbered(node), node, scope);
    else if (node instanceof Element) this.element(node, node, scope);
  }

  /** @param {Text} node @param {Scope} scope */
  text(node, scope) {
    if (scope.mute) return;
    const { data } = node;
    if (data.includes("\n") && scope.style.whiteSpaceCollapse !== "collapse") this.out.addPreformatted(node);
    else if (/\S/.test(data)) this.out.add(data, node);
    else this.out.space();
  }

  /** @param {Element} el safe to ask anything of @param {Element} real the node itself
   * @param {Scope} outer */
  element(el, real, outer) {
    const tag = el.localName;
    if (SKIPPED.has(tag)) return;
    if (tag === "br") return this.out.break();
    if (++this.elements > MAX_ELEMENTS) return void (this.limit = `${MAX_ELEMENTS} elements`);
    if (outer.depth > MAX_DEPTH) return void (this.limit = `${MAX_DEPTH} levels of nesting`);
    const flags = attributeFlags(el);
    if (flags & INERT) return;

    const style = getComputedStyle(real);
    const { display } = style;
    const boxless = display === "contents";
    const seen = boxless ? style.visibility === "visible" : el.checkVisibility(SEEN);
    const overflow = display === "inline" || boxless || !seen ? "visible" : style.overflow;
    // Text for screen readers is part of a control's name, though not of the page.
    if (!seen || (!outer.named && !boxless && isTuckedAway(real, style, style.position, overflow))) {
      if (isStyledInput(real)) return this.field(real, declaredKind(el, tag, ""), flags);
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
    const inline =
      boxless || display.startsWith("inline") || display === "table-cell" || display.startsWith("ruby");
    const padded = display !== "inline" && !boxless;
    if (!inline) this.out.break();
    else if (padded) this.out.space();

    const labelling =
      outer.labelling ||
      this.labels.has(real) ||
      (tag === "label" && namesItsControl(/** @type {HTMLLabelElement} */ (real)));
    /** @type {Scope} */
    const scope = {
      style,
      cursor: outer.named ? outer.cursor : style.cursor,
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
   * @param {number} flags @param {string} overflow @param {string} display @param {Scope} scope
   * @param {Scope} outer */
  visible(el, real, tag, role, flags, overflow, display, scope, outer) {
    const { out } = this;
    const classes = display === "inline" && tag !== "span" ? null : el.getAttribute("class");
    const editor =
      (flags & EDITABLE && /** @type {HTMLElement} */ (el).isContentEditable) ||
      (tag === "body" && document.designMode === "on") ||
      (classes && tag === "div" && isDrawnEditor(el));
    let kind = editor ? "editor" : tag === "canvas" ? tag : declaredKind(el, tag, role);
    if (isField(tag, kind) || OPAQUE.has(kind)) return this.field(real, kind, flags);
    if (tag === "video" || tag === "audio") return;

    const extent =
      overflow === "visible" ||
      overflow === "hidden" ||
      real === document.documentElement ||
      (tag === "body" && getComputedStyle(document.documentElement).overflow === "visible")
        ? null
        : hiddenExtent(el, scope.style);
    const declared = !!kind;
    const top = tag === "body" || tag === "html";
    if (!kind && !outer.named && !scope.labelling && !top && tag !== "form") {
      kind = impliedKind(real, flags, scope.cursor === outer.cursor ? "" : scope.cursor, outer.reach > 0);
      if ((store.listeners.get(real) ?? 0) & PRESS) scope.reach = DELEGATION_REACH;
    }
    if (declared) {
      scope.named = true;
      scope.mute = scope.labelling = false;
    }

    const group =
      outer.named || (declared && !extent?.length)
        ? null
        : this.openGroup(el, real, tag, role, flags, extent, kind);
    if (group?.headed && !declared) kind = "";
    const { lead } = out;
    const row = !out.flat && !outer.named && (tag === "tr" || role === "row") && isDataRow(el);
    if (row) {
      out.line = null;
      out.lead = "| ";
      out.flat++;
    } else if (!out.flat) {
      if (tag.length === 2 && /^h[1-6]$/.test(tag)) out.lead = `${"#".repeat(+tag[1])} `;
      else if (role === "heading")
        out.lead = `${"#".repeat(Math.min(6, Number(el.getAttribute("aria-level")) || 2))} `;
      else if (
        role === "alert" ||
        (classes && ALERT_CLASS.test(classes) && !el.querySelector("input, select, textarea"))
      ) {
        out.lead = "! ";
      }
      if (out.lead !== lead && out.lead === "! ") out.line = null;
    }
    if (
      out.flat &&
      (tag === "td" || tag === "th" || /cell$|header$/.test(role)) &&
      el.previousElementSibling
    ) {
      out.add(null, real);
    }

    const mark = kind ? out.mark() : null;
    const start = out.lines.length;
    const { length: before } = this.controls;
    const { decorations } = this;
    const groupsBefore = this.groups.length;
    if (flags & ARIA && outer.named && el.getAttribute("aria-hidden") === "true") this.decorations++;
    if (tag === "img" || (flags & ARIA && (role === "img" || tag === "svg"))) this.image(real, scope);
    if (tag === "progress" || tag === "meter") out.add(` ${Math.round(100 * fraction(real))}% `, real);
    else this.children(real, tag, scope);

    if (mark) {
      const nested =
        this.controls.length > before ||
        this.groups.some((inner, index) => index >= groupsBefore && inner.headed);
      if (!nested)
        this.leafControl(real, kind, flags, declared, mark, groupsBefore, this.decorations > decorations);
      else this.containerControl(real, kind, flags, declared || scope.cursor !== outer.cursor, mark, before);
    } else if (
      display === "flex" &&
      !out.flat &&
      this.groups.length === groupsBefore &&
      scope.style.flexDirection === "row"
    ) {
      out.joinRow(start, el.childNodes.length);
    }

    if (row) out.flat--;
    if (out.lead !== lead && (row || out.lead === "! ")) out.line = null;
    out.lead = lead;
    if (group) this.closeGroup(group);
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
      this.add({
        el: area,
        kind: "a",
        name: tidy(area.getAttribute("alt") ?? area.getAttribute("title")),
        states: [],
      });
    }
  }

  /** @param {Control} control */
  add(control) {
    this.out.add(control, control.el);
    this.controls.push(control);
  }

  /** @param {Element} el @param {string} kind @param {number} flags */
  field(el, kind, flags) {
    const opaque = OPAQUE.has(kind);
    if (opaque && (el.clientWidth < 5 || el.clientHeight < 5)) return;
    const control = fieldControl(el, kind, flags);
    if (!control.name && !opaque) this.unnamed.add(control);
    // A frame's own lines follow the line that it is on.
    if (kind === "iframe") this.out.break();
    this.add(control);
    if (kind === "iframe") this.out.break();
  }

  /** A control with no other inside: its content becomes its name.
   * @param {Element} el @param {string} kind @param {number} flags @param {boolean} declared
   * @param {import("./lines.js").Mark} mark @param {number} groupsBefore @param {boolean} decorated */
  leafControl(el, kind, flags, declared, mark, groupsBefore, decorated) {
    let text = this.out.textSince(mark);
    if (decorated) text = textOf(el) || text;
    if (!declared && text.length > LONGEST_IMPLIED_NAME) {
      return this.containerControl(
        el,
        kind,
        flags,
        getComputedStyle(el).cursor === "pointer",
        mark,
        this.controls.length,
      );
    }
    if (!text && !el.firstElementChild) {
      const { width, height } = el.getBoundingClientRect();
      if (!width || !height) return;
    }
    const control = contentControl(el, kind, flags, text, true);
    if (kind === "hover" && !control.name) return;
    this.groups.length = groupsBefore;
    this.out.replaceSince(mark, control);
    this.controls.push(control);
  }

  /** A control that holds others, or a long text. Most listeners on such things are meant for what
   * is inside, so an implied one is kept only with a further sign that it is a target itself.
   * @param {Element} el @param {string} kind @param {number} flags @param {boolean} evident
   * @param {import("./lines.js").Mark} mark @param {number} before */
  containerControl(el, kind, flags, evident, mark, before) {
    const inner = this.controls[before];
    if (kind === "hover" && inner && !evident && this.out.textSince(mark, true) === "") {
      if (store.hoverTriggers.has(el)) inner.states.push(["hover", true]);
      return;
    }
    const first = this.out.textSince(mark, true);
    if (!evident && kind !== "draggable" && kind !== "dropzone") {
      const own =
        kind === "hover"
          ? store.hoverTriggers.has(el)
          : store.listeners.has(el) && this.out.lines.length - mark.line <= 3;
      if (!own || !first || first.length > LONGEST_IMPLIED_NAME || (kind !== "hover" && inner?.kind === kind))
        return;
    }
    const control = contentControl(el, kind, flags, first.length > LONGEST_IMPLIED_NAME ? "" : first, false);
    this.out.insertAt(mark, control);
    this.controls.push(control);
  }

  /** @param {Element} el @param {Element} real @param {string} tag @param {string} role
   * @param {number} flags @param {State[] | null} extent @param {string} implied */
  openGroup(el, real, tag, role, flags, extent, implied) {
    const { out } = this;
    let kind = groupKind(tag, role);
    const scrolls = !!extent?.length;
    if (!kind && !scrolls) return null;
    if (kind === "dialog") this.dialogs.push(real);
    if (out.flat && !scrolls) return null;
    if (kind === "table" && !isDataTable(el)) kind = "";
    const name =
      (flags & ARIA && ariaName(el)) ||
      (kind === "table" && tidy(/** @type {HTMLTableElement} */ (el).caption?.innerText)) ||
      "";
    if (scrolls && kind !== "dialog" && kind !== "table") kind = "pane";
    else if (implied === "dropzone") kind = implied;
    if (!kind || ((kind === "region" || kind === "form") && !name)) return null;
    const headed = kind !== "list";
    out.break();
    /** @type {Group} */
    const group = { el: real, kind, parent: out.group, start: 0, end: 0, headed };
    this.groups.push(group);
    out.group = group;
    if (kind === "table" && name && !(flags & ARIA))
      this.labels.add(/** @type {Element} */ (/** @type {HTMLTableElement} */ (el).caption));
    if (headed) {
      out.add({ el: real, kind, name, states: extent ?? [], group }, real);
      out.break();
    }
    return group;
  }

  /** @param {Group} group */
  closeGroup(group) {
    this.out.break();
    this.out.group = group.parent;
  }

  /** Tidies the lines, drops the empty ones, and works out where each group begins and ends. */
  finish() {
    const filled = this.out.lines.filter(finishLine);
    filled.forEach((line, index) => {
      for (const part of this.unnamed.size ? [...line.parts] : []) {
        if (part && typeof part !== "string" && this.unnamed.has(part))
          nameByNeighbours(part, line, filled[index - 1]);
      }
    });
    const lines = filled.filter((line) => line.parts.length);
    lines.forEach((line, index) => {
      for (let { group } = line; group; group = group.parent) {
        if (!group.end) group.start = index;
        group.end = index + 1;
      }
    });
    for (const group of this.groups) {
      const header = /** @type {Control} */ (lines[group.start]?.parts[0]);
      if (group.kind !== "table" || header?.group !== group) continue;
      const rows = lines
        .slice(group.start, group.end)
        .filter((line) => line.lead === "| " && !isHeaderRow(line));
      header.states.unshift(["rows", rows.length]);
    }
    return lines;
  }
}

/** A form's fields shadow its properties by name; this view of it looks past them.
 * @param {HTMLFormElement} form @returns {Element} */
function unclobbered(form) {
  return new Proxy(form, {
    get(_, name) {
      const value = Reflect.get(HTMLFormElement.prototype, name, form);
      return typeof value === "function" ? value.bind(form) : value;
    },
  });
}

/** @param {Element} el */
function fraction(el) {
  const { value, max, min = 0 } = /** @type {HTMLMeterElement} */ (el);
  return (value - min) / (max - min || 1);
}

/** @param {Element} table */
function isDataTable(table) {
  return !(table instanceof HTMLTableElement) || (table.rows.length > 1 && !table.querySelector("table"));
}

/** @param {Element} row */
function isDataRow(row) {
  return row.childElementCount > 1 && !row.querySelector(NOT_IN_A_ROW);
}

/** @param {Line} line */
export function isHeaderRow(line) {
  const source = line.sources[0];
  const row = (source instanceof Element ? source : source.parentElement)?.closest("tr, [role=row]");
  return !!row && !row.querySelector("td, [role=cell], [role=gridcell]");
}

/** @param {Element[]} roots */
export function walk(roots) {
  const pass = new Walk();
  pass.enterTree(document);
  for (const root of roots) {
    const style = getComputedStyle(root);
    const cursor = root.parentElement ? getComputedStyle(root.parentElement).cursor : style.cursor;
    pass.node(root, { style, cursor, mute: false, labelling: false, named: false, reach: 0, depth: 0 });
    pass.out.break();
  }
  const lines = pass.finish();
  const groups = pass.groups.filter((group) => group.end);
  return { lines, groups, hidden: pass.hidden, dialogs: pass.dialogs, limit: pass.limit };
}
