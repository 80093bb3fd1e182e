// Collects the controls and groups that the walk comes upon, and writes them into its lines.
import { attributeFlags } from "../dom/attributes.js";
import { noteUnsteady } from "../dom/steadiness.js";
import { store } from "../dom/store.js";
import { needsNoPointer } from "../semantics/assistive_only.js";
import { contentControl, fieldControl, nameByNeighbours } from "../semantics/controls.js";
import { OPAQUE, declaredKind, roleAttribute } from "../semantics/kinds.js";
import { standInsFor } from "../semantics/labels.js";
import { unmarked } from "../text/formatting.js";
import { tidy } from "../text/grammar.js";
import { LineWriter, finishLine } from "../text/lines.js";
import { measureGroups } from "./structure.js";

// More text than this is content that happens to be clickable, not a name.
const LONGEST_IMPLIED_NAME = 200;
// Navigation with no name and no more links than this is not worth a line of its own.
const FEW_LINKS = 12;
// One of these that holds nothing but a link is that link.
const ITEM = /^(?:tab|menuitem|treeitem|option)$/;
const OWN_STATE = /^(?:checked|mixed|selected|pressed|current|distinct)$/;

/** @typedef {import("./scope.js").Scope} Scope */

/**
 * A control whose content is being walked.
 * @typedef {object} Opened
 * @property {Element} el
 * @property {string} kind
 * @property {number} flags
 * @property {boolean} declared whether it says what it is
 * @property {boolean} evident whether that, or its cursor, shows it to be a target itself
 * @property {import("../text/lines.js").Mark} mark
 * @property {number} controls each of the gatherer's counts when it began
 * @property {number} groups
 * @property {number} markup
 * @property {number} ligatures
 */

/** @param {Element} el */
function areaOf(el) {
  noteUnsteady();
  const { width, height } = el.getBoundingClientRect();
  // A straight stroke has no area of its own.
  return el instanceof SVGElement ? Math.max(width * height, width, height) : width * height;
}

export class Gatherer {
  out = new LineWriter();
  /** @type {Group[]} */
  groups = [];
  /** @type {Control[]} */
  controls = [];
  /** @type {Set<Control>} */
  unnamed = new Set();
  /** @type {Set<Element>} */
  styledInputs = new Set();
  /** How many things in controls were more than text, and how many were words drawn as icons. */
  markup = 0;
  ligatures = 0;

  /** @param {Control} control */
  add(control) {
    this.out.add(control, control.el);
    this.controls.push(control);
  }

  /** @param {Element} el @param {string} kind @param {number} flags */
  field(el, kind, flags) {
    noteUnsteady();
    const opaque = OPAQUE.has(kind);
    if (opaque && (el.clientWidth < 5 || el.clientHeight < 5)) return;
    const control = fieldControl(el, kind, flags);
    if (!control.name && !opaque) this.unnamed.add(control);
    // A frame's own lines follow the line that it is on.
    if (kind === "iframe") this.out.break();
    this.add(control);
    if (kind === "iframe") this.out.break();
  }

  /** An input that is hidden, and is met by way of itself or of what stands in for it.
   * @param {Element} input */
  styledInput(input) {
    if (this.styledInputs.has(input)) return;
    this.styledInputs.add(input);
    this.field(input, declaredKind(input, input.localName, roleAttribute(input)), attributeFlags(input));
  }

