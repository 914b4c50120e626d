//! One message of a corpus.

use phishcheck_labels::Label;
use phishcheck_mail::Mail;

/// One message, as a model trains on it or is scored on it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row {
    /// `source/file#index`: where the raw message or table row can be found again.
    pub id: String,
    /// The name of its source.
    pub source: String,
    /// The subject.
    pub subject: String,
    /// The text that triage scores: see [`scored_body`].
    pub body: String,
    /// What is known about it; `None` only in the pretraining split.
    pub label: Option<Label>,
    /// The same number for near copies of one another.
    pub cluster: u64,
    /// Whether a template or a model wrote it. Such rows are only ever in the train split.
    pub synthetic: bool,
}

/// Joins the texts that triage scores: [`Mail::scored_text`] and [`Mail::quoted_text`] of every
/// layer of `mail`. Banners, signatures and disclaimers are left out.
pub fn scored_body(mail: &Mail) -> String {
    list_scored_texts(mail).collect::<Vec<_>>().join("\n\n")
}

pub(crate) fn list_scored_texts(mail: &Mail) -> impl Iterator<Item = &str> {
    let texts = mail.layers().flat_map(|layer| [layer.scored_text(), layer.quoted_text()]);
    texts.filter(|text| !text.is_empty())
}

/// A row, with the full visible text of its message if that differs. Leak checks compare both.
#[derive(Clone, Debug, Default)]
pub(crate) struct Record {
    pub row: Row,
    pub original: Option<Text>,
}

impl Record {
    /// Stores `text` in the row, and the full visible text of `mail` beside it.
    pub fn set_text(&mut self, mail: &Mail, text: Text) {
        let original = Text { subject: mail.subject().to_owned(), body: mail.full_text() };
        self.original = Some(original).filter(|original| *original != text);
        (self.row.subject, self.row.body) = (text.subject, text.body);
    }

    /// Stores the unscrubbed text of `mail`. A message that is all boilerplate keeps its full text,
    /// so that the rules for boilerplate never decide which rows a holdout has.
    pub fn set_holdout_text(&mut self, mail: &Mail) {
        let (subject, body) = (mail.subject().to_owned(), scored_body(mail));
        let is_too_short = crate::fingerprint::identity(&subject, &body).is_none();
        let body = if is_too_short { mail.full_text() } else { body };
        self.set_text(mail, Text { subject, body });
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Text {
    pub subject: String,
    pub body: String,
}
