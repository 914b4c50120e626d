//! Writes `tracing` events and panics to standard error.

use std::{env, io, panic};

use anyhow::{Result, anyhow};
use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    prelude::*,
};

const LEVEL_VARIABLE: &str = "PHISHCHECK_LOG";

/// Installs the subscriber and the panic hook.
///
/// # Errors
///
/// Fails if `PHISHCHECK_LOG` is set and is not a level.
pub fn init() -> Result<()> {
    let level = match env::var(LEVEL_VARIABLE).unwrap_or_default().trim() {
        "" => LevelFilter::WARN,
        value => value.parse().map_err(|_| {
            anyhow!(
                "invalid value {value:?} for {LEVEL_VARIABLE}: \
                 expected off, error, warn, info, debug or trace"
            )
        })?,
    };
    // A dependency's events may quote a message, so only the phishcheck crates are enabled.
    let filter = Targets::new().with_target("phishcheck", level);
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_ansi(false)
        .log_internal_errors(false);
    tracing_subscriber::registry().with(layer).with(filter).init();
    // The default hook prints the payload, and that of a failed string slice quotes the string.
    panic::set_hook(Box::new(|info| {
        tracing::error!(location = info.location().map(tracing::field::display), "panic");
    }));
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    /// The hook is process-wide, so the test runs itself in a child process.
    #[test]
    fn a_panic_is_logged_with_its_location_and_without_its_payload() {
        const CHILD_VARIABLE: &str = "PHISHCHECK_TEST_PANIC";
        if let Ok(payload) = env::var(CHILD_VARIABLE) {
            init().unwrap();
            panic!("{payload}");
        }
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["logging::tests::a_panic_is_logged", "--no-capture"]);
        command.env(CHILD_VARIABLE, "ada@private.example").env_remove(LEVEL_VARIABLE);
        let stderr = String::from_utf8(command.output().unwrap().stderr).unwrap();
        assert!(stderr.contains("ERROR") && stderr.contains("logging.rs:"), "{stderr}");
        assert!(!stderr.contains("private.example"), "{stderr}");
    }
}
