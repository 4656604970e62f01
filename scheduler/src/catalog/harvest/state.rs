//! What has been harvested, what is wanted, and so what to ask for next. It does no I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Date;
use outrider_arxiv::calendar::{day_of, days_before, expected_listing, is_updated_between};
use outrider_arxiv::{Category, Listing, Page};
use outrider_paper::Window;
use serde::{Deserialize, Serialize};

/// arXiv's longest holiday is shorter.
const LONGEST_SILENCE_DAYS: u32 = 7;
/// After a longer break, only the window is fetched, not all that changed meanwhile.
const LONGEST_GAP_DAYS: u32 = 31;
const MAX_TASKS: usize = 100;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub covered: BTreeMap<Category, Covered>,
    /// Of harvests and imports. A paper that was looked up alone is no listing.
    pub newest_listing: Option<Date>,
    pub want: Option<Want>,
    pub pass: Option<Pass>,
    /// How many records were read since the last harvest that finished.
    pub records: usize,
    pub setback: Option<Setback>,
    /// Oldest first.
    pub tasks: Vec<Task>,
}

/// Every record that changed from a day until an instant is stored.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Covered {
    pub from: Date,
    pub checked_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Want {
    pub days: u32,
    pub categories: BTreeSet<Category>,
    /// An earlier check does not count, even if arXiv has had no update since.
    pub checked_since: Option<Timestamp>,
}

/// A listing that is being read, page by page.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    pub listing: Listing,
    pub started_at: Timestamp,
    pub pages: u32,
    pub token: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Setback {
    pub reason: String,
    pub retry_at: Timestamp,
    pub in_a_row: u32,
}

/// One `papers refresh`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: String,
    pub requested_at: Timestamp,
    pub outcome: Option<Result<String, String>>,
}

/// What a page adds to the state, besides its papers.
pub struct Read {
    records: usize,
    newest: Option<Date>,
    token: Option<String>,
}

impl Read {
    pub fn of(page: &Page, now: Timestamp) -> Self {
        let days = page.papers.iter().filter_map(|paper| paper.published);
        Self {
            records: page.papers.len(),
            newest: days.map(|day| day.min(day_of(now))).max(),
            token: page.token.clone(),
        }
    }
}

pub fn window_until(to: Date, days: u32) -> Window {
    let from = days_before(to, days.saturating_sub(1));
    Window { from, to }
}

impl State {
    /// The newest listing, unless it is too old to be the one before a weekend or a holiday.
    pub fn recent_listing(&self, now: Timestamp) -> Option<Date> {
        let oldest = days_before(day_of(now), LONGEST_SILENCE_DAYS);
        self.newest_listing.filter(|day| *day >= oldest)
    }

    pub fn window(&self, days: u32, now: Timestamp) -> Window {
        window_until(self.recent_listing(now).unwrap_or(day_of(now)), days)
    }

    /// First come the changes since each category's last check. They show where the window ends, and so begins.
    pub fn missing(&self, want: &Want, now: Timestamp) -> Vec<Listing> {
        let listing = |category: &Category, from, until| Listing {
            category: category.clone(),
            from,
            until,
        };
        let likely_end = expected_listing(now).max(self.newest_listing.unwrap_or(Date::MIN));
        let likely_start = window_until(likely_end, want.days).from.min(day_of(now));
        let changes = want.categories.iter().filter_map(|category| {
            let checked_at = self.covered.get(category).map(|covered| covered.checked_at);
            if checked_at >= want.checked_since
                && checked_at.is_some_and(|at| !is_updated_between(at, now))
            {
                return None;
            }
            // A record may show up with the date of the day before.
            let overlap = checked_at.map(|at| days_before(day_of(at), 1));
            let overlap = overlap.filter(|day| *day >= days_before(likely_start, LONGEST_GAP_DAYS));
            Some(listing(category, overlap.unwrap_or(likely_start), None))
        });
        let changes: Vec<_> = changes.collect();
        if !changes.is_empty() {
            return changes;
        }
        let mut start = self.window(want.days, now).from;
        if self.recent_listing(now).is_none() {
            start = start.min(days_before(day_of(now), LONGEST_SILENCE_DAYS));
        }
        let earlier = want.categories.iter().filter_map(|category| {
            let from = self.covered.get(category)?.from;
            (from > start).then(|| listing(category, start, Some(days_before(from, 1))))
        });
        earlier.collect()
    }

