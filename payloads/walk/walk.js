// Makes one pass over the tree of what is painted, and yields the page as lines of text and controls.
//
// A Box is one painted element, and a Scope is the walk's state within it. A box's `flags` say which
// attributes it has, its `styled` says which kinds of style may apply, and its `words` counts its visible
// texts. `out.flat` is set within a table row, which stays on one line, and `out.lead` is the prefix of new
// lines. `scope.labelling` says that the text is printed as a control's name instead. `gatherer.markup++`
// notes that the enclosing control's name may differ from its text, and must be computed in full.
import {
  ARIA,
  CLASS,
  DATA,
  DISABLED,
  EDITABLE,
  NAMED,
  ROLE,
  SPAN,
  STYLE,
  attributeFlags,
} from "../dom/attributes.js";
import { shadowOf } from "../dom/flat_tree.js";
import { isHoverMenu, isPushedAsideUntilHover } from "../dom/hover.js";
import { PRESS, store } from "../dom/store.js";
import { CURSOR, GENERATED, SPACED, STRUCK, TRANSFORMED } from "../dom/stylesheets.js";
import { BLOCK, Box, FLEX, INLINE, INLINE_BOX, LINE_BREAK, LIST_ITEM, NONE } from "../paint/box.js";
import { gridRowsOf } from "../paint/grids.js";
import { Tree, isVisible, withTree } from "../paint/tree.js";
import { turnsSemanticsOn } from "../semantics/assistive_only.js";
import { distinctChildrenOf } from "../semantics/distinct.js";
import { drawnToggle } from "../semantics/drawn_toggles.js";
import { isDrawnEditor, isGutter } from "../semantics/editors.js";
import { adornsField, overlaidTextOf } from "../semantics/field_frames.js";
import { impliedKind } from "../semantics/implied_controls.js";
import { OPAQUE, declaredKind, isField } from "../semantics/kinds.js";
import { ariaLabelsIn, isStyledInput, namesItsControl, styledInputsFor } from "../semantics/labels.js";
import { withholdsText } from "../semantics/names.js";
import { altTextOf, isUndescribedPicture, labelOfGraphic, wordsForIcon } from "../semantics/pictures.js";
import { isGauge, gaugeTextOf } from "../semantics/progress.js";
import { sampleColorOf } from "../semantics/swatches.js";
import { markerOf } from "../text/generated_content.js";
import { WORDY, tidy } from "../text/grammar.js";
import { Table } from "../text/tables.js";
import { Gatherer } from "./gather.js";
import { columnsCovered, depthOfItem, mayFadeIn } from "./geometry.js";
import { Scope } from "./scope.js";
import { groupFor, leadFor, paneExtent } from "./structure.js";

// A click listener may be meant for descendants this many levels down.
const DELEGATION_LEVELS = 3;
// A listener on one of these tags or roles is meant for its content, and does not make it a control.
const NEVER_A_TARGET = /^(?:html|body|form|toolbar|main|application|menubar)$/;
// In a control, these add their text to its name just as they would to a line.
const PLAIN_TAGS = new Set(
  "span div p b i em strong small code time cite sub sup img picture h1 h2 h3 h4 h5 h6".split(" "),
);
const ARIA_SELECTED = "[aria-selected=true], [aria-current]:not([aria-current=false], [aria-current=''])";
const CELL_ROLE = /^(?:cell|gridcell|columnheader|rowheader)$/;
const MAYBE_SPACED = /\n|\t| {2}/;
const UNDRAWN_NOTE = "more may be drawn here when it is scrolled to: session act scroll down";

/** Returns whether a part of a tree's item is drawn as a toggle, and takes clicks of its own.
 * @param {Element} el */
const isDrawnBoxOfItem = (el) => !!((store.listeners.get(el) ?? 0) & PRESS) && !!drawnToggle(el);

/** Returns whether an element itself listens for presses, as the icon that removes a chip does.
 * @param {Element} el */
const hasOwnPress = (el) => !!((store.listeners.get(el) ?? 0) & PRESS);

/** Returns the text that stands for a picture. @param {string} description */
const pictureText = (description) => `(image: ${description})`;

