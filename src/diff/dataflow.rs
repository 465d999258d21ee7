//! What each instruction computes, as a number that no choice of registers or of order changes.
//!
//! Every value gets a colour from the instruction that writes it and the colours of what that
//! reads. Loops make this circular, so the colours are refined until they tell no more values
//! apart. Two kernels with the same colours then compute the same expressions.

use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    analysis::{Analysis, Callee, Cfg, Class, Memory, Mma, Source, ValueId},
    isa::{Address, File, Instruction, Operand, Reg, Space, Value, sym},
    offset::WORD_BYTES,
};

/// Each round follows values once more round their loops. Real kernels settle in a few.
const MOST_ROUNDS: usize = 200;

/// A hash that is the same within one run.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn mix(colour: u64, next: u64) -> u64 {
    let wide = u128::from(colour ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    let wide = u128::from((wide >> 64) as u64 ^ wide as u64 ^ next) * 0xd6e8_feb8_6659_fd93;
    (wide >> 64) as u64 ^ wide as u64
}

/// A register without its number, unless it is a constant one.
fn anonymous(reg: Reg) -> Reg {
    Reg::new(reg.file, u8::from(reg.is_constant()))
}

/// An instruction without register numbers, reuse flags and control fields. `target` stands in
/// for where a branch leads.
pub fn shape(instruction: &Instruction, target: impl Fn(i64) -> i64) -> u64 {
    let guard = instruction.guard();
    let mut hasher = DefaultHasher::new();
    let word = instruction.word().filter(|_| !instruction.is_decoded());
    (instruction.opcode(), instruction.modifiers(), word).hash(&mut hasher);
    (anonymous(guard.predicate), guard.negated).hash(&mut hasher);
    let value = |operand: &Operand| match operand.value() {
        Value::Reg(reg) => Value::Reg(anonymous(reg)),
        Value::Target(to) => Value::Target(target(to)),
        Value::Address(address) => Value::Address(Address {
            selector: if address.space == Space::Const {
                address.selector
            } else {
                0
            },
            base: address.base.map(anonymous),
            uniform: address.uniform.map(anonymous),
            ..address
        }),
        other => other,
    };
    for operand in instruction.operands() {
        let signs = (operand.negated(), operand.absolute(), operand.inverted());
        (value(operand), operand.suffix(), signs).hash(&mut hasher);
    }
    hasher.finish()
}

/// The shape of each instruction with its block, so that moving one out of a loop is a change.
/// An access to memory that other threads can change also has its place among the block's
/// barriers. What only fills an issue slot has none.
pub fn placed_shapes(analysis: &Analysis<'_>) -> Vec<Option<u64>> {
    let (cfg, length) = (&analysis.cfg, analysis.code.len());
    let block = |to: i64| match usize::try_from(to / WORD_BYTES as i64) {
        Ok(at) if at < length => cfg.block_of(at).index() as i64,
        _ => !to,
    };
    let placed = |at: usize| {
        let counts = analysis.classes[at] != Class::Nop && at < cfg.padding;
        counts.then(|| {
            mix(
                shape(&analysis.code.view(at).build(), block),
                cfg.block_of(at).index() as u64,
            )
        })
    };
    let mut shapes: Vec<_> = (0..length).map(placed).collect();
    for block in cfg.block_ids() {
        let mut barriers = 0;
        for at in cfg[block].range() {
            barriers += u64::from(analysis.classes[at] == Class::Barrier);
            if is_ordered_by_barriers(analysis, at) {
                shapes[at] = shapes[at].map(|shape| mix(shape, barriers));
            }
        }
    }
    for relocation in &analysis.metadata.relocations {
        if let Some(Some(shape)) = shapes.get_mut(relocation.offset.index()) {
            let symbol = crate::cubin::names::stable(&relocation.symbol);
            *shape = digest((*shape, relocation.kind, symbol, relocation.addend));
        }
    }
    shapes
}

fn is_ordered_by_barriers(analysis: &Analysis<'_>, at: usize) -> bool {
    match analysis.classes[at] {
        Class::Memory(access) => {
            !matches!(
                access.memory,
                Memory::Constant | Memory::Local | Memory::Texture
            ) && !analysis.code.like(at).has(sym::CONSTANT)
        }
        class => matches!(class, Class::Bulk(_) | Class::Barrier),
    }
}

