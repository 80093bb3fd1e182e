// Collects what a trace keeps of an element.
import { elementAt, labelsOf, parentOf } from "../dom/flat_tree.js";
import { store } from "../dom/store.js";
import { valueOf } from "../semantics/editors.js";
import { isSecret } from "../semantics/states.js";
import { mask } from "../text/mask.js";
import { locatorOf, selectorOfLike } from "./locator.js";
import { playwrightName, labelTexts, roleOf } from "./roles.js";

/** Collapses white space, masks secrets, and cuts a text to 200 characters.
 * @param {string | null | undefined} text */
const shortText = (text) => mask((text ?? "").replace(/\s+/g, " ").trim()).slice(0, 200);

/** Returns the label of a checkbox or radio button that has been styled away, since Playwright would not
 * press the input itself. Any other element is returned as it is. @param {Element} el */
function standInFor(el) {
  if (!(el instanceof HTMLInputElement) || !/^(?:checkbox|radio)$/.test(el.type)) return el;
  const { x, y, width, height } = el.getBoundingClientRect();
  const hit = elementAt({ x: x + width / 2, y: y + height / 2 });
  const isPressable =
    width > 2 && el.checkVisibility({ visibilityProperty: true }) && (hit === el || (!hit && x >= 0));
  return (!isPressable && labelsOf(el).find((label) => label.checkVisibility())) || el;
}

/** Returns an element's locator and the facts that a trace keeps of it. No page, however odd, may fail a step
 * by way of its trace, so an error gives an empty identity. @param {Element} el
 * @param {Element} pressed the part of it that a script must press @returns {Api.Identity} */
export function identityOf(el, pressed = el) {
  try {
    return computeIdentity(el, pressed);
  } catch {
    return { calls: [], part: [], fragile: true, secret: isSecret(el), facts: {} };
  }
}

/** Does the work of `identityOf`, and may throw. @param {Element} el @param {Element} pressed */
function computeIdentity(el, pressed) {
  const hosts = [];
  for (let root = el.getRootNode(); root instanceof ShadowRoot; root = root.host.getRootNode()) {
    hosts.unshift(root.host.localName);
  }
  const role = roleOf(el);
  const entry = store.entryOf.get(el);
  const { getAttribute } = Element.prototype;
  const isField = el.matches("input, textarea") || entry?.kind === "editor";
  return {
    ...locatorOf(standInFor(el)),
    part: pressed === el ? [] : locatorOf(pressed).calls,
    secret: isSecret(el),
    facts: {
      kind: entry?.kind ?? "",
      tag: `${el.localName}`,
      role,
      name: shortText((role && parentOf(el) && playwrightName(el, role)) || entry?.name),
      label: shortText(labelTexts(el)[0]),
      id: shortText(getAttribute.call(el, "id")),
      test_id: shortText(getAttribute.call(el, "data-testid")),
      shadow_hosts: hosts,
      row: shortText(entry?.identity.row?.text),
      row_css: selectorOfLike(entry?.identity.row?.ref.deref()),
      had_text: isField && !!valueOf(el),
    },
  };
}