/** One pass over a tree, which writes its lines and controls to a gatherer. */
class Walk {
  gatherer = new Gatherer();
  out = this.gatherer.out;
  /** This says of each label whether a control shows its text, as a name or a value. @type {Map<Element, boolean>} */
  labels = new Map();

  /** @param {Tree} tree */
  constructor(tree) {
    this.tree = tree;
    for (const [label, isShownAsName] of tree.roots.flatMap(ariaLabelsIn))
      this.labels.set(label, isShownAsName || !!this.labels.get(label));
    for (const input of tree.roots.flatMap((root) => [...root.querySelectorAll("input[role=combobox]")])) {
      const shown = overlaidTextOf(input);
      if (shown && (isVisible(input) || isStyledInput(input))) this.labels.set(shown, true);
    }
  }

  /** Walks a box and all that is in it. This is a loop, since deep pages would overflow a recursion.
   * @param {Box} root */
  run(root) {
    const top = new Scope(root.parent ?? root, null);
    top.transformed = top.box.style.textTransform !== "none";
    top.whiteSpace = top.box.style.whiteSpaceCollapse;
    top.items = [root];
    for (let scope = top; scope !== top || !top.at;) {
      const item = scope.items[scope.at++];
      if (item instanceof Box) scope = this.enter(item, scope) ?? scope;
      else if (item instanceof Text) this.addText(item, scope);
      else if (typeof item === "string") this.addGeneratedText(item, scope);
      else if (item) this.addGridMark(item.mark, scope);
      else {
        this.leave(scope);
        scope = scope.outer ?? top;
      }
    }
    this.out.break();
  }

  /** Writes a text node, unless it is part of a label that is shown as a name.
   * @param {Text} node @param {Scope} scope */
  addText(node, scope) {
    if (scope.labelling) return;
    const { data } = node;
    const mayKeepSpaces = MAYBE_SPACED.test(data) || (data[0] === " " && !this.out.line);
    const whiteSpace = mayKeepSpaces ? (scope.whiteSpace ??= scope.box.style.whiteSpaceCollapse) : "collapse";
    if (whiteSpace !== "collapse")
      this.out.addPreformatted(node, scope.struck, whiteSpace !== "preserve-breaks");
    else if (/\S/.test(data)) this.out.addText(node, data, scope.struck);
    else return this.out.space();
    if (scope.prose < 2 && WORDY.test(data)) scope.prose++;
  }

  /** Writes text that has no node: a style sheet's, a formula's, or a line break.
   * @param {string} text @param {Scope} scope */
  addGeneratedText(text, scope) {
    if (text === LINE_BREAK) return this.out.break();
    if (scope.labelling) return;
    this.gatherer.markup++;
    if (text.trim()) this.out.add(text, scope.box.real);
    else if (text) this.out.space();
  }

  /** Starts a row, ends one, or writes a cell's border, in a table that is made of a CSS grid.
   * @param {"row" | "border" | "end"} mark @param {Scope} scope */
  addGridMark(mark, scope) {
    const { out } = this;
    if (mark === "border")
      return out.add(
        null,
        scope.items.slice(scope.at - 2, scope.at + 1).find((item) => item instanceof Box)?.real ??
          scope.box.real,
      );
    out.endLine();
    out.lead = mark === "row" ? "| " : scope.lead;
    out.flat = mark === "row" ? 1 : 0;
  }

  /** Breaks the line at the edge of a block, or adds a space at the edge of an inline box.
   * @param {number} display */
  separate(display) {
    if (display >= BLOCK) this.out.break();
    else if (display === INLINE_BOX) this.out.space();
  }

