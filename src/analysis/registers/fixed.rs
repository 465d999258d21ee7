//! The kernels whose registers cannot be given other numbers.

use crate::{
    ir::{Callee, KernelIr},
    isa::{Class, FormFacts, Mma, Operation},
};

/// What keeps the registers of a kernel where they are, if anything does.
pub fn why_fixed(ir: &KernelIr) -> Option<String> {
    if let Some(call) = ir.cfg.calls.iter().find(|it| it.callee == Callee::External) {
        let at = call.at.offset();
        return Some(format!(
            "the call at {at} leaves the kernel, and its callee may need all the registers"
        ));
    }
    let has_steps = |form: &FormFacts| {
        form.class == Class::Mma(Mma::Warp)
            && form
                .modifiers()
                .iter()
                .any(|it| it.as_str().starts_with("STEP"))
    };
    let reasons = [
        (
            !ir.entry,
            "it is a device function, whose callers fix its registers",
        ),
        (
            ir.code
                .has(|form| form.operation == Operation::SetRegisterBudget),
            "its warps share their registers out with `setmaxnreg`",
        ),
        (
            ir.code.has(has_steps),
            "the steps of its m8n8k4 MMAs use registers that they do not name",
        ),
    ];
    reasons.iter().find(|it| it.0).map(|it| it.1.to_owned())
}
