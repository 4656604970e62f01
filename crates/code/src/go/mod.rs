//! Go.

mod links;
mod syntax;

pub use links::Packages;
pub use syntax::SYNTAX;
