//! The arithmetic behind a value, whichever of the many spellings the compiler chose.

use super::{Analysis, ValueId};
use crate::isa::{File, FloatFormat, Instruction, Operand, Reg, Space, Symbol, Value, View, sym};

/// A 32-bit input of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Atom {
    Constant(u32),
    Value(ValueId),
    /// A word of a constant bank, at a fixed place.
    Bank(u8, i32),
    /// A special register.
    Special(Symbol),
}

/// An input, perhaps with a minus or a tilde before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Term {
    pub atom: Atom,
    pub negated: bool,
    pub inverted: bool,
}

impl Term {
    pub const ZERO: Self = Self::of(Atom::Constant(0));

    const fn of(atom: Atom) -> Self {
        Self {
            atom,
            negated: false,
            inverted: false,
        }
    }

    /// The atom, if nothing stands before it.
    pub fn plain(self) -> Option<Atom> {
        (!self.negated && !self.inverted).then_some(self.atom)
    }

    /// What the term is when its atom is `bits`.
    pub fn apply(self, bits: u32) -> u32 {
        match (self.negated, self.inverted) {
            (true, _) => bits.wrapping_neg(),
            (_, true) => !bits,
            _ => bits,
        }
    }
}

/// An operation on 32-bit words. Of a 64-bit sum or product, only the low word is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Expression {
    Sum([Term; 3]),
    /// `a * b + c`.
    MultiplyAdd([Term; 3]),
    /// `a << b`.
    ShiftLeft([Term; 2]),
    /// `(a >> b) + c`.
    ShiftRightAdd {
        terms: [Term; 3],
        signed: bool,
    },
    /// Any function of three bits, by its truth table.
    Logic([Term; 3], u8),
}

impl Expression {
    const fn copy(term: Term) -> Self {
        Self::Sum([term, Term::ZERO, Term::ZERO])
    }

    pub fn terms(&self) -> &[Term] {
        match self {
            Self::Sum(terms) | Self::MultiplyAdd(terms) | Self::Logic(terms, _) => terms,
            Self::ShiftRightAdd { terms, .. } => terms,
            Self::ShiftLeft(terms) => terms,
        }
    }

    /// The result when its terms are `a`, `b` and `c`.
    #[inline]
    pub fn evaluate(&self, [a, b, c]: [u32; 3]) -> u32 {
        match *self {
            Self::Sum(_) => a.wrapping_add(b).wrapping_add(c),
            Self::MultiplyAdd(_) => a.wrapping_mul(b).wrapping_add(c),
            Self::ShiftLeft(_) => a.unbounded_shl(b),
            Self::ShiftRightAdd { signed, .. } => match signed {
                true => (a.cast_signed().unbounded_shr(b).cast_unsigned()).wrapping_add(c),
                false => a.unbounded_shr(b).wrapping_add(c),
            },
            Self::Logic(_, table) => Self::logic(table, [a, b, c]),
        }
    }

    /// `LOP3`, as a tree of selections.
    #[inline]
    pub fn logic(table: u8, [a, b, c]: [u32; 3]) -> u32 {
        let row = |row: u8| u32::from(table >> row & 1).wrapping_neg();
        let select = |by: u32, clear: u32, set: u32| by & set | !by & clear;
        let half = |r: u8| {
            select(
                b,
                select(c, row(r), row(r + 1)),
                select(c, row(r + 2), row(r + 3)),
            )
        };
        select(a, half(0), half(4))
    }
}

/// Whether an instruction with `opcode` can have an [`Expression`].
#[inline]
pub(super) fn is_arithmetic(opcode: Symbol) -> bool {
    use sym::*;
    matches!(
        opcode,
        MOV | UMOV | R2UR | S2R | S2UR | CS2R | LDC | ULDC | LDCU | HFMA2
    ) || matches!(
        opcode,
        IMAD | UIMAD | IADD | IADD3 | UIADD3 | VIADD | UVIADD
    ) || matches!(opcode, LEA | ULEA | SHF | USHF | LOP3 | ULOP3)
}

/// An instruction that passes one register on unchanged.
#[derive(Clone, Copy)]
pub(super) struct PlainCopy {
    pub source: Reg,
    /// False if only the low word of a wide result is a copy.
    pub every_word: bool,
}

