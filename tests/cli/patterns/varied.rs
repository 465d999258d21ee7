//! The kernels of `corpus/varied` and `tests/labelled`, against the labels in their sources.
//! `docs/corpus.md` has the notation.

use std::{collections::BTreeMap, fs, path::PathBuf, process::Command};

use serde_json::Value;

use super::{json, matches};
use crate::support::{cuda_tool, root};

/// The words of each label line, by the name of the kernel below it.
fn labels(source: &str) -> BTreeMap<&str, Vec<Vec<&str>>> {
    let (mut all, mut pending) = (BTreeMap::new(), Vec::new());
    for line in source.lines() {
        if let Some(label) = line.strip_prefix("//:") {
            pending.push(label.split_whitespace().collect());
        } else if !pending.is_empty() {
            let mut words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
            let name = words.find(|word| word.starts_with(char::is_lowercase));
            all.insert(name.unwrap(), std::mem::take(&mut pending));
        }
    }
    all
}

/// Whether the kernel has a match that fits `ID[/variant][,metric=value][,raises]`.
fn has(kernel: &Value, label: &str) -> bool {
    let (name, conditions) = label.split_once(',').unwrap_or((label, ""));
    let (id, variant) = name.split_once('/').unwrap_or((name, ""));
    let holds = |found: &Value, condition: &str| match condition.split_once('=') {
        Some((metric, value)) => found["metrics"][metric].to_string().trim_matches('"') == value,
        None => {
            let offsets = found["offsets"].as_array().unwrap();
            let mut findings = kernel["findings"].as_array().unwrap().iter();
            findings.any(|finding| offsets.contains(&finding["offsets"][0]))
        }
    };
    matches(kernel, id).into_iter().any(|found| {
        found["confidence"] != "weak"
            && (variant.is_empty() || found["variant"] == variant)
            && conditions.split_terminator(',').all(|it| holds(found, it))
    })
}

fn sources(folder: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(root().join(folder)).unwrap();
    (files.map(|file| file.unwrap().path()))
        .filter(|path| path.extension().is_some_and(|e| e == "cu"))
        .collect()
}

#[test]
fn varied_kernels_match_as_their_labels_say() {
    check(&sources("corpus/varied"), "corpus/varied");
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn kernels_written_blind_match_as_their_labels_say() {
    let (sources, built) = (sources("tests/labelled"), tempfile::tempdir().unwrap());
    for source in &sources {
        let targets = ["80", "89", "90a", "100a", "120a"];
        let status = Command::new(cuda_tool("nvcc"))
            .args(["-std=c++17", "-fatbin", "--threads=0"])
            .args(targets.map(|sm| format!("-gencode=arch=compute_{sm},code=sm_{sm}")))
            .arg(source)
            .current_dir(&built)
            .status();
        assert!(status.unwrap().success(), "{}", source.display());
    }
    check(&sources, built.path().to_str().unwrap());
}

/// Checks the labels of `sources` on the code in the folder `built`.
fn check(sources: &[PathBuf], built: &str) {
    let texts = sources.iter().map(|path| fs::read_to_string(path).unwrap());
    let source: String = texts.collect();
    let labels = labels(&source);
    let (mut untried, mut wrong) = (labels.clone(), Vec::new());
    let audit = json(&[built]);
    for module in audit["modules"].as_array().unwrap() {
        let arch = module["arch"].as_str().unwrap();
        for kernel in module["kernels"].as_array().unwrap() {
            let name = kernel["name"].as_str().unwrap();
            assert_eq!(kernel["undecoded"], 0, "{name} on {arch}");
            untried.remove(name);
            for words in &labels[name] {
                let (targets, claims): (Vec<&str>, Vec<&str>) =
                    words.iter().partition(|word| word.starts_with("sm_"));
                let applies = targets.is_empty() || targets.contains(&arch);
                let fails =
                    |claim: &&str| applies && has(kernel, &claim[1..]) != claim.starts_with('+');
                let failed = claims.into_iter().filter(fails);
                wrong.extend(failed.map(|claim| format!("{name} on {arch}: {claim}")));
            }
        }
    }
    assert_eq!((wrong, untried), Default::default());
}
