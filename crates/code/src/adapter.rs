//! What each language supplies. Everything else is written once.

use tree_sitter::Node;

use crate::files::Language;
use crate::model::Hint;
use crate::project::{File, Project};
use crate::resolve::Target;
use crate::syntax::{Context, Reader};
use crate::{go, javascript, python, rust};

/// How a syntax tree becomes a [`crate::model::Module`].
pub struct Syntax {
    pub grammar: fn(path: &str) -> tree_sitter::Language,
    /// Records what one node says, and queues the children that say more.
    pub visit: for<'a> fn(&mut Reader<'a>, Node<'a>, Context),
    /// For each kind of node that picks a member: the kind, the object's field, the member's field.
    pub selectors: &'static [[&'static str; 3]],
    /// The type of an expression, or the type that an annotation names.
    pub hint: for<'a> fn(&Reader<'a>, Node<'a>) -> Hint,
    /// Whether a line holds valid syntax that is newer than the grammar.
    pub outruns_grammar: fn(line: &str) -> bool,
    /// The same code on the same lines, spelled so that the grammar takes it; `None` if no different.
    pub respell: fn(text: &str) -> Option<String>,
}

/// How files find each other.
pub trait Linker {
    /// The module that an import in `file` names; none if it lies outside the repository.
    fn locate(&self, project: &Project, file: &str, source: &str) -> Option<Target>;

    /// What `name` means where no scope of the file binds it.
    fn unbound(&self, _: &Project, _file: &File, _scope: usize, _name: &str) -> Vec<Target> {
        Vec::new()
    }

    /// A member of a module or folder that none of its own names supplies.
    fn implied_member(&self, project: &Project, parent: &Target, name: &str) -> Vec<Target>;

    /// The files that run when `target` is imported.
    fn loaded_with(&self, _: &Project, target: &Target) -> Vec<String> {
        target.file_path().map(str::to_owned).into_iter().collect()
    }

    /// The files through which the world outside the repository may reach `file`.
    fn entries(&self, project: &Project, file: &File) -> Vec<(String, Entry)>;

    /// Whether `text`, the file at `path`, imports whatever it finds in the folder of `found`.
    fn discovers(&self, _: &Project, _path: &str, _text: &str, _found: &str) -> bool {
        false
    }
}

/// How a file is used from outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Entry {
    /// It is run.
    Run,
    /// A framework or tool finds it by its path, and uses its public names.
    Convention,
    /// Its public names are an interface.
    Public,
    /// The names that it lists are an interface.
    Listed,
}

impl Language {
    pub fn syntax(self) -> &'static Syntax {
        match self {
            Self::Python => &python::SYNTAX,
            Self::Rust => &rust::SYNTAX,
            Self::JavaScript => &javascript::SYNTAX,
            Self::Go => &go::SYNTAX,
        }
    }

    pub fn linker(self) -> &'static dyn Linker {
        match self {
            Self::Python => &python::Packages,
            Self::Rust => &rust::Crates,
            Self::JavaScript => &javascript::Packages,
            Self::Go => &go::Packages,
        }
    }
}