/// False if [`plain_copy`] refuses the instruction whatever its numbers are.
pub(super) fn may_copy(instruction: &Instruction) -> bool {
    use sym::*;
    let may_be_zero = |operand: &&Operand| match operand.value() {
        Value::Reg(reg) => reg.is_constant(),
        value => matches!(value, Value::Int(_)),
    };
    let zeros = instruction.sources().iter().take(3).filter(may_be_zero);
    match instruction.opcode() {
        MOV | UMOV | R2UR => true,
        IMAD | UIMAD | IADD | VIADD | UVIADD => zeros.count() >= 1,
        IADD3 | UIADD3 => zeros.count() >= 2,
        _ => false,
    }
}

/// The instruction as a copy, if its [`Expression`] is one register plus zeros.
#[inline]
pub(super) fn plain_copy(view: View<'_>) -> Option<PlainCopy> {
    use sym::*;
    let (instruction, sources) = (view.like(), view.like().sources());
    let plain = |op: &Operand| !op.negated() && !op.inverted() && !op.absolute();
    let is = |source: usize, bits: u32| {
        let equal = match sources[source].value() {
            Value::Reg(reg) => bits == 0 && reg.is_constant(),
            Value::Int(_) => view
                .source(source)
                .is_some_and(|it| it.number as u32 == bits),
            _ => false,
        };
        equal && plain(&sources[source])
    };
    let zero = |source: usize| is(source, 0);
    let (source, every_word, allowed): (_, _, &[Symbol]) =
        match (instruction.opcode(), sources.len()) {
            (MOV | UMOV | R2UR, 1) if !instruction.has(OR) => (0, true, &[]),
            (IMAD | UIMAD, 3..) if zero(0) || zero(1) => (2, false, &[U32, WIDE]),
            (IMAD | UIMAD, 3..) if zero(2) && is(1, 1) => (0, false, &[U32, WIDE]),
            (IADD | VIADD | UVIADD, 2..) if zero(1) => (0, false, &[N64]),
            (IADD | VIADD | UVIADD, 2..) if zero(0) => (1, false, &[N64]),
            (IADD3 | UIADD3, 3..) => match [0, 1, 2].map(zero) {
                [_, true, true] => (0, false, &[N64]),
                [true, _, true] => (1, false, &[N64]),
                [true, true, _] => (2, false, &[N64]),
                _ => return None,
            },
            _ => return None,
        };
    (sources[source].reg()).filter(|reg| !reg.is_constant() && !reg.file.is_predicate())?;
    let only_allowed = every_word || instruction.modifiers().iter().all(|m| allowed.contains(m));
    (plain(&sources[source]) && only_allowed).then_some(())?;
    Some(PlainCopy {
        source: view.source(source)?.reg()?,
        every_word,
    })
}

