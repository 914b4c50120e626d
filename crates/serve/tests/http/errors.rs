use std::{io, time::Duration};

use futures_util::{StreamExt, stream};
use phishcheck::Limit;

use super::*;

/// A body of unknown length that sends `chunk` after each pause.
fn post_slow_body(chunk: &'static str, pause: Duration) -> TestRequest {
    let chunks = stream::repeat(()).then(move |()| async move {
        tokio::time::sleep(pause).await;
        io::Result::Ok(chunk)
    });
    post("/v1/classify", "message/rfc822", Body::from_stream(chunks))
}

#[tokio::test]
async fn each_invalid_request_gets_its_status_and_cause_in_json() {
    let router = create_app().router();
    let json = |text: &'static str| post("/v1/classify", "application/json", text);
    let cases = [
        (json("{\"subject\": "), 400, "not JSON"),
        (json(""), 400, "not JSON"),
        (json("{\"subject\": 7}"), 422, "expected a string"),
        (json("{\"subject\": \"a\", \"text\": \"b\"}"), 422, "unknown field `text`"),
        (json("{}"), 422, "request is empty"),
        (post_json("/v1/classify/batch", json!({ "body": "a" })), 422, "expected a sequence"),
        (post_json("/v1/classify/batch?index=0", json!([])), 400, "no index"),
        (post_mail("/v1/classify", ""), 422, "request is empty"),
        (post_mail("/v1/classify", b"\x89PNG\0\0\0"), 422, "binary data"),
        (post_mail("/v1/classify", PHISHING).with_header("content-encoding", "gzip"), 415, "gzip"),
        (post("/v1/classify", "text/plain", PHISHING), 415, "Content-Type"),
        (post("/v1/classify", "application/x-www-form-urlencoded", "{}"), 415, "Content-Type"),
        (post_mail("/v1/classify?explain=maybe", PHISHING), 400, "true or false"),
        (post_mail("/v1/classify?explian=true", PHISHING), 400, "explian"),
        (get("/gradio_api/queue/data"), 400, "session_hash"),
        (get("/v1/classify"), 405, "method"),
        (post_mail("/", PHISHING), 405, "method"),
        (get("/page/../Cargo.toml"), 404, "no route"),
    ];
    for (request, status, cause) in cases {
        request.send(&router).await.assert_error(status, cause);
    }
}

#[tokio::test]
async fn size_limits_are_inclusive() {
    let router = create_limited_app(|limits| {
        (limits.file_bytes, limits.json_bytes, limits.batch_messages) = (200, 30, 2);
    })
    .router();
    post_mail("/v1/classify", "a".repeat(200)).send(&router).await.expect_json(200);
    post_mail("/v1/classify", "a".repeat(201)).send(&router).await.assert_error(413, "200 bytes");
    post_slow_body("endless ", Duration::ZERO).send(&router).await.assert_error(413, "200 bytes");
    let long = post_json("/v1/classify", json!({ "body": "a".repeat(30) }));
    long.send(&router).await.assert_error(413, "30 bytes");

    for (count, status) in [(2, 200), (3, 413)] {
        let list = post_json("/v1/classify/batch", vec![json!({}); count].into());
        list.send(&router).await.expect_json(status);
        let messages = build_mbox(&vec!["Subject: a\n"; count]);
        post_mail("/v1/classify/batch", messages).send(&router).await.expect_json(status);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stalled_or_slow_body_times_out() {
    let (router, limits) = (create_app().router(), Limits::default());
    for (pause, timeout) in [(11, limits.idle_timeout), (9, limits.deadline)] {
        let started = tokio::time::Instant::now();
        post_slow_body("a", Duration::from_secs(pause))
            .send(&router)
            .await
            .assert_error(408, &format!("after {timeout:?}"));
        assert_eq!(started.elapsed().as_secs(), timeout.as_secs());
    }
}

#[tokio::test]
async fn overload_returns_503_except_for_the_health_check() {
    let router = create_limited_app(|limits| (limits.requests, limits.batches) = (0, 0)).router();
    let join = json!({ "data": ["a", "b"], "session_hash": "s" });
    for request in [
        post_short_message(),
        post_mail("/v1/classify/batch", PHISHING),
        post_mail("/v1/learn?label=spam", PHISHING),
        post_json("/gradio_api/queue/join", join),
    ] {
        let response = request.send(&router).await;
        response.assert_error(503, "busy");
        assert_eq!(response.header("retry-after"), "1");
    }
    assert_eq!(get("/healthz").send(&router).await.expect_json(200)["status"], "ok");
}

#[tokio::test]
async fn permits_are_released_after_a_response_and_after_an_error() {
    let router =
        create_limited_app(|limits| (limits.requests, limits.buffered_bytes) = (1, 30)).router();
    for _ in 0..3 {
        post_short_message().send(&router).await.expect_json(200);
        post_mail("/v1/classify", [0; 30]).send(&router).await.expect_json(422);
    }
    let unsent = router.clone().oneshot(post_short_message().0).await.unwrap();
    post_short_message().send(&router).await.assert_error(503, "busy");
    drop(unsent);
    post_short_message().send(&router).await.expect_json(200);
}

#[tokio::test]
async fn json_and_raw_requests_reject_the_same_text() {
    let router = create_app().router();
    let text = "\u{fdfa}".repeat(Limit::TextExpansion.maximum() / 16);
    let raw = post_mail("/v1/classify", &text).send(&router).await;
    raw.assert_error(422, &Limit::TextExpansion.to_string());
    let json = post_json("/v1/classify", json!({ "body": text })).send(&router).await;
    assert_eq!((json.status, json.text), (raw.status, raw.text));
}

/// Each layer costs a model run, so 16,000 layers in 350 KB would occupy a thread for seconds.
#[tokio::test]
async fn small_requests_with_thousands_of_layers_are_rejected_before_scoring() {
    let router = create_app().router();
    let inline_layers = "From: a@b.test\nTo: c@d.test\nSubject: x\n\nHi\n\n".repeat(15);
    let part = format!("--b\nContent-Type: message/rfc822\n\nSubject: y\n\nHi\n\n{inline_layers}");
    let message = format!(
        "Subject: z\nContent-Type: multipart/mixed; boundary=b\n\n{}--b--\n",
        part.repeat(1000)
    );
    let send_layers = || post_mail("/v1/classify", &message).send(&router);
    let (first, second, short) =
        tokio::join!(send_layers(), send_layers(), post_short_message().send(&router));
    for response in [first, second] {
        response.assert_error(422, &Limit::Layers.to_string());
    }
    short.expect_json(200);
}
