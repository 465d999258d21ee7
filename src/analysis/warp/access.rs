//! Sums up what the warps' runs of each access cost.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    footprint::{Footprint, LINE},
    inputs::{Inputs, STAND_IN, Unknown},
    machine::{Touch, Trace},
    reuse::{self, Traffic},
    word::{Roots, Spread, Spreads, Vector, by_lane},
};
use crate::{
    analysis::hardware::WARP,
    ir::{InstId, KernelIr, Lists},
    isa::{self, Direction, Memory, Operation},
};

/// An access is wasteful from this many times its ideal cost.
const WASTEFUL: f32 = 1.95;
/// An address that is no multiple of this holds more than multiples of stand-ins.
const STAND_IN_ALIGNMENT: u32 = STAND_IN / 8;

/// A load, a store, an atomic or one side of a copy, averaged over the warps that run it.
#[derive(Clone, Debug)]
pub struct Access {
    /// The instruction.
    pub at: InstId,
    /// Global or shared.
    pub memory: Memory,
    /// How often an average warp runs it with any lane.
    pub runs: f64,
    /// Sectors or wavefronts. If it is not judged, a guess.
    pub cost: f32,
    /// The fewest that would do.
    pub ideal: f32,
    /// The 128-byte lines that a global access touches.
    pub lines: f32,
    /// The lanes that run it.
    pub lanes: f32,
    /// The most that ever do, in any warp but the first. With one warp, in that.
    pub most_lanes: u32,
    /// The least and the most that any run costs, in multiples of its ideal.
    pub factors: [u32; 2],
    /// Whether its cost can be claimed.
    pub is_judged: bool,
    /// Whether its lanes were all taken to pass a check against a run-time limit.
    pub bounded: bool,
    /// How far apart neighbouring lanes are.
    pub stride: Option<Stride>,
    /// Whether it is the shared side of a copy, and costs more for the lines that it comes from.
    pub is_split_by_lines: bool,
    /// Whether it is a global access without gaps, which can only be misaligned.
    pub is_contiguous: bool,
    /// Whether lanes share addresses of global memory, so that it takes no more sectors than if
    /// they took neighbouring elements.
    pub is_broadcast: bool,
    /// The run-time pitches on which its cost rests.
    pub pitches: Vec<Unknown>,
    /// Whether every thread of the grid that runs it has the same address.
    pub is_one_address: bool,
    /// What a global access asks of the caches and of DRAM.
    pub traffic: Traffic,
}

/// The distance between the addresses of neighbouring lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    /// So many bytes.
    Bytes(u32),
    /// So many bytes times a run-time pitch.
    Times(u32, Unknown),
}

impl Access {
    /// Its cost in multiples of the ideal.
    pub fn factor(&self) -> f32 {
        self.cost / self.ideal.max(f32::MIN_POSITIVE)
    }

    /// Whether the way that its lanes are spread is known to cost twice the ideal or more.
    pub fn is_wasteful(&self) -> bool {
        self.is_judged && !self.is_contiguous && self.factor() >= WASTEFUL
    }
}

/// One run of an access, with its cost.
pub(super) struct Sample<'t> {
    pub touch: &'t Touch,
    /// The place of its warp among those that were followed.
    pub warp: usize,
    /// How often an average warp makes it.
    pub weight: f64,
    /// If the addresses are not known, that of neighbouring elements.
    pub footprint: Footprint,
    pub direction: Direction,
    pub traffic: Traffic,
}

impl Sample<'_> {
    /// What the accesses to one array share.
    pub fn array(&self) -> Roots {
        self.touch.address.roots & Roots::ASSUMED
    }

    pub fn is_known(&self) -> bool {
        self.touch.address.spread.is_known()
    }
}

