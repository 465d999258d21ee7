//! The instruction set of one target: decoding and encoding with its forms.

pub mod bits;
pub(super) mod encode;
pub mod field;
pub mod file;
pub mod form;
pub mod lookup;
pub mod notation;
pub(super) mod registry;
pub(super) mod template;
mod variation;

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicU32, Ordering},
};

use rustc_hash::FxHashMap;

use self::{
    bits::{KEYS, blend, key_of},
    encode::EncodeError,
    file::{Provenance, TableFile},
    form::{Form, Place},
    variation::Variation,
};
use super::{Control, Instruction, Operand, Symbol, parse::ParseError, spelling};
use crate::offset::{Offset, WORD_BYTES};

/// Why a text gave no word.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AssembleError {
    /// It is not an instruction.
    #[error(transparent)]
    Parse(#[from] ParseError),
    /// The target has no word for it.
    #[error(transparent)]
    Encode(#[from] EncodeError),
}

/// What a table holds for one opcode key.
pub(in crate::isa) struct Key {
    /// The most used come first.
    pub forms: Vec<Form>,
    pub variation: Variation,
}

/// The instruction set of one target.
pub struct Isa {
    /// Its own file, then the one that it builds on, and so on.
    files: Vec<Arc<TableFile>>,
    /// By key, each read on first use.
    keys: Box<[OnceLock<Box<Key>>]>,
    keys_by_opcode: OnceLock<FxHashMap<Box<str>, Vec<usize>>>,
    /// No other table of the process has this number.
    serial: u32,
}

/// The words in a text section.
pub fn words(bytes: &[u8]) -> impl ExactSizeIterator<Item = u128> {
    bytes
        .as_chunks::<WORD_BYTES>()
        .0
        .iter()
        .map(|&word| u128::from_le_bytes(word))
}

/// `word` as the forms see it: without the reuse bits if they are not in force.
#[inline]
pub fn visible(word: u128) -> u128 {
    word & !(Control::REUSE * u128::from(Control::of(word).yields))
}

impl Isa {
    pub(in crate::isa) fn new(files: Vec<Arc<TableFile>>) -> Self {
        static LOADED: AtomicU32 = AtomicU32::new(1);
        Self {
            files,
            keys: (0..KEYS).map(|_| OnceLock::new()).collect(),
            keys_by_opcode: OnceLock::new(),
            serial: LOADED.fetch_add(1, Ordering::Relaxed),
        }
    }

    pub(in crate::isa) fn files(&self) -> &[Arc<TableFile>] {
        &self.files
    }

    /// Where the table came from.
    pub fn provenance(&self) -> &Provenance {
        &self.files[0].provenance
    }

    #[inline]
    pub(in crate::isa) fn key(&self, key: usize) -> &Key {
        self.keys[key].get_or_init(|| {
            let forms = self.files.iter().find_map(|file| file.forms(key));
            let forms = forms.unwrap_or_default();
            let variation = Variation::of_all(&forms);
            Box::new(Key { forms, variation })
        })
    }

    /// The forms of an opcode key, the most used first.
    pub fn forms(&self, key: usize) -> &[Form] {
        &self.key(key).forms
    }

    /// The instruction in `word`, which stands at `at`; [`Instruction::undecoded`] if the table
    /// declines it.
    pub fn decode(&self, word: u128, at: Offset) -> Instruction {
        let (forms, seen) = (self.forms(key_of(word)), visible(word));
        let mut instruction = (forms.iter().find_map(|form| form.decode(seen, at)))
            // With reuse bits that are not in force, nvdisasm drops some spellings and keeps others.
            .filter(|it| Control::is_legal(word) && (seen == word || spelling::of(it).is_none()))
            .unwrap_or(Instruction::undecoded(None));
        instruction.set_word(Some(word));
        instruction
    }

    /// A word for a line of a dump, which names no register that the text does not show.
    pub fn word_of_text(&self, text: &str, at: Offset) -> Option<u128> {
        let word = self.assemble(text, at).ok()?;
        Some(word | self.hidden_registers(word))
    }

    fn forms_of(&self, opcode: &str) -> impl Iterator<Item = &Form> {
        let index = self.keys_by_opcode.get_or_init(|| {
            let opcodes = self.files[0].opcodes();
            opcodes
                .map(|(name, keys)| (name.into(), keys.collect()))
                .collect()
        });
        let forms = index
            .get(opcode)
            .into_iter()
            .flatten()
            .flat_map(|&key| self.forms(key));
        forms.filter(move |form| form.template.opcode.as_str() == opcode)
    }

    /// A word that prints as `text` does at `at`, with control fields that wait for nothing.
    pub fn assemble(&self, text: &str, at: Offset) -> Result<u128, AssembleError> {
        // Only tables may add names, so that no listing can use them up. The forms that could
        // match are therefore read first.
        let head = text.split_whitespace().find(|word| !word.starts_with('@'));
        let opcode = head
            .and_then(|head| head.split(['.', ';']).next())
            .unwrap_or("");
        self.forms_of(opcode).last().ok_or(EncodeError::Opcode)?;
        self.encode(&Instruction::parse(text, Symbol::find)?, at)
            .map_err(Into::into)
    }

    /// A word that prints as `parsed` does at `at`, with control fields that wait for nothing.
    pub fn encode(&self, parsed: &Instruction, at: Offset) -> Result<u128, EncodeError> {
        let mut nearest = EncodeError::Opcode;
        for form in self.forms_of(parsed.opcode.as_str()) {
            match form.encode(parsed, at) {
                Ok(word) => return Ok(blend(word, Control::MASK, Control::PLAIN.bits())),
                Err(error) => nearest = nearest.max(error),
            }
        }
        Err(nearest)
    }

    /// `word`, moved from the first offset to the second, with the numbers that `edit` gives its
    /// operands. All other bits stay. `None` if the word has no room for those numbers.
    pub fn edited(
        &self,
        word: u128,
        [from, to]: [Offset; 2],
        edit: impl FnOnce(&mut [Operand]),
    ) -> Option<u128> {
        let mut forms = self.forms(key_of(word)).iter();
        let (form, mut wanted) =
            forms.find_map(|form| Some((form, form.decode(visible(word), from)?)))?;
        edit(&mut wanted.operands[..wanted.operand_count.into()]);
        let edited = form.fields.iter().try_fold(word, |word, field| {
            let operand = &wanted.operands[usize::from(field.operand)];
            let number = operand.part(field.part).wrapping_sub(operand.origin(to));
            match field.read(word) == number {
                true => Some(word),
                false => field.write(number).map(|it| blend(word, it.mask, it.value)),
            }
        })?;
        (self.decode(edited, to).as_parsed() == wanted.as_parsed()).then_some(edited)
    }

    /// The bits of `word` that hold a register which its text does not show.
    pub fn hidden_registers(&self, word: u128) -> u128 {
        let form = self
            .forms(key_of(word))
            .iter()
            .find(|form| form.admits(visible(word)));
        let roles = form.into_iter().flat_map(|form| &form.roles);
        roles.fold(0, |mask, role| match role.place {
            Place::Hidden(low) => mask | 63 << low,
            Place::Operand(..) => mask,
        })
    }

    /// The opcode of a word that may not decode in full, if its opcode key has only one.
    pub fn opcode_of(&self, word: u128) -> Option<Symbol> {
        let mut opcodes = self
            .forms(key_of(word))
            .iter()
            .map(|form| form.template.opcode);
        opcodes
            .next()
            .filter(|&first| opcodes.all(|other| other == first))
    }

    /// Every opcode that the table has, sorted by name. Cheap: no form is read.
    pub fn opcodes(&self) -> Vec<Symbol> {
        self.files[0]
            .opcodes()
            .filter_map(|(name, _)| Symbol::intern(name))
            .collect()
    }

    /// Every modifier that `opcode` can have, sorted by name.
    pub fn modifiers_of(&self, opcode: Symbol) -> Vec<Symbol> {
        let mut all = Vec::new();
        for lookup in self
            .forms_of(opcode.as_str())
            .flat_map(|form| &form.modifiers)
        {
            lookup.values().for_each(|run| all.extend(run.as_slice()));
        }
        all.sort_by_key(|modifier: &Symbol| modifier.as_str());
        all.dedup();
        all
    }
}
