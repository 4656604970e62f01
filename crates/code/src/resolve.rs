//! Follows a name through scopes, imports and re-exports to what it means.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use crate::files::Language;
use crate::model::{Bound, Form, Hint, Kind, Reference};
use crate::project::{File, Place, Project};

/// The longest chain of imports that is followed.
const MAX_HOPS: usize = 48;
const MAX_MEANINGS: usize = 16;
const MAX_ANCESTORS: usize = 64;

#[derive(Clone)]
pub enum Target {
    Definition(Place),
    /// A file, or the module at `scope` inside it.
    Module {
        path: String,
        scope: Option<usize>,
    },
    /// A package that has no file of its own.
    Folder(String),
    Instance(Place),
    /// A value of unknown type.
    Object,
    /// Something from outside the repository.
    Foreign,
}

impl Target {
    pub fn file(path: String) -> Self {
        Self::Module { path, scope: None }
    }

    pub fn file_path(&self) -> Option<&str> {
        match self {
            Self::Definition(place) => Some(&place.0.path),
            Self::Module { path, .. } => Some(path),
            _ => None,
        }
    }

    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::Definition(place) => Some(place),
            _ => None,
        }
    }
}

/// Answers one question. What it remembers on the way would be wrong for another, since a cycle
/// is cut where it is first met.
pub struct Resolver<'a> {
    project: &'a Project<'a>,
    imports: HashMap<(*const File, usize), Vec<Target>>,
    searched_globs: HashSet<(*const File, usize, String)>,
    hops: usize,
}

impl<'a> Resolver<'a> {
    pub fn new(project: &'a Project<'a>) -> Self {
        Self {
            project,
            imports: HashMap::new(),
            searched_globs: HashSet::new(),
            hops: 0,
        }
    }

    /// What each prefix of the reference's path means.
    pub fn steps(&mut self, file: &Rc<File>, reference: &Reference) -> Vec<Vec<Target>> {
        let (root, scope) = (&reference.path[0], reference.scope);
        let first = match &reference.form {
            Form::Scoped => self.lookup(file, scope, root, Some(reference.byte)),
            Form::Qualified => self.lookup(file, scope, root, None),
            Form::Member(hint) => self.instance(file, scope, hint),
            Form::Absolute => file
                .language
                .linker()
                .locate(self.project, &file.path, root)
                .into_iter()
                .collect(),
            Form::Global | Form::Dispatch => Vec::new(),
        };
        let mut steps = vec![first];
        for name in &reference.path[1..] {
            let next = self.members(file.language, &steps[steps.len() - 1], name);
            steps.push(next);
        }
        steps
    }

    /// What `path` means in `scope`, variables aside.
    pub fn path(&mut self, file: &Rc<File>, scope: usize, path: &[String]) -> Vec<Target> {
        let Some((root, rest)) = path.split_first() else {
            return Vec::new();
        };
        let start = self.lookup(file, scope, root, None);
        self.descend(file.language, start, rest)
    }

    pub fn descend(
        &mut self,
        language: Language,
        start: Vec<Target>,
        path: &[String],
    ) -> Vec<Target> {
        path.iter().fold(start, |parents, name| {
            self.members(language, &parents, name)
        })
    }

    pub fn import(&mut self, file: &Rc<File>, index: usize) -> Vec<Target> {
        let key = (Rc::as_ptr(file), index);
        if self.imports.contains_key(&key) || self.hops == MAX_HOPS {
            return self.imports.get(&key).cloned().unwrap_or_default();
        }
        self.imports.insert(key, Vec::new());
        self.hops += 1;
        let import = &file.module.imports[index];
        let targets = match &import.source {
            Some(source) => {
                let module = file
                    .language
                    .linker()
                    .locate(self.project, &file.path, source);
                self.descend(
                    file.language,
                    vec![module.unwrap_or(Target::Foreign)],
                    &import.path,
                )
            }
            None => match self.path(file, import.scope, &import.path) {
                // Another crate.
                found if found.is_empty() && import.path.len() > 1 && !self.project.is_sliced => {
                    vec![Target::Foreign]
                }
                found => found,
            },
        };
        self.hops -= 1;
        self.imports.insert(key, targets.clone());
        targets
    }

    pub fn bound(&mut self, file: &Rc<File>, scope: usize, bound: &Bound) -> Vec<Target> {
        match bound {
            Bound::Definition(index) => vec![Target::Definition(Place(Rc::clone(file), *index))],
            Bound::Import(index) => self.import(file, *index),
            Bound::Scope(scope) => vec![Target::Module {
                path: file.path.clone(),
                scope: Some(*scope),
            }],
            Bound::Local { hint, .. } => self.instance(file, scope, hint),
        }
    }

    /// `byte` is where the name is written, if it may be a variable.
    fn lookup(
        &mut self,
        file: &Rc<File>,
        scope: usize,
        name: &str,
        byte: Option<usize>,
    ) -> Vec<Target> {
        for scope in file.module.scopes_from(scope) {
            if let Some(found) = self.in_scope(file, scope, name, byte) {
                return found;
            }
        }
        file.language
            .linker()
            .unbound(self.project, file, scope, name)
    }

