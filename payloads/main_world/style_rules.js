// A script that holds a rule's style can change it at any time, and no observer hears of that.

/** Gives a function that says whether a script may have changed a rule.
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
  // One that takes another's place leaves the count of rules as it was.
  for (const { prototype } of [CSSStyleSheet, CSSGroupingRule, CSSStyleRule])
    wrap(prototype, "deleteRule", editRule);
  wrap(CSSStyleSheet.prototype, "removeRule", editRule);
  wrapProperty(MediaList.prototype, "mediaText", "set", editRule);
  for (const name of ["appendMedium", "deleteMedium"]) wrap(MediaList.prototype, name, editRule);
  if (window.CSSNestedDeclarations) wrapProperty(CSSNestedDeclarations.prototype, "style", "get", editRule);
  return () => rulesEdited;
}
