//! The routes that `openapi.json` describes.

use std::{sync::Arc, time::Instant};

use axum::{
    Json, Router,
    body::Bytes,
    extract::State,
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
    routing::{MethodRouter, get, post},
};
use futures_util::{StreamExt, TryStreamExt, stream};
use phishcheck::{Change, Class, Detector, Label, Mail, Profile, Record};
use serde::Deserialize;
use serde_json::{Value, json};
use tracing::Span;

use crate::{
    api_error::ApiError,
    app::AppState,
    details::{DetailedAssessment, Details},
    logging,
    query::{QueryParams, deserialize_flag},
    upload::{UnparsedMessage, Upload},
};

/// The `source` of a record when the request gives none.
pub(crate) const DEFAULT_SOURCE: &str = "request";
/// Each record of a batch repeats `source`, so it is truncated.
const MAX_SOURCE_BYTES: usize = 1024;

/// Returns the routes that require the token, if one is configured.
pub(crate) fn build_protected_routes() -> Router<Arc<AppState>> {
    Router::new()
        .route("/v1/classify", post(classify_message))
        .route("/v1/classify/batch", post(classify_batch))
        .route("/v1/learn", post(learn_message))
        .route("/v1/forget", post(forget_message))
        .route("/v1/model", get(get_model_info))
}

/// Returns the routes that expose no private data.
pub(crate) fn build_public_routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    Router::new()
        .route("/healthz", serve_static_json(br#"{"status":"ok"}"#))
        .route("/openapi.json", serve_static_json(include_bytes!("openapi.json")))
}

pub(crate) fn serve_static_json<S: Clone + Send + Sync + 'static>(
    json: &'static [u8],
) -> MethodRouter<S> {
    get(async move || build_json_response(Bytes::from_static(json)))
}

