// The atlas, in Chromium against a real daemon.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, beforeEach, describe, test } from "node:test";
import { makeRepository, start, until } from "./support.mjs";

const MARKUP = "<img src=x onerror=alert(1)>";
const CHECKOUT = "shop/orders.py#checkout";
const SAVE = "shop/store.py#Store.save";

const FILES = {
  "shop/store.py": "class Store:\n    def save(self, item):\n        return encode(item)\n\ndef encode(item):\n    return item\n",
  "shop/orders.py": [
    "from shop.store import Store",
    "def total(cart):\n    return len(cart)",
    "def checkout(cart):\n    store = Store()\n    store.save(total(cart))",
    "def main():\n    checkout([])",
    "def lonely():\n    pass\n",
  ].join("\n"),
  [`odd/${MARKUP}.py`]: `def marked(text="${MARKUP}"):\n    pass\nmarked()\n`,
  "one/twin.py": "def twin():\n    pass\n",
  "two/twin.py": "def twin():\n    pass\n",
  "crowd.py": `def hub():\n    pass\n${Array.from({ length: 600 }, (_, index) => `def user${index}():\n    hub()\n`).join("")}`,
};

const scratch = mkdtempSync(join(tmpdir(), "tgrepd-atlas-"));
const repo = await makeRepository(join(scratch, "shop"), FILES);
after(() => rmSync(scratch, { recursive: true, force: true }));

let session;
let page;

function useSession(options) {
  before(async () => {
    session = await start(options);
    ({ page } = session);
  });
  after(() => session.stop());
}

async function open(parameters) {
  await page.goto("about:blank");
  await page.goto(`${session.base}/#${new URLSearchParams({ view: "atlas", repo: session.root, ...parameters })}`);
}

async function openGraph(parameters) {
  await open(parameters);
  await page.locator(".atlas-groups button").first().waitFor();
  await stillness();
}

const stillness = () => page.locator(".atlas-surface[data-motion=still]").waitFor();
const routed = (name) => page.evaluate((key) => new URLSearchParams(location.hash.slice(1)).get(key), name);
const label = (text) => page.locator(".atlas-labels").getByText(text, { exact: true });
const button = (name) => page.locator(".atlas").getByRole("button", { name, exact: true });
const region = (name) => page.getByRole("region", { name, exact: true });
const detailsOf = (name) => page.locator(".atlas-detail").getByRole("heading", { name, exact: true }).waitFor();
const counts = (pattern) => page.locator(".atlas-counts", { hasText: pattern }).waitFor();

function labelBoxes() {
  return page.locator(".atlas-label").evaluateAll((labels) => labels.map((it) => it.getBoundingClientRect().toJSON()));
}

async function centreOf(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  return [x + width / 2, y + height / 2];
}

/** Changes the daemon's real replies, for states that a small untrusted repository does not reach. */
function amend(tool, change) {
  return page.route(`**/web/tools/${tool}`, async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, json: change(await response.json()) });
  });
}

