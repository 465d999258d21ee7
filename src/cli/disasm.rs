//! `disasm`: the listing.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use rayon::prelude::*;
use serde::Serialize;

use super::{
    Status,
    inputs::{self, InputArgs},
    launch::LaunchArgs,
    options::{ProfileArgs, TableArgs},
    output,
};
use crate::{
    analysis, asm,
    audit::{Skipped, inspect},
    cubin::{Kernel, Module, names},
    input::{Event, Origin},
    ir::Section,
    isa::{Class, Isa, Tables},
    profile::{KernelFigures, Launch, Profile},
    report::{json, text::sass, words::counted},
    target::Target,
};

/// The arguments of `disasm`.
#[derive(clap::Args, Debug)]
#[command(
    after_help = "Examples:\n  sass-audit disasm libfoo.so --arch sm_90 -k gemm\n  sass-audit disasm kernel.cubin --format json"
)]
pub struct Args {
    #[command(flatten)]
    inputs: InputArgs,
    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    launch: LaunchArgs,
    #[command(flatten)]
    profile: ProfileArgs,
    #[command(flatten)]
    tables: TableArgs,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Format {
    /// As `cuobjdump -sass`
    #[default]
    Text,
    /// With the registers read, written and live, the block, the control fields and a profile's counts
    Json,
    /// What `asm` reads
    Asm,
}

#[derive(Serialize)]
struct KernelJson<'a> {
    name: &'a str,
    demangled: &'a str,
    entry: bool,
    instructions: usize,
    undecoded: usize,
    launch: Option<&'a Launch>,
    measured: Option<KernelFigures>,
    code: Option<Vec<inspect::Disassembled<'a>>>,
}

/// The listing of one module.
struct Listed {
    target: Target,
    /// In pieces, since joining them would copy it all.
    pieces: Vec<Vec<u8>>,
    /// What follows them in `--format text`.
    functions: Vec<sass::Function>,
    undecoded: usize,
    /// Why it has no listing.
    skipped: Option<String>,
}

fn kernel_json(
    kernel: &Kernel<'_>,
    target: Target,
    isa: Option<&Isa>,
    undecoded: usize,
    launch: &analysis::Launch,
) -> serde_json::Result<Vec<u8>> {
    let profile = kernel.metadata.profile.as_deref();
    serde_json::to_vec(&KernelJson {
        name: &kernel.name,
        demangled: &names::demangle(&kernel.name),
        entry: kernel.entry,
        instructions: kernel.code.len(),
        undecoded,
        launch: profile.and_then(Profile::own_launch),
        measured: profile.and_then(Profile::figures),
        code: isa.map(|isa| inspect::disassemble(target, isa, kernel, launch)),
    })
}

fn function_asm(kernel: &Kernel<'_>, code: &Section, isa: &Isa) -> anyhow::Result<Vec<u8>> {
    let mut text = String::new();
    asm::write_function(&mut text, kernel, &code.iter().collect::<Vec<_>>(), isa)?;
    Ok(text.into_bytes())
}

