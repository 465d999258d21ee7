//! CFG, loops, liveness, values, local memory, scoreboards, occupancy. Facts, no opinions.
//!
//! An instruction is named by its index in the section, here called `at`.

mod active;
mod calls;
mod cfg;
mod class;
mod cold;
mod condition;
mod digest;
mod dominance;
mod expression;
mod figures;
mod fold;
mod hardware;
mod held;
mod lanes;
mod lines;
mod lists;
mod liveness;
mod local;
mod loops;
mod numbering;
mod occupancy;
mod order;
mod origin;
mod pressure;
mod regset;
mod roles;
mod scan;
mod schedule;
mod shape;
mod ssa;
#[cfg(test)]
pub mod tests;
mod values;

use std::cell::{Cell, OnceCell, RefCell};

pub use cfg::{Block, BlockId, Call, Callee, Cfg, Function};
pub use class::{Access, Class, Direction, Memory, Mma, Pipe, Precision};
pub use cold::Cold;
pub use figures::{LoopFigures, MmaWait};
pub use held::Held;
pub use lines::own_line;
pub use local::{LocalAccess, LocalClass};
pub use loops::{LoopId, LoopKind, Loops};
pub use occupancy::{BlockSizeSource, Launch, Limiter, Occupancy, Residency};
pub use origin::Origin;
pub use pressure::Pressure;
pub use roles::{Job, WarpRole};
pub use schedule::Stop;
pub use shape::{Cost, Shape};
pub use values::{Source, ValueId, Values};

use self::regset::RegSet;
use crate::{
    cubin::{Kernel, Metadata},
    isa::{Section, Symbol, Traits},
    target::Target,
};

/// Everything that is known of one kernel's code. What few kernels need is worked out on first use.
pub struct Analysis<'a> {
    /// What the kernel was compiled for.
    pub target: Target,
    /// Its instructions.
    pub code: &'a Section<'a>,
    /// What the file says about it.
    pub metadata: &'a Metadata,
    /// False for a device function.
    pub entry: bool,
    /// The class of each instruction.
    pub classes: Vec<Class>,
    /// The opcode of each instruction.
    pub opcodes: Vec<Symbol>,
    /// And its traits.
    pub traits: Vec<Traits>,
    /// Blocks, edges, functions and dominance.
    pub cfg: Cfg,
    /// The loop tree.
    pub loops: Loops,
    /// Who reads what whom wrote.
    pub values: Values,
    /// Every access to local memory and every spill to shared memory, ascending.
    pub local: Vec<LocalAccess>,
    digest: digest::Digest,
    liveness: liveness::Liveness,
    cold: Vec<Option<Cold>>,
    /// For each value, whether it has been found to be no constant.
    variables: Vec<Cell<bool>>,
    origins: RefCell<origin::Origins>,
    /// `None` where it equals `demand`.
    pressure: OnceCell<Option<Pressure>>,
    demand: OnceCell<Pressure>,
}

impl<'a> Analysis<'a> {
    /// Analyses `kernel`, whose decoded instructions are `code`.
    pub fn new(target: Target, kernel: &'a Kernel<'_>, code: &'a Section<'a>) -> Self {
        let metadata = &kernel.metadata;
        let digest::Reading {
            classes,
            opcodes,
            traits,
            digest,
            numbering,
        } = digest::read(code, origin::first_parameter(target, metadata));
        let cfg = Cfg::new(code, &digest.controls, metadata);
        let loops = Loops::new(code, &classes, &cfg);
        let liveness = liveness::Liveness::new(code, &numbering, &digest.steps, &cfg);
        let values = ssa::complete(numbering.values, &digest.steps, &cfg, &liveness);
        let mut analysis = Self {
            target,
            code,
            metadata,
            entry: kernel.entry,
            classes,
            opcodes,
            traits,
            digest,
            cfg,
            loops,
            variables: vec![Cell::new(false); values.count()],
            values,
            local: Vec::new(),
            liveness,
            cold: Vec::new(),
            origins: RefCell::default(),
            pressure: OnceCell::new(),
            demand: OnceCell::new(),
        };
        analysis.cold = cold::find(&analysis);
        analysis.local = local::classify(&analysis);
        analysis
    }

    /// Whether the table declined any word.
    pub fn has_undecoded(&self) -> bool {
        self.digest.has_undecoded
    }

    /// Why the instruction seldom or never runs, if that is so.
    #[inline]
    pub fn cold(&self, at: usize) -> Option<Cold> {
        self.cold_block(self.cfg.block_of(at))
    }

    /// Why the block seldom or never runs, if that is so.
    #[inline]
    pub fn cold_block(&self, block: BlockId) -> Option<Cold> {
        self.cold[block.index()]
    }

    /// The innermost loop of any kind that holds the instruction.
    #[inline]
    pub fn loop_of(&self, at: usize) -> Option<LoopId> {
        self.loops.innermost(self.cfg.block_of(at))
    }

    /// The innermost work loop that holds the instruction.
    #[inline]
    pub fn work_loop_of(&self, at: usize) -> Option<LoopId> {
        self.loops.innermost_work(self.cfg.block_of(at))
    }

    /// How many work loops of its own function hold the instruction.
    #[inline]
    pub fn loop_depth(&self, at: usize) -> u32 {
        self.loop_of(at).map_or(0, |id| self.loops[id].depth)
    }

    /// Whether the loop, or one inside it, holds the instruction.
    #[inline]
    pub fn in_loop(&self, id: LoopId, at: usize) -> bool {
        self.loops.contains(id, self.cfg.block_of(at))
    }

    /// The instructions of a loop and of those inside it, ascending.
    pub fn loop_instructions(&self, id: LoopId) -> impl Iterator<Item = usize> {
        let blocks = self.loops[id].blocks.iter();
        blocks.flat_map(|&block| self.cfg[block].range())
    }

    /// The instruction's entry in [`local`](Self::local), if it has one.
    pub fn local_access(&self, at: usize) -> Option<&LocalAccess> {
        let found = self.local.binary_search_by_key(&at, |access| access.at);
        found.ok().map(|index| &self.local[index])
    }
}
