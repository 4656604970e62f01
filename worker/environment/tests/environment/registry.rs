//! A package registry on loopback, which answers only to its own credentials.

use std::collections::HashMap;
use std::process::Command;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode, Uri};
use tokio::net::TcpListener;

use crate::rig::{Files, write};

pub const TOKEN: &str = "token-that-stays-on-the-worker";

pub struct Registry {
    /// Has a path, as a company's mirror would, and no slash at the end.
    pub url: String,
    files: Arc<Mutex<HashMap<String, Vec<u8>>>>,
}

impl Registry {
    pub async fn start(authorization: String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let registry = Self {
            url: format!("http://{}/mirror", listener.local_addr().unwrap()),
            files: Arc::default(),
        };
        let files = registry.files.clone();
        let answer = async move |uri: Uri, headers: HeaderMap| {
            if headers
                .get(AUTHORIZATION)
                .is_none_or(|sent| *sent != authorization)
            {
                return Err(StatusCode::UNAUTHORIZED);
            }
            let file = files.lock().unwrap().get(uri.path()).cloned();
            file.ok_or(StatusCode::NOT_FOUND)
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        registry
    }

    pub fn put(&self, path: &str, contents: impl Into<Vec<u8>>) {
        let mut files = self.files.lock().unwrap();
        files.insert(format!("/mirror/{path}"), contents.into());
    }
}

/// `format` is `tgz` or `zip`.
pub fn archive(format: &str, prefix: &str, files: Files) -> Vec<u8> {
    let dir = tempfile::tempdir().unwrap();
    write(dir.path(), files);
    let script = r#"git init -q && git add . && git archive --format="$1" --prefix="$2/" "$(git write-tree)""#;
    let mut shell = Command::new("sh");
    shell.args(["-c", script, "sh", format, prefix]);
    let output = shell.current_dir(&dir).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    output.stdout
}
