//! The protocol by hand. `tests/web` runs the real client.

use super::*;

async fn predict(subject: &str, body: &str) -> Value {
    let router = create_app().router();
    let request = json!({ "data": [subject, body], "fn_index": 0, "session_hash": "s" });
    let joined = post_json("/gradio_api/queue/join", request).send(&router).await.expect_json(200);
    let stream = get("/gradio_api/queue/data?session_hash=s").send(&router).await;
    assert_eq!(stream.header("content-type"), "text/event-stream");
    let event = |text: &str| serde_json::from_str(text.strip_prefix("data: ").unwrap()).unwrap();
    let events: Vec<Value> = stream.text.split_terminator("\n\n").map(event).collect();
    let [completed, closed] = events.try_into().unwrap();
    assert_eq!([&completed["msg"], &closed["msg"]], ["process_completed", "close_stream"]);
    assert_eq!(completed["event_id"], joined["event_id"]);
    completed
}

#[tokio::test]
async fn the_tokens_concatenate_to_the_message_and_the_label_is_the_verdict() {
    let (subject, body) =
        ("Café 🎣 account", "Verify your password\n\nor lose your naïve mailbox.");
    let completed = predict(subject, body).await;
    let outputs = &completed["output"]["data"];
    let assessment = DETECTOR.assess(&phishcheck::Mail::from_text(subject, body)).unwrap();
    assert_eq!(outputs[0]["label"], assessment.verdict().name());
    let tokens = outputs[2].as_array().unwrap();
    let text: String = tokens.iter().map(|token| token["token"].as_str().unwrap()).collect();
    assert_eq!(text, format!("{subject}\n\n{body}"));
    let weights = tokens.iter().filter_map(|token| token["class_or_confidence"].as_f64());
    assert_eq!(weights.map(f64::abs).fold(0.0, f64::max), 1.0);
}

#[tokio::test]
async fn an_empty_mail_fails_as_an_event() {
    let completed = predict("", " ").await;
    assert_eq!(completed["success"], false);
    assert_eq!(completed["output"]["error"], "request is empty");
}

#[tokio::test(start_paused = true)]
async fn a_heartbeat_stays_open_for_a_while_and_then_ends() {
    let (router, started) = (create_app().router(), tokio::time::Instant::now());
    assert!(get("/gradio_api/heartbeat/s").send(&router).await.text.starts_with("data: ALIVE\n\n"));
    assert_eq!(started.elapsed().as_secs(), 5);
}
