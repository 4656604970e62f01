//! Finds a paper's code and models, and their licences.

mod class;
mod deep;
mod describe;
mod hubs;
mod link;
mod report;
mod scanner;
mod text;
mod throttle;
mod title;

pub use class::Class;
pub use hubs::Hubs;
pub use link::{Kind, Link, links_in};
pub use report::{Finding, Scan, Source, Verdict};
pub use scanner::Scanner;
pub use text::class_of_text;

#[cfg(test)]
mod tests;
