//! Takes one warp through a kernel. Both arms of a branch are followed, and of a long loop the
//! first two trips and the last.

use index_vec::IndexVec;
use smallvec::SmallVec;

use super::{
    machine::{Flow, Machine, Trace, Visit},
    order::Order,
    program::{Program, Slot},
    word::{Roots, Word},
};
use crate::{
    ir::{BlockId, Callee, FunctionId, KernelIr, LoopId, LoopKind},
    isa::{Class, Operation},
};

/// The weight of a path that the stand-ins rule out. It is followed for its addresses.
pub(super) const UNLIKELY: f64 = 1e-6;
/// The trips of a loop whose end depends on data.
pub const GUESSED_TRIPS: f64 = 32.0;
/// The most that a loop is taken to make if its end depends on stand-ins.
const MOST_ASSUMED_TRIPS: f64 = 256.0;
/// The least for such a loop with MMAs or mbarriers.
const LEAST_TILE_TRIPS: f64 = 16.0;
/// How many trips are followed one by one if the counter does not change by a fixed step.
const MOST_FOLLOWED_TRIPS: usize = 12;
/// After this many passes over the program, each loop is followed for one trip only.
const MOST_PASSES: usize = 16;

/// The branch that last could have left a loop.
#[derive(Clone, Copy)]
struct WayOut {
    from: BlockId,
    /// `None` for an `EXIT`.
    to: Option<BlockId>,
    condition: Word,
}

struct Walk<'w, 'a> {
    ir: &'a KernelIr,
    program: &'w Program<'a>,
    order: &'w Order,
    machine: Machine,
    /// For each block, what has come to it from each predecessor since it last ran.
    arrivals: IndexVec<BlockId, SmallVec<[(BlockId, Flow); 2]>>,
    /// How each block was last entered.
    entered: IndexVec<BlockId, Option<Flow>>,
    ways_out: IndexVec<LoopId, Option<WayOut>>,
    /// How many more steps may be taken before loops are cut short.
    budget: usize,
}

/// What the warp does whose threads are `lanes`.
pub(super) fn run<'a>(
    ir: &'a KernelIr,
    program: &Program<'a>,
    order: &Order,
    machine: Machine,
    lanes: u32,
) -> Trace {
    let mut walk = Walk {
        ir,
        program,
        order,
        machine,
        arrivals: ir.cfg.per_block(SmallVec::new()),
        entered: ir.cfg.per_block(None),
        ways_out: ir.loops.ids().map(|_| None).collect(),
        budget: MOST_PASSES * (program.slots + ir.cfg.blocks.len() + 256),
    };
    let start = Flow {
        lanes,
        weight: 1.0,
        unsure: !ir.entry,
        bounded: false,
        leaky: false,
    };
    walk.arrive(BlockId::new(0), BlockId::new(0), start);
    let (mut calls, mut counted) = (vec![0.0; ir.cfg.functions.len()], 0);
    for (function, blocks) in order.functions() {
        // Only now is it known how many trips the loops round its calls make.
        for visit in &walk.machine.trace.visits[counted..] {
            if let Some(Callee::Local(callee)) = ir.cfg[visit.block].calls {
                calls[callee.index()] += visit.flow.weight;
            }
        }
        counted = walk.machine.trace.visits.len();
        if function > 0 {
            walk.call(function, calls[function.index()]);
        }
        walk.blocks(blocks);
    }
    walk.machine.trace
}

impl Walk<'_, '_> {
    /// Lets one arrival stand for all the calls of `function`, which run so many `times`.
    fn call(&mut self, function: FunctionId, times: f64) {
        let arrivals = &mut self.arrivals[self.ir.cfg.entry_of(function)];
        let lanes = arrivals.iter().fold(0, |all, it| all | it.1.lanes);
        arrivals.truncate(1);
        for (_, flow) in arrivals {
            (flow.lanes, flow.weight) = (lanes, times);
        }
    }

    fn blocks(&mut self, blocks: &[BlockId]) {
        for &block in blocks {
            match self.ir.loops.innermost(block) {
                _ if self.arrivals[block].is_empty() => {}
                Some(inner) if self.ir.loops[inner].header == block => self.repeat(inner),
                _ => {
                    let flow = self.enter(block);
                    self.run_block(block, flow);
                }
            }
        }
    }

    fn arrive(&mut self, from: BlockId, to: BlockId, flow: Flow) {
        self.arrivals[to].push((from, flow));
    }

