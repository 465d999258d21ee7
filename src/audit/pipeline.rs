//! From a module to its audit: decode, analyse, match, segment, and raise findings.

use rayon::prelude::*;

use super::{KernelAudit, ModuleAudit, Resources, findings, gaps, loops, regions::Segments};
use crate::{
    analysis::{Analysis, Class},
    cubin::{Kernel, Module, names},
    input::Origin,
    isa::{Isa, Section, Symbol, Tables, sym},
    pattern::{Library, Matcher, Matches},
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
    /// Audits every kernel of `module`, in parallel.
    pub fn module(&self, origin: &Origin, module: &Module<'_>) -> ModuleAudit {
        self.module_with(origin, module, |_, _| ()).0
    }

    /// The same, and what `visit` makes of each kernel while its analysis is at hand.
    pub fn module_with<T: Send>(
        &self,
        origin: &Origin,
        module: &Module<'_>,
        visit: impl Fn(&Analysis<'_>, &mut KernelAudit) -> T + Sync,
    ) -> (ModuleAudit, Vec<T>) {
        let auditor = self.prepare(module);
        let audit =
            |kernel| auditor.inspect(kernel, |analysis, mut it| (visit(analysis, &mut it), it));
        let (visited, kernels) = module.kernels.par_iter().map(audit).unzip();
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
        visit: impl FnOnce(&Analysis<'_>, KernelAudit) -> T,
    ) -> T {
        let code = Section::new(self.isa, &kernel.code);
        let analysis = Analysis::new(self.target, kernel, &code);
        let matches = self.matcher.run(kernel, &analysis);
        let segments = Segments::new(&analysis, &matches.matches);
        let findings = findings::raise(
            &analysis,
            &matches,
            &|id| segments.main_loop(id).is_some(),
            self.options,
        );
        let Matches { matches, explained } = matches;
        let (undecoded, undecoded_opcodes) = self.undecoded(&analysis);
        let judged = &explained[..analysis.cfg.padding];
        let share = judged.iter().filter(|&&it| it).count() as f64 / judged.len() as f64;
        let audit = KernelAudit {
            name: kernel.name.to_string(),
            demangled: names::demangle(&kernel.name).into_owned(),
            entry: kernel.entry,
            instructions: code.len(),
            undecoded,
            resources: resources(&analysis, &undecoded_opcodes),
            undecoded_opcodes,
            occupancy: analysis.occupancy(self.options.launch),
            warp_roles: analysis.warp_roles(),
            loops: loops::audit(&analysis, &segments),
            explained: (undecoded < judged.len()).then(|| (share * 1e4).round() / 1e4),
            gaps: gaps::find(&analysis, &explained),
            regions: segments.regions,
            matches,
            findings,
        };
        visit(&analysis, audit)
    }

    /// How many words are undecoded, and their distinct opcodes.
    fn undecoded(&self, analysis: &Analysis<'_>) -> (usize, Vec<Option<Symbol>>) {
        let (mut count, mut opcodes) = (0, Vec::new());
        if !analysis.has_undecoded() {
            return (count, opcodes);
        }
        let words = analysis.classes.iter().zip(0..);
        for (_, at) in words.filter(|(class, _)| matches!(class, Class::Undecoded)) {
            let opcode = self
                .isa
                .zip(analysis.code.view(at).build().word())
                .and_then(|(isa, word)| isa.opcode_of(word));
            count += 1;
            if !opcodes.contains(&opcode) {
                opcodes.push(opcode);
            }
        }
        (count, opcodes)
    }
}

fn resources(analysis: &Analysis<'_>, undecoded: &[Option<Symbol>]) -> Resources {
    let spill_is_undecoded = match &analysis.metadata.spill_labels {
        Some(labels) => (labels.iter())
            .any(|label| analysis.classes.get(label.index()) == Some(&Class::Undecoded)),
        None => (undecoded.iter()).any(|it| matches!(*it, None | Some(sym::LDL | sym::STL))),
    };
    let (spill_store_bytes, spill_load_bytes) = (!spill_is_undecoded)
        .then(|| analysis.spill_bytes())
        .unzip();
    let decoded = (analysis.opcodes.iter()).any(|&opcode| opcode != sym::UNKNOWN);
    Resources {
        peak_live_registers: decoded.then(|| analysis.pressure().peak),
        spill_store_bytes,
        spill_load_bytes,
        ..Resources::declared(analysis.metadata)
    }
}
