//! Each write happens once. Issues show this best, since GitHub itself stops a second open pull
//! request.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::future::join_all;
use outrider_fake_github::{Fault, Hold, Method, State, USER_LOGIN};
use outrider_github::{Error, GitHub, NewPull};

use crate::assert_fails;
use crate::rig::{BODY, PULL, REPO, Rig, answer, issue, open_fence, open_issue, open_pull};

#[tokio::test]
async fn a_second_call_finds_the_first_even_if_it_was_closed() {
    let rig = Rig::start().await;
    let repo = rig.as_user().await;
    let open_both = async || {
        [
            open_pull(&repo, PULL).await.unwrap(),
            open_issue(&repo).await.unwrap(),
        ]
    };
    let first = open_both().await;
    assert_eq!(first.clone().map(|opened| opened.number), [1, 2]);
    let pull = &rig.fake.pulls(REPO)[0];
    assert_eq!(
        (&*pull.title, &*pull.body, pull.draft),
        (PULL.title, BODY, true)
    );
    assert_eq!((&*pull.head, &*pull.base), ("feature", "trunk"));

    assert_eq!(open_both().await, first);
    for opened in &first {
        rig.fake
            .edit(REPO, opened.number, |thread| thread.state = State::Closed);
    }
    assert_eq!(open_both().await, first);
    assert_eq!(rig.fake.count(Method::POST, ""), 2);
}

#[tokio::test]
async fn a_pull_request_counts_after_a_person_edits_the_marker_out() {
    let rig = Rig::start().await;
    let repo = rig.as_user().await;
    let first = open_pull(&repo, PULL).await.unwrap();
    rig.fake.edit(REPO, first.number, |pull| {
        pull.body.clear();
        pull.state = State::Closed;
    });
    let head_commit = &rig.work.git(&["rev-parse", "feature"]);
    let again = open_pull(
        &repo,
        NewPull {
            head_commit,
            ..PULL
        },
    )
    .await;
    assert_eq!(again.unwrap(), first);
}

#[tokio::test]
async fn an_older_pull_request_whose_branch_had_the_name_does_not_count() {
    let rig = Rig::start().await;
    let older = rig.fake.seed_pull(REPO, USER_LOGIN, "feature", "Older", "");
    rig.fake
        .edit(REPO, older, |pull| pull.state = State::Closed);
    assert_ne!(
        open_pull(&rig.as_user().await, PULL).await.unwrap().number,
        older
    );
}

#[tokio::test]
async fn the_head_is_verified_when_the_filter_is_ignored() {
    let rig = Rig::start().await;
    let repo = rig.as_user().await;
    rig.fake
        .seed_pull(REPO, USER_LOGIN, "another-branch", "Other", BODY);
    rig.fake
        .seed_pull(REPO, USER_LOGIN, "fork:feature", "From a fork", BODY);
    let unfiltered = answer(302, &[("location", "pulls?state=all")], "");
    rig.fake.fail(Method::GET, "/pulls", 1, unfiltered);
    assert_eq!(open_pull(&repo, PULL).await.unwrap().number, 3);
}

#[tokio::test]
async fn a_branch_name_is_data_in_the_lookup() {
    let rig = Rig::start().await;
    let head = "outrider/c++&state=open#é";
    let number = rig.fake.seed_pull(REPO, USER_LOGIN, head, "Ours", BODY);
    let found = open_pull(&rig.as_user().await, NewPull { head, ..PULL }).await;
    assert_eq!(found.unwrap().number, number);
}

