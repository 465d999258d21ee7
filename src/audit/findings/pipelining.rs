//! Loads whose latency nothing covers: those that wait for each other, and those that never overlap
//! the work on their tile.

use super::{
    Context, Finding,
    finding::{counted, others_like_it},
    gain::{has_gain, places},
    rule,
};
use crate::{
    analysis::{
        estimate::Fix,
        timing::{
            overlap::{self, Cause, Unpipelined},
            rounds::{self, Obstacle, Rounds},
        },
        warp::Behaviour,
    },
    evidence::{Confidence, Severity},
    ir::InstId,
};

/// The rounds of loads from which a sequence is reported.
const MANY_ROUNDS: usize = 3;
/// What such a load is taken to cost, given that other warps hide most of it.
const PENALTY: f32 = 4.0;

pub(super) fn raise(context: &Context<'_>, findings: &mut Vec<Finding>) {
    if let Some(behaviour) = &context.forecast.behaviour {
        findings.extend(exposed(context, behaviour));
        if let Some(mut lost) = unpipelined(context, behaviour) {
            rank_after_its_cause(context, &mut lost, findings);
            findings.push(lost);
        }
    }
}

/// `cp.async` cannot copy one or two bytes, so a finding on such loads is the one to fix first.
fn rank_after_its_cause(context: &Context<'_>, lost: &mut Finding, others: &[Finding]) {
    let access = |&offset| context.ir.code.class(InstId::of(offset)).access();
    let mut loads = lost.offsets.iter();
    let narrow = loads.find(|it| access(it).is_some_and(|it| it.bytes <= 2));
    let mut warnings = others.iter().filter(|it| it.severity == Severity::Warning);
    if let Some(cause) = narrow.and_then(|load| warnings.find(|it| it.offsets.contains(load))) {
        lost.cost = lost.cost.min(cause.cost * 0.99);
    }
}

/// How often an average warp runs these instructions in all.
fn runs(context: &Context<'_>, behaviour: &Behaviour, places: &[InstId]) -> f64 {
    places
        .iter()
        .map(|&at| behaviour.runs(context.ir.cfg.block_of(at)))
        .sum()
}

fn exposed(context: &Context<'_>, behaviour: &Behaviour) -> Option<Finding> {
    let sequences = rounds::sequences(context.ir, behaviour, MANY_ROUNDS);
    let weight = |it: &&Rounds| runs(context, behaviour, &it.late);
    let worst = sequences
        .iter()
        .rev()
        .max_by(|a, b| weight(a).total_cmp(&weight(b)))?;
    let (cause, advice) = match worst.obstacle? {
        Obstacle::GlobalStore => ("A global store between them may alias the next.", None),
        Obstacle::SharedStore => (
            "They are generic, so a store to shared memory between them may alias the next.",
            Some(
                "Load into temporaries first and store afterwards, or tell the compiler where the pointer leads with `__builtin_assume(__isGlobal(p))`.",
            ),
        ),
        Obstacle::Branch => (
            "A branch stands between them.",
            Some(
                "Load into temporaries first and use them afterwards. Guard each load alone, as in `v[i] = ok ? p[i] : 0`, so that it needs no branch.",
            ),
        ),
    };
    let place = match worst.in_loop {
        Some(id) => format!("In {}", context.heat.name(id)),
        None => format!("Outside loops, round {}", worst.late[0].offset()),
    };
    let message = format!(
        "{place}, {} wait for each other in {} rounds, although none needs another's result. {cause}{}",
        counted(worst.first + worst.late.len(), "load"),
        worst.count,
        others_like_it(sequences.len(), "sequence"),
    );
    let late = sequences
        .iter()
        .flat_map(|it| it.late.iter().copied())
        .collect();
    let mut finding = context.finding(
        rule::EXPOSED_LOAD_LATENCY,
        Confidence::Strong,
        late,
        PENALTY,
        message,
    );
    context.locate(&mut finding, &worst.late);
    finding.own_advice = advice.map(Into::into);
    let places = places(&finding);
    context.rate_for_any_grid(&mut finding, Fix::Overlap, &places);
    let is_plain = worst.in_loop.is_some() && worst.obstacle != Some(Obstacle::Branch);
    (is_plain || has_gain(&finding)).then_some(finding)
}

fn unpipelined(context: &Context<'_>, behaviour: &Behaviour) -> Option<Finding> {
    let loops = overlap::unpipelined(context.ir, behaviour);
    let weight = |it: &&Unpipelined| runs(context, behaviour, &it.loads);
    let worst = loops
        .iter()
        .rev()
        .max_by(|a, b| weight(a).total_cmp(&weight(b)))?;
    let work = if worst.feeds_mmas {
        "its MMAs"
    } else {
        "its reads of shared memory"
    };
    let is_on_every_trip = |&at: &InstId| context.ir.every_iteration(worst.id, at);
    let awaited = match worst.loads.len() {
        count @ 2.. if !worst.loads.iter().all(is_on_every_trip) => {
            format!("its loads first ({count} in the loop, of which a trip can skip some)")
        }
        count => format!("{} first", counted(count, "load")),
    };
    let (seen, advice) = match worst.cause {
        Cause::Awaited => (
            format!("no global load is in flight during {work}: the warp waits for {awaited}."),
            None,
        ),
        Cause::Drained(wait) => (
            format!("the cp.async wait at {} also takes the copies that were just started, so none is in flight during {work}.", wait.offset()),
            Some("With S buffers, start the copies of S - 1 tiles before the loop, commit one group for each tile, and wait with `cp.async.wait_group` S - 2 before the next copy starts, or S - 1 after it."),
        ),
        Cause::SingleStage => (
            "every TMA load completes on the same mbarrier, so there is a single stage: the next tile cannot be on its way while this one arrives.".to_owned(),
            Some("Use two or more buffers, each with its own mbarrier, and start the copies for later tiles before waiting for this one."),
        ),
    };
    let message = format!(
        "In {}, {seen}{}",
        context.heat.name(worst.id),
        others_like_it(loops.len(), "loop")
    );
    let loads = loops
        .iter()
        .flat_map(|it| it.loads.iter().copied())
        .collect();
    let mut finding = context.finding(
        rule::LOST_PIPELINING,
        Confidence::Strong,
        loads,
        PENALTY,
        message,
    );
    let named = match &worst.cause {
        Cause::Drained(wait) => std::slice::from_ref(wait),
        _ => &worst.loads,
    };
    context.locate(&mut finding, named);
    (finding.own_advice, finding.amount) = (advice.map(Into::into), loops.len() as u64);
    finding.severity = Severity::Note;
    let places = places(&finding);
    context.rate_for_any_grid(&mut finding, Fix::Overlap, &places);
    (worst.feeds_mmas || has_gain(&finding)).then_some(finding)
}
