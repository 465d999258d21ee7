//! How much work a tensor-core instruction is, and how long the tensor cores take over it.

use serde::Serialize;

use crate::{
    analysis::hardware::Intervals,
    ir::{InstId, KernelIr, RegId, ValueId, Values},
    isa::{Class, FormFacts, Kind, Mma, Space, Value, sym},
};

/// A row of a dense `tcgen05` MMA's A has this many bits, which gives its K.
const TCGEN05_ROW_BITS: u32 = 256;
/// A descriptor is followed through at most this many copies and joins.
const MOST_CARRIERS: usize = 64;
/// The table's intervals are for this many multiply-adds.
const PER_INTERVAL: u64 = 1024;

/// The shape of a `tcgen05.mma`, which is in its instruction descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Tcgen05Shape {
    /// The rows of the result, in both blocks if it spans two.
    pub m: u32,
    /// Its columns.
    pub n: u32,
    /// The depth. For a sparse A, the zeros count.
    pub k: u32,
    /// 2 if a pair of blocks shares it, each on its own multiprocessor; else 1.
    pub blocks: u32,
}

impl Tcgen05Shape {
    /// The shape, if the instruction is such an MMA and its descriptor is a constant. The fields
    /// are those of the PTX ISA's "Instruction descriptor", and of CUTLASS's `InstrDescriptor`.
    pub fn of(ir: &KernelIr, at: InstId) -> Option<Self> {
        let form = ir.code.form(at);
        let mut operands = form.operands().iter();
        let index = operands.position(|it| it.kind == Kind::Address(Space::Idesc))?;
        let is_block_scaled = operands.any(|it| it.kind == Kind::Address(Space::Tmem));
        // The operand before it reads this register, as the second of a pair.
        let Value::Address(address) = ir.code.operand(at, index)?.value() else {
            return None;
        };
        let descriptor = ir.values.read(at, RegId::of(address.uniform?))?;
        let descriptor = carried_constant(&ir.values, descriptor)?;
        let field = |lowest: u32, width: u32| descriptor >> lowest & ((1 << width) - 1);

        let (m, n) = (16 * field(24, 5), 8 * field(17, 6));
        let bits = match (form.about.element_bits?, field(7, 3)) {
            (16, 2) => 32, // TF32
            (bits, _) => u32::from(bits),
        };
        let dense_k = match (field(if is_block_scaled { 31 } else { 29 }, 1), bits) {
            (0, _) => TCGEN05_ROW_BITS / bits,
            (_, 4) => 96,
            // A longer K, of a size that is not published.
            _ => return None,
        };
        (matches!(m, 32 | 64 | 128 | 256) && matches!(n, 8..=256)).then(|| Self {
            m,
            n,
            k: dense_k << field(2, 1),
            blocks: 1 + u32::from(form.has(sym::TWO_CTA)),
        })
    }

    /// The results that one multiprocessor works out.
    fn own_results(self) -> u64 {
        u64::from(self.m / self.blocks * self.n)
    }
}

/// The bits of `value`, also where a loop copies them away and back, as ptxas does when it runs
/// short of uniform registers. [`Values::constant`] does not see round such a cycle.
fn carried_constant(values: &Values, value: ValueId) -> Option<u32> {
    let (mut carriers, mut pending, mut found) = (Vec::new(), vec![value], None);
    while let Some(value) = pending.pop() {
        if let Some(bits) = values.constant(value) {
            if *found.get_or_insert(bits) != bits {
                return None;
            }
        } else if !carriers.contains(&value) {
            let (copied, joined) = (values.copied_from(value), values.inputs(value));
            if copied.is_none() && joined.is_empty() || carriers.len() == MOST_CARRIERS {
                return None;
            }
            carriers.push(value);
            pending.extend(copied.iter().chain(joined));
        }
    }
    found
}

/// The multiply-adds that one warp's MMA does on its own multiprocessor, a sparse operand's zeros
/// included. `None` for any other instruction, or if the code does not show the shape.
pub fn multiply_adds(ir: &KernelIr, at: InstId) -> Option<u64> {
    let form = ir.code.form(at);
    match form.class {
        Class::Mma(Mma::Warp) => match (form.mma_size?, form.about.element_bits) {
            // Volta's four quad pairs each do an 8x8x4, in two `.STEPn`, or in four with FP32 sums.
            (size @ 256, Some(16)) => Some(4 * size / if form.has(sym::F32) { 4 } else { 2 }),
            (size, _) => Some(size),
        },
        Class::Mma(Mma::Warpgroup) => Some(form.mma_size? / 4),
        Class::Mma(Mma::TensorMemory) => {
            Tcgen05Shape::of(ir, at).map(|shape| shape.own_results() * u64::from(shape.k))
        }
        _ => None,
    }
}

/// The least time that one warp's MMA takes, in cycles of one quarter of a multiprocessor. A
/// `tcgen05` MMA holds all four quarters, so that is four times the cycles for which it runs.
///
/// Below FP64, a tensor core takes the same bits a cycle in any format, and skips a sparse
/// operand's zeros.
pub(in crate::analysis) fn tensor_cycles(
    ir: &KernelIr,
    at: InstId,
    intervals: &Intervals,
) -> Option<u32> {
    let form = ir.code.form(at);
    let bits = match (form.has(sym::TF32), form.has(sym::S8) || form.has(sym::U8)) {
        (true, _) => 32,
        (_, true) => 8,
        _ => u64::from(form.about.element_bits?),
    };
    let as_fp16 = || Some(multiply_adds(ir, at)? * bits / if form.has(sym::SP) { 32 } else { 16 });
    let (work, interval) = match form.class {
        Class::Mma(Mma::Warp) if bits == 64 => (multiply_adds(ir, at)?, intervals.dmma?),
        Class::Mma(Mma::Warp) => (as_fp16()?, intervals.mma),
        Class::Mma(Mma::Warpgroup) => (as_fp16()?, intervals.wgmma?),
        // K makes up for the format and for sparsity. A K of 96 takes no longer than one of 64.
        Class::Mma(Mma::TensorMemory) => {
            let results = Tcgen05Shape::of(ir, at)?.own_results();
            (
                results * u64::from(TCGEN05_ROW_BITS / 16),
                intervals.tcgen05?,
            )
        }
        _ => return None,
    };
    u32::try_from(work * u64::from(interval) / PER_INTERVAL).ok()
}

/// One warp's part of the bytes that a `wgmma` reads from shared memory: B, and A unless that is
/// in registers. A row of either has 32 bytes.
pub(in crate::analysis) fn shared_operand_bytes(form: &FormFacts) -> Option<u32> {
    let mut extents = form.modifiers().first()?.as_str().split('x');
    let mut extent = || extents.next()?.parse::<u16>().ok().map(u32::from);
    let (m, n) = (extent()?, extent()?);
    let a_is_shared = form.sources().first()?.kind == Kind::Address(Space::Gdesc);
    Some(32 * (n + if a_is_shared { m } else { 0 }) / 4)
}
