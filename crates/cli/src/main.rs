//! The `phishcheck` command: arguments and printing.

mod detector_args;
mod input;
mod learn;
mod logging;
mod output;
mod profile;
mod read;
mod scan;
mod serve;
mod signals;
mod status;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use clap_complete::Shell;

use crate::{output::Output, status::ExitStatus};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EXAMPLES: &str = "\
Examples:
  phishcheck scan suspicious.eml                     Is this one safe?
  phishcheck scan inbox.mbox --output out.csv        A whole mailbox, for a spreadsheet
  phishcheck read suspicious.msg                     The text and links that the detector sees
  phishcheck learn legitimate news.eml --profile acme
  phishcheck serve                                   A page to paste mail into";

const COMPLETION_EXAMPLES: &str = "\
Examples, for a shell's start-up file:
  source <(phishcheck completions bash)
  phishcheck completions powershell | Out-String | Invoke-Expression";

/// Tells phishing and spam from legitimate mail, and says why. No mail leaves this machine.
#[derive(Parser)]
#[command(name = "phishcheck", version, after_help = EXAMPLES)]
enum Command {
    /// Classify mail, and advise what to do with it
    Scan(scan::ScanArgs),
    /// Print what the detector sees of each message, as JSON Lines
    Read(read::ReadArgs),
    /// Correct a verdict: teach a client's profile what these messages are
    Learn(learn::LearnArgs),
    /// Undo corrections: remove these messages from a profile
    Forget(learn::ForgetArgs),
    /// Show or edit a client's profile: domains, staff, vendors and gateways
    Profile(profile::ProfileArgs),
    /// Run a page to paste or drop mail into, and an HTTP API
    Serve(serve::ServeArgs),
    /// Print a completion script for a shell
    #[command(after_help = COMPLETION_EXAMPLES)]
    Completions {
        /// The shell to complete for
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

fn main() -> ExitCode {
    run_command(Command::parse()).unwrap_or_else(|error| ExitStatus::report_error(&error)).into()
}

fn run_command(command: Command) -> anyhow::Result<ExitStatus> {
    logging::init()?;
    phishcheck::configure_gpu_runtime();
    match command {
        Command::Scan(args) => scan::run(args),
        Command::Read(args) => read::run(args),
        Command::Learn(args) => learn::run_learn(args),
        Command::Forget(args) => learn::run_forget(args),
        Command::Profile(args) => profile::run(args),
        Command::Serve(args) => serve::run(args),
        Command::Completions { shell } => print_completions(shell),
    }
}

fn print_completions(shell: Shell) -> anyhow::Result<ExitStatus> {
    let mut output = Output::to_stdout();
    clap_complete::generate(shell, &mut Command::command(), "phishcheck", output.buffer());
    output.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_arguments_are_consistent() {
        Command::command().debug_assert();
    }
}
