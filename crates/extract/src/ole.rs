//! OLE compound files: legacy and encrypted Office documents, and embedded objects.

use std::io::Cursor;

use cfb::{CompoundFile, Entry};

use crate::{Budget, Content, ExtractError, Resource};

/// Notes macros and encryption, and returns packaged files. The text of legacy documents is not
/// read.
pub(crate) fn extract_ole(
    bytes: &[u8],
    content: &mut Content,
    budget: &mut Budget,
) -> Result<(), ExtractError> {
    let mut file = CompoundFile::open(Cursor::new(bytes)).or(Err(ExtractError::Malformed))?;
    let entries: Vec<Entry> = file.walk().take(budget.remaining(Resource::Members) + 1).collect();
    content.record(budget.charge(Resource::Members, entries.len()));
    let mut is_wrapper = false;
    for entry in entries {
        let name = entry.name().trim_start_matches(char::is_control).to_ascii_lowercase();
        match &*name {
            "_vba_project" | "_vba_project_cur" | "macros" => content.has_macros = true,
            "encryptedpackage" | "encryptedsummary" | "drmcontent" => {
                return Err(ExtractError::Encrypted);
            }
            "ole10native" | "package" | "contents" if entry.is_stream() => {
                let stream = file.open_stream(entry.path()).or(Err(ExtractError::Malformed))?;
                let stream = budget.unpack(stream, bytes.len())?;
                let package = (name == "ole10native").then(|| parse_package(&stream)).flatten();
                let (name, data) = package.unwrap_or((b"", &stream));
                content.push_file(String::from_utf8_lossy(name).into_owned(), Ok(data.to_vec()));
                is_wrapper |= entry.path().components().count() == 2;
            }
            _ => {}
        }
    }
    let is_document = ["/WordDocument", "/Workbook", "/Book", "/PowerPoint Document"]
        .iter()
        .any(|path| file.is_stream(path));
    if is_wrapper && !is_document { Ok(()) } else { Err(ExtractError::UnsupportedFormat) }
}

/// Returns the file name and data of an Object Packager stream. Its fields are a size, flags, the
/// label, the source path, 8 bytes of flags and length, a temporary path, a size and the data.
fn parse_package(stream: &[u8]) -> Option<(&[u8], &[u8])> {
    fn take_c_string<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
        let string = rest.split_off(..=memchr::memchr(0, rest)?)?;
        string.strip_suffix(b"\0")
    }
    let mut rest = stream.get(6..)?;
    let (_label, _source_path) = (take_c_string(&mut rest)?, take_c_string(&mut rest)?);
    rest = rest.get(8..)?;
    // The label is only displayed. The file is opened under the name of its temporary path.
    let name = take_c_string(&mut rest)?.rsplit(|&byte| byte == b'\\').next()?;
    let (size, data) = rest.split_first_chunk()?;
    Some((name, data.get(..u32::from_le_bytes(*size) as usize)?))
}
