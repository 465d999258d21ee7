//! Basic blocks, their edges, and the functions that share a section.

use std::{
    cell::OnceCell,
    ops::{Index, Range},
};

use rustc_hash::FxHashMap;

use super::{calls, dominance::Dominance, lists::Lists};
use crate::{
    cubin::Metadata,
    isa::{Instruction, Section, Value, sym},
    offset::{Offset, WORD_BYTES},
};

/// A block's number. Blocks are numbered in address order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub u32);

impl BlockId {
    /// The number, to index with.
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// Instructions that run in sequence. A call or a trap ends a block.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    start: u32,
    end: u32,
    /// Its function's index in [`Cfg::functions`].
    pub function: usize,
    /// Whether a path leads here from the start of a function.
    pub reachable: bool,
    /// Whether it ends in a branch whose targets the file does not give. Its edges are a guess.
    pub unresolved: bool,
    /// Whether more than a guard decides the branch that ends it.
    pub(super) has_second_condition: bool,
    /// The index in [`Cfg::calls`] of the call that ends it.
    call: Option<u32>,
}

impl Block {
    /// Its instructions; never empty.
    pub const fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Its first instruction.
    pub const fn first(&self) -> usize {
        self.start as usize
    }

    /// Its last instruction.
    pub const fn last(&self) -> usize {
        self.end as usize - 1
    }
}

/// The kernel itself, which comes first, or a local callee.
#[derive(Clone, Debug)]
pub struct Function {
    /// Its instructions. The last function's include the padding.
    pub range: Range<usize>,
    /// A callee's symbol, if the file gives one.
    pub name: Option<String>,
}

/// A call instruction. A `CALL` that only serves as a long branch is none.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    /// The instruction.
    pub at: usize,
    /// What it calls.
    pub callee: Callee,
}

/// What a call leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// The function with this index in [`Cfg::functions`].
    Local(usize),
    /// Code outside the section, or a function pointer.
    External,
}

/// The control-flow graph of a section. A call leads on to the next instruction, so no edge
/// joins a caller to its callee.
pub struct Cfg {
    /// The blocks, in address order.
    pub blocks: Vec<Block>,
    /// The functions, in address order.
    pub functions: Vec<Function>,
    /// The calls, ascending.
    pub calls: Vec<Call>,
    /// Where the closing self-branch and the `NOP`s after it begin.
    pub padding: usize,
    block_of: Vec<BlockId>,
    successors: Lists<BlockId>,
    pub(super) dominance: Dominance,
    /// For each block, once asked for: a bit for each block that can follow it.
    pub(super) followers: Vec<OnceCell<Box<[u64]>>>,
}

/// The index of the instruction at byte `target`, if the section has one there.
pub(super) fn index_of(target: i64, len: usize) -> Option<usize> {
    let bytes = usize::try_from(target).ok()?;
    (bytes % WORD_BYTES == 0 && bytes / WORD_BYTES < len).then_some(bytes / WORD_BYTES)
}

/// Whether a branch, exit or return may also let threads run on.
pub(super) fn is_conditional(instruction: &Instruction) -> bool {
    !instruction.guard().always() || has_second_condition(instruction)
}

/// Whether it may do so although its guard holds.
fn has_second_condition(instruction: &Instruction) -> bool {
    let predicate = |operand: &crate::isa::Operand| {
        let reg = operand.reg().filter(|reg| reg.file.is_predicate());
        reg.is_some_and(|reg| !reg.is_constant() || operand.inverted())
    };
    instruction.has(sym::DIV)
        || instruction.has(sym::CONV)
        || instruction.operands().iter().any(predicate)
}

/// How an instruction ends its block.
struct Ending {
    at: usize,
    targets: smallvec::SmallVec<[usize; 1]>,
    runs_on: bool,
    has_second_condition: bool,
    unresolved: bool,
}

impl Cfg {
    pub(super) fn new(code: &Section<'_>, control: &[usize], metadata: &Metadata) -> Self {
        let (functions, calls) = calls::find(code, control, metadata);
        let padding = padding_start(code);
        let tables = metadata.indirect_branches.iter().rev();
        let tables = tables
            .map(|(at, targets)| (at.index(), &targets[..]))
            .collect();
        let endings: Vec<Ending> = (control.iter())
            .filter_map(|&at| ending(code, at, &calls, &tables))
            .collect();

        let mut leaders = vec![padding, code.len()];
        leaders.extend(functions.iter().map(|function| function.range.start));
        leaders.extend(endings.iter().map(|ending| ending.at + 1));
        leaders.extend(endings.iter().flat_map(|ending| &ending.targets));
        leaders.sort_unstable();
        leaders.dedup();

        let mut blocks: Vec<Block> = Vec::with_capacity(leaders.len());
        let mut block_of = Vec::with_capacity(code.len());
        let (mut function, mut sites) = (0, calls.iter().zip(0..).peekable());
        for (&start, &end) in leaders.iter().zip(&leaders[1..]) {
            function += usize::from(start == functions[function].range.end);
            block_of.resize(end, BlockId(blocks.len() as u32));
            blocks.push(Block {
                start: start as u32,
                end: end as u32,
                function,
                reachable: false,
                unresolved: false,
                has_second_condition: false,
                call: sites
                    .next_if(|(call, _)| call.at < end)
                    .map(|(_, index)| index),
            });
        }

        let mut edges = Vec::with_capacity(2 * blocks.len());
        let mut endings = endings.iter().peekable();
        for (from, block) in blocks.iter_mut().enumerate() {
            let ending = endings.next_if(|ending| ending.at == block.last());
            let next = block.last() + 1;
            let end = functions[block.function].range.end.min(padding);
            let first = edges.len();
            if next < end && ending.is_none_or(|ending| ending.runs_on) {
                edges.push((from, block_of[next]));
            }
            if let Some(ending) = ending.filter(|_| block.first() < padding) {
                block.unresolved = ending.unresolved;
                block.has_second_condition = ending.has_second_condition;
                edges.extend(ending.targets.iter().map(|&at| (from, block_of[at])));
                if edges.len() == first + 2 && edges[first] == edges[first + 1] {
                    edges.pop();
                }
            }
        }
        adopt_orphans(&blocks, &functions, padding, &mut edges);
        let successors = Lists::group(blocks.len(), |sink| {
            edges.iter().for_each(|&(from, to)| sink.push(from, to));
        });
        let entries = functions.iter().filter_map(|f| block_of.get(f.range.start));
        let dominance = Dominance::new(&mut blocks, &successors, entries.copied());
        Self {
            followers: vec![OnceCell::new(); blocks.len()],
            blocks,
            functions,
            calls,
            padding,
            block_of,
            successors,
            dominance,
        }
    }

