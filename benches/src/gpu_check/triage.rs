//! Runs `scan` and one `serve` request with the built-in model on a GPU and on the CPU.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::{
    body::{Body, to_bytes},
    http::Request,
};
use phishcheck::{Detector, RawMessage};
use phishcheck_encoder_burn::DeviceChoice;
use phishcheck_serve::App;
use tower::ServiceExt;

use super::TriageErrors;

/// Model-written. They are ambiguous, so that the encoder runs and its error shows in the result.
const BODIES: [&str; 4] = [
    "Your invoice for March is ready. Please review it and confirm the payment.",
    "Are you free today? I need your help with something when you have a moment.",
    "A document was shared with you. Sign in to view it. The link is valid for seven days, after \
     which you will need to ask the owner for a new one. Thank you for using our service.",
    "We have updated our terms, and this week members save on all orders. See your account for more.",
];

pub(super) fn measure_errors(device: DeviceChoice) -> Result<TriageErrors> {
    let detector = Detector::options().device(device.name().parse()?).build()?;
    let (expected, actual) = (scan_messages(&Detector::builtin()?)?, scan_messages(&detector)?);
    let errors = actual.iter().zip(&expected).map(|(actual, expected)| (actual - expected).abs());
    Ok(TriageErrors {
        scan: errors.fold(0.0, f64::max),
        serve: (post_message(detector, build_message(BODIES[0]))? - expected[0]).abs(),
    })
}

fn build_message(body: &str) -> String {
    format!("From: ada@larkfield.example\nSubject: Update\n\n{body}\n")
}

fn scan_messages(detector: &Detector) -> Result<Vec<f64>> {
    let messages = BODIES.map(|body| RawMessage::new("sample", 0, build_message(body).into()));
    detector.scan(messages).map(|record| Ok(record.outcome?.unwanted())).collect()
}

fn post_message(detector: Detector, message: String) -> Result<f64> {
    let request = Request::post("/v1/classify")
        .header("host", "localhost")
        .header("content-type", "message/rfc822")
        .body(Body::from(message))?;
    tokio::runtime::Runtime::new()?.block_on(async {
        let response = App::new(Arc::new(detector)).router().oneshot(request).await?;
        ensure!(response.status().is_success(), "POST /v1/classify returned {}", response.status());
        let body = to_bytes(response.into_body(), usize::MAX).await?;
        let record: serde_json::Value = serde_json::from_slice(&body)?;
        record["unwanted"].as_f64().context("the response has no number in \"unwanted\"")
    })
}
