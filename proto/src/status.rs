use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumMessage};

/// How a run ended. Each variant's comment is its entry in the reference page.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumIter, EnumMessage,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    /// A draft PR was opened from the brief.
    PrOpenedBrief,
    /// A paper's PR was opened as ready: every check passed, and `draft-mode` is not `always`.
    PrOpened,
    /// A paper's PR was opened as a draft.
    PrOpenedDraft,
    /// The branch was pushed and nothing was opened.
    BranchPushedNoPr,
    /// The branch was pushed, but the agent did not return the canary.
    BranchPushedCanaryMissing,
    /// The agent did not return the canary. The branch was pushed and an Issue opened.
    IssueOpenedCanaryMissing,
    /// No existing code reaches the new code. An Issue holds the diff.
    IssueOpenedNoIntegration,
    /// Half or more of the new functions are stubs. An Issue holds the diff.
    IssueOpenedStubDensity,
    /// A paper's change has a high diff risk. An Issue holds the diff.
    IssueOpenedHighRisk,
    /// A paper's new tests reach no existing module. An Issue holds the diff.
    IssueOpenedNoTestIntegration,
    /// The self-review found that nothing reaches the new code. An Issue holds the diff.
    IssueOpenedSelfReview,
    /// The agent wrote an Issue about the paper in place of code.
    IssueOpened,
    /// No part of the paper can be a PR here. An Issue says why, and no code was written.
    IssueOpenedPreflight,
    /// The best paper has no call site, needs blocked files, or lies outside the pool. An Issue proposes it.
    IssueOpenedSubstitution,
    /// A paper called for an Issue, and the run may only push a branch. The text is kept as `issue.md`.
    LeadCapturedNoIssue,
    /// An open Outrider PR or Issue is younger than `rate-limit-days`.
    SkippedOpenArtifact,
    /// No paper reaches `min-confidence`.
    SkippedLowConfidence,
    /// Every candidate has had a PR or an Issue, and at least one a PR.
    SkippedPrExists,
    /// Every candidate has an Issue, open or closed.
    SkippedIssueExists,
    /// The selection found no paper that fits the code.
    SkippedBySelectionVerification,
    /// The selection chose a paper outside the pool, and it has an Issue.
    SkippedExternalIssueExists,
    /// The paper that was asked for has been merged already.
    SkippedArxivAlreadyLanded,
    /// arXiv does not know the pinned paper, or it was withdrawn.
    SkippedPinArxivUnresolvable,
    /// The search found no paper.
    SkippedNoMethodMatch,
    /// The agent found the brief too broad. Nothing was pushed or opened.
    BriefDeclinedOpenAsIssue,
    /// The brief is empty.
    SkippedBriefMissingLeadContent,
    /// An Issue was needed, but the repository has Issues turned off.
    SkippedIssuesDisabled,
    /// A paper's change failed its tests under `draft-mode: never`. Nothing was pushed.
    SkippedTestFailure,
    /// The change touches a blocked path. Nothing was pushed.
    RejectedPathViolations,
    /// An operator cancelled the run.
    Cancelled,
    /// Something that looks like a credential was about to leave. Nothing was published.
    AbortedSecretInPayload,
    /// The budget stopped the agent. The partial diff is kept.
    AbortedBudgetExceeded,
    /// The coding agent failed, timed out or changed nothing.
    ClaudeFailed,
    /// A brief's run failed for another reason, such as bad input or a rejected push.
    BriefFailed,
    /// A paper's run failed for another reason, or workers kept dying on a run.
    Error,
}

impl Status {
    /// Whether the run counts as a failure.
    pub fn is_red(self) -> bool {
        use Status::*;
        matches!(
            self,
            AbortedSecretInPayload | AbortedBudgetExceeded | ClaudeFailed | BriefFailed | Error
        )
    }

    pub fn meaning(self) -> &'static str {
        self.get_documentation().unwrap_or_default()
    }

    pub fn all() -> impl Iterator<Item = Self> {
        <Self as strum::IntoEnumIterator>::iter()
    }
}
