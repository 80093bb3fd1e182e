// Records text that is on the page only for a while: what an action shows briefly, and toasts and
// alerts that come and go between two replies.
import { onChange } from "../dom/activity.js";
import { contains, matches } from "../dom/flat_tree.js";
import { isVisible } from "../paint/tree.js";
import { WORDY, head, tidy } from "../text/grammar.js";

const MESSAGE =
  "[role=alert], [role=status], [role=alertdialog], [aria-live]:not([aria-live=off]), output, " +
  ":is([class*=toast i], [class*=snackbar i], [class*=notification i], [class*=flash i], [class*=alert i], [id*=toast i])";
const POPUP = "dialog, [role=dialog], [role=listbox], [role=menu], input, select, textarea";
const MAX_BRIEF_TEXTS = 20;
const MAX_MESSAGES = 3;
const MAX_MESSAGE_LENGTH = 300;
// A message is read after each of these delays: once it has had time to fade in, and again in case that was
// slow.
const CHECK_DELAYS_MS = [60, 400];

/** The texts that the action has put on the page. @type {{el: Element, text: string}[]} */
let actionTexts = [];
/** The nodes that have been added or rewritten since the action began. @type {Node[]} */
let changedNodes = [];
/** Messages that no reply has shown, by their text less its digits.
 * @type {Map<string, {el: Element, text: string}>} */
const messages = new Map();
/** @type {Set<Element>} */
const scheduledChecks = new Set();
/** Returns whether the page had a text when a reply last showed it. @type {(text: string) => boolean} */
let wasShown = () => true;

/** Returns the start of an element's visible text, or "" if it shows no words. @param {Element} el */
function shownText(el) {
  const text = el instanceof HTMLElement && el.isConnected && isVisible(el) ? tidy(el.innerText) : "";
  return WORDY.test(text) ? head(text, MAX_MESSAGE_LENGTH) : "";
}

/** Returns the lines of an element's text that no reply has shown. A live region may hold older lines beside
 * a new one.
 * @param {HTMLElement} el */
function unshownLines(el) {
  return tidy(
    el.innerText
      .split("\n")
      .filter((line) => !wasShown(tidy(line)))
      .join(" "),
  );
}

/** Records an element's new text as a message, unless a recorded message already includes it.
 * @param {Element} el */
function recordMessage(el) {
  if (!(el instanceof HTMLElement) || el.textContent.length >= 4 * MAX_MESSAGE_LENGTH || !shownText(el))
    return;
  const text = head(unshownLines(el), MAX_MESSAGE_LENGTH);
  // A badge that shows only a count is no message.
  if (!/\p{L}/u.test(text)) return;
  const texts = [...messages.values()].map((message) => message.text);
  if (texts.some((other) => other.includes(text))) return;
  for (const [key, other] of messages) if (text.includes(other.text)) messages.delete(key);
  if (messages.size < MAX_BRIEF_TEXTS) messages.set(text.replace(/\d+/g, ""), { el, text });
}

/** Returns whether an element is fixed over the page, and is no dialog, menu or form.
 * @param {Element} el */
function isFloatingNotice(el) {
  const isPopup = matches(el, POPUP) || !!el.querySelector(POPUP);
  return el.isConnected && !isPopup && getComputedStyle(el).position === "fixed";
}

/** Schedules a read of the toast or alert that a changed element is, holds or is inside, if there is one.
 * `added` says that `el` is new. Otherwise only its content or attributes have changed.
 * @param {Element | null} el @param {boolean} added */
function watchMessage(el, added) {
  if (!el || scheduledChecks.size > MAX_BRIEF_TEXTS || el instanceof HTMLFormElement) return;
  const holder = el.closest(MESSAGE);
  // A message may be added to a region that holds several, or inside a wrapper, or be a fixed box.
  const message = added ? (holder ? el : (el.querySelector(MESSAGE) ?? el)) : holder;
  if (!message || scheduledChecks.has(message) || message === document.body) return;
  const isDeclaredMessage = !!holder || message !== el;
  if (!isDeclaredMessage && el.parentNode !== document.body) return;
  scheduledChecks.add(message);
  for (const ms of CHECK_DELAYS_MS) {
    setTimeout(() => {
      scheduledChecks.delete(message);
      if (isDeclaredMessage || isFloatingNotice(message)) recordMessage(message);
    }, ms);
  }
}

