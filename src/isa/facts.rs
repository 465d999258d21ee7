//! What instructions have in common that differ only in their registers and numbers.

use std::ops::{BitAnd, BitOr, Not};

use super::{
    Class, File, Instruction, Kind, Opcode, Operand, Operation, Pipe, Space, Span, Symbol, Value,
    sym,
};

/// An opcode with its modifiers, the kinds of its operands and their signs. A cubin has a few
/// hundred, so what depends only on these is worked out once for each. It holds no register number,
/// immediate or control field.
#[derive(Clone, Debug)]
#[repr(C)] // What is asked most often comes first.
pub struct FormFacts {
    /// The name up to the first dot; `sym::UNKNOWN` for an undecoded word.
    pub opcode: Symbol,
    /// The kind of work that it does.
    pub class: Class,
    /// The pipe that runs it.
    pub pipe: Pipe,
    /// What it does.
    pub operation: Operation,
    /// Whether it has a guard.
    pub guarding: Guarding,
    /// The operands that are read.
    pub source_set: OperandSet,
    /// What an MMA or a multiply-add adds to: the source after `gdesc[]`, or else the third.
    pub accumulator: OperandSet,
    /// The general registers, `RZ` aside.
    pub general: OperandSet,
    /// The guard and the operands that name predicates, `PR` included.
    pub predicate_reads: OperandSet,
    /// The operands in brackets.
    pub addresses: OperandSet,
    /// The operands that are predicate registers.
    pub predicates: OperandSet,
    /// The operands with a minus sign.
    pub negated: OperandSet,
    /// The operands between bars.
    pub absolute: OperandSet,
    /// How many of the operands are results: all up to the last that is written. nvdisasm has
    /// `LDGSTS` write the predicate that ends it, so its addresses then count among them.
    pub result_count: usize,
    /// For each register that it reads, wide operands spelled out: the operand that names it.
    /// The guard is [`OperandSet::GUARD`], and a register that the text hides has the empty set.
    pub read_by: Box<[OperandSet]>,
    /// For an MMA whose modifiers name its shape, M times N times K.
    pub mma_size: Option<u64>,
    /// All else that is known of the opcode.
    pub about: &'static Opcode,
    operands: Box<[OperandFacts]>,
    modifiers: Box<[Symbol]>,
}

/// The kind of an instruction's guard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guarding {
    /// None is printed.
    Always,
    /// `@!PT`.
    Never,
    /// `@P0`.
    If,
    /// `@!P0`.
    Unless,
}

/// One operand, without its numbers.
#[derive(Clone, Copy, Debug)]
pub struct OperandFacts {
    /// Its syntax.
    pub kind: Kind,
    /// Its text if it is a name or a constant register, such as `SR_TID.X` or `RZ`; else empty.
    pub name: Symbol,
    /// What follows it, such as `H0_H0`.
    pub suffix: Symbol,
    /// `-R0`.
    pub negated: bool,
    /// `|R0|`.
    pub absolute: bool,
    /// `!P0` or `~R0`.
    pub inverted: bool,

    /// Where its first register stands among those that the instruction reads or, for a result,
    /// writes. For an address, that is its general register.
    pub register: Option<u8>,
    /// How many registers follow from there, that one included.
    pub width: u8,
    /// Where the uniform register of an address stands among the reads.
    pub uniform: Option<u8>,
}

/// Some operands of an instruction, by index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OperandSet(pub u16);

impl OperandSet {
    /// The guard, which has no index.
    pub const GUARD: Self = Self(1 << 15);

    /// Operand number `index` alone.
    #[inline]
    pub const fn only(index: usize) -> Self {
        Self(1 << index)
    }

    /// The first `count` operands.
    #[inline]
    pub const fn first(count: usize) -> Self {
        Self((1 << count) - 1)
    }

    /// Whether the two share an operand.
    #[inline]
    pub const fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Its indices, ascending.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = usize> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let index = (rest != 0).then(|| rest.trailing_zeros() as usize)?;
            rest &= rest - 1;
            Some(index)
        })
    }
}

impl BitAnd for OperandSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for OperandSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Not for OperandSet {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl OperandFacts {
    fn of(instruction: &Instruction, index: usize) -> Self {
        let operand = &instruction.operands()[index];
        let spans = match index < instruction.results().len() && operand.reg().is_some() {
            true => instruction.writes(),
            false => instruction.reads(),
        };
        let find = |reg| {
            let is_own = |span: &Span| usize::from(span.operand) == index && span.first == reg;
            let own = spans.iter().rposition(is_own)?;
            let before = spans[..own].iter().map(|span| span.width);
            Some((before.fold(0, u8::saturating_add), spans[own].width))
        };
        let address = operand.address();
        let register = operand
            .reg()
            .or(address.and_then(|it| it.base))
            .and_then(find);
        Self {
            kind: operand.kind,
            name: match operand.value() {
                Value::Name(name) => name,
                Value::Reg(reg) if reg.is_constant() => match reg.file {
                    File::R => sym::RZ,
                    File::UR => sym::URZ,
                    File::P => sym::PT,
                    File::UP => sym::UPT,
                },
                _ => Symbol::EMPTY,
            },
            suffix: operand.suffix(),
            negated: operand.negated(),
            absolute: operand.absolute(),
            inverted: operand.inverted(),

            register: register.map(|(position, _)| position),
            width: register.map_or(0, |(_, width)| width),
            uniform: address.and_then(|it| find(it.uniform?)).map(|it| it.0),
        }
    }

