// Waits for the work that an action started in this document, and for nothing else.
import { activity, animations, touchedSince } from "../dom/activity.js";
import { contains, nextFrame, scriptless, sleep } from "../dom/flat_tree.js";
import { askMainWorld, pending } from "../dom/main_world_link.js";
import { lifetime, store } from "../dom/store.js";
import { isVisible } from "../paint/tree.js";
import { freshNodes, watchBriefTexts } from "../snapshot/brief_text.js";
import { memory } from "../snapshot/last_shown.js";
import { isBlank, loadingSigns } from "./loading_signs.js";
import { noteAnimation, watchVisualChanges } from "./visual_changes.js";

const MAX_TIMER_WAIT_MS = 2500;
const MAX_LOOP_WAIT_MS = 1000;
// A loop that has changed nothing for this long is a poll or a clock, not work in progress.
const IDLE_LOOP_MS = 120;
const MAX_ANIMATION_WAIT_MS = 2500;
// An animation that is too long to wait for is still reported, unless it lasts longer than this.
const LONG_ANIMATION_MS = 10000;
const MAX_REDRAW_WAIT_MS = 300;
// A loading sign, such as a spinner, is waited on for at most MAX_SIGN_WAIT_MS. The wait ends sooner if the
// page has had no work pending for SIGNS_GRACE_MS.
const MAX_SIGN_WAIT_MS = 3000;
const SIGNS_GRACE_MS = 500;
const COUNTING_CHECK_MS = 50;
const POLL_MS = 10;
// Animating these properties changes neither the layout nor what can be read.
const COSMETIC =
  /^(?:offset|computedOffset|easing|composite|.*[cC]olor|.*Shadow|background.*|outline.*|border.*|fill|stroke.*|textDecoration.*|.*[fF]ilter)$/;

/** The animations that were running when the action began. @type {WeakSet<Animation>} */
let earlierAnimations = new WeakSet();
/** The loading signs that were showing when the action began. @type {WeakSet<Element>} */
let earlierSigns = new WeakSet();
let isDownloadRequested = false;
let scrolledToAim = false;
/** The DOM's version at the last change that an earlier action caused. */
let causedBefore = 0;

// A link with `download` makes no request that the broker can see.
window.navigation?.addEventListener(
  "navigate",
  (event) => (isDownloadRequested ||= event.downloadRequest !== null),
  { signal: lifetime },
);

/** Begins a new action. From now on, the work that input starts is attributed to that action.
 * @param {Element | null} target the action's target
 * @param {boolean} scrolled whether reaching the target took a scroll */
export function arm(target, scrolled) {
  scrolledToAim = scrolled;
  watchVisualChanges(target);
  watchBriefTexts();
  causedBefore = activity.lastCaused;
  activity.epoch++;
  activity.armed = true;
  const running = animations();
  earlierAnimations = new WeakSet(running);
  earlierSigns = new WeakSet(loadingSigns(running));
  isDownloadRequested = false;
  // The script in the page's own world tracks the action's timers and requests. `pending()` reports them.
  askMainWorld("arm");
}

/** Ends the action, so that later changes are no longer attributed to it. */
export function disarm() {
  activity.armed = false;
  askMainWorld("disarm");
}

/** Returns whether an animation moves content, and ends soon enough to wait for.
 * @param {Animation} animation */
export const isWorthAwaiting = (animation) => movesContent(animation, MAX_ANIMATION_WAIT_MS);

/** Returns whether a running animation moves or reveals content, and ends within `ms`.
 * @param {Animation} animation @param {number} ms */
function movesContent(animation, ms) {
  const { effect } = animation;
  if (animation.playState !== "running" || !(effect instanceof KeyframeEffect)) return false;
  // An animation on another timeline is driven by scrolling, and does not end with time.
  if (animation.timeline !== document.timeline) return false;
  const left = Number(effect.getComputedTiming().endTime) - Number(animation.currentTime);
  if (!(left <= ms) || effect.pseudoElement) return false;
  // A ripple or a spinner holds nothing to read or use.
  const { target } = effect;
  if (
    !target ||
    !(
      target.textContent.trim() ||
      target.firstElementChild ||
      store.entryOf.has(target) ||
      coversViewport(target)
    )
  )
    return false;
  return effect.getKeyframes().some((frame) => Object.keys(frame).some((name) => !COSMETIC.test(name)));
}

/** Returns whether `el` is at least half as wide and half as tall as the viewport. @param {Element} el */
function coversViewport(el) {
  return el.clientWidth >= innerWidth / 2 && el.clientHeight >= innerHeight / 2;
}

/** Returns whether the page might yet change by itself. */
export function isBusy() {
  return pending().busy || document.readyState !== "complete" || animations().some(isWorthAwaiting);
}

/** Returns the milliseconds until the page next does something by itself, or -1 if nothing is due. Clocks and
 * other tickers do not count. */
export function nextWork() {
  if (scriptless) return -1;
  if (document.readyState === "loading" || animations().some(isWorthAwaiting)) return 0;
  return pending().due ?? -1;
}

/** Returns whether `el` is outside a modal that the caller has been shown, and that is not about to close.
 * @param {Element} el */
export function isBehindShownModal(el) {
  const modal = memory.last?.reading.modal;
  if (!modal?.isConnected || contains(modal, el) || !isVisible(modal)) return false;
  // An earlier step of this command may have begun to close it.
  return !activity.armed && !animations().some(isWorthAwaiting) && !loadingSigns().length;
}

/** Returns whether an animation fades out a message that the action put over the page. The message must be
 * read before it goes.
 * @param {Animation} animation */
