//! What a module offers to the world outside the repository.

use super::{Step, Walk};
use crate::adapter::Entry;
use crate::files::Language;
use crate::model::{Bound, Kind, MAIN_GUARD, TOP};
use crate::project::Place;
use crate::resolve::{Resolver, Target};
use std::rc::Rc;

impl Walk<'_> {
    /// With no `entry`, exposes what an import of every name would get.
    pub(super) fn expose(&mut self, target: &Target, entry: Option<Entry>) {
        let (path, scope) = match target {
            Target::Module { path, scope } => (path, scope),
            Target::Definition(place) => {
                self.reach(place);
                let mut methods = self.methods.public_of(place);
                // A new file that no `mod` declares adds nothing to the type.
                methods.retain(|Place(file, _)| {
                    !file.is_new || self.loaded.contains(&Rc::as_ptr(file))
                });
                return methods.iter().for_each(|method| self.reach(method));
            }
            _ => return,
        };
        let Some(file) = self.project.open(path) else {
            return;
        };
        let index = scope.unwrap_or(file.module.exports);
        if !self.exposed.insert(((Rc::as_ptr(&file), index), entry)) {
            return;
        }
        self.load(&file);
        if matches!(entry, Some(Entry::Run | Entry::Convention)) {
            file.added_definitions()
                .filter(starts_program)
                .for_each(|start| self.reach(&start));
        }
        let listed = file.module.listed.as_ref();
        let shows_unlisted = match entry {
            Some(Entry::Run) => return,
            Some(Entry::Listed) => false,
            Some(Entry::Public | Entry::Convention) => true,
            None => listed.is_none(),
        };
        let scope = &file.module.scopes[index];
        for (name, bindings) in &scope.names {
            let is_listed = listed.is_some_and(|listed| listed.contains(name));
            for binding in bindings
                .iter()
                .filter(|binding| is_listed || (shows_unlisted && binding.public))
            {
                let import = match binding.to {
                    Bound::Import(import) => Some(&file.module.imports[import]),
                    _ => None,
                };
                let is_near =
                    import.is_none_or(|import| !import.in_test && self.names.may_lead_on(name));
                let as_type = import.is_some_and(|import| !import.loads);
                if is_near && !self.is_wired {
                    for target in Resolver::new(self.project).bound(&file, index, &binding.to) {
                        match target {
                            Target::Definition(place)
                                if as_type && place.is_added() && place.kind != Kind::Shape => {}
                            Target::Definition(_) => self.expose(&target, None),
                            module => self.steps.push_back(Step::Expose(module, None)),
                        }
                    }
                }
            }
        }
        for glob in scope
            .globs
            .iter()
            .filter(|glob| glob.public && (shows_unlisted || listed.is_some()) && !self.is_wired)
        {
            let modules = Resolver::new(self.project).import(&file, glob.import);
            self.steps
                .extend(modules.into_iter().map(|module| Step::Expose(module, None)));
        }
    }
}

fn starts_program(place: &Place) -> bool {
    match place.0.language {
        Language::Rust => place.name == "main" && place.scope == TOP,
        _ => place.name == MAIN_GUARD,
    }
}
