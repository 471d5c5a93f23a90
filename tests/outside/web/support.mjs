// Starts a private daemon and a signed-in Chromium.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { chromium } from "playwright-core";

const run = promisify(execFile);
const PROJECT = fileURLToPath(new URL("../../..", import.meta.url));
const PATIENCE_MS = 60_000;

// Chromium logs these by itself, for requests whose failure the page handles.
const HANDLED_REQUEST = /^Failed to load resource: (net::ERR_|the server responded with a status of 4)/;

function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found = ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => folders.map((folder) => join(folder, name)))
    .find((path) => existsSync(path));
  assert.ok(found, "chromium is not on PATH");
  return found;
}

/** Makes a Git work tree of `files`, an object from path to text. */
export async function makeRepository(root, files = {}) {
  mkdirSync(root, { recursive: true });
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  await run("git", ["init", "--quiet", root]);
  return root;
}

async function copyProject(root) {
  const { stdout } = await run("git", ["ls-files", "-z"], { cwd: PROJECT });
  for (const path of stdout.split("\0")) {
    const wanted = path && !path.startsWith("web/vendor/") && existsSync(join(PROJECT, path));
    if (wanted) cpSync(join(PROJECT, path), join(root, path));
  }
  return makeRepository(root);
}

/** Waits until `condition` gives something truthy, and returns that. */
export async function until(condition) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const value = await condition();
    if (value) return value;
    assert.ok(Date.now() < deadline, `never true: ${condition}`);
    await pause(25);
  }
}

function recordFaults(context, base, faults) {
  const isOurs = (page) => page?.url().startsWith(`${base}/`);
  context.on("weberror", (error) => faults.push(`uncaught: ${error.error().stack}`));
  context.on("console", (message) => {
    if (message.type() !== "error" || !isOurs(message.page())) return;
    const { url } = message.location();
    if (HANDLED_REQUEST.test(message.text()) && url.startsWith(`${base}/web/`)) return;
    faults.push(`console: ${message.text()} (${url})`);
  });
  context.on("request", (request) => {
    const url = request.url();
    const isOwn = url.startsWith(`${base}/`) || url.startsWith("data:");
    if (!isOwn && isOurs(request.frame().page())) faults.push(`request to ${url}`);
  });
  return context.addInitScript(() => {
    addEventListener("securitypolicyviolation", (event) => {
      console.error(`CSP violation: ${event.violatedDirective} ${event.blockedURI}`);
    });
  });
}

/**
 * `repo` defaults to a copy of this project. `tgrepd(args)` runs in it and gives standard output.
 * `stop` ends everything, and then fails on any console error, CSP violation or request to another origin.
 */
export async function start({ repo, binary = process.env.TGREPD, viewport = { width: 1440, height: 900 }, webgl = true } = {}) {
  assert.ok(binary, "set TGREPD to the binary");
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "tgrepd-web-")));
  const home = join(scratch, "home");
  const root = repo ? realpathSync(repo) : await copyProject(join(scratch, "tgrepd"));
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("TGREP"));
  const env = { ...Object.fromEntries(inherited), TGREPD_HOME: home };
  const tgrepd = async (args) => (await run(resolve(binary), args, { cwd: root, env })).stdout;

  const faults = [];
  let browser;
  async function stop() {
    try {
      await browser?.close();
    } finally {
      await tgrepd(["stop"]);
      rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
    }
    assert.deepEqual(faults, []);
  }

  try {
    const link = (await tgrepd(["web", "--no-open"])).trim();
    const base = new URL(link).origin;
    browser = await chromium.launch({
      executablePath: findChromium(),
      args: webgl ? ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--ignore-gpu-blocklist"] : ["--disable-gpu"],
    });
    const context = await browser.newContext({ viewport });
    context.setDefaultTimeout(PATIENCE_MS);
    await recordFaults(context, base, faults);
    const page = await context.newPage();
    await page.goto(link);
    await page.locator("body[data-connection=live]").waitFor();
    return { page, context, base, root, home, scratch, link, tgrepd, stop };
  } catch (error) {
    await stop().catch((cause) => console.error(cause));
    throw error;
  }
}
