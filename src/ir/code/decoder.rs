//! Finds the form of each word. A thread keeps the forms that it has met for its next kernel.

use std::{
    cell::RefCell,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use index_vec::{IndexSlice, IndexVec};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::RegId;
use crate::{
    ir::{FormId, InstId, values::Recipe},
    isa::{Guarding, Instruction, Isa, RegisterBits, Span, Template, TemplateKey},
};

/// A word that no table decodes: its control fields contradict each other.
pub const ILLEGAL_WORD: u128 = u128::MAX;
/// A thread that has met more forms forgets them before its next kernel. Each takes about 1 KB.
const MOST_FORMS: usize = 1 << 14;

/// Where a word holds one register that its instruction reads or writes.
#[derive(Clone, Copy)]
pub struct RegisterField {
    bits: RegisterBits,
    /// The register if those bits are all clear.
    first: u16,
}

impl RegisterField {
    /// The register in `word`.
    #[inline(always)]
    pub fn read(self, word: &u128) -> RegId {
        RegId::wrapping(self.first + u16::from(self.bits.read(*word)))
    }
}

/// A form, and how to read the numbers of its instructions.
#[repr(C)]
pub struct DecodedForm {
    pub serial: u64,
    /// What it reads and then what it writes, wide operands spelled out. Under `@!PT` there are none.
    pub fields: SmallVec<[RegisterField; 8]>,
    pub reads: u16,
    pub guarding: Guarding,
    pub recipe: Option<Recipe>,
    pub template: Template,
}

impl DecodedForm {
    fn new(template: Template) -> Arc<Self> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let runs = template.facts.guarding != Guarding::Never;
        let spell_out = |(span, bits): (Span, RegisterBits)| {
            let regs = span.regs().filter(move |_| runs);
            regs.map(move |reg| RegisterField {
                bits,
                first: RegId::of(reg).raw(),
            })
        };
        let mut fields: SmallVec<_> = template.reads().flat_map(spell_out).collect();
        let reads = fields.len() as u16;
        fields.extend(template.writes().flat_map(spell_out));
        Arc::new(Self {
            serial: MADE.fetch_add(1, Ordering::Relaxed),
            fields,
            reads,
            guarding: template.facts.guarding,
            recipe: Recipe::of(&template.facts),
            template,
        })
    }
}

/// A form that the thread has met.
struct Known {
    form: Arc<DecodedForm>,
    /// Spares most words a look at `form`.
    has_wide_operand: bool,
    /// The number of the last section that had it, and its id there.
    last_use: (u32, FormId),
}

impl Known {
    #[cold]
    fn new(isa: &Isa, word: u128) -> Option<Self> {
        let form = DecodedForm::new(isa.template(word)?);
        Some(Self {
            has_wide_operand: form.template.has_wide_operand(),
            form,
            last_use: Default::default(),
        })
    }

    /// Its id among the `forms` of this `section`, unless `word` does not fit it.
    #[inline(always)]
    fn id(&mut self, word: u128, section: u32, forms: &mut Forms) -> Option<FormId> {
        (!self.has_wide_operand || self.form.template.fits(word)).then(|| {
            if self.last_use.0 != section {
                self.last_use = (section, forms.push(self.form.clone()));
            }
            self.last_use.1
        })
    }
}

#[derive(Default)]
struct Decoder {
    known: FxHashMap<TemplateKey, Known>,
    /// How many sections it has started on.
    sections: u32,
}

type Forms = IndexVec<FormId, Arc<DecodedForm>>;

/// The form of each word, and those forms. They are numbered as they come, each once.
pub fn forms_of(
    isa: Option<&Isa>,
    words: &IndexSlice<InstId, [u128]>,
) -> (IndexVec<InstId, FormId>, Forms) {
    thread_local!(static DECODER: RefCell<Decoder> = RefCell::default());
    DECODER.with_borrow_mut(|decoder| {
        if decoder.known.len() > MOST_FORMS || decoder.sections == u32::MAX {
            *decoder = Decoder::default();
        }
        decoder.sections += 1;
        let (mut forms, mut undecoded) = (Forms::with_capacity(512), None);
        let only = |instruction| DecodedForm::new(Template::only(instruction));
        let ids = words.iter_enumerated().map(|(at, &word)| {
            let usual = isa.and_then(|isa| decoder.find(isa, word, &mut forms));
            usual.unwrap_or_else(|| match isa.map(|isa| isa.decode(word, at.offset())) {
                Some(odd) if odd.is_decoded() => forms.push(only(odd)),
                _ => {
                    *undecoded.get_or_insert_with(|| forms.push(only(Instruction::undecoded(None))))
                }
            })
        });
        (Vec::from_iter(ids).into(), forms)
    })
}

impl Decoder {
    /// The form of `word`, which is added to `forms` if it is new there.
    #[inline(always)]
    fn find(&mut self, isa: &Isa, word: u128, forms: &mut Forms) -> Option<FormId> {
        let key = isa.template_key(word)?;
        let section = self.sections;
        match self.known.get_mut(&key) {
            Some(known) => known.id(word, section, forms),
            None => {
                (self.known.entry(key).or_insert(Known::new(isa, word)?)).id(word, section, forms)
            }
        }
    }
}
