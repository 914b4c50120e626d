//! The `tracing` events of the server. None contains message text, an address, a query string
//! (`source` may be a subject) or a header.

use std::{error::Error as _, iter, time::Instant};

use axum::{extract::Request, middleware::Next, response::Response};
use phishcheck::{Error, MailError};
use tracing::Instrument;

/// Runs the handler in a `request` span, and logs the response status at the `info` level.
pub(crate) async fn trace_request(request: Request, next: Next) -> Response {
    // The span has the `error` level so that it is enabled whenever one of its events is.
    let span =
        tracing::error_span!("request", method = %request.method(), path = request.uri().path());
    let start = Instant::now();
    let response = next.run(request).instrument(span.clone()).await;
    let status = response.status().as_u16();
    span.in_scope(|| tracing::info!(status, elapsed = ?start.elapsed(), "responded"));
    response
}

/// Logs `error` with its causes, unless it only reports an invalid message.
pub(crate) fn log_detector_error(error: &Error) {
    match error {
        Error::Mail(MailError::Internal) => log_panic(),
        Error::Mail(_) => {}
        Error::Cancelled => tracing::info!("cancelled: the client disconnected"),
        _ => {
            let causes = iter::successors(error.source(), |&cause| cause.source());
            let causes: Vec<_> = causes.map(ToString::to_string).collect();
            tracing::error!(%error, ?causes, "the detector failed");
        }
    }
}

/// Logs that a panic was caught while the current request was handled.
pub(crate) fn log_panic() {
    tracing::error!("the request handler panicked");
}
