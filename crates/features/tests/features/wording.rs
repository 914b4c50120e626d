//! Findings about requests in the text.

use crate::{assert_cues, format_verified};

#[test]
fn requests_are_reported() {
    for (text, expected) in [
        ("Your mailbox will be\nSUSPENDED.", "pressure"),
        ("If you do not verify your account, act now", "asks_credentials pressure"),
        ("Please note our new bank details.", "asks_bank_change asks_payment"),
        (
            "Our bank details have changed: reply immediately.",
            "asks_bank_change asks_payment pressure",
        ),
        ("Could you pick up five Apple gift cards?", "asks_gift_cards"),
        ("We will never ask you to send your password.", ""),
        ("Whenever possible verify your account.", "asks_credentials"),
        ("Don’t share this verification code with anyone.", ""),
        ("Please confirm. Your account manager will call.", ""),
        ("ᴜᴘᴅᴀᴛᴇ ʏᴏᴜʀ ᴘᴀʏᴍᴇɴᴛ ᴅᴇᴛᴀɪʟs", "asks_payment"),
        ("Vеrify your acc\u{200b}ount", "asks_credentials"),
        ("Su cuenta será suspendida. Verifique su cuenta.", "asks_credentials pressure"),
        ("The discount does not apply if you buy gift cards.", ""),
        ("We moved banks at the year end.", "asks_bank_change"),
        ("Can my salary go into a different account from June?", "asks_bank_change"),
        ("Bitte beachten Sie unsere neue Bankverbindung.", "asks_bank_change"),
        ("We will never tell you of a new IBAN by email.", ""),
        ("Our IBAN has not changed.", ""),
        ("Bitcoin address: 1BoatSLRHtKNngkdXEeobR76b53LETtpyT", "crypto_wallet"),
        ("Contact now for an exact nowcast.", ""),
    ] {
        assert_cues(text, expected);
    }
}

#[test]
fn a_callback_number_needs_a_charge_and_a_reason_to_call() {
    let anonymous = "From: a@gmail.com\n".to_owned();
    let shop = format_verified("Shop", "orders@fernhillgarden.com");
    for (headers, text, expected) in [
        (&anonymous, "You were charged $499. To cancel, call 1 (8O8) 555-0188.", "callback_number"),
        (
            &anonymous,
            "Your subscription renewed for $499. Support: +12025550188",
            "callback_number",
        ),
        (
            &shop,
            "Invoice: $499. If you did not authorize it, call 202-555-0188.",
            "callback_number",
        ),
        (&shop, "You were charged $49. To cancel, call 202-555-0188.", ""),
        (&anonymous, "I have to cancel lunch, so call me on 202-555-0188.", ""),
        (&anonymous, "You were charged $499 on 2026-01-04 10:22. Contact us to cancel.", ""),
    ] {
        assert_cues(&format!("{headers}\n{text}"), expected);
    }
}

#[test]
fn requests_in_conditional_text_are_reported() {
    let html = "<p>The rota is on the board.</p><!--[if mso]><p>Please verify your account today.</p><![endif]-->";
    assert_cues(&format!("Content-Type: text/html\n\n{html}"), "asks_credentials");
}
