//! The MAPI properties of a message or attachment.

use std::collections::HashMap;

use encoding_rs::{Encoding, UTF_16LE, WINDOWS_1252};

use crate::charset;

/// Property identifiers (MS-OXPROPS). Arrays are in order of preference.
pub(super) mod property {
    pub(crate) const MESSAGE_CLASS: u16 = 0x001a;
    pub(crate) const SUBJECT: u16 = 0x0037;
    pub(crate) const CLIENT_SUBMIT_TIME: u16 = 0x0039;
    pub(crate) const REPLY_RECIPIENT_ENTRIES: u16 = 0x004f;
    pub(crate) const REPLY_RECIPIENT_NAMES: u16 = 0x0050;
    pub(crate) const TRANSPORT_HEADERS: u16 = 0x007d;
    pub(crate) const SENDER_NAME: u16 = 0x0c1a;
    pub(crate) const SENDER_EMAIL_ADDRESS: u16 = 0x0c1f;
    pub(crate) const RTF_IN_SYNC: u16 = 0x0e1f;
    pub(crate) const PLAIN_BODY: u16 = 0x1000;
    pub(crate) const RTF_COMPRESSED: u16 = 0x1009;
    pub(crate) const HTML_BODY: u16 = 0x1013;
    pub(crate) const NATIVE_BODY: u16 = 0x1016;
    pub(crate) const INTERNET_MESSAGE_ID: u16 = 0x1035;
    pub(crate) const DISPLAY_NAME: u16 = 0x3001;
    pub(crate) const ATTACH_DATA: u16 = 0x3701;
    pub(crate) const ATTACH_FILENAME: u16 = 0x3704;
    pub(crate) const ATTACH_MIME_TAG: u16 = 0x370e;
    pub(crate) const ATTACH_CONTENT_ID: u16 = 0x3712;
    pub(crate) const INTERNET_CODE_PAGE: u16 = 0x3fde;
    pub(crate) const LOCALE: u16 = 0x3ff1;
    pub(crate) const CODE_PAGE: u16 = 0x3ffd;
    /// The long file name, the 8.3 file name and the display name.
    pub(crate) const ATTACH_NAMES: [u16; 3] = [0x3707, ATTACH_FILENAME, DISPLAY_NAME];
    /// The long and the short path of an attachment by reference.
    pub(crate) const ATTACH_PATHS: [u16; 2] = [0x370d, 0x3708];
    /// The SMTP address, and the address of any type.
    pub(crate) const RECIPIENT_ADDRESSES: [u16; 2] = [0x39fe, 0x3003];
    /// Whom the item was sent on behalf of, who sent it, and who created it.
    pub(crate) const SENDER_PARTIES: [Party; 3] = [
        Party { name: 0x0042, addresses: &[0x5d02, 0x0065] },
        Party { name: SENDER_NAME, addresses: &[0x5d01, SENDER_EMAIL_ADDRESS] },
        Party { name: 0x3ff8, addresses: &[0x5d0a] },
    ];

    /// The properties that describe one party.
    pub(crate) struct Party {
        pub(crate) name: u16,
        pub(crate) addresses: &'static [u16],
    }
}

/// The types of property values.
pub(super) const INTEGER_32: u16 = 0x0003;
pub(super) const BOOLEAN: u16 = 0x000b;
pub(super) const TIME: u16 = 0x0040;
pub(super) const OBJECT: u16 = 0x000d;
pub(super) const ANSI: u16 = 0x001e;
pub(super) const UNICODE: u16 = 0x001f;
pub(super) const BINARY: u16 = 0x0102;

#[derive(Debug, Default)]
pub(super) struct Item {
    /// By identifier: the type and the bytes.
    values: HashMap<u16, (u16, Vec<u8>)>,
    pub(super) attachments: Vec<Item>,
    pub(super) recipients: Vec<Item>,
    /// The embedded message, if this item is an attachment that has one.
    pub(super) message: Option<Box<Item>>,
    /// Whether some of the container could not be parsed.
    pub(super) is_malformed: bool,
}

