//! Office Open XML and OpenDocument packages.

use crate::archive::{Archive, Member};
use crate::xml::{self, Dialect};
use crate::{Budget, Content, EmbeddedFile, ExtractError, MIN_WORD_COUNT, count_words};

/// Parts that hold templates and metadata. Their placeholder text is not displayed.
const TEMPLATE_PREFIXES: [&str; 9] = [
    "ppt/slidelayouts/",
    "ppt/slidemasters/",
    "ppt/notesmasters/",
    "ppt/handoutmasters/",
    "word/glossary/",
    "word/styles",
    "xl/styles",
    "xl/calcchain",
    "docprops/",
];
const IMAGE_EXTENSIONS: [&str; 10] =
    ["png", "jpg", "jpeg", "gif", "bmp", "webp", "tif", "tiff", "emf", "wmf"];
/// Fonts, printer settings, previews and signatures.
const AUXILIARY_EXTENSIONS: [&str; 11] =
    ["", "bin", "odttf", "fntdata", "ttf", "rdf", "sigs", "psmdcp", "data", "wdp", "svm"];

/// How a part of a package is handled.
enum PartRole {
    Markup(&'static Dialect),
    Illustration,
    Macros,
    /// A worksheet of an `.xlsb` workbook.
    BinarySheet,
    /// An embedded object, or any file that does not belong in a document.
    File,
    Ignored,
}

pub(crate) fn is_package(members: &[Member]) -> bool {
    let has_member = |name| members.iter().any(|member| member.name.eq_ignore_ascii_case(name));
    has_member("[Content_Types].xml") && has_member("_rels/.rels")
        || has_member("mimetype") && has_member("content.xml")
}

pub(crate) fn extract_package(
    archive: &mut Archive,
    mut members: Vec<Member>,
    content: &mut Content,
    budget: &mut Budget,
) -> Result<(), ExtractError> {
    content.is_document = true;
    // The main part first, then by length, so that `slide2` precedes `slide10`.
    members.sort_by_cached_key(|member| {
        let is_main = ["word/document", "content.xml", "xl/sharedStrings", "ppt/slides/"]
            .iter()
            .any(|prefix| member.name.starts_with(prefix));
        (!is_main, member.name.len(), member.name.clone())
    });
    for member in members {
        let path = member.name.to_ascii_lowercase();
        content.has_macros |= path.starts_with("xl/macrosheets/");
        match classify_part(&path) {
            PartRole::Markup(dialect) => {
                let result = archive
                    .unpack_member(&member, budget)
                    .and_then(|bytes| xml::extract_xml(&bytes, dialect, content, budget));
                content.record(result);
            }
            PartRole::Illustration => {
                let bytes = content.record(archive.unpack_member(&member, budget));
                content.files.push(EmbeddedFile {
                    name: member.name,
                    bytes,
                    is_illustration: true,
                });
            }
            PartRole::File => {
                let bytes = archive.unpack_member(&member, budget);
                content.push_file(member.name, bytes);
            }
            PartRole::Macros => content.has_macros = true,
            PartRole::BinarySheet => {
                content.error.get_or_insert(ExtractError::UnsupportedFormat);
            }
            PartRole::Ignored => {}
        }
    }
    let has_illustration = content.files.iter().any(|file| file.is_illustration);
    if has_illustration && count_words(&content.text) < MIN_WORD_COUNT {
        return Err(ExtractError::ImageOnly);
    }
    Ok(())
}

/// `path` is in lower case. Relationships can point to any path, so unknown XML parts are read.
fn classify_part(path: &str) -> PartRole {
    let file_name = path.rsplit('/').next().unwrap_or(path);
    let extension = file_name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_under = |prefixes: &[&str]| prefixes.iter().any(|prefix| path.starts_with(prefix));
    let is_image = IMAGE_EXTENSIONS.contains(&extension);
    match extension {
        "bin" if file_name.starts_with("vbaproject") => PartRole::Macros,
        "xml" | "py" if is_under(&["basic/", "scripts/"]) && !file_name.starts_with("script-l") => {
            PartRole::Macros
        }
        "xml"
            if matches!(file_name, "content.xml" | "styles.xml")
                && !is_under(&["word/", "xl/"]) =>
        {
            PartRole::Markup(&xml::OPEN_DOCUMENT)
        }
        "xml" if is_under(&TEMPLATE_PREFIXES) => PartRole::Ignored,
        "xml" | "rels" | "vml" => PartRole::Markup(&xml::OFFICE_OPEN_XML),
        _ if is_image && is_under(&["docprops/", "thumbnails/"]) => PartRole::Ignored,
        _ if is_image => PartRole::Illustration,
        "svg" if path.contains("/media/") || is_under(&["pictures/"]) => PartRole::Illustration,
        "bin" if is_under(&["xl/worksheets/"]) => PartRole::BinarySheet,
        _ if path.contains("/embeddings/") => PartRole::File,
        _ if AUXILIARY_EXTENSIONS.contains(&extension) => PartRole::Ignored,
        _ => PartRole::File,
    }
}
