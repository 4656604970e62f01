//! Every input of a run, defined once. Flags and the reference page are made from [`INPUTS`].

mod value;

use std::collections::BTreeMap;
use std::time::Duration;

use outrider_gates::Blocklist;
use url::Url;
pub use value::*;

use crate::text::one_line;
use crate::{BadInput, bad_input};

pub const MAX_BRIEF_BYTES: usize = 200_000;
const MAX_VALUE_BYTES: usize = 10_000;
pub const BRIEF: &str = "lead-content";
pub const ENVIRONMENT_NOTES: &str = "environment-notes";

/// Inputs as they were typed, by name.
pub type GivenInputs = BTreeMap<String, String>;

pub struct Input {
    pub name: &'static str,
    pub default: &'static str,
    pub help: &'static str,
    pub expected: fn() -> String,
    pub support: Support,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Support {
    Used,
    /// Checked and stored, but no run depends on it.
    Unused,
    /// Only the default is accepted, so that nobody believes another value took effect.
    DefaultOnly,
}

macro_rules! inputs {
    ($($support:ident { $($(#[doc = $help:literal])+ $name:tt => $field:ident: $type:ty = $default:literal;)* })*) => {
        #[derive(Debug, Clone)]
        pub struct Inputs { $($($(#[doc = $help])+ pub $field: $type,)*)* }

        pub const INPUTS: &[Input] = &[$($(Input {
            name: $name,
            default: $default,
            help: concat!($($help),+).trim_ascii(),
            expected: <$type as Value>::expected,
            support: Support::$support,
        },)*)*];

        impl Inputs {
            fn read(given: &GivenInputs) -> Result<Self, BadInput> {
                Ok(Self { $($($field: read(given, $name, $default, Support::$support)?,)*)* })
            }
        }
    };
}

inputs! {
    Used {
        /// What the run does. This version has `recommend`, and `brief`, which `--brief` selects.
        "mode" => mode: Mode = "recommend";
        /// The brief: a bounded change, and where it belongs. For a paper, the experiment to make.
        BRIEF => lead_content: String = "";
        /// Implement this paper.
        "pin-arxiv" => pin_arxiv: Option<Pin> = "";
        /// Implement the paper that a search for these words finds first.
        "search-method" => search_method: Option<String> = "";
        /// The name or id of an interest, ours or a Remyx engine's. Without it, one is derived from the repository.
        "interest-id" => interest_id: Option<String> = "";
        /// How far back to look for papers.
        "lookback" => lookback: Lookback = "week";
        /// How many papers to consider.
        "candidate-pool" => candidate_pool: PoolSize = "25";
        /// The lowest tier of paper admitted.
        "min-confidence" => min_confidence: Confidence = "moderate";
        /// Look for no paper while an open Outrider PR or Issue is younger than this. 0 switches it off.
        "rate-limit-days" => rate_limit_days: u64 = "7";
        /// Whether to record or to refuse a selection that read little code.
        "selection-coverage" => selection_coverage: Coverage = "observe";
        /// When a paper's PR opens as a draft. A brief's always does.
        "draft-mode" => draft_mode: DraftMode = "always";
        /// Open a draft PR, or only push the branch.
        "publish" => publish: Publish = "pr";
        /// A branch, tag or commit to build on. The PR still targets the default branch.
        "start-from-ref" => start_from_ref: Option<Name> = "";
        /// Paths that the change must not touch, on top of `.github/workflows/**`.
        "guardrails-blocklist" => guardrails_blocklist: Blocklist = "";
        /// The coding agent. This version has `claude`.
        "agent" => agent: Agent = "claude";
        /// Whose model to call, and so which key to use. Without it, Anthropic's variables are read.
        "provider" => provider: Option<Provider> = "";
        /// The model's id. Without it, `ANTHROPIC_MODEL` or the provider's default.
        "model" => model: Option<Name> = "";
        /// An endpoint to call in place of the provider's.
        "model-base-url" => model_base_url: Option<Url> = "";
        /// The most that the run may spend, over all sessions and attempts.
        "max-budget-usd" => max_budget_usd: Dollars = "10";
        /// The budget in tokens, for a model with no known price.
        "max-budget-tokens" => max_budget_tokens: u64 = "5000000";
        /// The time limit of each agent session. It wins over `claude-timeout`.
        "agent-timeout" => agent_timeout: Option<Duration> = "";
        /// The time limit of each agent session.
        "claude-timeout" => claude_timeout: Duration = "1500";
        /// The time limit of each build, lint or test command.
        "test-timeout" => test_timeout: Duration = "300";
        /// How often a tripped gate or failing check goes back to the agent.
        "max-repairs" => max_repairs: Repairs = "2";
        /// Under `soft` and `off`, a call from a test counts as a use of new code. `off` also drops the test-integration gate.
        "test-integration-policy" => test_integration_policy: TestIntegrationPolicy = "strict";
        /// The interpreter for the target's dependencies and tests.
        "python-version" => python_version: Name = "3.11";
        /// A shell command that installs the target's dependencies.
        "setup-command" => setup_command: Option<String> = "";
        /// A Debian-based image to build the sandbox on, for tools that the target needs.
        "sandbox-image" => sandbox_image: Option<Name> = "";
        /// Tell the agent about structural code search.
        "enable-cocoindex" => enable_cocoindex: bool = "true";
        /// Notes for the agent on extra tools. `run` and `trigger` read them from `ENVIRONMENTS.md` in the current folder.
        ENVIRONMENT_NOTES => environment_notes: Option<String> = "";
    }
    Unused {
        /// Refine a paper's PR in the same run.
        "chain" => chain: bool = "true";
        /// What a paper's change gets when it departs from the paper.
        "fidelity-policy" => fidelity_policy: FidelityPolicy = "block";
    }
    DefaultOnly {
        /// The PR for one phase of the chain.
        "pr-number" => pr_number: Option<u64> = "";
        /// The Issue to reshape.
        "issue-number" => issue_number: Option<u64> = "";
        /// Where to post the digest.
        "weekly-discussion-id" => weekly_discussion_id: Option<String> = "";
        /// Research before coding.
        "staged-synthesis" => staged_synthesis: bool = "false";
        /// Read and update `.remyx/repo_intel.yaml`.
        "maintain-state" => maintain_state: bool = "false";
    }
}

/// What was typed for `name`. Blank means the default.
fn typed<'a>(given: &'a GivenInputs, name: &str) -> Option<&'a str> {
    given
        .get(name)
        .map(|text| text.trim())
        .filter(|text| !text.is_empty())
}

fn read<T: Value>(
    given: &GivenInputs,
    name: &str,
    default: &str,
    support: Support,
) -> Result<T, BadInput> {
    let text = typed(given, name).unwrap_or(default);
    let limit = if name == BRIEF {
        MAX_BRIEF_BYTES
    } else {
        MAX_VALUE_BYTES
    };
    if text.len() > limit {
        return Err(bad_input!(
            "`{name}` has {} bytes, and the limit is {limit}. Shorten it.",
            text.len()
        ));
    }
    let value = T::parse(text).map_err(|remedy| bad_input!("`{name}` is not valid. {remedy}"))?;
    if support == Support::DefaultOnly && text != default && bool::parse(text) != Ok(false) {
        return Err(bad_input!(
            "This version does not support `{name}`. Leave it out."
        ));
    }
    Ok(value)
}

impl Inputs {
    pub fn parse(given: &GivenInputs) -> Result<Self, BadInput> {
        if let Some(name) = given
            .keys()
            .find(|name| INPUTS.iter().all(|input| input.name != *name))
        {
            return Err(bad_input!(
                "There is no input `{}`. See `outrider run --help`.",
                one_line(name, 40)
            ));
        }
        check_exclusions(given)?;
        let inputs = Self::read(given)?;
        if !matches!(inputs.mode, Mode::Recommend | Mode::Brief) {
            return Err(bad_input!(
                "This version has no `{}` mode. Leave out --mode to look for a paper, or give --brief.",
                inputs.mode
            ));
        }
        if inputs.agent != Agent::Claude {
            return Err(bad_input!(
                "This version has no `{}` agent. Use --agent claude.",
                inputs.agent
            ));
        }
        if inputs.provider == Some(Provider::Custom) && inputs.model_base_url.is_none() {
            return Err(bad_input!(
                "The `custom` provider needs an endpoint. Add --model-base-url URL."
            ));
        }
        if inputs.lead_content.contains('\0') {
            return Err(bad_input!(
                "The brief holds NUL bytes, so it is not text. Save it as UTF-8."
            ));
        }
        Ok(inputs)
    }

    /// Whether it is a brief's run with nothing to do.
    pub fn lacks_brief(&self) -> bool {
        self.mode == Mode::Brief && self.lead_content.is_empty()
    }

    pub fn session_time_limit(&self) -> Duration {
        self.agent_timeout.unwrap_or(self.claude_timeout)
    }
}

fn check_exclusions(given: &GivenInputs) -> Result<(), BadInput> {
    let is_brief = typed(given, "mode").is_some_and(|mode| Mode::parse(mode) == Ok(Mode::Brief));
    let intents = [
        (is_brief, "a brief"),
        (typed(given, "pin-arxiv").is_some(), "`pin-arxiv`"),
        (typed(given, "search-method").is_some(), "`search-method`"),
    ];
    let chosen: Vec<_> = intents
        .iter()
        .filter(|(set, _)| *set)
        .map(|(_, name)| *name)
        .collect();
    match chosen[..] {
        [first, second, ..] => Err(bad_input!(
            "A run cannot have both {first} and {second}. Give one of them."
        )),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(pairs: &[(&str, &str)]) -> Result<Inputs, BadInput> {
        let pairs = [("mode", "brief")].iter().chain(pairs);
        Inputs::parse(
            &pairs
                .map(|(name, value)| (name.to_string(), value.to_string()))
                .collect(),
        )
    }

    #[test]
    fn values_are_read_as_people_type_them() {
        let inputs = parse(&[
            ("mode", " Brief "),
            ("publish", ""),
            ("draft-mode", "ON_test_failure"),
            ("chain", "Off"),
            ("maintain-state", "no"),
            ("max-budget-usd", "$2.50"),
            ("claude-timeout", "90"),
            ("agent-timeout", "70"),
        ])
        .unwrap();
        assert_eq!(inputs.publish, Publish::Pr);
        assert_eq!(inputs.draft_mode, DraftMode::OnTestFailure);
        assert!(!inputs.chain);
        assert_eq!(inputs.max_budget_usd, Dollars(2.5));
        assert_eq!(inputs.session_time_limit(), Duration::from_secs(70));
    }

    #[test]
    fn a_mistake_is_named_with_its_remedy() {
        let long = "x".repeat(MAX_BRIEF_BYTES + 1);
        for (pair, expected) in [
            (("publish", "merge"), "one of pr, branch"),
            (("agent-timeout", "1.5"), "Give seconds"),
            (("max-repairs", "6"), "from 0 to 5"),
            (("max-budget-usd", "NaN"), "above zero"),
            (("start-from-ref", "--upload-pack=x"), "start-from-ref"),
            (("pin-arxiv", "2401.00001"), "both a brief and `pin-arxiv`"),
            (("candidate-pool", "0"), "from 1 to 100"),
            (("maintain-state", "true"), "does not support"),
            (("provider", "custom"), "--model-base-url"),
            (("colour", "red"), "no input `colour`"),
            ((BRIEF, &long), "Shorten"),
        ] {
            let message = parse(&[pair]).unwrap_err().0;
            assert!(message.contains(expected), "{message}");
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_text_is_taken_or_refused_in_a_sentence(index in 0..INPUTS.len(), text in "(?s).{0,12}") {
            if let Err(BadInput(message)) = parse(&[(INPUTS[index].name, &text)]) {
                assert!(message.len() > 20, "{message}");
            }
        }
    }
}