    pub fn add_want(&mut self, more: &Want) {
        let want = self.want.get_or_insert_with(|| more.clone());
        want.days = want.days.max(more.days);
        want.categories.extend(more.categories.iter().cloned());
        want.checked_since = want.checked_since.max(more.checked_since);
    }

    pub fn add_task(&mut self, task: &Task) {
        self.tasks.retain(|known| known.id != task.id);
        self.tasks.push(task.clone());
        self.tasks
            .drain(..self.tasks.len().saturating_sub(MAX_TASKS));
    }

    /// The pass whose next page is to be read. If there is none, the harvest is over.
    pub fn next_pass(&mut self, now: Timestamp) -> Option<Pass> {
        let want = self.want.as_ref()?;
        let is_resumable = |pass: &Pass| {
            want.categories.contains(&pass.listing.category)
                && day_of(pass.started_at) >= days_before(day_of(now), 1)
        };
        self.pass = self.pass.take().filter(is_resumable).or_else(|| {
            Some(Pass {
                listing: self.missing(want, now).into_iter().next()?,
                started_at: now,
                pages: 0,
                token: None,
            })
        });
        if self.pass.is_none() {
            let newest = self
                .newest_listing
                .map(|day| format!(" The newest listing is of {day}."));
            let records = std::mem::take(&mut self.records);
            self.setback = None;
            self.end(&Ok(format!(
                "Records read: {records}.{}",
                newest.unwrap_or_default()
            )));
        }
        self.pass.clone()
    }

    /// Once the page's papers are stored. It is ignored if another scheduler has moved on meanwhile.
    pub fn note_page(&mut self, pass: &Pass, read: &Read) {
        let Some(mut pass) = self.pass.take_if(|current| current == pass) else {
            return;
        };
        self.records += read.records;
        self.newest_listing = self.newest_listing.max(read.newest);
        if read.token.is_some() {
            pass.pages += 1;
            pass.token.clone_from(&read.token);
            self.pass = Some(pass);
            return;
        }
        let Listing {
            category,
            from,
            until,
        } = pass.listing;
        let fresh = Covered {
            from,
            checked_at: pass.started_at,
        };
        let covered = self.covered.entry(category).or_insert(fresh);
        if until.is_some() {
            covered.from = from;
        } else if from <= day_of(covered.checked_at) {
            (covered.from, covered.checked_at) = (covered.from.min(from), fresh.checked_at);
        } else {
            *covered = fresh;
        }
    }

    /// Nothing is tried again until someone asks. The rest doubles with each setback in a row, up to 32 times.
    pub fn note_setback(&mut self, reason: &str, rest: Duration, now: Timestamp) {
        let before = self.setback.as_ref().map_or(0, |setback| setback.in_a_row);
        self.setback = Some(Setback {
            reason: reason.into(),
            retry_at: now + rest * (1 << before.min(5)),
            in_a_row: before + 1,
        });
        self.pass.take_if(|pass| pass.token.is_none());
        self.end(&Err(reason.into()));
    }

    fn end(&mut self, outcome: &Result<String, String>) {
        self.want = None;
        for task in &mut self.tasks {
            task.outcome.get_or_insert_with(|| outcome.clone());
        }
    }

    pub fn progress(&self, now: Timestamp) -> String {
        let (Some(want), Some(pass)) = (&self.want, &self.pass) else {
            return "Harvesting from arXiv.".into();
        };
        format!(
            "Harvesting {} from arXiv since {}: page {}. Records read: {}. Categories to go: {}.",
            pass.listing.category,
            pass.listing.from,
            pass.pages + 1,
            self.records,
            self.missing(want, now).len().max(1)
        )
    }
}