    fn in_scope(
        &mut self,
        file: &Rc<File>,
        index: usize,
        name: &str,
        byte: Option<usize>,
    ) -> Option<Vec<Target>> {
        let scope = &file.module.scopes[index];
        let bindings = scope.names.get(name).map_or(&[][..], Vec::as_slice);
        let variable_from = |bound: &Bound| match bound {
            Bound::Local { from, .. } => Some(*from),
            _ => None,
        };
        let latest = bindings
            .iter()
            .filter_map(|binding| variable_from(&binding.to))
            .filter(|from| Some(*from) <= byte)
            .max();
        let visible = bindings
            .iter()
            .filter(|binding| variable_from(&binding.to).is_none_or(|from| Some(from) == latest));
        let mut found: Vec<_> = visible
            .flat_map(|binding| self.bound(file, index, &binding.to))
            .collect();
        let key = || (Rc::as_ptr(file), index, name.to_owned());
        let is_special = matches!(name, "crate" | "super" | "self");
        // A slice lacks the file's own items, which would hide what a glob brings.
        let may_be_hidden = || {
            self.project.is_sliced
                && self.project.changed(&file.path).is_some()
                && file.old_text.contains(name)
        };
        if found.is_empty()
            && latest.is_none()
            && !is_special
            && !scope.globs.is_empty()
            && !may_be_hidden()
            && self.hops < MAX_HOPS
            && self.searched_globs.insert(key())
        {
            self.hops += 1;
            for glob in &scope.globs {
                for module in self.import(file, glob.import) {
                    found.extend(self.through_glob(file.language, &module, name));
                }
                if !found.is_empty() {
                    self.searched_globs.remove(&key());
                    break;
                }
            }
            self.hops -= 1;
        }
        found.truncate(MAX_MEANINGS);
        (!found.is_empty() || latest.is_some()).then_some(found)
    }

    fn through_glob(&mut self, language: Language, module: &Target, name: &str) -> Vec<Target> {
        match module {
            Target::Module { path, scope } => {
                let Some(file) = self.project.open(path) else {
                    return Vec::new();
                };
                let is_hidden = match &file.module.listed {
                    Some(listed) => !listed.contains(name),
                    None => {
                        (language == Language::Python && name.starts_with('_')) || name == "default"
                    }
                };
                let scope = Some(scope.unwrap_or(file.module.exports)).filter(|_| !is_hidden);
                scope
                    .and_then(|scope| self.in_scope(&file, scope, name, None))
                    .unwrap_or_default()
            }
            Target::Folder(_) => language.linker().implied_member(self.project, module, name),
            _ => Vec::new(),
        }
    }

    fn members(&mut self, language: Language, parents: &[Target], name: &str) -> Vec<Target> {
        let project = self.project;
        let implied = |parent| language.linker().implied_member(project, parent, name);
        let members = parents.iter().flat_map(|parent| match parent {
            Target::Module { path, scope } => {
                let own = project.open(path).and_then(|file| {
                    self.in_scope(&file, scope.unwrap_or(file.module.exports), name, None)
                });
                own.unwrap_or_else(|| implied(parent))
            }
            Target::Folder(_) => implied(parent),
            Target::Foreign => vec![Target::Foreign],
            _ => vec![Target::Object],
        });
        members.take(MAX_MEANINGS).collect()
    }

    fn instance(&mut self, file: &Rc<File>, scope: usize, hint: &Hint) -> Vec<Target> {
        let types = match hint {
            Hint::Unknown => Vec::new(),
            Hint::Builtin => vec![Target::Foreign],
            Hint::Type(path) => self.path(file, scope, path),
        };
        let instance = match types
            .into_iter()
            .find(|target| matches!(target, Target::Definition(_) | Target::Foreign))
        {
            Some(Target::Definition(place)) if place.kind == Kind::Type => Target::Instance(place),
            Some(Target::Foreign) => Target::Foreign,
            _ => Target::Object,
        };
        vec![instance]
    }
}

/// What `path` means where `place` is defined, if that is a definition.
pub fn named_at(project: &Project, place: &Place, path: &[String]) -> Option<Place> {
    let targets = Resolver::new(project).path(&place.0, place.scope, path);
    targets
        .iter()
        .filter_map(Target::place)
        .find(|found| found.id() != place.id())
        .cloned()
}

/// A type and the types that it extends; and the names of its bases outside the repository.
pub fn lineage(project: &Project, start: &Place) -> (Vec<Place>, Vec<String>) {
    let (mut known, mut foreign) = (vec![start.clone()], Vec::new());
    for index in 0..MAX_ANCESTORS {
        let Some(place) = known.get(index).cloned() else {
            break;
        };
        for base in place.bases.iter().take(MAX_ANCESTORS) {
            match named_at(project, &place, base) {
                Some(base) if known.iter().any(|seen| seen.id() == base.id()) => {}
                Some(base) => known.push(base),
                None => foreign.extend(base.last().cloned()),
            }
        }
    }
    (known, foreign)
}
