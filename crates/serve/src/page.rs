//! The page's static files, embedded in the binary.

use std::sync::Arc;

use axum::{
    Router, extract::OriginalUri, http::header::CONTENT_TYPE, response::Html, routing::get,
};

use crate::app::AppState;

macro_rules! files {
    ($($content_type:literal: $($name:literal),+;)+) => {
        [$($((concat!("/page/", $name), $content_type, include_str!(concat!("../page/", $name)))),+),+]
    };
}

pub(crate) fn build_routes() -> Router<Arc<AppState>> {
    let files = files! {
        "text/css; charset=utf-8": "theme.css", "layout.css", "list.css", "result.css";
        "text/javascript; charset=utf-8":
            "main.js", "api.js", "batch.js", "dom.js", "facts.js", "highlights.js", "list.js",
            "paste.js", "result.js", "text.js", "ticket.js", "token.js", "view.js";
        "image/svg+xml": "icon.svg";
        "text/plain; charset=utf-8":
            "examples/shared-file.eml", "examples/new-bank-details.eml", "examples/offer.eml",
            "examples/colleague.eml";
    };
    files.into_iter().fold(
        Router::new().route("/", get(serve_index)),
        |router, (path, content_type, text)| {
            router.route(path, get(([(CONTENT_TYPE, content_type)], text)))
        },
    )
}

/// The page's URLs are relative. At `/mail`, with no trailing slash, they would resolve without the
/// last path segment, so that segment is inserted into them.
async fn serve_index(OriginalUri(uri): OriginalUri) -> Html<String> {
    let page = include_str!("../page/index.html");
    Html(match uri.path().rsplit('/').next() {
        None | Some("") => page.to_owned(),
        Some(segment) => {
            let segment = segment.replace('&', "&amp;").replace('"', "&quot;");
            page.replace("=\"./", &format!("=\"./{segment}/"))
        }
    })
}
