// Takes the pictures of docs/images.

import { DESKTOP, PHONE, close, cue, stage, visit } from "./stage.mjs";

/** @type {[string, string, import("playwright-core").BrowserContextOptions][]} */
const PICTURES = [
  ["board", "/ui", { viewport: { width: 1440, height: 820 } }],
  ["repair", `/ui/repairs/${stage.repair}`, { viewport: { width: 1440, height: 1080 } }],
  ["run", `/ui/runs/${encodeURIComponent(stage.run)}`, { ...DESKTOP, colorScheme: "dark" }],
  ["fleet", "/ui/fleet", DESKTOP],
  ["approvals-phone", "/ui/approvals", { ...PHONE, deviceScaleFactor: 2 }],
  ["board-phone-zh", "/ui", { ...PHONE, deviceScaleFactor: 2, locale: "zh-CN", colorScheme: "dark" }],
];

/** The fake forge has no pages, so its pull request is shown as plain Markdown. */
const PULL_REQUEST_STYLE = `
  body { font: 15px/1.5 sans-serif; color: #1f2328; margin: 24px; }
  h1 { font-size: 26px; font-weight: normal; margin: 0 0 16px; }
  h2 { font-size: 18px; margin: 16px 0 8px; }
  main { border: 1px solid #d1d9e0; border-radius: 6px; padding: 0 16px; }
  code, pre { background: #f0f2f4; border-radius: 4px; font-size: 13px; padding: 2px 4px; white-space: pre-wrap; }
  table { border-collapse: collapse; margin: 12px 0; }
  td, th { border: 1px solid #d1d9e0; padding: 4px 12px; }`;

try {
  await cue("kill", "payments-retry");
  await cue("hold", "search-ranking");
  for (const [name, path, device] of PICTURES) {
    const { page } = await visit(device, path);
    if (name === "fleet") await page.locator("figure[data-chart=throughput] rect").first().waitFor();
    await page.screenshot({ path: `${stage.pictures}/${name}.png` });
  }
  const { page } = await visit({ viewport: { width: 860, height: 400 }, bypassCSP: true }, "/ui");
  const { title, body } = stage.pullRequest;
  await page.goto("about:blank");
  await page.setContent(`<style>${PULL_REQUEST_STYLE}</style><h1>${title}</h1><main>${body}</main>`);
  await page.screenshot({ path: `${stage.pictures}/pull-request.png`, fullPage: true });
} finally {
  await close();
}
