//! The part of a kernel that decides its addresses and its branches, as a list of primitives.

mod stack;

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    inputs::{Input, Inputs},
    primitive::{AND, Primitive},
    word::{Roots, Word},
};
use crate::{
    analysis::Launch,
    ir::{AddressOperand, Atom, BlockId, InstId, KernelIr, Lists, Operator, Source, Term, ValueId},
    isa::{Class, Direction, FormFacts, Guarding, Memory, Operation, sym},
};

/// The place of a [`Word`] in a warp's state.
pub(super) type Slot = u32;

/// A slot as an operation reads it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Argument {
    pub slot: Slot,
    /// Applied first.
    pub inverted: bool,
    pub negated: bool,
}

impl Argument {
    pub const ZERO: Self = Self::of(0);

    pub const fn of(slot: Slot) -> Self {
        Self {
            slot,
            inverted: false,
            negated: false,
        }
    }

    pub const fn inverted_if(mut self, invert: bool) -> Self {
        self.inverted ^= invert;
        self
    }

    pub const fn negated(mut self) -> Self {
        self.negated ^= true;
        self
    }
}

/// `base * scale + uniform + offset`, of which only the low word is followed.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Address {
    pub base: Argument,
    pub scale: u8,
    pub uniform: Argument,
    pub offset: u32,
}

/// One thing that a warp does.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Step {
    pub at: InstId,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Action {
    #[default]
    Nothing,
    Compute(Slot, Primitive, [Argument; 3]),
    Copy(Slot, Argument),
    /// Stores a word of the stack.
    Spill(Slot, Argument),
    /// A load, store or atomic, or one side of a copy, by the lanes in which the last holds.
    Access(Memory, Address, Argument),
    /// An arrival at an mbarrier or a wait for it, with the bytes that it is told to expect.
    Mbarrier(Address, Argument, Argument),
}

/// What is run for each warp.
pub(super) struct Program<'a> {
    ir: &'a KernelIr,
    pub inputs: Inputs<'a>,
    pub slots: usize,
    pub initial: Vec<(Slot, Input)>,
    steps: Lists<InstId, Step>,
    /// Each join, and where in `alternatives` it has one slot for each predecessor.
    pub joins: Lists<BlockId, (Slot, u32)>,
    pub alternatives: Vec<Slot>,
    /// The joins to which each trip of a loop only adds. One that wraps round, such as the stage
    /// of a pipeline, is not among them.
    pub counters: FxHashSet<Slot>,
    /// When the branch or exit that ends each block is taken, if a predicate decides that.
    pub taken: IndexVec<BlockId, Option<Argument>>,
}

/// Collects a [`Program`], from the accesses and branches backwards.
pub(super) struct Builder<'a> {
    pub ir: &'a KernelIr,
    pub inputs: Inputs<'a>,
    slots: Slot,
    /// For each value, 0 until it is asked for.
    slot_of: IndexVec<ValueId, Slot>,
    pending: Vec<ValueId>,
    initial: Vec<(Slot, Input)>,
    atoms: FxHashMap<Atom, Slot>,
    /// By their place among the steps of their instruction.
    steps: [Vec<Step>; 3],
    /// The instruction and the place that new steps get.
    site: (InstId, usize),
    joins: Vec<(BlockId, (Slot, u32))>,
    alternatives: Vec<Slot>,
    counters: FxHashSet<Slot>,
    /// For each word of the stack: its slot once a load asks for it, and the stores to it.
    stack: FxHashMap<i64, (Slot, Vec<(InstId, ValueId)>)>,
    parked_from: Option<u32>,
}

/// An instruction first makes its accesses, then its results, and then merges them under its guard.
const ACCESSES: usize = 0;
const RESULTS: usize = 1;
const MERGES: usize = 2;

/// How many sums of registers may lie between a counter and its next value.
const MOST_SUMS: u32 = 5;