    /// Merges what has arrived at the block, and sets its joins.
    fn enter(&mut self, block: BlockId) -> Flow {
        let cfg = &self.ir.cfg;
        let mut arrivals = std::mem::take(&mut self.arrivals[block]);
        let heaviest = arrivals.iter().fold(arrivals[0].1, |best, it| {
            if it.1.weight > best.weight {
                it.1
            } else {
                best
            }
        });
        arrivals.retain(|it| !heaviest.outweighs(it.1));
        // Lanes may leave a loop by one edge on several trips.
        arrivals.sort_by_key(|it| it.0);
        arrivals.dedup_by(|(from, later), (kept_from, kept)| {
            if from == kept_from {
                (kept.lanes, kept.weight) =
                    (kept.lanes | later.lanes, kept.weight.max(later.weight));
            }
            from == kept_from
        });
        arrivals.sort_by(|a, b| b.1.weight.total_cmp(&a.1.weight));
        let mut flow = arrivals[0].1;
        let any_unsure = arrivals.iter().any(|it| it.1.unsure);
        for (_, other) in &arrivals[1..] {
            flow.lanes |= other.lanes;
            flow.weight += other.weight;
            flow.bounded |= other.bounded;
            flow.leaky |= other.leaky;
        }
        flow.unsure = any_unsure;
        let above = cfg.dominator(block).and_then(|it| self.entered[it]);
        if let Some(above) = above.filter(|it| flow.weight > 0.99 * it.weight) {
            flow.weight = above.weight;
            // All lanes that parted have met again.
            if cfg.predecessors(block).len() > 1
                && flow.lanes == above.lanes
                && !flow.leaky
                && !self.is_header(block)
            {
                flow = above;
            }
        }

        let position = |from: BlockId| cfg.predecessors(block).binary_search(&from).ok();
        let ways: SmallVec<[_; 2]> = (arrivals
            .iter()
            .filter_map(|it| Some((position(it.0)?, it.1.lanes))))
        .collect();
        let joins = self.program.joins.get(block).iter().map(|&(slot, first)| {
            let alternatives = &self.program.alternatives[first as usize..];
            let ways = ways
                .iter()
                .map(|&(position, lanes)| (alternatives[position], lanes));
            (slot, self.machine.join(ways, any_unsure))
        });
        for (slot, word) in joins.collect::<SmallVec<[_; 8]>>() {
            self.machine.write(slot, word);
        }
        flow
    }

    fn is_header(&self, block: BlockId) -> bool {
        (self.ir.loops.innermost(block)).is_some_and(|id| self.ir.loops[id].header == block)
    }

    fn run_block(&mut self, block: BlockId, flow: Flow) {
        let (ir, steps) = (self.ir, self.program.steps(block));
        self.entered[block] = Some(flow);
        self.budget = self.budget.saturating_sub(1 + steps.len());
        self.machine.trace.visits.push(Visit { block, flow });
        self.machine.run(ir, steps, flow);
        if let Some(Callee::Local(callee)) = ir.cfg[block].calls {
            // Its arguments are not followed, so one pass serves all its calls.
            let unsure = Flow {
                unsure: true,
                ..flow
            };
            self.arrive(block, ir.cfg.entry_of(callee), unsure);
        }
        let is_hot = |next: &BlockId| ir.cold_block(*next).is_none();
        let onward: SmallVec<[_; 2]> = ir
            .cfg
            .successors(block)
            .iter()
            .copied()
            .filter(is_hot)
            .collect();
        let ends = ir.code.operation(ir.cfg[block].last()).leaves_function();
        match (self.program.taken[block], &onward[..]) {
            (Some(taken), &[next]) if ends => {
                let condition = self.machine.read(taken);
                self.branch(block, flow, condition, [Some(next), None]);
            }
            (Some(taken), &[next, target]) => {
                let condition = self.machine.read(taken);
                self.branch(block, flow, condition, [Some(next), Some(target)]);
            }
            _ => {
                let weight = flow.weight / onward.len() as f64;
                for next in onward {
                    self.arrive(block, next, Flow { weight, ..flow });
                }
            }
        }
    }

