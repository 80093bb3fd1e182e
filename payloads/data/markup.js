// Writes what is painted in an element as plain HTML, with only the tags that Markdown can express.
import { editableAt } from "../input/fields.js";
import { BLOCK, Box, FLEX, INLINE_BOX, LINE_BREAK } from "../paint/box.js";
import { Tree, withTree } from "../paint/tree.js";
import { isCodeEditor, isRichEditor, showsPlaceholder, valueOf, wholeValueOf } from "../semantics/editors.js";
import { altTextOf } from "../semantics/pictures.js";
import { isSecret } from "../semantics/states.js";
import { collapse } from "../text/grammar.js";
import { undrawnRowsOf } from "../text/tables.js";
import { BREAK, escapeHtml, htmlOfRuns, marksOf } from "./emphasis.js";
import { htmlOfListing, isListing, listingOf } from "./listings.js";
import { htmlOfList } from "./lists.js";
import { cellsOf, htmlOfTable } from "./table_markup.js";
import { unexpressedIn } from "./unexpressed.js";
import { iconWordsOf, isIconFont, kindOf, shownValueOf, tickOf } from "./values.js";

/**
 * @typedef {object} Context
 * @property {Box} base the block whose style counts as unemphasised
 * @property {string[]} marks
 * @property {boolean} isEditing whether the box is in an editor, whose own decorations are left out
 * @property {number} depth how many lists, quotations and tables are around the box
 */

const MAX_DEPTH = 24;

/** @param {string} mark */
const isLink = (mark) => mark.startsWith("<a ");

/** Writes the blocks within one container, such as a list item. */
class Writer {
  /** @type {{html: string, isParagraph: boolean}[]} */
  blocks = [];
  /** The runs of the paragraph that is being written. @type {import("./emphasis.js").Run[]} */
  runs = [];

  /** Turns the pending runs into a paragraph, unless they are blank. */
  endParagraph() {
    const html = this.runs.length ? htmlOfRuns(this.runs.splice(0)) : "";
    if (html) this.blocks.push({ html, isParagraph: true });
  }

  /** Ends the current paragraph, and adds `html` as a block unless it is empty. @param {string} html */
  addBlock(html) {
    this.endParagraph();
    if (html) this.blocks.push({ html, isParagraph: false });
  }

  /** Adds text to the paragraph, inside the opening tags in `marks`. With `keepsBreaks`, each newline becomes
   * a <br>.
   * @param {string} text @param {string[]} marks @param {boolean} keepsBreaks */
  addText(text, marks, keepsBreaks = false) {
    (keepsBreaks ? text.split("\n") : [text]).forEach((line, at) => {
      if (at) this.runs.push({ html: BREAK, marks: [] });
      // Keep a no-break space between two words. An editor adds the others only to stop spaces collapsing.
      const html = escapeHtml(
        line
          .split(/(?<=\S)\xa0(?=\S)/)
          .map(collapse)
          .join("\xa0"),
      );
      if (html) this.runs.push({ html, marks });
    });
  }

  /** Writes a box's children. A child that is a string is a <br>, or text with no node, such as CSS generated
   * content. The latter is left out in an editor.
   * @param {Box} box @param {Context} context */
  writeChildren(box, context) {
    const isRow = box.display === FLEX && box.style.flexDirection.startsWith("row");
    const keepsBreaks = box.style.whiteSpaceCollapse !== "collapse";
    box.children.forEach((child, at) => {
      if (child instanceof Box) this.write(child, context, isRow, at);
      else if (child instanceof Text) this.addText(child.data, context.marks, keepsBreaks);
      else if (child === LINE_BREAK) this.runs.push({ html: BREAK, marks: [] });
      else if (!context.isEditing) this.addText(child, context.marks);
    });
  }

