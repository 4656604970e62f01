//! What is installed again, and what is not.

use std::time::{Duration, Instant};

use tokio::time::sleep;

use crate::rig::{Rig, assert_says};

#[tokio::test]
async fn a_repository_with_no_manifest_needs_no_container() {
    let mut rig = Rig::new(&[("main.py", ""), ("examples/package.json", "{}")]).await;
    rig.image = "an-image-that-could-not-start".into();
    assert!(rig.ensure(&[]).await.was_cached());
}

#[tokio::test]
async fn one_install_serves_a_repository_until_its_manifests_change() {
    let mut rig = Rig::new(&[("requirements.txt", "six\n")]).await;
    let (first, second) = tokio::join!(rig.ensure(&["Python"]), rig.ensure(&["Python"]));
    let progress = rig.progress.lock().unwrap().clone();
    let installs = progress
        .iter()
        .filter(|line| line.starts_with("Installing"));
    assert_eq!(installs.count(), 1, "{progress:?}");
    drop((first, second));

    rig.commit(&[("main.py", "")]);
    let mut fastest = Duration::MAX;
    for _ in 0..5 {
        let start = Instant::now();
        assert!(rig.ensure(&["Python"]).await.was_cached());
        fastest = fastest.min(start.elapsed());
    }
    assert!(fastest < Duration::from_millis(300), "{fastest:?}");

    rig.commit(&[("requirements.txt", "six\nidna\n")]);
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
    let rig = Rig::new(&[(
        "requirements.txt",
        "six\nfar @ https://far.invalid/far-1-py3-none-any.whl\n",
    )])
    .await;
    let environment = rig.try_ensure().await;
    let failure = environment.installs()[0].failure.as_ref().unwrap();
    assert_says(failure, "far.invalid");

    let again = rig.try_ensure().await;
    assert!(!again.was_cached() && again.installs()[0].failure.is_some());
    drop(again);
    let tree = rig.checkout("tree", &[]);
    rig.run(
        &environment,
        &tree,
        "pytest --version; python -c 'import six'",
    )
    .await;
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
