//! Sums up the evidence of some anchors as one match.

use super::{
    captures::Capture,
    chain::Anchor,
    search::{NodeId, Search},
    subject::Subject,
};
use crate::{
    analysis::unrolling,
    evidence::{Confidence, Level},
    ir::{IdSet, InstId, Sorter, ids},
    offset::Offset,
    pattern::{
        Bound, Clause, Match, Metric, Raised, TextId, Wording,
        compile::{
            formula::{Formula, OfCapture, OfStep, Whole},
            program::{MAX_CAPTURES, Piece, Program, generation},
        },
        result::{Mnemonics, listed},
        syntax::signature::{Bind, Need},
    },
};

/// What each step and capture took. The buffers serve one match after another.
#[derive(Default)]
pub struct Tally {
    /// Ascending.
    by_step: Vec<Vec<InstId>>,
    captures: [Vec<Capture>; MAX_CAPTURES],
    chains: usize,
    chain_depth: u32,
    /// What every step that binds took, ascending.
    all: Vec<InstId>,
    order: Sorter,
    stack: Vec<NodeId>,
    /// For each node, the number of the last tally that took it.
    stamps: Vec<u32>,
    number: u32,
}

impl Tally {
    /// Starts afresh with what lies below `anchors`. Gives the number of links that it followed.
    pub fn take(&mut self, search: &Search, program: &Program, anchors: &[Anchor]) -> usize {
        let mut links = 0;
        self.number += 1;
        self.stamps
            .resize(self.stamps.len().max(search.nodes.len()), 0);
        let steps = self.by_step.len().max(program.steps.len());
        self.by_step.resize_with(steps, || Vec::with_capacity(256));
        self.by_step.iter_mut().for_each(Vec::clear);
        self.captures.iter_mut().for_each(Vec::clear);

        self.chains = anchors.len();
        if program.chain.is_some() {
            self.stack.extend(anchors.iter().map(|anchor| anchor.chain));
            self.stack.sort_unstable();
            self.stack.dedup();
            self.chains = self.stack.drain(..).len();
        }
        self.chain_depth = anchors.iter().map(|a| a.depth).max().unwrap_or(0);

        self.stack
            .extend(anchors.iter().rev().map(|anchor| anchor.node));
        while let Some(id) = self.stack.pop() {
            if std::mem::replace(&mut self.stamps[id as usize], self.number) == self.number {
                continue;
            }
            let node = &search.nodes[id as usize];
            self.by_step[usize::from(node.step)].extend(node.at);
            if node.captures != 0 {
                let taken = &search.captures[node.captures as usize];
                for (slot, all) in self.captures.iter_mut().enumerate() {
                    all.extend(taken.get(slot).filter(|it| all.last() != Some(it)));
                }
            }
            links += node.children.len();
            for &child in search.children(id) {
                match &search.nodes[child as usize] {
                    // Most are leaves, and sorting drops any that is taken twice.
                    leaf if leaf.children.is_empty() && leaf.captures == 0 => {
                        self.by_step[usize::from(leaf.step)].extend(leaf.at);
                    }
                    _ => self.stack.push(child),
                }
            }
        }
        for bound in &mut self.by_step[..program.steps.len()] {
            self.order.sort(bound);
        }
        self.all.clear();
        for (step, bound) in program.steps.iter().zip(&self.by_step) {
            if step.bind != Bind::None {
                self.all.extend_from_slice(bound);
            }
        }
        self.order.sort(&mut self.all);
        links
    }

    /// Whether a condition is true.
    pub fn holds(&self, subject: &Subject<'_>, condition: &Formula) -> bool {
        matches!(self.value(subject, condition), Some(Metric::Number(n)) if n != 0)
    }

    fn value(&self, subject: &Subject<'_>, formula: &Formula) -> Option<Metric> {
        formula.evaluate(&|function| match *function {
            Formula::Whole(whole) => self.whole(subject, whole),
            Formula::OfStep(function, step) => of_step(subject, function, &self.by_step[step]),
            Formula::OfCapture(function, slot) => of_capture(function, &self.captures[slot]),
            Formula::Number(_) | Formula::Binary(..) => None,
        })
    }