  /** Writes a box and its descendants, as a block of its own or as part of the current paragraph.
   * @param {Box} box @param {Context} outer
   * @param {boolean} isInRow whether its parent sets it beside its siblings
   * @param {number} at its index among them */
  write(box, outer, isInRow, at) {
    if (box.tag === "rt" || this.writeLeaf(box, outer, at)) return;
    if (!box.isSeen && !box.children.length) return;
    const opensEditor = !outer.isEditing && isRichEditor(box.real);
    if (opensEditor && showsPlaceholder(box.real)) return;
    const context = opensEditor ? { ...outer, base: box, isEditing: true } : outer;
    const structure = context.depth < MAX_DEPTH ? htmlOfStructure(box, context) : null;
    if (structure !== null) return this.addBlock(structure);
    const isBlock = box.display >= BLOCK && !isInRow;
    const addBoundary = () => {
      if (isBlock) this.endParagraph();
      else if (box.display >= INLINE_BOX && !context.isEditing) this.addText(" ", []);
    };
    addBoundary();
    this.writeChildren(box, contextInside(box, context));
    addBoundary();
  }

  /** Writes a box that is an image, a field, a rule, an icon or a code editor, and returns whether it was one
   * of those.
   * @param {Box} box @param {Context} context @param {number} at */
  writeLeaf(box, { marks, isEditing }, at) {
    const { real, isSeen } = box;
    const [tick, value] = [tickOf(box), shownValueOf(box)];
    if (tick !== null) this.addText(tick === true ? " [x] " : " [ ] ", []);
    if (value !== null) this.addText(` ${value} `, marks, true);
    else if (real instanceof HTMLInputElement && isSeen && kindOf(box) === "button")
      this.addText(` ${real.value} `, marks);
    else if (real instanceof HTMLImageElement) this.addImage(box, real, marks, isEditing);
    else if (box.tag === "hr") this.addBlock(box.isRendered ? "<hr>" : "");
    else if (isSeen && box.classes && !isEditing && isCodeEditor(real))
      this.addBlock(htmlOfListing(wholeValueOf(real) ?? valueOf(real), real));
    else {
      const decoratesLink = marks.some(isLink) && !!box.parent?.words;
      const words = isEditing || decoratesLink ? "" : iconWordsOf(box, at);
      if (words) this.addText(` (image: ${words}) `, marks);
      return !!words || (!!box.words && isIconFont(box));
    }
    return true;
  }

  /** Adds an image to the paragraph. In an editor its address is kept as written, so that the text can be
   * filled back in.
   * @param {Box} box @param {HTMLImageElement} image @param {string[]} marks @param {boolean} isEditing */
  addImage(box, image, marks, isEditing) {
    const given = image.getAttribute("src");
    if (!given || !(isEditing ? box.isRendered : box.isSeen && image.width > 1)) return;
    const address = isEditing ? given : image.src.replace(/^data:.*/s, "");
    const html = `<img src="${escapeHtml(address)}" alt="${escapeHtml(altTextOf(box))}"${titleAttributeOf(image, isEditing)}>`;
    if (address || altTextOf(box)) this.runs.push({ html, marks: marks.filter(isLink) });
  }
}

/** Returns the `title` attribute of an element in an editor as HTML, or "".
 * @param {Element} el @param {boolean} isEditing */
function titleAttributeOf(el, isEditing) {
  const title = isEditing && el.getAttribute("title");
  return title ? ` title="${escapeHtml(collapse(title))}"` : "";
}

/** Returns the context for the children of a box, with its emphasis and its link added.
 * @param {Box} box @param {Context} context @returns {Context} */
function contextInside(box, context) {
  const { real } = box;
  const marks = marksOf(box, context.base, context.marks);
  if (real instanceof HTMLAnchorElement && real.href && real.protocol !== "javascript:") {
    const address = context.isEditing ? (real.getAttribute("href") ?? "") : real.href;
    const others = marks.filter((mark) => !isLink(mark));
    return {
      ...context,
      marks: [`<a href="${escapeHtml(address)}"${titleAttributeOf(real, context.isEditing)}>`, ...others],
    };
  }
  return { ...context, marks };
}

