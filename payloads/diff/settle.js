// Waits for what an action set going in this document, and for nothing else.
import { activity, animations, touchedSince } from "../dom/activity.js";
import { contains, nextFrame, scriptless, sleep } from "../dom/flat_tree.js";
import { ask, pending } from "../dom/main_world_link.js";
import { lifetime, store } from "../dom/store.js";
import { isVisible } from "../dom/visibility.js";
import { freshNodes, watchForGlimpses } from "../snapshot/brief_text.js";
import { memory } from "../snapshot/last_shown.js";
import { isBlank, loadingSigns } from "./loading_signs.js";
import { noteAnimation, watchLooks } from "./visual_changes.js";

const TIMERS_MS = 2500;
const LOOPS_MS = 1000;
// A loop that has changed nothing for this long is a poll or a clock, not work in progress.
const IDLE_LOOP_MS = 120;
const ANIMATIONS_MS = 2500;
// An animation that is too long to wait for is still named, unless it is ambience.
const LONG_ANIMATION_MS = 10000;
const REDRAWING_MS = 300;
// A page that says that it is loading gets this long, or the grace if it has no work in sight.
const SIGNS_MS = 3000;
const SIGNS_GRACE_MS = 500;
const COUNTING_LOOK_MS = 50;
const POLL_MS = 10;
// Animations of these leave what is where, and what can be read, as it was.
const COSMETIC =
  /^(?:offset|computedOffset|easing|composite|.*[cC]olor|.*Shadow|background.*|outline.*|border.*|fill|stroke.*|textDecoration.*|.*[fF]ilter)$/;

/** @type {WeakSet<Animation>} */
let earlier = new WeakSet();
/** @type {WeakSet<Element>} */
let earlierSigns = new WeakSet();
let downloadAsked = false;
let scrolledToAim = false;
let causedBefore = 0;

// A link with `download` makes no request that the broker can see.
window.navigation?.addEventListener(
  "navigate",
  (event) => (downloadAsked ||= event.downloadRequest !== null),
  { signal: lifetime },
);

/** From now on, what input starts is put down to a new action.
 * @param {Element | null} target what it is aimed at @param {boolean} scrolled whether that took a scroll */
export function arm(target, scrolled) {
  scrolledToAim = scrolled;
  watchLooks(target);
  watchForGlimpses();
  causedBefore = activity.lastCaused;
  activity.epoch++;
  activity.armed = true;
  earlier = new WeakSet(animations());
  earlierSigns = new WeakSet(loadingSigns());
  downloadAsked = false;
  ask("arm");
}

/** Whatever changes from now on is no longer the action's doing. */
export function disarm() {
  activity.armed = false;
  ask("disarm");
}

/** @param {Animation} animation */
export const matters = (animation) => movesContent(animation, ANIMATIONS_MS);

/** @param {Animation} animation @param {number} ms within which it must end */
function movesContent(animation, ms) {
  const { effect } = animation;
  if (animation.playState !== "running" || !(effect instanceof KeyframeEffect)) return false;
  if (animation.timeline !== document.timeline) return false;
  const left = Number(effect.getComputedTiming().endTime) - Number(animation.currentTime);
  if (!(left <= ms) || effect.pseudoElement) return false;
  // A ripple or a spinner holds nothing to read or use.
  const { target } = effect;
  if (
    !target ||
    !(target.textContent.trim() || target.firstElementChild || store.entryOf.has(target) || covers(target))
  )
    return false;
  return effect.getKeyframes().some((frame) => Object.keys(frame).some((name) => !COSMETIC.test(name)));
}

/** @param {Element} el */
function covers(el) {
  return el.clientWidth >= innerWidth / 2 && el.clientHeight >= innerHeight / 2;
}

/** Whether the page might yet change by itself. */
export function isBusy() {
  return pending().busy || document.readyState !== "complete" || animations().some(matters);
}

/** Milliseconds until the page next does something by itself, apart from its tickers, or -1. */
export function nextWork() {
  if (scriptless) return -1;
  if (document.readyState === "loading" || animations().some(matters)) return 0;
  return pending().due ?? -1;
}

/** @param {Element} el */
export function isBehindShownModal(el) {
  const modal = memory.last?.reading.modal;
  if (!modal?.isConnected || contains(modal, el) || !isVisible(modal)) return false;
  // An earlier step of this command may have begun to close it.
  return !activity.armed && !animations().some(matters) && !loadingSigns().length;
}

