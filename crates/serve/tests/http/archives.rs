//! Uploads of zip and gzip files.

use std::io::{Cursor, Write};

use flate2::{Compression, write::GzEncoder};
use zip::{ZipWriter, write::SimpleFileOptions};

use super::*;

fn compress_gzip(content: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(content.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[tokio::test]
async fn a_gzip_file_gives_the_records_of_its_content() {
    let (router, mbox) = (create_app().router(), build_mbox(&[PHISHING, LEGITIMATE]));
    let expected = post_mail("/v1/classify/batch", &mbox).send(&router).await.expect_json(200);
    let request = post("/v1/classify/batch", "application/gzip", compress_gzip(&mbox));
    assert_eq!(request.send(&router).await.expect_json(200), expected);
}

#[tokio::test]
async fn records_name_their_zip_member_and_an_index_counts_across_members() {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in [("a.eml", PHISHING), ("b.eml", LEGITIMATE)] {
        writer.start_file(name, SimpleFileOptions::default()).unwrap();
        writer.write_all(content.as_bytes()).unwrap();
    }
    let (router, archive) = (create_app().router(), writer.finish().unwrap().into_inner());
    let send = async |path| post(path, "application/zip", archive.clone()).send(&router).await;
    let records = send("/v1/classify/batch?source=in.zip").await.expect_json(200);
    assert_eq!([&records[0]["source"], &records[1]["source"]], ["in.zip/a.eml", "in.zip/b.eml"]);
    assert_eq!(records[1]["subject"], "Rota for next week");
    assert_eq!(send("/v1/classify?source=in.zip&index=1").await.expect_json(200), records[1]);
}

#[tokio::test]
async fn unpacked_bytes_count_against_the_file_limit_and_the_buffer_quota() {
    let post_gzip = |length| post_mail("/v1/classify", compress_gzip(&"a".repeat(length)));
    let router = create_limited_app(|limits| limits.file_bytes = 1000).router();
    post_gzip(1000).send(&router).await.expect_json(200);
    post_gzip(1001).send(&router).await.assert_error(422, "limit of 1000 bytes");
    let router = create_limited_app(|limits| limits.buffered_bytes = 1000).router();
    post_gzip(1001).send(&router).await.assert_error(503, "busy");
    post_gzip(1000).send(&router).await.expect_json(200);
}