  /** @param {Element} el @param {string} kind @param {number} flags @param {boolean} declared
   * @param {boolean} evident @returns {Opened} */
  openControl(el, kind, flags, declared, evident) {
    const { controls, groups, ligatures } = this;
    const markup = this.markup + this.out.joints;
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
      markup,
      ligatures,
    };
  }

  /** @param {Opened} opened */
  closeControl(opened) {
    const nested =
      this.controls.length > opened.controls ||
      (this.groups.length > opened.groups && this.groups.slice(opened.groups).some(({ headed }) => headed));
    if (nested) this.container(opened);
    else this.leaf(opened);
  }

  /** Notes where an element's output begins. @param {Scope} scope */
  begin(scope) {
    const { line, lines, marker, written } = this.out;
    scope.fromLine = line ? lines.length - 1 : lines.length;
    scope.fromPart = (line?.parts.length ?? 0) + (marker ? 1 : 0);
    scope.fromControl = this.controls.length;
    scope.length = -written;
  }

  /** @param {Scope} scope */
  end(scope) {
    const { lines, written } = this.out;
    scope.toLine = lines.length - 1;
    scope.toPart = lines.length ? lines[scope.toLine].parts.length : 0;
    scope.toControl = this.controls.length;
    scope.length += written;
  }

  /** Says of an element that it stands out: on its own control, on the control that it begins with,
   * or else as an `item`, which is no control to what holds it.
   * @param {Scope} scope @param {boolean} chosen whether its markup says that it is the chosen one */
  distinguish(scope, chosen) {
    const { real, fromLine, fromPart, toLine, toPart } = scope;
    const line = this.out.lines[fromLine];
    const inner = this.controls.slice(scope.fromControl, scope.toControl);
    if (!line || scope.group?.group.headed || (!inner.length && !scope.length)) return;
    const parts = line.parts.slice(fromPart, fromLine === toLine ? toPart : Infinity);
    const run = scope.row ? [] : parts.slice(0, parts.findIndex((part) => typeof part !== "string") >>> 0);
    const text = tidy(run.join(""));
    const leads = !scope.row && (inner.length === 1 || (chosen && !text));
    let control = inner.find(({ el }) => el === real) ?? (leads ? inner[0] : undefined);
    if (!control) {
      const brief = !!text && text.length <= LONGEST_IMPLIED_NAME;
      if ((!chosen && (inner.length || !brief)) || scope.el.closest("pre, code")) return;
      control = contentControl(real, "item", scope.flags, false, {
        text: brief ? text : "",
        whole: false,
        plain: true,
      });
      // The parts after it keep their places, which other elements have noted.
      if (brief) line.parts.fill("", fromPart, fromPart + run.length)[fromPart] = control;
      else line.parts.splice(fromPart, 0, control);
      line.sources.splice(fromPart ? 1 : 0, 0, real);
    }
    if (!control.states.some(([state]) => OWN_STATE.test(state))) control.states.push(["distinct", true]);
  }

  /** A control with no other inside: its content becomes its name. @param {Opened} opened */
  leaf(opened) {
    const { el, kind, flags, mark, declared } = opened;
    const text = this.out.textSince(mark);
    const listing = this.out.listingSince(mark, el);
    if (!declared && (listing || text.length > LONGEST_IMPLIED_NAME)) {
      const evident = getComputedStyle(el).cursor === "pointer" || (!!listing && store.listeners.has(el));
      return this.container({ ...opened, evident });
    }
    if (!text && !el.firstElementChild && !areaOf(el) && !needsNoPointer(el)) return;
    if (!declared && el.ariaHidden === "true" && /^[/:.,-]$/.test(text)) return;
    // The track of a switch is part of the switch.
    const last = this.controls.at(-1);
    if (!declared && !text && last?.kind === "switch" && standInsFor(last.el)[0]?.contains(el)) return;
    // Its rows were read along with their pinned parts.
    if (!declared && !text && el.matches("[role=rowgroup], :has([role=row])")) return;
    const separator = !text && !opened.evident && el.localName === "li" && !store.listeners.has(el);
    if (separator && !el.querySelector("img, svg")) return;
    const [plain, hasLigature] = [
      this.markup + this.out.joints === opened.markup,
      this.ligatures > opened.ligatures,
    ];
    const control = contentControl(el, kind, flags, declared, { text, whole: true, plain, hasLigature });
    if (listing)
      control.states = [["text", listing], ...control.states.filter(([state]) => state !== "text")];
    if (kind === "hover" && !control.name) return;
    if (!control.name && /^(?:combobox|input|number|slider)$/.test(kind)) this.unnamed.add(control);
    this.groups.length = opened.groups;
    this.out.replaceSince(mark, control);
    this.controls.push(control);
  }

  /** A control that holds others, or a long text. Most listeners on such things are meant for what
   * is inside, so an implied one is kept only with a further sign that it is a target itself.
   * @param {Opened} opened */
  container({ el, kind, flags, declared, evident, mark, controls }) {
    const inner = this.controls[controls];
    const first = tidy(unmarked(this.out.textSince(mark, true)));
    if (kind === "hover" && inner && !evident && !first) {
      if (store.hoverTriggers.has(el)) inner.states.push(["hover", true]);
      return;
    }
    const wrapsOne = !first && this.controls.length === controls + 1;
    if (kind === "clickable" && inner && !first) {
      if (!store.listeners.has(el) || (wrapsOne && areaOf(el) < 4 * areaOf(inner.el))) return;
    }
    if (wrapsOne && ITEM.test(kind) && inner.kind === "a") {
      const { states } = contentControl(el, kind, flags, false, {
        text: inner.name,
        whole: true,
        plain: true,
      });
      return void Object.assign(inner, { kind, states: [...states, ...inner.states] });
    }
    if (!declared && !evident && kind !== "draggable" && kind !== "dropzone") {
      const brief = this.out.lines.length - mark.line <= 3;
      const own = kind === "hover" ? store.hoverTriggers.has(el) : store.listeners.has(el) && brief;
      if (!own || !first || first.length > LONGEST_IMPLIED_NAME) return;
      if (kind !== "hover" && inner?.kind === kind) return;
    }
    const text = first.length > LONGEST_IMPLIED_NAME ? "" : first;
    const control = contentControl(el, kind, flags, declared, { text, whole: false, plain: false });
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
    // An autocomplete's list is often there, empty and with no size, before anything is typed.
    if (group.kind === "listbox" && header && this.controls.length === controls && !areaOf(group.el))
      header.parts.length = 0;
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
