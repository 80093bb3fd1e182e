// Collects the controls and groups that the walk comes upon, and writes them into its lines.
//
// A control is "declared" if its tag or role makes it one, and "implied" if only a listener, a cursor or the
// like does. `store.listeners` has the elements with event listeners, and `store.hoverTriggers` those whose
// `:hover` shows a menu. A Scope is the walk's record of one element, and a mark is a position in the output.
import { ACTION, attributeFlags, roleAttribute } from "../dom/attributes.js";
import { store } from "../dom/store.js";
import { nameArrows } from "../semantics/arrows.js";
import { needsNoPointer } from "../semantics/assistive_only.js";
import {
  MAX_NEARBY_LABEL_CHARS,
  contentControl,
  fieldControl,
  nameByNeighbours,
} from "../semantics/controls.js";
import {
  beginsWithZone,
  looksLikeDropZone,
  isBareResizeHandle,
  isScrollbar,
} from "../semantics/drag_targets.js";
import { drawnToggle } from "../semantics/drawn_toggles.js";
import { drawnPartsAmong, onlyFramesField } from "../semantics/field_frames.js";
import { markFilledIcons } from "../semantics/filled_icons.js";
import { OPAQUE, TOGGLES, declaredKind } from "../semantics/kinds.js";
import { standInsFor } from "../semantics/labels.js";
import { ariaName } from "../semantics/names.js";
import { showsChoice } from "../semantics/states.js";
import { withoutMarks } from "../text/formatting.js";
import { WORDY, tidy } from "../text/grammar.js";
import { LineWriter, finishLine } from "../text/lines.js";
import { headerRowsOf, measureGroups } from "./structure.js";

// More text than this is content that happens to be clickable, not a name.
const MAX_IMPLIED_NAME_CHARS = 200;
// Navigation with no name and no more links than this is not worth a line of its own.
const MAX_LINKS_WITHOUT_HEADER = 12;
// An item of these kinds that contains only a link is merged with that link into one control.
const ITEM_KINDS = /^(?:tab|menuitem|treeitem|option)$/;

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
 * @property {number} controls the gatherer's count of controls when it began; the next three are alike
 * @property {number} groups
 * @property {number} markup
 * @property {number} ligatures
 */

/** Returns an element's area in square pixels. @param {Element} el */
function areaOf(el) {
  const { width, height } = el.getBoundingClientRect();
  // A straight stroke has no area of its own.
  return el instanceof SVGElement ? Math.max(width * height, width, height) : width * height;
}

/** The output of a walk: its lines, its controls and its groups. */
export class Gatherer {
  out = new LineWriter();
  /** @type {Group[]} */
  groups = [];
  /** @type {Control[]} */
  controls = [];
  /** The fields and toggles that are to be named by the text beside them, once all lines are known.
   * @type {Set<Control>} */
  unnamed = new Set();
  /** The controls that show no text, and have no name but a guess. @type {Control[]} */
  icons = [];
  /** The texts that stand for samples of colour, which label nothing. @type {Set<string>} */
  samples = new Set();
  /** The hidden inputs that have been added already. @type {Set<Element>} */
  styledInputs = new Set();
  /** A count of the things met that are more than plain text. If it grows within a control, that control's
   * name has to be computed in full. */
  markup = 0;
  /** A count of the elements whose words a font draws as an icon. */
  ligatures = 0;

  /** Appends a control to the current line. @param {Control} control */
  add(control) {
    this.out.add(control, control.el);
    this.controls.push(control);
  }

  /** Adds a control whose content is not walked, such as an input, a frame or a video.
   * @param {Element} el @param {string} kind @param {number} flags
   * @param {number[] | null} backdrop for a frame */
  addField(el, kind, flags, backdrop = null) {
    const opaque = OPAQUE.has(kind);
    if (opaque && (el.clientWidth < 5 || el.clientHeight < 5)) return;
    const control = fieldControl(el, kind, flags);
    if (!control.name && !opaque) this.unnamed.add(control);
    // A frame's own lines follow the line that it is on.
    if (kind === "iframe") this.out.break();
    this.add(backdrop ? { ...control, backdrop } : control);
    if (kind === "iframe") this.out.break();
  }

