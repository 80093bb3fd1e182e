import "@shoelace-style/shoelace/dist/themes/light.css";
import { setBasePath } from "@shoelace-style/shoelace";
import { FRUIT, set } from "./shared.js";

setBasePath("/npm/@shoelace-style/shoelace/dist");
const root = document.getElementById("root");
root.innerHTML = `
  <sl-input name="name" label="Name"></sl-input>
  <sl-checkbox name="news">Newsletter</sl-checkbox>
  <sl-radio-group name="plan" label="Plan" value="Free"><sl-radio value="Free">Free</sl-radio><sl-radio value="Team">Team</sl-radio></sl-radio-group>
  <sl-switch name="dark">Dark mode</sl-switch>
  <sl-select name="fruit" label="Fruit" placeholder="Pick one">${FRUIT.map((one) => `<sl-option value="${one}">${one}</sl-option>`).join("")}</sl-select>
  <sl-range name="volume" label="Volume" value="30"></sl-range>
  <sl-dropdown>
    <sl-button slot="trigger" caret>Actions</sl-button>
    <sl-menu><sl-menu-item value="Rename">Rename</sl-menu-item><sl-menu-item value="Archive">Archive</sl-menu-item></sl-menu>
  </sl-dropdown>
  <sl-button id="publish">Publish</sl-button>
  <sl-dialog label="Are you sure?"><sl-button id="confirm" slot="footer">Confirm</sl-button></sl-dialog>
  <sl-alert>It is live <sl-button id="undo">Undo</sl-button></sl-alert>
  <sl-details summary="Terms">Never shown while shut.</sl-details>
  <sl-tab-group><sl-tab slot="nav" panel="a">Lines</sl-tab><sl-tab slot="nav" panel="b">History</sl-tab>
    <sl-tab-panel name="a">Two lines</sl-tab-panel><sl-tab-panel name="b">Not yet shown</sl-tab-panel></sl-tab-group>
  <sl-tree><sl-tree-item expanded>Trees<sl-tree-item>Birch</sl-tree-item></sl-tree-item></sl-tree>`;

const [dialog, alert] = ["sl-dialog", "sl-alert"].map((tag) => root.querySelector(tag));
const onClick = (id, handler) => root.querySelector(`#${id}`).addEventListener("click", handler);
root.addEventListener("sl-input", ({ target }) => set(target.name)(target.checked ?? target.value));
root.addEventListener("sl-select", ({ detail }) => set("action")(detail.item.value));
onClick("publish", () => dialog.show());
onClick("confirm", () => (dialog.hide(), alert.toast()));
onClick("undo", () => (set("undone")(true), alert.hide()));
