//! Resources: too many to launch, just past an occupancy step, or above the user's target.

use std::ops::Range;

use super::{
    Context, Finding,
    finding::{Detail, counted},
    rule,
};
use crate::{
    analysis::{
        BlockSizeSource, Held, Limiter, LocalClass, Occupancy, Residency,
        occupancy::{self, Allowance},
        registers::held_at,
        registers::why_fixed,
        roles,
    },
    evidence::{Confidence, Severity},
    ir::{InstId, own_line},
    isa::{Class, RESERVED_REGISTERS, sym},
    verify::RuleBook,
};

/// The most registers that count as just past a step.
const JUST_PAST: u32 = 4;
/// The block sizes that are guessed.
const LIKELY_BLOCK_SIZES: [u32; 2] = [128, 256];
/// The gain in warps from which a step is reported, and from which it is a warning or, if the
/// block size is a guess, a note.
const NOTABLE_GAIN: f32 = 0.1;
const LARGE_GAIN: f32 = 0.195;

/// Places above the target that are closer than this many instructions are one.
const SAME_PLACE: usize = 32;
/// A value is long-lived from this many instructions between its write and its next read.
const LONG_LIVED: usize = 32;
/// How many places, and how many groups of values, the details name.
const DETAILED: usize = 16;

pub(super) fn raise(context: &Context<'_>, findings: &mut Vec<Finding>) {
    if let Some(occupancy) = occupancy::of(context.ir, &context.options.launch) {
        findings.extend(cannot_launch(context, &occupancy));
        findings.extend(cliff(context, &occupancy));
    }
    findings.extend((context.options.target_registers).and_then(|target| above(context, target)));
}

/// No block fits. Where only an upper limit on the block is known, not even the smallest does.
fn cannot_launch(context: &Context<'_>, occupancy: &Occupancy) -> Option<Finding> {
    let now = occupancy
        .by_block_size
        .first()
        .filter(|it| it.blocks == 0)?;
    let is_known = !matches!(
        occupancy.block_size_from,
        BlockSizeSource::LaunchBounds | BlockSizeSource::Unknown
    );
    let (registers, threads) = (context.ir.metadata.registers?, now.block_size);
    let most = |of: fn(Allowance) -> u32| {
        now.next_step
            .map_or_else(String::new, |it| format!(", where {} is the most", of(it)))
    };
    let reasons = now.limiters.iter().filter_map(|limiter| match limiter {
        Limiter::SharedMemory => Some(format!(
            "a block needs {} bytes of shared memory{}",
            occupancy.shared_bytes,
            most(|it| it.shared_bytes)
        )),
        Limiter::Registers if is_known => Some(format!(
            "each of {threads} threads needs {registers} registers{}",
            most(|it| it.registers)
        )),
        Limiter::Warps if is_known => Some(format!("a block cannot have {threads} threads")),
        _ => None,
    });
    let reasons: Vec<String> = reasons.collect();
    (!reasons.is_empty()).then(|| {
        let device = context.options.launch.device_for(context.ir);
        let message = format!(
            "No block fits on a multiprocessor of {device}: {}.",
            reasons.join(", and ")
        );
        Finding {
            amount: 1,
            cost: 1.0,
            ..context.finding(
                rule::CANNOT_LAUNCH,
                Confidence::Confirmed,
                Vec::new(),
                0.0,
                message,
            )
        }
    })
}

