//! What the live registers hold at one instruction.

use super::{
    Analysis, Source, ValueId,
    regset::{STACK_POINTER, slot},
};
use crate::isa::{File, Reg};

/// A general register that is live at some instruction.
#[derive(Clone, Copy, Debug)]
pub struct Held {
    /// The register.
    pub reg: Reg,
    /// The nearest instruction that may have written it.
    pub written: usize,
    /// The nearest that may read it.
    pub read: usize,
    /// Whether the innermost work loop round the place neither reads nor writes it.
    pub idle_in_loop: bool,
}

impl Analysis<'_> {
    /// What each live general register holds just before the instruction, ascending. The stack
    /// pointer is left out, and so is a register that nothing has written.
    pub fn held_at(&self, at: usize) -> Vec<Held> {
        let in_loop = self.work_loop_of(at);
        let inside = |other: &usize| in_loop.is_some_and(|id| self.in_loop(id, *other));
        let held = self.values_at(at).into_iter().filter_map(|value| {
            let definitions = self.values.definitions(value).into_iter();
            let writers: Vec<usize> = definitions.filter_map(|v| self.values.writer(v)).collect();
            let readers = self.values.readers(value);
            // In the loop and before the place if there is one, and then the closest; after it for
            // a reader.
            let written = writers
                .iter()
                .min_by_key(|&&w| (!inside(&w), w >= at, w.abs_diff(at)))?;
            let read = readers.iter().min_by_key(|&&r| (r < at, r.abs_diff(at)))?;
            Some(Held {
                reg: self.values.reg(value),
                written: *written,
                read: *read,
                idle_in_loop: in_loop.is_some() && !writers.iter().chain(&readers).any(inside),
            })
        });
        let mut held: Vec<Held> = held.collect();
        held.sort_by_key(|held| held.reg);
        held
    }

    /// The value in each live general register, found by going up the dominator tree.
    fn values_at(&self, at: usize) -> Vec<ValueId> {
        let mut wanted = self.live_at(at);
        wanted.remove(slot(STACK_POINTER));
        let mut found = Vec::new();
        let mut take = |value: ValueId| {
            let reg = self.values.reg(value);
            if reg.file == File::R && wanted.has(slot(reg)) {
                wanted.remove(slot(reg));
                found.push(value);
            }
        };
        let home = self.cfg.block_of(at);
        for block in std::iter::successors(Some(home), |&block| self.cfg.dominator(block)) {
            let range = self.cfg[block].range();
            let end = if block == home { at } else { range.end };
            for before in (range.start..end).rev() {
                // A guarded write's merges follow its values.
                let after = self.values.write_range(before).end..self.values.count() as u32;
                let merges = after.map(ValueId);
                let merges =
                    merges.take_while(|&v| self.values.source(v) == Source::Guarded(before));
                merges.chain(self.values.writes(before)).for_each(&mut take);
            }
            self.values.joins(block).for_each(&mut take);
        }
        found
    }
}
