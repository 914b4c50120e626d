//! Loads a PDF and decompresses its streams within a budget.

use std::borrow::Cow;
use std::sync::LazyLock;

use lopdf::xref::XrefEntry;
use lopdf::{
    DecompressError, Dictionary, Document, LoadOptions, Object, ObjectId, ObjectStream, Stream,
    dictionary,
};
use regex::bytes::Regex;

use crate::{Budget, ExtractError, Resource};

/// The library limits each cross-reference stream but not their sum, so this total is divided
/// among the streams of the file.
const MAX_LOAD_BYTES: usize = 1 << 30;
const MIN_LOAD_STREAM_BYTES: usize = 64 << 10;
/// A parsed object takes many times the memory of its source, which is charged at this multiple.
const OBJECT_COST_FACTOR: usize = 4;
/// The number of indirect stream lengths that the library resolves itself.
const MAX_INDIRECT_LENGTHS: usize = 12;

pub(super) fn load_document(bytes: &[u8], budget: &mut Budget) -> Result<Document, ExtractError> {
    let bytes = &*remove_indirect_lengths(bytes);
    let stream_count = memchr::memmem::find_iter(bytes, b"endstream").count().max(1);
    let stream_limit = (MAX_LOAD_BYTES / stream_count)
        .clamp(MIN_LOAD_STREAM_BYTES, Resource::StreamBytes.attachment_limit());
    // Viewers rebuild a cross-reference table that does not lead to any page.
    for force_reconstruct in [false, true] {
        budget.check_timeout()?;
        let options = LoadOptions {
            filter: Some(defer_object_stream),
            max_decompressed_size: Some(stream_limit),
            force_reconstruct,
            ..LoadOptions::default()
        };
        let mut document =
            Document::load_mem_with_options(bytes, options).map_err(convert_error)?;
        if document.trailer.has(b"Encrypt") {
            return Err(ExtractError::Encrypted);
        }
        expand_object_streams(&mut document, budget)?;
        if document.page_iter().next().is_some() {
            return Ok(document);
        }
    }
    Err(ExtractError::Malformed)
}

/// The library resolves `/Length n 0 R` recursively, so a chain of such streams overflows the
/// stack. This rewrites the reference in place to `0 / /`, a length of zero and an empty entry,
/// after which the library finds the end of the stream by its keyword.
fn remove_indirect_lengths(bytes: &[u8]) -> Cow<'_, [u8]> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?x-u) / (?:L|\#4[cC]) (?:e|\#65) (?:n|\#6[eE]) (?:g|\#67) (?:t|\#74) (?:h|\#68)
            (?: [\s\x00]+ (\d+) [\s\x00]+ (\d+) [\s\x00]* R | (?:[\s\x00]+ \d+){0,2} [\s\x00]* % )";
        Regex::new(pattern).expect("the pattern is a valid constant")
    });
    let mut rewritten = Cow::Borrowed(bytes);
    for captures in PATTERN.captures_iter(bytes).skip(MAX_INDIRECT_LENGTHS) {
        let (entry, rewritten) = (captures.get_match(), rewritten.to_mut());
        if let (Some(number), Some(generation)) = (captures.get(1), captures.get(2)) {
            rewritten[number.range()].fill(b'0');
            rewritten[generation.start()] = b'/';
            rewritten[entry.end() - 1] = b'/';
        } else {
            // A comment may hide a reference, so the key is renamed.
            rewritten[entry.start() + 1] = b'X';
        }
    }
    rewritten
}

/// Wraps an object stream in an array, so that the library does not expand it outside the budget.
/// A stream is never a direct element of an array in a file, so the wrapper is unambiguous.
fn defer_object_stream(id: ObjectId, object: &mut Object) -> Option<(ObjectId, Object)> {
    if object.as_stream().is_ok_and(|stream| stream.dict.has(b"First")) {
        *object = Object::Array(vec![std::mem::replace(object, Object::Null)]);
    }
    // The library retains `object` itself, and only tests this result for `None`.
    Some((id, Object::Null))
}

fn expand_object_streams(document: &mut Document, budget: &mut Budget) -> Result<(), ExtractError> {
    let mut expanded = Vec::new();
    for (&(container_number, _), object) in &document.objects {
        let Object::Array(wrapper) = object else { continue };
        let [Object::Stream(stream)] = &wrapper[..] else { continue };
        let bytes = decompress_stream(stream, budget)?;
        budget.charge(Resource::UnpackedBytes, bytes.len() * (OBJECT_COST_FACTOR - 1))?;
        let first = get_number(document, &stream.dict, b"First").unwrap_or(0.0) as usize;
        for (number, source) in split_object_stream(&bytes, first).ok_or(ExtractError::Malformed)? {
            let is_current = match document.reference_table.get(number) {
                Some(XrefEntry::Compressed { container, .. }) => *container == container_number,
                Some(XrefEntry::Normal { .. }) => false,
                _ => true,
            };
            if is_current {
                expanded.extend(parse_object(source).map(|object| ((number, 0), object)));
            }
        }
    }
    document.objects.extend(expanded);
    Ok(())
}

