//! PDF text, actions and QR codes.

use image::ImageFormat;
use lopdf::{Document, EncryptionState, EncryptionVersion, Permissions};
use phishcheck_extract::{Content, ExtractError, Format};

use crate::fixtures::{build_pdf, build_stream, encode_image, encode_qr_code, render_qr_code};
use crate::{URL, extract_file, list_file_names};

const TEXT: &str = "BT/F 12 Tf 50 700 Td(Call us today)Tj ET ";
const DRAW_IMAGE: &str = "q 100 0 0 100 50 50 cm/X Do Q ";
const XOBJECT: &str = "/XObject<</X 5 0 R>>";

fn extract_page(page_content: &str, resources: &str, objects: &[Vec<u8>]) -> Content {
    extract_file(Format::Pdf, &build_pdf(page_content.as_bytes(), resources, "", objects))
}

#[test]
fn glyph_positions_decide_word_and_line_breaks() {
    for (operations, expected) in [
        ("(Call)Tj( us)Tj", "Call us\n"),
        ("[(C)20(all)-300(us)]TJ", "Call us\n"),
        ("(C)Tj 6.5 0 Td(a)Tj 20 0 Td(b)Tj", "Ca b\n"),
        ("(one)Tj 0 -14 TD(two)Tj T*(three)Tj(four)'", "one\ntwo\nthree\nfour\n"),
        ("0 1 -1 0 99 99 Tm(up)Tj(ward)Tj 0 -14 Td(caf\\351)Tj", "upward\ncafé\n"),
    ] {
        let content = extract_page(&format!("BT/F 12 Tf {operations} ET"), "", &[]);
        assert_eq!((&*content.text, content.error), (expected, None), "{operations}");
    }
}

#[test]
fn text_in_forms_and_annotations_is_read() {
    let objects = ["form", "field"]
        .map(|text| build_stream("/Subtype/Form", format!("BT/F 9 Tf({text})Tj ET").as_bytes()));
    let annotations = "/Annots[<</Subtype/Widget/Rect[9 300 99 320]/AP<</N 6 0 R>>>>]";
    let content = extract_file(Format::Pdf, &build_pdf(b"/X Do", XOBJECT, annotations, &objects));
    assert_eq!((&*content.text, content.error), ("form\nfield\n", None));
}

#[test]
fn a_composite_font_is_read_only_if_it_maps_to_unicode() {
    let unicode_map = b"/CIDInit /ProcSet findresource begin\n12 dict begin\nbegincmap\n/CMapName /A def\n/CMapType 2 def\n\
        1 begincodespacerange\n<0000> <FFFF>\nendcodespacerange\n2 beginbfchar\n<0001> <0048>\n<0002> <0069>\nendbfchar\n\
        endcmap\nCMapName currentdict /CMap defineresource pop\nend\nend";
    for (entry, expected) in
        [("/ToUnicode 6 0 R", ("Hi H\n", None)), ("", ("", Some(ExtractError::UnsupportedFormat)))]
    {
        let font = format!(
            "<</Type/Font/Subtype/Type0/Encoding/Identity-H{entry}/DescendantFonts[<</W[1[700]2 2 200]>>]>>"
        );
        let form = build_stream(
            &format!("/Subtype/Form/Resources<</Font<</G{font}>>>>"),
            b"BT/G 10 Tf<0001>Tj 7 0 Td<0002>Tj 5 0 Td<0001>Tj ET",
        );
        let content = extract_page("/X Do", XOBJECT, &[form, build_stream("", unicode_map)]);
        assert_eq!((&*content.text, content.error), expected);
    }
}

#[test]
fn links_scripts_and_embedded_files_are_reported() {
    let annotations = format!(
        "/Annots[<</A<</S/URI/URI({URL})>>>><</A<</S/SubmitForm/F<</F(https://form.example/)>>>>>>\
         <</FS<</F(run.js)/EF<</F 5 0 R>>>>>>]/AA<</O<</S/JavaScript/JS(1)>>>>"
    );
    let content = extract_file(
        Format::Pdf,
        &build_pdf(TEXT.as_bytes(), "", &annotations, &[build_stream("", b"code")]),
    );
    assert!(
        content.links.contains(&URL.into())
            && content.links.contains(&"https://form.example/".into())
    );
    assert_eq!(
        (list_file_names(&content), content.files[0].bytes.as_deref()),
        (vec!["run.js"], Some(&b"code"[..]))
    );
    assert!(content.has_script);
    assert!(!extract_page(TEXT, "", &[]).has_script);
}

