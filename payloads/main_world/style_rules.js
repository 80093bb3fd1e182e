// Detects that a script may have edited a style rule, which no observer reports. Merely reading a rule's
// `style` counts, since the script can then change it at any time.

/** Hooks the ways to edit a rule. Returns a function that says whether a script may have changed one.
 * @param {import("./causes.js").Hooks} hooks */
export function watchStyleRules({ wrap, wrapProperty }) {
  const { apply } = Reflect;
  let rulesEdited = false;
  /** @param {Function} native @param {any} self @param {any[]} args */
  function editRule(native, self, args) {
    rulesEdited = true;
    return apply(native, self, args);
  }
  wrapProperty(CSSStyleRule.prototype, "style", "get", editRule);
  wrapProperty(CSSStyleRule.prototype, "styleMap", "get", editRule);
  wrapProperty(CSSStyleRule.prototype, "selectorText", "set", editRule);
  wrap(CSSGroupingRule.prototype, "insertRule", editRule);
  wrap(CSSStyleRule.prototype, "insertRule", editRule);
  // A rule that takes another's place leaves the count of rules as it was.
  for (const { prototype } of [CSSStyleSheet, CSSGroupingRule, CSSStyleRule])
    wrap(prototype, "deleteRule", editRule);
  wrap(CSSStyleSheet.prototype, "removeRule", editRule);
  if (window.CSSNestedDeclarations) wrapProperty(CSSNestedDeclarations.prototype, "style", "get", editRule);
  return () => rulesEdited;
}
