//! The sender, reply address, recipients, date and identifier of an Outlook item.

use encoding_rs::{Encoding, UTF_16LE};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::item::{Item, property};
use crate::text::to_single_line;
use crate::{Address, Mail, charset};

/// A `FILETIME` counts intervals of 100 ns from 1601.
const TICKS_PER_SECOND: u64 = 10_000_000;
const SECONDS_FROM_1601_TO_1970: i64 = 11_644_473_600;
/// The provider UID of a one-off entry identifier (MS-OXCDATA 2.2.5.1).
const ONE_OFF_UID: &[u8] = b"\x81\x2b\x1f\xa4\xbe\xa3\x10\x19\x9d\x6e\x00\xdd\x01\x0f\x54\x02";
const ONE_OFF_UNICODE_FLAG: u16 = 0x8000;

/// Fills the fields of `mail` that the transport headers did not supply.
pub(super) fn fill_envelope(item: &Item, mail: &mut Mail) {
    let encoding = item.encoding();
    if mail.sender.as_ref().is_none_or(|sender| sender.address.is_none()) {
        let header_name = mail.sender.take().and_then(|sender| sender.name);
        mail.sender = find_sender(item, header_name);
    }
    mail.reply_to = mail.reply_to.take().or_else(|| find_reply_address(item));
    if mail.recipients.is_empty() {
        mail.recipients.extend(item.recipients.iter().filter_map(|recipient| {
            let address = find_smtp_address(recipient, &property::RECIPIENT_ADDRESSES, encoding);
            build_address(recipient.text(property::DISPLAY_NAME, encoding), address)
        }));
    }
    mail.message_id = mail.message_id.take().or_else(|| {
        let id = item.text(property::INTERNET_MESSAGE_ID, encoding)?;
        Some(to_single_line(id.trim().trim_matches(['<', '>'])))
    });
    let submit_time = item.number(property::CLIENT_SUBMIT_TIME).and_then(|ticks| {
        Timestamp::from_second((ticks / TICKS_PER_SECOND) as i64 - SECONDS_FROM_1601_TO_1970).ok()
    });
    if let Some(time) = submit_time {
        mail.year = mail.year.or(u16::try_from(time.to_zoned_datetime(TimeZone::UTC).year()).ok());
        mail.date.get_or_insert_with(|| time.to_string());
    }
}

/// An item names up to three parties. A name is only paired with an address of the same party, or
/// of a party that has no name of its own.
fn find_sender(item: &Item, header_name: Option<String>) -> Option<Address> {
    let encoding = item.encoding();
    let [represented, sender, creator] = property::SENDER_PARTIES.map(|party| {
        (item.text(party.name, encoding), find_smtp_address(item, party.addresses, encoding))
    });
    let name = header_name.or_else(|| represented.0.clone()).or_else(|| sender.0.clone());
    // The creator of a received message may be the recipient, or the server.
    let is_creator_sender = creator.0.is_none() || creator.0 == name || creator.0 == creator.1;
    let creator_address = creator.1.filter(|_| is_creator_sender);
    match (represented.1, sender) {
        (Some(address), _) => build_address(name, Some(address)),
        (None, (sender_name, Some(address))) => build_address(sender_name.or(name), Some(address)),
        (None, _) => build_address(name, creator_address),
    }
}

/// Between Exchange users an address is a directory name, such as `/O=EXAMPLE/CN=ADA`.
fn find_smtp_address(item: &Item, ids: &[u16], encoding: &'static Encoding) -> Option<String> {
    ids.iter().filter_map(|&id| item.text(id, encoding)).find(|address| is_smtp_address(address))
}

fn is_smtp_address(text: &str) -> bool {
    text.contains('@') && !text.starts_with('/') && !text.trim().contains(' ')
}

fn build_address(name: Option<String>, address: Option<String>) -> Option<Address> {
    let [name, address] = [name, address].map(|value| value.as_deref().map(to_single_line));
    (name.is_some() || address.is_some()).then_some(Address { name, address })
}

/// The first one-off entry of the reply recipients' `FlatEntryList` (MS-OXCDATA 2.3.3). Without
/// that list, the display name, which Outlook sets to the address if there is no other.
fn find_reply_address(item: &Item) -> Option<Address> {
    let Some(list) = item.bytes(property::REPLY_RECIPIENT_ENTRIES) else {
        let names = [property::REPLY_RECIPIENT_NAMES];
        return build_address(None, find_smtp_address(item, &names, item.encoding()));
    };
    let mut rest = list.get(8..)?;
    let mut entries = std::iter::from_fn(|| {
        let size = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?) as usize;
        let entry = rest.split_off(..size)?;
        rest = rest.get(size.wrapping_neg() % 4..).unwrap_or_default();
        Some(entry)
    });
    entries.find_map(|entry| parse_one_off_entry(entry, item.encoding()))
}

/// Flags, the UID, a version, more flags, then the name, address type and address as C strings.
fn parse_one_off_entry(entry: &[u8], ansi_encoding: &'static Encoding) -> Option<Address> {
    let (header, strings) = entry.get(4..)?.strip_prefix(ONE_OFF_UID)?.split_first_chunk::<4>()?;
    let is_unicode = u16::from_le_bytes([header[2], header[3]]) & ONE_OFF_UNICODE_FLAG != 0;
    let strings = if is_unicode {
        UTF_16LE.decode(strings).0
    } else {
        charset::decode_as(strings, ansi_encoding)
    };
    let mut strings = strings.split('\0');
    let (name, address) = (strings.next()?, strings.nth(1).filter(|text| is_smtp_address(text))?);
    build_address((!name.is_empty() && name != address).then(|| name.into()), Some(address.into()))
}
