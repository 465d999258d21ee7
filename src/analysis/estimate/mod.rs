//! What limits a kernel, how long it takes, and what a fix would gain. `docs/estimate.md` has the
//! method and its measured error.

mod assumptions;
mod fix;
mod legs;
mod model;
mod path;
mod peak;
mod region;
mod resources;
mod stalls;
mod steps;
mod total;

use std::{cell::OnceCell, rc::Rc};

pub use fix::Fix;
pub use model::{AccessCounts, Culprit, Estimate, Limit, LoopEstimate, Peak, Stall};

use self::{
    assumptions::Unknowns,
    path::{Blame, Cause},
    region::{Pace, Region, Resident},
    resources::Rates,
    steps::Costs,
    total::Total,
};
use super::{
    Launch,
    hardware::{Hardware, WARP},
    occupancy,
    warp::{self, Behaviour},
};
use crate::{
    ir::{InstId, KernelIr, LoopId},
    isa::Memory,
};

/// A loop is dominant from this part of the kernel's time.
const DOMINANT: f64 = 0.5;
/// Amounts of work that differ by no more than this part are the same.
const SAME_WORK: f64 = 0.02;
/// What is left of the L1 cache when shared memory takes all that it can, from sm_80 on.
const LEAST_L1_BYTES: f64 = 28.0 * 1024.0;

/// What a kernel's warps will do, and how long that takes.
pub struct Forecast<'a> {
    ir: &'a KernelIr,
    /// `None` if the code has an undecoded word.
    pub behaviour: Option<Behaviour>,
    /// `None` also for a device function, for a kernel that cannot launch, and for an unknown target.
    timing: Option<Timing>,
    launch: &'a Launch,
    /// The same for a grid of one block.
    lone_block: OnceCell<Option<Timing>>,
}

struct Timing {
    rates: Rates,
    resident: Resident,
    /// The most blocks that the grid gives a multiprocessor.
    blocks_in_grid: f64,
    /// The code outside loops, then each work loop.
    regions: Rc<[Region]>,
    /// The part of the resident threads' stacks that does not fit in L1. `regions` depend on it.
    local_misses: f32,
    paces: Vec<Pace>,
    total: Total,
    assumes: Vec<String>,
}

/// To so many decimals.
fn rounded(figure: f64, decimals: i32) -> f64 {
    (figure * 10f64.powi(decimals)).round() / 10f64.powi(decimals)
}

impl<'a> Forecast<'a> {
    /// The forecast for `launch`, with stand-ins for what that leaves open.
    pub fn new(ir: &'a KernelIr, launch: &'a Launch) -> Self {
        let behaviour = Behaviour::of(ir, launch);
        let timing = behaviour
            .as_ref()
            .and_then(|it| Timing::new::<Cause>(ir, it, launch, None));
        Self {
            behaviour,
            timing,
            ..Self::none(ir, launch)
        }
    }

    /// One that follows no warp, and so gives no estimate and no gain.
    pub fn none(ir: &'a KernelIr, launch: &'a Launch) -> Self {
        Self {
            ir,
            behaviour: None,
            timing: None,
            launch,
            lone_block: OnceCell::new(),
        }
    }

    /// How many accesses have a predicted cost, and how many have none.
    pub fn accesses(&self) -> AccessCounts {
        let counted = self.ir.code.select(|form| {
            let memory = form.class.access().map(|it| it.memory);
            matches!(
                memory,
                Some(Memory::Global | Memory::Shared | Memory::Generic)
            )
        });
        let all = counted
            .iter()
            .filter(|&at| self.ir.cold(at).is_none())
            .count();
        let accesses = self.behaviour.as_ref().map_or(&[][..], |it| &it.accesses);
        let by_instruction = accesses.chunk_by(|a, b| a.at == b.at);
        let judged = by_instruction
            .filter(|sides| sides.iter().all(|it| it.is_judged))
            .count();
        AccessCounts {
            judged: judged as u32,
            unjudged: all.saturating_sub(judged) as u32,
        }
    }

    /// Whether both rest on the same trips, traffic and waste, so that their times can be compared.
    /// A rewritten kernel's may not, if it hides a counter or an address.
    pub fn expects_the_work_of(&self, other: &Self) -> bool {
        let work = |of: &Self| {
            let (timing, behaviour) = of.timing.as_ref().zip(of.behaviour.as_ref())?;
            let sum = |each: fn(&warp::Access) -> f32| {
                let accesses = behaviour.accesses.iter();
                accesses.map(|it| it.runs * f64::from(each(it))).sum()
            };
            let mut work = Vec::<f64>::from_iter(timing.regions.iter().map(|it| it.trips));
            work.push(sum(|it| it.traffic.l2_bytes));
            work.push(sum(|it| it.traffic.dram_bytes));
            work.push(sum(|it| it.cost - it.ideal));
            Some(work)
        };
        let is_near = |(a, b): (&f64, &f64)| (a - b).abs() <= SAME_WORK * a.max(*b).max(1.0);
        (work(self).zip(work(other)))
            .is_some_and(|(a, b)| a.len() == b.len() && a.iter().zip(&b).all(is_near))
    }

