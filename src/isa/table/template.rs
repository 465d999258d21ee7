//! Decodes each form once.
//!
//! Compiled code repeats a few hundred instructions with other registers and numbers. One of each is
//! decoded in full and becomes a [`Template`]. Any other is that template and the fields of its word.

use std::hint::select_unpredictable;

use smallvec::SmallVec;

use super::{
    Isa,
    bits::{GUARD_SHIFT, key_of},
    field::Field,
    form::{Form, Place},
    variation::Variation,
    visible,
};
use crate::{
    isa::{
        Control, FormFacts, Guard, Instruction, Kind, Operand, OperandSet, Part, Reg, Span,
        instruction::{MAX_OPERANDS, MAX_READS, MAX_WRITES},
        spelling,
    },
    offset::Offset,
};

/// Where the number of a register lies in the word. The default gives 0.
#[derive(Clone, Copy, Default)]
pub struct RegisterBits {
    low: u8,
    pub(super) mask: u8,
}

impl RegisterBits {
    pub(super) const GUARD: Self = Self {
        low: GUARD_SHIFT as u8,
        mask: 7,
    };

    /// Those of `field`, if they are its number as they stand.
    pub(super) fn of(field: &Field) -> Option<Self> {
        match (&*field.runs, field.sign_fill, field.constant, field.follows) {
            ([run], 0, 0, 0)
                if run.place == 0 && run.length <= 8 && run.low % 64 + run.length <= 64 =>
            {
                Some(Self {
                    low: run.low,
                    mask: u8::MAX >> (8 - run.length),
                })
            }
            _ => None,
        }
    }

    /// The number in `word`.
    #[inline(always)]
    pub fn read(self, word: u128) -> u8 {
        let half = select_unpredictable(self.low < 64, word as u64, (word >> 64) as u64);
        (half >> (self.low % 64)) as u8 & self.mask
    }

    /// The bits of a word that holds `number` here and nothing else.
    pub(super) fn write(self, number: u8) -> u128 {
        u128::from(number & self.mask) << self.low
    }
}

/// The usual [`Field`] of an immediate or an offset, which is quicker to read.
#[derive(Clone, Copy)]
struct ImmediateBits {
    operand: u8,
    low: u8,
    /// The bits of an `i64` that are not its own.
    spare: u8,
    place: u8,
    signed: bool,
}

