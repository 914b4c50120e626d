//! What is handed to `xtask-hub`, whose own tests take it from there. `echo` replaces cargo,
//! so nothing is built and no request is made.

use crate::support::TestDirectory;

/// The client's arguments at each call, and whether the command succeeded.
fn calls(directory: &TestDirectory, words: &str, cargo: &str) -> (Vec<String>, bool) {
    let mut command = directory.command(&format!("{words} --endpoint MOCK"));
    let output = command.envs([("CARGO", cargo), ("HF_TOKEN", "secret")]).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(!printed.contains("secret"), "{printed}");
    let calls = printed.lines().filter_map(|line| line.split_once(" -- --endpoint MOCK "));
    (calls.map(|(_, arguments)| arguments.to_owned()).collect(), output.status.success())
}

#[test]
fn publish_passes_on_only_the_permissions_given_and_fails_with_the_client() {
    let directory = TestDirectory::trained();
    let dry_run = "publish --repository firm/model";
    let expected = "publish --model firm/model --staged out/publish";
    assert_eq!(calls(&directory, dry_run, "echo"), (vec![expected.into()], true));
    let flags = "--yes --allow-public --allow-other-files";
    let expected = format!("publish --model firm/model {flags} --staged out/publish");
    assert_eq!(calls(&directory, &format!("{dry_run} {flags}"), "echo"), (vec![expected], true));
    assert!(!calls(&directory, dry_run, "false").1);

    directory.write("out/model/README.md", "No header");
    assert_eq!(calls(&directory, &format!("{dry_run} --yes"), "echo"), (vec![], false));
}

#[test]
fn corpus_asks_for_a_data_set_only_while_its_files_are_missing() {
    let directory = TestDirectory::new();
    let hub = "{ repository = 'firm/mail', revision = '0123abcd', files = ['*.csv'] }";
    directory
        .write("sources.toml", format!("source = [{{ name = 'a', label = 'spam', hub = {hub} }}]"));
    let (corpus, subdirectory) =
        ("corpus --sources sources.toml --data data", "data/hub/firm/mail/0123abcd");
    let expected =
        format!("download --repository firm/mail --revision 0123abcd --into {subdirectory} *.csv");
    assert_eq!(calls(&directory, corpus, "echo").0, [expected]);
    directory.write(
        &format!("{subdirectory}/a.csv"),
        "subject,body\nSale,The cheapest watches in town\n",
    );
    assert_eq!(calls(&directory, corpus, "echo"), (vec![], true));
}
