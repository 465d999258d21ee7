//! In which lanes of a warp a predicate holds.

use super::{
    Analysis, BlockId, LoopId, Source, ValueId,
    active::Running,
    expression::Expression,
    lanes::{Lanes, Warp},
};
use crate::isa::{File, Instruction, Operand, Reg, Value, sym};

/// How many blocks are looked at to tell whether lanes arrive somewhere together.
const MAX_ARM: usize = 16;

/// How long a chain of predicates may be.
const MAX_DEPTH: u32 = 96;

/// What is known of a predicate across the lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Condition {
    /// A bit for each lane in which it holds.
    Exact(u32),
    /// The same in every lane.
    Uniform,
    /// An index below a run-time limit, as in `i < n`: it holds in every lane but at an edge.
    Within,
    /// The opposite: it holds at an edge, in any number of lanes.
    Beyond,
    /// It may single out any lanes.
    Unknown,
}

impl Condition {
    pub const TRUE: Self = Self::Exact(u32::MAX);

    pub fn is_uniform(self) -> bool {
        matches!(self, Self::Uniform | Self::Exact(0 | u32::MAX))
    }

    pub fn negated_if(self, negate: bool) -> Self {
        match self {
            Self::Exact(lanes) if negate => Self::Exact(!lanes),
            Self::Within if negate => Self::Beyond,
            Self::Beyond if negate => Self::Within,
            other => other,
        }
    }

    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Exact(a), Self::Exact(b)) => Self::Exact(a & b),
            (Self::Exact(0), _) | (_, Self::Exact(0)) => Self::Exact(0),
            (Self::TRUE, only) | (only, Self::TRUE) => only,
            (Self::Uniform, Self::Uniform) => Self::Uniform,
            (Self::Uniform | Self::Within, Self::Uniform | Self::Within) => Self::Within,
            (Self::Beyond, Self::Uniform | Self::Within | Self::Beyond)
            | (Self::Uniform | Self::Within, Self::Beyond) => Self::Beyond,
            _ => Self::Unknown,
        }
    }

    /// The lanes that pass, whenever any do.
    pub fn lanes(self) -> Option<Running> {
        let (lanes, bounded) = match self {
            Self::Exact(lanes) => (lanes, false),
            Self::Uniform => (u32::MAX, false),
            Self::Within => (u32::MAX, true),
            Self::Beyond | Self::Unknown => return None,
        };
        Some(Running { lanes, bounded })
    }
}

