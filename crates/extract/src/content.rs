//! The result of extraction.

use crate::{Budget, Resource};

/// A page or document that has images and fewer words than this is [`ExtractError::ImageOnly`].
pub const MIN_WORD_COUNT: usize = 20;
/// Longer link targets are truncated.
const MAX_LINK_BYTES: usize = 8 << 10;

/// Why a file was not read completely.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum ExtractError {
    /// The file or a member requires a password.
    #[error("encrypted")]
    Encrypted,
    /// The content is an image or a scan. QR codes were read; there is no OCR.
    #[error("an image or a scan")]
    ImageOnly,
    /// The file uses a format, compression method or font encoding that has no decoder here.
    #[error("unsupported format")]
    UnsupportedFormat,
    /// The file is truncated or corrupt.
    #[error("malformed")]
    Malformed,
    /// The file exceeds a limit.
    #[error("over the limit of {limit} {}", resource.unit())]
    LimitExceeded {
        /// The exhausted resource.
        resource: Resource,
        /// Its limit, for the attachment or for the message.
        limit: usize,
    },
    /// A parser panicked.
    #[error("the parser panicked")]
    ParserPanic,
}

/// A file inside another.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EmbeddedFile {
    /// Its path in the container; empty if the container stores none.
    pub name: String,
    /// `None` if it could not be unpacked, in which case [`Content::error`] gives the cause.
    pub bytes: Option<Vec<u8>>,
    /// Whether it is an illustration of a document, as opposed to a file that a user can open.
    pub is_illustration: bool,
}

/// What was extracted from one file.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Content {
    /// The text, with a line break after each line or paragraph.
    pub text: String,
    /// Link targets as stored in the file, without duplicates.
    pub links: Vec<String>,
    /// Payloads of QR codes, without duplicates.
    pub qr_codes: Vec<String>,
    /// Archive members and embedded files.
    pub files: Vec<EmbeddedFile>,
    /// Whether a zip file is an Office Open XML or OpenDocument package.
    pub is_document: bool,
    /// Whether the document has VBA, Excel 4 or OpenDocument macros.
    pub has_macros: bool,
    /// Whether a PDF has a JavaScript or Launch action.
    pub has_script: bool,
    /// The width and height of an image file, in pixels.
    pub image_size: Option<(u32, u32)>,
    /// The first cause for which the content is incomplete.
    pub error: Option<ExtractError>,
}

impl Content {
    /// Stores the error of `result`, unless an earlier one is stored, and returns its value.
    pub(crate) fn record<T>(&mut self, result: Result<T, ExtractError>) -> Option<T> {
        result.map_err(|error| self.error.get_or_insert(error)).ok()
    }

    /// Appends as much of `text` as the budget allows.
    pub(crate) fn push_text(
        &mut self,
        text: &str,
        budget: &mut Budget,
    ) -> Result<(), ExtractError> {
        let length = text.floor_char_boundary(budget.remaining(Resource::TextBytes));
        self.text.push_str(&text[..length]);
        budget.add_usage(Resource::TextBytes, length);
        if length < text.len() { Err(budget.to_error(Resource::TextBytes)) } else { Ok(()) }
    }

    /// Appends `separator`, unless the text is empty or already ends with it or a line break.
    pub(crate) fn push_separator(&mut self, separator: char) {
        if !self.text.is_empty() && !self.text.ends_with([separator, '\n']) {
            self.text.push(separator);
        }
    }

    pub(crate) fn push_link(&mut self, target: &str, budget: &mut Budget) {
        let target = target.trim();
        let target = &target[..target.floor_char_boundary(MAX_LINK_BYTES)];
        if !target.is_empty()
            && !self.links.iter().any(|link| link == target)
            && self.record(budget.charge(Resource::Links, 1)).is_some()
        {
            self.links.push(target.to_owned());
        }
    }

    pub(crate) fn push_qr_code(&mut self, payload: String) {
        if !self.qr_codes.contains(&payload) {
            self.qr_codes.push(payload);
        }
    }

    /// Adds a file that a user can open. If `bytes` is an error, only its name is kept.
    pub(crate) fn push_file(&mut self, name: String, bytes: Result<Vec<u8>, ExtractError>) {
        let bytes = self.record(bytes);
        self.files.push(EmbeddedFile { name, bytes, is_illustration: false });
    }
}

/// Counts the whitespace-separated words of `text` that contain a letter or digit.
pub fn count_words(text: &str) -> usize {
    text.split_whitespace().filter(|word| word.contains(char::is_alphanumeric)).count()
}