/// Whether the instruction gives the same results whenever it runs on the same values.
fn is_pure(analysis: &Analysis<'_>, at: usize) -> bool {
    const STEADY: [&str; 5] = ["SRZ", "SR_TID", "SR_CTAID", "SR_LANEID", "SR_Cga"];
    let special = |operand: &Operand| match operand.value() {
        Value::Name(name) => !STEADY
            .iter()
            .any(|steady| name.as_str().starts_with(steady)),
        _ => false,
    };
    match analysis.classes[at] {
        Class::Integer | Class::Float(_) | Class::Special | Class::Convert => true,
        Class::Mma(kind) => kind == Mma::Warp,
        Class::Memory(access) => access.memory == Memory::Constant,
        Class::Move => {
            analysis.opcodes[at] != sym::B2R
                && !analysis.code.like(at).sources().iter().any(special)
        }
        _ => false,
    }
}

/// For each value that its register may still hold where its block ends: how many guarded writes
/// of that register follow it.
fn survivors(analysis: &Analysis<'_>) -> FxHashMap<ValueId, u64> {
    let Analysis { cfg, values, .. } = analysis;
    let mut found = FxHashMap::default();
    for block in cfg.block_ids() {
        let mut later = FxHashMap::<Reg, Option<u64>>::default();
        for at in cfg[block].range().rev() {
            if cfg.call_at(at).is_some() {
                // It reads its arguments before it writes.
                found.extend(values.writes(at).map(|value| (value, 0)));
                continue;
            }
            let guarded = !analysis.code.like(at).guard().always();
            for value in values.writes(at) {
                let later = later.entry(values.reg(value)).or_insert(Some(0));
                found.extend(later.map(|count| (value, count)));
                *later = later.filter(|_| guarded).map(|count| count + 1);
            }
        }
    }
    found
}

/// For each block, whether it can lead to a call, if the arguments of some call are not known.
fn before_calls(cfg: &Cfg) -> Vec<bool> {
    let mut found = vec![false; cfg.blocks.len()];
    let calls_out = cfg.calls.iter().any(|call| call.callee == Callee::External);
    let calls = cfg.calls.iter().filter(|_| calls_out);
    let mut stack: Vec<_> = calls.map(|call| cfg.block_of(call.at)).collect();
    while let Some(block) = stack.pop() {
        if !std::mem::replace(&mut found[block.index()], true) {
            stack.extend(cfg.predecessors(block));
        }
    }
    found
}

/// What passes through each register between a local function and its callers.
type Crossing = FxHashMap<(usize, Reg), u64>;

struct Colouring<'c> {
    analysis: &'c Analysis<'c>,
    values: Vec<u64>,
    instructions: Vec<Option<u64>>,
    /// The values that no instruction writes and that some instruction can read.
    merges: Vec<(ValueId, usize)>,
    survivors: FxHashMap<ValueId, u64>,
    /// Whether the section's first function has callers, for which any register may be a result.
    returns: bool,
    before_calls: Vec<bool>,
    arguments: Crossing,
    results: Crossing,
}

/// The colour of each instruction that has a shape, or `None` if they do not settle.
pub fn colours(analysis: &Analysis<'_>, shapes: Vec<Option<u64>>) -> Option<Vec<Option<u64>>> {
    let cfg = &analysis.cfg;
    let mut own = cfg.functions.iter().take(1).flat_map(|it| it.range.clone());
    let mut colouring = Colouring {
        analysis,
        values: vec![0; analysis.values.count()],
        instructions: shapes,
        merges: merges(analysis),
        survivors: survivors(analysis),
        returns: !analysis.entry || own.any(|at| analysis.opcodes[at] == sym::RET),
        before_calls: before_calls(cfg),
        arguments: Crossing::default(),
        results: Crossing::default(),
    };
    colouring.settle()?;
    colouring.tell_twins_apart();
    colouring.settle()?;
    Some(colouring.instructions)
}

/// Each with the function that it is in.
fn merges(analysis: &Analysis<'_>) -> Vec<(ValueId, usize)> {
    let values = &analysis.values;
    let (mut seen, mut merges) = (vec![false; values.count()], Vec::new());
    for at in 0..analysis.code.len() {
        let mut pending = values.reads(at).to_vec();
        while let Some(value) = pending.pop() {
            if values.writer(value).is_none() && !std::mem::replace(&mut seen[value.index()], true)
            {
                merges.push((value, analysis.cfg.function_of(at)));
                pending.extend(values.inputs(value));
            }
        }
    }
    merges
}

