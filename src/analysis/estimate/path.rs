//! How long one warp takes over a trip if only the warps in step with it share the units.

use smallvec::SmallVec;

use super::{
    Limit,
    legs::{Leg, PIPES, at_most_one, later},
    resources::{Rates, UNITS},
    steps::{Part, Step},
};
use crate::ir::{InstId, set_bits};

/// Why a warp waits, in Nsight Compute's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reason {
    LongScoreboard,
    ShortScoreboard,
    Barrier,
    Gmma,
    Drain,
    LgThrottle,
    MioThrottle,
    MathPipeThrottle,
    Wait,
}

impl Reason {
    pub const fn name(self) -> &'static str {
        match self {
            Self::LongScoreboard => "long_scoreboard",
            Self::ShortScoreboard => "short_scoreboard",
            Self::Barrier => "barrier",
            Self::Gmma => "gmma",
            Self::Drain => "drain",
            Self::LgThrottle => "lg_throttle",
            Self::MioThrottle => "mio_throttle",
            Self::MathPipeThrottle => "math_pipe_throttle",
            Self::Wait => "wait",
        }
    }
}

/// The cycles for which a warp stands at one step.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pause {
    /// The step's position.
    pub step: usize,
    pub reason: Reason,
    pub cycles: f32,
    pub awaited: Option<InstId>,
}

/// What is remembered of the cause of a wait. A gain needs only the time, and so takes `()`.
pub(super) trait Blame: Copy {
    fn on(at: InstId, reason: Reason) -> Self;

    fn culprit(self) -> Option<(InstId, Reason)>;
}

impl Blame for () {
    fn on(_: InstId, _: Reason) {}

    fn culprit(self) -> Option<(InstId, Reason)> {
        None
    }
}

/// The instruction that is waited for, and why.
pub(super) type Cause = (InstId, Reason);

impl Blame for Cause {
    fn on(at: InstId, reason: Reason) -> Self {
        (at, reason)
    }

    fn culprit(self) -> Option<Self> {
        Some(self)
    }
}

/// When something will be done, and what that is.
#[derive(Clone, Copy)]
struct Due<B> {
    time: f32,
    by: B,
}

impl<B: Blame> Due<B> {
    fn done() -> Self {
        Self {
            time: 0.0,
            by: B::on(InstId::default(), Reason::Wait),
        }
    }

    #[inline]
    fn later(self, other: Self) -> Self {
        if other.time > self.time { other } else { self }
    }
}

/// Operations that are committed in groups, and awaited by group.
struct Groups<B> {
    open: Due<B>,
    closed: SmallVec<[Due<B>; 8]>,
}

impl<B: Blame> Groups<B> {
    fn new() -> Self {
        Self {
            open: Due::done(),
            closed: SmallVec::new(),
        }
    }

    fn commit(&mut self) {
        self.closed.push(self.open);
    }

    /// The newest group that a wait for all but `pending` waits for.
    fn all_but(&self, pending: u8) -> Due<B> {
        let mut newest_first = self.closed.iter().rev().copied();
        newest_first.nth(pending.into()).unwrap_or(Due::done())
    }
}

/// One warp on its way through the steps.
pub(super) struct Path<'a, B> {
    /// The warps of one scheduler that run in step with it, itself included. For a warp that is
    /// alone on its multiprocessor, a quarter.
    crowd: f32,
    rates: &'a Rates,
    now: f32,
    /// When each unit has served all that it was asked for.
    free: [f32; UNITS.len()],
    boards: [Due<B>; 8],
    copies: Groups<B>,
    mmas: Groups<B>,
    mbarriers: SmallVec<[(u32, Due<B>); 4]>,
    stores: Due<B>,
    pub pauses: Vec<Pause>,
}

impl<'a, B: Blame> Path<'a, B> {
    pub fn new(crowd: f32, rates: &'a Rates) -> Self {
        Self {
            crowd,
            rates,
            now: 0.0,
            free: Default::default(),
            boards: [Due::done(); _],
            copies: Groups::new(),
            mmas: Groups::new(),
            mbarriers: SmallVec::new(),
            stores: Due::done(),
            pauses: Vec::new(),
        }
    }

    /// Takes one trip, with `changed` in the place of the legs that have their indices, and returns
    /// its cycles. `pauses` then has that trip's.
    pub fn trip(&mut self, legs: &[Leg], changed: &[(usize, Leg)]) -> f32 {
        let (start, mut changed) = (self.now, changed.iter().peekable());
        self.pauses.clear();
        for (index, leg) in legs.iter().enumerate() {
            self.take(changed.next_if(|it| it.0 == index).map_or(leg, |it| &it.1));
        }
        self.now - start
    }

