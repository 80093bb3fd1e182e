// Finds the lines that have not changed, but are needed to make sense of those around them.
import { controlsOf } from "../text/parts.js";

const MIN_CHANGED = 3;
const MAX_SURVIVORS = 10;

/** The stretch of `after` from the first difference to the last, as [from, to).
 * @param {Int32Array} source @param {number[]} added indexes in `after` @param {number[]} removed in `before` */
function stretchOf(source, added, removed) {
  let [from, to] = [added[0] ?? Infinity, (added.at(-1) ?? -Infinity) + 1];
  if (removed.length) {
    const [first, last] = [removed[0], removed[removed.length - 1]];
    from = Math.min(from, source.findLastIndex((old) => old >= 0 && old < first) + 1);
    const next = source.findIndex((old) => old > last);
    to = Math.max(to, next < 0 ? source.length : next);
  }
  return [from, to];
}

/** The unchanged lines of a region that was mostly replaced, or of a list that lost most of its rows.
 * @param {Line[]} before @param {Line[]} after @param {Int32Array} source as `align` gives it
 * @param {Line[]} added @param {Line[]} removed */
export function survivors(before, after, source, added, removed) {
  const changed = Math.max(added.length, removed.length);
  if (changed < MIN_CHANGED) return [];
  /** @param {Line[]} all @param {Line[]} some */
  const indexes = (all, some) => {
    const chosen = new Set(some);
    return [...all.keys()].filter((at) => chosen.has(all[at]));
  };
  const isAdded = new Set(added);
  /** @param {number} from @param {number} to */
  const keptIn = (from, to) =>
    after.filter((line, at) => at >= from && at < to && source[at] >= 0 && !isAdded.has(line));
  const [from, to] = stretchOf(source, indexes(after, added), indexes(before, removed));
  // A line at the edge belongs to the region if the page drew it again along with the rest.
  /** @param {number} at */
  const isRedrawn = (at) => source[at] >= 0 && before[source[at]].sources[0] !== after[at].sources[0];
  let [wideFrom, wideTo] = [from, to];
  while (isRedrawn(wideFrom - 1)) wideFrom--;
  while (isRedrawn(wideTo)) wideTo++;
  const region = [keptIn(wideFrom, wideTo), keptIn(from, to)].find((kept) => 2 * kept.length < changed) ?? [];
  const thinned = Map.groupBy(removed, (line) => line.group?.el);
  const rows = Map.groupBy(keptIn(0, after.length), (line) => line.group?.el);
  const left = [...thinned].flatMap(([list, went]) => {
    const stayed = (list && rows.get(list)?.filter((line) => !isHeading(line))) || [];
    return went.length >= MIN_CHANGED ? stayed : [];
  });
  return [...new Set([...region, ...(left.length <= MAX_SURVIVORS ? left : [])])];
}

/** Whether the line only names its container. @param {Line} line */
function isHeading({ parts }) {
  return !!controlsOf({ parts })[0]?.group;
}
