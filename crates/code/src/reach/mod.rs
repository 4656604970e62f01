//! Whether anything that existed before the change leads to its new code.
//!
//! The walk starts in the changed files and at the entry points, and ends at the first new function
//! or type that it meets. A reference is resolved only if it uses a name that could lead there.

mod conventions;
mod elsewhere;
mod exports;
mod methods;
mod names;

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use crate::adapter::Entry;
use crate::files::{Language, Role};
use crate::model::{Body, Form, Kind, MAIN_GUARD, Reference};
use crate::paths::{contains_any, folder_of};
use crate::project::{File, Place, Project};
use crate::resolve::{Resolver, Target};
pub use names::{Names, files_loaded_by};

enum Step {
    /// The file's top level runs, and the definitions that it had before are live.
    Load(Rc<File>),
    Use(Place),
    Expose(Target, Option<Entry>),
}

type Id = (*const File, usize);

struct Walk<'a> {
    project: &'a Project<'a>,
    tests_count: bool,
    subjects: &'a [Place],
    goals: HashSet<Id>,
    names: Names,
    /// The new definitions by name.
    added: HashMap<String, Vec<Place>>,
    methods: methods::Methods,
    steps: VecDeque<Step>,
    loaded: HashSet<*const File>,
    go_imports: HashSet<Option<String>>,
    used: HashSet<Id>,
    exposed: HashSet<(Id, Option<Entry>)>,
    /// The references inside new definitions, which count once those are used.
    dormant: HashMap<Id, Vec<usize>>,
    is_wired: bool,
}

/// The new definitions of which at least one must be reached.
pub fn subjects(project: &Project) -> Vec<Place> {
    let runs = |place: &Place| match place.kind {
        Kind::Value => place.holds_code && place.name != MAIN_GUARD,
        Kind::Method => place.body != Body::Absent,
        kind => kind != Kind::Shape,
    };
    let mut subjects: Vec<_> = project
        .added_definitions()
        .filter(|place| runs(place) || place.kind == Kind::Shape)
        .collect();
    // An example or a bare type that is wired in does not excuse the feature beside it.
    let rank = |place: &Place| (place.0.role == Role::Product, runs(place));
    let best = subjects.iter().map(rank).max();
    subjects.retain(|place| Some(rank(place)) == best);
    subjects
}

pub fn is_wired(project: &Project, subjects: &[Place], tests_count: bool) -> bool {
    let mut added: HashMap<_, Vec<_>> = HashMap::new();
    for place in project.added_definitions() {
        added.entry(place.name.clone()).or_default().push(place);
    }
    let mut walk = Walk {
        project,
        tests_count,
        subjects,
        goals: subjects.iter().map(Place::id).collect(),
        names: Names::of(project),
        added,
        methods: methods::Methods::default(),
        steps: VecDeque::new(),
        loaded: HashSet::new(),
        go_imports: HashSet::new(),
        used: HashSet::new(),
        exposed: HashSet::new(),
        dormant: HashMap::new(),
        is_wired: subjects.is_empty(),
    };
    // These need whole files.
    let is_thorough = !project.is_sliced;
    if is_thorough {
        walk.methods = methods::Methods::of(project, subjects);
        // A type may get its new method in another file than its own.
        for owner in walk.methods.all().flat_map(|method| &method.owner) {
            walk.names.learn_way_to(&owner.0.path);
        }
    }
    walk.start();
    if walk.finish() || walk.settings_name_new_code() {
        return true;
    }
    if is_thorough && !walk.settle() {
        walk.search_unchanged_files();
        walk.settle();
    }
    walk.is_wired
}

