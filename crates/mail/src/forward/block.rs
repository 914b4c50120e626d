//! The block of `From`, `Date` and `Subject` lines above a forwarded or quoted message.

use std::ops::Range;

use super::labels::{Role, find_role, has_forward_word};
use super::values::{
    address, find_year, has_url, is_mailbox_list, is_prose, is_timestamp, split_mailboxes,
};
use super::{Boundary, BoundaryKind, count_quote_marks, measure_next_depth, strip_quote_marks};
use crate::segments::has_request_word;
use crate::{Attachment, Mail};

/// Wrapped lists of recipients make long blocks.
const MAX_BLOCK_LINES: usize = 100;
const MAX_FIELDS: usize = 12;
const MAX_LIST_ENTRIES: usize = 250;
const MAX_LABEL_BYTES: usize = 48;
const MAX_LABEL_WORDS: usize = 3;
/// A line of no more words may be the end of a wrapped name or date.
const MAX_CONTINUATION_WORDS: usize = 3;
const MAX_MARKER_BYTES: usize = 120;
const MAX_MARKER_WORDS: usize = 5;
/// Only this much of a value is searched for a further label.
const MAX_JOINED_VALUE_BYTES: usize = 4096;
/// A longer subject has run into the body, in a forward that lost its line breaks.
const MAX_SUBJECT_WORDS: usize = 24;

/// A line that announces a block: `--- Forwarded message ---`, `Begin forwarded message:` or a rule.
#[derive(Debug)]
pub(super) struct Marker {
    /// Ends before the line does if fields follow on the same line.
    pub(super) range: Range<usize>,
    has_words: bool,
    is_forward: bool,
}

impl Marker {
    pub(super) fn parse(text: &str, line_range: Range<usize>) -> Option<Self> {
        let line = &text[line_range.clone()];
        let content = strip_quote_marks(line);
        let (range, words) = if content.starts_with(['-', '_']) && content.ends_with(['-', '_']) {
            (line_range, content.trim_matches(['-', '_', ' ']))
        } else if let Some(words) =
            content.strip_suffix(':').filter(|words| words.len() <= MAX_MARKER_BYTES)
        {
            (line.starts_with('>') || has_forward_word(words)).then_some((line_range, words))?
        } else {
            let start = memchr::memmem::find(line.as_bytes(), b"----")?;
            let (words, rest) = line[start..].trim_start_matches('-').split_once("----")?;
            let end = line_range.end - rest.trim_start_matches(['-', ' ']).len();
            let end =
                if text[end..line_range.end].trim().is_empty() { line_range.end } else { end };
            (line_range.start + start..end, words.trim())
        };
        let is_marker = words.len() <= MAX_MARKER_BYTES
            && words.split(' ').filter(|word| word.starts_with(char::is_alphabetic)).count()
                <= MAX_MARKER_WORDS
            && !words.contains(['@', '<'])
            && !has_request_word(words)
            && !has_url(words);
        is_marker.then(|| Self {
            range,
            has_words: !words.is_empty(),
            is_forward: has_forward_word(words),
        })
    }
}

#[derive(Debug)]
struct Field {
    /// `None` while the label is not listed and the value's shape has not been examined.
    role: Option<Role>,
    value: String,
    range: Range<usize>,
}

/// Splits `From: value` or `*From:* value`, which is bold text made plain.
fn split_label(line: &str) -> Option<(&str, &str)> {
    let (label, _) = line[..line.floor_char_boundary(MAX_LABEL_BYTES)].split_once([':', '：'])?;
    let value = line[label.len()..].trim_start_matches([':', '：']);
    let value =
        value.trim_start_matches(if label.starts_with('*') { &[' ', '*'][..] } else { &[' '] });
    let label = label.trim_matches(['*', ' ']);
    let is_label = label.starts_with(char::is_alphabetic)
        && !label.contains(|character: char| {
            character.is_ascii() && !character.is_ascii_alphabetic() && !" -".contains(character)
        })
        && label.split(' ').count() <= MAX_LABEL_WORDS
        && !value.starts_with("//")
        && label != "mailto";
    is_label.then_some((label, value))
}

