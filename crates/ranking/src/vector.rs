//! Sparse vectors of term weights.

use rustc_hash::FxHashMap;

use crate::text::Term;

#[derive(Clone, Default)]
pub(crate) struct Vector(pub(crate) FxHashMap<Term, f32>);

impl Vector {
    pub(crate) fn add(&mut self, weight: f32, other: &Self) {
        for (term, value) in &other.0 {
            *self.0.entry(*term).or_default() += weight * value;
        }
    }

    pub(crate) fn get(&self, term: Term) -> f32 {
        self.0.get(&term).copied().unwrap_or(0.0)
    }

    /// Takes time in proportion to the size of `self`.
    pub(crate) fn dot(&self, other: &Self) -> f32 {
        self.0
            .iter()
            .map(|(term, value)| value * other.get(*term))
            .sum()
    }

    pub(crate) fn length(&self) -> f32 {
        self.0
            .values()
            .map(|value| value * value)
            .sum::<f32>()
            .sqrt()
    }

    /// Of length 1, unless it is empty.
    pub(crate) fn unit(mut self) -> Self {
        let length = self.length().max(f32::EPSILON);
        self.0.values_mut().for_each(|value| *value /= length);
        self
    }
}
