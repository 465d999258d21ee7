//! A kernel that an input holds more than once.

use serde_json::Value;

use crate::gate::{Project, corpus, renamed};

#[test]
fn each_copy_gets_the_audit_that_it_gets_alone() {
    let project = Project::new();
    let attention = corpus("attention/attention.sm_80.cubin");
    let mut files = vec![
        attention.clone(),
        attention.clone(),
        renamed(attention, "attention_capped", "attention_second"),
    ];
    // The same code with other lines, options, launch bounds, data and callees.
    let twins = [
        "build/options",
        "build/options-lineinfo",
        "diff/unlike",
        "diff/unlike-new",
        "diff/unlinked",
        "diff/unlinked-new",
    ];
    files.extend(twins.map(|name| corpus(&format!("{name}.sm_80.cubin"))));
    let printing = corpus("diff/unlike.sm_80.cubin");
    files.push(renamed(printing, "vprintf", "another"));

    let audit = |path: &str| -> Vec<Value> {
        let json = project.run(&format!("{path} -j1 --format json")).json();
        json["modules"].as_array().unwrap().clone()
    };
    let mut alone = Vec::new();
    for (number, file) in files.iter().enumerate() {
        let path = format!("all/{number:02}");
        project.write(&path, file);
        alone.extend(audit(&path));
    }
    assert_eq!(alone.len(), files.len());
    assert!(audit("all") == alone);
}

#[test]
fn a_gate_judges_each_copy_under_its_own_name() {
    let project = Project::new();
    let attention = corpus("attention/attention.sm_80.cubin");
    project.write("all/a", &attention);
    project.write(
        "all/b",
        renamed(attention, "attention_capped", "attention_second"),
    );
    let ran = project.run("all -j1 --fail-on spill");
    ran.gives(1, "attention_capped")
        .gives(1, "attention_second");
}
