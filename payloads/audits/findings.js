// What the audits have in common.
import { mention } from "../snapshot/mention.js";

export const MOST_FINDINGS = 200;

/** @param {string} kind @param {Node | null | undefined} node @param {string} text @returns {Api.Finding} */
export function finding(kind, node, text) {
  const el = node instanceof Element ? node : node?.parentElement;
  const isPart = el?.isConnected && el !== document.documentElement;
  return { kind, text, mention: isPart ? mention(el) : null };
}
