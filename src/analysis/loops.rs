//! Natural loops, their tree, and which of them only wait.

use std::ops::Index;

use serde::Serialize;

use super::{BlockId, Cfg, Class, Direction, Memory, RegSet};
use crate::isa::{Instruction, Section, sym};

/// Loops nested deeper are left out of the tree, which keeps the lists of blocks linear in size.
const MAX_NESTING: usize = 64;

/// No loop that only waits is longer.
const MAX_SPIN_INSTRUCTIONS: usize = 64;

/// A loop's number. Each loop comes before those inside it; siblings are in address order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct LoopId(pub u32);

impl LoopId {
    /// The number, to index with.
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// Why a loop goes round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LoopKind {
    /// To do more work.
    Work,
    /// To wait for a barrier, a flag or a resource, or to give each lane its turn.
    Spin,
    /// To try a compare-and-swap again.
    Retry,
}

/// The blocks that can return to a header which dominates them.
#[derive(Clone, Debug)]
pub struct Loop {
    /// Where each iteration starts.
    pub header: BlockId,
    /// The blocks that lead back to the header.
    pub latches: Vec<BlockId>,
    /// Its blocks and those of the loops inside it, ascending. They need not be adjacent.
    pub blocks: Vec<BlockId>,
    /// The loop round it.
    pub parent: Option<LoopId>,
    /// Why it goes round.
    pub kind: LoopKind,
    /// How many work loops hold its header, itself included.
    pub depth: u32,
    /// Whether a work loop lies inside it.
    pub has_inner_work: bool,
    /// The number after that of the last loop inside it.
    end: u32,
}

/// The loop tree of a section.
pub struct Loops {
    loops: Vec<Loop>,
    innermost: Vec<Option<LoopId>>,
}

impl Loops {
    pub(super) fn new(code: &Section<'_>, classes: &[Class], cfg: &Cfg) -> Self {
        let mut this = Self::number(cfg, &nest(cfg));
        for block in cfg.block_ids() {
            let mut next = this.innermost(block);
            while let Some(id) = next {
                this.loops[id.index()].blocks.push(block);
                next = this[id].parent;
            }
        }
        for id in this.ids().rev() {
            if !this[id].has_inner_work {
                this.loops[id.index()].kind = this.kind(id, code, classes, cfg);
            }
            if let (LoopKind::Work, Some(parent)) = (this[id].kind, this[id].parent) {
                this.loops[parent.index()].has_inner_work = true;
            }
        }
        for id in this.ids() {
            let outside = this[id].parent.map_or(0, |parent| this[parent].depth);
            this.loops[id.index()].depth = outside + u32::from(this[id].kind == LoopKind::Work);
        }
        this
    }

