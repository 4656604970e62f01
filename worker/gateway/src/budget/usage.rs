//! Token counts and what they cost.

use serde::{Deserialize, Serialize};

use crate::Price;

/// What a run has spent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Model calls that were charged for.
    pub calls: u64,
    /// Input that was neither read from nor written to the cache.
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    /// Does not grow when the model has no price; [`crate::Budget::cost_usd`] tells the two apart.
    pub cost_usd: f64,
    /// The provider's own count was missing for at least one call.
    pub estimated: bool,
}

impl Usage {
    pub(super) fn add(&mut self, charge: Charge, cost_usd: f64) {
        let tokens = charge.tokens;
        self.calls += 1;
        self.input_tokens += tokens.input;
        self.output_tokens += tokens.output;
        self.cache_read_tokens += tokens.cache_read;
        self.cache_write_tokens += tokens.cache_write_5m + tokens.cache_write_1h;
        self.cost_usd += cost_usd;
        self.estimated |= charge.estimated;
    }

    pub(super) fn tokens(&self) -> u64 {
        self.input_tokens + self.output_tokens + self.cache_read_tokens + self.cache_write_tokens
    }
}

/// The tokens of one call, by the rate that they are billed at.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write_5m: u64,
    pub cache_write_1h: u64,
}

impl Tokens {
    pub fn prompt(&self) -> u64 {
        self.input + self.cache_read + self.cache_write_5m + self.cache_write_1h
    }

    pub(super) fn cost_usd(&self, price: &Price) -> f64 {
        let per_million = self.input as f64 * price.input
            + self.output as f64 * price.output
            + self.cache_read as f64 * price.cache_read
            + self.cache_write_5m as f64 * price.cache_write_5m
            + self.cache_write_1h as f64 * price.cache_write_1h;
        let long_prompt = price
            .long_prompt
            .filter(|tier| self.prompt() > tier.above_tokens);
        per_million * long_prompt.map_or(1.0, |tier| tier.factor) / 1e6
    }
}

/// What one call is billed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Charge {
    pub tokens: Tokens,
    pub estimated: bool,
}
