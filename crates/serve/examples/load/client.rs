//! Connections that each send the next message as soon as the previous response arrives.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    fmt,
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use axum::{
    body::{Body, Bytes, to_bytes},
    http::{Request, StatusCode},
};
use futures_util::future::try_join_all;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use tokio::{net::TcpStream, time::timeout};

const RESPONSE_TIMEOUT: Duration = Duration::from_secs(60);

pub struct LoadGenerator {
    address: SocketAddr,
    path: &'static str,
    messages: Arc<[Bytes]>,
    duration: Duration,
    sent_count: Cell<usize>,
    stats: RefCell<LoadStats>,
}

#[derive(Default)]
pub struct LoadStats {
    /// Of the requests that got a verdict.
    latencies: Vec<Duration>,
    statuses: BTreeMap<u16, usize>,
    elapsed: Duration,
}

impl LoadGenerator {
    pub fn new(
        address: SocketAddr,
        path: &'static str,
        messages: Arc<[Bytes]>,
        duration: Duration,
    ) -> Self {
        Self {
            address,
            path,
            messages,
            duration,
            sent_count: Cell::new(0),
            stats: RefCell::default(),
        }
    }

    pub async fn run(self, connections: u16) -> Result<LoadStats> {
        let started = Instant::now();
        try_join_all((0..connections).map(|_| self.send_until(started + self.duration))).await?;
        let mut stats = self.stats.into_inner();
        stats.elapsed = started.elapsed();
        stats.latencies.sort_unstable();
        ensure!(!stats.latencies.is_empty(), "no request got a verdict: {:?}", stats.statuses);
        Ok(stats)
    }

    async fn send_until(&self, end: Instant) -> Result<()> {
        let mut connection = connect(self.address).await?;
        while Instant::now() < end {
            let mail = self.messages
                [self.sent_count.replace(self.sent_count.get() + 1) % self.messages.len()]
            .clone();
            let started = Instant::now();
            let status = send_request(&mut connection, self.path, mail).await?;
            let mut stats = self.stats.borrow_mut();
            *stats.statuses.entry(status.as_u16()).or_default() += 1;
            stats.latencies.extend(status.is_success().then(|| started.elapsed()));
        }
        Ok(())
    }
}

pub async fn send_first_request(address: SocketAddr) -> Result<()> {
    let mail = Bytes::from_static(include_bytes!("../../page/examples/colleague.eml"));
    let status = send_request(&mut connect(address).await?, "/v1/classify", mail).await?;
    ensure!(status.is_success(), "the first request got {status}");
    Ok(())
}

async fn connect(address: SocketAddr) -> Result<SendRequest<Body>> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    let (sender, connection) = handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    Ok(sender)
}

async fn send_request(
    connection: &mut SendRequest<Body>,
    path: &str,
    mail: Bytes,
) -> Result<StatusCode> {
    let request =
        Request::post(path).header("host", "localhost").header("content-type", "message/rfc822");
    let exchange = async {
        connection.ready().await?;
        let (head, body) = connection.send_request(request.body(mail.into())?).await?.into_parts();
        to_bytes(Body::new(body), usize::MAX).await?;
        Ok(head.status)
    };
    timeout(RESPONSE_TIMEOUT, exchange).await.context("timed out waiting for a response")?
}

impl LoadStats {
    /// Verdicts a second.
    pub fn throughput(&self) -> f64 {
        self.latencies.len() as f64 / self.elapsed.as_secs_f64()
    }
}

impl fmt::Display for LoadStats {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.0} messages/s", self.throughput())?;
        for (name, percent) in [("median", 50), ("95%", 95), ("99%", 99), ("slowest", 100)] {
            let rank = (self.latencies.len() * percent).div_ceil(100);
            write!(
                formatter,
                ", {name} {:.2} ms",
                1000.0 * self.latencies[rank - 1].as_secs_f64()
            )?;
        }
        write!(formatter, ", statuses {:?}", self.statuses)
    }
}