  /** Starts a box, and returns its scope. Returns null if there is nothing in it to walk.
   * @param {Box} box @param {Scope} outer */
  enter(box, outer) {
    const { el, real, tag, role, flags, display } = box;
    if (role === "row" && outer.table?.hasRead(real)) return null;
    if (tag === "rt") return this.addRuby(box, outer);
    // A cell that is not seen keeps its place in its row all the same.
    const isCell =
      outer.betweenCells && display !== NONE && (tag === "td" || tag === "th" || CELL_ROLE.test(role));
    if (isCell) outer.table?.beginCell(el, this.out);
    const scope = new Scope(box, outer);
    scope.lead = this.out.lead;
    if (tag === "a" && box.isSeen && display === INLINE && this.addIfPlainLink(scope, outer)) return null;
    if (isCell) scope.betweenCells = false;
    if (isCell && flags & SPAN) scope.spanning = this.out.mark();
    if (!box.isSeen && !(box.isRendered && turnsSemanticsOn(real))) return this.enterUnseen(scope, outer);

    const isAriaHidden = !!(flags & ARIA) && el.getAttribute("aria-hidden") === "true";
    if ((isAriaHidden || box.classes?.includes("gutter")) && isGutter(el)) return null;
    this.separate(display);
    this.noteLabelling(scope, outer, isAriaHidden);
    this.inheritStyles(scope, outer, isCell);
    if (!outer.isInDeclaredControl && !scope.labelling) this.openListItem(scope);
    const isPlain = !(flags & (ARIA | ROLE | NAMED)) && !scope.transformed && PLAIN_TAGS.has(tag);
    if (outer.isInDeclaredControl && !isPlain) this.gatherer.markup++;
    this.gatherer.begin(scope);
    outer.appendChild(scope);
    if (this.open(scope, outer)) scope.items = this.itemsOf(scope);
    scope.lines = this.out.lines.length;
    scope.groups = this.gatherer.groups.length;
    return scope;
  }

  /** Works out whether a box's text is shown as some control's name, and so is left out of the lines.
   * @param {Scope} scope @param {Scope} outer @param {boolean} isAriaHidden */
  noteLabelling(scope, outer, isAriaHidden) {
    const { el, real, tag, role, style } = scope.box;
    if (tag === "label") this.addStyledInputs(real);
    scope.labelling ||=
      (this.labels.size > 0 && !!this.labels.get(real)) ||
      (tag === "label" && namesItsControl(/** @type {HTMLLabelElement} */ (real)));
    const isLeftOut = isAriaHidden
      ? outer.isInDeclaredControl || outer.labelling
      : outer.labelling && withholdsText(el, role);
    if (!isLeftOut || !scope.box.words) return;
    // Words that ARIA keeps out of a name are still seen, unless a font draws them as an icon.
    if (/icon|symbol/i.test(style.fontFamily)) this.gatherer.ligatures++;
    else scope.labelling = false;
  }

  /** Updates the state that a box hands down: disabled, cursor, white space, strikethrough and case.
   * @param {Scope} scope @param {Scope} outer @param {boolean} isCell */
  inheritStyles(scope, outer, isCell) {
    const { el, tag, flags, style, styled, display } = scope.box;
    scope.disabled ||= !!(flags & ARIA) && el.getAttribute("aria-disabled") === "true";
    if (styled & CURSOR && !outer.isInDeclaredControl && !(tag === "a" && el.hasAttribute("href")))
      scope.cursor = style.cursor;
    if (styled & SPACED) scope.whiteSpace = null;
    // CSS does not carry a strikethrough into an inline block.
    if (display === INLINE_BOX && !isCell) scope.struck = false;
    if (styled & STRUCK) scope.struck ||= style.textDecorationLine.includes("line-through");
    if (styled & TRANSFORMED) scope.transformed = true;
  }

  /** Queues a list item's number, and sets the depth of its first line. @param {Scope} scope */
  openListItem(scope) {
    const { box } = scope;
    if (box.display === LIST_ITEM) this.out.addMarker(markerOf(box.real, box.styled), box.real);
    if (box.role ? box.role !== "listitem" && box.role !== "treeitem" : box.tag !== "li") return;
    scope.listItem = { box, depth: Math.min(depthOfItem(box, scope.listItem), 20) };
    if (box.display >= BLOCK) this.out.depth = scope.listItem.depth;
  }

