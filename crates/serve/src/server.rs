//! The accept loop: connection limits, timeouts and graceful shutdown.

use std::{io, net::SocketAddr, pin::pin, time::Duration};

use axum::{
    Router, http::header::CONNECTION, middleware::map_response, response::Response, serve::Listener,
};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
    time::timeout,
};
use tokio_io_timeout::TimeoutWriter;

use crate::{Limits, api, api_error::ApiError, capacity::Quota};

const MAX_HEADER_BYTES: usize = 64 << 10;
/// Connections over the limit that still get one response: a 503, or the health check. Further
/// connections are closed.
const MAX_OVERFLOW_CONNECTIONS: usize = 256;
/// How long the remainder of a rejected request body is read and discarded.
const LINGER_TIMEOUT: Duration = Duration::from_secs(2);

/// A bound listener, from [`App::bind`](crate::App::bind).
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let stop = async {};
/// let app = phishcheck_serve::App::new(phishcheck::Detector::builtin()?);
/// let server = app.bind("127.0.0.1:0".parse()?).await?;
/// println!("http://{}", server.address());
/// server.run(stop).await;
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    router: Router,
    limits: Limits,
}

impl Server {
    pub(crate) async fn bind(
        address: SocketAddr,
        router: Router,
        limits: Limits,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind(address).await?;
        Ok(Self { address: listener.local_addr()?, listener, router, limits })
    }

    /// Returns the bound address, with the assigned port if port 0 was requested.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `shutdown_signal` completes, then closes the listener and waits for running
    /// requests for at most [`Limits::deadline`]. Dropping the future ends that wait.
    pub async fn run(self, shutdown_signal: impl Future<Output = ()>) {
        let Self { mut listener, router, limits, .. } = self;
        let overflow_router = api::build_public_routes()
            .fallback(async || ApiError::Overloaded)
            .layer(map_response(async |response: Response| ([(CONNECTION, "close")], response)));
        let tiers = [
            (Quota::new(limits.connections), router),
            (Quota::new(MAX_OVERFLOW_CONNECTIONS), overflow_router),
        ];
        let shutdown = watch::Sender::new(());
        let mut shutdown_signal = pin!(shutdown_signal);
        loop {
            let (stream, _) = tokio::select! {
                accepted = Listener::accept(&mut listener) => accepted,
                () = &mut shutdown_signal => break,
            };
            let admission =
                tiers.iter().find_map(|(quota, router)| Some((quota.try_acquire(1).ok()?, router)));
            if let Some((permit, router)) = admission {
                let connection = serve_connection(
                    stream,
                    router.clone(),
                    shutdown.subscribe(),
                    limits.idle_timeout,
                );
                tokio::spawn(async move {
                    if let Err(error) = connection.await {
                        tracing::debug!(%error, "connection failed");
                    }
                    drop(permit);
                });
            }
        }
        drop(listener);
        shutdown.send_replace(());
        if timeout(limits.deadline, shutdown.closed()).await.is_err() {
            tracing::warn!(open_connections = shutdown.receiver_count(), "shutdown timed out");
        }
    }
}

/// Serves HTTP/1.1 on `stream` until the client disconnects or `shutdown` fires. `idle_timeout`
/// limits both the wait for request headers and a stalled write.
async fn serve_connection(
    mut stream: TcpStream,
    router: Router,
    mut shutdown: watch::Receiver<()>,
    idle_timeout: Duration,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    {
        let mut timeout_stream = pin!(TimeoutWriter::new(&mut stream));
        timeout_stream.as_mut().set_timeout_pinned(Some(idle_timeout));
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(idle_timeout)
            .max_header_size(MAX_HEADER_BYTES)
            .serve_connection(TokioIo::new(timeout_stream), TowerToHyperService::new(router));
        let mut connection = pin!(connection);
        let result = tokio::select! {
            // A request that has already arrived is started before the shutdown is observed.
            biased;
            result = &mut connection => result,
            _ = shutdown.changed() => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        };
        result.map_err(io::Error::other)?;
    }
    drop(shutdown);
    // Closing with unread bytes resets the connection, and a client that is still sending would
    // never receive the error response.
    timeout(LINGER_TIMEOUT, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await??;
    Ok(())
}
