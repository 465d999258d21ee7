//! A kernel's instructions as `cuobjdump -sass` lists them.

use std::{
    fmt::{self, Write},
    io,
};

use rayon::prelude::*;

use crate::{
    ir::{Ids, InstId, Section, ids},
    isa::{Instruction, Operand},
    offset::Offset,
    report::escape,
    target::Target,
};

/// Where an instruction's text starts, after its guard.
const TEXT_COLUMN: usize = 35;
/// Where the hex words start, unless an instruction is longer.
const WORDS_COLUMN: usize = 96;
/// A thread lists this many instructions at a time, which makes 250 KB of text.
const PIECE: usize = 1024;
/// The pieces that each thread lists before they are written.
const PIECES_PER_THREAD: usize = 8;

/// Writes what stands above the functions of a module.
pub fn write_module_header(out: &mut String, target: Target) -> fmt::Result {
    writeln!(out, "\n\tcode for {target}")
}

/// The hexadecimal digits of `value`, all at once.
#[inline]
fn hex_digits(value: u32) -> [u8; 8] {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let mut nibbles = u64::from(value);
    nibbles = (nibbles | nibbles << 16) & 0x0000_ffff_0000_ffff;
    nibbles = (nibbles | nibbles << 8) & 0x00ff_00ff_00ff_00ff;
    nibbles = (nibbles | nibbles << 4) & (15 * ONES);
    let letters = (nibbles + 6 * ONES) >> 4 & ONES;
    (nibbles + u64::from(b'0') * ONES + letters * u64::from(b'a' - b'0' - 10)).to_be_bytes()
}

/// The text of one instruction, written over spaces. It comes in pieces of a few bytes, for which
/// a `String` would call `memcpy`. One that does not fit is an error; no real one comes near.
struct Text {
    bytes: [u8; Self::CAPACITY],
    len: usize,
}

impl Text {
    const CAPACITY: usize = 2048;

    #[inline]
    fn push(&mut self, bytes: &[u8]) {
        let mut len = self.len;
        for &byte in bytes {
            self.bytes[len % Self::CAPACITY] = byte;
            len += 1;
        }
        self.len = len;
    }

    /// Adds the lines of `instruction` to `out`.
    fn list(&mut self, instruction: &Instruction, at: Offset, out: &mut Vec<u8>) -> fmt::Result {
        self.bytes[..WORDS_COLUMN].fill(b' ');
        self.len = 8;
        self.push(b"/*");
        self.push(&hex_digits(at.0)[(at.0 | 0x1000).leading_zeros() as usize / 4..]);
        self.push(b"*/");
        self.len = TEXT_COLUMN - instruction.guard_width();
        instruction.write_guard(self)?;
        instruction.write_body(self, Operand::write)?;
        self.push(b" ;");
        let line = self.bytes.get(..self.len).ok_or(fmt::Error)?;
        let Some(word) = instruction.word() else {
            out.extend(line.iter().chain(b"\n"));
            return Ok(());
        };
        match line.len() {
            ..WORDS_COLUMN => out.extend(&self.bytes[..WORDS_COLUMN]),
            _ => out.extend(line),
        }
        let half = |out: &mut Vec<u8>, half: u64| {
            out.extend(b" /* 0x");
            out.extend(&hex_digits((half >> 32) as u32));
            out.extend(&hex_digits(half as u32));
            out.extend(b" */\n");
        };
        half(out, word as u64);
        out.extend(&[b' '; WORDS_COLUMN]);
        half(out, (word >> 64) as u64);
        Ok(())
    }
}

impl Write for Text {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text.as_bytes());
        Ok(())
    }

    #[inline]
    fn write_char(&mut self, ascii: char) -> fmt::Result {
        self.push(&[u8::try_from(ascii).map_err(|_| fmt::Error)?]);
        Ok(())
    }
}

/// A decoded function.
pub struct Function {
    /// Its symbol.
    pub name: String,
    /// Its instructions.
    pub code: Section,
}

impl Function {
    /// Its instructions in pieces. An empty function has one too.
    fn pieces(&self) -> impl Iterator<Item = (&Self, Ids<InstId>)> {
        let (all, piece) = (self.code.len(), |it| ids(it..it + PIECE));
        let pieces = (0..all.max(1)).step_by(PIECE).map(InstId::new).map(piece);
        pieces.map(move |it| (self, ids(it.start..it.end.min(InstId::new(all)))))
    }

    /// Puts the lines of `piece` into `out`.
    fn list(&self, piece: Ids<InstId>, out: &mut Vec<u8>) -> fmt::Result {
        out.clear();
        if piece.start == 0 {
            out.extend(format!("\n\t\tFunction : {}\n", escape::plain(&self.name)).bytes());
        }
        let mut text = Text {
            bytes: [b' '; Text::CAPACITY],
            len: 0,
        };
        for at in piece.clone() {
            text.list(&self.code.instruction(at), at.offset(), out)?;
        }
        if piece.end == self.code.len() {
            out.extend(b"\t\t..........\n\n");
        }
        Ok(())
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
            (batch.par_iter().zip(&mut self.0))
                .try_for_each(|((function, piece), text)| function.list(piece.clone(), text))
                .map_err(io::Error::other)?;
            (self.0[..batch.len()].iter()).try_for_each(|text| out.write_all(text))?;
        }
        Ok(())
    }
}
