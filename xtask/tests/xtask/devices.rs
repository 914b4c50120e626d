//! Asking for a back end that this build lacks.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::{TestDirectory, assert_contains};

#[test]
fn cargo_is_asked_for_the_feature_and_its_status_is_passed_on() {
    let directory = TestDirectory::new();
    directory.write("cargo", "#!/bin/sh\necho \"$@\"\nexit 3\n");
    fs::set_permissions(directory.path("cargo"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = directory.command("smoke --device cuda");
    let output = command.env("CARGO", directory.path("cargo")).output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    let output_text = String::from_utf8(output.stdout).unwrap();
    assert_contains(&output_text, &["--features cuda -- smoke --device cuda --config config.toml"]);
}

#[test]
fn without_cargo_it_is_one_line_and_no_fall_back() {
    let directory = TestDirectory::new();
    let output = directory.command("pipeline --device cuda").env_remove("CARGO").output().unwrap();
    let output_text = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), output_text.lines().count()), (Some(1), 1), "{output_text}");
    assert_contains(&output_text, &["cuda back end is not compiled"]);
    assert!(!directory.path("out").exists());
}
