//! `cargo xtask`: the arguments and exit statuses of the training pipeline.

// Unlike the standard ones, these do not panic when a reader such as `head` has left.
#[macro_use(eprintln, println)]
extern crate anstream;

mod back_end;
mod bench;
mod commands;
mod exit;
mod hub;
mod setup;

use std::{io, process::ExitCode};

use clap::Parser;
use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

use crate::commands::Command;

// Training frees and takes the same large buffers at every step; this allocator keeps them.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // Handing freed pages back to the system would cost a quarter of each training step.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, -1);
    let command = match Command::try_parse() {
        Ok(command) => command,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() { exit::USAGE } else { 0 });
        }
    };
    // A parser's events may quote a message, so only the phishcheck crates are enabled.
    let filter = Targets::new().with_target("phishcheck", Level::INFO);
    let layer =
        fmt::layer().with_ansi(false).without_time().with_target(false).with_writer(io::stderr);
    tracing_subscriber::registry().with(layer).with(filter).init();
    match exit::handle_signals().and_then(|()| command.run()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => exit::report(&error),
    }
}
