//! `phishcheck read`.

use crate::{
    input::InputArgs,
    output::{Output, json},
    status::ExitStatus,
};

const EXAMPLES: &str = "\
Examples:
  phishcheck read suspicious.msg
  phishcheck read inbox.mbox | jq -r '.links[]'    Every link's real target: these are live";

/// The arguments of `read`.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ReadArgs {
    #[command(flatten)]
    input: InputArgs,
}

/// Prints one JSON line for each message.
pub fn run(args: ReadArgs) -> anyhow::Result<ExitStatus> {
    let mut output = Output::to_stdout();
    for record in phishcheck::read(args.input.read_messages()) {
        json::write_line(output.buffer(), &record)?;
        if let Some(failure) = record.failure() {
            output.report_recorded_failure(&failure)?;
        }
        output.advance_progress()?;
    }
    output.finish()
}
