//! The decoded instructions of a section, and the registers that they name.
//!
//! An [`Instruction`] fills five cache lines, and a kernel's would not stay in the cache. So a
//! section holds each word and its form, and reads from the word only what is asked for.

mod decoder;
mod regset;

use std::{
    hash::{Hash, Hasher},
    sync::{Arc, OnceLock},
};

pub(super) use decoder::RegisterField;
use index_vec::IndexVec;
pub use regset::{RegId, RegMap, RegSet, STACK_POINTER};

use self::decoder::DecodedForm;
use super::{FormId, IdSet, Ids, InstId, Lists, values::Recipe};
use crate::{
    cubin::{Code, Kernel},
    isa::{
        Class, Control, FormFacts, Guarding, Instruction, Isa, Kind, Operand, OperandSet,
        Operation, Symbol, Template, words,
    },
    offset::Offset,
};

/// A kernel's instructions.
pub struct Section {
    words: IndexVec<InstId, u128>,
    /// False if the words were assembled from a dump that shows only text, and no control fields.
    has_words: bool,
    has_controls: bool,
    form_ids: IndexVec<InstId, FormId>,
    forms: IndexVec<FormId, Arc<DecodedForm>>,
    instances: OnceLock<Lists<FormId, InstId>>,
}

impl Section {
    /// Decodes `code`. Without a table, and where it declines, the class is [`Class::Undecoded`].
    pub fn of(isa: Option<&Isa>, kernel: &Kernel<'_>) -> Self {
        Self::decode(isa, &kernel.code, &kernel.metadata.controls)
    }

    /// The same for bare code. `controls` are for text, if it has any.
    pub fn decode(isa: Option<&Isa>, code: &Code<'_>, controls: &[Control]) -> Self {
        let words: IndexVec<InstId, u128> = match code {
            Code::Words(bytes) => Vec::from_iter(words(bytes)).into(),
            Code::Text(lines) => {
                let assemble = |(at, line): (usize, &String)| {
                    let word = isa.and_then(|isa| isa.word_of_text(line, Offset::of_index(at)));
                    let word = word.map(|word| match controls.get(at) {
                        Some(control) => word & !Control::MASK | control.bits(),
                        None => word,
                    });
                    word.unwrap_or(decoder::ILLEGAL_WORD)
                };
                lines.iter().enumerate().map(assemble).collect()
            }
        };
        let has_words = isa.is_some() && matches!(code, Code::Words(_));
        let (form_ids, forms) = decoder::forms_of(isa, &words);
        Self {
            words,
            has_words,
            has_controls: has_words || isa.is_some() && !controls.is_empty(),
            form_ids,
            forms,
            instances: OnceLock::new(),
        }
    }

    /// The number of instructions.
    #[inline]
    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// Every instruction, padding included.
    pub fn ids(&self) -> Ids<InstId> {
        Ids::below(self.len())
    }

    /// Each form that an instruction has, in the order of their first instructions.
    pub fn forms(&self) -> impl ExactSizeIterator<Item = (FormId, &FormFacts)> {
        (self.forms.iter_enumerated()).map(|(id, form)| (id, &form.template.facts))
    }

    /// The form with this id.
    pub fn facts(&self, id: FormId) -> &FormFacts {
        &self.forms[id].template.facts
    }

    /// A number for the form that no other form of the process has, but that other sections
    /// mostly share. What is worked out for a form can be kept under it.
    pub fn form_serial(&self, id: FormId) -> u64 {
        self.forms[id].serial
    }

    /// The instructions that have the form, ascending.
    #[inline]
    pub fn instances(&self, id: FormId) -> &[InstId] {
        let group = || {
            let pairs = self.form_ids.iter().copied().zip(self.ids());
            Lists::group(self.forms.len(), pairs)
        };
        self.instances.get_or_init(group).get(id)
    }

    /// The instructions whose form is `wanted`.
    pub fn select(&self, wanted: impl Fn(&FormFacts) -> bool) -> IdSet<InstId> {
        self.select_ids(|id| wanted(self.facts(id)))
    }

    /// The same, where the form's id decides.
    #[inline]
    pub fn select_ids(&self, wanted: impl Fn(FormId) -> bool) -> IdSet<InstId> {
        let mut set = IdSet::new(self.len());
        for id in self.forms.indices().filter(|&id| wanted(id)) {
            set.extend(self.instances(id).iter().copied());
        }
        set
    }

    /// Whether some instruction has a form that is `wanted`.
    pub fn has(&self, wanted: impl Fn(&FormFacts) -> bool) -> bool {
        self.forms().any(|(_, form)| wanted(form))
    }

    /// Whether some instruction is an MMA.
    pub fn has_mma(&self) -> bool {
        self.has(|form| matches!(form.class, Class::Mma(_)))
    }

    /// Whether some instruction reads the special register with this name.
    pub fn reads_special(&self, name: Symbol) -> bool {
        self.has(|form| form.sources().iter().any(|it| it.name == name))
    }

    /// The instruction's form.
    #[inline]
    pub fn form_id(&self, at: InstId) -> FormId {
        self.form_ids[at]
    }

    #[inline]
    fn decoded(&self, at: InstId) -> &DecodedForm {
        &self.forms[self.form_ids[at]]
    }

