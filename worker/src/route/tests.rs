use super::*;

const CLEAR: Verdicts = Verdicts {
    agent: AgentResult::Finished,
    holds_secret: false,
    touches_blocked_path: false,
    is_empty: false,
    is_unwired: false,
    is_mostly_stubs: false,
    is_high_risk: false,
    fails_tests: false,
    lacks_test_integration: false,
    is_orphan: false,
    has_canary: true,
    is_proven: true,
};
const PAPER: Rules = Rules {
    source: Source::Paper,
    channel: Channel::Pulls { has_issues: true },
    draft_mode: DraftMode::Never,
    test_integration: TestIntegrationPolicy::Strict,
};

fn every_verdict() -> impl Iterator<Item = Verdicts> {
    use AgentResult::*;
    (0..4 << 11).map(|n: usize| {
        let flag = |bit: usize| (n >> bit) & 1 == 1;
        Verdicts {
            agent: [Finished, Declined, Failed, OverBudget][n >> 11],
            holds_secret: flag(0),
            touches_blocked_path: flag(1),
            is_empty: flag(2),
            is_unwired: flag(3),
            is_mostly_stubs: flag(4),
            is_high_risk: flag(5),
            fails_tests: flag(6),
            lacks_test_integration: flag(7),
            is_orphan: flag(8),
            has_canary: flag(9),
            is_proven: flag(10),
        }
    })
}

fn every_case() -> impl Iterator<Item = (Verdicts, Rules)> {
    use {DraftMode::*, TestIntegrationPolicy::*};
    let channels = [
        Channel::BranchOnly,
        Channel::Pulls { has_issues: true },
        Channel::Pulls { has_issues: false },
    ];
    let rules = (0..54).map(move |n| Rules {
        source: [Source::Brief, Source::Paper][n / 27],
        channel: channels[n / 9 % 3],
        draft_mode: [Always, OnTestFailure, Never][n / 3 % 3],
        test_integration: [Strict, Soft, Off][n % 3],
    });
    rules.flat_map(|rules| every_verdict().map(move |verdicts| (verdicts, rules)))
}

#[test]
fn nothing_is_published_that_a_gate_stopped() {
    for case @ (verdicts, rules) in every_case() {
        let route = route(verdicts, rules);
        let is_write_up = route.status == Status::IssueOpened && !route.pushes;
        assert!(
            verdicts.is_usable() || is_write_up || !route.publishes(),
            "{case:?}"
        );
        assert!(!verdicts.holds_secret || route.status.is_red(), "{case:?}");
        match route.opens {
            Opens::Pull { is_draft } => {
                let is_stopped = verdicts.is_unwired || verdicts.is_mostly_stubs;
                assert!(!is_stopped && !verdicts.is_orphan && verdicts.has_canary);
                assert_ne!(rules.channel, Channel::BranchOnly);
                let may_be_ready = verdicts.is_proven
                    && rules.source == Source::Paper
                    && rules.draft_mode != DraftMode::Always;
                assert_eq!(is_draft, !may_be_ready, "{case:?}");
            }
            Opens::Issue => assert_eq!(rules.channel, Channel::Pulls { has_issues: true }),
            Opens::Nothing => {}
        }
    }
}

#[test]
fn a_status_says_what_is_done() {
    for (verdicts, rules) in every_case() {
        let route = route(verdicts, rules);
        let name = route.status.to_string();
        let opens_pull = matches!(route.opens, Opens::Pull { .. });
        assert_eq!(name.starts_with("pr_opened"), opens_pull);
        assert_eq!(
            name.starts_with("issue_opened"),
            route.opens == Opens::Issue
        );
        assert!(!name.starts_with("branch_pushed") || route.pushes);
    }
}

#[test]
fn each_gate_has_its_route_for_a_paper_and_for_a_brief() {
    use Status::*;
    type Trip = fn(&mut Verdicts) -> &mut bool;
    let gates: [(Trip, _, _); 6] = [
        (
            |v| &mut v.is_unwired,
            IssueOpenedNoIntegration,
            IssueOpenedNoIntegration,
        ),
        (
            |v| &mut v.is_mostly_stubs,
            IssueOpenedStubDensity,
            IssueOpenedStubDensity,
        ),
        (|v| &mut v.is_high_risk, IssueOpenedHighRisk, PrOpenedBrief),
        (|v| &mut v.fails_tests, SkippedTestFailure, PrOpenedBrief),
        (
            |v| &mut v.lacks_test_integration,
            IssueOpenedNoTestIntegration,
            PrOpenedBrief,
        ),
        (
            |v| &mut v.is_orphan,
            IssueOpenedSelfReview,
            IssueOpenedSelfReview,
        ),
    ];
    let brief = Rules {
        source: Source::Brief,
        ..PAPER
    };
    // Each is tripped on top of those after it, which it outranks.
    let mut all_later = CLEAR;
    for (trip, for_paper, for_brief) in gates.into_iter().rev() {
        let mut alone = CLEAR;
        (*trip(&mut alone), *trip(&mut all_later)) = (true, true);
        assert_eq!(route(all_later, PAPER).status, for_paper);
        assert_eq!(route(alone, brief).status, for_brief);
    }
}

#[test]
fn milder_policies_give_a_draft() {
    let verdicts = Verdicts {
        fails_tests: true,
        lacks_test_integration: true,
        is_proven: false,
        ..CLEAR
    };
    let rules = Rules {
        draft_mode: DraftMode::OnTestFailure,
        test_integration: TestIntegrationPolicy::Soft,
        ..PAPER
    };
    assert_eq!(route(verdicts, rules).status, Status::PrOpenedDraft);
    assert_eq!(route(CLEAR, rules).status, Status::PrOpened);
}
