//! Decoding the words of a text section quickly.
//!
//! Compiled code repeats a few hundred instructions with other registers and numbers. So each is
//! decoded in full once, and a repeat is a copy of it with those patched.

use smallvec::SmallVec;

use super::{
    Control, Instruction, Isa, Part,
    bits::{GUARD_MASK, GUARD_SHIFT, KEY_MASK, key_of, run_mask},
    field::Field,
    form::{Form, Place},
    instruction::MAX_READS,
    visible, words,
};
use crate::offset::Offset;

/// The guard's bits, but for its negation.
const PREDICATE: u128 = 7 << GUARD_SHIFT;

/// What the words of one form must share to repeat each other.
pub(super) struct Likeness {
    /// The bits that must be equal.
    shared: u128,
    /// The lowest bit, the highest, and all but the highest, of each register that is patched.
    low: u128,
    high: u128,
    body: u128,
    /// Indices of the fields that hold those registers, and of those that hold other numbers.
    registers: Vec<u8>,
    numbers: Vec<u8>,
}

impl Likeness {
    pub fn of(form: &Form) -> Self {
        let hidden = form.roles.iter().filter_map(|role| match role.place {
            Place::Hidden(low) => Some(run_mask(low.into(), 6)),
            Place::Operand(..) => None,
        });
        let fixed = KEY_MASK | GUARD_MASK | form.looked_up_bits();
        let mut this = Self {
            shared: hidden.fold(fixed, |all, mask| all | mask),
            low: 0,
            high: 0,
            body: 0,
            registers: Vec::new(),
            numbers: Vec::new(),
        };
        let (mut once, mut twice) = (this.shared, 0);
        for mask in form.fields.iter().map(Field::mask) {
            (once, twice) = (once | mask, twice | once & mask);
        }
        if form.guard.is_some() && (twice | form.looked_up_bits()) & PREDICATE == 0 {
            this.patch_register(PREDICATE);
        }
        for (index, field) in (0..).zip(&form.fields) {
            let (mask, place) = (field.mask(), Place::Operand(field.operand, field.part));
            let is_register = form.roles.iter().any(|role| role.place == place);
            let is_plain = matches!(*field.runs, [run] if run.place == 0 && run.length <= 8)
                && (field.sign_fill, field.constant, mask & twice) == (0, 0, 0);
            if form.template.names_predicate_file() || is_register && !is_plain {
                this.shared |= mask;
            } else if is_register {
                this.patch_register(mask);
                this.registers.push(index);
            } else {
                this.numbers.push(index);
            }
        }
        this
    }

    fn patch_register(&mut self, mask: u128) {
        let high = 1 << mask.ilog2();
        self.shared &= !mask;
        self.low |= mask & mask.wrapping_neg();
        self.high |= high;
        self.body |= mask ^ high;
    }

    /// The shared bits of `word`, and the highest bit of each register whose bits are all set:
    /// `RZ` and its like are not read or written, so they stand only for themselves.
    #[inline]
    fn bits(&self, word: u128) -> u128 {
        word & self.shared | (word & self.body).wrapping_add(self.low) & word & self.high
    }
}

/// Where the number of a register lies in the word, and where it goes in the instruction.
#[derive(Clone, Copy)]
struct Patch {
    byte: u8,
    /// Above this number, the registers would reach the end of their file.
    highest: u8,
    operand: u8,
    /// An index into the instruction's spans, or one beyond them.
    span: u8,
}

impl Patch {
    /// Puts the number in place, and tells whether it fits.
    #[inline(always)]
    fn apply(self, part: Part, number: u8, out: &mut Instruction) -> bool {
        out.operands[usize::from(self.operand)].set_part(part, number.into());
        if let Some(span) = out.spans.get_mut(usize::from(self.span)) {
            span.first.number = number;
        }
        number <= self.highest
    }
}

/// The patch of a register that is part of an address, or does not fill a byte of the word.
struct OddPatch {
    patch: Patch,
    shift: u8,
    mask: u8,
    part: Part,
}

/// An instruction that was decoded earlier.
#[repr(C, align(64))] // What a search reads shares a cache line with the usual patches.
struct Precedent {
    /// Its [`Likeness::bits`], and the index of its form.
    bits: u128,
    form: u32,
    /// Whether it reads a guard, as its first span.
    guarded: bool,
    patches: SmallVec<[Patch; 4]>,
    odd_patches: SmallVec<[OddPatch; 4]>,
    instruction: Instruction,
    /// The fields that hold other numbers.
    numbers: SmallVec<[Field; 1]>,
}

