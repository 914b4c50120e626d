//! A progress bar on a terminal, and a plain line now and then anywhere else.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
    time::{Duration, Instant},
};

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

const LINE_INTERVAL: Duration = Duration::from_secs(30);

pub(crate) enum Progress {
    Silent,
    Bar(ProgressBar),
    Lines { name: &'static str, total: u64, first: u64, start_time: Instant, due: Instant },
}

impl Progress {
    pub fn new(shown: bool, name: &'static str, first: u64, total: u64) -> Self {
        if !shown {
            return Self::Silent;
        }
        if !io::stderr().is_terminal() {
            return Self::Lines {
                name,
                total,
                first,
                start_time: Instant::now(),
                due: Instant::now(),
            };
        }
        let style =
            ProgressStyle::with_template("{prefix} {wide_bar} {pos}/{len} {msg}, {eta} left");
        let bar = ProgressBar::new(total).with_style(style.expect("the template is valid"));
        let bar = bar.with_prefix(name).with_position(first).with_finish(ProgressFinish::AndClear);
        bar.reset_eta();
        Self::Bar(bar)
    }

    pub fn advance(&mut self, step: u64, message: String) {
        match self {
            Self::Bar(bar) => {
                bar.set_message(message);
                bar.set_position(step);
            }
            Self::Lines { total, first, start_time, due, .. } if Instant::now() >= *due => {
                *due = Instant::now() + LINE_INTERVAL;
                let left =
                    start_time.elapsed().mul_f64((*total - step) as f64 / (step - *first) as f64);
                let line = format!("step {step}/{total}, {message}, {} left", HumanDuration(left));
                self.log(line);
            }
            _ => {}
        }
    }

    /// Shows `line` and emits it as a `tracing` event.
    pub fn log(&self, line: impl Display) {
        tracing::debug!("{line}");
        match self {
            Self::Silent => {}
            Self::Bar(bar) => bar.println(line.to_string()),
            // A closed pipe is no reason to lose a run.
            Self::Lines { name, .. } => drop(writeln!(io::stderr(), "{name}: {line}")),
        }
    }
}
