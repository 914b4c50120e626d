// The page in Chromium. Verdicts are compared with the API's, so any model will do.

const assert = require("node:assert/strict");
const { before, test } = require("node:test");
const {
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
} = require("./harness.cjs");

const ADVICE_NAMES = {
  dangerous: "Dangerous",
  junk: "Junk",
  unsure: "Unsure",
  looks_safe: "Looks safe",
};
const EXAMPLES = ["colleague", "shared-file", "offer", "new-bank-details"];
const MAILBOX = createFile("reported.mbox", buildMbox(EXAMPLES.map(readExample)));
let url;

before(async () => {
  url = await startServer();
});

const getFocusedText = (page) => page.locator(":focus").textContent();

test("each example shows the API's advice, probabilities and reasons", async (t) => {
  const page = await openPage(t, url);
  for (const name of EXAMPLES) {
    const expected = await fetchRecord(url, readExample(name));
    await page.click(`#examples [value=${name}]`);
    await waitForText(page, "#envelope", expected.text.subject);
    assert.equal(await page.textContent("#advice"), ADVICE_NAMES[expected.advice]);
    assert.equal(await page.textContent("#check"), expected.reason?.check ?? "");
    assert.equal(await page.textContent("#action"), expected.action);
    assert.equal(await page.textContent("#text"), expected.text.body);
    const reasons = await page.locator("#reasons-against li, #reasons-for li").count();
    assert.equal(reasons, expected.details.reasons.length);
    assert.match(await page.textContent("#remarks"), /Checked in \d+\sms/);
    const actual = await getTexts(page, "#bars strong, #unwanted");
    [expected.unwanted, ...Object.values(expected.probabilities)].forEach((probability, index) => {
      assert.ok(Math.abs(actual[index].match(/\d+/)[0] - 100 * probability) <= 1, name);
    });
  }
  assert.ok(await page.isHidden("#correct"));
});

test("it works by keyboard, and highlights land on their words after emoji", async (t) => {
  const page = await openPage(t, url);
  const mail = {
    subject: "🎣 Account",
    body: "🎣🎣 Verify your password now or lose your account",
  };
  for (const typed of ["", mail.subject, mail.body, ""]) {
    await page.keyboard.press("Tab");
    await page.keyboard.insertText(typed);
  }
  await page.keyboard.press("Enter");
  await page.locator("#advice:focus").waitFor();
  const { highlights } = await fetchRecord(url, JSON.stringify(mail), "application/json");
  const [words, marks] = [highlights.map((word) => word.text), await getTexts(page, ".mail mark")];
  assert.ok(marks.includes(words[0]) && marks.every((mark) => words.includes(mark)), `${marks}`);
  await page.keyboard.press("Tab");
  assert.equal(await getFocusedText(page), "Copy for the ticket");
});

test("a mail's markup and disguises stay text, and no link can be clicked", async (t) => {
  const page = await openPage(t, url);
  const markup = "<img src=/x onerror=alert(1)>";
  const mail = `From: "${markup}" <a@b.example>\nSubject: ${markup}
Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/html; charset=utf-8\n
&lt;script>alert(1)&lt;/script> <a href="http://bank.example@lure.test/">bank.example</a>
--b\nContent-Disposition: attachment; filename="scan\u202efdp.exe"\n\nMZ\n--b--\n`;
  await page.setInputFiles("#files", createFile("hostile.eml", mail));
  await waitForText(page, "#text", "<script>alert(1)</script>");
  await waitForText(page, "#envelope strong", markup);
  await waitForText(page, "#attachments", "scan<U+202E>fdp.exe");
  assert.deepEqual(await getTexts(page, "#links td:first-child, #links strong"), [
    "bank.example",
    "lure.test",
  ]);
  assert.equal(await page.locator("#result :is(a, img, script)").count(), 0);
  const inject = () => document.body.insertAdjacentHTML("beforeend", "<b>");
  await assert.rejects(page.evaluate(inject), /TrustedHTML/);
});

