//! Values, liveness and the shape of accesses.

use super::{with_kernel, with_listing};
use crate::{
    analysis::{Analysis, Cost, Origin, own_line},
    cubin::SourceLine,
    isa::{File, Reg},
};

fn r(number: u8) -> Reg {
    Reg::new(File::R, number)
}

/// The instructions whose write of `reg` may reach the instruction at `at`.
fn writers(a: &Analysis<'_>, at: usize, reg: Reg) -> Vec<usize> {
    let definitions = a.values.definitions(a.values.read(at, reg).unwrap());
    let mut found: Vec<_> = definitions
        .into_iter()
        .filter_map(|v| a.values.writer(v))
        .collect();
    found.sort_unstable();
    found
}

#[test]
fn a_guarded_write_hides_the_old_value_only_under_its_guard() {
    let listing = "
        MOV R2, 0x1
        @P0 MOV R2, 0x2
        @P0 STS [RZ], R2
        @!P0 STS [RZ], R2
        STS [RZ], R2
        @!P0 MOV R2, 0x3
        STS [RZ], R2
        ISETP.NE.AND P0, PT, R2, RZ, PT
        @!P0 STS [RZ], R2
        EXIT";
    with_listing(listing, |a| {
        let found = [2, 3, 4, 6, 8].map(|at| writers(a, at, r(2)));
        assert_eq!(
            found,
            [vec![1], vec![0], vec![0, 1], vec![1, 5], vec![1, 5]]
        );
    });
}

#[test]
fn a_value_comes_round_the_back_edge() {
    let listing = "
        MOV R2, RZ
        head: FADD R3, R2, R2
        MOV R2, R3
        @P0 BRA $head
        STS [RZ], R2
        EXIT";
    with_listing(listing, |a| {
        assert_eq!(writers(a, 1, r(2)), [0, 2]);
        assert_eq!(writers(a, 4, r(2)), [2]);
        assert_eq!(
            a.values.readers(a.values.write(2, r(2)).unwrap())[..],
            [1, 4]
        );
        assert_eq!(a.constant(a.values.read(1, r(2)).unwrap()), None);
    });
}

#[test]
fn a_guard_hides_nothing_in_another_block() {
    let listing = "
        MOV R2, 0x1
        @P1 BRA $join
        @P0 MOV R2, 0x2
        join: @P0 STS [RZ], R2
        EXIT";
    with_listing(listing, |a| {
        assert_eq!(writers(a, 3, r(2)), [0, 2]);
        assert_eq!(a.demand().live(1), 2);
    });
}

#[test]
fn a_write_under_the_guard_of_a_branch_is_sure_on_its_edge() {
    let listing = "
        FADD R3, R3, R3
        @P0 MOV R2, R3
        @P0 BRA $join
        MOV R2, 0x1
        join: STS [RZ], R2
        EXIT";
    with_listing(listing, |a| assert_eq!(a.demand().live(0), 2));
    let other = listing.replace("@P0 BRA", "@!P0 BRA");
    with_listing(&other, |a| assert_eq!(a.demand().live(0), 3));
}

#[test]
fn roots_go_round_a_loop_but_not_through_a_guard() {
    let listing = "
        S2R R0, SR_TID.X
        S2R R5, SR_CTAID.X
        MOV R2, RZ
        MOV R3, RZ
        ISETP.NE.AND P0, PT, R5, RZ, PT
        head: MOV R4, R3
        MOV R3, R2
        @P0 IADD3 R2, R4, R0, RZ
        @P1 BRA $head
        EXIT";
    with_listing(listing, |a| {
        for at in [6, 5, 7] {
            assert_eq!(a.input_origin(at), Origin::THREAD, "{at}");
        }
    });
}

#[test]
fn a_value_keeps_its_origin_while_it_is_parked_in_the_return_address() {
    let listing = "
        S2R R2, SR_TID.X
        RPCMOV.32 Rpc.LO, R2
        MOV R2, RZ
        RPCMOV.32 R2, Rpc.LO
        STS [R2], RZ
        EXIT";
    with_listing(listing, |a| assert_eq!(a.input_origin(4), Origin::THREAD));
}