    /// Every loop's number, ascending.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = LoopId> + ExactSizeIterator + use<> {
        (0..self.loops.len() as u32).map(LoopId)
    }

    /// The innermost loop of any kind that holds the block.
    #[inline]
    pub fn innermost(&self, block: BlockId) -> Option<LoopId> {
        self.innermost[block.index()]
    }

    /// The innermost work loop that holds the block.
    pub fn innermost_work(&self, block: BlockId) -> Option<LoopId> {
        (self.around(block)).find(|&id| self[id].kind == LoopKind::Work)
    }

    /// The loops that hold the block, from the inside out.
    pub fn around(&self, block: BlockId) -> impl Iterator<Item = LoopId> {
        std::iter::successors(self.innermost(block), |&id| self[id].parent)
    }

    /// Whether the loop, or one inside it, holds the block.
    #[inline]
    pub fn contains(&self, id: LoopId, block: BlockId) -> bool {
        (self.innermost(block)).is_some_and(|inner| (id.0..self[id].end).contains(&inner.0))
    }

    /// Numbers the loops in preorder.
    fn number(cfg: &Cfg, nesting: &Nesting) -> Self {
        let Nesting { is_header, owner } = nesting;
        let mut this = Self {
            loops: Vec::new(),
            innermost: vec![None; cfg.blocks.len()],
        };
        let headers = cfg.block_ids().filter(|block| is_header[block.index()]);
        let mut by_parent: Vec<_> = headers.map(|h| (owner[h.index()], h)).collect();
        by_parent.sort_unstable();
        let children = |parent: Option<BlockId>| {
            let start = by_parent.partition_point(|&(owner, _)| owner < parent);
            let end = by_parent.partition_point(|&(owner, _)| owner <= parent);
            by_parent[start..end].iter().rev().map(|&(_, child)| child)
        };
        let mut stack: Vec<_> = children(None).map(|header| (header, None, 0)).collect();
        while let Some((header, parent, nesting)) = stack.pop() {
            let mut id = parent;
            if nesting < MAX_NESTING {
                id = Some(LoopId(this.loops.len() as u32));
                this.loops.push(Loop {
                    header,
                    latches: latches(cfg, header).collect(),
                    blocks: Vec::new(),
                    parent,
                    kind: LoopKind::Work,
                    depth: 0,
                    has_inner_work: false,
                    end: this.loops.len() as u32 + 1,
                });
            }
            this.innermost[header.index()] = id;
            stack.extend(children(Some(header)).map(|child| (child, id, nesting + 1)));
        }
        for id in this.ids().rev() {
            if let Some(parent) = this[id].parent {
                this.loops[parent.index()].end = this[parent].end.max(this[id].end);
            }
        }
        for block in (0..cfg.blocks.len()).filter(|&block| !is_header[block]) {
            this.innermost[block] = owner[block].and_then(|header| this.innermost(header));
        }
        this
    }

    /// A loop only waits if what it polls decides when it ends, and it does nothing else.
    fn kind(&self, id: LoopId, code: &Section<'_>, classes: &[Class], cfg: &Cfg) -> LoopKind {
        let body = || self[id].blocks.iter().flat_map(|&block| cfg[block].range());
        // On sm_75, a back edge may yield in a loop of its own until the lanes have met.
        let yields = |id: LoopId| {
            let mut body = self[id].blocks.iter().flat_map(|&block| cfg[block].range());
            body.clone().any(|at| code.like(at).opcode() == sym::YIELD)
                && body.all(|at| {
                    use sym::*;
                    matches!(code.like(at).opcode(), VOTE | VOTEU | YIELD | LOP3 | BRA)
                })
        };
        let is_long = body().nth(MAX_SPIN_INSTRUCTIONS).is_some();
        if is_long || !(id.0 + 1..self[id].end).map(LoopId).all(yields) {
            return LoopKind::Work;
        }
        let by_lane = |&latch: &BlockId| {
            let branch = &code[cfg[latch].last()];
            branch.opcode() == sym::BRA && branch.has(sym::U) && branch.has(sym::ANY)
        };
        if self[id].latches.iter().all(by_lane) || yields(id) {
            return LoopKind::Spin;
        }
        let mut written = RegSet::default();
        body().for_each(|at| written.insert_spans(code[at].writes()));
        let decides = |is_source: &dyn Fn(usize) -> bool| {
            let mut tainted = RegSet::default();
            // Twice, for what is carried round the back edge.
            for at in body().chain(body()) {
                if is_source(at) || tainted.meets(code[at].reads()) {
                    tainted.insert_spans(code[at].writes());
                }
            }
            body().any(|at| classes[at] == Class::Control && tainted.meets(code[at].reads()))
        };
        let swaps = |at: usize| {
            classes[at].access().is_some()
                && (code.like(at).has(sym::CAS) || code.like(at).has(sym::CAST))
        };
        if body().any(swaps) && decides(&swaps) {
            return LoopKind::Retry;
        }
        let polls = |at: usize| match (classes[at], code.like(at).opcode()) {
            (_, sym::SYNCS) => code.like(at).has(sym::PHASECHK),
            (_, sym::USETMAXREG | sym::UTCATOMSWS) => true,
            (_, sym::CS2R | sym::S2R | sym::S2UR | sym::CS2UR) => reads_clock(&code[at]),
            (Class::Memory(access), _) => {
                let address = |span: &&crate::isa::Span| {
                    let operand = code[at].operands().get(usize::from(span.operand));
                    operand.is_some_and(|operand| operand.address().is_some())
                };
                let mut address = code[at].reads().iter().filter(address);
                matches!(access.direction, Direction::Load | Direction::Atomic)
                    && !matches!(access.memory, Memory::Constant | Memory::Local)
                    // `__ldca` is strong within its multiprocessor, and waits for nothing.
                    && (code.like(at).has(sym::STRONG) && !code.like(at).has(sym::SM)
                        || !address.any(|&span| written.meets(&[span])))
            }
            _ => false,
        };
        let works = |at: usize| match classes[at] {
            Class::Memory(access) => {
                !matches!(access.memory, Memory::Constant | Memory::Local) && !polls(at)
            }
            Class::Float(super::Precision::Half) => false, // It also builds constants.
            Class::Float(_) | Class::Special | Class::Mma(_) | Class::Bulk(_) => true,
            _ => false,
        };
        if !body().any(works) && decides(&polls) {
            LoopKind::Spin
        } else {
            LoopKind::Work
        }
    }
}

impl Index<LoopId> for Loops {
    type Output = Loop;

    #[inline]
    fn index(&self, id: LoopId) -> &Loop {
        &self.loops[id.index()]
    }
}

fn reads_clock(instruction: &Instruction) -> bool {
    instruction.sources().iter().any(|operand| {
        matches!(operand.value(), crate::isa::Value::Name(name)
            if name.as_str().starts_with("SR_CLOCK") || name.as_str().starts_with("SR_GLOBALTIMER"))
    })
}

fn latches(cfg: &Cfg, header: BlockId) -> impl Iterator<Item = BlockId> {
    let predecessors = cfg.predecessors(header).iter().copied();
    predecessors.filter(move |&latch| cfg.block_dominates(header, latch))
}

struct Nesting {
    is_header: Vec<bool>,
    /// For each block, the header of the innermost loop that holds it and is not its own.
    owner: Vec<Option<BlockId>>,
}

/// Collects inner loops first and lets each stand for its blocks, so that no block is walked twice.
fn nest(cfg: &Cfg) -> Nesting {
    let mut nesting = Nesting {
        is_header: vec![false; cfg.blocks.len()],
        owner: vec![None; cfg.blocks.len()],
    };
    let mut outermost: Vec<BlockId> = cfg.block_ids().collect();
    let mut stack = Vec::new();
    for &header in cfg.dominance.preorder.iter().rev() {
        stack.extend(latches(cfg, header));
        nesting.is_header[header.index()] = !stack.is_empty();
        while let Some(mut block) = stack.pop() {
            while outermost[block.index()] != block {
                let next = outermost[outermost[block.index()].index()];
                outermost[block.index()] = next;
                block = next;
            }
            if block != header {
                outermost[block.index()] = header;
                nesting.owner[block.index()] = Some(header);
                stack.extend(cfg.predecessors(block));
            }
        }
    }
    nesting
}
