//! The server on a loopback port of its own.

use std::{net::SocketAddr, time::Duration};

use phishcheck_serve::Error;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    sync::oneshot,
    task::JoinHandle,
    time::timeout,
};

use super::*;

const HEALTH_REQUEST: &str = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n";
/// Only a hang reaches this.
const HANG_TIMEOUT: Duration = Duration::from_secs(30);

async fn start_server(app: App) -> (SocketAddr, oneshot::Sender<()>, JoinHandle<()>) {
    let server = app.bind("127.0.0.1:0".parse().unwrap()).await.unwrap();
    let (stop, stopped) = oneshot::channel();
    (server.address(), stop, tokio::spawn(server.run(async { stopped.await.unwrap_or(()) })))
}

async fn connect_and_send(address: SocketAddr, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(text.as_bytes()).await.unwrap();
    stream
}

/// Returns once the server has begun the request and waits for its body.
async fn begin_upload(address: SocketAddr, length: usize) -> TcpStream {
    let mut stream =
        connect_and_send(address, &build_request_head(length, "Expect: 100-continue\r\n")).await;
    let mut interim = [0; 25];
    stream.read_exact(&mut interim).await.unwrap();
    assert_eq!(&interim, b"HTTP/1.1 100 Continue\r\n\r\n");
    stream
}

fn build_request_head(length: usize, extra_headers: &str) -> String {
    format!(
        "POST /v1/classify HTTP/1.1\r\nHost: localhost\r\nContent-Type: message/rfc822\r\n\
         Content-Length: {length}\r\n{extra_headers}\r\n"
    )
}

async fn read_until_closed(mut stream: TcpStream) -> String {
    let mut text = String::new();
    timeout(HANG_TIMEOUT, stream.read_to_string(&mut text)).await.unwrap().unwrap();
    text
}

#[tokio::test]
async fn stopping_closes_the_port_and_lets_a_running_request_finish() {
    let (address, stop, server) = start_server(create_app()).await;
    let idle = connect_and_send(address, "").await;
    let mut running = begin_upload(address, PHISHING.len()).await;
    stop.send(()).unwrap();
    assert_eq!(read_until_closed(idle).await, "");
    assert!(TcpStream::connect(address).await.is_err());
    assert!(!server.is_finished());
    running.write_all(PHISHING.as_bytes()).await.unwrap();
    assert!(read_until_closed(running).await.contains("\"verdict\""));
    timeout(HANG_TIMEOUT, server).await.unwrap().unwrap();
}

#[tokio::test]
async fn incomplete_headers_time_out() {
    let (address, _stop, _) =
        start_server(create_limited_app(|limits| limits.idle_timeout = Duration::from_millis(50)))
            .await;
    assert_eq!(
        read_until_closed(connect_and_send(address, "GET / HTTP/1.1\r\nHost: loc").await).await,
        ""
    );
}

#[tokio::test]
async fn a_stalled_write_times_out() {
    let (address, _stop, _) =
        start_server(create_limited_app(|limits| limits.idle_timeout = Duration::from_millis(200)))
            .await;
    let mut stalled_client = TcpStream::connect(address).await.unwrap();
    let requests = "GET /openapi.json HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(100);
    let flood = async { while stalled_client.write_all(requests.as_bytes()).await.is_ok() {} };
    timeout(HANG_TIMEOUT, flood).await.expect("the server hangs up");
}

#[tokio::test]
async fn connections_over_the_limit_get_a_503_or_the_health_check() {
    let (address, _stop, _) =
        start_server(create_limited_app(|limits| limits.connections = 1)).await;
    let _first = begin_upload(address, 1).await;
    let health = read_until_closed(connect_and_send(address, HEALTH_REQUEST).await).await;
    assert!(health.starts_with("HTTP/1.1 200"), "{health}");
    let request = build_request_head(5, "") + "Hello";
    let response = read_until_closed(connect_and_send(address, &request).await).await;
    assert!(response.starts_with("HTTP/1.1 503") && response.contains("{\"error\":"), "{response}");
}

#[tokio::test]
async fn slow_uploads_hold_no_request_permit() {
    let (address, _stop, _) = start_server(create_limited_app(|limits| {
        (limits.requests, limits.buffered_bytes) = (1, 99)
    }))
    .await;
    let _slow = (begin_upload(address, 99).await, begin_upload(address, 99).await);
    let quick =
        connect_and_send(address, &(build_request_head(5, "Connection: close\r\n") + "Hello"))
            .await;
    assert!(read_until_closed(quick).await.starts_with("HTTP/1.1 200"));
}

#[tokio::test]
async fn a_client_that_is_still_sending_receives_the_413() {
    let (address, _stop, _) =
        start_server(create_limited_app(|limits| limits.file_bytes = 10)).await;
    let length = 16 << 20;
    let stream =
        connect_and_send(address, &(build_request_head(length, "") + &"a".repeat(length))).await;
    assert!(read_until_closed(stream).await.starts_with("HTTP/1.1 413"));
}

#[tokio::test]
async fn binding_an_exposed_or_used_address_fails() {
    let exposed = create_app().bind("0.0.0.0:0".parse().unwrap()).await;
    assert!(matches!(exposed, Err(Error::Exposed(_))));
    let (address, _stop, _) = start_server(create_app()).await;
    assert!(matches!(create_app().bind(address).await, Err(Error::Listen { .. })));
}

#[tokio::test]
async fn a_disconnect_cancels_the_request_while_its_job_waits() {
    let detector = Detector::options().threads(1).build().unwrap();
    let (_unblock_sender, unblock) = std::sync::mpsc::channel::<()>();
    detector.spawn(move || unblock.recv().unwrap_or(()));
    let mut limits = Limits::default();
    limits.requests = 1;
    let (address, _stop, _) = start_server(App::new(detector).limits(limits)).await;
    // Without a profile this needs no scoring thread: it gets 403, or 503 if no permit is free.
    let probe = build_request_head(0, "Connection: close\r\n").replace("classify", "forget");
    let wait_for_status = async |status: &str| {
        while !read_until_closed(connect_and_send(address, &probe).await).await.contains(status) {}
    };
    let client = connect_and_send(address, &(build_request_head(5, "") + "Hello")).await;
    timeout(HANG_TIMEOUT, wait_for_status("HTTP/1.1 503")).await.unwrap();
    drop(client);
    timeout(HANG_TIMEOUT, wait_for_status("HTTP/1.1 403")).await.unwrap();
}