    fn whole(&self, subject: &Subject<'_>, figure: Whole) -> Option<Metric> {
        Some(Metric::Number(match figure {
            Whole::Chains => self.chains as i64,
            Whole::ChainDepth => self.chain_depth.into(),
            Whole::LoopDepth => self.loop_depth(subject).into(),
            Whole::Instructions => subject.ir.cfg.padding.raw().into(),
            Whole::Specialisations => subject.family?.1.into(),
            Whole::Template => return Some(Metric::Text(subject.family?.0.into())),
        }))
    }

    fn anchors(&self) -> &[InstId] {
        self.by_step.first().map_or(&[], Vec::as_slice)
    }

    fn loop_depth(&self, subject: &Subject<'_>) -> u32 {
        let depth = |&at| subject.ir.loop_depth(at);
        self.anchors().iter().map(depth).max().unwrap_or(0)
    }

    /// The match, at no more than `confidence`.
    pub fn to_match(
        &self,
        subject: &Subject<'_>,
        program: &Program,
        confidence: Confidence,
    ) -> Match {
        let bound = program.steps.iter().zip(&self.by_step);
        let bound = bound
            .filter(|(step, bound)| step.bind != Bind::None && !bound.is_empty())
            .map(|(step, bound)| Bound {
                step: step.name,
                first: bound[0].offset(),
                offsets: program.role.map_or_else(Vec::new, |_| offsets(bound)),
            });
        let mut steps = Vec::with_capacity(program.steps.len());
        steps.extend(bound);
        let all = offsets(&self.all);
        let (clauses, confidence) = self.judge(subject, program, confidence);
        let metrics = program.metrics.iter();
        let metrics = metrics.filter_map(|(name, f)| Some((*name, self.value(subject, f)?)));
        let metrics: Vec<_> = metrics.collect();
        Match {
            wording: program.wording.clone(),
            role: program.role,
            confidence,
            level: Level::C1,
            offsets: all,
            steps,
            clauses,
            finding: self.finding(subject, program, &metrics).map(Box::new),
            metrics,
            loop_depth: self.loop_depth(subject),
        }
    }

    /// The clauses, and the confidence that they leave.
    fn judge(
        &self,
        subject: &Subject<'_>,
        program: &Program,
        mut confidence: Confidence,
    ) -> (Vec<Clause>, Confidence) {
        let held = |text| Clause { text, held: true };
        let mut clauses = Vec::with_capacity(program.steps.len() + 2);
        clauses.extend(program.kernel.iter().map(|check| held(check.1)));
        for (index, step) in program.steps.iter().enumerate() {
            let found = !self.by_step[index].is_empty();
            let asked = index == 0 || !self.by_step[step.parent].is_empty();
            match step.need {
                Need::Absent if asked => clauses.push(held(step.clause)),
                _ if found => clauses.push(held(step.clause)),
                Need::Supporting if asked => clauses.push(Clause {
                    text: step.clause,
                    held: false,
                }),
                _ => {}
            }
        }
        clauses.extend(program.chain.iter().map(|chain| held(chain.clause)));
        clauses.extend(program.conditions.iter().map(|condition| held(condition.1)));
        if clauses.iter().any(|clause| !clause.held) {
            confidence = confidence.lowered();
        }

        // Neither doubt touches what metadata or one instruction settles.
        let needed = program.steps.iter().filter(|step| step.essential).count();
        if confidence != Confidence::Confirmed && (needed > 1 || program.chain.is_some()) {
            let kin = generation(subject.ir.target);
            let tested = program.pattern().tested.iter().any(|t| kin.contains(&t.sm));
            let span = self.all.first().zip(self.all.last());
            let clear = span.is_none_or(|(&first, &last)| {
                subject.doubts.first_in(&ids(first..last + 1)).is_none()
            });
            let doubts = [(tested, Wording::TESTED), (clear, Wording::DECODED)];
            let failed = doubts.iter().filter(|doubt| !doubt.0);
            clauses.extend(failed.map(|&(held, text)| Clause { text, held }));
            if !(tested && clear) {
                confidence = confidence.lowered();
            }
        }
        (clauses, confidence)
    }

