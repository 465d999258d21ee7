//! The roles of a warp-specialised kernel: where each lies, and what it does.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::Serialize;

use super::{
    loops::LoopRow,
    tables::Table,
    words::{grouped, name_of},
};
use crate::{
    analysis::{Analysis, Class, Memory, WarpRole},
    offset::Offset,
};

/// How many opcodes describe a role.
const OPCODES: usize = 4;

/// Adjacent code of one role.
#[derive(Serialize)]
pub struct Stretch {
    start: Offset,
    end: Offset,
    job: String,
    budget: Option<u32>,
}

fn holds(analysis: &Analysis<'_>, role: &WarpRole, at: usize) -> bool {
    let cfg = &analysis.cfg;
    cfg.block_dominates(cfg.block_of(role.start.index()), cfg.block_of(at))
}

/// The role that runs the instruction, if only one does.
pub fn at<'a>(analysis: &Analysis<'_>, roles: &'a [WarpRole], at: usize) -> Option<&'a WarpRole> {
    roles.iter().find(|role| holds(analysis, role, at))
}

/// The code of the roles, in address order.
pub fn stretches(analysis: &Analysis<'_>, roles: &[WarpRole]) -> Vec<Stretch> {
    let blocks = analysis.cfg.block_ids().map(|id| analysis.cfg[id].range());
    let owned = blocks.filter_map(|range| Some((at(analysis, roles, range.start)?, range)));
    let owned: Vec<_> = owned.collect();
    let runs = owned.chunk_by(|a, b| a.0.start == b.0.start && a.1.end == b.1.start);
    runs.map(|run| Stretch {
        start: Offset::of_index(run[0].1.start),
        end: Offset::of_index(run[run.len() - 1].1.end),
        job: name_of(&run[0].0.job),
        budget: run[0].0.register_budget,
    })
    .collect()
}

/// The role's MMAs and TMA copies, then its commonest accesses and special functions.
fn work(analysis: &Analysis<'_>, role: &WarpRole) -> String {
    let mut counts: BTreeMap<(bool, &str), usize> = BTreeMap::new();
    for at in (0..analysis.code.len()).filter(|&at| holds(analysis, role, at)) {
        let lesser = match analysis.classes[at] {
            Class::Mma(_) | Class::Bulk(_) => false,
            Class::Memory(it) if !matches!(it.memory, Memory::Constant | Memory::Local) => true,
            Class::Special => true,
            _ => continue,
        };
        let opcode = analysis.code.like(at).opcode().as_str();
        *counts.entry((lesser, opcode)).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&((lesser, _), count)| (lesser, Reverse(count)));
    let first = counts.iter().take(OPCODES);
    let parts: Vec<_> = first
        .map(|((_, opcode), count)| format!("{count} {opcode}"))
        .collect();
    parts.join(", ")
}

/// One row for each role, if there are any.
pub fn table(analysis: &Analysis<'_>, roles: &[WarpRole], loops: &[LoopRow]) -> Option<Table> {
    let row = |role: &WarpRole| {
        let own = |row: &&LoopRow| row.is_work() && holds(analysis, role, row.header.index());
        let names: Vec<_> = loops.iter().filter(own).map(|it| &*it.name).collect();
        vec![
            role.start.to_string(),
            name_of(&role.job),
            names.join(", "),
            work(analysis, role),
            grouped(role.instructions),
            role.register_budget.map_or("none".into(), grouped),
            grouped(role.peak_live_registers),
        ]
    };
    (!roles.is_empty()).then(|| Table {
        title: "Warp roles",
        headings: vec![
            "Starts at",
            "Job",
            "Loops",
            "Main work",
            "#Instructions",
            "#Register budget",
            "#Peak live",
        ],
        rows: roles.iter().map(row).collect(),
        note: "A producer copies tiles into shared memory and a consumer issues MMAs. A budget is set by setmaxnreg.".into(),
    })
}
