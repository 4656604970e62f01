//! Runs that end before any model call, and what the filters let through.

use jiff::{SignedDuration, Timestamp};
use outrider_fake_github::{Fault, Method, State};
use outrider_scripted_arxiv::Fault as ArxivFault;
use serde_json::{Value, json};

use crate::assert_has;
use crate::rig::papers::*;
use crate::rig::*;

const LEGACY_BOT: &str = "earlier-tool[bot]";

fn containers_made_by(run: &Value) -> usize {
    let label = format!("label=outrider.run={}", text(&run["run_id"]));
    let (since, until) = (text(&run["created_at"]), Timestamp::now().to_string());
    let mut events = std::process::Command::new("docker");
    events.args([
        "events",
        "--filter=event=create",
        "--filter",
        &label,
        "--since",
        since,
        "--until",
        &until,
    ]);
    let events = events.output().unwrap();
    assert!(events.status.success(), "{events:?}");
    String::from_utf8_lossy(&events.stdout).lines().count()
}

async fn ends_for_free(rig: &Rig, flags: &[&str], status: &str) -> Value {
    let calls = rig.model.requests().len();
    let run = rig.recommend(flags).await.ended(status, 0);
    assert_eq!(
        (rig.model.requests().len(), containers_made_by(&run)),
        (calls, 0)
    );
    run
}

fn link(id: &str) -> String {
    format!("See https://arxiv.org/abs/{id}v2.")
}

#[tokio::test]
async fn an_unrelated_repository_has_no_candidate_until_an_interest_says_what_it_wants() {
    let script = Script::honest().selecting(json!({"chosen_index": -1, "decision": "ISSUE"}));
    let rig = Rig::new(script).await;
    let summary =
        "A convolutional network traces the calving fronts of glaciers in polar radar images.";
    rig.arxiv.add(paper(
        GLACIERS,
        "Segmenting Glaciers in Radar Images",
        summary,
    ));
    let run = ends_for_free(&rig, &[], "skipped_low_confidence").await;
    assert_has!(run["next_step"], "outrider interests create");

    let unknown = rig
        .recommend(&["--interest-id", "ice"])
        .await
        .ended("error", 2);
    assert_has!(unknown["reason"], "no interest `ice`");
    let context = "Segmenting the calving fronts of glaciers in polar radar images";
    let create = [
        "interests",
        "create",
        "-n",
        "ice",
        "-c",
        context,
        "--no-refresh",
    ];
    assert_eq!(rig.outrider(&create).await.code, 0);
    let run = rig
        .recommend(&["--interest-id", "ice"])
        .await
        .ended("issue_opened_preflight", 0);
    assert_eq!(
        (&run["arxiv"], containers_made_by(&run)),
        (&GLACIERS.into(), 1)
    );
    assert_has!(rig.selections()[0].prompt(), context);
}

#[tokio::test]
async fn papers_in_issues_and_pulls_are_dropped_to_the_last_page() {
    let rig = Rig::with_papers(Script::honest()).await;
    for filler in 0..120 {
        rig.github
            .seed_issue(REPO, "ann", &format!("Bug {filler}"), "");
    }
    let closed = rig
        .github
        .seed_issue(REPO, "acme", "Try this", &link(FAREWELLS));
    rig.github
        .edit(REPO, closed, |issue| issue.state = State::Closed);
    let code = "https://github.com/lab/tones";
    rig.arxiv.add(on_greetings(
        TONES,
        "The Tone of a Polite Chatbot Greeting",
        code,
    ));
    rig.github.seed_issue(
        REPO,
        "acme",
        "Its code",
        "At https://github.com/Lab/Tones.git",
    );
    let run = ends_for_free(&rig, &[], "skipped_issue_exists").await;
    assert_has!(
        rig.artifact(&run, "discovery.md").await,
        "is in Issue 121",
        "is in Issue 122"
    );

    rig.github.seed_pull(
        REPO,
        "ann",
        &format!("{FAREWELLS_BRANCH}-v3"),
        "Farewells",
        "",
    );
    let before = rig.github.count(Method::GET, "/issues");
    let run = ends_for_free(&rig, &[], "skipped_pr_exists").await;
    assert_has!(rig.artifact(&run, "discovery.md").await, "has PR 123");
    assert!(rig.github.count(Method::GET, "/issues") > before);

    rig.github
        .fail(Method::GET, "/issues", usize::MAX, Fault::Status(403));
    rig.recommend(&["--rate-limit-days", "0"])
        .await
        .ended("error", 1);
    assert!(rig.model.requests().is_empty());
}

