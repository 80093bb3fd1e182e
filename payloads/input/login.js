// Finds the fields of login and sign-up forms, and lets a secret into no other.
import { focusedElement, matches } from "../dom/flat_tree.js";
import { store } from "../dom/store.js";
import { mention } from "../snapshot/mention.js";
import { controlsIn } from "../text/parts.js";
import { readPage } from "../walk/page.js";

const TYPED = /^(?:text|email|tel|number|password)$/;
const USER = /user|login|identifier|account/i;
const EMAIL = /e-?mail/i;
const ASIDE = /search|newsletter|subscri|invit|captcha|promo|coupon|postal|zip|country|gift|referr/i;
const CODE =
  /one.?time|(?<![a-z])t?otp|2fa|mfa|two.?factor|authenticator|(?:verification|authentication).?code/i;
const SENT_CODE = /sms|e-?mail|backup|recovery/i;
const OLD = /current|(?<![a-z])old|existing/i;
const LOG_IN = /\b(?:log|sign).?[io]n\b/i;
const SIGN_UP = /sign.?up|register|create|join/i;
const ONWARD = /^\W*(?:next|continue|verify|submit|confirm)\b/i;
const DETOUR = /\b(?:with|using|via|forgot|show|cancel|back|resend|another|help)\b/i;
const BOXES = { fewest: 6, most: 8 };

/** @typedef {{el: HTMLInputElement, hints: string}} Field */
/** @typedef {{fields: Field[], controls: Control[]}} Form */

/** Fields that are in no form count as one. @param {Control[]} controls @returns {Form[]} */
function formsOf(controls) {
  const groups = Map.groupBy(controls, ({ el }) => /** @type {HTMLInputElement} */ (el).form ?? null);
  return [...groups.values()].map((own) => ({
    // A form's button may be any element, and only real ones know their form.
    controls: controls.filter(
      (one) => own.includes(one) || !("form" in one.el) || !(/** @type {HTMLInputElement} */ (one.el).form),
    ),
    fields: own.flatMap(({ el, name }) => {
      if (!(el instanceof HTMLInputElement && TYPED.test(el.type))) return [];
      const hints = [el.getAttribute("autocomplete"), el.name, el.id, el.placeholder, name].join(" ");
      const aside = el.type !== "password" && ASIDE.test(hints);
      return aside || el.readOnly || matches(el, ":disabled") ? [] : [{ el, hints }];
    }),
  }));
}

/** @param {Field} field @param {string} token */
const declares = ({ el }, token) => matches(el, `[autocomplete~="${token}" i]`);

/** One field, or a box for each digit. @param {Field[]} fields */
function codeIn(fields) {
  const boxes = fields.filter(({ el }) => el.maxLength === 1);
  if (boxes.length >= BOXES.fewest && boxes.length <= BOXES.most) return boxes;
  const named = fields.filter(
    (field) =>
      !SENT_CODE.test(field.hints) &&
      (CODE.test(field.hints) ||
        (fields.length === 1 && field.el.type !== "password" && /\bcode\b/i.test(field.hints))),
  );
  return named.length >= BOXES.fewest && named.length <= BOXES.most ? named : named.slice(0, 1);
}

/** @param {Field[]} fields */
function userIn(fields) {
  return (
    fields.find((field) => declares(field, "username")) ??
    fields.findLast(({ hints }) => USER.test(hints)) ??
    fields.find(({ el, hints }) => el.type === "email" || EMAIL.test(hints))
  );
}

/** @param {Form} form */
function partsOf({ fields, controls }) {
  const code = codeIn(fields);
  const rest = fields.filter((field) => !code.includes(field));
  const passwords = rest.filter(
    (field) =>
      field.el.type === "password" || declares(field, "current-password") || declares(field, "new-password"),
  );
  const texts = (passwords.length ? rest.slice(0, rest.indexOf(passwords[0])) : rest).filter(
    ({ el }) => el.type !== "number",
  );
  const last = (code.at(-1) ?? passwords.at(-1) ?? texts.at(-1))?.el;
  const buttons = controls
    .slice(controls.findIndex(({ el }) => el === last) + 1)
    .filter(({ el, kind, name }) => (kind === "button" || matches(el, "[type=submit]")) && !DETOUR.test(name))
    .filter(
      ({ el }) => !last?.form || last.form === Reflect.get(el, "form") || el.closest("form") === last.form,
    );
  const submit =
    buttons.find(({ name }) => LOG_IN.test(name) || ONWARD.test(name)) ??
    buttons.find(({ el }) => last?.form && Reflect.get(el, "type") === "submit");
  return { code, passwords, texts, submit };
}

/** @param {{el: Element} | undefined} found */
const numberOf = (found) => (found ? mention(found.el).element[0] : 0);

/** The higher its rank, the surer it is to be a step of a login. @param {Form} form */
function asLogin(form) {
  const { code, passwords, texts, submit } = partsOf(form);
  const [password] = passwords;
  const label = submit?.name ?? "";
  let user = userIn(texts);
  let rank = 0;
  if (password) {
    const isNew = declares(password, "new-password") || SIGN_UP.test(label);
    if (passwords.length === 1 && (!isNew || LOG_IN.test(label))) rank = isNew ? 3 : 4;
    user ??= texts.at(-1);
  } else if (code.length) {
    [rank, user] = [2, undefined];
  } else if (user && texts.length === 1 && (LOG_IN.test(label) || !SIGN_UP.test(label))) {
    const named = USER.test(user.hints) && !submit;
    if (declares(user, "username") || named || LOG_IN.test(label) || /next|continue/i.test(label)) rank = 1;
  }
  return { rank, user, current: password, fresh: /** @type {Field[]} */ ([]), code, submit };
}

/** A sign-up form, or one that changes a password. @param {Form} form */
function asSignUp(form) {
  const { passwords, texts, submit } = partsOf(form);
  const current = passwords.find(({ hints }) => OLD.test(hints)) ?? passwords.at(-3);
  const fresh = passwords.filter((field) => field !== current);
  const sure = passwords.length > 1 || fresh.some((field) => declares(field, "new-password"));
  const rank = !fresh.length ? 0 : sure ? 2 : LOG_IN.test(submit?.name ?? "") ? 0 : 1;
  return { rank, user: userIn(texts), current, fresh, code: [], submit: undefined };
}

/** The document's likeliest form, and its frames. In this world a page cannot redefine `origin`,
 * which is "null" in a sandbox. @param {boolean} signUp */
export function findLogin(signUp) {
  const controls = controlsIn(readPage().lines);
  const [best] = formsOf(controls)
    .map((form) => (signUp ? asSignUp(form) : asLogin(form)))
    .filter(({ rank }) => rank)
    .toSorted((one, other) => other.rank - one.rank);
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

/** Says whether input would go to the field, in a document of this origin. If it would, `text` is
 * entered in the same task, before the page can move anything.
 * @param {number} number @param {string} origin @param {boolean} focus @param {string} text */
export function admit(number, origin, focus, text) {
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