fn build_json_response(json: Bytes) -> Response {
    ([(CONTENT_TYPE, "application/json")], json).into_response()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ClassifyParams {
    #[serde(default, deserialize_with = "deserialize_flag")]
    explain: bool,
    #[serde(default, deserialize_with = "deserialize_flag")]
    details: bool,
    source: Option<String>,
    index: Option<usize>,
}

impl ClassifyParams {
    fn source(&self) -> &str {
        let source = self.source.as_deref().unwrap_or(DEFAULT_SOURCE);
        &source[..source.floor_char_boundary(MAX_SOURCE_BYTES)]
    }

    /// Parses and assesses one message.
    fn build_record(
        &self,
        detector: &Detector,
        UnparsedMessage { source, index, content }: UnparsedMessage,
    ) -> Record<DetailedAssessment> {
        let outcome = content.parse().and_then(|mail| {
            let start = Instant::now();
            let assessment =
                if self.explain { detector.explain(&mail) } else { detector.assess(&mail) }?;
            let details = self.details.then(|| Details::new(&mail, &assessment, start.elapsed()));
            Ok(DetailedAssessment { assessment, details })
        });
        Record::new(source, index, outcome.inspect_err(logging::log_detector_error))
    }
}

async fn classify_message(
    State(state): State<Arc<AppState>>,
    QueryParams(params): QueryParams<ClassifyParams>,
    Upload { body, permit }: Upload,
) -> Result<Response, ApiError> {
    let _request_permit = state.quotas.requests.try_acquire(1)?;
    let json = state.jobs.run(move |detector| {
        let message = body.into_message(params.source(), params.index)?;
        let record = params.build_record(detector, message);
        let json = serde_json::to_vec(&record)?;
        ApiError::extract_outcome(record).map(|_| json)
    });
    Ok(build_json_response(permit.hold_until_sent(json.await?)))
}

/// Each message is a separate job, so that other requests are interleaved with the batch.
async fn classify_batch(
    State(state): State<Arc<AppState>>,
    QueryParams(params): QueryParams<ClassifyParams>,
    Upload { body, permit }: Upload,
) -> Result<Response, ApiError> {
    if params.index.is_some() {
        return Err(ApiError::BadRequest("a batch takes no index: use v1/classify".to_owned()));
    }
    let _batch_permit = state.quotas.batches.try_acquire(1)?;
    let source = params.source().to_owned();
    let messages = state.jobs.run(move |_| body.into_messages(&source)).await?;
    let params = Arc::new(params);
    let jobs = stream::iter(messages).map(|message| {
        let params = Arc::clone(&params);
        state
            .jobs
            .run(move |detector| Ok(serde_json::to_vec(&params.build_record(detector, message))?))
    });
    let mut records = jobs.buffered(2 * state.jobs.slot_count);
    let mut json = b"[".to_vec();
    while let Some(record) = records.try_next().await? {
        if json.len() > 1 {
            json.push(b',');
        }
        json.extend(record);
    }
    json.push(b']');
    Ok(build_json_response(permit.hold_until_sent(json)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LearnParams {
    label: String,
    index: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ForgetParams {
    index: Option<usize>,
}

async fn learn_message(
    State(state): State<Arc<AppState>>,
    QueryParams(LearnParams { label, index }): QueryParams<LearnParams>,
    upload: Upload,
) -> Result<Json<Value>, ApiError> {
    let label = label.parse::<Label>().map_err(|error| ApiError::BadRequest(error.to_string()))?;
    update_profile(state, upload, index, move |detector, _, mail| detector.learn(label, [mail]))
        .await
}

async fn forget_message(
    State(state): State<Arc<AppState>>,
    QueryParams(ForgetParams { index }): QueryParams<ForgetParams>,
    upload: Upload,
) -> Result<Json<Value>, ApiError> {
    update_profile(state, upload, index, |_, profile, mail| profile.forget([mail])).await
}

/// Parses the message on the scoring pool. `update` blocks on the profile's lock and on the disk,
/// so it runs on a blocking thread.
async fn update_profile(
    state: Arc<AppState>,
    Upload { body, permit }: Upload,
    index: Option<usize>,
    update: impl FnOnce(&Detector, &Profile, Mail) -> Result<Vec<Change>, phishcheck::Error>
    + Send
    + 'static,
) -> Result<Json<Value>, ApiError> {
    let request_permit = state.quotas.requests.try_acquire(1)?;
    get_writable_profile(&state)?;
    let mail = state
        .jobs
        .run(move |_| Ok(body.into_message(DEFAULT_SOURCE, index)?.content.parse()))
        .await?;
    let span = Span::current();
    let task = tokio::task::spawn_blocking(move || {
        let _guards = (request_permit, permit, span.enter());
        let profile = get_writable_profile(&state)?;
        let changes = mail.and_then(|mail| update(&state.detector, profile, mail));
        let changes = changes.inspect_err(logging::log_detector_error);
        let record = Record::new(DEFAULT_SOURCE, index.unwrap_or(0), changes);
        match ApiError::extract_outcome(record)?[..] {
            [change] if change != Change::NoWords => Ok(Json(json!({ "change": change }))),
            _ => Err(ApiError::Unprocessable("the message has no words to identify it".to_owned())),
        }
    });
    task.await.map_err(|_| ApiError::from_panic())?
}

/// Anonymous clients of a public demo must not modify a profile.
fn get_writable_profile(state: &AppState) -> Result<&Profile, ApiError> {
    let profile = state.detector.profile().filter(|_| !state.access.is_public());
    profile.ok_or(ApiError::CorrectionsDisabled)
}

async fn get_model_info(State(state): State<Arc<AppState>>) -> Json<Value> {
    let AppState { detector, access, limits, .. } = &*state;
    Json(json!({
        "model": detector.model(),
        "version": env!("CARGO_PKG_VERSION"),
        "classes": Class::ALL,
        "threshold": detector.threshold(),
        "corrections": get_writable_profile(&state).is_ok(),
        "public": access.is_public(),
        "limits": {
            "file_bytes": limits.file_bytes,
            "json_bytes": limits.json_bytes,
            "batch_messages": limits.batch_messages,
        },
    }))
}
