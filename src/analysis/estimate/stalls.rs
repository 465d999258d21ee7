//! Where the warps will spend their time, and what weighs most on the limit.

use rustc_hash::FxHashMap;

use super::{
    Culprit, Limit, Stall, Timing,
    path::Reason,
    region::{Pace, Region},
    resources::Rates,
    steps::{Part, Step},
};
use crate::{
    analysis::{
        nouns::noun,
        warp::{Behaviour, SECTOR},
    },
    ir::{InstId, KernelIr, own_line},
    isa::{Class, Memory, Mma, Operation, sym},
};

/// How many instructions are given.
const WORST: usize = 5;
/// The part of a unit's work from which the accesses that waste it are its culprit.
const STANDS_OUT: f32 = 0.2;

/// How many instructions after an mbarrier's test its answer is sought.
const FURTHEST_WAITER: usize = 64;

/// The time that warps spend at one instruction.
#[derive(Clone, Copy)]
struct Spent {
    cycles: f64,
    /// Its largest part.
    most: (f64, Reason, Option<InstId>),
}

/// Each wait of one trip: the instruction, why, the cycles, and what it is for.
fn waits(
    ir: &KernelIr,
    rates: &Rates,
    (region, pace): (&Region, &Pace),
    lasts: f64,
) -> Vec<(InstId, Reason, f64, Option<InstId>)> {
    let steps = &region.steps[..];
    let sampled_at = |position: usize, reason: Reason| {
        let at = steps[position.min(steps.len() - 1)].at;
        // A warp runs on from a barrier to its next access or branch.
        let stops = |it: &&Step| {
            matches!(ir.code.class(it.at), Class::Memory(access) if access.memory != Memory::Constant)
                || matches!(
                    ir.code.class(it.at),
                    Class::Barrier | Class::Bulk(_) | Class::Mma(Mma::Warpgroup)
                )
                || matches!(
                    ir.code.operation(it.at),
                    Operation::Mbarrier | Operation::WarpgroupSync
                )
                || ir.code.operation(it.at).jumps()
        };
        let defers = reason == Reason::Barrier && ir.code.form(at).has(sym::DEFER_BLOCKING);
        let mut after = steps.iter().skip(position + 1);
        match reason {
            Reason::Barrier if defers => after.find(stops).map_or(at, |it| it.at),
            Reason::Barrier => after.next().map_or(at, |it| it.at),
            _ => at,
        }
    };
    let pauses = pace.pauses.iter();
    let mut waits: Vec<_> = (pauses.map(|it| {
        (
            sampled_at(it.step, it.reason),
            it.reason,
            f64::from(it.cycles),
            it.awaited,
        )
    }))
    .collect();

    // The rest of a trip is spent in the queue of the busiest unit.
    let (unit, queueing) = (pace.demand.busiest().0, (lasts - pace.alone).max(0.0));
    let stretches = |reason: Reason| match unit {
        Limit::Shared => matches!(
            reason,
            Reason::ShortScoreboard | Reason::MioThrottle | Reason::Barrier
        ),
        Limit::L1 => matches!(reason, Reason::LongScoreboard | Reason::LgThrottle),
        Limit::L2 | Limit::Dram | Limit::Atomic => {
            matches!(reason, Reason::LongScoreboard | Reason::Drain)
        }
        _ => matches!(reason, Reason::Barrier | Reason::Gmma),
    };
    let stretched: f64 = waits
        .iter()
        .filter(|it| stretches(it.1))
        .map(|it| it.2)
        .sum();
    let at_results = match unit {
        _ if stretched == 0.0 => 0.0,
        Limit::L2 | Limit::Dram | Limit::Atomic => queueing,
        _ => queueing / 2.0,
    };
    for wait in waits.iter_mut().filter(|it| stretches(it.1)) {
        wait.2 *= 1.0 + at_results / stretched;
    }
    let throttle = match unit {
        Limit::Shared => Reason::MioThrottle,
        Limit::L1 | Limit::L2 | Limit::Dram | Limit::Atomic => Reason::LgThrottle,
        _ => Reason::MathPipeThrottle,
    };
    let per_cycle = (queueing - at_results) / pace.demand[unit].max(f64::MIN_POSITIVE);
    // Only the longest of the many small waits can be among the worst.
    let least = lasts / 200.0;
    for (step, next) in steps.iter().zip(steps.iter().skip(1)) {
        let throttled = per_cycle * f64::from(step.rate * share_of(step, unit, rates));
        let fixed = f64::from(step.path_rate * f32::from(step.control.stall));
        if throttled > least {
            waits.push((step.at, throttle, throttled, None));
        }
        if fixed > least {
            waits.push((next.at, Reason::Wait, fixed, None));
        }
    }
    waits
}

/// The cycles for which one run of the step holds `unit`.
#[inline]
fn share_of(step: &Step, unit: Limit, rates: &Rates) -> f32 {
    let own = if step.unit == unit { step.cycles } else { 0.0 };
    own + match unit {
        Limit::Issue => step.issue,
        Limit::Shared => step.shared,
        Limit::L2 => rates.l2_byte * step.l2_bytes,
        Limit::Dram => rates.dram_byte * step.dram_bytes,
        Limit::Atomic => rates.atomic * step.atomics,
        _ => 0.0,
    }
}

