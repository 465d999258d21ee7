//! The first draft of [`Values`], made in address order as if nothing branched.
//!
//! Values are numbered as they are written. So a read is right if it names a value of its own
//! block, and [`ssa`](super::ssa) mends the others once the blocks are known.

use std::{cell::OnceCell, ops::Range};

use super::{
    ValueId, Values,
    expression::PlainCopy,
    regset::{FIRST_PREDICATE, SLOTS, slot, slots},
    values::{Extent, Kind, NONE, Node},
};
use crate::isa::{Guard, Span, View};

/// Names a guard together with the value that its predicate holds, so that equal names in one
/// block mean that two instructions run in the same threads. Complementary guards differ in the
/// lowest bit, which is set in the negated one.
#[derive(Default)]
pub(super) struct GuardNames {
    versions: [u32; SLOTS - FIRST_PREDICATE],
    last: u32,
}

impl GuardNames {
    /// The name of no guard.
    pub const ALWAYS: u32 = 0;
    /// The name of `@!PT`.
    pub const NEVER: u32 = 1;

    #[inline]
    fn name(&mut self, guard: Guard) -> u32 {
        if guard.predicate.is_constant() {
            return u32::from(guard.negated);
        }
        let version = &mut self.versions[slot(guard.predicate) % (SLOTS - FIRST_PREDICATE)];
        if *version == 0 {
            self.last += 2;
            *version = self.last;
        }
        *version | u32::from(guard.negated)
    }

    /// Notes that the register with this slot changes.
    #[inline]
    fn write(&mut self, slot: usize) {
        if let Some(version) = self.versions.get_mut(slot.wrapping_sub(FIRST_PREDICATE)) {
            *version = 0;
        }
    }
}

/// Registers are read this many at a time, and the excess is dropped: few operands are wider.
const RUN: usize = 4;

/// Each slot, to copy runs from.
static EVERY_SLOT: [u16; SLOTS + RUN] = {
    let (mut all, mut slot) = ([0; _], 0);
    while slot < all.len() {
        all[slot] = slot as u16;
        slot += 1;
    }
    all
};

pub(super) struct Numbering {
    pub values: Values,
    /// For each value, the oldest that it may be: itself, unless it is a merge. It lags behind
    /// the values until [`finish`](Self::finish).
    pub oldest: Vec<ValueId>,
    current: [ValueId; SLOTS + RUN],
    /// The last merge of each register, and the guard of its write.
    merged: [(ValueId, u32); SLOTS],
    guards: GuardNames,
}

impl Numbering {
    pub fn new(instructions: usize) -> Self {
        let capacity = SLOTS + 3 * instructions;
        let mut nodes = Vec::with_capacity(capacity);
        nodes.extend((0..SLOTS).map(|slot| Node::plain(slot, Kind::Entry, 0)));
        let current: [ValueId; SLOTS + RUN] = std::array::from_fn(|slot| ValueId(slot as u32));
        let mut oldest = Vec::with_capacity(capacity);
        oldest.extend(&current[..SLOTS]);
        Self {
            values: Values {
                nodes,
                inputs: Vec::with_capacity(instructions),
                reads: Vec::with_capacity(5 * instructions),
                read_slots: Vec::with_capacity(5 * instructions),
                extents: Vec::with_capacity(instructions),
                first_joins: Vec::new(),
                users: OnceCell::new(),
            },
            oldest,
            current,
            merged: [(ValueId(NONE), 0); SLOTS],
            guards: GuardNames::default(),
        }
    }

