use phishcheck_serve::Access;

use super::*;

const TOKEN: &str = "a-token-for-the-tests";

fn create_token_access() -> Access {
    Access::Token(TOKEN.parse().unwrap())
}

#[tokio::test]
async fn only_loopback_hosts_are_allowed_by_default() {
    let router = create_app().router();
    for host in ["localhost", "LOCALHOST:80", "127.0.0.1:7860", "[::1]:7860"] {
        get("/v1/model").with_header("host", host).send(&router).await.expect_json(200);
    }
    for host in ["rebound.example:7860", "localhost.example", "127.0.0.1.example", "192.0.2.1", ""]
    {
        let rebound = post_short_message()
            .with_header("host", host)
            .with_header("origin", &format!("http://{host}"));
        let response = rebound.with_header("sec-fetch-site", "same-origin").send(&router).await;
        response.assert_error(403, "host name");
        get("/").with_header("host", host).send(&router).await.assert_error(403, "host name");
    }
}

#[tokio::test]
async fn a_mounting_tool_can_name_its_hosts() {
    let router = create_app().access(Access::Hosts(vec!["desk.example".to_owned()])).router();
    get("/v1/model").with_header("host", "Desk.example:8443").send(&router).await.expect_json(200);
    get("/v1/model").with_header("host", "other.example").send(&router).await.expect_json(403);
}

#[tokio::test]
async fn cross_origin_requests_are_rejected_in_every_access_mode() {
    for access in [Access::Local, create_token_access(), Access::Public] {
        let router = create_app().access(access).router();
        let request =
            || post_short_message().with_header("authorization", &format!("Bearer {TOKEN}"));
        request().send(&router).await.expect_json(200);
        request()
            .with_header("origin", "http://127.0.0.1:7860")
            .send(&router)
            .await
            .expect_json(200);
        for origin in ["https://other.example", "http://127.0.0.1:8000", "null"] {
            let response = request().with_header("origin", origin).send(&router).await;
            response.assert_error(403, "cross-origin");
            assert!(!response.headers.contains_key("access-control-allow-origin"));
            get("/config").with_header("origin", origin).send(&router).await.expect_json(403);
        }
        for site in ["cross-site", "same-site"] {
            request().with_header("sec-fetch-site", site).send(&router).await.expect_json(403);
        }
        let followed_link = get("/").with_header("sec-fetch-site", "cross-site");
        assert_eq!(followed_link.send(&router).await.status, 200);
    }
}

#[tokio::test]
async fn a_token_guards_everything_but_the_page_and_the_health_check() {
    let router = create_app().access(create_token_access()).router();
    let posts =
        ["/v1/classify", "/v1/classify/batch", "/v1/learn", "/v1/forget", "/gradio_api/queue/join"];
    let gets = ["/v1/model", "/config", "/gradio_api/queue/data", "/gradio_api/heartbeat/a"];
    for request in posts.map(|path| post_mail(path, PHISHING)).into_iter().chain(gets.map(get)) {
        let response = request.send(&router).await;
        response.assert_error(401, "token");
        assert_eq!(response.header("www-authenticate"), "Bearer");
    }
    for wrong in ["Bearer", &format!("Bearer {TOKEN}x"), &format!("Basic {TOKEN}")] {
        get("/v1/model").with_header("authorization", wrong).send(&router).await.expect_json(401);
    }
    for name in ["authorization", "x-hf-authorization"] {
        let request = get("/v1/model").with_header("host", "desk.example");
        request.with_header(name, &format!("bearer {TOKEN}")).send(&router).await.expect_json(200);
    }
    for path in ["/", "/page/main.js", "/healthz", "/openapi.json"] {
        assert_eq!(get(path).send(&router).await.status, 200, "{path}");
    }
}

#[tokio::test]
async fn only_a_public_demo_may_be_framed() {
    for (access, ancestors) in
        [(Access::Local, "'none'"), (create_token_access(), "'none'"), (Access::Public, "*")]
    {
        let router = create_app().access(access).router();
        for path in ["/", "/v1/model", "/missing"] {
            let response = get(path).send(&router).await;
            let policy = response.header("content-security-policy");
            assert!(policy.starts_with("default-src 'none';") && !policy.contains("unsafe"));
            assert!(policy.ends_with(&format!("frame-ancestors {ancestors}")));
            assert_eq!(response.header("cache-control"), "no-store");
            assert_eq!(response.header("x-content-type-options"), "nosniff");
        }
    }
}

#[tokio::test]
async fn a_public_demo_works_behind_a_tls_proxy() {
    let router = create_app().access(Access::Public).router();
    let from_page = || post_short_message().with_header("origin", "https://demo.example");
    from_page().with_header("host", "demo.example").send(&router).await.expect_json(200);
    let rewritten = from_page().with_header("host", "backend.internal:7860");
    rewritten.with_header("sec-fetch-site", "same-origin").send(&router).await.expect_json(200);
}