fn cliff(context: &Context<'_>, occupancy: &Occupancy) -> Option<Finding> {
    let ir = context.ir;
    let registers = ir.metadata.registers?;
    // Blocks that cannot tell themselves apart are launched one at a time.
    let indices = [sym::SR_CTAID_X, sym::SR_CTAID_Y, sym::SR_CTAID_Z];
    let may_read = |index| ir.code.reads_special(index);
    (indices.into_iter().any(may_read) || ir.code.has(|form| form.class == Class::Undecoded))
        .then_some(())?;
    // A kernel that spills is at its cap already, and one with budgets shares out a fixed pool.
    let spills = context
        .analysis
        .local()
        .iter()
        .any(|a| a.class <= LocalClass::SpillShared);
    if spills || occupancy.lacks_dynamic_shared || !occupancy.register_budgets.is_empty() {
        return None;
    }
    let guessed = occupancy.block_size_from == BlockSizeSource::Unknown;
    let step_of = |now: &Residency| {
        let step = now
            .next_step
            .filter(|_| now.limiters == [Limiter::Registers])?;
        let excess = registers.checked_sub(step.registers)?;
        let gain = step.blocks as f32 / now.blocks as f32 - 1.0;
        let least = if guessed { LARGE_GAIN } else { NOTABLE_GAIN };
        (excess <= JUST_PAST && now.blocks > 0 && gain >= least).then_some((step, excess, gain))
    };
    let mut sizes = occupancy.by_block_size.iter().rev();
    let (now, (step, excess, gain)) = sizes.find_map(|now| {
        let likely = !guessed || LIKELY_BLOCK_SIZES.contains(&now.block_size);
        Some((now, step_of(now).filter(|_| likely)?))
    })?;

    let (launch, confidence) = match occupancy.block_size_from {
        BlockSizeSource::Required | BlockSizeSource::Profile | BlockSizeSource::Given => {
            ("With", Confidence::Strong)
        }
        BlockSizeSource::LaunchBounds => ("At its launch bound of", Confidence::Probable),
        BlockSizeSource::Unknown => ("If launched with", Confidence::Probable),
    };
    let mut message = format!(
        "Uses {registers} registers, {excess} past a step. {launch} {} threads a block, {} \
         registers would fit {} blocks on a multiprocessor instead of {}: {} warps of {} instead of {}.",
        now.block_size,
        step.registers,
        step.blocks,
        now.blocks,
        step.blocks * now.warps / now.blocks,
        now.max_warps,
        now.warps,
    );
    let peak = context.analysis.demand().peak;
    if peak + RESERVED_REGISTERS <= step.registers && can_recolor(context) {
        message += &format!(
            " At most {peak} are live at once, so `sass-audit recolor --registers {}` can probably get there by renaming alone.",
            step.registers
        );
    }
    let warns = !guessed && gain >= LARGE_GAIN;
    let mut finding = Finding {
        severity: if warns {
            Severity::Warning
        } else {
            Severity::Note
        },
        amount: excess.into(),
        // More warps seldom pay off in full.
        cost: (25.0 * gain / (1.0 + gain)).round() / 100.0,
        ..context.finding(rule::OCCUPANCY_CLIFF, confidence, Vec::new(), 0.0, message)
    };
    context.set_gain(
        &mut finding,
        context.forecast.gain_of_blocks(1.0 + f64::from(gain)),
    );
    if guessed {
        finding.severity = Severity::Note;
    }
    Some(finding)
}

/// Whether it is code in a cubin that can be checked, and whose registers can be renumbered.
fn can_recolor(context: &Context<'_>) -> bool {
    let ir = context.ir;
    RuleBook::is_built_in(ir.target)
        && !ir.metadata.is_from_dump()
        && why_fixed(ir).is_none()
        && !ir.code.has(|form| form.class == Class::Undecoded)
}

fn above(context: &Context<'_>, target: u32) -> Option<Finding> {
    let ir = context.ir;
    let demand = context.analysis.demand();
    let budget = roles::budgets(ir).into_iter().map(|(_, count)| count).max();
    let allocated = ir.metadata.registers.max(budget);
    let registers = allocated.unwrap_or(demand.peak + RESERVED_REGISTERS);
    let excess = registers.checked_sub(target).filter(|&excess| excess > 0)?;
    let room = target.saturating_sub(RESERVED_REGISTERS);
    let uses = match (allocated, budget) {
        (None, _) => "Needs at least",
        (_, Some(_)) => "Its largest warp role has",
        _ => "Uses",
    };
    let mut message =
        format!("{uses} {registers} registers, {excess} above the target of {target}.");
    let confidence = allocated.map_or(Confidence::Strong, |_| Confidence::Confirmed);
    let mut places = places_above(context, room);
    places.sort_by_key(|&(_, peak)| (std::cmp::Reverse(demand.live(peak)), peak));

    let mut details = Vec::new();
    if let Some(&(_, peak)) = places.first() {
        let in_loop = |at: InstId| {
            let id = context.heat.work_loop(at);
            id.map_or_else(String::new, |id| format!(", in {}", context.heat.name(id)))
        };
        message += &format!(
            " More than {room} are live in {}; the peak is {} at {}{}.",
            counted(places.len(), "place"),
            demand.peak,
            peak.offset(),
            in_loop(peak),
        );
        let values = long_lived(context, peak);
        if let Some(longest) = values.first() {
            message += &format!(
                " Long-lived values hold {} across it, the longest from {} at {}.",
                counted(values.iter().map(Vec::len).sum(), "register"),
                ir.code.form(longest[0].written).opcode,
                longest[0].written.offset(),
            );
        }
        details.extend(places.iter().take(DETAILED).map(|(range, at)| Detail {
            offset: at.offset(),
            text: format!(
                "{} live here, and over {room} from {} to {}{}",
                demand.live(*at),
                range.start.offset(),
                range.end.offset(),
                in_loop(*at),
            ),
        }));
        details.extend(
            values
                .iter()
                .take(DETAILED)
                .map(|group| describe(context, group)),
        );
    } else if ir.cfg.padding > 0 && !ir.code.has(|form| form.class == Class::Undecoded) {
        let peak = demand.peak;
        message += &format!(" At most {peak} are live at once, so a cap alone may be enough.");
    }
    let peaks = places.iter().map(|&(_, peak)| peak).collect();
    Some(Finding {
        amount: excess.into(),
        cost: (100.0 * excess as f32 / registers as f32).round() / 100.0,
        details,
        ..context.finding(rule::REGISTER_TARGET, confidence, peaks, 0.0, message)
    })
}

