//! How many registers are live at each instruction.
//!
//! nvdisasm takes every call to follow the calling convention, although ptxas gives a local callee
//! whatever registers suit it. [`Analysis::pressure`] counts as nvdisasm does, so that the two can
//! be compared; [`Analysis::demand`] counts what callees really use.

use std::borrow::Cow;

use super::{
    Analysis, BlockId, Callee, RegSet,
    liveness::Effect,
    numbering::GuardNames,
    regset::{STACK_POINTER, reg_of, slot, slots},
    scan::{Counts, Scan},
};
use crate::isa::{File, Reg, sym};

/// The registers that are live across each instruction, read by it or written by it.
#[derive(Debug, Default)]
pub struct Pressure {
    live: Vec<u8>,
    /// The most general registers.
    pub peak: u32,
    /// The first instruction with that many.
    pub peak_at: usize,
    /// The most uniform registers.
    pub peak_uniform: u32,
    /// The most predicates, uniform ones aside.
    pub peak_predicates: u32,
}

impl Pressure {
    /// The general registers at the instruction.
    #[inline]
    pub fn live(&self, at: usize) -> u32 {
        self.live[at].into()
    }
}

/// What calls and returns are taken to do, and the liveness that follows.
struct Model<'a> {
    live_in: Cow<'a, [RegSet]>,
    call: &'a dyn Fn(Callee) -> Effect,
    /// What a return reads.
    preserved: RegSet,
}

