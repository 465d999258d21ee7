//! From a module to its audit: decode, analyse, match, segment, and raise findings.

use std::{
    cell::{Cell, LazyCell},
    hash::Hash,
    ops::Deref,
    sync::Arc,
};

use rayon::prelude::*;

use super::{
    KernelAudit, ModuleAudit, Repeats, Resources,
    findings::{self, Depth},
    gaps, loops,
    measured::{self, MeasuredAudit, Stalls},
    regions::Segments,
    repeats::{Fingerprint, Known},
};
use crate::{
    analysis::{Analysis, estimate::Forecast, memory, occupancy, roles},
    cubin::{Kernel, Metadata, Module, names},
    input::Origin,
    ir::{KernelIr, MAX_NESTING, Section},
    isa::{Class, Isa, Memory, Opcode, Symbol, Tables},
    pattern::{self, Library, Matcher, Matches, Pattern},
    target::Target,
};

/// Everything that an audit depends on but its input. Threads can share it.
pub struct Auditor {
    /// The instruction tables.
    pub tables: Tables,
    /// The patterns.
    pub library: Library,
    /// What the user says beside the binary.
    pub options: findings::Options,
}

/// Audits the kernels of one module. Threads can share it.
pub struct ModuleAuditor<'a> {
    options: &'a findings::Options,
    target: Target,
    isa: Option<&'a Isa>,
    matcher: Matcher<'a>,
}

impl Auditor {
    /// Audits every kernel of `module` in parallel, and gives what `visit` makes of each while its
    /// analysis is at hand. A kernel that is among `repeats` is analysed only if `visit` asks.
    pub fn module<T: Send>(
        &self,
        origin: &Origin,
        module: &Module<'_>,
        repeats: &Repeats,
        visit: impl Fn(&Kernel<'_>, &dyn Deref<Target = Analysis>, &KernelAudit) -> T + Sync,
    ) -> (ModuleAudit, Vec<T>) {
        let auditor = self.prepare(module);
        let audit = |kernel: &Kernel<'_>, may_defer: bool| {
            auditor.audit_to_depth(kernel, repeats, may_defer, |analysis, audit| {
                visit(kernel, analysis, audit)
            })
        };
        // A copy of a kernel that another thread is auditing is put off until the rest are done.
        let first: Vec<_> = module
            .kernels
            .par_iter()
            .map(|it| audit(it, true))
            .collect();
        let (visited, kernels) = (first.into_par_iter().zip(&module.kernels))
            .filter_map(|(done, kernel)| done.or_else(|| audit(kernel, false)))
            .unzip();
        let toolkit = module.producer.toolkit;
        let audit = ModuleAudit {
            source: origin.source.clone(),
            arch: module.target,
            offset: origin.offset,
            toolkit: toolkit.map(|(major, minor)| format!("{major}.{minor}")),
            decoded: auditor.isa.is_some(),
            kernels,
        };
        (audit, visited)
    }

    /// Prepares to audit single kernels of `module`.
    pub fn prepare<'a>(&'a self, module: &'a Module<'a>) -> ModuleAuditor<'a> {
        ModuleAuditor {
            options: &self.options,
            target: module.target,
            isa: self.tables.get(module.target),
            matcher: self.library.matcher(module),
        }
    }
}