test("a link is never marked as legitimate, whatever its attribution", async (t) => {
  const page = await openPage(t, url);
  await page.route(/v1\/classify/, async (route) => {
    const json = await fetchRecord(url, "Thanks https://a.example/");
    json.highlights = [
      { field: "body", start: 7, end: 25, text: "https://a.example/", weight: -9 },
      { field: "body", start: 0, end: 6, text: "Thanks", weight: -1 },
    ];
    await route.fulfill({ json });
  });
  await clickButton(page, "Shared file");
  await waitForText(page, "#text", "Thanks https://a.example/");
  assert.deepEqual(await getTexts(page, "#text mark"), ["Thanks"]);
});

test("pasted source is read with its headers, and the ticket has no live link", async (t) => {
  const page = await openPage(t, url, { permissions: ["clipboard-read", "clipboard-write"] });
  await page.fill(
    "#body",
    `${readExample("shared-file")}<a href="FTP://192.0.2.1/">www.a.example</a>`,
  );
  await clickButton(page, "Check this mail");
  await clickButton(page, "Copy for the ticket");
  await waitForText(page, "#notice", "Copied");
  const ticket = await page.evaluate(() => navigator.clipboard.readText());
  assert.match(ticket, /^phishcheck: [A-Z ]+\n/);
  assert.match(ticket, /From: Larkfield Document Centre <notices@file-review\[\.\]test>/);
  assert.match(
    ticket,
    /- hxxp:\/\/signin\[\.\]account-check\[\.\]test\/larkfield \(shown as "hxxps/,
  );
  assert.doesNotMatch(ticket, /(http|ftp)s?:\/\/|\w\.(test|example)|192\.0|Dear user/i);
});

test("several messages give a list that sorts, opens and keeps its failures on top", async (t) => {
  const page = await openPage(t, url);
  await page.setInputFiles("#files", [MAILBOX, createFile("photo.png", "\0\0\0")]);
  await waitForText(page, "#list-title", "4 of 5 mails checked");
  const subjects = () => getTexts(page, "#rows button");
  await clickButton(page, "Subject");
  const ascending = await subjects();
  assert.deepEqual(
    ascending.map((subject) => subject[0]),
    ["F", "L", "R", "V"],
  );
  await clickButton(page, "Subject");
  assert.deepEqual(await subjects(), ascending.toReversed());
  assert.equal(await page.textContent("[aria-sort=descending]"), "Subject");
  await waitForText(page, "#rows tr:first-child", /Not checked.*photo\.png is .*not mail/);
  await clickButton(page, "Lose weight");
  await waitForText(page, "#text", "herbal pills");
  await clickButton(page, "Back to the list");
  assert.match(await getFocusedText(page), /^Lose weight/);
});

test("a dropped file is checked, and an invalid one removes the previous advice", async (t) => {
  const page = await openPage(t, url);
  const drop = (content) => {
    const bytes = typeof content === "number" ? new Uint8Array(content) : content;
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([bytes], "dropped.eml"));
    dispatchEvent(new DragEvent("drop", { dataTransfer }));
  };
  await page.evaluate(drop, readExample("colleague"));
  await waitForText(page, "#envelope", "Rota for next week");
  await page.evaluate(drop, "");
  await waitForText(page, "#problem", "dropped.eml is empty.");
  assert.ok(await page.isHidden("#result"));
  await page.evaluate(drop, 2 ** 26 + 1);
  await waitForText(page, "#problem", "over the limit of 64 MiB");
});

