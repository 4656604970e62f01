use std::net::TcpListener;

use anyhow::anyhow;

use super::*;

/// An image on a registry of our own, which hangs up on everybody.
fn unpullable() -> Base {
    let registry = TcpListener::bind("127.0.0.1:0").unwrap();
    let image = format!("{}/debian", registry.local_addr().unwrap());
    std::thread::spawn(move || registry.incoming().for_each(drop));
    Base::Pull(image)
}

#[tokio::test]
async fn a_failed_pull_falls_back_to_bootstrap() {
    let (docker, dir) = (
        Docker::connect_with_defaults().unwrap(),
        tempfile::tempdir().unwrap(),
    );
    let bench = Workbench::claim(dir.path(), || ()).await.unwrap();
    let (builder, base) = (Builder::new(&docker, &bench, &|_| ()), unpullable());

    let rescued = base_image(&builder, &base, async { Ok("assembled".into()) }, &|_| ()).await;
    assert_eq!(rescued.unwrap(), "assembled");

    let failed = base_image(
        &builder,
        &base,
        async { Err(anyhow!("no mirror")) },
        &|_| (),
    )
    .await;
    let error = format!("{:#}", failed.unwrap_err());
    for part in [
        "cannot pull 127.0.0.1",
        "OUTRIDER_SANDBOX_BASE",
        "no mirror",
    ] {
        assert!(error.contains(part), "{error}");
    }
}

#[tokio::test]
async fn a_failed_build_quotes_its_log_and_its_scaffolding_is_removed() {
    let (docker, dir) = (
        Docker::connect_with_defaults().unwrap(),
        tempfile::tempdir().unwrap(),
    );
    let bench = Workbench::claim(dir.path(), || ()).await.unwrap();
    let builder = Builder::new(&docker, &bench, &|_| ());
    // Without rootfs.tar, the step after the label fails.
    let context = BuildContext::new(recipe::BOOTSTRAP);

    let error = builder
        .build(context, None, None)
        .await
        .unwrap_err()
        .to_string();

    assert!(error.contains("ADD rootfs.tar"), "{error}");
    let last_layer = error
        .rsplit("---> ")
        .next()
        .unwrap()
        .lines()
        .next()
        .unwrap();
    assert!(builder::has_image(&docker, last_layer).await.unwrap());
    builder.remove_scaffolding().await;
    assert!(!builder::has_image(&docker, last_layer).await.unwrap());
}

#[test]
fn the_default_base_is_the_dockerfiles() {
    let Base::Pull(image) = Base::default() else {
        panic!("the default is to pull");
    };
    assert!(include_str!("../Dockerfile").contains(&format!("ARG BASE={image}\n")));
}
