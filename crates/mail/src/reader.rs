//! The entry points: bytes to a [`MailBuilder`], and that to a [`Mail`].

use std::panic;

use crate::budget::Budget;
use crate::builder::MailBuilder;
use crate::{
    Enclosure, Limit, Mail, MailError, UnparsedReason, attachment, conditional, format, mime, pgp,
    redirect,
};

/// How much of a rejected subject and body [`Mail::from_text`] retains.
const TRUNCATED_TEXT_BYTES: usize = 64 << 10;

impl Mail {
    /// Parses one message: .eml, .emlx, Outlook .msg, or text with or without headers. The format
    /// is detected from `bytes`. No input makes it panic.
    ///
    /// # Errors
    ///
    /// Fails if `bytes` is blank, is not a single message, or exceeds a [`Limit`].
    pub fn parse(bytes: &[u8]) -> Result<Self, MailError> {
        Limit::Size.check(bytes.len())?;
        read_guarded(|budget| format::parse(bytes, budget))
    }

    /// Parses an RFC 5322 message without format detection, as a mail server receives it.
    ///
    /// # Errors
    ///
    /// Fails if `bytes` is blank or exceeds a [`Limit`].
    pub fn parse_rfc822(bytes: &[u8]) -> Result<Self, MailError> {
        Limit::Size.check(bytes.len())?;
        if bytes.trim_ascii().is_empty() {
            return Err(MailError::Empty);
        }
        read_guarded(|budget| mime::read(bytes, budget))
    }

    /// Like [`from_text`](Self::from_text), but reports what [`parse`](Self::parse) would reject.
    ///
    /// # Errors
    ///
    /// Fails if the text exceeds a [`Limit`].
    pub fn try_from_text(subject: &str, body: &str) -> Result<Self, MailError> {
        Limit::Size.check(subject.len() + body.len())?;
        read_guarded(|_| {
            let mut builder = MailBuilder::default();
            builder.set_subject(subject);
            builder.push_plain(body);
            Ok(builder)
        })
    }

    /// Builds a message from a subject and a plain-text body, and finds its links and inline
    /// forwards. Where [`try_from_text`](Self::try_from_text) fails, the result has only the start
    /// of the text and no links, and [`unread`](Self::unread) reports why.
    pub fn from_text(subject: &str, body: &str) -> Self {
        Self::try_from_text(subject, body).unwrap_or_else(|error| {
            let mut builder = MailBuilder::default();
            builder.set_subject(&subject[..subject.floor_char_boundary(TRUNCATED_TEXT_BYTES)]);
            builder.push_plain(&body[..body.floor_char_boundary(TRUNCATED_TEXT_BYTES)]);
            builder.mark_unparsed(match error {
                MailError::Limit(_) => UnparsedReason::OverLimit,
                _ => UnparsedReason::Malformed,
            });
            Self { body: builder.text.as_str().to_owned(), ..builder.mail }
        })
    }
}

/// Runs `parse` and [`finish`] with a new budget. A panic becomes [`MailError::Internal`].
fn read_guarded(
    parse: impl FnOnce(&mut Budget) -> Result<MailBuilder, MailError> + panic::UnwindSafe,
) -> Result<Mail, MailError> {
    panic::catch_unwind(|| {
        let budget = &mut Budget::default();
        finish(parse(budget)?, budget)
    })
    .unwrap_or_else(|_| {
        tracing::error!("the mail parser panicked");
        Err(MailError::Internal)
    })
    .inspect_err(|error| tracing::debug!(%error, "rejected a message"))
}

/// Opens the files of `builder`, finishes its attached messages and splits its text into layers.
pub(crate) fn finish(mut builder: MailBuilder, budget: &mut Budget) -> Result<Mail, MailError> {
    attachment::open_files(&mut builder, budget)?;
    for message in std::mem::take(&mut builder.messages) {
        match budget.nested(|budget| finish(message, budget)) {
            Ok(mail) => {
                builder.mail.forwarded.push(Mail { enclosure: Some(Enclosure::Attached), ..mail })
            }
            Err(error) => builder.recover_from(error)?,
        }
    }
    if pgp::contains_message(builder.text.as_str()) {
        builder.mark_unparsed(UnparsedReason::Encrypted);
    }
    let mut conditional = conditional::subtract_body(&builder.text.conditional, &builder.text);
    for text in [&builder.mail.subject, builder.text.as_str(), conditional.as_str()] {
        budget.count_text(text)?;
    }
    builder.mail.conditional_text = conditional.as_str().to_owned();
    conditional::push_new_anchors(&builder.text.conditional, &builder.text, &mut conditional);
    let mut layers = builder.into_layers();
    budget.count_layers(layers.len())?;
    if !conditional.as_str().is_empty() || !conditional.anchors.is_empty() {
        let conditional_layers =
            MailBuilder { text: conditional, ..MailBuilder::default() }.into_layers();
        layers[0].links.extend(conditional_layers.into_iter().flat_map(|layer| layer.links));
    }
    let links = || layers.iter().flat_map(|layer| &layer.links);
    Limit::Links.check(links().count())?;
    if links().any(|link| redirect::is_wrapped(&link.target)) {
        return Err(MailError::Limit(Limit::Redirects));
    }
    Ok(Mail::nest(layers))
}
