//! Each limit, and inputs that would exhaust memory or the stack without one.

use std::io::Write;

use image::{GrayImage, ImageFormat};
use phishcheck_extract::{Budget, ExtractError, Format, Resource, extract};

use crate::fixtures::{
    build_office_package, build_pdf, build_stream, build_zip, encode_image, render_qr_code,
    serialize_pdf,
};
use crate::{URL, extract_file, get_exceeded_resource};

fn compress(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A budget with only `amount` of `resource` left.
fn build_budget(resource: Resource, amount: usize) -> Budget {
    let mut budget = Budget::default();
    budget.charge(resource, resource.attachment_limit() - amount).unwrap();
    budget
}

#[test]
fn the_page_limit_is_exact_and_links_survive_it() {
    let limit = Resource::Pages.attachment_limit();
    for (page_count, expected) in [(limit, None), (limit + 1, Some(Resource::Pages))] {
        let kids: String = (3..3 + page_count).map(|number| format!("{number} 0 R ")).collect();
        let mut objects = vec![
            format!("<</Pages 2 0 R/OpenAction<</URI({URL})>>>>"),
            format!("<</Type/Pages/Kids[{kids}]>>"),
        ];
        objects.resize(2 + page_count, "<</Type/Page>>".into());
        let objects: Vec<_> = objects.into_iter().map(String::into_bytes).collect();
        let content = extract_file(Format::Pdf, &serialize_pdf(&objects));
        assert_eq!((get_exceeded_resource(&content), content.links), (expected, vec![URL.into()]));
    }
}

#[test]
fn compressed_pdf_streams_are_limited_singly_and_in_sum() {
    let data = compress(&compress(&vec![b' '; 40_000]));
    for (entries, draw_count) in [("/Subtype/Form", 5), ("/Type/ObjStm/N 0/First 0", 0)] {
        let stream = build_stream(&format!("{entries}/Filter[/FlateDecode/FlateDecode]"), &data);
        let pdf =
            build_pdf(&b"/X Do".repeat(draw_count), "/XObject<</X 5 0 R>>", "", &vec![stream; 5]);
        assert_eq!(extract_file(Format::Pdf, &pdf).error, None, "{entries}");
        for remaining in [30_000, 170_000] {
            let content =
                extract(Format::Pdf, &pdf, &mut build_budget(Resource::UnpackedBytes, remaining));
            assert_eq!(get_exceeded_resource(&content), Some(Resource::UnpackedBytes), "{entries}");
        }
    }
}

#[test]
fn recursive_and_deeply_nested_pdf_objects_do_not_overflow_the_stack() {
    let form = build_stream("/Subtype/Form", b"/X Do");
    let content =
        extract_file(Format::Pdf, &build_pdf(b"/X Do", "/XObject<</X 5 0 R>>", "", &[form]));
    assert_eq!(get_exceeded_resource(&content), Some(Resource::Depth));

    let text = b"BT/F 9 Tf(text)Tj ET ";
    let nested_arrays = "[".repeat(50_000).into_bytes();
    let nested_dictionaries = "<</A".repeat(50_000).into_bytes();
    let objects = [nested_arrays.clone(), nested_dictionaries];
    let content = extract_file(
        Format::Pdf,
        &build_pdf(&[&text[..], &nested_arrays].concat(), "", "", &objects),
    );
    assert_eq!((&*content.text, content.error), ("text\n", Some(ExtractError::Malformed)));
}

#[test]
fn a_chain_of_indirect_lengths_does_not_overflow_the_stack() {
    for entry in ["/Length N 0 R", "/L#65ngth\0N\n00R", "/Length%\nN 0 R", "/Length N 0%\nR"] {
        let mut objects: Vec<_> = (6..2_000)
            .map(|next| {
                format!("<<{}>>\nstream\n\nendstream", entry.replace('N', &next.to_string()))
                    .into_bytes()
            })
            .collect();
        // Objects 1999 and 2000 are a valid stream and its length.
        objects.push(
            b"<</Length 2000 0 R/Subtype/Form>>\nstream\nBT/F 9 Tf(text)Tj ET\nendstream".into(),
        );
        objects.push(b"20".into());
        let content = extract_file(
            Format::Pdf,
            &build_pdf(b"/X Do", "/XObject<</X 1999 0 R>>", "", &objects),
        );
        assert_eq!((&*content.text, content.error), ("text\n", None), "{entry}");
    }
}

#[test]
fn a_zip_bomb_is_rejected_by_its_ratio_and_other_members_are_read() {
    let content =
        extract_file(Format::Zip, &build_zip(&[("zeros", &vec![0; 2 << 20]), ("a.txt", b"text")]));
    assert_eq!(get_exceeded_resource(&content), Some(Resource::CompressionRatio));
    assert_eq!(
        (&content.files[0].bytes, content.files[1].bytes.as_deref()),
        (&None, Some(&b"text"[..]))
    );
}

#[test]
fn each_accumulating_limit_is_exact() {
    let zip = build_zip(&[("a", b"1234"), ("b", b"56")]);
    let document = build_office_package(&[("word/document.xml", b"<t>12345</t>")]);
    let png = encode_image(GrayImage::new(30, 40), ImageFormat::Png);
    for (format, bytes, resource, amount) in [
        (Format::Zip, &zip[..], Resource::Members, 2),
        (Format::Zip, &zip, Resource::UnpackedBytes, 6),
        (Format::Zip, &document, Resource::TextBytes, 5),
        (Format::Svg, b"<a href='a:1'/><a href='a:2'/>", Resource::Links, 2),
        (Format::Image, &png, Resource::Pixels, 1200),
    ] {
        for (remaining, expected) in [(amount, None), (amount - 1, Some(resource))] {
            let content = extract(format, bytes, &mut build_budget(resource, remaining));
            assert_eq!(get_exceeded_resource(&content), expected, "{resource:?}");
        }
    }
    let content = extract(Format::Zip, &zip, &mut build_budget(Resource::Milliseconds, 0));
    assert_eq!(get_exceeded_resource(&content), Some(Resource::Milliseconds));
}

#[test]
fn the_attachment_limit_resets_and_the_message_limit_does_not() {
    let mut budget = Budget::default();
    let results = [200, 200, 1].map(|page_count| {
        budget.enter_file().unwrap();
        let result = budget.charge(Resource::Pages, page_count);
        budget.leave_file();
        result.map_err(|error| error.to_string())
    });
    assert_eq!(results, [Ok(()), Ok(()), Err("over the limit of 400 pages".into())]);
}

#[test]
fn corrupted_files_do_not_panic_a_parser() {
    let png = encode_image(render_qr_code(URL, 1, 1), ImageFormat::Bmp);
    let pdf = build_pdf(b"BT/F 9 Tf[(a)9(b)]TJ ET 1 1 5 5 re f", "", "", &[]);
    let document = build_office_package(&[("word/document.xml", b"<t>text</t>")]);
    for (format, original) in [(Format::Image, png), (Format::Pdf, pdf), (Format::Zip, document)] {
        for round in 1..200_usize {
            let mut bytes = original.clone();
            for step in 0..3 {
                bytes[(round * 7919 + step * 104_729) % original.len()] = (round * 31 + step) as u8;
            }
            assert_ne!(
                extract_file(format, &bytes).error,
                Some(ExtractError::ParserPanic),
                "{format:?}, round {round}"
            );
        }
    }
}
