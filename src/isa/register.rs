//! Registers, and the runs of them that an instruction reads and writes.

/// Of the general registers that a thread is given, the last two are the hardware's and hold no value.
pub const RESERVED_REGISTERS: u32 = 2;

/// A register file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum File {
    /// General registers, one set per thread.
    #[default]
    R,
    /// Uniform registers, one set per warp.
    UR,
    /// Predicates.
    P,
    /// Uniform predicates.
    UP,
}

impl File {
    /// All of them.
    pub const ALL: [Self; 4] = [Self::R, Self::UR, Self::P, Self::UP];

    /// The number of its constant register (`RZ`, `URZ`, `PT`, `UPT`), on every target.
    pub const fn constant(self) -> u8 {
        match self {
            Self::R | Self::UR => 255,
            Self::P | Self::UP => 7,
        }
    }

    /// The letters that its registers' names start with.
    pub const fn prefix(self) -> &'static str {
        match self {
            Self::R => "R",
            Self::UR => "UR",
            Self::P => "P",
            Self::UP => "UP",
        }
    }

    /// Whether its registers hold one bit.
    pub const fn is_predicate(self) -> bool {
        matches!(self, Self::P | Self::UP)
    }
}

/// One register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg {
    /// Its file.
    pub file: File,
    /// Its number there.
    pub number: u8,
}

impl Reg {
    /// The predicate that always holds.
    pub const PT: Self = Self::new(File::P, 7);

    /// Register `number` of `file`.
    pub const fn new(file: File, number: u8) -> Self {
        Self { file, number }
    }

    /// Whether it is `RZ`, `URZ`, `PT` or `UPT`.
    pub const fn is_constant(self) -> bool {
        self.number == self.file.constant()
    }
}

/// Consecutive registers that an instruction reads or writes. Never a constant register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// The lowest of them.
    pub first: Reg,
    /// How many there are.
    pub width: u8,
    /// The index of the operand that names them, [`Span::GUARD`] or [`Span::HIDDEN`].
    pub operand: u8,
}

impl Span {
    /// Stands for the guard in [`Span::operand`].
    pub const GUARD: u8 = 0xfe;
    /// Stands in [`Span::operand`] for registers that the text does not show.
    pub const HIDDEN: u8 = 0xff;

    /// Each register, ascending.
    pub fn regs(self) -> impl Iterator<Item = Reg> {
        (0..self.width).map(move |i| Reg::new(self.first.file, self.first.number + i))
    }
}
