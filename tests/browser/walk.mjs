// Walks through the console on a desktop, in English and light, and on a phone, in Chinese and dark.

import assert from "node:assert/strict";

import { DESKTOP, PHONE, close, cue, inspect, stage, visit } from "./stage.mjs";

/** @typedef {import("./stage.mjs").Page} Page */

/**
 * @param {Page} page
 * @param {string} selector
 * @param {string} text
 */
const sees = (page, selector, text) => page.locator(selector, { hasText: text }).first().waitFor({ state: "attached" });

/**
 * Waits for a live update, without waiting out the page's pace: coming back to a tab fetches it at once.
 * @param {Page} page
 * @param {string} selector
 */
async function updates(page, selector) {
  const arrived = page.locator(selector).first().waitFor({ state: "attached" });
  const look = () => page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  while (await Promise.race([arrived, page.waitForTimeout(150).then(() => true)])) {
    // No request carries the address's fragment, and a page whose work has ended asks for nothing more.
    const answered = page.waitForResponse(page.url().replace(/#.*/, "")).catch(() => undefined);
    await look();
    await Promise.race([arrived, answered]);
  }
}

/**
 * @param {Page} page
 * @param {string} name
 */
async function watchRepair(page, name) {
  const branch = `${name}<b/id=injected>`;
  const id = await cue("hold", branch);
  await updates(page, `#column-in_flight #card-${id}`);
  await page.locator(`#card-${id} a`).click();
  await page.locator("#call-1-1 summary").click();
  await page.evaluate(() => Object.assign(window, { sameDocument: true }));
  await cue("release", branch);
  // By the page's own pace.
  await page.locator("#verdict[data-state=published]").waitFor();
  assert.ok(await page.evaluate("sameDocument"));
  assert.equal(await page.locator("#call-1-1[open] summary:focus").count(), 1);
  await sees(page, "h1", branch);
  for (const part of ["#failure pre", "#diff .added", "#call-1-1 pre", "#turn-1 .said", "#account"]) {
    await sees(page, part, stage.markup);
  }
  assert.deepEqual(await page.locator("#proof .badge").allTextContents(), ["exit 1", "exit 0"]);
  assert.ok(!(await page.content()).includes(stage.reasoning));
  await inspect(page);
}

/**
 * @param {Page} page
 * @param {string} name
 */
async function approve(page, name) {
  await page.locator(".sections [href='/ui/approvals']").click();
  await cue("alert", `restart ${name} ${stage.markup}`);
  await updates(page, `.procedure:has-text("echo ${name}")`);
  const procedure = page.locator(".procedure", { hasText: `echo ${name}` });
  await sees(page, ".procedure h3", stage.markup);
  await procedure.locator("[name=note]").fill(name);

  // Another arrives while the note is being typed.
  const scrolled = await page.evaluate("scrollY");
  await cue("alert", `wipe for ${name}`);
  await updates(page, `.procedure:has-text("wipe for ${name}")`);
  assert.equal(await procedure.locator("[name=note]:focus").inputValue(), name);
  assert.equal(await page.evaluate("scrollY"), scrolled);
  // Enter in the note decides nothing.
  await page.keyboard.press("Enter");
  await inspect(page);

  await procedure.locator(".primary").click();
  await procedure.waitFor({ state: "detached" });
  await page.locator("#said a").click();
  await page.waitForURL("**/ui/runs/*");
  await updates(page, ".procedure[data-state=executed]");
  await sees(page, ".procedure header", "on-call");
  await sees(page, "[id^=report-] .prose", stage.markup);
  await inspect(page);

  await page.goto(`/ui/runs/${encodeURIComponent(await cue("alert", `unlisted for ${name}`))}`);
  await updates(page, ".procedure[data-state=advice]");
  await sees(page, ".procedure .notice", "PITCREW_REMEDIATION_ALLOWLIST");
}

/**
 * @param {Page} page
 * @param {string} name
 */
async function retry(page, name) {
  const id = await cue("kill", `dead${name}`);
  await page.locator(".sections [href='/ui/fleet']").click();
  await inspect(page);
  await page.locator(`#dead #job-${id} [formaction$=retry]`).click();
  await page.locator("#dead").waitFor({ state: "detached" });
  await page.goto(`/ui/repairs/${id}`);
  await updates(page, "#verdict[data-state=published]");
}

/**
 * Clicks twice at one place, the second time after the page has answered the first.
 * @param {Page} page
 */
async function doubleClick(page) {
  await page.goto("/ui/fleet");
  const button = page.locator("#queue-sweep button");
  /** @type {string[]} */
  const posts = [];
  page.on("request", (request) => request.method() === "POST" && posts.push(request.url().replace(/.*\//, "")));
  await button.click();
  await sees(page, "#queue-sweep button", "Resume");
  await button.hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  // A finger's second tap does not say that it is one, so only its time tells. That stands still until the reload.
  await page.evaluate((now) => {
    Date.now = () => now;
  }, Date.now());
  await button.press("Enter");
  await button.evaluate(async (pressed) => {
    const tap = () => pressed.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, detail: 1 }));
    while (pressed.textContent !== "Pause" || pressed.closest("[data-busy]")) {
      tap();
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
    tap();
  });
  await page.reload();
  assert.deepEqual(posts, ["pause", "resume"]);
}

/** @param {Page} page */
async function askAndTeach(page) {
  await page.getByRole("link", { name: "Ask", exact: true }).click();
  await page.getByLabel("Question").fill("Why was checkout slow?");
  await page.keyboard.press("Control+Enter");
  await page.waitForURL("**/ui/runs/*");
  await updates(page, "#verdict[data-state=done]");
  await page.getByLabel("Follow up").fill("And now?");
  await page.getByRole("button", { name: "Useful", exact: true }).click();
  await sees(page, "#ruling", "on-call");
  await page.getByRole("button", { name: "Send" }).click();
  await sees(page, ".asked", "And now?");
  assert.equal(await page.getByLabel("Follow up").inputValue(), "");

  await page.goto("/ui/knowledge/role");
  await page.getByLabel("Name").fill("network");
  await page.getByLabel("Text").fill("---\ndescription: Knows DNS\n");
  await page.getByRole("button", { name: "Save" }).click();
  await sees(page, "#editor output", "front matter is not closed");
  await page.getByLabel("Text").fill("---\ndescription: Knows DNS\n---\n</textarea> Look at resolvers.");
  await page.getByRole("button", { name: "Save" }).click();
  await sees(page, ".documents [aria-current]", "Knows DNS");
  assert.match(await page.getByLabel("Text").inputValue(), /^---\n.*<\/textarea> Look/s);
  await inspect(page);
  await page.getByRole("button", { name: "Delete" }).click();
  await sees(page, ".documents [aria-current]", "New role");

  await page.goto("/ui/approvals");
  await page.getByRole("button", { name: "Remember" }).click();
  await sees(page, "#said", "It is in the memory.");
  await page.goto("/ui/knowledge/memory");
  assert.match(await page.getByLabel("Text").inputValue(), /^- The exporter skips/);

  // Somebody else saves while this text is being edited.
  await page.getByLabel("Text").fill("- Mine");
  assert.ok(await page.evaluate(() => !window.dispatchEvent(new Event("beforeunload", { cancelable: true }))));
  await page.evaluate(() => fetch("/v1/memory", { method: "PUT", body: JSON.stringify({ content: "- Theirs" }) }));
  await page.getByRole("button", { name: "Save" }).click();
  await sees(page, "#conflict:not([hidden]) pre", "- Theirs");
  assert.equal(await page.getByLabel("Text").inputValue(), "- Mine");
  await page.getByLabel("Text").press("Control+Enter");
  await sees(page, "#said", "Saved.");
  await page.locator("#earlier summary").click();
  await page.locator("#earlier a").nth(1).click();
  await sees(page, "#editor .notice", "Save it to restore it");
  assert.match(await page.getByLabel("Text").inputValue(), /^- The exporter skips/);
  await inspect(page);

  await page.goto("/ui/approvals");
  const ruled = await page.locator("#unruled li").first().getAttribute("id");
  await page.locator(`#${ruled} [value=useless]`).press("Enter");
  await page.locator(`#${ruled}`).waitFor({ state: "detached" });
  assert.equal(await page.locator("#unruled li a:focus").count(), 1);
}

/** @param {Page} page */
async function checkRepository(page) {
  await page.locator(".sections [href='/ui/repositories']").click();
  await page.locator("#repositories a", { hasText: "acme/shop" }).waitFor();
  await inspect(page);
  await page.locator("#repositories a", { hasText: "acme/shop" }).click();
  await Promise.all([page.waitForResponse("**/v1/repositories/check*"), page.locator("#verdict button").click()]);
  await updates(page, "#checked [data-state=passed]");
  await inspect(page);
  await page.locator(".head [href^='/ui/insights']").click();
  await page.locator("[data-chart=failures] rect").first().waitFor();
  await inspect(page);
}

try {
  const desktop = await visit(DESKTOP, "/ui?kind=repair");
  const phone = await visit({ ...PHONE, locale: "zh-CN", colorScheme: "dark" }, "/ui");
  await sees(phone.page, "h1", "看板");
  for (const [name, { page }] of Object.entries({ desktop, phone })) {
    await inspect(page);
    await watchRepair(page, name);
    await approve(page, name);
    await retry(page, name);
    await checkRepository(page);
  }
  assert.deepEqual([...desktop.faults, ...phone.faults], []);

  const rest = async () => {
    for (const path of ["/ui?q=acme", "/ui/deliveries", "/ui/jobs?kind=run", "/ui/spend", "/ui/audit", "/ui/help"]) {
      await phone.page.goto(path);
      await inspect(phone.page);
    }
    await phone.page.goto(`/ui/repairs/${stage.repair}`);
    const lostWidth = await phone.page.locator("#diff .path").evaluate((path) => {
      path.textContent = `${"a_long_folder_name/".repeat(6)}cart.py`;
      return path.scrollWidth - path.clientWidth;
    });
    assert.equal(lostWidth, 0);
    await sees(phone.page, "#timeline", "接手的工作进程");
    await phone.page.locator("#menu summary").click();
    await phone.page.getByRole("button", { name: "English" }).click();
    await sees(phone.page, "#timeline", "Resumed by");
    await phone.page.locator("#menu summary").click();
    await phone.page.getByRole("button", { name: "Sign out" }).click();
    await sees(phone.page, "h1", "Sign in");
    await inspect(phone.page);
  };
  await doubleClick(desktop.page);
  await Promise.all([askAndTeach(desktop.page), rest()]);
  // The browser itself logs the refusals that were provoked.
  assert.deepEqual([...desktop.faults, ...phone.faults].map((fault) => /status of (\d+)/.exec(fault)?.[1]), ["400", "409"]);
} finally {
  await close();
}