/// Returns each object's number and source. The sources do not overlap, which keeps parsing linear.
fn split_object_stream(bytes: &[u8], first: usize) -> Option<Vec<(u32, &[u8])>> {
    let (index, data) = bytes.split_at_checked(first)?;
    let index = String::from_utf8_lossy(index);
    let numbers: Vec<u32> = index.split_whitespace().filter_map(|word| word.parse().ok()).collect();
    let mut entries = numbers.as_chunks::<2>().0.to_vec();
    entries.sort_unstable_by_key(|&[_, offset]| offset);
    let mut rest = data;
    let objects = entries
        .iter()
        .rev()
        .filter_map(|&[number, offset]| Some((number, rest.split_off(offset as usize..)?)));
    Some(objects.collect())
}

/// The library exposes its object parser only through `ObjectStream`.
fn parse_object(source: &[u8]) -> Option<Object> {
    let stream = Stream::new(dictionary! { "N" => 1, "First" => 4 }, [b"1 0 ", source].concat());
    ObjectStream::new(&stream).ok()?.objects.into_values().next()
}

/// Decompresses a stream that will be parsed: page content, a font map or an object stream.
pub(super) fn decompress_stream(
    stream: &Stream,
    budget: &mut Budget,
) -> Result<Vec<u8>, ExtractError> {
    decompress_up_to(stream, Resource::StreamBytes.attachment_limit(), budget)
}

/// Decompresses an image or an embedded file, up to the remaining budget.
pub(super) fn decompress_data(
    stream: &Stream,
    budget: &mut Budget,
) -> Result<Vec<u8>, ExtractError> {
    decompress_up_to(stream, usize::MAX, budget)
}

fn decompress_up_to(
    stream: &Stream,
    max_size: usize,
    budget: &mut Budget,
) -> Result<Vec<u8>, ExtractError> {
    budget.check_timeout()?;
    // The library leaves a stream empty if it cannot determine its length.
    if stream.start_position.is_some() && stream.content.is_empty() {
        return Err(ExtractError::Malformed);
    }
    let limit = max_size.min(budget.remaining(Resource::UnpackedBytes));
    match stream.get_plain_content_with_limit(limit).map_err(convert_error) {
        Ok(bytes) => {
            budget.add_usage(Resource::UnpackedBytes, bytes.len());
            Ok(bytes)
        }
        Err(error @ ExtractError::LimitExceeded { .. }) => {
            budget.add_usage(Resource::UnpackedBytes, limit);
            Err(if limit < max_size { budget.to_error(Resource::UnpackedBytes) } else { error })
        }
        Err(error) => Err(error),
    }
}

fn convert_error(error: lopdf::Error) -> ExtractError {
    match error {
        lopdf::Error::Decompress(DecompressError::MemoryLimitExceeded { limit }) => {
            ExtractError::LimitExceeded { resource: Resource::StreamBytes, limit }
        }
        lopdf::Error::InvalidPassword
        | lopdf::Error::Decryption(_)
        | lopdf::Error::UnsupportedSecurityHandler(_) => ExtractError::Encrypted,
        lopdf::Error::Unimplemented(_) => ExtractError::UnsupportedFormat,
        _ => ExtractError::Malformed,
    }
}

/// Follows `object` if it is a reference.
pub(super) fn resolve<'a>(document: &'a Document, object: &'a Object) -> &'a Object {
    document.dereference(object).map_or(object, |(_, target)| target)
}

pub(super) fn get_dictionary<'a>(
    document: &'a Document,
    dictionary: &'a Dictionary,
    key: &[u8],
) -> Option<&'a Dictionary> {
    dictionary.get_deref(key, document).ok()?.as_dict().ok()
}

pub(super) fn get_stream<'a>(
    document: &'a Document,
    dictionary: &'a Dictionary,
    key: &[u8],
) -> Option<&'a Stream> {
    dictionary.get_deref(key, document).ok()?.as_stream().ok()
}

/// Returns an empty slice if `key` is absent or not an array.
pub(super) fn get_array<'a>(
    document: &'a Document,
    dictionary: &'a Dictionary,
    key: &[u8],
) -> &'a [Object] {
    dictionary.get_deref(key, document).and_then(Object::as_array).map_or(&[], Vec::as_slice)
}

/// Returns an empty slice if `key` is absent or not a name.
pub(super) fn get_name<'a>(
    document: &'a Document,
    dictionary: &'a Dictionary,
    key: &[u8],
) -> &'a [u8] {
    dictionary.get_deref(key, document).and_then(Object::as_name).unwrap_or_default()
}

pub(super) fn get_number(document: &Document, dictionary: &Dictionary, key: &[u8]) -> Option<f32> {
    dictionary.get_deref(key, document).ok()?.as_float().ok()
}

/// Converts `objects` if it consists of exactly `N` numbers.
pub(super) fn to_numbers<const N: usize>(objects: &[Object]) -> Option<[f32; N]> {
    let objects: &[Object; N] = objects.try_into().ok()?;
    let mut numbers = [0.0; N];
    for (number, object) in numbers.iter_mut().zip(objects) {
        *number = object.as_float().ok()?;
    }
    Some(numbers)
}
