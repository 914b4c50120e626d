//! Builders of images, PDFs and zip files. The tests of `phishcheck-mail` include this file too.

use std::io::{Cursor, Write};

use image::{DynamicImage, GrayImage, ImageFormat, Luma};
use qrcodegen::{QrCode, QrCodeEcc};
use zip::write::SimpleFileOptions;

pub fn encode_qr_code(payload: &str) -> QrCode {
    QrCode::encode_text(payload, QrCodeEcc::Medium).unwrap()
}

/// Black on white, with `margin` modules of quiet zone.
pub fn render_qr_code(payload: &str, module_pixels: u32, margin: u32) -> GrayImage {
    let code = encode_qr_code(payload);
    let side = (code.size() as u32 + 2 * margin) * module_pixels;
    let to_module = |pixel: u32| (pixel / module_pixels) as i32 - margin as i32;
    GrayImage::from_fn(side, side, |x, y| {
        Luma([if code.get_module(to_module(x), to_module(y)) { 0 } else { 255 }])
    })
}

pub fn encode_image(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

pub fn build_zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        let options =
            SimpleFileOptions::default().compression_method(zip::CompressionMethod::DEFLATE);
        writer.start_file(*name, options).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// Sets the encryption flag of the only member of `zip`, in both of its headers.
pub fn mark_encrypted(mut zip: Vec<u8>) -> Vec<u8> {
    let directory_offset = memchr::memmem::rfind(&zip, b"PK\x01\x02").unwrap();
    zip[6] |= 1;
    zip[directory_offset + 8] |= 1;
    zip
}

pub fn build_office_package(parts: &[(&str, &[u8])]) -> Vec<u8> {
    build_zip(
        &[
            &[("[Content_Types].xml", &b"<Types/>"[..]), ("_rels/.rels", b"<Relationships/>")],
            parts,
        ]
        .concat(),
    )
}

pub fn build_stream(entries: &str, data: &[u8]) -> Vec<u8> {
    [format!("<<{entries}/Length {}>>\nstream\n", data.len()).as_bytes(), data, b"\nendstream"]
        .concat()
}

/// A PDF with one page, whose font is `/F`. `objects` are numbered from 5.
pub fn build_pdf(
    page_content: &[u8],
    resources: &str,
    page_entries: &str,
    objects: &[Vec<u8>],
) -> Vec<u8> {
    let font = "/F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>";
    let page = format!(
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R/Resources<</Font<<{font}>>{resources}>>{page_entries}>>"
    );
    let fixed_objects = [
        b"<</Type/Catalog/Pages 2 0 R>>".to_vec(),
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>".to_vec(),
        page.into_bytes(),
        build_stream("", page_content),
    ];
    serialize_pdf(&[&fixed_objects, objects].concat())
}

/// `objects` are numbered from 1, and the first is the catalog.
pub fn serialize_pdf(objects: &[Vec<u8>]) -> Vec<u8> {
    let mut file = b"%PDF-1.7\n".to_vec();
    let size = objects.len() + 1;
    let mut table = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file.extend([format!("{number} 0 obj\n").as_bytes(), object, b"\nendobj\n"].concat());
    }
    let trailer = format!(
        "trailer\n<</Size {size}/Root 1 0 R/ID[(id)(id)]>>\nstartxref\n{}\n%%EOF\n",
        file.len()
    );
    [file, table.into_bytes(), trailer.into_bytes()].concat()
}
