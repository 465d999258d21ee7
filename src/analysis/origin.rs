//! What each value is computed from.

use std::ops::BitOr;

use super::{Analysis, Class, Memory, ValueId, regset::STACK_POINTER};
use crate::{
    cubin::Metadata,
    isa::{Instruction, Space, Value, View, sym},
    target::Target,
};

/// The roots that a value is computed from, as a set. Guards and branches do not count, and a
/// load's result does not inherit from its address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin(u8);

impl Origin {
    /// `threadIdx` or the lane number.
    pub const THREAD: Self = Self(1);
    /// `blockIdx`, or the block's place in its cluster.
    pub const BLOCK: Self = Self(1 << 1);
    /// A kernel parameter.
    pub const PARAMETER: Self = Self(1 << 2);
    /// The stack pointer.
    pub const STACK: Self = Self(1 << 3);
    /// Data from memory other than a constant bank.
    pub const LOADED: Self = Self(1 << 4);

    /// Whether it has any root of `other`.
    pub const fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Origin {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Where the parameters start in constant bank 0.
pub(super) fn first_parameter(target: Target, metadata: &Metadata) -> u32 {
    match (&metadata.parameters, target.sm) {
        (Some(parameters), _) => parameters.start,
        (None, ..90) => 0x160,
        (None, 90..100) => 0x210,
        (None, 100..) => 0x380,
    }
}

/// The roots that the instruction's special registers give it, and whether all its sources are
/// registers or immediates.
pub(super) fn special_roots(instruction: &Instruction) -> (Origin, bool) {
    let (mut roots, mut only_registers) = (Origin::default(), true);
    for operand in instruction.sources() {
        let root = match operand.value() {
            Value::Name(sym::SRZ) => continue,
            Value::Name(sym::SR_TID_X | sym::SR_TID_Y | sym::SR_TID_Z | sym::SR_LANEID) => {
                Origin::THREAD
            }
            Value::Name(sym::SR_CTAID_X | sym::SR_CTAID_Y | sym::SR_CTAID_Z) => Origin::BLOCK,
            Value::Name(_) | Value::Address(_) => Origin::default(),
            _ => continue,
        };
        (roots, only_registers) = (roots | root, false);
    }
    (roots, only_registers)
}

/// [`Origin::PARAMETER`] if one of the instruction's sources is a parameter.
#[inline]
pub(super) fn parameter_root(view: View<'_>, first_parameter: u32) -> Origin {
    let like = view.like();
    let sources = like.results().len()..like.operands().len();
    let mut addresses = (sources.filter(|index| like.kinds.addresses >> index & 1 == 1))
        .filter_map(|index| view.operand(index)?.address());
    let is_parameter = addresses.any(|address| {
        (address.space, address.selector) == (Space::Const, 0)
            && address.offset >= i64::from(first_parameter)
    });
    match is_parameter {
        true => Origin::PARAMETER,
        false => Origin::default(),
    }
}

/// The origins that have been asked for, and those of all that they are computed from.
#[derive(Default)]
pub(super) struct Origins {
    origins: Vec<Origin>,
    /// For each value: 0 until it is met, [`SETTLED`] in the end, and in between the lowest depth
    /// in `unsettled` that it leads to.
    depths: Vec<u32>,
    unsettled: Vec<ValueId>,
    /// The values being searched, each with its own depth and how many of its inputs are done.
    path: Vec<(ValueId, u32, u32)>,
}

const SETTLED: u32 = u32::MAX;

impl Analysis<'_> {
    /// The roots of `value`.
    #[inline]
    pub fn origin(&self, value: ValueId) -> Origin {
        let known = &mut *self.origins.borrow_mut();
        if known.depths.get(value.index()) != Some(&SETTLED) {
            self.find_origin(known, value);
        }
        known.origins[value.index()]
    }

    /// The roots of all that the instruction reads besides its guard, constant banks included.
    pub fn input_origin(&self, at: usize) -> Origin {
        let inputs = self.data_reads(at).map(|value| self.origin(value));
        inputs.fold(self.digest.steps[at].roots, BitOr::bitor)
    }

    /// What the instruction reads besides its guard.
    #[inline]
    pub fn data_reads(&self, at: usize) -> impl Iterator<Item = ValueId> {
        self.values.data_reads(at).iter().copied()
    }

    /// Where the parameters start in constant bank 0.
    pub fn first_parameter(&self) -> u32 {
        first_parameter(self.target, self.metadata)
    }

    /// The roots that `value` has by itself, and the values whose roots it inherits.
    #[inline]
    fn parents(&self, value: ValueId) -> (Origin, &[ValueId]) {
        let loads = |class| matches!(class, Class::Memory(a) if a.memory != Memory::Constant);
        match self.values.writer(value) {
            _ if self.values.reg(value) == STACK_POINTER => (Origin::STACK, &[]),
            Some(at) if loads(self.classes[at]) => (Origin::LOADED, &[]),
            Some(at) if self.opcodes[at] == sym::RPCMOV => {
                let parked = self.parker(at).map(|at| self.values.data_reads(at));
                (Origin::default(), parked.unwrap_or_default())
            }
            Some(at) => (self.digest.steps[at].roots, self.values.data_reads(at)),
            None => (Origin::default(), self.values.inputs(value)),
        }
    }

    /// ptxas parks a register in the return address for a few instructions. For the `RPCMOV` that
    /// fetches it: the one that put it there.
    fn parker(&self, fetch: usize) -> Option<usize> {
        const FURTHEST: usize = 64;
        let operand =
            |at: usize, index: usize| Some(self.code.like(at).operands().get(index)?.value());
        let parks =
            |&at: &usize| self.opcodes[at] == sym::RPCMOV && operand(at, 0) == operand(fetch, 1);
        let found = (fetch.saturating_sub(FURTHEST)..fetch).rfind(parks);
        found.filter(|&at| self.dominates(at, fetch))
    }

    /// A depth-first search that settles each cycle as a whole, since its values share their roots.
    fn find_origin(&self, known: &mut Origins, start: ValueId) {
        let Origins {
            origins,
            depths,
            unsettled,
            path,
        } = known;
        origins.resize(self.values.count(), Origin::default());
        depths.resize(self.values.count(), 0);
        path.push((start, 0, 0));
        while let Some((value, depth, done)) = path.last_mut() {
            let (own, inputs) = self.parents(*value);
            let index = value.index();
            if *depth == 0 {
                unsettled.push(*value);
                *depth = unsettled.len() as u32;
                (origins[index], depths[index]) = (own, *depth);
            }
            let mut unmet = None;
            for &input in &inputs[*done as usize..] {
                if depths[input.index()] == 0 {
                    unmet = Some(input);
                    break;
                }
                origins[index] = origins[index] | origins[input.index()];
                depths[index] = depths[index].min(depths[input.index()]);
                *done += 1;
            }
            if let Some(input) = unmet {
                path.push((input, 0, 0));
                continue;
            }
            if depths[index] == *depth {
                for member in unsettled.drain(*depth as usize - 1..) {
                    (origins[member.index()], depths[member.index()]) = (origins[index], SETTLED);
                }
            }
            path.pop();
        }
    }
}
