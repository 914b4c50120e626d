//! What needs no browser. `tests/web` drives one.

use std::fs;

use super::*;

#[tokio::test]
async fn every_file_of_the_page_is_served() {
    let router = create_app().router();
    for directory in ["page", "page/examples"] {
        for file in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
            let name = file.file_name().unwrap().to_str().unwrap();
            let path =
                if name == "index.html" { "/".to_owned() } else { format!("/{directory}/{name}") };
            if file.is_file() {
                assert_eq!(get(&path).send(&router).await.text, fs::read_to_string(file).unwrap());
            }
        }
    }
}

#[tokio::test]
async fn relative_urls_resolve_under_any_mount_path() {
    let parent_router = Router::new()
        .nest_service("/tools/mail", create_app().router())
        .nest("/nested", create_app().router())
        .nest("/clients/{name}", create_app().router());
    for path in ["/tools/mail", "/tools/mail/", "/nested", "/clients/acme"] {
        let page = get(path).send(&parent_router).await.text;
        let directory = path.rsplit_once('/').unwrap().0;
        let urls: Vec<_> = page.split("=\"./").skip(1).collect();
        assert!(urls.len() > 3, "{path}");
        for url in urls.into_iter().map(|rest| rest.split_once('"').unwrap().0) {
            assert_eq!(
                get(&format!("{directory}/{url}")).send(&parent_router).await.status,
                200,
                "{url}"
            );
        }
    }
    post_mail("/tools/mail/v1/classify", PHISHING).send(&parent_router).await.expect_json(200);
    assert!(
        get("/clients/a\"b&c").send(&parent_router).await.text.contains("\"./a&quot;b&amp;c/page/")
    );
}
