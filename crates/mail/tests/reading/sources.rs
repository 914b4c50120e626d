//! Files, mailboxes, directories and streams.

use std::fs;
use std::io::{Cursor, Read, Write};

use phishcheck_mail::{MAX_MESSAGE_BYTES, MailError, Messages};

const SEPARATOR: &str = "From ada@example.com Tue Mar 10 09:30:00 2026\n";

fn collect_bodies(messages: Messages) -> Vec<String> {
    let describe = |parsed: Result<phishcheck_mail::Mail, MailError>| match parsed {
        Ok(mail) => mail.body().to_owned(),
        Err(error) => format!("error: {error}"),
    };
    messages.map(|message| describe(message.parse())).collect()
}

fn read_stream(bytes: impl Into<Vec<u8>>) -> Messages {
    Messages::from_reader("-", Cursor::new(bytes.into()))
}

#[test]
fn a_mailbox_reads_the_same_however_it_was_saved() {
    let mailbox = format!(
        "{SEPARATOR}Subject: a\n\n>From é\n>>From b\n\nFrom 10:00 on Mon\n{SEPARATOR}\n{SEPARATOR}Subject: c\n\nd"
    );
    let utf16 = format!("\u{feff}{mailbox}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut long_window = zstd::Encoder::new(Vec::new(), 1).unwrap();
    long_window.window_log(26).unwrap();
    std::io::copy(&mut mailbox.as_bytes(), &mut long_window).unwrap();
    for bytes in [
        mailbox.clone().into_bytes(),
        format!("\u{feff}\r\n{}", mailbox.replace('\n', "\r\n")).into_bytes(),
        mailbox.replace('\n', "\r").into_bytes(),
        compress_gzip(mailbox.as_bytes()),
        build_zip(&[("a.mbox.gz", &compress_gzip(mailbox.as_bytes()))]),
        utf16,
        long_window.finish().unwrap(),
    ] {
        assert_eq!(
            collect_bodies(read_stream(bytes)),
            ["From é\n>From b\n\nFrom 10:00 on Mon", "error: is empty", "d"]
        );
    }
}

#[test]
fn each_dialect_s_separator_divides_a_mailbox() {
    for separator in [
        "From \r\n",
        "From a Mon Jan 5 9:00:00 2026\n",
        "From a 2026-01-05 10:00:00\n",
        "From a Mon Jan 5 9:00:00 98\n",
        "\x01\x01\x01\x01\n\x01\x01\x01\x01\n",
    ] {
        assert_eq!(
            collect_bodies(read_stream(format!("{separator}Subject: a\n\nb\n").repeat(2))),
            ["b", "b"]
        );
    }
}

#[test]
fn a_truncated_archive_ends_with_an_error() {
    let compressed =
        zstd::encode_all(format!("{SEPARATOR}Subject: a\n\nb\n").repeat(20_000).as_bytes(), 1)
            .unwrap();
    let messages: Vec<_> = read_stream(&compressed[..compressed.len() - 5]).collect();
    assert!(messages[0].bytes.is_ok());
    assert!(matches!(messages.last().unwrap().bytes, Err(MailError::Io(_))));
}

#[test]
fn an_endless_mailbox_is_streamed() {
    let start = Cursor::new(format!("{SEPARATOR}Subject: a\n\nb\n{SEPARATOR}"));
    let first = Messages::from_reader("-", start.chain(std::io::repeat(b'\n'))).next().unwrap();
    assert_eq!((&*first.source, first.index), ("-", 0));
    assert_eq!(first.parse().unwrap().body(), "b");
}

#[test]
fn directories_and_maildirs_give_their_mail_in_name_order() {
    let directory = tempfile::tempdir().unwrap();
    for (path, text) in [
        ("b.txt", "two"),
        ("a/tmp/a.eml", "one"),
        (".DS_Store", "\0"),
        ("...mailbox is full.eml", "dots"),
        (
            ".saved/1",
            "Received: by a.example\nFrom: a@a.example\nMessage-ID: <1@a.example>\n\nsaved",
        ),
        (".saved/settings", "no"),
        ("._b.eml", "no"),
        (".gitignore", "no"),
        (".git/config", "no"),
        ("c/.Junk/cur/1", "three"),
        ("c/.Junk/new/1", "four"),
        ("c/cur/1", "five"),
        ("c/dovecot-uidlist", "no"),
        ("c/new/1", ""),
        ("c/tmp/1", "no"),
    ] {
        let path = directory.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let expected = ["dots", "saved", "one", "two", "three", "four", "five", "error: is empty"];
    assert_eq!(collect_bodies(Messages::from_path(directory.path())), expected);
}

#[test]
fn a_missing_file_or_an_empty_directory_is_one_named_error() {
    let directory = tempfile::tempdir().unwrap();
    let bodies = collect_bodies(Messages::from_path(directory.path()));
    assert!(matches!(&bodies[..], [only] if only.ends_with("with no mail in it")), "{bodies:?}");
    let messages: Vec<_> = Messages::from_path(directory.path().join("missing.eml")).collect();
    assert!(
        matches!(&messages[..], [only] if only.source.ends_with("missing.eml") && only.bytes.is_err())
    );
}

fn compress_gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn build_zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

#[test]
fn zip_members_are_named_and_read_in_name_order() {
    let inner = build_zip(&[("c.eml", b"three")]);
    let zip = build_zip(&[
        ("b.eml", b"two"),
        ("c.zip", &inner),
        ("__MACOSX/._b.eml", b"no"),
        ("a/.1.eml", b"one"),
    ]);
    let sources: Vec<_> =
        Messages::from_bytes("x.zip", zip.clone(), 1000).map(|message| message.source).collect();
    assert_eq!(sources, ["x.zip/a/.1.eml", "x.zip/b.eml", "x.zip/c.zip/c.eml"]);
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&zip).unwrap();
    assert_eq!(collect_bodies(Messages::from_path(file.path())), ["one", "two", "three"]);
}

#[test]
fn an_unreadable_zip_is_one_error() {
    let zip = build_zip(&[("a.eml", b"text")]);
    let directory_offset = memchr::memmem::find(&zip, b"PK\x01\x02").unwrap();
    let flip_bit = |offset: usize| {
        let mut bytes = zip.clone();
        bytes[directory_offset + offset] ^= 1;
        bytes
    };
    for (bytes, expected) in [
        (zip[..40].to_vec(), "truncated or corrupt"),
        (flip_bit(16), "truncated or corrupt"),
        (flip_bit(8), "encrypted"),
        (build_zip(&[]), "Empty"),
        (build_zip(&[("[Content_Types].xml", b"<a/>")]), "an Office document"),
    ] {
        let results: Vec<_> =
            read_stream(bytes).map(|message| format!("{:?}", message.bytes)).collect();
        assert!(matches!(&results[..], [only] if only.contains(expected)), "{results:?}");
    }
}

#[test]
fn unpacking_ends_at_the_callers_limit() {
    let zip = build_zip(&[("a", b"one"), ("b", b"two"), ("c", b"six")]);
    let read_upload =
        |bytes: &[u8], limit| collect_bodies(Messages::from_bytes("-", bytes.to_vec(), limit));
    let describe_limit = |max_bytes| format!("error: {}", MailError::UnpackedSize { max_bytes });
    assert_eq!(read_upload(&zip, 9), ["one", "two", "six"]);
    assert_eq!(read_upload(&zip, 5), ["one", &describe_limit(5)]);
    assert_eq!(read_upload(b"one", 0), ["one"]);
    let mailbox = format!("{SEPARATOR}{}", "line\n".repeat(9_000)).into_bytes();
    for bytes in [compress_gzip(&mailbox), zstd::encode_all(&mailbox[..], 1).unwrap()] {
        assert_eq!(read_upload(&bytes, 0), [describe_limit(0)]);
        assert_eq!(read_upload(&bytes, 20_000), [describe_limit(20_000)]);
    }
}

#[test]
fn a_table_is_rejected_by_its_file_name() {
    for (name, format) in [("a.CSV", "CSV"), ("a.jsonl.gz", "JSON Lines")] {
        let message = Messages::from_reader(name, Cursor::new("one row")).next().unwrap();
        assert!(matches!(message.bytes, Err(MailError::Table(actual)) if actual == format));
    }
}

#[test]
fn the_size_limit_in_a_mailbox_excludes_the_blank_line_before_a_separator() {
    for (size, expected) in
        [(MAX_MESSAGE_BYTES, Some(MAX_MESSAGE_BYTES)), (MAX_MESSAGE_BYTES + 2, None)]
    {
        let mailbox =
            [SEPARATOR.as_bytes(), &vec![b'a'; size - 1], b"\n\n", SEPARATOR.as_bytes(), b"b"]
                .concat();
        let sizes: Vec<_> =
            read_stream(mailbox).map(|message| Some(message.bytes.ok()?.len())).collect();
        assert_eq!(sizes, [expected, Some(1)]);
    }
}

#[cfg(unix)]
#[test]
fn a_directory_behind_several_links_is_read_once() {
    let directory = tempfile::tempdir().unwrap();
    fs::create_dir(directory.path().join("a")).unwrap();
    fs::write(directory.path().join("a/1.eml"), "one").unwrap();
    std::os::unix::fs::symlink("a", directory.path().join("b")).unwrap();
    assert_eq!(collect_bodies(Messages::from_path(directory.path())), ["one"]);
}
