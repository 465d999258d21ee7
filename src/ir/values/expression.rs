//! The arithmetic behind a value, whichever of the many spellings the compiler chose.

use crate::{ir::ValueId, isa::Symbol};

/// A 32-bit input of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atom {
    Constant(u32),
    Value(ValueId),
    /// A word of a constant bank, at a fixed place.
    Bank(u8, i32),
    /// A special register.
    Special(Symbol),
}

/// An input, perhaps with a minus or a tilde before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term {
    pub atom: Atom,
    pub negated: bool,
    pub inverted: bool,
}

impl Term {
    pub const ZERO: Self = Self::of(Atom::Constant(0));

    /// The atom with nothing before it.
    pub const fn of(atom: Atom) -> Self {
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

/// An operation on three 32-bit words `a`, `b` and `c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// `a + b + c`.
    Sum,
    /// `a * b + c`.
    MultiplyAdd,
    /// `a << b`.
    ShiftLeft,
    /// `(a >> b) + c`.
    ShiftRightAdd { signed: bool },
    /// Any function of three bits, by its truth table.
    Logic(u8),
}

impl Operator {
    /// The result for these words.
    #[inline(always)]
    pub fn evaluate(self, [a, b, c]: [u32; 3]) -> u32 {
        match self {
            Self::Sum => a.wrapping_add(b).wrapping_add(c),
            Self::MultiplyAdd => a.wrapping_mul(b).wrapping_add(c),
            Self::ShiftLeft => a.unbounded_shl(b),
            Self::ShiftRightAdd { signed: true } => {
                (a.cast_signed().unbounded_shr(b).cast_unsigned()).wrapping_add(c)
            }
            Self::ShiftRightAdd { signed: false } => a.unbounded_shr(b).wrapping_add(c),
            Self::Logic(table) => Self::logic(table, [a, b, c]),
        }
    }

    /// `LOP3`, as a tree of selections.
    #[inline(always)]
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

/// How a value is made. Of a 64-bit sum or product, only the low word has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Expression {
    pub operator: Operator,
    /// Those that the operator does not use are zero.
    pub terms: [Term; 3],
}

impl Expression {
    /// The one term that it passes on, if it adds only zeros to that.
    #[inline]
    pub fn only_term(&self) -> Option<Term> {
        match (self.operator, self.terms) {
            (
                Operator::Sum,
                [only, Term::ZERO, Term::ZERO]
                | [Term::ZERO, only, Term::ZERO]
                | [Term::ZERO, Term::ZERO, only],
            ) => Some(only),
            _ => None,
        }
    }

    /// The value that it passes on unchanged.
    #[inline]
    pub fn copied(&self) -> Option<ValueId> {
        match self.only_term()?.plain()? {
            Atom::Value(source) => Some(source),
            _ => None,
        }
    }
}
