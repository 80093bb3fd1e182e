// node playwright.mjs "$(session cdp-url)"        on a session that shows examples/shop.html
import { chromium } from "playwright-core";

// With its defaults, Playwright would take over the session's downloads and colour scheme.
const browser = await chromium.connectOverCDP(process.argv[2], { noDefaults: true });
const [page] = browser.contexts()[0].pages();
await page.getByLabel("Delivery").selectOption("Courier");
console.log(await page.title());
// This only disconnects.
await browser.close();
