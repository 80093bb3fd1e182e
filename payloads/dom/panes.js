// Measures panes, which are the elements that scroll apart from the window.
import { scrollsOnHover } from "./hover.js";
import { WHEEL, store } from "./store.js";

/** Returns whether the wheel scrolls an element although its overflow is hidden. Either it gets a scrollbar on
 * hover, or it has a wheel listener, as a list that draws its own scrollbar does. A map has a listener too, so
 * an element that overflows sideways does not count.
 * @param {Element} el */
export function scrollsByWheel(el) {
  if ((store.listeners.get(el) ?? 0) & WHEEL && el.scrollWidth <= el.clientWidth + 4) return true;
  return el.scrollHeight > el.clientHeight + 4 && scrollsOnHover(el);
}

/** Returns how much of a pane lies beyond each edge, in pane lengths; empty if it does not scroll.
 * @param {Element} el @param {CSSStyleDeclaration} style @returns {State[]} */
export function hiddenExtent(el, style) {
  /** @type {State[]} */
  const states = [];
  /** @param {string} edge @param {number} pixels @param {number} paneLength */
  const add = (edge, pixels, paneLength) => {
    if (pixels > 4 && paneLength)
      states.push([edge, Math.max(0.1, Math.round((pixels / paneLength) * 10) / 10)]);
  };
  if (/auto|scroll/.test(style.overflowY) || (style.overflowY === "hidden" && scrollsByWheel(el))) {
    const range = el.scrollHeight - el.clientHeight;
    // With `column-reverse`, `scrollTop` is 0 at the bottom and is negative above that.
    const top = style.flexDirection === "column-reverse" ? range + el.scrollTop : el.scrollTop;
    add("above", top, el.clientHeight);
    add("below", range - top, el.clientHeight);
  }
  if (/auto|scroll/.test(style.overflowX)) {
    const range = el.scrollWidth - el.clientWidth;
    const left = style.direction === "rtl" ? range + el.scrollLeft : el.scrollLeft;
    add("left", left, el.clientWidth);
    add("right", range - left, el.clientWidth);
  }
  return states;
}
