//! Streams the messages of an mbox or MMDF mailbox.

use std::borrow::Cow;
use std::io::{BufRead, Read};
use std::iter;

use crate::{Limit, MAX_MESSAGE_BYTES, MailError};

/// A longer line is read in chunks, and cannot be a separator.
const LINE_CHUNK_BYTES: u64 = 64 << 10;
const MAX_SEPARATOR_BYTES: usize = 1000;
const WEEKDAYS: [&[u8]; 7] = [b"Mon", b"Tue", b"Wed", b"Thu", b"Fri", b"Sat", b"Sun"];
/// The line before and after each message of an MMDF mailbox.
const MMDF_DELIMITER: &[u8] = b"\x01\x01\x01\x01";

/// Whether the first line is `From sender date`. Not every client quotes body lines that start
/// with "From ", so that prefix is not sufficient.
pub(crate) fn starts_with_separator(bytes: &[u8]) -> bool {
    let Some(rest) = bytes.strip_prefix(b"From ") else {
        return false;
    };
    let rest = &rest[..rest.len().min(MAX_SEPARATOR_BYTES)];
    let line = &rest[..memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())];
    let words: Vec<_> =
        line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect();
    let is_weekday = |word: &[u8]| WEEKDAYS.contains(&word.strip_suffix(b",").unwrap_or(word));
    let is_time = |word: &&[u8]| {
        matches!(
            word,
            [b'0'..=b'9', b':', b'0'..=b'9', ..] | [_, b'0'..=b'9', b':', b'0'..=b'9', ..]
        )
    };
    let is_number =
        |word: &[u8], length| word.len() == length && word.iter().all(u8::is_ascii_digit);
    // A two-digit year is accepted only where `asctime` puts the year.
    let has_year = |date: &[&[u8]]| {
        date.iter().any(|word| is_number(word, 4))
            || matches!(date, [_, _, _, time, .., year] if is_time(time) && is_number(year, 2))
    };
    match words[..] {
        // Some versions of Thunderbird write nothing more.
        [] => true,
        [_, [b'1' | b'2', _, _, _, b'-', _, _, b'-', _, _], time] => is_time(&time),
        [sender] => sender == b"-" || sender == b"MAILER-DAEMON",
        _ => words.iter().rposition(|word| is_weekday(word)).is_some_and(|index| {
            let date = &words[index..];
            (5..=7).contains(&date.len()) && date.iter().any(is_time) && has_year(date)
        }),
    }
}

/// How a mailbox delimits its messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Framing {
    Mbox,
    Mmdf,
}

impl Framing {
    /// The framing of a mailbox that starts with `head`; `None` if it is not a mailbox.
    pub(crate) fn detect(head: &[u8]) -> Option<Self> {
        [Self::Mbox, Self::Mmdf].into_iter().find(|framing| framing.starts_with_delimiter(head))
    }

    fn starts_with_delimiter(self, bytes: &[u8]) -> bool {
        match self {
            Self::Mbox => starts_with_separator(bytes),
            Self::Mmdf => {
                matches!(bytes.strip_prefix(MMDF_DELIMITER), Some([] | [b'\r' | b'\n', ..]))
            }
        }
    }
}

/// The messages of `bytes` if it is a mailbox, and otherwise `bytes` itself.
pub(crate) fn split_messages(
    bytes: &[u8],
) -> Box<dyn Iterator<Item = Result<Cow<'_, [u8]>, MailError>> + '_> {
    match Framing::detect(bytes) {
        Some(framing) => {
            Box::new(Mailbox::new(bytes, framing).map(|message| message.map(Cow::Owned)))
        }
        None => Box::new(iter::once(Ok(bytes.into()))),
    }
}

/// The messages of a mailbox, without delimiters and with `>From ` quoting undone.
pub(crate) struct Mailbox<R> {
    /// `None` once the stream has ended or failed.
    reader: Option<R>,
    framing: Framing,
    is_at_start: bool,
}

impl<R: BufRead> Mailbox<R> {
    /// `reader` is positioned at the first delimiter.
    pub(crate) fn new(reader: R, framing: Framing) -> Self {
        Self { reader: Some(reader), framing, is_at_start: true }
    }

    /// Reads up to the next delimiter. An oversized message is skipped without being retained.
    fn read_message(&mut self) -> Option<Result<Vec<u8>, MailError>> {
        let mut reader = self.reader.take()?;
        let mut message = Vec::with_capacity(4096);
        let mut is_oversized = false;
        let mut is_at_line_start = true;
        loop {
            let start = message.len();
            match reader.by_ref().take(LINE_CHUNK_BYTES).read_until(b'\n', &mut message) {
                Ok(0) => break,
                Ok(_) => {}
                Err(error) => return Some(Err(crate::source::convert_io_error(error))),
            }
            let line = &message[start..];
            if is_at_line_start && self.framing.starts_with_delimiter(line) {
                message.truncate(start);
                self.reader = Some(reader);
                break;
            }
            let quote_count = line.iter().take_while(|&&byte| byte == b'>').count();
            let is_quoted =
                is_at_line_start && quote_count > 0 && line[quote_count..].starts_with(b"From ");
            is_at_line_start = line.ends_with(b"\n");
            if is_quoted {
                message.remove(start);
            }
            is_oversized |= message.len() > MAX_MESSAGE_BYTES + b"\r\n".len();
            if is_oversized {
                message.clear();
            }
        }
        // The blank line before a separator belongs to the mailbox.
        if message.len() > MAX_MESSAGE_BYTES && message[MAX_MESSAGE_BYTES..].trim_ascii().is_empty()
        {
            message.truncate(MAX_MESSAGE_BYTES);
        }
        Some(if is_oversized || message.len() > MAX_MESSAGE_BYTES {
            Err(MailError::Limit(Limit::Size))
        } else {
            Ok(message)
        })
    }
}

impl<R: BufRead> Iterator for Mailbox<R> {
    type Item = Result<Vec<u8>, MailError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let message = self.read_message()?;
            // Nothing precedes the first delimiter, or lies between two MMDF messages.
            let may_be_gap = std::mem::take(&mut self.is_at_start) || self.framing == Framing::Mmdf;
            if !(may_be_gap && message.as_ref().is_ok_and(|bytes| bytes.trim_ascii().is_empty())) {
                return Some(message);
            }
        }
    }
}