/// Returns the offset in `value` of a further label, as in Yahoo's `<a@example.com>To: Bo`.
fn find_joined_label(value: &str) -> Option<usize> {
    let value = &value[..value.floor_char_boundary(MAX_JOINED_VALUE_BYTES)];
    value.match_indices(':').find_map(|(colon, _)| {
        let window_start = value.ceil_char_boundary(colon.saturating_sub(MAX_LABEL_BYTES));
        let mut starts =
            value[window_start..colon].char_indices().filter(|(_, first)| first.is_uppercase());
        starts.find_map(|(index, _)| {
            let start = window_start + index;
            let label = value[start..colon].trim_end();
            let is_after_address =
                value[..start].ends_with('>') && label.chars().all(char::is_alphabetic);
            (start > 0 && (is_after_address || find_role(label).is_some())).then_some(start)
        })
    })
}

/// Collects the fields of one block.
#[derive(Debug, Default)]
struct FieldList {
    fields: Vec<Field>,
    /// Whether fields share lines.
    is_joined: bool,
}

impl FieldList {
    fn find(&self, role: Role) -> Option<&Field> {
        self.fields.iter().find(|field| field.role == Some(role))
    }

    fn has(&self, role: Role) -> bool {
        self.find(role).is_some()
    }

    /// Whether a line with this label and value can be the next field.
    fn accepts(&self, label: &str, value: &str) -> bool {
        let has_subject = self.has(Role::Subject) || self.fields.iter().any(is_unlabelled_subject);
        self.fields.len() < MAX_FIELDS
            && match find_role(label) {
                Some(role) => role == Role::Other || !self.has(role),
                None => {
                    is_mailbox_list(value)
                        || value.contains('@') && value.ends_with('<')
                        || is_timestamp(value) && !self.has(Role::Date)
                        || !has_subject
                        || !self.has(Role::From) && value.ends_with('<')
                }
            }
    }

    /// Adds the fields on a line that starts with a label.
    fn push_line(&mut self, mut line: &str, range: Range<usize>) {
        while let Some((label, value)) = split_label(line) {
            let role = find_role(label);
            let is_searched = role != Some(Role::Subject)
                && (self.is_joined || value.contains('>'))
                && self.fields.len() + 1 < MAX_FIELDS;
            let end = is_searched.then(|| find_joined_label(value)).flatten();
            self.is_joined |= end.is_some();
            let (value, rest) = value.split_at(end.unwrap_or(value.len()));
            self.fields.push(Field { role, value: value.trim().to_owned(), range: range.clone() });
            line = rest;
        }
        if let Some(last) = self.fields.last_mut() {
            last.value.push_str(line);
        }
    }

    /// Gives each field with an unlisted label a role from the shape of its value.
    fn infer_roles(&mut self) {
        for index in 0..self.fields.len() {
            let Field { role: None, value, .. } = &self.fields[index] else { continue };
            let candidates: &[Role] = match value {
                _ if is_mailbox_list(value) => &[Role::From, Role::To],
                _ if is_timestamp(value) => &[Role::Date, Role::Subject],
                // Clients put the subject before or after the recipients, who may be bare names.
                _ if self.fields[index + 1..].iter().any(is_unlabelled_subject) => &[],
                _ => &[Role::Subject],
            };
            let role = candidates.iter().copied().find(|role| !self.has(*role));
            self.fields[index].role = Some(role.unwrap_or(Role::Other));
        }
    }
}

fn is_unlabelled_subject(field: &Field) -> bool {
    field.role.is_none()
        && !is_mailbox_list(&field.value)
        && !is_timestamp(&field.value)
        && !field.value.ends_with('<')
}

