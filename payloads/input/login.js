// Finds the fields of login and sign-up forms, and enters a secret only if the intended field has the focus.
import { focusedElement, matches } from "../dom/flat_tree.js";
import { store } from "../dom/store.js";
import { mention } from "../snapshot/mention.js";
import { controlsIn } from "../text/parts.js";
import { readPage } from "../walk/page.js";

const TEXT_INPUT_TYPE = /^(?:text|email|tel|number|password)$/;
const USER = /user|login|identifier|account/i;
const EMAIL = /e-?mail/i;
const UNRELATED_FIELD =
  /search|newsletter|subscri|invit|captcha|promo|coupon|postal|zip|country|gift|referr/i;
const CODE =
  /one.?time|(?<![a-z])t?otp|2fa|mfa|two.?factor|authenticator|(?:verification|authentication).?code/i;
// A field with these words wants a code that does not come from an authenticator.
const SENT_CODE = /sms|e-?mail|backup|recovery/i;
const OLD_PASSWORD = /current|(?<![a-z])old|existing/i;
const LOG_IN = /\b(?:log|sign).?[io]n\b/i;
const SIGN_UP = /sign.?up|register|create|join/i;
const NEXT_BUTTON = /^\W*(?:next|continue|verify|submit|confirm)\b/i;
const OTHER_BUTTON = /\b(?:with|using|via|forgot|show|cancel|back|resend|another|help)\b/i;
const CODE_BOX_COUNT = { min: 6, max: 8 };

/** @typedef {{el: HTMLInputElement, hints: string}} Field */
/** @typedef {{fields: Field[], controls: Control[]}} Form */

/** Groups controls by form, and picks out each form's editable text fields. Fields that are in no form count
 * as one form.
 * @param {Control[]} controls @returns {Form[]} */
function formsOf(controls) {
  const groups = Map.groupBy(controls, ({ el }) => /** @type {HTMLInputElement} */ (el).form ?? null);
  return [...groups.values()].map((own) => ({
    // Only native controls have a `form` property, so a control that has no form is offered to every form.
    controls: controls.filter(
      (control) =>
        own.includes(control) ||
        !("form" in control.el) ||
        !(/** @type {HTMLInputElement} */ (control.el).form),
    ),
    fields: own.flatMap(({ el, name }) => {
      if (!(el instanceof HTMLInputElement && TEXT_INPUT_TYPE.test(el.type))) return [];
      const hints = [el.getAttribute("autocomplete"), el.name, el.id, el.placeholder, name].join(" ");
      const isUnrelated = el.type !== "password" && UNRELATED_FIELD.test(hints);
      return isUnrelated || el.readOnly || matches(el, ":disabled") ? [] : [{ el, hints }];
    }),
  }));
}

/** @param {Field} field @param {string} token */
const hasAutocomplete = ({ el }, token) => matches(el, `[autocomplete~="${token}" i]`);

/** Returns the fields for an authenticator's one-time code: a single field, or a box for each digit.
 * @param {Field[]} fields */
function codeFieldsIn(fields) {
  const boxes = fields.filter(({ el }) => el.maxLength === 1);
  if (boxes.length >= CODE_BOX_COUNT.min && boxes.length <= CODE_BOX_COUNT.max) return boxes;
  const named = fields.filter(
    (field) =>
      !SENT_CODE.test(field.hints) &&
      (CODE.test(field.hints) ||
        (fields.length === 1 && field.el.type !== "password" && /\bcode\b/i.test(field.hints))),
  );
  return named.length >= CODE_BOX_COUNT.min && named.length <= CODE_BOX_COUNT.max ? named : named.slice(0, 1);
}

/** Returns the likeliest field for a username: by its `autocomplete`, by words such as "user", or else an
 * email field.
 * @param {Field[]} fields */
function usernameFieldIn(fields) {
  return (
    fields.find((field) => hasAutocomplete(field, "username")) ??
    fields.findLast(({ hints }) => USER.test(hints)) ??
    fields.find(({ el, hints }) => el.type === "email" || EMAIL.test(hints))
  );
}

/** Splits a form into its code fields, its password fields, the text fields before the passwords, and its
 * submit button.
 * @param {Form} form */
function partsOf({ fields, controls }) {
  const code = codeFieldsIn(fields);
  const rest = fields.filter((field) => !code.includes(field));
  const passwords = rest.filter(
    (field) =>
      field.el.type === "password" ||
      hasAutocomplete(field, "current-password") ||
      hasAutocomplete(field, "new-password"),
  );
  const texts = (passwords.length ? rest.slice(0, rest.indexOf(passwords[0])) : rest).filter(
    ({ el }) => el.type !== "number",
  );
  const last = (code.at(-1) ?? passwords.at(-1) ?? texts.at(-1))?.el;
  const buttons = controls
    .slice(controls.findIndex(({ el }) => el === last) + 1)
    .filter(
      ({ el, kind, name }) => (kind === "button" || matches(el, "[type=submit]")) && !OTHER_BUTTON.test(name),
    )
    .filter(
      ({ el }) => !last?.form || last.form === Reflect.get(el, "form") || el.closest("form") === last.form,
    );
  const submit =
    buttons.find(({ name }) => LOG_IN.test(name) || NEXT_BUTTON.test(name)) ??
    buttons.find(({ el }) => last?.form && Reflect.get(el, "type") === "submit");
  return { code, passwords, texts, submit };
}

