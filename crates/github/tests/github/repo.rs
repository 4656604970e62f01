//! Opening a repository, and what can be learned from it.

use outrider_fake_github::{ACTIONS_LOGIN, APP_LOGIN, Fault, Method, Settings, USER_LOGIN};
use outrider_github::{Auth, Error, GitHub};

use crate::assert_fails;
use crate::rig::{PULL, REPO, Rig, open_issue, open_pull};

#[tokio::test]
async fn every_request_has_the_pinned_version_and_our_user_agent() {
    let rig = Rig::start().await;
    open_pull(&rig.as_app().await, PULL).await.unwrap();
    assert_eq!(rig.fake.requests().len(), 5);
    for request in rig.fake.requests() {
        let values = |name| -> Vec<_> { request.headers.get_all(name).iter().collect() };
        assert_eq!(values("x-github-api-version"), ["2022-11-28"]);
        assert_eq!(
            values("user-agent"),
            [concat!("outrider/", env!("CARGO_PKG_VERSION"))]
        );
    }
}

#[tokio::test]
async fn an_enterprise_path_is_kept_with_or_without_a_final_slash() {
    let rig = Rig::start().await;
    for slash in ["", "/"] {
        let url = format!("{}{slash}", rig.fake.enterprise_api_url())
            .parse()
            .unwrap();
        let github = GitHub::new(&url, rig.app_auth()).unwrap();
        let repo = github.repo("ACME", "Widgets").await.unwrap();
        assert_eq!((&*repo.info.owner, &*repo.info.name), ("acme", "widgets"));
        assert_eq!(repo.info.default_branch, "trunk");
    }
    let requests = rig.fake.requests();
    assert!(
        requests
            .iter()
            .all(|request| request.path.starts_with("/api/v3/"))
    );
}

#[tokio::test]
async fn bad_input_is_refused_before_any_request() {
    let rig = Rig::start().await;
    let api_url = rig.fake.api_url();
    for token in ["", " \n", "two words", "a\nb", "é"] {
        assert_fails!(
            GitHub::new(&api_url, Auth::Token(token.into())),
            Error::BadInput(_)
        );
    }
    for prefix in ["ftp://", "http://me:secret@"] {
        let url = api_url.as_str().replace("http://", prefix).parse().unwrap();
        assert_fails!(GitHub::new(&url, rig.user_auth()), Error::BadInput(_));
    }
    let github = GitHub::new(&api_url, rig.user_auth()).unwrap();
    for name in ["", "..", "a/b", "a?b", &"a".repeat(101)] {
        assert_fails!(github.repo("acme", name).await, Error::BadInput(_));
    }
    assert!(rig.fake.requests().is_empty());
}

#[tokio::test]
async fn a_token_read_from_a_file_is_trimmed() {
    let rig = Rig::start().await;
    let auth = Auth::Token(format!("{}\r\n", rig.fake.token()).into());
    let repo = rig.sign_in(auth).await.unwrap();
    assert_eq!(repo.held_secrets(), [rig.fake.token()]);
}

#[tokio::test]
async fn a_wrong_token_and_an_unseen_repository_are_told_apart() {
    let rig = Rig::start().await;
    assert_fails!(
        rig.sign_in(Auth::Token("wrong".into())).await,
        Error::BadCredentials(_)
    );
    rig.fake.configure(REPO, |repo| repo.visible = false);
    assert_fails!(rig.sign_in(rig.user_auth()).await, Error::NotFound(what) if what.contains(REPO));
}

#[tokio::test]
async fn later_calls_go_to_the_current_name() {
    let rig = Rig::start().await;
    rig.fake.rename(REPO, "globex/gadgets");
    let repo = rig.as_user().await;
    assert_eq!(repo.info.clone_url.path(), "/globex/gadgets.git");
    let opened = open_pull(&repo, PULL).await.unwrap();
    assert!(opened.url.ends_with("/globex/gadgets/pull/1"));
    assert_eq!(
        rig.fake.count(Method::POST, "/repos/globex/gadgets/pulls"),
        1
    );
}

#[tokio::test]
async fn a_rename_during_a_run_does_not_lose_or_repeat_a_write() {
    let rig = Rig::start().await;
    let repo = rig.as_app().await;
    rig.fake.rename(REPO, "acme/gadgets");
    rig.fake.expire_installation_tokens();
    open_issue(&repo).await.unwrap();
    assert_eq!(rig.fake.issues("acme/gadgets").len(), 1);
}

#[tokio::test]
async fn what_rules_out_a_pull_request_is_known_up_front() {
    let rig = Rig::start().await;
    let check = async |change: fn(&mut Settings)| {
        rig.fake.configure(REPO, |repo| *repo = Settings::default());
        rig.fake.configure(REPO, change);
        rig.as_user().await.require_pull_requests()
    };
    check(|repo| repo.has_issues = false).await.unwrap();
    assert_fails!(check(|repo| repo.archived = true).await, Error::Archived);
    assert_fails!(
        check(|repo| repo.can_push = false).await,
        Error::Forbidden(_)
    );
    assert_fails!(
        check(|repo| repo.has_pull_requests = false).await,
        Error::PullRequestsDisabled
    );
}

#[tokio::test]
async fn an_actions_token_is_not_mistaken_for_a_read_only_one() {
    let rig = Rig::start().await;
    let auth = Auth::Token(rig.fake.actions_token().into());
    let repo = rig.sign_in(auth).await.unwrap();
    assert_eq!(repo.info.can_push, None);
    repo.require_pull_requests().unwrap();
}

#[tokio::test]
async fn each_kind_of_credentials_names_its_bot() {
    let rig = Rig::start().await;
    let actions = Auth::Token(rig.fake.actions_token().into());
    for (auth, login, id) in [
        (rig.user_auth(), USER_LOGIN, 101),
        (rig.app_auth(), APP_LOGIN, 102),
        (actions, ACTIONS_LOGIN, 103),
    ] {
        let bot = rig.sign_in(auth).await.unwrap().bot().await.unwrap();
        assert_eq!((&*bot.login, &*bot.name), (login, login));
        assert_eq!(bot.email, format!("{id}+{login}@users.noreply.127.0.0.1"));
    }
}

#[tokio::test]
async fn a_rate_limited_user_is_not_mistaken_for_the_actions_bot() {
    let rig = Rig::start().await;
    let limit = Fault::SecondaryRateLimit {
        status: 403,
        retry_after: None,
    };
    rig.fake.fail(Method::GET, "/user", 1, limit);
    assert_fails!(rig.as_user().await.bot().await, Error::RateLimited { .. });
}

#[tokio::test]
async fn labels_are_added_once_and_retried() {
    let rig = Rig::start().await;
    let repo = rig.as_user().await;
    let number = open_pull(&repo, PULL).await.unwrap().number;
    rig.fake
        .edit(REPO, number, |pull| pull.labels.push("triage".into()));
    rig.fake
        .fail(Method::POST, "/labels", 1, Fault::StatusAfterWrite(502));
    for labels in [&["outrider"][..], &["outrider", "draft"], &[]] {
        repo.add_labels(number, labels).await.unwrap();
    }
    assert_eq!(
        rig.fake.pulls(REPO)[0].labels,
        ["triage", "outrider", "draft"]
    );
}
