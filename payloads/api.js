// What the broker can ask of a document. Arguments and results are JSON.
import { aim, aimThrough, dropPoint } from "./aim.js";
import { changes, hasReacted } from "./changes.js";
import { boxOf, detailsOf, drawMarks, marks, throughFrame } from "./details.js";
import { closest, elementAt, focusedElement, matches, nextFrame } from "./dom.js";
import {
  beginEntry,
  choose,
  confirmValue,
  fieldFacts,
  focusIsInField,
  noteFocus,
  paste,
  pick,
  readBack,
  selectEntered,
} from "./fields.js";
import { identityOf, shownTexts } from "./evidence.js";
import { guard, liftGuard, sawDrop, slippedFrom, watchDrop } from "./guard.js";
import { ask } from "./hook.js";
import { isBlanket, noteListeners } from "./listeners.js";
import { locatorOf } from "./locator.js";
import { admit, findLogin } from "./login.js";
import { memory } from "./memory.js";
import { currentNumber, forgetNumbersFrom, resolve } from "./numbers.js";
import { controlsIn } from "./reading.js";
import { finishScroll, planScroll, scrollDirectly } from "./scroll.js";
import { arm, isBusy, settle } from "./settle.js";
import { isDisabled, isSecret } from "./states.js";
import { Refusal, store } from "./store.js";
import { foreignSheets, noteForeignSheet } from "./stylesheets.js";
import { mention, nodeOf, take } from "./subject.js";
import { activate } from "./unseen.js";
import { hasUnsentInput } from "./unsent.js";
import { shows, view } from "./view.js";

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

/** Whatever changes after a reply is no longer the action's doing.
 * @template {object | null} T @param {T} result */
function reported(result) {
  ask("disarm");
  return result && { ...result, captcha: frameElements().some(({ src }) => CAPTCHA.test(src)) };
}

/** The element that a number means now, following it to its twin. @param {number} number */
const current = (number) => resolve({ number }).el;

/** @param {Element} el */
function usable(el) {
  if (isDisabled(el)) throw new Refusal("ELEMENT_DISABLED", { element: mention(el).text });
  return el;
}

/** Elements that a script has returned. @type {Element[]} */
const handed = [];

/** @type {Record<string, (...args: any[]) => unknown>} */
const calls = {
  view: (options) => reported(view(options)),
  changes: (options) => reported(changes(options)),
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
  }),
  noteForeignSheet,
  take,
  mention: (number) => mention(nodeOf(number), true),
  mentionAt(point) {
    const hit = elementAt(point);
    const el = closest(hit, currentNumber);
    return { inside: !!hit, text: el ? mention(el).text : "" };
  },
  mentionFocus() {
    const el = focusedElement();
    return el && el !== document.body && !matches(el, "iframe, frame, object, embed") && document.hasFocus()
      ? mention(el)
      : null;
  },
  async aim(number, needs) {
    const el = current(number);
    const point = await aim(el, needs);
    if (needs.press) guard(el, !!needs.anyPart);
    return {
      ...point,
      number: mention(el).element[0],
      leavesField: focusIsInField() && !el.contains(focusedElement()),
    };
  },
  aimAgain: (number) => (slippedFrom() ? aim(nodeOf(number), { still: false, enabled: false }) : null),
  aimThrough(number, point, element, press) {
    const outer = aimThrough(/** @type {HTMLElement} */ (nodeOf(number)), point, element);
    if (press) guard(null, false);
    return outer;
  },
  dropPoint: (number, source, scroll) =>
    dropPoint(nodeOf(number), store.entries.get(source)?.ref.deref(), scroll),
  watchDrop,
  sawDrop,
  reveal: (number) =>
    current(number).scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" }),
  liftGuard,
  activate: (number) => activate(/** @type {HTMLElement} */ (usable(current(number)))),
  arm() {
    noteFocus();
    arm();
  },
  settle,
  isBusy,
  hasUnsentInput,
  nextFrame,
  fieldFacts: (number) => fieldFacts(current(number)),
  beginEntry: (number, options) => beginEntry(resolve({ number }, false).el, options),
  paste,
  selectEntered,
  readBack,
  pick: (number, text) => pick(/** @type {HTMLInputElement} */ (current(number)), text),
  choose: (number, labels) => choose(/** @type {HTMLSelectElement} */ (current(number)), labels),
  confirmValue(number, wanted) {
    const el = nodeOf(number);
    try {
      return confirmValue(el.isConnected ? el : current(number), wanted);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return confirmValue(el, wanted); // The change took it off the page.
    }
  },
  planScroll: (number, edge, pages) => planScroll(number ? current(number) : null, edge, pages),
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
  identity: (number) => identityOf(nodeOf(number)),
  shownTexts,
  focusIsSecret: () => isSecret(focusedElement() ?? document.documentElement),
  marks,
  drawMarks,
  findLogin,
  admit,
  canonical(kind, name) {
    try {
      if (kind === "locale") return Intl.DateTimeFormat.supportedLocalesOf(name.replace("_", "-"))[0];
      const { timeZone } = new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions();
      return /^[+-]/.test(timeZone) ? "" : timeZone.toLowerCase() === name.toLowerCase() ? timeZone : name;
    } catch {
      return "";
    }
  },
};

/** @param {string} channel the name under which causes.js listens */
export function install(channel) {
  store.channel = channel;
  return {
    /** `next` is the session's next free number. Numbers from `confirmed` up were given in a call
     * whose answer never arrived, so nobody knows them and they may be in use elsewhere.
     * @param {string} request */
    async call(request) {
      const { name, args, next, confirmed } = JSON.parse(request);
      if (store.next > confirmed) forgetNumbersFrom(confirmed);
      store.next = next;
      try {
        const value = await calls[name](...args);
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
    },
  };
}
