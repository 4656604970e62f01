//! Decides whose each failure is: the change's, the base's, or the environment's.

use std::collections::{HashMap, HashSet};

use crate::git::Diff;
use crate::read::{End, Item, Report, Status};
use crate::text::regex;
use crate::{GitError, path};

/// Each costs a search of the base tree.
const MAX_SEARCHES: usize = 8;

#[derive(Default)]
pub struct Blame<'a> {
    pub own: Vec<&'a Item>,
    pub shared: usize,
    /// What kept tests from running through no fault of the change.
    pub blocked: Vec<&'a Item>,
    pub flaky: Vec<&'a Item>,
}

pub fn assign<'a>(
    diff: &Diff,
    head: &'a Report,
    base: Option<&Report>,
) -> Result<Blame<'a>, GitError> {
    let base_items = || base.into_iter().flat_map(|base| &base.items);
    let mut failing_at_base = HashMap::<_, usize>::new();
    for item in base_items().filter(|item| item.status == Status::Failed) {
        *failing_at_base
            .entry((&*item.file, item.identity()))
            .or_default() += 1;
    }
    let unloadable_at_base = base_items().filter(|item| item.status == Status::Unloadable);
    let unloadable_at_base: HashSet<_> = unloadable_at_base.map(Item::identity).collect();
    let passed = base_items().filter(|item| item.status == Status::Passed);
    let worked_at_base: HashSet<_> = passed
        .flat_map(|item| [(&*item.file, &*item.name), (&*item.file, ""), ("", "")])
        .collect();

    let base_lacks_network = base_items().any(lacks_network);

    let mut blame = Blame::default();
    let mut known_to_base = HashMap::new();
    for item in head.failing() {
        let origin = diff.origin(&item.file);
        let unmatched = failing_at_base.get_mut(&(origin, item.identity()));
        if let Some(count) = unmatched.filter(|count| **count > 0) {
            *count -= 1;
            blame.shared += 1;
            continue;
        }
        if item.is_flaky {
            blame.flaky.push(item);
            continue;
        }
        if item.status == Status::Unloadable && unloadable_at_base.contains(&item.identity()) {
            blame.shared += 1;
            blame.blocked.push(item);
            continue;
        }
        let is_blocked = match missing_package(&item.message) {
            Some(package) => {
                if !known_to_base.contains_key(package) && known_to_base.len() < MAX_SEARCHES {
                    known_to_base.insert(package, standing(diff, package)?);
                }
                match known_to_base.get(package) {
                    Some(Standing::NewlyDeclared) => true,
                    Some(Standing::Used) => !worked_at_base.contains(&(origin, &*item.name)),
                    _ => false,
                }
            }
            None => base_lacks_network && lacks_network(item),
        };
        if is_blocked {
            &mut blame.blocked
        } else {
            &mut blame.own
        }
        .push(item);
    }
    Ok(blame)
}

/// Whether the base passes some of the failed tests and fails the rest, so that chance could be the cause.
pub fn may_be_chance(diff: &Diff, head: &Report, base: &Report) -> bool {
    let passed: HashSet<_> = base.with(Status::Passed).map(Item::key).collect();
    let failed: HashSet<_> = base.failing().map(Item::key).collect();
    let at_base = |item: &Item| (diff.origin(&item.file).to_owned(), item.identity());
    let mut own = head
        .failing()
        .filter(|item| !failed.contains(&at_base(item)))
        .peekable();
    matches!(head.end, End::Exited(_))
        && own.peek().is_some()
        && own.all(|item| !item.was_hidden && passed.contains(&at_base(item)))
}

pub fn mark_flaky(head: &mut Report, again: &Report) {
    let passed: HashSet<_> = again.with(Status::Passed).map(Item::key).collect();
    // Two tests can share a name.
    let failed: HashSet<_> = again.failing().map(Item::key).collect();
    for item in head.items.iter_mut().filter(|item| item.is_failing()) {
        item.is_flaky = passed.contains(&item.key()) && !failed.contains(&item.key());
    }
}

