//! Extracts text, links, QR codes and embedded files from PDFs, images, archives and office
//! documents, within the limits of a [`Budget`].
//!
//! [`extract`] reads one level. Embedded files are returned as bytes, and the caller, which also
//! parses HTML, RTF, calendars and messages, recurses into them. Nothing is fetched or executed.
//!
//! ```
//! use phishcheck_extract::{Budget, Format, extract};
//!
//! let svg = br#"<svg><a href="https://a.example/"><text>Sign in</text></a></svg>"#;
//! let content = extract(Format::Svg, svg, &mut Budget::default());
//! assert_eq!(content.text.trim(), "Sign in");
//! assert_eq!(content.links, ["https://a.example/"]);
//! assert_eq!(content.error, None);
//! ```

mod archive;
mod bitmap;
mod budget;
mod content;
mod office;
mod ole;
mod pdf;
mod qr;
mod xml;

use std::panic::{self, AssertUnwindSafe};

pub use budget::{Budget, Resource};
pub use content::{Content, EmbeddedFile, ExtractError, MIN_WORD_COUNT, count_words};

/// A file format that [`extract`] reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// PDF, also when it is encrypted with an empty user password.
    Pdf,
    /// PNG, JPEG, GIF, BMP or WebP. Only QR codes are read.
    Image,
    /// A zip archive, or an Office Open XML or OpenDocument package.
    Zip,
    /// A gzip stream.
    Gzip,
    /// An OLE compound file: a legacy or encrypted Office document, or an embedded object.
    Ole,
    /// An SVG image in UTF-8.
    Svg,
}

/// Extracts the content of `bytes`, charging the work to `budget`.
///
/// A failure, including a panic in a parser, is reported in [`Content::error`] together with
/// whatever was extracted before it.
pub fn extract(format: Format, bytes: &[u8], budget: &mut Budget) -> Content {
    let mut content = Content::default();
    let result = panic::catch_unwind(AssertUnwindSafe(|| {
        budget.check_timeout()?;
        match format {
            Format::Pdf => pdf::extract_pdf(bytes, &mut content, budget),
            Format::Image => bitmap::extract_image(bytes, &mut content, budget),
            Format::Zip => archive::extract_zip(bytes, &mut content, budget),
            Format::Gzip => archive::extract_gzip(bytes, &mut content, budget),
            Format::Ole => ole::extract_ole(bytes, &mut content, budget),
            Format::Svg => xml::extract_svg(bytes, &mut content, budget),
        }
    }));
    content.record(result.unwrap_or_else(|_| {
        tracing::warn!(?format, size = bytes.len(), "attachment parser panicked");
        Err(ExtractError::ParserPanic)
    }));
    content
}
