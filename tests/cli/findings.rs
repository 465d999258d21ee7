//! Each rule fires on its kernel in `corpus/findings/`, and nothing fires on the clean twin.

use serde_json::Value;

use crate::support::{root, sass_audit, stdout_of};

/// The kernels that fire, with the rule and its severity.
const FIRING: &[(&str, &str, &str)] = &[
    ("spill_in_loop", "spill-in-loop", "warning"),
    ("spill_by_bounds", "spill-in-loop", "warning"),
    ("bounded_stride", "uncoalesced-access", ""),
    ("dynamic_stride", "shared-bank-conflict", ""),
    ("local_array", "local-array", ""),
    ("past_a_step", "occupancy-cliff", "note"),
    ("lost_vector", "narrow-access-in-loop", ""),
    ("fp64_multiplied", "fp64-in-float-code", ""),
    ("fp64_accumulated", "fp64-in-float-code", ""),
    ("strided_load", "uncoalesced-access", "warning"),
    ("row_per_thread", "uncoalesced-access", "warning"),
    ("column_walk", "shared-bank-conflict", "warning"),
    ("transpose", "shared-bank-conflict", "warning"),
    ("loads_in_turn", "exposed-load-latency", "warning"),
    ("injected_waits", "wgmma-serialized", ""),
    ("budgets_dropped", "register-budgets-missing", ""),
];

/// Each kernel's target, name and findings.
fn audit(input: &str, options: &[&str]) -> Vec<(String, String, Vec<Value>)> {
    let mut command = sass_audit();
    command.args([input, "--format", "json"]).args(options);
    let report: Value =
        serde_json::from_slice(&command.assert().success().get_output().stdout).unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut kernels = Vec::new();
    for module in report["modules"].as_array().unwrap() {
        for kernel in module["kernels"].as_array().unwrap() {
            let findings = kernel["findings"].as_array().unwrap().clone();
            kernels.push((text(&module["arch"]), text(&kernel["name"]), findings));
        }
    }
    kernels
}

fn finding(input: &str, kernel: &str, rule: &str, options: &[&str]) -> Option<Value> {
    let mangled = format!("_Z{}{kernel}", kernel.len());
    let mut kernels = audit(input, options).into_iter();
    let (.., findings) = kernels
        .find(|(_, name, _)| name == kernel || name.starts_with(&mangled))
        .unwrap();
    findings.into_iter().find(|finding| finding["rule"] == rule)
}

