//! Another tool with the page and API under its own path: `cargo run -p phishcheck-serve --example mount`.

use axum::{Router, response::Html, routing::get};
use phishcheck::Detector;
use phishcheck_serve::App;
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    // Behind the tool's own login and host name, add `.access(Access::Hosts(..))`.
    let checker = App::new(Detector::builtin()?).router();
    let tool = Router::new()
        .route("/", get(Html(r#"<h1>Help desk</h1> <a href="/tools/mail">Check a mail</a>"#)))
        .nest_service("/tools/mail", checker);

    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("Listening on http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, tool).await?)
}
