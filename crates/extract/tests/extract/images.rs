//! QR codes in image files.

use image::{DynamicImage, GrayImage, ImageFormat, Luma, Rgba, RgbaImage, imageops};
use phishcheck_extract::{ExtractError, Format, Resource};

use crate::fixtures::{encode_image, render_qr_code};
use crate::{URL, extract_file, get_exceeded_resource};

fn scan_png(image: impl Into<DynamicImage>) -> Vec<String> {
    extract_file(Format::Image, &encode_image(image, ImageFormat::Png)).qr_codes
}

#[test]
fn a_code_is_read_from_each_image_format() {
    let image = DynamicImage::from(render_qr_code(URL, 3, 4)).into_rgb8();
    for format in
        [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::Bmp, ImageFormat::WebP]
    {
        let content = extract_file(Format::Image, &encode_image(image.clone(), format));
        assert_eq!(content.qr_codes, [URL], "{format:?}");
        assert_eq!(
            (content.error, content.image_size),
            (Some(ExtractError::ImageOnly), Some(image.dimensions()))
        );
    }
}

#[test]
fn a_code_is_read_at_any_version_scale_and_margin() {
    for payload_length in [5, 40, 200, 900] {
        let payload = "a1/".repeat(300)[..payload_length].to_owned();
        for (module_pixels, margin) in [(1, 0), (1, 4), (2, 1), (5, 0)] {
            let actual = scan_png(render_qr_code(&payload, module_pixels, margin));
            assert_eq!(
                actual,
                [&*payload],
                "{payload_length} bytes, {module_pixels} px, margin {margin}"
            );
        }
    }
}

#[test]
fn a_code_is_read_in_any_colors() {
    let code = render_qr_code(URL, 3, 4);
    for (foreground, background) in [
        ([255, 255, 255, 255], [0, 0, 0, 255]),
        ([255, 160, 60, 255], [255, 255, 255, 255]),
        ([0, 0, 0, 255], [40, 90, 200, 255]),
        ([0, 0, 0, 255], [0, 0, 0, 0]),
        ([255, 255, 255, 255], [255, 255, 255, 0]),
    ] {
        let image = RgbaImage::from_fn(code.width(), code.height(), |x, y| {
            Rgba(if code.get_pixel(x, y).0 == [0] { foreground } else { background })
        });
        assert_eq!(scan_png(image), [URL], "{foreground:?} on {background:?}");
    }
}

#[test]
fn a_code_is_read_when_rotated_mirrored_resampled_or_in_perspective() {
    let code = render_qr_code(URL, 6, 12);
    let side = code.width();
    for (degrees, perspective) in
        [(10.0_f32, 0.0), (45.0, 0.0), (90.0, 0.0), (200.0, 0.0), (5.0, 0.0006)]
    {
        let (sine, cosine) = degrees.to_radians().sin_cos();
        let centre = side as f32 / 2.0;
        let image = GrayImage::from_fn(side, side, |x, y| {
            let (x, y) = (x as f32 - centre, y as f32 - centre);
            let weight = 1.0 + perspective * y;
            let [x, y] = [x * cosine - y * sine, x * sine + y * cosine]
                .map(|value| (value / weight + centre) as u32);
            code.get_pixel_checked(x, y).copied().unwrap_or(Luma([255]))
        });
        assert_eq!(scan_png(image), [URL], "{degrees}°, perspective {perspective}");
    }
    assert_eq!(scan_png(imageops::flip_horizontal(&code)), [URL]);
    assert_eq!(
        scan_png(imageops::resize(&code, side * 4 / 9, side * 4 / 9, imageops::Triangle)),
        [URL]
    );
}

#[test]
fn several_codes_and_a_code_with_a_logo_are_read() {
    let mut page = GrayImage::from_pixel(420, 200, Luma([255]));
    imageops::replace(&mut page, &render_qr_code("https://decoy.example/", 3, 4), 0, 0);
    imageops::replace(&mut page, &render_qr_code(URL, 5, 4), 200, 0);
    imageops::replace(&mut page, &GrayImage::from_pixel(24, 24, Luma([90])), 282, 82);
    assert_eq!(scan_png(page), ["https://decoy.example/", URL]);
}

#[test]
fn noise_has_no_code_and_a_truncated_file_is_malformed() {
    let noise = GrayImage::from_fn(300, 300, |x, y| {
        Luma([((x * 7919 + y * 104_729).wrapping_pow(3) >> 13) as u8])
    });
    let png = encode_image(noise, ImageFormat::Png);
    let content = extract_file(Format::Image, &png);
    assert_eq!((content.qr_codes.len(), content.error), (0, Some(ExtractError::ImageOnly)));
    assert_eq!(extract_file(Format::Image, &png[..200]).error, Some(ExtractError::Malformed));
}

#[test]
fn a_grid_of_finder_patterns_is_over_the_limit() {
    let image = GrayImage::from_fn(240, 240, |x, y| {
        let ring = (x / 2 % 8).abs_diff(3).max((y / 2 % 8).abs_diff(3));
        Luma([if matches!(ring, 2 | 4) { 255 } else { 0 }])
    });
    let content = extract_file(Format::Image, &encode_image(image, ImageFormat::Png));
    assert_eq!(get_exceeded_resource(&content), Some(Resource::FinderPatterns));
}
