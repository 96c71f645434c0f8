// What the browser scripts share: the fleet that tests/console/browser.rs has set up, and a visitor to it.

import assert from "node:assert/strict";
import { createInterface } from "node:readline";

import axe from "axe-core";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

/** @type {{url: string, token: string, repair: number, run: string, markup: string, reasoning: string, pictures: string,
 *   pullRequest: {title: string, body: string}}} */
export const stage = JSON.parse(process.argv[2] ?? "");

export const DESKTOP = { viewport: { width: 1440, height: 900 } };
export const PHONE = { viewport: { width: 375, height: 760 }, isMobile: true, hasTouch: true };

const input = createInterface({ input: process.stdin });
const answers = input[Symbol.asyncIterator]();
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });

/**
 * Has the fleet do something, and returns its answer.
 * @param {"hold" | "release" | "kill" | "alert"} what
 * @param {string} subject
 */
export async function cue(what, subject) {
  process.stdout.write(`${what} ${subject}\n`);
  return JSON.parse((await answers.next()).value);
}

export async function close() {
  input.close();
  await browser.close();
}

/**
 * Signs in, by keyboard, on the way to a page. `faults` gathers console errors and requests to anywhere else.
 * @param {import("playwright-core").BrowserContextOptions} device
 * @param {string} path
 */
export async function visit(device, path) {
  const page = await browser.newPage({ baseURL: stage.url, ...device });
  /** @type {string[]} */
  const faults = [];
  page.setDefaultTimeout(90_000);
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => request.url().startsWith(stage.url) || faults.push(request.url()));
  page.on("dialog", (dialog) => (dialog.type() === "confirm" ? dialog.accept() : faults.push(dialog.message())));
  await page.goto(path);
  await page.locator("[name=token]:focus").fill(stage.token);
  await page.keyboard.press("Enter");
  await page.waitForURL(stage.url + path);
  return { page, faults };
}

/**
 * No serious finding of axe's, no sideways scrolling, and no markup that became an element.
 * @param {Page} page
 */
export async function inspect(page) {
  if (await page.evaluate("typeof axe === 'undefined'")) await page.evaluate(axe.source);
  /** @type {import("axe-core").AxeResults} */
  const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'], preload: false })");
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  const findings = serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
  assert.deepEqual(findings, [], page.url());
  const width = await page.evaluate(() => document.documentElement.scrollWidth);
  assert.equal(width, page.viewportSize()?.width, `${page.url()} is too wide`);
  assert.equal(await page.locator("[id^=injected], main img, a[href^=javascript]").count(), 0, page.url());
}
