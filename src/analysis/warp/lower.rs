//! Spells out what makes one value, as [`Primitive`]s.

use super::{
    inputs::Input,
    primitive::{AND, EQUAL, GREATER, LESS, OR, Primitive, guess, is_ordering},
    program::{Argument, Builder},
    word::{Roots, Word},
};
use crate::{
    ir::{Atom, InstId, Operator, ValueId, idioms},
    isa::{Class, Direction, File, FormFacts, Kind, Memory, Operation, Symbol, sym},
};

const SUM: Primitive = Primitive::Lifted(Operator::Sum);
const MULTIPLY_ADD: Primitive = Primitive::Lifted(Operator::MultiplyAdd);
const SHIFT_LEFT: Primitive = Primitive::Lifted(Operator::ShiftLeft);
/// Truth tables of `a ^ b` and of `a & b | c`.
const XOR: Primitive = Primitive::Lifted(Operator::Logic(0x3c));
const AND_OR: Primitive = Primitive::Lifted(Operator::Logic(0xea));
const DIFFERS: Primitive = Primitive::Compare {
    relation: LESS | GREATER,
    signed: false,
};
const ZERO: Argument = Argument::ZERO;

/// The instruction that writes a value, and which of its results that is.
#[derive(Clone, Copy)]
struct Site<'a> {
    at: InstId,
    form: &'a FormFacts,
    value: ValueId,
    /// The operand that names it.
    operand: usize,
    /// 1 for the high word of a pair.
    word: usize,
    is_predicate: bool,
}

