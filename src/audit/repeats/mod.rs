//! The audits of recent kernels, for those that an input holds more than once.
//!
//! A template that several source files instantiate is compiled into each one's cubin, and
//! different instantiations often give the same code. Those for FP16 and for BF16 often differ only
//! in one bit of each MMA and conversion.

#[cfg(test)]
mod tests;

use std::{
    collections::VecDeque,
    hash::Hasher,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use rustc_hash::{FxHashMap, FxHashSet};
use twox_hash::XxHash3_128;

use super::KernelAudit;

/// Audits of this many instructions are kept. They take up to about 160 MB.
const MOST_INSTRUCTIONS: usize = 6_000_000;
/// What an audit takes besides, as a number of instructions.
const OVERHEAD: usize = 256;

/// A 128-bit hash of everything that an audit depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint(u128);

/// The hasher behind a [`Fingerprint`].
pub struct Digest(XxHash3_128);

impl Hasher for Digest {
    fn write(&mut self, bytes: &[u8]) {
        self.0.write(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.finish_128() as u64
    }
}

impl Fingerprint {
    /// That of what `write` hashes.
    pub fn of(write: impl FnOnce(&mut Digest)) -> Self {
        let mut digest = Digest(XxHash3_128::new());
        write(&mut digest);
        Self(digest.0.finish_128())
    }
}

/// What one [`Auditor`](super::Auditor) has audited lately. Threads can share it.
#[derive(Default)]
pub struct Repeats(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    audits: FxHashMap<Fingerprint, Arc<KernelAudit>>,
    /// The oldest first.
    order: VecDeque<Fingerprint>,
    weight: usize,
    /// Those that some thread is working on.
    begun: FxHashSet<Fingerprint>,
}

/// What is known of a fingerprint.
pub(super) enum Known {
    Audit(Arc<KernelAudit>),
    /// Another thread is auditing a kernel that has it.
    Begun,
    /// Nothing. The caller is to audit its kernel, and then to [`finish`](Repeats::finish).
    New,
}

impl Repeats {
    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn begin(&self, fingerprint: Fingerprint) -> Known {
        let mut kept = self.kept();
        match kept.audits.get(&fingerprint).cloned() {
            Some(audit) => Known::Audit(audit),
            None if kept.begun.insert(fingerprint) => Known::New,
            None => Known::Begun,
        }
    }

    /// Keeps `audit`, if it can serve another kernel, and forgets the oldest if there are too many.
    pub(super) fn finish(&self, fingerprint: Fingerprint, audit: Option<&KernelAudit>) {
        let weight = |audit: &KernelAudit| audit.instructions + OVERHEAD;
        // Declared first, so that they are freed after the lock is given back.
        let (mut forgotten, copy) = (Vec::new(), audit.cloned().map(Arc::new));
        let mut kept = self.kept();
        kept.begun.remove(&fingerprint);
        if let Some(copy) = copy
            .as_ref()
            .filter(|_| !kept.audits.contains_key(&fingerprint))
        {
            kept.audits.insert(fingerprint, copy.clone());
            kept.order.push_back(fingerprint);
            kept.weight += weight(copy);
        }
        while kept.weight > MOST_INSTRUCTIONS
            && let Some(oldest) = kept.order.pop_front()
            && let Some(audit) = kept.audits.remove(&oldest)
        {
            kept.weight -= weight(&audit);
            forgotten.push(audit);
        }
    }
}
