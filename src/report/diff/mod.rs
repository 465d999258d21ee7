//! A diff as text, Markdown and HTML, all from one [`Page`].

mod changes;
mod text;

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use serde::Serialize;

use self::changes::Change;
pub use self::text::write as text;
use super::{
    template,
    words::{counted, grouped, listed},
};
use crate::{
    cubin::names::ShortNames,
    diff::{KernelDiff, Row, Side, Verdict},
    target::Target,
};

/// The most that a pull-request comment holds.
const COMMENT_BYTES: usize = 65_536;
const MARKDOWN_KERNELS: usize = 40;
const HTML_KERNELS: usize = 1000;

/// A finished diff.
pub struct Diff<'d> {
    /// The earlier build.
    pub old: &'d Side,
    /// The later one.
    pub new: &'d Side,
    /// Worst first.
    pub kernels: &'d [KernelDiff],
    /// What limits the comparison.
    pub notices: &'d [String],
}

#[derive(Serialize)]
struct Page<'p> {
    old: String,
    new: String,
    headline: String,
    notices: &'p [String],
    verdicts: [&'static str; 6],
    /// The count of each verdict.
    targets: Vec<(Target, [usize; 6])>,
    /// Kernels of both sides that differ in more than noise.
    sections: Vec<Section<'p>>,
    more_sections: usize,
    /// The other kernels that are not identical.
    lists: Vec<List>,
}

#[derive(Serialize)]
struct Section<'p> {
    name: String,
    demangled: &'p str,
    arch: Target,
    verdict: &'static str,
    regression: bool,
    changes: Vec<Change>,
    listing: &'p [Row],
    /// The same as lines of text.
    lines: Vec<String>,
    more_rows: usize,
}

#[derive(Serialize)]
struct List {
    verdict: &'static str,
    kernels: Vec<(String, Target)>,
    more: usize,
}

fn title(side: &Side) -> String {
    let toolkits = side
        .toolkits
        .iter()
        .map(|(major, minor)| format!("{major}.{minor}"));
    match side.toolkits.is_empty() {
        true => side.inputs.name().to_string(),
        false => format!("{} (CUDA {})", side.inputs.name(), listed(toolkits, 4)),
    }
}

fn headline(kernels: &[KernelDiff]) -> String {
    let count = |verdict| kernels.iter().filter(|it| it.verdict == verdict).count();
    let counts = Verdict::ALL.map(|verdict| (count(verdict), verdict.as_str()));
    let counts = counts
        .iter()
        .filter(|it| it.0 > 0)
        .map(|(n, name)| format!("{} {name}", grouped(n)));
    let details = kernels.iter().filter_map(|it| it.details.as_ref());
    let worse = match details.filter(|it| it.is_regression()).count() {
        0 => String::new(),
        count => format!(
            " Worse in spills, occupancy, stack or warnings: {}.",
            grouped(count)
        ),
    };
    format!(
        "{}: {}.{worse}",
        counted(kernels.len(), "kernel"),
        listed(counts, 6)
    )
}

/// Whether a kernel gets a section. Noise does only if it costs registers or has its listing.
fn is_detailed(kernel: &KernelDiff) -> bool {
    let registers = |side: Option<crate::audit::Resources>| side?.registers;
    kernel.details.is_some()
        && (kernel.verdict == Verdict::Changed
            || (registers(kernel.old).zip(registers(kernel.new)))
                .is_some_and(|(old, new)| old != new)
            || !kernel.listing.is_empty())
}

impl<'d> Diff<'d> {
    /// With at most `most` kernels in each part, and `rows` rows in each listing.
    fn page(&self, most: usize, rows: usize) -> Page<'d> {
        let mut targets = BTreeMap::<Target, [usize; 6]>::new();
        for kernel in self.kernels {
            let column = Verdict::ALL.iter().position(|&it| it == kernel.verdict);
            targets.entry(kernel.arch).or_default()[column.unwrap_or(0)] += 1;
        }
        let (detailed, others): (Vec<_>, Vec<_>) =
            self.kernels.iter().partition(|it| is_detailed(it));
        // A target that one side lacks altogether is told by the table.
        let shared = |target: &Target| targets[target][..4].iter().any(|&count| count > 0);
        let any_shared = targets.keys().any(shared);
        let of = |verdict| {
            let all = others
                .iter()
                .copied()
                .filter(move |it| it.verdict == verdict);
            all.filter(|it| shared(&it.arch) || !any_shared)
        };
        let listed = Verdict::ALL[1..].iter().rev().copied();
        let shown = listed.clone().flat_map(|verdict| of(verdict).take(most));
        let shown = shown.chain(detailed.iter().copied().take(most));
        let names = ShortNames::among(
            shown.map(|it| &*it.name),
            self.kernels.iter().map(|it| &*it.name),
        );
        let section = |&kernel: &&'d KernelDiff| {
            let (details, listing) = (kernel.details.as_ref()?, &kernel.listing);
            let shown = &listing[..listing.len().min(rows)];
            Some(Section {
                name: names.get(&kernel.name).into(),
                demangled: &kernel.demangled,
                arch: kernel.arch,
                verdict: kernel.verdict.as_str(),
                regression: details.is_regression(),
                changes: changes::of(details, kernel.verdict, !listing.is_empty()),
                listing: shown,
                lines: text::side_by_side(shown),
                more_rows: listing.len() - shown.len(),
            })
        };
        let list = |verdict: Verdict| List {
            verdict: verdict.as_str(),
            kernels: of(verdict)
                .take(most)
                .map(|it| (names.get(&it.name).into(), it.arch))
                .collect(),
            more: of(verdict).count().saturating_sub(most),
        };
        Page {
            old: title(self.old),
            new: title(self.new),
            headline: headline(self.kernels),
            notices: self.notices,
            verdicts: Verdict::ALL.map(Verdict::as_str),
            sections: detailed.iter().take(most).filter_map(section).collect(),
            more_sections: detailed.len().saturating_sub(most),
            lists: listed
                .map(list)
                .filter(|it| !it.kernels.is_empty())
                .collect(),
            targets: targets.into_iter().collect(),
        }
    }
}

/// Writes Markdown that fits a pull-request comment.
pub fn markdown(diff: &Diff<'_>, out: &mut dyn Write) -> io::Result<()> {
    let (mut most, mut rows) = (MARKDOWN_KERNELS, 400);
    loop {
        let mut text = Vec::new();
        let source = include_str!("../templates/diff.md");
        template::render("diff.md", source, &diff.page(most, rows), &mut text)?;
        if text.len() <= COMMENT_BYTES || most == 0 {
            return out.write_all(&text);
        }
        (most, rows) = (most * 2 / 3, rows * 2 / 3);
    }
}

/// Writes one self-contained page.
pub fn html(diff: &Diff<'_>, out: &mut dyn Write) -> io::Result<()> {
    let source = include_str!("../templates/diff.html");
    template::render(
        "diff.html",
        source,
        &diff.page(HTML_KERNELS, usize::MAX),
        out,
    )
}
