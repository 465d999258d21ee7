//! A kernel's instructions as `cuobjdump -sass` lists them.

mod line;

use std::{
    fmt::{self, Write},
    io,
};

use index_vec::IndexVec;
use rayon::prelude::*;

use self::line::{Outline, ROOM};
use crate::{
    ir::{FormId, Ids, InstId, Section, ids},
    report::escape,
    target::Target,
};

/// A thread lists this many instructions at a time, which makes 125 KB of text.
const PIECE: usize = 512;
/// The pieces that each thread lists before they are written.
const PIECES_PER_THREAD: usize = 8;

/// Writes what stands above the functions of a module.
pub fn write_module_header(out: &mut String, target: Target) -> fmt::Result {
    writeln!(out, "\n\tcode for {target}")
}

/// A decoded function.
pub struct Function {
    name: String,
    code: Section,
    outlines: IndexVec<FormId, Option<Outline>>,
}

impl Function {
    /// The function with this symbol.
    pub fn new(name: &str, code: Section) -> Self {
        let mut outlines = IndexVec::with_capacity(code.forms().len());
        for at in code.ids() {
            if code.form_id(at) == outlines.next_idx() {
                outlines.push(Outline::of(&code.instruction(at)));
            }
        }
        Self {
            name: name.into(),
            outlines,
            code,
        }
    }

    /// Its instructions in pieces. An empty function has one too.
    fn pieces(&self) -> impl Iterator<Item = (&Self, Ids<InstId>)> {
        let (all, piece) = (self.code.len(), |it| ids(it..it + PIECE));
        let pieces = (0..all.max(1)).step_by(PIECE).map(InstId::new).map(piece);
        pieces.map(move |it| (self, ids(it.start..it.end.min(InstId::new(all)))))
    }

    /// Puts the lines of `piece` at the start of `buffer`, and returns their length.
    fn list(&self, piece: Ids<InstId>, buffer: &mut Vec<u8>) -> Result<usize, fmt::Error> {
        let put = |buffer: &mut Vec<u8>, start: usize, text: &str| {
            buffer.resize(buffer.len().max(start + text.len()), 0);
            buffer[start..][..text.len()].copy_from_slice(text.as_bytes());
            start + text.len()
        };
        let mut end = 0;
        if piece.start == 0 {
            end = put(
                buffer,
                end,
                &format!("\n\t\tFunction : {}\n", escape::plain(&self.name)),
            );
        }
        for at in piece.clone() {
            if buffer.len() < end + ROOM {
                buffer.resize(end + ROOM, 0);
            }
            let bytes = buffer[end..].first_chunk_mut().ok_or(fmt::Error)?;
            let outline = self.outlines[self.code.form_id(at)].as_ref();
            end += line::write(bytes, &self.code, at, outline)?;
        }
        if piece.end == self.code.len() {
            end = put(buffer, end, "\t\t..........\n\n");
        }
        Ok(end)
    }
}

/// Lists functions on all threads. The text is 15 times the size of the code, so it is made a few
/// pieces at a time, in buffers that stay in the cache.
pub struct Lister(Vec<Vec<u8>>);

impl Lister {
    /// One with buffers for rayon's threads.
    pub fn new() -> Self {
        Self(vec![
            Vec::new();
            PIECES_PER_THREAD * rayon::current_num_threads()
        ])
    }

    /// Writes the listing of each function.
    pub fn write(&mut self, functions: &[Function], out: &mut impl io::Write) -> io::Result<()> {
        let pieces = Vec::from_iter(functions.iter().flat_map(Function::pieces));
        for batch in pieces.chunks(self.0.len()) {
            let texts = (batch.par_iter().zip(&mut self.0)).map(|((function, piece), buffer)| {
                let end = function.list(piece.clone(), buffer)?;
                Ok(&buffer[..end])
            });
            let texts: Result<Vec<_>, fmt::Error> = texts.collect();
            (texts.map_err(io::Error::other)?.iter()).try_for_each(|text| out.write_all(text))?;
        }
        Ok(())
    }
}
