//! All that the HTML report holds on a kernel with a full listing.

use std::{collections::BTreeMap, fmt::Write};

use rustc_hash::FxHashMap;
use serde::Serialize;
use smallvec::SmallVec;

use crate::{
    analysis::{Analysis, BlockId, Class, LocalClass, own_line},
    audit::KernelAudit,
    cubin::SourceLine,
    glossary,
    isa::{Control, Symbol},
    offset::Offset,
    report::{
        annotated,
        detail::Detail,
        kinds::Kind,
        loops, roles,
        source::{self, Sources},
    },
};

/// Where the control fields start in a word.
const CONTROL_SHIFT: u32 = Control::MASK.trailing_zeros();

#[derive(Serialize)]
pub struct Listing {
    #[serde(flatten)]
    detail: Detail,
    loop_note: &'static str,
    code: Code,
    blocks: Vec<Block>,
    roles: Vec<roles::Stretch>,
    /// The instructions that spill, and those that refill.
    stores: Vec<Offset>,
    loads: Vec<Offset>,
    slots: Vec<Slot>,
    opcodes: BTreeMap<&'static str, Opcode>,
    lines: Lines,
}

/// The instructions, column by column, which deflates best.
#[derive(Serialize)]
struct Code {
    /// One line each.
    text: String,
    control: Option<Vec<u32>>,
    live: Vec<u32>,
    /// Where fewer are really needed than `live` counts, as at a call: the index, and how many.
    needed: Vec<(usize, u32)>,
    /// How far back each instruction's producers lie; a negative distance leads round a loop.
    producers: Vec<Distances>,
    /// The same for the instructions whose scoreboards it waits for.
    awaited: Vec<Distances>,
}

type Distances = Vec<i32>;

#[derive(Serialize)]
struct Block {
    start: Offset,
    end: Offset,
    next: Vec<u32>,
    /// Those of `next` that start a loop's next iteration.
    back: Vec<u32>,
    /// Whether it is off the usual path.
    aside: bool,
}

/// An access to a fixed place in the frame of the kernel itself.
#[derive(Serialize)]
struct Slot {
    offset: Offset,
    start: i64,
    end: i64,
}

#[derive(Serialize)]
struct Opcode {
    class: Kind,
    meaning: Option<&'static str>,
}

#[derive(Default, Serialize)]
struct Lines {
    rows: Vec<LineRow>,
    places: Vec<Place>,
}

#[derive(Serialize)]
struct LineRow {
    offset: Offset,
    /// Indices of places, the innermost first.
    frames: Vec<usize>,
    /// Which of `frames` is the author's line.
    shown: Option<usize>,
}

#[derive(Serialize)]
struct Place {
    #[serde(flatten)]
    place: SourceLine,
    short: String,
    text: Option<String>,
}

impl Listing {
    pub fn new(analysis: &Analysis<'_>, audit: KernelAudit, sources: &Sources) -> Self {
        let spills = |store: bool| {
            let is_spill = |class| matches!(class, LocalClass::Spill | LocalClass::SpillShared);
            let spills = analysis
                .local
                .iter()
                .filter(|it| it.store == store && is_spill(it.class));
            spills.map(|access| Offset::of_index(access.at)).collect()
        };
        Self {
            loop_note: loops::NOTE,
            code: code(analysis),
            blocks: analysis
                .cfg
                .block_ids()
                .map(|id| block(analysis, id))
                .collect(),
            roles: roles::stretches(analysis, &audit.warp_roles),
            stores: spills(true),
            loads: spills(false),
            slots: slots(analysis),
            opcodes: opcodes(analysis),
            lines: lines(analysis, sources),
            detail: Detail::new(analysis, &audit),
        }
    }
}

fn distances(from: usize, to: impl Iterator<Item = usize>) -> Distances {
    let mut distances: SmallVec<[i32; 8]> = to.map(|to| from as i32 - to as i32).collect();
    distances.sort_unstable();
    distances.dedup();
    distances.into_vec()
}

