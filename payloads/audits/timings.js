// Reads the Core Web Vitals from what the browser has buffered since the page began to load.
import { finding } from "./findings.js";

// A Core Web Vital above its limit is not rated good. LCP and INP are in milliseconds.
const GOOD_LIMITS = { lcp: 2500, cls: 0.1, inp: 200 };
const LONG_TASK_LIMIT_MS = 200;

/** Returns the performance entries of a type that the browser has buffered.
 * @param {string} type @returns {any[]} */
function buffered(type) {
  const observer = new PerformanceObserver(() => {});
  observer.observe({ type, buffered: true });
  const entries = observer.takeRecords();
  observer.disconnect();
  return entries;
}

/** Returns the item for which `size` is greatest, or undefined if there are none.
 * @template T @param {T[]} items @param {(item: T) => number} size */
const largest = (items, size) => items.toSorted((a, b) => size(b) - size(a)).at(0);
/** @param {number[]} amounts */
const sum = (amounts) => amounts.reduce((total, amount) => total + amount, 0);

/** Returns the burst of layout shifts with the highest total. In a burst, each shift comes under a second
 * after the last, and all within five seconds. */
function worstShifts() {
  /** @type {any[][]} */
  const bursts = [];
  for (const shift of buffered("layout-shift").filter(({ hadRecentInput }) => !hadRecentInput)) {
    const burst = bursts.at(-1);
    if (
      burst &&
      shift.startTime - burst.at(-1).startTime < 1000 &&
      shift.startTime - burst[0].startTime < 5000
    )
      burst.push(shift);
    else bursts.push([shift]);
  }
  return largest(bursts, (burst) => sum(burst.map(({ value }) => value))) ?? [];
}

/** Returns the page's LCP, CLS, INP and long tasks, with a finding for each that is not rated good.
 * @returns {Api.Timings} */
export function timings() {
  const paint = buffered("largest-contentful-paint").at(-1);
  const shifts = worstShifts();
  const cls = sum(shifts.map(({ value }) => value));
  // Only the first interaction, and those of 104 ms or more, are buffered.
  const inputs = [...buffered("first-input"), ...buffered("event").filter((item) => item.interactionId)];
  // The extra 0.1 breaks a tie in favour of an entry that still has its target element.
  const input = largest(inputs, ({ duration, target }) => (target ? duration + 0.1 : duration));
  const tasks = buffered("longtask").map(({ duration }) => duration);
  const longest = Math.max(0, ...tasks);
  const moved = largest(shifts, ({ value }) => value)?.sources[0]?.node;
  const findings = [
    paint?.startTime > GOOD_LIMITS.lcp &&
      finding("lcp", paint.element, `was painted last, after ${Math.round(paint.startTime)} ms`),
    cls > GOOD_LIMITS.cls && finding("cls", moved, "moved most as the layout shifted"),
    input?.duration > GOOD_LIMITS.inp &&
      finding("inp", input.target, `took ${input.duration} ms to answer ${input.name}`),
    longest > LONG_TASK_LIMIT_MS &&
      finding("long-task", null, `one task kept the page busy for ${Math.round(longest)} ms`),
  ];
  return {
    metrics: {
      ...(paint && { lcp_ms: Math.round(paint.startTime) }),
      cls,
      ...(input && { inp_ms: input.duration }),
      long_tasks: tasks.length,
      long_tasks_ms: Math.round(sum(tasks)),
    },
    findings: findings.filter((item) => !!item),
  };
}
