// Times the atlas on a graph of 500 symbols: TGREPD=BINARY node bench/atlas.mjs [REPOSITORY [SYMBOL]]
// Chromium draws in software here, so a GPU does better.

import { start } from "../tests/outside/web/support.mjs";
import { report } from "./report.mjs";

const [repo, named] = process.argv.slice(2);
const FRAMES = 90;
const KEY_PRESSES = 30;

/** Runs in the page. Records when the first labels are drawn, and the script time of each frame. */
function instrument() {
  new MutationObserver((_, observer) => {
    if (!document.querySelector(".atlas-label")) return;
    window.firstFrame = performance.now();
    observer.disconnect();
  }).observe(document, { childList: true, subtree: true });

  window.scriptTimes = [];
  window.nextFrame = window.requestAnimationFrame.bind(window);
  window.requestAnimationFrame = (callback) =>
    window.nextFrame((time) => {
      const began = performance.now();
      callback(time);
      window.scriptTimes.push(performance.now() - began);
    });

  window.latencies = [];
  addEventListener(
    "keydown",
    ({ timeStamp, isTrusted }) => {
      // The frame that answers the key has been handed over when the one after it begins.
      if (isTrusted) window.nextFrame(() => window.nextFrame(() => window.latencies.push(performance.now() - timeStamp)));
    },
    { capture: true },
  );
}

/** Runs in the page. */
async function orbit(frames) {
  const intervals = [];
  window.scriptTimes = [];
  let last = await new Promise(window.nextFrame);
  while (intervals.length < frames) {
    document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight", shiftKey: true }));
    const now = await new Promise(window.nextFrame);
    intervals.push(now - last);
    last = now;
  }
  return { intervals, scriptTimes: window.scriptTimes };
}

const { page, base, root, tgrepd, stop } = await start({ repo });
try {
  const { hubs } = JSON.parse(await tgrepd(["overview", "--json"]));
  const symbol = named ?? hubs[0].symbol.id;
  const edges = "calls,constructs,references,contains";
  await page.addInitScript(instrument);
  await page.goto("about:blank");
  await page.goto(`${base}/#${new URLSearchParams({ view: "atlas", repo: root, symbol, depth: 3, edges })}`);
  await page.locator(".atlas-groups button").first().waitFor();
  const stillness = () => page.locator("[data-motion=still]").waitFor();
  await stillness();
  console.log(`${symbol}: ${await page.locator(".atlas-counts").textContent()}`);
  console.log(`From the link to the first frame: ${(await page.evaluate(() => window.firstFrame)).toFixed(0)} ms`);
  report("Script per frame, laying out", await page.evaluate(() => window.scriptTimes));

  await page.locator(".atlas-surface").focus();
  const { intervals, scriptTimes } = await page.evaluate(orbit, FRAMES);
  report("Script per frame, orbiting", scriptTimes);
  report("Frame time, orbiting", intervals);

  for (let press = 1; press <= KEY_PRESSES; press += 1) {
    await stillness();
    await page.keyboard.press(press % 2 ? "+" : "-");
    await page.waitForFunction((count) => window.latencies.length === count, press);
  }
  report("From a key to its frame", await page.evaluate(() => window.latencies));
} finally {
  await stop();
}
