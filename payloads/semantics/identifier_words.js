// The words in a class, an id or a file's name that say what a control is for.

const FILLER = new Set(
  `icon icons ico btn button fa fas far fab fal solid regular bi glyphicon material symbols outlined
  mdi svg img image ui mod jp lm mui root js css sc link wrapper container inner item small medium
  large sm md lg xl xs fw primary secondary default active disabled selected hover hovered focus focused pull float
  flex inline block center text clickable pointer cursor rounded px py mx my mt mb ml mr png gif
  jpg jpeg webp html php lucide feather octicon corner all only absolute relative widget state
  base size color outline ghost light dark variant ant anticon module private input ag react aria`.split(
    /\s+/,
  ),
);
// Classes that say how a thing looks, as those of Tailwind, Bootstrap, Bulma and Tachyons do.
const UTILITY_WORDS = new Set(
  `flex grid block inline hidden contents table relative absolute fixed sticky static isolate group
  peer border shadow ring outline rounded transition transform grow shrink truncate underline italic
  uppercase lowercase capitalize antialiased invisible visible blur grayscale container clearfix
  small row col pointer dim db dib tc`.split(/\s+/),
);
const UTILITY_PREFIXES = new Set(
  `p px py pt pb pl pr ps pe m mx my mt mb ml mr ms me w h z d g size gap space flex grid col cols row
  items justify content self place align order basis grow shrink inline bg text font leading tracking
  whitespace break border rounded shadow ring outline opacity divide fill stroke inset overflow
  object cursor pointer touch transition duration ease delay animate scale rotate translate origin
  transform backdrop blur from via to aspect appearance decoration underline sr not no float position
  fs fw lh tw u has is group peer will drop brightness line list accent caret snap shrink`.split(/\s+/),
);
const UTILITY_SHAPE =
  /[:[/!]|^-|^(?:min|max)-[wh]-|^(?:top|bottom|left|right|start|end)-(?:\d|auto|full|px)|^select-(?:none|text|all|auto)$|^[a-z]{1,3}\d+$/;
// The name of the library or the app, as in `red-ui-palette`.
const VENDOR = /\b[a-z]+-ui-/g;
// The hash that CSS-in-JS and CSS modules put in a class.
const HASHED = /^(?:css|sc|jsx|svelte|emotion|astro)-|^_?(?=[a-z]*[A-Z][a-z]{0,2}[A-Z])[A-Za-z]{5,7}$/;

/** @param {string} name */
function isUtility(name) {
  const [prefix, rest] = name.split("-");
  return (
    (rest ? UTILITY_PREFIXES : UTILITY_WORDS).has(prefix) || UTILITY_SHAPE.test(name) || HASHED.test(name)
  );
}

/** The meaningful words of a class, id or file name. @param {string | null | undefined} identifier */
export function words(identifier) {
  const all = (identifier ?? "")
    .replace(VENDOR, "")
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .split(/[^a-z\d]+/);
  const kept = all.filter((word) => /^[a-z]{2,}$/.test(word) && !FILLER.has(word));
  return [...new Set(kept)].slice(0, 4).join(" ");
}

/** @param {Iterable<string>} classes */
export function classWords(classes) {
  const telling = [...classes].filter((name) => !isUtility(name));
  return words(telling.map((name) => name.replace(/__(?=.*[A-Z\d])[\w-]{5}$/, "")).join(" "));
}

/** Among many utility classes, one that is not known here is most likely another.
 * @param {Iterable<string>} classes */
export function isStyledByUtilities(classes) {
  return [...classes].filter(isUtility).length > 1;
}

/** @param {string | null | undefined} url */
export function fileWords(url) {
  if (!url || /^(?:data|blob|javascript):/.test(url)) return "";
  return words(url.replace(/[?].*/, "").split(/[/#]/).findLast(Boolean));
}