    /// Its file, if it is a register.
    #[inline]
    pub fn file(&self) -> Option<File> {
        match self.kind {
            Kind::Reg(file) => Some(file),
            _ => None,
        }
    }

    /// Whether it is `RZ`, `URZ`, `PT` or `UPT`.
    #[inline]
    pub fn is_constant_register(&self) -> bool {
        self.file().is_some() && self.name != Symbol::EMPTY
    }

    /// Whether it is a word of a constant bank that no register selects.
    #[inline]
    pub fn is_fixed_bank(&self) -> bool {
        self.kind == Kind::Address(Space::Const) && self.register.or(self.uniform).is_none()
    }
}

impl FormFacts {
    pub(super) fn of(instruction: &Instruction) -> Self {
        let (about, guard) = (Opcode::of(instruction.opcode()), instruction.guard());
        let those = |is: fn(&Operand) -> bool| {
            let operands = instruction.operands().iter().enumerate();
            OperandSet(operands.map(|(index, it)| u16::from(is(it)) << index).sum())
        };
        let read_by = instruction.reads().iter().flat_map(|span| {
            let operand = match span.operand {
                Span::GUARD => OperandSet::GUARD,
                Span::HIDDEN => OperandSet::default(),
                index => OperandSet::only(index.into()),
            };
            span.regs().map(move |_| operand)
        });
        let (operands, first) = (0..instruction.operands().len(), instruction.results().len());
        let predicates = those(|it| it.reg().is_some_and(|reg| reg.file.is_predicate()));
        let mut first_two = instruction.sources().iter().take(2);
        let descriptors = first_two.position(|it| it.kind == Kind::Address(Space::Gdesc));
        let class = Class::of(instruction, about);
        let mut shapes =
            (instruction.modifiers().iter().take(2)).filter(|_| matches!(class, Class::Mma(_)));
        Self {
            mma_size: shapes.find_map(|it| shape_size(it.as_str())),
            source_set: OperandSet::first(operands.len()) & !OperandSet::first(first),
            accumulator: OperandSet::only(first + descriptors.map_or(2, |at| at + 1)),
            general: those(|it| {
                it.reg()
                    .is_some_and(|reg| reg.file == File::R && !reg.is_constant())
            }),
            predicate_reads: predicates
                | OperandSet::GUARD
                | those(|it| matches!(it.value(), Value::Name(sym::PR | sym::UPR))),
            opcode: instruction.opcode(),
            class,
            pipe: if guard.never() {
                Pipe::Other
            } else {
                about.pipe
            },
            operation: about.operation,
            guarding: match (guard.predicate.is_constant(), guard.negated) {
                (true, false) => Guarding::Always,
                (true, true) => Guarding::Never,
                (false, false) => Guarding::If,
                (false, true) => Guarding::Unless,
            },
            addresses: those(|it| it.address().is_some()),
            predicates,
            negated: those(Operand::negated),
            absolute: those(Operand::absolute),
            result_count: first,
            read_by: read_by.collect(),
            about,
            operands: operands
                .map(|it| OperandFacts::of(instruction, it))
                .collect(),
            modifiers: instruction.modifiers().into(),
        }
    }

    /// The dotted parts after the opcode, in order.
    #[inline]
    pub fn modifiers(&self) -> &[Symbol] {
        &self.modifiers
    }

    /// Whether `modifier` is among them.
    #[inline]
    pub fn has(&self, modifier: Symbol) -> bool {
        self.modifiers.contains(&modifier)
    }

    /// The results, and then the sources.
    #[inline]
    pub fn operands(&self) -> &[OperandFacts] {
        &self.operands
    }

    /// The operands that are read. The address of a store is its first source.
    #[inline]
    pub fn sources(&self) -> &[OperandFacts] {
        &self.operands[self.result_count..]
    }

    /// Whether it is the last WGMMA of a batch, which commits that by naming `gsb0`.
    pub fn commits_wgmmas(&self) -> bool {
        self.operands.iter().any(|it| it.name.as_str() == "gsb0")
    }

    /// Whether a guard is printed before it.
    #[inline]
    pub fn is_guarded(&self) -> bool {
        self.guarding != Guarding::Always
    }

    /// Whether it does `operation` on integers, in each thread's own registers.
    #[inline]
    pub fn is_integer(&self, operation: Operation) -> bool {
        self.operation == operation && self.class == Class::Integer && self.pipe != Pipe::Uniform
    }
}

/// Such as `LDG.E.128`.
pub fn mnemonic(opcode: Symbol, modifiers: &[Symbol]) -> String {
    let modifiers = modifiers.iter().flat_map(|it| [".", it.as_str()]);
    std::iter::once(opcode.as_str()).chain(modifiers).collect()
}

/// M times N times K, from `64x128x16` or `16816`.
fn shape_size(text: &str) -> Option<u64> {
    let number = |digits: &str| {
        digits
            .parse::<u8>()
            .map(u64::from)
            .ok()
            .or((digits == "256").then_some(256))
    };
    if let Some((m, rest)) = text.split_once('x') {
        let (n, k) = rest.split_once('x')?;
        return Some(number(m)? * number(n)? * number(k)?);
    }
    let with_m = |prefix, m: u64| Some(m * 8 * number(text.strip_prefix(prefix)?)?);
    with_m("168", 16).or_else(|| with_m("88", 8))
}