impl Precedent {
    #[inline(never)]
    fn new(index: usize, form: &Form, likeness: &Likeness, word: u128) -> Option<Self> {
        let instruction = form.decode(word, Offset(0))?;
        let (mut patches, mut odd_patches) = (SmallVec::new(), SmallVec::new());
        let mut spans = SmallVec::<[_; 8]>::new();
        let guarded = form.guard.is_some() && !instruction.guard.predicate.is_constant();
        let mut next = [usize::from(guarded), MAX_READS];
        for role in &form.roles {
            let width = role.width.get(word)?;
            let first = role.first(word, &instruction).filter(|_| width > 0);
            let has_span = first.is_some_and(|first| first.number < first.file.constant());
            let next = &mut next[usize::from(role.written)];
            spans.push((role, width, has_span.then_some(*next as u8)));
            *next += usize::from(has_span);
        }
        let fields = likeness.registers.iter();
        let fields = fields.map(|&index| &form.fields[usize::from(index)]);
        for field in fields.filter(|field| !word & field.mask() != 0) {
            let (run, place) = (field.runs[0], Place::Operand(field.operand, field.part));
            for &(role, width, span) in spans.iter().filter(|span| span.0.place == place) {
                let highest = role.file.constant().checked_sub(width)?;
                (field.read(word) <= highest.into()).then_some(())?;
                let patch = Patch {
                    byte: run.low / 8,
                    highest,
                    operand: field.operand,
                    span: span.unwrap_or(u8::MAX),
                };
                match (field.part, run.low % 8, run.length) {
                    (Part::Number, 0, 8) => patches.push(patch),
                    (part, shift, length) => odd_patches.push(OddPatch {
                        patch,
                        shift,
                        mask: u8::MAX >> (8 - length),
                        part,
                    }),
                }
            }
        }
        let numbers = likeness.numbers.iter();
        Some(Self {
            bits: likeness.bits(word),
            form: index as u32,
            guarded,
            patches,
            odd_patches,
            instruction,
            numbers: (numbers.map(|&index| form.fields[usize::from(index)].clone())).collect(),
        })
    }

    /// Makes `out`, a copy of the instruction, that of `word`. False if a register does not fit.
    #[inline]
    fn patch(&self, word: u128, at: Offset, out: &mut Instruction) -> bool {
        let mut bytes = [0; 17];
        bytes[..16].copy_from_slice(&word.to_le_bytes());
        out.set_word(word);
        let byte = |patch: &Patch, next: u8| bytes[usize::from(patch.byte % 16 + next)];
        let mut fits = true;
        for patch in &self.patches {
            fits &= patch.apply(Part::Number, byte(patch, 0), out);
        }
        for odd in &self.odd_patches {
            let pair = u16::from_le_bytes([byte(&odd.patch, 0), byte(&odd.patch, 1)]);
            let number = (pair >> (odd.shift % 8)) as u8 & odd.mask;
            fits &= odd.patch.apply(odd.part, number, out);
        }
        for field in &self.numbers {
            out.read_field(field, word, at);
        }
        if self.guarded {
            out.guard.predicate.number = (word >> GUARD_SHIFT) as u8 & 7;
            out.spans[0].first = out.guard.predicate;
        }
        fits
    }
}

/// How many words are looked up before any is copied, so that the cache misses overlap.
pub(super) const BATCH: usize = 32;
const SLOT_BITS: u32 = 13;
/// With more precedents than this, all are forgotten.
const MOST_PRECEDENTS: usize = 2048;

fn slot(bits: u128) -> usize {
    let low = (bits as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (low.rotate_left(32) ^ (bits >> 64) as u64).wrapping_mul(0xd6e8_feb8_6659_fd93);
    (mixed >> (64 - SLOT_BITS)) as usize
}

/// What one thread remembers of one instruction set.
pub(super) struct Precedents {
    all: Vec<Precedent>,
    /// By hash, an index into `all`, which may be stale.
    slots: Box<[u16; 1 << SLOT_BITS]>,
}

impl Default for Precedents {
    fn default() -> Self {
        Self {
            all: Vec::new(),
            slots: Box::new([0; _]),
        }
    }
}

impl Precedents {
    /// Adds to `code` what [`Isa::decode`] gives for up to [`BATCH`] words, of which the first has
    /// index `first` in its section.
    pub fn decode(&mut self, isa: &Isa, first: usize, batch: &[u8], code: &mut Vec<Instruction>) {
        if self.all.len() > MOST_PRECEDENTS {
            self.all.clear();
        }
        let mut found = [None; BATCH];
        for (place, word) in found.iter_mut().zip(words(batch)) {
            *place = self.find(isa, word);
        }
        for ((place, word), index) in found.into_iter().zip(words(batch)).zip(first..) {
            let at = Offset::of_index(index);
            let Some(precedent) = place.map(|place| &self.all[usize::from(place)]) else {
                code.push(isa.decode(word, at));
                continue;
            };
            code.extend_from_slice(std::slice::from_ref(&precedent.instruction));
            if let Some(out) = code.last_mut()
                && !precedent.patch(word, at, out)
            {
                *out = isa.decode(word, at);
            }
        }
    }

    /// The place of the word's precedent, unless [`Isa::decode`] must decide it.
    #[inline]
    fn find(&mut self, isa: &Isa, word: u128) -> Option<u16> {
        if !Control::is_legal(word) || visible(word) != word {
            return None;
        }
        let key = isa.key(key_of(word));
        let index = key.forms.iter().position(|form| form.admits(word))?;
        let likeness = &key.likenesses[index];
        let bits = likeness.bits(word);
        let slot = &mut self.slots[slot(bits)];
        let earlier = self.all.get(usize::from(*slot));
        if !earlier.is_some_and(|it| (it.bits, it.form as usize) == (bits, index)) {
            let precedent = Precedent::new(index, &key.forms[index], likeness, word)?;
            *slot = self.all.len() as u16;
            self.all.push(precedent);
        }
        Some(*slot)
    }
}
