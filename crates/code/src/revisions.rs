//! Reads and parses both versions of each changed source file.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use crate::files::{Language, Role, is_in_another_language, is_minified};
use crate::model::Module;
use crate::project::{File, Project};
use crate::syntax::{self, slice};
use crate::tree::{Side, Unread};
use crate::{Edit, Gap, GapKind, rust};

/// The most source text of one change that is held, both versions together.
const MAX_TOTAL_BYTES: usize = 128 << 20;

pub struct Source {
    path: String,
    language: Language,
    role: Role,
    old: Option<Arc<str>>,
    new: Option<Arc<str>>,
}

/// A changed file. A side on which it does not exist has an empty module.
pub struct Revision<'a> {
    source: &'a Source,
    pub old: Module,
    pub new: Module,
    pub is_sliced: bool,
}

impl Revision<'_> {
    pub fn path(&self) -> &str {
        &self.source.path
    }

    pub fn language(&self) -> Language {
        self.source.language
    }

    pub fn is_deleted(&self) -> bool {
        self.source.new.is_none()
    }

    pub fn is_added(&self) -> bool {
        self.source.old.is_none()
    }

    pub fn into_file(self, is_new: bool, added: Vec<bool>) -> Option<File> {
        let Source {
            path,
            language,
            role,
            old,
            new,
        } = self.source;
        let is_script = self.new.is_excluded
            || (self.new.is_program && is_new && path.ends_with(".py") && is_loose(path));
        Some(File {
            path: path.clone(),
            language: *language,
            role: if is_script && *role == Role::Product {
                Role::Sample
            } else {
                *role
            },
            text: new.clone()?,
            old_text: old.clone().unwrap_or_default(),
            module: self.new,
            is_new,
            added,
            fresh_lines: OnceCell::new(),
        })
    }

    /// The first syntax error that the base version does not share.
    fn own_error(&self) -> Option<u32> {
        self.new.errors.first()?;
        let [old, new] = [&self.source.old, &self.source.new].map(|text| {
            text.as_deref()
                .unwrap_or_default()
                .lines()
                .map(str::trim)
                .collect::<Vec<_>>()
        });
        let text_of =
            |lines: &[&str], line: u32| lines.get(line as usize - 1).map(|text| text.to_string());
        let shared: HashSet<_> = match self.new.errors.len() <= self.old.errors.len() {
            true => old.iter().map(|line| Some(line.to_string())).collect(),
            false => self
                .old
                .errors
                .iter()
                .map(|line| text_of(&old, *line))
                .collect(),
        };
        self.new
            .errors
            .iter()
            .copied()
            .find(|line| !shared.contains(&text_of(&new, *line)))
    }
}

fn is_loose(path: &str) -> bool {
    !path.ends_with("__main__.py")
        && (!path.contains('/') || crate::paths::starts_with_any(path, "tools/ bin/"))
}

pub fn read(project: &Project, gaps: &mut Vec<Gap>) -> Vec<Source> {
    let mut sources = Vec::new();
    let mut total = 0;
    for Edit {
        path,
        in_base,
        in_head,
    } in project.edits
    {
        let role = Role::of_path(path);
        let mut gap = |kind| {
            if matches!(role, Role::Product | Role::Test | Role::Sample) {
                gaps.push(Gap {
                    path: path.clone(),
                    line: 1,
                    kind,
                    in_test: role == Role::Test,
                    in_base: *in_base,
                });
            }
        };
        let Some(language) = Language::of(path).filter(|_| role != Role::Data) else {
            if is_in_another_language(path) && (*in_head || role == Role::Test) {
                gap(GapKind::UnsupportedLanguage);
            }
            continue;
        };
        if total > MAX_TOTAL_BYTES {
            gap(GapKind::OverBudget);
            continue;
        }
        let version =
            |side, exists: bool| exists.then(|| project.tree.read(side, path)).transpose();
        match version(Side::Base, *in_base)
            .and_then(|old| Ok((old, version(Side::Head, *in_head)?)))
        {
            Err(Unread::TooLarge) => gap(GapKind::TooLarge),
            Err(Unread::Absent) => gap(GapKind::Absent),
            Ok((old, Some(new))) if is_minified(path, old.as_ref().unwrap_or(&new)) => {}
            Ok((_, Some(new))) if new.contains('\0') => gap(GapKind::Binary),
            Ok((old, new)) => {
                total += old.iter().chain(&new).map(|text| text.len()).sum::<usize>();
                // The base decides, so that a new header cannot hide a file from the gates.
                let role =
                    match Role::of(path, old.as_deref().or(new.as_deref()).unwrap_or_default()) {
                        Role::Product
                            if language == Language::Rust
                                && rust::is_test_module(project, path) =>
                        {
                            Role::Test
                        }
                        role => role,
                    };
                sources.push(Source {
                    path: path.clone(),
                    language,
                    role,
                    old,
                    new,
                });
            }
        }
    }
    sources
}

/// Parses on every core. With `may_slice`, the items that did not change are left out.
pub fn parse<'a>(
    sources: &'a [Source],
    may_slice: bool,
    deadline: Instant,
    gaps: &mut Vec<Gap>,
) -> Vec<Revision<'a>> {
    let mut parsed: Vec<_> = sources.iter().map(|source| (source, None)).collect();
    let mut jobs: Vec<_> = parsed.iter_mut().collect();
    // The largest first, so that the threads end together.
    jobs.sort_by_key(|(source, _)| std::cmp::Reverse(source.new.as_ref().map(|text| text.len())));
    let jobs = Mutex::new(jobs.into_iter());
    let work = || {
        let next = || {
            jobs.lock()
                .ok()?
                .next()
                .filter(|_| Instant::now() < deadline)
        };
        while let Some((source, revision)) = next() {
            *revision = may_slice
                .then(|| sliced(source))
                .flatten()
                .or_else(|| whole(source));
        }
    };
    let threads = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(sources.len());
    std::thread::scope(|scope| {
        (1..threads).for_each(|_| drop(scope.spawn(work)));
        work();
    });
    for (source, revision) in parsed
        .iter()
        .filter(|(source, _)| source.role != Role::Generated)
    {
        let (kind, line) = match revision.as_ref().map(Revision::own_error) {
            None => (GapKind::OverBudget, 1),
            Some(Some(line)) => (GapKind::InvalidSyntax, line),
            Some(None) => continue,
        };
        gaps.push(Gap {
            path: source.path.clone(),
            line,
            kind,
            in_test: source.role == Role::Test,
            in_base: source.old.is_some(),
        });
    }
    parsed
        .into_iter()
        .filter_map(|(_, revision)| revision)
        .collect()
}

fn module(source: &Source, text: Option<&str>) -> Option<Module> {
    match text {
        Some(text) => syntax::parse(
            source.language,
            &source.path,
            text,
            source.role == Role::Test,
        ),
        None => Some(Module::default()),
    }
}

fn whole(source: &Source) -> Option<Revision<'_>> {
    let (old, new) = (
        module(source, source.old.as_deref())?,
        module(source, source.new.as_deref())?,
    );
    Some(Revision {
        source,
        old,
        new,
        is_sliced: false,
    })
}

fn sliced(source: &Source) -> Option<Revision<'_>> {
    let [old, new] =
        slice::changed_parts(source.language, source.old.as_ref()?, source.new.as_ref()?)?;
    let valid = |text: &str| module(source, Some(text)).filter(|module| module.errors.is_empty());
    Some(Revision {
        source,
        new: valid(&new)?,
        old: valid(&old)?,
        is_sliced: true,
    })
}