    fn finding(
        &self,
        subject: &Subject<'_>,
        program: &Program,
        metrics: &[(TextId, Metric)],
    ) -> Option<Raised> {
        let mut cases = program.raises.iter();
        let raises = cases.find(|it| it.when.iter().all(|when| self.holds(subject, when)))?;
        let fixed = raises.fixes.iter().flat_map(|&step| &self.by_step[step]);
        let metric = |index: usize| {
            let found = metrics.iter().find(|m| m.0 == program.metrics[index].0);
            found.map(|metric| &metric.1)
        };
        let pieces = raises.message.iter().map(|piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Metric(index) => metric(*index).map_or("unknown".into(), Metric::to_string),
            Piece::Word(index, one, _) if metric(*index) == Some(&Metric::Number(1)) => one.clone(),
            Piece::Word(_, _, many) => many.clone(),
        });
        Some(Raised {
            severity: raises.severity,
            message: pieces.collect(),
            offsets: offsets(self.anchors()),
            rule: raises.rule.clone(),
            advice: raises.advice.clone(),
            fixed: fixed.map(|at| at.offset()).collect(),
        })
    }
}

fn offsets(instructions: &[InstId]) -> Vec<Offset> {
    instructions.iter().map(|at| at.offset()).collect()
}

fn of_step(subject: &Subject<'_>, function: OfStep, bound: &[InstId]) -> Option<Metric> {
    let ir = subject.ir;
    let all = || bound.iter().copied();
    let first_loop = || ir.loop_of(all().next()?);
    Some(Metric::Number(match function {
        OfStep::Count => bound.len() as i64,
        OfStep::Bytes => {
            let accesses = all().filter_map(|at| ir.code.class(at).access());
            accesses.map(|access| i64::from(access.bytes)).sum()
        }
        OfStep::Copies => subject.analysis.work(first_loop()?).copies.into(),
        OfStep::Remainders => unrolling::remainders(subject.analysis, first_loop()?).into(),
        OfStep::Callees => {
            let names = all().filter_map(|at| subject.callee_name(at));
            return listed(names, String::from).map(Metric::Text);
        }
        OfStep::Ops => {
            let mut seen = IdSet::new(ir.code.forms().len());
            let forms = all()
                .map(|at| ir.code.form_id(at))
                .filter(|&it| seen.insert(it));
            return Mnemonics::of(&ir.code, forms.collect()).map(Metric::Mnemonics);
        }
    }))
}

fn of_capture(function: OfCapture, taken: &[Capture]) -> Option<Metric> {
    let numbers = || {
        taken.iter().filter_map(|capture| match capture {
            Capture::Number(number) => Some(*number),
            _ => None,
        })
    };
    Some(Metric::Number(match function {
        OfCapture::Min => numbers().min()?.into(),
        OfCapture::Max => numbers().max()?.into(),
        OfCapture::PowersOfTwo => numbers().all(u32::is_power_of_two).into(),
        OfCapture::Distinct => taken.iter().collect::<rustc_hash::FxHashSet<_>>().len() as i64,
        OfCapture::Values => {
            let texts = taken.iter().filter(|c| !matches!(c, Capture::Value(_)));
            let list = listed(texts, |capture| match capture {
                Capture::Number(number) if *number < 0x1000 => number.to_string(),
                Capture::Number(number) => format!("{number:#x}"),
                Capture::Word(word) => word.to_string(),
                Capture::Value(_) => String::new(),
            });
            return list.map(Metric::Text);
        }
    }))
}