impl Builder<'_> {
    /// Adds the steps that make `value`, which `at` writes.
    pub(super) fn lower(&mut self, at: InstId, value: ValueId) -> Argument {
        let (ir, form) = (self.ir, self.ir.code.form(at));
        let file = ir.values.reg(value).file;
        if let Some(expression) = ir.values.expression(value) {
            let [a, b, c] = expression.terms;
            let terms = [self.term(a), self.term(b), self.term(c)];
            return match expression.only_term() {
                // `R2UR` takes one lane's.
                Some(_) if file == File::UR && form.general.0 != 0 => {
                    self.step(Primitive::Broadcast, [terms[0], ZERO, ZERO])
                }
                Some(only) if only.plain().is_some() => self.term(only),
                _ => self.step(Primitive::Lifted(expression.operator), terms),
            };
        }
        let named = (0..form.result_count).rev().find_map(|operand| {
            let word = value
                .index()
                .checked_sub(ir.operand_value(at, operand)?.index())?;
            (word < usize::from(form.operands()[operand].width)).then_some((operand, word))
        });
        let (operand, word) = named.unwrap_or_default();
        let site = Site {
            at,
            form,
            value,
            operand,
            word,
            is_predicate: file.is_predicate(),
        };
        (self.followed(site)).unwrap_or_else(|| self.opaque(site, file))
    }

    fn followed(&mut self, site: Site<'_>) -> Option<Argument> {
        let Site { at, form, .. } = site;
        match (form.class, form.operation) {
            (Class::Integer, _) => self.integer(site),
            (_, Operation::Select) if site.word == 0 => {
                let inputs = [
                    self.source(at, 0)?,
                    self.source(at, 1)?,
                    self.predicate(at, 2)?,
                ];
                Some(self.step(Primitive::Select, inputs))
            }
            (_, Operation::Shuffle) if form.has(sym::IDX) && !site.is_predicate => {
                let whole_warp = self.ir.operand_constant(at, form.result_count + 2) == Some(31);
                let inputs = [self.source(at, 0)?, self.source(at, 1)?, ZERO];
                whole_warp.then(|| self.step(Primitive::Broadcast, inputs))
            }
            (_, Operation::Elect) if site.is_predicate => Some(self.input(Input::FirstLane)),
            (_, Operation::PackPredicates) => self.packed(site),
            (_, Operation::UnpackPredicates) => {
                let bit = u32::from(self.ir.values.reg(site.value).number) + byte_shift(form);
                let inputs = [
                    self.source(at, 0)?,
                    self.constant(1u32.unbounded_shl(bit)),
                    ZERO,
                ];
                let masked = self.step(AND, inputs);
                Some(self.step(DIFFERS, [masked, ZERO, ZERO]))
            }
            (_, Operation::IntegerToFloat) if form.has(sym::RP) && form.sources()[0].width <= 1 => {
                self.unary(Primitive::ToFloat, at)
            }
            (Class::Special, _) if form.has(sym::RCP) => self.unary(Primitive::Reciprocal, at),
            (_, Operation::FloatToInteger) if form.has(sym::U32) && !form.has(sym::F64) => {
                self.unary(Primitive::ToInteger, at)
            }
            (Class::Memory(_), _) => self.reload(at, site.word),
            _ => None,
        }
    }

    fn integer(&mut self, site: Site<'_>) -> Option<Argument> {
        let Site { at, form, .. } = site;
        let signed = !form.has(sym::U32);
        let is_packed = |it: &Symbol| it.as_str().ends_with("x2") || it.as_str().ends_with("x4");
        if form.modifiers().iter().any(is_packed) {
            return None;
        }
        match form.operation {
            Operation::Compare => self.comparison(site),
            Operation::MultiplyAdd | Operation::Multiply => self.product(site),
            _ if site.word > 0 => None,
            Operation::Add | Operation::AddThree | Operation::ShiftAdd => self.sum(site),
            Operation::Shift => self.shift(site),
            Operation::Logic => {
                let table = self.ir.operand_constant(at, form.result_count + 3)? as u8;
                let (inputs, also) = (self.sources(at)?, self.predicate(at, 4)?);
                let bits = self.step(Primitive::Lifted(Operator::Logic(table)), inputs);
                let is_set = self.step(DIFFERS, [bits, ZERO, ZERO]);
                Some(self.step(
                    if form.has(sym::PAND) { AND } else { OR },
                    [is_set, also, ZERO],
                ))
            }
            Operation::PredicateLogic => {
                let table = self
                    .ir
                    .operand_constant(at, form.result_count + 3 + site.operand)?;
                let inputs = [
                    self.predicate(at, 0)?,
                    self.predicate(at, 1)?,
                    self.predicate(at, 2)?,
                ];
                Some(self.step(Primitive::Lifted(Operator::Logic(table as u8)), inputs))
            }
            _ if site.is_predicate => None,
            Operation::Absolute => self.unary(Primitive::Absolute, at),
            Operation::MinMax => {
                let inputs = [
                    self.source(at, 0)?,
                    self.source(at, 1)?,
                    self.predicate(at, 2)?,
                ];
                Some(self.step(Primitive::MinMax { signed }, inputs))
            }
            Operation::AddMinMax => {
                let ([a, b, c], lesser) = (self.sources(at)?, self.predicate(at, 3)?);
                let sum = self.step(SUM, [a, b, ZERO]);
                Some(self.step(Primitive::MinMax { signed }, [sum, c, lesser]))
            }
            Operation::Permute if form.modifiers().is_empty() => {
                let inputs = self.sources(at)?;
                Some(self.step(Primitive::Permute, inputs))
            }
            Operation::ExtendSign => {
                let width = self.ir.operand_constant(at, form.result_count + 1)?;
                let (bits, rest) = (
                    self.source(at, 0)?,
                    self.constant(32u32.checked_sub(width)?),
                );
                let high = self.step(SHIFT_LEFT, [bits, rest, ZERO]);
                Some(self.step(
                    Primitive::Lifted(Operator::ShiftRightAdd { signed }),
                    [high, rest, ZERO],
                ))
            }
            _ => None,
        }
    }

    /// A sum with carries in, or one of its carries out.
    fn sum(&mut self, site: Site<'_>) -> Option<Argument> {
        let Site { at, form, .. } = site;
        let (mut a, b) = (self.source(at, 0)?, self.source(at, 1)?);
        let mut c = ZERO;
        match form.operation {
            Operation::AddThree => c = self.source(at, 2)?,
            Operation::ShiftAdd => {
                let shift = u32::try_from(self.ir.code.number(at, shift_operand(form)?)).ok()?;
                a = match (form.has(sym::HI), form.has(sym::SX32)) {
                    (false, _) => {
                        let count = self.constant(shift);
                        self.step(SHIFT_LEFT, [a, count, ZERO])
                    }
                    (true, extends) => {
                        let count = self.constant(32u32.checked_sub(shift)?);
                        let (primitive, high) = match extends {
                            true => (
                                Primitive::Lifted(Operator::ShiftRightAdd { signed: true }),
                                ZERO,
                            ),
                            false => (Primitive::Funnel, self.source(at, 2)?),
                        };
                        self.step(primitive, [a, count, high])
                    }
                };
            }
            _ => {}
        }
        if site.is_predicate {
            return Some(self.step(Primitive::Carries(site.operand as u8), [a, b, c]));
        }
        let sum = self.step(SUM, [a, b, c]);
        self.with_carries(site, sum)
    }

    fn with_carries(&mut self, site: Site<'_>, mut sum: Argument) -> Option<Argument> {
        for (index, source) in site.form.sources().iter().enumerate() {
            if source.file().is_some_and(File::is_predicate) {
                let carry = self.predicate(site.at, index)?.negated();
                sum = self.step(SUM, [sum, carry, ZERO]);
            }
        }
        Some(sum)
    }

    fn product(&mut self, site: Site<'_>) -> Option<Argument> {
        let Site { at, form, .. } = site;
        let is_wide = form.has(sym::WIDE) || form.has(sym::HI);
        if site.is_predicate || is_wide && form.has(sym::X) {
            return None;
        }
        let (a, b) = (self.source(at, 0)?, self.source(at, 1)?);
        let (low, high) = match form.operation {
            Operation::Multiply => (ZERO, ZERO),
            _ if is_wide => (self.source(at, 2)?, self.source_word(at, 2, 1)?),
            _ => (self.source(at, 2)?, ZERO),
        };
        if site.word == 0 && !form.has(sym::HI) {
            let product = self.step(MULTIPLY_ADD, [a, b, low]);
            return self.with_carries(site, product);
        }
        let signed = !form.has(sym::U32);
        let product = self.step(Primitive::MultiplyHigh { signed }, [a, b, low]);
        Some(self.step(SUM, [product, high, ZERO]))
    }

    /// A funnel shift. The IR lifts those of one word.
    fn shift(&mut self, site: Site<'_>) -> Option<Argument> {
        let ([low, mut count, high], form) = (self.sources(site.at)?, site.form);
        if form.has(sym::W) {
            let mask = self.constant(31);
            count = self.step(AND, [count, mask, ZERO]);
        }
        match (form.has(sym::L), form.has(sym::HI)) {
            (true, false) => Some(self.step(SHIFT_LEFT, [low, count, ZERO])),
            (true, true) => {
                let bits = self.constant(32);
                let rest = self.step(SUM, [bits, count.negated(), ZERO]);
                Some(self.step(Primitive::Funnel, [low, rest, high]))
            }
            (false, false) => Some(self.step(Primitive::Funnel, [low, count, high])),
            (false, true) => {
                let signed = form.has(sym::S32) || form.has(sym::S64);
                Some(self.step(
                    Primitive::Lifted(Operator::ShiftRightAdd { signed }),
                    [high, count, ZERO],
                ))
            }
        }
    }

    /// Sizes and indices fit 32 bits, so of 64-bit numbers only the low words are compared.
    fn comparison(&mut self, site: Site<'_>) -> Option<Argument> {
        let (ir, Site { at, form, .. }) = (self.ir, site);
        let relation = match *form.modifiers().first()? {
            sym::LT => LESS,
            sym::LE => LESS | EQUAL,
            sym::EQ => EQUAL,
            sym::NE => LESS | GREATER,
            sym::GE => GREATER | EQUAL,
            sym::GT => GREATER,
            _ => return None,
        };
        let low = match form.has(sym::EX) {
            true => (ir.values.writer(ir.source_value(at, 3)?))
                .filter(|&low| ir.code.operation(low) == Operation::Compare)?,
            false => at,
        };
        let signed = !form.has(sym::U32) && !form.has(sym::U64);
        let inputs = [self.source(low, 0)?, self.source(low, 1)?, ZERO];
        let mut holds = self.step(Primitive::Compare { relation, signed }, inputs);
        if !is_ordering(relation) && self.tests_flag(low) {
            let flag = self.input(Input::Fixed(Word::uniform(0, Roots::FLAG)));
            holds = self.step(OR, [holds, flag, ZERO]);
        }
        let inputs = [
            holds.inverted_if(site.operand == 1),
            self.predicate(at, 2)?,
            ZERO,
        ];
        Some(match (form.has(sym::OR), form.has(sym::XOR)) {
            (true, _) => self.step(OR, inputs),
            (_, true) => self.step(XOR, inputs),
            _ if inputs[1] == ZERO.inverted_if(true) => inputs[0],
            _ => self.step(AND, inputs),
        })
    }

    /// Whether the instruction compares a constant with a parameter, as it was passed.
    fn tests_flag(&mut self, at: InstId) -> bool {
        let ir = self.ir;
        let atom = |index: usize| match ir.values.term(&ir.code, at, index, 0)?.atom {
            Atom::Value(value) => {
                let loaded = ir.values.expression(ir.values.original(value));
                Some(loaded?.only_term()?.atom)
            }
            atom => Some(atom),
        };
        match [atom(0), atom(1)] {
            [Some(Atom::Constant(_)), Some(other)] | [Some(other), Some(Atom::Constant(_))] => {
                matches!(self.inputs.of(other), Input::StandIn(..))
            }
            _ => false,
        }
    }

    /// `P2R` puts the predicates of its mask into one byte of a register.
    fn packed(&mut self, site: Site<'_>) -> Option<Argument> {
        let (ir, Site { at, form, .. }) = (self.ir, site);
        let (mask, shift) = (
            ir.operand_constant(at, form.result_count + 2)?,
            byte_shift(form),
        );
        let inputs = [self.source(at, 1)?, self.constant(!(mask << shift)), ZERO];
        let mut bits = self.step(AND, inputs);
        for &value in ir.values.data_reads(at) {
            let reg = ir.values.reg(value);
            let own = mask & 1u32.unbounded_shl(reg.number.into());
            if reg.file.is_predicate() && own != 0 {
                let inputs = [self.value(value), self.constant(own << shift), bits];
                bits = self.step(AND_OR, inputs);
            }
        }
        Some(bits)
    }

    fn opaque(&mut self, site: Site<'_>, file: File) -> Argument {
        let (ir, Site { at, form, .. }) = (self.ir, site);
        let follows_inputs = match form.class {
            Class::Memory(access) => {
                access.direction == Direction::Load
                    && !matches!(access.memory, Memory::Local | Memory::Tensor)
                    && form.operation != Operation::Matrix
            }
            Class::Move | Class::Integer | Class::Float(_) | Class::Special | Class::Convert => {
                true
            }
            // A callee's result.
            Class::Control => true,
            _ => false,
        };
        if let Some(parker) = idioms::parked_by(ir, at)
            && let [parked] = *ir.values.data_reads(parker)
        {
            return self.value(parked);
        }
        let is_uniform = matches!(file, File::UR | File::UP)
            || matches!(form.class, Class::Sync | Class::Barrier)
            || form.operation == Operation::Vote;
        let mut result = self.input(Input::Fixed(match is_uniform || follows_inputs {
            true => guess(Roots::NONE),
            false => Word::UNKNOWN,
        }));
        if follows_inputs {
            // The low word of an address tells whether lanes differ.
            let address = self.address(at, form.addresses.iter().next().unwrap_or(0));
            let inputs: Vec<_> = match address.filter(|_| form.class.access().is_some()) {
                Some(address) => vec![address.base, address.uniform],
                None => ir
                    .values
                    .data_reads(at)
                    .iter()
                    .map(|&it| self.value(it))
                    .collect(),
            };
            for pair in inputs.chunks(2) {
                result = self.step(Primitive::Opaque, [result, pair[0], pair[pair.len() - 1]]);
            }
        }
        result
    }

    fn unary(&mut self, primitive: Primitive, at: InstId) -> Option<Argument> {
        let input = self.source(at, 0)?;
        Some(self.step(primitive, [input, ZERO, ZERO]))
    }

    fn sources(&mut self, at: InstId) -> Option<[Argument; 3]> {
        Some([
            self.source(at, 0)?,
            self.source(at, 1)?,
            self.source(at, 2)?,
        ])
    }
}

/// The operand of a `LEA` that holds its shift.
fn shift_operand(form: &FormFacts) -> Option<usize> {
    (form.operands().iter()).rposition(|it| it.kind == Kind::Int)
}

/// For `.B1` to `.B3` on the opcode or on an operand: where that byte starts.
fn byte_shift(form: &FormFacts) -> u32 {
    let suffixes = form.operands().iter().map(|it| it.suffix);
    let mut names = form.modifiers().iter().copied().chain(suffixes);
    let byte = names.find_map(|name| name.as_str().strip_prefix('B')?.parse::<u32>().ok());
    8 * byte.unwrap_or(0).min(3)
}