#[test]
fn constants_and_addresses_fold() {
    let listing = "
        HFMA2.MMA R2, -RZ, RZ, 0, 2.384185791015625e-07
        IMAD.SHL.U32 R3, R2, 0x8, RZ
        LOP3.LUT R3, R3, 0x3, RZ, 0xfc, !PT
        S2R R0, SR_TID.X
        IMAD.MOV.U32 R4, RZ, RZ, R0
        IADD3 R4, R4, -0x2, RZ
        STS [R4.X4+0x10], R3
        LDS R5, [R0]
        IADD3 R6, R5, c[0x0][0x160], RZ
        EXIT";
    with_listing(listing, |a| {
        assert_eq!(a.constant(a.values.read(6, r(3)).unwrap()), Some(35));
        let location = a.location(6).unwrap();
        assert_eq!(
            (location.base, location.scale, location.offset),
            (a.values.write(3, r(0)), 4, 8)
        );
        assert_eq!(a.origin(a.values.read(6, r(4)).unwrap()), Origin::THREAD);
        assert_eq!(
            a.origin(a.values.write(8, r(6)).unwrap()),
            Origin::LOADED | Origin::PARAMETER
        );
    });
}

#[test]
fn a_call_changes_only_what_its_callee_writes() {
    let listing = "
        MOV R4, 0x1
        MOV R5, 0x2
        MOV R2, 0x40
        CALL.REL.NOINC $callee
        STS [R4], R5
        EXIT
        callee: IADD3 R5, R5, 0x1, RZ
        MOV R3, 0x0
        RET.REL.NODEC R2 0x0";
    with_listing(listing, |a| {
        assert_eq!(
            (writers(a, 4, r(4)), writers(a, 4, r(5))),
            (vec![0], vec![3])
        );
        assert_eq!(writers(a, 3, r(5)), [1]);
    });
}

#[test]
fn a_value_that_only_passes_through_a_loop_is_idle_in_it() {
    let listing = "
        S2R R0, SR_TID.X
        MOV R2, RZ
        head: FADD R3, R2, R2
        FMUL R2, R3, R3
        @P0 BRA $head
        STS [R0], R2
        EXIT";
    with_listing(listing, |a| {
        assert_eq!((a.pressure().peak, a.pressure().peak_at), (4, 2));
        let held: Vec<_> = a
            .held_at(2)
            .iter()
            .map(|h| (h.reg, h.written, h.read, h.idle_in_loop))
            .collect();
        assert_eq!(held, [(r(0), 0, 5, true), (r(2), 3, 2, false)]);
    });
}

/// The cost of the last access of a listing that starts with `threadIdx.x` in R0.
fn cost(body: &str) -> Option<Cost> {
    let mut cost = None;
    with_listing(&format!("S2R R0, SR_TID.X\n{body}\nEXIT"), |a| {
        let last = a.classes.iter().rposition(|class| class.access().is_some());
        cost = a
            .shapes(None)
            .iter()
            .find(|shape| Some(shape.at) == last)
            .map(|shape| shape.cost);
    });
    cost
}

#[test]
fn bank_conflicts_follow_the_stride_and_the_width() {
    for (stride, load, ways) in [
        (4, "LDS R4", 1),
        (8, "LDS R4", 2),
        (128, "LDS R4", 32),
        (132, "LDS R4", 1),
        (2, "LDS.U16 R4", 1),
        (8, "LDS.64 R4", 1),
        (16, "LDS.128 R4", 1),
        (32, "LDS.128 R4", 2),
        (128, "LDSM.16.M88.4 R4", 8),
        (144, "LDSM.16.M88.4 R4", 1),
    ] {
        let body = format!("IMAD R2, R0, {stride:#x}, RZ\n{load}, [R2]");
        assert_eq!(cost(&body), Some(Cost::Shared { ways }), "{body}");
    }
}

#[test]
fn a_swizzle_and_a_broadcast_have_no_conflict() {
    let swizzle = "
        LOP3.LUT R3, R0, 0x7, RZ, 0xc0, !PT
        LEA R2, R0, R3, 0x3
        LDSM.16.M88.4 R4, [R2]";
    let swizzle = swizzle.replace("LDSM", "IMAD.SHL.U32 R2, R2, 0x10, RZ\nLDSM");
    let broadcast = "SHF.R.U32.HI R2, RZ, 0x5, R0\nIMAD.SHL.U32 R2, R2, 0x80, RZ\nLDS R4, [R2]";
    assert_eq!(cost(&swizzle), Some(Cost::Shared { ways: 1 }));
    assert_eq!(cost(broadcast), Some(Cost::Shared { ways: 1 }));
}