impl ImmediateBits {
    fn of(field: &Field) -> Option<Self> {
        let ([run], Part::Number, 0, false, 0) = (
            &*field.runs,
            field.part,
            field.constant,
            field.short_uniform,
            field.follows,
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

/// Words with the same key share a template, unless [`Template::fits`] refuses one.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct TemplateKey {
    /// The word's [`Variation::bits`].
    bits: (u64, u64),
    /// The table's serial number.
    isa: u32,
}

/// An instruction with its numbers left blank, and where those lie in a word.
#[repr(C)] // What is asked most often shares a cache line.
pub struct Template {
    /// For each wide operand, what takes its number past the last at which the operand is whole.
    margins: u128,
    /// [`Variation::body`] and [`Variation::high`].
    body: u128,
    high: u128,
    guard: RegisterBits,
    immediate: Option<ImmediateBits>,
    /// What all its instructions have in common.
    pub facts: FormFacts,
    /// For each operand that is a register.
    operands: [RegisterBits; MAX_OPERANDS],
    /// A bit for each operand that has one of `fields`.
    with_fields: u16,
    /// A bit for each operand that [`plain_register`](Self::plain_register) can read.
    plain_registers: u16,
    /// Each operand that can be marked `.reuse`, with the bit that marks it.
    reuse: SmallVec<[(u8, u8); 8]>,
    /// Its registers that may differ have the number 0.
    blank: Instruction,
    spans: [RegisterBits; MAX_READS + MAX_WRITES],
    /// The other numbers that may differ.
    fields: SmallVec<[Field; 2]>,
    /// For an MMA or a conversion of BF16: the bit that, flipped, makes it the same one of FP16.
    /// Otherwise 0.
    pub bf16_bit: u128,
}

impl Isa {
    /// The key of the template for `word`, unless only [`Isa::decode`] can decide it.
    #[inline]
    pub fn template_key(&self, word: u128) -> Option<TemplateKey> {
        let (key, seen) = (self.key(key_of(word)), visible(word));
        let is_plain = seen == word
            || !key
                .forms
                .iter()
                .any(|it| spelling::applies_to(it.template.opcode));
        let bits = key.variation.bits(seen);
        (is_plain && Control::is_legal(word) && !key.forms.is_empty()).then_some(TemplateKey {
            bits: (bits as u64, (bits >> 64) as u64),
            isa: self.serial,
        })
    }

    /// The template for `word`, unless only [`Isa::decode`] can decide it.
    pub fn template(&self, word: u128) -> Option<Template> {
        let mut forms = self.forms(key_of(word)).iter();
        let form = forms.find(|form| form.admits(visible(word)))?;
        Template::new(form, &Variation::of(form), visible(word))
    }
}

impl Template {
    /// A template of `instruction` alone.
    pub fn only(instruction: Instruction) -> Self {
        Self {
            facts: FormFacts::of(&instruction),
            margins: 0,
            body: 0,
            high: 0,
            guard: RegisterBits::default(),
            operands: Default::default(),
            immediate: None,
            with_fields: 0,
            plain_registers: 0,
            reuse: SmallVec::new(),
            blank: instruction,
            spans: Default::default(),
            fields: SmallVec::new(),
            bf16_bit: 0,
        }
    }

    fn new(form: &Form, variation: &Variation, word: u128) -> Option<Self> {
        let mut this = Self::only(form.decode(word, Offset(0))?);
        (this.body, this.high) = (variation.body, variation.high);
        if this.facts.class.names_formats() {
            this.bf16_bit = form.bf16_bit(word).unwrap_or(0);
        }
        for decoration in &form.decorations {
            if let Some(bit) = decoration.reuse_bit() {
                this.reuse.push((decoration.operand, bit as u8));
                this.blank.operands[usize::from(decoration.operand)].flags &= !Operand::REUSE;
            }
        }
        let differs = |bits: &RegisterBits| {
            variation.low & bits.write(1) != 0 && bits.read(word) != bits.mask
        };
        let guarded = form.guard.is_some() && !this.blank.guard.predicate.is_constant();
        if guarded && differs(&RegisterBits::GUARD) {
            (this.guard, this.spans[0]) = (RegisterBits::GUARD, RegisterBits::GUARD);
            (
                this.blank.guard.predicate.number,
                this.blank.spans[0].first.number,
            ) = (0, 0);
        }
        let mut next = [usize::from(guarded), MAX_READS];
        for role in &form.roles {
            let width = role.width.get(word)?;
            let first = role.first(word, &this.blank).filter(|_| width > 0);
            if first.is_none_or(|first| first.number >= first.file.constant()) {
                continue;
            }
            let span = next[usize::from(role.written)];
            next[usize::from(role.written)] += 1;
            let mut fields = form.fields.iter();
            let field = fields.find(|it| role.place == Place::Operand(it.operand, it.part));
            if let Some(bits) = field.and_then(RegisterBits::of).filter(differs) {
                let highest = role.file.constant().checked_sub(width)?;
                // A number whose bits are all set has a template of its own.
                let margin = Some(bits.mask.saturating_sub(highest))
                    .filter(|&it| it > 1)
                    .unwrap_or(0);
                let margin = margin.max(bits.read(this.margins));
                this.margins = this.margins & !bits.write(u8::MAX) | bits.write(margin);
                (this.spans[span], this.blank.spans[span].first.number) = (bits, 0);
            }
        }
        for field in &form.fields {
            let operand = usize::from(field.operand);
            let is_relative = this.blank.operands[operand].kind == Kind::Target;
            let is_register = field.mask() & variation.high != 0;
            match RegisterBits::of(field).filter(|_| is_register) {
                _ if field.mask() & !variation.shared == 0 && !is_relative => {}
                Some(bits) if !differs(&bits) => {}
                Some(bits) if field.part == Part::Number => {
                    (this.operands[operand], this.blank.operands[operand].number) = (bits, 0);
                }
                _ if this.immediate.is_none()
                    && !is_relative
                    && let Some(number) = ImmediateBits::of(field) =>
                {
                    this.immediate = Some(number);
                }
                _ => {
                    this.with_fields |= 1 << operand;
                    this.fields.push(field.clone());
                }
            }
        }
        for (index, operand) in this.blank.operands().iter().enumerate() {
            let is_immediate = this
                .immediate
                .is_some_and(|it| usize::from(it.operand) == index);
            this.plain_registers |= u16::from(operand.is_bare_reg() && !is_immediate) << index;
        }
        this.plain_registers &= !this.with_fields;
        this.fits(word).then_some(this)
    }

    /// False if every word with its key fits.
    pub fn has_wide_operand(&self) -> bool {
        self.margins != 0
    }

    /// Whether each wide operand of `word` lies whole within its register file, as its own do.
    #[inline]
    pub fn fits(&self, word: u128) -> bool {
        let carries = (word & self.body).wrapping_add(self.margins & self.body);
        (word & self.margins | (word | self.margins) & carries) & self.high == 0
    }

    /// The registers that are read. Each span's first register has the number 0 where its
    /// [`RegisterBits`] give the number.
    pub fn reads(&self) -> impl Iterator<Item = (Span, RegisterBits)> {
        self.blank.reads().iter().copied().zip(self.spans)
    }

    /// The same for the registers that are written.
    pub fn writes(&self) -> impl Iterator<Item = (Span, RegisterBits)> {
        let bits = self.spans.into_iter().skip(MAX_READS);
        self.blank.writes().iter().copied().zip(bits)
    }

    /// Operand number `index` of `word`, which stands at `at`, without its `.reuse`.
    #[inline(always)]
    pub fn operand(&self, index: usize, word: u128, at: Offset) -> Option<Operand> {
        let mut operand = *self.blank.operands().get(index)?;
        operand.number |= i64::from(self.operands[index].read(word));
        if let Some(number) = self.immediate.filter(|it| usize::from(it.operand) == index) {
            operand.number = number.read(word);
        }
        if self.with_fields >> index & 1 == 1 {
            self.read_fields(index, word, at, &mut operand);
        }
        Some(operand)
    }

    /// The immediate or the offset of operand number `index` in `word`, which stands at `at`.
    #[inline(always)]
    pub fn number(&self, index: usize, word: u128, at: Offset) -> i64 {
        match self.immediate {
            Some(bits) if usize::from(bits.operand) == index => bits.read(word),
            _ => self.operand_apart(index, word, at).number,
        }
    }

    #[inline(never)]
    fn operand_apart(&self, index: usize, word: u128, at: Offset) -> Operand {
        self.operand(index, word, at).unwrap_or_default()
    }

    #[inline(never)]
    fn read_fields(&self, index: usize, word: u128, at: Offset, operand: &mut Operand) {
        for field in &self.fields {
            if usize::from(field.operand) == index {
                operand.read_field(field, word, at);
            }
        }
    }

    /// The operands that `word` marks `.reuse`.
    #[inline]
    pub fn reused(&self, word: u128) -> OperandSet {
        let mark = |&(operand, bit): &(u8, u8)| u16::from(visible(word) >> bit & 1 == 1) << operand;
        OperandSet(self.reuse.iter().map(mark).fold(0, |all, it| all | it))
    }

    /// The guard of `word`.
    #[inline]
    pub fn guard(&self, word: u128) -> Guard {
        let mut guard = self.blank.guard;
        guard.predicate.number |= self.guard.read(word);
        guard
    }

    /// Operand number `index` of `word`, if it is a register with no decoration but `.reuse`. That
    /// is much quicker to read than an [`Operand`].
    #[inline(always)]
    pub fn plain_register(&self, index: usize, word: u128) -> Option<Reg> {
        let is_plain = self.plain_registers >> index & 1 == 1;
        let mut reg = is_plain.then(|| self.blank.operands[index].reg())??;
        reg.number |= self.operands[index].read(word);
        Some(reg)
    }

    /// The instruction in `word`, which stands at `at`. Without `has_word`, it forgets the word.
    #[inline]
    pub fn instruction(&self, word: u128, at: Offset, has_word: bool) -> Instruction {
        let mut out = self.blank;
        out.set_word(Some(word).filter(|_| has_word));
        out.guard = self.guard(word);
        let operands = out.operands.iter_mut().take(self.blank.operands().len());
        for (operand, bits) in operands.zip(&self.operands) {
            operand.number |= i64::from(bits.read(word));
        }
        if let Some(number) = self.immediate {
            out.operands[usize::from(number.operand)].number = number.read(word);
        }
        for field in &self.fields {
            out.operands[usize::from(field.operand)].read_field(field, word, at);
        }
        for operand in self.reused(word).iter() {
            out.operands[operand].mark_reused(true);
        }
        let used =
            (0..self.blank.reads().len()).chain(MAX_READS..MAX_READS + self.blank.writes().len());
        for span in used {
            out.spans[span].first.number |= self.spans[span].read(word);
        }
        out
    }
}
