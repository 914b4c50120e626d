//! Exit statuses. Invalid arguments give 2, from clap.

use std::process::ExitCode;

use crate::output::{self, WriteError};

/// How a command ended, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ExitStatus {
    /// Every message was read, whatever the verdicts.
    Success,
    /// Every message was read, and one met `--fail-on`.
    Flagged,
    /// A message, the model, the profile or the output could not be used.
    Failure,
}

impl ExitStatus {
    /// Prints the `error` that ended a command, unless it is a broken pipe, as after `| head`.
    pub fn report_error(error: &anyhow::Error) -> Self {
        if let Some(status) =
            error.downcast_ref().and_then(|error: &WriteError| error.broken_pipe_status)
        {
            return status;
        }
        output::print_error(&format!("{error:#}"));
        Self::Failure
    }
}

impl From<ExitStatus> for ExitCode {
    fn from(status: ExitStatus) -> Self {
        Self::from(match status {
            ExitStatus::Success => 0,
            ExitStatus::Failure => 1,
            ExitStatus::Flagged => 3,
        })
    }
}