#[test]
fn a_code_is_read_from_each_image_encoding() {
    let code = render_qr_code(URL, 2, 4);
    let size = format!("/Subtype/Image/Width {0}/Height {0}", code.width());
    let pack_bits = |bits: &[u8]| {
        (0..8).fold(0, |byte, index| byte << 1 | bits.get(index).map_or(0, |bit| bit & 1))
    };
    let rows = || code.chunks(code.width() as usize);
    let mut fax_encoder = fax::encoder::Encoder::new(fax::VecWriter::new());
    for row in rows() {
        let colors =
            row.iter().map(|&luma| if luma == 0 { fax::Color::Black } else { fax::Color::White });
        fax_encoder.encode_line(colors, code.width()).unwrap();
    }
    for (entries, data) in [
        ("/BitsPerComponent 8/ColorSpace/DeviceGray", code.to_vec()),
        (
            "/BitsPerComponent 8/ColorSpace/DeviceRGB",
            code.iter().flat_map(|&luma| [luma; 3]).collect(),
        ),
        (
            "/BitsPerComponent 8/ColorSpace/DeviceCMYK",
            code.iter().flat_map(|&luma| [0, 0, 0, !luma]).collect(),
        ),
        (
            "/BitsPerComponent 16/ColorSpace/DeviceGray",
            code.iter().flat_map(|&luma| [luma; 2]).collect(),
        ),
        (
            "/BitsPerComponent 8/ColorSpace[/Indexed/DeviceRGB 1<000000ffffff>]",
            code.iter().map(|luma| luma & 1).collect(),
        ),
        ("/ImageMask true", rows().flat_map(|row| row.chunks(8).map(pack_bits)).collect()),
        ("/Filter/DCTDecode", encode_image(code.clone(), ImageFormat::Jpeg)),
        ("/Filter/CCITTFaxDecode/DecodeParms<</K -1>>", fax_encoder.finish().unwrap().finish()),
    ] {
        let image = build_stream(&format!("{size}{entries}"), &data);
        let content = extract_page(&format!("{TEXT}{DRAW_IMAGE}"), XOBJECT, &[image]);
        assert_eq!((content.qr_codes, content.error), (vec![URL.into()], None), "{entries}");
    }
    let inline =
        [format!("BI/W {0}/H {0}/BPC 8/CS/G ID ", code.width()).as_bytes(), &code, b" EI"].concat();
    assert_eq!(extract_file(Format::Pdf, &build_pdf(&inline, "", "", &[])).qr_codes, [URL]);
}

#[test]
fn a_code_drawn_as_paths_is_read() {
    let code = encode_qr_code(URL);
    let modules = (0..code.size()).flat_map(|y| (0..code.size()).map(move |x| (x, y)));
    let modules: Vec<_> = modules.filter(|&(x, y)| code.get_module(x, y)).collect();
    let draw = |draw_module: fn(i32, i32) -> String| {
        modules.iter().map(|&(x, y)| draw_module(x, y)).collect::<String>()
    };
    for paths in [
        draw(|x, y| format!("{x} {y} 1 1 re f ")),
        draw(|x, y| format!("{x} {y} 1 1 re ")) + "f*",
        draw(|x, y| format!("{x} {y} m {} {y} l {0} {} l {x} {1} l h f ", x + 1, y + 1)),
        draw(|x, y| format!("{x} {y} m {} {y} l S ", x + 1)),
        "0 0 0.4 rg -4 -4 50 50 re f 1 g ".to_owned() + &draw(|x, y| format!("{x} {y} 1 1 re f ")),
    ] {
        let content = extract_page(&format!("{TEXT}2.3 0 0 -2.3 200 400 cm {paths}"), "", &[]);
        assert_eq!((content.qr_codes, content.error), (vec![URL.into()], None), "{}", &paths[..40]);
    }
}

#[test]
fn a_scan_is_image_only_even_with_invisible_text() {
    let image = [build_stream("/Subtype/Image/Width 1/Height 1/BitsPerComponent 8", b"\0")];
    let words = "word ".repeat(30);
    for (mode, expected) in [(0, None), (3, Some(ExtractError::ImageOnly))] {
        let page = format!("BT/F 9 Tf {mode} Tr({words})Tj ET 595 0 0 842 0 0 cm/X Do");
        let content = extract_page(&page, XOBJECT, &image);
        assert_eq!((content.text.trim(), content.error), (words.trim(), expected));
    }
}

#[test]
fn only_a_user_password_makes_a_file_encrypted() {
    for (user_password, expected) in
        [("", ("Call us today\n", None)), ("1234", ("", Some(ExtractError::Encrypted)))]
    {
        let mut document = Document::load_mem(&build_pdf(TEXT.as_bytes(), "", "", &[])).unwrap();
        let version = EncryptionVersion::V2 {
            document: &document,
            owner_password: "owner",
            user_password,
            key_length: 128,
            permissions: Permissions::all(),
        };
        document.encrypt(&EncryptionState::try_from(version).unwrap()).unwrap();
        let mut bytes = Vec::new();
        document.save_to(&mut bytes).unwrap();
        let content = extract_file(Format::Pdf, &bytes);
        assert_eq!((&*content.text, content.error), expected);
    }
}

#[test]
fn object_streams_and_wrong_offsets_are_read() {
    let original = build_pdf(TEXT.as_bytes(), "", &format!("/Annots[<</A<</URI({URL})>>>>]"), &[]);
    let mut compressed = Vec::new();
    Document::load_mem(&original).unwrap().save_modern(&mut compressed).unwrap();
    assert!(memchr::memmem::find(&compressed, b"/ObjStm").is_some());
    let shift_offsets = |file: &[u8]| [&file[..9], b"% inserted line\n", &file[9..]].concat();
    for bytes in [shift_offsets(&original), shift_offsets(&compressed), compressed] {
        let content = extract_file(Format::Pdf, &bytes);
        assert_eq!(
            (&*content.text, content.links, content.error),
            ("Call us today\n", vec![URL.into()], None)
        );
    }
}

#[test]
fn text_after_a_syntax_error_is_not_dropped_silently() {
    assert_eq!(
        extract_page(&format!("{TEXT} ) {TEXT}"), "", &[]).error,
        Some(ExtractError::Malformed)
    );
    assert_eq!(extract_file(Format::Pdf, b"%PDF-1.4\n").error, Some(ExtractError::Malformed));
}
