//! What `serve` writes to standard error.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
};

use crate::{PHISHING, TestDirectory};

/// Sends one request to a server with a valid profile, and one after corrupting the profile.
/// Returns the server's standard error.
fn capture_server_log(level: Option<&str>) -> String {
    let directory = TestDirectory::new();
    assert_eq!(directory.run("profile acme --domain acme.example").status, 0);
    let mut command = directory.build_command("serve --listen 0 --profile acme --threads 1");
    let mut server = command.envs(level.map(|level| ("PHISHCHECK_LOG", level))).spawn().unwrap();
    let mut banner = String::new();
    BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut banner).unwrap();
    let send_request = || -> std::io::Result<String> {
        let mut stream = TcpStream::connect(banner.trim().rsplit('/').next().unwrap_or_default())?;
        write!(
            stream,
            "POST /v1/classify?source=desk@outside.example HTTP/1.1\r\nHost: localhost\r\n\
             Connection: close\r\nContent-Type: message/rfc822\r\nContent-Length: {}\r\n\r\n{PHISHING}",
            PHISHING.len()
        )?;
        let mut response = String::new();
        stream.read_to_string(&mut response).map(|_| response)
    };
    let valid_response = send_request();
    directory.write("acme/profile.json", "{");
    let corrupt_response = send_request();
    server.kill().unwrap();
    let log = String::from_utf8(server.wait_with_output().unwrap().stderr).unwrap();
    assert!(valid_response.unwrap().starts_with("HTTP/1.1 200"));
    assert!(corrupt_response.unwrap().starts_with("HTTP/1.1 500"));
    log
}

#[test]
fn by_default_only_the_500_is_logged_with_its_route_and_cause() {
    let log = capture_server_log(None);
    assert_eq!(log.lines().count(), 1, "{log}");
    for expected in ["ERROR", "POST", "/v1/classify", "profile", "acme"] {
        assert!(log.contains(expected), "{expected} in {log}");
    }
}

#[test]
fn no_level_logs_message_text_or_an_address() {
    let log = capture_server_log(Some("trace"));
    assert!(log.contains("status=200") && log.contains("status=500"), "{log}");
    for private in ["outside.example", "suspended", "verify.example"] {
        assert!(!log.contains(private), "{private} in {log}");
    }
}

#[test]
fn an_invalid_level_is_an_error() {
    let directory = TestDirectory::new();
    let output = directory.build_command("read -").env("PHISHCHECK_LOG", "loud").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr).unwrap().contains("\"loud\" for PHISHCHECK_LOG"));
}
