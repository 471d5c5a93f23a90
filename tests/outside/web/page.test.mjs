// The shell, the dashboard and search, in Chromium against a real daemon.

import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { makeRepository, start, until } from "./support.mjs";

let session;
let page;

before(async () => {
  session = await start({ webgl: false });
  ({ page } = session);
});
after(() => session?.stop());

const open = (route) => page.goto(`${session.base}/#${new URLSearchParams(route)}`);
const routeOf = (tab) => Object.fromEntries(new URLSearchParams(new URL(tab.url()).hash.slice(1)));
const connection = (tab, state) => tab.locator(`body[data-connection=${state}]`).waitFor();
const button = (within, name) => within.getByRole("button", { name, exact: true });
const card = (name) => page.getByRole("region", { name, exact: true });
const rootRow = (path) => page.locator(".root").filter({ has: page.getByTitle(path, { exact: true }) });
const selectedHit = () => page.locator(".hit[aria-selected=true]");
const newLink = async () => (await session.tgrepd(["web", "--no-open"])).trim();
const ticketOf = (link) => link.match(/ticket=(\w+)/)[1];
const storedKey = (tab) => tab.evaluate(() => localStorage.getItem("tgrepd.key"));
const status = async () => JSON.parse(await session.tgrepd(["status", "--json"]));
const isRegistered = async (path) => JSON.parse(await session.tgrepd(["roots", "--json"])).repositories.some((row) => row.path === path);

async function typeQuery(mode, text) {
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.type(text);
  await page.waitForFunction((wanted) => document.querySelector(".search").dataset.answered === wanted, `${mode}:${text}`);
}

async function otherBrowser(t) {
  const context = await session.context.browser().newContext();
  t.after(() => context.close());
  return context.newPage();
}

test("a link signs in once, and signing out ends the session", async (t) => {
  const tab = await otherBrowser(t);
  await tab.goto(session.link);
  await tab.getByText("That link has been used").waitFor();
  assert.match(await tab.locator("main").innerText(), /tgrepd web/);

  // Only the hash changes, so the page is not loaded again.
  await tab.goto(await newLink());
  await connection(tab, "live");
  assert.equal(routeOf(tab).ticket, undefined);
  await tab.reload();
  await connection(tab, "live");

  const cookie = (await tab.context().cookies()).map(({ name, value }) => `${name}=${value}`).join("; ");
  const headers = { cookie, "X-Tgrepd-Key": await storedKey(tab) };
  const statusCode = async () => (await fetch(`${session.base}/web/status`, { headers })).status;
  assert.equal(await statusCode(), 200);
  await button(tab, "Sign out").click();
  await connection(tab, "signed-out");
  assert.equal(await statusCode(), 401);
});

test("no credential is in the address bar, the history or the log", async () => {
  const link = await newLink();
  const oldKey = await storedKey(page);
  await page.goto(link);
  await until(async () => (await storedKey(page)) !== oldKey);
  await page.getByRole("link", { name: "Search", exact: true }).click();
  await typeQuery("regex", "daemon");

  const devtools = await session.context.newCDPSession(page);
  const { entries } = await devtools.send("Page.getNavigationHistory");
  const cookies = await session.context.cookies();
  assert.ok(cookies.length > 0 && cookies.every((cookie) => cookie.httpOnly));
  const log = readFileSync(join(session.home, "logs", "daemon.log"), "utf8");
  const visible = [page.url(), ...entries.map((entry) => entry.url), log].join("\n");
  const secrets = [ticketOf(session.link), ticketOf(link), oldKey, await storedKey(page), ...cookies.map((cookie) => cookie.value)];
  for (const secret of secrets) assert.ok(!visible.includes(secret));
});

