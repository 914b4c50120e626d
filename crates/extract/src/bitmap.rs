//! Decodes image files to greyscale.

use std::io::Cursor;

use image::{DynamicImage, GrayImage, ImageDecoder, ImageError, ImageReader};

use crate::{Budget, Content, ExtractError, Resource, qr};

/// The decoded size of one image. A 48-megapixel RGB photograph fits.
const MAX_DECODED_BYTES: u64 = 160 << 20;

pub(crate) fn extract_image(
    bytes: &[u8],
    content: &mut Content,
    budget: &mut Budget,
) -> Result<(), ExtractError> {
    content.image_size = Some(open_decoder(bytes)?.dimensions());
    scan_image_file(bytes, content, budget)?;
    Err(ExtractError::ImageOnly)
}

/// Adds the QR codes of an encoded image to `content`.
pub(crate) fn scan_image_file(
    bytes: &[u8],
    content: &mut Content,
    budget: &mut Budget,
) -> Result<(), ExtractError> {
    let decoder = open_decoder(bytes)?;
    let (width, height) = decoder.dimensions();
    if (width.min(height) as usize) < qr::MIN_SIZE {
        return Ok(());
    }
    budget.charge(Resource::Pixels, (width as usize).saturating_mul(height as usize))?;
    if decoder.total_bytes() > MAX_DECODED_BYTES {
        let (resource, limit) = (Resource::UnpackedBytes, MAX_DECODED_BYTES as usize);
        return Err(ExtractError::LimitExceeded { resource, limit });
    }
    let image = DynamicImage::from_decoder(decoder).map_err(convert_error)?;
    qr::scan_image(&flatten_to_grey(image), content, budget)
}

fn open_decoder(bytes: &[u8]) -> Result<impl ImageDecoder, ExtractError> {
    let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format();
    reader.or(Err(ExtractError::Malformed))?.into_decoder().map_err(convert_error)
}

/// Composites `image` over white, or over black if it is light on a transparent background.
fn flatten_to_grey(image: DynamicImage) -> GrayImage {
    let (width, height) = (image.width(), image.height());
    let pixels = match image {
        DynamicImage::ImageLuma8(grey) => return grey,
        DynamicImage::ImageRgb8(rgb) => {
            rgb.as_chunks().0.iter().map(|&pixel| compute_luma(pixel)).collect()
        }
        other => {
            let rgba = other.into_rgba8();
            let pixels = rgba.as_chunks::<4>().0.iter().map(|&[red, green, blue, alpha]| {
                (u32::from(compute_luma([red, green, blue])), u32::from(alpha))
            });
            let has_dark_pixel = pixels.clone().any(|(luma, alpha)| luma < 200 && alpha > 127);
            let background = if has_dark_pixel { 255 } else { 0 };
            pixels
                .map(|(luma, alpha)| ((luma * alpha + background * (255 - alpha)) / 255) as u8)
                .collect()
        }
    };
    GrayImage::from_raw(width, height, pixels).unwrap_or_default()
}

/// BT.601 luma.
pub(crate) fn compute_luma([red, green, blue]: [u8; 3]) -> u8 {
    ((77 * u32::from(red) + 150 * u32::from(green) + 29 * u32::from(blue)) >> 8) as u8
}

fn convert_error(error: ImageError) -> ExtractError {
    match error {
        ImageError::Unsupported(_) => ExtractError::UnsupportedFormat,
        ImageError::Limits(_) => Resource::Pixels.to_error(),
        _ => ExtractError::Malformed,
    }
}