    /// The estimate for one trip of a work loop.
    pub fn of_loop(&self, id: LoopId) -> Option<LoopEstimate> {
        let timing = self.timing.as_ref()?;
        let index = timing
            .regions
            .binary_search_by_key(&Some(id), |it| it.id)
            .ok()?;
        Some(LoopEstimate {
            limit: timing.total.limits[index],
            cycles: rounded(timing.total.cycles[index], 1),
        })
    }

    /// The estimate for the kernel.
    pub fn estimate(&self) -> Option<Estimate> {
        let (ir, (timing, behaviour)) =
            (self.ir, self.timing.as_ref().zip(self.behaviour.as_ref())?);
        let Timing {
            regions,
            paces,
            total,
            ..
        } = timing;
        let (heaviest, part) = total.heaviest(regions, paces);
        let dominant_loop =
            (regions[heaviest].id).filter(|&id| part >= DOMINANT && !ir.loops[id].has_inner_work);
        let (limit, cause) = (total.limits[heaviest], total.causes[heaviest]);
        let (peak_of, busy) = peak::of(ir, timing, limit);
        // The last warp of a block may have idle lanes.
        let lanes = match peak_of {
            Peak::Fp16 | Peak::Fp32 | Peak::Fp64 => {
                f64::from(behaviour.shape.threads()) / f64::from(WARP * behaviour.shape.warps())
            }
            _ => 1.0,
        };
        Some(Estimate {
            limit,
            dominant_loop,
            cycles: rounded(
                dominant_loop.map_or(total.run_cycles, |_| total.cycles[heaviest]),
                1,
            ),
            run_cycles: rounded(total.run_cycles, 1),
            peak_share: rounded((busy * lanes / total.run_cycles).min(1.0), 3),
            peak_of,
            culprit: stalls::culprit(
                ir,
                behaviour,
                &timing.rates,
                (&regions[cause], &paces[cause]),
                limit,
            ),
            resident_warps: (timing.resident.blocks * timing.resident.warps_per_block).round()
                as u32,
            assumes: timing.assumes.clone(),
            stalls: stalls::worst(ir, timing),
        })
    }

    /// The part of the kernel's time that `fix` would save at `places`, which are ascending.
    /// `None` if the stand-ins lead past them all.
    pub fn gain(&self, fix: Fix, places: &[InstId]) -> Option<f64> {
        self.gain_in(self.timing.as_ref()?, fix, places)
    }

    /// The same for a block that has the GPU to itself, where no other block fills its waits and
    /// DRAM is idle. `None` also if the grid is known.
    pub fn gain_in_lone_block(&self, fix: Fix, places: &[InstId]) -> Option<f64> {
        let timing = self.lone_block.get_or_init(|| {
            self.launch.grid_for(self.ir).is_none().then_some(())?;
            let launch = Launch {
                grid: Some([1; 3]),
                ..self.launch.clone()
            };
            Timing::new::<()>(
                self.ir,
                self.behaviour.as_ref()?,
                &launch,
                self.timing.as_ref(),
            )
        });
        self.gain_in(timing.as_ref()?, fix, places)
    }

    fn gain_in(&self, timing: &Timing, fix: Fix, places: &[InstId]) -> Option<f64> {
        let behaviour = self.behaviour.as_ref()?;
        places
            .iter()
            .any(|&at| behaviour.is_likely(self.ir.cfg.block_of(at)))
            .then_some(())?;
        let mut changed: Vec<_> = places.iter().map(|&at| self.ir.work_loop_of(at)).collect();
        changed.sort_unstable();
        changed.dedup();
        let fixed = timing
            .regions
            .iter()
            .zip(&timing.paces)
            .map(|(region, pace)| {
                let is_hit = region.trips > 1e-4
                    && (changed.binary_search(&region.id).is_ok()
                        || self.ir.cfg.functions.len() > 1);
                let changes = is_hit.then(|| fix.made_in((self.ir, behaviour), region, places));
                match changes.filter(|it| !it.is_empty()) {
                    Some(changes) => region.pace::<()>(&timing.rates, timing.resident, &changes),
                    None => pace.without_pauses(),
                }
            });
        Some(timing.gain(self.ir, behaviour, &fixed.collect::<Vec<_>>()))
    }

