//! Detects inline OpenPGP ciphertext (RFC 9580, section 6.2).

use std::borrow::Cow;

use memchr::memmem;

const BEGIN: &str = "-----BEGIN PGP MESSAGE-----";
const END: &str = "-----END PGP MESSAGE-----";

/// Whether `text` has an armoured message, also one that is quoted or reflowed.
pub(crate) fn contains_message(text: &str) -> bool {
    memmem::find(text.as_bytes(), BEGIN.as_bytes()).is_some_and(|offset| {
        offset == 0 || text[..offset].ends_with('\n') || text[offset..].contains(END)
    })
}

/// Returns `text` without the marker and ciphertext lines of its armoured messages. Other lines
/// between the markers stay, since a client displays them.
pub(crate) fn strip_messages(text: &str) -> Cow<'_, str> {
    if !contains_message(text) {
        return text.into();
    }
    let mut is_in_armor = false;
    let is_retained = |line: &&str| match line.trim() {
        marker @ (BEGIN | END) => {
            is_in_armor = marker == BEGIN;
            false
        }
        line => {
            !is_in_armor
                || !line.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
        }
    };
    text.split_inclusive('\n').filter(is_retained).collect()
}
