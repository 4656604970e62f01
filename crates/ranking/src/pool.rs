//! The papers of one window as unit TF-IDF vectors. No other paper has a say in their weights.

use std::cmp::Reverse;
use std::ops::Range;

use outrider_paper::Window;
use rustc_hash::FxHashMap;
use tantivy::{DocAddress, Searcher};

use crate::signs::Signs;
use crate::text::{self, Count, Term};
use crate::vector::Vector;
use crate::{Result, common, schema};

/// Of a larger window, the newest are ranked.
const MAX_PAPERS: usize = 100_000;
/// A smaller window is made up to this many with imagined, ordinary papers.
const ENOUGH_PAPERS: f32 = 1000.0;
/// The length of an ordinary paper's vector, before it is made 1.
const ORDINARY_LENGTH: f32 = 36.0;
/// One shared word is often an accident, so the best counts for less.
const BEST_TERM_DISCOUNT: f32 = 0.5;
/// About how many terms a paper has. A fifth of them are new to a window.
const USUAL_TERMS: usize = 200;

pub(crate) struct Member {
    pub(crate) at: DocAddress,
    pub(crate) serial: u64,
    pub(crate) signs: Signs,
    pub(crate) categories: Vec<u64>,
    cells: Range<usize>,
}

#[derive(Default)]
pub(crate) struct Pool {
    /// Newest first.
    pub(crate) members: Vec<Member>,
    /// A slot and a weight for each term of each member.
    cells: Vec<(u32, f32)>,
    slots: FxHashMap<Term, u32>,
    /// By slot.
    rarity: Vec<f32>,
    /// By slot: the mean paper.
    centre: Vec<f32>,
    /// How much each member is like the mean paper, where 1 is usual.
    blandness: Vec<f32>,
}

impl Pool {
    pub(crate) fn load(searcher: &Searcher, window: Window) -> Result<Self> {
        let days = schema::day_number(window.from)..=schema::day_number(window.to);
        let (mut found, mut columns) = (Vec::new(), Vec::new());
        for (number, segment) in (0..).zip(searcher.segment_readers()) {
            let column = |name| segment.fast_fields().u64(name);
            let (order, signs) = (column(schema::ORDER)?, column(schema::SIGNS)?);
            for doc in segment.doc_ids_alive() {
                let order = order.first(doc).unwrap_or_default();
                // A withdrawn paper has no signs.
                if days.contains(&(order >> schema::SERIAL_BITS))
                    && let Some(signs) = signs.first(doc)
                {
                    found.push((Reverse(order), signs, DocAddress::new(number, doc)));
                }
            }
            let terms = segment.fast_fields().bytes(schema::TERMS)?;
            columns.push((terms, column(schema::GROUPS)?));
        }
        found.sort_unstable();
        found.truncate(MAX_PAPERS);

        let mut pool = Self::default();
        pool.cells.reserve(found.len() * USUAL_TERMS);
        pool.slots
            .reserve(found.len().min(10_000) * USUAL_TERMS / 5);
        let damped: Vec<_> = (0..=u8::MAX.into()).map(damp).collect();
        let mut packed = Vec::new();
        for (Reverse(order), signs, at) in found {
            let (terms, categories) = &columns[at.segment_ord as usize];
            let start = pool.cells.len();
            packed.clear();
            if let Some(terms) = terms
                && let Some(row) = terms.ords().first(at.doc_id)
            {
                terms.ord_to_bytes(row, &mut packed)?;
            }
            for (term, times) in schema::unpack(&packed) {
                let slot = pool.slot(term);
                pool.cells.push((slot, damped[times as usize]));
            }
            pool.members.push(Member {
                at,
                serial: order % (1 << schema::SERIAL_BITS),
                signs: Signs(signs),
                categories: categories.values_for_doc(at.doc_id).collect(),
                cells: start..pool.cells.len(),
            });
        }
        pool.weigh();
        Ok(pool)
    }

    fn slot(&mut self, term: Term) -> u32 {
        let next = self.slots.len() as u32;
        *self.slots.entry(term).or_insert(next)
    }