/// The stretches in which more than `room` registers are live, each with its first peak.
fn places_above(context: &Context<'_>, room: u32) -> Vec<(Range<InstId>, InstId)> {
    let demand = context.analysis.demand();
    let mut places: Vec<(Range<InstId>, InstId)> = Vec::new();
    for at in context
        .ir
        .instructions()
        .filter(|&at| demand.live(at) > room)
    {
        match places.last_mut() {
            Some((range, peak)) if at - range.end < SAME_PLACE => {
                range.end = at + 1;
                if demand.live(at) > demand.live(*peak) {
                    *peak = at;
                }
            }
            _ => places.push((at..at + 1, at)),
        }
    }
    places
}

/// The registers that only pass through `peak`, the longest-lived first. Those that one opcode
/// wrote for one source line, or close together, form a group.
fn long_lived(context: &Context<'_>, peak: InstId) -> Vec<Vec<Held>> {
    let ir = context.ir;
    let length = |held: &Held| held.written.distance(held.read);
    let kind = |held: &Held| {
        let line = own_line(ir.source_lines(held.written));
        let opcode = ir.code.form(held.written).opcode.as_str();
        (
            held.idle_in_loop,
            opcode,
            line.map(|line| (&line.file, line.line)),
        )
    };
    let mut held = held_at(ir, peak);
    held.retain(|held| held.read != peak && (held.idle_in_loop || length(held) >= LONG_LIVED));
    held.sort_by_key(|held| (kind(held), held.written));
    let groups = held.chunk_by(|a, b| {
        kind(a) == kind(b) && (kind(a).2.is_some() || b.written - a.written < SAME_PLACE)
    });
    let mut groups: Vec<Vec<Held>> = groups.map(<[Held]>::to_vec).collect();
    groups.sort_by_key(|group| std::cmp::Reverse((group[0].idle_in_loop, length(&group[0]))));
    groups
}

/// Such as "IMAD (a.cu:7) writes R4-R5, held across the peak; next read at 0x2000".
fn describe(context: &Context<'_>, group: &[Held]) -> Detail {
    let Held {
        written,
        idle_in_loop,
        ..
    } = group[0];
    let mut regs: Vec<_> = group.iter().map(|held| held.reg).collect();
    regs.sort_unstable();
    let runs = regs.chunk_by(|a, b| a.number + 1 == b.number);
    let runs = runs.map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    let line = own_line(context.ir.source_lines(written)).map(|line| {
        let file = line.file.rsplit(['/', '\\']).next().unwrap_or_default();
        format!(" ({file}:{})", line.line)
    });
    let read = group.iter().map(|held| held.read).min().unwrap_or(written);
    let writers = group.chunk_by(|a, b| a.written == b.written).count();
    let verb = match writers - 1 {
        0 => "writes".into(),
        more => format!("and {more} more like it write"),
    };
    Detail {
        offset: written.offset(),
        text: format!(
            "{}{} {verb} {}, held across the peak{}; next read at {}",
            context.ir.code.form(written).opcode,
            line.unwrap_or_default(),
            runs.collect::<Vec<_>>().join(", "),
            if idle_in_loop {
                " and unused in its loop"
            } else {
                ""
            },
            read.offset(),
        ),
    }
}
