//! git's smart HTTP protocol, streamed through `git http-backend`.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path as FilePath, PathBuf};
use std::process::Stdio;

use axum::Router;
use axum::body::Body;
use axum::extract::{Path, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures::TryStreamExt;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use tokio_util::io::{ReaderStream, StreamReader};

use crate::access::{Caller, Level};
use crate::git;
use crate::world::{Shared, World};

const CONFIG: [&str; 3] = [
    "http.receivePack=true",
    "uploadpack.allowReachableSHA1InWant=true",
    "uploadpack.allowFilter=true",
];
const CGI_HEADERS: [(&str, &str); 3] = [
    ("CONTENT_TYPE", "content-type"),
    ("HTTP_CONTENT_ENCODING", "content-encoding"),
    ("HTTP_GIT_PROTOCOL", "git-protocol"),
];

pub(crate) fn routes() -> Router<Shared> {
    Router::new()
        .route("/{owner}/{name}/info/refs", get(serve))
        .route("/{owner}/{name}/git-upload-pack", post(serve))
        .route("/{owner}/{name}/git-receive-pack", post(serve))
}

/// Returns the directory that holds them.
pub(crate) fn install_hooks(parent: &FilePath) -> PathBuf {
    let dir = parent.join("hooks");
    let hook = dir.join("pre-receive");
    fs::create_dir(&dir)
        .and_then(|()| fs::write(&hook, include_str!("pre-receive.sh")))
        .and_then(|()| fs::set_permissions(&hook, Permissions::from_mode(0o755)))
        .expect("a writable temporary directory");
    dir
}

async fn serve(
    State(world): State<Shared>,
    Path((owner, name)): Path<(String, String)>,
    request: Request,
) -> Response {
    let (head, body) = request.into_parts();
    let full_name = format!("{owner}/{}", name.strip_suffix(".git").unwrap_or(&name));
    let backend = backend(&mut world.lock(), &full_name, &head);
    match backend {
        Ok(backend) => run_cgi(backend, body).await.unwrap_or_else(|error| {
            (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response()
        }),
        Err((status @ StatusCode::UNAUTHORIZED, message)) => {
            let challenge = [(header::WWW_AUTHENTICATE, r#"Basic realm="GitHub""#)];
            (status, challenge, message).into_response()
        }
        Err(refusal) => refusal.into_response(),
    }
}

/// The command that serves this request, if the caller may make it.
fn backend(
    world: &mut World,
    full_name: &str,
    request: &Parts,
) -> Result<Command, (StatusCode, &'static str)> {
    let caller = password(&request.headers).and_then(|token| world.access.caller(&token));
    let caller = caller.ok_or((StatusCode::UNAUTHORIZED, "Invalid username or token."))?;
    let hooks_path = format!("core.hooksPath={}", world.hooks_dir.display());
    let repo = world.find(full_name);
    let repo = repo.filter(|repo| caller.sees(repo) && caller.may(Level::Read, "contents", repo));
    let repo = repo.ok_or((StatusCode::NOT_FOUND, "Repository not found."))?;

    let route = request.uri.path().splitn(4, '/').last().unwrap_or_default();
    let query = request.uri.query().unwrap_or_default();
    if route == "git-receive-pack" || query.contains("git-receive-pack") {
        if repo.settings.archived {
            let message = "This repository was archived so it is read-only.";
            return Err((StatusCode::FORBIDDEN, message));
        }
        if !caller.may(Level::Write, "contents", repo) {
            return Err((
                StatusCode::FORBIDDEN,
                "Write access to repository not granted.",
            ));
        }
    }

    let (described, workflow_right) = match caller {
        Caller::User => ("a Personal Access Token", "`workflow` scope"),
        Caller::Actions | Caller::App(_) => ("a GitHub App", "`workflows` permission"),
    };
    let may_write_workflows = caller.may(Level::Write, "workflows", repo);
    let mut backend = Command::from(git::command());
    for setting in CONFIG.into_iter().chain([hooks_path.as_str()]) {
        backend.args(["-c", setting]);
    }
    for (variable, name) in CGI_HEADERS {
        let value = request
            .headers
            .get(name)
            .and_then(|value| value.to_str().ok());
        backend.envs(value.map(|value| (variable, value)));
    }
    backend
        .arg("http-backend")
        .env("GIT_HTTP_EXPORT_ALL", "1")
        .env("GIT_PROJECT_ROOT", &repo.git_dir)
        .env("PATH_INFO", format!("/{route}"))
        .env("QUERY_STRING", query)
        .env("REQUEST_METHOD", request.method.as_str())
        .env("FAKE_CALLER", described)
        .env("FAKE_WORKFLOW_RIGHT", workflow_right)
        .env("FAKE_MAY_WRITE_WORKFLOWS", may_write_workflows.to_string())
        .env(
            "FAKE_REJECT_PUSHES",
            repo.settings.reject_pushes.to_string(),
        );
    Ok(backend)
}

fn password(headers: &HeaderMap) -> Option<String> {
    let (scheme, encoded) = headers
        .get(header::AUTHORIZATION)?
        .to_str()
        .ok()?
        .split_once(' ')?;
    let pair = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    let password = pair.strip_prefix("x-access-token:")?;
    scheme
        .eq_ignore_ascii_case("basic")
        .then(|| password.into())
}

/// If the client leaves, the backend ends on its closed pipes.
async fn run_cgi(mut backend: Command, body: Body) -> io::Result<Response> {
    let mut child = backend
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let mut stdin = child.stdin.take().expect("a piped stdin");
    let stdout = child.stdout.take().expect("a piped stdout");
    tokio::spawn(async move {
        let mut body = StreamReader::new(body.into_data_stream().map_err(io::Error::other));
        tokio::io::copy_buf(&mut body, &mut stdin).await.ok();
        drop(stdin);
        child.wait().await
    });

    let mut lines = BufReader::new(stdout).lines();
    let mut response = Response::builder();
    while let Some(line) = lines.next_line().await? {
        response = match line.split_once(": ") {
            Some(("Status", status)) => response.status(status.split(' ').next().unwrap_or(status)),
            Some((name, value)) => response.header(name, value),
            None => break,
        };
    }
    let body = Body::from_stream(ReaderStream::with_capacity(lines.into_inner(), 64 << 10));
    response.body(body).map_err(io::Error::other)
}