    /// `arms` are where the lanes go in which `condition` fails and holds.
    fn branch(&mut self, from: BlockId, flow: Flow, condition: Word, arms: [Option<BlockId>; 2]) {
        let (ir, roots) = (self.ir, condition.roots);
        let innermost = ir.loops.innermost(from);
        let leaves_loop = |arm: Option<BlockId>| {
            innermost.is_some_and(|id| arm.is_none_or(|to| !ir.loops.contains(id, to)))
        };
        let exits = |arm: Option<BlockId>| {
            arm.is_none_or(|to| {
                let first = ir.code.form(ir.cfg[to].first());
                first.operation == Operation::Exit && !first.is_guarded()
            })
        };
        if let (Some(id), Some(&to)) = (innermost, arms.iter().find(|&&it| leaves_loop(it))) {
            let known = &mut self.ways_out[id];
            if condition.margin != 0 || known.is_none_or(|it| it.condition.margin == 0) {
                *known = Some(WayOut {
                    from,
                    to,
                    condition,
                });
            }
        }
        let is_known = condition.spread.is_known();
        let is_open = !is_known || roots.meets(Roots::GUESS | Roots::FLAG);
        let holds = if is_known {
            self.machine.trace.spreads.mask(condition)
        } else {
            0
        };
        let lanes = [flow.lanes & !holds, flow.lanes & holds];
        let is_assumed = roots.meets(Roots::OF_THIS_RUN);
        for (side, arm) in arms.into_iter().enumerate() {
            let (Some(to), other) = (arm, arms[1 - side]) else {
                continue;
            };
            let mut next = flow;
            next.unsure |= !is_known || roots.meets(Roots::UNSURE);
            next.bounded |= roots.meets(Roots::BOUNDED);
            if is_open {
                next.weight *= match [arm, other].map(|it| leaves_loop(it) || exits(it)) {
                    [true, false] => UNLIKELY,
                    [false, true] => 1.0,
                    // The arm that the stand-ins choose gives the joins their values.
                    _ if lanes[side] == 0 => 0.499,
                    _ => 0.501,
                };
            } else if lanes[side] != 0 {
                next.lanes = lanes[side];
            } else if !is_assumed {
                continue;
            } else if exits(other) && innermost.is_none() && !self.machine.has_worked {
                // The kernel would end before it has done anything. So its sizes are larger, or
                // it works in other blocks, with lanes that are not known.
                next.unsure |= roots.meets(Roots::ANY_THREAD) && !roots.meets(Roots::STAND_INS);
            } else {
                next.weight *= UNLIKELY;
                next.unsure |= roots.meets(Roots::ANY_THREAD);
            }
            next.leaky |= next.unsure && (leaves_loop(other) || exits(other));
            self.arrive(from, to, next);
        }
    }

    fn repeat(&mut self, id: LoopId) {
        let (ir, header) = (self.ir, self.ir.loops[id].header);
        let entry = self.enter(header);
        let outer = self.machine.begin_loop(ir.loops[id].kind == LoopKind::Work);
        let (mut flow, mut margins) = (entry, SmallVec::<[i32; 4]>::new());
        let mut is_last = self.budget == 0 || ir.loops[id].kind != LoopKind::Work;
        let mut counted = ir.loops[id].kind != LoopKind::Work;
        self.ways_out[id] = None;
        let start = self.machine.trace.mark();
        let staying = loop {
            let (mark, before) = (self.machine.trace.mark(), self.joins_at(header));
            self.run_block(header, flow);
            self.blocks(self.order.of_loop(id));
            self.arrivals[header].retain(|it| !flow.outweighs(it.1));
            if self.arrivals[header].is_empty() {
                break 0;
            }
            let staying = self.arrivals[header]
                .iter()
                .fold(0, |all, it| all | it.1.lanes);
            let condition = self.ways_out[id].map_or(Word::UNKNOWN, |it| it.condition);
            if is_last {
                self.arrivals[header].clear();
                self.machine
                    .trace
                    .repeat(mark, if counted { 1.0 } else { GUESSED_TRIPS });
                break staying;
            }
            self.machine.keep_parted(entry.lanes & !staying);
            flow = Flow {
                weight: entry.weight,
                ..self.enter(header)
            };
            margins.push(condition.margin);
            let is_open =
                !condition.spread.is_known() || condition.roots.meets(Roots::GUESS | Roots::FLAG);
            let remaining = match (is_open, margins.len()) {
                (_, 1) => None,
                (true, done) | (false, done @ MOST_FOLLOWED_TRIPS..) => {
                    Some((GUESSED_TRIPS - done as f64, false))
                }
                (false, _) => {
                    remaining_trips(&margins, self.changes_evenly(id)).map(|it| (it, true))
                }
            };
            if let Some((remaining, is_counted)) = remaining {
                let is_assumed = condition.roots.meets(Roots::STAND_INS);
                let most = if is_assumed {
                    MOST_ASSUMED_TRIPS
                } else {
                    f64::MAX
                };
                self.machine.trace.repeat(mark, remaining.min(most));
                if is_counted {
                    self.skip_trips(header, &before, remaining as u32 - 1);
                }
                self.machine.trace.guessed_trips |= !is_counted && !entry.is_unlikely();
                (is_last, counted) = (true, true);
            }
            is_last |= self.budget == 0;
        };
        self.machine.end_loop(outer);
        self.lengthen(id, start, entry);
        let is_by_lane = self.ways_out[id].is_some_and(|it| !it.condition.spread.is_known());
        if staying != 0
            && ir.loops[id].kind == LoopKind::Work
            && (staying != entry.lanes || is_by_lane)
        {
            // Each lane leaves with the values of its own last trip, which was not followed.
            for &block in &ir.loops[id].blocks {
                self.machine.forget(self.program.steps(block));
                (self.program.joins.get(block).iter())
                    .for_each(|it| self.machine.write(it.0, Word::UNKNOWN));
            }
        }
        if let (
            1..,
            Some(WayOut {
                from, to: Some(to), ..
            }),
        ) = (staying, self.ways_out[id])
        {
            self.arrive(
                from,
                to,
                Flow {
                    lanes: staying,
                    ..entry
                },
            );
        }
    }

