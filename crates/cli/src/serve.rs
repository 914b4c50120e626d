//! `phishcheck serve`.

use std::{
    io::{self, Write},
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    num::NonZeroUsize,
    thread,
};

use anyhow::{Context, Result, bail};
use phishcheck_serve::{Access, App, Error};
use tokio::runtime;

use crate::{detector_args::DetectorArgs, signals::ShutdownSignals, status::ExitStatus};

const EXAMPLES: &str = "\
Examples:
  phishcheck serve                          For this machine: open http://127.0.0.1:7860
  phishcheck serve --profile acme           With buttons that correct a verdict
  phishcheck serve --listen 0.0.0.0:7860    For the office, with PHISHCHECK_TOKEN set
  curl http://127.0.0.1:7860/v1/classify -H \"Content-Type: message/rfc822\" --data-binary @mail.eml";

/// The async worker threads only do I/O, so one of them can keep this many cores scoring.
const CORES_PER_IO_THREAD: usize = 8;

/// The arguments of `serve`.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ServeArgs {
    /// HOST:PORT, or a port on loopback. Any other host needs --token or --public
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:7860", value_parser = parse_address)]
    listen: SocketAddr,
    /// A secret of 16 or more characters that clients must send. Prefer the variable: other users
    /// can see a command line
    #[arg(long, env = "PHISHCHECK_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Let anyone use it, as a demo: the page may be framed, and corrections are disabled
    #[arg(long, conflicts_with = "token")]
    public: bool,
    #[command(flatten)]
    detector: DetectorArgs,
}

fn parse_address(text: &str) -> io::Result<SocketAddr> {
    if let Ok(port) = text.parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let address = text.to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6);
    address.ok_or_else(|| io::Error::other("the host name resolves to no address"))
}

/// Serves until Ctrl-C or SIGTERM, then lets running requests finish. A second signal stops at once.
pub fn run(ServeArgs { listen, token, public, detector }: ServeArgs) -> Result<ExitStatus> {
    let access = match token {
        Some(secret) => Access::Token(secret.parse()?),
        None if public => Access::Public,
        None => Access::Local,
    };
    let detector =
        if public { detector.build_detector() } else { detector.build_writable_detector() }?;
    let counts = detector.profile().map(|profile| profile.counts()).transpose()?;
    let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let runtime = runtime::Builder::new_multi_thread()
        .worker_threads(cores.div_ceil(CORES_PER_IO_THREAD))
        .enable_all()
        .build()
        .context("cannot start the server's threads")?;
    runtime.block_on(async {
        let mut signals = ShutdownSignals::install()?;
        let server = match App::new(detector).access(access).bind(listen).await {
            Err(Error::Exposed(address)) => bail!(
                "other machines can reach {address}: set PHISHCHECK_TOKEN or --token, or pass --public for a demo"
            ),
            result => result?,
        };
        // A service manager may have closed standard output, which is no reason to stop serving.
        let _ = writeln!(io::stdout(), "Listening on http://{}", server.address());
        if let Some(corrections) = counts.map(|counts| counts.values().sum::<usize>()) {
            let _ = writeln!(io::stdout(), "Corrections in the profile: {corrections}");
        }
        // One listener receives both signals. A second listener that is polled late would see
        // them as one.
        let shutdown = tokio::sync::Notify::new();
        let forced_stop = async {
            signals.receive().await;
            shutdown.notify_one();
            signals.receive().await;
        };
        tokio::select! {
            () = server.run(shutdown.notified()) => Ok(ExitStatus::Success),
            () = forced_stop => bail!("stopped by a second signal before all requests had finished"),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_a_name_and_an_ip_address_parse() {
        for text in ["8080", "localhost:8080", "127.0.0.1:8080"] {
            assert_eq!(parse_address(text).unwrap().to_string(), "127.0.0.1:8080");
        }
        assert_eq!(parse_address("[::1]:80").unwrap().to_string(), "[::1]:80");
        assert!(parse_address("127.0.0.1").is_err());
    }
}
