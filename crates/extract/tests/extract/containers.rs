//! Archives, office documents and SVG.

use std::io::{Cursor, Write};

use phishcheck_extract::{ExtractError, Format};

use crate::fixtures::{build_office_package, build_zip, mark_encrypted};
use crate::{URL, extract_file, list_file_names};

#[test]
fn archive_members_are_returned_and_encrypted_ones_named() {
    let content = extract_file(
        Format::Zip,
        &build_zip(&[("a/b.js", b"code"), ("__MACOSX/a/._b.js", b"fork")]),
    );
    assert_eq!(
        (list_file_names(&content), content.files[0].bytes.as_deref()),
        (vec!["a/b.js"], Some(&b"code"[..]))
    );
    assert_eq!((content.is_document, content.error), (false, None));

    let content =
        extract_file(Format::Zip, &mark_encrypted(build_zip(&[("run.exe", b"ciphertext")])));
    assert_eq!(
        (list_file_names(&content), content.error),
        (vec!["run.exe"], Some(ExtractError::Encrypted))
    );

    let mut encoder =
        flate2::GzBuilder::new().filename("a.txt").write(Vec::new(), flate2::Compression::fast());
    encoder.write_all(b"text").unwrap();
    let content = extract_file(Format::Gzip, &encoder.finish().unwrap());
    assert_eq!(
        (list_file_names(&content), content.files[0].bytes.as_deref()),
        (vec!["a.txt"], Some(&b"text"[..]))
    );
}

#[test]
fn a_truncated_or_concatenated_archive_is_malformed() {
    let zip = build_zip(&[("a.txt", b"text")]);
    for bytes in [&zip[..30], &[&build_zip(&[("run.js", b"code")])[..], &zip].concat()] {
        assert_eq!(extract_file(Format::Zip, bytes).error, Some(ExtractError::Malformed));
    }
}

#[test]
fn office_documents_give_text_and_links() {
    let relationships = format!(
        r#"<Relationships><Relationship Target="styles.xml"/><Relationship Target="{URL}" TargetMode="External"/></Relationships>"#
    );
    let field = "<w:p><w:instrText>HYPERLINK \"https://login.exam</w:instrText><w:instrText>ple/session?user=nora\"</w:instrText></w:p>";
    let sheet = format!(
        r#"<row><c><f>HYPERLINK("{URL}","x")</f></c><c><is><t>Pay &amp; go</t></is></c></row>"#
    );
    let open_document =
        format!(r#"<text:p>Pay<text:s/><text:a xlink:href="{URL}">&#38; go</text:a></text:p>"#);
    let word = b"<w:p><w:r><w:t>Pa</w:t></w:r><w:r><w:t>y</w:t><w:tab/><w:delText>x</w:delText><w:t>&amp; go</w:t></w:r></w:p>";
    for package in [
        build_office_package(&[
            ("word/document.xml", word),
            ("word/_rels/document.xml.rels", relationships.as_bytes()),
        ]),
        build_office_package(&[("word/renamed.xml", &[word, field.as_bytes()].concat())]),
        build_office_package(&[("xl/worksheets/sheet1.xml", sheet.as_bytes())]),
        build_office_package(&[
            ("ppt/slideLayouts/slideLayout1.xml", b"<a:p><a:t>Click to edit</a:t></a:p>"),
            ("ppt/slides/slide1.xml", b"<a:p><a:t>Pay &amp; go</a:t></a:p>"),
            ("ppt/slides/_rels/slide1.xml.rels", relationships.as_bytes()),
        ]),
        build_zip(&[
            ("mimetype", b"application/vnd.oasis.opendocument.text"),
            ("content.xml", open_document.as_bytes()),
        ]),
    ] {
        let content = extract_file(Format::Zip, &package);
        assert_eq!(
            (content.text.trim(), &content.links[..], content.error),
            ("Pay & go", &[URL.to_owned()][..], None)
        );
        assert!(content.is_document && !content.has_macros && content.files.is_empty());
    }
}

#[test]
fn macros_images_and_foreign_files_in_a_package_are_reported() {
    for path in ["word/vbaProject.bin", "xl/macrosheets/sheet1.xml", "Basic/Standard/Module1.xml"] {
        assert!(
            extract_file(Format::Zip, &build_office_package(&[(path, b"<a/>")])).has_macros,
            "{path}"
        );
    }
    let content = extract_file(
        Format::Zip,
        &build_office_package(&[("run.js", b"1"), ("word/media/a.png", b"2")]),
    );
    let roles: Vec<_> =
        content.files.iter().map(|file| (&*file.name, file.is_illustration)).collect();
    assert_eq!(
        (roles, content.error),
        (vec![("run.js", false), ("word/media/a.png", true)], Some(ExtractError::ImageOnly))
    );
}

fn build_compound_file(streams: &[(&str, &[u8])]) -> Vec<u8> {
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    for (path, bytes) in streams {
        file.create_stream(path).unwrap().write_all(bytes).unwrap();
    }
    file.into_inner().into_inner()
}

#[test]
fn compound_files_report_macros_encryption_and_packaged_files() {
    let content = extract_file(
        Format::Ole,
        &build_compound_file(&[("/WordDocument", b""), ("/_VBA_PROJECT", b"")]),
    );
    assert_eq!((content.has_macros, content.error), (true, Some(ExtractError::UnsupportedFormat)));
    let content = extract_file(Format::Ole, &build_compound_file(&[("/EncryptedPackage", b"")]));
    assert_eq!(content.error, Some(ExtractError::Encrypted));
    let package = b"\0\0\0\0\x02\0a.pdf\0C:\\a.js\0\0\0\x03\0\x0a\0\0\0C:\\T\\a.js\0\x04\0\0\0code";
    let content =
        extract_file(Format::Ole, &build_compound_file(&[("/\u{1}Ole10Native", package)]));
    assert_eq!(
        (list_file_names(&content), content.files[0].bytes.as_deref(), content.error),
        (vec!["a.js"], Some(&b"code"[..]), None)
    );
}

#[test]
fn svg_entities_are_not_expanded_and_depth_needs_no_stack() {
    let source = format!(
        "<!DOCTYPE svg [<!ENTITY a \"expanded\">]><svg>{}<script>code</script><text>one&a;two</text>",
        "<g>".repeat(100_000)
    );
    let content = extract_file(Format::Svg, source.as_bytes());
    assert_eq!((&*content.text, content.error), ("one two\n", None));
}
