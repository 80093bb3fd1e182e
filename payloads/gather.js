// Collects the controls and groups that the walk comes upon, and writes them into its lines.
import { contentControl, fieldControl, nameByNeighbours } from "./controls.js";
import { OPAQUE } from "./kinds.js";
import { LineWriter, finishLine } from "./lines.js";
import { textOf } from "./names.js";
import { store } from "./store.js";
import { measureGroups } from "./structure.js";

// More text than this is content that happens to be clickable, not a name.
const LONGEST_IMPLIED_NAME = 200;
// Navigation with no name and no more links than this is not worth a line of its own.
const FEW_LINKS = 12;
// One of these that holds nothing but a link is that link.
const ITEM = /^(?:tab|menuitem|treeitem|option)$/;

/**
 * A control whose content is being walked.
 * @typedef {object} Opened
 * @property {Element} el
 * @property {string} kind
 * @property {number} flags
 * @property {boolean} declared whether it says what it is
 * @property {boolean} evident whether that, or its cursor, shows it to be a target itself
 * @property {import("./lines.js").Mark} mark
 * @property {number} controls how many controls, groups and decorations there were before it
 * @property {number} groups
 * @property {number} decorations
 */

/** @param {Element} el */
function areaOf(el) {
  const { width, height } = el.getBoundingClientRect();
  return width * height;
}

export class Gatherer {
  out = new LineWriter();
  /** @type {Group[]} */
  groups = [];
  /** @type {Control[]} */
  controls = [];
  /** @type {Set<Control>} */
  unnamed = new Set();
  /** How many parts of names were decoration, which ARIA leaves out. */
  decorations = 0;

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

  /** @param {Element} el @param {string} kind @param {number} flags @param {boolean} declared
   * @param {boolean} evident @returns {Opened} */
  openControl(el, kind, flags, declared, evident) {
    const { controls, groups, decorations } = this;
    const mark = this.out.mark();
    return {
      el,
      kind,
      flags,
      declared,
      evident,
      mark,
      controls: controls.length,
      groups: groups.length,
      decorations,
    };
  }

  /** @param {Opened} opened */
  closeControl(opened) {
    const nested =
      this.controls.length > opened.controls || this.groups.slice(opened.groups).some(({ headed }) => headed);
    if (nested) this.container(opened);
    else this.leaf(opened);
  }

  /** A control with no other inside: its content becomes its name. @param {Opened} opened */
  leaf(opened) {
    const { el, kind, flags, mark } = opened;
    let text = this.out.textSince(mark);
    if (this.decorations > opened.decorations) text = textOf(el) || text;
    if (!opened.declared && text.length > LONGEST_IMPLIED_NAME) {
      return this.container({ ...opened, evident: getComputedStyle(el).cursor === "pointer" });
    }
    if (!text && !el.firstElementChild && !areaOf(el)) return;
    const separator = !text && !opened.evident && el.localName === "li" && !store.listeners.has(el);
    if (separator && !el.querySelector("img, svg")) return;
    const control = contentControl(el, kind, flags, text, true);
    if (kind === "hover" && !control.name) return;
    if (!control.name && (kind === "combobox" || kind === "input")) this.unnamed.add(control);
    this.groups.length = opened.groups;
    this.out.replaceSince(mark, control);
    this.controls.push(control);
  }

  /** A control that holds others, or a long text. Most listeners on such things are meant for what
   * is inside, so an implied one is kept only with a further sign that it is a target itself.
   * @param {Opened} opened */
  container({ el, kind, flags, declared, evident, mark, controls }) {
    const inner = this.controls[controls];
    const first = this.out.textSince(mark, true);
    if (kind === "hover" && inner && !evident && !first) {
      if (store.hoverTriggers.has(el)) inner.states.push(["hover", true]);
      return;
    }
    const wrapsOne = !first && this.controls.length === controls + 1;
    if (kind === "clickable" && inner && !first) {
      if (!store.listeners.has(el) || (wrapsOne && areaOf(el) < 4 * areaOf(inner.el))) return;
    }
    if (wrapsOne && ITEM.test(kind) && inner.kind === "a") {
      const { states } = contentControl(el, kind, flags, inner.name, true);
      return void Object.assign(inner, { kind, states: [...states, ...inner.states] });
    }
    if (!declared && !evident && kind !== "draggable" && kind !== "dropzone") {
      const brief = this.out.lines.length - mark.line <= 3;
      const own = kind === "hover" ? store.hoverTriggers.has(el) : store.listeners.has(el) && brief;
      if (!own || !first || first.length > LONGEST_IMPLIED_NAME) return;
      if (kind !== "hover" && inner?.kind === kind) return;
    }
    const control = contentControl(el, kind, flags, first.length > LONGEST_IMPLIED_NAME ? "" : first, false);
    this.out.insertAt(mark, control);
    this.controls.push(control);
  }

  /** @param {Element} el @param {string} kind @param {string} name @param {State[]} states */
  openGroup(el, kind, name, states) {
    const { out } = this;
    out.break();
    /** @type {Group} */
    const group = { el, kind, parent: out.group, start: 0, end: 0, headed: kind !== "list" };
    this.groups.push(group);
    out.group = group;
    if (group.headed) out.add({ el, kind, name, states, group }, el);
    const header = out.line;
    out.break();
    return { group, header, name, controls: this.controls.length };
  }

  /** @param {ReturnType<Gatherer["openGroup"]>} opened */
  closeGroup({ group, header, name, controls }) {
    if (
      group.kind === "nav" &&
      !name &&
      header &&
      !this.out.flat &&
      this.controls.length - controls <= FEW_LINKS
    ) {
      header.parts.length = 0;
      Object.assign(group, { kind: "list", headed: false });
    }
    this.out.break();
    this.out.group = group.parent;
  }

  /** Tidies the lines, names the fields that have no name, and drops what is empty. */
  finish() {
    const filled = this.out.lines.filter(finishLine);
    filled.forEach((line, index) => {
      for (const part of this.unnamed.size ? [...line.parts] : []) {
        if (part && typeof part !== "string" && this.unnamed.has(part))
          nameByNeighbours(part, line, filled[index - 1]);
      }
    });
    const lines = filled.filter((line) => line.parts.length);
    measureGroups(lines, this.groups);
    return { lines, groups: this.groups.filter((group) => group.end) };
  }
}
