// Starts the binary and a browser, on loopback only.

const { execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const https = require("node:https");
const os = require("node:os");
const path = require("node:path");
const readline = require("node:readline");
const assert = require("node:assert/strict");
const { after, before } = require("node:test");
const { chromium } = require("playwright-core");

const { PHISHCHECK, CHROMIUM, SCREENSHOTS } = process.env;
const FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"];
const tempDirectory = fs.mkdtempSync(path.join(os.tmpdir(), "phishcheck-web-"));
const cleanups = [() => fs.rmSync(tempDirectory, { recursive: true })];
let browser;

before(async () => {
  browser = await chromium.launch({ executablePath: CHROMIUM, args: FLAGS });
  cleanups.push(() => browser.close());
});
after(async () => {
  for (const cleanup of cleanups.reverse()) await cleanup();
});

/** Runs `phishcheck serve` until the tests end, and returns its URL. */
async function startServer(...flags) {
  const stdio = ["ignore", "pipe", "inherit"];
  const child = spawn(PHISHCHECK, ["serve", "--listen", "127.0.0.1:0", ...flags], { stdio });
  cleanups.push(() => child.kill());
  for await (const line of readline.createInterface(child.stdout)) return line.split(" ").at(-1);
  throw new Error("the server did not start");
}

async function listenOnLoopback(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  cleanups.push(() => server.close());
  return server.address().port;
}

/** Serves `html` from another origin. */
async function startOtherSite(html) {
  const handleRequest = (_, response) => response.setHeader("content-type", "text/html").end(html);
  return `http://localhost:${await listenOnLoopback(http.createServer(handleRequest))}`;
}

/** A TLS proxy that serves `upstream` under /demo/ and rewrites Host. */
async function startTlsProxy(upstream) {
  const [key, cert] = ["key", "cert"].map((name) => path.join(tempDirectory, name));
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost".split(" ");
  execFileSync("openssl", [...request, "-keyout", key, "-out", cert], { stdio: "ignore" });
  const forward = (incoming, outgoing) => {
    if (!incoming.url.startsWith("/demo/")) return outgoing.writeHead(404).end();
    const options = { method: incoming.method, headers: { ...incoming.headers, host: "backend" } };
    const relay = (response) =>
      response.pipe(outgoing.writeHead(response.statusCode, response.headers));
    incoming.pipe(http.request(upstream + incoming.url.slice("/demo".length), options, relay));
  };
  const identity = { key: fs.readFileSync(key), cert: fs.readFileSync(cert) };
  return `https://127.0.0.1:${await listenOnLoopback(https.createServer(identity, forward))}/demo/`;
}

/** Opens a page. The test fails if the page throws, breaks its policy or leaves loopback. */
async function openPage(test, url, options = {}) {
  const context = await browser.newContext({ ignoreHTTPSErrors: true, ...options });
  const violations = [];
  const isOutside = (target) => !["127.0.0.1", "localhost"].includes(target.hostname);
  await context.route(isOutside, (route) => {
    violations.push(route.request().url());
    return route.abort();
  });
  const page = await context.newPage();
  page.on("pageerror", (error) => violations.push(error.message));
  page.on("console", (line) => {
    if (/violates .*-src/.test(line.text())) violations.push(line.text());
  });
  test.after(async () => {
    await context.close();
    assert.deepEqual(violations, []);
  });
  await page.goto(url);
  return page;
}

/** Checks the page with axe and for horizontal scrolling, and saves a screenshot. */
async function checkAccessibility(page, name) {
  await page.screenshot({ path: path.join(SCREENSHOTS, `${name}.png`), fullPage: true });
  await page.evaluate(require("axe-core").source);
  const { violations } = await page.evaluate(() => axe.run({ preload: false }));
  const actual = violations.map(({ id, nodes }) => `${id}: ${nodes.map((node) => node.target)}`);
  assert.deepEqual(actual, [], name);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), name);
}

function readExample(name) {
  return fs.readFileSync(path.join(__dirname, `../../page/examples/${name}.eml`), "utf8");
}

const MBOX_SEPARATOR = "From a@b.example Mon Jan  5 10:00:00 2026\n";

function buildMbox(messages) {
  return messages.map((message) => `${MBOX_SEPARATOR}${message}\n`).join("");
}

function createFile(name, content) {
  return { name, mimeType: "", buffer: Buffer.from(content) };
}

async function fetchRecord(url, body, type = "message/rfc822") {
  const request = { method: "POST", headers: { "content-type": type }, body };
  return (await fetch(`${url}/v1/classify?explain&details`, request)).json();
}

const clickButton = (page, name) => page.getByRole("button", { name }).click();
const waitForText = (page, selector, hasText) =>
  page.locator(selector, { hasText }).first().waitFor();
const getTexts = (page, selector) => page.locator(selector).allTextContents();

module.exports = {
  buildMbox,
  checkAccessibility,
  clickButton,
  createFile,
  fetchRecord,
  getTexts,
  openPage,
  readExample,
  startOtherSite,
  startServer,
  startTlsProxy,
  tempDirectory,
  waitForText,
};
