//! Streams the members of a zip file of mail.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex};

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use zip::{CompressionMethod, ZipArchive};

use super::stream::{BoxedReader, UnpackMeter, read_stream};
use super::{Messages, directory};
use crate::MailError;

const CORRUPT: &str = "the zip file is truncated or corrupt";

/// `depth` counts this archive.
pub(super) fn read_zip(
    source: String,
    reader: impl Read + Seek + Send + 'static,
    meter: &UnpackMeter,
    depth: usize,
) -> Messages {
    let reader = SharedReader { reader: Arc::new(Mutex::new(reader)), position: 0 };
    let Ok(mut archive) = ZipArchive::new(reader.clone()) else {
        return Messages::from_error(source, build_error(CORRUPT).into());
    };
    if ["[Content_Types].xml", "content.xml"]
        .iter()
        .any(|name| archive.index_for_name(name).is_some())
    {
        return Messages::from_error(source, MailError::NotMail("an Office document"));
    }
    // The library exposes one member of each name.
    let duplicates = archive.has_duplicate_names().then(|| {
        let error = build_error("the zip file has several members of one name: unpack it first");
        Messages::from_error(source.clone(), error.into())
    });
    let names =
        archive.file_names_raw().map(|name| String::from_utf8_lossy(name).replace('\\', "/"));
    let mut members: Vec<(String, usize)> = names.zip(0..).collect();
    members.retain(|(name, _)| {
        !name.ends_with('/') && !name.split('/').any(directory::is_metadata_name)
    });
    members.sort_unstable();
    let (archive_name, meter) = (source.clone(), meter.clone());
    let messages = members.into_iter().flat_map(move |(name, index)| {
        let source = format!("{archive_name}/{name}");
        match open_member(&mut archive, index, reader.clone()) {
            Ok(member) => read_stream(source, meter.count_output(member), &meter, depth),
            Err(error) => Messages::from_error(source, error.into()),
        }
    });
    Messages::from_nonempty(
        messages.chain(duplicates.into_iter().flatten()),
        source,
        MailError::Empty,
    )
}

/// The library's member reader borrows the archive, so it cannot be stored in an iterator. This
/// one owns a handle, which lets a mailbox of any size be streamed.
fn open_member<R: Read + Seek + Send + 'static>(
    archive: &mut ZipArchive<SharedReader<R>>,
    index: usize,
    reader: SharedReader<R>,
) -> io::Result<VerifiedReader> {
    let member = archive.by_index_raw(index).map_err(|_| build_error(CORRUPT))?;
    let entry = member.entry();
    if entry.encrypted() {
        return Err(build_error("the zip member is encrypted: unpack it with its password first"));
    }
    let position = member.data_start().ok_or_else(|| build_error(CORRUPT))?;
    let data = SharedReader { position, ..reader }.take(entry.compressed_size());
    let reader: BoxedReader = match entry.compression() {
        CompressionMethod::STORE => Box::new(data),
        CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(data)),
        _ => {
            return Err(build_error(
                "the zip member is not compressed with Deflate: unpack it first",
            ));
        }
    };
    Ok(VerifiedReader { reader: CrcReader::new(reader), expected_crc: entry.crc32() })
}

fn build_error(message: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message)
}

/// Fails at the end of the stream if its CRC-32 is not `expected_crc`.
struct VerifiedReader {
    reader: CrcReader<BoxedReader>,
    expected_crc: u32,
}

impl Read for VerifiedReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.reader.read(buffer)? {
            0 if !buffer.is_empty() && self.reader.crc().sum() != self.expected_crc => {
                Err(build_error(CORRUPT))
            }
            length => Ok(length),
        }
    }
}

/// A handle to a shared reader, with its own position.
struct SharedReader<R> {
    reader: Arc<Mutex<R>>,
    position: u64,
}

impl<R> Clone for SharedReader<R> {
    fn clone(&self) -> Self {
        Self { reader: Arc::clone(&self.reader), position: self.position }
    }
}

impl<R: Seek> SharedReader<R> {
    fn run_at_position<T>(
        &mut self,
        operation: impl FnOnce(&mut R) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut reader = self.reader.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        reader.seek(SeekFrom::Start(self.position))?;
        let result = operation(&mut reader)?;
        self.position = reader.stream_position()?;
        Ok(result)
    }
}

impl<R: Read + Seek> Read for SharedReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.run_at_position(|reader| reader.read(buffer))
    }
}

impl<R: Seek> Seek for SharedReader<R> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.run_at_position(|reader| reader.seek(target))
    }
}
