//! arXiv's OAI-PMH and query interfaces. Each call is one request: the caller keeps arXiv's pace.

pub mod calendar;
mod category;
mod client;
mod failure;
mod oai;
mod query;
mod settings;
#[cfg(test)]
mod tests;
mod text;

pub use category::Category;
pub use client::Client;
pub use failure::Failure;
pub use oai::{Listing, Page};
pub use query::Found;
pub use settings::{BadSetting, Settings};
pub use text::tidy;
