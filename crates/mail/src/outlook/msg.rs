//! The `.msg` container (MS-OXMSG): a compound file with a stream for each property.

use std::io::{Cursor, Read};
use std::path::Path;

use cfb::{CompoundFile, Entry};

use super::build_malformed_error;
use super::item::{BOOLEAN, INTEGER_32, Item, TIME};
use crate::budget::Budget;
use crate::{Limit, MailError};

const FIXED_PROPERTIES_STREAM: &str = "__properties_version1.0";
const EMBEDDED_MESSAGE_STORAGE: &str = "__substg1.0_3701000D";
/// Named properties, from this identifier up, are not read.
const FIRST_NAMED_PROPERTY: u16 = 0x8000;

type File<'a> = CompoundFile<Cursor<&'a [u8]>>;

/// Whether `bytes` is a compound file with MAPI properties at its root.
pub(crate) fn is_msg(bytes: &[u8]) -> bool {
    bytes.starts_with(super::MSG_MAGIC)
        && CompoundFile::open(Cursor::new(bytes)).is_ok_and(|file| {
            file.read_root_storage().any(|entry| parse_property_tag(entry.name()).is_some())
        })
}

pub(super) fn load(bytes: &[u8], budget: &mut Budget) -> Result<Item, MailError> {
    let mut file = CompoundFile::open(Cursor::new(bytes)).map_err(|_| build_malformed_error())?;
    let item = load_storage(&mut file, Path::new("/"), budget)?;
    if item.is_empty() {
        return Err(MailError::NotMail("an Office document or another compound file"));
    }
    Ok(item)
}

fn load_storage(file: &mut File, path: &Path, budget: &mut Budget) -> Result<Item, MailError> {
    let listing = file.read_storage(path).map_err(|_| build_malformed_error())?;
    let mut entries: Vec<Entry> = listing.take(Limit::Parts.maximum() + 1).collect();
    Limit::Parts.check(entries.len())?;
    entries.sort_unstable_by(|left, right| left.name().cmp(right.name()));

    let mut item = Item::default();
    for entry in entries {
        let name = entry.name();
        if entry.is_storage() && name.starts_with("__attach_version1.0_") {
            budget.count_part()?;
            item.attachments
                .push(budget.nested(|budget| load_storage(file, entry.path(), budget))?);
        } else if entry.is_storage() && name.starts_with("__recip_version1.0_") {
            item.recipients.push(budget.nested(|budget| load_storage(file, entry.path(), budget))?);
        } else if entry.is_storage() && name.eq_ignore_ascii_case(EMBEDDED_MESSAGE_STORAGE) {
            // An embedded document is a storage too, but has no properties.
            let message = budget.nested(|budget| load_storage(file, entry.path(), budget))?;
            item.message = (!message.is_empty()).then(|| Box::new(message));
        } else if name == FIXED_PROPERTIES_STREAM {
            // The header's length varies with the owner, so records are counted from the end.
            let table = read_stream(file, &entry, budget)?;
            for record in table.as_rchunks::<16>().1 {
                let [value_type, id] =
                    [0, 2].map(|offset| u16::from_le_bytes([record[offset], record[offset + 1]]));
                match value_type {
                    BOOLEAN => item.set(id, value_type, vec![record[8]]),
                    INTEGER_32 => item.set(id, value_type, record[8..12].to_vec()),
                    TIME => item.set(id, value_type, record[8..].to_vec()),
                    _ => {}
                }
            }
        } else if let Some((id, value_type)) =
            parse_property_tag(name).filter(|_| entry.is_stream())
        {
            item.set(id, value_type, read_stream(file, &entry, budget)?);
        }
    }
    Ok(item)
}

/// `__substg1.0_0037001F` is property 0x0037, of type 0x001F.
fn parse_property_tag(name: &str) -> Option<(u16, u16)> {
    let tag = u32::from_str_radix(name.strip_prefix("__substg1.0_")?, 16).ok()?;
    Some(((tag >> 16) as u16, tag as u16)).filter(|&(id, _)| id < FIRST_NAMED_PROPERTY)
}

fn read_stream(file: &mut File, entry: &Entry, budget: &mut Budget) -> Result<Vec<u8>, MailError> {
    // Streams can share sectors, so the file's size does not bound their sum.
    budget.count_unpacked(usize::try_from(entry.len()).unwrap_or(usize::MAX))?;
    let mut bytes = Vec::new();
    let read = file.open_stream(entry.path()).and_then(|mut stream| stream.read_to_end(&mut bytes));
    read.map_err(|_| build_malformed_error())?;
    Ok(bytes)
}