/// Whether `line` can be the wrapped rest of a mailbox, such as "On Behalf Of Ada Pell".
fn is_name_like(line: &str) -> bool {
    !line.ends_with(['.', '!', '?']) && !is_prose(line)
}

/// Reads the fields at `text[start..]`, and returns them with the offset at which they end.
fn read_fields(text: &str, start: usize, is_joined: bool) -> Option<(FieldList, usize)> {
    let mut list = FieldList { fields: Vec::new(), is_joined };
    let (mut offset, mut end) = (start, start);
    // Lines that continue the last value, provided that another field follows them.
    let mut pending = String::new();
    let mut is_after_blank = false;
    for line in text[start..].split_inclusive('\n').take(MAX_BLOCK_LINES) {
        let range = offset..offset + line.len();
        offset = range.end;
        let line = strip_quote_marks(line);
        if let Some((label, value)) = split_label(line) {
            let is_listed = find_role(label).is_some();
            if list.accepts(label, value)
                && (is_listed || !is_after_blank || is_mailbox_list(value) || is_timestamp(value))
            {
                if let Some(last) = list.fields.last_mut() {
                    last.value.push_str(&std::mem::take(&mut pending));
                    last.range.end = range.start;
                }
                list.push_line(line, range);
                (end, is_after_blank) = (offset, false);
                continue;
            }
            // A short unlisted field, such as a priority, counts only if a field follows it.
            if is_listed || is_after_blank || value.split(' ').count() > MAX_CONTINUATION_WORDS {
                break;
            }
            continue;
        }
        let is_complete = list.has(Role::From) && list.has(Role::Subject);
        let last = list.fields.last_mut()?;
        if line.is_empty() && pending.is_empty() && !is_complete {
            // Some clients put a blank line after every field.
            is_after_blank = true;
            continue;
        }
        let is_subject = last.role == Some(Role::Subject);
        let is_continuation =
            line.contains(['@', ';']) || line.split(' ').count() <= MAX_CONTINUATION_WORDS;
        let is_truncated =
            if is_subject { last.value.is_empty() } else { last.value.ends_with([',', ';', '<']) };
        if line.is_empty() || is_after_blank || line.contains("://") {
            break;
        } else if is_truncated && pending.is_empty() && (is_continuation || is_subject) {
            let joined = find_joined_label(line).filter(|_| list.is_joined);
            let (value, rest) = line.split_at(joined.unwrap_or(line.len()));
            last.value.extend([" ", value]);
            (last.range.end, end) = (offset, offset);
            list.push_line(rest, range);
        } else if is_continuation || last.value.is_empty() || is_subject || is_name_like(line) {
            pending.extend([" ", line]);
        } else {
            break;
        }
    }
    Some((list, end))
}