impl Walk<'_> {
    fn start(&mut self) {
        let only_samples = self
            .subjects
            .iter()
            .all(|place| place.0.role == Role::Sample);
        let mut entries = Vec::new();
        for file in self.project.changed_files() {
            let is_test = file.role == Role::Test;
            if (!file.is_new && !is_test)
                || (self.tests_count && (is_test || file.module.tests.len() > 1))
            {
                self.steps.push_back(Step::Load(Rc::clone(file)));
            }
            if file.role == Role::Sample && only_samples {
                entries.push((file.path.clone(), Entry::Run));
            }
            if file.role == Role::Product || (file.role != Role::Test && only_samples) {
                entries.extend(file.language.linker().entries(self.project, file));
            }
        }
        // The changed ones are parsed already, and most often hold the answer.
        entries.sort_by_key(|(path, _)| self.project.changed(path).is_none());
        let changed = entries.partition_point(|(path, _)| self.project.changed(path).is_some());
        for (index, (path, entry)) in entries.into_iter().enumerate() {
            if index == changed && self.finish() {
                return;
            }
            self.steps
                .push_back(Step::Expose(Target::file(path), Some(entry)));
        }
    }

    fn finish(&mut self) -> bool {
        while let Some(step) = self
            .steps
            .pop_front()
            .filter(|_| !self.is_wired && !self.project.is_out_of_time())
        {
            match step {
                Step::Load(file) => self.load(&file),
                Step::Use(place) => self.wake(&place),
                Step::Expose(target, entry) => self.expose(&target, entry),
            }
        }
        self.is_wired
    }

    fn settle(&mut self) -> bool {
        if !self.finish() {
            self.apply_conventions();
        }
        self.finish()
    }

    fn reach(&mut self, place: &Place) {
        self.is_wired |= self.goals.contains(&place.id());
        if place.is_added() && self.used.insert(place.id()) {
            self.steps.push_back(Step::Use(place.clone()));
        }
    }

    fn wake(&mut self, place: &Place) {
        self.load(&place.0);
        for index in self.dormant.remove(&place.id()).unwrap_or_default() {
            self.follow(&place.0, &place.0.module.references[index]);
        }
    }

    fn load(&mut self, file: &Rc<File>) {
        if !self.loaded.insert(Rc::as_ptr(file)) {
            return;
        }
        self.names.learn_aliases(file);
        let tests_count = self.tests_count;
        for import in file
            .module
            .imports
            .iter()
            .filter(|import| import.loads && (tests_count || !import.in_test))
        {
            // Each import of a Go package would list all its files again.
            if file.language == Language::Go && !self.go_imports.insert(import.source.clone()) {
                continue;
            }
            let loaded = names::files_loaded_by(self.project, file, import);
            let new = loaded.iter().filter_map(|path| self.project.changed(path));
            // First, so that all that is loaded is known before anything is exposed.
            for new in new.filter(|new| new.is_new && new.role != Role::Test) {
                self.steps.push_front(Step::Load(Rc::clone(new)));
            }
        }
        for place in file
            .added_definitions()
            .filter(|place| place.implicit && place.kind != Kind::Method)
        {
            self.reach(&place);
        }
        for (index, reference) in file.module.references.iter().enumerate() {
            let is_live = |owner: &usize| {
                !file.is_added(*owner) || self.used.contains(&(Rc::as_ptr(file), *owner))
            };
            match reference
                .owner
                .filter(|owner| !reference.in_test && !is_live(owner))
            {
                Some(owner) => self
                    .dormant
                    .entry((Rc::as_ptr(file), owner))
                    .or_default()
                    .push(index),
                None if tests_count || !reference.in_test => self.follow(file, reference),
                None => {}
            }
        }
    }

    fn follow(&mut self, file: &Rc<File>, reference: &Reference) {
        if self.is_wired {
            return;
        }
        if let Form::Global = reference.form {
            let in_reach = |place: &&Place| {
                let is_lazy_export = || {
                    place.0.path.starts_with(folder_of(&file.path))
                        && contains_any(&file.text, "__getattr__ Lazy lazy")
                };
                place.owner.is_empty() && (file.language == Language::Rust || is_lazy_export())
            };
            let found = self
                .added
                .get(&reference.path[0])
                .into_iter()
                .flatten()
                .find(in_reach)
                .cloned();
            return found.iter().for_each(|place| self.reach(place));
        }
        let may_call_method = self.methods.are_named_in(reference);
        if !(may_call_method || self.names.are_in(&reference.path)) || self.project.is_out_of_time()
        {
            return;
        }
        let steps = Resolver::new(self.project).steps(file, reference);
        for place in steps.iter().flatten().filter_map(Target::place) {
            // Naming something as a type runs none of its code.
            if !(reference.in_annotation
                && (place.kind == Kind::Function || self.names.has_methods(place)))
            {
                self.reach(place);
            }
        }
        // Whoever holds a module as a value may call anything in it.
        if file.language.is_duck_typed() && !reference.in_annotation {
            let modules = steps
                .last()
                .into_iter()
                .flatten()
                .filter(|target| matches!(target, Target::Module { .. }));
            self.steps
                .extend(modules.map(|module| Step::Expose(module.clone(), None)));
        }
        if let Some(method) = may_call_method
            .then(|| {
                self.methods
                    .called_by(self.project, file, reference, &steps)
            })
            .flatten()
        {
            self.reach(&method);
        }
    }
}
