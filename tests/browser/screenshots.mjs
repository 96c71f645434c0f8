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

try {
  await cue("kill", "payments-retry");
  await cue("hold", "search-ranking");
  for (const [name, path, device] of PICTURES) {
    const { page } = await visit(device, path);
    if (name === "fleet") await page.locator("figure[data-chart=throughput] rect").first().waitFor();
    await page.screenshot({ path: `${stage.pictures}/${name}.png` });
  }
} finally {
  await close();
}
