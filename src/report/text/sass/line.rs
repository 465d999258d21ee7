//! One instruction of a listing: its offset, its text and its word.

use std::{
    fmt::{self, Write},
    sync::LazyLock,
};

use smallvec::SmallVec;

use crate::{
    ir::{InstId, Section},
    isa::{File, Instruction, Operand, OperandSet, Reg, Template},
    offset::Offset,
};

/// Where an instruction's text starts, after its guard.
const TEXT_COLUMN: usize = 35;
/// Where the hex words start, unless an instruction is longer.
const WORDS_COLUMN: usize = 96;
/// The most bytes before them.
const LONGEST: usize = 2048;
/// Enough for that, and for the words on their two lines.
pub const ROOM: usize = LONGEST + 2 * WORDS_COLUMN;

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

/// The text of each register by its file and number: without `.reuse`, and with it.
static REGISTERS: LazyLock<Vec<[Snippet<16>; 2]>> = LazyLock::new(|| {
    let text = |reg: Reg, reused: bool| {
        let mut operand = Operand::of_reg(reg);
        operand.mark_reused(reused);
        Snippet::new(&operand.to_string()).expect("a register's name is short")
    };
    let of_file = |file| (0..=u8::MAX).map(move |number| Reg::new(file, number));
    let regs = File::ALL.into_iter().flat_map(of_file);
    regs.map(|reg| [text(reg, false), text(reg, true)])
        .collect()
});

/// What the instructions of one form print round their operands.
pub struct Outline {
    /// The mnemonic, and the space after it.
    lead: Snippet<32>,
    /// What follows each operand.
    separators: SmallVec<[Snippet<2>; 8]>,
}

impl Outline {
    /// That of the form of `instruction`, if it has one.
    pub fn of(instruction: &Instruction) -> Option<Self> {
        const OPERAND: char = '\0';
        instruction.is_spelled_by_form().then_some(())?;
        let mut text = String::with_capacity(64);
        (instruction.write_body(&mut text, |_, text| text.write_char(OPERAND))).ok()?;
        let mut parts = text.split(OPERAND);
        Some(Self {
            lead: Snippet::new(parts.next()?)?,
            separators: parts.map(Snippet::new).collect::<Option<_>>()?,
        })
    }
}

/// Writes the lines of the instruction, whose form has `outline`, and returns their length.
#[inline]
pub fn write(
    bytes: &mut [u8; ROOM],
    code: &Section,
    at: InstId,
    outline: Option<&Outline>,
) -> Result<usize, fmt::Error> {
    Text { bytes, len: 0 }.list(code, at, outline)
}

/// The lines of one instruction, written over spaces. They come in pieces of a few bytes, for which
/// a `String` would call `memcpy`. One that does not fit is an error; no real one comes near.
struct Text<'a> {
    bytes: &'a mut [u8; ROOM],
    len: usize,
}

impl Text<'_> {
    #[inline]
    fn push(&mut self, bytes: &[u8]) {
        let mut len = self.len;
        for &byte in bytes {
            self.bytes[len % LONGEST] = byte;
            len += 1;
        }
        self.len = len;
    }

    #[inline]
    fn paste<const N: usize>(&mut self, Snippet(bytes, len): &Snippet<N>) {
        self.bytes[self.len % LONGEST..][..N].copy_from_slice(bytes);
        self.len += usize::from(*len);
    }

    /// Lets `write` go on from here. It gets a copy, so that `len` can stay in a register.
    #[inline(always)]
    fn lend(&mut self, write: impl FnOnce(&mut Text<'_>) -> fmt::Result) -> fmt::Result {
        let mut copy = Text {
            bytes: self.bytes,
            len: self.len,
        };
        write(&mut copy)?;
        self.len = copy.len;
        Ok(())
    }

    /// Writes what follows the guard of an instruction that has this outline.
    #[inline]
    fn fill_in(
        &mut self,
        outline: &Outline,
        (template, word): (&Template, u128),
        at: Offset,
    ) -> fmt::Result {
        let (registers, reused) = (REGISTERS.as_slice(), template.reused(word));
        self.paste(&outline.lead);
        for (index, separator) in outline.separators.iter().enumerate() {
            let is_reused = reused.meets(OperandSet::only(index));
            if let Some(Reg { file, number }) = template.plain_register(index, word) {
                let texts = &registers[256 * file as usize + usize::from(number)];
                self.paste(&texts[usize::from(is_reused)]);
            } else if let Some(operand) = &mut template.operand(index, word, at) {
                operand.mark_reused(is_reused);
                self.lend(|text| operand.write(text))?;
            }
            self.paste(separator);
        }
        Ok(())
    }

    #[inline]
    fn list(
        mut self,
        code: &Section,
        at: InstId,
        outline: Option<&Outline>,
    ) -> Result<usize, fmt::Error> {
        let offset = at.offset().0;
        self.bytes[..WORDS_COLUMN].fill(b' ');
        let zeros = (offset | 0x1000).leading_zeros() / 4;
        let digits = u64::from_be_bytes(hex_digits(offset)) << (8 * zeros);
        self.len = 8;
        self.push(b"/*");
        self.paste(&Snippet(digits.to_be_bytes(), 8 - zeros as u8));
        self.push(b"*/  ");
        let (template, word) = code.template(at);
        let guard = template.guard(word);
        self.len = TEXT_COLUMN - guard.width();
        self.lend(|text| guard.write(text))?;
        match outline {
            Some(outline) => self.fill_in(outline, (template, word), at.offset())?,
            None => self.lend(|text| code.instruction(at).write_body(text, Operand::write))?,
        }
        self.push(b" ;");
        (self.len <= LONGEST).then_some(()).ok_or(fmt::Error)?;
        let Some(word) = code.word(at) else {
            self.bytes[self.len] = b'\n';
            return Ok(self.len + 1);
        };
        let mut half = |start: usize, half: u64| {
            const COMMENT: &[u8] = b" /* 0x0000000000000000 */\n";
            let comment = &mut self.bytes[start..][..COMMENT.len()];
            comment.copy_from_slice(COMMENT);
            comment[6..14].copy_from_slice(&hex_digits((half >> 32) as u32));
            comment[14..22].copy_from_slice(&hex_digits(half as u32));
            start + COMMENT.len()
        };
        let second_line = half(self.len.max(WORDS_COLUMN), word as u64);
        let end = half(second_line + WORDS_COLUMN, (word >> 64) as u64);
        self.bytes[second_line..][..WORDS_COLUMN].fill(b' ');
        Ok(end)
    }
}

impl Write for Text<'_> {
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
