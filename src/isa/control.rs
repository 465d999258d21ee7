//! The scheduling fields that the compiler puts in every instruction word.

/// An instruction's scheduling fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Control {
    /// Cycles before the warp may issue again.
    pub stall: u8,
    /// Whether the scheduler may prefer another warp. The word holds the opposite bit.
    pub yields: bool,
    /// The scoreboard that is released when the result is written.
    pub write: Option<u8>,
    /// The scoreboard that is released when the operands have been read.
    pub read: Option<u8>,
    /// Bit `n` is set if the instruction waits for scoreboard `n`.
    pub wait: u8,
}

impl Control {
    /// The bits of the word that hold these fields.
    pub const MASK: u128 = ((1 << 17) - 1) << 105;

    /// The bits of [`Control::write`].
    pub const WRITE: u128 = 7 << 110;
    /// The bits of [`Control::read`].
    pub const READ: u128 = 7 << 113;
    /// The bits of [`Control::wait`].
    pub const WAIT: u128 = 63 << 116;

    /// Fields that suit any instruction, and under which `.reuse` shows.
    pub const PLAIN: Self = Self {
        stall: 2,
        yields: false,
        write: None,
        read: None,
        wait: 0,
    };

    /// The bits that mark operands for reuse. In a word that yields they mean something else,
    /// which the text does not show.
    pub const REUSE: u128 = 0xf << 122;

    /// Whether nvdisasm accepts the fields of `word` together. Without yielding, a stall is 1 to 11
    /// cycles. With it, the reuse bits hold a number up to 5, which needs a stall.
    #[inline]
    pub fn is_legal(word: u128) -> bool {
        let (Self { stall, yields, .. }, number) = (Self::of(word), (word >> 122) as u8 & 7);
        // Without branches, since half of all instructions yield.
        let if_yielding = (number == 0) | (number <= 5) & (stall > 0);
        std::hint::select_unpredictable(yields, if_yielding, (1..=11).contains(&stall))
    }

    /// The fields of `word`.
    #[inline]
    pub fn of(word: u128) -> Self {
        let field = |low: u32, bits: u32| (word >> low) as u8 & ((1 << bits) - 1);
        let scoreboard = |low: u32| Some(field(low, 3)).filter(|&board| board != 7);
        Self {
            stall: field(105, 4),
            yields: field(109, 1) == 0,
            write: scoreboard(110),
            read: scoreboard(113),
            wait: field(116, 6),
        }
    }

    /// The fields as bits of a word.
    pub fn bits(self) -> u128 {
        let scoreboard = |board: Option<u8>| u128::from(board.unwrap_or(7) & 7);
        u128::from(self.stall & 15) << 105
            | u128::from(!self.yields) << 109
            | scoreboard(self.write) << 110
            | scoreboard(self.read) << 113
            | u128::from(self.wait & 63) << 116
    }

    /// The scoreboards that the instruction waits for, ascending.
    pub fn waits(self) -> impl Iterator<Item = u8> {
        (0..6).filter(move |board| self.wait >> board & 1 == 1)
    }
}
