//! Decompresses a stream and splits it into messages.

use std::io::{self, BufReader, Cursor, Read, Seek};
use std::iter;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use encoding_rs::Encoding;
use flate2::read::MultiGzDecoder;

use super::transcode::{CarriageReturnReader, Utf16Reader};
use super::{Messages, RawMessage, archive, convert_io_error};
use crate::mbox::{Framing, Mailbox};
use crate::{Limit, MAX_MESSAGE_BYTES, MailError, charset, format};

const ZIP_MAGICS: [&[u8]; 2] = [b"PK\x03\x04", b"PK\x05\x06"];
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
/// `zstd --long` uses a 128 MiB window. A larger one would break the bound on memory.
const ZSTD_WINDOW_LOG: u32 = 27;
const HEAD_BYTES: u64 = 4096;
const BUFFER_BYTES: usize = 64 << 10;
const MAX_COMPRESSION_DEPTH: usize = 3;
const MAX_COMPRESSION_RATIO: u64 = 200;
/// Any input may unpack to this size. It is also the largest zip file that is buffered.
const MIN_UNPACK_LIMIT: u64 = 256 << 20;
const TABLE_EXTENSIONS: [(&str, &str); 5] = [
    ("csv", "CSV"),
    ("tsv", "TSV"),
    ("json", "JSON"),
    ("jsonl", "JSON Lines"),
    ("ndjson", "JSON Lines"),
];

pub(super) type BoxedReader = Box<dyn Read + Send>;

/// Counts the bytes that one input has unpacked to, over all its members and levels.
#[derive(Clone)]
pub(super) struct UnpackMeter {
    /// `None` derives the limit from `input_size`.
    fixed_limit: Option<u64>,
    input_size: Arc<AtomicU64>,
    unpacked_size: Arc<AtomicU64>,
}

impl UnpackMeter {
    pub(super) fn from_input_size(size: u64) -> Self {
        Self { fixed_limit: None, input_size: Arc::new(size.into()), unpacked_size: Arc::default() }
    }

    pub(super) fn from_limit(limit: u64) -> Self {
        Self { fixed_limit: Some(limit), ..Self::from_input_size(0) }
    }

    /// Adds what is read from `reader` to the input size.
    pub(super) fn count_input<R: Read + Send>(&self, reader: R) -> impl Read + Send + use<R> {
        let input_size = Arc::clone(&self.input_size);
        InspectedReader(reader, move |length| {
            input_size.fetch_add(length, Relaxed);
            Ok(())
        })
    }

    /// Makes `decompressor` fail once the unpacked size exceeds the limit.
    pub(super) fn count_output(&self, decompressor: impl Read + Send + 'static) -> BoxedReader {
        let meter = self.clone();
        Box::new(InspectedReader(decompressor, move |length| {
            let max_bytes = meter.fixed_limit.unwrap_or_else(|| {
                meter
                    .input_size
                    .load(Relaxed)
                    .saturating_mul(MAX_COMPRESSION_RATIO)
                    .max(MIN_UNPACK_LIMIT)
            });
            if meter.unpacked_size.fetch_add(length, Relaxed) + length > max_bytes {
                return Err(io::Error::other(MailError::UnpackedSize { max_bytes }));
            }
            Ok(())
        }))
    }
}

/// Ends `messages` after the first error from [`UnpackMeter::count_output`].
pub(super) fn stop_at_limit(mut messages: Messages) -> Messages {
    let mut is_stopped = false;
    Messages(Box::new(iter::from_fn(move || {
        let message = (!is_stopped).then(|| messages.next())??;
        is_stopped = matches!(message.bytes, Err(MailError::UnpackedSize { .. }));
        Some(message)
    })))
}

/// Passes the length of each read to a callback, which can fail the read.
struct InspectedReader<R, F>(R, F);

impl<R: Read, F: FnMut(u64) -> io::Result<()>> Read for InspectedReader<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        (self.1)(length as u64).map(|()| length)
    }
}

/// Like [`read_stream`], but a zip file is read in place.
pub(super) fn read_seekable(
    source: String,
    mut reader: impl Read + Seek + Send + 'static,
    meter: &UnpackMeter,
) -> Messages {
    match read_head(&mut reader) {
        Ok(head) if is_zip(&head) && reader.rewind().is_ok() => {
            archive::read_zip(source, reader, meter, 1)
        }
        Ok(head) => read_stream(source, prepend(head, reader), meter, 0),
        Err(error) => Messages::from_error(source, error),
    }
}

/// `depth` is the number of compression levels around `reader`.
pub(super) fn read_stream(
    source: String,
    reader: BoxedReader,
    meter: &UnpackMeter,
    depth: usize,
) -> Messages {
    unpack_stream(&source, reader, meter, depth)
        .unwrap_or_else(|error| Messages::from_error(source, error))
}