impl Item {
    pub(super) fn set(&mut self, id: u16, value_type: u16, value: Vec<u8>) {
        self.values.insert(id, (value_type, value));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub(super) fn bytes(&self, id: u16) -> Option<&[u8]> {
        self.values.get(&id).map(|(_, value)| &value[..]).filter(|value| !value.is_empty())
    }

    pub(super) fn number(&self, id: u16) -> Option<u64> {
        Some(
            self.bytes(id)?
                .iter()
                .take(8)
                .rev()
                .fold(0, |number, &byte| number << 8 | u64::from(byte)),
        )
    }

    pub(super) fn unicode(&self, id: u16) -> Option<String> {
        self.values
            .get(&id)
            .filter(|(value_type, _)| *value_type == UNICODE)
            .and_then(|_| self.text(id, UTF_16LE))
    }

    /// A string that is not blank. `ansi_encoding` is the encoding of 8-bit strings.
    pub(super) fn text(&self, id: u16, ansi_encoding: &'static Encoding) -> Option<String> {
        let (value_type, value) = self.values.get(&id)?;
        let text = if *value_type == UNICODE {
            UTF_16LE.decode(value).0
        } else {
            charset::decode_as(value, ansi_encoding)
        };
        Some(text.trim_end_matches('\0').to_owned()).filter(|text| !text.trim().is_empty())
    }

    pub(super) fn code_page(&self, id: u16) -> Option<&'static Encoding> {
        codepage::to_encoding_no_replacement(self.number(id)? as u16)
    }

    /// The encoding of its 8-bit strings. The Internet code page comes last: it is the transfer
    /// charset, and Outlook stores strings in the locale's code page regardless of it.
    pub(super) fn encoding(&self) -> &'static Encoding {
        let by_locale =
            || codepage::to_encoding(find_locale_code_page(self.number(property::LOCALE)? as u16)?);
        let by_transport =
            || self.code_page(property::INTERNET_CODE_PAGE).and_then(to_windows_encoding);
        self.code_page(property::CODE_PAGE)
            .or_else(by_locale)
            .or_else(by_transport)
            .unwrap_or(WINDOWS_1252)
    }
}

/// The Windows code page in which Outlook stores text that was transmitted in `encoding`.
fn to_windows_encoding(encoding: &'static Encoding) -> Option<&'static Encoding> {
    match encoding.name() {
        "UTF-8" | "UTF-16LE" | "UTF-16BE" | "ISO-8859-15" => None,
        "KOI8-R" | "KOI8-U" | "ISO-8859-5" => Some(encoding_rs::WINDOWS_1251),
        "ISO-8859-2" => Some(encoding_rs::WINDOWS_1250),
        "ISO-2022-JP" | "EUC-JP" => Some(encoding_rs::SHIFT_JIS),
        _ => Some(encoding),
    }
}

/// The ANSI code page of a Windows locale, where it is not the Western one.
fn find_locale_code_page(locale: u16) -> Option<u16> {
    Some(match (locale & 0x3ff, locale) {
        (0x04, 0x0804 | 0x1004 | 0x0004) => 936,
        (0x04, _) => 950,
        (0x11, _) => 932,
        (0x12, _) => 949,
        (0x1e, _) => 874,
        (0x02 | 0x19 | 0x22 | 0x23 | 0x2f | 0x3f, _) | (_, 0x0c1a | 0x1c1a | 0x281a) => 1251,
        (0x05 | 0x0e | 0x15 | 0x18 | 0x1a | 0x1b | 0x1c | 0x24, _) => 1250,
        (0x08, _) => 1253,
        (0x1f | 0x2c, _) => 1254,
        (0x0d, _) => 1255,
        (0x01 | 0x20 | 0x29, _) => 1256,
        (0x25..=0x27, _) => 1257,
        (0x2a, _) => 1258,
        _ => return None,
    })
}
