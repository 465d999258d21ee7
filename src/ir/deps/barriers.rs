//! Def-use chains of convergence barriers, and of groups of asynchronous operations.

use super::{Cause, Dependence, Edges};
use crate::{
    ir::{IdSet, InstId, KernelIr, PathWalker, Route, Visit},
    isa::{AsyncGroup, Class, Direction, FormFacts, Kind, Operation, sym},
};

/// The most instructions that one search goes back over.
const MAX_SEARCH: usize = 1 << 16;
/// A wait that leaves more groups in flight is taken to wait for none.
const MAX_PENDING: i64 = 63;

/// Offers `visit` each of `stops` that can run before `from`.
fn walk_back(
    ir: &KernelIr,
    walker: &mut PathWalker,
    from: InstId,
    stops: &IdSet<InstId>,
    visit: impl FnMut(InstId) -> Visit,
) {
    let route = Route {
        forward: false,
        stops,
        limit: MAX_SEARCH,
        allows: &|_| true,
    };
    walker.walk(&ir.cfg, from, route, visit);
}

/// Links each use of `B0` and its like to the instructions that may have set it last.
pub(super) fn add_convergence(ir: &KernelIr, walker: &mut PathWalker, edges: &mut Edges) {
    let names_one = |form: &FormFacts| form.operands().iter().any(|it| it.kind == Kind::Barrier);
    let users = ir
        .code
        .select(|form| form.class == Class::Control && names_one(form));
    let barrier = |at| Some(ir.code.operand_of_kind(at, Kind::Barrier)?.number as u8);
    // Whether it reads the barrier, and whether it writes it.
    let effect = |form: &FormFacts| match form.operation {
        Operation::OpenConvergence => (false, true),
        Operation::LeaveConvergence => (true, true),
        Operation::MoveConvergence if form.operands()[0].kind == Kind::Barrier => (false, true),
        Operation::MoveConvergence => (true, form.has(sym::CLEAR)),
        _ => (true, false),
    };
    for at in users.iter().filter(|&at| effect(ir.code.form(at)).0) {
        let Some(own) = barrier(at) else { continue };
        walk_back(ir, walker, at, &users, |on| {
            let form = ir.code.form(on);
            if barrier(on) != Some(own) || !effect(form).1 {
                return Visit::Pass;
            }
            edges.push((
                at,
                Dependence {
                    on,
                    cause: Cause::Convergence(own),
                },
            ));
            if form.is_guarded() {
                Visit::Pass
            } else {
                Visit::Found
            }
        });
    }
}

/// Links each commit to the operations of its group, and each wait to the newest commit that it
/// does not leave in flight.
pub(super) fn add_async_groups(ir: &KernelIr, walker: &mut PathWalker, edges: &mut Edges) {
    let mut link = |at, on| {
        edges.push((
            at,
            Dependence {
                on,
                cause: Cause::AsyncGroup,
            },
        ))
    };
    let names =
        |form: &FormFacts, name: &str| form.operands().iter().any(|it| it.name.as_str() == name);
    for group in [AsyncGroup::Copy, AsyncGroup::Bulk, AsyncGroup::Wgmma] {
        let is_member = |form: &FormFacts| {
            form.about.group == Some(group)
                && !matches!(form.class, Class::Nop | Class::Bulk(Direction::Load))
        };
        let members = ir.code.select(is_member);
        let commits = ir.code.select(|it| {
            is_member(it) && (it.operation == Operation::Commit || it.commits_wgmmas())
        });
        let ends_path = |at| {
            if ir.code.form(at).is_guarded() {
                Visit::Pass
            } else {
                Visit::Found
            }
        };
        let mut counters = Vec::new();
        for commit in commits.iter() {
            let board = ir.code.control(commit).and_then(|it| it.write.or(it.read));
            counters.push(match group {
                AsyncGroup::Wgmma => "gsb0".to_owned(),
                _ => format!("SB{}", board.unwrap_or(0)),
            });
            walk_back(ir, walker, commit, &members, |on| {
                match commits.contains(on) {
                    true => ends_path(on),
                    false => {
                        link(commit, on);
                        Visit::Pass
                    }
                }
            });
        }
        counters.dedup();
        let waits = ir
            .code
            .select(|form| form.class == Class::Sync && counters.iter().any(|it| names(form, it)));
        for wait in waits.iter() {
            let Some(pending @ 0..=MAX_PENDING) = ir.code.immediate(wait) else {
                continue;
            };
            let mut newest = vec![wait];
            for _ in 0..=pending {
                for later in std::mem::take(&mut newest) {
                    walk_back(ir, walker, later, &commits, |commit| {
                        newest.push(commit);
                        ends_path(commit)
                    });
                }
                newest.sort_unstable();
                newest.dedup();
            }
            newest.into_iter().for_each(|commit| link(wait, commit));
        }
    }
}
