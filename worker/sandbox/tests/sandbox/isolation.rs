use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, symlink};

use outrider_sandbox::{Error, Limits, Mount, Spec, User};

use crate::rig::Rig;

#[tokio::test]
async fn a_container_has_no_privileges() {
    let rig = Rig::new().await;
    let status = rig
        .stdout("id -u; cat /proc/1/comm /proc/self/status")
        .await;
    assert!(
        status.starts_with(&format!("{}\ndocker-init\n", rig.spec.user.uid)),
        "{status}"
    );
    for line in [
        "CapBnd:\t0000000000000000",
        "CapEff:\t0000000000000000",
        "NoNewPrivs:\t1",
        "Seccomp:\t2",
    ] {
        assert!(status.contains(line), "{status}");
    }
}

#[tokio::test]
async fn a_container_has_no_network() {
    let rig = Rig::new().await;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();

    let ran = rig
        .run(&format!(
            "ls /sys/class/net; socat -u /dev/null TCP:{address}"
        ))
        .await;

    assert_eq!(ran.stdout, "lo");
    assert!(ran.stderr.contains("Connection refused"), "{ran:?}");
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[tokio::test]
async fn the_root_is_read_only_and_scratch_folders_run_programs() {
    let rig = Rig::new().await;
    let script = "for dir in /tmp ~; do cp /bin/echo $dir; $dir/echo $dir; done; stat -c %u ~; touch /var/tmp/x";
    let ran = rig.run(script).await;
    assert_eq!(
        ran.stdout,
        format!("/tmp\n/home/agent\n{}", rig.spec.user.uid)
    );
    assert!(ran.stderr.contains("Read-only file system"), "{ran:?}");
}

#[tokio::test]
async fn the_environment_holds_only_what_was_given() {
    let mut rig = Rig::new().await;
    rig.spec.env = vec![("GIVEN".into(), "a=b c".into())];
    rig.spec.command = vec!["env".into()];
    let stdout = rig.try_run(rig.spec.clone()).await.unwrap().stdout;
    let mut names: Vec<_> = stdout
        .lines()
        .filter_map(|line| line.split('=').next())
        .collect();
    names.sort_unstable();
    assert_eq!(
        names,
        ["GIVEN", "HOME", "HOSTNAME", "LANG", "PATH", "SHELL", "USER"]
    );
    assert!(stdout.contains("GIVEN=a=b c"));
}

#[tokio::test]
async fn a_read_only_mount_cannot_be_written_or_moved_aside() {
    let mut rig = Rig::new().await;
    rig.mount("workspace/.github", "/workspace/.github", true);
    rig.mount(
        "workspace/.github/workflows",
        "/workspace/.github/workflows",
        false,
    );
    let attempts = "touch .github/workflows/ci.yml || echo read-only
        mv .github/workflows x || echo pinned
        mv .github y || echo pinned
        touch mine";
    assert_eq!(rig.stdout(attempts).await, "read-only\npinned\npinned");
    assert_eq!(
        rig.path("workspace/mine").metadata().unwrap().uid(),
        rig.spec.user.uid
    );
}

#[tokio::test]
async fn a_mount_through_a_symlink_is_refused() {
    let rig = Rig::new().await;
    fs::create_dir_all(rig.path("private/workflows")).unwrap();
    symlink(rig.path("private"), rig.path("link")).unwrap();
    symlink(rig.path("private"), rig.path("workspace/.github")).unwrap();
    for (source, target) in [
        ("link", "/mnt"),
        ("link/", "/mnt"),
        ("workspace/.github/workflows", "/mnt"),
        ("private", "/workspace/.github/workflows"),
    ] {
        let mut spec = rig.spec.clone();
        spec.mounts.push(Mount {
            source: rig.path(source),
            target: target.into(),
            writable: false,
        });
        let result = rig.try_run(spec).await;
        assert!(
            matches!(result, Err(Error::SymlinkMount(_))),
            "{source}: {result:?}"
        );
    }
}

#[tokio::test]
async fn a_missing_mount_source_is_an_error_and_is_not_created() {
    let rig = Rig::new().await;
    fs::remove_dir(rig.path("workspace")).unwrap();
    assert!(matches!(
        rig.try_run(rig.spec.clone()).await,
        Err(Error::Mount { .. })
    ));
    assert!(!rig.path("workspace").exists());
}

#[tokio::test]
async fn root_and_zero_limits_are_refused() {
    let rig = Rig::new().await;
    let (user, limits) = (rig.spec.user, rig.spec.limits);
    for (user, limits) in [
        (User { uid: 0, ..user }, limits),
        (User { gid: 0, ..user }, limits),
        (user, Limits { pids: 0, ..limits }),
        (
            user,
            Limits {
                memory_bytes: 0,
                ..limits
            },
        ),
        (
            user,
            Limits {
                cpus: f64::NAN,
                ..limits
            },
        ),
    ] {
        let result = rig
            .try_run(Spec {
                user,
                limits,
                ..rig.spec.clone()
            })
            .await;
        assert!(matches!(result, Err(Error::InvalidSpec(_))), "{result:?}");
    }
}
