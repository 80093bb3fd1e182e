// Runs in the page's own world before any of its scripts, since timers and requests cannot be seen
// from another. It works out which of them an action caused, and answers main_world_link.js over events that
// only those who know the channel's name can hear.
//
// The page may replace any built-in later, so everything used is captured here, tables have no
// prototype, and nothing is iterated.
//
// The broker "arms" an action before it sends input, and `epoch` is that action's serial number, with 0 for
// the page's load. The events are dispatched on `performance`. Their type is the channel's name for a
// question, and has the suffix `!` for an answer, `?` to ask whether the hooks are installed, and `-` to
// remove them.
import { refuseAppLinks } from "./app_links.js";
import { followBackgroundTasks } from "./background_tasks.js";
import { watchCanvases } from "./canvases.js";
import { answerForEditors } from "./editor_models.js";
import { replaceFilePickers } from "./file_pickers.js";
import { reportToBroker } from "./notices.js";
import { createPatches } from "./patches.js";
import { answerForProps } from "./react_props.js";
import { watchShadowRoots } from "./shadow_roots.js";
import { watchStyleRules } from "./style_rules.js";

/**
 * One link in a chain of consequences. Work that no action caused has `null` for its cause.
 * `epoch` is the count of actions, `signature` tells like work, and `loop` says that the chain repeats.
 * @typedef {{epoch: number, signature: string, parent: Cause | null, depth: number, loop: boolean, exits?: number}} Cause
 * @typedef {{cause: Cause | null, due: number, delay: number, url: string, recurs?: boolean, brief?: boolean}} Work
 * @typedef {(task: Promise<any>, name?: string) => Promise<any>} Follow has the action wait a moment for it
 * @typedef {{epoch: () => number, isArmed: () => boolean, isRunning: () => boolean, began: () => number}} Action
 * @typedef {ReturnType<typeof createPatches> & {follow: Follow, action: Action}} Hooks What the other scripts of this world borrow.
 */

/** Installs every hook of the page's own world, and starts to answer questions on `channel`.
 * @param {string} channel @param {import("./notices.js").Settings} settings */
