//! What matching gives: each match with its evidence.

use std::{fmt, sync::Arc};

use serde::Serialize;
use smallvec::SmallVec;

use super::{Pattern, Role, Rule, TextId, Wording};
use crate::{
    evidence::{Confidence, Level, Severity},
    ir::{FormId, Section},
    isa::mnemonic,
    offset::Offset,
};

/// The most names that a metric lists.
const MAX_LISTED: usize = 6;

/// Everything that the library found in one kernel.
#[derive(Clone, Debug, Default)]
pub struct Matches {
    /// Ordered by first offset, then by pattern.
    pub matches: Vec<Match>,
    /// For each instruction: whether a match that is no note and at least probable binds it, or
    /// it only feeds such instructions an address, a predicate or a converted operand.
    pub explained: Vec<bool>,
    /// The callees that a dump leaves without a name.
    pub unnamed: Unnamed,
    /// The user's patterns that were given up, since they follow too many links.
    pub abandoned: Vec<Arc<Pattern>>,
}

/// Which of a kernel's callees may have no name, from the fewest to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unnamed {
    /// All have one.
    #[default]
    None,
    /// Those in its own section.
    Local,
    /// Others too.
    Any,
}

/// One occurrence of a pattern.
#[derive(Clone, Debug)]
pub struct Match {
    /// The signature that matched: its pattern, and the text behind each [`TextId`] below.
    pub wording: Arc<Wording>,
    /// The part that the instructions of its first step play in the kernel.
    pub role: Option<Role>,
    /// Computed from the clauses.
    pub confidence: Confidence,
    /// The evidence level of this match.
    pub level: Level,
    /// Every bound instruction, ascending. Empty if the pattern is about the kernel as a whole.
    pub offsets: Vec<Offset>,
    /// The same instructions by the step that bound them, in the signature's order.
    pub steps: Vec<Bound>,
    /// The clauses that held and those that failed.
    pub clauses: Vec<Clause>,
    /// What the pattern measures, by name.
    pub metrics: Vec<(TextId, Metric)>,
    /// How many work loops hold the instruction that the match is about.
    pub loop_depth: u32,
    /// The finding that it raises. A finding has the confidence of its match.
    pub finding: Option<Box<Raised>>,
}

impl Match {
    /// What matched.
    pub fn pattern(&self) -> &Arc<Pattern> {
        &self.wording.pattern
    }

    /// Which of its variants, unless it has only one, unnamed.
    pub fn variant(&self) -> Option<&str> {
        self.wording.variant.as_deref()
    }

    /// Each metric with its name.
    pub fn named_metrics(&self) -> impl Iterator<Item = (&str, &Metric)> {
        (self.metrics.iter()).map(|(name, value)| (&self.wording[*name], value))
    }

    /// The same match in `code`, which has forms with other modifiers. `None` if a mnemonic
    /// changes and the match raises a finding, whose message may have the old one.
    pub fn respelled(&self, code: &Section) -> Option<Self> {
        let mut this = self.clone();
        for (_, metric) in &mut this.metrics {
            if let Metric::Mnemonics(own) = metric {
                *own = Mnemonics::of(code, std::mem::take(&mut own.forms))?;
            }
        }
        (this.finding.is_none() || this.metrics == self.metrics).then_some(this)
    }

    /// The text of each clause, and whether it held.
    pub fn worded_clauses(&self) -> impl Iterator<Item = (&str, bool)> {
        (self.clauses.iter()).map(|clause| (&self.wording[clause.text], clause.held))
    }
}

/// The instructions that one step of a signature bound.
#[derive(Clone, Debug)]
pub struct Bound {
    /// The step's name.
    pub step: TextId,
    /// The first of them.
    pub first: Offset,
    /// All of them, ascending, if the match has a role. Nothing asks for those of other matches.
    pub offsets: Vec<Offset>,
}

/// One statement of a signature, and whether it is true of the match.
#[derive(Clone, Copy, Debug)]
pub struct Clause {
    /// The statement, as plain text.
    pub text: TextId,
    /// Only a supporting clause can fail and leave a match.
    pub held: bool,
}

/// A figure or a name that a pattern measures.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Metric {
    /// A count or a constant.
    Number(i64),
    /// A symbol, a word or a list of them.
    Text(String),
    /// Such as `LDG.E.128, LDG.E.64`.
    Mnemonics(Mnemonics),
}

/// The different mnemonics of some instructions, as one text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Mnemonics {
    text: String,
    #[serde(skip)]
    forms: Vec<FormId>,
}

impl Mnemonics {
    /// Those of `forms`, in their order. `None` if there is no form.
    pub(super) fn of(code: &Section, forms: Vec<FormId>) -> Option<Self> {
        let facts = forms.iter().map(|&id| code.facts(id));
        let names = facts.map(|it| (it.opcode, it.modifiers()));
        let text = listed(names, |(opcode, modifiers)| mnemonic(opcode, modifiers))?;
        Some(Self { text, forms })
    }
}

/// The different items in the order that they come, as one text.
pub(super) fn listed<T: PartialEq>(
    items: impl Iterator<Item = T>,
    text: impl Fn(T) -> String,
) -> Option<String> {
    let mut kinds = SmallVec::<[T; MAX_LISTED + 1]>::new();
    for item in items {
        if kinds.len() <= MAX_LISTED && !kinds.contains(&item) {
            kinds.push(item);
        }
    }
    if kinds.len() == 1 {
        return kinds.pop().map(text);
    }
    let mut texts: Vec<String> = kinds.into_iter().map(text).collect();
    if let Some(extra) = texts.get_mut(MAX_LISTED) {
        *extra = "…".into();
    }
    (!texts.is_empty()).then(|| texts.join(", "))
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) | Self::Mnemonics(Mnemonics { text, .. }) => text.fmt(f),
        }
    }
}

/// A finding that a match raises, of its pattern's rule.
#[derive(Clone, Debug)]
pub struct Raised {
    /// How much it matters here.
    pub severity: Severity,
    /// What was observed, with the match's metrics filled in.
    pub message: String,
    /// The instructions that it is about, ascending.
    pub offsets: Vec<Offset>,
    /// Which of the pattern's rules it is of.
    pub rule: Arc<Rule>,
    /// What to try in this case, if the rule's advice does not fit it.
    pub advice: Option<Arc<str>>,
    /// The further instructions that the rule's fix applies to, in no order.
    pub fixed: Vec<Offset>,
}
