//! Decoding the words of a text section quickly.
//!
//! Compiled code repeats a few hundred instructions with other registers and numbers. So each is
//! decoded in full once, and a repeat is a copy of it with those patched.

use smallvec::SmallVec;

use super::{
    Control, Instruction, Isa, Part,
    bits::{GUARD_MASK, KEY_MASK, key_of, run_mask},
    field::Field,
    form::{Form, Place},
    instruction::MAX_READS,
    visible, words,
};
use crate::offset::Offset;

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
        for (index, field) in (0..).zip(&form.fields) {
            let (mask, place) = (field.mask(), Place::Operand(field.operand, field.part));
            let is_register = form.roles.iter().any(|role| role.place == place);
            let is_plain = matches!(*field.runs, [run] if run.place == 0 && run.length <= 8)
                && (field.sign_fill, field.constant, mask & twice) == (0, 0, 0);
            if form.template.names_predicate_file() || is_register && !is_plain {
                this.shared |= mask;
            } else if is_register {
                let high = 1 << mask.ilog2();
                this.low |= mask & mask.wrapping_neg();
                this.high |= high;
                this.body |= mask ^ high;
                this.registers.push(index);
            } else {
                this.numbers.push(index);
            }
        }
        this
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
    shift: u8,
    mask: u8,
    /// Above this number, the registers would reach the end of their file.
    highest: u8,
    operand: u8,
    part: Part,
    /// An index into the instruction's spans, or one beyond them.
    span: u8,
}

impl Patch {
    /// Puts the number in place, and tells whether it fits. `bytes` are those of the word.
    #[inline(always)]
    fn apply(self, part: Part, bytes: &[u8; 17], out: &mut Instruction) -> bool {
        let byte = usize::from(self.byte % 16);
        let pair = u16::from_le_bytes([bytes[byte], bytes[byte + 1]]);
        let number = (pair >> (self.shift % 8)) as u8 & self.mask;
        out.operands[usize::from(self.operand)].set_part(part, number.into());
        if let Some(span) = out.spans.get_mut(usize::from(self.span)) {
            span.first.number = number;
        }
        number <= self.highest
    }
}

/// An instruction that was decoded earlier.
#[repr(C, align(64))] // What a search reads shares a cache line.
struct Precedent {
    /// Its [`Likeness::bits`], and the index of its form.
    bits: u128,
    form: u32,
    /// The patches of operands that are registers, if there are any. The last is repeated to fill
    /// the array: applying it again is quicker than a loop whose end cannot be predicted.
    first: Option<[Patch; 4]>,
    has_numbers: bool,
    has_rest: bool,
    instruction: Instruction,
    rest: Box<[Patch]>,
}

impl Precedent {
    #[inline(never)]
    fn new(index: usize, form: &Form, likeness: &Likeness, word: u128) -> Option<Self> {
        let instruction = form.decode(word, Offset(0))?;
        let (mut first, mut rest) = (SmallVec::<[Patch; 4]>::new(), Vec::new());
        let mut spans = SmallVec::<[_; 8]>::new();
        let mut next = [
            usize::from(!instruction.guard.predicate.is_constant()),
            MAX_READS,
        ];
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
                    shift: run.low % 8,
                    mask: u8::MAX >> (8 - run.length),
                    highest,
                    operand: field.operand,
                    part: field.part,
                    span: span.unwrap_or(u8::MAX),
                };
                match field.part == Part::Number && first.len() < first.inline_size() {
                    true => first.push(patch),
                    false => rest.push(patch),
                }
            }
        }
        let filled = |last| std::array::from_fn(|i| *first.get(i).unwrap_or(last));
        Some(Self {
            bits: likeness.bits(word),
            form: index as u32,
            first: first.last().map(filled),
            has_numbers: !likeness.numbers.is_empty(),
            has_rest: !rest.is_empty(),
            instruction,
            rest: rest.into(),
        })
    }

    /// Makes `out`, a copy of the instruction, that of `word`. False if a register does not fit.
    #[inline]
    fn patch(&self, isa: &Isa, word: u128, at: Offset, out: &mut Instruction) -> bool {
        let mut bytes = [0; 17];
        bytes[..16].copy_from_slice(&word.to_le_bytes());
        out.set_word(word);
        let mut fits = true;
        if let Some(patches) = &self.first {
            for patch in patches {
                fits &= patch.apply(Part::Number, &bytes, out);
            }
        }
        if self.has_rest {
            for patch in &self.rest {
                fits &= patch.apply(patch.part, &bytes, out);
            }
        }
        if self.has_numbers {
            let (key, form) = (isa.key(key_of(word)), self.form as usize);
            for &field in &key.likenesses[form].numbers {
                out.read_field(&key.forms[form].fields[usize::from(field)], word, at);
            }
        }
        fits
    }
}

/// How many words are looked up before any is copied, so that the cache misses overlap.
pub(super) const BATCH: usize = 32;
const SLOT_BITS: u32 = 14;
/// With more precedents than this, all are forgotten.
const MOST_PRECEDENTS: usize = 4096;

fn slot(bits: u128) -> usize {
    let folded = (bits as u64).rotate_left(29) ^ (bits >> 64) as u64;
    let mixed = (folded ^ folded >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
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
                && !precedent.patch(isa, word, at, out)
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
