//! Which kernel of the old side is which of the new.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::{Record, dataflow::digest};
use crate::target::Target;

/// Indices into the two sides' kernels.
#[derive(Clone, Copy, Debug)]
pub struct Pair {
    pub old: Option<usize>,
    pub new: Option<usize>,
}

/// What must agree beside the name.
type Pass = fn(&Record) -> (Target, u64);

/// From the strictest to the loosest. A name is not unique even
/// for one target, and a dump may lack a target's suffix.
const PASSES: [Pass; 7] = [
    |it| (it.target, digest((it.code, it.context, it.file))),
    |it| (it.target, digest((it.code, it.context))),
    |it| (it.target, digest((it.code, it.file))),
    |record| (record.target, record.code),
    |record| (record.target, record.file),
    |record| (record.target, 0),
    |record| (Target::plain(record.target.sm), 0),
];

/// The new side's kernels in order, then those that only the old side has.
pub fn pair(old: &[Record], new: &[Record]) -> Vec<Pair> {
    let (mut partners, mut taken) = (vec![None; new.len()], vec![false; old.len()]);
    for pass in PASSES {
        let key = |record: &Record| (record.identity, pass(record));
        let mut waiting = FxHashMap::<_, VecDeque<usize>>::default();
        for (index, record) in old.iter().enumerate().filter(|&(index, _)| !taken[index]) {
            waiting.entry(key(record)).or_default().push_back(index);
        }
        for (record, partner) in new.iter().zip(&mut partners).filter(|it| it.1.is_none()) {
            *partner = waiting.get_mut(&key(record)).and_then(VecDeque::pop_front);
            partner.inspect(|&index| taken[index] = true);
        }
    }
    let kept = partners
        .into_iter()
        .enumerate()
        .map(|(new, old)| (old, Some(new)));
    let removed = (0..old.len())
        .filter(|&old| !taken[old])
        .map(|old| (Some(old), None));
    kept.chain(removed)
        .map(|(old, new)| Pair { old, new })
        .collect()
}