#[tokio::test]
async fn a_young_open_artifact_holds_back_the_next_paper_and_a_strangers_does_not() {
    let rig = Rig::with_papers(Script::honest()).await;
    let title = "[Remyx Recommendation] Something";
    let papers = [link(FAREWELLS), link(TONES)].join("\n");
    rig.github.seed_issue(REPO, "acme", "To read", &papers);
    rig.github
        .seed_issue(REPO, "stranger", title, "<!-- outrider:run=x -->");
    ends_for_free(&rig, &[], "skipped_issue_exists").await;

    let ours = rig.github.seed_issue(REPO, LEGACY_BOT, title, "");
    let run = ends_for_free(&rig, &[], "skipped_open_artifact").await;
    assert_eq!(stages(&run), ["cadence"]);
    assert_has!(run["reason"], "/issues/3");
    rig.github
        .backdate(REPO, ours, SignedDuration::from_hours(7 * 24 + 1));
    ends_for_free(&rig, &[], "skipped_issue_exists").await;
    ends_for_free(&rig, &["--rate-limit-days", "8"], "skipped_open_artifact").await;
    rig.github
        .edit(REPO, ours, |issue| issue.state = State::Closed);
    ends_for_free(&rig, &["--rate-limit-days", "8"], "skipped_issue_exists").await;
}

#[tokio::test]
async fn a_pin_or_a_search_that_names_nothing_says_so() {
    let rig = Rig::with_papers(Script::honest()).await;
    let unknown = ["--pin-arxiv", "arXiv:2601.09999v2"];
    ends_for_free(&rig, &unknown, "skipped_pin_arxiv_unresolvable").await;
    let mut withdrawn = paper("2601.00009", "Mistaken", "It was wrong.");
    withdrawn.withdrawn = true;
    rig.arxiv.add(withdrawn);
    let search = ["--search-method", "quantum origami"];
    ends_for_free(&rig, &search, "skipped_no_method_match").await;
    let run = ends_for_free(
        &rig,
        &["--pin-arxiv", "2601.00009"],
        "skipped_pin_arxiv_unresolvable",
    )
    .await;
    assert_has!(run["reason"], "withdrawn");

    let mut known = paper("2601.00008", "Known", "It has one version.");
    known.version = Some(1);
    rig.arxiv.add(known);
    let run = ends_for_free(
        &rig,
        &["--pin-arxiv", "2601.00008v9"],
        "skipped_pin_arxiv_unresolvable",
    )
    .await;
    assert_has!(run["reason"], "no such version");

    let malformed = rig.recommend(&["--pin-arxiv", "2613.1"]).await;
    assert_eq!(malformed.code, 2);
    assert_has!(malformed.stderr, "`2613.1` is not an arXiv id");
}

#[tokio::test]
async fn a_store_that_cannot_be_made_fresh_puts_the_run_off() {
    let rig = Rig::with_papers(Script::honest()).await;
    rig.arxiv.fail_always(Some(ArxivFault::Status(403)));
    for flags in [&[][..], &["--pin-arxiv", FAREWELLS]] {
        let submit = [&["trigger", "--repo", REPO, "--json"], flags].concat();
        let submitted = rig.outrider(&submit).await.json();
        let show = ["runs", "show", text(&submitted["run_id"]), "--json"];
        let waiting = soon(async {
            loop {
                let run = rig.outrider(&show).await.json();
                if !run["reason"].is_null() {
                    break run;
                }
            }
        });
        let run = waiting.await;
        assert_eq!(run["state"], "queued", "{run:#}");
        let wait = text(&run["reason"]).split(' ').nth(3).unwrap();
        assert!(wait.parse::<u32>().unwrap() > 3600, "{run:#}");
        assert_has!(run["reason"], "arXiv");
    }
    assert_eq!(
        (rig.model.requests().len(), rig.arxiv.requests().len()),
        (0, 1)
    );
}

