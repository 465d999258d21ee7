//! What the warps of a block do: which code they run, how often, with which lanes and at which
//! addresses. A few warps of one block are followed through the integer code, with stand-ins for
//! the parameters that were not given.

mod access;
mod constants;
mod footprint;
mod inputs;
mod lower;
mod machine;
mod order;
mod primitive;
mod program;
mod reuse;
mod run;
mod shape;
mod word;

pub use access::{Access, Stride};
pub use constants::ConstantLoad;
pub use footprint::SECTOR;
use index_vec::IndexVec;
pub use inputs::{LARGE_STAND_IN, STAND_IN, Unknown, takes};
pub use reuse::TILE_SHARERS;
pub use run::GUESSED_TRIPS;
use rustc_hash::FxHashMap;
pub use shape::BlockShape;

use self::{
    machine::{Machine, Trace},
    order::Order,
    program::Program,
};
use super::{Launch, hardware::WARP};
use crate::{
    ir::{BlockId, InstId, KernelIr},
    isa::{Class, Memory, Mma, Operation},
};

/// What the warps of one block do.
pub struct Behaviour {
    /// The block.
    pub shape: BlockShape,
    /// Its narrowest shape for which the wasteful accesses were checked.
    pub least_width: u32,
    /// Whether its warps may have different jobs.
    pub has_roles: bool,
    /// The warps that were followed.
    pub warps: Vec<Warp>,
    /// The global and shared accesses that some warp comes to, by instruction.
    pub accesses: Vec<Access>,
    /// For each instruction, how many of `accesses` come before it.
    first_access: IndexVec<InstId, u32>,
    /// The loads from a constant bank whose lanes ask for several addresses, ascending.
    pub constant_loads: Vec<ConstantLoad>,
    /// The mbarrier operations.
    pub signals: FxHashMap<InstId, Signal>,
    /// The stand-ins on which addresses or branches may rest, each with its value.
    pub stand_ins: Vec<(Unknown, u32)>,
    /// Whether the trips of some loop depend on data.
    pub guessed_trips: bool,
}

/// A warp that stands for itself and for those up to the next one.
pub struct Warp {
    /// Their part of the block's warps.
    pub share: f64,
    /// How often it runs each block. A path that the stand-ins rule out gets next to nothing.
    pub runs: IndexVec<BlockId, f64>,
    /// The same, with each run counted by the part of the warp's threads that make it.
    pub full_runs: IndexVec<BlockId, f64>,
    /// The most lanes that are known to run each block together.
    pub most_lanes: IndexVec<BlockId, u8>,
}

/// An arrival at an mbarrier, or a wait for it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Signal {
    /// The mbarrier, on the usual trip.
    pub address: u32,
    /// The bytes of asynchronous copies that it announces in an average warp's whole run.
    pub bytes: f64,
    /// Whether it announces copies, of a known size or not.
    pub expects: bool,
    /// Whether the mbarrier is known, and was the same in two or more trips.
    pub is_fixed: bool,
    may_vary: bool,
    weight: f64,
}

impl Behaviour {
    /// `None` if the code has an undecoded word, which may write any register.
    pub fn of(ir: &KernelIr, launch: &Launch) -> Option<Self> {
        if ir.cfg.blocks.is_empty() || ir.code.has(|form| form.class == Class::Undecoded) {
            return None;
        }
        let (program, order) = (Program::new(ir, launch), Order::new(ir));
        let candidates = BlockShape::candidates(ir, launch);
        let traced = |shape: &BlockShape| {
            let mut traces = follow(ir, &program, &order, shape);
            (!shape.width_is_assumed || !shape::is_ruled_out(ir, &traces)).then_some(())?;
            traces
                .iter_mut()
                .for_each(|it| shape::doubt_overruns(ir, &mut it.1));
            Some(traces)
        };
        let mut shapes = candidates.iter().enumerate();
        let first = shapes.find_map(|(index, shape)| Some((index, traced(shape)?)));
        let Some((index, traces)) = first else {
            let shape = candidates[0];
            let mut this = Self::new(ir, &program, shape, &follow(ir, &program, &order, &shape));
            this.accesses.iter_mut().for_each(|it| it.is_judged = false);
            return Some(this);
        };
        let mut this = Self::new(ir, &program, candidates[index], &traces);
        // Waste is claimed only where each usual width that the code allows has it.
        for shape in candidates.iter().take(shape::USUAL_WIDTHS).skip(index + 1) {
            if this.accesses.iter().any(Access::is_wasteful)
                && let Some(traces) = traced(shape)
            {
                let narrow = Self::new(ir, &program, *shape, &traces);
                for access in this.accesses.iter_mut().filter(|it| it.is_wasteful()) {
                    if !narrow
                        .access(access.at, access.memory)
                        .is_some_and(Access::is_wasteful)
                    {
                        (access.is_judged, access.cost) = (false, access.ideal);
                    }
                }
                this.least_width = shape.extent[0];
            }
        }
        Some(this)
    }

