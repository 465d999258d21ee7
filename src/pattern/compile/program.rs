//! A signature in the form that the engine runs: names resolved, nothing left to check.

use std::{ops::RangeInclusive, sync::Arc};

use super::{formula::Formula, opcodes::Opcodes, places::Places};
use crate::{
    analysis::LocalClass,
    evidence::{Confidence, Severity},
    isa::Symbol,
    pattern::{
        Pattern, Role, Rule, TextId, Wording,
        syntax::signature::{Bind, Fact, KernelFact, Need, OperandFact, Per},
    },
    target::Target,
};

/// The most captures that one signature may have.
pub const MAX_CAPTURES: usize = 6;

/// A capture's number in its signature.
pub type Slot = usize;

/// A set of the things that `matched`, `has` and `lacks` name, one bit each.
pub type Marks = u128;

/// One signature.
#[derive(Debug)]
pub struct Program {
    /// Its pattern, and the text behind each [`TextId`] below.
    pub wording: Arc<Wording>,
    pub role: Option<Role>,
    pub confidence: Confidence,
    /// Each condition on the kernel, with its clause.
    pub kernel: Vec<(KernelCheck, TextId)>,
    /// A tree whose root, the anchor, comes first; each step comes after its parent.
    pub steps: Vec<CompiledStep>,
    pub chain: Option<Chain>,
    pub per: Per,
    pub conditions: Vec<(Formula, TextId)>,
    pub metrics: Vec<(TextId, Formula)>,
    pub raises: Vec<Raises>,
    /// The marks that a match gives to all its instructions, and to its anchors besides.
    pub marks: (Marks, Marks),
}

#[derive(Debug)]
pub enum KernelCheck {
    Generation(Vec<Target>),
    Has(Marks),
    Lacks(Marks),
    Option(String),
    Fact(KernelFact),
}

#[derive(Debug)]
pub struct CompiledStep {
    pub name: TextId,
    pub clause: TextId,
    pub test: Test,
    pub link: Link,
    pub same_loop: bool,
    pub need: Need,
    pub bind: Bind,
    pub parent: usize,
    /// Those that can refuse an instruction come first.
    pub children: Vec<usize>,
    /// Whether its own test takes a capture.
    pub captures: bool,
    /// Whether it mentions a capture from above it.
    pub compares: bool,
    /// Whether no step below it compares with a capture from above it, so that what was found
    /// below one instruction can be used again.
    pub closed: bool,
    /// Whether a match cannot do without it.
    pub essential: bool,
}

/// How a step's instructions are reached from one of its parent's.
#[derive(Debug)]
pub enum Link {
    Anywhere,
    Reads(Flow),
    Feeds(Flow),
    Order(Order),
    Beside,
    Opposite,
    CalledBy,
    Awaits,
}

#[derive(Debug)]
pub struct Flow {
    pub places: Places,
    pub negated: bool,
    pub through: Option<Test>,
    pub within: u32,
    pub nearest: bool,
}

#[derive(Debug)]
pub struct Order {
    /// True for `after`, false for `before`.
    pub forward: bool,
    pub without: Option<Test>,
    pub within: u32,
    pub nearest: bool,
    pub same_iteration: bool,
}

#[derive(Debug)]
pub struct Chain {
    pub from: usize,
    pub flow: Flow,
    pub same: Option<Slot>,
    pub min: u32,
    pub carried: bool,
    pub clause: TextId,
}

#[derive(Debug)]
pub struct Raises {
    pub message: Vec<Piece>,
    pub severity: Severity,
    pub when: Vec<Formula>,
    pub rule: Arc<Rule>,
    pub advice: Option<Arc<str>>,
    /// The steps that the rule's fix applies to.
    pub fixes: Vec<usize>,
}

/// A part of a finding's message. Metrics go by their position.
#[derive(Debug)]
pub enum Piece {
    Text(String),
    Metric(usize),
    Word(usize, String, String),
}

