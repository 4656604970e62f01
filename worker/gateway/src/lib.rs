//! The only door out of a sandbox.
//!
//! A [`Gateway`] serves one agent session on one unix socket. It lets through only what an
//! honest coding session sends, adds the real key, and charges each call to the run's
//! [`Budget`]. Whatever arrives on the socket is treated as hostile.

mod admission;
mod budget;
mod json;
mod messages;
mod outcome;
pub mod rates;
mod refusal;
mod server;
mod upstream;

pub use budget::{Budget, Limits, Usage};
pub use outcome::{Closed, ProviderError, ProviderErrorKind, Stop};
pub use rates::Price;
pub use server::{Gateway, Session};
pub use upstream::{AuthStyle, Upstream};

/// A fixed seed and no files, so that every run tries the same cases.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
