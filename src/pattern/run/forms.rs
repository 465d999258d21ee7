//! What the form of an instruction says of each test. Most tests end there, and each is evaluated
//! once for a form, however many instructions and kernels have it.

use rustc_hash::FxHashMap;

use crate::{
    ir::{FormId, Section, set_bits},
    isa::{Class, Direction, FormFacts, Guarding, OperandSet, sym},
    pattern::{
        Library,
        compile::program::{Check, OperandTest, Program, Test},
        syntax::signature::{Fact, OperandFact},
    },
};

/// With the outcomes of more forms, all are forgotten before the next kernel.
const MOST_FORMS: usize = 8192;

/// What a test makes of the instructions of one form, from the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// None passes.
    Fails,
    /// Each must be looked at, by the checks that [`Check::by_form`] leaves open.
    Depends,
    /// All pass, and take no capture.
    Passes,
}

/// The outcomes for the forms that one thread has met.
#[derive(Default)]
pub struct OutcomeCache {
    /// By the serial number of a form, where its part of `bits` starts.
    places: FxHashMap<u64, usize>,
    /// For each form, and each 64 tests: a bit for those that do not fail, and for those that pass.
    bits: Vec<[u64; 2]>,
}

impl OutcomeCache {
    fn make_room(&mut self) {
        if self.places.len() > MOST_FORMS {
            *self = Self::default();
        }
    }

    /// Where the form's part of `bits` starts.
    fn place(&mut self, library: &Library, code: &Section, id: FormId) -> usize {
        let place = self.places.entry(code.form_serial(id));
        *place.or_insert_with(|| evaluate(library, code.facts(id), &mut self.bits))
    }

    /// What all the tests of `library` make of each of these forms of `code`.
    pub fn of_forms(
        &mut self,
        library: &Library,
        code: &Section,
        forms: impl Iterator<Item = FormId>,
    ) -> Vec<u64> {
        self.make_room();
        let mut all = Vec::new();
        for id in forms {
            let place = self.place(library, code, id);
            all.extend_from_slice(self.bits[place..][..library.tests.div_ceil(64)].as_flattened());
        }
        all
    }
}

/// The outcome of each test for each form of one kernel. A test's are adjacent, so that they stay
/// in the host's cache while its signature runs.
pub struct Outcomes {
    /// For each test, and each 64 forms: a bit for those that do not fail, and for those that pass.
    rows: Vec<[u64; 2]>,
    row_length: usize,
}

impl Outcomes {
    /// Those of the forms of `code`, for the tests of `library`.
    pub fn new(library: &Library, code: &Section, cache: &mut OutcomeCache) -> Self {
        cache.make_room();
        let forms = code.forms().map(|(id, _)| cache.place(library, code, id));
        let places: Vec<usize> = forms.collect();
        let (row_length, test_words) = (places.len().div_ceil(64), library.tests.div_ceil(64));
        let mut rows = vec![[0; 2]; 64 * test_words * row_length];
        for (column, places) in places.chunks(64).enumerate() {
            for word in 0..test_words {
                let mut square = [[0; 2]; 64];
                square
                    .iter_mut()
                    .zip(places)
                    .for_each(|(bits, place)| *bits = cache.bits[place + word]);
                transpose(&mut square);
                let cells = rows[64 * word * row_length + column..]
                    .iter_mut()
                    .step_by(row_length);
                cells.zip(square).for_each(|(cell, bits)| *cell = bits);
            }
        }
        Self { rows, row_length }
    }

    /// What `test` makes of `form`.
    #[inline(always)]
    pub fn of(&self, test: &Test, form: FormId) -> Outcome {
        let [possible, certain] = self.rows[test.number * self.row_length + form.index() / 64]
            .map(|bits| bits >> (form.index() % 64) & 1 == 1);
        match (possible, certain) {
            (false, _) => Outcome::Fails,
            (_, false) => Outcome::Depends,
            _ => Outcome::Passes,
        }
    }

    /// The forms that do not fail test number `test`.
    #[inline]
    pub fn possible(&self, test: usize) -> impl Iterator<Item = FormId> {
        let row = self.rows[test * self.row_length..][..self.row_length]
            .iter()
            .enumerate();
        row.flat_map(|(word, &[bits, _])| {
            set_bits(bits).map(move |bit| FormId::new(64 * word + bit))
        })
    }
}