export function watchCauses(channel, settings) {
  const SHORT_TIMER_MS = 1000;
  const SHORT_TIMER_WHILE_LOADING_MS = 500;
  const WORKER_REPLY_MS = 1000;
  const WORKER_QUIET_MS = 120;
  // How long a request that is only meant to be sent, or a message between ports, is waited for.
  const BEACON_MS = 250;
  const PORT_MS = 100;
  const FRAME_MS = 20;
  const SLICING_MS = 1500;
  const MAX_DEPTH = 12;
  // Where unrelated work can have the same signature, it must recur this often in one chain to be a loop.
  const LOOP_TURNS = 3;
  const ARMED_MS = 60000;
  // A request that the page has kept open for this long is a standing connection.
  const STANDING_REQUEST_MS = 10000;
  const LONG_POLL_MS = 2000;
  const STREAM = "(stream)";
  const MAX_HOLD_MS = 2000;
  // How many `await`s of ready values a cause survives.
  const CAUSE_MICROTASKS = 16;

  const NATIVE_SOURCE = /^function \(\) \{ \[native code]/;

  if (matchMedia("(scripting: none)").matches) return;
  // A frame that failed to load is never read, and a page may have dozens.
  if (location.protocol === "chrome-error:" && window !== top) return;
  // A broker that attaches to a tab again runs this a second time. The first copy then cancels this event and
  // reinstalls its hooks, so this copy stops.
  if (!window.performance.dispatchEvent(new Event(`${channel}?`, { cancelable: true })))
    return void Reflect.deleteProperty(window, settings.binding);
  const patches = createPatches();
  const { wrap, wrapProperty, intercept } = patches;
  answerForProps(channel);
  answerForEditors(channel);

  const { apply } = Reflect;
  const { CustomEvent, URL, performance, queueMicrotask } = window;
  const { stringify } = JSON;
  /** Turns a method into a function that takes its receiver first.
   * @param {Function} method @returns {(self: any, ...args: any[]) => any} */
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
  const exec = unbind(RegExp.prototype.exec);
  const now = performance.now.bind(performance);
  const currentEvent = getter(window, "event");
  const detailOf = getter(CustomEvent.prototype, "detail");
  const requestUrl = getter(Request.prototype, "url");
  const hrefOf = getter(URL.prototype, "href");
  const baseUrlOf = getter(Node.prototype, "baseURI");
  /** What is known of each response, request, worker and port, such as its cause.
   * @type {WeakMap<object, any>} */
  const notes = new WeakMap();
  const noteOf = notes.get.bind(notes);
  const setNote = notes.set.bind(notes);
  /** Returns an object with no prototype, for use as a map. @returns {Record<string, any>} */
  const newTable = () => ({ __proto__: null });

  const INPUT_EVENTS = newTable();
  for (const type of `keydown keyup keypress beforeinput input change submit click auxclick dblclick
    contextmenu mousedown mouseup mouseover mouseenter pointerdown pointerup pointerover
    pointerenter focus focusin blur focusout drop dragend wheel`.split(/\s+/)) {
    INPUT_EVENTS[type] = true;
  }

  /** The timers and requests that have not ended yet, by key. @type {Record<string, Work>} */
  const pendingWork = newTable();
  let serial = 0;
  /** The signatures of work that was started with no action under way, by which it is recognised when its
   * cause is lost. */
  let backgroundSignatures = newTable();
  let backgroundCount = 0;
  let lastCallbackAt = -1e9;
  let slowestTickMs = 0;
  /** How often work of each signature has been started. */
  let startCounts = newTable();
  let signatureCount = 0;
  let presses = 0;
  intercept(window, "pointerdown", (/** @type {Event} */ event) => (presses += +event.isTrusted));
  /** Cancels the timer whose callback is running. @type {(() => Work) | null} */
  let cancelRunningTimer = null;

  /** The root cause of the current action. Loading counts as the first action. @type {Cause} */
  let action = { epoch: 0, signature: "", parent: null, depth: 0, loop: false };
  let armedUntil = ARMED_MS;
  /** The cause of the code that is running; `undefined` if unknown. @type {Cause | null | undefined} */
  let runningCause;
  let microtasksLeft = 0;

  /** Counts down one microtask, and forgets the running cause after the last. */
  function countMicrotask() {
    if (--microtasksLeft > 0) queueMicrotask(countMicrotask);
    else runningCause = undefined;
  }

  /** Makes `cause` the cause of the running code, and of the next few microtasks.
   * @param {Cause | null} cause */
  function enterCause(cause) {
    runningCause = cause;
    if (microtasksLeft <= 0) queueMicrotask(countMicrotask);
    microtasksLeft = CAUSE_MICROTASKS;
  }

  /** Returns the cause of the running code: null if it is not the current action's, and undefined if that is
   * unknown. @returns {Cause | null | undefined} */
  function currentCause() {
    if (now() > armedUntil) return null;
    const event = currentEvent(window);
    if (event?.isTrusted && INPUT_EVENTS[event.type]) return action;
    const known = runningCause !== undefined ? runningCause : event && noteOf(event.target)?.cause;
    return known && known.epoch !== action.epoch ? null : known;
  }

  /** Returns the cause of work that is being started now, or null if it is the page's own.
   * @param {string} signature
   * @param {number} turns how often it may come in one chain before that counts as a loop
   * @returns {Cause | null} */
  function causeOfNewWork(signature, turns = 1) {
    let parent = currentCause();
    if (!startCounts[signature] && ++signatureCount > 2000) {
      startCounts = newTable();
      signatureCount = 0;
    }
    startCounts[signature] = (startCounts[signature] ?? 0) + 1;
    // Work with an unknown cause is the action's, unless the page has started the same work by itself before.
    if (parent === undefined) parent = backgroundSignatures[signature] ? null : action;
    if (!parent) {
      if (!backgroundSignatures[signature] && ++backgroundCount > 500) {
        backgroundSignatures = newTable();
        backgroundCount = 0;
      }
      backgroundSignatures[signature] = true;
      return null;
    }
    for (let /** @type {Cause | null} */ link = parent; link; link = link.parent) {
      if (link.signature === signature) turns--;
    }
    const loop = turns <= 0 || parent.depth >= MAX_DEPTH;
    // Work that a loop starts is part of the loop, except for the first few of another kind (`exits`). An
    // animation may end in a request that is worth waiting for, but a poll starts new work for ever.
    if (parent.loop && (loop || !action.epoch || (parent.exits = (parent.exits ?? 0) + 1) > LOOP_TURNS))
      return parent;
    return { epoch: action.epoch, signature, parent, depth: parent.depth + 1, loop };
  }

  /** Returns how often a timer may come in one chain of causes before it counts as a loop.
   * @param {string} source @param {number} delay @param {boolean} repeats */
  function turnsOfTimer(source, delay, repeats) {
    if (!action.epoch) return repeats ? 0 : 1;
    // A short interval may be a one-off delay, since RxJS clears it at the first tick. One of a second or
    // more is taken for a clock, unless typing started it, as with a debounce.
    if (repeats && delay >= SHORT_TIMER_MS && !exec(/^(?:key|input)/, `${currentEvent(window)?.type}`))
      return 0;
    // Every `await sleep(300)` looks the same, and so do callbacks that a library has wrapped.
    return delay <= PORT_MS || exec(NATIVE_SOURCE, source) ? LOOP_TURNS : 1;
  }

  /** Wraps a pair of functions that set and clear a timer, so that each timer is pending work and its
   * callback runs with its cause. `family` names the set of ids that the pair uses, and `repeats` is true for
   * an interval. @param {string} set @param {string} clear @param {string} family @param {boolean} repeats */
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
      const cause = causeOfNewWork(signature, turnsOfTimer(source, delay, repeats));
      const recurs = repeats || startCounts[signature] > 1;
      const timer = { cause, due: now() + delay, delay, url: "", recurs };
      args[0] = /** @this {unknown} */ function () {
        // If this is still set, an earlier callback was terminated before its `finally`. Cancel its timer, so
        // that it cannot hang the page again.
        const cancelStopped = cancelRunningTimer;
        cancelRunningTimer = null;
        if (cancelStopped?.() === timer) return;
        const { cause } = timer;
        if (repeats && cause && !cause.loop) timer.cause = { ...cause, loop: true };
        lastCallbackAt = now();
        if (recurs && delay > slowestTickMs && (cause?.epoch !== action.epoch || cause.loop))
          slowestTickMs = delay;
        if (repeats) timer.due = lastCallbackAt + delay;
        else delete pendingWork[family + id];
        enterCause(cause);
        cancelRunningTimer = cancel;
        try {
          return apply(callback, this, arguments);
        } finally {
          cancelRunningTimer = null;
        }
      };
      const cancel = () => {
        apply(nativeClear, window, [id]);
        delete pendingWork[family + id];
        return timer;
      };
      const id = apply(native, self, args);
      pendingWork[family + id] = timer;
      return id;
    });
    wrap(window, clear, (native, self, args) => {
      if (typeof args[0] === "number") delete pendingWork[family + args[0]];
      return apply(native, self, args);
    });
  }
  const nativeTimeout = window.setTimeout;
  /** Counts a pause that the browser times for the page as a timer. @param {number} delay */
  function followPause(delay) {
    const key = `pause${serial++}`;
    pendingWork[key] = { cause: causeOfNewWork(`pause ${delay}`), due: now() + delay, delay, url: "" };
    apply(nativeTimeout, window, [() => delete pendingWork[key], delay]);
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

  /** Returns whether a request is part of a loop, or is one that the page has made by itself before. A poll
   * often has the time in its query, so the query is ignored.
   * @param {Cause | null} cause @param {string} url */
  function isPoll(cause, url) {
    if (cause) return cause.loop;
    const key = `poll ${exec(/^[^?]*/, url)[0]}`;
    return (startCounts[key] = (startCounts[key] ?? 0) + 1) > 1;
  }

  /** Returns the cause of a new request. A request that takes the place of one that had long been open is a
   * long poll's next turn. @param {string} url */
  function causeOfRequest(url) {
    const cause = causeOfNewWork(url, LOOP_TURNS);
    const path = exec(/^[^?]*/, url)[0];
    for (const key in pendingWork) {
      const open = pendingWork[key];
      if (cause && open.url && now() - open.due > LONG_POLL_MS && exec(/^[^?]*/, open.url)[0] === path)
        return { ...cause, loop: true };
    }
    return cause;
  }

  /** Counts `promise` as an open request, and hands its cause on to what awaits it.
   * @param {Promise<any>} promise @param {Cause | null} cause @param {string} url empty for a task
   * @param {number} ms how long it is worth waiting for, if not to its end */
  function follow(promise, cause, url, ms = 0) {
    const key = `request${serial++}`;
    pendingWork[key] = { cause, due: now() + ms, delay: 0, url, brief: ms > 0, recurs: isPoll(cause, url) };
    /** @param {any} value */
    const onSettled = (value) => {
      delete pendingWork[key];
      enterCause(cause);
      if (value && typeof value === "object") setNote(value, { cause, url });
      return value;
    };
    // A derived promise, so that a rejection the page ignores is still reported as unhandled.
    return then(promise, onSettled, (/** @type {unknown} */ error) => {
      throw onSettled(error);
    });
  }

  /** Returns the URL of a Request, a URL or a string, and "" for anything else. @param {any} resource */
  function urlOf(resource) {
    try {
      return requestUrl(resource);
    } catch {
      return typeof resource === "string" || resource instanceof URL ? `${resource}` : "";
    }
  }

  /** Tells the broker if the request that is about to be made is the page's own doing. @param {string} url */
  function announceIfUnprompted(url) {
    if (currentCause() !== null) return;
    try {
      notifyBroker?.(`unprompted ${hrefOf(new URL(url, baseUrlOf(document)))}`);
    } catch {
      // The browser will refuse this address too.
    }
  }

  wrap(window, "fetch", (native, self, args) => {
    const url = urlOf(args[0]) || "a request";
    announceIfUnprompted(url);
    const response = apply(native, self, args);
    return follow(response, causeOfRequest(url), url, args[1]?.keepalive ? BEACON_MS : 0);
  });
  for (const name of ["postTask", "yield"]) {
    wrap(Reflect.get(window, "Scheduler")?.prototype, name, (native, self, args) => {
      const task = apply(native, self, args);
      if (args[1]?.delay) followPause(+args[1].delay);
      return follow(task, causeOfNewWork(name), "", PORT_MS);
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
    return runningCause === undefined ? chunk : follow(chunk, runningCause, STREAM);
  });

  /** @type {Hooks} */
  const hooks = {
    ...patches,
    action: {
      epoch: () => action.epoch,
      isArmed: () => armedUntil > 0,
      isRunning: () => !!currentCause(),
      began: () => armedUntil - ARMED_MS,
    },
    follow: (task, name = "task") => follow(task, causeOfNewWork(name, LOOP_TURNS), "", SHORT_TIMER_MS),
  };
  const notifyBroker = reportToBroker(settings, hooks);
  replaceFilePickers(hooks);
  followBackgroundTasks(hooks);
  const hasDrawn = watchCanvases(channel, hooks);
  const appAskedFor = refuseAppLinks(hooks);
  const shadowRoots = watchShadowRoots(hooks);
  const rulesEdited = watchStyleRules(hooks);

  wrap(XMLHttpRequest.prototype, "open", (native, self, args) => {
    const result = apply(native, self, args);
    delete pendingWork[noteOf(self)?.key];
    setNote(self, { url: urlOf(args[1]) || "a request", key: `request${serial++}` });
    return result;
  });
  wrap(XMLHttpRequest.prototype, "send", (native, self, args) => {
    const note = noteOf(self);
    if (!note || pendingWork[note.key]) return apply(native, self, args);
    announceIfUnprompted(note.url);
    note.cause = causeOfRequest(note.url);
    pendingWork[note.key] = {
      cause: note.cause,
      due: now(),
      delay: 0,
      url: note.url,
      recurs: isPoll(note.cause, note.url),
    };
    const end = () => delete pendingWork[note.key];
    listen(self, "loadend", end, { once: true });
    try {
      return apply(native, self, args);
    } catch (error) {
      end();
      throw error;
    }
  });

  // A message has no reply of its own, so one is awaited briefly, and then a pause in the replies.
  /** @type {{cause: Cause | null, due: number, awaitsReply: boolean}} */
  const workerExchange = { cause: null, due: 0, awaitsReply: false };
  wrap(Worker.prototype, "postMessage", (native, self, args) => {
    const result = apply(native, self, args);
    const cause = causeOfNewWork("message");
    if (!noteOf(self)) {
      listen(self, "message", () => {
        const note = noteOf(self);
        if (!note.cause) return;
        workerExchange.awaitsReply = false;
        if (now() > workerExchange.due) note.cause = null;
        else workerExchange.due = now() + WORKER_QUIET_MS;
      });
      setNote(self, { cause: null });
    }
    if (cause && !cause.loop) {
      noteOf(self).cause = workerExchange.cause = cause;
      workerExchange.due = now() + WORKER_REPLY_MS;
      workerExchange.awaitsReply = true;
    }
    return result;
  });
  // The broker follows a socket's messages. Here it only matters that the action sent one.
  let lastSocketSendEpoch = -1;
  wrap(WebSocket.prototype, "send", (native, self, args) => {
    if (currentCause()) lastSocketSendEpoch = action.epoch;
    return apply(native, self, args);
  });

  // React and others cut their work into slices, each of which posts a message to start the next.
  let slicedUntil = 0;
  const [port1, port2] = ["port1", "port2"].map((name) => getter(MessageChannel.prototype, name));
  /** Notes a port's peer, and has each message to the port run with the cause of its sender.
   * @param {MessagePort} port @param {MessagePort} peer */
  function trackPort(port, peer) {
    const note = { peer, cause: undefined };
    setNote(port, note);
    // This comes before the page's own listener, and does not start the port.
    listen(port, "message", () => {
      slicedUntil = 0;
      if (note.cause !== undefined) enterCause(note.cause);
    });
  }
  for (const name of ["port1", "port2"]) {
    wrapProperty(MessageChannel.prototype, name, "get", (native, self, args) => {
      const port = apply(native, self, args);
      if (!noteOf(port)) {
        trackPort(port1(self), port2(self));
        trackPort(port2(self), port1(self));
      }
      return port;
    });
  }
  wrap(MessagePort.prototype, "postMessage", (native, self, args) => {
    const result = apply(native, self, args);
    const peer = noteOf(self)?.peer;
    if (peer) {
      noteOf(peer).cause = currentCause();
      slicedUntil = now() + PORT_MS;
    }
    return result;
  });

  /** Returns the shorter of two waits. @param {number} soonest -1 for none @param {number} wait */
  const sooner = (soonest, wait) => (soonest < 0 || wait < soonest ? wait : soonest);

  /** Returns a summary of the pending work. `request` and `poll` are the URLs of the action's open
   * requests, outside and within a loop, and `timer` says that it has short work pending. `loop`, `later`
   * and `held` are the milliseconds until its next loop turn, its next timer of over 100 ms, and its last
   * timer that could be timing a long press, or -1. `due` and `busy` cover the page's own work too, apart
   * from what only repeats. `Pending` in types.d.ts describes every field. */
  function pending() {
    const time = now();
    const status = newTable();
    status.request = status.poll = "";
    status.timer = workerExchange.cause?.epoch === action.epoch && workerExchange.due > time;
    // The slices of the action's work and of the page's own can share one chain of messages.
    status.timer ||= slicedUntil > time && time - (armedUntil - ARMED_MS) < SLICING_MS && action.epoch > 0;
    status.passedOn =
      workerExchange.cause?.epoch === action.epoch || lastSocketSendEpoch === action.epoch || hasDrawn();
    status.worker = workerExchange.cause?.epoch === action.epoch && workerExchange.awaitsReply;
    status.presses = presses;
    status.app = appAskedFor();
    status.loop = status.later = status.held = -1;
    status.due = status.timer || slicedUntil > time ? 0 : -1;
    status.busy = false;
    status.shadows = shadowRoots.count();
    status.lively = time - lastCallbackAt < 100;
    for (const key in pendingWork) {
      const { cause, due, delay, url, recurs, brief } = pendingWork[key];
      const wait = due > time ? due - time : 0;
      if (brief && !wait) continue;
      const isTicker = recurs && (!cause || cause.loop);
      const belongsToAction = cause?.epoch === action.epoch;
      const isStanding = url && time - due > STANDING_REQUEST_MS && !(belongsToAction && action.epoch);
      if (!isTicker && !isStanding) status.due = sooner(status.due, wait);
      if (belongsToAction && !isTicker && delay > PORT_MS && delay <= MAX_HOLD_MS && wait > status.held)
        status.held = wait;
      status.busy ||= wait < 5000 && !isTicker;
      if (!cause || !belongsToAction) continue;
      if (cause.loop) status.loop = sooner(status.loop, wait);
      else if (url && !brief) status.request = url;
      else if (delay <= (action.epoch ? SHORT_TIMER_MS : SHORT_TIMER_WHILE_LOADING_MS)) status.timer = true;
      if (cause.loop && url && !brief) status.poll = url;
      if (cause.loop && !url && delay <= FRAME_MS) status.drawing = true;
      if (delay > PORT_MS) status.later = sooner(status.later, wait);
    }
    status.stream = (status.request || status.poll) === STREAM;
    return status;
  }

  /** The commands that main_world_link.js can send, by name. */
  const answers = newTable();
  answers.arm = () => {
    action = { epoch: action.epoch + 1, signature: "", parent: null, depth: 0, loop: false };
    armedUntil = now() + ARMED_MS;
  };
  answers.disarm = () => void (armedUntil = 0);
  answers.pending = pending;
  answers.rulesEdited = rulesEdited;
  answers.slowestTick = () => {
    const delay = slowestTickMs;
    slowestTickMs = 0;
    return delay;
  };
  answers.origin = () => {
    const cause = currentCause();
    if (cause) return "action";
    return cause === null ? "page" : "unknown";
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
