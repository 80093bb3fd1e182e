// Does everything that a step needs of the page before it sends input, in one call.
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
import { noteBoxesUnder } from "./choices.js";
import { fieldFacts, focusIsInField, noteFields, noteFocus } from "./fields.js";
import { installGuard, noteAim } from "./hit_guard.js";

/** The element on which a point was last chosen. @type {Element | null} */
let aimedAt = null;
/** Whether aiming has scrolled anything since the last action began. */
let scrolled = false;

/** Returns the point at which to click `el`, and installs the hit guard if a press will follow. The guard
 * blocks a press that would miss `el`. `leavesField` says that a text field outside `el` has the focus.
 * @param {Element} el @param {Api.Needs} needs @returns {Promise<Api.Aim>} */
export async function aimAt(el, needs) {
  const point = await aim(el, needs);
  aimedAt = el;
  noteAim(el, point);
  scrolled ||= point.scrolled;
  const { offset } = needs;
  if (needs.press && (!offset || isWithin(el, offset))) installGuard(el, !!(needs.anyPart || offset));
  return { ...point, leavesField: !offset && focusIsInField() && !el.contains(focusedElement()) };
}

/** Begins a new action: records which field has the focus, and attributes the work that input starts from
 * now on to this action and its target. Returns the messages that came and went before it. */
export function beginAction() {
  noteFocus();
  arm(aimedAt, scrolled);
  aimedAt = null;
  scrolled = false;
  return missedMessages();
}

/** Resolves a target and describes it. If `needs` is given, it also tries to choose a point on the element,
 * and begins the action if it finds one.
 * @param {Api.Target} target @param {Api.Needs | null} needs @returns {Promise<Api.Prepared>} */
export async function prepare(target, needs) {
  const { el, twin } = resolve(target);
  const mentioned = mention(el);
  const identity = identityOf(el, needs?.press ? pressedPart(el, needs.text ?? "") : el);
  const found = { ...mentioned, twin, identity, field: fieldFacts(el) };
  // A step with no `needs` may go on to type or to change the element. Record which fields are visible, and
  // where the element is in the tree, so that re-rendered copies can be recognised afterwards.
  if (!needs && (found.field.takes === "text" || found.field.takes === "nothing")) noteFields();
  if (!needs && found.field.takes === "tick") noteBoxesUnder(el);
  if (!needs) notePosition(el);
  // Some controls exist only for screen readers, as in a canvas's fallback content, and have no point to
  // click.
  const pointerless = needsNoPointer(el);
  let point = null;
  try {
    if (needs && !pointerless) point = await aimAt(el, needs);
  } catch (error) {
    // A refusal is not reported here. The broker aims again in a separate call, and waits if the obstacle may
    // go.
    if (!(error instanceof Refusal)) throw error;
  }
  return { ...found, needsNoPointer: pointerless, aim: point, missedMessages: point ? beginAction() : [] };
}
