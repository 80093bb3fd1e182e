// Recognises an arrow or a tick by the outline of an SVG icon.

const SAMPLES = 48;
const MAX_STROKES = 4;
const MAX_CACHED = 500;

/** @typedef {"left" | "right" | "tick" | ""} Figure */

/** @type {Map<string, Figure>} */
const figures = new Map();

/** Returns points along the outlines as they are turned on the screen, scaled to lie between 0 and 1.
 * @param {SVGGeometryElement[]} strokes @returns {number[][]} */
function pointsOn(strokes) {
  const points = strokes.flatMap((stroke) => {
    const [length, matrix] = [stroke.getTotalLength(), stroke.getScreenCTM()];
    if (!length || !matrix) return [];
    return Array.from({ length: SAMPLES + 1 }, (_, at) =>
      stroke.getPointAtLength((length * at) / SAMPLES).matrixTransform(matrix),
    );
  });
  const [xs, ys] = [points.map(({ x }) => x), points.map(({ y }) => y)].map((values) => {
    const [min, max] = [Math.min(...values), Math.max(...values)];
    return values.map((value) => (value - min) / (max - min || 1));
  });
  return xs.map((x, at) => [x, ys[at]]);
}

/** Returns "left" or "right" if the points form such an arrow, and otherwise "". An arrow is symmetric from
 * top to bottom but not from left to right, and its tip reaches beyond its barbs, which are its highest and
 * lowest points. @param {number[][]} points @returns {Figure} */
function arrowIn(points) {
  /** @param {(x: number, y: number) => number[]} mirror */
  const isSymmetric = (mirror) =>
    points
      .map(([x, y]) => mirror(x, y))
      .every(([x, y]) => points.some(([u, v]) => Math.hypot(x - u, y - v) < 0.1));
  if (!isSymmetric((x, y) => [x, 1 - y]) || isSymmetric((x, y) => [1 - x, y])) return "";
  const barbs = points.filter(([, y]) => Math.abs(y - 0.5) > 0.35).map(([x]) => x);
  const [before, after] = [Math.min(...barbs), 1 - Math.max(...barbs)];
  if (Math.max(before, after) < 0.2) return "";
  // With a shaft, the outline reaches beyond the barbs on both sides. The tip is then the side that widens
  // towards the barbs.
  const hasShaft = Math.min(before, after) > 0.15;
  const leftWidens = points.some(([x, y]) => x < before - 0.05 && Math.abs(y - 0.5) > 0.18);
  return (hasShaft ? leftWidens : before > after) ? "left" : "right";
}

/** Returns whether the points make a tick. A tick runs down from the left to a low corner, and then up to the
 * top right. @param {number[][]} points */
function isTick(points) {
  const [corner] = points.reduce((low, point) => (point[1] > low[1] ? point : low));
  const [, start] = points.reduce((left, point) => (point[0] < left[0] ? point : left));
  /** @param {number} x */
  const heightAt = (x) => (x < corner ? start + ((1 - start) * x) / corner : (1 - x) / (1 - corner));
  return (
    corner > 0.15 &&
    corner < 0.48 &&
    start > 0.25 &&
    points.every(([x, y]) => Math.abs(y - heightAt(x)) < 0.45)
  );
}

/** Returns the arrow or the tick that an SVG icon draws, or "".
 * @param {Element} el an icon, or what holds one @returns {Figure} */
export function figureIn(el) {
  const strokes = /** @type {SVGGeometryElement[]} */ (
    [...el.querySelectorAll("path, polyline, polygon, line")].filter(
      (shape) => shape instanceof SVGGeometryElement,
    )
  ).filter((stroke) => {
    const { fill, stroke: line } = getComputedStyle(stroke);
    return (fill !== "none" || line !== "none") && stroke.checkVisibility({ opacityProperty: true });
  });
  if (!strokes.length || strokes.length > MAX_STROKES) return "";
  const { a, b, c, d } = strokes[0].getScreenCTM() ?? new DOMMatrix();
  const key = `${[a, b, c, d]} ${strokes.map(({ outerHTML }) => outerHTML)}`;
  let figure = figures.get(key);
  if (figure === undefined) {
    const points = pointsOn(strokes);
    if (figures.size > MAX_CACHED) figures.clear();
    figures.set(key, (figure = points.length ? arrowIn(points) || (isTick(points) ? "tick" : "") : ""));
  }
  return figure;
}
