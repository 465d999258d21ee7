//! Which registers hold a value that is still needed, block by block.

use std::{borrow::Cow, ops::Range};

use petgraph::{algo::kosaraju_scc, graph::DiGraph};

use super::{
    BlockId, Callee, Cfg, RegSet,
    digest::Step,
    numbering::{GuardNames, Numbering},
    regset::{STACK_POINTER, slot},
    values::Kind,
};
use crate::isa::{File, Instruction, Section, sym};

/// What a call reads and may write, besides its operands.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Effect {
    pub reads: RegSet,
    pub writes: RegSet,
}

impl Effect {
    /// The calling convention, for a callee that cannot be inspected.
    pub fn by_convention() -> Self {
        Self {
            reads: RegSet::default(),
            writes: RegSet::of(File::R, [0].into_iter().chain(3..16))
                | RegSet::of(File::UR, 4..36)
                | RegSet::of(File::P, 0..7)
                | RegSet::of(File::UP, 0..7),
        }
    }
}

/// Liveness within each function.
pub(super) struct Liveness {
    /// For each block, what is live where it starts.
    pub live_in: Vec<RegSet>,
    /// For each block, what it may write.
    pub written: Vec<RegSet>,
    /// For each function, what a call of it does.
    effects: Vec<Effect>,
    external: Effect,
    /// Without the effects of calls.
    transfers: Vec<Transfer>,
    /// For each block whose branch has a guard that also guards writes: its edges, in order.
    edges: Vec<Option<Box<[Edge]>>>,
    /// Where each block's reads and values start in the [`Numbering`], and where the last one's end.
    starts: Vec<(u32, u32)>,
    /// Every register that an instruction names.
    pub named: RegSet,
}

/// An edge that is only taken under a guard.
pub(super) struct Edge {
    /// The guard's name.
    pub guard: u32,
    /// What the block writes under it, and so has surely written on this edge.
    pub written: RegSet,
}

/// What one block does to registers.
#[derive(Clone, Copy, Default)]
struct Transfer {
    /// Read before the block has written them.
    exposed: RegSet,
    /// Written in every thread.
    killed: RegSet,
}

impl Transfer {
    /// Adds the effect of the call that ends the block.
    fn end_with(&mut self, call: &Instruction, effect: Effect) {
        self.exposed |= effect.reads - self.killed;
        if call.guard().always() {
            self.killed |= effect.writes;
        }
    }
}

impl Liveness {
    pub fn new(code: &Section<'_>, numbering: &Numbering, steps: &[Step], cfg: &Cfg) -> Self {
        let (count, values) = (cfg.blocks.len(), &numbering.values);
        let extents = cfg.blocks.iter().map(|block| values.extents[block.first()]);
        let starts = extents.map(|extent| (extent.first_read, extent.first_write));
        let end = (values.reads.len() as u32, values.count() as u32);
        let external = Effect::by_convention();
        let mut this = Self {
            live_in: vec![RegSet::default(); count],
            written: Vec::with_capacity(count),
            // Until a function is solved, as it is not for a recursive call.
            effects: vec![external; cfg.functions.len()],
            external,
            transfers: Vec::with_capacity(count),
            starts: starts.chain([end]).collect(),
            edges: Vec::with_capacity(count),
            named: RegSet::default(),
        };
        for block in cfg.block_ids() {
            this.scan(block, numbering);
            let edges = this.guarded_edges(block, code, numbering, steps, cfg);
            this.edges.push(edges);
        }
        let mut transfers = this.transfers.clone();
        let mut order = cfg.dominance.preorder.clone();
        order.reverse();
        order.sort_by_key(|&block| cfg[block].function);
        for function in callees_first(cfg) {
            let start = order.partition_point(|&block| cfg[block].function < function);
            let end = order.partition_point(|&block| cfg[block].function <= function);
            let mut writes = RegSet::default();
            for &block in &order[start..end] {
                let last = cfg[block].last();
                if let Some(callee) = cfg.call_at(last) {
                    let effect = this.effect(callee);
                    transfers[block.index()].end_with(code.like(last), effect);
                    this.written[block.index()] |= effect.writes;
                }
                writes |= this.written[block.index()];
            }
            // Joins are placed by this, and a merge takes the old value on any edge.
            solve(cfg, &order[start..end], &transfers, &[], &mut this.live_in);
            if let Some(&first) = order[start..end].iter().min() {
                writes.remove(slot(STACK_POINTER));
                let reads = this.live_in[first.index()];
                this.effects[function] = Effect { reads, writes };
            }
        }
        this
    }

    /// The block's part of the reads, and of the values, of the [`Numbering`].
    pub fn parts(&self, block: BlockId) -> (Range<usize>, Range<u32>) {
        let (start, end) = (self.starts[block.index()], self.starts[block.index() + 1]);
        (start.0 as usize..end.0 as usize, start.1..end.1)
    }

    pub fn effect(&self, callee: Callee) -> Effect {
        match callee {
            Callee::Local(function) => self.effects[function],
            Callee::External => self.external,
        }
    }

    /// Every register that the block's own instructions read or write, and perhaps more.
    pub fn touched(&self, block: BlockId) -> RegSet {
        self.transfers[block.index()].exposed | self.written[block.index()]
    }

