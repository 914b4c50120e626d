//! Link targets, scripts and embedded files, wherever they are in the object graph.

use lopdf::{Dictionary, Document, Object};

use super::load::{decompress_data, get_dictionary, get_name, get_stream};
use crate::{Budget, Content, ExtractError, Resource};

/// Visits `object` and its direct descendants. References are not followed: the caller visits
/// every indirect object.
pub(super) fn extract_actions(
    document: &Document,
    object: &Object,
    content: &mut Content,
    budget: &mut Budget,
) -> Result<(), ExtractError> {
    let mut pending = vec![object];
    while let Some(object) = pending.pop() {
        match object {
            Object::Array(elements) => pending.extend(elements.iter().rev()),
            Object::Dictionary(dictionary) => {
                budget.check_timeout()?;
                extract_from_dictionary(document, dictionary, content, budget);
                pending.extend(dictionary.iter().rev().map(|(_, value)| value));
            }
            _ => {}
        }
    }
    Ok(())
}

fn extract_from_dictionary(
    document: &Document,
    dictionary: &Dictionary,
    content: &mut Content,
    budget: &mut Budget,
) {
    let action = get_name(document, dictionary, b"S");
    content.has_script |= action == b"Launch" || dictionary.has(b"JS") && action == b"JavaScript";
    let target = match action {
        b"SubmitForm" | b"GoToR" | b"GoToE" | b"Launch" => get_string(document, dictionary, b"F")
            .or_else(|| get_string(document, get_dictionary(document, dictionary, b"F")?, b"F")),
        _ => get_string(document, dictionary, b"URI"),
    };
    content.push_link(&target.unwrap_or_default(), budget);

    let Some(streams) = get_dictionary(document, dictionary, b"EF") else { return };
    let keys: [&[u8]; 2] = [b"UF", b"F"];
    if let Some(stream) = keys.iter().find_map(|key| get_stream(document, streams, key))
        && content.record(budget.charge(Resource::Members, 1)).is_some()
    {
        let name = keys.iter().find_map(|key| get_string(document, dictionary, key));
        content.push_file(name.unwrap_or_default(), decompress_data(stream, budget));
    }
}

fn get_string(document: &Document, dictionary: &Dictionary, key: &[u8]) -> Option<String> {
    let object = dictionary.get_deref(key, document).ok()?;
    // A URI is UTF-8, and other strings are UTF-16 with a byte order mark or PDFDocEncoding.
    let text = str::from_utf8(object.as_str().ok()?).map(str::to_owned);
    text.or_else(|_| lopdf::decode_text_string(object)).ok()
}
