// What the broker can ask of a document. broker/page/api.py declares each call, and says what it does.
import { auditAccessibility } from "./audits/accessibility.js";
import { auditLayout } from "./audits/layout.js";
import { newOverlay } from "./audits/overlays.js";
import { timings } from "./audits/timings.js";
import { changes, hasReacted } from "./diff/changes.js";
import { disarm, isBehindShownModal, isBusy, nextWork, settle } from "./diff/settle.js";
import { watch } from "./dom/activity.js";
import { closest, elementAt, focusedElement, matches, nextFrame, scriptless } from "./dom/flat_tree.js";
import { isBlanket, noteListeners } from "./dom/listeners.js";
import { ask, connect } from "./dom/main_world_link.js";
import { upsetAll } from "./dom/steadiness.js";
import { Refusal, store } from "./dom/store.js";
import { foreignSheets, noteForeignSheet } from "./dom/stylesheets.js";
import { aim, aimThrough, hoverPoint, pointFromCorner, revealText } from "./input/aim.js";
import { approach, choose, confirmValue, holdSlider, pick } from "./input/choices.js";
import { boxOf, detailsOf, drawMarks, marks, throughFrame } from "./input/details.js";
import { beginDrag, dragResult, dropPoint, handleOf, holdWanted } from "./input/dragging.js";
import { isExpanded, planExpansion } from "./input/expanders.js";
import {
  beginEntry,
  contentOf,
  endEntry,
  fieldFacts,
  paste,
  prefill,
  readBack,
  selectEntered,
} from "./input/fields.js";
import { guard, liftGuard, sawDrop, slippedFrom, twinUnderThePointer, watchDrop } from "./input/hit_guard.js";
import { listed, scrollList } from "./input/listboxes.js";
import { admit, findLogin } from "./input/login.js";
import { observe } from "./input/observation.js";
import { aimAt, beginAction, prepare } from "./input/prepare.js";
import {
  finishScroll,
  noteScrollStart,
  panesToSearch,
  planScroll,
  scrollDirectly,
  stepPane,
} from "./input/scroll.js";
import { clearSelection, holdsPlanned, planHighlight, selectPlanned } from "./input/selection.js";
import { isBehindPeer, ratingOf, sliderState, takeFocus } from "./input/sliders.js";
import { readTable } from "./input/table_data.js";
import { fieldsNear, findAt, findFocus, findNamed } from "./input/targets.js";
import { hasUnsentInput, objectsToUnloading } from "./input/unsent.js";
import { shows } from "./input/wait_text.js";
import { currentNumber, forgetNumbersFrom, migrateEntries } from "./refs/numbers.js";
import { resolve } from "./refs/resolve.js";
import { successorInPosition } from "./refs/twins.js";
import { activate } from "./semantics/assistive_only.js";
import { isDisabled, isSecret } from "./semantics/states.js";
import { forgetGlimpses, missedMessages } from "./snapshot/brief_text.js";
import { memory } from "./snapshot/last_shown.js";
import { mention, nodeOf } from "./snapshot/mention.js";
import { view } from "./snapshot/view.js";
import { mask, noteSecrets } from "./text/mask.js";
import { controlsIn } from "./text/parts.js";
import { identityOf } from "./trace/evidence.js";
import { locate, locatorOf } from "./trace/locator.js";

const CAPTCHA =
  /\/recaptcha\/(?:api2|enterprise)\/(?:anchor|bframe)(?!.*size=invisible)|hcaptcha\.com\/captcha|challenges\.cloudflare\.com|arkoselabs\.com|funcaptcha\.com|captcha-delivery\.com/;

/** The frames in the page as it was last read. */
function frameElements() {
  const lines = memory.last?.reading.lines;
  const known = lines
    ? controlsIn(lines)
        .filter(({ kind }) => kind === "iframe")
        .map(({ el }) => el)
    : [];
  return /** @type {HTMLIFrameElement[]} */ (known);
}

/** Ends the action, and adds what a view and a list of changes have in common.
 * @template {object} T @param {T} result @param {string[]} told the brief texts that it has */
function reported(result, told = []) {
  disarm();
  const missed = missedMessages().filter((text) => !told.includes(text));
  forgetGlimpses();
  return { ...result, missedMessages: missed, captcha: frameElements().some(({ src }) => CAPTCHA.test(src)) };
}

/** The element that a number means now, following it to its twin. @param {number} number */
const current = (number) => resolve({ number }).el;

/** The same for one that a step is changing, whose name may no longer be what it was.
 * @param {number} number */
function latest(number) {
  const entry = store.entries.get(number);
  const el = entry?.ref.deref();
  if (el?.isConnected) return el;
  try {
    return resolve({ number }, false).el;
  } catch (error) {
    const successor = entry && error instanceof Refusal && successorInPosition(entry);
    if (successor) return successor;
    throw error;
  }
}

