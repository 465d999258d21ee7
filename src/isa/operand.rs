//! One operand of an instruction.

use super::{File, Reg, Symbol};

/// How the bits of a floating-point immediate are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatFormat {
    /// IEEE half precision.
    F16,
    /// bfloat16.
    BF16,
    /// IEEE single precision.
    F32,
    /// IEEE double precision.
    F64,
}

/// What stands before the brackets of an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// `[R2+0x10]`; the opcode says which memory.
    Plain,
    /// `desc[UR4][R2.64]`; the selector is the descriptor's register.
    Desc,
    /// `c[0x0][0x160]`; the selector is the bank.
    Const,
    /// `cx[UR4][0x10]`; the selector is the register that names the bank.
    ConstX,
    /// `gdesc[UR4]`: matrix descriptors.
    Gdesc,
    /// `idesc[UR4]`: an instruction descriptor.
    Idesc,
    /// `tmem[UR4]`: tensor memory.
    Tmem,
    /// `a[0x10]`: a graphics attribute.
    Attribute,
}

impl Space {
    /// Each space, with the letters before its brackets.
    pub(crate) const PREFIXES: [(Self, &str); 8] = [
        (Self::Plain, ""),
        (Self::Desc, "desc"),
        (Self::Const, "c"),
        (Self::ConstX, "cx"),
        (Self::Gdesc, "gdesc"),
        (Self::Idesc, "idesc"),
        (Self::Tmem, "tmem"),
        (Self::Attribute, "a"),
    ];

    pub(crate) fn prefix(self) -> &'static str {
        Self::PREFIXES[self as usize].1
    }

    /// Whether a suffix follows the general register, and not the closing bracket.
    pub(crate) fn suffix_is_inside(self) -> bool {
        matches!(self, Self::Plain | Self::Desc)
    }
}

/// An operand in brackets. Its `.64`, `.U32` or `.X4` is the operand's suffix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// What stands before the brackets.
    pub space: Space,
    /// The number in the first pair of brackets, where there are two.
    pub selector: u8,
    /// The general register, unless it is `RZ`.
    pub base: Option<Reg>,
    /// The uniform register, unless it is `URZ`.
    pub uniform: Option<Reg>,
    /// The constant part.
    pub offset: i64,
}

/// What an operand stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// A register of any file, the constant ones included.
    Reg(Reg),
    /// A convergence barrier, `B0` and up.
    Barrier(u8),
    /// An integer as printed: 32 bits may show as `-0x1` or as `0xffffffff`.
    Int(i64),
    /// The bits of a floating-point immediate.
    Float(FloatFormat, u64),
    /// Where a relative branch, call or `BSSY` leads, in bytes from the start of the section.
    Target(i64),
    /// Memory, constants and descriptors.
    Address(Address),
    /// Anything else, by its text: `SR_TID.X`, `SB0`, `gsb0`, `PR`, `{2,1}`.
    Name(Symbol),
}

/// The syntax of an operand, without its numbers and decorations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    /// See [`Value::Reg`].
    Reg(File),
    /// See [`Value::Barrier`].
    Barrier,
    /// See [`Value::Int`].
    Int,
    /// See [`Value::Float`].
    Float(FloatFormat),
    /// See [`Value::Target`].
    Target,
    /// See [`Value::Address`].
    Address(Space),
    /// See [`Value::Name`].
    #[default]
    Name,
}

/// One of the numbers in an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// An address's bank or descriptor register.
    Selector = 0,
    /// An address's general register.
    Base = 1,
    /// An address's uniform register.
    Uniform = 2,
    /// The register number, the immediate or the address's offset.
    Number = 3,
}

impl Part {
    /// All of them, in the order of the text.
    pub const ALL: [Self; 4] = [Self::Selector, Self::Base, Self::Uniform, Self::Number];
}

/// One operand, with its decorations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(Rust, packed(2))] // Padding would be a quarter of it, and an instruction has nine.
pub struct Operand {
    /// The register number, the immediate's bits or the address's offset.
    pub(crate) number: i64,
    /// An address's selector, general register and uniform register.
    pub(crate) parts: [u8; 3],
    pub(crate) kind: Kind,
    pub(crate) flags: u16,
    /// The suffix, or the text of a named operand.
    pub(crate) symbol: Symbol,
}

