//! TypeScript and JavaScript, which share one grammar.

mod calls;
mod definitions;
mod links;
mod manifests;
mod modules;
mod syntax;

pub use links::Packages;
pub use syntax::SYNTAX;
