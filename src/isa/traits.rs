//! Summaries of a decoded instruction, which spare a look at its modifiers and operands.

use std::ops::BitOr;

use super::{Instruction, Kind, Symbol};

/// Which operands are of some kinds, with a bit for each index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OperandKinds {
    /// Those in brackets.
    pub addresses: u16,
    /// The predicate registers.
    pub predicates: u16,
}

impl OperandKinds {
    pub(super) fn of(instruction: &Instruction) -> Self {
        let mut kinds = Self::default();
        for (index, operand) in instruction.operands().iter().enumerate() {
            match operand.kind {
                Kind::Address(_) => kinds.addresses |= 1 << index,
                Kind::Reg(file) if file.is_predicate() => kinds.predicates |= 1 << index,
                _ => {}
            }
        }
        kinds
    }
}

/// A set of modifiers, and whether there is a guard. Modifiers share bits, so it can only tell
/// that one is absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Traits(u32);

impl Traits {
    /// The empty set.
    pub const NONE: Self = Self(0);
    /// What every instruction has.
    pub const EVERY: Self = Self(1 << 31);
    /// It has a guard.
    pub const GUARDED: Self = Self(1 << 30);

    /// It has `modifier`. The bit comes from the text, since a symbol's number differs between runs.
    pub fn modifier(modifier: Symbol) -> Self {
        let mix = |hash: u32, byte: u8| hash.wrapping_mul(31).wrapping_add(byte.into());
        Self(1 << (modifier.as_str().bytes().fold(0, mix) % 29))
    }

    pub(super) fn of(instruction: &Instruction) -> Self {
        let guard = match instruction.guard().always() {
            true => Self::EVERY,
            false => Self::EVERY | Self::GUARDED,
        };
        let modifiers = instruction.modifiers().iter().copied();
        modifiers.map(Self::modifier).fold(guard, BitOr::bitor)
    }

    /// Whether the two may have a member in common.
    #[inline]
    pub const fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Traits {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