/// Parses the header block at `text[start..]`, which follows `marker` if there is one.
pub(super) fn parse_block(text: &str, start: usize, marker: Option<&Marker>) -> Option<Boundary> {
    let is_joined = start > 0 && !text[..start].ends_with('\n');
    let (mut list, end) = read_fields(text, start, is_joined)?;
    let has_listed_sender = list.has(Role::From);
    let has_listed_subject = list.has(Role::Subject);
    let starts_with_listed_label = list.fields.first()?.role.is_some();
    list.infer_roles();
    let sender_index = list.fields.iter().position(|field| field.role == Some(Role::From))?;
    let sender = &list.fields[sender_index].value;
    let is_announced = marker.is_some_and(|marker| marker.has_words);
    let is_dated = sender.contains('@') && list.has(Role::Date);
    let is_block = if has_listed_sender {
        // Outlook omits an empty subject. An unlisted label above the block is the outer message's.
        (has_listed_subject || is_announced || is_dated)
            && (starts_with_listed_label || is_announced)
    } else {
        // Clients put the sender first, or after the subject and the date. A form does neither.
        let is_ordered =
            sender_index == 0 || sender_index == 2 && list.fields[1].role == Some(Role::Date);
        is_dated
            && is_ordered
            && list.has(Role::Subject)
            && (marker.is_some() || list.has(Role::To))
    };
    if !is_block {
        return None;
    }
    let value = |role| list.find(role).map(|field| field.value.trim());
    let entries = |role| value(role).into_iter().flat_map(split_mailboxes).take(MAX_LIST_ENTRIES);
    let names = value(Role::Attachments).into_iter().flat_map(|names| names.split_terminator(';'));
    let recipients = entries(Role::To).chain(entries(Role::Copy)).filter(|entry| !is_prose(entry));
    let subject_words = value(Role::Subject).unwrap_or_default().split(' ');
    let is_subject_truncated = subject_words.clone().nth(MAX_SUBJECT_WORDS).is_some();
    let mail = Mail {
        subject: subject_words.take(MAX_SUBJECT_WORDS).collect::<Vec<_>>().join(" "),
        sender: address(strip_delegate(sender)),
        reply_to: value(Role::ReplyTo).and_then(address),
        recipients: recipients.filter_map(address).collect(),
        year: value(Role::Date).and_then(find_year),
        attachments: names
            .take(MAX_LIST_ENTRIES)
            .map(|name| Attachment::new(name, "", &[]))
            .collect(),
        ..Mail::default()
    };
    let has_prose = |field: &&Field| match field.role {
        _ if has_skipped_request(&text[field.range.clone()]) => true,
        Some(Role::Subject) => is_subject_truncated || field.value.contains("://"),
        Some(Role::Attachments) => field.value.split(';').any(|name| name.len() > MAX_MARKER_BYTES),
        Some(Role::Other) => is_prose(&text[field.range.clone()]),
        _ => is_prose(&field.value),
    };
    let mut retained = Vec::<Range<usize>>::new();
    for field in list.fields.iter().filter(has_prose) {
        match retained.last_mut() {
            Some(last) if last.end >= field.range.start => last.end = field.range.end,
            _ if field.role == Some(Role::Subject) => {
                // Leaves out the label, and any other fields on the line.
                let before = text[field.range.clone()].trim_end().strip_suffix(&field.value);
                retained.push(field.range.start + before.map_or(0, str::len)..field.range.end);
            }
            _ => retained.push(field.range.clone()),
        }
    }
    let is_forward = marker.is_some_and(|marker| marker.is_forward);
    let line_start = text[..start].rfind('\n').map_or(0, |index| index + 1);
    let block_depth = count_quote_marks(&text[line_start..]);
    // Some clients quote the forwarded text but not its block.
    let is_body_quoted = is_forward && measure_next_depth(&text[end..]) > block_depth;
    Some(Boundary {
        range: marker.filter(|marker| marker.has_words).map_or(start, |marker| marker.range.start)
            ..end,
        mail,
        kind: if is_forward { BoundaryKind::ForwardedBlock } else { BoundaryKind::Block },
        quote_depth: block_depth + usize::from(is_body_quoted),
        retained,
    })
}

/// Whether the lines of a field include an unlisted one that `read_fields` skipped and that has a
/// request word.
fn has_skipped_request(lines: &str) -> bool {
    let mut labelled =
        lines.lines().skip(1).filter(|line| split_label(strip_quote_marks(line)).is_some());
    labelled.any(|line| has_request_word(line) || is_prose(line))
}

/// Outlook names the list or service that sent a message before its author.
fn strip_delegate(sender: &str) -> &str {
    let lowercase = sender.to_ascii_lowercase();
    [
        " on behalf of ",
        " im auftrag von ",
        " de la part de ",
        " en nombre de ",
        " per conto di ",
        " namens ",
    ]
    .iter()
    .find_map(|phrase| Some(&sender[lowercase.find(phrase)? + phrase.len()..]))
    .unwrap_or(sender)
}