fn unpack_stream(
    source: &str,
    mut reader: BoxedReader,
    meter: &UnpackMeter,
    depth: usize,
) -> Result<Messages, MailError> {
    let head = read_head(&mut reader)?;
    let decompressor = match &head[..] {
        _ if depth == MAX_COMPRESSION_DEPTH => return split_stream(source, head, reader),
        magic if magic.starts_with(GZIP_MAGIC) => {
            meter.count_output(MultiGzDecoder::new(prepend(head, reader)))
        }
        magic if magic.starts_with(ZSTD_MAGIC) => {
            let mut decoder = zstd::Decoder::new(prepend(head, reader))?;
            decoder.window_log_max(ZSTD_WINDOW_LOG)?;
            meter.count_output(decoder)
        }
        magic if is_zip(magic) => {
            let bytes = read_up_to(head, reader, MIN_UNPACK_LIMIT)?;
            if bytes.len() as u64 > MIN_UNPACK_LIMIT {
                return Err(MailError::UnpackedSize { max_bytes: MIN_UNPACK_LIMIT });
            }
            return Ok(archive::read_zip(source.into(), Cursor::new(bytes), meter, depth + 1));
        }
        _ => return split_stream(source, head, reader),
    };
    unpack_stream(source, decompressor, meter, depth + 1)
}

/// Streams a mailbox, or reads a single message.
fn split_stream(
    source: &str,
    mut head: Vec<u8>,
    mut reader: BoxedReader,
) -> Result<Messages, MailError> {
    let Some(framing) = detect_framing(&head) else {
        let bytes = read_message(head, reader)?;
        return match find_table_format(source).filter(|_| !format::is_message(&bytes)) {
            Some(format) => Err(MailError::Table(format)),
            None => Ok(Messages(Box::new(iter::once(RawMessage::new(source, 0, bytes))))),
        };
    };
    if charset::is_utf16(&head) {
        reader = match Encoding::for_bom(&head).filter(|_| !head.starts_with(b"\xff\xfe\0\0")) {
            Some((encoding, _)) => Box::new(Utf16Reader::new(prepend(head, reader), encoding)),
            None => {
                Box::new(Cursor::new(charset::strip_bom(&read_message(head, reader)?).into_owned()))
            }
        };
        head = read_head(&mut reader)?;
    }
    let has_carriage_return_lines = !head.contains(&b'\n') && head.contains(&b'\r');
    reader = prepend(charset::strip_bom(&head).trim_ascii_start().to_vec(), reader);
    if has_carriage_return_lines {
        reader = Box::new(CarriageReturnReader(reader));
    }
    let messages = Mailbox::new(BufReader::with_capacity(BUFFER_BYTES, reader), framing);
    let source = source.to_owned();
    let name = source.clone();
    let messages = messages.enumerate().map(move |(index, bytes)| RawMessage {
        source: name.clone(),
        index,
        bytes,
    });
    Ok(Messages::from_nonempty(messages, source, MailError::Empty))
}

pub(super) fn detect_framing(head: &[u8]) -> Option<Framing> {
    Framing::detect(charset::strip_bom(head).trim_ascii_start())
}

/// A table without a header row cannot be told from text by its content.
fn find_table_format(source: &str) -> Option<&'static str> {
    let name = source.to_ascii_lowercase();
    let (_, extension) = name.trim_end_matches(".gz").trim_end_matches(".zst").rsplit_once('.')?;
    TABLE_EXTENSIONS
        .iter()
        .find(|(candidate, _)| *candidate == extension)
        .map(|&(_, format)| format)
}

fn is_zip(head: &[u8]) -> bool {
    ZIP_MAGICS.iter().any(|magic| head.starts_with(magic))
}

fn prepend(head: Vec<u8>, reader: impl Read + Send + 'static) -> BoxedReader {
    Box::new(Cursor::new(head).chain(reader))
}

/// Reads enough to detect the format, however short the reads of a pipe are.
pub(super) fn read_head(reader: impl Read) -> Result<Vec<u8>, MailError> {
    read_up_to(Vec::with_capacity(HEAD_BYTES as usize), reader, HEAD_BYTES - 1)
}

fn read_message(head: Vec<u8>, reader: impl Read) -> Result<Vec<u8>, MailError> {
    let bytes = read_up_to(head, reader, MAX_MESSAGE_BYTES as u64)?;
    Limit::Size.check(bytes.len())?;
    Ok(bytes)
}

/// Extends `bytes` to at most `max_size + 1`, so that the caller can detect an excess.
fn read_up_to(mut bytes: Vec<u8>, reader: impl Read, max_size: u64) -> Result<Vec<u8>, MailError> {
    let remaining = (max_size + 1).saturating_sub(bytes.len() as u64);
    reader.take(remaining).read_to_end(&mut bytes).map_err(convert_io_error)?;
    Ok(bytes)
}
