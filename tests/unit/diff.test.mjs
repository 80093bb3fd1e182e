import { range, seeded } from "./helpers.mjs";
import assert from "node:assert/strict";
import test from "node:test";
import { align } from "../../payloads/diff/sequence.js";

const aligned = (before, after) => [...align([...before], [...after])];

test("a line that is added, removed or moved is the only one that is unmatched", () => {
  assert.deepEqual(aligned("abc", "abXc"), [0, 1, -1, 2]);
  assert.deepEqual(aligned("abc", "ac"), [0, 2]);
  assert.deepEqual(aligned("abcde", "bcdea"), [1, 2, 3, 4, -1]);
  assert.deepEqual(aligned("", "a"), [-1]);
});

test("lines that repeat are paired off in order", () => {
  assert.deepEqual(aligned("XababY", "PababQ"), [-1, 1, 2, 3, 4, -1]);
});

test("a change in one of several like columns leaves the others matched", () => {
  assert.deepEqual(aligned("XabcabcY", "PaBcabcQ"), [-1, 1, -1, 3, 4, 5, 6, -1]);
});

test("whatever is matched is equal, and keeps its order", () => {
  for (const seed of range(500)) {
    const random = seeded(seed);
    const list = () => range(random(40)).map(() => `${random(2 + (seed % 30))}`);
    const [before, after] = [list(), list()];
    let last = -1;
    align(before, after).forEach((source, at) => {
      if (source < 0) return;
      assert.ok(source > last && before[source] === after[at], `seed ${seed}`);
      last = source;
    });
  }
});

test("edits among distinct lines leave every other line matched", () => {
  for (const seed of range(200)) {
    const random = seeded(seed);
    const before = range(200).map(String);
    const after = before.flatMap((key) => [[], [key, `new ${key}`]][random(12)] ?? [key]);
    const sources = align(before, after);
    const unmatched = after.filter((_, at) => sources[at] < 0);
    assert.deepEqual(
      unmatched,
      after.filter((key) => key.startsWith("new")),
    );
  }
});
