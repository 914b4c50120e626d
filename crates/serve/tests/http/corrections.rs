use phishcheck_serve::Access;

use super::*;

#[tokio::test]
async fn a_correction_changes_the_verdict_until_it_is_forgotten() {
    let (app, _directory) = create_app_with_profile();
    let (router, mbox) = (app.router(), build_mbox(&[PHISHING, LEGITIMATE]));
    assert_eq!(get("/v1/model").send(&router).await.expect_json(200)["corrections"], true);
    let classify =
        async || post_mail("/v1/classify", LEGITIMATE).send(&router).await.expect_json(200);
    let before = classify().await;
    for (label, change) in
        [("spam", "added"), ("legitimate", "relabelled"), ("legitimate", "unchanged")]
    {
        let learn = post_mail(&format!("/v1/learn?label={label}&index=1"), &mbox);
        assert_eq!(learn.send(&router).await.expect_json(200)["change"], change);
        assert_eq!(classify().await["verdict"], label);
    }
    assert_eq!(
        post_mail("/v1/forget", LEGITIMATE).send(&router).await.expect_json(200)["change"],
        "removed"
    );
    assert_eq!(classify().await, before);

    post_mail("/v1/learn?label=junk", PHISHING)
        .send(&router)
        .await
        .assert_error(400, "not a label");
    post_mail("/v1/learn", PHISHING).send(&router).await.assert_error(400, "label");
    post_mail("/v1/learn?label=spam", "?!").send(&router).await.assert_error(422, "no words");
}

#[tokio::test]
async fn corrections_are_disabled_without_a_profile_or_in_a_public_demo() {
    let (writable_app, directory) = create_app_with_profile();
    for router in [create_app().router(), writable_app.access(Access::Public).router()] {
        assert_eq!(get("/v1/model").send(&router).await.expect_json(200)["corrections"], false);
        for path in ["/v1/learn?label=spam", "/v1/forget"] {
            post_mail(path, PHISHING)
                .send(&router)
                .await
                .assert_error(403, "corrections are disabled");
        }
    }
    assert_eq!(directory.path().read_dir().unwrap().count(), 0);
}
