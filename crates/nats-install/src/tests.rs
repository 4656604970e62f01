use std::net::TcpListener;
use std::sync::Mutex;

use bollard::Docker;
use bollard::query_parameters::{CreateImageOptionsBuilder, RemoveImageOptions};
use futures::{FutureExt, TryStreamExt};

use super::*;

fn script_printing(version: &str) -> String {
    format!("#!/bin/sh\necho 'nats-server: v{version}'\n")
}

fn folder_with_server(parent: &Path, version: &str) -> PathBuf {
    let folder = parent.join(version);
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join(PROGRAM), script_printing(version)).unwrap();
    fs::set_permissions(folder.join(PROGRAM), Permissions::from_mode(0o755)).unwrap();
    folder
}

async fn no_debian() -> Result<PathBuf> {
    Err(anyhow!("this is not a Debian system"))
}

/// Installs to `dir/installed` from a local image whose server reports `version`.
async fn install_from_image(version: &str, dir: &Path) -> Result<()> {
    let script = script_printing(version);
    let mut header = tar::Header::new_gnu();
    header.set_size(script.len() as u64);
    header.set_mode(0o755);
    let mut rootfs = tar::Builder::new(Vec::new());
    rootfs
        .append_data(&mut header, PROGRAM, script.as_bytes())
        .unwrap();
    let rootfs = bollard::body_full(rootfs.into_inner().unwrap().into());

    let docker = Docker::connect_with_defaults().unwrap();
    let image = format!("outrider-test-nats-{}:{version}", std::process::id());
    let options = CreateImageOptionsBuilder::new()
        .from_src("-")
        .repo(&image)
        .build();
    let import = docker.create_image(Some(options), Some(rootfs), None);
    import.try_collect::<Vec<_>>().await.unwrap();

    let installed = install(&dir.join("installed"), no_debian(), &image, dir, &|_| ()).await;
    // Docker would refuse this if a container of the image were left.
    docker
        .remove_image(&image, None::<RemoveImageOptions>, None)
        .await
        .unwrap();
    installed
}

#[test]
fn versions_are_read_strictly() {
    assert_eq!(
        parse_version("nats-server: v2.10.27\n"),
        Some(Version::new(2, 10, 27))
    );
    assert!(parse_version("nats-server: v2.10.23-RC.1").unwrap() < MIN_VERSION);
    assert_eq!(parse_version("2.10.27"), None);
    assert_eq!(parse_version(""), None);
}

#[test]
fn a_server_that_is_too_old_is_passed_over() {
    let dir = tempfile::tempdir().unwrap();
    let folders =
        ["2.9.10", "2.10.22", "2.10.23", "2.11.0"].map(|v| folder_with_server(dir.path(), v));
    let expected = (folders[2].join(PROGRAM), MIN_VERSION);
    assert_eq!(first_usable(folders), Some(expected));
}

#[tokio::test]
async fn concurrent_callers_share_one_installation() {
    let home = tempfile::tempdir().unwrap();
    // False on a machine that has a server on PATH.
    let needed = find(home.path()).is_none();
    fs::create_dir(home.path().join("bin")).unwrap();
    fs::write(home.path().join("bin").join(PROGRAM), "cut short").unwrap();
    let lines = Mutex::new(String::new());
    let progress = |line: &str| lines.lock().unwrap().push_str(line);

    let call = || ensure(home.path(), &progress);
    let (first, second) = tokio::try_join!(call().boxed(), call()).unwrap();
    let warm = call().await.unwrap();

    assert_eq!([&first, &second], [&warm; 2]);
    assert!(usable_version(&warm).unwrap() >= MIN_VERSION);
    assert_eq!(
        lines.lock().unwrap().matches("Installing").count(),
        usize::from(needed)
    );
}

#[tokio::test]
async fn without_debian_the_server_comes_from_the_image() {
    let dir = tempfile::tempdir().unwrap();
    install_from_image("2.11.1", dir.path()).await.unwrap();
    assert_eq!(
        usable_version(&dir.path().join("installed")).unwrap(),
        Version::new(2, 11, 1)
    );
}

#[tokio::test]
async fn an_old_server_is_never_installed() {
    let dir = tempfile::tempdir().unwrap();
    let error = install_from_image("2.9.10", dir.path())
        .await
        .unwrap_err()
        .to_string();
    assert!(error.contains("2.9.10 is too old"), "{error}");
    assert!(!dir.path().join("installed").exists());
}

#[tokio::test]
async fn one_error_names_every_attempt_and_the_remedy() {
    let dir = tempfile::tempdir().unwrap();
    let registry = TcpListener::bind("127.0.0.1:0").unwrap();
    let image = format!("{}/nats:2.10.27", registry.local_addr().unwrap());
    std::thread::spawn(move || registry.incoming().for_each(drop));

    let server = dir.path().join("installed");
    let error = install(&server, no_debian(), &image, dir.path(), &|_| ())
        .await
        .unwrap_err()
        .to_string();

    for part in [
        "not a Debian system",
        "cannot pull it",
        &image,
        "put it on PATH",
    ] {
        assert!(error.contains(part), "{error}");
    }
}
