//! Instructions that stand for others.
//!
//! Compiled code repeats a few hundred instructions with other registers and numbers. So each is
//! decoded in full once, as a precedent, and a repeat is that and its own word.

use smallvec::SmallVec;

use super::{
    Control, Guard, Instruction, Isa, Kind, Operand, Part, Span,
    bits::{GUARD_MASK, GUARD_SHIFT, KEY_MASK, key_of, run_mask},
    field::Field,
    form::{Form, Place},
    instruction::{MAX_OPERANDS, MAX_READS, MAX_WRITES},
    visible,
};
use crate::offset::Offset;

/// Where the number of a register lies in the word. The default gives 0.
#[derive(Clone, Copy, Default)]
struct Digits {
    low: u8,
    mask: u8,
}

impl Digits {
    const GUARD: Self = Self {
        low: GUARD_SHIFT as u8,
        mask: 7,
    };

    /// Those of `field`, if they are its number as they stand.
    fn of(field: &Field) -> Option<Self> {
        match (&*field.runs, field.sign_fill, field.constant) {
            ([run], 0, 0) if run.place == 0 && run.length <= 8 => Some(Self {
                low: run.low,
                mask: u8::MAX >> (8 - run.length),
            }),
            _ => None,
        }
    }

    #[inline(always)]
    fn read(self, word: u128) -> u8 {
        (word >> (self.low % 128)) as u8 & self.mask
    }

    /// The bits of a word that holds `number` here and nothing else.
    fn write(self, number: u8) -> u128 {
        u128::from(number & self.mask) << self.low
    }
}

/// The usual [`Field`] of an immediate or an offset, which is quicker to read.
#[derive(Clone, Copy)]
struct Number {
    operand: u8,
    low: u8,
    /// The bits of an `i64` that are not its own.
    spare: u8,
    place: u8,
    signed: bool,
}

impl Number {
    fn of(field: &Field) -> Option<Self> {
        let ([run], Part::Number, 0, false) = (
            &*field.runs,
            field.part,
            field.constant,
            field.short_uniform,
        ) else {
            return None;
        };
        let signed =
            u32::from(field.sign_fill) + u32::from(run.place) + u32::from(run.length) == 64;
        (signed || field.sign_fill == 0).then(|| Self {
            operand: field.operand,
            low: run.low,
            spare: 64 - run.length,
            place: run.place,
            signed,
        })
    }

    #[inline(always)]
    fn read(self, word: u128) -> i64 {
        let top = ((word >> (self.low % 128)) as u64) << (self.spare % 64);
        let number = match self.signed {
            true => top.cast_signed() >> (self.spare % 64),
            false => (top >> (self.spare % 64)).cast_signed(),
        };
        number << (self.place % 64)
    }
}

/// What the words of one form must share to repeat each other.
pub(super) struct Likeness {
    /// The bits that must be equal.
    shared: u128,
    /// The lowest bit, the highest, and all but the highest, of each register that may differ.
    low: u128,
    high: u128,
    body: u128,
}

impl Likeness {
    pub fn of(form: &Form) -> Self {
        let hidden = form.roles.iter().filter_map(|role| match role.place {
            Place::Hidden(low) => Some(run_mask(low.into(), 6)),
            Place::Operand(..) => None,
        });
        let looked_up = hidden.fold(KEY_MASK | form.looked_up_bits(), |all, mask| all | mask);
        let (mut once, mut twice) = (looked_up, 0);
        for mask in form.fields.iter().map(Field::mask).chain([GUARD_MASK]) {
            (once, twice) = (once | mask, twice | once & mask);
        }
        let mut this = Self {
            shared: looked_up | GUARD_MASK,
            low: 0,
            high: 0,
            body: 0,
        };
        if form.guard.is_some() && twice & GUARD_MASK == 0 {
            this.let_differ(Digits::GUARD);
        }
        for field in &form.fields {
            let place = Place::Operand(field.operand, field.part);
            let role = form.roles.iter().find(|role| role.place == place);
            let operand = &form.template.operands[usize::from(field.operand)];
            let file = operand.file_of(field.part).or(role.map(|role| role.file));
            let digits = Digits::of(field).filter(|_| field.mask() & twice == 0);
            match (file, digits) {
                _ if form.template.names_predicate_file() => this.shared |= field.mask(),
                (Some(file), Some(digits)) if digits.mask <= file.constant() => {
                    this.let_differ(digits);
                }
                (Some(_), _) => this.shared |= field.mask(),
                (None, _) => {}
            }
        }
        this
    }

    fn let_differ(&mut self, digits: Digits) {
        self.shared &= !digits.write(u8::MAX);
        self.low |= digits.write(1);
        self.high |= digits.write(digits.mask ^ digits.mask >> 1);
        self.body |= digits.write(digits.mask >> 1);
    }