  /** Adds a link that holds one text and nothing else, and returns whether the box was such a link. A third
   * of a long page's elements are, and this adds them as the rest of the walk would, in a fraction of the
   * time. @param {Scope} scope @param {Scope} outer */
  addIfPlainLink(scope, outer) {
    const { el, flags, styled, classes, children } = scope.box;
    if (flags & ~(CLASS | DATA | NAMED | STYLE) || styled & (GENERATED | STRUCK | TRANSFORMED | SPACED))
      return false;
    if (outer.isInDeclaredControl || outer.disabled || outer.struck || outer.transformed) return false;
    const [onlyChild] = children;
    const isLone = onlyChild instanceof Text && el.firstChild === el.lastChild && el.hasAttribute("href");
    const name = isLone && !/error|danger|invalid/.test(classes ?? "") ? tidy(onlyChild.data) : "";
    if (!WORDY.test(name) || (outer.whiteSpace ??= outer.box.style.whiteSpaceCollapse) !== "collapse")
      return false;
    this.gatherer.begin(scope);
    this.gatherer.add({ el, kind: "a", name, states: [] });
    this.gatherer.end(scope);
    outer.appendChild(scope);
    return true;
  }

  /** Queues a ruby annotation for the end of the line, since it would break up the words under it.
   * @param {Box} box @param {Scope} outer */
  addRuby(box, outer) {
    if (outer.isInDeclaredControl) this.gatherer.markup++;
    else if (box.words && !outer.labelling) this.out.addReading(box.el.textContent);
    return null;
  }

  /** Handles a box that is not seen, which may still be a styled input, an icon's text or a row's actions.
   * Returns the scope only if something in the box is seen. @param {Scope} scope @param {Scope} outer */
  enterUnseen(scope, outer) {
    const { box } = scope;
    const { real, display } = box;
    if (outer.isInDeclaredControl && display !== NONE) this.gatherer.markup++;
    scope.whiteSpace = null;
    if (isStyledInput(real)) {
      this.gatherer.addStyledInput(real);
      return null;
    }
    if (box.isRendered || (box.style.opacity === "0" && real.firstElementChild?.role === "combobox"))
      this.addStyledInputs(real);
    if (!outer.isInDeclaredControl && !outer.labelling && !outer.isInIcon && display !== NONE) {
      this.addPicture(wordsForIcon(box, outer.at - 1), box);
      if (!this.out.flat && mayFadeIn(box) && !isHoverMenu(real)) this.out.addNote(UNDRAWN_NOTE, real);
    }
    if (box.isRendered && isPushedAsideUntilHover(real)) this.gatherer.addRowActions(real);
    if (!box.children.length) return null;
    scope.items = box.children;
    scope.lines = this.out.lines.length;
    this.separate(display);
    return scope;
  }

  /** Adds the hidden inputs that a label or a wrapper stands in for.
   * @param {Element} el a label, or a wrapper that is out of sight */
  addStyledInputs(el) {
    for (const input of styledInputsFor(el)) this.gatherer.addStyledInput(input);
  }

  /** Returns the children to visit, in the order of the screen, with marks for the rows and cells of a CSS
   * grid. @param {Scope} scope @returns {import("./scope.js").Item[]} */
  itemsOf({ box, table, isInDeclaredControl }) {
    const ordered = table?.childrenOf(box.el);
    if (ordered) return ordered.flatMap((el) => this.tree.boxes.get(el) ?? []);
    const rows = this.out.flat || isInDeclaredControl || table?.aria ? null : gridRowsOf(box);
    if (!rows) return box.children;
    /** @type {import("./scope.js").Item[]} */
    const items = [];
    for (const row of rows) {
      row.forEach((cell, at) => items.push({ mark: at ? "border" : "row" }, ...(cell ? [cell] : [])));
      items.push({ mark: "end" });
    }
    return items;
  }

  /** Returns the kind of control that a box declares itself to be, or "". @param {Box} box */
  declaredKindOf({ el, tag, role, flags, classes }) {
    const isEditor =
      (flags & EDITABLE && /** @type {HTMLElement} */ (el).isContentEditable) ||
      (tag === "body" && document.designMode === "on") ||
      (classes && tag === "div" && isDrawnEditor(el));
    if (isEditor) return "editor";
    return tag === "canvas" ? tag : declaredKind(el, tag, role);
  }