impl<'a> Program<'a> {
    pub fn new(ir: &'a KernelIr, launch: &'a Launch) -> Self {
        let mut builder = Builder {
            ir,
            inputs: Inputs::new(ir, launch),
            parked_from: launch.parked_from,
            slots: 1,
            slot_of: ir.values.per_value(0),
            pending: Vec::new(),
            initial: vec![(0, Input::Fixed(Word::exact(0)))],
            atoms: FxHashMap::with_capacity_and_hasher(256, Default::default()),
            steps: [(); _].map(|()| Vec::with_capacity(ir.code.len() / 2)),
            site: (InstId::default(), ACCESSES),
            joins: Vec::new(),
            alternatives: Vec::new(),
            counters: FxHashSet::default(),
            stack: FxHashMap::default(),
        };
        let watched = ir
            .code
            .select(|form| form.class.access().is_some() || form.operation == Operation::Mbarrier);
        for at in watched.iter().filter(|&at| ir.cold(at).is_none()) {
            builder.site = (at, ACCESSES);
            builder.watch(at);
        }
        let taken = ir
            .cfg
            .block_ids()
            .map(|block| builder.taken(block))
            .collect();
        while let Some(value) = builder.pending.pop() {
            builder.define(value);
        }
        let blocks = ir.cfg.blocks.len();
        let steps = builder.steps.iter().flatten().map(|&step| (step.at, step));
        let mut program = Self {
            ir,
            steps: Lists::group(ir.code.len(), steps),
            joins: Lists::group(blocks, builder.joins.iter().copied()),
            inputs: builder.inputs,
            slots: builder.slots as usize,
            initial: builder.initial,
            alternatives: builder.alternatives,
            counters: builder.counters,
            taken,
        };
        program.inputs.large = program.element_counts();
        program
    }

    /// What a warp does in the block.
    pub fn steps(&self, block: BlockId) -> &[Step] {
        self.steps.of_all(self.ir.cfg[block].range())
    }

    /// The stand-ins that are compared with something made of the block's index, and that
    /// multiply no index.
    fn element_counts(&self) -> Roots {
        let (ir, mut roots) = (self.ir, vec![Roots::NONE; self.slots]);
        for &(slot, input) in &self.initial {
            roots[slot as usize] = match input {
                Input::Fixed(word) => word.roots,
                Input::StandIn(_, root) => root,
                _ => Roots::ANY_THREAD,
            };
        }
        let (mut limits, mut factors) = (Roots::NONE, Roots::NONE);
        for &block in ir.cfg.preorder() {
            for &(slot, first) in self.joins.get(block) {
                let count = ir.cfg.predecessors(block).len();
                for &input in &self.alternatives[first as usize..][..count] {
                    roots[slot as usize] = roots[slot as usize] | roots[input as usize];
                }
            }
            for step in self.steps(block) {
                match step.action {
                    Action::Compute(slot, primitive, inputs) => {
                        let [a, b, c] = inputs.map(|it| roots[it.slot as usize]);
                        roots[slot as usize] = a | b;
                        match primitive {
                            Primitive::Select => continue,
                            Primitive::Lifted(Operator::MultiplyAdd) => {
                                // The steps of a division multiply what has been rounded.
                                let pure = |it: Roots, other: Roots| {
                                    it.only_if(other != Roots::NONE && !it.meets(Roots::ROUNDED))
                                };
                                factors |= pure(a, b) | pure(b, a);
                            }
                            Primitive::MultiplyHigh { .. } => {
                                roots[slot as usize] |= Roots::ROUNDED
                            }
                            Primitive::Compare { .. } => {
                                limits |= (a | b).only_if((a | b).meets(Roots::ANY_BLOCK));
                            }
                            _ => {}
                        }
                        roots[slot as usize] |= c;
                    }
                    Action::Copy(slot, from) | Action::Spill(slot, from) => {
                        roots[slot as usize] = roots[from.slot as usize];
                    }
                    _ => {}
                }
            }
        }
        (limits & Roots::STAND_INS).without(factors)
    }
}

