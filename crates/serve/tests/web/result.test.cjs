// The result view and its ticket.

const assert = require("node:assert/strict");
const { createHash } = require("node:crypto");
const { before, test } = require("node:test");
const {
  checkAccessibility,
  clickButton,
  createFile,
  getTexts,
  openPage,
  readExample,
  startServer,
  tempDirectory,
  waitForText,
} = require("./harness.cjs");
const messages = require("./messages.cjs");

let url;

before(async () => {
  url = await startServer();
});

async function openMessage(page, content, name = "message.eml") {
  await page.setInputFiles("#files", createFile(name, content));
  await page.locator("#advice:focus").waitFor();
}

/** Returns the header rows of the result view as an object. */
async function getHeaders(page) {
  const values = await getTexts(page, "#envelope dd");
  const names = await getTexts(page, "#envelope dt");
  return Object.fromEntries(names.map((name, index) => [name, values[index]]));
}

test("a reply is shown and learned as the reply, not as the text that it quotes", async (t) => {
  const page = await openPage(t, await startServer("--profile", `${tempDirectory}/reply`));
  await openMessage(page, messages.PHISHING_REPLY);
  assert.equal((await getHeaders(page)).From, "Sam Orr <sam@other.example>");
  assert.match(await page.textContent("#text"), /^Here it is/);
  assert.deepEqual(await getTexts(page, "#links strong"), ["files-review.test"]);
  assert.match(await page.inputValue("#ticket"), /\nFrom: Sam Orr <sam@other\[\.\]example>\n/);

  await clickButton(page, /^Phishing$/);
  await waitForText(page, "#notice", "Saved as phishing");
  const quotedText = messages.PHISHING_REPLY.slice(messages.PHISHING_REPLY.indexOf("Hello Sam"));
  await openMessage(
    page,
    `From: imogen.vale@larkfield.example\nSubject: Price list\n\n${quotedText}`,
  );
  assert.doesNotMatch(await page.textContent("#remarks"), /saved as|corrections/);

  const files = [createFile("a.eml", messages.PHISHING_REPLY), createFile("b.eml", "")];
  await page.setInputFiles("#files", files);
  await waitForText(page, "#rows tr:last-child td:nth-child(3)", /^sam@other\.example$/);
});

test("a typed From block does not hide the true sender", async (t) => {
  const page = await openPage(t, url);
  await openMessage(page, readExample("new-bank-details"));
  const headers = await getHeaders(page);
  assert.match(headers.From, /accounts@thornby-billing\.test> \(as typed/);
  assert.equal(headers["Reported by"], "imogen.vale@larkfield.example");
  assert.match(await page.inputValue("#ticket"), /\nReported by: imogen\[\.\]vale@/);
});

test("the ticket has every link in full, and the facts of the message", async (t) => {
  const page = await openPage(t, url);
  await openMessage(page, messages.MANY_LINKS, "order.eml");
  const ticket = (await page.inputValue("#ticket")).replaceAll("[.]", ".");
  const sha256 = createHash("sha256").update("abc").digest("hex");
  for (const expected of [
    `- ${messages.LONG_URL.replace("https", "hxxps")} (shown as`,
    "File: order.eml\n",
    "To: imogen.vale@larkfield.example\n",
    "Date: 2026-03-03T08:14:00",
    "20260303-0814@relay.test",
    "Checks: SPF fail, DMARC fail; sender not verified\n",
    `- terms.txt (3 B, read), SHA-256 ${sha256}\n`,
  ]) {
    assert.ok(ticket.includes(expected), `${expected} in ${ticket}`);
  }
  assert.ok((await getTexts(page, "#links strong")).slice(0, 2).includes("collect.test"));
  await waitForText(page, "#attachments", sha256);
  await page.setViewportSize({ width: 360, height: 740 });
  await checkAccessibility(page, "phone-facts");
});

test("an alarm moves the percentage and the bars together with the advice", async (t) => {
  const page = await openPage(t, url);
  await openMessage(page, messages.DISGUISED_ATTACHMENT);
  assert.equal(await page.textContent("#advice"), "Dangerous");
  const percentages = await getTexts(page, "#unwanted, #bars strong");
  const [unwanted, legitimate] = percentages.map((text) => Number(text.match(/\d+/)[0]));
  assert.ok(unwanted >= 50 && legitimate <= 50, `${percentages}`);
  assert.match(await page.textContent("#reason"), /notes\.pdf\.exe/);
  await checkAccessibility(page, "disguised-attachment");

  const files = [readExample("colleague"), messages.DISGUISED_ATTACHMENT];
  await page.setInputFiles(
    "#files",
    files.map((content, index) => createFile(`${index}.eml`, content)),
  );
  await clickButton(page, "Unwanted");
  await waitForText(page, "#rows tr:first-child", "Notes from Tuesday");
});

test("advice against a message always comes with a reason against it", async (t) => {
  const page = await openPage(t, url);
  await openMessage(page, messages.PARCEL);
  assert.notEqual(await page.textContent("#advice"), "Looks safe");
  assert.match(await page.textContent("#reason"), /\w+ \w+/);
  assert.ok(await page.locator("#reasons-against li").first().isVisible());
  assert.match(await page.inputValue("#ticket"), /\nAgainst it:\n- \w/);
});

test("several attached messages each get a result", async (t) => {
  const page = await openPage(t, url);
  const attached = [readExample("colleague"), messages.DISGUISED_ATTACHMENT];
  await openMessage(page, messages.buildReport(attached));
  assert.deepEqual(await getTexts(page, "#reported strong"), [
    "Rota for next week",
    "Notes from Tuesday",
  ]);
  assert.equal((await getTexts(page, "#reported .badge"))[1], "Dangerous");
  assert.match(await page.inputValue("#ticket"), /\nAttached mail 2:\n- DANGEROUS/);
  await checkAccessibility(page, "report");
});

test("another server shows a stored label that did not change the verdict", async (t) => {
  const profile = `${tempDirectory}/stored-label`;
  const firstPage = await openPage(t, await startServer("--profile", profile));
  await openMessage(firstPage, readExample("colleague"));
  await clickButton(firstPage, /^Legitimate$/);
  await waitForText(firstPage, "#notice", "Saved as legitimate");

  const page = await openPage(t, await startServer("--profile", profile));
  await openMessage(page, readExample("colleague"));
  assert.match(await page.textContent("#remarks"), /saved as legitimate/);
  assert.deepEqual(await getTexts(page, "#labels [aria-pressed=true]"), ["Legitimate"]);
});
