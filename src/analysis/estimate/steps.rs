//! What each instruction asks of the units, and what it waits for.

use index_vec::IndexVec;

use super::{
    Limit,
    legs::at_most_one,
    resources::{Rates, SCHEDULERS},
};
use crate::{
    analysis::{
        hardware::{Intervals, Latencies, WARP},
        timing::mma,
        warp::{self, Behaviour, SECTOR, TILE_SHARERS},
    },
    ir::{FormId, InstId, KernelIr, deps::scoreboard::Wait},
    isa::{
        Access, AsyncGroup, Class, Control, Direction, FormFacts, Latency, Memory, Mma, Operation,
        Pipe, sym,
    },
};

/// The bytes of one pass through the banks of shared memory or of L1.
const PASS_BYTES: f32 = 128.0;

/// How an instruction takes part in waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Plain,
    /// Its result comes from L1 or beyond: `long_scoreboard` in Nsight Compute's terms.
    Far,
    /// It joins a group of `cp.async` copies.
    Copy,
    CommitCopies,
    /// Waits until at most so many such groups are in flight.
    AwaitCopies(u8),
    /// A `wgmma`, and whether it closes its batch.
    AsyncMma(bool),
    AwaitMmas(u8),
    /// Announces a TMA copy to the mbarrier at this address.
    Expect(u32),
    AwaitMbarrier(u32),
    Barrier,
    Exit,
}

/// One instruction. Each figure of cycles is for one run of it by one warp.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub at: InstId,
    /// How often an average warp runs it in one trip.
    pub rate: f32,
    /// How often the warp does that the others wait for.
    pub path_rate: f32,
    pub part: Part,
    pub control: Control,
    pub issue: f32,
    /// Its pipe, or else shared memory or L1, and the cycles for which it holds that.
    pub unit: Limit,
    pub cycles: f32,
    /// The cycles of shared memory beside those: a copy's other side, or a `wgmma`'s operands.
    pub shared: f32,
    /// What it asks of the units that all multiprocessors share. [`Rates`] has their cycles.
    pub l2_bytes: f32,
    pub dram_bytes: f32,
    pub atomics: f32,
    /// From when the units have served it until its scoreboard is released.
    pub latency: f32,
}

impl Step {
    /// The cycles until the warp may take its next step.
    #[inline]
    pub fn delay(&self) -> f32 {
        self.path_rate * at_most_one(self.issue) * f32::from(self.control.stall.max(1))
    }

    /// Whether it does more than pass through one of the scheduler's pipes.
    #[inline]
    pub fn is_queued(&self) -> bool {
        self.unit >= Limit::Shared || self.part != Part::Plain || self.control.write.is_some()
    }
}

/// Makes the steps of one kernel. They hold for any grid.
pub(super) struct Costs<'a> {
    pub ir: &'a KernelIr,
    pub behaviour: &'a Behaviour,
    intervals: &'static Intervals,
    latencies: &'static Latencies,
    /// How many blocks are taken to ask for the tile of each TMA load.
    tile_sharers: f32,
    /// The part of the resident threads' stacks that does not fit in L1.
    local_misses: f32,
    /// For each form, what its steps have in common, and whether that is all.
    forms: IndexVec<FormId, (Step, bool)>,
}

impl<'a> Costs<'a> {
    pub fn new(
        ir: &'a KernelIr,
        behaviour: &'a Behaviour,
        rates: &Rates,
        local_misses: f32,
    ) -> Self {
        let mut this = Self {
            ir,
            behaviour,
            intervals: rates.intervals,
            latencies: rates.latencies,
            tile_sharers: if ir.code.has_mma() { TILE_SHARERS } else { 1.0 },
            local_misses,
            forms: IndexVec::new(),
        };
        let forms = ir.code.forms();
        this.forms =
            (forms.map(|(id, form)| this.of_form(form, ir.code.instances(id)[0]))).collect();
        this
    }

