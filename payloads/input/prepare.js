// All that a step needs of the page before it sends input, in one call.
import { arm } from "../diff/settle.js";
import { focusedElement } from "../dom/flat_tree.js";
import { Refusal } from "../dom/store.js";
import { resolve } from "../refs/resolve.js";
import { notePosition } from "../refs/twins.js";
import { needsNoPointer } from "../semantics/assistive_only.js";
import { missedMessages } from "../snapshot/brief_text.js";
import { mention } from "../snapshot/mention.js";
import { identityOf } from "../trace/evidence.js";
import { aim, isWithin, pressedPart } from "./aim.js";
import { fieldFacts, focusIsInField, noteFields, noteFocus } from "./fields.js";
import { guard, noteAim } from "./hit_guard.js";

/** What was last aimed at. @type {Element | null} */
let aimedAt = null;
let scrolled = false;

/** @param {Element} el @param {Api.Needs} needs @returns {Promise<Api.Aim>} */
export async function aimAt(el, needs) {
  const point = await aim(el, needs);
  noteAim((aimedAt = el), point);
  scrolled ||= point.scrolled;
  const { offset } = needs;
  if (needs.press && (!offset || isWithin(el, offset))) guard(el, !!(needs.anyPart || offset));
  return { ...point, leavesField: !offset && focusIsInField() && !el.contains(focusedElement()) };
}

/** Begins a new action, and gives the messages that came and went before it. */
export function beginAction() {
  noteFocus();
  arm(aimedAt, scrolled);
  [aimedAt, scrolled] = [null, false];
  return missedMessages();
}

/** @param {Api.Target} target @param {Api.Needs | null} needs @returns {Promise<Api.Prepared>} */
export async function prepare(target, needs) {
  const { el, twin } = resolve(target);
  const mentioned = mention(el);
  const identity = identityOf(el, needs?.press ? pressedPart(el, needs.text ?? "") : el);
  const found = { ...mentioned, twin, identity, field: fieldFacts(el) };
  if (!needs && (found.field.takes === "text" || found.field.takes === "nothing")) noteFields();
  if (!needs) notePosition(el);
  const pointerless = needsNoPointer(el);
  let point = null;
  try {
    if (needs && !pointerless) point = await aimAt(el, needs);
  } catch (error) {
    // The broker aims again, and waits for what is in the way if that may pass.
    if (!(error instanceof Refusal)) throw error;
  }
  return { ...found, needsNoPointer: pointerless, aim: point, missedMessages: point ? beginAction() : [] };
}