  /** Begins the field, control, group, row or picture that a visible box is. Returns whether to walk its
   * content, which is not so for a field, a frame, a media player, or a gauge with no text.
   * @param {Scope} scope @param {Scope} outer */
  open(scope, outer) {
    const { out, gatherer } = this;
    const { box } = scope;
    const { el, real, tag, role } = box;
    const flags = box.flags | (scope.disabled ? DISABLED : 0);
    let kind = this.declaredKindOf(box);
    if (isField(tag, kind) || (kind !== "" && OPAQUE.has(kind))) {
      gatherer.addField(real, kind, flags, box.backdrop);
      return tag === "canvas";
    }
    // Inside a control, a text box that cannot be edited only shows that control's value.
    if (kind === "input" && outer.isInDeclaredControl) kind = "";

    const declared = !!kind;
    const ownCursor = scope.cursor === outer.cursor ? "" : scope.cursor;
    if (declared) {
      scope.isInDeclaredControl = true;
      scope.labelling = false;
    } else if (!outer.isInDeclaredControl && !scope.labelling && !box.isFallback) {
      kind = impliedKind(real, flags, ownCursor, outer.delegationLevels > 0);
      if (kind && (NEVER_A_TARGET.test(role || tag) || this.labels.has(real))) kind = "";
      else if (kind && hasOwnPress(real)) scope.delegationLevels = DELEGATION_LEVELS;
    } else if (!box.words && outer.listItem?.box.role === "treeitem" && isDrawnBoxOfItem(real))
      kind = "clickable";
    else if (tag === "svg" && outer.box.role === "button" && outer.box.words && hasOwnPress(real))
      kind = "clickable";
    if (this.openGroup(scope, outer, kind, declared) && !declared) kind = "";

    const row = !out.flat && !outer.isInDeclaredControl && this.openTable(scope, outer);
    if (!out.flat) out.lead = row ? "| " : leadFor(el, tag, role, box.classes) || scope.lead;
    scope.ownLine = row || (out.lead !== scope.lead && out.lead === "! ");
    if (scope.ownLine) out.endLine();
    if (row) out.flat++;

    if (kind) {
      scope.control = gatherer.openControl(real, kind, flags, declared, declared || !!ownCursor);
      scope.isInIcon ||= !box.words;
      if (scope.transformed) gatherer.markup++;
    }
    if (box.hasUnseenText) gatherer.markup++;
    if (tag === "img" || flags & ARIA) this.addImage(scope);
    if (!isGauge(box) || box.words) return true;
    out.add(` ${gaugeTextOf(el)} `, real);
    return false;
  }

  /** Begins the group that a box makes, if any. Returns whether that group has a header line.
   * @param {Scope} scope @param {Scope} outer @param {string} kind @param {boolean} declared */
  openGroup(scope, outer, kind, declared) {
    const { el, real, tag, role, flags, overflow, style } = scope.box;
    const extent = paneExtent(el, tag, overflow, style);
    // The branches of a tree or a menu are no part of the item that holds them.
    if (outer.isInDeclaredControl && /^(?:group|menu|listbox)$/.test(role) && !declared)
      scope.isInDeclaredControl = false;
    if ((outer.isInDeclaredControl && scope.isInDeclaredControl) || (declared && !extent)) return false;
    const shape = groupFor(el, tag, role, flags, !!extent, kind === "dropzone");
    if (!shape || (this.out.flat && !extent)) return false;
    scope.group = this.gatherer.openGroup(real, shape.kind, shape.name, [...shape.states, ...(extent ?? [])]);
    const { group } = scope.group;
    group.scrolls = !!extent;
    group.isSmall = !!extent && el.clientHeight < innerHeight / 2;
    if (group.headed && shape.caption) this.labels.set(shape.caption, true);
    return group.headed;
  }

  /** Begins a table or a row. Returns whether the box is a row of data.
   * @param {Scope} scope @param {Scope} outer */
  openTable(scope, outer) {
    const { el, real, tag, role } = scope.box;
    if (tag === "table" || role === "grid" || role === "table" || role === "treegrid") {
      scope.table = new Table(real, tag !== "table");
      scope.betweenCells = false;
      if (scope.group) scope.group.group.table = scope.table;
    }
    if (tag !== "tr" && role !== "row") return false;
    // A row within a row, or in no table, keeps its own count of columns.
    if (!scope.table || scope.table.row) scope.table = new Table(outer.box.real, false);
    scope.row = scope.betweenCells = true;
    return (scope.table.isData = scope.table.beginRow(el));
  }

