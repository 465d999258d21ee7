//! The time of one work loop, or of all the code outside loops.

use super::{
    Limit,
    legs::Legs,
    path::{Blame, Path, Pause, Reason},
    resources::{Demand, Rates, SCHEDULERS, interval},
    steps::{Costs, Part, Step},
};
use crate::{
    ir::{BlockId, Callee, Ids, InstId, Lists, LoopId, LoopKind},
    isa::Class,
};

/// From this part of the time, the busiest unit is the limit. Below it, waits are.
const BUSY: f64 = 0.6;
/// The same if a warp waits for memory for this much of its own time.
const SATURATED: f64 = 0.75;
const WAITS_MUCH: f64 = 0.2;

/// The code of a work loop without the work loops inside it, or all code outside loops.
pub(super) struct Region {
    pub id: Option<LoopId>,
    /// The trips of an average warp.
    pub trips: f64,
    /// The part of a block's warps that make any.
    pub share: f64,
    pub steps: Vec<Step>,
    legs: Legs,
    /// The instructions of each block that has steps, with the position of its first. Ascending.
    blocks: Vec<(Ids<InstId>, usize)>,
    /// What one trip asks of the units. Beyond the multiprocessor it is in bytes and atomics.
    demand: Demand,
    /// If barriers keep the warps of a block in step: how many of them one scheduler has.
    in_step: Option<f64>,
    /// The most groups of asynchronous operations that a wait leaves in flight.
    depth: u8,
}

/// The steps that a fix has changed, each with its position. Ascending.
pub(super) type Changes = [(usize, Step)];

/// Adds so many `times` what the step asks of the units in one trip.
#[inline]
fn add_demand(demand: &mut Demand, step: &Step, times: f64) {
    let rate = times * f64::from(step.rate);
    demand[Limit::Issue] += rate * f64::from(step.issue);
    demand[step.unit] += rate * f64::from(step.cycles);
    if step.part != Part::Plain {
        demand[Limit::Shared] += rate * f64::from(step.shared);
        demand[Limit::L2] += rate * f64::from(step.l2_bytes);
        demand[Limit::Dram] += rate * f64::from(step.dram_bytes);
        demand[Limit::Atomic] += rate * f64::from(step.atomics);
    }
}

/// What a multiprocessor holds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Resident {
    pub blocks: f64,
    pub warps_per_block: f64,
}

impl Resident {
    /// The warps of one scheduler.
    pub fn per_scheduler(self) -> f64 {
        self.blocks * self.warps_per_block / f64::from(SCHEDULERS)
    }
}

/// One trip of a region.
#[derive(Clone)]
pub(super) struct Pace {
    pub demand: Demand,
    /// The cycles of a scheduler for each trip.
    pub cycles: f64,
    /// This and `pauses` are valid only from `pace::<Cause>`.
    pub limit: Limit,
    /// The cycles of a trip for a warp that meets no queue but that of the warps in step with it.
    pub alone: f64,
    pub pauses: Vec<Pause>,
}

impl Pace {
    /// A copy that is only good for adding up.
    pub fn without_pauses(&self) -> Self {
        Self {
            pauses: Vec::new(),
            ..*self
        }
    }
}

impl Region {
    /// `blocks` are its own, each after its predecessors.
    pub fn new(costs: &Costs<'_>, id: Option<LoopId>, blocks: &[BlockId]) -> Self {
        let (ir, behaviour) = (costs.ir, costs.behaviour);
        let start = id.map_or(BlockId::new(0), |id| ir.loops[id].header);
        let trips = behaviour.runs(start);
        let runners = || {
            behaviour
                .warps
                .iter()
                .filter(|it| it.runs[start] > 1e-3 * trips)
        };
        let has_barrier = |&block: &BlockId| {
            (ir.cfg[block].range()).any(|at| ir.code.class(at) == Class::Barrier)
        };
        let waits_for_all = behaviour.has_roles || blocks.iter().any(has_barrier);
        let mut steps = Vec::with_capacity(blocks.iter().map(|&it| ir.cfg[it].range().len()).sum());
        let (mut placed, mut demand, mut is_in_step, mut depth) =
            (Vec::new(), Demand::default(), false, 0);
        for &block in blocks {
            let runs = behaviour.runs(block);
            // No warp came to this loop, so each block counts once.
            let rate = if trips > 0.0 { runs / trips } else { 1.0 };
            let slowest = runners()
                .map(|it| it.runs[block] / it.runs[start])
                .fold(rate, f64::max);
            if rate > 1e-4 {
                let rates = [rate, if waits_for_all { slowest } else { rate }].map(|it| it as f32);
                placed.push((ir.cfg[block].range(), steps.len()));
                for at in ir.cfg[block].range() {
                    let step = costs.add_step(&mut steps, at, runs, rates);
                    add_demand(&mut demand, step, 1.0);
                    match step.part {
                        Part::Barrier | Part::AwaitMbarrier(_) => is_in_step = true,
                        Part::AwaitCopies(pending) | Part::AwaitMmas(pending) => {
                            depth = pending.max(depth)
                        }
                        _ => {}
                    }
                }
            }
        }
        placed.sort_unstable_by_key(|it| it.0.start);
        let share = Some(runners().map(|it| it.share).sum())
            .filter(|&it| it > 0.0)
            .unwrap_or(1.0);
        let per_scheduler = f64::from(behaviour.shape.warps()) / f64::from(SCHEDULERS);
        let in_step = is_in_step.then_some(share * per_scheduler);
        Self {
            id,
            trips,
            share,
            legs: Legs::new(&steps, in_step.unwrap_or(0.0).max(1.0) as f32),
            steps,
            blocks: placed,
            demand,
            in_step,
            depth,
        }
    }