    /// The shared bits of `word`, and the highest bit of each register whose bits are all set:
    /// `RZ` and its like are not read or written, so they stand only for themselves.
    #[inline]
    fn bits(&self, word: u128) -> u128 {
        word & self.shared | (word & self.body).wrapping_add(self.low) & word & self.high
    }

    /// Whether a register of `word` overflows when its part of `margins` is added.
    #[inline]
    fn overflows(&self, word: u128, margins: u128) -> bool {
        if margins == 0 {
            return false;
        }
        let carries = (word & self.body).wrapping_add(margins & self.body);
        (word & margins | (word | margins) & carries) & self.high != 0
    }
}

/// An instruction, and where the numbers in which its repeats may differ lie in their words.
#[repr(C, align(64))] // What a search reads shares a cache line.
pub(super) struct Precedent {
    /// Its [`Likeness::bits`], and the index of its form.
    bits: u128,
    /// What would take a register past the highest number at which its span is whole.
    margins: u128,
    form: Option<u32>,
    guard: Digits,
    /// For each operand that is a register.
    operands: [Digits; MAX_OPERANDS],
    number: Option<Number>,
    /// A bit for each operand that has one of `fields`.
    with_fields: u16,
    /// Its registers that may differ have the number 0.
    pub like: Instruction,
    spans: [Digits; MAX_READS + MAX_WRITES],
    /// The other numbers that may differ.
    fields: SmallVec<[Field; 2]>,
}

impl Precedent {
    /// One that stands only for `instruction`.
    pub fn only(instruction: Instruction) -> Self {
        Self {
            bits: 0,
            margins: 0,
            form: None,
            guard: Digits::default(),
            operands: Default::default(),
            number: None,
            with_fields: 0,
            like: instruction,
            spans: Default::default(),
            fields: SmallVec::new(),
        }
    }

    #[inline(never)]
    fn new(index: usize, form: &Form, likeness: &Likeness, word: u128) -> Option<Self> {
        let mut this = Self::only(form.decode(word, Offset(0))?);
        (this.bits, this.form) = (likeness.bits(word), Some(index as u32));
        let differs = |digits: &Digits| {
            likeness.low & digits.write(1) != 0 && digits.read(word) != digits.mask
        };
        let guarded = form.guard.is_some() && !this.like.guard.predicate.is_constant();
        if guarded && differs(&Digits::GUARD) {
            (this.guard, this.spans[0]) = (Digits::GUARD, Digits::GUARD);
            (
                this.like.guard.predicate.number,
                this.like.spans[0].first.number,
            ) = (0, 0);
        }
        let mut next = [usize::from(guarded), MAX_READS];
        for role in &form.roles {
            let width = role.width.get(word)?;
            let first = role.first(word, &this.like).filter(|_| width > 0);
            if first.is_none_or(|first| first.number >= first.file.constant()) {
                continue;
            }
            let span = next[usize::from(role.written)];
            next[usize::from(role.written)] += 1;
            let mut fields = form.fields.iter();
            let field = fields.find(|it| role.place == Place::Operand(it.operand, it.part));
            if let Some(digits) = field.and_then(Digits::of).filter(differs) {
                let highest = role.file.constant().checked_sub(width)?;
                // A number whose bits are all set has a precedent of its own.
                let margin = Some(digits.mask.saturating_sub(highest))
                    .filter(|&it| it > 1)
                    .unwrap_or(0);
                let margin = margin.max(digits.read(this.margins));
                this.margins = this.margins & !digits.write(u8::MAX) | digits.write(margin);
                (this.spans[span], this.like.spans[span].first.number) = (digits, 0);
            }
        }
        for field in &form.fields {
            let operand = usize::from(field.operand);
            let is_relative = this.like.operands[operand].kind == Kind::Target;
            let is_register = field.mask() & likeness.high != 0;
            match Digits::of(field).filter(|_| is_register) {
                _ if field.mask() & !likeness.shared == 0 && !is_relative => {}
                Some(digits) if !differs(&digits) => {}
                Some(digits) if field.part == Part::Number => {
                    (this.operands[operand], this.like.operands[operand].number) = (digits, 0);
                }
                _ if this.number.is_none()
                    && !is_relative
                    && let Some(number) = Number::of(field) =>
                {
                    this.number = Some(number);
                }
                _ => {
                    this.with_fields |= 1 << operand;
                    this.fields.push(field.clone());
                }
            }
        }
        (!likeness.overflows(word, this.margins)).then_some(this)
    }

    /// The guard of its repeat in `word`.
    #[inline(always)]
    pub fn guard(&self, word: u128) -> Guard {
        let mut guard = self.like.guard;
        guard.predicate.number |= self.guard.read(word);
        guard
    }

