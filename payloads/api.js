// Implements the broker's calls into a document. broker/page/api.py declares and documents each call.
import { auditAccessibility } from "./audits/accessibility.js";
import { auditLayout } from "./audits/layout.js";
import { newOverlay } from "./audits/overlays.js";
import { timings } from "./audits/timings.js";
import { markupOf } from "./data/markup.js";
import { readTable } from "./data/read_table.js";
import { changes, hasReacted } from "./diff/changes.js";
import { disarm, isBehindShownModal, isBusy, nextWork, settle } from "./diff/settle.js";
import { observeRoot } from "./dom/activity.js";
import { closest, elementAt, focusedElement, matches, nextFrame, scriptless } from "./dom/flat_tree.js";
import { isBlanket, noteListeners } from "./dom/listeners.js";
import { askMainWorld, connect } from "./dom/main_world_link.js";
import { areObserversCalled } from "./dom/microtasks.js";
import { Refusal, store } from "./dom/store.js";
import { foreignSheets, noteForeignSheet } from "./dom/stylesheets.js";
import { aim, aimThrough, hoverPoint, pointFromCorner, revealText } from "./input/aim.js";
import {
  moveSliderNear,
  selectOptions,
  confirmValue,
  ensureSliderValue,
  setPickerValue,
} from "./input/choices.js";
import { boxOf, detailsOf, drawMarks, marks, throughFrame } from "./input/details.js";
import { beginDrag, dragResult, dropPoint, handleOf, holdDelayMs } from "./input/dragging.js";
import { isExpanded, planExpansion } from "./input/expanders.js";
import {
  beginEntry,
  contentOf,
  endEntry,
  enteredField,
  fieldFacts,
  paste,
  pasteFormatted,
  prefill,
  readBack,
  selectEntered,
} from "./input/fields.js";
import {
  installGuard,
  liftGuard,
  sawDrop,
  slippedFrom,
  twinUnderThePointer,
  watchDrop,
} from "./input/hit_guard.js";
import { mentionDropdown, readDropdown, scrollList } from "./input/listboxes.js";
import { enterIfFocused, findLogin } from "./input/login.js";
import { observe } from "./input/observation.js";
import { aimAt, beginAction, prepare } from "./input/prepare.js";
import { isOnBlankLine } from "./input/rich_text.js";
import {
  finishScroll,
  noteScrollStart,
  panesToSearch,
  planScroll,
  scrollDirectly,
  stepPane,
} from "./input/scroll.js";
import { clearSelection, matchesPlannedSelection, planHighlight, selectPlanned } from "./input/selection.js";
import { isThumbCovered, ratingOf, sliderState, takeFocus } from "./input/sliders.js";
import { fieldLabelledBy, fieldsNear, findAt, findFocus, findNamed } from "./input/targets.js";
import { hasUnsentInput, objectsToUnloading } from "./input/unsent.js";
import { pageShowsText } from "./input/wait_text.js";
import { currentNumber, forgetNumbersFrom, migrateEntries } from "./refs/numbers.js";
import { resolve } from "./refs/resolve.js";
import { successorInPosition } from "./refs/twins.js";
import { activate } from "./semantics/assistive_only.js";
import { isDisabled, isSecret } from "./semantics/states.js";
import { forgetBriefTexts, missedMessages } from "./snapshot/brief_text.js";
import { memory } from "./snapshot/last_shown.js";
import { mention, nodeOf } from "./snapshot/mention.js";
import { view } from "./snapshot/view.js";
import { mask, noteSecrets } from "./text/mask.js";
import { controlsIn } from "./text/parts.js";
import { identityOf } from "./trace/evidence.js";
import { locate, locatorOf } from "./trace/locator.js";
import { pageFacts, reuseBoxes } from "./trace/page_facts.js";
import { lastBoxes } from "./walk/page.js";

const CAPTCHA =
  /\/recaptcha\/(?:api2|enterprise)\/(?:anchor|bframe)(?!.*size=invisible)|hcaptcha\.com\/captcha|challenges\.cloudflare\.com|arkoselabs\.com|funcaptcha\.com|captcha-delivery\.com/;

/** Returns the iframe elements that the page had when it was last shown. */
function frameElements() {
  const lines = memory.last?.reading.lines;
  const known = lines
    ? controlsIn(lines)
        .filter(({ kind }) => kind === "iframe")
        .map(({ el }) => el)
    : [];
  return /** @type {HTMLIFrameElement[]} */ (known);
}