    fn weigh(&mut self) {
        let imagined = self.size() - self.members.len() as f32;
        let ordinary = common::SHARES.iter().filter(|_| imagined > 0.0);
        let ordinary = ordinary.map(|(term, share)| (self.slot(*term) as usize, imagined * share));
        let ordinary: Vec<_> = ordinary.collect();

        let mut holders = vec![self.unseen_holders(); self.slots.len()];
        ordinary
            .iter()
            .for_each(|(slot, papers)| holders[*slot] += papers);
        self.cells
            .iter()
            .for_each(|(slot, _)| holders[*slot as usize] += 1.0);
        for (term, slot) in &self.slots {
            holders[*slot as usize] = self.rarity_of(*term, holders[*slot as usize]);
        }
        self.rarity = holders;

        self.centre = vec![0.0; self.slots.len()];
        let size = self.size();
        for (slot, papers) in ordinary {
            self.centre[slot] = papers * self.rarity[slot] / ORDINARY_LENGTH / size;
        }
        for member in &self.members {
            let cells = &mut self.cells[member.cells.clone()];
            cells
                .iter_mut()
                .for_each(|(slot, weight)| *weight *= self.rarity[*slot as usize]);
            let length = cells
                .iter()
                .map(|(_, weight)| weight * weight)
                .sum::<f32>()
                .sqrt();
            for (slot, weight) in cells {
                *weight /= length.max(f32::EPSILON);
                self.centre[*slot as usize] += *weight / size;
            }
        }
        let usual = dot(&self.centre, &self.centre).max(f32::EPSILON);
        let blandness = |member| self.products(member, &self.centre).sum::<f32>() / usual;
        self.blandness = self.members.iter().map(blandness).collect();
    }

    fn size(&self) -> f32 {
        ENOUGH_PAPERS.max(self.members.len() as f32)
    }

    fn unseen_holders(&self) -> f32 {
        (self.size() - self.members.len() as f32) * common::RARE_SHARE
    }

    fn rarity_of(&self, term: Term, holders: f32) -> f32 {
        let idf = ((self.size() + 2.0) / (holders + 1.0)).ln().max(0.0);
        idf.powf(0.8) * if text::is_pair(term) { 0.8 } else { 1.0 }
    }

    /// A text's unit vector, weighted as the members are.
    pub(crate) fn vector(&self, counts: &[Count]) -> Vector {
        let weights = counts.iter().map(|&(term, times)| {
            let rarity = match self.slots.get(&term) {
                Some(slot) => self.rarity[*slot as usize],
                None => self.rarity_of(term, self.unseen_holders()),
            };
            (term, damp(times) * rarity)
        });
        Vector(weights.collect()).unit()
    }

    /// For each member, by how much it is closer to `query` than a paper as bland would be.
    pub(crate) fn excess(&self, query: &Vector) -> Vec<f32> {
        if query.0.is_empty() {
            return vec![0.0; self.members.len()];
        }
        let mut dense = vec![0.0; self.slots.len()];
        for (term, weight) in &query.0 {
            if let Some(slot) = self.slots.get(term) {
                dense[*slot as usize] = *weight;
            }
        }
        let usual = dot(&dense, &self.centre);
        let members = self.members.iter().zip(&self.blandness);
        let excess = members.map(|(member, blandness)| {
            let add = |(sum, most): (f32, f32), x: f32| (sum + x, most.max(x));
            let (cosine, most) = self.products(member, &dense).fold((0.0, 0.0), add);
            (cosine - BEST_TERM_DISCOUNT * most - usual * blandness).max(0.0)
        });
        excess.collect()
    }

    /// What each of the phrases in `query` adds to its cosine with the mean paper.
    pub(crate) fn usual_phrases(&self, query: &Vector) -> impl Iterator<Item = f32> {
        let phrases = query.0.iter().filter(|(term, _)| text::is_pair(**term));
        phrases.filter_map(|(term, weight)| {
            Some(weight * self.centre[*self.slots.get(term)? as usize])
        })
    }

    fn products(&self, member: &Member, dense: &[f32]) -> impl Iterator<Item = f32> {
        let cells = self.cells[member.cells.clone()].iter();
        cells.map(|(slot, weight)| dense[*slot as usize] * weight)
    }
}

fn damp(times: u32) -> f32 {
    1.0 + (times.max(1) as f32).ln()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
