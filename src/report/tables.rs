//! Occupancy and the register peak of one kernel, as tables of text.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::Serialize;

use super::{
    loops::LoopRow,
    roles,
    words::{counted, grouped, listed, name_of, percent},
};
use crate::{
    analysis::{Analysis, BlockSizeSource, Limiter, Occupancy, Residency},
    audit::{KernelAudit, Region, Role},
    offset::Offset,
};

/// The register peak is broken down for a kernel that holds at least this many.
const NOTABLE_PEAK: u32 = 32;
const PEAK_ROWS: usize = 7;

/// Text in rows. A heading that starts with `#` is that of a column of numbers.
#[derive(Serialize)]
pub struct Table {
    pub title: &'static str,
    pub headings: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
    pub note: String,
}

/// A kernel's occupancy in brief.
pub struct OccupancyNote {
    /// The highest among the block sizes.
    pub share: f64,
    /// Such as `25%`, `≤25%` or `19–25%`.
    pub figure: String,
    /// What it depends on.
    pub note: String,
}

/// The tables that apply to a kernel.
pub fn of(analysis: &Analysis<'_>, audit: &KernelAudit, loops: &[LoopRow]) -> Vec<Table> {
    let roles = roles::table(analysis, &audit.warp_roles, loops);
    let occupancy = audit
        .occupancy
        .as_ref()
        .map(|it| occupancy(it, audit.resources.registers));
    [roles, peak(analysis, audit), occupancy]
        .into_iter()
        .flatten()
        .collect()
}

fn share(residency: &Residency) -> f64 {
    f64::from(residency.warps) / f64::from(residency.max_warps.max(1))
}

/// Occupancies are known by figures such as 12.5%.
fn fine_percent(share: f64) -> String {
    format!("{}%", (share * 1e3).round() / 10.0)
}

fn limiters(residency: &Residency) -> String {
    let name = |limiter: &Limiter| match limiter {
        Limiter::Warps => "warp slots".into(),
        Limiter::Blocks => "block slots".into(),
        _ => name_of(limiter),
    };
    listed(residency.limiters.iter().map(name), usize::MAX)
}

impl OccupancyNote {
    pub fn new(occupancy: &Occupancy) -> Option<Self> {
        let mut sizes: Vec<_> = occupancy
            .by_block_size
            .iter()
            .filter(|it| it.blocks > 0)
            .collect();
        if sizes.is_empty() {
            sizes.push(occupancy.by_block_size.first()?);
        }
        let shares = || sizes.iter().map(|it| share(it));
        let (least, most) = (shares().fold(1.0, f64::min), shares().fold(0.0, f64::max));
        let note = match sizes.as_slice() {
            _ if occupancy.lacks_dynamic_shared => "dynamic shared memory unknown".into(),
            [only] => format!("{} threads, limited by {}", only.block_size, limiters(only)),
            _ => "for the usual block sizes".into(),
        };
        let figure = match (occupancy.lacks_dynamic_shared, least < most) {
            (true, _) => format!("≤{}", fine_percent(most)),
            (false, false) => fine_percent(most),
            (false, true) => format!("{}–{}", percent(least).trim_end_matches('%'), percent(most)),
        };
        Some(Self {
            share: most,
            figure,
            note,
        })
    }
}

