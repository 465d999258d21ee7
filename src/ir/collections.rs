//! Sets of ids, and lists for each id.

use std::marker::PhantomData;

use fixedbitset::FixedBitSet;
use index_vec::Idx;

use super::Ids;

const BITS: usize = usize::BITS as usize;

/// The places of the bits that are set in `word`, ascending.
#[inline]
pub fn set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(lowest)
    })
}

/// A set of ids below a bound, with a bit for each.
#[derive(Clone, Debug, Default)]
pub struct IdSet<I>(FixedBitSet, PhantomData<I>);

impl<I: Idx> IdSet<I> {
    /// An empty set for ids below `bound`.
    pub fn new(bound: usize) -> Self {
        Self(FixedBitSet::with_capacity(bound), PhantomData)
    }

    /// Adds `id`, and tells whether it is new.
    #[inline]
    pub fn insert(&mut self, id: I) -> bool {
        !self.0.put(id.index())
    }

    /// Whether it has `id`.
    #[inline]
    pub fn contains(&self, id: I) -> bool {
        self.0.contains(id.index())
    }

    /// How many ids it has.
    pub fn count(&self) -> usize {
        self.0.count_ones(..)
    }

    /// Adds the ids of `other`.
    pub fn add_all(&mut self, other: &Self) {
        self.0.union_with(&other.0);
    }

    /// Adds the place of each of `items` that is `wanted`, without a branch for each.
    #[inline]
    pub fn add_where<T>(&mut self, items: &[T], wanted: impl Fn(&T) -> bool) {
        for (word, items) in self.0.as_mut_slice().iter_mut().zip(items.chunks(BITS)) {
            *word |= items
                .iter()
                .rev()
                .fold(0, |bits, item| bits << 1 | usize::from(wanted(item)));
        }
    }

    /// Adds all the ids of `range`.
    pub fn add_range(&mut self, range: Ids<I>) {
        self.0.insert_range(range.start.index()..range.end.index());
    }

    /// Keeps only the ids that `other` has too.
    pub fn keep_only(&mut self, other: &Self) {
        self.0.intersect_with(&other.0);
    }

    /// Takes out the ids of `other`.
    pub fn remove_all(&mut self, other: &Self) {
        self.0.difference_with(&other.0);
    }

    /// Takes out `first` and all ids after it.
    pub fn remove_from(&mut self, first: I) {
        self.0.remove_range(first.index()..);
    }

    /// Its ids, ascending.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = I> {
        self.0.ones().map(I::from_usize)
    }

    /// Its lowest id in `range`.
    #[inline]
    pub fn first_in(&self, range: &Ids<I>) -> Option<I> {
        let (mut start, end) = (range.start.index(), range.end.index());
        while start < end {
            let word = self.0.as_slice()[start / BITS] >> (start % BITS);
            if word != 0 {
                let found = start + word.trailing_zeros() as usize;
                return (found < end).then(|| I::from_usize(found));
            }
            start += BITS - start % BITS;
        }
        None
    }

    /// Its highest id in `range`.
    #[inline]
    pub fn last_in(&self, range: &Ids<I>) -> Option<I> {
        let (start, mut end) = (range.start.index(), range.end.index());
        while start < end {
            let last = end - 1;
            let word = self.0.as_slice()[last / BITS] << (BITS - 1 - last % BITS);
            if word != 0 {
                let found = last - word.leading_zeros() as usize;
                return (found >= start).then(|| I::from_usize(found));
            }
            end = last - last % BITS;
        }
        None
    }

    /// Its ids in `range`, ascending.
    #[inline]
    pub fn within(&self, mut range: Ids<I>) -> impl Iterator<Item = I> {
        std::iter::from_fn(move || {
            let found = self.first_in(&range)?;
            range.start = I::from_usize(found.index() + 1);
            Some(found)
        })
    }
}

impl<I: Idx> Extend<I> for IdSet<I> {
    #[inline]
    fn extend<T: IntoIterator<Item = I>>(&mut self, ids: T) {
        ids.into_iter().for_each(|id| self.0.insert(id.index()));
    }
}

/// What a search has visited. Unlike an [`IdSet`], it is emptied at no cost.
#[derive(Default)]
pub struct Visited {
    stamps: Vec<u8>,
    now: u8,
}

impl Visited {
    /// Empties it, and makes room for numbers below `bound`.
    #[inline]
    pub fn reset(&mut self, bound: usize) {
        if self.stamps.len() != bound {
            self.stamps.resize(bound, 0);
        }
        self.now = self.now.checked_add(1).unwrap_or_else(|| {
            self.stamps.fill(0);
            1
        });
    }

    /// Adds `number`, and tells whether it is new.
    #[inline]
    pub fn insert(&mut self, number: usize) -> bool {
        std::mem::replace(&mut self.stamps[number], self.now) != self.now
    }

    /// Whether it has `number`.
    #[inline]
    pub fn contains(&self, number: usize) -> bool {
        self.stamps[number] == self.now
    }
}

/// A list for each id below a bound, all in one array.
#[derive(Debug)]
pub struct Lists<I, T> {
    starts: Vec<u32>,
    items: Vec<T>,
    key: PhantomData<I>,
}

impl<I: Idx, T: Copy + Default> Lists<I, T> {
    /// Groups `pairs` by their id, keeping their order.
    pub fn group(bound: usize, pairs: impl Iterator<Item = (I, T)> + Clone) -> Self {
        Self::with_keys(bound, pairs.clone().map(|(id, _)| id), pairs)
    }

    /// The same, where the ids of the pairs are quicker to list by themselves, in any order.
    #[inline]
    pub fn with_keys(
        bound: usize,
        keys: impl Iterator<Item = I>,
        pairs: impl Iterator<Item = (I, T)>,
    ) -> Self {
        let mut starts = vec![0; bound + 2];
        keys.for_each(|id| starts[id.index() + 2] += 1);
        let mut sum = 0;
        for start in &mut starts {
            sum += *start;
            *start = sum;
        }
        // Placing a list moves its start up to that of the next one.
        let mut items = vec![T::default(); sum as usize];
        let (next, places) = (&mut starts[1..], &mut items[..]);
        pairs.for_each(|(id, item)| {
            places[next[id.index()] as usize] = item;
            next[id.index()] += 1;
        });
        Self {
            starts,
            items,
            key: PhantomData,
        }
    }

    /// The list for `id`.
    #[inline]
    pub fn get(&self, id: I) -> &[T] {
        &self.items[self.starts[id.index()] as usize..self.starts[id.index() + 1] as usize]
    }

    /// The lists for `ids`, one after another.
    #[inline]
    pub fn of_all(&self, Ids { start, end }: Ids<I>) -> &[T] {
        &self.items[self.starts[start.index()] as usize..self.starts[end.index()] as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{InstId, ids};

    #[test]
    fn skipping_by_words_finds_what_a_scan_does() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..500 {
            let mut set = IdSet::new(200);
            set.extend((0..random.usize(..6)).map(|_| InstId::new(random.usize(..200))));
            let range = ids(InstId::new(random.usize(..=200))..InstId::new(random.usize(..=200)));
            let scanned: Vec<_> = range.clone().filter(|&at| set.contains(at)).collect();
            assert_eq!(set.last_in(&range), scanned.last().copied());
            assert_eq!(set.within(range).collect::<Vec<_>>(), scanned);
        }
    }
}
