// What the unit tests of the page scripts share. Import it first.

// Chromium has these two, and the Node of Debian 12 does not.
Map.groupBy ??= (items, keyOf) => {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
};
String.prototype.toWellFormed ??= function () {
  return Buffer.from(`${this}`).toString();
};

/** A function that gives whole numbers below its argument, the same ones for the same seed. */
export function seeded(seed) {
  let state = seed + 1;
  return (below) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
}

export const range = (length) => [...Array(length).keys()];
