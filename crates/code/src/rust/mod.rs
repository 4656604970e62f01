//! Rust.

mod imports;
mod items;
mod links;
mod syntax;
mod tokens;

pub use links::{Crates, is_test_module};
pub use syntax::SYNTAX;
