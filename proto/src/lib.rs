//! The contract: the gRPC API, run inputs, statuses, and the queue and stores on NATS.

pub mod credentials;
pub mod inputs;
pub mod record;
mod run_id;
mod status;
pub mod store;
mod target;
pub mod text;
mod wire;

pub use run_id::RunId;
pub use status::Status;
pub use target::Target;

/// The generated gRPC types. They stay at the edge: the scheduler's API and its clients.
pub mod v1 {
    tonic::include_proto!("outrider.v1");
}

/// A mistake that the user can put right. The text names the cause and the remedy.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct BadInput(pub String);

/// Builds a [`BadInput`] as `format!` builds a string.
#[macro_export]
macro_rules! bad_input {
    ($($message:tt)*) => { $crate::BadInput(format!($($message)*)) };
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
