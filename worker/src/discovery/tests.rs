use outrider_gates::Blocklist;
use outrider_paper::{Paper, Ranked, Tier};
use outrider_proto::Status;
use serde_json::{Value, json};

use super::filters::{Rule, merge_families, status_after};
use super::select::{Pick, Verdict};
use super::*;

const CODE: &str = "github.com/lab/x";

fn candidate(number: u32, relevance: f32, text: &str) -> Candidate {
    let ranked = Ranked {
        paper: Paper::new(
            format!("2601.{number:05}").parse().unwrap(),
            "A title",
            text,
        ),
        relevance,
        reason: String::new(),
    };
    Candidate::new(ranked, "", "acme/widgets", Tier::FLOORS)
}

fn verdict(said: Value, candidate: &Candidate) -> Verdict {
    let pick = Pick {
        answer: &Answer::read(said).unwrap(),
        candidate,
        is_outside_the_pool: false,
        has_call_site: true,
        lines_seen: Some(200),
        blocklist: &Blocklist::parse("*.toml").unwrap(),
    };
    pick.verdict()
}

#[track_caller]
fn assert_rejected(verdict: Verdict, expected: &str) {
    assert!(
        matches!(&verdict, Verdict::Rejected { why } if why.contains(expected)),
        "{verdict:?}"
    );
}

#[test]
fn an_extension_needs_a_signal_a_place_a_high_relevance_and_more_reading() {
    let mut said = json!({"integration_shape": "extension", "proposed_call_site": "a.py:f"});
    let best = candidate(1, 0.9, CODE);
    assert_rejected(
        verdict(said.clone(), &best),
        "a sign that the team wants it",
    );
    said["team_direction_signal"] = "The roadmap.".into();
    assert_rejected(verdict(said.clone(), &candidate(1, 0.84, "")), "0.85");
    assert_rejected(verdict(said, &best), "read too little");
}

#[test]
fn a_replacement_is_only_proposed_if_it_needs_a_blocked_file_and_needs_code() {
    let said = |path| json!({"integration_shape": "replacement", "file_plan": [{"path": path, "change": ""}]});
    let paper = candidate(1, 0.7, CODE);
    assert_eq!(verdict(said("a.py"), &paper), Verdict::Implement);
    assert_eq!(
        verdict(said("pyproject.toml"), &paper),
        Verdict::Substitution
    );
    assert_rejected(
        verdict(said("a.py"), &candidate(1, 0.7, "")),
        "without code",
    );
}

#[test]
fn a_re_pick_needs_a_reason_whether_declared_or_detected() {
    let mut paper = candidate(1, 0.7, "");
    assert_rejected(
        verdict(json!({"is_re_pick": true}), &paper),
        "drafted before",
    );
    paper.earlier_draft = Some("a-branch".into());
    assert_rejected(
        verdict(json!({"re_pick_justification": " "}), &paper),
        "drafted before",
    );
    let justified = json!({"re_pick_justification": "Another mode.", "tldr": null});
    assert_eq!(verdict(justified, &paper), Verdict::Implement);
}

#[test]
fn a_family_is_its_most_relevant_member_and_the_target_makes_none() {
    let merged = merge_families(vec![
        candidate(1, 0.6, "github.com/lab/x"),
        candidate(2, 0.9, "https://github.com/Lab/X."),
        candidate(3, 0.8, "github.com/acme/widgets"),
        candidate(4, 0.7, "github.com/acme/widgets"),
    ]);
    let families = merged
        .iter()
        .map(|one| (&one.paper.id.as_str()[9..], one.family.len()));
    assert_eq!(families.collect::<Vec<_>>(), [("2", 1), ("3", 0), ("4", 0)]);
}

proptest::proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn the_status_of_an_empty_pool_does_not_depend_on_order(picks in proptest::collection::vec(0..3usize, 0..6)) {
        let rules = picks.iter().map(|&pick| [Rule::Tier, Rule::Issue(1), Rule::Pull(1)][pick]);
        let statuses = [Status::SkippedLowConfidence, Status::SkippedIssueExists, Status::SkippedPrExists];
        assert_eq!(status_after(rules), statuses[picks.iter().copied().max().unwrap_or(0)]);
    }
}
