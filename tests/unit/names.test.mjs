import "./helpers.mjs";
import assert from "node:assert/strict";
import test from "node:test";
import { classWords, fileWords, words } from "../../payloads/semantics/identifier_words.js";

test("an identifier gives the words that say what it is for", () => {
  assert.equal(words("btnAddToCart"), "add to cart");
  assert.equal(words("fa-solid fa-trash"), "trash");
  assert.equal(words("MuiSvgIcon-root"), "");
});

test("classes that say how a thing looks give no name", () => {
  for (const classes of [
    "flex px-2 hover:bg-red-500 w-[12px]",
    "d-flex ms-auto",
    "css-1x2y3z sc-bdVaJa",
    "pa2 db",
  ])
    assert.equal(classWords(classes.split(" ")), "", classes);
  assert.equal(classWords(["flex", "close-panel", "px-2"]), "close panel");
  assert.equal(classWords(["Toolbar_undo__a8F3k"]), "toolbar undo");
});

test("a picture is named by its file, and not by its query or its data", () => {
  assert.equal(fileWords("/static/icons/shopping-cart.svg?v=large-blue"), "shopping cart");
  assert.equal(fileWords("/sprite.svg#search"), "search");
  assert.equal(fileWords("data:image/png;base64,abc"), "");
});