    /// The same if a multiprocessor held `factor` times as many blocks.
    pub fn gain_of_blocks(&self, factor: f64) -> Option<f64> {
        let (timing, behaviour) = self.timing.as_ref().zip(self.behaviour.as_ref())?;
        let blocks = (timing.resident.blocks * factor).min(timing.blocks_in_grid);
        let resident = Resident {
            blocks,
            ..timing.resident
        };
        let paces: Vec<_> = timing
            .regions
            .iter()
            .map(|it| it.pace::<()>(&timing.rates, resident, &[]))
            .collect();
        Some(timing.gain(self.ir, behaviour, &paces))
    }
}

impl Timing {
    /// It shares the regions of `like`, which is for another grid, where they are the same.
    fn new<B: Blame>(
        ir: &KernelIr,
        behaviour: &Behaviour,
        launch: &Launch,
        like: Option<&Self>,
    ) -> Option<Self> {
        let (gpu, gpu_is_assumed) = launch.gpu_for(ir).filter(|_| ir.entry)?;
        let hardware = Hardware::of(launch.device_for(ir))?;
        let intervals = hardware.intervals.as_ref()?;
        let sized = Launch {
            block_size: Some(behaviour.shape.threads()),
            ..launch.clone()
        };
        let occupancy = occupancy::of(ir, &sized);
        let fitting = match &occupancy {
            Some(occupancy) => occupancy.by_block_size.first()?.blocks,
            None => occupancy::blocks_if_registers_are_unknown(ir, &sized)?,
        };
        let grid = launch
            .grid_for(ir)
            .map(|it| it.iter().map(|&it| f64::from(it)).product::<f64>());
        let all = f64::from(gpu.multiprocessors.max(1));
        let busy = grid.map_or(all, |blocks| blocks.clamp(1.0, all));
        let blocks_in_grid = grid.map_or(f64::MAX, |blocks| (blocks / busy).max(1.0));
        let resident = Resident {
            blocks: f64::from(Some(fitting).filter(|&it| it > 0)?).min(blocks_in_grid),
            warps_per_block: behaviour.shape.warps().into(),
        };
        let rates = Rates::new(intervals, &gpu, busy as u32, ir.metadata.profile.is_some());
        let shared = (occupancy.as_ref()).map_or(0.0, |it| match it.lacks_dynamic_shared {
            true => f64::from(hardware.shared),
            false => resident.blocks * f64::from(it.shared_bytes),
        });
        let l1 = f64::from(hardware.shared) - shared + LEAST_L1_BYTES;
        let l1_per_thread = l1 / (resident.blocks * f64::from(behaviour.shape.threads()));
        let stack = ir.metadata.stack().unwrap_or(0).max(1) as f32;
        let local_misses = (1.0 - l1_per_thread as f32 / stack).max(0.0);
        let regions = match like.filter(|it| it.local_misses == local_misses) {
            Some(like) => like.regions.clone(),
            None => region::all(&Costs::new(ir, behaviour, &rates, local_misses)).into(),
        };
        let paces: Vec<_> = regions
            .iter()
            .map(|it| it.pace::<B>(&rates, resident, &[]))
            .collect();
        let refused = launch.parameters.iter().filter(|&&(index, bits)| {
            let slot = ir.metadata.parameter_slots.get(index as usize);
            slot.is_none_or(|slot| !warp::takes(slot.len(), bits))
        });
        let unknown = Unknowns {
            gpu: gpu_is_assumed.then_some(&gpu.name),
            gpu_was_given: launch.gpu.is_some() && ir.metadata.profiled_launch().is_none(),
            refused_parameters: refused.map(|it| it.0).collect(),
            grid: grid.is_none(),
            dynamic_shared: occupancy.is_some_and(|it| it.lacks_dynamic_shared),
            control: ir.code.control(InstId::new(0)).is_none(),
        };
        let total = Total::new(ir, behaviour, &regions, &paces);
        (total.run_cycles.is_finite() && total.run_cycles > 0.0).then(|| Self {
            assumes: assumptions::sentences(behaviour, &unknown),
            total,
            rates,
            resident,
            blocks_in_grid,
            regions,
            local_misses,
            paces,
        })
    }

    fn gain(&self, ir: &KernelIr, behaviour: &Behaviour, paces: &[Pace]) -> f64 {
        let after = Total::new(ir, behaviour, &self.regions, paces).run_cycles;
        rounded((1.0 - after / self.total.run_cycles).max(0.0), 3)
    }
}
