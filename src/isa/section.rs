//! The decoded instructions of a text section.
//!
//! An [`Instruction`] fills five cache lines, and a kernel's would not stay in the cache. So a
//! section holds only each word's [precedent](super::precedent), and builds what is asked for.

use std::{cell::OnceCell, ops::Index};

use super::{
    Control, Guard, Instruction, Isa, Operand, Span,
    precedent::{Precedent, Precedents},
};
use crate::{
    cubin::Code,
    offset::{Offset, WORD_BYTES},
};

/// A kernel's instructions. Indexing builds one and keeps it, which suits a few; a pass over many
/// asks [`view`](Self::view) or [`like`](Self::like).
pub struct Section<'a> {
    /// It takes the precedents back.
    isa: Option<&'a Isa>,
    precedents: Precedents,
    /// Empty unless the instructions were decoded from words.
    words: &'a [[u8; WORD_BYTES]],
    /// The index of each instruction's precedent.
    repeats: Vec<u32>,
    built: Vec<OnceCell<Box<Instruction>>>,
}

/// One instruction of a section, of which parts can be had without building it.
#[derive(Clone, Copy)]
pub struct View<'a> {
    precedent: &'a Precedent,
    word: u128,
    at: Offset,
}

impl<'a> Section<'a> {
    /// Decodes `code`. Without a table, and where it declines, that gives
    /// [`Instruction::undecoded`].
    pub fn new(isa: Option<&'a Isa>, code: &'a Code<'_>) -> Self {
        let mut precedents = isa.map(Isa::take_precedents).unwrap_or_default();
        let mut repeats = Vec::with_capacity(code.len());
        let mut words = &[][..];
        let undecoded = Instruction::undecoded(None);
        match (isa, code) {
            (Some(isa), Code::Words(bytes)) => {
                words = bytes.as_chunks().0;
                repeats.extend(words.iter().enumerate().map(|(index, &word)| {
                    let word = u128::from_le_bytes(word);
                    precedents.find(isa, word).unwrap_or_else(|| {
                        precedents.add(Precedent::only(isa.decode(word, Offset::of_index(index))))
                    })
                }));
            }
            (Some(isa), Code::Text(lines)) => {
                repeats.extend(lines.iter().enumerate().map(|(index, line)| {
                    let instruction = isa.decode_text(line, Offset::of_index(index));
                    precedents.add(Precedent::only(instruction.unwrap_or(undecoded)))
                }));
            }
            (None, _) => repeats.resize(code.len(), precedents.add(Precedent::only(undecoded))),
        }
        Self {
            isa,
            precedents,
            words,
            built: repeats.iter().map(|_| OnceCell::new()).collect(),
            repeats,
        }
    }

    /// A section of just these instructions.
    #[cfg(test)]
    pub fn of(code: &[Instruction]) -> Self {
        let mut precedents = Precedents::default();
        let repeats = code.iter().map(|&it| precedents.add(Precedent::only(it)));
        Self {
            isa: None,
            repeats: repeats.collect(),
            precedents,
            words: &[],
            built: code.iter().map(|_| OnceCell::new()).collect(),
        }
    }

    /// The number of instructions.
    #[inline]
    pub fn len(&self) -> usize {
        self.repeats.len()
    }

    /// The instruction with index `at`.
    #[inline(always)]
    pub fn view(&self, at: usize) -> View<'_> {
        View {
            precedent: &self.precedents.all[self.repeats[at] as usize],
            word: (self.words.get(at)).map_or(0, |&word| u128::from_le_bytes(word)),
            at: Offset::of_index(at),
        }
    }

    /// See [`View::like`].
    #[inline(always)]
    pub fn like(&self, at: usize) -> &Instruction {
        &self.precedents.all[self.repeats[at] as usize].like
    }

    /// A number below [`likenesses`](Self::likenesses) that instructions share only if
    /// [`like`](Self::like) gives the same for them.
    #[inline(always)]
    pub fn likeness(&self, at: usize) -> usize {
        self.repeats[at] as usize
    }

    /// See [`likeness`](Self::likeness).
    pub fn likenesses(&self) -> usize {
        self.precedents.all.len()
    }

    /// The scheduling fields of an instruction, unless it was read from text alone.
    #[inline]
    pub fn control(&self, at: usize) -> Option<Control> {
        (self.words.get(at)).map(|&word| Control::of(u128::from_le_bytes(word)))
    }

    /// Each instruction, built afresh.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Instruction> + ExactSizeIterator + Clone {
        (0..self.len()).map(|at| self.view(at).build())
    }
}

impl Index<usize> for Section<'_> {
    type Output = Instruction;

    fn index(&self, at: usize) -> &Instruction {
        self.built[at].get_or_init(|| Box::new(self.view(at).build()))
    }
}

impl Drop for Section<'_> {
    fn drop(&mut self) {
        if let Some(isa) = self.isa {
            isa.return_precedents(std::mem::take(&mut self.precedents));
        }
    }
}

impl<'a> View<'a> {
    /// An instruction that is the same but for its numbers: its immediates, offsets, targets and
    /// control fields, and which registers it names. A constant register is the same.
    #[inline(always)]
    pub fn like(self) -> &'a Instruction {
        &self.precedent.like
    }

    /// See [`Instruction::guard`].
    #[inline(always)]
    pub fn guard(self) -> Guard {
        self.precedent.guard(self.word)
    }

    /// See [`Instruction::reads`].
    #[inline(always)]
    pub fn reads(self) -> impl Iterator<Item = Span> + Clone {
        self.precedent.reads(self.word)
    }

    /// See [`Instruction::writes`].
    #[inline(always)]
    pub fn writes(self) -> impl Iterator<Item = Span> + Clone {
        self.precedent.writes(self.word)
    }

    /// Number `index` of [`Instruction::operands`].
    #[inline]
    pub fn operand(self, index: usize) -> Option<Operand> {
        self.precedent.operand(index, self.word, self.at)
    }

    /// Number `index` of [`Instruction::sources`].
    #[inline]
    pub fn source(self, index: usize) -> Option<Operand> {
        self.operand(self.like().results().len() + index)
    }

    /// The whole instruction.
    #[inline]
    pub fn build(self) -> Instruction {
        self.precedent.repeat(self.word, self.at)
    }
}