test("a page on another port cannot make it act, read from it or frame it", async (t) => {
  const path = await makeRepository(join(session.scratch, "unwanted"), { "a.txt": "a\n" });
  const server = createServer((_, response) => response.setHeader("content-type", "text/html").end("<body>")).listen(0, "127.0.0.1");
  await once(server, "listening");
  const tab = await session.context.newPage();
  t.after(async () => {
    await tab.close();
    server.close().closeAllConnections();
  });
  await tab.goto(`http://127.0.0.1:${server.address().port}/`);

  const outcomes = await tab.evaluate(
    async ({ base, body }) => {
      const post = { method: "POST", credentials: "include", body };
      const attempts = [
        fetch(`${base}/web/tools/open_repository`, { ...post, mode: "no-cors" }),
        fetch(`${base}/web/tools/open_repository`, { ...post, headers: { "Content-Type": "application/json", "X-Tgrepd-Key": "0" } }),
        fetch(`${base}/web/status`, { credentials: "include" }),
        fetch(`${base}/web/session`, { method: "DELETE", credentials: "include" }),
      ];
      const frame = Object.assign(document.createElement("iframe"), { src: base });
      const settled = Promise.allSettled(attempts);
      await new Promise((resolve) => document.body.appendChild(frame).addEventListener("load", resolve));
      return (await settled).map((attempt) => attempt.value?.type ?? "refused");
    },
    { base: session.base, body: JSON.stringify({ path }) },
  );

  assert.ok(outcomes.every((outcome) => ["opaque", "refused"].includes(outcome)), String(outcomes));
  assert.ok(!tab.frames().some((frame) => frame.url().startsWith(session.base)));
  assert.equal(await isRegistered(path), false);
  await page.reload();
  await connection(page, "live");
});

test("markup in names and source stays text", async () => {
  const markup = "<img src=x class=injected onerror=alert(1)>";
  const repo = await makeRepository(join(session.scratch, markup), {
    [`${markup}.js`]: `// needle ${markup}\nfunction needle(a = "${markup}") {}\n`,
  });
  for (const [mode, q] of Object.entries({ regex: "needle", files: "injected", symbols: "needle", ranked: "needle" })) {
    await open({ view: "search", repo, mode, q });
    await page.locator(`.search[data-answered="${mode}:${q}"]`).waitFor();
    assert.ok((await selectedHit().textContent()).includes(markup), mode);
    await page.locator(".source").getByText(`// needle ${markup}`).waitFor();
    assert.equal(await page.locator(".injected").count(), 0);
  }
  await open({ view: "search", repo: join(repo, "absent"), q: "needle" });
  await page.getByRole("alert").getByText(markup).waitFor();
  await open({ view: "dashboard", repo });
  await rootRow(repo).getByRole("link", { name: markup }).waitFor();
  assert.equal(await page.locator(".injected").count(), 0);
});

test("the dashboard adds, reindexes, closes and removes a repository", async () => {
  const path = await makeRepository(join(session.scratch, "garden"), { "rose.py": "def bloom(): pass\n" });
  await open({ view: "dashboard" });
  const folder = page.getByLabel("Folder to add");
  await folder.fill(join(path, "missing"));
  await folder.press("Enter");
  await page.locator(".outcome .error").waitFor();
  await folder.fill(path);
  await folder.press("Enter");
  const row = rootRow(path);
  await row.getByText("ready", { exact: true }).waitFor();
  assert.ok(await isRegistered(path));

  const [{ pid }] = (await status()).roots.find((root) => root.path === path).children;
  await card("Children").getByRole("cell", { name: String(pid), exact: true }).waitFor();
  writeFileSync(join(path, "tulip.py"), "def wilt(): pass\n");
  await button(row, "Reindex").click();
  await page.getByText("Reindexed garden.").waitFor();
  await row.getByText("2 files").waitFor();

  await button(row, "Close").click();
  await row.getByText("idle", { exact: true }).waitFor();

  await button(row, "Remove").click();
  await button(page.getByRole("dialog"), "Cancel").click();
  assert.ok(await isRegistered(path));
  await button(row, "Remove").click();
  await page.getByLabel("Delete its index too").check();
  await button(page.getByRole("dialog"), "Remove").click();
  await page.getByText("Removed garden.").waitFor();
  assert.equal(await isRegistered(path), false);
  assert.ok(existsSync(join(path, "rose.py")));
});

test("the dashboard follows other clients, and an alias names a repository", async () => {
  const path = await makeRepository(join(session.scratch, "pond"), { "frog.py": "def leap(): pass\n" });
  await open({ view: "dashboard" });
  await session.tgrepd(["open", path, "--alias", "lake"]);
  await rootRow(path).getByRole("link", { name: "lake" }).waitFor();
  await session.tgrepd(["call", "file_outline", JSON.stringify({ filePath: "build.rs" })]);
  await card("Tools").getByText("file_outline").waitFor();

  await open({ view: "search", repo: "lake", q: "leap" });
  await selectedHit().getByText("def leap").waitFor();
  assert.equal(await page.getByLabel("Repository", { exact: true }).inputValue(), path);
});