/** @param {Element} el */
function usable(el) {
  if (isDisabled(el)) throw new Refusal("ELEMENT_DISABLED", { element: mention(el).text });
  return el;
}

/** Elements that a script has returned. @type {Element[]} */
const handed = [];

/** @type {Api.Calls} */
const calls = {
  view: (options) => reported(view(options)),
  changes(options) {
    const found = changes(options);
    return found && reported(found, found.brief);
  },
  hasReacted,
  shows,
  has: (number) => store.entries.has(number) || store.spans.has(number),
  frames: () =>
    [...store.entries.values()]
      .filter(({ kind, ref }) => kind === "iframe" && ref.deref()?.isConnected)
      .map(({ number }) => number),
  survey: () => ({
    closedRoots: ask("closedRoots") ?? true,
    sheets: foreignSheets(),
    elements: document.getElementsByTagName("*").length,
    overlay: newOverlay(),
  }),
  auditLayout,
  auditAccessibility,
  timings,
  observe: (number, texts) => observe(latest(number), texts),
  findRecorded(path) {
    // A label stands in the trace for the box that it draws.
    const found = locate(/** @type {any} */ (path)).map(
      (el) =>
        (el instanceof HTMLLabelElement &&
          el.control?.matches("[type=checkbox], [type=radio]") &&
          el.control) ||
        el,
    );
    const shown = found.length > 1 ? found.filter((el) => el.checkVisibility()) : found;
    return shown.slice(0, 10).map((el) => mention(el).element[0]);
  },
  lastSeen: (number) => [store.entries.get(number)?.kind ?? "", mask(store.entries.get(number)?.name ?? "")],
  slowestTick: () => ask("slowestTick") ?? 0,
  noteForeignSheet,
  take(target) {
    const { el, twin } = resolve(target);
    return { ...mention(el), twin };
  },
  prepare,
  readTable: (number, ms) => readTable(current(number), ms),
  contentOf: (number) => contentOf(current(number)),
  async fetchDocument(mostBytes) {
    const response = await fetch(location.href, { cache: "force-cache" }).catch(() => null);
    const file = response?.ok ? await response.blob() : null;
    if (!file || file.size > mostBytes) return "";
    const reader = new FileReader();
    reader.readAsDataURL(file);
    await new Promise((done) => reader.addEventListener("loadend", done));
    return `${reader.result}`.split(",").pop() ?? "";
  },
  isPdf: () => document.contentType === "application/pdf",
  findNamed,
  fieldsNear: (number) => fieldsNear(latest(number)),
  findFocus,
  findAt,
  pixelScale: () => devicePixelRatio * (visualViewport?.scale ?? 1),
  mention(number) {
    try {
      return mention(latest(number), true);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return mention(nodeOf(number), true); // The step has taken it off the page.
    }
  },
  spotAt(point) {
    const hit = elementAt(point);
    const el = closest(hit, currentNumber);
    return { inside: !!hit, mention: el && mention(el) };
  },
  mentionFocus() {
    const el = focusedElement();
    return el && el !== document.body && !matches(el, "iframe, frame, object, embed") && document.hasFocus()
      ? mention(el)
      : null;
  },
  aim: (number, needs) => aimAt(current(number), needs),
  aimAgain: (number) => (slippedFrom() ? aim(nodeOf(number), { mayBeDisabled: true }, false) : null),
  aimThrough(number, point, element, press) {
    const outer = aimThrough(/** @type {HTMLElement} */ (nodeOf(number)), point, element);
    if (press) guard(null, false);
    return outer;
  },
  hoverPoint(number, text) {
    const found = hoverPoint(latest(number), text);
    return found && { ...mention(found.el), point: found.point, identity: identityOf(found.el) };
  },
  handleOf: (number) => handleOf(current(number)),
  dropPoint: (number, text, source, offset, scroll) =>
    offset
      ? pointFromCorner(latest(number), offset, scroll)
      : dropPoint(latest(number), text, store.entries.get(source)?.ref.deref(), scroll),
  beginDrag,
  holdWanted,
  dragResult,
  watchDrop,
  sawDrop,
  reveal: (number, text) => revealText(current(number), text),
  panesToSearch: (number) => panesToSearch(number ? latest(number) : null),
  stepPane: (number, lengths) => stepPane(number ? latest(number) : null, lengths),
  liftGuard,
  activate: (number) => activate(/** @type {HTMLElement} */ (usable(current(number)))),
  arm: beginAction,
  noteHover: twinUnderThePointer,
  settle,
  isBusy,
  isBehindShownModal: (number) => isBehindShownModal(current(number)),
  nextWork: () => Math.round(nextWork()),
  isMac: () => /^(?:Mac|iPhone|iPad)/.test(navigator.platform),
  hasUnsentInput,
  objectsToUnloading,
  nextFrame,
  fieldFacts: (number) => fieldFacts(current(number)),
  beginEntry: (number, ...how) => beginEntry(resolve({ number }, false).el, ...how),
  endEntry,
  paste,
  prefill,
  selectEntered,
  readBack,
  pick: (number, text) => pick(/** @type {HTMLInputElement} */ (current(number)), text),
  approach: (number, text) => approach(/** @type {HTMLInputElement} */ (current(number)), text),
  holdSlider: (number, value) =>
    holdSlider(/** @type {HTMLInputElement} */ (resolve({ number }, false).el), value),
  choose: (number, labels) => choose(/** @type {HTMLSelectElement} */ (current(number)), labels),
  sliderState: (number, wanted) => sliderState(latest(number), wanted),
  takeFocus: (number) => takeFocus(/** @type {HTMLElement} */ (latest(number))),
  isBehindPeer: (number) => isBehindPeer(latest(number)),
  ratingOf: (number, text) => ratingOf(latest(number), text),
  planExpansion: (number) => planExpansion(current(number)),
  isExpanded: (number) => isExpanded(latest(number)),
  listed: (number, label, chosen, isFirst) => listed(latest(number), label, chosen, isFirst),
  scrollList: (number, toTop) => scrollList(latest(number), toTop),
  confirmValue(number, wanted) {
    try {
      return confirmValue(latest(number), wanted);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return confirmValue(nodeOf(number), wanted); // The change took it off the page.
    }
  },
  planScroll: (number, edge, pages) => planScroll(number ? current(number) : null, edge, pages),
  planHighlight: (number, text) => planHighlight(current(number), text),
  clearSelection,
  selectPlanned,
  holdsPlanned,
  noteScrollStart,
  scrollDirectly,
  finishScroll,
  mentionHanded: () => handed.splice(0).map((el) => mention(el, true).text),
  details: (number) => detailsOf(nodeOf(number)),
  box: (number) => boxOf(nodeOf(number)),
  throughFrame: (number, boxes) => throughFrame(/** @type {HTMLElement} */ (nodeOf(number)), boxes),
  locator: (number) => locatorOf(nodeOf(number)),
  isTransformed(number) {
    const frame = /** @type {HTMLElement} */ (nodeOf(number));
    return Math.abs(boxOf(frame).width - frame.offsetWidth) > 1;
  },
  focusIsSecret: () => isSecret(focusedElement() ?? document.documentElement),
  marks,
  drawMarks,
  findLogin,
  admit,
  canonical(kind, name) {
    try {
      if (kind === "locale") return Intl.DateTimeFormat.supportedLocalesOf(name.replace("_", "-"))[0] ?? "";
      const { timeZone } = new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions();
      return /^[+-]/.test(timeZone) ? "" : timeZone.toLowerCase() === name.toLowerCase() ? timeZone : name;
    } catch {
      return "";
    }
  },
};

