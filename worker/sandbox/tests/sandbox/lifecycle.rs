use std::future::{pending, ready};
use std::pin::Pin;
use std::time::Duration;

use bollard::errors::Error as DockerError;
use futures::TryStreamExt;
use outrider_sandbox::{Ending, Error, Exit};
use tokio::sync::Notify;

use crate::rig::Rig;

type Run<'a> = Pin<Box<dyn Future<Output = Result<Exit, Error>> + Send + 'a>>;

/// Starts a sleeping container, and returns its id and its future, which nobody polls.
async fn unattended<'a>(rig: &'a Rig, started: &'a Notify) -> (String, Run<'a>) {
    let spec = rig.script("echo started; sleep 60");
    let mut run: Run = Box::pin(rig.engine.run(spec, |_| started.notify_one(), pending()));
    tokio::select! {
        exit = &mut run => panic!("{exit:?}"),
        () = started.notified() => (rig.containers().await.remove(0).0, run),
    }
}

#[tokio::test]
async fn the_status_and_both_streams_come_back() {
    let rig = Rig::new().await;
    let ran = rig
        .run("cat; printf 'a\\n\\n\\377'; echo oops >&2; sleep 60 & exit 7")
        .await;
    assert_eq!(
        (ran.ending, &*ran.stdout, &*ran.stderr),
        (Ending::Exited(7), "a\n\n\u{fffd}", "oops\n")
    );
}

#[tokio::test]
async fn the_working_folder_may_be_written_untidily() {
    let mut rig = Rig::new().await;
    rig.spec.working_dir = "/workspace/./".into();
    assert_eq!(rig.stdout("pwd").await, "/workspace");
}

#[tokio::test]
async fn a_megabyte_of_stdin_may_be_read_or_ignored() {
    let mut rig = Rig::new().await;
    rig.spec.stdin = vec![b'x'; 1 << 20];
    assert_eq!(rig.stdout("cat").await.as_bytes(), rig.spec.stdin);
    assert_eq!(rig.stdout("echo ignored").await, "ignored");
    rig.spec.limits.time = Duration::from_secs(1);
    assert_eq!(rig.run("sleep 60").await.ending, Ending::TimedOut);
}

#[tokio::test]
async fn stopping_ends_every_process() {
    let rig = Rig::new().await;
    let started = Notify::new();
    let spec = rig.script("setsid flock lock sh -c 'echo locked; sleep 60' & sleep 60");
    let exit = rig
        .engine
        .run(spec, |_| started.notify_one(), started.notified())
        .await;

    assert_eq!(exit.unwrap().ending, Ending::Stopped);
    assert_eq!(rig.containers().await, []);
    // The lock is free only once its holders have died.
    std::fs::File::open(rig.path("workspace/lock"))
        .unwrap()
        .try_lock()
        .unwrap();
}

#[tokio::test]
async fn a_run_that_is_stopped_already_never_starts() {
    let rig = Rig::new().await;
    let exit = rig
        .engine
        .run(rig.script("touch ran"), |_| (), ready(()))
        .await;
    assert_eq!(exit.unwrap().ending, Ending::Stopped);
    assert!(!rig.path("workspace/ran").exists());
}

#[tokio::test]
async fn a_failed_start_leaves_no_container() {
    let mut rig = Rig::new().await;
    rig.spec.working_dir = "/workspace/file/below".into();
    std::fs::write(rig.path("workspace/file"), "").unwrap();
    assert!(matches!(
        rig.try_run(rig.spec.clone()).await,
        Err(Error::Docker { .. })
    ));
}

#[tokio::test]
async fn dropping_the_future_removes_the_container() {
    let (rig, started) = (Rig::new().await, Notify::new());
    drop(unattended(&rig, &started).await);
    let gone = async {
        while !rig.containers().await.is_empty() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    assert!(
        tokio::time::timeout(Duration::from_secs(50), gone)
            .await
            .is_ok()
    );
}

#[tokio::test]
async fn an_orphan_ends_by_itself() {
    let (mut rig, started) = (Rig::new().await, Notify::new());
    rig.spec.limits.time = Duration::from_secs(2);
    let (id, run) = unattended(&rig, &started).await;

    let exit = rig
        .engine
        .docker()
        .wait_container(&id, None)
        .try_next()
        .await;

    assert!(
        matches!(
            exit,
            Err(DockerError::DockerContainerWaitError { code: 137, .. })
        ),
        "{exit:?}"
    );
    assert_eq!(run.await.unwrap().ending, Ending::TimedOut);
}

#[tokio::test]
async fn a_reaper_sees_only_its_installation_and_may_remove_twice() {
    let (rig, started) = (Rig::new().await, Notify::new());
    let (id, _run) = unattended(&rig, &started).await;
    assert_eq!(
        rig.containers().await,
        [(id.clone(), rig.spec.owner.clone())]
    );
    assert_eq!(Rig::new().await.containers().await, []);

    tokio::try_join!(rig.engine.remove(&id), rig.engine.remove(&id)).unwrap();
    assert_eq!(rig.containers().await, []);
    rig.engine.remove(&id).await.unwrap();
}

#[tokio::test]
async fn docker_keeps_no_log() {
    let (rig, started) = (Rig::new().await, Notify::new());
    let (id, _run) = unattended(&rig, &started).await;
    let container = rig
        .engine
        .docker()
        .inspect_container(&id, None)
        .await
        .unwrap();
    assert_eq!(
        container
            .host_config
            .unwrap()
            .log_config
            .unwrap()
            .typ
            .unwrap(),
        "none"
    );
    rig.engine.remove(&id).await.unwrap();
}