    /// The reads of its repeat in `word`.
    #[inline(always)]
    pub fn reads(&self, word: u128) -> impl Iterator<Item = Span> + Clone {
        spans(self.like.reads(), &self.spans[..MAX_READS], word)
    }

    /// The writes of its repeat in `word`.
    #[inline(always)]
    pub fn writes(&self, word: u128) -> impl Iterator<Item = Span> + Clone {
        spans(self.like.writes(), &self.spans[MAX_READS..], word)
    }

    /// Operand number `index` of its repeat in `word`, which stands at `at`.
    #[inline(always)]
    pub fn operand(&self, index: usize, word: u128, at: Offset) -> Option<Operand> {
        let mut operand = *self.like.operands().get(index)?;
        operand.number |= i64::from(self.operands[index].read(word));
        if let Some(number) = self.number.filter(|it| usize::from(it.operand) == index) {
            operand.number = number.read(word);
        }
        if self.with_fields >> index & 1 == 1 {
            self.read_fields(index, word, at, &mut operand);
        }
        Some(operand)
    }

    #[inline(never)]
    fn read_fields(&self, index: usize, word: u128, at: Offset, operand: &mut Operand) {
        for field in &self.fields {
            if usize::from(field.operand) == index {
                operand.read_field(field, word, at);
            }
        }
    }

    /// Its repeat in `word`, which stands at `at`.
    #[inline]
    pub fn repeat(&self, word: u128, at: Offset) -> Instruction {
        let mut out = self.like;
        if self.form.is_some() {
            out.set_word(word);
        }
        out.guard = self.guard(word);
        let operands = out.operands.iter_mut().take(self.like.operands().len());
        for (operand, digits) in operands.zip(&self.operands) {
            operand.number |= i64::from(digits.read(word));
        }
        if let Some(number) = self.number {
            out.operands[usize::from(number.operand)].number = number.read(word);
        }
        for field in &self.fields {
            out.operands[usize::from(field.operand)].read_field(field, word, at);
        }
        let (reads, writes) = out.spans.split_at_mut(MAX_READS);
        (reads.iter_mut().zip(self.reads(word))).for_each(|(span, own)| *span = own);
        (writes.iter_mut().zip(self.writes(word))).for_each(|(span, own)| *span = own);
        out
    }
}

#[inline(always)]
fn spans(like: &[Span], digits: &[Digits], word: u128) -> impl Iterator<Item = Span> + Clone {
    like.iter().zip(digits).map(move |(&(mut span), digits)| {
        span.first.number |= digits.read(word);
        span
    })
}

const SLOT_BITS: u32 = 13;
/// With more precedents than this, all are forgotten before the next section.
const MOST_PRECEDENTS: usize = 4096;

fn slot(form: usize, bits: u128) -> usize {
    let low = (bits as u64 ^ (form as u64) << 40).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (low.rotate_left(32) ^ (bits >> 64) as u64).wrapping_mul(0xd6e8_feb8_6659_fd93);
    (mixed >> (64 - SLOT_BITS)) as usize
}

/// The precedents that one thread has met in one instruction set.
#[derive(Default)]
pub(super) struct Precedents {
    pub all: Vec<Precedent>,
    /// By hash, an index into `all`, which may be stale.
    slots: Vec<u16>,
}

impl Precedents {
    /// Prepares for another section.
    pub fn start(&mut self) {
        self.slots.resize(1 << SLOT_BITS, 0);
        if self.all.len() > MOST_PRECEDENTS {
            self.all.clear();
            self.all.shrink_to(2 * MOST_PRECEDENTS);
        }
    }

    /// Adds `precedent`, and returns its index.
    pub fn add(&mut self, precedent: Precedent) -> u32 {
        self.all.push(precedent);
        self.all.len() as u32 - 1
    }

    /// The index of a precedent for `word`, unless [`Isa::decode`] must decide it.
    #[inline]
    pub fn find(&mut self, isa: &Isa, word: u128) -> Option<u32> {
        if !Control::is_legal(word) || visible(word) != word {
            return None;
        }
        let key = isa.key(key_of(word));
        let index = key.forms.iter().position(|form| form.admits(word))?;
        let likeness = &key.likenesses[index];
        let bits = likeness.bits(word);
        let known = self.slots[slot(index, bits)];
        match self.all.get(usize::from(known)) {
            Some(earlier) if (earlier.bits, earlier.form) == (bits, Some(index as u32)) => {
                (!likeness.overflows(word, earlier.margins)).then_some(known.into())
            }
            _ => {
                let new = self.add(Precedent::new(index, &key.forms[index], likeness, word)?);
                self.slots[slot(index, bits)] = new as u16;
                Some(new)
            }
        }
    }
}