    /// The step of `at`, as far as its form decides it, and whether it does so in full.
    fn of_form(&self, form: &FormFacts, at: InstId) -> (Step, bool) {
        let (unit, cycles) = pipe(form, self.intervals);
        let mut step = Step {
            at,
            rate: 0.0,
            path_rate: 0.0,
            part: Part::Plain,
            control: Control::PLAIN,
            issue: 1.0,
            unit,
            cycles,
            shared: 0.0,
            l2_bytes: 0.0,
            dram_bytes: 0.0,
            atomics: 0.0,
            latency: self.latencies.short,
        };
        match form.class {
            Class::Memory(_) | Class::Sync | Class::Mma(Mma::TensorMemory) => return (step, false),
            Class::Mma(kind) => self.add_mma(&mut step, kind),
            Class::Barrier if !form.has(sym::ARV) && form.operation != Operation::Arrive => {
                step.part = Part::Barrier;
            }
            Class::Control if form.operation == Operation::Exit && !form.is_guarded() => {
                step.part = Part::Exit;
            }
            _ => {}
        }
        (step, true)
    }

    /// Adds the instruction's step to `steps`. `runs` is how often an average warp runs its block.
    #[inline]
    pub fn add_step<'s>(
        &self,
        steps: &'s mut Vec<Step>,
        at: InstId,
        runs: f64,
        [rate, path_rate]: [f32; 2],
    ) -> &'s Step {
        let code = &self.ir.code;
        let (of_form, is_complete) = &self.forms[code.form_id(at)];
        let step = steps.push_mut(*of_form);
        (step.at, step.rate, step.path_rate) = (at, rate, path_rate);
        step.control = code.control(at).unwrap_or(Control::PLAIN);
        if !is_complete {
            match code.class(at) {
                Class::Memory(access) => self.add_access(step, access, runs),
                Class::Mma(kind) => self.add_mma(step, kind),
                _ => self.add_wait(step, runs),
            }
        }
        step
    }

    fn add_access(&self, step: &mut Step, access: Access, runs: f64) {
        let (latencies, at) = (self.latencies, step.at);
        let bytes = f32::from(access.bytes) * WARP as f32;
        let passes = (bytes / PASS_BYTES).max(1.0);
        let [global, shared] =
            [Memory::Global, Memory::Shared].map(|it| self.behaviour.access(at, it));
        // A guard may keep every lane from it.
        let part = |it: &warp::Access| (it.runs / runs.max(f64::MIN_POSITIVE)).min(1.0) as f32;
        let conflicts = shared.map_or(0.0, |it| SCHEDULERS * it.cost * part(it));
        match (access.memory, global) {
            (Memory::Constant, _) if let Some(load) = self.behaviour.constant_load(at) => {
                (step.unit, step.cycles) = (Limit::Constant, SCHEDULERS * load.addresses);
            }
            (Memory::Constant | Memory::Tensor, _) => {}
            (_, Some(global)) => {
                let (traffic, part) = (global.traffic, part(global));
                let data = (global.ideal * SECTOR as f32 / PASS_BYTES).ceil();
                (step.unit, step.part) = (Limit::L1, Part::Far);
                step.cycles =
                    part * SCHEDULERS * data.max(global.lines / latencies.lines_per_cycle).max(1.0);
                step.l2_bytes = part * traffic.l2_bytes;
                step.dram_bytes = part * traffic.dram_bytes;
                step.latency = latencies.l1
                    + part * traffic.l1_misses * (latencies.l2 - latencies.l1)
                    + part * traffic.l2_misses * (latencies.dram - latencies.l2);
                match access.direction {
                    Direction::Copy => {
                        (step.part, step.shared) = (Part::Copy, conflicts);
                        // Its data passes the banks once, into shared memory.
                        step.cycles = (step.cycles - conflicts).max(0.0);
                    }
                    Direction::Atomic if global.is_one_address && global.is_judged => {
                        step.atomics = part * global.lanes;
                    }
                    _ => {}
                }
            }
            _ if shared.is_some() => step.cycles = conflicts,
            (Memory::Shared | Memory::Global, _) if self.ir.code.form(at).is_guarded() => {
                step.cycles = 0.0
            }
            (Memory::Shared, _) => step.cycles = SCHEDULERS * passes,
            _ => {
                (step.unit, step.part, step.cycles) = (Limit::L1, Part::Far, SCHEDULERS * passes);
                // L1 writes through, and a texture is taken to come from L2.
                let is_reload =
                    (access.memory, access.direction) == (Memory::Local, Direction::Load);
                let misses = if is_reload { self.local_misses } else { 1.0 };
                step.l2_bytes = misses * bytes;
                step.latency = latencies.l1 + misses * (latencies.l2 - latencies.l1);
            }
        }
    }

    fn add_mma(&self, step: &mut Step, kind: Mma) {
        let (ir, form) = (self.ir, self.ir.code.form(step.at));
        let cycles = mma::tensor_cycles(ir, step.at, self.intervals);
        (step.unit, step.cycles) = (Limit::Tensor, cycles.unwrap_or(0) as f32);
        if kind == Mma::Warpgroup {
            step.part = Part::AsyncMma(form.commits_wgmmas());
            step.shared =
                SCHEDULERS * mma::shared_operand_bytes(form).unwrap_or(0) as f32 / PASS_BYTES;
            step.latency = self.latencies.wgmma;
        }
    }

    fn add_wait(&self, step: &mut Step, runs: f64) {
        let (code, form, latencies) = (&self.ir.code, self.ir.code.form(step.at), self.latencies);
        let pending = || code.immediate(step.at).unwrap_or(0).clamp(0, 63) as u8;
        let signal = self.behaviour.signals.get(&step.at);
        match (form.operation, signal) {
            (Operation::Commit, _) if form.about.group == Some(AsyncGroup::Copy) => {
                step.part = Part::CommitCopies;
            }
            (Operation::WaitForCount, _) => {
                step.part = Part::AwaitCopies(pending());
                step.control.wait = Wait::at(code, step.at).drained;
            }
            (Operation::WarpgroupSync, _) if form.has(sym::DEPBAR) => {
                step.part = Part::AwaitMmas(pending())
            }
            (Operation::Mbarrier, Some(signal)) if form.has(sym::PHASECHK) => {
                step.part = Part::AwaitMbarrier(signal.address);
            }
            (Operation::Mbarrier, Some(signal)) if signal.bytes > 0.0 => {
                let bytes = (signal.bytes / runs.max(f64::MIN_POSITIVE)) as f32;
                step.part = Part::Expect(signal.address);
                step.shared = SCHEDULERS * bytes / PASS_BYTES;
                step.l2_bytes = bytes;
                step.dram_bytes = bytes / self.tile_sharers;
                step.latency = latencies.tma
                    + latencies.l2
                    + (latencies.dram - latencies.l2) / self.tile_sharers;
            }
            // A fence waits for the warp's stores to reach L2.
            _ if form.about.latency == Some(Latency::Variable)
                && (form.has(sym::GPU) || form.has(sym::SYS)) =>
            {
                step.control.stall = latencies.l2 as u8;
            }
            _ => {}
        }
    }
}

fn pipe(form: &FormFacts, intervals: &Intervals) -> (Limit, f32) {
    let (unit, cycles) = match (form.pipe, form.class) {
        // The scheduler takes whichever of two pipes is free.
        _ if form.about.second_pipe.is_some() => (Limit::Issue, 0),
        (Pipe::Fma, Class::Integer) if form.has(sym::WIDE) || form.has(sym::HI) => {
            (Limit::Fma, 2 * intervals.imad)
        }
        (Pipe::Fma, Class::Integer) => (Limit::Fma, intervals.imad),
        (Pipe::Fma, _) => (Limit::Fma, intervals.fp32),
        (Pipe::Half, _) => (Limit::Half, intervals.half),
        (Pipe::Fp64, _) => (Limit::Fp64, intervals.fp64),
        (Pipe::Alu, _) => (Limit::Alu, intervals.alu),
        (Pipe::Xu, _) => (Limit::Xu, intervals.xu),
        (Pipe::Lsu, _) => (Limit::Shared, SCHEDULERS as u32),
        _ => (Limit::Issue, 0),
    };
    (unit, cycles as f32)
}
