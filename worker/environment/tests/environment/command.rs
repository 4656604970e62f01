//! The operator's set-up command, and what any install can reach.

use std::io::ErrorKind;
use std::net::TcpListener;

use crate::rig::{Rig, assert_says};

#[tokio::test]
async fn a_command_replaces_the_installs_and_runs_again_when_its_script_changes() {
    let script = |word| {
        format!(
            "pip install six\nmkdir $OUTRIDER_PREFIX/bin\n\
             echo 'echo {word}' > $OUTRIDER_PREFIX/bin/tool; chmod +x $OUTRIDER_PREFIX/bin/tool"
        )
    };
    let mut rig = Rig::new(&[
        ("requirements.txt", "this is not installed"),
        ("ci/setup.sh", &script("first")),
    ])
    .await;
    rig.setup_command = Some("sh -e ./ci/setup.sh".into());
    let tree = rig.checkout("tree", &[]);
    let environment = rig.ensure(&["Set-up command"]).await;
    let check = "python -c 'import six'; tool";
    assert_eq!(rig.run(&environment, &tree, check).await, "first\n");

    rig.commit(&[("ci/setup.sh", &script("second"))]);
    let environment = rig.ensure(&["Set-up command"]).await;
    assert_eq!(rig.run(&environment, &tree, check).await, "second\n");
}

#[tokio::test]
async fn an_install_reaches_only_the_proxy_and_later_containers_not_even_that() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let mut rig = Rig::new(&[("README.md", "")]).await;
    rig.setup_command = Some(format!(
        r#"ask() {{ curl -s -o /dev/null -w '%{{http_code}} ' "$@" || true; }}
        {{ ask "${{PIP_INDEX_URL}}six/"; ask {url}; ask --proxy "$PIP_INDEX_URL" {url}
           touch .git/objects/new 2>/dev/null || echo read-only; }} > $OUTRIDER_PREFIX/seen"#
    ));
    let environment = rig.ensure(&["Set-up command"]).await;

    let script = "cat /opt/environment/setup/seen; ls /run/outrider";
    let tree = rig.checkout("tree", &[]);
    let output = rig.run(&environment, &tree, script).await;
    assert_eq!(output, "200 000 403 read-only\n");
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[tokio::test]
async fn a_malformed_manifest_is_a_failure_that_names_it() {
    let rig = Rig::new(&[("pyproject.toml", "[project")]).await;
    let environment = rig.try_ensure().await;
    let failure = environment.installs()[0].failure.as_ref().unwrap();
    assert_says(failure, "pyproject.toml is not valid TOML");
}

#[tokio::test]
async fn a_huge_manifest_is_refused_unread() {
    let rig = Rig::new(&[("pyproject.toml", &"\n".repeat(2 << 20))]).await;
    let environment = rig.try_ensure().await;
    let failure = environment.installs()[0].failure.as_ref().unwrap();
    assert_says(failure, "pyproject.toml is over 1 MiB");
}

#[tokio::test]
async fn a_project_that_was_installed_as_a_copy_is_imported_from_the_checkout() {
    let mut rig = Rig::new(&[
        ("pyproject.toml", "[project]\nname = 'app'\nversion = '1'\n"),
        ("src/app/__init__.py", "print('old')"),
    ])
    .await;
    rig.setup_command = Some("pip install .".into());
    let environment = rig.ensure(&["Set-up command"]).await;
    let tree = rig.checkout("tree", &[("src/app/__init__.py", "print('edited')")]);
    let output = rig.run(&environment, &tree, "python -c 'import app'").await;
    assert_eq!(output, "edited\n");
}
