//! The format-independent intermediate form of a message.

use crate::budget::Budget;
use crate::text::{Gap, Text, to_single_line};
use crate::{Mail, MailError, UnparsedReason, html};

/// An attachment or inline image, as its container declares it.
#[derive(Debug, Default)]
pub(crate) struct FilePart {
    pub(crate) name: Option<String>,
    /// Lowercase `type/subtype`; empty if none is declared.
    pub(crate) media_type: String,
    pub(crate) charset: Option<String>,
    /// Whether it has `Content-Disposition: attachment`.
    pub(crate) is_attachment: bool,
    pub(crate) has_content_id: bool,
    /// The content, without its transfer encoding.
    pub(crate) bytes: Vec<u8>,
}

/// What a format parser produces. `reader::finish` turns it into a [`Mail`].
#[derive(Debug, Default)]
pub(crate) struct MailBuilder {
    /// The fields that do not derive from `text`.
    pub(crate) mail: Mail,
    pub(crate) text: Text,
    /// Files that have not been opened yet.
    pub(crate) files: Vec<FilePart>,
    /// Attached messages, in order.
    pub(crate) messages: Vec<MailBuilder>,
}

impl MailBuilder {
    pub(crate) fn set_subject(&mut self, subject: &str) {
        self.mail.subject = to_single_line(subject);
    }

    pub(crate) fn push_plain(&mut self, text: &str) {
        self.text.gap(Gap::Paragraph);
        self.text.push_lines(&crate::attachment::extract_uuencoded_files(text, &mut self.files));
    }

    pub(crate) fn push_html(&mut self, source: &str, budget: &mut Budget) -> Result<(), MailError> {
        self.text.gap(Gap::Paragraph);
        self.files.extend(crate::attachment::find_data_uri_images(source));
        html::read(source, &mut self.text, budget)
    }

    /// A measure of the visible content, which grows with each run of text and each image.
    pub(crate) fn visible_len(&self) -> usize {
        self.text.len() + self.text.image_count()
    }

    pub(crate) fn mark_unparsed(&mut self, reason: UnparsedReason) {
        self.mail.unparsed_reason.get_or_insert(reason);
    }

    /// Queues an attachment or inline image for `attachment::open_files`.
    pub(crate) fn add_file(&mut self, file: FilePart) {
        self.files.push(file);
    }

    /// Queues an attached message, which becomes a layer, or recovers from its parse error.
    pub(crate) fn add_message(
        &mut self,
        message: Result<Self, MailError>,
    ) -> Result<(), MailError> {
        match message {
            Ok(message) => self.messages.push(message),
            Err(error) => self.recover_from(error)?,
        }
        Ok(())
    }

    /// Records a malformed part so that parsing can continue. A limit error is returned instead.
    pub(crate) fn recover_from(&mut self, error: MailError) -> Result<(), MailError> {
        if matches!(error, MailError::Limit(_)) {
            return Err(error);
        }
        self.mark_unparsed(UnparsedReason::Malformed);
        Ok(())
    }
}
