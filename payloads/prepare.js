// All that a step needs of the page before it sends input, in one call.
import { aim } from "./aim.js";
import { focusedElement } from "./dom.js";
import { identityOf } from "./evidence.js";
import { fieldFacts, focusIsInField, noteFocus } from "./fields.js";
import { missedMessages } from "./glimpses.js";
import { guard, noteAim } from "./guard.js";
import { resolve } from "./numbers.js";
import { arm } from "./settle.js";
import { Refusal } from "./store.js";
import { mention } from "./subject.js";
import { needsNoPointer } from "./unseen.js";

/** What was last aimed at. @type {Element | null} */
let aimedAt = null;

/** @param {Element} el @param {Api.Needs} needs @returns {Promise<Api.Aim>} */
export async function aimAt(el, needs) {
  const point = await aim(el, needs);
  noteAim((aimedAt = el), point);
  if (needs.press) guard(el, !!needs.anyPart);
  return { ...point, leavesField: focusIsInField() && !el.contains(focusedElement()) };
}

/** Begins a new action, and gives the messages that came and went before it. */
export function beginAction() {
  noteFocus();
  arm(aimedAt);
  aimedAt = null;
  return missedMessages();
}

/** @param {Api.Target} target @param {Api.Needs | null} needs @returns {Promise<Api.Prepared>} */
export async function prepare(target, needs) {
  const { el, twin } = resolve(target);
  const found = { ...mention(el), twin, identity: identityOf(el), field: fieldFacts(el) };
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