    /// The kind of its guard, the fields of the registers that it reads and writes, and its word.
    #[inline]
    pub(super) fn register_fields(
        &self,
        at: InstId,
    ) -> (Guarding, &[RegisterField], &[RegisterField], &u128) {
        let form = self.decoded(at);
        let (reads, writes) = form.fields.split_at(form.reads.into());
        (form.guarding, reads, writes, &self.words[at])
    }

    /// How the instructions of a form make their result, if that is an [`Expression`](super::Expression).
    #[inline]
    pub(super) fn recipe(&self, id: FormId) -> Option<&Recipe> {
        self.forms[id].recipe.as_ref()
    }

    /// Adds to `set` the instructions whose wait mask is not empty.
    pub(super) fn add_waiting(&self, set: &mut IdSet<InstId>) {
        set.add_where(&self.words.raw, |&word| word & Control::WAIT != 0);
    }

    /// All that is known of the instruction without its numbers.
    #[inline]
    pub fn form(&self, at: InstId) -> &FormFacts {
        &self.decoded(at).template.facts
    }

    /// The kind of work that the instruction does.
    #[inline]
    pub fn class(&self, at: InstId) -> Class {
        self.form(at).class
    }

    /// Its opcode.
    #[inline]
    pub fn opcode(&self, at: InstId) -> Symbol {
        self.form(at).opcode
    }

    /// What its opcode does.
    #[inline]
    pub fn operation(&self, at: InstId) -> Operation {
        self.form(at).operation
    }

    /// Its machine word, unless it was read from text alone.
    #[inline]
    pub fn word(&self, at: InstId) -> Option<u128> {
        self.has_words.then(|| self.words[at])
    }

    /// Its scheduling fields, unless it was read from text alone.
    #[inline]
    pub fn control(&self, at: InstId) -> Option<Control> {
        self.has_controls.then(|| Control::of(self.words[at]))
    }

    /// Its operand number `index`; the results come first.
    #[inline]
    pub fn operand(&self, at: InstId, index: usize) -> Option<Operand> {
        (self.decoded(at).template).operand(index, self.words[at], at.offset())
    }

    /// Its template and its word, so that a listing looks them up once for all operands.
    #[inline]
    pub fn template(&self, at: InstId) -> (&Template, u128) {
        (&self.decoded(at).template, self.words[at])
    }

    /// The immediate of its operand number `index`, as it is printed; for a float, its bits.
    #[inline]
    pub fn number(&self, at: InstId, index: usize) -> i64 {
        (self.decoded(at).template).number(index, self.words[at], at.offset())
    }

    /// Whether its operand number `index` is marked `.reuse`.
    pub fn is_reused(&self, at: InstId, index: usize) -> bool {
        let (template, word) = self.template(at);
        template.reused(word).meets(OperandSet::only(index))
            || self.operand(at, index).is_some_and(|it| it.reused())
    }

    /// Its source number `index`.
    #[inline]
    pub fn source(&self, at: InstId, index: usize) -> Option<Operand> {
        self.operand(at, self.form(at).result_count + index)
    }

    /// Its first operand of this kind.
    pub fn operand_of_kind(&self, at: InstId, kind: Kind) -> Option<Operand> {
        let mut operands = self.form(at).operands().iter();
        self.operand(at, operands.position(|operand| operand.kind == kind)?)
    }

    /// Its first integer immediate.
    pub fn immediate(&self, at: InstId) -> Option<i64> {
        Some(self.operand_of_kind(at, Kind::Int)?.number)
    }

    /// The instruction that its relative branch or call leads to, if the section has one there.
    pub fn target(&self, at: InstId) -> Option<InstId> {
        let bytes = self.operand_of_kind(at, Kind::Target)?.number;
        self.starting_at(Offset(bytes.try_into().ok()?))
    }

    /// The instruction that starts at `offset`, if one does.
    pub fn starting_at(&self, offset: Offset) -> Option<InstId> {
        Some(InstId::of(offset)).filter(|&at| at.offset() == offset && at < self.len())
    }

    /// The whole instruction.
    #[inline]
    pub fn instruction(&self, at: InstId) -> Instruction {
        (self.decoded(at).template).instruction(self.words[at], at.offset(), self.has_words)
    }

    /// Hashes all of it, but for whether each MMA and conversion takes FP16 or BF16. Sections that
    /// hash alike number their forms alike.
    pub fn hash_without_formats(&self, state: &mut impl Hasher) {
        const CHUNK: usize = 256;
        let bits: IndexVec<FormId, u128> =
            self.forms.iter().map(|it| it.template.bf16_bit).collect();
        let mut as_fp16 = [0; CHUNK];
        for (words, forms) in self
            .words
            .raw
            .chunks(CHUNK)
            .zip(self.form_ids.raw.chunks(CHUNK))
        {
            for ((out, word), &form) in as_fp16.iter_mut().zip(words).zip(forms) {
                *out = word ^ bits[form];
            }
            as_fp16[..words.len()].hash(state);
        }
        let forms = Vec::from_iter(self.form_ids.iter().map(|it| it.raw()));
        (forms, self.has_words, self.has_controls).hash(state);
    }

    /// Each whole instruction.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Instruction> + ExactSizeIterator + Clone {
        self.ids().map(|at| self.instruction(at))
    }
}
