// Reads the page, or the modal that stands in front of it.
import { markHoverTriggers } from "../dom/hover.js";
import { noteReactHandlers } from "../dom/listeners.js";
import { Tree } from "../paint/tree.js";
import { findModal } from "./modals.js";
import { walkBoxes } from "./walk.js";

/** These are the boxes of the page's last reading. @type {Tree["boxes"] | null} */
export let lastBoxes = null;

/** Returns the lines and groups of the page, or only those of its modal if it has one. @returns {Reading} */
export function readPage() {
  if (!document.documentElement) return { lines: [], groups: [], modal: null, limit: "" };
  noteReactHandlers();
  const tree = new Tree(true);
  const page = tree.build([document.documentElement]);
  lastBoxes = tree.boxes;
  const front = findModal(tree);
  markHoverTriggers(tree.hidden);
  return { ...walkBoxes(tree, front ?? page), modal: front?.[0].real ?? null, limit: tree.limit };
}
