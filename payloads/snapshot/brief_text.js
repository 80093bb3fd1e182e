// Text that is on the page only for a while: what an action shows briefly, and toasts and alerts
// that come and go between two replies.
import { onChange } from "../dom/activity.js";
import { matches } from "../dom/flat_tree.js";
import { isVisible } from "../dom/visibility.js";
import { WORDY, head, tidy } from "../text/grammar.js";

const MESSAGE =
  "[role=alert], [role=status], [role=alertdialog], [aria-live]:not([aria-live=off]), output, " +
  ":is([class*=toast i], [class*=snackbar i], [class*=notification i], [class*=flash i], [class*=alert i], [id*=toast i])";
const MOST_GLIMPSES = 20;
const MOST_MESSAGES = 3;
const LONGEST = 300;
// A message is looked at when it has had time to fade in, and again in case it was slow to.
const LOOKS_MS = [60, 400];

/** What the action put on the page. @type {string[]} */
let glimpses = [];
/** The nodes that have been added or rewritten since the action began. @type {Node[]} */
let fresh = [];
/** Messages that no reply has shown, by their text less its digits.
 * @type {Map<string, {el: Element, text: string}>} */
const messages = new Map();
/** @type {Set<Element>} */
const due = new Set();
/** Says whether the last reply's page had this text. @type {(text: string) => boolean} */
let wasShown = () => true;

/** @param {Element} el */
function shownText(el) {
  const text = el instanceof HTMLElement && el.isConnected && isVisible(el) ? tidy(el.innerText) : "";
  return WORDY.test(text) ? head(text, LONGEST) : "";
}

/** A region may hold older lines beside a new one. @param {HTMLElement} el */
function unshownLines(el) {
  return tidy(
    el.innerText
      .split("\n")
      .filter((line) => !wasShown(tidy(line)))
      .join(" "),
  );
}

/** @param {Element} el */
function lookAt(el) {
  if (!(el instanceof HTMLElement) || el.textContent.length >= 4 * LONGEST || !shownText(el)) return;
  const text = head(unshownLines(el), LONGEST);
  if (!WORDY.test(text)) return;
  const texts = [...messages.values()].map((message) => message.text);
  if (texts.some((other) => other.includes(text))) return;
  for (const [key, other] of messages) if (text.includes(other.text)) messages.delete(key);
  if (messages.size < MOST_GLIMPSES) messages.set(text.replace(/\d+/g, ""), { el, text });
}

/** @param {Element | null} el something that has changed @param {boolean} added */
function watchMessage(el, added) {
  if (!el || due.size > MOST_GLIMPSES || el instanceof HTMLFormElement) return;
  const holder = el.closest(MESSAGE);
  // A message may be added to a region that holds several, or inside a wrapper, or be a fixed box.
  const message = added ? (holder ? el : (el.querySelector(MESSAGE) ?? el)) : holder;
  if (!message || due.has(message) || message === document.body) return;
  const certain = !!holder || message !== el;
  if (!certain && el.parentNode !== document.body) return;
  due.add(message);
  for (const ms of LOOKS_MS) {
    setTimeout(() => {
      due.delete(message);
      if (certain || (message.isConnected && getComputedStyle(message).position === "fixed")) lookAt(message);
    }, ms);
  }
}

/** @param {Node} node */
function glimpse(node) {
  const holder = node instanceof Element ? node : node.parentElement;
  if (glimpses.length >= MOST_GLIMPSES || !holder || holder.childElementCount > 5) return;
  if (holder instanceof HTMLElement && !matches(holder, "form") && holder.checkVisibility()) {
    const text = (node.textContent?.length ?? 0) < 200 && unshownLines(holder);
    if (text && text.length < 200 && WORDY.test(text)) glimpses.push(text);
  }
}

/** Looking at a node lays the page out, so only the first few of an action's are looked at. */
let looksLeft = 0;

onChange(({ type, target, addedNodes }, author) => {
  if (author === "action" && type !== "attributes" && fresh.length < 2000)
    fresh.push(...(type === "childList" ? [...addedNodes].slice(0, 100) : [target]));
  if (author === "action" && addedNodes.length && looksLeft-- > 0) addedNodes.forEach(glimpse);
  const added = [...addedNodes].slice(0, 5).filter((node) => node instanceof Element);
  for (const el of added) watchMessage(el, true);
  if (!added.length) watchMessage(target instanceof Element ? target : target.parentElement, false);
});

/** For when an action begins. */
export function watchForGlimpses() {
  fresh = [];
  looksLeft = MOST_GLIMPSES;
}

/** The texts that have come onto the page since the action began, and are still there. */
export function freshNodes() {
  return fresh.filter((node) => node.isConnected);
}

/** What the action showed and has taken away again. */
export function briefTexts() {
  return [...new Set(glimpses)].filter((text) => !wasShown(text));
}

/** Takes the messages that have gone unseen. */
export function missedMessages() {
  const gone = [...messages].filter(([, { el, text }]) => !shownText(el).includes(text) && !wasShown(text));
  for (const [key] of gone) messages.delete(key);
  return gone.slice(-MOST_MESSAGES).map(([, { text }]) => text);
}

/** For when a reply shows the page. @param {() => string} textOfPage */
export function pageWasShown(textOfPage) {
  let all = "";
  wasShown = (text) => {
    all ||= textOfPage().toLowerCase();
    return text
      .toLowerCase()
      .split(" ")
      .every((word) => all.includes(word));
  };
}

/** For when a reply is over. */
export function forgetGlimpses() {
  glimpses = [];
  for (const [key, { text }] of messages) if (wasShown(text)) messages.delete(key);
}
