//! A function as `asm` reads it: `disasm --format asm`.

use std::{
    collections::BTreeSet,
    fmt::{self, Write},
};

use twox_hash::XxHash3_128;

use super::{fields::Fields, listing::VERSION};
use crate::{
    cubin::{Code, Kernel},
    isa::{
        Control, Instruction, Isa, Operand, Value,
        bits::{Cube, blend},
        sym,
    },
    offset::{Offset, WORD_BYTES},
    target::Target,
};

/// Where the fields start, so that they line up.
const FIELDS_COLUMN: usize = 84;

/// Writes what stands above the functions of a module.
pub fn write_module_header(out: &mut String, target: Target) -> fmt::Result {
    writeln!(out, ".listing {VERSION}\n.target {target}")
}

/// A name as one word of a listing.
pub(super) fn shown_name(name: &str) -> String {
    let is_odd = |c: char| c.is_control() || c.is_whitespace() || c == '/';
    name.replace(is_odd, "?")
}

/// What ties a listing to the code of `kernel`, unless that is blank.
pub(super) fn template_hash(kernel: &Kernel<'_>) -> Option<u32> {
    match &kernel.code {
        Code::Words(bytes) if bytes.iter().any(|&byte| byte != 0) => {
            Some(XxHash3_128::oneshot(bytes) as u32)
        }
        _ => None,
    }
}

/// The name of the label at `offset` in the template.
pub(super) fn label(offset: Offset) -> String {
    format!(".L_{:04x}", offset.0)
}

/// What holds the address of a place in a function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holder {
    Function,
    Callee,
    JumpTable,
}

impl Holder {
    /// Whether it can be given a new address.
    pub fn follows(self) -> bool {
        self == Self::Callee
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Function => "the function's symbol",
            Self::Callee => "a symbol",
            Self::JumpTable => "a jump table",
        })
    }
}

/// The places whose addresses the cubin holds as data.
pub(super) fn held_addresses(kernel: &Kernel<'_>) -> Vec<(Offset, Holder)> {
    let mut all = vec![(Offset(0), Holder::Function)];
    let callees = kernel.metadata.callees.iter();
    all.extend(callees.map(|callee| (callee.range.start, Holder::Callee)));
    for (_, targets) in &kernel.metadata.indirect_branches {
        all.extend(targets.iter().map(|&target| (target, Holder::JumpTable)));
    }
    all.retain(|(offset, _)| place_of(offset.0.into(), kernel.code.len()).is_some());
    all
}

/// `target`, if a label can stand there in a function of `length` instructions.
pub(super) fn place_of(target: i64, length: usize) -> Option<Offset> {
    let offset = Offset(target.try_into().ok()?);
    ((offset.0 as usize).is_multiple_of(WORD_BYTES) && offset.index() <= length).then_some(offset)
}

/// The fields that make `instruction`'s text give its word again.
pub(super) fn fields_of(instruction: &Instruction, at: Offset, isa: &Isa) -> Option<Fields> {
    let (word, control) = (instruction.word()?, instruction.control()?);
    let plain = isa.encode(&instruction.as_parsed(), at).ok()?;
    let from_text = blend(plain, Control::MASK, word);
    let hidden = Cube::around(word, word ^ from_text | isa.hidden_registers(word));
    Some(Fields { control, hidden })
}

/// Writes `kernel`, whose instructions are `code`.
pub fn write_function(
    out: &mut String,
    kernel: &Kernel<'_>,
    code: &[Instruction],
    isa: &Isa,
) -> fmt::Result {
    let targets = code
        .iter()
        .filter_map(|instruction| place_of(instruction.target()?, code.len()));
    let calls = (0..code.len()).filter(|&index| code[index].opcode() == sym::CALL);
    let labels: BTreeSet<Offset> = targets
        .chain(held_addresses(kernel).into_iter().map(|(at, _)| at))
        .chain(calls.map(|index| Offset::of_index(index + 1)))
        .collect();
    let operand = |operand: &Operand, out: &mut String| match operand.value() {
        Value::Target(target) if let Some(at) = place_of(target, code.len()) => {
            out.write_str(&label(at))
        }
        _ => operand.write(out),
    };
    let section = kernel.metadata.section.unwrap_or(0);
    writeln!(out, "\n.function {section} {}", shown_name(&kernel.name))?;
    if let Some(hash) = template_hash(kernel) {
        writeln!(out, ".template {hash:08x}")?;
    }
    for index in 0..=code.len() {
        let at = Offset::of_index(index);
        if labels.contains(&at) {
            writeln!(out, "{}:", label(at))?;
        }
        let Some(instruction) = code.get(index) else {
            break;
        };
        let start = out.len();
        write!(out, "        /*{:04x}*/  ", at.0)?;
        let Some(fields) = fields_of(instruction, at, isa) else {
            writeln!(out, "{} ;", Instruction::undecoded(instruction.word()))?;
            continue;
        };
        write!(out, "{:1$}", "", 6 - instruction.guard().width())?;
        instruction.guard().write(out)?;
        instruction.write_body(out, operand)?;
        let padding = (start + FIELDS_COLUMN).saturating_sub(out.len());
        write!(out, " ; {:padding$}{fields}", "")?;
        if let Some(relocation) = kernel.metadata.relocation(index) {
            write!(out, "  // relocated: {}", shown_name(&relocation.symbol))?;
        }
        writeln!(out)?;
    }
    Ok(())
}