    /// Adds the next instruction, and returns the name of its guard.
    #[inline]
    pub fn push(&mut self, instruction: View<'_>) -> u32 {
        let at = self.values.extents.len();
        let (first_read, first_write) = (self.values.reads.len(), self.values.count());
        let guard = self.guards.name(instruction.guard());
        let mut extent = Extent {
            first_read: first_read as u32,
            first_write: first_write as u32,
            ..Extent::default()
        };
        if guard == GuardNames::ALWAYS {
            for span in instruction.reads() {
                let Range { start, end } = slots(span);
                self.read_run(start % SLOTS, end.saturating_sub(start));
            }
            for span in instruction.writes() {
                let slots = slots(span);
                for slot in slots.clone() {
                    self.current[slot % SLOTS] = ValueId(self.values.count() as u32);
                    self.values.nodes.push(Node::plain(slot, Kind::Written, at));
                }
                if slots.end > FIRST_PREDICATE {
                    slots.for_each(|slot| self.guards.write(slot));
                }
            }
            extent.writes = (self.values.count() - first_write) as u16;
        } else if guard != GuardNames::NEVER {
            extent.writes = self.push_guarded(at, instruction, guard);
            let first = instruction.like().reads().first();
            extent.reads_guard = first.is_some_and(|span| span.operand == Span::GUARD);
        }
        extent.reads = (self.values.reads.len() - first_read) as u16;
        self.values.extents.push(extent);
        guard
    }

    #[inline(always)]
    fn read_run(&mut self, first: usize, count: usize) {
        let Values {
            reads, read_slots, ..
        } = &mut self.values;
        if count > RUN {
            reads.extend_from_slice(&self.current[first..first + count]);
            return read_slots.extend_from_slice(&EVERY_SLOT[first..first + count]);
        }
        let end = reads.len() + count;
        reads.extend_from_slice(&self.current[first..first + RUN]);
        reads.truncate(end);
        read_slots.extend_from_slice(&EVERY_SLOT[first..first + RUN]);
        read_slots.truncate(end);
    }

    /// Brings `oldest` up to date.
    pub fn finish(&mut self) {
        let plain = self.oldest.len() as u32..self.values.count() as u32;
        self.oldest.extend(plain.map(ValueId));
    }

    /// A guarded write hides the old value from reads under the same guard, and two writes under
    /// complementary guards hide it from all. Returns how many registers are written.
    #[inline(never)]
    fn push_guarded(&mut self, at: usize, instruction: View<'_>, guard: u32) -> u16 {
        for slot in instruction.reads().flat_map(slots) {
            self.values.reads.push(self.under(slot, guard));
            self.values.read_slots.push(slot as u16);
        }
        let first = self.values.count();
        for slot in instruction.writes().flat_map(slots) {
            self.values
                .nodes
                .push(Node::plain(slot, Kind::WrittenIf, at));
        }
        self.finish();
        let end = self.values.count();
        for value in (first as u32..end as u32).map(ValueId) {
            let slot = self.values.slot(value);
            let otherwise = self.under(slot, guard ^ 1);
            let merge = self
                .values
                .add_merge(slot, Kind::Guarded, at, [value, otherwise]);
            self.oldest.push(self.oldest[otherwise.index()]);
            self.current[slot] = merge;
            self.merged[slot] = (merge, guard);
            self.guards.write(slot);
        }
        (end - first) as u16
    }

    /// Notes that the instruction which was added last only copies a register.
    #[inline]
    pub fn note_copy(&mut self, at: usize, copy: PlainCopy) {
        let values = &mut self.values;
        let results = values.writes(at).map(ValueId::index);
        let mut word = 0;
        for result in results {
            if usize::from(values.nodes[result].slot) >= FIRST_PREDICATE {
                continue;
            }
            let source = slot(copy.source) + word;
            let mut slots = values.read_slots(at).iter();
            if let Some(index) = slots.position(|&slot| usize::from(slot) == source) {
                values.nodes[result].link = values.extents[at].first_read + index as u32;
            }
            if !copy.every_word {
                break;
            }
            word += 1;
        }
    }

    /// What `slot` holds in the threads for which `guard` holds.
    #[inline]
    fn under(&self, slot: usize, guard: u32) -> ValueId {
        let (value, (merge, merged_under)) = (self.current[slot], self.merged[slot]);
        match merged_under ^ guard {
            side @ 0..=1 if value == merge => self.values.inputs(merge)[side as usize],
            _ => value,
        }
    }
}