#[tokio::test]
async fn an_issue_is_found_on_a_late_page_among_look_alikes() {
    let rig = Rig::start().await;
    rig.fake.seed_issue(REPO, "stranger", "Copied marker", BODY);
    rig.fake
        .seed_issue(REPO, "other-app[bot]", "Mirrored", BODY);
    rig.fake
        .seed_pull(REPO, USER_LOGIN, "feature", "A pull request", BODY);
    for _ in 0..230 {
        rig.fake
            .seed_issue(REPO, USER_LOGIN, "Another run", "<!-- outrider:run-2 -->");
    }
    let ours = rig.fake.seed_issue(REPO, USER_LOGIN, "Ours", BODY);
    assert_eq!(open_issue(&rig.as_user().await).await.unwrap().number, ours);
    assert_eq!(rig.fake.count(Method::GET, "/issues"), 3);
}

#[tokio::test]
async fn a_write_whose_answer_is_lost_is_not_repeated() {
    let faults = [
        Fault::StatusAfterWrite(502),
        Fault::StatusAfterWrite(201),
        Fault::DisconnectAfterWrite,
        Fault::LateWrite(Duration::from_millis(1200)),
    ];
    join_all(faults.map(async |fault| {
        let rig = Rig::start().await;
        let repo = rig.as_user().await;
        rig.fake.fail(Method::POST, "", 2, fault.clone());
        let (pull, issue) = tokio::join!(open_pull(&repo, PULL), open_issue(&repo));
        assert_eq!(pull.unwrap().number, rig.fake.pulls(REPO)[0].number);
        assert_eq!(issue.unwrap().number, rig.fake.issues(REPO)[0].number);
        assert_eq!(rig.fake.count(Method::POST, ""), 2, "{fault:?}");
    }))
    .await;
}

#[tokio::test]
async fn a_write_that_never_landed_is_sent_once_more_behind_the_fence() {
    let attempt = async |failures| {
        let rig = Rig::start().await;
        rig.fake
            .fail(Method::POST, "/issues", failures, Fault::Disconnect);
        let checks = AtomicUsize::new(0);
        let fence = || {
            checks.fetch_add(1, Ordering::Relaxed);
            open_fence()
        };
        let result = rig
            .as_user()
            .await
            .open_issue_once(issue(), USER_LOGIN, false, fence)
            .await;
        assert_eq!(
            (rig.fake.count(Method::POST, ""), checks.into_inner()),
            (2, 2)
        );
        result
    };
    let (recovered, down) = tokio::join!(attempt(1), attempt(9));
    assert_eq!(recovered.unwrap().number, 1);
    assert_fails!(down, Error::Unavailable(_));
}

#[tokio::test]
async fn a_failed_lookup_never_leads_to_a_create() {
    let faults = [
        Fault::Status(500),
        Fault::Status(404),
        Fault::Status(429),
        Fault::Disconnect,
        answer(200, &[], "{}"),
    ];
    join_all(faults.map(async |fault| {
        let rig = Rig::start().await;
        let repo = rig.as_user().await;
        for _ in 0..101 {
            rig.fake.seed_issue(REPO, "stranger", "Unrelated", "");
        }
        // The Issue list fails only on its second page.
        rig.fake.fail(Method::GET, "/issues", 1, Fault::Pass);
        rig.fake.fail(Method::GET, "", 99, fault.clone());
        let (pull, issue) = tokio::join!(open_pull(&repo, PULL), open_issue(&repo));
        assert!(pull.is_err() && issue.is_err(), "{fault:?}");
        assert_eq!(rig.fake.count(Method::POST, ""), 0, "{fault:?}");
    }))
    .await;
}

#[tokio::test]
async fn a_failed_lookup_after_an_unclear_write_never_leads_to_another() {
    let rig = Rig::start().await;
    let repo = rig.as_user().await;
    rig.fake
        .fail(Method::POST, "/issues", 1, Fault::StatusAfterWrite(502));
    rig.fake.fail(Method::GET, "/issues", 1, Fault::Pass);
    rig.fake.fail(Method::GET, "/issues", 1, Fault::Status(429));
    assert_fails!(open_issue(&repo).await, Error::RateLimited { .. });
    let retried = repo
        .open_issue_once(issue(), USER_LOGIN, true, open_fence)
        .await;
    assert_eq!(retried.unwrap().number, 1);
    assert_eq!(rig.fake.count(Method::POST, ""), 1);
}