/// The accesses of `traces`, ascending. Each trace comes with its share of the block's warps.
pub(super) fn summarise(
    ir: &KernelIr,
    inputs: &Inputs<'_>,
    traces: &[(f64, Trace)],
) -> Vec<Access> {
    let mut samples = Vec::with_capacity(traces.iter().map(|it| it.1.touches.len()).sum());
    let mut footprints = Footprints::default();
    for (warp, (share, trace)) in traces.iter().enumerate() {
        footprints.of_warp.clear();
        let mut previous: Option<&Touch> = None;
        for touch in &trace.touches {
            // The two sides of a copy follow each other.
            let source = (previous.replace(touch))
                .filter(|it| it.at == touch.at && it.memory < touch.memory);
            let access = ir.code.class(touch.at).access();
            if let Some(access) = access.filter(|_| touch.memory != Memory::Constant) {
                samples.push(Sample {
                    touch,
                    warp,
                    weight: share * touch.flow.weight,
                    footprint: footprints.of(ir, &trace.spreads, (touch, access), source),
                    direction: access.direction,
                    traffic: Traffic::default(),
                });
            }
        }
    }
    let has_contiguous_index = arrays_with_contiguous_index(&samples);
    let is_sure = |sample: &Sample<'_>| {
        let Touch {
            memory, address, ..
        } = sample.touch;
        // How a narrower copy is split has not been measured.
        let is_widest = || {
            ir.code
                .class(sample.touch.at)
                .access()
                .is_some_and(|it| it.bytes == 16)
        };
        sample.is_known()
            && (!sample.footprint.is_split || is_widest())
            && !address.pitch.meets(Roots::GUESS)
            && (!address.pitch.meets(Roots::STAND_INS)
                || *memory == Memory::Global && has_contiguous_index.contains(&sample.array()))
    };
    for sample in &mut samples {
        if !is_sure(sample) {
            sample.footprint = Footprint {
                is_split: sample.footprint.is_split,
                ..dense(ir, sample.touch)
            };
        }
    }
    reuse::add_traffic(ir, inputs, &mut samples);
    let in_memory = |memory: Memory| {
        let all = samples.iter().map(|it| (it.touch.at, Some(it)));
        all.filter(move |it| it.1.is_some_and(|it| it.touch.memory == memory))
    };
    let sorted = Lists::group(
        ir.code.len(),
        in_memory(Memory::Global).chain(in_memory(Memory::Shared)),
    );
    let sorted = Vec::from_iter(sorted.of_all(ir.code.ids()).iter().flatten().copied());
    let runs = sorted.chunk_by(|a, b| (a.touch.at, a.touch.memory) == (b.touch.at, b.touch.memory));
    let later_warps = usize::from(traces.len() > 1);
    runs.map(|runs| average(ir, inputs, runs, later_warps, &is_sure))
        .collect()
}

/// A pitch may be 1 at run time, unless the kernel shows another index to be the contiguous one:
/// that of a thread or a block, or a loop's counter. A constant offset shows nothing.
fn arrays_with_contiguous_index(samples: &[Sample<'_>]) -> FxHashSet<Roots> {
    let mut phases = FxHashMap::default();
    let shows_one = |sample: &&Sample<'_>| {
        let Touch { at, address, .. } = *sample.touch;
        let phase = address.first % STAND_IN_ALIGNMENT;
        address.roots.meets(Roots::PLAIN_INDEX) || *phases.entry(at).or_insert(phase) != phase
    };
    let global = samples
        .iter()
        .filter(|it| it.is_known() && it.touch.memory == Memory::Global);
    global.filter(shows_one).map(Sample::array).collect()
}

/// What decides a footprint. `S` tells the distances between the lanes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Layout<S> {
    distances: S,
    /// Where the first lane lies in a line or a row of banks.
    phase: u32,
    lanes: u32,
    bytes: u16,
    /// For shared memory, whether lanes that read the same can pair up.
    can_pair: Option<bool>,
    /// The distances and the phase of a copy's source.
    source: Option<(S, u32)>,
}

/// The footprints that have been worked out. A kernel's accesses have few different ones.
#[derive(Default)]
struct Footprints<'t> {
    all: FxHashMap<Layout<&'t Vector>, Footprint>,
    /// Those of the warp in hand, which are quicker to look up.
    of_warp: FxHashMap<Layout<Spread>, Footprint>,
}

impl<'t> Footprints<'t> {
    fn of(
        &mut self,
        ir: &KernelIr,
        spreads: &'t Spreads,
        (touch, access): (&Touch, isa::Access),
        source: Option<&Touch>,
    ) -> Footprint {
        if !touch.address.spread.is_known() {
            return dense(ir, touch);
        }
        let (lanes, bytes, can_pair) = match ir.code.operation(touch.at) {
            // Each of the first 8, 16 or 32 lanes gives a row of 16 bytes.
            Operation::Matrix => (u32::MAX >> (WARP - 2 * u32::from(access.bytes)), 16, false),
            _ => (
                touch.flow.lanes,
                access.bytes.max(1),
                access.direction == Direction::Load,
            ),
        };
        // Moving all lanes by whole lines changes no cost, and by whole elements no conflict.
        let is_shared = touch.memory == Memory::Shared;
        let period = if is_shared {
            u32::from(bytes).clamp(4, 16)
        } else {
            LINE
        };
        let source = source
            .map(|it| it.address)
            .filter(|it| it.spread.is_known());
        let layout = Layout {
            distances: touch.address.spread,
            phase: touch.address.first % period,
            lanes,
            bytes,
            can_pair: is_shared.then_some(can_pair),
            source: source.map(|it| (it.spread, it.first % LINE)),
        };
        *self.of_warp.entry(layout).or_insert_with(|| {
            let layout = Layout {
                distances: spreads.distances(layout.distances),
                phase: layout.phase,
                lanes,
                bytes,
                can_pair: layout.can_pair,
                source: (layout.source).map(|(spread, phase)| (spreads.distances(spread), phase)),
            };
            *self.all.entry(layout).or_insert_with(|| layout.footprint())
        })
    }
}

impl Layout<&Vector> {
    fn footprint(&self) -> Footprint {
        let from = |distances: &Vector, first: u32| by_lane(|it| distances[it].wrapping_add(first));
        let addresses = from(self.distances, (1 << 31) + self.phase);
        let (lanes, bytes) = (self.lanes, self.bytes.into());
        match (self.can_pair, self.source) {
            (Some(_), Some((distances, phase))) => {
                Footprint::copied(&addresses, &from(distances, phase), lanes, bytes)
            }
            (Some(can_pair), None) => Footprint::shared(&addresses, lanes, bytes, can_pair),
            (None, _) => Footprint::global(&addresses, lanes, bytes),
        }
    }
}

