//! Tests on small listings and on the corpus, and comparisons with NVIDIA's tools.

mod control;
mod data;
mod loops;
mod nvdisasm;
mod occupancy;
mod random;
mod spills;

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use super::Analysis;
use crate::{
    cubin::{Code, Kernel, Metadata, Module},
    isa::{Section, Tables},
    target::Target,
};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn toolkit() -> PathBuf {
    let path = root().join(".tools/cuda/nvidia/cu13");
    assert!(path.exists(), "run scripts/install-cuda-tools.sh first");
    path
}

/// What a command prints, on both streams. It must succeed.
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?}: {text}");
    text
}

fn cuda_tool(name: &str) -> Command {
    Command::new(toolkit().join("bin").join(name))
}

/// What the comparisons run on: the corpus, or whatever `SASS_AUDIT_TEST_INPUT` names.
fn test_input() -> PathBuf {
    std::env::var_os("SASS_AUDIT_TEST_INPUT").map_or_else(|| root().join("corpus"), PathBuf::from)
}

/// The files under `path` with this extension, sorted.
fn files(path: &Path, extension: &str) -> Vec<PathBuf> {
    let Ok(entries) = std::fs::read_dir(path) else {
        let wanted = path.extension().is_some_and(|found| found == extension);
        return wanted.then(|| path.to_owned()).into_iter().collect();
    };
    let mut found: Vec<_> = entries
        .flat_map(|entry| files(&entry.unwrap().path(), extension))
        .collect();
    found.sort();
    found
}

fn decode<'a>(target: Target, code: &'a Code<'_>) -> Option<Section<'a>> {
    static TABLES: std::sync::LazyLock<Tables> = std::sync::LazyLock::new(Tables::default);
    Some(TABLES.get(target)?.section(code))
}

/// Calls `check` with the name and the analysis of each kernel in a cubin.
fn each_kernel(path: &Path, mut check: impl FnMut(&str, &Analysis<'_>)) {
    let bytes = std::fs::read(path).unwrap();
    let module = Module::parse(&bytes).unwrap();
    for kernel in &module.kernels {
        let code = decode(module.target, &kernel.code).unwrap();
        check(&kernel.name, &Analysis::new(module.target, kernel, &code));
    }
}

/// Calls `check` on one kernel of a corpus file, such as `memory/local.sm_80`.
fn with_kernel(file: &str, name: &str, mut check: impl FnMut(&Analysis<'_>)) {
    let mut found = false;
    each_kernel(
        &root().join(format!("corpus/{file}.cubin")),
        |here, analysis| {
            if here == name || here.starts_with(&format!("_Z{}{name}", name.len())) {
                found = true;
                check(analysis);
            }
        },
    );
    assert!(found, "{file} has no kernel {name}");
}

/// Calls `check` on an sm_80 listing, one instruction a line. A line may start with `name:`, and
/// `$name` stands for that line's offset.
pub fn with_listing(listing: &str, check: impl FnOnce(&Analysis<'_>)) {
    let lines = listing
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let lines: Vec<_> = lines
        .map(|line| line.split_once(": ").unwrap_or(("", line)))
        .collect();
    let resolve = |&(_, text): &(&str, &str)| match text.split_once('$') {
        Some((before, label)) => {
            let index = lines.iter().position(|&(name, _)| name == label).unwrap();
            format!("{before}{:#x}", 16 * index)
        }
        None => text.to_owned(),
    };
    let kernel = Kernel {
        name: "listing".into(),
        entry: true,
        code: Code::Text(lines.iter().map(resolve).collect()),
        metadata: Metadata::default(),
    };
    let target = Target::plain(80);
    let code = decode(target, &kernel.code).unwrap();
    for (instruction, (_, text)) in code.iter().zip(&lines) {
        assert!(instruction.is_decoded(), "{text}");
    }
    check(&Analysis::new(target, &kernel, &code));
}
