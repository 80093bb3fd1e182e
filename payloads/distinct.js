// Finds the one of a set of like siblings that is drawn differently: the chosen swatch, the current
// step. Markup singles it out, which is cheap to read; then its style must bear that out.
import { matches, styleOf } from "./dom.js";
import { INTERACTIVE } from "./kinds.js";

const MOST_MEMBERS = 60;
// How far into a member its state may be written, as in <li><a class="active">.
const LEVELS = 3;
const LONGEST_LABEL = 60;
const WORDS = "active|selected|current|chosen|checked|picked";
const STATE_CLASS = new RegExp(
  String.raw`^(?!text-|bg-|fill-|stroke-|border-|.*\b(?:not|non|un|in)-)(?:[\w-]*[-_])?(?:(?:is)?(?:${WORDS})(?:[-_][\w-]*)?|on|cur|sel)$`,
  "i",
);
const STATE_DATA =
  "[data-state=active], [data-state=on], [data-state=checked], " +
  `:is(${WORDS.split("|").map((word) => `[data-${word}]:not([data-${word}=false])`)})`;
const POSITION_CLASS = /(?:^|[-_])(?:first|last|odd|even|hover|hovered|focus|focused|focusVisible)(?:$|[-_])/;
const OWN_STATE =
  ":checked, [aria-selected=true], [aria-checked=true], [aria-pressed=true], [aria-current]:not([aria-current=false])";
const EXCUSED = ":disabled, [aria-disabled=true], [aria-expanded=true], .disabled";
/** @type {(keyof CSSStyleDeclaration)[]} */
const LOOKS = [
  "color",
  "backgroundColor",
  "borderColor",
  "borderWidth",
  "outlineStyle",
  "outlineColor",
  "boxShadow",
  "fontWeight",
  "textDecorationLine",
  "opacity",
  "fill",
];

/** The member, and the first elements inside it. @param {Element} member */
function chainOf(member) {
  const chain = [];
  for (
    let /** @type {Element | null} */ el = member;
    el && chain.length < LEVELS;
    el = el.firstElementChild
  ) {
    if (el instanceof HTMLFormElement) break;
    chain.push(el);
  }
  return chain;
}

/** @param {Element} member */
function markupOf(member) {
  let markup = "";
  for (const el of chainOf(member)) {
    if (el.hasAttributes())
      markup += `${el.getAttribute("class") ?? ""}\0${el.getAttribute("style") ?? ""}\0`;
  }
  return markup.replace(/\0+$/, "");
}

/** Its classes and inline declarations, each with its level. @param {Element} member */
function traitsOf(member) {
  return new Set(
    chainOf(member).flatMap((el, level) =>
      [...el.classList, ...(el.getAttribute("style")?.split(";") ?? [])]
        .map((trait) => trait.trim())
        .filter((trait) => trait && !POSITION_CLASS.test(trait))
        .map((trait) => `${level}${trait}`),
    ),
  );
}

/** @template T @param {T[]} items @param {(item: T) => unknown} test */
function only(items, test) {
  const found = items.filter(test);
  return found.length === 1 ? found[0] : null;
}

/** The member whose markup singles it out. @param {Element[]} members */
function oddInMarkup(members) {
  const sets = members.map(traitsOf);
  /** @type {Map<string, number>} */
  const holders = new Map();
  for (const set of sets) for (const trait of set) holders.set(trait, (holders.get(trait) ?? 0) + 1);
  const common = [...holders.keys()].filter((trait) => holders.get(trait) === members.length - 1);
  const spellings = sets.map((set) => [...set].sort().join());
  const alone = only(spellings, (one) => spellings.indexOf(one) === spellings.lastIndexOf(one));
  const odd =
    only(sets, (set) => common.some((trait) => !set.has(trait))) ??
    only(sets, (set) => sets.every((other) => other === set || other.size < set.size));
  return members[alone === null ? sets.indexOf(/** @type {Set<string>} */ (odd)) : spellings.indexOf(alone)];
}

