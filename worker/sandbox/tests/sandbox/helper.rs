//! The image's tools and `outrider-helper`, under the sandbox's restrictions.

use std::fs::{self, Permissions};
use std::future::pending;
use std::os::unix::fs::PermissionsExt;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::post;
use outrider_sandbox::Ending;
use outrider_sandbox_images::{GATEWAY_URL, HELPER};
use tokio::net::UnixListener;

use crate::rig::Rig;

async fn rig_with_gateway() -> Rig {
    let mut rig = Rig::new().await;
    rig.mount("gateway", "/run/outrider", false);
    let socket = rig.path("gateway/gateway.sock");
    let listener = UnixListener::bind(&socket).unwrap();
    rig.give(&socket);
    let routes = Router::new()
        .route("/echo", post(async |body: String| body))
        .route("/outrider/guard", post(guard));
    tokio::spawn(axum::serve(listener, routes).into_future());
    rig
}

async fn guard(body: String) -> (StatusCode, &'static str) {
    match body.as_str() {
        "allow" => (StatusCode::OK, ""),
        "deny" => (StatusCode::FORBIDDEN, "No pushing,\nnot even 200"),
        "hang" => pending().await,
        _ => (StatusCode::INTERNAL_SERVER_ERROR, ""),
    }
}

#[tokio::test]
async fn the_tools_work_for_a_uid_without_a_passwd_entry() {
    let rig = Rig::new().await;
    let script = "claude --version
        git init -q; git status --short
        python -c 'import getpass, socket; print(getpass.getuser(), socket.gethostbyname(\"localhost\"))'";
    assert_eq!(
        rig.stdout(script).await,
        "2.1.358 (Claude Code)\nagent 127.0.0.1"
    );
}

#[tokio::test]
async fn the_relay_is_ready_at_once_and_stdin_is_intact() {
    let mut rig = rig_with_gateway().await;
    rig.spec.stdin = b"hello ".into();
    let script =
        format!("{HELPER} run curl -sS --data-binary @- {GATEWAY_URL}/echo {GATEWAY_URL}/echo");
    assert_eq!(rig.stdout(&script).await, "hello hello ");
}

#[tokio::test]
async fn unusable_mounts_are_reported_before_the_command_starts() {
    let mut rig = rig_with_gateway().await;
    let script = format!("{HELPER} run echo ran");
    let assert_refused = async |rig: &Rig, reason: &str| {
        let ran = rig.run(&script).await;
        assert_eq!((ran.ending, &*ran.stdout), (Ending::Exited(125), ""));
        assert!(ran.stderr.contains(reason), "{ran:?}");
    };
    let chmod = |path, mode| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();

    rig.spec.mounts[0].writable = false;
    assert_refused(&rig, "cannot write to /workspace").await;
    rig.spec.env = vec![("OUTRIDER_WORKSPACE".into(), "read-only".into())];
    assert_eq!(rig.stdout(&script).await, "ran");
    chmod(rig.path("gateway/gateway.sock"), 0o000);
    assert_refused(&rig, "gateway.sock (Permission denied)").await;
    chmod(rig.path("workspace"), 0o100);
    assert_refused(&rig, "cannot read /workspace").await;
    chmod(rig.path("workspace"), 0o700);
}

#[tokio::test]
async fn the_guard_allows_only_on_status_200() {
    let rig = rig_with_gateway().await;
    for (input, status, reason) in [
        ("allow", 0, ""),
        ("deny", 2, "No pushing,\nnot even 200\n"),
        ("crash", 2, "answered 500"),
        ("hang", 2, "did not answer"),
    ] {
        let ran = rig.run(&format!("printf {input} | {HELPER} guard")).await;
        assert_eq!(
            (ran.ending, &*ran.stdout),
            (Ending::Exited(status), ""),
            "{ran:?}"
        );
        assert!(ran.stderr.contains(reason), "{ran:?}");
    }
}

#[tokio::test]
async fn the_guard_blocks_without_a_socket() {
    let ran = Rig::new()
        .await
        .run(&format!("printf allow | {HELPER} guard"))
        .await;
    assert_eq!(ran.ending, Ending::Exited(2), "{ran:?}");
}
