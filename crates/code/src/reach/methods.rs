//! New methods of types that existed before, and the calls that could be theirs.

use std::collections::HashMap;

use super::Id;
use crate::files::Language;
use crate::model::{Form, Kind, Reference};
use crate::paths::{listed, words};
use crate::project::{File, Place, Project};
use crate::resolve::{Target, lineage, named_at};

/// Methods of the standard types. On a value of unknown type, they are most likely those.
const COMMONPLACE: &str = "add append at clear clone close concat contains copy count decode delete encode entries \
    extend filter find first flush format get has includes index insert is_empty items iter join keys last len \
    load lower map match max min next normalize open parse pop push put read reduce remove replace reverse set \
    setdefault slice sort split strip sum take test to_string trim update upper values write Add Close Get Len \
    Lock Read Reset Set Write";
const MAX_NAMESAKES: usize = 64;

pub struct Method {
    pub place: Place,
    /// None for a type from outside the repository.
    pub owner: Option<Place>,
}

#[derive(Default)]
pub struct Methods {
    by_name: HashMap<String, Vec<Method>>,
    public_by_owner: HashMap<Id, Vec<Place>>,
}

impl Methods {
    pub fn of(project: &Project, subjects: &[Place]) -> Self {
        let mut methods = Self::default();
        for place in subjects
            .iter()
            .filter(|place| place.kind == Kind::Method && !project.is_out_of_time())
        {
            let owner = named_at(project, place, &place.owner);
            // The methods of a new type are reached when the type is.
            if owner
                .as_ref()
                .is_some_and(|owner| owner.is_added() && owner.kind != Kind::Interface)
            {
                continue;
            }
            if let Some(owner) = owner.as_ref().filter(|_| place.public) {
                methods
                    .public_by_owner
                    .entry(owner.id())
                    .or_default()
                    .push(place.clone());
            }
            methods
                .by_name
                .entry(place.name.clone())
                .or_default()
                .push(Method {
                    place: place.clone(),
                    owner,
                });
        }
        methods
    }

    pub fn all(&self) -> impl Iterator<Item = &Method> {
        self.by_name.values().flatten()
    }

    pub fn public_of(&self, owner: &Place) -> Vec<Place> {
        self.public_by_owner
            .get(&owner.id())
            .cloned()
            .unwrap_or_default()
    }

    pub fn are_named_in(&self, reference: &Reference) -> bool {
        !self.by_name.is_empty()
            && (matches!(reference.form, Form::Dispatch)
                || reference
                    .path
                    .iter()
                    .any(|name| self.by_name.contains_key(name)))
    }

    pub fn called_by(
        &self,
        project: &Project,
        file: &File,
        reference: &Reference,
        steps: &[Vec<Target>],
    ) -> Option<Place> {
        let path = &reference.path;
        let named = |name: &String| {
            let namesakes = self
                .by_name
                .get(name)
                .into_iter()
                .flatten()
                .take(MAX_NAMESAKES);
            namesakes.filter(|method| method.place.0.language == file.language)
        };
        if let Form::Dispatch = reference.form {
            let found = match path[0].ends_with('_') {
                true => self
                    .all()
                    .find(|method| method.place.name.starts_with(&path[0])),
                // A method that is added to an interface has no caller yet.
                false => named(&path[0])
                    .next()
                    .filter(|_| file.language.is_duck_typed() || !file.is_fresh(reference.line)),
            };
            return found.map(|method| method.place.clone());
        }
        // Only properties can stand in the middle of a path.
        let first = if file.language.is_duck_typed() {
            1
        } else {
            (path.len() - 1).max(1)
        };
        (first..path.len()).find_map(|index| {
            let call = Call {
                project,
                file,
                is_fresh: file.is_fresh(reference.line),
                receiver_path: &path[..index],
            };
            let mut candidates = named(&path[index]);
            let called = candidates.find(|method| {
                steps[index - 1]
                    .iter()
                    .any(|receiver| call.may_be(receiver, method))
            });
            called.map(|method| method.place.clone())
        })
    }
}

struct Call<'a> {
    project: &'a Project<'a>,
    file: &'a File,
    is_fresh: bool,
    receiver_path: &'a [String],
}

impl Call<'_> {
    fn may_be(&self, receiver: &Target, method: &Method) -> bool {
        let Some(owner) = method
            .owner
            .as_ref()
            .filter(|owner| owner.kind != Kind::Interface)
        else {
            // A trait may be implemented for anything.
            return self.is_fresh && !matches!(receiver, Target::Module { .. });
        };
        match receiver {
            Target::Instance(place) | Target::Definition(place) if place.kind == Kind::Type => {
                let ancestors = lineage(self.project, place).0;
                let is_related = ancestors.iter().any(|ancestor| ancestor.id() == owner.id())
                    || lineage(self.project, owner)
                        .0
                        .iter()
                        .any(|ancestor| ancestor.id() == place.id());
                // A type that lacks the method gets it from a mixin, an alias or `Deref`.
                let has_own = ancestors
                    .iter()
                    .any(|ancestor| declares(ancestor, &method.place.name).is_some());
                is_related
                    || (self.is_fresh
                        && !has_own
                        && self.file.language != Language::Go
                        && self.may_be(&Target::Object, method))
            }
            Target::Object | Target::Definition(_) if listed(COMMONPLACE, &method.place.name) => {
                self.is_fresh && self.looks_like(owner)
            }
            Target::Object | Target::Definition(_) => {
                self.is_fresh || self.file.language == Language::Python
            }
            _ => false,
        }
    }

    fn looks_like(&self, owner: &Place) -> bool {
        let variable = crate::model::last(self.receiver_path)
            .to_lowercase()
            .replace('_', "");
        let name = owner.name.to_lowercase();
        let is_typed_variable = !self.file.language.is_duck_typed()
            && self.receiver_path.len() == 1
            && !variable.is_empty();
        (variable.len() > 2 && (name.contains(&variable) || variable.contains(&name)))
            || (is_typed_variable && words(&self.file.text).any(|word| word == owner.name))
    }
}

/// The method `name` of a type, if it is written in the type's file.
pub fn declares(owner: &Place, name: &str) -> Option<Place> {
    let definitions = &owner.0.module.definitions;
    let index = definitions
        .iter()
        .position(|member| member.name == name && member.owner_name() == owner.name)?;
    Some(Place(owner.0.clone(), index))
}