    #[inline(always)]
    fn take(&mut self, leg: &Leg) {
        let (step, now) = (&leg.last, self.now);
        for pipe in 0..PIPES {
            self.free[pipe] = later(self.free[pipe] + leg.busy[pipe], now + leg.done[pipe]);
        }
        self.now += leg.cycles;
        if step.control.wait != 0 {
            let boards = set_bits(step.control.wait.into()).map(|board| self.boards[board]);
            self.wait(leg.position, step, boards.fold(Due::done(), Due::later));
        }
        for pipe in 0..PIPES {
            self.free[pipe] = later(self.free[pipe], self.now) + leg.last_busy[pipe];
        }
        if step.is_queued() {
            self.queued(leg.position, step);
        }
        self.now += step.delay();
    }

    #[inline]
    fn wait(&mut self, position: usize, step: &Step, due: Due<B>) {
        let cycles = later(at_most_one(step.path_rate) * (due.time - self.now), 0.0);
        self.now += cycles;
        if let Some((by, reason)) = due.by.culprit().filter(|_| cycles > 0.0) {
            self.pauses.push(Pause {
                step: position,
                reason,
                cycles,
                awaited: (!matches!(reason, Reason::LgThrottle | Reason::MioThrottle))
                    .then_some(by),
            });
        }
    }

    /// Asks `unit` for `cycles`, and returns when it has served them.
    #[inline]
    fn hold(&mut self, unit: Limit, cycles: f32) -> f32 {
        let free = &mut self.free[unit as usize];
        *free = later(*free, self.now) + cycles;
        *free
    }

    #[inline(always)]
    fn queued(&mut self, position: usize, step: &Step) {
        let (rates, latencies) = (self.rates, self.rates.latencies);
        let due = |time: f32, reason: Reason| Due {
            time,
            by: B::on(step.at, reason),
        };
        let (mut on_chip, mut served) = (step.shared, self.now);
        if step.unit >= Limit::Shared {
            let full = match step.unit {
                Limit::L1 => Reason::LgThrottle,
                _ => Reason::MioThrottle,
            };
            let room = self.free[Limit::Shared as usize] - latencies.queue;
            self.wait(position, step, due(room, full));
            on_chip += step.cycles;
        } else {
            served = self.free[step.unit as usize];
        }
        let mut ask = |unit: Limit, cycles: f32| {
            if cycles > 0.0 {
                served = later(served, self.hold(unit, step.rate * self.crowd * cycles));
            }
        };
        ask(Limit::Shared, on_chip);
        if step.part != Part::Plain {
            ask(Limit::L2, rates.l2_byte * step.l2_bytes);
            ask(Limit::Dram, rates.dram_byte * step.dram_bytes);
            ask(Limit::Atomic, rates.atomic * step.atomics);
        }
        let (done, mut reason) = (served + step.latency, Reason::ShortScoreboard);
        let mut result = None;
        match step.part {
            Part::Plain => {}
            Part::Far => {
                reason = Reason::LongScoreboard;
                if step.control.write.is_none() && step.l2_bytes > 0.0 {
                    self.stores = due(served + latencies.l2, Reason::Drain);
                }
            }
            Part::Copy => {
                self.copies.open = self.copies.open.later(due(done, Reason::LongScoreboard))
            }
            Part::CommitCopies => {
                self.copies.commit();
                return;
            }
            Part::AwaitCopies(pending) => {
                self.wait(position + 1, step, self.copies.all_but(pending))
            }
            Part::AsyncMma(closes) => {
                self.mmas.open = due(done, Reason::Gmma);
                if closes {
                    self.mmas.commit();
                }
            }
            Part::AwaitMmas(pending) => self.wait(position, step, self.mmas.all_but(pending)),
            Part::Expect(address) => {
                reason = Reason::LongScoreboard;
                self.mbarriers.retain(|it| it.0 != address);
                self.mbarriers.truncate(16);
                self.mbarriers.insert(0, (address, due(done, reason)));
                result = Some(due(self.now + latencies.short, reason));
            }
            Part::AwaitMbarrier(address) => {
                reason = Reason::LongScoreboard;
                let copy = self.mbarriers.iter().find(|it| it.0 == address);
                result = copy.map(|it| due(done, reason).later(it.1));
            }
            Part::Barrier => {
                // The last warp arrives when the units have served all of them.
                let units = self.free[..=Limit::Shared as usize].iter().enumerate();
                let units = units.filter(|&(unit, _)| {
                    unit != Limit::Tensor as usize || self.mmas.closed.is_empty()
                });
                let last = units.fold(self.now, |last, (_, &free)| later(last, free));
                self.wait(
                    position,
                    step,
                    due(last + latencies.barrier, Reason::Barrier),
                );
            }
            Part::Exit => self.wait(position, step, self.stores),
        }
        if let Some(board) = step.control.write {
            self.release(board, result.unwrap_or(due(done, reason)));
        }
        if let Some(board) = step.control.read {
            let taken = later(self.free[Limit::Shared as usize], self.now) + latencies.operands;
            self.release(board, due(taken, reason));
        }
    }

    /// Lets a scoreboard be released no earlier than `due`.
    #[inline]
    fn release(&mut self, board: u8, due: Due<B>) {
        let board = &mut self.boards[usize::from(board) % 8];
        *board = board.later(due);
    }
}
