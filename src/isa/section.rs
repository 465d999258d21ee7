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
    visible,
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

/// An instruction that was decoded earlier.
struct Precedent {
    /// The index of its form, and its [`Likeness::bits`].
    key: (usize, u128),
    patches: SmallVec<[Patch; 8]>,
    instruction: Instruction,
}

impl Precedent {
    fn new(index: usize, form: &Form, likeness: &Likeness, word: u128) -> Option<Self> {
        let instruction = form.decode(word, Offset(0))?;
        let mut patches = SmallVec::new();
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
                patches.push(Patch {
                    byte: run.low / 8,
                    shift: run.low % 8,
                    mask: u8::MAX >> (8 - run.length),
                    highest,
                    operand: field.operand,
                    part: field.part,
                    span: span.unwrap_or(u8::MAX),
                });
            }
        }
        Some(Self {
            key: (index, likeness.bits(word)),
            patches,
            instruction,
        })
    }

    /// Puts the registers of `word` into `out`, a copy of the instruction. False if one does not fit.
    #[inline]
    fn patch(&self, word: u128, out: &mut Instruction) -> bool {
        let mut bytes = [0; 17];
        bytes[..16].copy_from_slice(&word.to_le_bytes());
        self.patches.iter().all(|patch| {
            let byte = usize::from(patch.byte % 16);
            let pair = u16::from_le_bytes([bytes[byte], bytes[byte + 1]]);
            let number = (pair >> (patch.shift % 8)) as u8 & patch.mask;
            out.operands[usize::from(patch.operand)].set_part(patch.part, number.into());
            if let Some(span) = out.spans.get_mut(usize::from(patch.span)) {
                span.first.number = number;
            }
            number <= patch.highest
        })
    }
}

const SLOT_BITS: u32 = 14;
/// With this many precedents, all are forgotten.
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
    /// Adds to `code` what [`Isa::decode`] gives for `word`.
    #[inline]
    pub fn decode(&mut self, isa: &Isa, word: u128, at: Offset, code: &mut Vec<Instruction>) {
        let count = code.len();
        if self.repeat(isa, word, at, code).is_none() {
            code.truncate(count);
            code.push(isa.decode(word, at));
        }
    }

    #[inline]
    fn repeat(
        &mut self,
        isa: &Isa,
        word: u128,
        at: Offset,
        code: &mut Vec<Instruction>,
    ) -> Option<()> {
        if !Control::is_legal(word) || visible(word) != word {
            return None;
        }
        let key = isa.key(key_of(word));
        let index = key.forms.iter().position(|form| form.admits(word))?;
        let (form, likeness) = (&key.forms[index], &key.likenesses[index]);
        let bits = likeness.bits(word);
        let precedent = match self.all.get(usize::from(self.slots[slot(bits)])) {
            Some(earlier) if earlier.key == (index, bits) => earlier,
            _ => self.add(index, form, likeness, word)?,
        };
        code.extend_from_slice(std::slice::from_ref(&precedent.instruction));
        let out = code.last_mut()?;
        out.set_word(word);
        for &field in &likeness.numbers {
            out.read_field(&form.fields[usize::from(field)], word, at);
        }
        precedent.patch(word, out).then_some(())
    }

    #[cold]
    fn add(
        &mut self,
        index: usize,
        form: &Form,
        likeness: &Likeness,
        word: u128,
    ) -> Option<&Precedent> {
        let precedent = Precedent::new(index, form, likeness, word)?;
        if self.all.len() == MOST_PRECEDENTS {
            self.all.clear();
        }
        self.slots[slot(precedent.key.1)] = self.all.len() as u16;
        self.all.push(precedent);
        self.all.last()
    }
}
