//! Coordinates results, standard error and the progress bar.

pub mod csv;
pub mod detail;
mod format;
pub mod json;
mod style;
pub mod table;

use std::{
    io::{self, IsTerminal, Write},
    time::{Duration, Instant},
};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use phishcheck::text::escape_controls;

use crate::status::ExitStatus;

/// The buffer is flushed when it reaches this size, or after this interval.
const FLUSH_BYTES: usize = 64 << 10;
const FLUSH_INTERVAL: Duration = Duration::from_millis(100);

/// Writing the results failed.
#[derive(Debug, thiserror::Error)]
#[error("cannot write the results")]
pub struct WriteError {
    source: io::Error,
    /// The exit status, if the error is a broken pipe that does not count as a failure.
    pub broken_pipe_status: Option<ExitStatus>,
}

/// Buffers the results of a command, and tracks its exit status.
pub struct Output<'file> {
    /// `None` for standard output.
    file: Option<&'file mut dyn Write>,
    buffer: Vec<u8>,
    last_flush: Option<Instant>,
    bar: ProgressBar,
    status: ExitStatus,
    is_broken_pipe_failure: bool,
}

impl<'file> Output<'file> {
    /// Creates an output that writes to standard output.
    pub fn to_stdout() -> Self {
        Self {
            file: None,
            buffer: Vec::new(),
            last_flush: None,
            bar: ProgressBar::with_draw_target(None, ProgressDrawTarget::hidden()),
            status: ExitStatus::Success,
            is_broken_pipe_failure: false,
        }
    }

    /// Creates an output that writes to `file`, without styles.
    pub fn to_file(file: &'file mut dyn Write) -> Self {
        let mut output = Self::to_stdout();
        output.file = Some(file);
        output
    }

    /// Whether the results go to a file.
    pub fn is_file(&self) -> bool {
        self.file.is_some()
    }

    /// The buffer for results. ANSI styles are stripped unless a terminal shows them.
    pub fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.buffer
    }

    /// Makes a broken pipe a failure, for an exit status that must cover every message.
    pub fn fail_on_broken_pipe(&mut self) {
        self.is_broken_pipe_failure = true;
    }

    /// Draws a progress bar, if standard error is a terminal.
    pub fn show_progress(&self) -> &ProgressBar {
        let style = ProgressStyle::with_template("{wide_bar} {human_pos} done, {elapsed}");
        self.bar.set_style(style.expect("the template is valid"));
        self.bar.set_draw_target(ProgressDrawTarget::stderr());
        &self.bar
    }

    /// Raises the exit status to at least `status`.
    pub fn raise_exit_status(&mut self, status: ExitStatus) {
        self.status = self.status.max(status);
    }

    /// Prints `failure` on standard error, after the results that precede it.
    pub fn report_failure(&mut self, failure: &str) -> Result<()> {
        self.raise_exit_status(ExitStatus::Failure);
        self.flush()?;
        self.bar.suspend(|| print_error(failure));
        Ok(())
    }

    /// As [`Output::report_failure`], for a failure that its record contains too: it is not
    /// repeated on a terminal that shows the record.
    pub fn report_recorded_failure(&mut self, failure: &str) -> Result<()> {
        self.raise_exit_status(ExitStatus::Failure);
        let is_visible = !self.is_file() && io::stdout().is_terminal();
        if is_visible { Ok(()) } else { self.report_failure(failure) }
    }

    /// Counts one message as done, and flushes the buffer if that is due.
    pub fn advance_progress(&mut self) -> Result<()> {
        self.bar.inc(1);
        let is_due = self.last_flush.is_none_or(|time| time.elapsed() >= FLUSH_INTERVAL);
        if is_due || self.buffer.len() >= FLUSH_BYTES { self.flush() } else { Ok(()) }
    }

    /// Flushes the buffer, and returns the exit status.
    pub fn finish(mut self) -> Result<ExitStatus> {
        self.flush()?;
        Ok(self.status)
    }

    fn flush(&mut self) -> Result<()> {
        let write_stdout = || {
            // Only styled text needs the slower stream that adapts to the terminal.
            if self.buffer.contains(&b'\x1b') {
                anstream::stdout().write_all(&self.buffer)?;
            } else {
                io::stdout().write_all(&self.buffer)?;
            }
            io::stdout().flush()
        };
        let result = match &mut self.file {
            Some(file) => anstream::adapter::strip_bytes(&self.buffer)
                .try_for_each(|chunk| file.write_all(chunk)),
            None => self.bar.suspend(write_stdout),
        };
        result.map_err(|source| {
            let is_benign =
                source.kind() == io::ErrorKind::BrokenPipe && !self.is_broken_pipe_failure;
            WriteError { source, broken_pipe_status: is_benign.then_some(self.status) }
        })?;
        self.buffer.clear();
        self.last_flush = Some(Instant::now());
        Ok(())
    }
}

impl Drop for Output<'_> {
    /// The thread that counts messages may still hold the bar.
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// Prints one line on standard error.
pub fn print_error(message: &str) {
    let style = style::ALARM;
    // A failure of standard error cannot be reported.
    let _ = writeln!(anstream::stderr(), "{style}error:{style:#} {}", escape_controls(message));
}