/** Returns the paragraphs and other blocks that the children of a box make.
 * @param {Box} box @param {Context} context */
function blocksIn(box, context) {
  const writer = new Writer();
  writer.writeChildren(box, contextInside(box, { ...context, depth: context.depth + 1 }));
  writer.endParagraph();
  return writer.blocks;
}

/** Joins blocks into HTML, with a <p> around each paragraph.
 * @param {Writer["blocks"]} blocks @param {boolean} isTight whether the first paragraph needs no tag */
function htmlOfBlocks(blocks, isTight = false) {
  return blocks
    .map(({ html, isParagraph }, at) => (isParagraph && (at || !isTight) ? `<p>${html}</p>` : html))
    .join("");
}

/** Returns the content of a box as one line, since a cell or a heading in Markdown can hold no blocks.
 * @param {Box} box @param {Context} context @param {string} separator */
function lineOf(box, context, separator) {
  // At MAX_DEPTH, nested lists and tables are written as plain paragraphs.
  return blocksIn(box, { ...context, depth: MAX_DEPTH })
    .map(({ html }) => html)
    .join(separator);
}

/** Returns the HTML of a heading, a code block, a list, a quotation or a table, and null for any other
 * box.
 * @param {Box} box @param {Context} context @returns {string | null} */
function htmlOfStructure(box, context) {
  const { el, tag, role } = box;
  const level = role === "heading" ? Math.min(6, Number(el.ariaLevel) || 2) : /^h([1-6])$/.exec(tag)?.[1];
  if (level) {
    const line = lineOf(box, { ...context, base: box }, " ");
    return line && `<h${level}>${line}</h${level}>`;
  }
  if (isListing(box, context.base)) return htmlOfListing(listingOf(box), el);
  if (tag === "blockquote")
    return `<blockquote>${htmlOfBlocks(blocksIn(box, { ...context, base: box }))}</blockquote>`;
  const hasLooseText = () => box.children.some((child) => child instanceof Text && child.data.trim());
  if ((tag === "ul" || tag === "ol" || role === "list") && !hasLooseText()) {
    const inner = { ...contextInside(box, context), depth: context.depth + 1 };
    return htmlOfList(
      box,
      (child) => htmlOfStructure(child, inner) ?? htmlOfBlocks(blocksIn(child, inner), true),
    );
  }
  const rows = cellsOf(box);
  if (!rows) return null;
  const caption = box.boxes().find((child) => child.tag === "caption");
  const table = htmlOfTable(box, rows, (cell, isHeading) => {
    const value = shownValueOf(cell);
    return value === null
      ? lineOf(cell, isHeading ? { ...context, base: cell } : context, BREAK)
      : escapeHtml(value);
  });
  return (caption ? htmlOfBlocks(blocksIn(caption, context)) : "") + table;
}

/** Returns what is painted in `el` as plain HTML, with a list of what Markdown cannot express of it.
 * @param {Element} el an editor, or any part of a page @returns {Api.Markup} */
export function markupOf(el) {
  const tree = new Tree();
  const [box] = tree.build([el]);
  const editor = editableAt(el);
  const isInEditor = !!editor && editor !== el && isRichEditor(editor);
  const writer = new Writer();
  const context = { base: box.parent ?? box, marks: [], isEditing: isInEditor, depth: 0 };
  if (editor && isSecret(editor)) writer.addText("***", []);
  else withTree(tree, () => writer.write(box, context, false, 0));
  writer.endParagraph();
  const seen = [...tree.boxes.values()].filter((inner) => inner.isSeen && inner.depth >= box.depth);
  return {
    html: htmlOfBlocks(writer.blocks).toWellFormed(),
    baseUrl: document.baseURI,
    unexpressed: unexpressedIn(seen),
    // The markup is partial if reading hit a size limit, or if a grid declares rows that it has not rendered.
    isWhole: !tree.limit && !seen.some(({ el: table }) => Number(table.ariaRowCount) && undrawnRowsOf(table)),
  };
}
