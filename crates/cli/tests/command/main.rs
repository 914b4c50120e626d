//! The `phishcheck` binary as people and scripts use it.

mod failures;
mod learning;
mod logging;
mod output_file;
mod printing;

use std::{
    fs,
    process::{Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

const PHISHING: &str = "From: desk@outside.example\nSubject: Account suspended\n\nDear customer, we \
    detected unusual activity and your account has been suspended. Click here to verify your \
    password within 24 hours, or your account will be closed: https://verify.example/login\n";
const LEGITIMATE: &str = "From: ann@office.example\nSubject: Re: patch\n\nHi Tom, I reran the script \
    with the patch you sent and the error is gone. I think the problem was the old config file. \
    Could we go over the results at Thursday's meeting? Thanks, Ann\n";

/// A temporary directory with `phishing.eml`, `legitimate.eml`, and both in `both.mbox`.
struct TestDirectory(TempDir);

struct CommandOutput {
    status: i32,
    stdout: String,
    stderr: String,
}

impl TestDirectory {
    fn new() -> Self {
        let directory = Self(tempfile::tempdir().unwrap());
        directory.write("phishing.eml", PHISHING);
        directory.write("legitimate.eml", LEGITIMATE);
        directory.write("both.mbox", build_mbox([PHISHING, LEGITIMATE]));
        directory
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// Standard input is `phishing.eml`.
    fn build_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_phishcheck"));
        command.args(arguments.split(' ')).current_dir(&self.0).env_remove("CLICOLOR_FORCE");
        command.env_remove("PHISHCHECK_LOG").env_remove("PHISHCHECK_TOKEN");
        command.stdin(fs::File::open(self.0.path().join("phishing.eml")).unwrap());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, arguments: &str) -> CommandOutput {
        let output = self.build_command(arguments).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        CommandOutput { status: output.status.code().unwrap(), stdout, stderr }
    }
}

impl CommandOutput {
    fn parse_records(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn build_mbox<'text>(messages: impl IntoIterator<Item = &'text str>) -> String {
    let entry = |message| format!("From a@b.example Mon Jan  5 10:00:00 2026\n{message}\n");
    messages.into_iter().map(entry).collect()
}
