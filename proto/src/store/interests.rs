//! What teams care about. A profile is kept beside its interest, so that a list need not read it.

use anyhow::Result;
use async_nats::jetstream;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use outrider_paper::{ArxivId, Taste};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::bucket::Bucket;
use crate::bad_input;

/// How many merged papers an interest remembers, and how many closed ones.
const MAX_DIRECTION: usize = 500;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Interest {
    pub id: Uuid,
    pub name: String,
    pub context: String,
    pub daily_count: u32,
    pub active: bool,
    pub created_at: Timestamp,
    /// The repository that it was made from.
    pub repo: Option<String>,
    /// That repository's profile, as JSON. Only `find` reads it.
    #[serde(skip)]
    pub profile: Option<String>,
    /// Papers whose Outrider PR was merged, newest first.
    pub merged: Vec<ArxivId>,
    /// Papers whose Outrider PR was closed without a merge, newest first.
    pub closed: Vec<ArxivId>,
}

impl Interest {
    pub const MAX_NAME_CHARS: usize = 150;

    pub fn taste(&self) -> Taste {
        Taste {
            context: self.context.clone(),
            merged: self.merged.clone(),
            closed: self.closed.clone(),
        }
    }

    /// A paper that was ever merged no longer counts as closed.
    fn follow(&mut self, merged: &[ArxivId], closed: &[ArxivId]) {
        self.merged = newest_first(merged.iter().chain(&self.merged), &[]);
        self.closed = newest_first(closed.iter().chain(&self.closed), &self.merged);
    }
}

fn newest_first<'a>(ids: impl Iterator<Item = &'a ArxivId>, except: &[ArxivId]) -> Vec<ArxivId> {
    let mut seen: std::collections::HashSet<_> = except.iter().cloned().collect();
    let fresh = ids.filter(|&id| seen.insert(id.clone()));
    fresh.take(MAX_DIRECTION).cloned().collect()
}

#[derive(Clone)]
pub struct Interests(Bucket);

fn key(id: Uuid) -> String {
    format!("interest.{id}")
}

fn profile_key(id: Uuid) -> String {
    format!("profile.{id}")
}

fn name_key(name: &str) -> String {
    format!(
        "name.n{}",
        BASE64_URL_SAFE_NO_PAD.encode(name.to_lowercase())
    )
}

impl Interests {
    pub(super) fn new(js: &jetstream::Context) -> Self {
        Self(Bucket::new(js, "outrider_interests"))
    }

    /// By its id, or by its name in any letter case.
    pub async fn find(&self, name_or_id: &str) -> Result<Option<Interest>> {
        let found: Option<Interest> = match (name_or_id.trim(), name_or_id.trim().parse()) {
            (_, Ok(id)) => self.0.get(&key(id)).await?,
            (name, _) if name.chars().count() > Interest::MAX_NAME_CHARS => None,
            (name, _) => self.named(self.0.get(&name_key(name)).await?, name).await?,
        };
        let Some(mut interest) = found else {
            return Ok(None);
        };
        interest.profile = self.0.get(&profile_key(interest.id)).await?;
        Ok(Some(interest))
    }

    /// A claim on a name counts only while its interest exists and has that name.
    async fn named(&self, claim: Option<Uuid>, name: &str) -> Result<Option<Interest>> {
        let Some(id) = claim else { return Ok(None) };
        let interest: Option<Interest> = self.0.get(&key(id)).await?;
        Ok(interest.filter(|interest| name_key(&interest.name) == name_key(name)))
    }

    /// A name that is taken is a `BadInput`.
    async fn claim(&self, id: Uuid, name: &str) -> Result<()> {
        let key = name_key(name);
        let seen = self.0.get(&key).await?;
        let is_free = self.named(seen, name).await?.is_none_or(|own| own.id == id);
        let take = |claim: &mut Option<Uuid>| {
            if is_free && *claim == seen {
                *claim = Some(id);
            }
            *claim == Some(id)
        };
        match self.0.update(&key, take).await? {
            true => Ok(()),
            false => Err(bad_input!(
                "There is already an interest named `{name}`. Choose another name, or change it with `outrider interests update`."
            ))?,
        }
    }

    /// In the order of their names.
    pub async fn list(&self) -> Result<Vec<Interest>> {
        let mut interests: Vec<Interest> = futures::stream::iter(self.0.keys("interest.*").await?)
            .map(|key| async move { self.0.get(&key).await })
            .buffered(32)
            .try_filter_map(|found| std::future::ready(Ok(found)))
            .try_collect()
            .await?;
        interests.sort_by_cached_key(|interest| interest.name.to_lowercase());
        Ok(interests)
    }

    pub async fn insert(&self, interest: &Interest) -> Result<()> {
        if let Some(profile) = &interest.profile {
            self.0.put(&profile_key(interest.id), profile).await?;
        }
        self.0.put(&key(interest.id), interest).await?;
        let claimed = self.claim(interest.id, &interest.name).await;
        if claimed.is_err() {
            self.delete(interest.id).await?;
        }
        claimed
    }

    /// Returns the interest as changed, unless it is gone. `change` runs again after a conflict.
    pub async fn update(
        &self,
        id: Uuid,
        change: impl Fn(&mut Interest),
    ) -> Result<Option<Interest>> {
        let change = |stored: &mut Option<Interest>| {
            stored.iter_mut().for_each(&change);
            stored.clone()
        };
        self.0.update(&key(id), change).await
    }

    pub async fn rename(&self, interest: &Interest, name: &str) -> Result<()> {
        self.update(interest.id, |stored| stored.name = name.into())
            .await?;
        let claimed = self.claim(interest.id, name).await;
        if claimed.is_err() {
            self.update(interest.id, |stored| stored.name.clone_from(&interest.name))
                .await?;
        }
        claimed
    }

    pub async fn delete(&self, id: Uuid) -> Result<()> {
        self.0.remove(&key(id)).await?;
        self.0.remove(&profile_key(id)).await
    }

    /// Adds to what is known of the interest's Outrider PRs. Each list is newest first.
    pub async fn note_direction(
        &self,
        id: Uuid,
        merged: &[ArxivId],
        closed: &[ArxivId],
    ) -> Result<()> {
        self.update(id, |interest| interest.follow(merged, closed))
            .await
            .map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(numbers: &[u8]) -> Vec<ArxivId> {
        let id = |number| format!("2501.{number:05}").parse().unwrap();
        numbers.iter().map(id).collect()
    }

    #[test]
    fn direction_keeps_what_it_knew_and_a_merge_outweighs_a_close() {
        let stored = r#"{"id": "67e55044-10b1-426f-9247-bb680e5fe0c8", "name": "a", "context": "b",
            "daily_count": 2, "active": true, "created_at": "2025-01-01T00:00:00Z",
            "merged": ["2501.00001"], "closed": ["2501.00002", "2501.00003"]}"#;
        let mut interest: Interest = serde_json::from_str(stored).unwrap();
        for _ in 0..2 {
            interest.follow(&ids(&[2]), &ids(&[4, 1]));
            assert_eq!(interest.merged, ids(&[2, 1]));
            assert_eq!(interest.closed, ids(&[4, 3]));
        }
    }
}