#[tokio::test]
async fn of_two_runs_at_once_only_one_gets_the_paper_and_a_stranger_drops_none() {
    let (began, both) = tokio::sync::watch::channel(0);
    let script = Script::honest().selected_by(move |request| {
        began.send_modify(|count| *count += 1);
        let mut both = both.clone();
        choose(request, &json!({}))
            .held_until(async move { both.wait_for(|count| *count >= 2).await.is_ok() })
    });
    let rig = Rig::with_papers(script).await;
    rig.github
        .seed_issue(REPO, "stranger", "Please", &link(FAREWELLS));
    let (one, other) = tokio::join!(rig.recommend(&[]), rig.recommend(&[]));
    let mut statuses = [one, other].map(|ran| text(&ran.json()["status"]).to_owned());
    statuses.sort();
    assert_eq!(statuses, ["pr_opened_draft", "skipped_pr_exists"]);
    assert_eq!(rig.only_pull().head, FAREWELLS_BRANCH);
    assert_has!(
        rig.selections()[0].prompt(),
        "2601.00001: Issue 1 by a user"
    );
}

#[tokio::test]
async fn our_pull_is_known_after_a_rewrite_and_its_fate_steers_the_next_ranking() {
    let first = std::sync::atomic::AtomicBool::new(true);
    let script = good_change().selected_by(move |request| {
        let is_first = first.swap(false, std::sync::atomic::Ordering::SeqCst);
        choose(
            request,
            &if is_first {
                json!({})
            } else {
                json!({"chosen_index": -1})
            },
        )
    });
    let rig = Rig::with_papers(script).await;
    let special = "Closing farewells and parting words end it with a goodbye.";
    rig.arxiv
        .add(on_greetings(FAREWELLS, FAREWELLS_TITLE, special));
    rig.arxiv.add(on_greetings(
        "2601.00004",
        "Parting Words for a Polite Chatbot",
        special,
    ));
    rig.arxiv.add(on_greetings(
        "2601.00005",
        "Emoji in a Polite Chatbot Greeting",
        "",
    ));
    let lead_over_tones = async |run: &Value| {
        let summary = rig.artifact(run, "discovery.md").await;
        let relevance = |id: &str| {
            let row = summary
                .lines()
                .find(|row| row.starts_with(&format!("| {id} ")));
            row.unwrap()
                .split('|')
                .nth(3)
                .unwrap()
                .trim()
                .parse::<f32>()
                .unwrap()
        };
        relevance("2601.00004") - relevance(TONES)
    };
    let run = rig.recommend(&[]).await.ended("pr_opened_draft", 0);
    let (number, at_first) = (rig.only_pull().number, lead_over_tones(&run).await);
    rig.github
        .edit(REPO, number, |pull| pull.body = "Rewritten.".into());
    ends_for_free(&rig, &[], "skipped_open_artifact").await;

    rig.github
        .edit(REPO, number, |pull| pull.state = State::Closed);
    let run = rig
        .recommend(&[])
        .await
        .ended("skipped_by_selection_verification", 0);
    let once_closed = lead_over_tones(&run).await;
    assert_eq!(
        index_in(&rig.selections()[1].prompt(), FAREWELLS_TITLE),
        None
    );

    rig.github.merge(REPO, number);
    let run = rig
        .recommend(&[])
        .await
        .ended("skipped_by_selection_verification", 0);
    let once_merged = lead_over_tones(&run).await;
    assert!(
        once_closed < at_first && at_first < once_merged,
        "{once_closed} {at_first} {once_merged}"
    );
    ends_for_free(
        &rig,
        &["--pin-arxiv", FAREWELLS],
        "skipped_arxiv_already_landed",
    )
    .await;
}