  /** Adds the links and buttons that a row shows on hover, by their names alone. @param {Element} holder */
  addRowActions(holder) {
    for (const el of holder.querySelectorAll("a[href], button")) {
      const content = { text: "", whole: false, plain: false };
      const kind = declaredKind(el, el.localName, roleAttribute(el));
      if (el.checkVisibility()) this.add(contentControl(el, kind, attributeFlags(el), true, content));
    }
  }

  /** Adds a hidden input once, whether the walk met the input itself or what stands in for it.
   * @param {Element} input */
  addStyledInput(input) {
    if (this.styledInputs.has(input)) return;
    this.styledInputs.add(input);
    this.addField(input, declaredKind(input, input.localName, roleAttribute(input)), attributeFlags(input));
  }

  /** Notes where a control's content begins, for `closeControl`.
   * @param {Element} el @param {string} kind @param {number} flags @param {boolean} declared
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

  /** Turns the output since `openControl` into a control, if it proves to be one. The output becomes the
   * control's name, unless it has other controls or a group's header, and then it follows the control.
   * @param {Opened} opened */
  closeControl(opened) {
    const holdsOthers =
      this.controls.length > opened.controls ||
      (this.groups.length > opened.groups && this.groups.slice(opened.groups).some(({ headed }) => headed));
    if (holdsOthers) this.closeContainer(opened);
    else this.closeLeaf(opened);
  }

  /** Notes where an element's output begins. @param {Scope} scope */
  begin(scope) {
    const { line, lines, marker, written } = this.out;
    scope.fromLine = line ? lines.length - 1 : lines.length;
    scope.fromPart = (line?.parts.length ?? 0) + (marker ? 1 : 0);
    scope.fromControl = this.controls.length;
    // `end` adds the later total, which leaves the number of characters written in between.
    scope.length = -written;
  }

  /** Notes where an element's output ends. @param {Scope} scope */
  end(scope) {
    const { lines, written } = this.out;
    scope.toLine = lines.length - 1;
    scope.toPart = lines.length ? lines[scope.toLine].parts.length : 0;
    scope.toControl = this.controls.length;
    scope.length += written;
  }

  /** Returns whether nothing has been written since the element began. @param {Scope} scope */
  isEmptySince(scope) {
    return scope.length + this.out.written === 0 && scope.fromControl === this.controls.length;
  }

  /** Notes on an element's control, or after its text, that it lies across several columns.
   * @param {Scope} scope
   * @param {number} columns */
  noteSpan(scope, columns) {
    if (columns < 2) return;
    const control = this.controls[scope.fromControl];
    if (control) control.states.push(["spans", `${columns} columns`]);
    else this.out.add(` (spans ${columns} columns) `, scope.box.real);
  }

  /** Adds the state `distinct` to an element's own control, or to the control that it begins with. If it has
   * neither, it becomes an `item`, which does not count as a control within its ancestors.
   * @param {Scope} scope @param {boolean} chosen whether its markup says that it is the chosen one */
  markDistinct(scope, chosen) {
    const { fromLine, fromPart, toLine, toPart } = scope;
    const { real, flags } = scope.box;
    const line = this.out.lines[fromLine];
    const inner = this.controls.slice(scope.fromControl, scope.toControl);
    if (!line || scope.group?.group.headed || (!inner.length && !scope.length)) return;
    const parts = line.parts.slice(fromPart, fromLine === toLine ? toPart : Infinity);
    // Take the text before the first control or border. `>>> 0` turns -1 into a huge index, to take it all.
    const run = scope.row ? [] : parts.slice(0, parts.findIndex((part) => typeof part !== "string") >>> 0);
    const text = tidy(run.join(""));
    const usesFirstControl = !scope.row && (inner.length === 1 || (chosen && !text));
    let control = inner.find(({ el }) => el === real) ?? (usesFirstControl ? inner[0] : undefined);
    if (!control) {
      const isShort = !!text && text.length <= MAX_IMPLIED_NAME_CHARS;
      if ((!chosen && (inner.length || !isShort)) || scope.box.el.closest("pre, code")) return;
      control = contentControl(real, "item", flags, false, {
        text: isShort ? text : "",
        whole: false,
        plain: true,
      });
      // The parts after it keep their places, which other elements have noted.
      if (isShort) line.parts.fill("", fromPart, fromPart + run.length)[fromPart] = control;
      else line.parts.splice(fromPart, 0, control);
      line.sources.splice(fromPart ? 1 : 0, 0, real);
    }
    if (!showsChoice(control)) control.states.push(["distinct", true]);
  }

