//! The app as its clients see it. Nothing here depends on the model's scores.

mod access;
mod archives;
mod classifying;
mod connections;
mod corrections;
mod errors;
mod gradio;
mod openapi;
mod page;

use std::sync::{Arc, LazyLock};

use axum::{
    Router,
    body::{Body, to_bytes},
    http::{HeaderMap, HeaderName, Request},
};
use phishcheck::{Detector, Profile};
use phishcheck_serve::{App, Limits};
use serde_json::{Value, json};
use tempfile::TempDir;
use tower::ServiceExt;

const PHISHING: &str = include_str!("../../page/examples/shared-file.eml");
const FORWARD: &str = include_str!("../../page/examples/new-bank-details.eml");
const LEGITIMATE: &str = include_str!("../../page/examples/colleague.eml");

static DETECTOR: LazyLock<Arc<Detector>> = LazyLock::new(|| Detector::builtin().unwrap().into());

fn create_app() -> App {
    App::new(Arc::clone(&DETECTOR))
}

fn create_limited_app(change: impl FnOnce(&mut Limits)) -> App {
    let mut limits = Limits::default();
    change(&mut limits);
    create_app().limits(limits)
}

fn create_app_with_profile() -> (App, TempDir) {
    let directory = tempfile::tempdir().unwrap();
    let detector = Detector::options().profile(Profile::open(&directory).unwrap()).build();
    (App::new(detector.unwrap()), directory)
}

fn build_mbox(messages: &[&str]) -> String {
    messages
        .iter()
        .map(|mail| format!("From a@b.example Mon Jan  5 10:00:00 2026\n{mail}\n"))
        .collect()
}

struct TestRequest(Request<Body>);

struct TestResponse {
    status: u16,
    headers: HeaderMap,
    text: String,
}

fn get(path: &str) -> TestRequest {
    TestRequest(Request::get(path).body(Body::empty()).unwrap())
        .with_header("host", "127.0.0.1:7860")
}

fn post(path: &str, content_type: &str, body: impl Into<Body>) -> TestRequest {
    let request = TestRequest(Request::post(path).body(body.into()).unwrap());
    request.with_header("host", "127.0.0.1:7860").with_header("content-type", content_type)
}

fn post_mail(path: &str, mail: impl AsRef<[u8]>) -> TestRequest {
    post(path, "message/rfc822", mail.as_ref().to_vec())
}

fn post_json(path: &str, json: Value) -> TestRequest {
    post(path, "application/json", json.to_string())
}

fn post_short_message() -> TestRequest {
    post_json("/v1/classify", json!({ "subject": "Hello" }))
}

impl TestRequest {
    fn with_header(mut self, name: &'static str, value: &str) -> Self {
        self.0.headers_mut().insert(HeaderName::from_static(name), value.parse().unwrap());
        self
    }

    async fn send(self, router: &Router) -> TestResponse {
        let (head, body) = router.clone().oneshot(self.0).await.unwrap().into_parts();
        let text = String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
        TestResponse { status: head.status.as_u16(), headers: head.headers, text }
    }
}

impl TestResponse {
    fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    #[track_caller]
    fn expect_json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        assert_eq!(self.header("content-type"), "application/json");
        serde_json::from_str(&self.text).unwrap()
    }

    #[track_caller]
    fn assert_error(&self, status: u16, cause: &str) {
        assert!(
            self.expect_json(status)["error"].as_str().unwrap().contains(cause),
            "{}",
            self.text
        );
    }
}
