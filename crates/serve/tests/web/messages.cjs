// Model-written test messages, with fictional names and reserved domains.

const DISGUISED_ATTACHMENT = `From: Sam Orr <sam@other.example>
To: imogen.vale@larkfield.example
Subject: Notes from Tuesday
MIME-Version: 1.0
Content-Type: multipart/mixed; boundary=b

--b
Content-Type: text/plain

Hi Imogen, here are my notes from the meeting on Tuesday. I think we covered everything, but
tell me if I have missed something before I send them to the rest of the team. Thanks, Sam
--b
Content-Type: application/octet-stream
Content-Disposition: attachment; filename="notes.pdf.exe"

MZ
--b--
`;

const PHISHING_REPLY = `From: Sam Orr <sam@other.example>
To: imogen.vale@larkfield.example
Subject: RE: Price list

Here it is: https://files-review.test/open

From: Imogen Vale <imogen.vale@larkfield.example>
Sent: Tuesday, 3 March 2026 08:14
To: Sam Orr <sam@other.example>
Subject: Price list

Hello Sam, could you please send me the updated price list for the spring, together with the
delivery dates for our two open orders? We would like to confirm them by the end of the week.
`;

const LONG_URL = `https://collect.test/signin?session=${"a1".repeat(300)}`;
const SHOP_LINKS = Array.from({ length: 24 }, (_, index) => {
  return `<a href="https://shop.example/item/${index}">Item ${index}</a>`;
});
const MANY_LINKS = `Received: from relay.test (relay.test [198.51.100.7]) by mx.larkfield.example; Tue, 3 Mar 2026 08:14:05 +0000
Authentication-Results: mx.larkfield.example; spf=fail smtp.mailfrom=shop.example; dmarc=fail header.from=shop.example
From: Shop <news@shop.example>
To: imogen.vale@larkfield.example
Date: Tue, 3 Mar 2026 08:14:00 +0000
Message-ID: <20260303-0814@relay.test>
Subject: Your order is on hold
MIME-Version: 1.0
Content-Type: multipart/mixed; boundary=b

--b
Content-Type: text/html

<p>${SHOP_LINKS.join(" ")}</p>
<p>Your order is on hold. <a href="${LONG_URL}">Confirm your card</a> to release it.</p>
--b
Content-Type: text/plain
Content-Disposition: attachment; filename="terms.txt"

abc
--b--
`;

const PARCEL = `From: Parcel Desk <notice@parcel-desk.test>
Subject: Your parcel could not be delivered

Dear customer, we tried to deliver your parcel today but your address is incomplete. Click here
to confirm your details and pay the redelivery fee, or your parcel will be returned.
`;

/** Returns a report from the recipient with `messages` attached. */
function buildReport(messages) {
  const parts = messages.map((message) => `--r\nContent-Type: message/rfc822\n\n${message}\n`);
  return `From: imogen.vale@larkfield.example\nSubject: Are these real?\nMIME-Version: 1.0
Content-Type: multipart/mixed; boundary=r\n\n--r\n\nPlease have a look.\n${parts.join("")}--r--\n`;
}

module.exports = {
  buildReport,
  DISGUISED_ATTACHMENT,
  LONG_URL,
  MANY_LINKS,
  PARCEL,
  PHISHING_REPLY,
};