/** Whether it fades away a message that the action put over the page, which must be read first.
 * @param {Animation} animation */
function dismissesMessage({ effect }) {
  if (!(effect instanceof KeyframeEffect) || !effect.target || effect.pseudoElement) return false;
  const { target } = effect;
  if (`${effect.getKeyframes().at(-1)?.opacity}` !== "0" || !target.textContent.trim()) return false;
  const floats = getComputedStyle(target).position === "fixed" && !covers(target);
  return floats && freshNodes().includes(target);
}

/** What the page itself says is not ready. @param {boolean} loading @returns {"blank" | "sign" | ""} */
function unready(loading) {
  if (window === top && isBlank()) return "blank";
  return loadingSigns().some((el) => loading || !earlierSigns.has(el)) ? "sign" : "";
}

/** Whether a loop of frames is still changing the text, as it does in a figure that counts up. */
async function isCounting() {
  if (!pending().drawing) return false;
  const { version } = store;
  await sleep(COUNTING_LOOK_MS);
  return touchedSince(document, version);
}

/** @param {Pending} status @param {boolean} loading @returns {Api.Underway | null} */
function stillOpen({ request, poll, stream, app, worker }, loading) {
  if (downloadAsked) {
    downloadAsked = false;
    return { what: "download" };
  }
  if (app) return { what: "app", url: `${app}:` };
  const open = request || (loading ? "" : poll);
  if (open && stream) return { what: "stream" };
  if (open) return { what: "request", url: URL.parse(open, document.baseURI)?.href ?? "" };
  return worker && !loading ? { what: "worker" } : null;
}

/** Resolves to what was still under way when the wait ended, if anything.
 * @param {number} limit @param {boolean} loading @param {boolean} bystander
 * @returns {Promise<Api.Underway | null>} */
export async function settle(limit, loading, bystander) {
  if (scriptless) return null;
  const start = performance.now();
  let [lastRequest, lastChange, seen] = [start, start, activity.lastCaused];
  let lastWork = start;
  for (let drawn = bystander; ;) {
    const now = performance.now();
    const status = pending();
    const { request, timer, loop, later, due = -1 } = status;
    if (request) lastRequest = now;
    if (activity.lastCaused !== seen) [lastChange, seen] = [now, activity.lastCaused];
    const started = animations().filter((animation) => !earlier.has(animation));
    started.forEach(noteAnimation);
    const animating = started.some(matters);
    const isUnseen = !!status.drawing && activity.lastCaused === causedBefore;
    const isActive = isUnseen || now - lastChange + loop < IDLE_LOOP_MS;
    const looping = !loading && loop >= 0 && now - start + loop < LOOPS_MS && isActive;
    const timing = timer && now - lastRequest < (loading ? LOOPS_MS : TIMERS_MS);
    const moving = timing || looping || (animating && now - start < ANIMATIONS_MS);
    const waiting = request || (moving && !started.some(dismissesMessage));
    if (waiting || (due >= 0 && now + due - start < SIGNS_MS)) lastWork = now;
    if (waiting && now - start < limit) {
      await sleep(POLL_MS);
      drawn = false;
    } else if (!drawn && !waiting) {
      const { version } = store;
      await nextFrame();
      // A virtual grid draws what a scroll has revealed over several frames.
      drawn = !scrolledToAim || store.version === version || performance.now() - start > REDRAWING_MS;
    } else {
      const sign = bystander ? "" : unready(loading);
      const counting = loading && !bystander && !sign && (await isCounting());
      const isWorthIt = counting || (sign && now - lastWork < SIGNS_GRACE_MS);
      if (isWorthIt && now - start < Math.min(limit, SIGNS_MS)) {
        await sleep(POLL_MS);
        drawn = false;
        continue;
      }
      const open = stillOpen(status, loading);
      if (open || sign) return open ?? { what: sign || "sign" };
      if (loading) return counting ? { what: "timers" } : null;
      if (started.some((animation) => movesContent(animation, LONG_ANIMATION_MS)))
        return { what: "animation" };
      if (timer || (loop >= 0 && now - lastChange + loop < IDLE_LOOP_MS)) return { what: "timers" };
      if (isUnseen) return { what: "loop" };
      return later >= 0 ? { what: "later", ms: Math.round(later) } : null;
    }
  }
}
