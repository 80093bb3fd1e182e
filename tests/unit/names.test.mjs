import "./helpers.mjs";
import assert from "node:assert/strict";
import test from "node:test";
import { fileWords, meaningfulWords } from "../../payloads/semantics/identifier_words.js";

test("an identifier gives the words that say what it is for", () => {
  assert.equal(meaningfulWords("btnAddToCart"), "add to cart");
  assert.equal(meaningfulWords("trash-icon-2"), "trash");
  assert.equal(meaningfulWords("svgIcon-root"), "");
});

test("a picture is named by its file, and not by its query or its data", () => {
  assert.equal(fileWords("/static/icons/shopping-cart.svg?v=large-blue"), "shopping cart");
  assert.equal(fileWords("/sprite.svg#search"), "search");
  assert.equal(fileWords("data:image/png;base64,abc"), "");
});
