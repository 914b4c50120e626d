//! Findings about what the text asks for.

mod contacts;
mod matcher;
mod phrases;

use self::{matcher::widen, phrases::Request};
use crate::{
    Quoted, Reputation,
    confusable::fold_text,
    context::Context,
    finding::{Findings, record},
};

/// Bounds the phone numbers and wallets that one message reports.
const MAX_CONTACTS: usize = 20;
const CALL_WORDS: [&str; 14] = [
    "call",
    "dial",
    "contact",
    "reach",
    "helpline",
    "help line",
    "hotline",
    "toll",
    "support",
    "customer care",
    "customer service",
    "help desk",
    "helpdesk",
    "llame",
];
/// The reader is invited to undo a charge.
const REVERSAL_WORDS: [&str; 5] = ["cancel", "refund", "dispute", "reverse", "stop this"];
/// The reader is told that someone else may have made the charge.
const DENIAL_PHRASES: [&str; 14] = [
    "not authori",
    "n't authori",
    "unauthori",
    "not make this",
    "n't make this",
    "not place this",
    "n't place this",
    "not recogni",
    "n't recogni",
    "wasn't you",
    "was not you",
    "not made by you",
    "not initiate",
    "n't initiate",
];
const CHARGE_WORDS: [&str; 11] = [
    "charged",
    "debited",
    "renew",
    "subscription",
    "transaction",
    "purchase",
    "your order",
    "invoice",
    "payment",
    "receipt",
    "billed",
];
const CRYPTO_WORDS: [&str; 7] =
    ["bitcoin", "btc", "wallet", "usdt", "ethereum", "litecoin", "crypto"];
/// With one of these, a request to scan a code is a request to sign in, sign or pay.
const ACCOUNT_ACTIONS: [&str; 13] = [
    "sign ",
    "log in",
    "login",
    "password",
    "authenticat",
    "verif",
    "mfa",
    "2fa",
    "document",
    "payroll",
    "salary",
    "voicemail",
    "expire",
];

/// What the wording asks for, beyond its findings.
#[derive(Debug, Default)]
pub(crate) struct Requests {
    /// Whether the reader is told to scan a code in order to sign in or open a document.
    pub asks_scan_to_act: bool,
    pub phone_numbers: Vec<String>,
    pub wallets: Vec<String>,
}

/// Reads the subject, the scored text, conditional text and the text of each attachment.
pub(crate) fn check(context: &Context, findings: &mut Findings) -> Requests {
    let mail = context.mail;
    let mut requests = Requests::default();
    let message_text = [mail.subject(), mail.scored_text(), mail.conditional_text()].join("\n\n");
    check_text(context, &message_text, "It", &mut requests, findings);
    for attachment in mail.attachments().iter().filter(|attachment| !attachment.text().is_empty()) {
        let source = format!("The attachment {}", Quoted(attachment.name()));
        check_text(context, attachment.text(), &source, &mut requests, findings);
    }
    requests
}

/// `source` is the grammatical subject of each finding's message.
fn check_text(
    context: &Context,
    text: &str,
    source: &str,
    requests: &mut Requests,
    findings: &mut Findings,
) {
    let text = fold_text(text);
    // ASCII case folding retains byte offsets.
    let lower = text.to_ascii_lowercase();
    for (request, span) in matcher::find_requests(&lower) {
        let phrase = Quoted(&text[span.clone()]);
        match request {
            Request::Pressure => {
                record!(findings, Pressure, "{source} presses the reader to act: {phrase}.")
            }
            Request::Credentials => record!(
                findings,
                AsksCredentials,
                "{source} asks for a sign-in or personal details: {phrase}."
            ),
            Request::Payment => record!(
                findings,
                AsksPayment,
                "{source} asks for a payment or bank details: {phrase}."
            ),
            Request::GiftCards => {
                record!(findings, AsksGiftCards, "{source} asks for gift cards: {phrase}.")
            }
            Request::BankChange => record!(
                findings,
                AsksBankChange,
                "{source} asks to change bank or payroll details: {phrase}. Confirm this by a phone number that you already have."
            ),
            Request::ScanCode => {
                requests.asks_scan_to_act |=
                    contains_any(widen(&lower, &span, 200), &ACCOUNT_ACTIONS)
            }
        }
    }
    check_phone_numbers(context, &text, &lower, source, requests, findings);
    for wallet in contacts::find_wallets(&text).take(MAX_CONTACTS) {
        if contains_any(&lower, &CRYPTO_WORDS) {
            record!(
                findings,
                CryptoWallet,
                "{source} gives the cryptocurrency address {}.",
                Quoted(wallet)
            );
            requests.wallets.push(wallet.to_owned());
        }
    }
}

fn check_phone_numbers(
    context: &Context,
    text: &str,
    lower: &str,
    source: &str,
    requests: &mut Requests,
    findings: &mut Findings,
) {
    let spans = contacts::find_phone_numbers(text);
    let mut spans = spans
        .iter()
        .filter(|span| contains_any(widen(lower, span, 100), &CALL_WORDS))
        .take(MAX_CONTACTS)
        .peekable();
    if spans.peek().is_none() {
        return;
    }
    let has_amount = lower.contains(['$', '€', '£']) || lower.contains("usd");
    let is_about_charge = has_amount && contains_any(lower, &CHARGE_WORDS);
    let is_anonymous =
        matches!(context.sender_reputation(), Reputation::FreeMail | Reputation::Tenant);
    let is_reputable = context.is_known_sender()
        || context.is_verified() && context.sender_reputation().is_ranked();
    let is_only_action = context.links.is_empty() && !is_reputable;
    for span in spans {
        let surroundings = widen(lower, span, 250).replace('\n', " ");
        let is_denial = contains_any(&surroundings, &DENIAL_PHRASES) && !context.is_known_sender();
        let is_reversal =
            (is_anonymous || is_only_action) && contains_any(&surroundings, &REVERSAL_WORDS);
        let is_bare_receipt =
            is_anonymous && is_only_action && contains_any(lower, &CHARGE_WORDS[..5]);
        if is_about_charge && (is_denial || is_reversal || is_bare_receipt) {
            record!(
                findings,
                CallbackNumber,
                "{source} reports a charge and tells the reader to call {}. Look the company's number up instead.",
                Quoted(&text[span.clone()])
            );
        }
        requests.phone_numbers.push(contacts::normalise_phone_number(&text[span.clone()]));
    }
}

fn contains_any(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}
