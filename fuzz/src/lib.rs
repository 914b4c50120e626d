//! The wrappers and invariants that the fuzz targets share.
//!
//! `libfuzzer-sys` aborts in its panic hook, so a panic is reported even where the library
//! would catch it.

use std::io::Cursor;

use phishcheck_mail::{Limit, Mail, Messages};

/// The elements that a fuzzed stylesheet is applied to.
const STYLED_BODY: &[u8] = b"</style><div id=a class='b c' style='--d:none'><table><td class=b>one\
    <p class=c><a href=x>two</a><img src=y alt='a b c d e f g h'></table></div>";

/// Parses `source`, and checks the invariants of each layer if it is accepted.
pub fn check_message(source: &[u8]) {
    let Ok(mail) = Mail::parse(source) else { return };
    assert!(mail.layers().count() <= Limit::Layers.maximum());
    mail.layers().for_each(check_layer);
}

/// Checks the message that consists of `prefix` and `data`.
pub fn check_with_prefix(prefix: &str, data: &[u8]) {
    check_message(&[prefix.as_bytes(), data].concat());
}

/// Checks a message whose only part is an attachment of `media_type` with the content `data`.
pub fn check_attachment(media_type: &str, data: &[u8]) {
    let headers = format!("Content-Type: {media_type}\nContent-Disposition: attachment\n\n");
    check_with_prefix(&headers, data);
}

/// Checks a fixed HTML body under the stylesheet `data`.
pub fn check_stylesheet(data: &[u8]) {
    check_with_prefix("Content-Type: text/html\n\n<style>", &[data, STYLED_BODY].concat());
}

/// Splits `data` into messages, without parsing them.
pub fn check_mailbox(data: &[u8]) {
    for message in Messages::from_reader("-", Cursor::new(data.to_vec())) {
        assert!(message.bytes.map_or(0, |bytes| bytes.len()) <= Limit::Size.maximum());
    }
}

/// Calls the accessors that parse lazily, and checks that no text has control characters.
fn check_layer(layer: &Mail) {
    assert!(!layer.subject().contains(char::is_control));
    let texts = [
        layer.body(),
        layer.conditional_text(),
        layer.own_text(),
        layer.scored_text(),
        layer.quoted_text(),
    ];
    for text in texts {
        assert!(!text.contains(|character: char| character.is_control() && character != '\n'));
    }
    for segment in layer.segments() {
        assert!(layer.body().get(segment.range.clone()).is_some());
    }
    std::hint::black_box((layer.authentication(), layer.sending_ip(), layer.report()));
}
