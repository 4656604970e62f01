//! Real git against the fake, with the client's URL and token.

use outrider_fake_github::{Fault, Method};
use outrider_github::{Error, GitHub, NewPull, Repo};
use ring::rand::{SecureRandom, SystemRandom};
use secrecy::ExposeSecret;

use crate::assert_fails;
use crate::rig::{PULL, REPO, Rig, Work, open_pull};

async fn remote(repo: &Repo) -> String {
    let token = repo.git_token().await.unwrap();
    let mut url = repo.info.clone_url.clone();
    url.set_username("x-access-token").unwrap();
    url.set_password(Some(token.expose_secret())).unwrap();
    url.into()
}

#[tokio::test]
async fn a_large_branch_is_pushed_proposed_and_fetched_by_id() {
    let rig = Rig::start().await;
    let repo = rig.as_app().await;
    let mut noise = vec![0; 8 << 20];
    SystemRandom::new().fill(&mut noise).unwrap();
    let inner = rig.work.commit("weights.bin", &noise);
    rig.work.commit("notes.md", b"on top");
    rig.work
        .git(&["push", &remote(&repo).await, "HEAD:refs/heads/large"]);
    open_pull(
        &repo,
        NewPull {
            head: "large",
            ..PULL
        },
    )
    .await
    .unwrap();

    for version in ["protocol.version=0", "protocol.version=2"] {
        let copy = Work::new();
        copy.git(&[
            "-c",
            version,
            "fetch",
            "--depth=1",
            &remote(&repo).await,
            &inner,
        ]);
        assert_eq!(
            copy.git(&["cat-file", "-s", "FETCH_HEAD:weights.bin"]),
            "8388608"
        );
    }
}

#[tokio::test]
async fn a_fetch_of_many_branches_is_gzipped_and_understood() {
    let rig = Rig::start().await;
    for n in 0..30 {
        rig.work
            .git(&["commit", "--allow-empty", "-m", &n.to_string()]);
        rig.work.git(&["branch", &format!("branch-{n}")]);
    }
    let remote = remote(&rig.as_user().await).await;
    rig.work.git(&["push", "--all", &remote]);
    let copy = Work::new();
    copy.git(&["fetch", &remote, "refs/heads/*:refs/remotes/origin/*"]);
    assert_eq!(copy.git(&["branch", "--remotes"]).lines().count(), 32);
    let requests = rig.fake.requests();
    assert!(
        requests
            .iter()
            .any(|request| request.headers.contains_key("content-encoding"))
    );
}

#[tokio::test]
async fn the_git_token_is_fresh_and_opens_only_its_repository() {
    let rig = Rig::start().await;
    rig.fake.add_repo("acme/other", rig.work.dir.path());
    let repo = rig.as_app().await;
    let stale = remote(&repo).await;
    rig.fake.expire_installation_tokens();
    assert!(
        rig.work
            .git_error(&["ls-remote", &stale])
            .contains("Authentication failed")
    );

    let fresh = remote(&repo).await;
    assert!(
        rig.work
            .git(&["ls-remote", &fresh])
            .contains("refs/heads/feature")
    );
    let other = fresh.replace("/widgets.git", "/other.git");
    assert!(
        rig.work
            .git_error(&["ls-remote", &other])
            .contains("not found")
    );
}

#[tokio::test]
async fn our_token_cannot_push_a_workflow_although_the_app_could() {
    let rig = Rig::start().await;
    rig.work.commit(".github/workflows/ci.yml", b"on: push");
    rig.work.commit("later.md", b"on top");
    let error = rig
        .work
        .git_error(&["push", &remote(&rig.as_app().await).await, "trunk"]);
    let refusal =
        "refusing to allow a GitHub App to create or update workflow `.github/workflows/ci.yml`";
    assert!(error.contains(refusal), "{error}");

    // A workflow that the server already has is no obstacle.
    rig.work
        .git(&["push", rig.fake.git_dir(REPO).to_str().unwrap(), "trunk"]);
    rig.work.commit("more.md", b"ours");
    rig.work.git(&[
        "push",
        &remote(&rig.as_app().await).await,
        "HEAD:refs/heads/more",
    ]);
}

#[tokio::test]
async fn pushes_are_refused_or_lost_on_demand() {
    let rig = Rig::start().await;
    let remote = remote(&rig.as_user().await).await;
    let tip = rig.work.commit("new.md", b"new");
    let push = || rig.work.git_error(&["push", &remote, "trunk"]);
    let landed = || rig.work.git(&["ls-remote", &remote]).contains(&tip);

    rig.fake.configure(REPO, |repo| repo.can_push = false);
    assert!(push().contains("403"));
    rig.fake.configure(REPO, |repo| {
        (repo.can_push, repo.reject_pushes) = (true, true)
    });
    assert!(push().contains("GH013"));
    assert!(!landed());

    rig.fake.configure(REPO, |repo| repo.reject_pushes = false);
    rig.fake.fail(
        Method::POST,
        "/git-receive-pack",
        1,
        Fault::StatusAfterWrite(502),
    );
    assert!(push().contains("502"));
    assert!(landed());
}

#[tokio::test]
async fn an_empty_repository_has_a_default_branch_and_no_refs() {
    let rig = Rig::start().await;
    rig.fake.add_repo("acme/empty", Work::new().dir.path());
    let github = GitHub::new(&rig.fake.api_url(), rig.user_auth()).unwrap();
    let repo = github.repo("acme", "empty").await.unwrap();
    assert_eq!(repo.info.default_branch, "trunk");
    assert_eq!(rig.work.git(&["ls-remote", &remote(&repo).await]), "");
    assert_fails!(
        open_pull(&repo, PULL).await,
        Error::Rejected { status: 422, .. }
    );
}
