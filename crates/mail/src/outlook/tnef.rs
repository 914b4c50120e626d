//! The `winmail.dat` container (MS-OXTNEF): a sequence of attributes, some of them property lists.

use super::item::{ANSI, BINARY, Item, OBJECT, UNICODE, property};
use super::{TNEF_MAGIC, build_malformed_error};
use crate::MailError;
use crate::budget::Budget;

const ATT_FROM: u16 = 0x8000;
const ATT_SUBJECT: u16 = 0x8004;
const ATT_BODY: u16 = 0x800c;
const ATT_ATTACH_DATA: u16 = 0x800f;
const ATT_ATTACH_TITLE: u16 = 0x8010;
/// Starts an attachment.
const ATT_ATTACH_REND_DATA: u16 = 0x9002;
const ATT_MSG_PROPS: u16 = 0x9003;
const ATT_ATTACHMENT: u16 = 0x9005;
const ATT_OEM_CODEPAGE: u16 = 0x9007;
const MULTI_VALUE_FLAG: u16 = 0x1000;
/// The size of an attribute with an empty value. A shorter remainder is padding.
const MIN_ATTRIBUTE_BYTES: usize = 11;

/// A malformed attribute sets [`Item::is_malformed`], and the other attributes are retained.
pub(super) fn load(bytes: &[u8], budget: &mut Budget) -> Result<Item, MailError> {
    budget.count_unpacked(bytes.len())?;
    let attributes = bytes.strip_prefix(TNEF_MAGIC).and_then(|rest| rest.get(2..));
    let mut reader = Reader(attributes.ok_or_else(build_malformed_error)?);
    let mut item = Item::default();
    while reader.0.len() >= MIN_ATTRIBUTE_BYTES {
        let Some(Attribute { id, value, is_truncated }) = reader.read_attribute() else { break };
        let mut is_valid = !is_truncated;
        match (id, item.attachments.last_mut()) {
            (ATT_FROM, _) => is_valid &= Reader(value).read_sender(&mut item).is_some(),
            (ATT_SUBJECT, _) => item.set(property::SUBJECT, ANSI, value.to_vec()),
            (ATT_BODY, _) => item.set(property::PLAIN_BODY, ANSI, value.to_vec()),
            (ATT_OEM_CODEPAGE, _) => item.set(property::CODE_PAGE, BINARY, value.to_vec()),
            (ATT_MSG_PROPS, _) => is_valid &= Reader(value).read_properties(&mut item).is_some(),
            (ATT_ATTACH_REND_DATA, _) => {
                budget.count_part()?;
                item.attachments.push(Item::default());
            }
            (ATT_ATTACH_TITLE, Some(file)) => {
                file.set(property::ATTACH_FILENAME, ANSI, value.to_vec())
            }
            (ATT_ATTACH_DATA, Some(file)) => {
                file.set(property::ATTACH_DATA, BINARY, value.to_vec())
            }
            (ATT_ATTACHMENT, Some(file)) => {
                is_valid &= Reader(value).read_properties(file).is_some()
            }
            _ => {}
        }
        item.is_malformed |= !is_valid;
    }
    if item.is_malformed && item.is_empty() && item.attachments.is_empty() {
        return Err(build_malformed_error());
    }
    for file in &mut item.attachments {
        let Some(inner) =
            file.bytes(property::ATTACH_DATA).filter(|data| data.starts_with(TNEF_MAGIC))
        else {
            continue;
        };
        match budget.nested(|budget| load(inner, budget)) {
            Ok(message) => file.message = Some(Box::new(message)),
            Err(error @ MailError::Limit(_)) => return Err(error),
            // The data stays a file, and is reported as malformed when it is opened.
            Err(_) => {}
        }
    }
    Ok(item)
}

struct Attribute<'a> {
    id: u16,
    value: &'a [u8],
    /// Whether the stream ends before the declared length of `value`.
    is_truncated: bool,
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    fn read_u16(&mut self) -> Option<u16> {
        Some(u16::from_le_bytes(self.take(2)?.try_into().ok()?))
    }

    fn read_length(&mut self) -> Option<usize> {
        u32::from_le_bytes(self.take(4)?.try_into().ok()?).try_into().ok()
    }

    /// A length, that many bytes, and padding to a multiple of four.
    fn read_padded(&mut self) -> Option<&'a [u8]> {
        let length = self.read_length()?;
        let value = self.take(length)?;
        self.take((length.wrapping_neg() % 4).min(self.0.len()))?;
        Some(value)
    }

    /// Level, identifier, type, length, value and checksum. The checksum may be missing.
    fn read_attribute(&mut self) -> Option<Attribute<'a>> {
        let (_level, id, _type, length) =
            (self.take(1)?, self.read_u16()?, self.read_u16()?, self.read_length()?);
        let value = self.take(length.min(self.0.len()))?;
        self.take(self.0.len().min(2))?;
        Some(Attribute { id, value, is_truncated: value.len() < length })
    }

    /// `attFrom`: an identifier, three lengths, the display name, and `TYPE:address`.
    fn read_sender(&mut self, item: &mut Item) -> Option<()> {
        let (_id_and_size, name_length, address_length) =
            (self.take(4)?, self.read_u16()?, self.read_u16()?);
        item.set(property::SENDER_NAME, ANSI, self.take(name_length.into())?.to_vec());
        let typed_address = self.take(address_length.into())?;
        let address = typed_address.splitn(2, |&byte| byte == b':').last()?;
        item.set(property::SENDER_EMAIL_ADDRESS, ANSI, address.to_vec());
        Some(())
    }

    fn read_properties(&mut self, item: &mut Item) -> Option<()> {
        for _ in 0..self.read_length()? {
            let (value_type, id) = (self.read_u16()?, self.read_u16()?);
            let is_named = id >= 0x8000;
            if is_named {
                let (_set, has_string_name) = (self.take(16)?, self.read_length()? != 0);
                if has_string_name {
                    self.read_padded()?
                } else {
                    self.take(4)?
                };
            }
            let size = match value_type & !MULTI_VALUE_FLAG {
                ANSI | UNICODE | BINARY | OBJECT => None,
                0x0048 => Some(16),
                0x0005..=0x0007 | 0x0014 | 0x0040 => Some(8),
                _ => Some(4),
            };
            let count = if size.is_none() || value_type & MULTI_VALUE_FLAG != 0 {
                self.read_length()?
            } else {
                1
            };
            for index in 0..count {
                let value = match size {
                    Some(size) => self.take(size)?,
                    None => self.read_padded()?,
                };
                // An object starts with the identifier of its interface.
                let value = if value_type == OBJECT { value.get(16..)? } else { value };
                if index == 0 && !is_named {
                    item.set(id, value_type, value.to_vec());
                }
            }
        }
        Some(())
    }
}
