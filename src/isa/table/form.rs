//! One instruction form: a set of words, and how to decode each of them.

use crate::isa::{
    File, Guard, Instruction, Kind, Operand, Part, Reg, Span, Symbol, Value,
    bits::{Cube, GUARD_SHIFT},
    field::Field,
    instruction::MAX_READS,
    lookup::Lookup,
    sym,
};
use crate::offset::{Offset, WORD_BYTES};

/// A few consecutive modifiers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    symbols: [Symbol; 7],
    count: u8,
}

impl Modifiers {
    /// `symbols`, unless there are too many.
    pub fn new(symbols: &[Symbol]) -> Option<Self> {
        let mut modifiers = Self::default();
        modifiers
            .symbols
            .get_mut(..symbols.len())?
            .copy_from_slice(symbols);
        modifiers.count = symbols.len() as u8;
        Some(modifiers)
    }

    /// The symbols.
    #[inline]
    pub fn as_slice(&self) -> &[Symbol] {
        &self.symbols[..usize::from(self.count)]
    }
}

/// One decoration of one operand, such as its minus sign.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decoration {
    /// The operand's index.
    pub operand: u8,
    /// One of [`Operand`]'s flags.
    pub flag: u16,
    /// Whether the operand has it.
    pub present: Lookup<bool>,
}

impl Decoration {
    /// The bit of the word that sets it, if it is `.reuse` and one bit does.
    pub(super) fn reuse_bit(&self) -> Option<u32> {
        let is_plain =
            self.flag == Operand::REUSE && *self.present.entries == [Some(false), Some(true)];
        is_plain.then(|| self.present.bits.mask().trailing_zeros())
    }
}

/// The suffix of one operand, or its whole text if it is a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suffix {
    /// The operand's index.
    pub operand: u8,
    /// The text.
    pub symbol: Lookup<Symbol>,
}

/// Where the number of a register comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// One of an operand's numbers.
    Operand(u8, Part),
    /// Six bits from this position, which the text does not show: a memory descriptor.
    Hidden(u8),
}

/// Consecutive registers that the form reads or writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Role {
    /// The first of them.
    pub place: Place,
    /// Their file.
    pub file: File,
    /// Whether they are written.
    pub written: bool,
    /// How many there are; 0 where the operand is unused.
    pub width: Lookup<u8>,
}

impl Role {
    /// The first of its registers in `word`, whose numbers `instruction` holds.
    pub fn first(&self, word: u128, instruction: &Instruction) -> Option<Reg> {
        let number = match self.place {
            Place::Operand(index, part) => {
                instruction.operands[usize::from(index)].part(part) as u8
            }
            Place::Hidden(low) => Some((word >> low) as u8 & 63).filter(|&number| number != 63)?,
        };
        Some(Reg::new(self.file, number))
    }
}

/// Words of one opcode key whose texts have the same operand list.
///
/// A word belongs to the form if it is in `fixed`, in none of `excluded`, and every look-up has an
/// entry for it. Bits that nothing here reads do not show in the text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Form {
    /// A word of the form. The encoder takes from it the bits that the text leaves open.
    pub example: u128,
    /// What all its words share, the key included.
    pub fixed: Cube,
    /// Words that are illegal, or belong to another form.
    pub excluded: Vec<Cube>,
    /// The file of the guard, if it has one.
    pub guard: Option<File>,
    /// The opcode and the operands, with what is constant in them.
    pub template: Instruction,
    /// The modifiers, in order.
    pub modifiers: Vec<Lookup<Modifiers>>,
    /// The numbers that vary.
    pub fields: Vec<Field>,
    /// The decorations that vary.
    pub decorations: Vec<Decoration>,
    /// The suffixes and names that vary.
    pub suffixes: Vec<Suffix>,
    /// The registers read and written.
    pub roles: Vec<Role>,
}

/// What a branch's field counts from: the instruction after it.
pub fn branch_origin(at: Offset) -> i64 {
    i64::from(at.0) + WORD_BYTES as i64
}

impl Form {
    /// Whether `word` may belong to the form; the look-ups have the last word.
    #[inline]
    pub fn admits(&self, word: u128) -> bool {
        self.fixed.holds(word) && !self.excluded.iter().any(|cube| cube.holds(word))
    }

    /// The bit of `word` that makes its instruction take BF16 in place of FP16, if it does nothing else.
    pub(super) fn bf16_bit(&self, word: u128) -> Option<u128> {
        let own = self.decode(word, Offset(0))?;
        let place = own.modifiers().iter().position(|&it| it == sym::BF16)?;
        let (before, after) = (&own.modifiers()[..place], &own.modifiers()[place + 1..]);
        let differs_in_format = |other: Instruction| {
            let rest = Instruction {
                modifiers: own.modifiers,
                modifier_count: own.modifier_count,
                word: own.word,
                ..other
            };
            let format = other.modifiers().strip_prefix(before);
            rest == own
                && matches!(
                    format.and_then(|it| it.strip_suffix(after)),
                    Some([] | [sym::F16])
                )
        };
        let named = (self.modifiers.iter()).fold(0, |all, it| all | it.bits.mask());
        // Whether a word is excluded must not turn on the bit together with a register or a number.
        let cubes = self.excluded.iter().filter(|it| it.mask & !named != 0);
        let bounded = cubes.fold(self.fixed.mask, |all, it| all | it.mask);
        let bits = (0..u128::BITS).map(|bit| 1 << bit);
        bits.filter(|bit| named & !bounded & bit != 0)
            .find(|bit| (self.decode(word ^ bit, Offset(0))).is_some_and(differs_in_format))
    }

