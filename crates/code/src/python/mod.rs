//! Python.

mod calls;
mod definitions;
mod links;
mod syntax;

pub use links::Packages;
pub use syntax::SYNTAX;