/// The footprint if the lanes took neighbouring elements.
fn dense(ir: &KernelIr, touch: &Touch) -> Footprint {
    let width = ir.code.class(touch.at).access().map_or(4, |it| it.bytes);
    let bytes = u32::from(width) * touch.flow.lanes.count_ones();
    let unit = if touch.memory == Memory::Shared {
        LINE
    } else {
        super::SECTOR
    };
    Footprint {
        cost: bytes.div_ceil(unit),
        ideal: bytes.div_ceil(unit),
        lines: bytes.div_ceil(LINE),
        bytes,
        is_split: false,
        is_contiguous: true,
        stride: None,
    }
}

fn average(
    ir: &KernelIr,
    inputs: &Inputs<'_>,
    samples: &[&Sample<'_>],
    later_warps: usize,
    is_sure: &impl Fn(&Sample<'_>) -> bool,
) -> Access {
    let (mut runs, mut sums) = (0.0, [0.0; 8]);
    for sample in samples {
        let Sample {
            footprint, traffic, ..
        } = sample;
        let figures = [
            footprint.cost as f32,
            footprint.ideal as f32,
            footprint.lines as f32,
            sample.touch.flow.lanes.count_ones() as f32,
            traffic.l2_bytes,
            traffic.dram_bytes,
            traffic.l1_misses,
            traffic.l2_misses,
        ];
        runs += sample.weight;
        (sums.iter_mut().zip(figures)).for_each(|(sum, it)| *sum += sample.weight * f64::from(it));
    }
    let runs = runs.max(f64::MIN_POSITIVE);
    let [
        cost,
        ideal,
        lines,
        lanes,
        l2_bytes,
        dram_bytes,
        l1_misses,
        l2_misses,
    ] = sums.map(|sum| (sum / runs) as f32);
    let heaviest = (samples.iter().copied())
        .reduce(|a, b| if b.weight > a.weight { b } else { a })
        .unwrap_or(samples[0]);
    let likely = || {
        samples
            .iter()
            .filter(|it| !heaviest.touch.flow.outweighs(it.touch.flow))
    };
    let factors = || likely().map(|it| it.footprint.cost / it.footprint.ideal.max(1));
    let Touch {
        at,
        memory,
        address,
        ..
    } = *heaviest.touch;
    let pitches: Vec<_> = (address
        .pitch
        .stand_ins()
        .filter_map(|index| inputs.unknowns.get(index).copied()))
    .collect();
    // Where most neighbours are adjacent, the waste comes from the few that are not.
    let width = ir
        .code
        .class(heaviest.touch.at)
        .access()
        .map_or(0, |it| it.bytes);
    let stride = heaviest
        .footprint
        .stride
        .filter(|&bytes| bytes != u32::from(width));
    let stride = stride
        .filter(|_| likely().all(|it| it.footprint.stride.is_none_or(|it| Some(it) == stride)));
    let stride = stride.and_then(|bytes| match pitches[..] {
        _ if pitches.is_empty()
            || bytes < STAND_IN_ALIGNMENT && !address.pitch.meets(Roots::ROUNDED) =>
        {
            Some(Stride::Bytes(bytes))
        }
        [pitch] if !address.pitch.meets(Roots::ROUNDED) => {
            let value = inputs.value(pitch, address.pitch);
            (bytes.is_multiple_of(value) && bytes / value < value)
                .then_some(Stride::Times(bytes / value, pitch))
        }
        _ => None,
    });
    let varies = Roots::ANY_THREAD | Roots::ANY_BLOCK | Roots::GUESS;
    let in_later_warps = likely().filter(|it| it.warp >= later_warps && !it.touch.flow.unsure);
    Access {
        at,
        memory,
        runs,
        cost,
        ideal,
        lines,
        lanes,
        most_lanes: (in_later_warps
            .map(|it| it.touch.flow.lanes.count_ones())
            .max())
        .unwrap_or(0),
        factors: [factors().min(), factors().max()].map(|it| it.unwrap_or(1)),
        is_judged: likely().all(|it| is_sure(it) && !it.touch.flow.unsure),
        bounded: likely().any(|it| it.touch.flow.bounded),
        stride,
        is_split_by_lines: heaviest.footprint.is_split,
        is_contiguous: heaviest.footprint.is_contiguous,
        is_broadcast: memory == Memory::Global
            && heaviest.footprint.cost <= dense(ir, heaviest.touch).cost,
        pitches,
        is_one_address: memory == Memory::Global
            && address.is_uniform()
            && !address.roots.meets(varies)
            && samples
                .iter()
                .all(|it| it.touch.address.first == address.first),
        traffic: Traffic {
            l2_bytes,
            dram_bytes,
            l1_misses,
            l2_misses,
            is_filled: heaviest.traffic.is_filled,
        },
    }
}