    /// The block that holds the instruction.
    #[inline]
    pub fn block_of(&self, at: usize) -> BlockId {
        self.block_of[at]
    }

    /// The index in [`functions`](Self::functions) of the one that holds the instruction.
    #[inline]
    pub fn function_of(&self, at: usize) -> usize {
        self[self.block_of(at)].function
    }

    /// Every block's number, ascending.
    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + use<> {
        (0..self.blocks.len() as u32).map(BlockId)
    }

    /// The blocks that can run next: first the one that follows in the section, if it can.
    #[inline]
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        self.successors.get(block.index())
    }

    /// The call that the instruction makes, if it makes one.
    #[inline]
    pub fn call_at(&self, at: usize) -> Option<Callee> {
        let call = self.calls[self[self.block_of(at)].call? as usize];
        (call.at == at).then_some(call.callee)
    }
}

impl Index<BlockId> for Cfg {
    type Output = Block;

    #[inline]
    fn index(&self, block: BlockId) -> &Block {
        &self.blocks[block.index()]
    }
}

fn padding_start(code: &Section<'_>) -> usize {
    let Some(last) = (0..code.len()).rfind(|&at| code.like(at).opcode() != sym::NOP) else {
        return code.len();
    };
    let closing = &code[last];
    let own = i64::from(Offset::of_index(last).0);
    // After anything else a self-branch can run: it is `for (;;);`.
    let dead = last > 0
        && matches!(
            code.like(last - 1).opcode(),
            sym::EXIT | sym::RET | sym::BRA | sym::BRX | sym::BPT | sym::NOP | sym::CALL
        );
    let closes = closing.opcode() == sym::BRA && closing.target() == Some(own);
    if closes && dead && !is_conditional(closing) {
        last
    } else {
        last + 1
    }
}

fn ending(
    code: &Section<'_>,
    at: usize,
    calls: &[Call],
    tables: &FxHashMap<usize, &[Offset]>,
) -> Option<Ending> {
    let instruction = &code[at];
    let has_second_condition = has_second_condition(instruction);
    let mut ending = Ending {
        at,
        targets: smallvec::SmallVec::new(),
        runs_on: has_second_condition || !instruction.guard().always(),
        has_second_condition,
        unresolved: false,
    };
    match instruction.opcode() {
        sym::EXIT | sym::RET | sym::KILL | sym::RTT => {}
        // The compiler lays code out as if a trap returned.
        sym::BPT => ending.runs_on = true,
        sym::CALL if calls.binary_search_by_key(&at, |call| call.at).is_ok() => {
            ending.runs_on = true
        }
        sym::BRA | sym::CALL | sym::JMP => {
            let target = instruction
                .operands()
                .iter()
                .find_map(|op| match op.value() {
                    Value::Target(target) => index_of(target, code.len()),
                    _ => None,
                });
            ending.unresolved = target.is_none();
            ending.targets.extend(target);
        }
        sym::BRX | sym::BRXU | sym::JMX | sym::JMXU => {
            let targets = tables.get(&at).copied().unwrap_or_default().iter();
            (ending.targets).extend(targets.filter_map(|t| index_of(t.0.into(), code.len())));
            ending.targets.sort_unstable();
            ending.targets.dedup();
            ending.unresolved = ending.targets.is_empty();
        }
        _ => return None,
    }
    Some(ending)
}

/// Gives each block that nothing leads to an edge from the nearest unresolved branch of its
/// function, so that the cases of a `switch` in a text dump are still analysed in their loops.
fn adopt_orphans(
    blocks: &[Block],
    functions: &[Function],
    padding: usize,
    edges: &mut Vec<(usize, BlockId)>,
) {
    let unresolved: Vec<usize> = (0..blocks.len())
        .filter(|&block| blocks[block].unresolved)
        .collect();
    if unresolved.is_empty() {
        return;
    }
    let mut entered = vec![false; blocks.len()];
    edges.iter().for_each(|(_, to)| entered[to.index()] = true);
    for (index, block) in blocks.iter().enumerate() {
        let starts_function = functions[block.function].range.start == block.first();
        if entered[index] || starts_function || block.first() >= padding {
            continue;
        }
        let after = unresolved.partition_point(|&branch| branch < index);
        let mut nearest = unresolved[after.saturating_sub(1)..].iter().take(2);
        if let Some(&branch) = nearest.find(|&&b| blocks[b].function == block.function) {
            edges.push((branch, BlockId(index as u32)));
        }
    }
}
