//! Starts `phishcheck serve` on a loopback port, and measures it with real mail.
//!
//! ```text
//! cargo build --release
//! cargo run --release -p phishcheck-serve --example load -- MAILBOX...
//! ```

mod client;
mod program;

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use axum::body::Bytes;
use clap::{Parser, value_parser};
use phishcheck::Messages;
use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};
use tokio::time::{Instant, interval};

use crate::{
    client::LoadGenerator,
    program::{Program, RunningServer},
};

const START_COUNT: usize = 5;
const MEMORY_SAMPLE_COUNT: u32 = 10;

#[derive(Parser)]
struct Arguments {
    /// Files, mailboxes or directories of mail
    #[arg(required = true)]
    mail: Vec<PathBuf>,
    #[command(flatten)]
    program: Program,
    /// How long the run at full load lasts
    #[arg(long, default_value_t = 30, value_parser = value_parser!(u64).range(1..=3600))]
    seconds: u64,
    /// How long each of the two runs with one request at a time lasts
    #[arg(long, default_value_t = 15, value_parser = value_parser!(u64).range(1..=3600))]
    single_seconds: u64,
    /// Connections at full load
    #[arg(long, default_value_t = 64, value_parser = value_parser!(u16).range(1..=512))]
    connections: u16,
}

// One thread, to leave the cores to the server.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Arguments { mail, program, seconds, single_seconds, connections } = Arguments::parse();
    let [full, single] = [seconds, single_seconds].map(Duration::from_secs);
    let messages = read_messages(&mail)?;
    println!("{} messages", messages.len());

    let mut starts = Vec::new();
    for _ in 0..START_COUNT {
        let started = Instant::now();
        let server = program.serve()?;
        client::send_first_request(server.address).await?;
        starts.push(started.elapsed());
    }
    starts.sort();
    let (median, slowest) = (starts[START_COUNT / 2], starts[START_COUNT - 1]);
    println!("start to first verdict: median {median:.1?}, slowest of {START_COUNT} {slowest:.1?}");

    let scan_rate = messages.len() as f64 / program.time_scan(&mail)?.as_secs_f64();
    println!("scan: {scan_rate:.0} messages/s");

    let server = program.serve()?;
    let load =
        |path, duration| LoadGenerator::new(server.address, path, Arc::clone(&messages), duration);
    println!("one at a time: {}", load("/v1/classify", single).run(1).await?);
    println!("with highlights: {}", load("/v1/classify?explain=true", single).run(1).await?);
    let busy = load("/v1/classify", full).run(connections);
    let (stats, ()) = tokio::try_join!(busy, sample_memory(&server, full))?;
    println!("{connections} connections: {stats}");
    println!("throughput: {:.0}% of scan's", 100.0 * stats.throughput() / scan_rate);
    Ok(())
}

/// Shuffled, so that a run that ends partway has still met the mix that `scan` did.
fn read_messages(paths: &[PathBuf]) -> Result<Arc<[Bytes]>> {
    let messages = paths.iter().flat_map(Messages::from_path);
    let bytes = messages.map(|message| message.bytes.map(Bytes::from).context(message.source));
    let mut messages = bytes.collect::<Result<Vec<_>>>()?;
    ensure!(!messages.is_empty(), "there is no mail to send");
    messages.shuffle(&mut StdRng::seed_from_u64(42));
    Ok(messages.into())
}

async fn sample_memory(server: &RunningServer, duration: Duration) -> Result<()> {
    let (started, mut ticks) = (Instant::now(), interval(duration / MEMORY_SAMPLE_COUNT));
    for _ in 0..=MEMORY_SAMPLE_COUNT {
        ticks.tick().await;
        let mebibytes = server.resident_bytes()? as f64 / f64::from(1 << 20);
        println!("  memory at {:5.1} s: {mebibytes:.1} MiB", started.elapsed().as_secs_f64());
    }
    Ok(())
}
