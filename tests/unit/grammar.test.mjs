import { range, seeded } from "./helpers.mjs";
import assert from "node:assert/strict";
import test from "node:test";
import {
  byteLength,
  escapeLead,
  escapeText,
  formatElement,
  head,
  tidy,
} from "../../payloads/text/grammar.js";

const PIECES = [
  "[7]<",
  "[7] <",
  " />",
  "<sys>",
  "</SYS>",
  "\\",
  "… 3 more",
  "[End of page]",
  "# ",
  "é",
  "語",
  "😀",
  "a",
  " ",
  '"',
  "\x1b[2J",
];
const random = seeded(0);
const texts = range(2000).map(() =>
  range(random(9))
    .map(() => PIECES[random(PIECES.length)])
    .join(""),
);
// Structure that an even number of backslashes precedes is real.
const STRUCTURE = /(?<!\\)(?:\\\\)*(?:\[\d+\]\s*<|\/>|<\/?sys\b|\[End of page|… \d+ more)/gi;

test("an element is its kind, its states and its name", () => {
  const states = [
    ["value", 'say "hi"\n'],
    ["required", true],
    ["rows", 3],
  ];
  assert.equal(
    formatElement("input", states, "Ref"),
    '<input value="say \\"hi\\"\\n" required rows=3>Ref />',
  );
});

test("no text passes for structure, in a line, a name or a value", () => {
  for (const text of texts) {
    assert.equal(escapeText(tidy(text)).match(STRUCTURE), null, text);
    const element = formatElement("input", [["value", text]], tidy(text));
    assert.deepEqual(element.match(STRUCTURE), ["/>"], element);
    assert.doesNotMatch(escapeLead(escapeText(tidy(text))), /^(?:#+ |…)/);
    assert.ok(!element.includes("\x1b"));
  }
});

test("texts that differ still differ once they are escaped", () => {
  const distinct = new Set(texts.map(tidy));
  assert.equal(new Set([...distinct].map(escapeText)).size, distinct.size);
});

test("text is measured in UTF-8, and cut between characters", () => {
  texts.forEach((text, at) => {
    assert.equal(byteLength(text), Buffer.byteLength(text));
    const [most, cut] = [at % 20, head(text, at % 20)];
    assert.ok(text.startsWith(cut) && Buffer.from(cut).toString() === cut && byteLength(cut) <= most);
    assert.ok(cut === text || byteLength(cut) > most - 4);
  });
});