/// A new case of a test that downloads something fails as the old cases do.
fn lacks_network(item: &Item) -> bool {
    let offline = regex!(
        r"(?i)name resolution|name or service not known|network is unreachable|couldn't connect to 'http|EAI_AGAIN|dial (tcp|udp)|dns error"
    );
    item.is_failing() && (offline.is_match(&item.message) || offline.is_match(&item.detail))
}

/// The package that a message says is not installed.
fn missing_package(message: &str) -> Option<&str> {
    let missing = regex!(
        r#"(?x) No\ module\ named\ '(\w+)'
        | (?:stub\ for\ module\ named|stubs\ not\ installed\ for)\ "(\w+)
        | Cannot\ find\ (?:module|package)\ '((?:@[\w.-]+/)?\w[\w.-]*)
        | (?:no\ required\ module\ provides|go\.sum\ entry\ for\ module\ providing|cannot\ find\ module\ providing)\ package\ ([^\s;:/]+(?:/[^\s;:/]+){0,2})"#
    );
    missing
        .captures(message)
        .map(|found| found.extract::<1>().1[0])
}

enum Standing {
    /// The change adds it to a manifest, and it could not be installed.
    NewlyDeclared,
    /// The base needs it too, so its absence is the environment's.
    Used,
    /// It is the repository's own, or nothing provides it.
    Other,
}

fn standing(diff: &Diff, package: &str) -> Result<Standing, GitError> {
    // `app/torch.py` in the package `app` is not what `import torch` finds.
    let is_top_level = |module: &str| {
        let dir = path::parent(module);
        dir.is_empty() || !diff.base.has(dir, "__init__.py") && !diff.head.has(dir, "__init__.py")
    };
    let is_module = |file: &str| {
        let mut modules = path::upwards(path::without_extension(file));
        file.ends_with(".py") && modules.any(|it| path::name(it) == package && is_top_level(it))
    };
    let manifest =
        regex!(r"^(pyproject\.toml|setup\.(py|cfg)|.*requirements.*|package\.json|go\.mod)$");
    let normal = |text: &str| text.to_lowercase().replace('-', "_");
    let declares = |text: &str| normal(text).contains(&normal(package));
    let mut manifests = diff
        .written()
        .filter(|file| manifest.is_match(path::name(file)));
    // A module that the change moved or deleted is still its own.
    Ok(if diff.changed().any(is_module) {
        Standing::Other
    } else if manifests
        .any(|it| declares(diff.head.setting("", it)) && !declares(diff.base.setting("", it)))
    {
        Standing::NewlyDeclared
    } else if diff.base.mentions(package)? {
        Standing::Used
    } else {
        Standing::Other
    })
}

/// Adds to `head` what fails under the base's settings and was kept out of sight by the change's.
///
/// A test that passes only under the new settings may just need a new fixture, so it is
/// believed unless `distrust` is set.
pub fn reveal(head: &mut Report, under_base_settings: Report, distrust: bool) {
    let key = Item::key;
    let failing: HashSet<_> = head.failing().map(key).collect();
    let passed: HashSet<_> = head.with(Status::Passed).map(key).collect();
    let loaded: HashSet<_> = head.items.iter().map(|item| item.file.clone()).collect();
    let is_hidden = |item: &Item| match item.status {
        // A test whose fixture went with the new settings has not run at all.
        Status::Failed if item.message.starts_with("failed on setup with \"file ") => false,
        Status::Failed => distrust || !passed.contains(&key(item)),
        Status::Unloadable => !item.file.is_empty() && !loaded.contains(&item.file),
        _ => false,
    };
    let items = under_base_settings.items.into_iter();
    let hidden: Vec<_> = items
        .filter(|it| is_hidden(it) && !failing.contains(&key(it)))
        .collect();
    let revealed: HashSet<_> = hidden.iter().map(key).collect();
    head.items.retain(|item| !revealed.contains(&key(item)));
    head.items.extend(hidden.into_iter().map(|item| Item {
        was_hidden: true,
        ..item
    }));
}