/** Records the short text of a node that the action has added, in case it is gone by the time of the
 * reply.
 * @param {Node} node */
function recordActionText(node) {
  const holder = node instanceof Element ? node : node.parentElement;
  if (actionTexts.length >= MAX_BRIEF_TEXTS || !holder || holder.childElementCount > 5) return;
  if (holder instanceof HTMLElement && !matches(holder, "form") && holder.checkVisibility()) {
    const text = (node.textContent?.length ?? 0) < 200 && unshownLines(holder);
    if (text && text.length < 200 && WORDY.test(text) && isVisible(holder))
      actionTexts.push({ el: holder, text });
  }
}

/** How many more of this action's mutations may be read. Reading a node forces a layout, so only the first
 * few are. */
let checksLeft = 0;

onChange(({ type, target, addedNodes }, author) => {
  if (author === "action" && type !== "attributes" && changedNodes.length < 2000)
    changedNodes.push(...(type === "childList" ? [...addedNodes].slice(0, 100) : [target]));
  if (author === "action" && addedNodes.length && checksLeft-- > 0) addedNodes.forEach(recordActionText);
  const added = [...addedNodes].slice(0, 5).filter((node) => node instanceof Element);
  for (const el of added) watchMessage(el, true);
  if (!added.length) watchMessage(target instanceof Element ? target : target.parentElement, false);
});

/** Starts recording added nodes afresh, as an action begins. */
export function watchBriefTexts() {
  changedNodes = [];
  checksLeft = MAX_BRIEF_TEXTS;
}

/** Returns the nodes that the action has added or rewritten, and that are still on the page. */
export function freshNodes() {
  return changedNodes.filter((node) => node.isConnected);
}

/** Returns the texts that the action showed and that the last reply's page did not have. */
export function briefTexts() {
  return [...new Set(actionTexts.map(({ text }) => text))].filter((text) => !wasShown(text));
}

/** Forgets the action's texts that are in these lists. The options that `select` passes are no message.
 * @param {Element[]} lists */
export function forgetBriefTextsIn(lists) {
  actionTexts = actionTexts.filter(
    ({ el }) => !lists.some((list) => contains(list, el) || contains(el, list)),
  );
}

/** Returns the latest messages that came and went without any reply showing them, and forgets them. */
export function missedMessages() {
  const gone = [...messages].filter(([, { el, text }]) => !shownText(el).includes(text) && !wasShown(text));
  for (const [key] of gone) messages.delete(key);
  // The page may have drawn a message again in a new element.
  const pageText = gone.length ? tidy(document.body?.innerText) : "";
  return gone.flatMap(([, { text }]) => (pageText.includes(text) ? [] : text)).slice(-MAX_MESSAGES);
}

/** Returns a test of whether each word of a text occurs anywhere in a longer one, which is made when it is
 * first needed. @param {() => string} longer */
function hasWordsOf(longer) {
  let all = "";
  return (/** @type {string} */ text) => {
    all ||= longer().toLowerCase();
    return text
      .toLowerCase()
      .split(" ")
      .every((word) => all.includes(word));
  };
}

/** Records the text of the page that a reply shows, so that it is not also reported as missed.
 * @param {() => string} textOfPage */
export function pageWasShown(textOfPage) {
  wasShown = hasWordsOf(textOfPage);
}

/** Forgets the messages that a reply has shown among a part of the page's lines.
 * @param {() => string} printedText */
export function forgetMessagesIn(printedText) {
  const isPrinted = hasWordsOf(printedText);
  for (const [key, { text }] of messages) if (isPrinted(text)) messages.delete(key);
}

/** Forgets the action's texts and the messages that have been shown, once a reply is complete. */
export function forgetBriefTexts() {
  actionTexts = [];
  for (const [key, { text }] of messages) if (wasShown(text)) messages.delete(key);
}
