//! One model call, from its reservation to its charge.

use std::time::Instant;

use axum::response::{IntoResponse, Response};
use tokio::sync::OwnedSemaphorePermit;

use super::{errors::Failure, meter::Meter, request::Checked};
use crate::{budget::Reservation, outcome::Journal};

/// How fast a model is taken to think while its stream shows nothing.
const TOKENS_PER_SECOND: u64 = 100;

/// Charges the budget when dropped, so no way of ending a call skips the bill.
pub(super) struct Call {
    pub meter: Meter,
    reservation: Reservation,
    /// Dropped after the reservation, so the session's next call sees this one's charge.
    _slot: OwnedSemaphorePermit,
    journal: Journal,
    prompt_tokens: u64,
    streamed: bool,
    started: Instant,
    declined: bool,
}

impl Call {
    pub fn new(
        reservation: Reservation,
        slot: OwnedSemaphorePermit,
        request: &Checked,
        journal: Journal,
    ) -> Self {
        Self {
            meter: Meter::default(),
            reservation,
            _slot: slot,
            journal,
            prompt_tokens: request.prompt_tokens(),
            streamed: request.is_streamed(),
            started: Instant::now(),
            declined: false,
        }
    }

    /// Ends a call whose reply has no more bytes.
    pub fn finish(mut self) {
        if !self.meter.is_complete() {
            self.record(&Failure::broken(
                "the provider's reply ended before it was complete",
            ));
        }
    }

    /// Ends a call that the agent has had no answer to yet.
    pub fn fail(mut self, failure: Failure) -> Response {
        self.record(&failure);
        failure.into_response()
    }

    pub fn record(&mut self, failure: &Failure) {
        self.declined = failure.declined;
        self.journal.failed(failure.error());
    }

    /// What the provider may have generated without showing it. Closing a stream stops the
    /// model; a call that is not streamed may run on to its limit.
    fn unseen_output(&self) -> u64 {
        let limit = self.reservation.output();
        if self.streamed {
            limit.min(self.started.elapsed().as_secs() * TOKENS_PER_SECOND)
        } else {
            limit
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        if self.declined && !self.meter.saw_output() {
            return;
        }
        if !self.declined && self.meter.is_complete() {
            self.journal.succeeded();
        }
        let charge = self.meter.charge(self.prompt_tokens, self.unseen_output());
        tracing::debug!(?charge, "charged a model call");
        self.reservation.charge(charge);
    }
}