/// Evaluates every test for `form`, and returns where in `bits` it has added the outcomes.
#[cold]
fn evaluate(library: &Library, form: &FormFacts, bits: &mut Vec<[u64; 2]>) -> usize {
    let (mut all, place) = (vec![Outcome::Fails; library.tests], bits.len());
    let programs = library.entries.iter().flat_map(|entry| &entry.programs);
    programs
        .flat_map(Program::tests)
        .for_each(|test| _ = test.on_form(form, &mut all));
    let pack = |outcomes: &[Outcome], least| {
        outcomes
            .iter()
            .rev()
            .fold(0, |bits, &it| bits << 1 | u64::from(it >= least))
    };
    bits.extend(
        all.chunks(64)
            .map(|it| [pack(it, Outcome::Depends), pack(it, Outcome::Passes)]),
    );
    place
}

/// Mirrors two squares of 64 by 64 bits in their diagonal, by swapping ever smaller quarters.
#[inline]
fn transpose(squares: &mut [[u64; 2]; 64]) {
    let mut mask = u64::MAX;
    for size in [32, 16, 8, 4, 2, 1] {
        mask ^= mask << size;
        for pair in squares.chunks_exact_mut(2 * size) {
            let (upper, lower) = pair.split_at_mut(size);
            for (a, b) in upper
                .as_flattened_mut()
                .iter_mut()
                .zip(lower.as_flattened_mut())
            {
                let differing = (*a >> size ^ *b) & mask;
                (*a, *b) = (*a ^ differing << size, *b ^ differing);
            }
        }
    }
}

impl Test {
    /// Its outcome for `form`. That and the outcomes of the tests inside it are noted in `all`.
    fn on_form(&self, form: &FormFacts, all: &mut [Outcome]) -> Outcome {
        let is_idle = matches!(form.class, Class::Nop | Class::Undecoded);
        let is_taken = match &self.opcodes {
            Some(opcodes) if !opcodes.contains(form) => false,
            _ if self.never_runs => is_idle,
            Some(_) if form.opcode == sym::NOP => true,
            _ => !is_idle,
        };
        if is_taken {
            let outcomes = self.checks.iter().map(|check| check.on_form(form, all));
            all[self.number] = outcomes.min().unwrap_or(Outcome::Passes);
        }
        all[self.number]
    }
}

impl Check {
    /// Whether it holds for `form`, if it asks nothing else.
    #[inline]
    pub fn by_form(&self, form: &FormFacts) -> Option<bool> {
        let (holds, wanted) = match *self {
            Self::Modifier(ref any, wanted) => (any.iter().any(|&it| form.has(it)), wanted),
            Self::Bytes(ref widths) => (
                form.class
                    .access()
                    .is_some_and(|it| widths.contains(&it.bytes)),
                true,
            ),
            Self::Fact(Fact::Guarded, wanted) => (form.is_guarded(), wanted),
            Self::Fact(Fact::NeverRuns, wanted) => (form.guarding == Guarding::Never, wanted),
            Self::Fact(Fact::Loads, wanted) => {
                let direction = form.class.access().map(|access| access.direction);
                (
                    direction == Some(Direction::Load)
                        || form.class == Class::Bulk(Direction::Load),
                    wanted,
                )
            }
            _ => return None,
        };
        Some(holds == wanted)
    }

    fn on_form(&self, form: &FormFacts, all: &mut [Outcome]) -> Outcome {
        match (self.by_form(form), self) {
            (Some(true), _) => Outcome::Passes,
            (Some(false), _) => Outcome::Fails,
            (_, Self::Operands(tests))
                if tests.iter().any(|it| it.operands(form) == OperandSet(0)) =>
            {
                Outcome::Fails
            }
            (_, Self::Any(choices)) => {
                // The first choice that holds is taken, with its captures.
                let outcomes = choices.iter().map(|it| it.on_form(form, all));
                outcomes
                    .reduce(|first, next| if first == Outcome::Fails { next } else { first })
                    .unwrap_or(Outcome::Fails)
            }
            (_, Self::Not(test)) => match test.on_form(form, all) {
                Outcome::Fails => Outcome::Passes,
                Outcome::Depends => Outcome::Depends,
                Outcome::Passes => Outcome::Fails,
            },
            _ => Outcome::Depends,
        }
    }
}

impl OperandTest {
    /// The operands of `form` that have the place, the name and the signs that it asks for.
    #[inline(always)]
    pub fn operands(&self, form: &FormFacts) -> OperandSet {
        let mut open = self.places.operands(form);
        for &(fact, wanted) in &self.facts {
            let have = match fact {
                OperandFact::Negated => form.negated,
                OperandFact::Absolute => form.absolute,
                _ => continue,
            };
            open = open & if wanted { have } else { !have };
        }
        if self.names.is_empty() {
            return open;
        }
        let named = open
            .iter()
            .filter(|&index| self.names.contains(&form.operands()[index].name));
        named.fold(OperandSet(0), |all, index| all | OperandSet::only(index))
    }
}
