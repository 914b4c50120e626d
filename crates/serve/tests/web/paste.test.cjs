// Pasted text: message sources, formatted text, mailboxes, and stale advice.

const assert = require("node:assert/strict");
const { before, test } = require("node:test");
const {
  buildMbox,
  clickButton,
  getTexts,
  openPage,
  readExample,
  startServer,
  waitForText,
} = require("./harness.cjs");
const { DISGUISED_ATTACHMENT } = require("./messages.cjs");

const CLIPBOARD = { permissions: ["clipboard-read", "clipboard-write"] };
const FORMATTED = {
  "text/plain": "Please confirm the rota at https://larkfield.example/rota before Friday.",
  "text/html": `<p>Please confirm the rota at <a href="https://collect.test/a?b=1&amp;c=2">https://larkfield.example/rota</a> before Friday.</p>`,
};
let url;

before(async () => {
  url = await startServer();
});

/** Replaces the message field by pasting `contents`, which maps media types to text. */
async function pasteFromClipboard(page, contents) {
  await page.evaluate((entries) => {
    const blobs = entries.map(([type, text]) => [type, new Blob([text], { type })]);
    return navigator.clipboard.write([new ClipboardItem(Object.fromEntries(blobs))]);
  }, Object.entries(contents));
  await page.press("#body", "Control+A");
  await page.press("#body", "Control+V");
}

/** Submits the form, and returns the ticket text of the result. */
async function submitForm(page) {
  await clickButton(page, "Check this mail");
  await page.locator("#advice:focus").waitFor();
  return page.inputValue("#ticket");
}

test("a pasted source gives the same result whatever the subject field holds", async (t) => {
  const page = await openPage(t, url);
  const sources = [
    DISGUISED_ATTACHMENT,
    DISGUISED_ATTACHMENT.replace(/^Subject: .*\n/m, ""),
    `Here is the source that you asked me for, copied from the message window.\n\n${DISGUISED_ATTACHMENT}`,
    "From: Ada <ada@b.example>\nSubject: Rota\n\nThe rota for next week is on the board.",
  ];
  for (const source of sources) {
    await page.fill("#subject", "");
    await page.fill("#body", source);
    const expected = await submitForm(page);
    await page.fill("#subject", "Left over from the previous check");
    assert.equal(await submitForm(page), expected);
    if (source.includes(".exe")) assert.match(expected, /^phishcheck: DANGEROUS/);
  }
});

test("plain text is checked under the typed subject, with a note on its links", async (t) => {
  const page = await openPage(t, url);
  await page.fill("#subject", "Café rota");
  await page.fill("#body", FORMATTED["text/plain"]);
  assert.match(await submitForm(page), /Subject: Café rota\n/);
  assert.ok(await page.isVisible("#plain-text-note"));
});

test("formatted text keeps the true target of its links, also after an edit", async (t) => {
  const page = await openPage(t, url, CLIPBOARD);
  await page.fill("#subject", "Café rota");
  await pasteFromClipboard(page, FORMATTED);
  const expectedLink = [
    "https://larkfield.example/rota",
    "collect.test",
    "https://collect.test/a?b=1&c=2",
  ];
  const getLink = () => getTexts(page, "#links :is(td:first-child, strong, div)");
  assert.match(await submitForm(page), /Subject: Café rota\n/);
  assert.deepEqual(await getLink(), expectedLink);
  assert.ok(await page.isHidden("#plain-text-note"));

  await page.fill("#body", `Hello <all>,\n${FORMATTED["text/plain"].replace("Friday", "Monday")}`);
  await submitForm(page);
  assert.deepEqual(await getLink(), expectedLink);
  assert.match(await page.textContent("#text"), /^Hello <all>,\s+Please .* Monday\.\s*$/);
});

test("the links of formatted text do not outlive it", async (t) => {
  const page = await openPage(t, url, CLIPBOARD);
  const replacements = [
    () => pasteFromClipboard(page, { "text/plain": FORMATTED["text/plain"] }),
    () => page.fill("#body", "Our menu is on https://larkfield.example/menu from today."),
  ];
  for (const replace of replacements) {
    await pasteFromClipboard(page, FORMATTED);
    await replace();
    await submitForm(page);
    assert.deepEqual(await getTexts(page, "#links strong"), ["larkfield.example"]);
  }
});

test("a source that is copied from a web page is still read as a source", async (t) => {
  const page = await openPage(t, url, CLIPBOARD);
  const html = `<a href="https://help.example/">Help</a><pre>${DISGUISED_ATTACHMENT}</pre>`;
  await pasteFromClipboard(page, { "text/plain": DISGUISED_ATTACHMENT, "text/html": html });
  await submitForm(page);
  await waitForText(page, "#attachments", "notes.pdf.exe");
});

test("a pasted mailbox gives a list", async (t) => {
  const page = await openPage(t, url);
  await page.fill("#body", buildMbox(["colleague", "offer"].map(readExample)));
  await clickButton(page, "Check this mail");
  await waitForText(page, "#list-title", "2 mails checked");
  await clickButton(page, "Lose weight");
  await waitForText(page, "#text", "herbal pills");
});

test("editing the form removes the previous advice", async (t) => {
  const page = await openPage(t, url);
  await page.fill("#body", readExample("colleague"));
  await submitForm(page);
  await page.fill("#body", readExample("shared-file"));
  assert.ok(await page.isHidden("#advice"));
});

test("a request without a response removes the previous advice, and times out", async (t) => {
  const page = await openPage(t, url);
  await clickButton(page, "From a colleague");
  await page.locator("#advice:focus").waitFor();
  await page.clock.install();
  await page.route(/v1\/classify/, () => {});
  await Promise.all([page.waitForRequest(/v1\/classify/), clickButton(page, "Shared file")]);
  assert.ok(await page.isHidden("#advice"));
  await page.clock.fastForward(16_000);
  await waitForText(page, "#problem", /shared-file\.eml .*did not respond in 15 seconds/);
  assert.ok(await page.isHidden("#advice"));
});