function dismissesMessage({ effect }) {
  if (!(effect instanceof KeyframeEffect) || !effect.target || effect.pseudoElement) return false;
  const { target } = effect;
  if (`${effect.getKeyframes().at(-1)?.opacity}` !== "0" || !target.textContent.trim()) return false;
  const floats = getComputedStyle(target).position === "fixed" && !coversViewport(target);
  return floats && freshNodes().includes(target);
}

/** Returns "blank" if the page is empty, "sign" if it shows a loading sign, and otherwise "". Unless the
 * document is `loading`, a sign from before the action does not count.
 * @param {boolean} loading @returns {"blank" | "sign" | ""} */
function loadingState(loading) {
  if (window === top && isBlank()) return "blank";
  return loadingSigns().some((el) => loading || !earlierSigns.has(el)) ? "sign" : "";
}

/** Returns whether a loop of animation frames is still changing the text, as in a figure that counts up. */
async function isCounting() {
  if (!pending().drawing) return false;
  const { version } = store;
  await sleep(COUNTING_CHECK_MS);
  return touchedSince(document, version);
}

/** Returns the download, app link, request, stream or worker that is still under way, or null. A `poll` is a
 * request that one of the action's repeating timers made. While a page is `loading`, polls and workers do not
 * count.
 * @param {Pending} status @param {boolean} loading @returns {Api.Underway | null} */
function pendingWork({ request, poll, stream, app, worker }, loading) {
  if (isDownloadRequested) {
    isDownloadRequested = false;
    return { what: "download" };
  }
  if (app) return { what: "app", url: `${app}:` };
  const open = request || (loading ? "" : poll);
  if (open && stream) return { what: "stream" };
  if (open) return { what: "request", url: URL.parse(open, document.baseURI)?.href ?? "" };
  return worker && !loading ? { what: "worker" } : null;
}

/** Waits, for at most `limitMs`, until the action's requests, timers and animations have ended. Resolves to
 * what was still under way then, or to null.
 * @param {number} limitMs @param {boolean} loading whether the wait is for a page load
 * @param {boolean} hadNoInput whether this frame got no input, and so may not be rendered at all
 * @returns {Promise<Api.Underway | null>} */
export async function settle(limitMs, loading, hadNoInput) {
  if (scriptless) return null;
  const start = performance.now();
  // These are the last times at which a request was open, the action changed the DOM, and any work was
  // pending.
  let lastRequest = start;
  let lastChange = start;
  let seen = activity.lastCaused;
  let lastWork = start;
  // Each pass does one of three things. While the action's work is pending, it sleeps. Then it waits for a
  // frame to be drawn. Last, it waits a little for loading signs to go, and reports what remains.
  for (let drawn = hadNoInput; ;) {
    const now = performance.now();
    const status = pending();
    // `timer` says that a short timer of the action's is pending. The last three are milliseconds, or -1:
    // until the action's repeating timer runs, until its next long timer fires, and until any work of the
    // page's.
    const { request, timer, loop, later, due = -1 } = status;
    if (request) lastRequest = now;
    if (activity.lastCaused !== seen) {
      lastChange = now;
      seen = activity.lastCaused;
    }
    const started = animations().filter((animation) => !earlierAnimations.has(animation));
    started.forEach(noteAnimation);
    const animating = started.some(isWorthAwaiting);
    // A loop that runs at every frame and has not changed the DOM may be drawing on a canvas.
    const isDrawingOnly = !!status.drawing && activity.lastCaused === causedBefore;
    const isActive = isDrawingOnly || now - lastChange + loop < IDLE_LOOP_MS;
    const looping = !loading && loop >= 0 && now - start + loop < MAX_LOOP_WAIT_MS && isActive;
    const timing = timer && now - lastRequest < (loading ? MAX_LOOP_WAIT_MS : MAX_TIMER_WAIT_MS);
    const moving = timing || looping || (animating && now - start < MAX_ANIMATION_WAIT_MS);
    const waiting = request || (moving && !started.some(dismissesMessage));
    if (waiting || (due >= 0 && now + due - start < MAX_SIGN_WAIT_MS)) lastWork = now;
    if (waiting && now - start < limitMs) {
      await sleep(POLL_MS);
      drawn = false;
    } else if (!drawn && !waiting) {
      const { version } = store;
      await nextFrame();
      // A virtual grid draws what a scroll has revealed over several frames.
      drawn = !scrolledToAim || store.version === version || performance.now() - start > MAX_REDRAW_WAIT_MS;
    } else {
      const sign = hadNoInput ? "" : loadingState(loading);
      const counting = loading && !hadNoInput && !sign && (await isCounting());
      const shouldKeepWaiting = counting || (sign && now - lastWork < SIGNS_GRACE_MS);
      if (shouldKeepWaiting && now - start < Math.min(limitMs, MAX_SIGN_WAIT_MS)) {
        await sleep(POLL_MS);
        drawn = false;
        continue;
      }
      const open = pendingWork(status, loading);
      if (open || sign) return open ?? { what: sign || "sign" };
      if (loading) return counting ? { what: "timers" } : null;
      if (started.some((animation) => movesContent(animation, LONG_ANIMATION_MS)))
        return { what: "animation" };
      if (timer || (loop >= 0 && now - lastChange + loop < IDLE_LOOP_MS)) return { what: "timers" };
      if (isDrawingOnly) return { what: "loop" };
      return later >= 0 ? { what: "later", ms: Math.round(later) } : null;
    }
  }
}