#[tokio::test]
async fn the_write_of_a_dead_attempt_is_awaited_by_the_next() {
    let rig = Rig::start().await;
    let repo = rig.as_user().await;
    let (create, lookup) = (Hold::new(), Hold::new());
    rig.fake
        .fail(Method::POST, "/issues", 1, Fault::Hold(create.clone()));
    let dead = tokio::spawn({
        let repo = repo.clone();
        async move { open_issue(&repo).await }
    });
    create.reached().await;
    dead.abort();

    // The write lands just after the next attempt's first look has found nothing.
    rig.fake.fail(
        Method::GET,
        "/issues",
        1,
        Fault::HoldAfterWrite(lookup.clone()),
    );
    let next = repo.open_issue_once(issue(), USER_LOGIN, true, open_fence);
    let (found, ()) = tokio::join!(next, async {
        lookup.reached().await;
        create.release();
        lookup.release();
    });
    assert_eq!(found.unwrap().number, 1);
    assert_eq!(rig.fake.count(Method::POST, ""), 1);
}

#[tokio::test]
async fn already_exists_leads_to_a_lookup_and_no_second_create() {
    let race = async |author: &'static str, body: &'static str| {
        let rig = Rig::start().await;
        let lose_the_race = || {
            rig.fake.seed_pull(REPO, author, "feature", "First", body);
            open_fence()
        };
        let repo = rig.as_user().await;
        let result = repo
            .open_pull_once(PULL, USER_LOGIN, false, lose_the_race)
            .await;
        assert_eq!(rig.fake.count(Method::POST, ""), 1);
        result
    };
    let (ours, theirs) = tokio::join!(race(USER_LOGIN, BODY), race("maintainer", ""));
    assert_eq!(ours.unwrap().number, 1);
    assert_fails!(theirs, Error::PullExists);
}

#[tokio::test]
async fn the_fence_comes_after_the_lookup_and_stops_the_create() {
    let rig = Rig::start().await;
    let repo = rig.as_user().await;
    let fence = || async {
        assert_eq!(rig.fake.count(Method::GET, "/pulls"), 1);
        Err("the run was cancelled")
    };
    let result = repo.open_pull_once(PULL, USER_LOGIN, false, fence).await;
    assert_fails!(result, Error::Fenced(why) if why.to_string() == "the run was cancelled");
    assert_eq!(rig.fake.count(Method::POST, ""), 0);
}

#[tokio::test]
async fn a_body_without_its_marker_is_not_sent() {
    let rig = Rig::start().await;
    let repo = rig.as_user().await;
    for pull in [
        NewPull {
            body: "Cut short",
            ..PULL
        },
        NewPull { marker: "", ..PULL },
    ] {
        assert_fails!(open_pull(&repo, pull).await, Error::BadInput(_));
    }
    assert!(rig.fake.pulls(REPO).is_empty());
}

#[tokio::test]
async fn a_whole_publish_runs_in_a_spawned_task_with_a_borrowing_fence() {
    async fn still_owned(run: &str) -> anyhow::Result<()> {
        anyhow::ensure!(run == "run-1", "another worker took the run");
        Ok(())
    }
    let rig = Rig::start().await;
    let github = GitHub::new(&rig.fake.api_url(), rig.app_auth()).unwrap();
    let publish = tokio::spawn(async move {
        let run = String::from("run-1");
        let repo = github.repo("acme", "widgets").await?;
        let bot = repo.bot().await?;
        repo.git_token().await?;
        let pull = repo
            .open_pull_once(PULL, &bot.login, false, || still_owned(&run))
            .await?;
        repo.add_labels(pull.number, &["outrider"]).await
    });
    publish.await.unwrap().unwrap();
    assert_eq!(rig.fake.pulls(REPO)[0].labels, ["outrider"]);
}
