// Works out what kind of control or group an element is, from its tag and its role.

/** @type {Record<string, string | undefined>} */
const CONTROL_ROLES = Object.assign(Object.create(null), {
  button: "button",
  link: "a",
  "doc-noteref": "a",
  "doc-backlink": "a",
  checkbox: "checkbox",
  menuitemcheckbox: "checkbox",
  radio: "radio",
  menuitemradio: "radio",
  switch: "switch",
  tab: "tab",
  menuitem: "menuitem",
  option: "option",
  treeitem: "treeitem",
  combobox: "combobox",
  textbox: "input",
  searchbox: "input",
  slider: "slider",
  spinbutton: "number",
});

/** @type {Record<string, string | undefined>} */
const GROUPS = Object.assign(Object.create(null), {
  nav: "nav",
  navigation: "nav",
  table: "table",
  grid: "table",
  treegrid: "table",
  dialog: "dialog",
  alertdialog: "dialog",
  ul: "list",
  ol: "list",
  list: "list",
  listbox: "listbox",
  tree: "list",
  feed: "list",
  form: "form",
  section: "region",
  region: "region",
  group: "region",
  radiogroup: "region",
  tabpanel: "region",
  aside: "region",
});

/** Inputs that ignore typed text, so their value is set directly. */
export const PICKERS = new Set(["date", "time", "datetime-local", "month", "week", "color", "range"]);
/** Kinds that take a value, other than a tick. */
export const FIELDS = new Set([
  ...PICKERS,
  ..."input textarea password combobox number editor select file slider".split(" "),
]);
/** Elements whose content the walk does not enter. */
export const OPAQUE = new Set(["iframe", "video", "audio", "canvas"]);
export const TOGGLES = new Set(["checkbox", "radio", "switch"]);
/** Code editors that keep the focus in a hidden field and draw the text themselves. */
export const DRAWN_EDITOR = /(?:^| )(?:CodeMirror|monaco-editor|ace_editor)(?: |$)/;
export const INTERACTIVE =
  "a[href], button, input, select, textarea, summary, iframe, [contenteditable=true], [contenteditable=''], " +
  Object.keys(CONTROL_ROLES)
    .map((role) => `[role=${role}]`)
    .join(", ");

/** Kinds that contain other lines of the page. */
export const CONTAINERS = new Set("nav table dialog pane form region listbox iframe".split(" "));

/** Returns whether an <embed> shows a document. It does not say whether it has a frame, so its type or URL
 * decides. @param {Element} el */
function embedsDocument(el) {
  const { type, src } = /** @type {HTMLEmbedElement} */ (el);
  const media = type
    ? /^(?:image\/(?!svg)|audio|video)|flash/.test(type)
    : /\.(?:png|jpe?g|gif|webp|swf)(?:$|\?)/i.test(src);
  return !!src && !media;
}

/** Returns the kind of control that an <input> is, from its type and its role.
 * @param {HTMLInputElement} input @param {string} role */
function inputKind(input, role) {
  const { type } = input;
  if (/^(?:button|submit|reset|image)$/.test(type)) return TOGGLES.has(role) ? role : "button";
  if (type === "checkbox" && role === "switch") return role;
  if (PICKERS.has(type) || /^(?:checkbox|radio|file|password)$/.test(type)) return type;
  return role === "combobox" || input.hasAttribute("list") ? "combobox" : "input";
}

/** Returns the kind of control that an element's tag or role declares, or "".
 * @param {Element} el @param {string} tag @param {string} role */
export function declaredKind(el, tag, role) {
  switch (tag) {
    case "input":
      return inputKind(/** @type {HTMLInputElement} */ (el), role);
    case "select":
    case "textarea":
    case "iframe":
      return tag;
    case "frame":
      return "iframe";
    case "object":
      return /** @type {HTMLObjectElement} */ (el).contentWindow ? "iframe" : "";
    case "embed":
      return embedsDocument(el) ? "iframe" : "";
    case "video":
    case "audio":
      return el.hasAttribute("controls") ? tag : "";
    case "a":
    case "area":
      return CONTROL_ROLES[role] ?? (el.hasAttribute("href") || el.hasAttribute("xlink:href") ? "a" : "");
    case "button":
    case "summary":
      return CONTROL_ROLES[role] ?? "button";
    default:
      return role && (CONTROL_ROLES[role] ?? "");
  }
}

/** Returns the kind of group that a role or a tag makes, or "". @param {string} tag @param {string} role */
export function groupKind(tag, role) {
  return GROUPS[role || tag] ?? "";
}

/** Returns whether a control's content is its value, and so is neither its name nor lines of the page.
 * @param {string} tag @param {string} kind */
export function isField(tag, kind) {
  return tag === "input" || tag === "select" || tag === "textarea" || kind === "editor";
}

/** Returns the adjacent siblings that have the same tag and first class as `el`. @param {Element} el */
export function likeSiblings(el) {
  return [el.previousElementSibling, el.nextElementSibling].filter(
    /** @returns {sibling is Element} */
    (sibling) => sibling?.localName === el.localName && sibling.classList[0] === el.classList[0],
  );
}
