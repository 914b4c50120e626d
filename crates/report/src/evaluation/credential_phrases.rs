//! The slice of mail that asks for credentials, or reads as if it did.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::scored::words;

const PHRASES: [&str; 37] = [
    "verify your account",
    "verify your identity",
    "verify your email",
    "verify your information",
    "confirm your account",
    "confirm your identity",
    "confirm your password",
    "confirm your details",
    "validate your account",
    "update your account",
    "update your billing",
    "update your payment",
    "reset your password",
    "keep your password",
    "enter your password",
    "password will expire",
    "password has expired",
    "password expires",
    "username and password",
    "login credentials",
    "login details",
    "log in to your account",
    "sign in to your account",
    "sign in to view",
    "unusual sign-in",
    "unusual activity",
    "suspicious activity",
    "unauthorized access",
    "account has been suspended",
    "account will be suspended",
    "account has been limited",
    "account has been locked",
    "account will be closed",
    "reactivate your account",
    "restore your access",
    "mailbox is full",
    "mailbox quota",
];

static MATCHER: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::builder().ascii_case_insensitive(true).build(PHRASES).expect("a short list")
});

/// Whether the mail holds one of the phrases, in any case and however its lines wrap.
pub(super) fn has_credential_phrase(subject: &str, body: &str) -> bool {
    let unwrapped: String = words(subject, body).flat_map(|word| [word, " "]).collect();
    MATCHER.is_match(&unwrapped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phrase_is_found_in_any_case_and_across_lines() {
        assert!(has_credential_phrase("", "Please VERIFY your\r\n  account today"));
        assert!(has_credential_phrase("Mailbox is full", ""));
        assert!(!has_credential_phrase("Accounts", "Please verify the totals in your account."));
    }
}
