// Runs axe-core, which the broker has put in this isolated world.
import { MAX_FINDINGS, finding } from "./findings.js";

const STANDARDS = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];
const IMPACTS = ["critical", "serious", "moderate", "minor"];
// These rules apply to a page, and not to each frame in it.
const TOP_FRAME_RULES = ["bypass", "document-title", "html-has-lang"];

/** Returns the document's WCAG violations, the most severe first, or null if axe-core is not loaded.
 * @returns {Promise<Api.Finding[] | null>} */
export async function auditAccessibility() {
  const axe = Reflect.get(globalThis, "axe");
  if (typeof axe?.run !== "function") return null;
  /** @type {{violations: {id: string, help: string, impact: string, nodes: {element: Element}[]}[]}} */
  const { violations } = await axe.run(document, {
    runOnly: STANDARDS,
    rules: Object.fromEntries(window === top ? [] : TOP_FRAME_RULES.map((id) => [id, { enabled: false }])),
    resultTypes: ["violations"],
    elementRef: true,
    selectors: false,
    iframes: false,
    preload: false,
  });
  return violations
    .sort((a, b) => IMPACTS.indexOf(a.impact) - IMPACTS.indexOf(b.impact))
    .flatMap(({ id, help, impact, nodes }) =>
      nodes.slice(0, MAX_FINDINGS).map(({ element }) => finding(id, element, `${help} (${impact})`)),
    );
}
