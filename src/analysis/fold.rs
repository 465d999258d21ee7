//! Copies, constants and addresses, seen through the instructions that only pass them on.

use super::{
    Access, Analysis, Direction, Memory, Source, ValueId,
    expression::{Atom, Expression},
};
use crate::isa::{Address, Operand, Reg, Value, View, sym};

/// How many steps one question may take. It keeps each at constant cost on any input.
const FUEL: u32 = 48;

/// Where a memory instruction points: `base * scale + uniform + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// The address space.
    pub memory: Memory,
    /// The per-thread part, or its low word, less the copies and constants that went into it.
    pub base: Option<ValueId>,
    /// 4, 8 or 16 for `[R0.X4]` and the like; otherwise 1.
    pub scale: u8,
    /// The uniform part, folded like `base`.
    pub uniform: Option<ValueId>,
    /// The constant part.
    pub offset: i64,
    /// Bytes for each thread.
    pub bytes: u16,
}

impl Analysis<'_> {
    /// The value that operand number `index` of the instruction reads: for a wide operand its
    /// first word, for an address its base.
    #[inline]
    pub fn operand_value(&self, at: usize, index: usize) -> Option<ValueId> {
        let reg = match self.code.view(at).operand(index)?.value() {
            Value::Reg(reg) => reg,
            Value::Address(address) => address.base.or(address.uniform)?,
            _ => return None,
        };
        self.values.read(at, reg)
    }

    /// The value that `value` is a plain copy of, if its writer is `MOV`, `IMAD.MOV`, `R2UR`
    /// or the like.
    #[inline]
    pub fn copied_from(&self, value: ValueId) -> Option<ValueId> {
        self.values.copied_from(value)
    }

    /// The first value of the chain of copies that ends in `value`.
    #[inline]
    pub fn resolve(&self, mut value: ValueId) -> ValueId {
        for _ in 0..FUEL {
            match self.copied_from(value) {
                Some(source) => value = source,
                None => break,
            }
        }
        value
    }

    /// The bits of `value`, if they are the same in every thread and on every path.
    #[inline]
    pub fn constant(&self, value: ValueId) -> Option<u32> {
        (!self.is_variable(value)).then_some(())?;
        self.fold(Atom::Value(value), &mut { FUEL })
    }

    /// False if what the instruction reads from `reg` is plainly no constant.
    #[inline]
    pub fn may_read_constant(&self, at: usize, reg: Reg) -> bool {
        let value = self.values.read(at, reg);
        value.is_none_or(|value| !self.is_variable(value))
    }

    /// True if `value` is plainly no constant.
    #[inline]
    fn is_variable(&self, value: ValueId) -> bool {
        let known = &self.variables[value.index()];
        known.set(known.get() || !self.may_be_constant(value, &mut { FUEL }));
        known.get()
    }

    /// Rules most values out without a look at an instruction.
    fn may_be_constant(&self, value: ValueId, fuel: &mut u32) -> bool {
        let Some(left) = (fuel.checked_sub(1)).filter(|_| !self.variables[value.index()].get())
        else {
            return false;
        };
        *fuel = left;
        if let Some(source) = self.copied_from(value) {
            return self.may_be_constant(source, fuel);
        }
        let inputs = match self.values.source(value) {
            Source::Written(at) if self.digest.steps[at].folds => self.values.data_reads(at),
            Source::Written(_) | Source::Entry => return false,
            Source::Join(_) | Source::Guarded(_) => {
                *fuel = fuel.saturating_sub(FUEL / 4);
                self.values.inputs(value)
            }
        };
        let mut inputs = inputs.iter().filter(|&&input| input != value);
        inputs.all(|&input| self.may_be_constant(input, fuel))
    }

    /// The 32 bits of a source operand of the instruction, if they are constant.
    pub fn operand_constant(&self, at: usize, operand: &Operand) -> Option<u32> {
        let term = self.term(at, operand, 0)?;
        match term.atom {
            Atom::Constant(bits) => Some(term.apply(bits)),
            Atom::Value(value) => Some(term.apply(self.constant(value)?)),
            Atom::Bank(..) | Atom::Special(_) => None,
        }
    }

    fn fold(&self, atom: Atom, fuel: &mut u32) -> Option<u32> {
        let value = match atom {
            Atom::Constant(bits) => return Some(bits),
            Atom::Value(value) => value,
            Atom::Bank(..) | Atom::Special(_) => return None,
        };
        *fuel = fuel.checked_sub(1)?;
        if let Source::Join(_) | Source::Guarded(_) = self.values.source(value) {
            // Spend more here: round a loop, the search would come back to this value.
            *fuel = fuel.checked_sub(FUEL / 4)?;
            let mut inputs = self.values.inputs(value).iter().filter(|&&v| v != value);
            let first = self.fold(Atom::Value(*inputs.next()?), fuel)?;
            let same = inputs.all(|&input| self.fold(Atom::Value(input), fuel) == Some(first));
            return same.then_some(first);
        }
        let expression = self.expression(value)?;
        let mut words = [0; 3];
        for (word, term) in words.iter_mut().zip(expression.terms()) {
            *word = term.apply(self.fold(term.atom, fuel)?);
        }
        Some(expression.evaluate(words))
    }

    /// Splits `value` into an earlier value, unless it is constant, and the immediates added since.
    pub fn split_offset(&self, mut value: ValueId) -> (Option<ValueId>, i64) {
        let mut offset = 0;
        for _ in 0..FUEL {
            let Some(Expression::Sum(terms)) = self.sum(value) else {
                break;
            };
            let (mut added, mut rest) = (0, None);
            for term in terms {
                match (term.atom, term.plain()) {
                    (Atom::Constant(bits), _) => added += i64::from(term.apply(bits).cast_signed()),
                    (_, Some(Atom::Value(source))) if rest.is_none() => rest = Some(source),
                    _ => return (Some(value), offset),
                }
            }
            offset += added;
            match rest {
                Some(source) => value = source,
                None => return (None, offset),
            }
        }
        (Some(value), offset)
    }

    /// The expression of `value`, unless its opcode shows that it is no sum.
    #[inline]
    fn sum(&self, value: ValueId) -> Option<Expression> {
        use sym::*;
        let opcode = self.opcodes[self.values.writer(value)?];
        let may_add = !matches!(opcode, LEA | ULEA | SHF | USHF | LOP3 | ULOP3);
        may_add.then(|| self.expression(value))?
    }

    /// The offset of an address that the instruction reads, if its registers are constant.
    pub fn fixed_offset(&self, at: usize, address: Address) -> Option<i64> {
        let mut indices = address.base.into_iter().chain(address.uniform);
        indices.try_fold(address.offset, |offset, index| {
            Some(offset + i64::from(self.constant(self.values.read(at, index)?)?))
        })
    }

    /// The address operand of a memory instruction, with its scale. For `LDGSTS`, the source.
    pub(super) fn address(&self, at: usize) -> Option<(Address, u8)> {
        address_of(self.code.view(at), self.classes[at].access()?)
    }

    /// Where a memory instruction points. For `LDGSTS`, its source.
    pub fn location(&self, at: usize) -> Option<Location> {
        let access = self.classes[at].access()?;
        let (address, scale) = self.address(at)?;
        let part = |reg: Option<_>| match reg {
            Some(reg) => Some(self.split_offset(self.values.read(at, reg)?)),
            None => Some((None, 0)),
        };
        let (base, base_offset) = part(address.base)?;
        let (uniform, uniform_offset) = part(address.uniform)?;
        Some(Location {
            memory: access.memory,
            base,
            scale,
            uniform,
            offset: address.offset + base_offset * i64::from(scale) + uniform_offset,
            bytes: access.bytes,
        })
    }
}

/// The address operand of an instruction that makes `access`, with its scale.
#[inline]
pub(super) fn address_of(view: View<'_>, access: Access) -> Option<(Address, u8)> {
    let mut addresses = view.like().kinds.addresses;
    if access.direction == Direction::Copy {
        addresses &= addresses.wrapping_sub(1);
    }
    let operand = view.operand(addresses.trailing_zeros() as usize)?;
    let (address, suffix) = (operand.address()?, operand.suffix());
    let scale = match suffix {
        sym::X4 => 4,
        sym::X8 => 8,
        sym::X16 => 16,
        _ => 1,
    };
    Some((address, scale))
}