fn list_module(
    origin: &Origin,
    module: &Module<'_>,
    tables: &Tables,
    format: Format,
    launch: &analysis::Launch,
) -> anyhow::Result<Listed> {
    let (target, isa) = (module.target, tables.get(module.target));
    if format == Format::Asm
        && module
            .kernels
            .iter()
            .any(|kernel| kernel.metadata.is_from_dump())
    {
        anyhow::bail!(
            "{}: `--format asm` needs the cubin, not a dump of it",
            origin.source
        );
    }
    let kernels: Vec<_> = match format {
        Format::Json => module.kernels.iter().collect(),
        Format::Text | Format::Asm => module.functions().collect(),
    };
    let decode = |kernel: &&Kernel<'_>| {
        let code = Section::of(isa, kernel);
        let undecoded = code.select(|form| form.class == Class::Undecoded).count();
        (code, undecoded)
    };
    let (codes, undecoded): (Vec<_>, Vec<_>) = kernels.par_iter().map(decode).unzip();
    let (mut pieces, mut functions, mut head) = (Vec::new(), Vec::new(), String::new());
    match (format, isa.filter(|_| !kernels.is_empty())) {
        (Format::Json, _) => {
            let each = (kernels.par_iter().zip(&undecoded))
                .map(|(kernel, &count)| kernel_json(kernel, target, isa, count, launch));
            let each: Vec<_> = each.collect::<Result<_, _>>()?;
            let source = serde_json::to_string(&origin.source)?;
            let start = format!(r#"{{"source":{source},"arch":"{target}","kernels":["#);
            pieces.push([start.as_bytes(), &each.join(&b','), b"]}"].concat());
        }
        (_, None) => {}
        (Format::Text, _) => {
            sass::write_module_header(&mut head, target)?;
            pieces.push(head.into_bytes());
            let named = kernels.par_iter().zip(codes);
            functions.par_extend(named.map(|(it, code)| sass::Function::new(&it.name, code)));
        }
        (Format::Asm, Some(isa)) => {
            asm::write_module_header(&mut head, target)?;
            let each = kernels.par_iter().zip(&codes);
            let each = each.map(|(kernel, code)| function_asm(kernel, code, isa));
            pieces = each.collect::<anyhow::Result<_>>()?;
            pieces.insert(0, head.into_bytes());
        }
    }
    let skipped = isa.is_none() && !module.kernels.is_empty();
    Ok(Listed {
        target,
        pieces,
        functions,
        undecoded: isa.map_or(0, |_| undecoded.iter().sum()),
        skipped: skipped.then(|| format!("cannot be decoded: {}", Skipped::why_no_table(target))),
    })
}

pub(super) fn run(args: &Args) -> anyhow::Result<Status> {
    let inputs = args.profile.apply(args.inputs.open()?)?;
    let tables = args.tables.load()?;
    if inputs.profile.is_some() && args.format != Format::Json {
        output::notice("only `--format json` lists launches and counts");
    }
    let mut out = io::BufWriter::new(io::stdout().lock());
    let (mut document, mut lister) = (json::Document::default(), sass::Lister::new());
    let (mut skipped, mut unlisted, mut undecoded, mut listed) =
        (Vec::new(), BTreeMap::new(), 0, 0);
    let launch = args.launch.launch();
    let work = |origin: &Origin, module: &Module<'_>| {
        list_module(origin, module, &tables, args.format, &launch)
    };
    let status = inputs::stream(&inputs, work, |event| {
        match event {
            Event::Module(origin, module) => {
                let module = module?;
                for piece in &module.pieces {
                    match args.format {
                        Format::Json => document.add(&[piece], &mut out)?,
                        _ => out.write_all(piece)?,
                    }
                }
                lister.write(&module.functions, &mut out)?;
                undecoded += module.undecoded;
                if let Some(reason) = module.skipped {
                    unlisted
                        .entry(module.target)
                        .or_insert((0, reason.clone()))
                        .0 += 1;
                    skipped.push(Skipped {
                        source: origin.source,
                        arch: Some(module.target),
                        reason,
                    });
                } else {
                    listed += module.pieces.len();
                }
            }
            Event::Error(error) => skipped.push(Skipped::from(&error)),
            Event::Uncompiled(_) => {}
        }
        Ok(())
    })?;
    if args.format == Format::Json {
        document.finish(&serde_json::json!({"skipped": skipped}), &mut out)?;
    }
    out.flush()?;
    for (target, (modules, reason)) in &unlisted {
        output::notice(format_args!(
            "{}: {} for {target} {reason}",
            inputs.name(),
            counted(*modules, "module")
        ));
    }
    if undecoded > 0 {
        output::notice(format_args!(
            "{}: {} could not be decoded",
            inputs.name(),
            counted(undecoded, "word")
        ));
    }
    if listed == 0 && !unlisted.is_empty() {
        anyhow::bail!("{}: nothing could be listed", inputs.name());
    }
    Ok(status)
}
