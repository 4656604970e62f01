//! Other kinds of daemon, played by a proxy that edits what passes to and from the real one.

use std::io;

use bollard::models::SystemInfo;
use outrider_sandbox::{Ending, Engine, Error, Unsupported};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};

use crate::limits::{HOLD_200_MIB, MIB, START_40_PROCESSES};
use crate::rig::Rig;

/// Connects to a daemon that describes itself by `edit_info`, and ignores the setting
/// `ignored` when it creates a container.
async fn connect_through_proxy(
    rig: &Rig,
    edit_info: impl FnOnce(&mut SystemInfo),
    ignored: Option<&'static str>,
) -> Result<Engine, Error> {
    let mut info = rig.engine.docker().info().await.unwrap();
    edit_info(&mut info);
    let info = serde_json::to_string(&info).unwrap();
    let socket = rig.path("proxy.sock");
    let listener = UnixListener::bind(&socket).unwrap();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(serve(client, info.clone(), ignored));
        }
    });
    Engine::connect_to(&format!("unix://{}", socket.display())).await
}

/// bollard opens a connection for each request.
async fn serve(client: UnixStream, info: String, ignored: Option<&str>) -> io::Result<()> {
    let mut client = BufReader::new(client);
    let mut request = String::new();
    while !request.ends_with("\r\n\r\n") && client.read_line(&mut request).await? > 0 {}
    if request.contains("/info") {
        let response = format!(
            "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{info}",
            info.len()
        );
        return client.write_all(response.as_bytes()).await;
    }
    let length = request
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    (&mut client)
        .take(length.unwrap_or(0))
        .read_to_string(&mut request)
        .await?;
    if let Some(setting) = ignored {
        request = request.replace(
            &format!("\"{setting}\""),
            &format!("\"{}\"", "_".repeat(setting.len())),
        );
    }
    let host = bollard::context::resolve_host("unix:///var/run/docker.sock").unwrap();
    let mut daemon = UnixStream::connect(host.trim_start_matches("unix://")).await?;
    daemon.write_all(request.as_bytes()).await?;
    tokio::io::copy_bidirectional(&mut client, &mut daemon)
        .await
        .map(drop)
}

#[tokio::test]
async fn a_setting_that_docker_drops_fails_the_run_before_it_starts() {
    for setting in [
        "ReadonlyRootfs",
        "CapDrop",
        "SecurityOpt",
        "NetworkMode",
        "PidsLimit",
        "User",
    ] {
        let mut rig = Rig::new().await;
        rig.engine = connect_through_proxy(&rig, |_| (), Some(setting))
            .await
            .unwrap();
        let result = rig.try_run(rig.script("touch ran")).await;
        assert!(
            matches!(&result, Err(Error::NotApplied(name)) if name.ends_with(setting)),
            "{result:?}"
        );
        assert!(!rig.path("workspace/ran").exists());
    }
}

#[tokio::test]
async fn the_watchdog_stands_in_when_docker_cannot_limit_memory_or_processes() {
    let mut rig = Rig::new().await;
    let no_cgroups =
        |info: &mut SystemInfo| (info.memory_limit, info.pids_limit) = (Some(false), Some(false));
    rig.engine = connect_through_proxy(&rig, no_cgroups, None).await.unwrap();
    assert!(
        rig.engine
            .describe()
            .to_string()
            .contains("memory by the worker")
    );
    rig.spec.limits.memory_bytes = 128 * MIB;
    rig.spec.limits.pids = 20;

    assert_eq!(
        rig.stdout("sleep 0.6; echo within limits").await,
        "within limits"
    );
    assert_eq!(rig.run(HOLD_200_MIB).await.ending, Ending::OutOfMemory);
    let ran = rig.run(START_40_PROCESSES).await;
    assert_eq!((ran.ending, &*ran.stderr), (Ending::TooManyProcesses, ""));
}

#[tokio::test]
async fn daemons_that_map_users_are_refused() {
    for (option, expected) in [
        ("name=rootless", Unsupported::Rootless),
        ("name=userns", Unsupported::UsernsRemap),
    ] {
        let rig = Rig::new().await;
        let edit = |info: &mut SystemInfo| info.security_options = Some(vec![option.into()]);
        let error = connect_through_proxy(&rig, edit, None).await.err();
        assert!(
            matches!(&error, Some(Error::Unsupported(why)) if *why == expected),
            "{error:?}"
        );
    }
}

#[tokio::test]
async fn a_missing_or_dead_socket_means_no_docker() {
    let dir = tempfile::tempdir().unwrap();
    drop(UnixListener::bind(dir.path().join("dead.sock")).unwrap());
    for name in ["missing.sock", "dead.sock"] {
        let host = format!("unix://{}", dir.path().join(name).display());
        let error = Engine::connect_to(&host).await.err();
        assert!(matches!(error, Some(Error::NoDocker { .. })), "{error:?}");
    }
}
