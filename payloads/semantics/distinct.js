// Finds which of a set of similar siblings is highlighted, such as the chosen swatch or the current step. A
// class or a data attribute may say so. Otherwise the sibling must differ in its markup, and also be drawn
// more prominently.
//
// Each member of a set is a Scope, the walk's record of one element. `length` is how many characters it
// wrote, `fromControl` and `toControl` bound the indexes of the controls in it, and `control` is set if it is
// one itself. `first` is its first visible child, `sibling` is the next, and `prose` counts its own text
// nodes that have words.
import { CHOSEN } from "../dom/attributes.js";
import { matches } from "../dom/flat_tree.js";
import { standsOut } from "./prominence.js";
import { withTransitionsFinished } from "./shapes.js";
import { areSteps, currentStep } from "./steppers.js";

/** @typedef {import("../walk/scope.js").Scope} Scope */

const MAX_CACHED_CLASSES = 5000;
const MAX_MEMBERS = 60;
// How far into a member its state may be written, as in <li><a class="active">.
const MAX_LEVELS = 3;
const MAX_CACHED = 5000;
const MAX_LABEL_CHARS = 60;
const STATE_WORDS = "active|selected|current|chosen|checked|picked";
const STATE_CLASS = new RegExp(
  String.raw`^(?!text-|bg-|fill-|stroke-|border-|.*\b(?:not|non|un|in)-)(?:[\w-]*[-_])?(?:(?:is)?(?:${STATE_WORDS})(?:[-_][\w-]*)?|on|cur|sel)$`,
  "i",
);
const STATE_DATA =
  "[data-state=active], [data-state=on], [data-state=checked], " +
  `:is(${STATE_WORDS.split("|").map((word) => `[data-${word}]:not([data-${word}=false])`)})`;
const POSITION_CLASS = /(?:^|[-_])(?:first|last|odd|even|hover|hovered|focus|focused|focusVisible)(?:$|[-_])/;
const OWN_STATE =
  ":checked, [aria-selected=true], [aria-checked=true], [aria-pressed=true], [aria-current]:not([aria-current=false])";
const DISABLED_OR_EXPANDED = ":disabled, [aria-disabled=true], [aria-expanded=true], .disabled";
// The colour of a badge says what it means, and not that it is chosen.
const BADGE_CLASS =
  /(?<![a-z])(?:tag|badge|label|chip|pill|lozenge|status|danger|error|warning|success)s?(?![a-z])/;

/** @type {Map<string, boolean>} */
const classVerdicts = new Map();

/** Returns whether an element's own class or data attribute says that it is selected. @param {Scope} scope */
function hasChosenMarkup({ box: { classes, flags, el } }) {
  if (flags & CHOSEN && el.matches(STATE_DATA)) return true;
  if (!classes) return false;
  if (classVerdicts.size > MAX_CACHED_CLASSES) classVerdicts.clear();
  let verdict = classVerdicts.get(classes);
  if (verdict === undefined)
    classVerdicts.set(classes, (verdict = classes.split(/\s+/).some((name) => STATE_CLASS.test(name))));
  return verdict;
}

/** Returns whether a member, or one of its first descendants, has markup that says that it is selected.
 * @param {Scope} member */
function isMarkedChosen(member) {
  // A short member with at most one control cannot contain a nested set, so look one level deeper.
  const isSimple = member.length <= MAX_LABEL_CHARS && member.toControl - member.fromControl <= 1;
  const maxLevels = isSimple ? MAX_LEVELS + 1 : MAX_LEVELS;
  /** @type {Scope | null} */
  let part = member;
  for (let level = 0; part && level < maxLevels; level++, part = part.first)
    if (hasChosenMarkup(part)) return true;
  return false;
}

/** @param {Scope} member */
const holdsControl = (member) => member.toControl > member.fromControl;

/** Returns the members, then the first child of each, and so on, for as long as they have the same tag.
 * @param {Scope[]} members */
