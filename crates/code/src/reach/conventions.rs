//! New code that is called with no reference to it: overrides and registrations.

use std::rc::Rc;

use super::Walk;
use super::methods::{Method, declares};
use crate::files::Language;
use crate::model::{Kind, Path, last};
use crate::paths::{contains_any, listed, starts_with_any};
use crate::project::Place;
use crate::resolve::{Resolver, Target, lineage, named_at};

/// Methods that well-known base classes call. Their source is not in the repository.
const HOOKS: &str = "forward backward run call get post put patch delete list create retrieve update destroy save \
    clean validate dispatch render emit format filter default setup teardown ready close predict transform fit \
    compute_loss extra_repr generic_visit add_arguments to_representation get_queryset get_context_data \
    get_object get_serializer_class get_permissions form_valid has_permission shouldComponentUpdate _transform \
    _read _write _flush _final _destroy";
const HOOK_STARTS: &str = "visit_ leave_ do_ on_ handle clean_ validate_ perform_ process_ configure_ resolve_ \
    component getDerived ngOn ngAfter onModule onApplication";
const HOOK_ENDS: &[&str] = &["_step", "_dataloader", "Callback", "Event"];
const PASSIVE_BASES: &str = "object ABC Generic Protocol Exception Error Enum NamedTuple TypedDict";
/// Parts of the names of decorators that hand their function to a framework.
const REGISTERING: &str = "regist route receiver task hook listen subscri validator serializer handler \
    callback computed_field customelement";
/// Parts of the names of decorators that only wrap their function, whichever object offers them.
const WRAPPING: &str =
    "cache memo wrap retry span trace timed timeit limit lock profil instrument required";
const ROUTING: &str = "Get Post Put Patch Delete All Query Mutation Cron Interval action";

impl Walk<'_> {
    pub(super) fn apply_conventions(&mut self) {
        let is_open = |place: &Place| {
            self.loaded.contains(&Rc::as_ptr(&place.0)) && !self.project.is_out_of_time()
        };
        let methods = self.methods.all().filter(|method| is_open(&method.place));
        let dispatched = methods
            .filter(|method| self.is_dispatched(method) || self.is_registered(&method.place))
            .map(|method| &method.place);
        let others = self
            .subjects
            .iter()
            .filter(|place| place.kind != Kind::Method && is_open(place));
        let registered =
            others.filter(|place| self.is_registered(place) || self.has_registering_base(place));
        let found = dispatched.chain(registered).next().cloned();
        if let Some(place) = found {
            self.reach(&place);
        }
    }

    fn is_dispatched(&self, Method { place, owner }: &Method) -> bool {
        if owner.as_ref().is_some_and(Place::is_added) {
            return false;
        }
        if place.implicit {
            return true;
        }
        if place.0.language == Language::Rust {
            let named: Vec<_> = place
                .bases
                .iter()
                .map(|path| named_at(self.project, place, path))
                .collect();
            let declaration = named
                .first()
                .and_then(|implemented| declares(implemented.as_ref()?, &place.name));
            return !named.is_empty()
                && !named
                    .iter()
                    .flatten()
                    .chain(&declaration)
                    .any(Place::is_added);
        }
        let Some(owner) = owner.as_ref().filter(|_| place.0.language.is_duck_typed()) else {
            return false;
        };
        let (ancestors, foreign) = lineage(self.project, owner);
        let name = &place.name;
        let is_hook = listed(HOOKS, name)
            || starts_with_any(name, HOOK_STARTS)
            || HOOK_ENDS.iter().any(|end| name.ends_with(end));
        ancestors[1..]
            .iter()
            .filter_map(|ancestor| declares(ancestor, name))
            .any(|overridden| !overridden.is_added())
            || (is_hook && foreign.iter().any(|base| !listed(PASSIVE_BASES, base)))
    }

    fn is_registered(&self, place: &Place) -> bool {
        place
            .decorators
            .iter()
            .any(|decorator| self.registers(place, decorator))
    }

    fn registers(&self, place: &Place, decorator: &Path) -> bool {
        let name = last(decorator);
        let sounds_so = contains_any(&name.to_lowercase(), REGISTERING)
            || listed(ROUTING, name)
            || starts_with_any(name, "On on_");
        let resolve =
            |path: &[String]| Resolver::new(self.project).path(&place.0, place.scope, path);
        // As in `@app.get(…)`, where the object keeps the function.
        let object = (1..decorator.len()).find_map(|length| {
            resolve(&decorator[..length])
                .iter()
                .find_map(Target::place)
                .cloned()
        });
        match (object, named_at(self.project, place, decorator)) {
            (Some(object), _) => {
                self.is_live(&object) && (sounds_so || !contains_any(name, WRAPPING))
            }
            (None, Some(function)) if function.is_added() => {
                function.stores_argument && self.uses_live_table(&function)
            }
            (None, Some(function)) => function.stores_argument || sounds_so,
            (None, None) => sounds_so,
        }
    }

    fn is_live(&self, place: &Place) -> bool {
        !place.is_added() || self.used.contains(&place.id())
    }

    fn uses_live_table(&self, function: &Place) -> bool {
        let file = &function.0;
        let inside = self.dormant.get(&function.id()).into_iter().flatten();
        inside
            .map(|index| &file.module.references[*index])
            .flat_map(|reference| Resolver::new(self.project).steps(file, reference).concat())
            .any(|target| {
                target
                    .place()
                    .is_some_and(|table| table.is_container && self.is_live(table))
            })
    }

    fn has_registering_base(&self, place: &Place) -> bool {
        if place.kind != Kind::Type || place.0.language != Language::Python {
            return false;
        }
        let (ancestors, foreign) = lineage(self.project, place);
        let collects = |base: &Place| {
            !base.is_added()
                && (declares(base, "__init_subclass__").is_some()
                    || base.0.text.contains(".__subclasses__("))
        };
        ancestors[1..].iter().any(collects) || foreign.iter().any(|base| base == "Model")
    }
}
