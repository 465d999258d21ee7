//! What kind of work an instruction does, and which pipe does it.

use serde::{Deserialize, Serialize};

use super::{Instruction, Opcode, Operation, Symbol, sym};

/// The kind of work that an instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// A word that the table declined.
    Undecoded,
    /// `NOP`, and anything under `@!PT`.
    Nop,
    /// Branches, calls, returns, exits, traps and convergence barriers.
    Control,
    /// A barrier among the warps of a block or a cluster.
    Barrier,
    /// Waits, fences, commits and mbarrier operations.
    Sync,
    /// Copies, selections and reads of special registers.
    Move,
    /// Integer arithmetic, logic and comparisons.
    Integer,
    /// Floating-point arithmetic and comparisons.
    Float(Precision),
    /// `MUFU`.
    Special,
    /// A change of number format.
    Convert,
    /// A tensor-core multiply.
    Mma(Mma),
    /// A load, store, atomic or copy that each thread makes for itself.
    Memory(Access),
    /// A copy by the tensor memory accelerator.
    Bulk(Direction),
    /// An exchange among the lanes of a warp.
    Collective,
    /// None of these.
    Other,
}

/// The width of floating-point arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// FP16 or BF16.
    Half,
    /// FP32.
    Single,
    /// FP64.
    Double,
}

/// Who issues a tensor-core multiply, and where its accumulator lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mma {
    /// `mma.sync`: a warp, in registers.
    Warp,
    /// `wgmma`: four warps, in registers, asynchronously.
    Warpgroup,
    /// `tcgen05.mma`: one thread, in tensor memory, asynchronously.
    TensorMemory,
}

/// An address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Memory {
    /// Device memory.
    Global,
    /// The block's shared memory.
    Shared,
    /// The thread's stack.
    Local,
    /// Any of those three; decided at run time.
    Generic,
    /// A constant bank.
    Constant,
    /// Tensor memory.
    Tensor,
    /// A texture or a surface.
    Texture,
}

/// Which way data moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// From memory.
    Load,
    /// To memory.
    Store,
    /// Both; reductions that return nothing too.
    Atomic,
    /// `LDGSTS`: from global to shared memory, past the registers.
    Copy,
}

/// What a memory instruction moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Access {
    /// The address space; for a copy, the source's.
    pub memory: Memory,
    /// Which way.
    pub direction: Direction,
    /// Bytes for each thread.
    pub bytes: u16,
}

/// A group of execution units that instructions compete for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pipe {
    /// Tensor cores.
    Tensor,
    /// FP32 multiply and add, and integer multiply.
    Fma,
    /// FP16 and BF16 arithmetic.
    Half,
    /// FP64 arithmetic.
    Fp64,
    /// Integer add, logic, comparisons, selections and packing.
    Alu,
    /// Transcendentals, most conversions and bit counts.
    Xu,
    /// Loads, stores and shuffles.
    Lsu,
    /// The uniform datapath.
    Uniform,
    /// Branches, barriers and waits.
    Control,
    /// The rest.
    Other,
}

impl Class {
    /// Whether it is an MMA or a conversion, whose modifiers name the formats of its operands.
    pub fn names_formats(self) -> bool {
        matches!(self, Self::Mma(_) | Self::Convert)
    }

    /// The class of `instruction`, whose opcode is `opcode`.
    pub(super) fn of(instruction: &Instruction, opcode: &Opcode) -> Self {
        let first_modifier = instruction.modifiers().first();
        match opcode.class() {
            _ if instruction.guard().never() => Self::Nop,
            _ if !instruction.is_decoded() => Self::Undecoded,
            Self::Memory(access) => Self::Memory(Access {
                bytes: access_bytes(instruction, access.memory, opcode.operation),
                ..access
            }),
            // The first modifier of a bulk copy names its destination.
            Self::Bulk(Direction::Load) if first_modifier == Some(&sym::G) => {
                Self::Bulk(Direction::Store)
            }
            class => class,
        }
    }

    /// Whether it copies from global to shared memory, past the registers.
    pub fn copies_to_shared(self) -> bool {
        let direction = self.access().map(|access| access.direction);
        direction == Some(Direction::Copy) || self == Self::Bulk(Direction::Load)
    }

    /// Whether it moves data this way in this address space.
    pub fn moves(self, direction: Direction, memory: Memory) -> bool {
        (self.access()).is_some_and(|it| (it.direction, it.memory) == (direction, memory))
    }

    /// What it moves, if it is a memory instruction.
    #[inline]
    pub fn access(self) -> Option<Access> {
        match self {
            Self::Memory(access) => Some(access),
            _ => None,
        }
    }
}

fn access_bytes(instruction: &Instruction, memory: Memory, operation: Operation) -> u16 {
    use sym::*;
    if matches!(memory, Memory::Tensor | Memory::Texture) {
        // These have no width modifier: count the registers that carry the data.
        let spans = match instruction.writes() {
            [] => instruction
                .reads()
                .last()
                .map_or(&[][..], std::slice::from_ref),
            writes => writes,
        };
        let data = spans.iter().filter(|span| !span.first.file.is_predicate());
        return data.map(|span| 4 * u16::from(span.width)).sum();
    }
    if operation == Operation::Matrix {
        return match instruction.modifiers().last() {
            Some(&N4) => 16,
            Some(&N2) => 8,
            _ => 4,
        };
    }
    let width = |modifier: &Symbol| match *modifier {
        U8 | S8 => Some(1),
        U16 | S16 => Some(2),
        N64 | U64 | S64 | F64 | F32X2 | F16X4 | BF16X4 => Some(8),
        N128 | F32X4 | F16X8 | BF16X8 => Some(16),
        N256 => Some(32),
        _ => None,
    };
    instruction.modifiers().iter().find_map(width).unwrap_or(4)
}
