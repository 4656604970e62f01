//! The changed files, parsed, and the others as far as they are needed.

use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use crate::files::{Language, Role};
use crate::model::{Definition, Module, TOP};
use crate::paths::{folder_of, folders_above, join};
use crate::tree::Tree;
use crate::{Edit, syntax};

/// How many other packages of a monorepo an import is sought in.
const MAX_PACKAGES: usize = 64;

/// A source file in the head tree.
pub struct File {
    pub path: String,
    pub language: Language,
    pub role: Role,
    pub text: Arc<str>,
    pub module: Module,
    /// Whether the change adds it, other than by a move.
    pub is_new: bool,
    /// For each definition, whether the change adds it. Empty for an unchanged file.
    pub added: Vec<bool>,
    pub old_text: Arc<str>,
    pub fresh_lines: OnceCell<Vec<bool>>,
}

/// A definition in its file.
#[derive(Clone)]
pub struct Place(pub Rc<File>, pub usize);

type Memory = HashMap<(&'static str, String), Rc<dyn Any>>;

pub struct Project<'a> {
    pub tree: &'a Tree<'a>,
    pub edits: &'a [Edit],
    /// Whether unchanged parts of changed files were left out.
    pub is_sliced: bool,
    pub deadline: Instant,
    changed: BTreeMap<String, Rc<File>>,
    /// The changed files that bind a name, by their folder and that name.
    defining: HashMap<(String, String), Vec<Rc<File>>>,
    unchanged: RefCell<HashMap<String, Option<Rc<File>>>>,
    memory: RefCell<Memory>,
}

impl File {
    pub fn is_added(&self, definition: usize) -> bool {
        self.added.get(definition) == Some(&true)
    }

    /// Whether the base version has no line like this one.
    pub fn is_fresh(&self, line: u32) -> bool {
        let fresh = self.fresh_lines.get_or_init(|| {
            let old: HashSet<_> = self.old_text.lines().map(str::trim).collect();
            self.text
                .lines()
                .map(|line| !old.contains(line.trim()))
                .collect()
        });
        fresh.get(line as usize - 1) == Some(&true)
    }

    pub fn added_definitions(self: &Rc<Self>) -> impl Iterator<Item = Place> {
        (0..self.added.len())
            .filter(|index| self.added[*index])
            .map(|index| Place(Rc::clone(self), index))
    }
}

impl Place {
    pub fn is_added(&self) -> bool {
        self.0.is_added(self.1)
    }

    pub fn id(&self) -> (*const File, usize) {
        (Rc::as_ptr(&self.0), self.1)
    }
}

impl std::ops::Deref for Place {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        &self.0.module.definitions[self.1]
    }
}

impl<'a> Project<'a> {
    pub fn new(tree: &'a Tree<'a>, edits: &'a [Edit], deadline: Instant) -> Self {
        Self {
            tree,
            edits,
            is_sliced: false,
            deadline,
            changed: BTreeMap::new(),
            defining: HashMap::new(),
            unchanged: RefCell::default(),
            memory: RefCell::default(),
        }
    }

    pub fn add_changed(&mut self, file: File) {
        let file = Rc::new(file);
        for name in file.module.scopes[TOP]
            .names
            .keys()
            .filter(|_| file.language == Language::Go)
        {
            let key = (folder_of(&file.path).to_owned(), name.clone());
            self.defining.entry(key).or_default().push(Rc::clone(&file));
        }
        self.changed.insert(file.path.clone(), file);
    }

    pub fn changed_files(&self) -> impl Iterator<Item = &Rc<File>> {
        self.changed.values()
    }

    pub fn changed(&self, path: &str) -> Option<&Rc<File>> {
        self.changed.get(path)
    }

    pub fn changed_defining(&self, folder: &str, name: &str) -> impl Iterator<Item = Rc<File>> {
        self.defining
            .get(&(folder.to_owned(), name.to_owned()))
            .into_iter()
            .flatten()
            .cloned()
    }

    pub fn changed_folders(&self) -> impl Iterator<Item = &str> {
        self.edits
            .iter()
            .map(|edit| folder_of(&edit.path))
            .collect::<BTreeSet<_>>()
            .into_iter()
    }

    /// The definitions that the change adds outside tests and generated code.
    pub fn added_definitions(&self) -> impl Iterator<Item = Place> {
        let files = self
            .changed_files()
            .filter(|file| matches!(file.role, Role::Product | Role::Sample));
        files
            .flat_map(File::added_definitions)
            .filter(|place| !place.in_test)
    }

    pub fn is_out_of_time(&self) -> bool {
        Instant::now() > self.deadline
    }

    pub fn open(&self, path: &str) -> Option<Rc<File>> {
        if let Some(file) = self.changed(path) {
            return Some(Rc::clone(file));
        }
        let parse = || {
            let language = Language::of(path).filter(|_| !self.is_out_of_time())?;
            let text = self.tree.text(path)?;
            let role = Role::of(path, &text);
            Some(Rc::new(File {
                path: path.to_owned(),
                language,
                role,
                module: syntax::parse(language, path, &text, role == Role::Test)?,
                is_new: false,
                added: Vec::new(),
                fresh_lines: OnceCell::from(Vec::new()),
                old_text: Arc::clone(&text),
                text,
            }))
        };
        self.unchanged
            .borrow_mut()
            .entry(path.to_owned())
            .or_insert_with(parse)
            .clone()
    }

    /// Computes a fact once. Each `topic` has one type.
    pub fn remember<T: 'static>(
        &self,
        topic: &'static str,
        key: &str,
        compute: impl FnOnce() -> T,
    ) -> Rc<T> {
        let key = (topic, key.to_owned());
        let known = self.memory.borrow().get(&key).cloned();
        let fact = known.unwrap_or_else(|| {
            let fact: Rc<dyn Any> = Rc::new(compute());
            self.memory.borrow_mut().insert(key, Rc::clone(&fact));
            fact
        });
        fact.downcast().expect("each topic has one type")
    }

    /// The nearest folder above `path` that holds `manifest`.
    pub fn nearest<'p>(&self, path: &'p str, manifest: &str) -> Option<&'p str> {
        folders_above(path).find(|folder| self.tree.is_file(&join(folder, manifest)))
    }

    /// The folders of the package that holds `path` and of those that hold changed files. No other
    /// package has new code to reach.
    pub fn packages_near(&self, path: &str, manifest: &str) -> Vec<String> {
        let changed = self.remember("changed packages", manifest, || {
            let packages = self.changed_folders().filter_map(|folder| {
                self.nearest(&join(folder, manifest), manifest)
                    .map(str::to_owned)
            });
            few_distinct(packages)
        });
        self.nearest(path, manifest)
            .map(str::to_owned)
            .into_iter()
            .chain(changed.iter().cloned())
            .collect()
    }
}

pub fn distinct(paths: impl Iterator<Item = String>) -> Vec<String> {
    paths.collect::<BTreeSet<_>>().into_iter().collect()
}

pub fn few_distinct(paths: impl Iterator<Item = String>) -> Vec<String> {
    distinct(paths).into_iter().take(MAX_PACKAGES).collect()
}