/** Ends the current action, and returns `result` with the fields that snapshots and diffs share: the messages
 * that came and went unseen, and whether the page shows a CAPTCHA.
 * @template {object} T @param {T} result
 * @param {string[]} alreadyReported the briefly shown texts that `result` already lists */
function finishReport(result, alreadyReported = []) {
  disarm();
  reuseBoxes(lastBoxes);
  const missed = missedMessages().filter((text) => !alreadyReported.includes(text));
  forgetBriefTexts();
  return { ...result, missedMessages: missed, captcha: frameElements().some(({ src }) => CAPTCHA.test(src)) };
}

/** Returns the element that a number refers to, or its replacement if the page has re-rendered it.
 * @param {number} number */
const elementFor = (number) => resolve({ number }).el;

/** Returns the element that a number refers to while a step is changing that element, so that its name may
 * differ from the recorded one. Falls back on the element that now has its position.
 * @param {number} number */
function changingElementFor(number) {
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

/** Returns `el`, or throws if it is disabled. @param {Element} el */
function requireEnabled(el) {
  if (isDisabled(el)) throw new Refusal("ELEMENT_DISABLED", { element: mention(el).text });
  return el;
}

/** The elements that a user's script has returned, until the broker asks for their descriptions.
 * @type {Element[]} */
const scriptElements = [];

// `isReading` is true while a call reads the whole page. If the debugger terminates that call, the `finally`
// in `run` is skipped, so the next call finds the flag still set and records that in `wasReadingStopped`.
let isReading = false;
let wasReadingStopped = false;

/** The calls, by name. A `number` is an element's number in a snapshot, and `store.entries` maps it to the
 * element. `mention` describes an element, and numbers it if necessary. `nodeOf` returns the very node that
 * was numbered, even if it has left the page.
 * @type {Api.Calls} */
const calls = {
  wasReadingStopped: () => wasReadingStopped,
  areObserversCalled,
  view: (options) => finishReport(view(options)),
  changes(options) {
    const found = changes(options);
    return found && finishReport(found, found.brief);
  },
  hasReacted,
  pageFacts,
  shows: pageShowsText,
  // `store.spans` holds the numbers that stand for runs of lines which a snapshot has cut.
  has: (number) => store.entries.has(number) || store.spans.has(number),
  frames: () =>
    [...store.entries.values()]
      .filter(({ kind, ref }) => kind === "iframe" && ref.deref()?.isConnected)
      .map(({ number }) => number),
  // Tells the broker what to fetch through the debugger before the page is read. If the script in the page's
  // own world does not answer, closed shadow roots are assumed to exist.
  survey: () => ({
    closedRoots: askMainWorld("closedRoots") ?? true,
    sheets: foreignSheets(),
    elements: document.getElementsByTagName("*").length,
    overlay: newOverlay(),
  }),
  auditLayout,
  auditAccessibility,
  timings,
  observe: (number, texts) => observe(changingElementFor(number), texts),
  // Returns the numbers of up to ten elements that a recorded locator finds. Of several, only visible ones
  // count.
  findRecorded(path) {
    // A trace records the label of a styled checkbox or radio, so map the label back to its input.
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
  // Returns the delay, in ms, of the page's slowest repeating timer since the last call.
  slowestTick: () => askMainWorld("slowestTick") ?? 0,
  noteForeignSheet,
  // Resolves a number or a selector. `twin` says that a re-rendered copy has replaced the numbered element.
  take(target) {
    const { el, twin } = resolve(target);
    return { ...mention(el), twin };
  },
  prepare,
  readTable: (number, ms) => readTable(elementFor(number), ms),
  contentOf: (number) => contentOf(elementFor(number)),
  markupOf: (number) => markupOf(elementFor(number)),
  // Returns the document's own file in base64, or "" if it cannot be fetched or is too large.
  async fetchDocument(maxBytes) {
    const response = await fetch(location.href, { cache: "force-cache" }).catch(() => null);
    const file = response?.ok ? await response.blob() : null;
    if (!file || file.size > maxBytes) return "";
    const reader = new FileReader();
    reader.readAsDataURL(file);
    await new Promise((done) => reader.addEventListener("loadend", done));
    return `${reader.result}`.split(",").pop() ?? "";
  },
  isPdf: () => document.contentType === "application/pdf",
  findNamed,
  fieldLabelledBy: (number) => fieldLabelledBy(changingElementFor(number)),
  fieldsNear: (number) => fieldsNear(changingElementFor(number)),
  findFocus,
  findAt,
  pixelScale: () => devicePixelRatio * (visualViewport?.scale ?? 1),
  mention(number) {
    try {
      return mention(changingElementFor(number), true);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return mention(nodeOf(number), true); // The step has removed the element.
    }
  },
  // Returns whether any element is at a point, and describes the nearest numbered element around it.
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
  aim: (number, needs) => aimAt(elementFor(number), needs),
  // Returns a new point on the element that is being pressed, if it is no longer under the pointer.
  aimAgain: (number) => (slippedFrom() ? aim(nodeOf(number), { mayBeDisabled: true }, false) : null),
  // Converts a point in the frame `number` to this document's viewport. With `press`, it also blocks the next
  // press if that lands in this document and not in the frame.
  aimThrough(number, point, element, press) {
    const outer = aimThrough(/** @type {HTMLElement} */ (nodeOf(number)), point, element);
    if (press) installGuard(null, false);
    return outer;
  },
  hoverPoint(number, text) {
    const found = hoverPoint(changingElementFor(number), text);
    return found && { ...mention(found.el), point: found.point, identity: identityOf(found.el) };
  },
  handleOf: (number) => handleOf(elementFor(number)),
  dropPoint: (number, text, source, offset, scroll) =>
    offset
      ? pointFromCorner(changingElementFor(number), offset, scroll)
      : dropPoint(changingElementFor(number), text, store.entries.get(source)?.ref.deref(), scroll),
  beginDrag,
  holdWanted: holdDelayMs,
  dragResult,
  watchDrop,
  sawDrop,
  reveal: (number, text) => revealText(elementFor(number), text),
  panesToSearch: (number) => panesToSearch(number ? changingElementFor(number) : null),
  stepPane: (number, lengths) => stepPane(number ? changingElementFor(number) : null, lengths),
  domVersion: () => store.version,
  liftGuard,
  activate: (number) => activate(/** @type {HTMLElement} */ (requireEnabled(elementFor(number)))),
  arm: beginAction,
  noteHover: twinUnderThePointer,
  settle,
  isBusy,
  isBehindShownModal: (number) => isBehindShownModal(elementFor(number)),
  nextWork: () => Math.round(nextWork()),
  // Returns whether the browser reports an Apple platform to the page.
  isMac: () => /^(?:Mac|iPhone|iPad)/.test(navigator.platform),
  hasUnsentInput,
  objectsToUnloading,
  nextFrame,
  fieldFacts: (number) => fieldFacts(elementFor(number)),
  beginEntry: (number, ...how) => beginEntry(resolve({ number }, false).el, ...how),
  endEntry,
  enteredMarkup: () => markupOf(enteredField()),
  paste,
  pasteFormatted,
  isOnBlankLine,
  prefill,
  selectEntered,
  readBack,
  pick: (number, text) => setPickerValue(/** @type {HTMLInputElement} */ (elementFor(number)), text),
  approach: (number, text) => moveSliderNear(/** @type {HTMLInputElement} */ (elementFor(number)), text),
  holdSlider: (number, value) =>
    ensureSliderValue(/** @type {HTMLInputElement} */ (changingElementFor(number)), value),
  choose: (number, labels) => selectOptions(/** @type {HTMLSelectElement} */ (elementFor(number)), labels),
  sliderState: (number, wanted) => sliderState(changingElementFor(number), wanted),
  takeFocus: (number) => takeFocus(/** @type {HTMLElement} */ (changingElementFor(number))),
  isBehindPeer: (number) => isThumbCovered(changingElementFor(number)),
  ratingOf: (number, text) => ratingOf(changingElementFor(number), text),
  planExpansion: (number) => planExpansion(elementFor(number)),
  isExpanded: (number) => isExpanded(changingElementFor(number)),
  listed: (number, label, chosen, isFirst) =>
    readDropdown(changingElementFor(number), label, chosen, isFirst),
  mentionDropdown,
  scrollList: (number, toTop) => scrollList(changingElementFor(number), toTop),
  confirmValue(number, wanted) {
    try {
      return confirmValue(changingElementFor(number), wanted);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return confirmValue(nodeOf(number), wanted); // The change has removed the element.
    }
  },
  planScroll: (number, edge, pages) => planScroll(number ? elementFor(number) : null, edge, pages),
  planHighlight: (number, text) => planHighlight(elementFor(number), text),
  clearSelection,
  selectPlanned,
  holdsPlanned: matchesPlannedSelection,
  noteScrollStart,
  scrollDirectly,
  finishScroll,
  // Describes the elements that a user's script has returned, and forgets them.
  mentionHanded: () => scriptElements.splice(0).map((el) => mention(el, true).text),
  details: (number) => detailsOf(nodeOf(number)),
  box: (number) => boxOf(nodeOf(number)),
  throughFrame: (number, boxes) => throughFrame(/** @type {HTMLElement} */ (nodeOf(number)), boxes),
  locator: (number) => locatorOf(nodeOf(number)),
  // Returns whether a transform or a zoom draws the element at another width than its layout gives it.
  isTransformed(number) {
    const frame = /** @type {HTMLElement} */ (nodeOf(number));
    return Math.abs(boxOf(frame).width - frame.offsetWidth) > 1;
  },
  focusIsSecret: () => isSecret(focusedElement() ?? document.documentElement),
  marks,
  drawMarks,
  findLogin,
  admit: enterIfFocused,
  // Returns a locale or a time zone as the browser spells it, or "" if it is unknown or is a bare UTC offset.
  // An alias of a time zone is returned as it was given.
  canonical(kind, name) {
    try {
      if (kind === "locale") return Intl.DateTimeFormat.supportedLocalesOf(name.replace("_", "-"))[0] ?? "";
      const { timeZone } = new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions();
      if (/^[+-]/.test(timeZone)) return "";
      return timeZone.toLowerCase() === name.toLowerCase() ? timeZone : name;
    } catch {
      return "";
    }
  },
};

/** Runs one of the calls, and notes whether the one before it was stopped while it read the page.
 * @param {string} name @param {unknown[]} args */
function run(name, args) {
  wasReadingStopped = isReading;
  isReading = name === "view" || name === "changes" || name === "shows";
  try {
    return Reflect.get(calls, name)(...args);
  } finally {
    isReading = false;
  }
}

/** Starts observing the document, and returns the object through which the broker calls into it.
 * @param {string} channel the name under which causes.js listens */
export function install(channel) {
  // In a frame that is sandboxed without scripts, no listener runs, and Chromium would log an error for each
  // attempt. So this isolated world adds no listeners there.
  if (scriptless) EventTarget.prototype.addEventListener = () => {};
  connect(channel);
  observeRoot(document);
  migrateEntries();
  return {
    /** Runs the call that a JSON request names, and returns its value or its refusal as JSON. `next` is the
     * session's next free element number. Numbers from `confirmed` up were given in a call whose answer
     * never arrived, so nobody knows them and they may be in use elsewhere.
     * @param {string} request */
    async call(request) {
      const { name, args, next, confirmed, secrets } = JSON.parse(request);
      if (secrets) noteSecrets(secrets);
      if (store.next > confirmed) forgetNumbersFrom(confirmed);
      store.next = next;
      try {
        const value = await run(name, args);
        return JSON.stringify({ value: value ?? null, next: store.next });
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        return JSON.stringify({ refusal: error.reason, facts: error.facts, next: store.next });
      }
    },
    node: nodeOf,
    /** Stores the elements that a user's script has returned, for `mentionHanded`.
     * @param {Element[]} elements */
    hold: (...elements) => void scriptElements.splice(0, Infinity, ...elements),
    document: () => document,
    noteListeners,
    isBlanket,
    /** Stores the selectors of the elements whose clicks a listener on an ancestor handles. Selectors that
     * are not valid CSS are dropped.
     * @param {string[]} selectors */
    noteDelegated(selectors) {
      store.delegated = selectors.filter((selector) => CSS.supports(`selector(${selector})`)).join(",");
    },
    /** Stores the closed shadow roots that the broker has found through the debugger, by host.
     * @param {ShadowRoot[]} roots */
    noteClosedRoots(...roots) {
      for (const root of roots) store.closedRoots.set(root.host, root);
    },
  };
}
