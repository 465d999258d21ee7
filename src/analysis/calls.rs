//! Which `CALL`s are calls, and where the local callees begin.

use super::{
    Call, Callee, Function,
    cfg::{index_of, is_conditional},
};
use crate::{
    cubin::Metadata,
    isa::{Instruction, Section, sym},
};

/// The functions and the calls of a section whose control instructions are at `control`.
pub(super) fn find(
    code: &Section<'_>,
    control: &[usize],
    metadata: &Metadata,
) -> (Vec<Function>, Vec<Call>) {
    let name = |start: usize| {
        let callees = &metadata.callees;
        let found = callees.binary_search_by_key(&start, |callee| callee.range.start.index());
        found.ok().map(|index| &callees[index].name)
    };
    let last_return = control
        .iter()
        .rfind(|&&at| code.like(at).opcode() == sym::RET);
    let mut starts = vec![0];
    let symbols = metadata.callees.iter().map(|c| c.range.start.index());
    starts.extend(symbols.filter(|&start| start < code.len()));

    let mut sites = Vec::new();
    for &at in control
        .iter()
        .filter(|&&at| code.like(at).opcode() == sym::CALL)
    {
        let target = local_target(code, at, metadata);
        let is_call = target.is_none_or(|target| {
            name(target).is_some() || last_return >= Some(&target) && !leaves_loop(code, at)
        });
        if is_call {
            starts.extend(target);
            sites.push((at, target));
        }
    }
    starts.sort_unstable();
    starts.dedup();

    let calls = sites.into_iter().map(|(at, target)| Call {
        at,
        callee: target
            .and_then(|target| starts.binary_search(&target).ok())
            .map_or(Callee::External, Callee::Local),
    });
    let ends = starts.iter().copied().skip(1).chain([code.len()]);
    let functions = starts.iter().zip(ends).map(|(&start, end)| Function {
        range: start..end,
        name: name(start).filter(|_| start > 0).cloned(),
    });
    (functions.collect(), calls.collect())
}

fn local_target(code: &Section<'_>, at: usize, metadata: &Metadata) -> Option<usize> {
    let call = &code[at];
    let relocated = metadata.relocation(at).is_some();
    let mut registers = call.operands().iter().filter_map(|operand| operand.reg());
    let through_pointer = registers.any(|reg| !reg.file.is_predicate());
    if relocated || through_pointer || call.has(sym::ABS) {
        return None;
    }
    index_of(call.target()?, code.len())
}

/// ptxas closes some long loops with `@P0 CALL.REL.NOINC exit; BRA head`. That never returns.
fn leaves_loop(code: &Section<'_>, at: usize) -> bool {
    let closes = |next: &Instruction| next.opcode() == sym::BRA && !is_conditional(next);
    is_conditional(&code[at]) && at + 1 < code.len() && closes(&code[at + 1])
}
