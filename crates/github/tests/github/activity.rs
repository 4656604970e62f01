//! Merged pull requests and Discussions.

use outrider_fake_github::{Fault, Method, State, USER_LOGIN};
use outrider_github::{Activity, GitHub, MergedPull};

use crate::rig::{REPO, Rig, answer};

const PARENT: &str = "upstream/widgets";

async fn active() -> Rig {
    let rig = Rig::start().await;
    let fake = &rig.fake;
    fake.seed_merged_pull(REPO, USER_LOGIN, "Add a cache", "Why and how");
    fake.seed_discussion(REPO, "Ideas", "Own", "Body");
    rig
}

fn titles(activity: &Activity) -> Vec<&str> {
    let discussions = activity.discussions.iter();
    discussions.map(|found| found.title.as_str()).collect()
}

#[tokio::test]
async fn one_call_gives_the_last_ten_merges_and_fifteen_discussions() {
    let rig = Rig::start().await;
    let fake = &rig.fake;
    for author in [USER_LOGIN; 10].into_iter().chain(["ghost", "bump[bot]"]) {
        fake.seed_merged_pull(REPO, author, "Title", "Body");
    }
    let closed = fake.seed_pull(REPO, USER_LOGIN, "feature", "Turned down", "");
    fake.edit(REPO, closed, |pull| pull.state = State::Closed);
    fake.edit(REPO, 12, |pull| pull.labels = vec!["deps".into()]);
    fake.edit(REPO, 1, |pull| pull.body = "Edited long after".into());
    for count in 1..=16 {
        fake.seed_discussion(REPO, "Ideas", &count.to_string(), "Body");
    }

    let activity = rig.as_user().await.activity().await;
    assert_eq!(activity.problems, [""; 0]);
    let numbers = activity.merged_pulls.iter().map(|pull| pull.number);
    assert!(numbers.eq((3..=12).rev()));
    let newest = MergedPull {
        number: 12,
        author: "bump[bot]".into(),
        title: "Title".into(),
        labels: vec!["deps".into()],
        body: "Body".into(),
    };
    assert_eq!(activity.merged_pulls[0], newest);
    assert_eq!(activity.merged_pulls[1].author, "ghost");
    assert_eq!((titles(&activity)[0], titles(&activity).len()), ("16", 15));
    assert_eq!(activity.discussions[0].category, "Ideas");
    assert!(activity.discussions[0].url.ends_with("/discussions/29"));
    assert_eq!(fake.count(Method::POST, "/graphql"), 1);
}

#[tokio::test]
async fn enterprise_server_is_asked_beside_its_rest_root() {
    let rig = active().await;
    let github = GitHub::new(&rig.fake.enterprise_api_url(), rig.user_auth()).unwrap();
    let repo = github.repo("acme", "widgets").await.unwrap();
    assert_eq!(titles(&repo.activity().await), ["Own"]);
    assert_eq!(rig.fake.count(Method::POST, "/api/graphql"), 1);
}

#[tokio::test]
async fn a_fork_uses_its_parents_discussions_only_with_its_own_turned_off() {
    let rig = active().await;
    let fake = &rig.fake;
    fake.add_repo(PARENT, rig.work.dir.path());
    fake.seed_discussion(PARENT, "Ideas", "Parent's", "Body");
    fake.configure(REPO, |repo| repo.parent = Some(PARENT.into()));
    let repo = rig.as_user().await;
    assert_eq!(titles(&repo.activity().await), ["Own"]);
    fake.configure(REPO, |repo| repo.has_discussions = false);
    assert_eq!(titles(&repo.activity().await), ["Parent's"]);
    fake.configure(PARENT, |repo| repo.has_discussions = false);
    assert_eq!(titles(&repo.activity().await), [""; 0]);
}

#[tokio::test]
async fn a_missing_permission_costs_only_its_own_list() {
    let rig = active().await;
    let activity = rig.as_app().await.activity().await;
    assert_eq!(
        (activity.merged_pulls.len(), titles(&activity).len()),
        (1, 0)
    );
    let refused = "GitHub did not list Discussions: Resource not accessible by integration";
    assert_eq!(activity.problems, [refused]);

    let fake = &rig.fake;
    fake.configure(REPO, |repo| repo.has_discussions = false);
    assert_eq!(rig.as_app().await.activity().await.problems, [""; 0]);

    fake.configure(REPO, |repo| repo.has_discussions = true);
    fake.set_app_permissions(&[("contents", "write"), ("discussions", "write")]);
    let activity = rig.as_app().await.activity().await;
    assert_eq!(
        (activity.merged_pulls.len(), titles(&activity).len()),
        (0, 1)
    );
    let token = fake.installation_tokens().pop().unwrap();
    assert_eq!(token.permissions["discussions"], "read");
}

#[tokio::test]
async fn a_failed_call_is_explained_without_the_token() {
    let rig = active().await;
    let (repo, token) = (rig.as_user().await, rig.fake.token());
    let limited = format!(r#"{{"errors": [{{"message": "rate limit for {token}"}}]}}"#);
    for (fault, expected) in [
        (answer(200, &[], &limited), "rate limit for ***"),
        (answer(200, &[], "<html>"), "cannot use GitHub's answer"),
        (Fault::Status(403), "denied access"),
    ] {
        rig.fake.fail(Method::POST, "/graphql", 1, fault);
        let activity = repo.activity().await;
        assert!(activity.merged_pulls.is_empty());
        assert!(activity.problems[0].contains(expected), "{activity:?}");
    }
    rig.fake
        .fail(Method::POST, "/graphql", 1, Fault::Status(502));
    assert_eq!(titles(&repo.activity().await), ["Own"]);
}
