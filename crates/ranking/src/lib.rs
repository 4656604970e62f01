//! The search index of papers, and their ranking for a repository.

mod index;
mod rank;
mod schema;
mod search;
mod text;

pub use index::{Index, Stats};

#[derive(Debug, thiserror::Error)]
#[error("the paper index failed: {0}. It is a cache: delete its folder to have it rebuilt")]
pub enum Error {
    Index(#[from] tantivy::TantivyError),
    Io(#[from] std::io::Error),
    Record(#[from] serde_json::Error),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
