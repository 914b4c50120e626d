//! One line of output: the location of a message and its outcome.

use serde::Serialize;

use crate::Error;

/// The outcome for one message: an [`Assessment`](crate::Assessment) from `scan`, a
/// [`Reading`](crate::Reading) from `read`. In JSON the outcome's fields, or `error`, stand beside
/// `source` and `index`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Record<T> {
    /// The file that holds the message.
    pub source: String,
    /// The zero-based index of the message in that file.
    pub index: usize,
    /// The result for the message.
    pub outcome: Result<T, Error>,
}

impl<T> Record<T> {
    /// A record for a message that the caller fetched itself.
    pub fn new(source: impl Into<String>, index: usize, outcome: Result<T, Error>) -> Self {
        Self { source: source.into(), index, outcome }
    }

    /// The file, with `#` and the index for any message but its first.
    pub fn location(&self) -> String {
        match self.index {
            0 => self.source.clone(),
            index => format!("{}#{index}", self.source),
        }
    }

    /// One line with the location, the error and its causes; `None` if the outcome is `Ok`.
    pub fn failure(&self) -> Option<String> {
        let error = self.outcome.as_ref().err()?;
        // A mail error is worded to follow its file's name: "is empty".
        let separator = if matches!(error, Error::Mail(_)) { " " } else { ": " };
        Some(format!("{}{separator}{}", self.location(), error.format_with_causes()))
    }
}

impl<T: Serialize> Serialize for Record<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Line<'record, T> {
            source: &'record str,
            index: usize,
            #[serde(flatten)]
            value: Option<&'record T>,
            #[serde(skip_serializing_if = "Option::is_none")]
            error: Option<String>,
        }
        let (value, error) = (self.outcome.as_ref().ok(), self.failure());
        Line { source: &self.source, index: self.index, value, error }.serialize(serializer)
    }
}
