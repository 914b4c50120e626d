use std::{fs, path::Path};

use crate::mock::{MockHub, REVISION, Repository};

const MAIL: &str = "datasets/lab/mail";

fn hub() -> MockHub {
    let hub = MockHub::start();
    let files = [("data/a.csv", "first"), ("data/b.csv", "second"), ("README.md", "about")];
    hub.repositories().insert(MAIL.into(), Repository::holding(false, &files));
    hub
}

fn download(hub: &MockHub, revision: &str, into: &Path, pattern: &str) -> Result<String, String> {
    let into = into.to_str().unwrap();
    let source = ["download", "--repository", "lab/mail", "--revision", revision];
    hub.run("", &[&source[..], &["--into", into, pattern]].concat())
}

#[test]
fn the_matching_files_of_a_shortened_commit_arrive_without_a_token() {
    let data = tempfile::tempdir().unwrap();
    let into = data.path().join("mail");
    download(&hub(), &REVISION[..8], &into, "*.csv").unwrap();
    assert_eq!(fs::read(into.join("data/a.csv")).unwrap(), b"first");
    assert_eq!(fs::read(into.join("data/b.csv")).unwrap(), b"second");
    assert!(!into.join("README.md").exists());
}

#[test]
fn a_failed_download_names_its_cause_and_leaves_nothing() {
    let (hub, data) = (hub(), tempfile::tempdir().unwrap());
    hub.repositories().get_mut(MAIL).unwrap().lost = Some("data/b.csv");
    let cases = [
        ("fedcba98", "*.csv", "Revision not found"),
        (REVISION, "*.parquet", "no file matches \"*.parquet\""),
        (REVISION, "*.csv", "Entry not found: data/b.csv"),
    ];
    for (revision, pattern, cause) in cases {
        let error = download(&hub, revision, &data.path().join("mail"), pattern).unwrap_err();
        assert!(error.contains("lab/mail") && error.contains(cause), "{error}");
        assert_eq!(fs::read_dir(data.path()).unwrap().count(), 0);
    }
}
