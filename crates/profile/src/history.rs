//! Shipping history: the main line's experiments, grouped into chains by what they work on.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::LazyLock;

use jiff::civil::Date;
use outrider_paper::ArxivId;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::git::Commit;
use crate::{pattern, prose};

const MAX_EXPERIMENTS: usize = 200;
const MAX_CHAINS: usize = 20;
const MAX_STEPS: usize = 4;
const MAX_TITLE_BYTES: usize = 120;

/// Words that any change may use, and so name no topic.
const PLAIN: &str = "add added adding adds all allow also and any are arg args argument arguments \
    based before better can change changes class code config default don during each enable \
    example examples feat feature features file files first for from function get has implement \
    implementation implemented implements improve improved initial instead into introduce its \
    main make method more move new non not now only option optional options param parameter \
    parameters pass per script scripts set should some support supported supports than that the \
    this use used uses using version via when while with without";

/// Changes that iterate on one thing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chain {
    /// The word that they share. A chain of one has none.
    pub topic: Option<String>,
    pub length: usize,
    /// The latest few, newest first.
    pub experiments: Vec<Experiment>,
}

/// A change that added or altered behaviour.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Experiment {
    pub day: Date,
    pub title: String,
    /// The paper that Outrider implemented in it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paper: Option<ArxivId>,
}

impl fmt::Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(topic) = &self.topic {
            write!(f, "{topic}, {} changes: ", self.length)?;
        }
        for (step, one) in self.experiments.iter().rev().enumerate() {
            let arrow = if step == 0 { "" } else { " -> " };
            let paper = one.paper.as_ref().map(|id| format!(", arXiv:{id}"));
            let paper = paper.unwrap_or_default();
            write!(f, "{arrow}{} ({}{paper})", one.title, one.day)?;
        }
        Ok(())
    }
}

/// The paper in Outrider's trailer. A squash merge may indent it, or leave it mid-message.
pub(crate) fn shipped(commit: &Commit) -> Option<ArxivId> {
    let mut lines = commit.message.lines();
    lines.find_map(|line| line.trim().strip_prefix("Outrider-Paper:")?.parse().ok())
}

/// Newest first.
pub(crate) fn experiments(log: &[Commit]) -> Vec<Experiment> {
    let all: Vec<_> = log.iter().filter_map(experiment).collect();
    // A merge may repeat the title of the commit that has the trailer.
    let shipped = all.iter().filter(|one| one.paper.is_some());
    let mut titles = BTreeSet::from_iter(shipped.map(|one| one.title.to_lowercase()));
    let is_new = |one: &Experiment| one.paper.is_some() || titles.insert(one.title.to_lowercase());
    all.into_iter()
        .filter(is_new)
        .take(MAX_EXPERIMENTS)
        .collect()
}

pub(crate) fn chains(experiments: Vec<Experiment>) -> Vec<Chain> {
    let mut uses = BTreeMap::<_, usize>::new();
    for one in &experiments {
        for word in BTreeSet::from_iter(topics(&one.title).map(str::to_lowercase)) {
            *uses.entry(word).or_default() += 1;
        }
    }
    // A word in most titles is the repository's subject, and not one line of work.
    let shared = 2..=(experiments.len() / 5).max(8);
    let mut chains = Vec::<Chain>::new();
    for one in experiments {
        let topics = topics(&one.title).map(|word| (word, uses[&word.to_lowercase()]));
        let topics = topics.filter(|(_, uses)| shared.contains(uses));
        let topic = topics.max_by_key(|(word, uses)| (is_name(word), *uses, word.to_lowercase()));
        let topic = topic.map(|(word, _)| word.to_owned());
        let same = |chain: &Chain| match (&chain.topic, &topic) {
            (Some(theirs), Some(ours)) => theirs.eq_ignore_ascii_case(ours),
            _ => false,
        };
        let at = chains.iter().position(same).unwrap_or(chains.len());
        if at == chains.len() {
            let (length, experiments) = Default::default();
            chains.push(Chain {
                topic,
                length,
                experiments,
            });
        }
        chains[at].length += 1;
        if chains[at].length <= MAX_STEPS {
            chains[at].experiments.push(one);
        }
    }
    for chain in chains.iter_mut().filter(|chain| chain.length == 1) {
        chain.topic = None;
    }
    // Lone changes make way first, unless they shipped a paper.
    chains.sort_by_key(|chain| chain.length == 1 && chain.experiments[0].paper.is_none());
    chains.truncate(MAX_CHAINS);
    chains.sort_by_key(|chain| std::cmp::Reverse(chain.experiments[0].day));
    chains
}

fn experiment(commit: &Commit) -> Option<Experiment> {
    static UPKEEP: LazyLock<Regex> = LazyLock::new(|| {
        let words = "(bug|hot)?fix(e[sd]|ing)?|bugs?|bump|changelog|chore|ci|clean(up)?|deprecated?|\
            deps|docs?|docstrings?|documentation|format|lint|merge|minor|nit|patch|readme|refactor|\
            release|remove|rename|revert|style|sync|test(s|ing)?|typos?|update[sd]?|upgrade|upload|wip";
        pattern(&format!(r"(?i-u)\b({words})\b"))
    });
    let mut lines = commit
        .message
        .lines()
        .filter(|line| !line.trim().is_empty());
    // A merge gives the request's title in its body.
    let title = lines.find(|line| !line.starts_with("Merge "))?;
    let title = title.rsplit_once(" (#").map_or(title, |(title, _)| title);
    let title = prose::line(prose::cut(title, MAX_TITLE_BYTES));
    let paper = shipped(commit);
    let is_experiment = paper.is_some()
        || commit.is_on_main_line && !UPKEEP.is_match(&title) && topics(&title).next().is_some();
    let day = commit.day;
    is_experiment.then_some(Experiment { day, title, paper })
}

fn topics(title: &str) -> impl Iterator<Item = &str> {
    static PLAIN_WORDS: LazyLock<BTreeSet<&str>> = LazyLock::new(|| PLAIN.split(' ').collect());
    let words = title.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.filter(|word| {
        word.len() > 2
            && word.starts_with(|c: char| c.is_ascii_alphabetic())
            && !PLAIN_WORDS.contains(word.to_lowercase().as_str())
    })
}

/// Such as `LoRA`, `int8` or `top_k`.
fn is_name(word: &str) -> bool {
    word.bytes().skip(1).any(|byte| !byte.is_ascii_lowercase())
}