fn code(analysis: &Analysis<'_>) -> Code {
    let Analysis { code, values, .. } = analysis;
    let mut text = String::with_capacity(code.len() * 48);
    for instruction in code.iter() {
        match instruction.is_decoded() {
            // Writing to a string cannot fail.
            true => _ = writeln!(text, "{instruction}"),
            false => text.extend([&annotated::text_of(&instruction), "\n"]),
        }
    }
    text.pop();
    let producers = |at: usize| {
        let definitions = values
            .reads(at)
            .iter()
            .flat_map(|&value| values.definitions(value));
        distances(at, definitions.filter_map(|value| values.writer(value)))
    };
    let awaited = |at: usize| {
        let waits = analysis.waits(at);
        let sources = waits
            .iter()
            .flat_map(|wait| wait.results.iter().chain(&wait.operands));
        distances(at, sources.map(|offset| offset.index()))
    };
    let control = |control: Control| (control.bits() >> CONTROL_SHIFT) as u32;
    Code {
        text,
        control: (0..code.len())
            .map(|at| code.control(at).map(control))
            .collect(),
        live: (0..code.len())
            .map(|at| analysis.pressure().live(at))
            .collect(),
        needed: (0..code.len())
            .map(|at| (at, analysis.demand().live(at)))
            .filter(|&(at, needed)| needed != analysis.pressure().live(at))
            .collect(),
        producers: (0..code.len()).map(producers).collect(),
        awaited: (0..code.len()).map(awaited).collect(),
    }
}

fn slots(analysis: &Analysis<'_>) -> Vec<Slot> {
    let own = analysis.local.iter().filter(|access| {
        access.class != LocalClass::SpillShared && analysis.cfg.function_of(access.at) == 0
    });
    let slots = own.filter_map(|access| {
        let (offset, start) = (Offset::of_index(access.at), access.slot?);
        let end = start.saturating_add(access.bytes.into());
        Some(Slot { offset, start, end })
    });
    slots.collect()
}

fn block(analysis: &Analysis<'_>, id: BlockId) -> Block {
    let cfg = &analysis.cfg;
    let next = cfg.successors(id).iter();
    Block {
        start: Offset::of_index(cfg[id].first()),
        end: Offset::of_index(cfg[id].range().end),
        next: next.clone().map(|next| next.0).collect(),
        back: next
            .filter(|&&next| cfg.block_dominates(next, id))
            .map(|next| next.0)
            .collect(),
        aside: analysis.cold_block(id).is_some(),
    }
}

fn opcodes(analysis: &Analysis<'_>) -> BTreeMap<&'static str, Opcode> {
    let mut kinds: FxHashMap<Symbol, Kind> = FxHashMap::default();
    for (&opcode, &class) in analysis.opcodes.iter().zip(&analysis.classes) {
        let kind = kinds.entry(opcode).or_insert(Kind::Other);
        // An instruction under `@!PT` says nothing of its opcode.
        if *kind == Kind::Other && class != Class::Nop {
            *kind = Kind::of(class);
        }
    }
    let entry = |(opcode, class): (Symbol, Kind)| {
        (
            opcode.as_str(),
            Opcode {
                class,
                meaning: glossary::lookup(opcode.as_str()).and_then(|entry| entry.meaning),
            },
        )
    };
    kinds.into_iter().map(entry).collect()
}

fn lines(analysis: &Analysis<'_>, sources: &Sources) -> Lines {
    let mut lines = Lines::default();
    let mut numbers: FxHashMap<(&str, u32), usize> = FxHashMap::default();
    for row in &analysis.metadata.lines {
        let frames = row.frames.iter().map(|place| {
            *numbers.entry((&place.file, place.line)).or_insert_with(|| {
                let (short, text) = (source::short(place), sources.text(place));
                lines.places.push(Place {
                    place: place.clone(),
                    short,
                    text,
                });
                lines.places.len() - 1
            })
        });
        let (frames, own) = (frames.collect(), own_line(&row.frames));
        let shown = row.frames.iter().position(|place| Some(place) == own);
        lines.rows.push(LineRow {
            offset: row.offset,
            frames,
            shown,
        });
    }
    lines
}
