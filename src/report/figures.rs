//! A kernel's headline figures, as a row of the table of kernels and as cards.

use serde::Serialize;

use super::{
    overview,
    summary::Record,
    words::{counted, grouped, listed, percent},
};

use crate::evidence::Severity;

/// Each numeric column's heading, and what it holds.
pub const COLUMNS: [(&str, &str); 9] = [
    ("Instr.", "Instructions"),
    ("In main loops", "Instructions in main loops"),
    (
        "Regs",
        "Registers allocated to each thread at launch and, after an arrow, the largest setmaxnreg budget",
    ),
    ("Peak live", "The most registers that hold a value at once"),
    (
        "Spill bytes",
        "Bytes that spill instructions store and load, each instruction counted once",
    ),
    (
        "Spill in loops",
        "Spill bytes inside work loops, cold paths aside",
    ),
    ("Static shared", "Bytes of static shared memory"),
    (
        "Occup.",
        "Theoretical occupancy: a range where the block size is unknown, a bound where the dynamic shared memory is",
    ),
    (
        "Explained",
        "The share of instructions that patterns explain",
    ),
];

/// A short text, and the name of its colour.
#[derive(Serialize)]
pub struct Cell {
    pub text: String,
    pub tone: Option<&'static str>,
}

/// One headline figure of a kernel.
#[derive(Serialize)]
pub struct Fact {
    pub label: &'static str,
    pub value: String,
    pub note: String,
    pub tone: Option<&'static str>,
}

fn known(figure: Option<String>) -> String {
    figure.unwrap_or_else(|| "–".into())
}

fn spill_bytes(record: &Record) -> Option<u64> {
    (record.resources.spill_store_bytes).map(|_| record.spill_bytes)
}

/// The most registers that a thread gets, and how it comes by them.
fn registers(record: &Record) -> Option<(u32, String)> {
    let at_launch = record.resources.registers?;
    Some(match record.register_budgets.iter().max() {
        Some(&most) if most > at_launch => (most, format!("{at_launch}→{most}")),
        _ => (at_launch, at_launch.to_string()),
    })
}

fn spill_tone(record: &Record) -> Option<&'static str> {
    let mut warnings = record
        .findings
        .iter()
        .filter(|it| it.severity > Severity::Note);
    warnings
        .any(|it| it.rule.name().starts_with("spill"))
        .then_some("warning")
}

/// The cells under [`COLUMNS`] for one kernel, or for several: their sum of instructions, the
/// share of those that is explained, and the worst of each other figure.
pub fn cells(records: &[&Record]) -> [Cell; 9] {
    let all = || records.iter().copied();
    let most = |of: &dyn Fn(&Record) -> Option<u64>| all().filter_map(of).max().map(grouped);
    let decoded = |it: &Record, figure: u64| it.explained.map(|_| figure);
    let cell = |figure, tone| Cell {
        text: known(figure),
        tone,
    };
    let tone = all().find_map(spill_tone);
    let occupancy = all().filter_map(|it| it.occupancy.as_ref());
    [
        cell(
            Some(grouped(all().map(|it| it.instructions).sum::<usize>())),
            None,
        ),
        cell(most(&|it| decoded(it, it.in_main_loops as u64)), None),
        cell(all().filter_map(registers).max().map(|it| it.1), None),
        cell(
            most(&|it| it.resources.peak_live_registers.map(u64::from)),
            None,
        ),
        cell(most(&spill_bytes), tone),
        cell(most(&|it| decoded(it, it.spill_bytes_in_loops)), tone),
        cell(most(&|it| it.resources.shared_bytes.map(u64::from)), None),
        cell(
            occupancy
                .min_by(|a, b| a.share.total_cmp(&b.share))
                .map(|it| it.figure.clone()),
            None,
        ),
        cell(overview::explained(all()).map(percent), None),
    ]
}

/// The cards of one kernel.
pub fn facts(record: &Record) -> Vec<Fact> {
    let fact = |label, value, note: Option<String>| Fact {
        label,
        value: known(value),
        note: note.unwrap_or_default(),
        tone: None,
    };
    let resources = record.resources;
    let bytes = |figure: Option<u32>| figure.map(|bytes| format!("{} B", grouped(bytes)));
    let size = match (record.undecoded, record.in_main_loops) {
        (0, 0) => "no main loop".into(),
        (0, count) => format!("{} in main loops", grouped(count)),
        (count, _) => format!("{} undecoded", grouped(count)),
    };
    let spills = spill_bytes(record).map(|bytes| format!("{} B", grouped(bytes)));
    let sides = resources.spill_store_bytes.zip(resources.spill_load_bytes);
    let looped = sides
        .filter(|_| record.spill_bytes > 0)
        .map(|(stored, loaded)| {
            let shared = match record
                .spill_bytes
                .saturating_sub(u64::from(stored) + u64::from(loaded))
            {
                0 => String::new(),
                bytes => format!(", {} B to and from shared memory", grouped(bytes)),
            };
            let [stored, loaded] = [stored, loaded].map(grouped);
            let looped = grouped(record.spill_bytes_in_loops);
            format!("{stored} B stored, {loaded} B loaded{shared}; {looped} B in loops")
        });
    let live = resources
        .peak_live_registers
        .map(|peak| match record.register_budgets.as_slice() {
            [] => format!("{peak} live at the peak"),
            budgets => format!(
                "at launch; setmaxnreg gives {}; {peak} live at the peak",
                listed(budgets, 4)
            ),
        });
    let occupancy = record
        .occupancy
        .as_ref()
        .map(|it| (it.figure.clone(), it.note.clone()));
    let (occupancy, limiter) = occupancy.unzip();
    vec![
        fact(
            "Instructions",
            Some(grouped(record.instructions)),
            Some(size),
        ),
        fact("Registers", resources.registers.map(grouped), live),
        Fact {
            tone: spill_tone(record),
            ..fact("Spills", spills, looped)
        },
        fact(
            "Stack",
            bytes(resources.stack_bytes),
            Some("for each thread".into()),
        ),
        fact(
            "Static shared",
            bytes(resources.shared_bytes),
            Some("for each block".into()),
        ),
        fact("Occupancy", occupancy, limiter),
        fact(
            "Explained",
            record.explained.map(percent),
            Some(format!("by {}", counted(record.patterns.len(), "pattern"))),
        ),
    ]
}
