//! Blocks that seldom or never run.

use serde::Serialize;

use super::{Analysis, BlockId, Callee, Class, Function, LoopKind, Source};
use crate::isa::{FloatFormat, Instruction, Value, sym};

/// Why a block seldom or never runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cold {
    /// Every path from it ends in a trap.
    Trap,
    /// It is the compiler's fallback for a warp that has diverged.
    Divergent,
    /// It tries again after a wait that failed.
    Retry,
    /// It is a maths routine's path for unusual operands.
    SlowPath,
    /// No path leads to it.
    Unreachable,
}

/// Above this magnitude, `sinf`, `cosf` and `tanf` reduce their argument the long way.
const TRIG_LIMIT: f32 = 105_615.0;

/// The most instructions that set up the operands of a retry loop.
const MAX_LEAD_IN: usize = 6;

/// A block is hot if a path of likely edges leads to it from the kernel's start.
pub(super) fn find(analysis: &Analysis<'_>) -> Vec<Option<Cold>> {
    let cfg = &analysis.cfg;
    let mut cold = vec![Some(Cold::Unreachable); cfg.blocks.len()];
    if cold.is_empty() {
        return cold;
    }
    let doomed = doomed(analysis);
    let slow: Vec<bool> = cfg.functions.iter().map(is_slow_path).collect();
    let mut seen = vec![false; cold.len()];
    let mut likely = vec![(BlockId(0), None)];
    let mut unlikely = Vec::new();
    // A callee that nothing here calls is reached through a pointer.
    let mut uncalled = (cfg.functions.iter()).map(|f| (cfg.block_of(f.range.start), None));
    while let Some((block, why)) = (likely.pop())
        .or_else(|| unlikely.pop())
        .or_else(|| uncalled.next())
    {
        if std::mem::replace(&mut seen[block.index()], true) {
            continue;
        }
        cold[block.index()] = why;
        let called = match cfg.call_at(cfg[block].last()) {
            Some(Callee::Local(function)) => Some(function),
            _ => None,
        };
        let into_callee = called.map(|function| {
            let entry = cfg.block_of(cfg.functions[function].range.start);
            (entry, slow[function].then_some(Cold::SlowPath))
        });
        let rare = rare_edge(analysis, block, &slow);
        let onward = cfg.successors(block).iter().map(|&next| {
            let trap = (doomed[next.index()] && !doomed[block.index()]).then_some(Cold::Trap);
            let rare = rare.filter(|&(to, _)| to == next).map(|(_, why)| why);
            (next, trap.or(rare))
        });
        for (next, reason) in onward.chain(into_callee) {
            match why.or(reason) {
                None => likely.push((next, None)),
                reason => unlikely.push((next, reason)),
            }
        }
    }
    cold
}

fn is_slow_path(function: &Function) -> bool {
    function.name.as_deref().is_some_and(|name| {
        let own = name.rsplit('$').next().unwrap_or(name);
        own.starts_with("__") && (own.contains("slowpath") || own.contains("mediumpath"))
    })
}

/// The blocks from which every path ends in a trap.
fn doomed(analysis: &Analysis<'_>) -> Vec<bool> {
    let cfg = &analysis.cfg;
    let traps = |block: BlockId| {
        let last = cfg[block].last();
        analysis.opcodes[last] == sym::BPT && analysis.code.like(last).guard().always()
    };
    let calls_trap = |block: BlockId| match cfg.call_at(cfg[block].last()) {
        Some(Callee::Local(function)) => {
            analysis.code.like(cfg[block].last()).guard().always()
                && traps(cfg.block_of(cfg.functions[function].range.start))
        }
        _ => false,
    };
    let mut stack: Vec<BlockId> = (cfg.block_ids())
        .filter(|&block| traps(block) || calls_trap(block))
        .collect();
    let mut doomed = vec![false; cfg.blocks.len()];
    let mut doomed_successors = vec![0; cfg.blocks.len()];
    while let Some(block) = stack.pop() {
        if std::mem::replace(&mut doomed[block.index()], true) {
            continue;
        }
        for &before in cfg.predecessors(block) {
            doomed_successors[before.index()] += 1;
            let leaves = matches!(analysis.opcodes[cfg[before].last()], sym::EXIT | sym::RET);
            if !leaves && doomed_successors[before.index()] == cfg.successors(before).len() {
                stack.push(before);
            }
        }
    }
    doomed
}

/// The side of a block's two-way branch that is seldom taken. `slow` tells the slow paths among the functions.
fn rare_edge(analysis: &Analysis<'_>, block: BlockId, slow: &[bool]) -> Option<(BlockId, Cold)> {
    let cfg = &analysis.cfg;
    let &[onward, taken] = cfg.successors(block) else {
        return None;
    };
    let at = cfg[block].last();
    let branch = analysis.code.like(at);
    if cfg[block].has_second_condition && branch.has(sym::DIV) {
        return Some((taken, Cold::Divergent));
    }
    if cfg[block].has_second_condition && branch.has(sym::CONV) {
        return Some((onward, Cold::Divergent));
    }
    let calls_slow_path = |side: BlockId| {
        matches!(cfg.call_at(cfg[side].last()),
            Some(Callee::Local(function)) if slow[function])
    };
    match (calls_slow_path(onward), calls_slow_path(taken)) {
        (true, _) if cfg.predecessors(onward).len() == 1 => return Some((onward, Cold::SlowPath)),
        (_, true) if cfg.predecessors(taken).len() == 1 => return Some((taken, Cold::SlowPath)),
        _ => {}
    }

    let condition = analysis.values.guard(at)?;
    let Source::Written(test) = analysis.values.source(condition) else {
        return None;
    };
    let (if_true, if_false) = match analysis.digest.steps[at].guard & 1 == 1 {
        false => (taken, onward),
        true => (onward, taken),
    };
    match analysis.opcodes[test] {
        sym::FCHK => Some((if_true, Cold::SlowPath)),
        sym::FSETP => match exceeds_trig_limit(&analysis.code[test])? {
            true => Some((if_true, Cold::SlowPath)),
            false => Some((if_false, Cold::SlowPath)),
        },
        _ if analysis.classes[test] == Class::Sync => {
            let spins = |side: &BlockId| {
                analysis.loops.innermost(*side).is_some_and(|id| {
                    analysis.loops[id].kind == LoopKind::Spin && !analysis.loops.contains(id, block)
                })
            };
            // The retry loop may have a few instructions of its own before it.
            let leads_in = cfg[if_false].range().len() <= MAX_LEAD_IN
                && matches!(cfg.successors(if_false), [next] if spins(next));
            (spins(&if_false) || leads_in).then_some((if_false, Cold::Retry))
        }
        _ => None,
    }
}

/// For a comparison of `|x|` with [`TRIG_LIMIT`]: whether it is true for large `x`.
fn exceeds_trig_limit(test: &Instruction) -> Option<bool> {
    let [x, limit, ..] = test.sources() else {
        return None;
    };
    let bits = u64::from(TRIG_LIMIT.to_bits());
    if !x.absolute() || limit.value() != Value::Float(FloatFormat::F32, bits) {
        return None;
    }
    match test.modifiers().first()?.as_str() {
        "GE" | "GT" | "GEU" | "GTU" => Some(true),
        "LE" | "LT" | "LEU" | "LTU" => Some(false),
        _ => None,
    }
}