  /** Finishes what `enter` began for a box: its row, its control, its lines and its group.
   * @param {Scope} scope */
  leave(scope) {
    const { out, gatherer } = this;
    const { box } = scope;
    const isOwnText = box.isSeen && !scope.isInDeclaredControl && !scope.labelling;
    const row = scope.row && scope.table?.isData;
    if (scope.row) scope.table?.endRow(out);
    if (isOwnText)
      for (const { member, chosen } of distinctChildrenOf(scope)) gatherer.markDistinct(member, chosen);
    // Only the first child is looked at again, so the rest need not be kept.
    if (scope.first) scope.last = scope.first.sibling = null;
    if (isOwnText && !scope.isInIcon && !box.words && gatherer.isEmptySince(scope)) this.addGraphic(scope);
    if (scope.control) gatherer.closeControl(scope.control);
    if (
      box.display === FLEX &&
      !out.flat &&
      gatherer.groups.length === scope.groups &&
      box.style.flexDirection.startsWith("row")
    )
      out.joinRow(scope.lines, (shadowOf(box.el) ?? box.el).childNodes.length);
    // A positioned bar within a cell, such as a calendar's event, may lie across several columns.
    if (box.position === "absolute" && box.words && scope.table?.row && !scope.betweenCells && !scope.row)
      gatherer.noteSpan(scope, columnsCovered(box, scope.table.row));
    gatherer.end(scope);
    if (box.flags & ARIA && !scope.control && isOwnText && box.el.matches(ARIA_SELECTED))
      gatherer.markDistinct(scope, true);
    if (scope.spanning) scope.table?.endSpanningCell(box.el, out.wordsSince(scope.spanning));
    // Join a heading that was broken into a few short lines.
    if (out.lead !== scope.lead && out.lead[0] === "#") out.joinRow(scope.lines, 6);
    if (row) out.flat--;
    if (scope.ownLine) out.endLine();
    out.lead = scope.lead;
    if (scope.group) gatherer.closeGroup(scope.group);
    if (box.display === LIST_ITEM) out.writeMarker();
    if (scope.listItem?.box === box) out.depth = 0;
    this.separate(box.display);
  }

  /** Writes the label of a box that shows no words, or its colour if it is a sample of one.
   * @param {Scope} scope */
  addGraphic({ box, cursor }) {
    const label = labelOfGraphic(box);
    if (label && adornsField(box.el)) return;
    const color = label || cursor === "pointer" ? "" : sampleColorOf(box);
    if (color) this.gatherer.samples.add(pictureText(color));
    this.addPicture(label || color, box);
  }

  /** Writes `(image: description)`, unless the description is empty.
   * @param {string} description @param {Box} box */
  addPicture(description, box) {
    if (description) this.out.add(` ${pictureText(description)} `, box.real);
  }

  /** Writes a picture's description, and adds the links of its image map. @param {Scope} scope */
  addImage(scope) {
    const { box } = scope;
    const { el } = box;
    const text = scope.labelling ? "" : altTextOf(box);
    if (text && adornsField(el)) return;
    const isName = scope.isInDeclaredControl || scope.cursor === "pointer";
    if (text && isName) this.out.add(` ${text} `, box.real);
    else if (text) this.addPicture(text, box);
    else if (!isName && !scope.isInIcon && !scope.labelling && isUndescribedPicture(box))
      this.out.add(" (image) ", el);
    const map = box.tag === "img" && el.getAttribute("usemap");
    const root = /** @type {Document} */ (map && el.getRootNode());
    for (const area of map ? root.querySelectorAll(`map[name="${CSS.escape(map.slice(1))}"] area[href]`) : [])
      this.gatherer.addField(area, "a", attributeFlags(area));
  }
}

/** Returns the lines and groups of some boxes of a tree.
 * @param {Tree} tree @param {Box[]} boxes boxes that have been built */
export function walkBoxes(tree, boxes) {
  return withTree(tree, () => {
    const pass = new Walk(tree);
    for (const box of boxes) pass.run(box);
    return pass.gatherer.finish();
  });
}

/** Returns the lines and groups of these elements alone. @param {Element[]} elements */
export function walk(elements) {
  const tree = new Tree();
  return walkBoxes(tree, tree.build(elements));
}