test("with a profile, a verdict can be corrected and the correction removed", async (t) => {
  const page = await openPage(t, await startServer("--profile", `${tempDirectory}/profile`));
  await page.setInputFiles("#files", MAILBOX);
  await clickButton(page, "Rota for next week");
  await waitForText(page, "#envelope", "Rota for next week");
  const uncorrected = await getTexts(page, "#bars strong");
  await clickButton(page, /^Spam$/);
  await waitForText(page, "#notice", "Saved as spam");
  await checkAccessibility(page, "corrected");
  await clickButton(page, "Back to the list");
  await waitForText(page, "#rows tr", /^JunkRota for next week/);
  await clickButton(page, "Rota for next week");
  await clickButton(page, "Remove my correction");
  await waitForText(page, "#notice", "Correction removed");
  assert.deepEqual(await getTexts(page, "#bars strong"), uncorrected);
});

test("the page asks for the token until it is valid", async (t) => {
  const token = "a-token-for-the-tests";
  const page = await openPage(t, await startServer("--token", token));
  await page.fill("#token", "a-wrong-guess");
  await clickButton(page, "Continue");
  await waitForText(page, "#wrong-token", "not right");
  await checkAccessibility(page, "token");
  await page.fill("#token", token);
  await clickButton(page, "Continue");
  await waitForText(page, "#model", "Model");
  await clickButton(page, "From a colleague");
  await waitForText(page, "#envelope", "Rota for next week");
});

test("Escape and Cancel close the token dialog without sending the token", async (t) => {
  const token = "a-token-for-the-tests";
  const page = await openPage(t, await startServer("--token", token));
  const sentTokens = [];
  page.on("request", (request) => sentTokens.push(request.headers().authorization));
  for (const cancel of [() => page.keyboard.press("Escape"), () => clickButton(page, "Cancel")]) {
    await page.fill("#token", token);
    await cancel();
    await waitForText(page, "#problem", "needs a token");
    assert.deepEqual(sentTokens.filter(Boolean), []);
    await clickButton(page, "From a colleague");
  }
  await page.fill("#token", token);
  await page.keyboard.press("Enter");
  await waitForText(page, "#envelope", "Rota for next week");
});

test("a public demo works in a frame, under a path, behind a TLS proxy", async (t) => {
  const demo = await startTlsProxy(await startServer("--public"));
  const frame = `<iframe src="${demo}" width=1200 height=700 allow="clipboard-write 'none'"></iframe>`;
  const frameLocator = (await openPage(t, await startOtherSite(frame))).frameLocator("iframe");
  await waitForText(frameLocator, "#demo", "Public demo");
  await clickButton(frameLocator, "From a colleague");
  await clickButton(frameLocator, "Copy for the ticket");
  assert.match(
    await frameLocator.locator("#ticket:focus").inputValue(),
    /Subject: Rota for next week/,
  );
});

test("another origin can neither frame the page nor post to it", async (t) => {
  const form = `<form method=post action="${url}/v1/classify"><button>Send</button></form>`;
  const page = await openPage(t, await startOtherSite(`<iframe src="${url}"></iframe>${form}`));
  assert.equal(await page.frameLocator("iframe").locator("#paste").count(), 0);
  const [response] = await Promise.all([
    page.waitForResponse(/classify/),
    clickButton(page, "Send"),
  ]);
  assert.equal(response.status(), 403);
});

for (const [name, colorScheme, width, height] of [
  ["light", "light", 1280, 800],
  ["dark", "dark", 1280, 800],
  ["phone", "light", 360, 740],
]) {
  test(`every view is accessible and fits: ${name}`, async (t) => {
    const page = await openPage(t, url, { colorScheme, viewport: { width, height } });
    await checkAccessibility(page, `${name}-welcome`);
    await clickButton(page, "Shared file");
    await page.locator("#advice:focus").waitFor();
    const { y } = await page.locator("#advice").boundingBox();
    assert.ok(y >= 0 && y < height / 2, "the advice is in view");
    await checkAccessibility(page, `${name}-result`);
    await page.setInputFiles("#files", [MAILBOX, createFile("photo.png", "\0\0\0")]);
    await waitForText(page, "#list-title", "4 of 5");
    await checkAccessibility(page, `${name}-list`);
  });
}