impl Warp<'_> {
    pub fn condition(&mut self, value: ValueId) -> Condition {
        if self.analysis.values.reg(value).file == File::UP {
            return Condition::Uniform;
        }
        if let place @ 1.. = self.places[value.index()] {
            return self.conditions[place as usize - 1].1;
        }
        let Source::Written(at) = self.analysis.values.source(value) else {
            return Condition::Unknown;
        };
        if self.depth >= MAX_DEPTH {
            return Condition::Unknown;
        }
        self.depth += 1;
        let site = std::mem::replace(&mut self.site, at);
        let condition = match self.comparison(at, self.analysis.values.reg(value)) {
            Some(condition) => condition,
            None if self.result_is_uniform(at) => Condition::Uniform,
            // All lanes of a warp see an mbarrier's phase, sooner or later.
            None if self.analysis.opcodes[at] == sym::SYNCS => Condition::Uniform,
            None => Condition::Unknown,
        };
        self.depth -= 1;
        self.site = site;
        self.conditions.push((value, condition));
        self.places[value.index()] = self.conditions.len() as u32;
        condition
    }

    fn predicate(&mut self, at: usize, reg: Reg, negated: bool) -> Condition {
        let condition = match self.analysis.values.read(at, reg) {
            _ if reg.is_constant() => Condition::TRUE,
            Some(value) => self.condition(value),
            None => Condition::Unknown,
        };
        condition.negated_if(negated)
    }

    fn predicate_operand(&mut self, at: usize, operand: &Operand) -> Option<Condition> {
        let reg = operand.reg().filter(|reg| reg.file.is_predicate())?;
        Some(self.predicate(at, reg, operand.inverted()))
    }

    /// The first result of an `ISETP`, or the test for zero of a `LOP3`.
    fn comparison(&mut self, at: usize, result: Reg) -> Option<Condition> {
        let analysis = self.analysis;
        let instruction = &analysis.code.view(at).build();
        let sources = instruction.sources();
        if instruction.results().first()?.reg() != Some(result) {
            return None;
        }
        let mut input = |index: usize| self.term(analysis.term(at, sources.get(index)?, 0)?);
        match instruction.opcode() {
            sym::LOP3 => {
                let terms = [input(0)?, input(1)?, input(2)?];
                let Value::Int(table) = sources.get(3)?.value() else {
                    return None;
                };
                let plain = self.predicate_operand(at, sources.get(4)?)? == Condition::Exact(0);
                (plain && terms.iter().all(|term| term.unknown == 0)).then(|| {
                    let [a, b, c] = terms.map(|term| self.vector(term));
                    let set = |i: usize| Expression::logic(table as u8, [a[i], b[i], c[i]]) != 0;
                    Condition::Exact(mask(set))
                })
            }
            sym::ISETP => {
                let own = match (instruction.has(sym::EX), input(0), input(1)) {
                    // The low halves of a 64-bit comparison decide what kind it is.
                    (true, ..) => match self.predicate_operand(at, sources.get(3)?)? {
                        bound @ (Condition::Within | Condition::Beyond) => bound,
                        _ => return None,
                    },
                    (_, a, b) => self.compare(instruction, a?, b?)?,
                };
                let other = self.predicate_operand(at, sources.get(2)?)?;
                let or = instruction.has(sym::OR);
                let both = own.negated_if(or).and(other.negated_if(or)).negated_if(or);
                (!instruction.has(sym::XOR)).then_some(both)
            }
            _ => None,
        }
    }

    fn compare(&self, instruction: &Instruction, a: Lanes, b: Lanes) -> Option<Condition> {
        let relation = *instruction.modifiers().first()?;
        if a.unknown | b.unknown != 0 {
            if a.is_uniform() && b.is_uniform() {
                return Some(Condition::Uniform);
            }
            // No warp's worth of lanes is below so small a limit.
            if [a, b]
                .iter()
                .any(|it| it.constant().is_some_and(|limit| (1..32).contains(&limit)))
            {
                return Some(Condition::Unknown);
            }
            // The index is the side that grows from lane to lane.
            let growth = |lanes: Lanes| -> i64 {
                let steps = self.steps[lanes.steps as usize].iter();
                steps.map(|step| i64::from(step.cast_signed())).sum()
            };
            let first_is_index = growth(a) >= growth(b);
            return Some(match relation {
                sym::LT | sym::LE => Condition::Beyond.negated_if(first_is_index),
                sym::GT | sym::GE => Condition::Within.negated_if(first_is_index),
                _ => Condition::Unknown,
            });
        }
        let holds = match relation {
            sym::EQ => std::cmp::Ordering::is_eq,
            sym::NE => std::cmp::Ordering::is_ne,
            sym::LT => std::cmp::Ordering::is_lt,
            sym::LE => std::cmp::Ordering::is_le,
            sym::GT => std::cmp::Ordering::is_gt,
            sym::GE => std::cmp::Ordering::is_ge,
            _ => return None,
        };
        let sign = if instruction.has(sym::U32) {
            0
        } else {
            1 << 31
        };
        let (a, b) = (self.vector(a), self.vector(b));
        let wide = instruction.has(sym::U64) || instruction.has(sym::S64);
        (!wide).then(|| Condition::Exact(mask(|i| holds((a[i] ^ sign).cmp(&(b[i] ^ sign))))))
    }

    pub fn guard(&mut self, at: usize) -> Condition {
        let negated = self.analysis.digest.steps[at].guard & 1 == 1;
        let predicate = self.analysis.values.guard(at);
        predicate
            .map_or(Condition::TRUE, |value| self.condition(value))
            .negated_if(negated)
    }

    pub fn guard_is_uniform(&mut self, at: usize) -> bool {
        self.guard(at).is_uniform()
    }

    /// When the branch or exit that ends `block` is taken.
    pub fn taken(&mut self, block: BlockId) -> Condition {
        let analysis = self.analysis;
        let at = analysis.cfg[block].last();
        let branch = analysis.code.like(at);
        let is_plain = !analysis.cfg[block].has_second_condition;
        match analysis.opcodes[at] {
            sym::BRA | sym::EXIT if is_plain => self.guard(at),
            sym::BRA if branch.has(sym::DIV) || branch.has(sym::CONV) => Condition::Uniform,
            sym::BRA | sym::EXIT | sym::RET | sym::CALL if analysis.cfg.call_at(at).is_none() => {
                let second = analysis.code.view(at).operand(0);
                let second = second.and_then(|op| self.predicate_operand(at, &op));
                self.guard(at).and(second.unwrap_or(Condition::TRUE))
            }
            _ if analysis.cfg.successors(block).len() > 1 => Condition::Unknown,
            _ => Condition::Exact(0),
        }
    }

    /// Whether the lanes that leave the loop all do so on one trip.
    pub fn leaves_together(&mut self, id: LoopId) -> bool {
        let Analysis { cfg, loops, .. } = self.analysis;
        let leaves = |&block: &BlockId| {
            (cfg.successors(block).iter()).any(|&next| !loops.contains(id, next))
        };
        let find = || loops[id].blocks.iter().copied().filter(leaves).collect();
        let exits = self.exits.entry(id.0).or_insert_with(find).clone();
        exits
            .into_iter()
            .all(|block| self.taken(block).is_uniform())
    }

    /// Whether all lanes take the same way from the block's dominator to it.
    pub fn arrives_together(&mut self, block: BlockId) -> bool {
        let cfg = &self.analysis.cfg;
        let top = cfg.dominator(block);
        let mut forward =
            (cfg.predecessors(block).iter()).filter(|&&p| !cfg.block_dominates(block, p));
        forward.all(|&from| {
            let mut arm = std::iter::successors(Some(from), |&b| cfg.dominator(b)).take(MAX_ARM);
            let decided = arm.find_map(|b| {
                match cfg.successors(b).len() > 1 && !self.taken(b).is_uniform() {
                    true => Some(false),
                    false => (Some(b) == top).then_some(true),
                }
            });
            decided == Some(true)
        })
    }
}

fn mask(holds: impl Fn(usize) -> bool) -> u32 {
    (0..32).fold(0, |mask, lane| mask | u32::from(holds(lane)) << lane)
}