impl ModuleAuditor<'_> {
    /// Audits `kernel`, and gives `visit` the audit together with the analysis behind it.
    pub fn inspect<T>(
        &self,
        kernel: &Kernel<'_>,
        visit: impl FnOnce(&Analysis, KernelAudit) -> T,
    ) -> T {
        let analysis = self.analysis(kernel, None);
        visit(&analysis, self.audit(kernel, &analysis))
    }

    /// What `visit` makes of the audit that the options ask for, and that audit. `None` only if it
    /// `may_defer`, and another thread is about to put it among the `repeats`.
    pub(super) fn audit_to_depth<T>(
        &self,
        kernel: &Kernel<'_>,
        repeats: &Repeats,
        may_defer: bool,
        visit: impl FnOnce(&dyn Deref<Target = Analysis>, &KernelAudit) -> T,
    ) -> Option<(T, KernelAudit)> {
        let decoded = Cell::new(None);
        let analysis = LazyCell::new(|| self.analysis(kernel, decoded.take()));
        let audit = match self.options.depth {
            Depth::LocalMemory => self.audit_local_memory(kernel, &decoded, &analysis),
            _ => self.audit_once(kernel, &decoded, &analysis, repeats, may_defer)?,
        };
        Some((visit(&analysis, &audit), audit))
    }

    fn analysis(&self, kernel: &Kernel<'_>, decoded: Option<Section>) -> Analysis {
        let code = decoded.unwrap_or_else(|| Section::of(self.isa, kernel));
        Analysis::new(KernelIr::of_code(self.target, code, kernel))
    }

    /// The audit to [`Depth::LocalMemory`]. A kernel that has no local access is only decoded, and
    /// its code is left in `decoded` for `analysis`.
    fn audit_local_memory(
        &self,
        kernel: &Kernel<'_>,
        decoded: &Cell<Option<Section>>,
        analysis: &dyn Deref<Target = Analysis>,
    ) -> KernelAudit {
        let code = Section::of(self.isa, kernel);
        let mut audit = self.declared(kernel, &code);
        let is_needed =
            audit.undecoded > 0 || memory::local_candidates(&code, &kernel.metadata).count() > 0;
        decoded.set(Some(code));
        (
            audit.resources.spill_store_bytes,
            audit.resources.spill_load_bytes,
        ) = (Some(0), Some(0));
        if is_needed {
            let forecast = Forecast::none(&analysis.ir, &self.options.launch);
            audit.findings = findings::raise(
                analysis,
                &forecast,
                None,
                &Matches::default(),
                &|_| false,
                self.options,
            );
            audit.resources = with_spills(analysis, &audit.undecoded_opcodes);
            audit.refusals = refusals(&analysis.ir, &[]);
        }
        audit
    }

    /// What the file says of a kernel, and which of its words are undecoded.
    fn declared(&self, kernel: &Kernel<'_>, code: &Section) -> KernelAudit {
        let (undecoded, undecoded_opcodes) = self.undecoded(code);
        KernelAudit {
            name: kernel.name.to_string(),
            demangled: names::demangle(&kernel.name).into_owned(),
            entry: kernel.entry,
            instructions: code.len(),
            undecoded,
            undecoded_opcodes,
            resources: Resources::declared(&kernel.metadata),
            launch: kernel.metadata.launch().cloned(),
            triton: kernel.metadata.triton.clone(),
            excerpt: kernel.metadata.excerpt.clone(),
            ..KernelAudit::default()
        }
    }

    /// The full audit, from `repeats` if they have it. The code is left in `decoded` for `analysis`.
    fn audit_once(
        &self,
        kernel: &Kernel<'_>,
        decoded: &Cell<Option<Section>>,
        analysis: &dyn Deref<Target = Analysis>,
        repeats: &Repeats,
        may_defer: bool,
    ) -> Option<KernelAudit> {
        let code = Section::of(self.isa, kernel);
        let fingerprint = self.fingerprint(kernel, &code);
        let repeated = match repeats.begin(fingerprint) {
            Known::Audit(audit) => adopted(&audit, kernel, &code),
            Known::Begun if may_defer => return None,
            Known::Begun | Known::New => None,
        };
        decoded.set(Some(code));
        repeated.or_else(|| {
            let audit = self.audit(kernel, analysis);
            // What such a call leads to may be told by the module's own symbols.
            let has_external_call = analysis.ir.cfg.has_external_call();
            repeats.finish(fingerprint, Some(&audit).filter(|_| !has_external_call));
            Some(audit)
        })
    }

    /// Equal for two kernels only if their audits differ in no more than their names and the
    /// mnemonics that their matches report. No analysis may read the `F16` or `BF16` modifier of an
    /// MMA or a conversion.
    fn fingerprint(&self, kernel: &Kernel<'_>, code: &Section) -> Fingerprint {
        let Kernel {
            name: _,
            entry,
            code: _,
            metadata,
        } = kernel;
        let mut metadata = Metadata {
            section: metadata.section.and(Some(0)),
            ..metadata.clone()
        };
        for callee in &mut metadata.callees {
            callee.name = callee.own_name().into();
        }
        let searched = (
            self.matcher.surroundings(kernel),
            self.matcher.outcomes_of_formats(code),
        );
        Fingerprint::of(|state| {
            (self.target, entry, metadata, searched).hash(state);
            code.hash_without_formats(state);
        })
    }

    fn audit(&self, kernel: &Kernel<'_>, analysis: &Analysis) -> KernelAudit {
        let matches = self.matcher.run(kernel, analysis);
        let segments = Segments::new(analysis, &matches.matches);
        let stalls = Stalls::of(&analysis.ir);
        let forecast = match self.options.depth {
            Depth::Full => Forecast::new(&analysis.ir, &self.options.launch),
            _ => Forecast::none(&analysis.ir, &self.options.launch),
        };
        let findings = findings::raise(
            analysis,
            &forecast,
            stalls.as_ref(),
            &matches,
            &|id| segments.main_loop(id).is_some(),
            self.options,
        );
        let Matches {
            mut matches,
            mut explained,
            unnamed,
            abandoned,
        } = matches;
        if let Some(stalls) = &stalls {
            measured::note_what_ran(stalls, &mut matches);
        }
        let measured =
            MeasuredAudit::new(&analysis.ir, stalls.as_ref(), &segments.regions, &matches);
        let declared = self.declared(kernel, &analysis.ir.code);
        let has_decoded = analysis.ir.code.has(|form| form.class != Class::Undecoded);
        let mut listed = 0..analysis.ir.cfg.padding.index();
        if let Some(excerpt) = &kernel.metadata.excerpt {
            listed = excerpt.start.index()..excerpt.end.index();
            explained[..listed.start].fill(true);
        }
        let judged = &explained[listed];
        let share = judged.iter().filter(|&&it| it).count() as f64 / judged.len() as f64;
        KernelAudit {
            resources: Resources {
                peak_live_registers: has_decoded.then(|| analysis.pressure().peak),
                ..with_spills(analysis, &declared.undecoded_opcodes)
            },
            unnamed,
            refusals: refusals(&analysis.ir, &abandoned),
            measured: measured.map(Arc::new),
            occupancy: occupancy::of(&analysis.ir, &self.options.launch),
            estimate: forecast.estimate().map(Arc::new),
            accesses: forecast.accesses(),
            warp_roles: roles::of(analysis),
            loops: loops::audit(analysis, &segments, &self.options.launch, &forecast),
            explained: (declared.undecoded < judged.len()).then(|| (share * 1e4).round() / 1e4),
            gaps: gaps::find(&analysis.ir, &explained),
            regions: segments.regions,
            matches: matches.into(),
            findings,
            ..declared
        }
    }

    /// How many words are undecoded, and their distinct opcodes.
    fn undecoded(&self, code: &Section) -> (usize, Vec<Option<Symbol>>) {
        let (mut count, mut opcodes) = (0, Vec::new());
        for at in code.select(|form| form.class == Class::Undecoded).iter() {
            let opcode = self
                .isa
                .zip(code.word(at))
                .and_then(|(isa, word)| isa.opcode_of(word));
            count += 1;
            if !opcodes.contains(&opcode) {
                opcodes.push(opcode);
            }
        }
        (count, opcodes)
    }
}

