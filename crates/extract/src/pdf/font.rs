//! Maps the character codes of a font to text and to advance widths.

use std::collections::BTreeMap;

use lopdf::{Dictionary, Document, Encoding, Object};

use super::load::{decompress_stream, get_array, get_name, get_number, get_stream, resolve};
use crate::{Budget, ExtractError, Resource};

/// The mean width of a glyph, in thousandths of an em. The 14 standard fonts list no widths.
const MEAN_GLYPH_WIDTH: f32 = 520.0;

pub(super) struct Font<'a> {
    /// `None` if the codes are glyph indices with no mapping to Unicode.
    encoding: Option<Encoding<'a>>,
    /// Bytes per character code.
    pub(super) code_length: usize,
    /// By first code: the last code and the width of a range.
    widths: BTreeMap<u32, (u32, f32)>,
    default_width: f32,
    /// Text space units per unit of width.
    width_scale: f32,
}

impl<'a> Font<'a> {
    pub(super) fn load(
        document: &'a Document,
        dictionary: &'a Dictionary,
        budget: &mut Budget,
    ) -> Result<Self, ExtractError> {
        // The library decompresses the map again. This call charges it to the budget.
        let unicode_map = get_stream(document, dictionary, b"ToUnicode");
        unicode_map.map(|stream| decompress_stream(stream, budget)).transpose()?;
        let is_composite = get_name(document, dictionary, b"Subtype") == b"Type0";
        let encoding = dictionary
            .get_font_encoding_with_limit(document, Resource::StreamBytes.attachment_limit())
            .ok()
            .filter(|encoding| !is_composite || !matches!(encoding, Encoding::OneByteEncoding(_)));
        let font_matrix = get_array(document, dictionary, b"FontMatrix");
        let mut font = Self {
            encoding,
            code_length: if is_composite { 2 } else { 1 },
            widths: BTreeMap::new(),
            default_width: MEAN_GLYPH_WIDTH,
            width_scale: font_matrix
                .first()
                .and_then(|scale| scale.as_float().ok())
                .unwrap_or(0.001),
        };
        let descendant = get_array(document, dictionary, b"DescendantFonts").first();
        match descendant.and_then(|descendant| resolve(document, descendant).as_dict().ok()) {
            Some(descendant) => {
                font.default_width = get_number(document, descendant, b"DW").unwrap_or(1000.0);
                font.add_cid_widths(document, get_array(document, descendant, b"W"), budget)?;
            }
            None => {
                let first_code = get_number(document, dictionary, b"FirstChar").unwrap_or(0.0);
                let widths = get_array(document, dictionary, b"Widths");
                font.add_widths(document, first_code as u32, widths, budget)?;
            }
        }
        Ok(font)
    }

    /// The text of one character code; `None` if the font does not map it.
    pub(super) fn decode(&self, code: &[u8]) -> Option<String> {
        let text = self.encoding.as_ref()?.bytes_to_string(code).ok()?;
        (!text.is_empty() && !text.contains(char::REPLACEMENT_CHARACTER)).then_some(text)
    }

    /// The advance of one character code at a font size of 1.
    pub(super) fn measure_width(&self, code: &[u8]) -> f32 {
        let code = code.iter().fold(0, |value, &byte| value << 8 | u32::from(byte));
        let range = self.widths.range(..=code).next_back().filter(|(_, (last, _))| code <= *last);
        range.map_or(self.default_width, |(_, &(_, width))| width) * self.width_scale
    }

    /// Parses a `W` array, whose entries are `first [width ...]` or `first last width`.
    fn add_cid_widths(
        &mut self,
        document: &Document,
        mut entries: &[Object],
        budget: &mut Budget,
    ) -> Result<(), ExtractError> {
        let to_number = |object| resolve(document, object).as_float().unwrap_or(0.0);
        while let [first, second, rest @ ..] = entries {
            entries = rest;
            if let Object::Array(widths) = resolve(document, second) {
                self.add_widths(document, to_number(first) as u32, widths, budget)?;
            } else if let Some(width) = entries.split_off_first() {
                budget.charge(Resource::UnpackedBytes, size_of::<[u32; 3]>())?;
                let range = (to_number(second) as u32, to_number(width));
                self.widths.insert(to_number(first) as u32, range);
            }
        }
        Ok(())
    }

    /// Fonts can share one array by reference, so each copy of it is charged.
    fn add_widths(
        &mut self,
        document: &Document,
        first_code: u32,
        widths: &[Object],
        budget: &mut Budget,
    ) -> Result<(), ExtractError> {
        budget.charge(Resource::UnpackedBytes, widths.len() * size_of::<[u32; 3]>())?;
        for (code, width) in (first_code..=u32::from(u16::MAX)).zip(widths) {
            self.widths.insert(code, (code, resolve(document, width).as_float().unwrap_or(0.0)));
        }
        Ok(())
    }
}
