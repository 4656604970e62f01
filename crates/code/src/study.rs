//! The questions that the gates ask, answered together.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use crate::files::Language;
use crate::model::{Body, Kind, last};
use crate::project::{Place, Project};
use crate::tree::{Store, Tree};
use crate::{TestChange, new_modules, novelty, reach, revisions, test_changes};

/// After this long the study stops, and says that it did.
const MAX_TIME: Duration = Duration::from_secs(60);

/// A regular file that differs between the trees.
#[derive(Clone, Debug)]
pub struct Edit {
    pub path: String,
    pub in_base: bool,
    pub in_head: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Study {
    /// What could not be judged.
    pub gaps: Vec<Gap>,
    /// Files that could not be had, or searched in time, though they might reach the new code.
    pub unsearched: Vec<Gap>,
    /// The new functions and types, if none of them is reached from code that existed.
    pub unreached: Vec<Spot>,
    /// How many new functions have a body.
    pub functions: usize,
    pub stubs: Vec<Spot>,
    /// How many public functions, methods and types are new.
    pub callables: usize,
    /// The new modules, if no existing module imports one and no new test uses existing code.
    pub isolated_modules: Vec<Spot>,
    pub test_changes: Vec<TestChange>,
    /// Whether tests inside a product's file changed, as Rust keeps them.
    pub changes_inline_tests: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spot {
    pub path: String,
    pub line: u32,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    pub path: String,
    pub line: u32,
    pub kind: GapKind,
    pub in_test: bool,
    pub in_base: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GapKind {
    InvalidSyntax,
    UnsupportedLanguage,
    Binary,
    TooLarge,
    Absent,
    /// The change as a whole needs too much time or memory.
    OverBudget,
}

/// With `tests_count_as_use`, new code that only tests reach is reached.
pub fn study(store: &dyn Store, edits: &[Edit], tests_count_as_use: bool) -> Study {
    let tree = Tree::new(store);
    let deadline = Instant::now() + MAX_TIME;
    let mut gaps = Vec::new();
    let sources = revisions::read(&Project::new(&tree, edits, deadline), &mut gaps);
    let attempt = |may_slice: bool| {
        let mut study = Study {
            gaps: gaps.clone(),
            ..Study::default()
        };
        let revisions = revisions::parse(&sources, may_slice, deadline, &mut study.gaps);
        study.test_changes = test_changes::find(&revisions);
        let mut project = Project::new(&tree, edits, deadline);
        project.is_sliced = revisions.iter().any(|revision| revision.is_sliced);
        novelty::files(revisions)
            .into_iter()
            .for_each(|file| project.add_changed(file));
        study.count_functions(&project);
        study.trace(&project, tests_count_as_use);
        let is_final =
            !project.is_sliced || (study.unreached.is_empty() && study.isolated_modules.is_empty());
        (study, is_final)
    };
    // The changed parts alone can show that all is well. Only whole files can show that it is not.
    match attempt(true) {
        (study, true) => study,
        _ => attempt(false).0,
    }
}

impl Study {
    fn count_functions(&mut self, project: &Project) {
        let added: Vec<_> = project.added_definitions().collect();
        self.callables = added.iter().filter(|place| is_callable(place)).count();
        // A method that a new subclass fills in is abstract in all but name.
        let real: HashSet<_> = added
            .iter()
            .filter(|place| place.body == Body::Real)
            .map(|place| (place.owner_name(), place.name.as_str()))
            .collect();
        let types = added.iter().filter(|place| place.kind == Kind::Type);
        let mut subtypes: HashMap<_, Vec<_>> = HashMap::new();
        for (base, place) in
            types.flat_map(|place| place.bases.iter().map(move |base| (base, place)))
        {
            subtypes
                .entry(last(base))
                .or_default()
                .push(place.name.as_str());
        }
        for place in &added {
            let mut subtypes = subtypes
                .get(place.owner_name())
                .into_iter()
                .flatten()
                .take(100);
            let is_abstract = place.body == Body::Stub
                && subtypes.any(|subtype| real.contains(&(*subtype, place.name.as_str())));
            if place.body != Body::Absent && !is_abstract {
                self.functions += 1;
                self.stubs
                    .extend((place.body == Body::Stub).then(|| spot(place)));
            }
        }
        self.changes_inline_tests = project.changed_files().any(|file| {
            file.module
                .references
                .iter()
                .any(|reference| reference.in_test && file.is_fresh(reference.line))
        });
    }

    fn trace(&mut self, project: &Project, tests_count_as_use: bool) {
        let subjects = reach::subjects(project);
        if !subjects.is_empty() && !reach::is_wired(project, &subjects, tests_count_as_use) {
            // A new type speaks for its methods.
            let types: HashSet<_> = subjects
                .iter()
                .map(|place| (place.id().0, place.name.as_str()))
                .collect();
            let outermost = subjects.iter().filter(|place| {
                place.owner_name() == place.name
                    || !types.contains(&(place.id().0, place.owner_name()))
            });
            self.unreached = outermost.map(spot).collect();
        }
        let modules = new_modules::isolated(project);
        let first_definitions = modules
            .iter()
            .filter_map(|file| file.added_definitions().find(|place| !place.in_test));
        self.isolated_modules = first_definitions.map(|place| spot(&place)).collect();

        let absent = project.tree.absent.borrow();
        let absent = absent.iter().map(|path| (path, GapKind::Absent));
        let late = subjects
            .first()
            .filter(|_| project.is_out_of_time())
            .map(|place| (&place.0.path, GapKind::OverBudget));
        self.unsearched = absent
            .chain(late)
            .map(|(path, kind)| Gap {
                path: path.clone(),
                line: 1,
                kind,
                in_test: false,
                in_base: true,
            })
            .collect();
    }
}

fn is_callable(place: &Place) -> bool {
    let module = &place.0.module;
    let is_public = match place.0.language {
        Language::JavaScript if place.kind != Kind::Method => {
            let exports = &module.scopes[module.exports].names;
            exports.contains_key(&place.name)
                || (exports.len() == 1 && exports.contains_key("default"))
        }
        _ => place.public,
    };
    is_public && matches!(place.kind, Kind::Function | Kind::Method | Kind::Type)
}

fn spot(place: &Place) -> Spot {
    Spot {
        path: place.0.path.clone(),
        line: place.line,
        name: place.full_name(),
    }
}
