// Finds the one of a set of like siblings that is drawn differently: the chosen swatch, the current
// step. Markup that the walk has already read singles it out; then its style must bear that out.
import { CHOSEN } from "../dom/attributes.js";
import { matches } from "../dom/flat_tree.js";
import { noteUnsteady } from "../dom/steadiness.js";

/** @typedef {import("../walk/scope.js").Scope} Scope */

const MOST_MEMBERS = 60;
// How far into a member its state may be written, as in <li><a class="active">.
const LEVELS = 3;
const MOST_REMEMBERED = 5000;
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

/** @type {Map<string, boolean>} */
const classVerdicts = new Map();

/** @param {Scope} scope */
function namesItselfChosen({ classes, flags, el }) {
  if (flags & CHOSEN && el.matches(STATE_DATA)) return true;
  if (!classes) return false;
  let verdict = classVerdicts.get(classes);
  if (verdict === undefined)
    classVerdicts.set(classes, (verdict = classes.split(/\s+/).some((name) => STATE_CLASS.test(name))));
  return verdict;
}

/** @param {Scope | null} member */
function saysChosen(member) {
  for (let level = 0; member && level < LEVELS; level++, member = member.first)
    if (namesItselfChosen(member)) return true;
  return false;
}

/** The members, then the first child of each, and so on, for as long as they have the same tag.
 * @param {Scope[]} members */
function levelsOf(members) {
  const levels = [members];
  for (let level = members; levels.length < LEVELS;) {
    const tag = level[0].first?.tag;
    if (!tag || level.some(({ first }) => first?.tag !== tag)) break;
    levels.push((level = level.map(({ first }) => /** @type {Scope} */ (first))));
  }
  return levels;
}

/** @param {Scope[]} level */
function varies(level) {
  return level.some(({ classes, inline }) => classes !== level[0].classes || inline !== level[0].inline);
}

/** @template T @param {T[]} items @param {(item: T) => unknown} test @returns {number} */
function onlyIndex(items, test) {
  const first = items.findIndex(test);
  return first === items.findLastIndex(test) ? first : -1;
}

/** @type {Map<string, string>} */
const knownTraits = new Map();

/** The classes or declarations of an attribute, in order, with a space between each two.
 * @param {string | null} value @param {" " | ";"} separator */
function traitsIn(value, separator) {
  let traits = value ? knownTraits.get(value) : "";
  if (value && traits === undefined) {
    const all = value.split(separator === " " ? /\s+/ : separator).map((trait) => trait.replace(/\s/g, ""));
    if (knownTraits.size > MOST_REMEMBERED) knownTraits.clear();
    knownTraits.set(
      value,
      (traits = all
        .filter((trait) => trait && !POSITION_CLASS.test(trait))
        .sort()
        .join(" ")),
    );
  }
  return traits;
}

/** The index of the member that its classes or inline style single out. @param {Scope[][]} levels */
function oddInMarkup(levels) {
  const spellings = levels[0].map((_, at) => {
    let spelling = "";
    for (const level of levels)
      spelling += `${traitsIn(level[at].classes, " ")} ${traitsIn(level[at].inline, ";")}\n`;
    return spelling;
  });
  if (spellings.every((one) => one === spellings[0])) return -1;
  const alone = onlyIndex(spellings, (one) => spellings.indexOf(one) === spellings.lastIndexOf(one));
  if (alone >= 0) return alone;
  // Where each has a trait of its own, as swatches have their colours.
  const traits = spellings.map((spelling) =>
    spelling
      .split("\n")
      .flatMap((level, depth) => level.split(" ").flatMap((trait) => (trait ? depth + trait : []))),
  );
  const holders = Map.groupBy(traits.flat(), (trait) => trait);
  const common = [...holders.keys()].filter((trait) => holders.get(trait)?.length === traits.length - 1);
  const lacking = onlyIndex(traits, (own) => common.some((trait) => !own.includes(trait)));
  const fewest = Math.min(...traits.map((own) => own.length));
  return lacking >= 0 ? lacking : onlyIndex(traits, (own) => own.length > fewest);
}

/** @param {number} odd @param {Scope[][]} levels */
function looksDifferent(odd, levels) {
  noteUnsteady();
  const [members] = levels;
  const rest = [...members.keys()].filter((at) => at !== odd);
  const calm = rest.filter((at) => !matches(members[at].real, ":hover, :focus-within"));
  const others = calm.length ? calm : rest;
  const differs = levels.some((level) =>
    LOOKS.some((name) => {
      const own = level[odd].style[name];
      if (own === level[others[0]].style[name]) return false;
      const values = others.map((at) => level[at].style[name]);
      const shared =
        values.length < 2 || values.every((value) => values.indexOf(value) !== values.lastIndexOf(value));
      return shared && !values.includes(own);
    }),
  );
  // Just after a click, its colours are still on their way.
  return (
    differs || members[odd].el.getAnimations({ subtree: true }).some((one) => one instanceof CSSTransition)
  );
}

/** @param {Scope} member @param {string} selector */
const has = ({ el }, selector) => el.matches(selector) || !!el.querySelector(selector);

/** @param {Scope} scope */
const isOff = ({ disabled, tag, el, classes }) =>
  disabled || ((tag === "button" || !!classes?.includes("disabled")) && el.matches(EXCUSED));

/** @param {Scope[]} members */
function areAlike(members) {
  if (/^(?:li|a|button|tr|td|label|img)$|-/.test(members[0].tag)) return true;
  const lists = members.flatMap(({ classes }) => (classes ? [classes.split(/\s+/)] : []));
  if (lists.length < members.length) return lists.length <= 1;
  return lists[0].some((name) => lists.every((list) => list.includes(name)));
}

/** The children that have the tag of the middle one. @param {Scope} parent */
function membersOf(parent) {
  const children = [];
  for (let child = parent.first; child; child = child.sibling) children.push(child);
  const { tag } = children[children.length >> 1];
  return /^(?:input|select|textarea|form)$/.test(tag) ? [] : children.filter((child) => child.tag === tag);
}

/** The child of `parent` that stands out, and whether its markup says that it is the chosen one.
 * @param {Scope} parent @returns {{member: Scope, chosen: boolean} | null} */
export function distinctChildOf(parent) {
  if (parent.children < 2 || parent.children > MOST_MEMBERS || parent.prose > 1) return null;
  const all = membersOf(parent);
  if (all.length < 2) return null;
  let member = all[onlyIndex(all, saysChosen)];
  const chosen = !!member;
  if (!chosen) {
    if (all.length < 3 || /^(?:tr|td|th|p|section|article|h\d|dt|dd)$/.test(all[0].tag)) return null;
    if (!levelsOf(all).some(varies) || !areAlike(all)) return null;
    const long = all.some((one) => !one.control && one.length > LONGEST_LABEL);
    const members = long ? [] : all.filter((one) => !isOff(one) && !(one.first && isOff(one.first)));
    const levels = members.length > 2 ? levelsOf(members) : null;
    const odd = levels ? oddInMarkup(levels) : -1;
    if (!levels || odd < 0 || has(members[odd], EXCUSED) || !looksDifferent(odd, levels)) return null;
    member = members[odd];
  } else if (!areAlike(all)) return null;
  noteUnsteady();
  return all.some((one) => has(one, OWN_STATE)) ? null : { member, chosen };
}
