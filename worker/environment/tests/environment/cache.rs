//! What is installed again, and what is not.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::time::{Duration, Instant};

use outrider_environment::Environment;
use tokio::time::sleep;

use crate::rig::{Rig, assert_says};

/// The environment comes with no container started, and with no request to a registry.
async fn assert_warm(rig: &mut Rig) -> Environment {
    let index = TcpListener::bind("127.0.0.1:0").unwrap();
    index.set_nonblocking(true).unwrap();
    let url = format!("http://{}", index.local_addr().unwrap());
    let usual = rig.settings.clone();
    rig.settings = usual.clone().with("UV_DEFAULT_INDEX", &url);
    rig.progress.lock().unwrap().clear();
    let environment = rig.try_ensure().await;
    rig.settings = usual;

    assert!(environment.was_cached());
    assert_eq!(*rig.progress.lock().unwrap(), [""; 0]);
    assert_eq!(index.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    environment
}

#[tokio::test]
async fn a_repository_with_no_manifest_needs_no_container() {
    let mut rig = Rig::new(&[("main.py", ""), ("examples/package.json", "{}")]).await;
    rig.image = "an-image-that-could-not-start".into();
    assert!(rig.ensure(&[]).await.was_cached());
}

#[tokio::test]
async fn one_install_serves_a_repository_until_its_manifests_change() {
    let mut rig = Rig::new(&[
        ("requirements.txt", "-r deps/all.txt\n"),
        ("deps/all.txt", "-r core.txt\n"),
        ("deps/core.txt", "six\n"),
    ])
    .await;
    let (first, second) = tokio::join!(rig.ensure(&["Python"]), rig.ensure(&["Python"]));
    let progress = rig.progress.lock().unwrap().clone();
    let installs = progress
        .iter()
        .filter(|line| line.starts_with("Installing"));
    assert_eq!(installs.count(), 1, "{progress:?}");
    drop((first, second));

    rig.commit(&[("main.py", "")]);
    assert_warm(&mut rig).await;

    rig.commit(&[("deps/core.txt", "six\nidna\n")]);
    assert!(!rig.ensure(&["Python"]).await.was_cached());
    rig.repository += "-fork";
    let environment = rig.ensure(&["Python"]).await;
    assert!(!environment.was_cached());

    let script =
        "for folder in $VIRTUAL_ENV /opt/environment/*; do touch $folder/new || true; done";
    let tree = rig.checkout("tree", &[]);
    let output = rig.run(&environment, &tree, script).await;
    assert_eq!(
        output.matches("Read-only file system").count(),
        3,
        "{output}"
    );
}

#[tokio::test]
async fn a_failed_install_is_usable_as_far_as_it_got_and_is_tried_again() {
    let rig = Rig::new(&[
        ("requirements.txt", "six\n"),
        ("requirements-dev.txt", "six==0.0.77\n"),
    ])
    .await;
    let environment = rig.try_ensure().await;
    let failure = environment.installs()[0].failure.as_ref().unwrap();
    assert_says(failure, "0.0.77");

    let again = rig.try_ensure().await;
    assert!(!again.was_cached() && again.installs()[0].failure.is_some());
    drop(again);
    let tree = rig.checkout("tree", &[]);
    let script = "pytest --version; python -c 'import six'";
    rig.run(&environment, &tree, script).await;
}

#[tokio::test]
async fn an_install_that_can_never_be_whole_gets_the_rest_and_is_not_repeated() {
    let requirements =
        "far @ http://127.0.0.1:9/far-1-py3-none-any.whl \\\n  --hash=sha256:00\nsix\n";
    let pyproject = "[project]\nname = 'app'\nversion = '1'\ndependencies = ['idna']\n";
    let mut rig = Rig::new(&[
        ("requirements.txt", requirements),
        ("pyproject.toml", pyproject),
        ("setup.py", "raise SystemExit('It needs a GPU')"),
    ])
    .await;
    let first = rig.try_ensure().await;
    assert_says(
        first.installs()[0].failure.as_ref().unwrap(),
        "It needs a GPU",
    );

    let environment = assert_warm(&mut rig).await;
    assert_eq!(environment.installs(), first.installs());
    let tree = rig.checkout("tree", &[]);
    let script = "python -c 'import six, idna'";
    rig.run(&environment, &tree, script).await;
}

#[tokio::test]
async fn a_dropped_install_ends_its_container_and_holds_up_nobody() {
    let mut rig = Rig::new(&[("README.md", "")]).await;
    rig.setup_command = Some("sleep 600".into());
    for _ in 0..2 {
        rig.progress.lock().unwrap().clear();
        let is_running = async {
            let has_begun = || {
                rig.progress
                    .lock()
                    .unwrap()
                    .concat()
                    .contains("Running the")
            };
            while !(has_begun() && rig.containers().await == 1) {
                sleep(Duration::from_millis(50)).await;
            }
        };
        tokio::select! {
            environment = rig.try_ensure() => panic!("{:?}", environment.installs()),
            () = is_running => {}
            () = sleep(Duration::from_secs(120)) => panic!("it never started"),
        }
        let start = Instant::now();
        while rig.containers().await > 0 {
            assert!(start.elapsed() < Duration::from_secs(60));
            sleep(Duration::from_millis(50)).await;
        }
    }
}
