// node puppeteer.mjs "$(session cdp-url)"        on a session that shows examples/shop.html
import puppeteer from "puppeteer-core";

// With its default viewport, Puppeteer would resize the page.
const browser = await puppeteer.connect({ browserWSEndpoint: process.argv[2], defaultViewport: null });
const [page] = await browser.pages();
await page.locator("#customer").fill("Jo Ng");
console.log(await page.title());
// Not `close`, which would end the browser.
await browser.disconnect();
