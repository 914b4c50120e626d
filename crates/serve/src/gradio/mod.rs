//! The subset of Gradio's protocol that `gradio_client` needs for `predict(subject, body)`.

mod outputs;
mod sessions;

use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    body::{Body, Bytes},
    extract::State,
    http::{
        HeaderMap,
        header::{CONTENT_TYPE, USER_AGENT},
    },
    response::{IntoResponse, Response},
    routing::{get, post},
};
use futures_util::{Stream, StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    api::serve_static_json,
    api_error::ApiError,
    app::AppState,
    query::QueryParams,
    upload::{MessageContent, TextMessage, Upload},
};
pub(crate) use sessions::Sessions;

const MAX_SESSION_HASH_BYTES: usize = 128;
/// Clients reconnect when a heartbeat stream ends. An endless stream would block a shutdown.
const HEARTBEAT_DURATION: Duration = Duration::from_secs(5);
const LEGACY_DELIVERY_DELAY: Duration = Duration::from_millis(250);

pub(crate) fn build_routes() -> Router<Arc<AppState>> {
    Router::new()
        .route("/config", serve_static_json(include_bytes!("config.json")))
        .route("/gradio_api/info", serve_static_json(include_bytes!("info.json")))
        .route("/gradio_api/queue/join", post(join_queue))
        .route("/gradio_api/queue/data", get(stream_events))
        .route("/gradio_api/heartbeat/{session_hash}", get(stream_heartbeat))
}

#[derive(Deserialize)]
struct JoinRequest {
    /// `[subject, body]`
    data: TextMessage,
    session_hash: String,
}

#[derive(Deserialize)]
struct SessionParams {
    session_hash: String,
}

/// Scores the message before responding, so that the request quota applies to Gradio calls too.
async fn join_queue(
    State(state): State<Arc<AppState>>,
    headers: HeaderMap,
    Upload { body, permit }: Upload,
) -> Result<Json<Value>, ApiError> {
    let _request_permit = state.quotas.requests.try_acquire(1)?;
    let (id, slot) = state.sessions.reserve()?;
    let event_id = id.clone();
    let job = state.jobs.run(move |detector| {
        let JoinRequest { data, session_hash } = body.parse_json()?;
        if session_hash.len() > MAX_SESSION_HASH_BYTES {
            return Err(ApiError::Unprocessable(format!(
                "session_hash has {} bytes, expected at most {MAX_SESSION_HASH_BYTES}",
                session_hash.len()
            )));
        }
        // The client shows the reason for a failure only if it comes as an event.
        let (success, output) = match outputs::predict_outputs(detector, MessageContent::Text(data))
        {
            Ok(outputs) => (true, json!({ "data": outputs })),
            Err(error) => (false, json!({ "error": error.to_string() })),
        };
        let message = json!({
            "msg": "process_completed", "event_id": event_id, "success": success, "output": output,
        });
        Ok((session_hash, encode_event(&message)))
    });
    let (session_hash, event) = job.await?;
    let delay = get_delivery_delay(&headers);
    state.sessions.deliver(session_hash, permit.hold_until_sent(event), slot, delay).await?;
    Ok(Json(json!({ "event_id": id })))
}

/// `gradio_client` before 2.7 fails on an event that arrives before it has processed the response
/// to `queue/join`. The protocol has no acknowledgement, so its events are delayed.
fn get_delivery_delay(headers: &HeaderMap) -> Duration {
    let parse_version = || {
        let user_agent = headers.get(USER_AGENT)?.to_str().ok()?;
        let mut numbers =
            user_agent.strip_prefix("gradio_client/")?.split('.').map(str::parse::<u32>);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    };
    let is_legacy = parse_version().is_some_and(|version| version < (2, 7));
    if is_legacy { LEGACY_DELIVERY_DELAY } else { Duration::ZERO }
}

async fn stream_events(
    State(state): State<Arc<AppState>>,
    QueryParams(SessionParams { session_hash }): QueryParams<SessionParams>,
) -> Response {
    let events = stream::unfold((state, session_hash), |(state, hash)| async {
        let event = state.sessions.next_event(&hash).await?;
        Some((event, (state, hash)))
    });
    let close = encode_event(&json!({ "msg": "close_stream", "event_id": null }));
    build_sse_response(events.chain(stream::iter([close.into()])))
}

async fn stream_heartbeat() -> Response {
    build_sse_response(stream::iter([Duration::ZERO, HEARTBEAT_DURATION]).then(async |delay| {
        tokio::time::sleep(delay).await;
        Bytes::from_static(b"data: ALIVE\n\n")
    }))
}

fn encode_event(message: &Value) -> Vec<u8> {
    format!("data: {message}\n\n").into_bytes()
}

fn build_sse_response(stream: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    let body = Body::from_stream(stream.map(Ok::<_, Infallible>));
    ([(CONTENT_TYPE, "text/event-stream")], body).into_response()
}
