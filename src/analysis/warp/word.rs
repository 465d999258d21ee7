//! What a register holds in the 32 lanes of a warp, and what that depends on.

use std::ops::{BitAnd, BitOr, BitOrAssign};

/// A number for each lane.
pub(super) type Vector = [u32; 32];

/// What `of` gives for each lane. Unlike `array::from_fn` and `map`, this loop is vectorised.
#[inline(always)]
pub(super) fn by_lane(of: impl Fn(usize) -> u32) -> Vector {
    let mut vector = [0; _];
    for (lane, bits) in vector.iter_mut().enumerate() {
        *bits = of(lane);
    }
    vector
}

/// The facts and assumptions that went into a value, as a set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Roots(u64);

impl Roots {
    pub const NONE: Self = Self(0);
    pub const THREAD: [Self; 3] = [Self(1), Self(1 << 1), Self(1 << 2)];
    pub const ANY_THREAD: Self = Self(0b111);
    pub const BLOCK: [Self; 3] = [Self(1 << 3), Self(1 << 4), Self(1 << 5)];
    pub const ANY_BLOCK: Self = Self(0b111 << 3);
    /// A block index that was divided, as when one index numbers the tiles of a matrix.
    pub const DIVIDED_BLOCK: Self = Self(1 << 6);
    /// Data that is the same in all lanes, but is not known.
    pub const GUESS: Self = Self(1 << 7);
    /// A stand-in that was divided, masked or clamped.
    pub const ROUNDED: Self = Self(1 << 8);
    /// Of a predicate: it tests a parameter for one value, and may as well go the other way.
    pub const FLAG: Self = Self(1 << 9);
    /// Of a predicate: all lanes are on one side of a run-time limit.
    pub const BOUNDED: Self = Self(1 << 10);
    /// Of a predicate: stand-ins decided in which of the lanes it holds.
    pub const UNSURE: Self = Self(1 << 11);
    pub const STACK: Self = Self(1 << 12);
    pub const SHARED_WINDOW: Self = Self(1 << 13);
    /// A thread's or a block's index that no stand-in has multiplied.
    pub const PLAIN_INDEX: Self = Self(1 << 14);
    /// A parameter whose value was given.
    pub const GIVEN: Self = Self(1 << 15);
    /// The first bit of [`STAND_INS`](Self::STAND_INS), and how many there are.
    const FIRST_STAND_IN: usize = 16;
    pub const MOST_STAND_INS: usize = 48;
    /// The words of parameters and of the grid whose values were not given.
    pub const STAND_INS: Self = Self(!0 << Self::FIRST_STAND_IN);
    /// All that is assumed and not known.
    pub const ASSUMED: Self = Self(Self::STAND_INS.0 | Self::GUESS.0);

    /// What may be otherwise in another block or another launch.
    pub const OF_THIS_RUN: Self =
        Self(Self::STAND_INS.0 | Self::GIVEN.0 | Self::BOUNDED.0 | Self::ANY_BLOCK.0);

    /// Stand-in number `index`. Those beyond the last share its bit.
    pub fn stand_in(index: usize) -> Self {
        Self(1 << (Self::FIRST_STAND_IN + index.min(Self::MOST_STAND_INS - 1)))
    }

    /// The numbers of its stand-ins.
    pub fn stand_ins(self) -> impl Iterator<Item = usize> {
        crate::ir::set_bits(self.0 >> Self::FIRST_STAND_IN)
    }

    pub const fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub const fn only_if(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }
}

impl BitOr for Roots {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Roots {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Roots {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// How far each lane is from lane 0: a place in [`Spreads`], or one of the three constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Spread(u32);

impl Spread {
    /// All lanes hold the same.
    pub const NONE: Self = Self(0);
    /// They hold data, which may differ in any way.
    pub const UNKNOWN: Self = Self(u32::MAX);
    /// Nothing has written the register.
    pub const UNDEFINED: Self = Self(u32::MAX - 1);

    pub const fn is_known(self) -> bool {
        self.0 < Self::UNDEFINED.0
    }
}

/// One register of a warp. A predicate has all bits set in the lanes where it holds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Word {
    /// What lane 0 holds.
    pub first: u32,
    pub spread: Spread,
    /// Of a predicate: the difference of what was compared, from which a loop's trips are counted.
    pub margin: i32,
    pub roots: Roots,
    /// The roots of the factors by which the distance between lanes was multiplied.
    pub pitch: Roots,
}

impl Word {
    pub const UNKNOWN: Self = Self {
        spread: Spread::UNKNOWN,
        ..Self::exact(0)
    };
    pub const UNDEFINED: Self = Self {
        spread: Spread::UNDEFINED,
        ..Self::exact(0)
    };

    pub const fn exact(bits: u32) -> Self {
        Self::uniform(bits, Roots::NONE)
    }

    pub const fn uniform(bits: u32, roots: Roots) -> Self {
        Self {
            first: bits,
            spread: Spread::NONE,
            margin: 0,
            roots,
            pitch: Roots::NONE,
        }
    }

    pub fn is_uniform(self) -> bool {
        self.spread == Spread::NONE
    }
}

/// The distances between lanes that have come up. Most arithmetic on indices adds the same to
/// every lane, and so needs no new one.
pub(super) struct Spreads(Vec<Vector>);

impl Spreads {
    pub fn with_capacity(spreads: usize) -> Self {
        let mut all = Vec::with_capacity(spreads + 1);
        all.push([0; 32]);
        Self(all)
    }

    /// Each lane's distance from lane 0. `spread` must be known.
    pub fn distances(&self, spread: Spread) -> &Vector {
        &self.0[spread.0 as usize]
    }

    /// What each lane holds. The word must be known.
    #[inline(always)]
    pub fn vector(&self, word: Word) -> Vector {
        let distances = self.distances(word.spread);
        by_lane(|lane| distances[lane].wrapping_add(word.first))
    }

    /// `like`, with these numbers.
    #[inline(always)]
    pub fn word(&mut self, vector: Vector, like: Word) -> Word {
        let distances = by_lane(|lane| vector[lane].wrapping_sub(vector[0]));
        let mut spread = Spread::NONE;
        if distances.iter().fold(0, |any, it| any | it) != 0 {
            spread = Spread(self.0.len() as u32);
            self.0.push(distances);
        }
        Word {
            first: vector[0],
            spread,
            ..like
        }
    }

    /// A bit for each lane in which a known predicate holds.
    pub fn mask(&self, predicate: Word) -> u32 {
        if predicate.is_uniform() {
            return if predicate.first == 0 { 0 } else { u32::MAX };
        }
        let vector = self.vector(predicate);
        let bits = by_lane(|lane| if vector[lane] == 0 { 0 } else { 1 << lane });
        bits.iter().fold(0, |mask, bit| mask | bit)
    }

    /// `new` in `lanes`, and `old` in the others.
    pub fn blend(&mut self, lanes: u32, new: Word, old: Word) -> Word {
        let like = Word {
            roots: new.roots | old.roots,
            pitch: new.pitch | old.pitch,
            ..new
        };
        match (new.spread, old.spread) {
            (_, Spread::UNDEFINED) => new,
            (Spread::UNDEFINED, _) => old,
            (Spread::UNKNOWN, _) | (_, Spread::UNKNOWN) => Word::UNKNOWN,
            (a, b) if a == b && new.first == old.first => like,
            _ => {
                let (new, old) = (self.vector(new), self.vector(old));
                let pick = |i: usize| if lanes >> i & 1 == 1 { new[i] } else { old[i] };
                self.word(by_lane(pick), like)
            }
        }
    }
}
