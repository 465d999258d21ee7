//! What a fix would do to the code, so that it can be estimated again.

use super::{Limit, region::Region, resources::SCHEDULERS, steps::Step};
use crate::{
    analysis::warp::{Behaviour, SECTOR},
    ir::{InstId, KernelIr},
    isa::{Direction, Memory},
};

/// The bytes that a thread can move with one instruction.
const WIDEST: f32 = 16.0;

/// What becomes of some instructions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fix {
    /// They go.
    Remove,
    /// They are merged into accesses of 16 bytes, and their address arithmetic shrinks with them.
    Widen,
    /// Their results are there when they are needed.
    Overlap,
    /// Their lanes take neighbouring elements in this memory.
    Arrange(Memory),
    /// They run this part as often.
    Thin(f32),
}

impl Fix {
    /// The region's steps at `places` with the fix made, each with its position. Ascending.
    pub(super) fn made_in(
        self,
        (ir, behaviour): (&KernelIr, &Behaviour),
        region: &Region,
        places: &[InstId],
    ) -> Vec<(usize, Step)> {
        let mut positions = Vec::from_iter(places.iter().filter_map(|&at| region.position_of(at)));
        positions.sort_unstable();
        positions.dedup();
        let accesses = places.iter().filter_map(|&at| ir.code.class(at).access());
        let narrowest = (self == Self::Widen).then(|| accesses.map(|it| it.bytes).min());
        let widening = (narrowest.flatten()).map_or(1.0, |bytes| f32::from(bytes) / WIDEST);
        let mut changes = Vec::from_iter(positions.into_iter().map(|it| (it, region.steps[it])));
        (changes.iter_mut()).for_each(|it| self.change(ir, behaviour, widening, &mut it.1));
        changes
    }

    fn change(self, ir: &KernelIr, behaviour: &Behaviour, widening: f32, step: &mut Step) {
        match self {
            Self::Remove => {
                (step.rate, step.issue, step.latency) = (0.0, 0.0, 0.0);
                (step.control.read, step.control.write) = (None, None);
            }
            Self::Thin(part) => {
                step.rate *= part;
                step.control.stall = (f32::from(step.control.stall) * part).round() as u8;
            }
            Self::Overlap => step.latency = 0.0,
            Self::Widen => match ir.code.class(step.at).access() {
                Some(access) => {
                    let part = f32::from(access.bytes) / WIDEST;
                    // The pieces of one thread no longer touch their sectors one by one.
                    let global = behaviour.access(step.at, Memory::Global);
                    if global.is_some_and(|it| {
                        it.is_wasteful() && it.traffic.is_filled && it.factor() * part <= 1.0
                    }) {
                        arrange(ir, behaviour, step);
                    }
                    step.issue *= part;
                    // The data still has to pass the banks, four sectors at a time.
                    let data = behaviour
                        .access(step.at, Memory::Global)
                        .map_or(0.0, |it| it.ideal);
                    step.cycles =
                        (step.cycles * part).max(step.cycles.min(SCHEDULERS * data / 4.0));
                }
                None => (step.issue, step.cycles) = (step.issue * widening, step.cycles * widening),
            },
            Self::Arrange(Memory::Shared) => {
                let factor = behaviour
                    .access(step.at, Memory::Shared)
                    .map_or(1.0, |it| it.factor());
                match step.unit {
                    Limit::Shared => step.cycles /= factor,
                    // The copy still looks up each line, which its wavefronts no longer hide.
                    _ => {
                        let lines = behaviour
                            .access(step.at, Memory::Global)
                            .map_or(0.0, |it| it.lines);
                        let before = step.shared + step.cycles;
                        step.shared /= factor;
                        step.cycles =
                            (before.min(SCHEDULERS * lines) - step.shared).max(step.cycles);
                    }
                }
            }
            Self::Arrange(Memory::Constant) => step.cycles = SCHEDULERS,
            Self::Arrange(_) => arrange(ir, behaviour, step),
        }
    }
}

/// Lets a global access touch no more sectors than it needs.
fn arrange(ir: &KernelIr, behaviour: &Behaviour, step: &mut Step) {
    let Some(access) = behaviour
        .access(step.at, Memory::Global)
        .filter(|it| !it.is_broadcast)
    else {
        return;
    };
    let needed = access.ideal * SECTOR as f32;
    step.cycles = step.cycles.min(SCHEDULERS * (needed / 128.0).ceil());
    step.l2_bytes *= (needed / access.traffic.l2_bytes).min(1.0);
    let is_load = ir
        .code
        .class(step.at)
        .access()
        .is_some_and(|it| it.direction == Direction::Load);
    if !(is_load && access.traffic.is_filled) {
        step.dram_bytes *= (needed / access.traffic.dram_bytes).min(1.0);
    }
}