  /** Closes a control that holds no other, whose content becomes its name. An implied control that proves to
   * be a separator or part of another is dropped. @param {Opened} opened */
  closeLeaf(opened) {
    const { el, kind, flags, mark, declared } = opened;
    const text = this.out.textSince(mark);
    const listing = this.out.listingSince(mark, el);
    if (!declared && (listing || text.length > MAX_IMPLIED_NAME_CHARS)) {
      const evident = getComputedStyle(el).cursor === "pointer" || (!!listing && store.listeners.has(el));
      return this.closeContainer({ ...opened, evident });
    }
    if (!text && !el.firstElementChild && !areaOf(el) && !needsNoPointer(el)) return;
    // This is a separator between the segments of a date or a time.
    if (!declared && el.ariaHidden === "true" && /^[/:.,-]$/.test(text)) return;
    // The track of a switch is part of the switch.
    const last = this.controls.at(-1);
    if (!declared && !text && last?.kind === "switch" && standInsFor(last.el)[0]?.contains(el)) return;
    if (!declared && !text && (isBareResizeHandle(el) || isScrollbar(el))) return;
    // This holds pieces of a grid's rows, which were already read with the rows' pinned pieces.
    if (!declared && !text && el.matches("[role=rowgroup], :has([role=row])")) return;
    const isSeparator = !text && !opened.evident && el.localName === "li" && !store.listeners.has(el);
    if (isSeparator && !el.querySelector("img, svg")) return;
    const plain = this.markup + this.out.joints === opened.markup;
    const hasLigature = this.ligatures > opened.ligatures;
    const control = contentControl(el, kind, flags, declared, { text, whole: true, plain, hasLigature });
    if (listing)
      control.states = [["text", listing], ...control.states.filter(([state]) => state !== "text")];
    if (kind === "hover" && !control.name) return;
    const isGuess = !control.name || control.states.some(([state]) => state === "guessed");
    if (kind === "dropzone" && isGuess && !looksLikeDropZone(el, [])) return;
    const isDrawnToggle =
      kind === "button" ? !control.name && !!drawnToggle(el) : !declared && TOGGLES.has(control.kind);
    // The box that is drawn for a hidden input is part of that input.
    if (
      isDrawnToggle &&
      !text &&
      last &&
      this.styledInputs.has(last.el) &&
      last.el.parentElement === el.parentElement
    )
      return;
    if (
      !control.name &&
      (isDrawnToggle || TOGGLES.has(kind) || /^(?:combobox|input|number|slider)$/.test(kind))
    )
      this.unnamed.add(control);
    else if (isGuess && !text && /^(?:a|button|icon)$/.test(control.kind)) this.icons.push(control);
    this.groups.length = opened.groups;
    this.out.replaceSince(mark, control);
    this.controls.push(control);
  }

  /** Closes a control that holds others, or a long text, by inserting it before its content. Most listeners
   * on such things are meant for what is inside, so an implied control is kept only with a further sign that
   * it is a target itself. @param {Opened} opened */
  closeContainer(opened) {
    const { el, kind, flags, declared, evident, mark, controls } = opened;
    const inner = this.controls[controls];
    const first = tidy(withoutMarks(this.out.textSince(mark, true)));
    if (kind === "clickable" && inner && this.closeAsPartOfField(opened, first)) return;
    // A wrapper with no text that opens a menu on hover passes that state to its first control.
    if (kind === "hover" && inner && !evident && !first) {
      if (store.hoverTriggers.has(el)) inner.states.push(["hover", true]);
      return;
    }
    const wrapsOne = !first && this.controls.length === controls + 1;
    // Drop a wrapper with no text if it has no listener, or is not much larger than its only control.
    if (kind === "clickable" && inner && !first) {
      if (!store.listeners.has(el) || (wrapsOne && areaOf(el) < 4 * areaOf(inner.el))) return;
    }
    if (wrapsOne && ITEM_KINDS.test(kind) && inner.kind === "a") {
      const { states } = contentControl(el, kind, flags, false, {
        text: inner.name,
        whole: true,
        plain: true,
      });
      return void Object.assign(inner, { kind, states: [...states, ...inner.states] });
    }
    // With no role and no cursor to show that it is a target, it needs a trigger and short text of its own.
    if (!declared && !evident && kind !== "draggable" && kind !== "dropzone") {
      const isShort = this.out.lines.length - mark.line <= 3;
      const hasOwnTrigger =
        kind === "hover" ? store.hoverTriggers.has(el) : store.listeners.has(el) && isShort;
      if (!hasOwnTrigger || !first || first.length > MAX_IMPLIED_NAME_CHARS) return;
      if (kind !== "hover" && inner?.kind === kind) return;
    }
    let text = first.length > MAX_IMPLIED_NAME_CHARS ? "" : first;
    if (kind === "dropzone") {
      const innerControls = this.controls.slice(controls);
      // Text that comes after another control is not the zone's title, and nor is the title of a part.
      if (!this.beginsWithText(mark) || beginsWithZone(el, innerControls)) text = "";
      if (!text && !ariaName(el) && !looksLikeDropZone(el, innerControls)) return;
    }
    const control = contentControl(el, kind, flags, declared, { text, whole: false, plain: false });
    // A row stands where its text does, so that the text is printed once.
    const isRow = /^(?:clickable|hover)$/.test(kind) && inner && text && control.name === text;
    if (!isRow || !this.out.replaceText(mark, text, control)) this.out.insertAt(mark, control);
    this.controls.push(control);
  }