fn occupancy(occupancy: &Occupancy, registers: Option<u32>) -> Table {
    let row = |it: &Residency| {
        if it.blocks == 0 {
            let cells = [
                grouped(it.block_size),
                "0".into(),
                "cannot launch".into(),
                limiters(it),
            ];
            return cells
                .into_iter()
                .chain([String::new(), String::new()])
                .collect();
        }
        let next = it.next_step.map(|step| {
            let fewer =
                (Some(step.registers) < registers).then(|| counted(step.registers, "register"));
            let less = (step.shared_bytes < occupancy.shared_bytes)
                .then(|| format!("{} B shared", grouped(step.shared_bytes)));
            format!(
                "{} with {}",
                counted(step.blocks, "block"),
                listed(fewer.into_iter().chain(less), 2)
            )
        });
        let room = it.headroom.map(|step| {
            format!(
                "{} registers, {} B shared",
                step.registers,
                grouped(step.shared_bytes)
            )
        });
        vec![
            grouped(it.block_size),
            grouped(it.blocks),
            format!(
                "{} of {} ({})",
                it.warps,
                it.max_warps,
                fine_percent(share(it))
            ),
            limiters(it),
            next.unwrap_or_default(),
            room.unwrap_or_default(),
        ]
    };
    let mut note = String::from(match occupancy.block_size_from {
        BlockSizeSource::Required => "The kernel requires this block size.",
        BlockSizeSource::Given => "The block size is the one given.",
        BlockSizeSource::LaunchBounds => "The block size is the most that its launch bounds allow.",
        BlockSizeSource::Unknown => "The binary does not fix a block size; --block-size gives it.",
    });
    if occupancy.lacks_dynamic_shared {
        note += " It uses dynamic shared memory, so these are upper bounds; --dynamic-shared gives the size.";
    }
    let launchable = occupancy
        .by_block_size
        .iter()
        .enumerate()
        .filter(|(at, it)| *at == 0 || it.blocks > 0);
    Table {
        title: "Occupancy",
        headings: vec![
            "#Block size",
            "#Blocks per SM",
            "#Warps",
            "Limited by",
            "Next step up",
            "Room to grow to",
        ],
        rows: launchable.map(|(_, it)| row(it)).collect(),
        note,
    }
}

/// What fills the registers where most are live, in a main loop if there is one.
fn peak(analysis: &Analysis<'_>, audit: &KernelAudit) -> Option<Table> {
    let pressure = analysis.demand();
    let main = audit
        .regions
        .iter()
        .filter(|region| region.role == Role::Mainloop);
    let usual = main
        .flat_map(Region::indices)
        .filter(|&at| analysis.cold(at).is_none());
    let in_main = usual.rev().max_by_key(|&at| pressure.live(at));
    let peak_at = in_main.unwrap_or(pressure.peak_at);
    let held = (pressure.peak >= NOTABLE_PEAK).then(|| analysis.held_at(peak_at))?;
    let opcode = |at: usize| analysis.code.like(at).opcode().as_str();
    let mut by_opcode: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for held in &held {
        let ends = [opcode(held.written), opcode(held.read)];
        by_opcode.entry(ends).or_default().push(held);
    }
    let mut groups: Vec<_> = by_opcode.into_iter().collect();
    groups.sort_by_key(|(_, held)| Reverse(held.len()));
    if groups.len() > PEAK_ROWS {
        let rest = groups
            .drain(PEAK_ROWS - 1..)
            .flat_map(|(_, held)| held)
            .collect();
        groups.push((["others", ""], rest));
    }
    let in_loop = analysis.work_loop_of(peak_at).is_some();
    let rows = groups.iter().map(|([writer, reader], held)| {
        let idle = in_loop.then(|| grouped(held.iter().filter(|it| it.idle_in_loop).count()));
        let (first, place) = (held[0], Offset::of_index);
        let example = format!(
            "{} from {} to {}",
            first.reg,
            place(first.written),
            place(first.read)
        );
        [
            (*writer).to_owned(),
            (*reader).to_owned(),
            grouped(held.len()),
        ]
        .into_iter()
        .chain(idle)
        .chain([example])
        .collect()
    });
    let idle = in_loop.then_some("#Unused in the loop");
    Some(Table {
        title: match in_main {
            Some(_) => "Registers at the main loop's peak",
            None => "Registers at the peak",
        },
        headings: ["Written by", "Read by", "#Registers"]
            .into_iter()
            .chain(idle)
            .chain(["Example"])
            .collect(),
        rows: rows.collect(),
        note: format!(
            "What is live just before {}, the stack pointer aside. Over the whole kernel, at most {} and {} are live.",
            Offset::of_index(peak_at),
            counted(pressure.peak_uniform, "uniform register"),
            counted(pressure.peak_predicates, "predicate"),
        ),
    })
}
