//! Sums up the arithmetic between one wait and the next. A region is timed again for each fix, and
//! three in four of its steps neither wait nor set a scoreboard.

use std::ops::RangeInclusive;

use super::{Limit, region::Changes, steps::Step};

/// The units of one scheduler: all before shared memory.
pub(super) const PIPES: usize = Limit::Shared as usize;

/// Steps that only pass through the scheduler's pipes, and the step after them.
#[derive(Clone, Copy)]
pub(super) struct Leg {
    /// The cycles from the first step to `last`.
    pub cycles: f32,
    /// The cycles for which the steps hold each pipe.
    pub busy: [f32; PIPES],
    /// When each pipe would have served them if it had been idle, from the first step.
    pub done: [f32; PIPES],
    pub last: Step,
    /// The cycles for which `last` holds each pipe.
    pub last_busy: [f32; PIPES],
    /// The position of `last` in its region.
    pub position: usize,
}

/// `f32::max` also allows for NaN, which makes it several instructions.
#[inline]
pub(super) fn later(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// `part.min(1.0)`, likewise without the care for NaN.
#[inline]
pub(super) fn at_most_one(part: f32) -> f32 {
    if part < 1.0 { part } else { 1.0 }
}

impl Leg {
    /// `crowd` warps of the scheduler take each step together.
    #[inline]
    fn new<'a>(
        positions: RangeInclusive<usize>,
        mut steps: impl FnMut(usize) -> &'a Step,
        crowd: f32,
    ) -> Self {
        let held = |step: &Step| {
            let own = (step.unit < Limit::Shared).then_some((step.unit, step.cycles));
            [
                (Limit::Issue, step.issue),
                own.unwrap_or((Limit::Issue, 0.0)),
            ]
            .map(|(pipe, cycles)| (pipe as usize % PIPES, step.rate * cycles * crowd))
        };
        let (first, position) = positions.into_inner();
        let [mut busy, mut done, mut last_busy] = [[0.0; PIPES]; 3];
        let mut now = 0.0;
        for step in (first..position).map(&mut steps) {
            for (pipe, cycles) in held(step) {
                busy[pipe] += cycles;
                done[pipe] = later(done[pipe], now) + cycles;
            }
            now += step.delay();
        }
        let last = *steps(position);
        held(&last)
            .into_iter()
            .for_each(|(pipe, cycles)| last_busy[pipe] += cycles);
        Self {
            cycles: now,
            busy,
            done,
            last,
            last_busy,
            position,
        }
    }
}

/// The legs of a region.
pub(super) struct Legs {
    pub all: Vec<Leg>,
    crowd: f32,
}

impl Legs {
    /// `crowd` warps of the scheduler take each step together.
    pub fn new(steps: &[Step], crowd: f32) -> Self {
        let (mut all, mut first) = (Vec::with_capacity(steps.len() / 2), 0);
        for (position, step) in steps.iter().enumerate() {
            if step.control.wait != 0 || step.is_queued() || position + 1 == steps.len() {
                all.push(Leg::new(first..=position, |it| &steps[it], crowd));
                first = position + 1;
            }
        }
        Self { all, crowd }
    }

    /// The legs that `changes` to `steps` alter, each with its index. Ascending. No fix makes a step
    /// wait or queue that did not before.
    pub fn changed(&self, steps: &[Step], changes: &Changes) -> Vec<(usize, Leg)> {
        let (mut legs, mut changes, mut index) = (Vec::new(), changes.iter().peekable(), 0);
        while let Some(&&(next, _)) = changes.peek() {
            while self.all[index].position < next {
                index += 1;
            }
            let first = index
                .checked_sub(1)
                .map_or(0, |it| self.all[it].position + 1);
            let step = |position: usize| {
                let change = changes.next_if(|it| it.0 == position);
                change.map_or(&steps[position], |it| &it.1)
            };
            legs.push((
                index,
                Leg::new(first..=self.all[index].position, step, self.crowd),
            ));
        }
        legs
    }
}
