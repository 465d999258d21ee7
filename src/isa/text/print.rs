//! An instruction as cuobjdump prints it.

use std::fmt::{self, Display, Write};

use crate::isa::{File, Guard, Instruction, Kind, Operand, Reg, Space, Symbol, float, spelling};

/// Writes `0x` and the digits. The formatting machinery would take most of a listing's time.
fn hex(out: &mut impl Write, value: u64) -> fmt::Result {
    out.write_str("0x")?;
    let digits = (value | 1).ilog2() / 4 + 1;
    (0..digits).rev().try_for_each(|digit| {
        out.write_char(b"0123456789abcdef"[(value >> (4 * digit)) as usize & 15].into())
    })
}

fn signed_hex(out: &mut impl Write, value: i64) -> fmt::Result {
    if value < 0 {
        out.write_char('-')?;
    }
    hex(out, value.unsigned_abs())
}

fn dotted(out: &mut impl Write, symbol: Symbol) -> fmt::Result {
    if symbol != Symbol::EMPTY {
        out.write_char('.')?;
        out.write_str(symbol.as_str())?;
    }
    Ok(())
}

impl Reg {
    #[inline]
    fn write(self, out: &mut impl Write) -> fmt::Result {
        out.write_str(self.file.prefix())?;
        if self.is_constant() {
            return out.write_str(if self.file.is_predicate() { "T" } else { "Z" });
        }
        let digit = |digit: u8| char::from(b'0' + digit % 10);
        if self.number >= 100 {
            out.write_char(digit(self.number / 100))?;
        }
        if self.number >= 10 {
            out.write_char(digit(self.number / 10))?;
        }
        out.write_char(digit(self.number))
    }
}

impl Operand {
    pub(in crate::isa) fn suffix_is_usually_in_bars(&self) -> bool {
        self.kind != Kind::Reg(File::R)
    }

    fn write_address(&self, out: &mut impl Write, space: Space) -> fmt::Result {
        let [selector, base, uniform] = self.parts;
        out.write_str(space.prefix())?;
        out.write_char('[')?;
        match space {
            Space::Const => hex(out, selector.into()).and_then(|()| out.write_str("]["))?,
            Space::Desc | Space::ConstX if !self.has(Self::NO_SELECTOR) => {
                Reg::new(File::UR, selector).write(out)?;
                out.write_str("][")?;
            }
            _ => {}
        }
        let mut separator = "";
        if self.has(Self::BASE) {
            Reg::new(File::R, base).write(out)?;
            if space.suffix_is_inside() {
                dotted(out, self.symbol)?;
            }
            separator = "+";
        }
        if self.has(Self::UNIFORM) {
            out.write_str(separator)?;
            Reg::new(File::UR, uniform).write(out)?;
            separator = "+";
        }
        if self.number != 0 || separator.is_empty() {
            out.write_str(separator)?;
            signed_hex(out, self.number)?;
        }
        out.write_char(']')
    }

    /// Whether it is a register without any decoration, as most operands are.
    pub(in crate::isa) fn is_bare_reg(&self) -> bool {
        self.reg().is_some() && self.flags == 0 && { self.symbol } == Symbol::EMPTY
    }

    /// Writes the operand with its decorations.
    pub fn write(&self, out: &mut impl Write) -> fmt::Result {
        for (flag, sign) in Self::SIGNS {
            if self.has(flag) {
                out.write_char(sign)?;
            }
        }
        let mut suffix = self.suffix();
        match self.kind {
            Kind::Reg(file) => Reg::new(file, self.number as u8).write(out)?,
            Kind::Barrier => write!(out, "B{}", { self.number })?,
            Kind::Int if self.has(Self::UNSIGNED) => hex(out, self.number as u64)?,
            Kind::Int | Kind::Target => signed_hex(out, self.number)?,
            Kind::Float(format) => float::write(out, self.shown_float(format))?,
            Kind::Name => out.write_str(self.symbol.as_str())?,
            Kind::Address(space) => {
                self.write_address(out, space)?;
                if space.suffix_is_inside() && self.has(Self::BASE) {
                    suffix = Symbol::EMPTY;
                }
            }
        }
        if self.absolute() {
            if self.suffix_is_usually_in_bars() != self.has(Self::SUFFIX_MOVED) {
                dotted(out, std::mem::take(&mut suffix))?;
            }
            out.write_char('|')?;
        }
        if self.reused() {
            out.write_str(".reuse")?;
        }
        dotted(out, suffix)
    }
}

impl Guard {
    /// How much [`write`](Self::write) writes.
    #[inline]
    pub fn width(self) -> usize {
        match self.always() {
            true => 0,
            false => usize::from(self.negated) + self.predicate.file.prefix().len() + 3,
        }
    }

    /// Writes it and a space, unless it always holds.
    #[inline]
    pub fn write(self, out: &mut impl Write) -> fmt::Result {
        if !self.always() {
            out.write_str(if self.negated { "@!" } else { "@" })?;
            self.predicate.write(out)?;
            out.write_str(" ")?;
        }
        Ok(())
    }
}

impl Instruction {
    /// Whether all instructions of its form have its text, but for their guards and operands.
    pub fn is_spelled_by_form(&self) -> bool {
        self.is_decoded() && !spelling::applies_to(self.opcode)
    }

    /// Writes what follows the guard. `operand` writes each operand, so that a caller can put a
    /// label for a branch target.
    pub fn write_body<W: Write>(
        &self,
        out: &mut W,
        mut operand: impl FnMut(&Operand, &mut W) -> fmt::Result,
    ) -> fmt::Result {
        out.write_str(self.opcode.as_str())?;
        if !self.is_decoded() {
            return self
                .word()
                .map_or(Ok(()), |word| write!(out, " 0x{word:032x}"));
        }
        for &modifier in spelling::of(self).iter().chain(self.modifiers()) {
            dotted(out, modifier)?;
        }
        for (index, each) in self.operands().iter().enumerate() {
            let bare = index == 0 || each.has(Operand::NO_COMMA);
            out.write_str(if bare { " " } else { ", " })?;
            operand(each, out)?;
        }
        Ok(())
    }
}

impl Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f)
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f)
    }
}

impl Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.guard.write(f)?;
        self.write_body(f, Operand::write)
    }
}

/// Whether two texts are the same but for white space and the closing semicolon.
pub fn same_text(a: &str, b: &str) -> bool {
    fn squeezed(text: &str) -> impl Iterator<Item = u8> {
        text.bytes()
            .filter(|byte| !byte.is_ascii_whitespace() && *byte != b';')
    }
    squeezed(a).eq(squeezed(b))
}
