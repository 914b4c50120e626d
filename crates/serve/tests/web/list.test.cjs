// The list view, and files that cannot be checked.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { before, test } = require("node:test");
const {
  buildMbox,
  clickButton,
  createFile,
  getTexts,
  openPage,
  readExample,
  startServer,
  tempDirectory,
  waitForText,
} = require("./harness.cjs");

const MAILBOX = createFile("reported.mbox", buildMbox(["colleague", "offer"].map(readExample)));
const PDF = createFile("invoice.pdf", "%PDF-1.7\n1 0 obj\n<<>>\nendobj\n");
const MSG = fs.readFileSync(
  path.join(__dirname, "../../../../fixtures/triage-cases/outlook/on-behalf-mixed.msg"),
);
let url;

before(async () => {
  url = await startServer();
});

test("the list survives Back, an empty check, a rejected file and another file", async (t) => {
  const page = await openPage(t, url);
  await page.setInputFiles("#files", MAILBOX);
  await clickButton(page, "Lose weight");
  await waitForText(page, "#text", "herbal pills");
  await page.goBack();
  await waitForText(page, "#rows :focus", "Lose weight");

  await clickButton(page, "Check this mail");
  await waitForText(page, "#problem", "Paste a message first");
  await clickButton(page, /^Clear$/);
  await waitForText(page, "#list-title", "2 mails checked");
  await page.setInputFiles("#files", PDF);
  await waitForText(page, "#list-title", "2 of 3 mails checked");
  await page.setInputFiles("#files", createFile("more.eml", readExample("shared-file")));
  await waitForText(page, "#list-title", "3 of 4 mails checked");
  await page.goBack();
  await waitForText(page, "#list-title", "3 of 4 mails checked");

  await clickButton(page, "From a colleague");
  await page.locator("#advice:focus").waitFor();
  await clickButton(page, "Back to the list");
  await clickButton(page, "Empty the list");
  await page.setInputFiles("#files", MAILBOX);
  await waitForText(page, "#list-title", /^2 mails checked/);
});

test("a correction and its removal update every copy and the totals", async (t) => {
  const page = await openPage(t, await startServer("--profile", `${tempDirectory}/copies`));
  const copies = ["a.eml", "b.eml"].map((name) => createFile(name, readExample("colleague")));
  await page.setInputFiles("#files", copies);
  await waitForText(page, "#list-title", "2 mails checked");
  const getBadges = () => getTexts(page, "#list .badge");
  const original = await getBadges();
  for (const [button, notice, expected] of [
    [/^Spam$/, "Saved as spam", ["Junk: 2", "Junk", "Junk"]],
    ["Remove my correction", "Correction removed", original],
  ]) {
    await page.locator("#rows button").first().click();
    await clickButton(page, button);
    await waitForText(page, "#notice", notice);
    await clickButton(page, "Back to the list");
    await page.locator("#list").waitFor();
    assert.deepEqual(await getBadges(), expected);
  }
});

test("a file that is not mail is named, with what it is or what to do", async (t) => {
  const page = await openPage(t, url);
  const svg = '<svg xmlns="http://www.w3.org/2000/svg"><text>Sign in</text></svg>';
  const csv =
    "subject,body,label\nRota,On the board,ham\nPrize,Claim it now,spam\nLunch,At noon,ham\n";
  for (const [file, expected] of [
    [PDF, /^invoice\.pdf is .*PDF/],
    [createFile("logo.svg", svg), /^logo\.svg is .*SVG/],
    [createFile("export.csv", csv), /^export\.csv is .*CSV/],
    [createFile("cut.msg", MSG.subarray(0, MSG.length / 2)), /^cut\.msg is .*Outlook.* again/],
  ]) {
    await page.setInputFiles("#files", file);
    await waitForText(page, "#problem", file.name);
    assert.match(await page.textContent("#problem"), expected);
    assert.doesNotMatch(await page.textContent("#problem"), /v1\/|index|sector/);
  }
});

test("a dropped directory gets its own error", async (t) => {
  const page = await openPage(t, url);
  const directory = path.join(tempDirectory, "Reported");
  fs.mkdirSync(directory);
  const session = await page.context().newCDPSession(page);
  const data = { items: [], files: [directory], dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"]) {
    await session.send("Input.dispatchDragEvent", { type, x: 600, y: 300, data });
  }
  await waitForText(page, "#problem", /^Reported .*is a folder/);
});

test("an unreachable server and a deleted file get different errors", async (t) => {
  const page = await openPage(t, url);
  const mailboxPath = path.join(tempDirectory, "deleted.mbox");
  fs.writeFileSync(mailboxPath, MAILBOX.buffer);
  await waitForText(page, "#model", "Model");
  await page.context().setOffline(true);
  await page.setInputFiles("#files", mailboxPath);
  await waitForText(page, "#problem", /^deleted\.mbox .*cannot be reached.*try again/);

  await page.context().setOffline(false);
  await page.setInputFiles("#files", mailboxPath);
  await waitForText(page, "#list-title", "2 mails checked");
  fs.rmSync(mailboxPath);
  await clickButton(page, "Lose weight");
  await waitForText(page, "#problem", /^deleted\.mbox .*cannot be read.*choose it again/);
  assert.ok(await page.isVisible("#list"));
});

test("a sender without an address is listed by name", async (t) => {
  const page = await openPage(t, url);
  const message = "From: Priya Nair\nMIME-Version: 1.0\nSubject: Rota\n\nIt is on the board.";
  await page.setInputFiles("#files", [createFile("rota.eml", message), PDF]);
  await waitForText(page, "#rows td:nth-child(3)", /^Priya Nair$/);
});
