//! Talks to the Hugging Face Hub for `cargo xtask`, which builds and runs this program only when
//! a command needs it, because the Hub's client takes minutes to compile.

mod download;
mod publish;

use std::{env, process::ExitCode};

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use hf_hub::HFClient;

#[derive(Parser)]
#[command(about)]
struct Arguments {
    /// The Hub's address.
    #[arg(long)]
    endpoint: String,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Fetches files of a data set at one revision.
    Download(download::Arguments),
    /// Checks repositories and, with --yes, uploads a directory to each.
    Publish(publish::Arguments),
}

fn run(arguments: Arguments, token: Option<&str>) -> Result<()> {
    let mut builder = HFClient::builder().endpoint(&arguments.endpoint).cache_enabled(false);
    if let Some(token) = token {
        builder = builder.token(token);
    }
    let client =
        builder.build_sync().with_context(|| format!("cannot use {}", arguments.endpoint))?;
    match arguments.command {
        Command::Download(arguments) => download::run(&client, &arguments),
        Command::Publish(arguments) => publish::run(&client, &arguments),
    }
}

fn main() -> ExitCode {
    // From the environment only: an argument would show in the list of processes.
    let token = env::var("HF_TOKEN").unwrap_or_default();
    let token = Some(token.trim()).filter(|token| !token.is_empty());
    let Err(error) = run(Arguments::parse(), token) else { return ExitCode::SUCCESS };
    let mut message = format!("{error:#}");
    if let Some(token) = token {
        // An error quotes the server's response, which may quote the request.
        message = message.replace(token, "[token]");
    }
    eprintln!("error: {}", message.replace(char::is_control, " "));
    ExitCode::FAILURE
}