fn number(reg: Reg) -> u64 {
    (reg.file as u64) << 8 | u64::from(reg.number)
}

impl Colouring<'_> {
    fn settle(&mut self) -> Option<()> {
        let mut distinct = 0;
        let mut rounds = (0..MOST_ROUNDS).map(|_| self.refine());
        rounds
            .any(|now| std::mem::replace(&mut distinct, now) == now)
            .then_some(())
    }

    /// Two loads from one address, or two reads of a clock, can give different values.
    fn tell_twins_apart(&mut self) {
        let mut counts = FxHashMap::<u64, u64>::default();
        for (at, colour) in self.instructions.iter_mut().enumerate() {
            if let Some(colour) = colour.as_mut().filter(|_| !is_pure(self.analysis, at)) {
                let count = counts.entry(*colour).or_default();
                *count += 1;
                *colour = mix(*colour, *count);
            }
        }
    }

    /// One round. Gives how many colours there are.
    fn refine(&mut self) -> usize {
        let (mut arguments, mut results) = (Crossing::default(), Crossing::default());
        for at in 0..self.instructions.len() {
            self.instruction(at, &mut arguments, &mut results);
        }
        (self.arguments, self.results) = (arguments, results);
        // All at once, since their order depends on the registers.
        let merged: Vec<u64> = self.merges.iter().map(|&merge| self.merge(merge)).collect();
        for (&(value, _), colour) in self.merges.iter().zip(&merged) {
            self.values[value.index()] = *colour;
        }
        let instructions = self.instructions.iter().flatten();
        instructions.chain(&merged).collect::<FxHashSet<_>>().len()
    }

    fn instruction(&mut self, at: usize, arguments: &mut Crossing, results: &mut Crossing) {
        let Analysis { values, cfg, .. } = self.analysis;
        let Some(before) = self.instructions[at] else {
            return;
        };
        let (callee, function) = (cfg.call_at(at), cfg.function_of(at));
        let reads = values
            .reads(at)
            .iter()
            .map(|&read| (values.reg(read), self.values[read.index()]));
        let colour = match callee {
            None => reads.fold(before, |colour, read| mix(colour, read.1)),
            // The calling convention gives each register its meaning.
            Some(Callee::External) => reads.fold(before, |colour, read| {
                mix(mix(colour, number(read.0)), read.1)
            }),
            // A local function takes its arguments in any registers, so their order means nothing.
            Some(Callee::Local(callee)) => {
                let passed = reads.fold(0_u64, |sum, (reg, read)| {
                    add(arguments, (callee, reg), mix(before, read));
                    sum.wrapping_add(mix(read, 1))
                });
                mix(before, passed)
            }
        };
        let mut own = colour;
        for (slot, value) in values.writes(at).enumerate() {
            let reg = values.reg(value);
            let which = match callee {
                None => slot as u64,
                Some(Callee::External) => number(reg),
                Some(Callee::Local(callee)) => {
                    self.results.get(&(callee, reg)).copied().unwrap_or(0)
                }
            };
            self.values[value.index()] = mix(colour, which);
            let Some(&later) = self.survivors.get(&value) else {
                continue;
            };
            if function > 0 {
                add(results, (function, reg), mix(mix(colour, which), later));
            }
            // Code elsewhere finds it by its register.
            let may_be_argument = reg.file == File::R && matches!(reg.number, 1 | 4..16 | 20 | 21);
            if function == 0 && self.returns
                || self.before_calls[cfg.block_of(at).index()] && may_be_argument
            {
                own = mix(own, mix(number(reg), later));
            }
        }
        self.instructions[at] = Some(own);
    }

    fn merge(&self, (value, function): (ValueId, usize)) -> u64 {
        let Analysis { values, cfg, .. } = self.analysis;
        let reg = values.reg(value);
        let own = match values.source(value) {
            Source::Join(at) => cfg.block_of(at).index() as u64 + 1,
            Source::Entry if function > 0 => {
                self.arguments.get(&(function, reg)).copied().unwrap_or(0)
            }
            Source::Entry if self.returns => number(reg),
            _ => 0,
        };
        let inputs = values
            .inputs(value)
            .iter()
            .map(|input| self.values[input.index()]);
        inputs.fold(mix(self.values[value.index()], own), mix)
    }
}

fn add(crossing: &mut Crossing, key: (usize, Reg), colour: u64) {
    let sum = crossing.entry(key).or_default();
    *sum = sum.wrapping_add(colour);
}