/// Conditions on one instruction.
#[derive(Debug)]
pub struct Test {
    /// `None` if any opcode will do.
    pub opcodes: Option<Opcodes>,
    /// Its number among all tests of the library, those inside others included.
    pub number: usize,
    /// Whether it asks for an instruction under `@!PT`. No other test takes one.
    pub never_runs: bool,
    /// Whether it, or a test inside it, mentions a capture.
    pub has_captures: bool,
    /// Unless empty, the marks of which an instruction must have one.
    pub marks: Marks,
    /// The cheap ones first.
    pub checks: Vec<Check>,
}

#[derive(Debug)]
pub enum Check {
    Modifier(Vec<Symbol>, bool),
    Matched(Marks),
    Bytes(Vec<u16>),
    Local(LocalClass),
    Fact(Fact, bool),
    Calls(Vec<String>),
    InCallee(Vec<String>),
    Operands(Vec<OperandTest>),
    Any(Vec<Test>),
    Not(Box<Test>),
    Set(Slot, Symbol),
}

#[derive(Debug)]
pub struct OperandTest {
    pub places: Places,
    pub names: Vec<Symbol>,
    pub constants: Vec<u32>,
    pub constant_capture: Option<Slot>,
    pub value_capture: Option<Slot>,
    pub akin_capture: Option<Slot>,
    pub facts: Vec<(OperandFact, bool)>,
}

/// The targets whose code looks alike enough for one's examples to vouch for another.
pub fn generation(target: Target) -> RangeInclusive<u16> {
    match target.sm {
        70..75 => 70..=74,
        75..80 => 75..=79,
        sm => sm / 10 * 10..=sm / 10 * 10 + 9,
    }
}

impl Test {
    /// Whether `is` holds for one of its checks, or of those of a test inside it.
    pub fn has_check(&self, is: &dyn Fn(&Check) -> bool) -> bool {
        let inner = |check: &Check| check.tests().iter().any(|test| test.has_check(is));
        self.checks.iter().any(|check| is(check) || inner(check))
    }

    /// Whether an instruction with `opcode` can pass.
    pub fn admits(&self, opcode: Symbol) -> bool {
        self.opcodes.as_ref().is_none_or(|set| set.admits(opcode))
    }
}

impl Check {
    /// Whether it asks what a value is computed from, through any instruction.
    pub fn follows_origins(&self) -> bool {
        use OperandFact::{FromBlock, FromMemory, FromSharedWindow, FromThread};
        let asks = |test: &OperandTest| {
            (test.facts.iter())
                .any(|it| matches!(it.0, FromThread | FromBlock | FromMemory | FromSharedWindow))
        };
        matches!(self, Self::Operands(tests) if tests.iter().any(asks))
    }

    /// The tests that it is made of.
    pub fn tests(&self) -> &[Test] {
        match self {
            Self::Any(tests) => tests,
            Self::Not(test) => std::slice::from_ref(test),
            _ => &[],
        }
    }
}

impl Program {
    pub fn pattern(&self) -> &Pattern {
        &self.wording.pattern
    }

    pub fn variant(&self) -> Option<&str> {
        self.wording.variant.as_deref()
    }

    /// Every test that it applies, but those inside others.
    pub fn tests(&self) -> impl Iterator<Item = &Test> {
        self.steps
            .iter()
            .flat_map(|step| {
                let between = match &step.link {
                    Link::Reads(flow) | Link::Feeds(flow) => flow.through.as_ref(),
                    link => link.without(),
                };
                std::iter::once(&step.test).chain(between)
            })
            .chain(self.chain.iter().flat_map(|chain| &chain.flow.through))
    }
}

impl Link {
    /// What may not lie between the two instructions.
    pub fn without(&self) -> Option<&Test> {
        match self {
            Self::Order(order) => order.without.as_ref(),
            _ => None,
        }
    }
}
