//! Load, check, compile and match YAML patterns. No pattern is known here by name.
//!
//! `syntax` is the file format, `compile` makes a program of each signature, and `run` matches
//! those programs against a kernel. `authoring` drafts, tests and documents a pattern.

mod about;
mod authoring;
mod compile;
mod family;
mod load;
mod result;
mod run;
mod syntax;

use std::{
    hash::Hash,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use smallvec::SmallVec;

use self::{
    compile::program::{Check, Link, Marks, Program},
    family::Families,
    load::Document,
    run::{
        engine::{Buffers, Engine, Miss},
        forms::OutcomeCache,
        subject::Subject,
    },
};
use crate::{
    analysis::Analysis,
    cubin::{Kernel, Module, names},
    ir::{Callee, KernelIr, Section, can_copy_or_load, idioms},
    isa::{Opcode, Symbol, Tables, sym},
};

pub use about::{Kind, Pattern, Remedy, Role, Rule, TextId, Wording};
pub use authoring::draft::Draft;

pub use load::LoadError;
pub use result::{Bound, Clause, Match, Matches, Metric, Raised, Unnamed};

/// The built-in patterns and the user's.
pub struct Library {
    /// In the order that they are listed.
    entries: Vec<Entry>,
    /// The order that they are matched in: each after those that it refers to.
    order: Vec<usize>,
    /// How many tests its signatures have.
    tests: usize,
    /// What each thread keeps from one kernel to the next, while no thread is using it.
    workspaces: Mutex<Vec<(OutcomeCache, Buffers)>>,
}

/// One pattern, compiled.
struct Entry {
    pattern: Arc<Pattern>,
    document: Document,
    programs: Vec<Program>,
    /// The matches of other patterns that it refers to.
    asks: Marks,
    /// The number of each signature's first test, unless one has none. Most patterns end there.
    first_tests: Option<SmallVec<[usize; 6]>>,
}

impl Entry {
    /// The marks that its matches can give.
    fn gives(&self) -> Marks {
        let programs = self.programs.iter();
        programs.fold(0, |all, program| all | program.marks.0 | program.marks.1)
    }
}

impl Library {
    /// The built-in patterns, and every one at or under `paths`.
    pub fn load(paths: &[PathBuf], tables: &Tables) -> Result<Self, LoadError> {
        let documents = paths.iter().flat_map(|path| load::read(path));
        load::library(documents.collect(), tables)
    }

    /// The pattern in `text` alone.
    #[cfg(any(test, fuzzing))]
    pub fn of_text(text: &str, tables: &Tables) -> Result<Self, LoadError> {
        let document = load::Document::parse("text".as_ref(), text);
        load::beside(Vec::new(), vec![document], tables)
    }

    /// Every pattern, ordered by id.
    pub fn patterns(&self) -> impl Iterator<Item = &Arc<Pattern>> {
        self.entries.iter().map(|entry| &entry.pattern)
    }

    /// The pattern with this id or name, in any case.
    pub fn find(&self, name: &str) -> Option<&Arc<Pattern>> {
        self.patterns()
            .find(|p| p.id.eq_ignore_ascii_case(name) || p.name.eq_ignore_ascii_case(name))
    }

    /// The patterns that were read from files, not built in.
    pub fn user_patterns(&self) -> impl Iterator<Item = &Arc<Pattern>> {
        let entries = self.entries.iter().filter(|e| e.document.text.is_some());
        entries.map(|entry| &entry.pattern)
    }

    /// The JSON Schema of a pattern file.
    pub fn schema() -> schemars::Schema {
        schemars::schema_for!(syntax::PatternFile)
    }

    /// Lends `work` the buffers that an earlier search has left.
    fn with_workspace<T>(&self, work: impl FnOnce(&mut OutcomeCache, &mut Buffers) -> T) -> T {
        let idle = || {
            self.workspaces
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        let (mut outcomes, mut buffers) = idle().pop().unwrap_or_default();
        let result = work(&mut outcomes, &mut buffers);
        idle().push((outcomes, buffers));
        result
    }

    fn entry(&self, pattern: &Pattern) -> Option<&Entry> {
        self.entries.iter().find(|e| e.pattern.id == pattern.id)
    }

    /// Whether an instruction with `opcode` could change what `pattern` matches. `sym::UNKNOWN`
    /// stands for any opcode.
    pub fn looks_at(&self, pattern: &Pattern, opcode: Symbol) -> bool {
        let Some(entry) = self.entry(pattern) else {
            return false;
        };
        // Branches make loops and order, and copies and loads of constants carry values.
        let about = Opcode::of(opcode);
        let (branches, copies) = (about.operation.jumps(), can_copy_or_load(about));
        let sees = |program: &Program| {
            let mut links = program.steps.iter().map(|step| &step.link);
            let by_value = program.chain.is_some()
                || links.any(|link| matches!(link, Link::Reads(_) | Link::Feeds(_)));
            let has = |is: fn(&Check) -> bool| program.tests().any(|test| test.has_check(&is));
            let by_constant = has(|it| matches!(it, Check::Calls(_) | Check::Operands(_)));

            !program.steps.is_empty() && (opcode == sym::UNKNOWN || branches)
                || has(Check::follows_origins)
                || (by_constant || by_value) && copies
                || (program.tests()).any(|t| t.marks == 0 && t.admits(opcode))
        };
        // A signature that stands in for missing metadata does not make the others depend on code.
        let by_metadata = entry.programs.first().is_some_and(|p| p.steps.is_empty());
        let mut needed = (self.entries.iter())
            .filter(|other| other.gives() & entry.asks != 0 && other.pattern.id != pattern.id);
        !by_metadata
            && (entry.programs.iter().any(sees)
                || needed.any(|e| self.looks_at(&e.pattern, opcode)))
    }

    /// Whether `pattern` looks for a name that one of the `unnamed` callees could have.
    pub fn misses_names(&self, pattern: &Pattern, unnamed: Unnamed) -> bool {
        let programs = self.entry(pattern).into_iter().flat_map(|it| &it.programs);
        let named = |check: &Check| match (check, unnamed) {
            (Check::Calls(globs) | Check::InCallee(globs), Unnamed::Local) => {
                !globs.iter().all(|glob| names::is_runtime(glob))
            }
            (Check::Calls(_) | Check::InCallee(_), Unnamed::Any) => true,
            _ => false,
        };
        programs
            .flat_map(Program::tests)
            .any(|test| test.has_check(&named))
    }

    /// Prepares for the kernels of `module`.
    pub fn matcher<'a>(&'a self, module: &'a Module<'a>) -> Matcher<'a> {
        Matcher {
            library: self,
            module,
            families: Families::of(module),
        }
    }
}

