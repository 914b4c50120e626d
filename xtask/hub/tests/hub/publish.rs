use std::fs;

use tempfile::TempDir;

use crate::mock::{MockHub, Repository, TOKEN};

const MODEL: &str = "models/firm/model";
const SPACE: &str = "spaces/firm/app";

fn staged() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    for path in ["model/README.md", "model/reports/data.md", "space/Dockerfile"] {
        phishcheck_store::write(&directory.path().join(path), path).unwrap();
    }
    directory
}

fn publish(hub: &MockHub, token: &str, staged: &TempDir, flags: &[&str]) -> Result<String, String> {
    let staged = staged.path().to_str().unwrap();
    let arguments = ["publish", "--staged", staged, "--model", "firm/model", "--space", "firm/app"];
    hub.run(token, &[&arguments, flags].concat())
}

#[test]
fn nothing_is_written_without_yes() {
    let hub = MockHub::start();
    assert!(publish(&hub, TOKEN, &staged(), &[]).unwrap().contains("would be created, private"));
    assert!(hub.repositories().is_empty());
}

#[test]
fn new_repositories_are_private_and_a_second_upload_replaces_the_first() {
    let (hub, staged) = (MockHub::start(), staged());
    publish(&hub, TOKEN, &staged, &["--yes"]).unwrap();
    let first = hub.repositories().clone();
    assert!(first[MODEL].private && first[SPACE].private);
    assert_eq!(first[SPACE].sdk.as_deref(), Some("docker"));
    assert_eq!(first[MODEL].files["reports/data.md"], b"model/reports/data.md");

    fs::remove_dir_all(staged.path().join("model/reports")).unwrap();
    fs::write(staged.path().join("model/README.md"), "newer").unwrap();
    publish(&hub, TOKEN, &staged, &["--yes"]).unwrap();
    let files = &hub.repositories()[MODEL].files;
    assert_eq!(files["README.md"], b"newer");
    assert!(!files.contains_key("reports/data.md"));
}

#[test]
fn a_public_or_occupied_repository_needs_its_flag_and_stops_both_uploads() {
    let cases = [
        (Repository::holding(false, &[]), "--allow-public"),
        (Repository::holding(true, &[("app.py", "theirs")]), "--allow-other-files"),
    ];
    for (space, flag) in cases {
        let (hub, staged) = (MockHub::start(), staged());
        hub.repositories().insert(SPACE.into(), space.clone());
        let before = hub.repositories().clone();
        for flags in [&[][..], &["--yes"]] {
            let error = publish(&hub, TOKEN, &staged, flags).unwrap_err();
            assert!(error.contains("firm/app") && error.contains(flag), "{error}");
        }
        assert_eq!(*hub.repositories(), before);

        publish(&hub, TOKEN, &staged, &["--yes", flag]).unwrap();
        let files = &hub.repositories()[SPACE].files;
        assert!(files.contains_key("Dockerfile"));
        assert!(space.files.iter().all(|(path, content)| files[path] == *content));
    }
}

#[test]
fn a_token_that_the_server_quotes_is_not_printed() {
    let error = publish(&MockHub::start(), "hf_wrong_secret", &staged(), &["--yes"]).unwrap_err();
    assert!(error.contains("Bearer [token] is not valid"), "{error}");
}
