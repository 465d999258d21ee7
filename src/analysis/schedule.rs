//! What the control fields say: who waits for whom, and which operands collide.

use serde::Serialize;

use super::{Analysis, BlockId, Class, Direction, Memory, Pipe};
use crate::{
    isa::{File, Instruction, Value, sym},
    offset::Offset,
};

/// How far back the producers of one wait are looked for.
const MAX_SEARCH: usize = 8192;

/// A load's result is needed at once if at most this many instructions come between.
const AT_ONCE: usize = 8;

/// One scoreboard that one instruction waits for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Wait {
    /// The scoreboard.
    pub scoreboard: u8,
    /// The instructions whose results it may be waiting for, ascending.
    pub results: Vec<Offset>,
    /// The instructions that it may be waiting for to read their operands, ascending.
    pub operands: Vec<Offset>,
}

/// A stop for global loads just after the last of them was issued, with no other in flight.
#[derive(Clone, Copy, Debug)]
pub struct Stop {
    /// The last load.
    pub load: usize,
    /// The instruction that waits.
    pub wait: usize,
}

/// The scoreboard that a `DEPBAR` counts down, and how many operations it leaves pending.
fn counted_wait(instruction: &Instruction) -> Option<(u8, i64)> {
    const BOARDS: [crate::isa::Symbol; 6] =
        [sym::SB0, sym::SB1, sym::SB2, sym::SB3, sym::SB4, sym::SB5];
    let (sym::DEPBAR, [board, count, ..]) = (instruction.opcode(), instruction.operands()) else {
        return None;
    };
    let (Value::Name(board), Value::Int(count)) = (board.value(), count.value()) else {
        return None;
    };
    Some((
        BOARDS.iter().position(|&known| known == board)? as u8,
        count,
    ))
}

/// A bit for each scoreboard that is at zero once the instruction issues.
fn drained(instruction: &Instruction) -> u8 {
    let counted = counted_wait(instruction).filter(|&(_, pending)| pending == 0);
    instruction.control().map_or(0, |control| control.wait)
        | counted.map_or(0, |(board, _)| 1 << board)
}

impl Analysis<'_> {
    /// What the instruction waits for, by its wait mask or as a `DEPBAR`.
    pub fn waits(&self, at: usize) -> Vec<Wait> {
        let counted = counted_wait(&self.code[at]).map_or(0, |(board, _)| 1 << board);
        let boards = self
            .code
            .control(at)
            .map_or(0, |control| control.wait | counted);
        let wait = |scoreboard: u8| {
            let (mut results, mut operands, mut steps) = (Vec::new(), Vec::new(), 0);
            self.walk_backward(at, None, |before| {
                if let Some(control) = self.code.control(before) {
                    let offset = Offset::of_index(before);
                    results.extend((control.write == Some(scoreboard)).then_some(offset));
                    operands.extend((control.read == Some(scoreboard)).then_some(offset));
                }
                steps += 1;
                drained(&self.code[before]) >> scoreboard & 1 == 0 && steps < MAX_SEARCH
            });
            results.sort_unstable();
            operands.sort_unstable();
            Wait {
                scoreboard,
                results,
                operands,
            }
        };
        (0..6)
            .filter(|board| boards >> board & 1 == 1)
            .map(wait)
            .collect()
    }

    /// The places in a block where the warp needs a global load's result at once.
    pub fn stops(&self, block: BlockId) -> Vec<Stop> {
        let mut stops = Vec::new();
        let (mut in_flight, mut last) = (0u8, None);
        for at in self.cfg[block].range() {
            if in_flight != 0 {
                in_flight &= !match self.opcodes[at] {
                    sym::DEPBAR => drained(&self.code[at]),
                    _ => self.digest.steps[at].wait,
                };
                let load = last.filter(|load| in_flight == 0 && at - load <= AT_ONCE + 1);
                stops.extend(load.map(|load| Stop { load, wait: at }));
            }
            if let Class::Memory(access) = self.classes[at]
                && (access.memory, access.direction) == (Memory::Global, Direction::Load)
                && let Some(board) = self.code.control(at).and_then(|control| control.write)
            {
                in_flight |= 1 << board;
                last = Some(at);
            }
        }
        stops
    }

    /// Whether the instruction reads three different registers of one bank from the register file.
    #[inline]
    pub fn has_register_bank_conflict(&self, at: usize) -> bool {
        let reads = self.values.read_slots(at);
        if reads.len() < 3 || !matches!(self.classes[at], Class::Float(_) | Class::Integer) {
            return false;
        }
        // Most are ruled out without a look at the instruction.
        let general = reads.iter().filter(|&&slot| slot < 256);
        let (all, odd) = general.fold((0, 0), |(all, odd), slot| (all + 1, odd + slot % 2));
        odd.max(all - odd) >= 3 && self.reads_one_bank_thrice(at)
    }

    fn reads_one_bank_thrice(&self, at: usize) -> bool {
        let view = self.code.view(at);
        let instruction = view.like();
        let number = |source: usize| {
            let reg = view
                .source(source)?
                .reg()
                .filter(|reg| reg.file == File::R && !reg.is_constant());
            reg.map(|reg| reg.number)
        };
        let (Some(a), Some(b), Some(c)) = (number(0), number(1), number(2)) else {
            return false;
        };
        if a % 2 != b % 2 || b % 2 != c % 2 || a == b || b == c || a == c {
            return false;
        }
        let pipe = self.classes[at].pipe(instruction.opcode());
        let narrow = instruction.reads().iter().all(|span| span.width == 1);
        narrow
            && matches!(pipe, Pipe::Fma | Pipe::Alu | Pipe::Half)
            && !self.is_cached(at, [a, b, c])
    }

    /// Whether the last instruction to name one of these registers marked it `.reuse`.
    fn is_cached(&self, at: usize, numbers: [u8; 3]) -> bool {
        // The cache keeps an operand past instructions that do not use its slot.
        const KEPT: usize = 3;
        let first = self.cfg[self.cfg.block_of(at)]
            .first()
            .max(at.saturating_sub(KEPT));
        numbers.into_iter().any(|number| {
            let earlier = (first..at).rev().map(|before| self.code.view(before));
            let mut operands = earlier.flat_map(|view| (0..).map_while(move |i| view.source(i)));
            let reg = Some(crate::isa::Reg::new(File::R, number));
            operands
                .find(|operand| operand.reg() == reg)
                .is_some_and(|operand| operand.reused())
        })
    }
}