/** Returns the snapshot number of a field or a control, or 0 if there is none.
 * @param {{el: Element} | undefined} found */
const numberOf = (found) => (found ? mention(found.el).element[0] : 0);

/** Returns a form's login fields, with a rank. The higher the rank, the more likely the form is a step of a
 * login, and 0 means that it is not. A single password field ranks 4, or 3 if it also looks like a new one. A
 * one-time code ranks 2, and a username alone 1.
 * @param {Form} form */
function rankAsLogin(form) {
  const { code, passwords, texts, submit } = partsOf(form);
  const [password] = passwords;
  const label = submit?.name ?? "";
  let user = usernameFieldIn(texts);
  let rank = 0;
  if (password) {
    const isNew = hasAutocomplete(password, "new-password") || SIGN_UP.test(label);
    if (passwords.length === 1 && (!isNew || LOG_IN.test(label))) rank = isNew ? 3 : 4;
    user ??= texts.at(-1);
  } else if (code.length) {
    rank = 2;
    user = undefined;
  } else if (user && texts.length === 1 && (LOG_IN.test(label) || !SIGN_UP.test(label))) {
    const named = USER.test(user.hints) && !submit;
    if (hasAutocomplete(user, "username") || named || LOG_IN.test(label) || /next|continue/i.test(label))
      rank = 1;
  }
  return { rank, user, current: password, fresh: /** @type {Field[]} */ ([]), code, submit };
}

/** Returns a form's fields for signing up or changing a password, with a rank that is 0 if it is no such
 * form. `fresh` are the fields for the new password, and `current` is the field for the old one.
 * @param {Form} form */
function rankAsSignUp(form) {
  const { passwords, texts, submit } = partsOf(form);
  // Of three password fields, the first is for the old password, and the others for the new one and its
  // repeat.
  const current = passwords.find(({ hints }) => OLD_PASSWORD.test(hints)) ?? passwords.at(-3);
  const fresh = passwords.filter((field) => field !== current);
  const isCertain = passwords.length > 1 || fresh.some((field) => hasAutocomplete(field, "new-password"));
  let rank = 0;
  if (fresh.length && isCertain) rank = 2;
  else if (fresh.length && !LOG_IN.test(submit?.name ?? "")) rank = 1;
  return { rank, user: usernameFieldIn(texts), current, fresh, code: [], submit: undefined };
}

/** Returns the document's likeliest login or sign-up form, and the numbers of its frames. A page cannot
 * redefine `origin` in this isolated world, and it is "null" in a sandbox.
 * @param {boolean} signUp */
export function findLogin(signUp) {
  const controls = controlsIn(readPage().lines);
  const [best] = formsOf(controls)
    .map((form) => (signUp ? rankAsSignUp(form) : rankAsLogin(form)))
    .filter(({ rank }) => rank)
    .toSorted((a, b) => b.rank - a.rank);
  return {
    frames: controls.filter(({ kind }) => kind === "iframe").map(numberOf),
    form: !best
      ? null
      : {
          origin: self.origin,
          rank: best.rank,
          user: numberOf(best.user),
          userHints: best.user?.hints ?? "",
          password: numberOf(best.current),
          fresh: best.fresh.map(numberOf),
          room: best.fresh[0]?.el.maxLength ?? -1,
          code: best.code.map(numberOf),
          submit: numberOf(best.submit),
        },
  };
}

/** Returns whether input would go to the numbered field, in a document of this origin. If it would, `text` is
 * entered in the same task, before the page can move anything. With `focus`, it first focuses the field and
 * selects its text.
 * @param {number} number @param {string} origin @param {boolean} focus @param {string} text */
export function enterIfFocused(number, origin, focus, text) {
  const field = store.entries.get(number)?.ref.deref();
  if (self.origin !== origin || !(field instanceof HTMLInputElement)) return false;
  if (focus) {
    field.focus();
    field.select();
  }
  const focused = focusedElement();
  // A page may render a field anew as it takes the focus.
  const successor =
    !field.isConnected &&
    focused instanceof HTMLInputElement &&
    focused.type === field.type &&
    focused.name === field.name;
  if (!document.hasFocus() || !(focused === field || successor)) return false;
  if (text) document.execCommand("insertText", false, text);
  return true;
}