    /// The edges of a block, if what is surely written differs between them.
    pub fn edges(&self, block: BlockId) -> &[Edge] {
        self.edges[block.index()].as_deref().unwrap_or_default()
    }

    /// What would be live where each block starts if each call did what `call` says and every
    /// return read `preserved`. Unlike `live_in`, it allows for the guards of edges.
    pub fn assuming(
        &self,
        code: &Section<'_>,
        cfg: &Cfg,
        call: &dyn Fn(Callee) -> Effect,
        preserved: RegSet,
    ) -> Cow<'_, [RegSet]> {
        let is_plain = cfg.calls.is_empty() && preserved == RegSet::default();
        if is_plain && self.edges.iter().all(Option::is_none) {
            return Cow::Borrowed(&self.live_in);
        }
        let mut transfers = self.transfers.clone();
        for (block, transfer) in cfg.blocks.iter().zip(&mut transfers) {
            let last = code.like(block.last());
            if let Some(callee) = cfg.call_at(block.last()) {
                transfer.end_with(last, call(callee));
            } else if !is_plain && last.opcode() == sym::RET {
                transfer.exposed |= preserved - transfer.killed;
            }
        }
        let postorder: Vec<BlockId> = cfg.dominance.preorder.iter().rev().copied().collect();
        let mut live_in = vec![RegSet::default(); cfg.blocks.len()];
        solve(cfg, &postorder, &transfers, &self.edges, &mut live_in);
        Cow::Owned(live_in)
    }

    /// ptxas often writes one arm's result under the guard of the branch that skips the other arm.
    fn guarded_edges(
        &self,
        block: BlockId,
        code: &Section<'_>,
        numbering: &Numbering,
        steps: &[Step],
        cfg: &Cfg,
    ) -> Option<Box<[Edge]>> {
        let last = cfg[block].last();
        let guard = steps[last].guard;
        if guard <= GuardNames::NEVER
            || self.written[block.index()] == self.transfers[block.index()].killed
        {
            return None;
        }
        let own = self.parts(block).1;
        let mut written = [RegSet::default(); 2];
        for node in &numbering.values.nodes[own.start as usize..own.end as usize] {
            if node.kind == Kind::WrittenIf
                && let Some(side) =
                    written.get_mut((steps[node.at as usize].guard ^ guard) as usize)
            {
                side.insert(node.slot.into());
            }
        }
        if written == [RegSet::default(); 2] {
            return None;
        }
        let edge = |side: u32| Edge {
            guard: guard ^ side,
            written: written[side as usize],
        };
        match (code.like(last).opcode(), cfg.successors(block).len()) {
            _ if cfg[block].has_second_condition => None,
            (sym::BRA, 2) => Some([edge(1), edge(0)].into()),
            (sym::EXIT, 1) => Some([edge(1)].into()),
            _ => None,
        }
    }

    /// Adds what the next block does.
    fn scan(&mut self, block: BlockId, numbering: &Numbering) {
        let Numbering { values, oldest, .. } = numbering;
        let (reads, own) = self.parts(block);
        let (mut transfer, mut written) = (Transfer::default(), RegSet::default());
        for (value, &slot) in values.reads[reads.clone()]
            .iter()
            .zip(&values.read_slots[reads])
        {
            let is_older = oldest[value.index()].0 < own.start;
            transfer.exposed.insert_if(slot.into(), is_older);
        }
        let places = own.start as usize..own.end as usize;
        for (node, oldest) in values.nodes[places.clone()].iter().zip(&oldest[places]) {
            let kills = (node.kind != Kind::WrittenIf) & (oldest.0 >= own.start);
            written.insert(node.slot.into());
            transfer.killed.insert_if(node.slot.into(), kills);
        }
        self.named |= transfer.exposed | written;
        self.written.push(written);
        self.transfers.push(transfer);
    }
}

fn solve(
    cfg: &Cfg,
    postorder: &[BlockId],
    transfers: &[Transfer],
    edges: &[Option<Box<[Edge]>>],
    live_in: &mut [RegSet],
) {
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in postorder {
            let Transfer { exposed, killed } = transfers[block.index()];
            let edges = edges.get(block.index()).and_then(Option::as_deref);
            let mut live_out = RegSet::default();
            for (index, next) in cfg.successors(block).iter().enumerate() {
                live_out |= match edges {
                    Some(edges) => live_in[next.index()] - edges[index].written,
                    None => live_in[next.index()],
                };
            }
            let live = exposed | (live_out - killed);
            if live != live_in[block.index()] {
                live_in[block.index()] = live;
                // Only a predecessor that was already visited needs another pass.
                let mut before = cfg.predecessors(block).iter();
                changed |= before.any(|&before| cfg.rank(before) >= cfg.rank(block));
            }
        }
    }
}

/// The functions, each after those that it calls, recursion aside.
fn callees_first(cfg: &Cfg) -> Vec<usize> {
    if cfg.functions.len() == 1 {
        return vec![0];
    }
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<_> = cfg.functions.iter().map(|_| graph.add_node(())).collect();
    for call in &cfg.calls {
        if let Callee::Local(callee) = call.callee {
            graph.add_edge(nodes[cfg.function_of(call.at)], nodes[callee], ());
        }
    }
    let components = kosaraju_scc(&graph).into_iter();
    components.flatten().map(|node| node.index()).collect()
}
