//! A set of registers of all four files.

use std::ops::{BitAnd, BitOr, BitOrAssign, Range, Sub};

use crate::isa::{File, Reg, Span};

/// How many registers there are to tell apart.
pub(super) const SLOTS: usize = 512;

/// The stack pointer.
pub(super) const STACK_POINTER: Reg = Reg::new(File::R, 1);

/// The first slot of a predicate. Those of both files follow it.
pub(super) const FIRST_PREDICATE: usize = slots_of(File::P).start;

/// The slots of a file. No target has more than 80 uniform registers, so 240 slots are enough.
#[inline]
const fn slots_of(file: File) -> Range<usize> {
    const BOUNDS: &[u16; 5] = &[0, 256, 496, 504, SLOTS as u16];
    BOUNDS[file as usize] as usize..BOUNDS[file as usize + 1] as usize
}

/// A dense number for `reg`.
#[inline]
pub(super) fn slot(reg: Reg) -> usize {
    let file = slots_of(reg.file);
    (file.start + usize::from(reg.number)).min(file.end - 1)
}

/// The slots of the registers in `span`.
#[inline]
pub(super) fn slots(span: Span) -> Range<usize> {
    let file = slots_of(span.first.file);
    let first = file.start + usize::from(span.first.number);
    first..(first + usize::from(span.width)).min(file.end)
}

/// The register that has `slot`.
#[inline]
pub(super) fn reg_of(slot: usize) -> Reg {
    static REGS: [Reg; SLOTS] = {
        let (mut regs, mut slot, mut file) = ([Reg::PT; SLOTS], 0, 0);
        while slot < SLOTS {
            if slot == slots_of(File::ALL[file]).end {
                file += 1;
            }
            let number = slot - slots_of(File::ALL[file]).start;
            regs[slot] = Reg::new(File::ALL[file], number as u8);
            slot += 1;
        }
        regs
    };
    REGS[slot % SLOTS]
}

/// A fixed bitset of registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct RegSet([u64; SLOTS / 64]);

impl RegSet {
    /// The registers of `file` with these numbers.
    pub(super) fn of(file: File, numbers: impl IntoIterator<Item = u8>) -> Self {
        let mut set = Self::default();
        for number in numbers {
            set.insert(slot(Reg::new(file, number)));
        }
        set
    }

    /// How many of its registers belong to `file`.
    pub(super) fn count(&self, file: File) -> u32 {
        let ones = |words: &[u64]| words.iter().map(|word| word.count_ones()).sum::<u32>();
        match file {
            File::R => ones(&self.0[..4]),
            File::UR => ones(&self.0[4..7]) + (self.0[7] << 16).count_ones(),
            File::P => ((self.0[7] >> 48) as u8).count_ones(),
            File::UP => (self.0[7] >> 56).count_ones(),
        }
    }

    /// The number after that of its highest register of `file`.
    pub(super) fn end(&self, file: File) -> u8 {
        let highest = slots_of(file).rposition(|slot| self.has(slot));
        highest.map_or(0, |number| (number as u8).saturating_add(1))
    }

    #[inline]
    pub(super) fn slots(self) -> impl Iterator<Item = usize> {
        let (mut words, mut word) = (self.0, 0);
        std::iter::from_fn(move || {
            while *words.get(word)? == 0 {
                word += 1;
            }
            let bit = words[word].trailing_zeros() as usize;
            words[word] &= words[word] - 1;
            Some(word * 64 + bit)
        })
    }

    #[inline]
    pub(super) fn has(&self, slot: usize) -> bool {
        self.0[slot / 64 % 8] >> (slot % 64) & 1 == 1
    }

    #[inline]
    pub(super) fn insert(&mut self, slot: usize) {
        self.0[slot / 64 % 8] |= 1 << (slot % 64);
    }

    /// Without a branch, for conditions that cannot be predicted.
    #[inline]
    pub(super) fn insert_if(&mut self, slot: usize, condition: bool) {
        self.0[slot / 64 % 8] |= u64::from(condition) << (slot % 64);
    }

    #[inline]
    pub(super) fn remove(&mut self, slot: usize) {
        self.0[slot / 64 % 8] &= !(1 << (slot % 64));
    }

    pub(super) fn insert_spans(&mut self, spans: &[Span]) {
        for slot in spans.iter().flat_map(|&span| slots(span)) {
            self.insert(slot);
        }
    }

    pub(super) fn meets(&self, spans: &[Span]) -> bool {
        spans.iter().any(|&span| slots(span).any(|s| self.has(s)))
    }

    #[inline]
    fn zip(self, other: Self, join: impl Fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|i| join(self.0[i], other.0[i])))
    }
}

impl BitOr for RegSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }
}

impl BitOrAssign for RegSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl BitAnd for RegSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        self.zip(other, |a, b| a & b)
    }
}

impl Sub for RegSet {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a & !b)
    }
}
