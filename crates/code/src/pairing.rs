//! Pairs things before a change with the same things after it.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

pub struct Pairing<T> {
    /// What has no partner so far.
    pub old: Vec<T>,
    pub new: Vec<T>,
    pub pairs: Vec<(T, T)>,
}

impl<T: Copy> Pairing<T> {
    pub fn new(old: Vec<T>, new: Vec<T>) -> Self {
        Self {
            old,
            new,
            pairs: Vec::new(),
        }
    }

    /// Pairs, in their order, the things that are left and have the same key.
    pub fn by<K: Hash + Eq>(&mut self, key: impl Fn(T) -> Option<K>) {
        let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (index, key) in self
            .old
            .iter()
            .enumerate()
            .filter_map(|(index, old)| Some((index, key(*old)?)))
        {
            waiting.entry(key).or_default().push_back(index);
        }
        let mut old: Vec<_> = self.old.drain(..).map(Some).collect();
        self.new.retain(|new| {
            let partner = key(*new).and_then(|key| old[waiting.get_mut(&key)?.pop_front()?].take());
            self.pairs.extend(partner.map(|partner| (partner, *new)));
            partner.is_none()
        });
        self.old = old.into_iter().flatten().collect();
    }
}
