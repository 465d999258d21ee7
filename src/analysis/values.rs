//! Def-use and use-def chains, as static single assignment over single registers.
//!
//! Each write of a register makes a value. Where paths join, and where a guarded write may leave
//! the old value in place, a merge stands for the alternatives. So chains take linear space.

use std::{cell::OnceCell, ops::Range};

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{
    BlockId,
    regset::{reg_of, slot},
};
use crate::isa::Reg;

/// What one register holds between a write and the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ValueId(pub(super) u32);

impl ValueId {
    /// A number below [`Values::count`], to index with.
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The register held it when the function began. In a kernel it is undefined.
    Entry,
    /// This instruction wrote it.
    Written(usize),
    /// One of its [`inputs`](Values::inputs), by the path to the block that starts here.
    Join(usize),
    /// Its first input if the guard of this instruction held, and otherwise its second.
    Guarded(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Entry,
    Written,
    /// Written under a guard. A [`Kind::Guarded`] merge follows.
    WrittenIf,
    Join,
    Guarded,
}

/// No index.
pub(super) const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub slot: u16,
    pub kind: Kind,
    pub at: u32,
    /// Where a merge's part of `Values::inputs` starts. For a plain copy, its source's place in
    /// `Values::reads`.
    pub link: u32,
    /// How many inputs a merge has.
    pub inputs: u32,
}

impl Node {
    #[inline]
    pub const fn plain(slot: usize, kind: Kind, at: usize) -> Self {
        Self {
            slot: slot as u16,
            kind,
            at: at as u32,
            link: NONE,
            inputs: 0,
        }
    }
}

/// One instruction's part of `Values::reads` and of the values.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Extent {
    pub first_read: u32,
    pub first_write: u32,
    pub reads: u16,
    pub writes: u16,
    /// Whether its first read is its guard.
    pub reads_guard: bool,
}

impl Extent {
    #[inline]
    pub fn read_range(self) -> Range<usize> {
        self.first_read as usize..self.first_read as usize + usize::from(self.reads)
    }
}

/// For each value, a linked list of the instructions that read it and one of the merges that take it.
pub(super) struct Users {
    /// Where the two lists start in `links`.
    heads: Vec<[u32; 2]>,
    /// A user, and where the next is.
    links: Vec<(u32, u32)>,
}

impl Users {
    #[inline]
    fn list(&self, value: ValueId, which: usize) -> impl Iterator<Item = u32> {
        let mut place = self.heads[value.index()][which];
        std::iter::from_fn(move || {
            let &(user, next) = self.links.get(place as usize)?;
            place = next;
            Some(user)
        })
    }
}

/// Every value of a section. A call reads what its callee needs and writes what that may change.
pub struct Values {
    pub(super) nodes: Vec<Node>,
    pub(super) inputs: Vec<ValueId>,
    pub(super) reads: Vec<ValueId>,
    /// The slot of each of `reads`, which saves a look at its node.
    pub(super) read_slots: Vec<u16>,
    pub(super) extents: Vec<Extent>,
    /// The first join of each block, and the end of the last block's.
    pub(super) first_joins: Vec<u32>,
    pub(super) users: OnceCell<Users>,
}

impl Values {
    /// How many values there are.
    #[inline]
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    /// The register that holds it.
    #[inline]
    pub fn reg(&self, value: ValueId) -> Reg {
        reg_of(self.slot(value))
    }

    #[inline]
    pub(super) fn slot(&self, value: ValueId) -> usize {
        self.nodes[value.index()].slot.into()
    }

    /// Where it comes from.
    #[inline]
    pub fn source(&self, value: ValueId) -> Source {
        let Node { kind, at, .. } = self.nodes[value.index()];
        match kind {
            Kind::Entry => Source::Entry,
            Kind::Written | Kind::WrittenIf => Source::Written(at as usize),
            Kind::Join => Source::Join(at as usize),
            Kind::Guarded => Source::Guarded(at as usize),
        }
    }

    /// The instruction that wrote it, unless it is a merge or an entry value.
    #[inline]
    pub fn writer(&self, value: ValueId) -> Option<usize> {
        let node = &self.nodes[value.index()];
        matches!(node.kind, Kind::Written | Kind::WrittenIf).then_some(node.at as usize)
    }

    /// For each value, whether it has a [`writer`](Self::writer).
    pub fn are_written(&self) -> impl Iterator<Item = bool> {
        let kinds = self.nodes.iter().map(|node| node.kind);
        kinds.map(|kind| matches!(kind, Kind::Written | Kind::WrittenIf))
    }

    /// The alternatives of a merge. A join has one for each predecessor, in their order.
    #[inline]
    pub fn inputs(&self, value: ValueId) -> &[ValueId] {
        match self.nodes[value.index()] {
            Node { inputs: 0, .. } => &[],
            Node { link, inputs, .. } => &self.inputs[link as usize..][..inputs as usize],
        }
    }

    /// The value that `value` is a plain copy of.
    #[inline]
    pub(super) fn copied_from(&self, value: ValueId) -> Option<ValueId> {
        let node = &self.nodes[value.index()];
        let source = self.reads.get(node.link as usize);
        source.copied().filter(|_| node.inputs == 0)
    }

    /// The joins at the start of a block.
    #[inline]
    pub(super) fn joins(&self, block: BlockId) -> impl Iterator<Item = ValueId> + use<> {
        (self.first_joins[block.index()]..self.first_joins[block.index() + 1]).map(ValueId)
    }