    /// The instruction in `word`, which stands at `at`.
    pub fn decode(&self, word: u128, at: Offset) -> Option<Instruction> {
        let mut instruction = self.admits(word).then(|| self.look_up(word))??;
        for field in &self.fields {
            instruction.operands[usize::from(field.operand)].read_field(field, word, at);
        }
        self.add_registers(word, &mut instruction)?;

        Some(instruction)
    }

    /// The bits that its look-ups read, but for those of [`Decoration::reuse_bit`].
    pub(in crate::isa) fn looked_up_bits(&self) -> u128 {
        (self.modifiers.iter().map(|lookup| &lookup.bits))
            .chain(
                self.decorations
                    .iter()
                    .filter(|it| it.reuse_bit().is_none())
                    .map(|it| &it.present.bits),
            )
            .chain(self.suffixes.iter().map(|it| &it.symbol.bits))
            .chain(self.roles.iter().map(|it| &it.width.bits))
            .fold(0, |mask, bits| mask | bits.mask())
    }

    /// The template with the modifiers, decorations and suffixes of `word`.
    fn look_up(&self, word: u128) -> Option<Instruction> {
        let mut out = self.template;
        for lookup in &self.modifiers {
            for &symbol in lookup.get(word)?.as_slice() {
                *out.modifiers.get_mut(usize::from(out.modifier_count))? = symbol;
                out.modifier_count += 1;
            }
        }
        for decoration in &self.decorations {
            let flag = u16::from(decoration.present.get(word)?) * decoration.flag;
            out.operands[usize::from(decoration.operand)].flags |= flag;
        }
        for suffix in &self.suffixes {
            out.operands[usize::from(suffix.operand)].symbol = suffix.symbol.get(word)?;
        }
        Some(out)
    }

    /// Gives `out`, which has the numbers of `word`, its guard, reads and writes.
    fn add_registers(&self, word: u128, out: &mut Instruction) -> Option<()> {
        if let Some(file) = self.guard {
            let bits = (word >> GUARD_SHIFT) as u8;
            out.guard = Guard {
                predicate: Reg::new(file, bits & 7),
                negated: bits & 8 != 0,
            };
            out.add_span(false, out.guard.predicate, 1, Span::GUARD)?;
        }
        for role in &self.roles {
            let width = role.width.get(word)?;
            let operand = match role.place {
                Place::Operand(index, _) => index,
                Place::Hidden(_) => Span::HIDDEN,
            };
            if let Some(first) = role.first(word, out) {
                out.add_span(role.written, first, width, operand)?;
            }
        }
        if out.names_predicate_file() {
            out.add_predicate_file()?;
        }
        Some(())
    }

    /// Counts the operands that are results, from the roles. Call it once they are set.
    pub fn count_results(&mut self) {
        let operands = self.template.operands();
        let written = self.roles.iter().filter_map(|role| match role.place {
            Place::Operand(index, Part::Number) if role.written => Some(index + 1),
            _ => None,
        });
        let file = matches!(
            operands.first().map(Operand::value),
            Some(Value::Name(sym::PR | sym::UPR))
        );
        self.template.result_count = written.max().unwrap_or(file.into());
    }
}

impl Operand {
    /// What its field counts from, in an instruction that stands at `at`.
    #[inline]
    pub(super) fn origin(&self, at: Offset) -> i64 {
        match self.kind {
            Kind::Target => branch_origin(at),
            _ => 0,
        }
    }

    /// Takes the number that `field` holds in `word`, which stands at `at`.
    #[inline]
    pub(in crate::isa) fn read_field(&mut self, field: &Field, word: u128, at: Offset) {
        self.set_part(field.part, field.read(word).wrapping_add(self.origin(at)));
    }
}

impl Instruction {
    /// Whether it moves the predicates that a mask selects.
    pub(in crate::isa) fn names_predicate_file(&self) -> bool {
        matches!(self.opcode, sym::P2R | sym::R2P | sym::UP2UR | sym::UR2UP)
    }

    #[inline]
    fn add_span(&mut self, written: bool, first: Reg, width: u8, operand: u8) -> Option<()> {
        let width = width.min(first.file.constant().saturating_sub(first.number));
        if width > 0 {
            let (spans, count) = match written {
                true => (&mut self.spans[MAX_READS..], &mut self.write_count),
                false => (&mut self.spans[..MAX_READS], &mut self.read_count),
            };
            *spans.get_mut(usize::from(*count))? = Span {
                first,
                width,
                operand,
            };
            *count += 1;
        }
        Some(())
    }

    /// Adds the predicates that `PR` or `UPR` stands for: those in the mask, which is the last
    /// operand. nvdisasm's live ranges leave them out, but dataflow needs them.
    #[cold]
    fn add_predicate_file(&mut self) -> Option<()> {
        let mask = match self.operands().last().map(Operand::value) {
            Some(Value::Int(mask)) => mask as u128 & 0x7f,
            _ => 0x7f,
        };
        for index in 0..self.operand_count {
            let file = match self.operands[usize::from(index)].value() {
                Value::Name(sym::PR) => File::P,
                Value::Name(sym::UPR) => File::UP,
                _ => continue,
            };
            for (low, length) in crate::isa::bits::runs(mask) {
                self.add_span(index == 0, Reg::new(file, low as u8), length as u8, index)?;
            }
        }
        Some(())
    }
}
