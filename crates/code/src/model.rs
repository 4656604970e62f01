//! One source file, in terms that all the languages share.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

/// A name with its qualifiers, such as `a.b.c` or `a::b::c`.
pub type Path = Vec<String>;

/// The scope of a file's top level.
pub const TOP: usize = 0;

/// The definition that holds the code which runs only when the file is started as a program.
pub const MAIN_GUARD: &str = "__main__";

#[derive(Debug)]
pub struct Module {
    pub definitions: Vec<Definition>,
    pub imports: Vec<Import>,
    pub references: Vec<Reference>,
    pub scopes: Vec<Scope>,
    /// The name and the bytes of each function inside another, while the file is being read.
    pub local_functions: Vec<(String, Range<usize>)>,
    /// The scope in which other files look names up.
    pub exports: usize,
    /// The names that the file declares to be its interface, if it does.
    pub listed: Option<HashSet<String>>,
    /// The first is the suite that stands for the whole file.
    pub tests: Vec<Test>,
    /// The lines with invalid syntax.
    pub errors: Vec<u32>,
    pub is_program: bool,
    /// Whether a build of the product leaves the file out.
    pub is_excluded: bool,
}

#[derive(Debug, Default)]
pub struct Scope {
    pub parent: Option<usize>,
    pub depth: usize,
    /// For a module written inside a file, its path from the top of the file.
    pub inline_module: Option<String>,
    pub names: HashMap<String, Vec<Binding>>,
    /// Imports of every name that a module has.
    pub globs: Vec<Glob>,
}

#[derive(Debug)]
pub struct Glob {
    pub import: usize,
    pub public: bool,
}

#[derive(Debug)]
pub struct Binding {
    pub to: Bound,
    pub public: bool,
}

#[derive(Debug)]
pub enum Bound {
    Definition(usize),
    Import(usize),
    Scope(usize),
    /// A variable or parameter, which is visible from the byte `from`.
    Local {
        hint: Hint,
        from: usize,
    },
}

/// What the syntax shows of a value's type.
#[derive(Clone, Debug)]
pub enum Hint {
    Unknown,
    Builtin,
    Type(Path),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    Function,
    Method,
    Type,
    /// A type whose methods other types supply: a trait or an interface.
    Interface,
    /// A type that is gone when the program runs.
    Shape,
    #[default]
    Value,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Body {
    /// Not a function, or one that only declares its signature.
    #[default]
    Absent,
    Stub,
    Real,
}

/// Something named at a file's top level, or a member of it.
#[derive(Debug, Default)]
pub struct Definition {
    pub name: String,
    pub kind: Kind,
    pub line: u32,
    pub scope: usize,
    /// The type that a method belongs to.
    pub owner: Path,
    /// What a type extends. For a method of a trait's `impl`, the trait and then the other types
    /// that the `impl` names.
    pub bases: Vec<Path>,
    pub decorators: Vec<Path>,
    pub body: Body,
    /// A hash of the body, by which a renamed definition is recognised.
    pub fingerprint: Option<u64>,
    pub public: bool,
    pub in_test: bool,
    /// Whether the language or its runtime calls it, with no reference in the source.
    pub implicit: bool,
    /// Whether a value has a function inside.
    pub holds_code: bool,
    /// Whether a value is a table or a router.
    pub is_container: bool,
    /// Whether a function keeps its argument for later, as a registering decorator does.
    pub stores_argument: bool,
}

/// `path` inside the module `source`. With no source, `path` as seen from `scope`.
#[derive(Debug)]
pub struct Import {
    pub source: Option<String>,
    pub path: Path,
    pub scope: usize,
    pub in_test: bool,
    /// Whether the module is loaded when the program runs.
    pub loads: bool,
}

#[derive(Debug)]
pub struct Reference {
    pub path: Path,
    pub form: Form,
    pub scope: usize,
    /// The definition that it is written in.
    pub owner: Option<usize>,
    pub line: u32,
    pub byte: usize,
    pub in_test: bool,
    pub in_annotation: bool,
}

#[derive(Debug)]
pub enum Form {
    /// Starts with a name that is in scope.
    Scoped,
    /// Starts with a name that cannot be a variable.
    Qualified,
    /// Starts with an expression, for which the path has an empty name.
    Member(Hint),
    /// Starts with a module's full name, as a string in a setting does.
    Absolute,
    /// One name that is found by no scope: a macro, or a lazy export.
    Global,
    /// Calls each method that has this name, or this prefix if it ends in `_`.
    Dispatch,
}

#[derive(Debug, Default)]
pub struct Test {
    pub name: String,
    /// A hash of the names of the suites around it.
    pub suite: u64,
    pub is_suite: bool,
    pub line: u32,
    pub fingerprint: Option<u64>,
    /// What keeps it, or other tests, from running or failing; each with its line.
    pub markers: Vec<(String, u32)>,
    pub assertions: Vec<Assertion>,
}

#[derive(Debug)]
pub struct Assertion {
    pub strength: Strength,
    pub fingerprint: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// Cannot fail.
    Trivial,
    /// Holds for many values.
    Loose,
    Exact,
}

impl Default for Module {
    fn default() -> Self {
        Self {
            definitions: Vec::new(),
            imports: Vec::new(),
            references: Vec::new(),
            scopes: vec![Scope::default()],
            local_functions: Vec::new(),
            exports: TOP,
            listed: None,
            tests: vec![Test {
                is_suite: true,
                line: 1,
                ..Test::default()
            }],
            errors: Vec::new(),
            is_program: false,
            is_excluded: false,
        }
    }
}

impl Module {
    /// `scope` and the scopes around it, as far as the module that holds it.
    pub fn scopes_from(&self, scope: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(scope), |scope| {
            let scope = &self.scopes[*scope];
            scope.parent.filter(|_| scope.inline_module.is_none())
        })
    }

    /// The top level of the file or inline module that holds `scope`.
    pub fn top_of(&self, scope: usize) -> usize {
        self.scopes_from(scope).last().unwrap_or(TOP)
    }

    pub fn inline_path(&self, scope: usize) -> &str {
        self.scopes[self.top_of(scope)]
            .inline_module
            .as_deref()
            .unwrap_or_default()
    }
}

impl Definition {
    pub fn owner_name(&self) -> &str {
        last(&self.owner)
    }

    pub fn full_name(&self) -> String {
        match self.owner_name() {
            "" => self.name.clone(),
            owner => format!("{owner}.{}", self.name),
        }
    }
}

pub fn last(path: &[String]) -> &str {
    path.last().map_or("", String::as_str)
}

pub fn split_path(text: &str, separator: &str) -> Path {
    text.split(separator)
        .map(|name| name.trim().to_owned())
        .collect()
}