    fn new(
        ir: &KernelIr,
        program: &Program<'_>,
        shape: BlockShape,
        traces: &[(f64, Trace)],
    ) -> Self {
        let mut signals = FxHashMap::<InstId, Signal>::default();
        for (share, trace) in traces {
            for it in &trace.signals {
                let signal = signals.entry(it.at).or_default();
                signal.bytes += share * it.weight * f64::from(it.bytes);
                signal.expects = program::expects_bytes(ir.code.form(it.at));
                let is_repeat = signal.weight > 0.0;
                signal.may_vary |= !it.address.is_uniform()
                    || it
                        .address
                        .roots
                        .meets(word::Roots::ASSUMED | word::Roots::ANY_BLOCK)
                    || is_repeat && signal.address != it.address.first;
                signal.is_fixed = is_repeat && !signal.may_vary;
                if it.weight > signal.weight {
                    (signal.address, signal.weight) = (it.address.first, it.weight);
                }
            }
        }
        let inputs = &program.inputs;
        let value =
            |(index, &it): (usize, &Unknown)| (it, inputs.value(it, word::Roots::stand_in(index)));
        let (accesses, mut first_access) = (access::summarise(ir, inputs, traces), IndexVec::new());
        for (access, index) in accesses.iter().zip(0..) {
            first_access.resize(access.at.index() + 1, index);
        }
        Self {
            shape,
            least_width: shape.extent[0],
            has_roles: has_roles(ir),
            warps: traces
                .iter()
                .map(|(share, trace)| Warp::new(ir, *share, trace))
                .collect(),
            accesses,
            first_access,
            constant_loads: constants::divergent(ir, traces),
            signals,
            stand_ins: inputs.unknowns.iter().enumerate().map(value).collect(),
            guessed_trips: traces.iter().any(|it| it.1.guessed_trips),
        }
    }

    /// What the instruction does in `memory`, if some warp comes to it.
    pub fn access(&self, at: InstId, memory: Memory) -> Option<&Access> {
        let later = self.accesses[*self.first_access.get(at)? as usize..].iter();
        later
            .take_while(|it| it.at == at)
            .find(|it| it.memory == memory)
    }

    /// The instruction's entry in `constant_loads`, if it has one.
    pub fn constant_load(&self, at: InstId) -> Option<&ConstantLoad> {
        let found = self.constant_loads.binary_search_by_key(&at, |it| it.at);
        found.ok().map(|index| &self.constant_loads[index])
    }

    /// Whether some warp runs the block with the stand-ins as they are.
    pub fn is_likely(&self, block: BlockId) -> bool {
        self.runs(block) > 1e3 * run::UNLIKELY
    }

    /// How often an average warp runs the block.
    pub fn runs(&self, block: BlockId) -> f64 {
        self.warps.iter().map(|it| it.share * it.runs[block]).sum()
    }
}

impl Warp {
    fn new(ir: &KernelIr, share: f64, trace: &Trace) -> Self {
        let mut this = Self {
            share,
            runs: ir.cfg.per_block(0.0),
            full_runs: ir.cfg.per_block(0.0),
            most_lanes: ir.cfg.per_block(0),
        };
        let all = trace
            .visits
            .first()
            .map_or(WARP, |it| it.flow.lanes.count_ones());
        for visit in &trace.visits {
            let (block, flow) = (visit.block, visit.flow);
            let lanes = if flow.unsure {
                all
            } else {
                flow.lanes.count_ones()
            };
            this.runs[block] += flow.weight;
            this.full_runs[block] += flow.weight * f64::from(lanes) / f64::from(all);
            this.most_lanes[block] = this.most_lanes[block].max(lanes as u8);
        }
        this
    }
}

fn has_roles(ir: &KernelIr) -> bool {
    ir.code.has(|form| {
        matches!(
            form.operation,
            Operation::Mbarrier | Operation::SetRegisterBudget
        )
    })
}

/// The traces of a few warps, each with its share of the block. The first warp often has extra
/// work, and the second stands for the rest. Roles go by warpgroup, or with `tcgen05` by warp.
fn follow(
    ir: &KernelIr,
    program: &Program<'_>,
    order: &Order,
    shape: &BlockShape,
) -> Vec<(f64, Trace)> {
    let by_warp = ir
        .code
        .has(|form| form.class == Class::Mma(Mma::TensorMemory));
    let (all, by_group) = (shape.warps(), has_roles(ir));
    let is_followed = |&warp: &u32| warp < 2 || by_warp || by_group && warp % 4 < 2;
    let followed: Vec<u32> = (0..all).filter(is_followed).collect();
    let ends = followed.iter().skip(1).chain([&all]);
    let trace = |(&warp, &end): (&u32, &u32)| {
        let lanes = u32::MAX >> WARP.saturating_sub(shape.threads() - warp * WARP);
        let trace = run::run(
            ir,
            program,
            order,
            Machine::new(program, shape.extent, warp),
            lanes,
        );
        (f64::from(end - warp) / f64::from(all), trace)
    };
    followed.iter().zip(ends).map(trace).collect()
}