    /// The position of the instruction's step, if it has one here.
    pub fn position_of(&self, at: InstId) -> Option<usize> {
        let (block, first) = self
            .blocks
            .get(self.blocks.partition_point(|it| it.0.end <= at))?;
        block.contains(at).then(|| first + block.start.distance(at))
    }

    pub fn pace<B: Blame>(&self, rates: &Rates, resident: Resident, changes: &Changes) -> Pace {
        let mut demand = self.demand;
        for (position, step) in changes {
            add_demand(&mut demand, &self.steps[*position], -1.0);
            add_demand(&mut demand, step, 1.0);
        }
        demand[Limit::Issue] /= f64::from(rates.latencies.issue_rate);
        demand[Limit::L2] *= f64::from(rates.l2_byte);
        demand[Limit::Dram] *= f64::from(rates.dram_byte);
        demand[Limit::Atomic] *= f64::from(rates.atomic);
        // Barriers make the warps of a block one customer of the units.
        let warps = self.share * resident.per_scheduler();
        let crowd = self.in_step.unwrap_or(warps.min(1.0));
        let mut path = Path::<B>::new(self.in_step.map_or(1.0 / SCHEDULERS, |it| it as f32), rates);
        let changes = self.legs.changed(&self.steps, changes);
        let mut trip = || path.trip(&self.legs.all, &changes);
        let alone = f64::from(match self.id {
            None => rates.latencies.launch + trip(),
            // The earlier trips fill the pipelines.
            Some(_) => (0..2 + self.depth.min(4)).fold(0.0, |_, _| trip()),
        });
        let cycles = interval(warps / crowd, crowd * demand.cycles(), alone) / crowd;
        let part_for = |reason: Reason| {
            let pauses = path.pauses.iter().filter(|it| it.reason == reason);
            f64::from(pauses.map(|it| it.cycles).sum::<f32>()) / alone
        };
        let least = if part_for(Reason::LongScoreboard) > WAITS_MUCH {
            SATURATED
        } else {
            BUSY
        };
        let limit = match demand.busiest() {
            (unit, busy) if busy >= least * cycles => unit,
            _ if part_for(Reason::Barrier) > 0.5 => Limit::Barrier,
            _ => Limit::Latency,
        };
        Pace {
            demand,
            cycles,
            limit,
            alone,
            pauses: path.pauses,
        }
    }
}

/// The code outside loops, then each work loop. A callee's code outside its own loops counts
/// where its busiest call is.
pub(super) fn all(costs: &Costs<'_>) -> Vec<Region> {
    let (ir, cfg) = (costs.ir, &costs.ir.cfg);
    let mut homes = vec![(0.0, None); cfg.functions.len()];
    for call in &cfg.calls {
        let (block, caller) = (cfg.block_of(call.at), cfg.function_of(call.at));
        let home = (
            costs.behaviour.runs(block),
            ir.work_loop_of(call.at).or(homes[caller.index()].1),
        );
        if let Callee::Local(callee) = call.callee
            && home.0 > homes[callee.index()].0
        {
            homes[callee.index()] = home;
        }
    }
    let outside = LoopId::new(ir.loops.ids().len());
    let placed = cfg.preorder().iter().filter_map(|&block| {
        let own = ir.loops.innermost_work(block);
        let usual = own.and_then(|id| ir.cold_block(ir.loops[id].header));
        let home = own
            .or(homes[cfg[block].function.index()].1)
            .unwrap_or(outside);
        (ir.cold_block(block) == usual).then_some((home, block))
    });
    let blocks = Lists::group(outside.index() + 1, placed);
    let loops = ir
        .loops
        .ids()
        .filter(|&id| ir.loops[id].kind == LoopKind::Work);
    let ids = std::iter::once(None).chain(loops.map(Some));
    ids.map(|id| Region::new(costs, id, blocks.get(id.unwrap_or(outside))))
        .collect()
}
