//! One run's spending limit, shared by all of its sessions.
//!
//! A call reserves its worst case before it is sent and settles its real cost afterwards, so
//! calls in flight cannot together spend more than is left.

#[cfg(test)]
mod tests;
mod usage;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{Notify, watch};

pub use self::usage::Usage;
pub(crate) use self::usage::{Charge, Tokens};
use crate::Price;

/// With less room than this for thinking and an answer, a call is not worth making.
const USEFUL_OUTPUT: u64 = 2_048;
/// Room for any ordinary turn. A call waits for others to settle rather than go below it.
const AMPLE_OUTPUT: u64 = 32_000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Limits {
    /// Applies when the model has a price.
    pub usd: f64,
    /// Applies when it has none. Tokens of every kind count, cache reads included.
    pub unpriced_tokens: u64,
}

/// A handle on a run's budget; clones share it.
#[derive(Debug, Clone)]
pub struct Budget(Arc<Account>);

/// Amounts are dollars when there is a price, and tokens otherwise.
#[derive(Debug)]
struct Account {
    limits: Limits,
    price: Option<Price>,
    /// Changes only while `held` is locked, so the two always agree.
    usage: watch::Sender<Usage>,
    /// The amount of each open reservation.
    held: Mutex<Vec<f64>>,
    released: Notify,
    /// Serves waiting calls in order of arrival.
    queue: tokio::sync::Mutex<()>,
}

#[derive(Debug, thiserror::Error)]
#[error("the run's budget of {0} cannot pay for another model call; raise it to go further")]
pub(crate) struct Exhausted(String);

impl Budget {
    /// `already_spent` carries over what earlier attempts of the run used.
    pub fn new(limits: Limits, price: Option<Price>, already_spent: Usage) -> Self {
        Self(Arc::new(Account {
            limits,
            price,
            usage: watch::Sender::new(already_spent),
            held: Mutex::default(),
            released: Notify::new(),
            queue: tokio::sync::Mutex::default(),
        }))
    }

    pub fn usage(&self) -> Usage {
        self.0.usage.borrow().clone()
    }

    /// The cost so far, or `None` when the model has no price.
    pub fn cost_usd(&self) -> Option<f64> {
        self.0.price.map(|_| self.usage().cost_usd)
    }

    /// Changes each time a call is charged.
    pub fn subscribe(&self) -> watch::Receiver<Usage> {
        self.0.usage.subscribe()
    }

    /// Reserves the prompt of `wanted` and as much of its output as is affordable. Waits while
    /// only other reservations are in the way.
    pub(crate) async fn reserve(&self, wanted: Tokens) -> Result<Reservation, Exhausted> {
        let _turn = self.0.queue.lock().await;
        loop {
            if let Some(reservation) = self.try_reserve(wanted)? {
                return Ok(reservation);
            }
            self.0.released.notified().await;
        }
    }

    fn try_reserve(&self, wanted: Tokens) -> Result<Option<Reservation>, Exhausted> {
        let account = &self.0;
        let mut held = account.held();
        let left = account.left();
        let alone = account.output_within(left, wanted);
        if alone < wanted.output.min(USEFUL_OUTPUT) {
            return Err(account.exhausted());
        }

        let free = left - held.iter().sum::<f64>();
        let least = alone.min(AMPLE_OUTPUT);
        if account.output_within(free, wanted) < least {
            return Ok(None);
        }
        // Agents ask for far more output than they use. Taking only half of what is free lets
        // the run's other sessions call at the same time.
        let output = account.output_within(free / 2.0, wanted).max(least);
        let amount = account.amount(Tokens { output, ..wanted });
        held.push(amount);
        Ok(Some(Reservation {
            account: account.clone(),
            amount,
            output,
            charge: None,
        }))
    }
}

impl Account {
    fn held(&self) -> MutexGuard<'_, Vec<f64>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn left(&self) -> f64 {
        let usage = self.usage.borrow();
        match self.price {
            Some(_) => self.limits.usd - usage.cost_usd,
            None => self.limits.unpriced_tokens as f64 - usage.tokens() as f64,
        }
    }

    fn amount(&self, tokens: Tokens) -> f64 {
        match &self.price {
            Some(price) => tokens.cost_usd(price),
            None => (tokens.prompt() + tokens.output) as f64,
        }
    }

    /// How much of the wanted output `room` pays for, once the prompt is paid.
    fn output_within(&self, room: f64, wanted: Tokens) -> u64 {
        let whole = self.amount(wanted);
        if whole <= room {
            return wanted.output;
        }
        let prompt = self.amount(Tokens {
            output: 0,
            ..wanted
        });
        // The cast turns a negative share, or one that is not a number, into 0.
        (wanted.output as f64 * (room - prompt) / (whole - prompt)) as u64
    }

    fn exhausted(&self) -> Exhausted {
        Exhausted(match self.price {
            Some(_) => format!("${}", self.limits.usd),
            None => format!("{} tokens", self.limits.unpriced_tokens),
        })
    }
}

/// A claim on part of the budget. Dropping it gives the claim back and books its charge.
#[derive(Debug)]
pub(crate) struct Reservation {
    account: Arc<Account>,
    amount: f64,
    output: u64,
    charge: Option<Charge>,
}

impl Reservation {
    /// The most output tokens that the call may produce.
    pub fn output(&self) -> u64 {
        self.output
    }

    pub fn charge(&mut self, charge: Charge) {
        self.charge = Some(charge);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let account = &self.account;
        let mut held = account.held();
        if let Some(index) = held.iter().position(|a| a.total_cmp(&self.amount).is_eq()) {
            held.swap_remove(index);
        }
        if let Some(charge) = self.charge {
            let cost = account
                .price
                .map_or(0.0, |price| charge.tokens.cost_usd(&price));
            account.usage.send_modify(|usage| usage.add(charge, cost));
        }
        account.released.notify_one();
    }
}
