//! What each kind of unsuccessful answer becomes.

use std::time::Duration;

use outrider_fake_github::{FakeGitHub, Fault, Method};
use outrider_github::{Error, NewPull};

use crate::assert_fails;
use crate::rig::{MARKER, PULL, REPO, Rig, answer, open_issue, open_pull};

#[tokio::test]
async fn reads_are_retried_a_few_times() {
    let rig = Rig::start().await;
    rig.fake.fail(Method::GET, REPO, 1, Fault::Disconnect);
    rig.fake.fail(Method::GET, REPO, 1, Fault::Status(503));
    rig.as_user().await;
    assert_eq!(rig.fake.count(Method::GET, REPO), 3);

    rig.fake.fail(Method::GET, REPO, 9, Fault::Status(500));
    let result = rig.sign_in(rig.user_auth()).await;
    assert_fails!(result, error @ Error::Unavailable(_) if error.retry_after().is_some());
    assert_eq!(rig.fake.count(Method::GET, REPO), 3 + 4);
}

#[tokio::test]
async fn rate_limits_are_told_from_permission_errors_and_never_hammered() {
    let rig = Rig::start().await;
    let repo = rig.as_user().await;
    let refused = async |fault| {
        rig.fake.fail(Method::POST, "/pulls", 1, fault);
        open_pull(&repo, PULL).await.unwrap_err()
    };
    let seconds = Duration::from_secs;
    for status in [403, 429] {
        let reset_in = seconds(9000);
        let primary = refused(Fault::PrimaryRateLimit { status, reset_in }).await;
        assert_eq!(primary.retry_after(), Some(seconds(3600)));
        for (retry_after, wait) in [(Some(seconds(17)), 17), (None, 60)] {
            let secondary = refused(Fault::SecondaryRateLimit {
                status,
                retry_after,
            })
            .await;
            assert_eq!(secondary.retry_after(), Some(seconds(wait)));
        }
    }
    let denied = refused(Fault::Status(403)).await;
    assert!(matches!(denied, Error::Forbidden(_)) && denied.retry_after().is_none());
    assert_eq!(rig.fake.count(Method::POST, "/pulls"), 7);
}

#[tokio::test]
async fn each_refusal_of_a_create_has_its_own_error() {
    let rig = Rig::start().await;
    let repo = rig.as_user().await;
    let backwards = NewPull {
        head: "trunk",
        base: "feature",
        ..PULL
    };
    assert_fails!(open_pull(&repo, backwards).await, Error::NoCommits);

    let body = &format!("{}{MARKER}", "é".repeat(65_536));
    let title = &"t".repeat(257);
    for (pull, why) in [
        (
            NewPull {
                head: "absent",
                ..PULL
            },
            "head is invalid",
        ),
        (NewPull { body, ..PULL }, "body is too long"),
        (NewPull { title, ..PULL }, "title is too long"),
    ] {
        let result = open_pull(&repo, pull).await;
        assert_fails!(result, Error::Rejected { status: 422, message } if message.contains(why));
    }

    rig.fake
        .configure(REPO, |repo| repo.drafts_supported = false);
    assert_fails!(open_pull(&repo, PULL).await, Error::DraftsUnsupported);
    rig.fake.configure(REPO, |repo| repo.has_issues = false);
    assert_fails!(open_issue(&repo).await, Error::IssuesDisabled);
    rig.fake.configure(REPO, |repo| repo.archived = true);
    assert_fails!(open_pull(&repo, PULL).await, Error::Archived);
}

#[tokio::test]
async fn a_token_never_follows_a_redirect_or_a_link_to_another_origin() {
    let rig = Rig::start().await;
    let repo = rig.as_user().await;
    let other = FakeGitHub::start().await;
    let elsewhere = other.api_url().join("/repositories/1000/issues").unwrap();
    let link = format!(r#"<{elsewhere}>; rel="next""#);
    for fault in [
        answer(301, &[("location", elsewhere.as_str())], ""),
        answer(200, &[("link", &link)], "[]"),
    ] {
        rig.fake.fail(Method::GET, "/issues", 1, fault);
        assert_fails!(open_issue(&repo).await, Error::BadAnswer(why) if why.contains("points to"));
    }
    assert!(other.requests().is_empty());
    assert!(rig.fake.issues(REPO).is_empty());
}

#[tokio::test]
async fn endless_redirects_and_pages_come_to_an_end() {
    let rig = Rig::start().await;
    let repo = rig.as_user().await;
    let same = rig
        .fake
        .api_url()
        .join("/repos/acme/widgets/issues")
        .unwrap();
    let link = format!(r#"<{same}>; rel="next""#);
    rig.fake.fail(
        Method::GET,
        "/issues",
        6,
        answer(302, &[("location", same.as_str())], ""),
    );
    assert_fails!(open_issue(&repo).await, Error::BadAnswer(why) if why.contains("redirects"));
    rig.fake.fail(
        Method::GET,
        "/issues",
        999,
        answer(200, &[("link", &link)], "[]"),
    );
    assert_fails!(open_issue(&repo).await, Error::BadAnswer(why) if why.contains("pages"));
}

#[tokio::test]
async fn a_web_page_or_a_huge_answer_is_not_the_api() {
    let rig = Rig::start().await;
    for (body, why) in [
        ("<html>Sign in</html>".into(), "not what the API sends"),
        (" ".repeat((64 << 20) + 1), "larger than 64 MiB"),
    ] {
        rig.fake.fail(Method::GET, REPO, 1, answer(200, &[], &body));
        let result = rig.sign_in(rig.user_auth()).await;
        assert_fails!(result, Error::BadAnswer(cause) if cause.contains(why));
    }
}

#[tokio::test]
async fn a_server_that_echoes_the_token_does_not_get_it_into_an_error() {
    let rig = Rig::start().await;
    let token = rig.fake.token();
    let echo = format!(r#"{{"id": "{token}", "message": "bad header: Bearer {token}"}}"#);
    for status in [200, 400, 401, 403] {
        rig.fake
            .fail(Method::GET, REPO, 1, answer(status, &[], &echo));
        let error = rig.sign_in(rig.user_auth()).await.unwrap_err();
        let shown = format!("{error} {error:?}");
        assert!(shown.contains("***") && !shown.contains(&token), "{shown}");
    }
}
