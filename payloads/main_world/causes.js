// Runs in the page's own world before any of its scripts, since timers and requests cannot be seen
// from another. It works out which of them an action caused, and answers main_world_link.js over events that
// only those who know the channel's name can hear.
//
// The page may replace any built-in later, so everything used is captured here, tables have no
// prototype, and nothing is iterated.
import { refuseAppLinks } from "./app_links.js";
import { followBackgroundTasks } from "./background_tasks.js";
import { watchCanvases } from "./canvases.js";
import { answerForEditors } from "./editor_models.js";
import { replaceFilePickers } from "./file_pickers.js";
import { giveNotices } from "./notices.js";
import { createPatches } from "./patches.js";
import { answerForProps } from "./react_props.js";
import { watchShadowRoots } from "./shadow_roots.js";
import { watchStyleRules } from "./style_rules.js";

/**
 * One link in a chain of consequences. Work that no action caused has `null` for its cause.
 * @typedef {{epoch: number, signature: string, parent: Cause | null, depth: number, loop: boolean, exits?: number}} Cause
 * @typedef {{cause: Cause | null, due: number, delay: number, url: string, recurs?: boolean, brief?: boolean}} Work
 * @typedef {(task: Promise<any>, name?: string) => Promise<any>} Follow has the action wait a moment for it
 * @typedef {{epoch: () => number, isArmed: () => boolean, isRunning: () => boolean, began: () => number}} Action
 * @typedef {ReturnType<typeof createPatches> & {follow: Follow, action: Action}} Hooks What the other scripts of this world borrow.
 */

