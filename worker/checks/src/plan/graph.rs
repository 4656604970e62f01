//! Finds what depends on changed files. Files meet through names, so it takes linear time.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use crate::git::Diff;
use crate::path;
use crate::step::{Step, Target, Tool};
use crate::text::regex;

/// How many affected test files run, besides those that changed.
const MAX_AFFECTED_FILES: usize = 40;

#[derive(Default)]
pub struct Graph<'a> {
    users: HashMap<String, Vec<&'a str>>,
}

impl<'a> Graph<'a> {
    pub fn add(&mut self, file: &'a str, uses: impl IntoIterator<Item = String>) {
        for name in uses {
            self.users.entry(name).or_default().push(file);
        }
    }

    /// The `changed` files and all that use them, nearest first. `names` says how a file is used.
    pub fn reach(
        mut self,
        changed: impl IntoIterator<Item = &'a str>,
        names: impl Fn(&str) -> Vec<String>,
    ) -> Vec<&'a str> {
        let mut queue: VecDeque<_> = changed.into_iter().collect();
        let (mut seen, mut reached) = (HashSet::new(), Vec::new());
        while let Some(file) = queue.pop_front() {
            if seen.insert(file) {
                reached.push(file);
                for name in names(file) {
                    queue.extend(self.users.remove(&name).into_iter().flatten());
                }
            }
        }
        reached
    }
}

/// How a file is used by code that opens or starts it, and by the test that is named after it.
pub fn indirect_names(file: &str) -> [String; 2] {
    let name = path::name(file);
    [
        format!("~{}", path::without_extension(name)),
        format!("@{name}"),
    ]
}

/// The counterpart of [`indirect_names`].
pub fn indirect_uses(file: &str, text: &str, changed_names: &HashSet<&str>) -> Vec<String> {
    let quoted = regex!(r#"["'`/]([\w.-]+\.\w{1,10})["'`]"#).captures_iter(text);
    let opened = quoted.filter(|found| changed_names.contains(&found[1]));
    let mut uses: Vec<_> = opened.map(|found| format!("@{}", &found[1])).collect();
    let subject = regex!(r"^test[_-](.+)\.\w+$|^(.+)[._-](?:test|spec)\.\w+$");
    if let Some(found) = subject.captures(path::name(file)) {
        uses.push(format!("~{}", found.extract::<1>().1[0]));
    }
    uses
}

/// A step for each project with affected tests. `tests` has the nearest first.
pub fn test_steps<'a>(
    diff: &'a Diff,
    tests: impl Iterator<Item = &'a str>,
    runner_of: impl Fn(&'a str) -> Option<&'a Tool>,
    all_tests: &HashSet<&'a str>,
) -> Vec<Step> {
    let mut steps = BTreeMap::<&str, Step>::new();
    let mut affected = 0;
    for file in tests {
        let Some(tool) = runner_of(file) else {
            continue;
        };
        let step = steps.entry(&tool.dir).or_insert_with(|| Step {
            tool: tool.clone(),
            targets: Vec::new(),
            probe: None,
            distant: 0,
        });
        let has_new_tests = diff.has_new_content(file);
        affected += usize::from(!has_new_tests);
        if has_new_tests || affected <= MAX_AFFECTED_FILES || step.targets.is_empty() {
            step.targets.push(Target {
                has_new_tests,
                ..Target::file(file)
            });
        } else if tool.takes_targets {
            step.distant += 1;
        }
    }
    let probing = |step: Step| step.probing(&diff.base, |file| all_tests.contains(file));
    steps.into_values().map(probing).collect()
}
