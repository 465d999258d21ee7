//! The registers of one warp, and the record of what it did.

use super::{
    program::{Action, Address, Argument, Program, Slot, Step},
    run::UNLIKELY,
    word::{Roots, Spread, Spreads, Word, by_lane},
};
use crate::{
    ir::{BlockId, InstId, KernelIr},
    isa::{Direction, Memory},
};

/// The lanes that come some way, and how often.
#[derive(Clone, Copy, Debug)]
pub(super) struct Flow {
    pub lanes: u32,
    pub weight: f64,
    /// Whether any of `lanes` may in truth be missing.
    pub unsure: bool,
    /// Whether they were all taken to pass a check against a run-time limit.
    pub bounded: bool,
    /// Whether some of them may have ended or left their loop, so that no join brings them back.
    pub leaky: bool,
}

impl Flow {
    /// Whether `other` is a path that the stand-ins rule out, and this one is not.
    pub fn outweighs(self, other: Self) -> bool {
        other.weight < 10.0 * UNLIKELY * self.weight
    }

    pub fn is_unlikely(self) -> bool {
        self.weight < 10.0 * UNLIKELY
    }
}

/// One run of a block.
pub(super) struct Visit {
    pub block: BlockId,
    pub flow: Flow,
}

/// One run of an access.
pub(super) struct Touch {
    pub at: InstId,
    /// Global, shared or constant.
    pub memory: Memory,
    pub address: Word,
    pub flow: Flow,
    /// Numbers the runs of work loops. It is 0 outside them.
    pub loop_run: u32,
}

/// One arrival at an mbarrier, or one wait for it.
pub(super) struct Signal {
    pub at: InstId,
    pub address: Word,
    /// The bytes of asynchronous copies that it announces.
    pub bytes: u32,
    pub weight: f64,
}

/// What one warp did.
pub(super) struct Trace {
    pub visits: Vec<Visit>,
    pub touches: Vec<Touch>,
    pub signals: Vec<Signal>,
    /// For the addresses of `touches`.
    pub spreads: Spreads,
    /// Whether the trips of some loop depend on data.
    pub guessed_trips: bool,
}

impl Trace {
    pub fn mark(&self) -> [usize; 3] {
        [self.visits.len(), self.touches.len(), self.signals.len()]
    }

    /// Lets what was done since `mark` count `times` times.
    pub fn repeat(&mut self, [visits, touches, signals]: [usize; 3], times: f64) {
        let visits = self.visits[visits..]
            .iter_mut()
            .map(|it| &mut it.flow.weight);
        let touches = self.touches[touches..]
            .iter_mut()
            .map(|it| &mut it.flow.weight);
        let signals = self.signals[signals..].iter_mut().map(|it| &mut it.weight);
        visits
            .chain(touches)
            .chain(signals)
            .for_each(|weight| *weight *= times);
    }
}

/// One warp on its way.
pub(super) struct Machine {
    words: Vec<Word>,
    pub trace: Trace,
    /// Whether it has stored anything, or run a loop.
    pub has_worked: bool,
    /// The lanes that have left a loop which others still run. They keep their registers.
    parted: u32,
    loop_run: u32,
    loop_runs: u32,
}

impl Machine {
    /// Warp number `warp` of a block of this shape.
    pub fn new(program: &Program<'_>, shape: [u32; 3], warp: u32) -> Self {
        let (mut words, mut spreads) = (
            vec![Word::UNDEFINED; program.slots],
            Spreads::with_capacity(program.slots / 2),
        );
        for &(slot, input) in &program.initial {
            words[slot as usize] = program.inputs.word(input, shape, warp, &mut spreads);
        }
        Self {
            words,
            trace: Trace {
                visits: Vec::new(),
                touches: Vec::with_capacity(program.slots),
                signals: Vec::new(),
                spreads,
                guessed_trips: false,
            },
            has_worked: false,
            parted: 0,
            loop_run: 0,
            loop_runs: 0,
        }
    }

    pub fn word(&self, slot: Slot) -> Word {
        self.words[slot as usize]
    }

    #[inline(always)]
    pub fn read(&mut self, argument: Argument) -> Word {
        match argument.inverted || argument.negated {
            false => self.word(argument.slot),
            true => self.read_with_signs(argument),
        }
    }

    #[inline(never)]
    fn read_with_signs(&mut self, argument: Argument) -> Word {
        let word = self.word(argument.slot);
        let apply = |bits: u32| {
            let bits = if argument.inverted { !bits } else { bits };
            if argument.negated {
                bits.wrapping_neg()
            } else {
                bits
            }
        };
        match word.spread {
            Spread::NONE => Word {
                first: apply(word.first),
                ..word
            },
            spread if spread.is_known() => {
                let spreads = &mut self.trace.spreads;
                let vector = spreads.vector(word);
                spreads.word(by_lane(|lane| apply(vector[lane])), word)
            }
            _ => word,
        }
    }

    #[inline]
    pub fn write(&mut self, slot: Slot, word: Word) {
        self.words[slot as usize] = match (self.parted, self.word(slot)) {
            (1.., old) if old.spread.is_known() => {
                self.trace.spreads.blend(!self.parted, word, old)
            }
            _ => word,
        };
    }

