//! What a change to source code defines, and what reaches it.
//!
//! Each language's folder turns a syntax tree into the shared `model`, and says how its files find
//! each other (`adapter`). The rest is the same for all of them. [`study`] is the way in.

mod adapter;
mod files;
mod go;
mod imports;
mod javascript;
mod model;
mod new_modules;
mod novelty;
mod pairing;
mod paths;
mod project;
mod python;
mod reach;
mod resolve;
mod revisions;
mod rust;
mod study;
mod syntax;
mod test_changes;
mod tree;

pub use files::is_test_file;
pub use imports::{Imports, imports_around};
pub use study::{Edit, Gap, GapKind, Spot, Study, study};
pub use test_changes::{TestChange, TestChangeKind};
pub use tree::{Listing, MAX_SOURCE_BYTES, Side, Store, Unread};
