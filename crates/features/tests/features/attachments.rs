//! Findings about attachments, forms and hidden text.

use crate::{assert_cues, extract_features};

fn format_attachment(name: &str, content: &str) -> String {
    format!(
        "Content-Type: multipart/mixed; boundary=b\n\n--b\n\nSee the file.\n--b\n\
         Content-Type: application/octet-stream\nContent-Disposition: attachment; filename=\"{name}\"\n\n{content}\n--b--\n"
    )
}

#[test]
fn attachments_forms_and_hidden_text_are_reported() {
    for (name, expected) in [
        ("Setup.EXE. ", "attachment_program"),
        ("invoice.pdf    .scr", "attachment_disguised attachment_program"),
        ("invoice\u{202e}fdp.exe", "attachment_disguised attachment_program"),
        ("scan.pdf.html", "attachment_disguised attachment_risky"),
        ("budget.xls.xlsm", "attachment_risky"),
        ("photos.zip", "attachment_archive"),
        ("minutes.docx.pdf", ""),
        ("exe", ""),
    ] {
        assert_cues(&format_attachment(name, "plain words"), expected);
    }
    assert_cues("<html><input type=password>", "password_form");
    assert_cues("<html><p hidden>This week's news</p>Hello", "hidden_text");
    assert_cues(&format!("<html><p hidden>{}</p>Hello", "filler ".repeat(100)), "hidden_filler");
}

#[test]
fn content_decides_what_an_attachment_is() {
    for (name, content, expected) in [
        (
            "note",
            "<svg xmlns='http://www.w3.org/2000/svg'><script>go()</script></svg>",
            "attachment_script attachment_risky attachment_unread",
        ),
        (
            "note.dat",
            "<html><body><input type=password></body></html>",
            "password_form attachment_risky",
        ),
        ("note.txt", "Open https://lure.test/login today.", "attachment_sign_in_link"),
        ("note.txt", "We have changed banks.", "asks_bank_change"),
        ("note.pdf", "%PDF-1.4 truncated", "attachment_unread"),
    ] {
        assert_cues(&format_attachment(name, content), expected);
    }
}

#[test]
fn a_long_name_is_truncated_and_escaped() {
    let features =
        extract_features(&format_attachment(&format!("{}\u{202e}fdp.exe", "é".repeat(200)), "a"));
    let message = features.findings()[0].message();
    assert!(
        message.contains('…') && message.contains("<U+202E>fdp.exe\"") && message.len() < 300,
        "{message}"
    );
}