    #[inline]
    pub(super) fn add_merge(
        &mut self,
        slot: usize,
        kind: Kind,
        at: usize,
        inputs: impl IntoIterator<Item = ValueId>,
    ) -> ValueId {
        let link = self.inputs.len() as u32;
        self.inputs.extend(inputs);
        self.nodes.push(Node {
            link,
            inputs: self.inputs.len() as u32 - link,
            ..Node::plain(slot, kind, at)
        });
        ValueId(self.nodes.len() as u32 - 1)
    }

    /// What the instruction reads, in the order of its `reads()`, wide operands spelled out.
    #[inline]
    pub fn reads(&self, at: usize) -> &[ValueId] {
        &self.reads[self.extents[at].read_range()]
    }

    /// The slots of the same.
    #[inline]
    pub(super) fn read_slots(&self, at: usize) -> &[u16] {
        &self.read_slots[self.extents[at].read_range()]
    }

    /// The same without its guard.
    #[inline]
    pub(super) fn data_reads(&self, at: usize) -> &[ValueId] {
        &self.reads(at)[usize::from(self.extents[at].reads_guard)..]
    }

    /// The value of the instruction's guard, unless that is constant.
    #[inline]
    pub(super) fn guard(&self, at: usize) -> Option<ValueId> {
        let first = self.reads(at).first().copied();
        first.filter(|_| self.extents[at].reads_guard)
    }

    /// What the instruction writes, in the order of its `writes()`, wide operands spelled out.
    #[inline]
    pub fn writes(&self, at: usize) -> impl ExactSizeIterator<Item = ValueId> + Clone + use<> {
        self.write_range(at).map(ValueId)
    }

    #[inline]
    pub(super) fn write_range(&self, at: usize) -> Range<u32> {
        let extent = self.extents[at];
        extent.first_write..extent.first_write + u32::from(extent.writes)
    }

    /// The value that the instruction reads from `reg`.
    #[inline]
    pub fn read(&self, at: usize, reg: Reg) -> Option<ValueId> {
        let (wanted, places) = (slot(reg) as u16, self.extents[at].read_range());
        let mut slots = self.read_slots[places.clone()].iter();
        Some(self.reads[places.start + slots.position(|&slot| slot == wanted)?])
    }

    /// The value that the instruction writes to `reg`.
    #[inline]
    pub fn write(&self, at: usize, reg: Reg) -> Option<ValueId> {
        let wanted = slot(reg);
        self.writes(at).find(|&value| self.slot(value) == wanted)
    }

    /// The written and entry values that `value` may be: its reaching definitions.
    #[inline]
    pub fn definitions(&self, value: ValueId) -> SmallVec<[ValueId; 4]> {
        let mut found = SmallVec::new();
        Self::search(value, |value, next| match self.inputs(value) {
            [] => found.push(value),
            inputs => next.extend_from_slice(inputs),
        });
        found
    }

    /// The instructions that may read `value`, directly or through merges, ascending.
    pub fn readers(&self, value: ValueId) -> SmallVec<[usize; 4]> {
        let mut found = SmallVec::new();
        Self::search(value, |value, next| {
            found.extend(self.direct_readers(value));
            next.extend(self.merges(value));
        });
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The instructions that read exactly this value, ascending; once for each operand.
    #[inline]
    pub fn direct_readers(&self, value: ValueId) -> impl Iterator<Item = usize> {
        self.users().list(value, 0).map(|at| at as usize)
    }

    /// The merges that have this value as an input.
    #[inline]
    pub fn merges(&self, value: ValueId) -> impl Iterator<Item = ValueId> {
        self.users().list(value, 1).map(ValueId)
    }

    /// Calls `visit` once on `start` and on each value that `visit` adds.
    #[inline]
    pub fn search(start: ValueId, mut visit: impl FnMut(ValueId, &mut SmallVec<[ValueId; 8]>)) {
        const FEW: usize = 16;
        let mut next = SmallVec::new();
        visit(start, &mut next);
        if next.is_empty() {
            return;
        }
        let mut few = SmallVec::<[ValueId; FEW]>::from_elem(start, 1);
        let mut many = FxHashSet::default();
        while let Some(value) = next.pop() {
            if few.contains(&value) {
                continue;
            }
            if few.len() < FEW {
                few.push(value);
            } else if !many.insert(value) {
                continue;
            }
            visit(value, &mut next);
        }
    }

    #[inline]
    fn users(&self) -> &Users {
        self.users.get_or_init(|| self.find_users())
    }

    #[inline(never)]
    fn find_users(&self) -> Users {
        let mut heads = vec![[NONE; 2]; self.count()];
        // A link has the place of its read or, after all those, of its input.
        let mut links = vec![(0, 0); self.reads.len() + self.inputs.len()];
        let mut link = |place: usize, values: &[ValueId], which: usize, user: u32| {
            for ((value, link), place) in values.iter().zip(&mut links[place..]).zip(place as u32..)
            {
                *link = (
                    user,
                    std::mem::replace(&mut heads[value.index()][which], place),
                );
            }
        };
        for (at, extent) in self.extents.iter().enumerate().rev() {
            link(extent.first_read as usize, self.reads(at), 0, at as u32);
        }
        for (merge, node) in (0..).zip(&self.nodes).filter(|(_, node)| node.inputs > 0) {
            let place = self.reads.len() + node.link as usize;
            link(place, self.inputs(ValueId(merge)), 1, merge);
        }
        Users { heads, links }
    }
}