/** @param {string} channel the name under which causes.js listens */
export function install(channel) {
  // No listener runs in a frame whose scripts are off, and each try would be logged as an error.
  if (scriptless) EventTarget.prototype.addEventListener = () => {};
  connect(channel);
  watch(document);
  migrateEntries();
  return {
    /** `next` is the session's next free number. Numbers from `confirmed` up were given in a call
     * whose answer never arrived, so nobody knows them and they may be in use elsewhere.
     * @param {string} request */
    async call(request) {
      const { name, args, next, confirmed, secrets } = JSON.parse(request);
      if (secrets) {
        noteSecrets(secrets);
        upsetAll();
      }
      if (store.next > confirmed) forgetNumbersFrom(confirmed);
      store.next = next;
      try {
        const value = await Reflect.get(calls, name)(...args);
        return JSON.stringify({ value: value ?? null, next: store.next });
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        return JSON.stringify({ refusal: error.reason, facts: error.facts, next: store.next });
      }
    },
    node: nodeOf,
    /** @param {Element[]} elements */
    hold: (...elements) => void handed.splice(0, Infinity, ...elements),
    document: () => document,
    noteListeners,
    isBlanket,
    /** @param {string[]} selectors */
    noteDelegated(selectors) {
      store.delegated = selectors.filter((selector) => CSS.supports(`selector(${selector})`)).join(",");
    },
    /** @param {ShadowRoot[]} roots */
    noteClosedRoots(...roots) {
      for (const root of roots) store.closedRoots.set(root.host, root);
      upsetAll();
    },
  };
}