    /// Which block is followed, and the stand-ins, may cut a loop over tiles short, as at the
    /// diagonal of causal attention. It then counts as if it made [`LEAST_TILE_TRIPS`].
    fn lengthen(&mut self, id: LoopId, start: [usize; 3], entry: Flow) {
        let (ir, trace) = (self.ir, &mut self.machine.trace);
        let is_assumed =
            self.ways_out[id].is_some_and(|it| it.condition.roots.meets(Roots::STAND_INS));
        if !is_assumed || ir.loops[id].has_inner_work || ir.loops[id].kind != LoopKind::Work {
            return;
        }
        let at_header = trace.visits[start[0]..]
            .iter()
            .filter(|it| it.block == ir.loops[id].header);
        let trips = at_header.map(|it| it.flow.weight).sum::<f64>() / entry.weight;
        let has_tiles = |at| {
            matches!(ir.code.class(at), Class::Mma(_))
                || ir.code.operation(at) == Operation::Mbarrier
        };
        if trips < LEAST_TILE_TRIPS && ir.loop_instructions(id).any(has_tiles) {
            trace.repeat(start, LEAST_TILE_TRIPS / trips);
        }
    }

    fn joins_at(&self, header: BlockId) -> SmallVec<[(Slot, Word); 8]> {
        let joins = self.program.joins.get(header).iter();
        joins
            .map(|&(slot, _)| (slot, self.machine.word(slot)))
            .collect()
    }

    /// Whether the loop is too long to be one whose counter is doubled or halved, so that two
    /// trips tell its step.
    fn changes_evenly(&self, id: LoopId) -> bool {
        const LONGEST_TREE_STEP: usize = 96;
        self.ir
            .loop_instructions(id)
            .nth(LONGEST_TREE_STEP)
            .is_some()
    }

    /// Moves each join of a loop on by `count` times what the last trip added to it.
    fn skip_trips(&mut self, header: BlockId, before: &[(Slot, Word)], count: u32) {
        let mut after = self.joins_at(header);
        for ((slot, word), (_, old)) in after.iter_mut().zip(before) {
            if self.program.counters.contains(slot) && old.spread.is_known() {
                let step = word.first.wrapping_sub(old.first);
                word.first = word.first.wrapping_add(step.wrapping_mul(count));
                self.machine.write(*slot, *word);
            }
        }
    }
}

/// The trips that a loop still makes, if its margins so far near zero by a fixed step.
fn remaining_trips(margins: &[i32], trust_two: bool) -> Option<f64> {
    let (earlier, &[before, last]) = margins.split_last_chunk()?;
    let step = i64::from(last) - i64::from(before);
    let is_even =
        (earlier.last()).map_or(trust_two, |&it| i64::from(before) - i64::from(it) == step);
    let nears_zero = step != 0 && (i64::from(last) < 0) == (step > 0);
    (is_even && nears_zero).then(|| (-f64::from(last) / step as f64).ceil().max(1.0))
}
