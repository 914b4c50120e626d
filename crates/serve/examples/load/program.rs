//! The program that is measured.

use std::{
    io::{BufRead, BufReader},
    net::SocketAddr,
    path::PathBuf,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

#[derive(clap::Args)]
pub struct Program {
    /// The phishcheck binary
    #[arg(long, default_value = "target/release/phishcheck")]
    binary: PathBuf,
    /// A model directory to use instead of the built-in model
    #[arg(long)]
    model: Option<PathBuf>,
}

/// A child server process, killed on drop.
pub struct RunningServer {
    child: ChildGuard,
    pub address: SocketAddr,
}

struct ChildGuard(Child);

impl Program {
    pub fn serve(&self) -> Result<RunningServer> {
        let mut command = self.command("serve");
        let started = command.args(["--listen", "127.0.0.1:0"]).stdout(Stdio::piped()).spawn();
        let mut child =
            ChildGuard(started.with_context(|| format!("cannot run {}", self.binary.display()))?);
        let mut line = String::new();
        BufReader::new(child.0.stdout.take().context("no output")?).read_line(&mut line)?;
        let (_, address) = line.trim().split_once("http://").context("the server did not start")?;
        Ok(RunningServer { child, address: address.parse()? })
    }

    pub fn time_scan(&self, mail: &[PathBuf]) -> Result<Duration> {
        let mut command = self.command("scan");
        command.args(mail).args(["--format", "jsonl"]).stdout(Stdio::null());
        let started = Instant::now();
        let status = command.status()?;
        // 1 is a message that could not be read, as a real mailbox may hold.
        ensure!(matches!(status.code(), Some(0 | 1)), "scan ended with {status}");
        Ok(started.elapsed())
    }

    fn command(&self, subcommand: &str) -> Command {
        let mut command = Command::new(&self.binary);
        command.arg(subcommand).env_remove("PHISHCHECK_TOKEN");
        if let Some(model) = &self.model {
            command.arg("--model").arg(model);
        }
        command
    }
}

impl RunningServer {
    pub fn resident_bytes(&self) -> Result<u64> {
        let (pid, mut system) = (Pid::from_u32(self.child.0.id()), System::new()?);
        let memory = ProcessRefreshKind::nothing().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, memory);
        Ok(system.process(pid).context("the server process has exited")?.memory())
    }
}

impl Drop for ChildGuard {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