/// The audit of `kernel`, from that of one with the same fingerprint.
fn adopted(like: &KernelAudit, kernel: &Kernel<'_>, code: &Section) -> Option<KernelAudit> {
    let matches = like.matches.iter().map(|it| it.respelled(code));
    let mut audit = KernelAudit {
        matches: matches.collect::<Option<_>>()?,
        ..like.clone()
    };
    if audit.name != kernel.name {
        audit.name = kernel.name.to_string();
        audit.demangled = names::demangle(&kernel.name).into_owned();
    }
    Some(audit)
}

fn refusals(ir: &KernelIr, abandoned: &[Arc<Pattern>]) -> Vec<String> {
    let nest = ir.loops.is_cut.then(|| {
        format!(
            "its loops nest deeper than the limit of {MAX_NESTING}, and those inside are not judged"
        )
    });
    let patterns = abandoned.iter().map(|it| pattern::past_limit(it, ir));
    nest.into_iter().chain(patterns).collect()
}

/// The declared resources, and the bytes that are spilled unless an `undecoded` word may spill too.
fn with_spills(analysis: &Analysis, undecoded: &[Option<Symbol>]) -> Resources {
    let code = &analysis.ir.code;
    let is_local = |opcode| {
        Opcode::of(opcode)
            .class()
            .access()
            .is_some_and(|it| it.memory == Memory::Local)
    };
    let spill_is_undecoded = match &analysis.ir.metadata.spill_labels {
        Some(labels) => (labels.iter()).any(|&label| {
            code.starting_at(label)
                .is_some_and(|at| code.class(at) == Class::Undecoded)
        }),
        None => (undecoded.iter()).any(|it| it.is_none_or(is_local)),
    };
    let (spill_store_bytes, spill_load_bytes) = (!spill_is_undecoded)
        .then(|| memory::spill_bytes(analysis.local()))
        .unzip();
    Resources {
        spill_store_bytes,
        spill_load_bytes,
        ..Resources::declared(&analysis.ir.metadata)
    }
}
