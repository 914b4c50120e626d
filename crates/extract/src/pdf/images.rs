//! Decodes image XObjects and inline images to greyscale, and scans them for QR codes.

use image::GrayImage;
use lopdf::{Dictionary, Document, Object, Stream};

use super::load::{decompress_data, decompress_stream, get_number, resolve};
use crate::bitmap::{compute_luma, scan_image_file};
use crate::{Budget, Content, ExtractError, Resource, qr};

/// The keys of an inline image, and their long forms.
const ABBREVIATIONS: [(&str, &str); 6] = [
    ("W", "Width"),
    ("H", "Height"),
    ("BPC", "BitsPerComponent"),
    ("CS", "ColorSpace"),
    ("F", "Filter"),
    ("DP", "DecodeParms"),
];

pub(super) fn expand_abbreviations(mut stream: Stream) -> Stream {
    for (short_key, long_key) in ABBREVIATIONS {
        if let Some(value) = stream.dict.remove(short_key.as_bytes()) {
            stream.dict.set(long_key, value);
        }
    }
    stream
}

/// The scan accepts both polarities, so `Decode` arrays and subtractive colours are not applied.
pub(super) fn scan_image_stream(
    document: &Document,
    stream: &Stream,
    content: &mut Content,
    budget: &mut Budget,
) -> Result<(), ExtractError> {
    let get_integer = |key| get_number(document, &stream.dict, key).map(|value| value as usize);
    let (width, height) = (get_integer(b"Width").unwrap_or(0), get_integer(b"Height").unwrap_or(0));
    if width.min(height) < qr::MIN_SIZE {
        return Ok(());
    }
    let filters = stream.filters().unwrap_or_default();
    let codec = filters.last().copied().unwrap_or_default();
    if matches!(codec, b"DCTDecode" | b"DCT") {
        return scan_image_file(&decompress_to_codec(stream, budget)?, content, budget);
    }
    budget.charge(Resource::Pixels, width.saturating_mul(height))?;
    let pixels = if matches!(codec, b"CCITTFaxDecode" | b"CCF") {
        decode_group4(&decompress_to_codec(stream, budget)?, width, height)?
    } else {
        let layout =
            SampleLayout { width, height, bits: get_integer(b"BitsPerComponent").unwrap_or(1) };
        let palette = read_palette(document, &stream.dict, budget)?;
        layout.convert_to_grey(&decompress_data(stream, budget)?, palette.as_deref())?
    };
    let image = GrayImage::from_raw(width as u32, height as u32, pixels);
    qr::scan_image(&image.ok_or(ExtractError::Malformed)?, content, budget)
}

/// Applies all filters except the last, which is an image codec.
fn decompress_to_codec(stream: &Stream, budget: &mut Budget) -> Result<Vec<u8>, ExtractError> {
    let mut stream = stream.clone();
    match stream.dict.get_mut(b"Filter") {
        Ok(Object::Array(filters)) => drop(filters.pop()),
        _ => drop(stream.dict.remove(b"Filter")),
    }
    decompress_data(&stream, budget)
}

fn decode_group4(bytes: &[u8], width: usize, height: usize) -> Result<Vec<u8>, ExtractError> {
    let (columns, rows) = (width as u32, height as u32);
    let mut pixels = Vec::with_capacity(width * height);
    fax::decoder::decode_g4(bytes.iter().copied(), columns, Some(rows), |transitions| {
        let colors = fax::decoder::pels(transitions, columns);
        pixels.extend(colors.map(|color| if color == fax::Color::Black { 0 } else { 255 }));
    })
    .ok_or(ExtractError::UnsupportedFormat)?;
    Ok(pixels)
}

/// The grey level of each entry of an `[/Indexed base max_index table]` colour space.
fn read_palette(
    document: &Document,
    dictionary: &Dictionary,
    budget: &mut Budget,
) -> Result<Option<Vec<u8>>, ExtractError> {
    let color_space = dictionary.get_deref(b"ColorSpace", document).and_then(Object::as_array);
    let Ok([Object::Name(family), _, max_index, table]) = color_space.map(Vec::as_slice) else {
        return Ok(None);
    };
    let table = match (&family[..], resolve(document, table)) {
        (b"Indexed" | b"I", Object::Stream(stream)) => decompress_stream(stream, budget)?,
        (b"Indexed" | b"I", Object::String(bytes, _)) => bytes.clone(),
        _ => return Ok(None),
    };
    let entry_count = max_index.as_i64().unwrap_or(255).clamp(0, 255) as usize + 1;
    let component_count = (table.len() / entry_count).clamp(1, 4);
    Ok(Some(table.chunks_exact(component_count).map(convert_color).collect()))
}

fn convert_color(components: &[u8]) -> u8 {
    match *components {
        [red, green, blue] => compute_luma([red, green, blue]),
        [cyan, magenta, yellow, black] => {
            compute_luma([cyan, magenta, yellow]).saturating_add(black)
        }
        _ => components[0],
    }
}

struct SampleLayout {
    width: usize,
    height: usize,
    /// Bits per component.
    bits: usize,
}

impl SampleLayout {
    /// The number of components follows from the data length, whatever the colour space.
    fn convert_to_grey(
        &self,
        data: &[u8],
        palette: Option<&[u8]>,
    ) -> Result<Vec<u8>, ExtractError> {
        let Self { width, height, bits } = *self;
        if ![1, 2, 4, 8, 16].contains(&bits) {
            return Err(ExtractError::Malformed);
        }
        let compute_row_length =
            |component_count: usize| (width * component_count * bits).div_ceil(8);
        let component_count = [4, 3, 1]
            .into_iter()
            .find(|&count| compute_row_length(count) * height <= data.len())
            .ok_or(ExtractError::Malformed)?;
        // Of a 16-bit sample only the high byte is used.
        let used_bits = bits.min(8);
        let max_sample = u8::MAX >> (8 - used_bits);
        let mut pixels = Vec::with_capacity(width * height);
        for row in data.chunks_exact(compute_row_length(component_count)).take(height) {
            if bits == 8 && palette.is_none() {
                pixels.extend(row.chunks_exact(component_count).map(convert_color));
                continue;
            }
            let read_sample = |index: usize| {
                row[index * bits / 8] >> (8 - used_bits - index * bits % 8) & max_sample
            };
            pixels.extend((0..width).map(|column| {
                // The middle component is green in RGB, which approximates luma.
                let sample = read_sample(column * component_count + component_count / 2);
                let entry = palette.and_then(|palette| palette.get(usize::from(sample)));
                entry.copied().unwrap_or(sample * (u8::MAX / max_sample))
            }));
        }
        Ok(pixels)
    }
}
