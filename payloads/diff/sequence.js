// Matches two lists of keys, in O(n log n).

/** The indexes of a longest rising run within `values`, which skips those below 0.
 * @param {number[]} values */
function longestRise(values) {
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
  const rise = [];
  for (let index = tails.at(-1) ?? -1; index >= 0; index = previous[index]) rise.push(index);
  return rise.reverse();
}

/** Where each key stands within a range; -1 if more than once.
 * @param {string[]} keys @param {number} from @param {number} to */
function places(keys, from, to) {
  /** @type {Map<string, number>} */
  const found = new Map();
  for (let at = from; at < to; at++) found.set(keys[at], found.has(keys[at]) ? -1 : at);
  return found;
}

/** For each of `after`, the index of the same key in `before`, or -1 if it is new or has moved.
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
    const [oldPlaces, newPlaces] = [places(before, oldFrom, oldTo), places(after, from, to)];
    const candidates = after
      .slice(from, to)
      .map((key) => (newPlaces.get(key) === -1 ? -1 : (oldPlaces.get(key) ?? -1)));
    const anchors = longestRise(candidates);
    if (!anchors.length) {
      // Only repeated keys are left: pair them off in order.
      const repeats = Map.groupBy(before.slice(oldFrom, oldTo).keys(), (at) => before[oldFrom + at]);
      for (const list of repeats.values()) list.reverse();
      const paired = after.slice(from, to).map((key) => repeats.get(key)?.pop() ?? -1);
      for (const at of longestRise(paired)) source[from + at] = oldFrom + paired[at];
      continue;
    }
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
