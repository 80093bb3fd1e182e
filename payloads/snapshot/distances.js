// Measures how far lines are from the viewport.
import { rectOf } from "../paint/regions.js";

// Within a list or a table that is far away, only one line in this many is measured.
const STRIDE = 10;

/** Measures lines against the viewport. It caches their boxes, so it is valid only until the page moves. */
export class Distances {
  /** The box of each node that has been measured. A text of many lines is slow to measure.
   * @type {Map<Node, DOMRect>} */
  rects = new Map();

  /** @param {Node} node */
  rectOf(node) {
    let rect = this.rects.get(node);
    if (!rect) this.rects.set(node, (rect = rectOf(node)));
    return rect;
  }

  /** Returns the top and bottom of the part of the viewport in which a line's panes can show it.
   * @param {Line} line */
  windowOf({ group }) {
    let [top, bottom] = [0, innerHeight];
    for (; group; group = group.parent) {
      const rect = group.scrolls ? this.rectOf(group.el) : null;
      if (rect && rect.bottom > top && rect.top < bottom)
        [top, bottom] = [Math.max(top, rect.top), Math.min(bottom, rect.bottom)];
    }
    return [top, bottom];
  }

  /** Returns a line's distance from the viewport in pixels, which is 0 within it and negative above it.
   * @param {Line} line */
  of(line) {
    // `sources` are the line's nodes. If it is one line of a longer text, `share` gives its top and bottom as
    // fractions of that text's height.
    const { sources, share } = line;
    const [viewTop, viewBottom] = this.windowOf(line);
    const first = this.rectOf(sources[0]);
    const below = first.top + (share?.[0] ?? 0) * first.height - viewBottom;
    if (below >= 0) return below + 1;
    const last =
      sources.length > 1 && first.bottom <= viewTop ? this.rectOf(sources[sources.length - 1]) : first;
    const bottom = share && sources.length === 1 ? last.top + share[1] * last.height : last.bottom;
    return bottom <= viewTop && (last.width || last.height) ? bottom - viewTop - 1 : 0;
  }

  /** Returns the distance of every line. In a long group that is far away, most are interpolated.
   * @param {Line[]} lines */
  ofAll(lines) {
    const distances = new Float64Array(lines.length);
    let known = -1;
    for (let at = 0; at < lines.length; at++) {
      if (at > known) distances[at] = this.of(lines[at]);
      const [from, end] = [distances[at], at + STRIDE];
      const { group } = lines[at];
      if (at < known || !group || lines[end]?.group !== group || Math.abs(from) < innerHeight) continue;
      const to = this.of(lines[end]);
      if (to < from || to * from <= 0) continue;
      for (let step = 1; step <= STRIDE; step++) distances[at + step] = from + ((to - from) * step) / STRIDE;
      known = end;
    }
    return distances;
  }
}
