//! Follows values from one instruction to others, for `reads` and `feeds`.

use crate::{
    ir::{InstId, KernelIr, ValueId, Visit, Visited, idioms},
    isa::OperandSet,
    pattern::compile::{places::Places, program::Flow},
};

/// The most values that one link looks at. It keeps matching linear on any input.
const MAX_VALUES: usize = 1024;

/// A value, and whether its sign is changed on its way to the instruction that the search is from.
#[derive(Clone, Copy)]
struct Signed(ValueId, bool);

/// The buffers of a breadth-first search over values.
#[derive(Default)]
pub struct ValueWalker {
    values: Visited,
    /// The instructions that were offered to the visitor.
    offered: Visited,
    /// Values to look at, at this distance and at the next.
    here: Vec<Signed>,
    next: Vec<Signed>,
}

impl ValueWalker {
    /// Runs `step` on each value once, nearest first, with whether the search may go further,
    /// until it returns false.
    #[inline(always)]
    fn run(
        &mut self,
        ir: &KernelIr,
        flow: &Flow,
        mut step: impl FnMut(&mut Self, Signed, bool) -> bool,
    ) {
        self.values.reset(2 * ir.values.count());
        self.offered.reset(ir.code.len());
        self.next.clear();
        let (mut left, mut budget) = (flow.within, MAX_VALUES);
        loop {
            let Some(signed @ Signed(value, negated)) = self.here.pop() else {
                if self.next.is_empty() {
                    return;
                }
                std::mem::swap(&mut self.here, &mut self.next);
                left -= 1;
                continue;
            };
            if self
                .values
                .insert(value.index() + usize::from(negated) * ir.values.count())
            {
                budget -= 1;
                if !step(self, signed, left > 0) || budget == 0 {
                    return self.here.clear();
                }
            }
        }
    }

    /// Offers `visit` each instruction whose result reaches the one at `from`. `passes` tells
    /// those that a value may pass through.
    #[inline]
    pub fn producers(
        &mut self,
        ir: &KernelIr,
        flow: &Flow,
        from: InstId,
        passes: impl Fn(InstId) -> bool,
        mut visit: impl FnMut(InstId) -> Visit,
    ) {
        let values = &ir.values;
        add_reads(&mut self.here, ir, flow, from, flow.places, false);
        self.run(ir, flow, |this, Signed(value, negated), further| {
            let value = values.original(value);
            let Some(at) = values.writer(value) else {
                let inputs = values.inputs(value).iter().take(MAX_VALUES);
                this.here
                    .extend(inputs.map(|&input| Signed(input, negated)));
                return true;
            };
            let visit = match negated == flow.negated {
                true if this.offered.insert(at.index()) => visit(at),
                true => return true,
                false => Visit::Pass,
            };
            let is_open = visit == Visit::Pass || visit == Visit::Found && !flow.nearest;
            if further && is_open && passes(at) {
                match flow.negated {
                    true => add_reads(&mut this.next, ir, flow, at, Places::SOURCES, negated),
                    false => (this.next)
                        .extend(values.data_reads(at).iter().map(|&it| Signed(it, false))),
                }
            }
            visit != Visit::Stop
        });
    }

    /// Offers `visit` each instruction that a result of the one at `from` reaches, if `matters`
    /// takes it. `passes` tells those that a value may pass through.
    #[inline]
    pub fn consumers(
        &mut self,
        ir: &KernelIr,
        flow: &Flow,
        from: InstId,
        (matters, passes): (impl Fn(InstId) -> bool, impl Fn(InstId) -> bool),
        mut visit: impl FnMut(InstId) -> Visit,
    ) {
        let (values, plain) = (&ir.values, |value| Signed(value, false));
        self.here.extend(values.writes(from).map(plain));
        self.run(ir, flow, |this, Signed(value, _), further| {
            let merges = values.merged_into(value).iter().take(MAX_VALUES);
            this.here.extend(merges.copied().map(plain));
            for &at in values.direct_readers(value).iter().take(MAX_VALUES) {
                if let Some(copy) = values.copy_by(at, value) {
                    this.here.push(plain(copy));
                    continue;
                }
                if this.offered.contains(at.index()) {
                    continue;
                }
                let is_placed = || {
                    let form = ir.code.form(at);
                    values
                        .reads_through(form, at, flow.places.reading(form))
                        .any(|it| it == value)
                };
                let visit = match matters(at) && is_placed() && this.offered.insert(at.index()) {
                    true => visit(at),
                    false => Visit::Pass,
                };
                if visit == Visit::Stop {
                    return false;
                }
                let is_open = further && (visit == Visit::Pass || !flow.nearest);
                if is_open && passes(at) && values.data_reads(at).contains(&value) {
                    this.next.extend(values.writes(at).map(plain));
                }
            }
            true
        });
    }
}

/// Adds to `list` what the instruction reads at `places`. `negated` is the sign of its result.
#[inline(always)]
fn add_reads(
    list: &mut Vec<Signed>,
    ir: &KernelIr,
    flow: &Flow,
    at: InstId,
    places: Places,
    negated: bool,
) {
    let form = ir.code.form(at);
    let wanted = places.reading(form);
    let flips = if flow.negated {
        idioms::negated_operands(ir, at)
    } else {
        OperandSet(0)
    };
    let mut last = None;
    for (&value, by) in ir
        .values
        .reads(at)
        .iter()
        .zip(&form.read_by)
        .filter(|it| it.1.meets(wanted))
    {
        // The words of a wide operand mostly have one writer, and the first stands for all.
        let value = ir.values.original(value);
        let writer = ir.values.writer(value).map(|writer| (writer, *by));
        if std::mem::replace(&mut last, writer) != writer || writer.is_none() {
            list.push(Signed(value, negated != by.meets(flips)));
        }
    }
}
