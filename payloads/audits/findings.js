// Builds the findings that all the audits report.
import { mention } from "../snapshot/mention.js";

export const MAX_FINDINGS = 200;

/** Returns a finding, with a description of the element at `node` if that is still on the page.
 * @param {string} kind @param {Node | null | undefined} node @param {string} text @returns {Api.Finding} */
export function finding(kind, node, text) {
  const el = node instanceof Element ? node : node?.parentElement;
  const isPart = el?.isConnected && el !== document.documentElement;
  return { kind, text, mention: isPart ? mention(el) : null };
}