/** @param {Element} odd @param {Element[]} members */
function looksDifferent(odd, members) {
  // Just after a click, its colours are still on their way.
  if (odd.getAnimations({ subtree: true }).some((animation) => animation instanceof CSSTransition))
    return true;
  const rest = members.filter((member) => member !== odd);
  const calm = rest.filter((member) => !matches(member, ":hover, :focus-within"));
  const others = (calm.length ? calm : rest).map(chainOf);
  return chainOf(odd).some(
    (el, level) =>
      others.every((chain) => chain[level]?.localName === el.localName) &&
      LOOKS.some((name) => {
        const values = others.map((chain) => styleOf(chain[level])[name]);
        const shared =
          values.length < 2 || values.every((value) => values.indexOf(value) !== values.lastIndexOf(value));
        return shared && !values.includes(styleOf(el)[name]);
      }),
  );
}

/** @param {Element} member @param {string} selector */
const has = (member, selector) => matches(member, selector) || !!member.querySelector(selector);

/** @param {Element} member */
function saysChosen(member) {
  return chainOf(member).some(
    (el) => matches(el, STATE_DATA) || [...el.classList].some((name) => STATE_CLASS.test(name)),
  );
}

/** @param {Element[]} members */
function areAlike(members) {
  if (/^(?:li|a|button|tr|td|label|img)$/.test(members[0].localName) || members[0].localName.includes("-"))
    return true;
  const classed = members.filter((member) => member.classList.length);
  if (classed.length <= 1) return true;
  return [...classed[0].classList].some((name) => members.every((member) => member.classList.contains(name)));
}

/** The children that have the commonest tag, unless they are words of a sentence.
 * @param {ParentNode} parent */
function membersOf(parent) {
  const count = parent.childElementCount;
  const last = count > 1 && count <= MOST_MEMBERS ? parent.lastElementChild : null;
  const before = last?.previousElementSibling;
  if (!last || !before) return [];
  const earlier = before.previousElementSibling?.localName;
  const tag = before.localName === earlier ? earlier : last.localName;
  if (tag !== before.localName && tag !== earlier) return [];
  const between = before.previousSibling ?? last.previousSibling;
  if (
    count > 2 &&
    between instanceof Text &&
    before.previousElementSibling?.localName === tag &&
    /\p{L}/u.test(between.data)
  )
    return [];
  const members = [];
  for (let el = parent.firstElementChild; el; el = el.nextElementSibling)
    if (el.localName === tag) members.push(el);
  return members;
}

/** The child of `parent` that stands out, and whether its markup says that it is the chosen one.
 * @param {ParentNode} parent @returns {{el: Element, chosen: boolean} | null} */
export function distinctChildOf(parent) {
  const all = membersOf(parent);
  if (
    !all.length ||
    all[0] instanceof HTMLFormElement ||
    /^(?:input|select|textarea|option|br)$/.test(all[0].localName)
  )
    return null;
  const first = markupOf(all[0]);
  const byData = all[0].hasAttributes() && all.some((member) => matches(member, STATE_DATA));
  if (!byData && all.every((member, at) => !at || markupOf(member) === first)) return null;
  const chosen = only(all, saysChosen);
  const plain = /^(?:tr|td|th|p|section|article|h\d|dt|dd)$/.test(all[0].localName);
  if (!chosen && (all.length < 3 || plain || !areAlike(all))) return null;
  const members = all.filter((member) => member === chosen || !has(member, EXCUSED));
  const odd = chosen ?? (members.length > 2 ? oddInMarkup(members) : null);
  if (!odd || (chosen && !areAlike(members)) || all.some((member) => has(member, OWN_STATE))) return null;
  const drawn = members.filter((member) => member.checkVisibility({ visibilityProperty: true }));
  if (drawn.length < (chosen ? 2 : 3) || !drawn.includes(odd)) return null;
  if (chosen) return { el: odd, chosen: true };
  const brief = drawn.every(
    (member) => member.textContent.trim().length <= LONGEST_LABEL || matches(member, INTERACTIVE),
  );
  return brief && looksDifferent(odd, drawn) ? { el: odd, chosen: false } : null;
}