#[test]
fn each_rule_fires_on_its_kernel_and_nothing_on_the_twin() {
    let kernels = audit("corpus/findings", &[]);
    let mut wrong = Vec::new();
    for (target, name, findings) in &kernels {
        let right = match FIRING.iter().find(|(kernel, ..)| kernel == name) {
            Some(&(_, rule, severity)) => findings.iter().any(|found| {
                found["rule"] == rule && (severity.is_empty() || found["severity"] == severity)
            }),
            // Its producer is as simple as can be: one stage, issued by thread 0.
            None if name == "budgets_dropped_clean" => (findings.iter())
                .all(|it| it["rule"] == "serialized-issue" || it["rule"] == "lost-pipelining"),
            None => name.ends_with("_clean") && findings.is_empty(),
        };
        if !right {
            wrong.push(format!(
                "{name} on {target}: {}",
                Value::from(findings.clone())
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    for (kernel, ..) in FIRING {
        let twin = format!("{kernel}_clean");
        assert!(kernels.iter().any(|(_, name, _)| *name == twin), "{twin}");
    }
}

const REGISTERS: &str = "corpus/findings/registers.sm_80.cubin";

#[test]
fn a_finding_in_a_header_is_put_on_the_callers_line() {
    let found = finding(REGISTERS, "spill_in_loop", "spill-in-loop", &[]).unwrap();
    let source = std::fs::read_to_string(root().join("corpus/findings/registers.cu")).unwrap();
    let line = source
        .lines()
        .position(|line| line.contains(" spill_in_loop("));
    assert_eq!(found["source"]["file"], "corpus/findings/registers.cu");
    assert_eq!(found["source"]["line"], line.unwrap() + 1);
    assert_eq!(
        found["inlined"][0]["file"],
        "corpus/findings/recurrence.cuh"
    );
}

#[test]
fn shared_memory_that_limits_first_takes_the_cliff_away() {
    let options = ["--dynamic-shared", "100000"];
    assert_eq!(
        finding(REGISTERS, "past_a_step", "occupancy-cliff", &options),
        None
    );
}

#[test]
fn a_register_target_names_the_places_and_the_values() {
    let input = "corpus/attention/attention.sm_80.cubin";
    let above = |target| {
        finding(
            input,
            "attention",
            "register-target",
            &["--target-registers", target],
        )
    };
    let details = above("48").unwrap()["details"].to_string();
    for expected in [
        "live here",
        "in the main loop",
        "next read at",
        "attention.cu:",
    ] {
        assert!(details.contains(expected), "{expected}: {details}");
    }
    assert_eq!(above("255"), None);
}

#[test]
fn advice_on_a_spill_names_what_limits_the_registers() {
    for (kernel, cause) in [
        ("spill_in_loop", "Raise the cap"),
        ("spill_by_bounds", "fewer threads or blocks"),
    ] {
        let only = format!("^{kernel}$");
        let report = stdout_of(sass_audit().args([REGISTERS, "--format", "markdown", "-k", &only]));
        assert!(report.contains(cause), "{report}");
    }
}

#[test]
fn what_is_assumed_of_the_lanes_is_said() {
    let (lanes, rule) = ("corpus/findings/lanes.sm_80.cubin", "uncoalesced-access");
    let found = finding(lanes, "bounded_stride", rule, &[]).unwrap();
    assert_eq!(found["confidence"], "probable");
    assert!(
        found["message"]
            .to_string()
            .contains("assumes that all lanes pass")
    );

    let (access, rule) = ("corpus/findings/access.sm_80.cubin", "shared-bank-conflict");
    let found = finding(access, "column_walk", rule, &["--block-size", "8"]).unwrap();
    assert!(found["message"].to_string().contains("an 8-way"), "{found}");
}

#[test]
fn half_arithmetic_and_dynamic_shared_memory_are_counted_as_written() {
    for target in ["sm_80", "sm_90a", "sm_120a"] {
        let kernel = |name: &str| {
            let input = format!("corpus/findings/figures.{target}.cubin");
            let json = stdout_of(sass_audit().args([&input, "--format", "json", "-k", name]));
            serde_json::from_str::<Value>(&json).unwrap()["modules"][0]["kernels"][0].take()
        };
        for (name, each) in [
            ("three_additions", 6),
            ("one_addition", 2),
            ("scalar_fma", 2),
        ] {
            let figures = &kernel(name)["loops"][0]["figures"];
            assert_eq!(figures["float_operations"], 32 * each, "{name} {target}");
        }
        for (name, lacks) in [("static_tiles", false), ("dynamic_tile", true)] {
            let occupancy = &kernel(name)["occupancy"];
            assert_eq!(occupancy["lacks_dynamic_shared"], lacks, "{name} {target}");
        }
    }
}

#[test]
fn loads_that_a_trip_can_skip_are_not_all_said_to_be_waited_for() {
    let message = |input, kernel| {
        finding(input, kernel, "lost-pipelining", &[]).unwrap()["message"].to_string()
    };
    let some = message("corpus/limits/group_scales.sm_80.cubin", "scaled_by_group");
    assert!(
        some.contains("(18 in the loop, of which a trip can skip some)"),
        "{some}"
    );
    let all = message("corpus/tensor/mma.sm_80.cubin", "f16_loop");
    assert!(all.contains("waits for 6 loads first"), "{all}");
}