test("each of the four modes works by keyboard", async () => {
  await open({ view: "dashboard", repo: session.root });
  await card("Repositories").waitFor();
  await page.keyboard.press("/");
  await typeQuery("regex", "^pub struct (Root|Child)Status");
  assert.deepEqual(await page.locator(".hit mark").allTextContents(), ["pub struct RootStatus", "pub struct ChildStatus"]);
  await page.keyboard.press("ArrowDown");
  await page.locator(".source .highlighted").getByText("pub struct ChildStatus").waitFor();
  await page.keyboard.press("Enter");
  await page.locator(".source:focus").waitFor();
  await page.keyboard.press("Escape");

  await page.keyboard.press("Alt+2");
  await typeQuery("files", "protosrcstatus");
  assert.equal(await selectedHit().textContent(), "proto/src/status.rs");
  assert.equal((await selectedHit().locator("mark").allTextContents()).join(""), "protosrcstatus");

  await page.keyboard.press("Alt+4");
  await typeQuery("ranked", "child health backoff");
  await page.locator(".hit mark").first().waitFor();
  await page.locator(".source .highlighted").first().waitFor();

  await page.keyboard.press("Alt+3");
  await typeQuery("symbols", "ToolCounters");
  await page.locator(".source .highlighted").getByText("pub p95_ms").waitFor();
  await until(() => routeOf(page).q === "ToolCounters");
  await page.reload();
  await selectedHit().getByText("pub struct ToolCounters").waitFor();
  await page.keyboard.press("Shift+Enter");
  await until(() => routeOf(page).view === "atlas");
  assert.equal(routeOf(page).symbol, "proto/src/status.rs#ToolCounters");
  await page.getByRole("link", { name: "Search", exact: true }).click();
  await selectedHit().getByText("pub struct ToolCounters").waitFor();
});

test("results and source page on, and a costly regex does not freeze the page", async () => {
  const lines = Array.from({ length: 900 }, (_, at) => `row ${at + 1};`);
  const repo = await makeRepository(join(session.scratch, "long"), { "rows.txt": lines.join("\n"), "slow.txt": `${"a".repeat(80)}! b\n` });
  await open({ view: "search", repo, q: "row" });
  await page.locator(".search[data-answered='regex:row']").waitFor();
  await until(async () => {
    await page.keyboard.press("PageDown");
    return (await page.locator(".hit").count()) > 100;
  });

  await typeQuery("regex", "row 500;");
  await page.locator(".source .highlighted").getByText("row 500;").waitFor();
  for (const [top, line] of [[0, 1], [1e6, 900]]) {
    await until(async () => {
      await page.locator(".source").evaluate((view, to) => view.scrollTo(0, to), top);
      return page.locator(`.source-line[data-line="${line}"]`).count();
    });
  }
  assert.deepEqual(await page.locator(".source-line").allTextContents(), lines);

  await typeQuery("regex", "(a+)+$|b");
  await selectedHit().getByText("! b").waitFor();
  await typeQuery("regex", "absent");
  await page.getByText("No results").waitFor();
});

test("the theme is remembered, and ? lists the shortcuts", async () => {
  await open({ view: "dashboard" });
  await card("Repositories").waitFor();
  await page.keyboard.press("t");
  await page.reload();
  await page.locator("html[data-theme=dark]").waitFor();
  await page.keyboard.press("?");
  await page.getByRole("dialog", { name: "Keyboard shortcuts" }).waitFor();
  await page.keyboard.press("Escape");
  await page.getByRole("dialog").waitFor({ state: "detached" });
});

test("the page says that the daemon is gone, and recovers once another tab signs in", async () => {
  await open({ view: "search", repo: session.root });
  await connection(page, "live");
  await session.tgrepd(["stop"]);
  await page.getByText("this page will reconnect").waitFor();
  await typeQuery("regex", "^pub struct RootStatus");

  await session.tgrepd(["start"]);
  await connection(page, "signed-out");
  const tab = await session.context.newPage();
  await tab.goto(await newLink());
  await connection(tab, "live");
  await tab.close();
  await connection(page, "live");
  await selectedHit().getByText("pub struct RootStatus").waitFor();
});