/// The instructions at which warps spend most time, the worst first.
pub(super) fn worst(ir: &KernelIr, timing: &Timing) -> Vec<Stall> {
    let (mut spent, mut all) = (FxHashMap::<InstId, Spent>::default(), 0.0);
    for (index, (region, pace)) in timing.regions.iter().zip(&timing.paces).enumerate() {
        let lasts = |cycles: f64| cycles * region.share * timing.resident.per_scheduler();
        let (own, held_up) = (lasts(pace.cycles), lasts(timing.total.cycles[index]));
        all += region.trips * held_up;
        if region.steps.is_empty() || region.trips * held_up < 1e-3 * all {
            continue;
        }
        let mut waits = waits(ir, &timing.rates, (region, pace), own);
        // A role that is faster than the slowest waits for that at its mbarriers.
        let mbarriers = region
            .steps
            .iter()
            .enumerate()
            .take_while(|_| held_up > own)
            .filter(|it| matches!(it.1.part, Part::AwaitMbarrier(_)));
        let count = mbarriers.clone().count() as f64;
        for (position, step) in mbarriers {
            let board = step.control.write.map_or(0, |it| 1 << it);
            let waiter = region.steps[position..]
                .iter()
                .skip(1)
                .take(FURTHEST_WAITER)
                .find(|it| it.control.wait & board != 0);
            waits.push((
                waiter.unwrap_or(step).at,
                Reason::LongScoreboard,
                (held_up - own) / count,
                Some(step.at),
            ));
        }
        spent.reserve(waits.len());
        for (at, reason, cycles, awaited) in waits {
            let most = (region.trips * cycles, reason, awaited);
            let sum = spent.entry(at).or_insert(Spent { cycles: 0.0, most });
            sum.cycles += most.0;
            sum.most = if most.0 > sum.most.0 { most } else { sum.most };
        }
    }
    let mut spent: Vec<_> = spent.into_iter().collect();
    let worst_first = |a: &(InstId, Spent), b: &(InstId, Spent)| {
        b.1.cycles.total_cmp(&a.1.cycles).then(a.0.cmp(&b.0))
    };
    if spent.len() > WORST {
        spent.select_nth_unstable_by(WORST, worst_first);
        spent.truncate(WORST);
    }
    spent.sort_by(worst_first);
    let stall = |(at, it): (InstId, Spent)| Stall {
        offset: at.offset(),
        reason: it.most.1.name(),
        share: super::rounded((it.cycles / all).min(1.0), 3),
        awaited: it.most.2.map(InstId::offset),
    };
    spent
        .into_iter()
        .map(stall)
        .filter(|it| it.share > 0.0)
        .collect()
}

/// What weighs most on `limit` in the region.
pub(super) fn culprit(
    ir: &KernelIr,
    behaviour: &Behaviour,
    rates: &Rates,
    (region, pace): (&Region, &Pace),
    limit: Limit,
) -> Option<Culprit> {
    let (at, text) = match limit {
        Limit::Latency | Limit::Barrier => {
            let awaited = pace
                .pauses
                .iter()
                .filter_map(|it| Some((it.awaited?, it.cycles)));
            let (at, _) = awaited.reduce(|a, b| if b.1 > a.1 { b } else { a })?;
            let what = match ir.code.operation(at) {
                Operation::Mbarrier => "mbarrier",
                _ => noun(ir, at),
            };
            (at, format!("waiting for the {what}"))
        }
        Limit::Constant => (
            region.steps.iter().find(|it| it.unit == limit)?.at,
            "an index that differs by lane".into(),
        ),
        Limit::Atomic => (
            region.steps.iter().find(|it| it.atomics > 0.0)?.at,
            "all on one address".into(),
        ),
        Limit::Shared | Limit::L1 | Limit::L2 | Limit::Dram => {
            let memory = if limit == Limit::Shared {
                Memory::Shared
            } else {
                Memory::Global
            };
            let wasteful = region.steps.iter().filter_map(|step| {
                let access = behaviour
                    .access(step.at, memory)
                    .filter(|it| it.is_wasteful() && !it.is_broadcast)?;
                let needed = access.ideal * SECTOR as f32;
                let factor = match limit {
                    Limit::L2 => access.traffic.l2_bytes / needed,
                    Limit::Dram => access.traffic.dram_bytes / needed,
                    _ => access.factor(),
                };
                Some((
                    access,
                    step.rate * share_of(step, limit, rates) * (1.0 - 1.0 / factor.max(1.0)),
                ))
            });
            let waste: f32 = wasteful.clone().map(|it| it.1).sum();
            let (access, _) = wasteful.reduce(|a, b| if b.1 > a.1 { b } else { a })?;
            (waste >= STANDS_OUT * pace.demand[limit] as f32).then_some(())?;
            let text = match (memory, access.factors) {
                (Memory::Shared, [least, most]) if least == most => format!("{most}-way conflict"),
                (Memory::Shared, [_, most]) => format!("up to {most}-way conflict"),
                _ => format!("{:.0} times the sectors needed", access.factor()),
            };
            (access.at, text)
        }
        _ => return None,
    };
    Some(Culprit {
        text,
        offset: at.offset(),
        source: own_line(ir.source_lines(at)).cloned(),
    })
}