impl Analysis<'_> {
    /// The pressure as `nvdisasm -lrm count` has it.
    pub fn pressure(&self) -> &Pressure {
        let returns = |block: &super::Block| self.opcodes[block.last()] == sym::RET;
        self.pressure
            .get_or_init(|| {
                let differs = !self.cfg.calls.is_empty() || self.cfg.blocks.iter().any(returns);
                differs.then(|| self.measure_by_convention())
            })
            .as_ref()
            .unwrap_or_else(|| self.demand())
    }

    /// The pressure with each call charged the registers that its callee uses.
    pub fn demand(&self) -> &Pressure {
        (self.demand).get_or_init(|| self.with_callees(|model| self.measure(model)))
    }

    /// The registers behind [`demand`](Self::demand) that are live just before the instruction.
    pub(super) fn live_at(&self, at: usize) -> RegSet {
        self.with_callees(|model| {
            let (block, mut scan) = (self.cfg.block_of(at), Scan::new());
            let (mut live, touched) = self.start_scan(model, block, &mut scan);
            self.scan(model, block, at, &mut scan, |_, _| {});
            live = live - touched;
            touched
                .slots()
                .for_each(|slot| live.insert_if(slot, scan.is_live(slot)));
            live
        })
    }

    fn with_callees<T>(&self, work: impl FnOnce(&Model<'_>) -> T) -> T {
        work(&self.model(&|callee| self.liveness.effect(callee), RegSet::default()))
    }

    fn model<'m>(&'m self, call: &'m dyn Fn(Callee) -> Effect, preserved: RegSet) -> Model<'m> {
        Model {
            live_in: (self.liveness).assuming(self.code, &self.cfg, call, preserved),
            call,
            preserved,
        }
    }

    /// The general registers that the kernel has.
    fn allotted(&self) -> RegSet {
        let declared = self.metadata.registers.map(|count| count.min(255) as u8);
        RegSet::of(
            File::R,
            0..declared.unwrap_or_else(|| self.liveness.named.end(File::R)),
        )
    }

    /// What nvdisasm takes every call to do.
    fn convention(&self) -> Effect {
        let high = RegSet::of(File::R, (32..255).filter(|number| number % 8 < 4));
        let absent = RegSet::of(File::R, 0..255) - self.allotted();
        Effect {
            reads: RegSet::of(File::R, [0, STACK_POINTER.number]),
            writes: (Effect::by_convention().writes | high) - absent,
        }
    }

    /// The registers that the instruction reads and those that it writes, as
    /// [`pressure`](Self::pressure) counts them: for a call, also those of the convention.
    pub fn registers(&self, at: usize) -> [Vec<Reg>; 2] {
        let instruction = self.code.view(at).build();
        let call = self.cfg.call_at(at).map(|_| self.convention());
        let Effect { reads, writes } = call.unwrap_or_default();
        [(reads, instruction.reads()), (writes, instruction.writes())].map(|(set, spans)| {
            let named = spans.iter().flat_map(|span| span.regs());
            let mut all: Vec<Reg> = named.chain(set.slots().map(reg_of)).collect();
            all.sort_unstable();
            all.dedup();
            all
        })
    }

    fn measure_by_convention(&self) -> Pressure {
        let call = self.convention();
        let preserved = self.allotted() - call.writes;
        self.measure(&self.model(&|_| call, preserved))
    }

    fn measure(&self, model: &Model<'_>) -> Pressure {
        let mut live = vec![0; self.code.len()];
        let (mut peak_uniform, mut peak_predicates) = (0, 0);
        let mut scan = Scan::new();
        for block in self.cfg.block_ids() {
            self.start_scan(model, block, &mut scan);
            self.scan(
                model,
                block,
                self.cfg[block].first(),
                &mut scan,
                |at, counts| {
                    live[at] = counts.of(File::R).min(255) as u8;
                    peak_uniform = counts.of(File::UR).max(peak_uniform);
                    peak_predicates = counts.of(File::P).max(peak_predicates);
                },
            );
        }
        let peak = live.iter().copied().max().unwrap_or(0);
        Pressure {
            peak: peak.into(),
            peak_at: live.iter().position(|&count| count == peak).unwrap_or(0),
            peak_uniform,
            peak_predicates,
            live,
        }
    }

    /// Puts `scan` at the end of a block. Returns what is live there, and what the block touches.
    fn start_scan(&self, model: &Model<'_>, block: BlockId, scan: &mut Scan) -> (RegSet, RegSet) {
        let last = self.cfg[block].last();
        let successors = self.cfg.successors(block);
        let live_on_edge = |index: usize| {
            let next = successors.get(index);
            next.map_or_else(RegSet::default, |next| model.live_in[next.index()])
        };
        let mut live =
            (0..successors.len()).fold(RegSet::default(), |set, i| set | live_on_edge(i));
        if self.opcodes[last] == sym::RET {
            live |= model.preserved;
        }
        live.insert(slot(STACK_POINTER));
        let mut touched = self.liveness.touched(block);
        if let Some(call) = self.cfg.call_at(last).map(model.call) {
            touched |= call.reads | call.writes;
        }
        scan.start(live, touched);
        for (index, edge) in self.liveness.edges(block).iter().enumerate() {
            let only_here = (edge.written & live) - live_on_edge(1 - index);
            only_here
                .slots()
                .for_each(|slot| scan.need_only_under(slot, edge.guard));
        }
        (live, touched)
    }

    /// Goes backwards through a block as far as `first`, giving `visit` the counts at each instruction.
    #[inline]
    fn scan(
        &self,
        model: &Model<'_>,
        block: BlockId,
        first: usize,
        scan: &mut Scan,
        mut visit: impl FnMut(usize, Counts),
    ) {
        let (values, steps) = (&self.values, &self.digest.steps);
        let mut end = self.cfg[block].range().end;
        if let Some(call) = self.cfg.call_at(end - 1).map(model.call) {
            end -= 1;
            let operands = self.code[end].reads().iter().flat_map(|&span| slots(span));
            let reads = operands.chain(call.reads.slots());
            visit(
                end,
                scan.step(end, steps[end].guard, reads, call.writes.slots()),
            );
        }
        let rest = (first..end)
            .zip(&values.extents[first..end])
            .zip(&steps[first..end]);
        for ((at, extent), step) in rest.rev() {
            let reads = values.read_slots[extent.read_range()]
                .iter()
                .map(|&slot| slot.into());
            let results = &values.nodes[extent.first_write as usize..][..extent.writes.into()];
            let writes = results.iter().map(|node| node.slot.into());
            let counts = match step.guard {
                // Compiled apart, since most of the step falls away.
                GuardNames::ALWAYS => scan.step(at, GuardNames::ALWAYS, reads, writes),
                guard => scan.step(at, guard, reads, writes),
            };
            visit(at, counts);
        }
    }
}