impl Builder<'_> {
    fn watch(&mut self, at: InstId) -> Option<()> {
        let (ir, form) = (self.ir, self.ir.code.form(at));
        let mut operands = form.addresses.iter();
        let first = operands.next()?;
        let Class::Memory(access) = form.class else {
            let address = self.address(at, first)?;
            let bytes = self.source(at, 1).filter(|_| expects_bytes(form));
            let guard = self.guard(at);
            self.add(Action::Mbarrier(address, bytes.unwrap_or_default(), guard));
            return None;
        };
        if access.direction == Direction::Store {
            self.note_spill(at);
        }
        match (access.memory, access.direction) {
            (_, Direction::Copy) => {
                let (to, from) = (
                    self.address(at, first)?,
                    self.address(at, operands.next()?)?,
                );
                let guard = self.guard(at);
                self.add(Action::Access(Memory::Global, from, guard));
                self.add(Action::Access(Memory::Shared, to, guard));
            }
            (Memory::Constant, _) if super::constants::is_indexed(ir, at) => {
                let (address, guard) = (self.address(at, first)?, self.guard(at));
                self.add(Action::Access(Memory::Constant, address, guard));
            }
            (memory @ (Memory::Global | Memory::Shared | Memory::Generic), _) => {
                let (address, guard) = (self.address(at, first)?, self.guard(at));
                self.add(Action::Access(memory, address, guard));
            }
            _ => {}
        }
        None
    }

    fn taken(&mut self, block: BlockId) -> Option<Argument> {
        let (ir, at) = (self.ir, self.ir.cfg[block].last());
        let form = ir.code.form(at);
        let is_conditional = form.is_guarded() || ir.cfg[block].has_second_condition;
        if !form.operation.jumps() || !is_conditional || ir.cold_block(block).is_some() {
            return None;
        }
        self.site = (at, ACCESSES);
        let guard = self.guard(at);
        Some(match self.predicate(at, 0) {
            _ if form.has(sym::DIV) => Argument::ZERO,
            Some(second) => self.step(AND, [guard, second, Argument::ZERO]),
            None => guard,
        })
    }

    fn define(&mut self, value: ValueId) {
        let (ir, slot) = (self.ir, self.slot_of[value]);
        let result = match ir.values.source(value) {
            // A kernel's registers start undefined, and a callee's hold what its caller put there.
            Source::Entry => return,
            Source::Join(at) => {
                let (block, inputs) = (ir.cfg.block_of(at), ir.values.inputs(value));
                if inputs.len() == ir.cfg.predecessors(block).len() {
                    self.joins
                        .push((block, (slot, self.alternatives.len() as u32)));
                    if ir.loop_of(at).is_some()
                        && inputs.iter().any(|&it| adds_to(ir, it, value, MOST_SUMS))
                    {
                        self.counters.insert(slot);
                    }
                    for &input in inputs {
                        let input = self.value(input).slot;
                        self.alternatives.push(input);
                    }
                }
                return;
            }
            Source::Guarded(at) => {
                self.site = (at, MERGES);
                let &[written, old] = ir.values.inputs(value) else {
                    return;
                };
                let inputs = [self.value(written), self.value(old), self.guard(at)];
                self.step(Primitive::Select, inputs)
            }
            Source::Written(at) => {
                self.site = (at, RESULTS);
                self.lower(at, value)
            }
        };
        match self.steps[self.site.1].last_mut().map(|it| &mut it.action) {
            Some(Action::Compute(last, ..))
                if result == Argument::of(*last) && *last + 1 == self.slots && *last > slot =>
            {
                *last = slot;
            }
            _ => self.add(Action::Copy(slot, result)),
        }
    }

    fn add(&mut self, action: Action) {
        let (at, place) = self.site;
        self.steps[place].push(Step { at, action });
    }

    fn new_slot(&mut self) -> Slot {
        self.slots += 1;
        self.slots - 1
    }

    pub fn step(&mut self, primitive: Primitive, inputs: [Argument; 3]) -> Argument {
        let slot = self.new_slot();
        self.add(Action::Compute(slot, primitive, inputs));
        Argument::of(slot)
    }

    #[inline]
    pub fn value(&mut self, value: ValueId) -> Argument {
        if self.slot_of[value] == 0 {
            self.slot_of[value] = self.new_slot();
            self.pending.push(value);
        }
        Argument::of(self.slot_of[value])
    }

    pub fn input(&mut self, input: Input) -> Argument {
        let slot = self.new_slot();
        self.initial.push((slot, input));
        Argument::of(slot)
    }

    pub fn constant(&mut self, bits: u32) -> Argument {
        self.term(Term::of(Atom::Constant(bits)))
    }

    #[inline]
    pub fn term(&mut self, term: Term) -> Argument {
        let slot = match term.atom {
            Atom::Value(value) => self.value(value).slot,
            Atom::Constant(0) => Argument::ZERO.slot,
            atom => self.atom(atom),
        };
        Argument {
            slot,
            inverted: term.inverted,
            negated: term.negated,
        }
    }

    #[inline(never)]
    fn atom(&mut self, atom: Atom) -> Slot {
        self.atoms.get(&atom).copied().unwrap_or_else(|| {
            let input = self.inputs.of(atom);
            let slot = self.input(input).slot;
            self.atoms.insert(atom, slot);
            slot
        })
    }

    /// Source number `index` of the instruction, if it is an integer.
    pub fn source(&mut self, at: InstId, index: usize) -> Option<Argument> {
        self.source_word(at, index, 0)
    }

    pub fn source_word(&mut self, at: InstId, index: usize, word: u8) -> Option<Argument> {
        Some(self.term(self.ir.values.term(&self.ir.code, at, index, word)?))
    }

    /// The same, if it is a predicate.
    pub fn predicate(&mut self, at: InstId, index: usize) -> Option<Argument> {
        let source = self.ir.code.form(at).sources().get(index)?;
        source.file().filter(|file| file.is_predicate())?;
        Some(
            self.truth(self.ir.source_value(at, index))
                .inverted_if(source.inverted),
        )
    }

    fn guard(&mut self, at: InstId) -> Argument {
        let guarding = self.ir.code.form(at).guarding;
        let negated = matches!(guarding, Guarding::Never | Guarding::Unless);
        self.truth(self.ir.values.guard(at)).inverted_if(negated)
    }

    /// A predicate, or `PT`.
    fn truth(&mut self, value: Option<ValueId>) -> Argument {
        value.map_or(Argument::ZERO.inverted_if(true), |it| self.value(it))
    }

    /// Operand number `index` of the instruction, if it is in brackets.
    pub fn address(&mut self, at: InstId, index: usize) -> Option<Address> {
        let address = AddressOperand::at(self.ir, at, index)?;
        let mut part = |it: Option<ValueId>| it.map_or(Argument::ZERO, |it| self.value(it));
        Some(Address {
            base: part(address.base),
            scale: address.scale,
            uniform: part(address.uniform),
            offset: address.offset as u32,
        })
    }
}

/// Whether `value` is `counter` plus something, through at most `depth` sums.
fn adds_to(ir: &KernelIr, value: ValueId, counter: ValueId, depth: u32) -> bool {
    let value = ir.values.split_offset(value).0.unwrap_or(value);
    let addends = match ir.values.expression(value) {
        _ if value == counter || depth == 0 => return value == counter,
        Some(it) if it.operator == Operator::Sum => &it.terms[..],
        Some(it) if it.operator == Operator::MultiplyAdd => &it.terms[2..],
        _ => return false,
    };
    addends.iter().any(
        |it| matches!(it.plain(), Some(Atom::Value(it)) if adds_to(ir, it, counter, depth - 1)),
    )
}

/// Whether it is an `mbarrier.expect_tx`, with or without an arrival. The modifier of any other
/// arrival ends in `T0`: it adds no transactions.
pub(super) fn expects_bytes(form: &FormFacts) -> bool {
    let mut modifiers = form.modifiers().iter().map(|it| it.as_str());
    form.has(sym::ARRIVE)
        && !modifiers.any(|it| it.ends_with("T0") || it.ends_with("T1") || it.ends_with("TX"))
}
