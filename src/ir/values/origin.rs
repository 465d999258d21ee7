//! What each value is computed from.

use std::{
    ops::BitOr,
    sync::{Mutex, PoisonError},
};

use index_vec::IndexVec;

use crate::{
    ir::{InstId, KernelIr, STACK_POINTER, ValueId, idioms},
    isa::{Memory, Space, sym},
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
    /// Where shared memory starts among generic addresses.
    pub const SHARED_WINDOW: Self = Self(1 << 5);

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

/// The origins that have been asked for, and those of all that they are computed from. Few are, so
/// each is worked out on first use.
#[derive(Default)]
pub struct Origins(Mutex<Known>);

#[derive(Default)]
struct Known {
    origins: IndexVec<ValueId, Origin>,
    /// For each value: 0 until it is met, [`SETTLED`] in the end, and in between the lowest depth
    /// in `unsettled` that it leads to.
    depths: IndexVec<ValueId, u32>,
    unsettled: Vec<ValueId>,
    /// The values being searched, each with its own depth and how many of its inputs are done.
    path: Vec<(ValueId, u32, u32)>,
}

const SETTLED: u32 = u32::MAX;

impl Origins {
    pub fn of_value(&self, ir: &KernelIr, value: ValueId) -> Origin {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if known.depths.get(value) != Some(&SETTLED) {
            known.settle(ir, value);
        }
        known.origins[value]
    }
}

impl Known {
    /// A depth-first search that settles each cycle as a whole, since its values share their roots.
    fn settle(&mut self, ir: &KernelIr, start: ValueId) {
        let Self {
            origins,
            depths,
            unsettled,
            path,
        } = self;
        origins.resize(ir.values.count(), Origin::default());
        depths.resize(ir.values.count(), 0);
        path.push((start, 0, 0));
        while let Some((value, depth, done)) = path.last_mut() {
            let (own, inputs) = parents(ir, *value);
            let value = *value;
            if *depth == 0 {
                unsettled.push(value);
                *depth = unsettled.len() as u32;
                (origins[value], depths[value]) = (own, *depth);
            }
            let mut unmet = None;
            for &input in &inputs[*done as usize..] {
                if depths[input] == 0 {
                    unmet = Some(input);
                    break;
                }
                origins[value] = origins[value] | origins[input];
                depths[value] = depths[value].min(depths[input]);
                *done += 1;
            }
            if let Some(input) = unmet {
                path.push((input, 0, 0));
                continue;
            }
            if depths[value] == *depth {
                for member in unsettled.drain(*depth as usize - 1..) {
                    (origins[member], depths[member]) = (origins[value], SETTLED);
                }
            }
            path.pop();
        }
    }
}

/// The roots among the instruction's own sources: special registers and parameters.
fn named_roots(ir: &KernelIr, at: InstId) -> Origin {
    let form = ir.code.form(at);
    let root = |index: usize| match form.operands()[index].name {
        sym::SR_TID_X | sym::SR_TID_Y | sym::SR_TID_Z | sym::SR_LANEID => Origin::THREAD,
        sym::SR_CTAID_X | sym::SR_CTAID_Y | sym::SR_CTAID_Z => Origin::BLOCK,
        sym::SR_SWINHI => Origin::SHARED_WINDOW,
        _ => match idioms::address(ir, at, index) {
            Some(it) if idioms::is_parameter(ir, it) => Origin::PARAMETER,
            Some(it)
                if (it.space, it.selector) == (Space::Const, 0)
                    && idioms::is_shared_window(ir, it.offset) =>
            {
                Origin::SHARED_WINDOW
            }
            _ => Origin::default(),
        },
    };
    (form.result_count..form.operands().len())
        .map(root)
        .fold(Origin::default(), BitOr::bitor)
}

/// The roots that `value` has by itself, and the values whose roots it inherits.
fn parents(ir: &KernelIr, value: ValueId) -> (Origin, &[ValueId]) {
    let loads = |at| (ir.code.class(at).access()).is_some_and(|it| it.memory != Memory::Constant);
    match ir.values.writer(value) {
        _ if ir.values.reg_id(value) == STACK_POINTER => (Origin::STACK, &[]),
        Some(at) if loads(at) => (Origin::LOADED, &[]),
        Some(at) => match idioms::parked_by(ir, at) {
            Some(parker) => (Origin::default(), ir.values.data_reads(parker)),
            None => (named_roots(ir, at), ir.values.data_reads(at)),
        },
        None => (Origin::default(), ir.values.inputs(value)),
    }
}
