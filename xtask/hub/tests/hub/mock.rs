//! The part of the Hub's HTTP API that this program calls, in memory on a loopback port.

use std::{
    collections::BTreeMap,
    process::{Command, Output},
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::State,
    http::{HeaderMap, Method, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tokio::{net::TcpListener, runtime::Runtime};

pub const TOKEN: &str = "hf_mock_secret";
/// The only commit of every repository.
pub const REVISION: &str = "0123456789abcdef0123456789abcdef01234567";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Repository {
    pub private: bool,
    pub sdk: Option<String>,
    pub files: BTreeMap<String, Vec<u8>>,
    /// A file that is listed, but cannot be fetched.
    pub lost: Option<&'static str>,
}

impl Repository {
    pub fn holding(private: bool, files: &[(&str, &str)]) -> Self {
        let files = files.iter().map(|&(path, text)| (path.to_owned(), text.into())).collect();
        Self { private, files, ..Self::default() }
    }
}

/// By kind and name, as in `models/owner/name`.
type Repositories = BTreeMap<String, Repository>;

pub struct MockHub {
    endpoint: String,
    repositories: Arc<Mutex<Repositories>>,
    _runtime: Runtime,
}

impl MockHub {
    pub fn start() -> Self {
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let repositories = Arc::default();
        let router = Router::new().fallback(handle_request).with_state(Arc::clone(&repositories));
        runtime.spawn(axum::serve(listener, router).into_future());
        Self { endpoint, repositories, _runtime: runtime }
    }

    pub fn repositories(&self) -> MutexGuard<'_, Repositories> {
        self.repositories.lock().unwrap()
    }

    /// Runs the program against this mock, and returns what it printed.
    pub fn run(&self, token: &str, arguments: &[&str]) -> Result<String, String> {
        let Output { status, stdout, stderr } = Command::new(env!("CARGO_BIN_EXE_xtask-hub"))
            .args(["--endpoint", &self.endpoint])
            .args(arguments)
            .envs([("HF_TOKEN", token), ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")])
            .env("NO_PROXY", "127.0.0.1")
            .output()
            .unwrap();
        let printed = String::from_utf8([stdout, stderr].concat()).unwrap();
        assert!(token.is_empty() || !printed.contains(token), "{printed}");
        if status.success() { Ok(printed) } else { Err(printed) }
    }
}

async fn handle_request(
    State(repositories): State<Arc<Mutex<Repositories>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let offered = headers.get(header::AUTHORIZATION).map(|value| value.to_str().unwrap());
    let public_read = offered.is_none() && uri.path().contains("/datasets/");
    if !public_read && offered != Some(&format!("Bearer {TOKEN}")) {
        let error = json!({"error": format!("{} is not valid", offered.unwrap_or("nothing"))});
        return (StatusCode::UNAUTHORIZED, Json(error)).into_response();
    }
    let path: Vec<_> = uri.path().split('/').skip(1).collect();
    route(&mut repositories.lock().unwrap(), &method, &path, &body)
        .unwrap_or_else(|| StatusCode::NOT_FOUND.into_response())
}

fn route(all: &mut Repositories, method: &Method, path: &[&str], body: &[u8]) -> Option<Response> {
    let (kind, owner, name, revision, file) = match *path {
        ["api", "repos", "create"] => return Some(create(all, body)),
        ["api", kind, owner, name, ref rest @ ..] => {
            let repository = all.get_mut(&format!("{kind}/{owner}/{name}"))?;
            return call(repository, method, rest, body).map(|value| Json(value).into_response());
        }
        [kind, owner, name, "resolve", revision, ref file @ ..] => {
            (kind, owner, name, revision, file)
        }
        [owner, name, "resolve", revision, ref file @ ..] => {
            ("models", owner, name, revision, file)
        }
        _ => return None,
    };
    let (repository, file) = (all.get(&format!("{kind}/{owner}/{name}"))?, file.join("/"));
    let exists = ["main", REVISION].contains(&revision) && repository.lost != Some(&file);
    let content = repository.files.get(&file).filter(|_| exists)?;
    Some(([("etag", "\"1\""), ("x-repo-commit", REVISION)], content.clone()).into_response())
}

fn create(all: &mut Repositories, body: &[u8]) -> Response {
    let request: Value = serde_json::from_slice(body).unwrap();
    let [kind, owner, name] = ["type", "organization", "name"].map(|key| text(&request[key]));
    let id = format!("{kind}s/{owner}/{name}");
    if all.contains_key(&id) {
        return StatusCode::CONFLICT.into_response();
    }
    let mut repository = Repository::holding(request["private"] == true, &[(".gitattributes", "")]);
    repository.sdk = request["sdk"].as_str().map(str::to_owned);
    all.insert(id.clone(), repository);
    Json(json!({"url": id})).into_response()
}

fn call(repository: &mut Repository, method: &Method, path: &[&str], body: &[u8]) -> Option<Value> {
    let files = repository.files.iter();
    match (method.as_str(), path) {
        ("GET", ["revision", revision]) if !REVISION.starts_with(revision) => None,
        ("GET", [] | ["revision", _]) => {
            let siblings: Value = files.map(|(path, _)| json!({"rfilename": path})).collect();
            let private = repository.private;
            Some(json!({"id": "", "sha": REVISION, "private": private, "siblings": siblings}))
        }
        ("POST", ["preupload", "main"]) => Some(json!({"files": []})),
        ("POST", ["commit", "main"]) => {
            for line in serde_json::Deserializer::from_slice(body).into_iter::<Value>() {
                let line = line.unwrap();
                let value = &line["value"];
                if line["key"] == "file" {
                    let content = BASE64_STANDARD.decode(text(&value["content"])).unwrap();
                    repository.files.insert(text(&value["path"]).to_owned(), content);
                } else if line["key"] == "deletedFile" {
                    repository.files.remove(text(&value["path"]))?;
                }
            }
            Some(json!({}))
        }
        _ => None,
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
