//! Pairs what stood before a patch with what stands after it, by ever looser keys.

use std::{
    collections::{HashMap, VecDeque},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    mem::take,
};

pub fn fingerprint(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// The things before and after a patch: those that match, and the rest.
pub struct Pairing<T> {
    pub pairs: Vec<(T, T)>,
    pub removed: Vec<T>,
    pub added: Vec<T>,
}

impl<T> Pairing<T> {
    pub fn new([removed, added]: [Vec<T>; 2]) -> Self {
        Self { pairs: Vec::new(), removed, added }
    }

    /// Pairs those that are still single and have the same key, in their order.
    pub fn by<K: Hash + Eq>(mut self, key: impl Fn(&T) -> K) -> Self {
        let mut waiting = HashMap::<K, VecDeque<usize>>::new();
        for (index, new) in self.added.iter().enumerate() {
            waiting.entry(key(new)).or_default().push_back(index);
        }
        let mut added: Vec<_> = take(&mut self.added).into_iter().map(Some).collect();
        for old in take(&mut self.removed) {
            match waiting.get_mut(&key(&old)).and_then(|same| added[same.pop_front()?].take()) {
                Some(new) => self.pairs.push((old, new)),
                None => self.removed.push(old),
            }
        }
        self.added = added.into_iter().flatten().collect();
        self
    }

    /// Pairs each with the most alike that has a score. Only so many are tried, to stay linear.
    pub fn by_likeness(mut self, score: impl Fn(&T, &T) -> Option<usize>) -> Self {
        let mut added = VecDeque::from(take(&mut self.added));
        for old in take(&mut self.removed) {
            let scores = added.iter().take(64).enumerate().rev();
            let best = scores.filter_map(|(index, new)| Some((index, score(&old, new)?))).max_by_key(|s| s.1);
            match best.and_then(|(index, _)| added.remove(index)) {
                Some(new) => self.pairs.push((old, new)),
                None => self.removed.push(old),
            }
        }
        self.added = added.into();
        self
    }
}