#[test]
fn only_the_lanes_that_run_count() {
    let guarded = |test: &str| cost(&format!("{test}\nIMAD R2, R0, 0x80, RZ\n@P0 LDS R4, [R2]"));
    assert_eq!(
        guarded("ISETP.LT.AND P0, PT, R0, 0x4, PT"),
        Some(Cost::Shared { ways: 4 })
    );
    assert_eq!(
        guarded("ISETP.LT.AND P0, PT, R0, c[0x0][0x160], PT"),
        Some(Cost::Shared { ways: 32 })
    );
    // The lanes past a limit, which fill the edge of a tile with zeros, may be any number.
    assert_eq!(guarded("ISETP.GE.AND P0, PT, R0, c[0x0][0x160], PT"), None);
    assert_eq!(
        guarded("MOV R3, c[0x0][0x160]\nISETP.GT.AND P0, PT, R3, R0, PT"),
        Some(Cost::Shared { ways: 32 })
    );
    assert_eq!(guarded("ISETP.EQ.AND P0, PT, R0, c[0x0][0x160], PT"), None);
    let exit = "ISETP.NE.AND P0, PT, R0, RZ, PT\n@P0 EXIT\nIMAD R2, R0, 0x80, RZ\nLDS R4, [R2]";
    assert_eq!(cost(exit), Some(Cost::Shared { ways: 1 }));
}

#[test]
fn nothing_is_said_of_an_address_that_cannot_be_derived() {
    assert_eq!(cost("IMAD R2, R0, c[0x0][0x160], RZ\nLDS R4, [R2]"), None);
    assert_eq!(cost("LDS R2, [R0.X4]\nLDS R4, [R2]"), None);
    let growing = "MOV R2, R0\nhead: LDS R4, [R2.X4]\nIADD3 R2, R2, R0, RZ\n@P0 BRA $head";
    assert_eq!(cost(growing), None);
}

#[test]
fn neighbouring_loads_fill_each_others_sectors() {
    let pair = "MOV R5, 0x8\nIMAD.WIDE R2, R0, R5, c[0x0][0x160]\nLDG.E R4, [R2.64]";
    let expected = |filled| {
        Some(Cost::Global {
            sectors: 8,
            needed: 4,
            lines: 2,
            filled,
        })
    };
    assert_eq!(cost(pair), expected(false));
    assert_eq!(
        cost(&format!("{pair}\nLDG.E R6, [R2.64+0x4]")),
        expected(true)
    );
}

#[test]
fn a_wait_names_the_load_that_it_is_for() {
    with_kernel("findings/access.sm_80", "strided_load_clean", |a| {
        let load = a.classes.iter().position(|c| {
            c.access()
                .is_some_and(|m| m.memory == crate::analysis::Memory::Global)
        });
        let loaded = a.values.writes(load.unwrap()).next().unwrap();
        let waits = a.waits(a.values.readers(loaded)[0]);
        let results: Vec<_> = waits
            .iter()
            .flat_map(|w| &w.results)
            .map(|o| Some(o.index()))
            .collect();
        assert_eq!(results, [load]);
    });
}

#[test]
fn the_authors_line_is_preferred_to_a_headers() {
    let own = |files: &[&str]| {
        let frames: Vec<_> = (files.iter().zip(1..))
            .map(|(&file, line)| SourceLine {
                file: file.into(),
                line,
            })
            .collect();
        own_line(&frames).map(|frame| frame.line)
    };
    assert_eq!(own(&["util.cuh", "a.cu", "a.cu"]), Some(2));
    assert_eq!(
        own(&[
            "x/include/cute/copy.hpp",
            "mainloop.h",
            "x/include/cutlass/device_kernel.h"
        ]),
        Some(2)
    );
    assert_eq!(
        own(&["x/include/cute/copy.hpp", "x/include/cutlass/gemm.h"]),
        Some(1)
    );
    assert_eq!(own(&[]), None);
}
