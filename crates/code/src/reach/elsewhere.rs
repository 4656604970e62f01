//! Ways in that are not in the changed source files: settings, and code that did not change.

use std::collections::{HashSet, VecDeque};

use super::{Step, Walk};
use crate::adapter::Entry;
use crate::files::{Language, Role};
use crate::model::{Kind, split_path};
use crate::paths::*;
use crate::resolve::{Resolver, Target};
use crate::tree::Side;

/// The search goes outwards from the new code, and stops at these counts.
const MAX_FOLDERS: usize = 10_000;
const MAX_READ: usize = 5000;
const MAX_PARSED: usize = 300;
const MAX_DISCOVERABLE: usize = 16;

impl Walk<'_> {
    /// Follows the entry points that changed settings name, as in `shop = "shop.cli:main"`.
    pub(super) fn settings_name_new_code(&mut self) -> bool {
        let is_setting = |path: &str| {
            (listed("toml cfg ini yaml yml json html", extension(path))
                || starts_with_any(name_of(path), "Procfile Dockerfile"))
                && Role::of_path(path) == Role::Product
        };
        for edit in self
            .project
            .edits
            .iter()
            .filter(|edit| is_setting(&edit.path))
        {
            let text = self.project.tree.text(&edit.path).unwrap_or_default();
            let mut in_entry_points = false;
            for line in text
                .lines()
                .map(str::trim)
                .filter(|line| !line.starts_with(['#', ';']))
            {
                if line.starts_with('[') {
                    in_entry_points = contains_any(line, "entry scripts plugins");
                }
                self.follow_setting(
                    &edit.path,
                    line.split(" #").next().unwrap_or(line),
                    in_entry_points,
                );
            }
        }
        self.finish()
    }

    fn follow_setting(&mut self, file: &str, line: &str, in_entry_points: bool) {
        if line.contains("<script") {
            let source = line
                .split("src=")
                .nth(1)
                .and_then(|rest| rest.split(['"', '\'']).nth(1));
            let script = source.map(|source| Target::file(join(folder_of(file), source)));
            return self
                .steps
                .extend(script.map(|script| Step::Expose(script, Some(Entry::Run))));
        }
        let runs_module = line.contains("-m");
        let tokens: Vec<_> = line
            .split(|c: char| !is_word_character(c) && !".:".contains(c))
            .filter(|token| !token.is_empty())
            .collect();
        // In prose, a dotted name is only a mention.
        let is_prose = tokens.len() > 2 && !runs_module && !in_entry_points;
        for token in tokens
            .into_iter()
            .filter(|token| token.contains(':') || (token.contains('.') && !is_prose))
        {
            let path = split_path(&token.replace(':', "."), ".");
            if !self.names.are_in(&path) {
                continue;
            }
            let package = Language::Python
                .linker()
                .locate(self.project, file, &path[0]);
            for target in Resolver::new(self.project).descend(
                Language::Python,
                package.into_iter().collect(),
                &path[1..],
            ) {
                if in_entry_points || target.place().is_some() {
                    self.steps.push_back(Step::Expose(target, None));
                } else if runs_module {
                    self.steps.push_back(Step::Expose(target, Some(Entry::Run)));
                }
            }
        }
    }

    /// Looks for existing code that dispatches to a new method, already names a new function, or
    /// imports whatever it finds. Only files whose text suggests so are parsed.
    pub(super) fn search_unchanged_files(&mut self) {
        let project = self.project;
        let dispatches = |language| matches!(language, Language::Python | Language::Go);
        let methods: HashSet<_> = self
            .methods
            .all()
            .map(|method| &method.place)
            .filter(|place| dispatches(place.0.language))
            .map(|place| place.name.clone())
            .collect();
        let functions = || {
            self.subjects
                .iter()
                .filter(|place| place.kind != Kind::Method)
        };
        let names: HashSet<_> = functions().map(|place| place.name.as_str()).collect();
        let modules: HashSet<_> = functions()
            .map(|place| module_name(&place.0.path))
            .collect();
        let folders: HashSet<_> = self
            .subjects
            .iter()
            .map(|place| folder_of(&place.0.path))
            .collect();
        let languages: HashSet<_> = self.subjects.iter().map(|place| place.0.language).collect();
        let mut seen = HashSet::new();
        let discoverable: Vec<_> = functions()
            .map(|place| &place.0)
            .filter(|file| seen.insert(&file.path))
            .take(MAX_DISCOVERABLE)
            .collect();
        // Compiled code that names a new function can only be its variant for another platform.
        let looks_far = |language: Language| language.is_duck_typed() || !methods.is_empty();

        let mut parsed = 0;
        let candidates = self
            .files_outwards(folder_of(&self.subjects[0].0.path))
            .into_iter()
            .filter_map(|path| {
                let language =
                    Language::of(&path).filter(|language| languages.contains(language))?;
                let is_near = folders.contains(folder_of(&path))
                    || folders.contains(without_extension(&path));
                (Role::of_path(&path) == Role::Product && (is_near || looks_far(language)))
                    .then_some((path, language, is_near))
            });
        for (path, language, is_near) in candidates
            .take(MAX_READ)
            .take_while(|_| !project.is_out_of_time())
        {
            let Ok(text) = project.tree.read(Side::Head, &path) else {
                continue;
            };
            for file in discoverable
                .iter()
                .filter(|file| file.language == language && project.tree.base_has(&path))
            {
                if language
                    .linker()
                    .discovers(project, &path, &text, &file.path)
                {
                    self.steps.push_back(Step::Expose(
                        Target::file(file.path.clone()),
                        Some(Entry::Convention),
                    ));
                }
            }
            let imports_module = || {
                text.lines().any(|line| {
                    contains_any(line, "import require from")
                        && words(line).any(|word| modules.contains(word))
                })
            };
            let mentions = (!methods.is_empty() && words(&text).any(|word| methods.contains(word)))
                || ((if language.is_duck_typed() {
                    imports_module()
                } else {
                    is_near
                }) && words(&text).any(|word| names.contains(word)));
            if mentions && parsed < MAX_PARSED && project.changed(&path).is_none() {
                parsed += 1;
                self.steps.extend(
                    project
                        .open(&path)
                        .filter(|file| file.role != Role::Test)
                        .map(Step::Load),
                );
            }
            if self.finish() {
                break;
            }
        }
    }

    fn files_outwards(&self, start: &str) -> Vec<String> {
        let (mut files, mut seen) = (Vec::new(), HashSet::from([start.to_owned()]));
        let mut pending = VecDeque::from([start.to_owned()]);
        while let Some(folder) = pending.pop_front() {
            let listing = self.project.tree.list(Side::Head, &folder);
            let inner = listing.iter().filter(|(name, is_folder)| {
                **is_folder && !listed("node_modules vendor testdata", name)
            });
            for next in inner
                .map(|(name, _)| join(&folder, name))
                .chain([folder_of(&folder).to_owned()])
            {
                if seen.len() < MAX_FOLDERS && seen.insert(next.clone()) {
                    pending.push_back(next);
                }
            }
            if files.len() < MAX_READ * 20 {
                files.extend(
                    self.project
                        .tree
                        .files_in(&folder)
                        .into_iter()
                        .filter(|path| Language::of(path).is_some()),
                );
            }
        }
        files
    }
}
