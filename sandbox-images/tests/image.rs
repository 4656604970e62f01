//! What the tools in the image do is tested in `outrider-sandbox`, under its restrictions.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use bollard::Docker;
use bollard::models::{ContainerConfig, ContainerCreateBody};
use bollard::query_parameters::{
    CommitContainerOptionsBuilder, DownloadFromContainerOptionsBuilder, InspectImageOptions,
};
use futures::TryStreamExt;
use outrider_sandbox_images::{Base, Progress, ensure, ensure_on, is_built, tag};

async fn built(progress: Progress<'_>) -> Docker {
    fn sendable<T: Send>(future: T) -> T {
        future
    }
    let docker = Docker::connect_with_defaults().unwrap();
    let work_dir = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let image = sendable(ensure(&docker, &Base::Bootstrap, work_dir, progress)).await;
    assert_eq!(image.unwrap(), tag());
    docker
}

async fn create_container(docker: &Docker) -> String {
    let config = ContainerCreateBody {
        image: Some(tag()),
        cmd: Some(vec!["true".into()]),
        ..Default::default()
    };
    docker.create_container(None, config).await.unwrap().id
}

#[tokio::test]
async fn concurrent_callers_share_one_build_and_a_warm_call_is_silent() {
    let builds = AtomicUsize::new(0);
    let count = |line: &str| {
        eprintln!("{line}");
        builds.fetch_add(line.starts_with("Building").into(), Ordering::Relaxed);
    };
    let (docker, _) = tokio::join!(built(&count), built(&count));
    assert!(builds.into_inner() <= 1);
    assert!(is_built(&docker).await.unwrap());
    built(&|line| panic!("{line}")).await;
}

#[tokio::test]
async fn the_hosts_settings_stay_out_of_the_image() {
    let docker = built(&|line| eprintln!("{line}")).await;
    let history = docker.image_history(&tag()).await.unwrap();
    assert_eq!(history.iter().filter(|layer| layer.size > 0).count(), 1);

    let id = create_container(&docker).await;
    let download = |path| {
        let options = DownloadFromContainerOptionsBuilder::new()
            .path(path)
            .build();
        docker
            .download_from_container(&id, Some(options))
            .map_ok(Vec::from)
            .try_concat()
    };
    let (build, apt) = (download("/build").await, download("/etc/apt").await);
    docker.remove_container(&id, None).await.unwrap();

    assert!(build.is_err());
    let apt = String::from_utf8_lossy(&apt.unwrap()).into_owned();
    assert!(!apt.contains("signed-by=") && !apt.contains("mmdebstrap"));
}

#[tokio::test]
async fn an_operators_image_keeps_its_variables_and_loses_its_user_and_volumes() {
    const ODD: &str = r#"ODD=a "b" $c \d"#;
    let docker = built(&|_| ()).await;
    let inspect = async |image: &str| {
        docker
            .inspect_image(image, None::<InspectImageOptions>)
            .await
    };
    // Kept between test runs, and with it the image that is built on it.
    let own = tag().replace("outrider-sandbox", "outrider-test-base");
    if inspect(&own).await.is_err() {
        let id = create_container(&docker).await;
        let config = ContainerConfig {
            env: Some(vec![
                "PATH=/opt/tools:/usr/sbin:/usr/bin".into(),
                ODD.into(),
            ]),
            user: Some("nobody".into()),
            volumes: Some(vec!["/data".into()]),
            ..Default::default()
        };
        let options = CommitContainerOptionsBuilder::new()
            .container(&id)
            .repo(&own);
        docker
            .commit_container(options.build(), config)
            .await
            .unwrap();
        docker.remove_container(&id, None).await.unwrap();
    }

    let work_dir = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let image = ensure_on(&docker, &own, work_dir, &|_| ()).await.unwrap();
    let config = inspect(&image).await.unwrap().config.unwrap();
    let variables = config.env.unwrap();
    for expected in [
        "PATH=/opt/tools:/usr/sbin:/usr/bin:/usr/local/bin:/usr/bin:/bin",
        ODD,
    ] {
        assert!(variables.contains(&expected.into()), "{variables:?}");
    }
    assert_eq!(config.user.unwrap_or_default(), "");
    assert_eq!(config.volumes.unwrap_or_default(), [""; 0]);
    let again = ensure_on(&docker, &own, work_dir, &|line| panic!("{line}")).await;
    assert_eq!(again.unwrap(), image);
}
