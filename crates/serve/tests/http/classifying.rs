use phishcheck::{Mail, Record};

use super::*;

fn serialize_record(source: &str, index: usize, mail: &Mail) -> String {
    serde_json::to_string(&Record::new(source, index, DETECTOR.assess(mail))).unwrap()
}

fn parse_mail(raw: &str) -> Mail {
    Mail::parse(raw.as_bytes()).unwrap()
}

#[tokio::test]
async fn the_record_is_the_librarys_byte_for_byte() {
    let router = create_app().router();
    let raw = post_mail("/v1/classify?source=a%20b.eml", FORWARD).send(&router).await;
    assert_eq!(raw.text, serialize_record("a b.eml", 0, &parse_mail(FORWARD)));

    let (subject, body) = ("Café 🎣", "See http://a.example/ now");
    let text = post_json("/v1/classify", json!({ "subject": subject, "body": body }));
    assert_eq!(
        text.send(&router).await.text,
        serialize_record("request", 0, &Mail::from_text(subject, body))
    );

    let explained = Record::new("request", 0, DETECTOR.explain(&parse_mail(PHISHING)));
    let response = post_mail("/v1/classify?explain=True", PHISHING).send(&router).await;
    assert_eq!(response.text, serde_json::to_string(&explained).unwrap());
}

#[tokio::test]
async fn bodies_as_windows_saves_them_give_the_same_record() {
    let router = create_app().router();
    let utf16 = format!("\u{feff}{}", LEGITIMATE.replace('\n', "\r\n"));
    let utf16: Vec<_> = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let response = post("/v1/classify", "application/octet-stream", utf16).send(&router).await;
    assert_eq!(response.text, serialize_record("request", 0, &parse_mail(LEGITIMATE)));

    let json_with_bom = "\u{feff}{\"subject\": null, \"body\": \"Hello\"}\r\n";
    let response =
        post("/v1/classify", "Application/JSON; charset=UTF-8", json_with_bom).send(&router).await;
    assert_eq!(response.text, serialize_record("request", 0, &Mail::from_text("", "Hello")));
}

#[tokio::test]
async fn a_batch_keeps_the_order_of_results_and_failures() {
    let router = create_app().router();
    let subject = |index| if index == 3 { " ".to_owned() } else { format!("Number {index}") };
    let list = (0..20).map(|index| json!({ "subject": subject(index) })).collect();
    let records = post_json("/v1/classify/batch", list).send(&router).await.expect_json(200);
    assert_eq!(records.as_array().unwrap().len(), 20);
    for index in (0..20).filter(|&index| index != 3) {
        assert_eq!(records[index]["index"], index);
        assert_eq!(records[index]["subject"], subject(index));
    }
    assert_eq!(
        records[3],
        json!({ "source": "request", "index": 3, "error": "request#3 is empty" })
    );
    assert_eq!(
        post_json("/v1/classify/batch", json!([])).send(&router).await.expect_json(200),
        json!([])
    );
}

#[tokio::test]
async fn a_mailbox_is_a_batch_and_an_index_picks_from_it() {
    let (router, mbox) = (create_app().router(), build_mbox(&[PHISHING, LEGITIMATE]));
    let expected = [
        serialize_record("request", 0, &parse_mail(PHISHING)),
        serialize_record("request", 1, &parse_mail(LEGITIMATE)),
    ];
    let all = post("/v1/classify/batch", "application/mbox", mbox.clone()).send(&router).await;
    assert_eq!(all.text, format!("[{}]", expected.join(",")));
    assert_eq!(post_mail("/v1/classify?index=1", &mbox).send(&router).await.text, expected[1]);
    post_mail("/v1/classify?index=2", &mbox).send(&router).await.assert_error(422, "index 2");
    post_mail("/v1/classify", &mbox).send(&router).await.assert_error(422, "v1/classify/batch");
}

#[tokio::test]
async fn details_pair_each_links_text_with_its_target() {
    let record = post_mail("/v1/classify?details", PHISHING)
        .send(&create_app().router())
        .await
        .expect_json(200);
    let details = &record["details"];
    let link = json!({
        "text": "https://files.larkfield.example/payroll",
        "target": "http://signin.account-check.test/larkfield",
    });
    assert_eq!(details["links"], json!([link]));
    assert_eq!(details["sender"]["name"], "Larkfield Document Centre");
    assert_eq!(details["reply_to"]["address"], "desk@account-check.test");
}

#[tokio::test]
async fn details_of_a_forward_are_those_of_the_message_inside() {
    let record = post_mail("/v1/classify?details=1", FORWARD)
        .send(&create_app().router())
        .await
        .expect_json(200);
    assert_eq!(record["details"]["sender"]["address"], "accounts@thornby-billing.test");
}