function levelsOf(members) {
  const levels = [members];
  for (let level = members; levels.length < MAX_LEVELS;) {
    const tag = level[0].first?.box.tag;
    if (!tag || level.some(({ first }) => first?.box.tag !== tag)) break;
    levels.push((level = level.map(({ first }) => /** @type {Scope} */ (first))));
  }
  return levels;
}

/** Returns whether the elements differ in their classes or inline styles. @param {Scope[]} level */
function varies(level) {
  return level.some(({ box }) => box.classes !== level[0].box.classes || box.inline !== level[0].box.inline);
}

/** Returns the index of the only item that passes the test, or -1.
 * @template T @param {T[]} items @param {(item: T) => unknown} test @returns {number} */
function onlyIndex(items, test) {
  const first = items.findIndex(test);
  return first === items.findLastIndex(test) ? first : -1;
}

/** @type {Map<string, string>} */
const knownTraits = new Map();

/** Returns the classes or declarations of an attribute, in order, with a space between each two.
 * @param {string | null} value @param {" " | ";"} separator */
function traitsIn(value, separator) {
  let traits = value ? knownTraits.get(value) : "";
  if (value && traits === undefined) {
    const all = value.split(separator === " " ? /\s+/ : separator).map((trait) => trait.replace(/\s/g, ""));
    if (knownTraits.size > MAX_CACHED) knownTraits.clear();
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

/** Returns the index of the member that its classes or inline style single out. @param {Scope[][]} levels */
function oddInMarkup(levels) {
  const signatures = levels[0].map((_, at) => {
    let signature = "";
    for (const level of levels)
      signature += `${traitsIn(level[at].box.classes, " ")} ${traitsIn(level[at].box.inline, ";")}\n`;
    return signature;
  });
  if (signatures.every((signature) => signature === signatures[0])) return -1;
  const alone = onlyIndex(
    signatures,
    (signature) => signatures.indexOf(signature) === signatures.lastIndexOf(signature),
  );
  if (alone >= 0) return alone;
  // Each member may have a trait of its own, as swatches have their colours, so compare trait by trait.
  const traits = signatures.map((signature) =>
    signature
      .split("\n")
      .flatMap((level, depth) => level.split(" ").flatMap((trait) => (trait ? depth + trait : []))),
  );
  const holders = Map.groupBy(traits.flat(), (trait) => trait);
  const common = [...holders.keys()].filter((trait) => holders.get(trait)?.length === traits.length - 1);
  const lacking = onlyIndex(traits, (own) => common.some((trait) => !own.includes(trait)));
  const minTraits = Math.min(...traits.map((own) => own.length));
  return lacking >= 0 ? lacking : onlyIndex(traits, (own) => own.length > minTraits);
}

/** Returns whether the member at index `odd` is drawn more prominently than all the others. A badge, or a
 * member of a set that are not all controls, must differ by more than colour.
 * @param {number} odd @param {Scope[][]} levels */
function looksChosen(odd, levels) {
  const [members] = levels;
  const rest = [...members.keys()].filter((at) => at !== odd);
  const unhovered = rest.filter((at) => !matches(members[at].box.real, ":hover, :focus-within"));
  const others = unhovered.length ? unhovered : rest;
  const isBadge = levels.some((level) =>
    BADGE_CLASS.test(level[odd].box.classes?.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase() ?? ""),
  );
  const countsColor = !isBadge && members.every(holdsControl);
  return others.every((at) =>
    standsOut(
      levels.map((level) => [level[odd].box, level[at].box]),
      countsColor,
    ),
  );
}

/** Returns whether a member, or anything in it, matches a selector.
 * @param {Scope} member @param {string} selector */
const matchesOrContains = ({ box: { el } }, selector) => el.matches(selector) || !!el.querySelector(selector);

/** Returns whether a member is within something that ARIA calls disabled, or is a button or has a "disabled"
 * class and is disabled or expanded.
 * @param {Scope} scope */
const isDisabled = ({ disabled, box: { tag, el, classes } }) =>
  disabled || ((tag === "button" || !!classes?.includes("disabled")) && el.matches(DISABLED_OR_EXPANDED));

/** Returns whether siblings form one set, by their tag or by a class that they share.
 * @param {Scope[]} members */
function areAlike(members) {
  if (/^(?:li|a|button|tr|td|label|img)$|-/.test(members[0].box.tag)) return true;
  const lists = members.flatMap(({ box: { classes } }) => (classes ? [classes.split(/\s+/)] : []));
  if (lists.length < members.length) return lists.length <= 1;
  return lists[0].some((name) => lists.every((list) => list.includes(name)));
}

/** Returns the children that have the tag of the middle one, without the separators between them.
 * @param {Scope} parent */
function membersOf(parent) {
  const children = [];
  for (let child = parent.first; child; child = child.sibling)
    if (child.length || holdsControl(child)) children.push(child);
  if (!children.length) return [];
  const { tag } = children[children.length >> 1].box;
  return /^(?:input|select|textarea|form)$/.test(tag)
    ? []
    : children.filter((child) => child.box.tag === tag);
}

/** Returns the current step, or the only sibling that its markup and its style both single out, if there is
 * one. @param {Scope[]} all */
function standingOut(all) {
  if (all.length < 3 || /^(?:tr|td|th|p|section|article|h\d|dt|dd)$/.test(all[0].box.tag)) return undefined;
  if (!levelsOf(all).some(varies) || !areAlike(all)) return undefined;
  const boxes = all.map(({ box }) => box);
  const holder = (boxes[0].parent ?? boxes[0]).real;
  if (all.every((member) => member.length <= 3 * MAX_LABEL_CHARS) && areSteps(boxes))
    return all[withTransitionsFinished(holder, () => currentStep(boxes))];
  if (all.some((member) => !member.control && member.length > MAX_LABEL_CHARS)) return undefined;
  const members = all.filter((member) => !isDisabled(member) && !(member.first && isDisabled(member.first)));
  const levels = members.length > 2 ? levelsOf(members) : null;
  const odd = levels ? oddInMarkup(levels) : -1;
  if (!levels || odd < 0 || matchesOrContains(members[odd], DISABLED_OR_EXPANDED)) return undefined;
  return withTransitionsFinished(holder, () => looksChosen(odd, levels)) ? members[odd] : undefined;
}

/** Returns those of the marked members that really are selected. A stepper may mark every step so far as
 * active, and then only the last counts. Otherwise several count only if each is a control, and some member
 * is unmarked.
 * @param {Scope[]} all @param {Scope[]} marked the members whose markup says that they are chosen */
function chosenAmong(all, marked) {
  if (!areAlike(all)) return [];
  if (marked.length === 1) return marked;
  if (areSteps(all.map(({ box }) => box)) && marked.every((member, at) => member === all[at]))
    return marked.slice(-1);
  return marked.length < all.length && marked.every((member) => member.control && hasChosenMarkup(member))
    ? marked
    : [];
}

/** Returns the children of `parent` that stand out, and whether their markup says that they are chosen.
 * Returns none if any child declares its state by ARIA or `:checked`, since that is printed already.
 * @param {Scope} parent @returns {{member: Scope, chosen: boolean}[]} */
export function distinctChildrenOf(parent) {
  if (parent.children < 2 || parent.children > MAX_MEMBERS || parent.prose > 1) return [];
  const all = membersOf(parent);
  if (all.length < 2) return [];
  const marked = all.filter(isMarkedChosen);
  const members = marked.length ? chosenAmong(all, marked) : [];
  const odd = members.length ? undefined : standingOut(all);
  if ((!members.length && !odd) || all.some((member) => matchesOrContains(member, OWN_STATE))) return [];
  return odd ? [{ member: odd, chosen: false }] : members.map((member) => ({ member, chosen: true }));
}
