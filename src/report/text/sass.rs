//! A kernel's instructions as `cuobjdump -sass` lists them.

use std::{
    fmt::{self, Write},
    io,
    sync::LazyLock,
};

use index_vec::IndexVec;
use rayon::prelude::*;
use smallvec::SmallVec;

use crate::{
    ir::{FormId, Ids, InstId, Section, ids},
    isa::{File, Instruction, Operand, Reg},
    report::escape,
    target::Target,
};

/// Where an instruction's text starts, after its guard.
const TEXT_COLUMN: usize = 35;
/// Where the hex words start, unless an instruction is longer.
const WORDS_COLUMN: usize = 96;
/// A thread lists this many instructions at a time, which makes 125 KB of text.
const PIECE: usize = 512;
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

/// A short text, padded so that it is copied without a loop.
#[derive(Clone, Copy)]
struct Snippet<const N: usize>([u8; N], u8);

impl<const N: usize> Snippet<N> {
    fn new(text: &str) -> Option<Self> {
        let mut bytes = [b' '; N];
        bytes
            .get_mut(..text.len())?
            .copy_from_slice(text.as_bytes());
        Some(Self(bytes, text.len() as u8))
    }
}

/// The name of each register, by its file and number.
static REGISTERS: LazyLock<[[Option<Snippet<8>>; 256]; File::ALL.len()]> = LazyLock::new(|| {
    let name = |file, number| Snippet::new(&Reg::new(file, number as u8).to_string());
    File::ALL.map(|file| std::array::from_fn(|number| name(file, number)))
});

/// What the instructions of one form print round their operands: before each, and after the last.
struct Outline(SmallVec<[Snippet<32>; 6]>);

impl Outline {
    /// That of the form of `instruction`, if it has one.
    fn of(instruction: &Instruction) -> Option<Self> {
        let (mut text, mut snippets) = (String::with_capacity(32), SmallVec::new());
        let mut cut = |text: &mut String| {
            snippets.push(Snippet::new(text).ok_or(fmt::Error)?);
            text.clear();
            Ok(())
        };
        instruction.is_spelled_by_form().then_some(())?;
        instruction
            .write_body(&mut text, |_, text| cut(text))
            .ok()?;
        cut(&mut text).ok()?;
        Some(Self(snippets))
    }
}

/// The text of one instruction, written over spaces. It comes in pieces of a few bytes, for which
/// a `String` would call `memcpy`. One that does not fit is an error; no real one comes near.
struct Text {
    /// With room for the padding of a last snippet.
    bytes: [u8; Self::CAPACITY + 32],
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

    #[inline]
    fn paste<const N: usize>(&mut self, Snippet(bytes, len): &Snippet<N>) {
        self.bytes[self.len % Self::CAPACITY..][..N].copy_from_slice(bytes);
        self.len += usize::from(*len);
    }

    /// Writes what follows the guard of an instruction that has this outline.
    #[inline]
    fn fill_in(&mut self, Outline(snippets): &Outline, code: &Section, at: InstId) -> fmt::Result {
        let (names, bare) = (&*REGISTERS, code.bare_registers(at));
        let name = |reg: Reg| names[reg.file as usize][usize::from(reg.number)].as_ref();
        self.paste(&snippets[0]);
        for (index, after) in snippets[1..].iter().enumerate() {
            match bare(index).and_then(name) {
                Some(name) => self.paste(name),
                None => (code.printed_operand(at, index).ok_or(fmt::Error)?).write(self)?,
            }
            self.paste(after);
        }
        Ok(())
    }

    /// Adds the lines of the instruction to `out`.
    fn list(&mut self, function: &Function, at: InstId, out: &mut Vec<u8>) -> fmt::Result {
        let (code, offset) = (&function.code, at.offset().0);
        self.bytes[..WORDS_COLUMN].fill(b' ');
        self.len = 8;
        self.push(b"/*");
        self.push(&hex_digits(offset)[(offset | 0x1000).leading_zeros() as usize / 4..]);
        self.push(b"*/");
        self.len = TEXT_COLUMN - code.guard(at).width();
        code.guard(at).write(self)?;
        match &function.outlines[code.form_id(at)] {
            Some(outline) => self.fill_in(outline, code, at)?,
            None => code.instruction(at).write_body(self, Operand::write)?,
        }
        self.push(b" ;");
        let line = self.bytes[..Self::CAPACITY]
            .get(..self.len)
            .ok_or(fmt::Error)?;
        let Some(word) = code.word(at) else {
            out.extend(line.iter().chain(b"\n"));
            return Ok(());
        };
        match line.len() {
            ..WORDS_COLUMN => out.extend(&self.bytes[..WORDS_COLUMN]),
            _ => out.extend(line),
        }
        let half = |out: &mut Vec<u8>, half: u64| {
            let mut text = *b" /* 0x0123456701234567 */\n";
            text[6..14].copy_from_slice(&hex_digits((half >> 32) as u32));
            text[14..22].copy_from_slice(&hex_digits(half as u32));
            out.extend(&text);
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
    name: String,
    code: Section,
    outlines: IndexVec<FormId, Option<Outline>>,
}

impl Function {
    /// The function with this symbol.
    pub fn new(name: &str, code: Section) -> Self {
        let first = |id| code.instruction(code.instances(id)[0]);
        Self {
            name: name.into(),
            outlines: code.forms().map(|it| Outline::of(&first(it.0))).collect(),
            code,
        }
    }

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
            bytes: [b' '; _],
            len: 0,
        };
        for at in piece.clone() {
            text.list(self, at, out)?;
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
