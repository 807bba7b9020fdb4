// The HTML report in headless Chromium. It tests the command that `cargo test` has built.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

process.chdir(fileURLToPath(new URL("../..", import.meta.url)));
const { UTRAN = "target/debug/utran", CHROMIUM } = process.env;
const PAGES = resolve("target/pages");
mkdirSync(PAGES, { recursive: true });
const executablePath = CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });
after(() => browser.close());

// Opens the report of a command, and in the end sees that it has made no error and no request.
async function open(context, name, command, input = "") {
  const file = join(PAGES, `${name}.html`), url = pathToFileURL(file).href, troubles = [];
  const { status, stderr } = spawnSync(UTRAN, [...command.split(" "), "--report", file], { input, encoding: "utf8" });
  assert.ok(status < 2, stderr);
  const page = await browser.newPage({ viewport: { width: 1200, height: 760 } });
  page.on("console", (message) => troubles.push(message.text()));
  page.on("pageerror", (error) => troubles.push(error.message));
  page.on("request", (request) => request.url() !== url && troubles.push(request.url()));
  context.after(() => assert.deepEqual(troubles, []));
  await page.goto(url);
  await page.screenshot({ path: join(PAGES, `${name}.png`) });
  await page.screenshot({ path: join(PAGES, `${name}-whole.png`), fullPage: true });
  return page;
}

test("the timeline zooms and moves, and leads to the source", async (context) => {
  const page = await open(context, "inversion", "check fixtures/cases/priority-inversion.utran");
  const ticks = () => page.locator(".timeline .tick").allTextContents(), whole = await ticks();
  await page.getByRole("button", { name: "Zoom in" }).click();
  const zoomed = await ticks(), span = (ticks) => ticks.at(-1) - ticks[0];
  assert.ok(span(zoomed) < 0.6 * span(whole));
  const { x, y } = await page.locator(".timeline > svg").boundingBox();
  await page.mouse.move(x + 300, y + 5);
  await page.mouse.down();
  await page.mouse.move(x + 700, y + 5, { steps: 4 });
  await page.mouse.up();
  assert.ok(Number((await ticks())[0]) < Number(zoomed[0]));
  await page.getByRole("button", { name: "Zoom out" }).click();
  assert.deepEqual(await ticks(), whole);

  await page.locator(".timeline rect.blocked").first().click();
  assert.match(await page.locator("li:target").textContent(), /^transaction High/);
  await page.getByRole("link", { name: "deadline/High" }).click();
  await page.locator(".account:target tr", { hasText: "inversion" }).getByRole("link").click();
  assert.match(await page.locator("li:target").textContent(), /^transaction Medium/);
});

test("a broken invariant has a sequence diagram, whose names stay text", async (context) => {
  const doors = await open(context, "doors", "check fixtures/train-doors.utran --method exhaustive");
  assert.deepEqual(await doors.locator("text.lifeline").allTextContents(), ["environment", "door[1]", "tcms", "door[2]", "traction"]);
  const name = "</svg><b>&amp;", spec = `class C { machine { state "${name}" } }  object "${name}": C  invariant i { false }`;
  const page = await open(context, "machine-names", "check - --runs 9", spec);
  assert.equal(await page.locator(".sequence .doing").textContent(), `[${name}]`);
});

test("names stay text, in the pictures too", async (context) => {
  const name = "</script><b>&amp;<!--", spec = `system "${name}"  data "${name}"  const C = 1
    database { read_locks short  isolation serializable }
    transaction "${name}" { copies 2  deadline C  begin read "${name}" delay 2 write "${name}" takes 1 commit }`;
  const page = await open(context, "names", "check - --runs 9", spec);
  assert.equal(await page.locator("h1").textContent(), name);
  assert.equal(await page.locator("main b", { hasText: "&" }).count(), 0);
  assert.equal(await page.locator(".account").last().locator(".cycle .edge").count(), 2);
  assert.ok((await page.locator(".timeline text").allTextContents()).includes(name));
  assert.ok((await page.locator("figcaption").textContent()).startsWith(name));
});

test("it follows a dark screen, and prints on white", async (context) => {
  const page = await open(context, "autoquarry", "check fixtures/autoquarry.utran --runs 60 --set concurrency=none");
  const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor), white = await paper();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await paper(), white);
  await page.screenshot({ path: join(PAGES, "autoquarry-dark.png") });
  await page.emulateMedia({ media: "print" });
  assert.equal(await paper(), white);
  assert.ok(await page.locator("nav").isHidden());
  await page.pdf({ path: join(PAGES, "autoquarry.pdf") });
});

test("a busy server and a flight computer have their timelines", async (context) => {
  for (const [name, flags] of [["orders", "--runs 1 --set BACKOFF=0..1ms"], ["flight", "--runs 20 --set RECORD_LOCKS=long"]]) {
    const page = await open(context, name, `check fixtures/${name}.utran ${flags}`);
    assert.equal(await page.locator(".timeline > svg").count(), await page.locator(".account").count());
    assert.ok((await page.locator(".timeline rect.blocked").count()) > 1);
  }
});

test("queries have their intervals and their trajectories drawn", async (context) => {
  const page = await open(context, "queries", "query fixtures/pump.xml");
  assert.equal(await page.locator("#verdicts tbody tr").count(), 5);
  assert.equal(await page.locator("figure").first().locator("circle").count(), 2);
  assert.equal(await page.locator("figure").last().locator(".line").count(), 3);
  assert.equal(await page.locator(".key").textContent(), "broken");
});

test("a sweep has a mark for each point in each plot", async (context) => {
  const page = await open(context, "sweep", "sweep fixtures/ledger.utran --vary concurrency --runs 50");
  const points = await page.locator("#verdicts tbody tr", { hasNotText: "error" }).count();
  assert.ok(points > 9);
  assert.equal(await page.locator("figure").first().locator("circle").count(), points);
});