/** @param {string} channel @param {import("./notices.js").Settings} settings */
export function watchCauses(channel, settings) {
  const SHORT_MS = 1000;
  const SHORT_WHILE_LOADING_MS = 500;
  const WORKER_REPLY_MS = 1000;
  const WORKER_QUIET_MS = 120;
  // How long a request that is only meant to be sent, or a message between ports, is waited for.
  const BEACON_MS = 250;
  const PORT_MS = 100;
  const FRAME_MS = 20;
  const SLICING_MS = 1500;
  const MAX_DEPTH = 12;
  // How often work may come in one chain before it is a loop, where unrelated work can look alike.
  const TURNS = 3;
  const ARMED_MS = 60000;
  // A request that the page has kept open for this long is a standing connection.
  const STANDING_MS = 10000;
  const LONG_POLL_MS = 2000;
  const STREAM = "(stream)";
  const MAX_HOLD_MS = 2000;
  // How many `await`s of ready values a cause survives.
  const HOPS = 16;

  const NATIVE = /^function \(\) \{ \[native code]/;

  if (matchMedia("(scripting: none)").matches) return;
  // A frame that failed to load is never read, and a page may have dozens.
  if (location.protocol === "chrome-error:" && window !== top) return;
  // A broker that adopts a tab, or attaches to it again, runs this a second time.
  if (!window.performance.dispatchEvent(new Event(`${channel}?`, { cancelable: true })))
    return void Reflect.deleteProperty(window, settings.binding);
  const patches = createPatches();
  const { wrap, wrapProperty, intercept } = patches;
  answerForProps(channel);
  answerForEditors(channel);

  const { apply } = Reflect;
  const { CustomEvent, performance, queueMicrotask } = window;
  const { stringify } = JSON;
  /** @param {Function} method @returns {(self: any, ...args: any[]) => any} */
  const unbind =
    (method) =>
    (self, ...args) =>
      apply(method, self, args);
  /** @param {object} owner @param {string} name */
  const getter = (owner, name) =>
    unbind(/** @type {Function} */ (Object.getOwnPropertyDescriptor(owner, name)?.get));
  const listen = unbind(EventTarget.prototype.addEventListener);
  const dispatch = unbind(EventTarget.prototype.dispatchEvent);
  const then = unbind(Promise.prototype.then);
  const sourceOf = unbind(Function.prototype.toString);
  const slice = unbind(String.prototype.slice);
  const test = unbind(RegExp.prototype.exec);
  const now = performance.now.bind(performance);
  const currentEvent = getter(window, "event");
  const detailOf = getter(CustomEvent.prototype, "detail");
  const requestUrl = getter(Request.prototype, "url");
  /** @type {WeakMap<object, any>} */
  const notes = new WeakMap();
  const noteOf = notes.get.bind(notes);
  const setNote = notes.set.bind(notes);
  /** @returns {Record<string, any>} */
  const table = () => ({ __proto__: null });

  const INPUT = table();
  for (const type of `keydown keyup keypress beforeinput input change submit click auxclick dblclick
    contextmenu mousedown mouseup mouseover mouseenter pointerdown pointerup pointerover
    pointerenter focus focusin blur focusout drop dragend wheel`.split(/\s+/)) {
    INPUT[type] = true;
  }

  /** @type {Record<string, Work>} */
  const work = table();
  let serial = 0;
  /** Signatures of work seen with no action about, to recognise it when its origin is lost. */
  let habits = table();
  let habitCount = 0;
  let lastCallback = -1e9;
  let slowestTick = 0;
  /** By signature: how often such work has been started. */
  let started = table();
  let signatures = 0;
  let presses = 0;
  intercept(window, "pointerdown", (/** @type {Event} */ event) => (presses += +event.isTrusted));
  /** Cancels the timer whose callback is running. @type {(() => Work) | null} */
  let unfinished = null;

  /** Loading counts as the first action. @type {Cause} */
  let action = { epoch: 0, signature: "", parent: null, depth: 0, loop: false };
  let armedUntil = ARMED_MS;
  /** The cause of the code that is running; `undefined` if unknown. @type {Cause | null | undefined} */
  let running;
  let hops = 0;

  function hop() {
    if (--hops > 0) queueMicrotask(hop);
    else running = undefined;
  }

  /** @param {Cause | null} cause */
  function enter(cause) {
    running = cause;
    if (hops <= 0) queueMicrotask(hop);
    hops = HOPS;
  }

  /** @returns {Cause | null | undefined} */
  function origin() {
    if (now() > armedUntil) return null;
    const event = currentEvent(window);
    if (event?.isTrusted && INPUT[event.type]) return action;
    const known = running !== undefined ? running : event && noteOf(event.target)?.cause;
    return known && known.epoch !== action.epoch ? null : known;
  }

  /** The cause of work that is being started now. @param {string} signature
   * @param {number} turns how often it may come in one chain before that counts as a loop
   * @returns {Cause | null} */
  function derive(signature, turns = 1) {
    let parent = origin();
    if (!started[signature] && ++signatures > 2000) [started, signatures] = [table(), 0];
    started[signature] = (started[signature] ?? 0) + 1;
    if (parent === undefined) parent = habits[signature] ? null : action;
    if (!parent) {
      if (!habits[signature] && ++habitCount > 500) [habits, habitCount] = [table(), 0];
      habits[signature] = true;
      return null;
    }
    for (let /** @type {Cause | null} */ link = parent; link; link = link.parent) {
      if (link.signature === signature) turns--;
    }
    const loop = turns <= 0 || parent.depth >= MAX_DEPTH;
    // A loop may end in other work, as an animation ends in a request. A poll starts some for ever.
    if (parent.loop && (loop || !action.epoch || (parent.exits = (parent.exits ?? 0) + 1) > TURNS))
      return parent;
    return { epoch: action.epoch, signature, parent, depth: parent.depth + 1, loop };
  }

  /** @param {string} source @param {number} delay @param {boolean} repeats */
  function turnsOfTimer(source, delay, repeats) {
    if (!action.epoch) return repeats ? 0 : 1;
    // RxJS delays by an interval that it clears at the first tick. One of a second is a clock,
    // unless typing set it.
    if (repeats && delay >= SHORT_MS && !test(/^(?:key|input)/, `${currentEvent(window)?.type}`)) return 0;
    // Every `await sleep(300)` looks the same, and so do callbacks that a library has wrapped.
    return delay <= PORT_MS || test(NATIVE, source) ? TURNS : 1;
  }

  /** @param {string} set @param {string} clear @param {string} family @param {boolean} repeats */
  function watchTimers(set, clear, family, repeats) {
    const nativeClear = /** @type {any} */ (window)[clear];
    wrap(window, set, (native, self, args) => {
      const callback = args[0];
      if (typeof callback !== "function") {
        // The browser compiles a string itself, so only the time at which it runs can be followed.
        if (family === "timer" && !repeats) followPause(+args[1] || 0);
        return apply(native, self, args);
      }
      const delay =
        family === "timer" && (typeof args[1] === "number" || typeof args[1] === "string")
          ? +args[1] || 0
          : 0;
      const source = sourceOf(callback);
      const signature = `${delay} ${slice(source, 0, 200)}`;
      const cause = derive(signature, turnsOfTimer(source, delay, repeats));
      const recurs = repeats || started[signature] > 1;
      const timer = { cause, due: now() + delay, delay, url: "", recurs };
      args[0] = /** @this {unknown} */ function () {
        // A script that is stopped skips `finally`. Its timer must not start it again.
        const stopped = unfinished;
        unfinished = null;
        if (stopped?.() === timer) return;
        const { cause } = timer;
        if (repeats && cause && !cause.loop) timer.cause = { ...cause, loop: true };
        lastCallback = now();
        if (recurs && delay > slowestTick && (cause?.epoch !== action.epoch || cause.loop))
          slowestTick = delay;
        if (repeats) timer.due = lastCallback + delay;
        else delete work[family + id];
        enter(cause);
        unfinished = cancel;
        try {
          return apply(callback, this, arguments);
        } finally {
          unfinished = null;
        }
      };
      const cancel = () => {
        apply(nativeClear, window, [id]);
        delete work[family + id];
        return timer;
      };
      const id = apply(native, self, args);
      work[family + id] = timer;
      return id;
    });
    wrap(window, clear, (native, self, args) => {
      if (typeof args[0] === "number") delete work[family + args[0]];
      return apply(native, self, args);
    });
  }
  const nativeTimeout = window.setTimeout;
  /** Counts a pause that the browser times for the page as a timer. @param {number} delay */
  function followPause(delay) {
    const key = `pause${serial++}`;
    work[key] = { cause: derive(`pause ${delay}`), due: now() + delay, delay, url: "" };
    apply(nativeTimeout, window, [() => delete work[key], delay]);
  }
  wrap(AbortSignal, "timeout", (native, self, args) => {
    const signal = apply(native, self, args);
    followPause(+args[0]);
    return signal;
  });
  watchTimers("setTimeout", "clearTimeout", "timer", false);
  watchTimers("setInterval", "clearInterval", "timer", true);
  watchTimers("requestAnimationFrame", "cancelAnimationFrame", "frame", false);
  watchTimers("requestIdleCallback", "cancelIdleCallback", "idle", false);

  /** Whether the page has asked for this by itself before. A poll often has the time in its query.
   * @param {Cause | null} cause @param {string} url */
  function isPoll(cause, url) {
    if (cause) return cause.loop;
    const key = `poll ${test(/^[^?]*/, url)[0]}`;
    return (started[key] = (started[key] ?? 0) + 1) > 1;
  }

  /** A request that takes the place of one that had long been open is a long poll's next turn.
   * @param {string} url */
  function causeOfRequest(url) {
    const cause = derive(url, TURNS);
    const path = test(/^[^?]*/, url)[0];
    for (const key in work) {
      const open = work[key];
      if (cause && open.url && now() - open.due > LONG_POLL_MS && test(/^[^?]*/, open.url)[0] === path)
        return { ...cause, loop: true };
    }
    return cause;
  }

  /** Counts `promise` as an open request, and hands its cause on to what awaits it.
   * @param {Promise<any>} promise @param {Cause | null} cause @param {string} url empty for a task
   * @param {number} ms how long it is worth waiting for, if not to its end */
  function follow(promise, cause, url, ms = 0) {
    const key = `request${serial++}`;
    work[key] = { cause, due: now() + ms, delay: 0, url, brief: ms > 0, recurs: isPoll(cause, url) };
    /** @param {any} value */
    const arrive = (value) => {
      delete work[key];
      enter(cause);
      if (value && typeof value === "object") setNote(value, { cause, url });
      return value;
    };
    // A derived promise, so that a rejection the page ignores is still reported as unhandled.
    return then(promise, arrive, (/** @type {unknown} */ error) => {
      throw arrive(error);
    });
  }

  /** @param {any} resource */
  function urlOf(resource) {
    try {
      return requestUrl(resource);
    } catch {
      return typeof resource === "string" || resource instanceof URL ? `${resource}` : "";
    }
  }

  wrap(window, "fetch", (native, self, args) => {
    const url = urlOf(args[0]) || "a request";
    const response = apply(native, self, args);
    return follow(response, causeOfRequest(url), url, args[1]?.keepalive ? BEACON_MS : 0);
  });
  for (const name of ["postTask", "yield"]) {
    wrap(Reflect.get(window, "Scheduler")?.prototype, name, (native, self, args) => {
      const task = apply(native, self, args);
      if (args[1]?.delay) followPause(+args[1].delay);
      return follow(task, derive(name), "", PORT_MS);
    });
  }
  for (const name of ["json", "text", "blob", "arrayBuffer", "formData", "bytes"]) {
    wrap(Response.prototype, name, (native, self, args) => {
      const note = noteOf(self);
      const body = apply(native, self, args);
      return note ? follow(body, note.cause, note.url) : body;
    });
  }
  wrap(ReadableStreamDefaultReader.prototype, "read", (native, self, args) => {
    const chunk = apply(native, self, args);
    return running === undefined ? chunk : follow(chunk, running, STREAM);
  });

  /** @type {Hooks} */
  const hooks = {
    ...patches,
    action: {
      epoch: () => action.epoch,
      isArmed: () => armedUntil > 0,
      isRunning: () => !!origin(),
      began: () => armedUntil - ARMED_MS,
    },
    follow: (task, name = "task") => follow(task, derive(name, TURNS), "", SHORT_MS),
  };
  giveNotices(settings, hooks);
  replaceFilePickers(hooks);
  followBackgroundTasks(hooks);
  const hasDrawn = watchCanvases(channel, hooks);
  const appAskedFor = refuseAppLinks(hooks);
  const shadowRoots = watchShadowRoots(hooks);
  const rulesEdited = watchStyleRules(hooks);

  wrap(XMLHttpRequest.prototype, "open", (native, self, args) => {
    const result = apply(native, self, args);
    delete work[noteOf(self)?.key];
    setNote(self, { url: urlOf(args[1]) || "a request", key: `request${serial++}` });
    return result;
  });
  wrap(XMLHttpRequest.prototype, "send", (native, self, args) => {
    const note = noteOf(self);
    if (!note || work[note.key]) return apply(native, self, args);
    note.cause = causeOfRequest(note.url);
    work[note.key] = {
      cause: note.cause,
      due: now(),
      delay: 0,
      url: note.url,
      recurs: isPoll(note.cause, note.url),
    };
    const end = () => delete work[note.key];
    listen(self, "loadend", end, { once: true });
    try {
      return apply(native, self, args);
    } catch (error) {
      end();
      throw error;
    }
  });

  // A message has no reply of its own, so one is awaited briefly, and then a pause in the replies.
  /** @type {{cause: Cause | null, due: number, isOwed: boolean}} */
  const conversation = { cause: null, due: 0, isOwed: false };
  wrap(Worker.prototype, "postMessage", (native, self, args) => {
    const result = apply(native, self, args);
    const cause = derive("message");
    if (!noteOf(self)) {
      listen(self, "message", () => {
        const note = noteOf(self);
        if (!note.cause) return;
        conversation.isOwed = false;
        if (now() > conversation.due) note.cause = null;
        else conversation.due = now() + WORKER_QUIET_MS;
      });
      setNote(self, { cause: null });
    }
    if (cause && !cause.loop) {
      noteOf(self).cause = conversation.cause = cause;
      conversation.due = now() + WORKER_REPLY_MS;
      conversation.isOwed = true;
    }
    return result;
  });
  // The broker follows a socket's messages. Here it only matters that the action sent one.
  let sentFor = -1;
  wrap(WebSocket.prototype, "send", (native, self, args) => {
    if (origin()) sentFor = action.epoch;
    return apply(native, self, args);
  });

  // React and others cut their work into slices, each of which posts a message to start the next.
  let slicedUntil = 0;
  const [port1, port2] = ["port1", "port2"].map((name) => getter(MessageChannel.prototype, name));
  /** @param {MessagePort} port @param {MessagePort} peer */
  function pair(port, peer) {
    const note = { peer, cause: undefined };
    setNote(port, note);
    // This comes before the page's own listener, and does not start the port.
    listen(port, "message", () => {
      slicedUntil = 0;
      if (note.cause !== undefined) enter(note.cause);
    });
  }
  for (const name of ["port1", "port2"]) {
    wrapProperty(MessageChannel.prototype, name, "get", (native, self, args) => {
      const port = apply(native, self, args);
      if (!noteOf(port)) {
        pair(port1(self), port2(self));
        pair(port2(self), port1(self));
      }
      return port;
    });
  }
  wrap(MessagePort.prototype, "postMessage", (native, self, args) => {
    const result = apply(native, self, args);
    const peer = noteOf(self)?.peer;
    if (peer) {
      noteOf(peer).cause = origin();
      slicedUntil = now() + PORT_MS;
    }
    return result;
  });

  /** @param {number} soonest -1 for none @param {number} wait */
  const sooner = (soonest, wait) => (soonest < 0 || wait < soonest ? wait : soonest);

  function pending() {
    const time = now();
    const status = table();
    status.request = status.poll = "";
    status.timer = conversation.cause?.epoch === action.epoch && conversation.due > time;
    // The slices of the action's work and of the page's own can share one chain of messages.
    status.timer ||= slicedUntil > time && time - (armedUntil - ARMED_MS) < SLICING_MS && action.epoch > 0;
    status.passedOn = conversation.cause?.epoch === action.epoch || sentFor === action.epoch || hasDrawn();
    status.worker = conversation.cause?.epoch === action.epoch && conversation.isOwed;
    status.presses = presses;
    status.app = appAskedFor();
    status.loop = status.later = status.held = -1;
    status.due = status.timer || slicedUntil > time ? 0 : -1;
    status.busy = false;
    status.rulesEdited = rulesEdited();
    status.shadows = shadowRoots.count();
    status.lively = time - lastCallback < 100;
    for (const key in work) {
      const { cause, due, delay, url, recurs, brief } = work[key];
      const wait = due > time ? due - time : 0;
      if (brief && !wait) continue;
      const isTicker = recurs && (!cause || cause.loop);
      const isActions = cause?.epoch === action.epoch;
      const isStanding = url && time - due > STANDING_MS && !(isActions && action.epoch);
      if (!isTicker && !isStanding) status.due = sooner(status.due, wait);
      if (isActions && !isTicker && delay > PORT_MS && delay <= MAX_HOLD_MS && wait > status.held)
        status.held = wait;
      status.busy ||= wait < 5000 && !isTicker;
      if (!cause || !isActions) continue;
      if (cause.loop) status.loop = sooner(status.loop, wait);
      else if (url && !brief) status.request = url;
      else if (delay <= (action.epoch ? SHORT_MS : SHORT_WHILE_LOADING_MS)) status.timer = true;
      if (cause.loop && url && !brief) status.poll = url;
      if (cause.loop && !url && delay <= FRAME_MS) status.drawing = true;
      if (delay > PORT_MS) status.later = sooner(status.later, wait);
    }
    status.stream = (status.request || status.poll) === STREAM;
    return status;
  }

  const answers = table();
  answers.arm = () => {
    action = { epoch: action.epoch + 1, signature: "", parent: null, depth: 0, loop: false };
    armedUntil = now() + ARMED_MS;
  };
  answers.disarm = () => void (armedUntil = 0);
  answers.pending = pending;
  answers.slowestTick = () => {
    const delay = slowestTick;
    slowestTick = 0;
    return delay;
  };
  answers.origin = () => {
    const cause = origin();
    return cause ? "action" : cause === null ? "page" : "unknown";
  };
  answers.closedRoots = shadowRoots.takeClosed;
  listen(performance, `${channel}?`, (/** @type {Event} */ probe) => {
    probe.preventDefault();
    patches.reinstall();
  });
  listen(performance, `${channel}-`, patches.removeAll);
  // No debugger reaches a page in the back-forward cache, so it goes there unhooked.
  intercept(window, "pagehide", (/** @type {PageTransitionEvent} */ event) => {
    if (event.isTrusted && event.persisted) dispatch(performance, new CustomEvent(`${channel}-`));
  });
  // On `performance`, because document.open() removes the listeners of windows and nodes.
  listen(performance, channel, (/** @type {Event} */ question) => {
    const detail = stringify(answers[detailOf(question)]() ?? null);
    dispatch(performance, new CustomEvent(`${channel}!`, { detail }));
  });
}