describe("with WebGL", () => {
  useSession({ repo });
  beforeEach(async () => {
    await page.unrouteAll({ behavior: "ignoreErrors" });
    await page.emulateMedia({ reducedMotion: "reduce" });
  });

  test("the overview leads to outlines and hubs, and Back returns", async () => {
    await open({});
    await region("Largest files").getByText("shop/orders.py").click();
    await region("File outline").getByText("lonely").waitFor();
    await region("Hubs").getByText("hub", { exact: true }).click();
    await detailsOf("hub");
    await region("File outline").getByText("crowd.py").waitFor();
    await page.goBack();
    await region("Hubs").waitFor();
  });

  test("a query in a link opens its first match, with details", async () => {
    await openGraph({ q: "checko" });
    assert.equal(await routed("symbol"), CHECKOUT);
    assert.match(await page.locator(".atlas-signature").textContent(), /^def checkout\(cart\)/);
    await region("Incoming").getByText("main").waitFor();
    await region("Source").getByText("store.save(total(cart))").waitFor();
    await region("Outgoing").getByText("Store.save").click();
    await detailsOf("Store.save");
    await page.reload();
    await detailsOf("Store.save");
    await button("Re-root").click();
    assert.equal(await routed("symbol"), SAVE);
  });

  test("symbols are found by name and kind, from the keyboard", async () => {
    await open({});
    await region("Hubs").waitFor();
    await page.keyboard.press("/");
    await page.keyboard.type("store");
    await button("class").press("Enter");
    await page.locator(".atlas-results").getByText("1 symbol").waitFor();
    await button("interface").press("Enter");
    await page.getByText("No interface matches.").waitFor();
    await button("interface").press("Enter");
    await page.getByLabel("Find a symbol").fill("encode");
    await page.getByLabel("Find a symbol").press("Enter");
    await detailsOf("encode");
  });

  test("depth and edge kinds change the graph", async () => {
    await openGraph({ symbol: CHECKOUT, depth: 1, edges: "calls" });
    await counts(/^4 symbols · 3 edges$/);
    await button("constructs").click();
    await label("Store").waitFor();
    await button("Depth 2").click();
    await label("encode").waitFor();
    assert.deepEqual([await routed("depth"), await routed("edges")], ["2", "calls,constructs"]);
  });

  test("a click pivots, and a double click re-roots", async () => {
    await openGraph({ symbol: CHECKOUT, edges: "calls" });
    await page.mouse.click(...(await centreOf(label("total"))));
    await detailsOf("total");
    await stillness();
    const [ring, middle] = [await centreOf(page.locator(".atlas-ring")), await centreOf(page.locator(".atlas-surface"))];
    assert.ok(Math.hypot(ring[0] - middle[0], ring[1] - middle[1]) < 2);
    assert.equal(await routed("symbol"), CHECKOUT);
    await button("Reset the view").click();
    await stillness();
    await page.mouse.dblclick(...(await centreOf(label("save"))));
    assert.equal(await routed("symbol"), SAVE);
  });

  test("keys and the mouse move the camera, and 0 puts it back", async () => {
    await openGraph({ symbol: CHECKOUT });
    const view = async () => JSON.stringify((await labelBoxes()).map(({ x, y }) => `${x},${y}`).toSorted());
    const home = await view();
    const [x, y] = await centreOf(page.locator(".atlas-surface"));
    const drag = (mouseButton) => async () => {
      await page.mouse.down({ button: mouseButton });
      await page.mouse.move(x + 90, y + 30, { steps: 3 });
      await page.mouse.up({ button: mouseButton });
    };
    const keys = ["ArrowLeft", "Shift+ArrowUp", "+", "-"].map((key) => () => page.keyboard.press(key));
    for (const move of [...keys, drag("left"), drag("right"), () => page.mouse.wheel(0, 300)]) {
      await page.mouse.move(x, y);
      await move();
      await until(async () => (await view()) !== home);
      await page.keyboard.press("0");
      await until(async () => (await view()) === home);
    }
    assert.equal(await routed("pivot"), null);
    await page.keyboard.press("]");
    const pivot = await routed("pivot");
    assert.notEqual(pivot, CHECKOUT);
    await page.keyboard.press("Enter");
    assert.equal(await routed("symbol"), pivot);
  });

  test("a large graph stops at 500 symbols, and its labels do not overlap", async () => {
    await openGraph({ symbol: "hub", edges: "calls" });
    await counts("500 symbols · the nearest 499 of 600 edges");
    const boxes = await labelBoxes();
    assert.ok(boxes.length > 10);
    for (const [index, a] of boxes.entries()) {
      assert.ok(boxes.slice(0, index).every((b) => a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top));
    }
  });

  test("calls flow unless motion is reduced, and nothing is drawn when still or hidden", async () => {
    await openGraph({ symbol: CHECKOUT });
    await page.locator("[data-flowing='0']").waitFor();
    const clearsInFiveFrames = () =>
      page.evaluate(async () => {
        const { prototype } = WebGL2RenderingContext;
        const { clear } = prototype;
        let clears = 0;
        prototype.clear = function (mask) {
          clears += 1;
          clear.call(this, mask);
        };
        for (let frame = 0; frame < 5; frame += 1) await new Promise(requestAnimationFrame);
        prototype.clear = clear;
        return clears;
      });
    await until(async () => (await clearsInFiveFrames()) === 0);
    await page.emulateMedia({ reducedMotion: "no-preference" });
    await page.locator(".atlas-surface:not([data-flowing='0'])").waitFor();
    await until(clearsInFiveFrames);
    await page.getByRole("link", { name: "Dashboard" }).click();
    await page.locator(".atlas").waitFor({ state: "hidden" });
    assert.equal(await clearsInFiveFrames(), 0);
    await page.goBack();
    await label("checkout").waitFor();
  });

  test("colours are communities, or folders if those are refused", async () => {
    await openGraph({ symbol: CHECKOUT });
    await region("Legend").getByText("Communities", { exact: true }).waitFor();
    const error = { code: "INVALID_ARGUMENT", message: "Too many files." };
    await page.route("**/web/tools/build_knowledge_graph", (route) => route.fulfill({ status: 400, json: { error } }));
    await openGraph({ symbol: CHECKOUT });
    await region("Legend").getByText(/Coloured by folder.*Too many files/).waitFor();
    await region("Legend").getByText("shop/", { exact: true }).waitFor();
  });

  test("the graph is fetched again until the parser and the compiler are ready", async () => {
    let state = { building: { done: 1, total: 6 } };
    let resolution = "name";
    await amend("get_graph", (reply) => ({ ...reply, ...state, edges: reply.edges.map((edge) => ({ ...edge, resolution })) }));
    await open({ symbol: CHECKOUT, depth: 1, edges: "calls" });
    await counts("Parsing: 1 of 6 files");
    state = { precision: "loading" };
    await counts("language server is loading");
    await region("Legend").getByText("3 guessed").waitFor();
    [state, resolution] = [{ precision: "compiler" }, "compiler"];
    await region("Legend").getByText("3 compiler").waitFor();
  });

  test("markup in names and source stays text", async () => {
    await openGraph({ symbol: `odd/${MARKUP}.py#marked` });
    await page.mouse.move(...(await centreOf(page.locator(".atlas-label", { hasText: "<img" }))));
    await page.locator(".atlas-label.is-hovered").waitFor();
    await region("Source").locator(".source").getByText(MARKUP).waitFor();
    assert.equal(await page.locator(".atlas img").count(), 0);
  });

  test("empty, ambiguous and failed questions say so", async () => {
    await open({ q: "absent" });
    await page.getByText("No symbol matches “absent”").waitFor();
    await open({ symbol: "lonely", edges: "calls", depth: "99" });
    await page.getByText("No edges of these kinds").waitFor();
    await open({ symbol: "absent" });
    await button("Try again").waitFor();
    await open({ symbol: "twin" });
    await page.locator(".atlas-list").getByText("two/twin.py:1").click();
    await detailsOf("twin");
  });
});

describe("without WebGL", () => {
  useSession({ repo, webgl: false });

  test("the graph's symbols are listed", async () => {
    // Some builds of Chromium fall back to software even with no GPU.
    await page.addInitScript(() => (HTMLCanvasElement.prototype.getContext = () => null));
    await open({ symbol: CHECKOUT });
    await page.getByText("No 3D view").waitFor();
    await page.locator(".atlas-list").getByText("Store.save").click();
    await detailsOf("Store.save");
  });
});

describe("on this project", () => {
  useSession({});

  test("a hub's graph is drawn, with its source", async () => {
    await page.emulateMedia({ reducedMotion: "reduce" });
    await open({});
    await region("Hubs").getByRole("button").first().click();
    await page.locator(".atlas-label.is-pivot").waitFor();
    await region("Source").locator(".highlighted").first().waitFor();
  });
});