impl Analysis<'_> {
    /// The operation that makes `value`, if it is one of the few that indices are made with.
    pub(super) fn expression(&self, value: ValueId) -> Option<Expression> {
        use sym::*;
        let at = self.values.writer(value)?;
        let view = self.code.view(at);
        let instruction = view.like();
        let reg = self.values.reg(value);
        let opcode = self.opcodes[at];
        if !is_arithmetic(opcode) {
            return None;
        }
        let mut results = instruction.results().iter();
        let first = results.position(|it| it.reg().is_some_and(|it| it.file == reg.file));
        let first = view
            .operand(first.filter(|_| !reg.file.is_predicate())?)?
            .reg()?;
        let word = reg.number.checked_sub(first.number)?;
        let sources = instruction.sources();
        let term = |index: usize| self.term(at, &view.source(index)?, word);
        let only = |allowed: &[Symbol]| instruction.modifiers().iter().all(|m| allowed.contains(m));
        let constant = |bits: u32| Term::of(Atom::Constant(bits));
        match opcode {
            // A second source of `MOV` is a mask of bytes.
            MOV | UMOV | R2UR | S2R | S2UR if sources.len() == 1 && !instruction.has(OR) => {
                Some(Expression::copy(term(0)?))
            }
            CS2R => Some(Expression::copy(term(0).filter(|&t| t == Term::ZERO)?)),
            LDC | ULDC | LDCU if only(&[N64, N128]) => Some(Expression::copy(term(0)?)),
            _ if word != 0 => None,
            HFMA2 => half_pair(view).map(|bits| Expression::copy(constant(bits))),
            IMAD | UIMAD if only(&[U32, WIDE]) => Some(match [term(0)?, term(1)?, term(2)?] {
                [a, b, c] if a == Term::ZERO || b == Term::ZERO => Expression::copy(c),
                [a, b, c] if b == constant(1) => Expression::Sum([a, c, Term::ZERO]),
                terms => Expression::MultiplyAdd(terms),
            }),
            IADD | VIADD | UVIADD if only(&[N64]) => {
                Some(Expression::Sum([term(0)?, term(1)?, Term::ZERO]))
            }
            IADD3 | UIADD3 if only(&[N64]) => Some(Expression::Sum([term(0)?, term(1)?, term(2)?])),
            LEA | ULEA => {
                let Value::Int(shift @ 0..32) = view.source(sources.len().checked_sub(1)?)?.value()
                else {
                    return None;
                };
                let (a, b) = (term(0)?, term(1)?);
                let signed = instruction.has(SX32);
                if only(&[]) {
                    Some(Expression::MultiplyAdd([a, constant(1 << shift), b]))
                } else if only(&[HI, SX32])
                    && a.plain().is_some()
                    && (signed || term(2)? == Term::ZERO)
                {
                    let terms = [a, constant(32 - shift as u32), b];
                    Some(Expression::ShiftRightAdd { terms, signed })
                } else {
                    None
                }
            }
            SHF | USHF if only(&[L, U32]) => Some(Expression::ShiftLeft([term(0)?, term(1)?])),
            SHF | USHF if only(&[R, U32, S32, HI]) && instruction.has(HI) => {
                Some(Expression::ShiftRightAdd {
                    terms: [term(2)?, term(1)?, Term::ZERO],
                    signed: instruction.has(S32),
                })
            }
            LOP3 | ULOP3 => match view.source(3)?.value() {
                Value::Int(table) => Some(Expression::Logic(
                    [term(0)?, term(1)?, term(2)?],
                    table as u8,
                )),
                _ => None,
            },
            _ => None,
        }
    }

    /// Word number `word` of a source operand.
    #[inline(always)]
    pub(super) fn term(&self, at: usize, operand: &Operand, word: u8) -> Option<Term> {
        let high = 32 * u32::from(word);
        let atom = match operand.value() {
            _ if operand.absolute() => return None,
            Value::Reg(reg) if !matches!(reg.file, File::R | File::UR) => return None,
            Value::Reg(reg) if reg.is_constant() => Atom::Constant(0),
            Value::Reg(reg) => {
                let part = Reg::new(reg.file, reg.number.checked_add(word)?);
                Atom::Value(self.values.read(at, part)?)
            }
            Value::Int(number) => Atom::Constant(number.unbounded_shr(high) as u32),
            Value::Float(FloatFormat::F32, bits) => Atom::Constant(bits as u32),
            Value::Name(sym::SRZ) => Atom::Constant(0),
            Value::Name(name) => Atom::Special(name),
            Value::Address(address) => {
                let fixed = address.base.is_none() && address.uniform.is_none();
                if address.space != Space::Const || !fixed {
                    return None;
                }
                let offset = address.offset + 4 * i64::from(word);
                Atom::Bank(address.selector, offset.try_into().ok()?)
            }
            _ => return None,
        };
        Some(Term {
            atom,
            negated: operand.negated(),
            inverted: operand.inverted(),
        })
    }
}

/// `HFMA2 R, -RZ, RZ, high, low` loads any 32 bits.
fn half_pair(view: View<'_>) -> Option<u32> {
    let [a, b, _, _] = view.like().sources() else {
        return None;
    };
    let zero = |operand: &Operand| operand.reg().is_some_and(Reg::is_constant);
    match (view.source(2)?.value(), view.source(3)?.value()) {
        (Value::Float(_, high), Value::Float(_, low)) if zero(a) && zero(b) => {
            Some((high as u32) << 16 | low as u32 & 0xffff)
        }
        _ => None,
    }
}
