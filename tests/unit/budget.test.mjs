import { range, seeded } from "./helpers.mjs";
import assert from "node:assert/strict";
import test from "node:test";
import { printWithin, sizeOf } from "../../payloads/snapshot/budget.js";

const lineOf = (parts, lead = "", group = null) => ({ parts, lead, group });
const button = (name) => ({ kind: "button", name, states: [] });
const textOf = ({ lead, parts }) =>
  lead + parts.map((part) => (part.name ? `<${part.name}>` : part)).join(" ");
const CUT = /^… (\d+) more (line|row)/;

/** The plainest printer that the budget can work with. */
const printer = {
  options: {},
  dropped: 0,
  numberFor: () => 1,
  numberForSpan: () => 2,
  measure: (line) => Buffer.byteLength(textOf(line)) + 1,
  print: (line) => ({ text: textOf(line) }),
  cut: (count, unit, command, size = "") => ({
    text: `… ${count} more ${unit}s${size}: session snapshot ${command}`,
  }),
};

/** The viewport shows the ten lines from `top`. */
function view(lines, budget, top = 0) {
  const distances = () =>
    Float64Array.from(lines, (_, at) => 20 * (at < top ? at - top : Math.max(0, at - top - 9)));
  const { printed } = printWithin(lines, 0, printer, budget, distances);
  assert.ok(sizeOf(printed) <= budget);
  return printed.map(({ text }) => text);
}

const prose = (count, random = () => 8) =>
  range(count).map((at) => lineOf([`Line ${at} ${"café ".repeat(random(16))}.`]));

test("a page that fits is shown whole", () => {
  assert.deepEqual(view(prose(20), 8000), prose(20).map(textOf));
});

test("every line is shown or counted by the cut in its place, and the viewport comes first", () => {
  for (const seed of range(300)) {
    const random = seeded(seed);
    const lines = prose(20 + random(400), random);
    const top = random(lines.length - 10);
    const shown = view(lines, 2500 + random(6000), top);
    let at = 0;
    for (const text of shown) {
      if (CUT.test(text)) at += Number(CUT.exec(text)[1]);
      else assert.equal(text, textOf(lines[at++]), `seed ${seed}`);
    }
    assert.equal(at, lines.length, `seed ${seed}`);
    assert.ok(
      lines.slice(top, top + 10).every((line) => shown.includes(textOf(line))),
      `seed ${seed}`,
    );
  }
});

test("a long table folds, so that the button and the alert after it stay", () => {
  const table = { kind: "table", parent: null, start: 0, end: 500, headed: false };
  const rows = range(500).map((at) => lineOf([`order ${at} | a customer | 12.00`], "| ", table));
  const shown = view([...rows, ...prose(300), lineOf([button("Save")]), lineOf(["It failed"], "! ")], 2000);
  assert.deepEqual(shown.slice(-2), ["<Save>", "! It failed"]);
  assert.equal(shown[0], textOf(rows[0]));
});

test("controls that repeat go before any prose does", () => {
  const lines = range(60).map((at) =>
    lineOf([`Comment ${at}`, button("Reply to this"), button("Report this")]),
  );
  const shown = view(lines, 1400);
  assert.equal(shown.filter((text) => text.startsWith("Comment")).length, 60);
  assert.ok(shown.includes("… 100 more repeated controls: session snapshot --in 2"));
});
