// Waits for what an action set going in this document, and for nothing else.
import { activity, animations } from "../dom/activity.js";
import { nextFrame, scriptless, sleep } from "../dom/flat_tree.js";
import { ask, pending } from "../dom/main_world_link.js";
import { lifetime, store } from "../dom/store.js";
import { watchForGlimpses } from "../snapshot/brief_text.js";
import { noteAnimation, watchLooks } from "./visual_changes.js";

const TIMERS_MS = 2500;
const LOOPS_MS = 1000;
// A loop that has changed nothing for this long is a poll or a clock, not work in progress.
const IDLE_LOOP_MS = 120;
const ANIMATIONS_MS = 2500;
const REDRAWING_MS = 300;
const POLL_MS = 10;
// Animations of these leave what is where, and what can be read, as it was.
const COSMETIC =
  /^(?:offset|computedOffset|easing|composite|.*[cC]olor|.*Shadow|background.*|outline.*|border.*|fill|stroke.*|textDecoration.*|.*[fF]ilter)$/;

/** @type {WeakSet<Animation>} */
let earlier = new WeakSet();
let downloadAsked = false;
let scrolledToAim = false;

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
  activity.epoch++;
  activity.armed = true;
  earlier = new WeakSet(animations());
  downloadAsked = false;
  ask("arm");
}

/** Whatever changes from now on is no longer the action's doing. */
export function disarm() {
  activity.armed = false;
  ask("disarm");
}

/** @param {Animation} animation */
export function matters(animation) {
  const { effect } = animation;
  if (animation.playState !== "running" || !(effect instanceof KeyframeEffect)) return false;
  if (animation.timeline !== document.timeline) return false;
  const left = Number(effect.getComputedTiming().endTime) - Number(animation.currentTime);
  if (!(left <= ANIMATIONS_MS) || effect.pseudoElement) return false;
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

/** Resolves to what was still under way when the wait ended, if anything.
 * @param {number} limit @param {boolean} loading @param {boolean} bystander
 * @returns {Promise<Api.Underway | null>} */
export async function settle(limit, loading, bystander) {
  if (scriptless) return null;
  const start = performance.now();
  let [lastRequest, lastChange, seen] = [start, start, activity.lastCaused];
  for (let drawn = bystander; ;) {
    const now = performance.now();
    const { request, poll, timer, loop, later, app } = pending();
    if (request) lastRequest = now;
    if (activity.lastCaused !== seen) [lastChange, seen] = [now, activity.lastCaused];
    const started = animations().filter((animation) => !earlier.has(animation));
    started.forEach(noteAnimation);
    const animating = started.some(matters);
    const looping =
      !loading && loop >= 0 && now - start + loop < LOOPS_MS && now - lastChange + loop < IDLE_LOOP_MS;
    const timing = timer && now - lastRequest < (loading ? LOOPS_MS : TIMERS_MS);
    const waiting = request || timing || looping || (animating && now - start < ANIMATIONS_MS);
    if (waiting && now - start < limit) {
      await sleep(POLL_MS);
      drawn = false;
    } else if (!drawn && !waiting) {
      const { version } = store;
      await nextFrame();
      // A virtual grid draws what a scroll has revealed over several frames.
      drawn = !scrolledToAim || store.version === version || performance.now() - start > REDRAWING_MS;
    } else {
      if (downloadAsked) {
        downloadAsked = false;
        return { what: "download" };
      }
      if (app) return { what: "app", url: `${app}:` };
      const open = request || (loading ? "" : poll);
      if (open) return { what: "request", url: URL.parse(open, document.baseURI)?.href ?? "" };
      if (loading) return null;
      if (animating) return { what: "animation" };
      if (timer || (loop >= 0 && now - lastChange + loop < IDLE_LOOP_MS)) return { what: "timers" };
      return later >= 0 ? { what: "later", ms: Math.round(later) } : null;
    }
  }
}
