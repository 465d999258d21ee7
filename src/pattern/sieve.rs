//! What an instruction's opcode alone says of a test. Most tests end there.

use super::{
    opcodes::Opcodes,
    program::{Check, Test},
};
use crate::isa::{Symbol, sym};

/// What is left of a test once the opcode is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Left {
    /// It fails.
    Refused,
    /// It passes.
    Nothing,
    /// Its checks decide.
    Checks,
    /// The modifiers that it names after the opcode decide, and then its checks.
    Form,
}

/// What is [`Left`] of one test, for each opcode.
#[derive(Debug)]
pub struct Sieve {
    by_opcode: Vec<Left>,
    /// For the opcodes beyond those.
    otherwise: Left,
    /// The opcodes that the test, or one inside it, names.
    named: Vec<Symbol>,
}

impl Sieve {
    /// The sieve of a test with these parts. [`Symbol::EMPTY`] stands for what never runs.
    pub fn new(opcodes: Option<&Opcodes>, never_runs: bool, checks: &[Check]) -> Self {
        let mut named = vec![Symbol::EMPTY, sym::NOP];
        named.extend(opcodes.iter().flat_map(|set| &set.list));
        for test in checks.iter().flat_map(Check::tests) {
            named.extend(&test.sieve.named);
        }
        let left = |opcode: Option<Symbol>| {
            let idle = matches!(opcode, Some(Symbol::EMPTY | sym::NOP));
            match (opcodes, opcode) {
                _ if never_runs && idle => Left::Form,
                _ if never_runs => Left::Refused,
                (Some(set), Some(opcode)) if set.admits_bare(opcode) => after(checks, Some(opcode)),
                (Some(set), Some(opcode)) if set.admits(opcode) => Left::Form,
                (None, _) if !idle => after(checks, opcode),
                _ => Left::Refused,
            }
        };
        let otherwise = left(None);
        let highest = named.iter().map(|opcode| opcode.index()).max();
        let mut by_opcode = vec![otherwise; highest.unwrap_or(0) + 1];
        for &opcode in &named {
            by_opcode[opcode.index()] = left(Some(opcode));
        }
        Self {
            by_opcode,
            otherwise,
            named,
        }
    }

    /// What is left for an instruction with `opcode`.
    #[inline]
    pub fn left(&self, opcode: Symbol) -> Left {
        *(self.by_opcode.get(opcode.index())).unwrap_or(&self.otherwise)
    }
}

/// What is left of `checks` for `opcode`; `None` stands for any that they do not name.
fn after(checks: &[Check], opcode: Option<Symbol>) -> Left {
    let of = |test: &Test| opcode.map_or(test.sieve.otherwise, |it| test.sieve.left(it));
    let mut left = Left::Nothing;
    for check in checks {
        let holds = match check {
            Check::Any(choices) => match choices.iter().map(of).find(|&it| it != Left::Refused) {
                Some(first) => (first == Left::Nothing).then_some(true),
                None => Some(false),
            },
            Check::Not(test) => match of(test) {
                Left::Refused => Some(true),
                Left::Nothing => Some(false),
                Left::Checks | Left::Form => None,
            },
            _ => None,
        };
        match holds {
            Some(true) => {}
            Some(false) => return Left::Refused,
            None => left = Left::Checks,
        }
    }
    left
}
