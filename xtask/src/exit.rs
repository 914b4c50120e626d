//! Signals and exit statuses.

use std::{
    fmt,
    process::{self, ExitCode, ExitStatus},
    sync::{Arc, LazyLock},
};

use anyhow::Result;
use phishcheck_pipeline::{Interrupt, PipelineError};
use phishcheck_trainer::TrainError;

/// A mistyped argument, as in `sysexits.h`. The usual 2 here means a rejected resume.
pub const USAGE: u8 = 64;
const INTERRUPTED: i32 = 130;

pub static INTERRUPT: LazyLock<Arc<Interrupt>> = LazyLock::new(Arc::default);

/// Ends the program with this status. What happened has been printed already.
#[derive(Debug)]
pub struct Reported(pub u8);

impl Reported {
    /// Passes on the failure of a program that printed its own message.
    pub fn unless_success(status: ExitStatus) -> Result<(), Self> {
        if status.success() { Ok(()) } else { Err(Self(1)) }
    }
}

impl fmt::Display for Reported {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "exit status {}", self.0)
    }
}

impl std::error::Error for Reported {}

/// Prints an error on one line, and gives the exit status that goes with it.
pub fn report(error: &anyhow::Error) -> ExitCode {
    if let Some(Reported(status)) = error.downcast_ref() {
        return ExitCode::from(*status);
    }
    let cause = match error.downcast_ref() {
        Some(PipelineError::Stopped { status, .. }) => return ExitCode::from(status.exit_status()),
        Some(PipelineError::Train(cause)) => Some(cause),
        _ => error.downcast_ref::<TrainError>(),
    };
    let hint = if let Some(TrainError::OtherSettings { .. }) = cause { " (--replace)" } else { "" };
    eprintln!("error: {}{hint}", format!("{error:#}").replace(char::is_control, " "));
    ExitCode::from(cause.map_or(1, TrainError::exit_status))
}

/// Makes Ctrl-C and SIGTERM pause training. Any other work ends at once, as its writes are atomic.
pub fn handle_signals() -> Result<()> {
    Ok(ctrlc::set_handler(|| {
        if INTERRUPT.request() {
            process::exit(INTERRUPTED);
        }
    })?)
}

/// Runs `work`, during which a signal only sets the flag that it receives.
#[cfg(not(unix))]
pub fn pausable<T>(work: impl FnOnce(&std::sync::atomic::AtomicBool) -> T) -> T {
    INTERRUPT.defer(work)
}