  /** Closes a wrapper that is only the frame of a field or the label of a toggle, and so needs no number.
   * Returns whether it is one. @param {Opened} opened @param {string} text the wrapper's first text */
  closeAsPartOfField({ el, flags, mark, controls }, text) {
    const inner = this.controls.slice(controls);
    if (onlyFramesField(el, inner, text)) {
      const parts = drawnPartsAmong(inner);
      this.out.removeSince(mark, parts);
      this.controls.splice(controls, Infinity, ...inner.filter((control) => !parts.includes(control)));
      return true;
    }
    // A row with a handler of its own may do something other than its toggle does.
    const [toggle] = inner;
    if (inner.length > 1 || !TOGGLES.has(toggle.kind) || store.listeners.has(el) || flags & ACTION)
      return false;
    if (!this.unnamed.has(toggle) || !WORDY.test(text) || text.length > MAX_NEARBY_LABEL_CHARS) return false;
    if (this.out.textSince(mark) !== text || !this.out.replaceText(mark, text, "")) return false;
    this.unnamed.delete(toggle);
    toggle.name = text;
    toggle.states.push(["guessed", true]);
    return true;
  }

  /** Returns whether the output since `mark` begins with text, and not with a control other than an icon.
   * @param {import("../text/lines.js").Mark} mark */
  beginsWithText(mark) {
    const { lines } = this.out;
    for (let at = mark.line; at < lines.length; at++) {
      const parts = lines[at].parts.slice(at === mark.line ? mark.part : 0);
      const first = parts.find((part) =>
        typeof part === "string" ? /\S/.test(part) : part && part.kind !== "icon",
      );
      if (first) return typeof first === "string";
    }
    return false;
  }

  /** Starts a group of lines. Every kind but a list gets a header line.
   * @param {Element} el @param {string} kind @param {string} name @param {State[]} states */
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

  /** Ends a group, and drops its header if that would only be noise.
   * @param {ReturnType<Gatherer["openGroup"]>} opened */
  closeGroup({ group, header, name, controls }) {
    const isNoise =
      group.kind === "nav"
        ? this.controls.length - controls <= MAX_LINKS_WITHOUT_HEADER
        : group.kind === "dropzone" &&
          !group.el.querySelector("h1, h2, h3, h4, h5, h6") &&
          this.controls.length > controls &&
          !looksLikeDropZone(group.el, this.controls.slice(controls));
    if (isNoise && !name && header && !this.out.flat) {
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
    const headers = headerRowsOf(this.unnamed.size ? filled : []);
    filled.forEach((line, index) => {
      for (const part of this.unnamed.size ? [...line.parts] : []) {
        if (part && typeof part !== "string" && this.unnamed.has(part))
          nameByNeighbours(part, line, {
            above: filled.slice(Math.max(0, index - 3), index),
            below: filled.slice(index + 1, index + 2),
            header: headers.get(line),
            samples: [...this.samples],
          });
      }
    });
    nameArrows(this.icons);
    markFilledIcons(this.controls);
    const lines = filled.filter((line) => line.parts.length);
    measureGroups(lines, this.groups);
    return { lines, groups: this.groups.filter((group) => group.end) };
  }
}
