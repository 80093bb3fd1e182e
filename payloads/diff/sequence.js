// Aligns two lists of strings for a diff, in O(n log n).

/** Returns the indexes of a longest increasing subsequence of `values`, ignoring negative values.
 * @param {number[]} values */
function longestIncreasingSubsequence(values) {
  /** @type {number[]} */
  const tails = [];
  const previous = new Int32Array(values.length);
  values.forEach((value, index) => {
    if (value < 0) return;
    let [low, high] = [0, tails.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (values[tails[middle]] < value) low = middle + 1;
      else high = middle;
    }
    previous[index] = low ? tails[low - 1] : -1;
    tails[low] = index;
  });
  const indexes = [];
  for (let index = tails.at(-1) ?? -1; index >= 0; index = previous[index]) indexes.push(index);
  return indexes.reverse();
}

/** Returns the index of each key within a range, or -1 for a key that occurs more than once.
 * @param {string[]} keys @param {number} from @param {number} to */
function uniqueIndexes(keys, from, to) {
  /** @type {Map<string, number>} */
  const found = new Map();
  for (let at = from; at < to; at++) found.set(keys[at], found.has(keys[at]) ? -1 : at);
  return found;
}

/** Returns, for each key in `after`, the index of the same key in `before`, or -1 if it is new or has moved.
 * Keys that are unique on both sides anchor the match, as in a patience diff.
 * @param {string[]} before @param {string[]} after */
export function align(before, after) {
  const source = new Int32Array(after.length).fill(-1);
  const ranges = [[0, before.length, 0, after.length, 0]];
  for (let range; (range = ranges.pop());) {
    let [oldFrom, oldTo, from, to, depth] = range;
    while (oldFrom < oldTo && from < to && before[oldFrom] === after[from]) source[from++] = oldFrom++;
    while (oldFrom < oldTo && from < to && before[oldTo - 1] === after[to - 1]) source[--to] = --oldTo;
    if (oldFrom === oldTo || from === to || depth > 8) continue;
    const [oldIndexes, newIndexes] = [uniqueIndexes(before, oldFrom, oldTo), uniqueIndexes(after, from, to)];
    let candidates = after
      .slice(from, to)
      .map((key) => (newIndexes.get(key) === -1 ? -1 : (oldIndexes.get(key) ?? -1)));
    if (candidates.every((index) => index < 0)) {
      // Only repeated keys are left, so they are paired off in order.
      const indexes = Array.from({ length: oldTo - oldFrom }, (_, at) => oldTo - 1 - at);
      const repeats = Map.groupBy(indexes, (at) => before[at]);
      candidates = after.slice(from, to).map((key) => repeats.get(key)?.pop() ?? -1);
    }
    const anchors = longestIncreasingSubsequence(candidates);
    if (!anchors.length) continue;
    const base = from;
    for (const anchor of anchors) {
      ranges.push([oldFrom, candidates[anchor], from, base + anchor, depth + 1]);
      source[base + anchor] = candidates[anchor];
      [oldFrom, from] = [candidates[anchor] + 1, base + anchor + 1];
    }
    ranges.push([oldFrom, oldTo, from, to, depth + 1]);
  }
  return source;
}