impl Operand {
    pub(crate) const NEGATE: u16 = 1;
    pub(crate) const ABSOLUTE: u16 = 1 << 1;
    pub(crate) const NOT: u16 = 1 << 2;
    pub(crate) const INVERT: u16 = 1 << 3;
    pub(crate) const REUSE: u16 = 1 << 4;
    /// The suffix is not where it usually is: outside the bars of a general register
    /// (`|R4|.H0_H0`) and inside those of anything else (`|UR4.H0_H0|`).
    pub(crate) const SUFFIX_MOVED: u16 = 1 << 5;
    /// A space and no comma stands before the operand: `RET.REL.NODEC R20 0x0`.
    pub(crate) const NO_COMMA: u16 = 1 << 6;
    /// The address shows a general register.
    pub(crate) const BASE: u16 = 1 << 7;
    /// The address shows a uniform register.
    pub(crate) const UNIFORM: u16 = 1 << 8;
    /// An integer with bit 63 set is printed without a sign.
    pub(crate) const UNSIGNED: u16 = 1 << 9;
    /// A descriptor stands alone, as the address's uniform register: `desc[UR4]`.
    pub(crate) const NO_SELECTOR: u16 = 1 << 10;
    /// A signalling NaN, unless it is a double, is printed as a quiet one, as nvdisasm did before version 13.
    pub(crate) const QUIET: u16 = 1 << 11;
    /// The flags that belong to a form's shape. The others are decorations.
    pub(crate) const SHAPE: u16 =
        Self::NO_COMMA | Self::BASE | Self::UNIFORM | Self::UNSIGNED | Self::NO_SELECTOR;
    /// The decorations that stand before an operand, in order.
    pub(crate) const SIGNS: [(u16, char); 4] = [
        (Self::NOT, '!'),
        (Self::INVERT, '~'),
        (Self::NEGATE, '-'),
        (Self::ABSOLUTE, '|'),
    ];

    /// `reg` without any decoration.
    pub fn of_reg(reg: Reg) -> Self {
        Self {
            number: reg.number.into(),
            kind: Kind::Reg(reg.file),
            ..Self::default()
        }
    }

    /// Marks it `.reuse` if `reused`.
    #[inline]
    pub fn mark_reused(&mut self, reused: bool) {
        self.flags |= Self::REUSE * u16::from(reused);
    }

    /// What it stands for.
    #[inline]
    pub fn value(&self) -> Value {
        match self.kind {
            Kind::Reg(file) => Value::Reg(Reg::new(file, self.number as u8)),
            Kind::Barrier => Value::Barrier(self.number as u8),
            Kind::Int => Value::Int(self.number),
            Kind::Float(format) => Value::Float(format, self.number as u64),
            Kind::Target => Value::Target(self.number),
            Kind::Name => Value::Name(self.symbol),
            Kind::Address(space) => {
                let part = |flag: u16, file: File, number: u8| {
                    Some(Reg::new(file, number)).filter(|reg| self.has(flag) && !reg.is_constant())
                };
                Value::Address(Address {
                    space,
                    selector: self.parts[0],
                    base: part(Self::BASE, File::R, self.parts[1]),
                    uniform: part(Self::UNIFORM, File::UR, self.parts[2]),
                    offset: self.number,
                })
            }
        }
    }

    /// The register, if the operand is one.
    #[inline]
    pub fn reg(&self) -> Option<Reg> {
        match self.kind {
            Kind::Reg(file) => Some(Reg::new(file, self.number as u8)),
            _ => None,
        }
    }

    /// The address, if the operand is one.
    #[inline]
    pub fn address(&self) -> Option<Address> {
        match self.value() {
            Value::Address(address) => Some(address),
            _ => None,
        }
    }

    /// What follows it, without the first dot: `H0_H0`, `ROW`, or `64` for `[R2.64]`.
    pub fn suffix(&self) -> Symbol {
        match self.kind {
            Kind::Name => Symbol::EMPTY,
            _ => self.symbol,
        }
    }

    /// `-R0`.
    pub fn negated(&self) -> bool {
        self.has(Self::NEGATE)
    }

    /// `|R0|`.
    pub fn absolute(&self) -> bool {
        self.has(Self::ABSOLUTE)
    }

    /// `!P0` or `~R0`.
    pub fn inverted(&self) -> bool {
        self.has(Self::NOT | Self::INVERT)
    }

    /// `R0.reuse`.
    pub fn reused(&self) -> bool {
        self.has(Self::REUSE)
    }

    #[inline]
    pub(crate) fn part(&self, part: Part) -> i64 {
        match part {
            Part::Number => self.number,
            _ => i64::from(self.parts[part as usize]),
        }
    }

    #[inline]
    pub(crate) fn set_part(&mut self, part: Part, value: i64) {
        match part {
            Part::Number => self.number = value,
            _ => self.parts[part as usize] = value as u8,
        }
    }

    /// The file of the register that `part` names, if it names one.
    pub(crate) fn file_of(&self, part: Part) -> Option<File> {
        match (self.kind, part) {
            (Kind::Reg(file), Part::Number) => Some(file),
            (Kind::Address(Space::Desc | Space::ConstX), Part::Selector)
                if !self.has(Self::NO_SELECTOR) =>
            {
                Some(File::UR)
            }
            (Kind::Address(_), Part::Base) if self.has(Self::BASE) => Some(File::R),
            (Kind::Address(_), Part::Uniform) if self.has(Self::UNIFORM) => Some(File::UR),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn has(&self, flags: u16) -> bool {
        self.flags & flags != 0
    }
}
