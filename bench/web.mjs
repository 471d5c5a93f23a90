// Times the page in headless Chromium: node bench/web.mjs BINARY REPOSITORY [MODE=QUERY…]
// Run `npm ci` in tests/outside/web first.

import { setTimeout as pause } from "node:timers/promises";
import { start } from "../tests/outside/web/support.mjs";
import { report } from "./report.mjs";

const LOADS = 10;
const KEY_GAP_MS = 100;
const DEFAULT_QUERIES = {
  regex: ["mutex_lock", "return err", "struct \\w+_ops", "timeout"],
  files: ["ext4inode", "readme", "srcmain", "testconfig"],
  symbols: ["alloc_page", "parse", "read_file", "request"],
  ranked: ["allocate memory for a buffer", "retry after timeout"],
};

const [binary, repo, ...chosen] = process.argv.slice(2);
if (!repo) {
  console.error("usage: node bench/web.mjs BINARY REPOSITORY [MODE=QUERY…]");
  process.exit(2);
}
const queries = chosen.length > 0 ? {} : DEFAULT_QUERIES;
for (const [mode, ...text] of chosen.map((choice) => choice.split("="))) (queries[mode] ??= []).push(text.join("="));

/** Runs in the page. A task that is queued from an animation frame runs once that frame is painted. */
function installProbes() {
  window.paintedWhen = (condition) =>
    new Promise((resolve) => {
      const observer = new MutationObserver(() => {
        if (!condition()) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
      });
      observer.observe(document, { subtree: true, attributeFilter: ["data-connection", "data-answered"] });
    });
  window.usableAt = window.paintedWhen(() => document.body?.dataset.connection === "live");
  addEventListener("keydown", (event) => (window.keyAt = event.timeStamp), true);
}

async function timeLoads({ context, page, base, root }) {
  const devtools = await context.newCDPSession(page);
  const times = [];
  for (let load = 0; load < LOADS; load++) {
    await page.goto("about:blank");
    await devtools.send("Network.clearBrowserCache");
    await page.goto(`${base}/#${new URLSearchParams({ view: "search", repo: root })}`);
    times.push(await page.evaluate(() => window.usableAt));
  }
  return times;
}

async function timeTyping(page, mode, text) {
  await page.locator("#query").fill("");
  const times = [];
  for (let length = 1; length <= text.length; length++) {
    await pause(KEY_GAP_MS);
    await page.evaluate((wanted) => {
      window.answeredAt = window.paintedWhen(() => document.querySelector(".search").dataset.answered === wanted);
    }, `${mode}:${text.slice(0, length)}`);
    await page.keyboard.press(text[length - 1]);
    const time = await page.evaluate(async () => (await window.answeredAt) - window.keyAt);
    // A regex that is half typed is refused at once, which would flatter the figures.
    if ((await page.locator(".remarks .error").count()) === 0) times.push(time);
  }
  return times;
}

async function awaitIndex({ tgrepd }, mode) {
  const tool = { symbols: "search_symbols", ranked: "search_code" }[mode];
  if (!tool) return;
  const isBuilding = async () => JSON.parse(await tgrepd(["call", tool, '{"query": "main"}', "--json"])).building;
  while (await isBuilding()) await pause(1000);
}

const session = await start({ binary, repo, webgl: false });
try {
  const { page, context, tgrepd } = session;
  await tgrepd(["index"]);
  await context.addInitScript(installProbes);
  report("usable", await timeLoads(session));
  for (const [mode, texts] of Object.entries(queries)) {
    await awaitIndex(session, mode);
    await page.locator(`.search-modes button[value=${mode}]`).click();
    const times = [];
    for (const text of texts) times.push(...(await timeTyping(page, mode, text)));
    report(mode, times);
  }
} finally {
  await session.stop();
}