/// The most links that one pattern of a user's may follow in a kernel. Chains of `after` can link
/// every instruction to every other.
fn most_links(ir: &KernelIr) -> usize {
    20_000_000 + 100 * ir.code.len()
}

/// What to say of a pattern that was given up in this kernel.
pub fn past_limit(pattern: &Pattern, ir: &KernelIr) -> String {
    format!(
        "{} is not judged: its search passes the limit of {} links. `nearest`, `within` or `bind: first` shortens a search",
        pattern.id,
        most_links(ir)
    )
}

/// Is told of a signature that fails.
type OnMiss<'a> = &'a mut dyn FnMut(&Program, Miss);

/// Matches the kernels of one module; threads can share it.
pub struct Matcher<'a> {
    library: &'a Library,
    module: &'a Module<'a>,
    families: Families<'a>,
}

impl Matcher<'_> {
    /// Finds every pattern in `kernel`, of which `analysis` was made.
    pub fn run(&self, kernel: &Kernel<'_>, analysis: &Analysis) -> Matches {
        let listed = |pattern: &Pattern| pattern.kind != Kind::Engine;
        let (mut matches, abandoned) = self.search(kernel, analysis, listed, None, |it| {
            (it.matches, it.abandoned)
        });
        matches.sort_by_key(|found| found.offsets.first().copied());
        Matches {
            explained: run::explained::explained(&analysis.ir, &matches),
            matches,
            unnamed: self.unnamed_calls(&analysis.ir),
            abandoned,
        }
    }

    /// All that a search of `kernel` learns from its name and its module, but for what calls that
    /// leave its section lead to.
    pub fn surroundings(&self, kernel: &Kernel<'_>) -> impl Hash {
        (&self.module.producer, self.families.get(&kernel.name))
    }

    /// What each test makes of the MMAs and conversions in `code`. A search learns nothing else from
    /// their formats, but for the [mnemonics](Match::respelled) that it reports.
    pub fn outcomes_of_formats(&self, code: &Section) -> impl Hash {
        let forms = code.forms().filter(|it| it.1.class.names_formats());
        (self.library)
            .with_workspace(|cache, _| cache.of_forms(self.library, code, forms.map(|it| it.0)))
    }

    /// The calls whose callee a dump leaves without a name.
    fn unnamed_calls(&self, ir: &KernelIr) -> Unnamed {
        let calls = ir.cfg.calls.iter().filter(|_| ir.metadata.is_from_dump());
        let unnamed =
            calls.filter(|it| idioms::callee_name(ir, it.at, &self.module.bank4_symbols).is_none());
        let kinds = unnamed.map(|call| match call.callee {
            Callee::Local(_) => Unnamed::Local,
            Callee::External => Unnamed::Any,
        });
        kinds.max().unwrap_or_default()
    }

    /// Matches the patterns that `wanted` takes, and gives the engine to `finish`. `missed` is told
    /// of each signature that fails.
    fn search<T>(
        &self,
        kernel: &Kernel<'_>,
        analysis: &Analysis,
        wanted: impl Fn(&Pattern) -> bool,
        mut missed: Option<OnMiss<'_>>,
        finish: impl FnOnce(Engine<'_>) -> T,
    ) -> T {
        let library = self.library;
        library.with_workspace(|outcomes, buffers| {
            let family = self.families.get(&kernel.name);
            let subject = Subject::new(analysis, self.module, family, (library, outcomes));
            let mut engine = Engine::new(subject, buffers);
            engine.explains_misses = missed.is_some();
            let entries = library.order.iter().map(|&index| &library.entries[index]);
            for entry in entries {
                let is_possible =
                    |&test: &usize| engine.subject.outcomes.possible(test).next().is_some();
                let can_start = entry
                    .first_tests
                    .as_ref()
                    .is_none_or(|tests| tests.iter().any(is_possible));
                if !(can_start || engine.explains_misses) || !wanted(&entry.pattern) {
                    continue;
                }
                // The built-in patterns keep their searches short, which `benches/shapes` checks.
                let is_users = entry.document.text.is_some();
                let most = if is_users {
                    most_links(&analysis.ir)
                } else {
                    usize::MAX
                };
                engine.run(&entry.programs, most, |program, miss| {
                    missed.iter_mut().for_each(|it| it(program, miss))
                });
            }
            finish(engine)
        })
    }
}