    /// What a join holds. Each way has its input and its lanes, the likeliest first.
    pub fn join(&mut self, ways: impl Iterator<Item = (Slot, u32)>, unsure: bool) -> Word {
        let (mut word, mut settled) = (Word::UNDEFINED, 0);
        for (slot, lanes) in ways {
            let other = self.word(slot);
            let differs = (other.first, other.spread) != (word.first, word.spread);
            if word.spread == Spread::UNDEFINED {
                word = other;
            } else if lanes & !settled != 0 {
                word = self.trace.spreads.blend(settled, word, other);
            } else if unsure && differs && other.spread != Spread::UNDEFINED {
                return Word::UNKNOWN;
            }
            settled |= lanes;
        }
        word
    }

    /// Forgets what the steps have computed.
    pub fn forget(&mut self, steps: &[Step]) {
        for step in steps {
            if let Action::Compute(slot, ..) | Action::Copy(slot, _) = step.action {
                self.write(slot, Word::UNKNOWN);
            }
        }
    }

    /// Returns what [`end_loop`](Self::end_loop) takes.
    pub fn begin_loop(&mut self, is_work: bool) -> (u32, u32) {
        let outer = (self.parted, self.loop_run);
        if is_work {
            self.loop_runs += 1;
            (self.loop_run, self.has_worked) = (self.loop_runs, true);
        }
        outer
    }

    pub fn keep_parted(&mut self, lanes: u32) {
        self.parted |= lanes;
    }

    pub fn end_loop(&mut self, outer: (u32, u32)) {
        (self.parted, self.loop_run) = outer;
    }

    pub fn run(&mut self, ir: &KernelIr, steps: &[Step], flow: Flow) {
        for &Step { at, action } in steps {
            match action {
                Action::Compute(slot, primitive, [a, b, c]) => {
                    let inputs = [self.read(a), self.read(b), self.read(c)];
                    let result = primitive.apply(&mut self.trace.spreads, inputs);
                    self.write(slot, result);
                }
                Action::Spill(slot, _)
                    if flow.is_unlikely() && self.word(slot).spread.is_known() => {}
                Action::Copy(slot, from) | Action::Spill(slot, from) => {
                    let word = self.read(from);
                    self.write(slot, word);
                }
                Action::Access(memory, address, guard) => {
                    if let Some(flow) = self.under(flow, guard) {
                        self.touch(ir, at, memory, address, flow);
                    }
                }
                Action::Mbarrier(address, bytes, guard) => {
                    if let Some(flow) = self.under(flow, guard) {
                        let bytes = Some(self.read(bytes))
                            .filter(|it| it.is_uniform() && !it.roots.meets(Roots::ASSUMED));
                        let signal = Signal {
                            at,
                            address: self.address(address),
                            bytes: bytes.map_or(0, |it| it.first),
                            weight: flow.weight,
                        };
                        self.trace.signals.push(signal);
                    }
                }
                Action::Nothing => {}
            }
        }
    }

    /// The part of `flow` that passes a guard, unless none can.
    #[inline]
    fn under(&mut self, mut flow: Flow, guard: Argument) -> Option<Flow> {
        let holds = self.word(guard.slot);
        if !holds.spread.is_known() {
            return Some(Flow {
                unsure: true,
                ..flow
            });
        }
        let (roots, mask) = (holds.roots, self.trace.spreads.mask(holds));
        flow.unsure |= roots.meets(Roots::UNSURE);
        flow.bounded |= roots.meets(Roots::BOUNDED);
        match flow.lanes & if guard.inverted { !mask } else { mask } {
            0 if roots.meets(Roots::GUESS | Roots::FLAG) => flow.unsure |= !holds.is_uniform(),
            0 if roots.meets(Roots::OF_THIS_RUN) => {
                flow.weight *= UNLIKELY;
                flow.unsure |= roots.meets(Roots::ANY_THREAD);
            }
            0 => return None,
            lanes => flow.lanes = lanes,
        }
        Some(flow)
    }

    #[inline]
    fn address(&mut self, address: Address) -> Word {
        let (mut base, uniform) = (
            self.word(address.base.slot),
            self.word(address.uniform.slot),
        );
        if !base.spread.is_known() {
            return Word::UNKNOWN;
        }
        if address.scale != 1 {
            let spreads = &mut self.trace.spreads;
            let vector = spreads.vector(base);
            let scaled = by_lane(|lane| vector[lane].wrapping_mul(address.scale.into()));
            base = spreads.word(scaled, base);
        }
        Word {
            first: (base.first.wrapping_add(uniform.first)).wrapping_add(address.offset),
            roots: base.roots | uniform.roots,
            ..base
        }
    }

    fn touch(&mut self, ir: &KernelIr, at: InstId, memory: Memory, address: Address, flow: Flow) {
        let address = self.address(address);
        let memory = match memory {
            Memory::Generic if address.roots.meets(Roots::STACK) => return,
            Memory::Generic if address.roots.meets(Roots::SHARED_WINDOW) => Memory::Shared,
            Memory::Generic if address.roots.meets(Roots::ASSUMED) => Memory::Global,
            // Nothing tells which memory it is in.
            Memory::Generic => return,
            memory => memory,
        };
        let direction = || ir.code.class(at).access().map(|it| it.direction);
        self.has_worked =
            self.has_worked || direction() != Some(Direction::Load) && !flow.is_unlikely();
        self.trace.touches.push(Touch {
            at,
            memory,
            address,
            flow,
            loop_run: self.loop_run,
        });
    }
}
