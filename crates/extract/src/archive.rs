//! Zip and gzip containers.

use std::io::Cursor;

use flate2::read::MultiGzDecoder;
use zip::ZipArchive;
use zip::result::ZipError;

use crate::{Budget, Content, ExtractError, Resource, office};

/// A zip file whose members are unpacked within a budget.
pub(crate) struct Archive<'a>(ZipArchive<Cursor<&'a [u8]>>);

/// A member of an [`Archive`] that is not a directory.
pub(crate) struct Member {
    index: usize,
    pub(crate) name: String,
}

impl Archive<'_> {
    pub(crate) fn unpack_member(
        &mut self,
        member: &Member,
        budget: &mut Budget,
    ) -> Result<Vec<u8>, ExtractError> {
        let entry = self.0.by_index_data(member.index).map_err(convert_error)?;
        if entry.encrypted() {
            return Err(ExtractError::Encrypted);
        }
        let compressed_size = usize::try_from(entry.compressed_size()).unwrap_or(usize::MAX);
        budget.unpack(self.0.by_index(member.index).map_err(convert_error)?, compressed_size)
    }

    /// Lists as many members as the budget allows.
    fn list_members(&self, content: &mut Content, budget: &mut Budget) -> Vec<Member> {
        let mut members = Vec::new();
        for index in 0..self.0.len() {
            let entry = content.record(self.0.by_index_data(index).map_err(convert_error));
            let Some(entry) = entry.filter(|entry| !entry.is_dir()) else { continue };
            if content.record(budget.charge(Resource::Members, 1)).is_none() {
                break;
            }
            let name = entry.name().unwrap_or_else(|_| String::from_utf8_lossy(entry.name_raw()));
            members.push(Member { index, name: name.into_owned() });
        }
        members
    }
}

pub(crate) fn extract_zip(
    bytes: &[u8],
    content: &mut Content,
    budget: &mut Budget,
) -> Result<(), ExtractError> {
    let mut archive = Archive(ZipArchive::new(Cursor::new(bytes)).map_err(convert_error)?);
    let members = archive.list_members(content, budget);
    // The library exposes one member of each name, and concatenated archives as the last one.
    if archive.0.has_duplicate_names() || archive.0.offset() > 0 && bytes.starts_with(b"PK") {
        content.error.get_or_insert(ExtractError::Malformed);
    }
    if office::is_package(&members) {
        return office::extract_package(&mut archive, members, content, budget);
    }
    for member in members {
        let is_resource_fork = member.name.starts_with("__MACOSX/") && member.name.contains("/._");
        if !is_resource_fork {
            let bytes = archive.unpack_member(&member, budget);
            content.push_file(member.name, bytes);
        }
    }
    Ok(())
}

pub(crate) fn extract_gzip(
    bytes: &[u8],
    content: &mut Content,
    budget: &mut Budget,
) -> Result<(), ExtractError> {
    budget.charge(Resource::Members, 1)?;
    let decoder = MultiGzDecoder::new(bytes);
    let name = decoder.header().and_then(|header| header.filename()).unwrap_or_default();
    let name = String::from_utf8_lossy(name).into_owned();
    content.push_file(name, budget.unpack(decoder, bytes.len()));
    Ok(())
}

fn convert_error(error: ZipError) -> ExtractError {
    match error {
        ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) => {
            ExtractError::UnsupportedFormat
        }
        _ => ExtractError::Malformed,
    }
}
