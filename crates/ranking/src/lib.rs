//! The search index of papers, and their ranking for a repository.

mod closeness;
mod common;
pub mod fitting;
mod index;
mod pool;
mod rank;
mod reason;
mod schema;
mod score;
mod search;
mod signs;
mod subject;
mod text;
mod vector;

pub use index::{Index, Stats};

#[derive(Debug, thiserror::Error)]
#[error("the paper index failed: {0}. It is a cache: delete its folder to have it rebuilt")]
pub enum Error {
    Index(#[from] tantivy::TantivyError),
    Io(#[from] std::io::Error),
    Record(#[from] serde_json::Error),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
