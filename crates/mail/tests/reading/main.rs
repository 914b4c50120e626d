//! The mail reader, through its public API.

mod cases;
mod conditional;
mod forwards;
mod fuzz;
mod html;
mod limits;
mod links;
mod mime;
mod outlook;
mod properties;
mod sources;

use phishcheck_mail::{Link, Mail};

#[track_caller]
fn parse(source: impl AsRef<[u8]>) -> Mail {
    Mail::parse(source.as_ref()).unwrap()
}

fn html_message(html: &str) -> String {
    format!("Subject: Test\nContent-Type: text/html; charset=utf-8\n\n{html}")
}

#[track_caller]
fn parse_html(html: &str) -> Mail {
    parse(html_message(html))
}

/// A multipart entity. Each part is its headers, a blank line and its body.
fn multipart(subtype: &str, parts: &[&str]) -> String {
    let boundary = format!("{subtype}{}", parts.concat().len());
    let body: String = parts.iter().map(|part| format!("--{boundary}\n{part}\n")).collect();
    format!("Content-Type: multipart/{subtype}; boundary={boundary}\n\n{body}--{boundary}--\n")
}

fn base64_part(content_type: &str, bytes: &[u8]) -> String {
    use base64::prelude::{BASE64_STANDARD, Engine};
    format!(
        "Content-Type: {content_type}\nContent-Transfer-Encoding: base64\n\n{}",
        BASE64_STANDARD.encode(bytes)
    )
}

fn targets(mail: &Mail) -> Vec<&str> {
    mail.links().iter().map(Link::target).collect()
}

fn attachment_names(mail: &Mail) -> Vec<&str> {
    mail.attachments().iter().map(|attachment| attachment.name()).collect()
}

fn sender(mail: &Mail) -> (Option<&str>, Option<&str>) {
    mail.sender().map_or((None, None), |sender| (sender.name(), sender.address()))
}
