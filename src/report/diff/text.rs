//! A diff for the terminal.

use std::io::{self, Write};

use super::{Diff, Section};
use crate::{
    diff::Row,
    report::{
        columns,
        escape::plain,
        text::{DIM, style_of},
        words::grouped,
    },
};

/// The kernels that are shown of each kind.
const KERNELS: usize = 10;

/// Writes the counts, then the kernels that differ most.
pub fn write(diff: &Diff<'_>, out: &mut dyn Write) -> io::Result<()> {
    let page = diff.page(KERNELS, usize::MAX);
    writeln!(out, "{} → {}", plain(&page.old), plain(&page.new))?;
    writeln!(out, "{}", page.headline)?;
    if page.targets.len() > 1 {
        let rows = page.targets.iter().map(|(target, counts)| {
            std::array::from_fn(|column| match column {
                0 => target.to_string(),
                _ if counts[column - 1] == 0 => "-".into(),
                _ => grouped(counts[column - 1]),
            })
        });
        let header = std::array::from_fn(|column| {
            column.checked_sub(1).map_or("target", |n| page.verdicts[n])
        });
        writeln!(out)?;
        columns::write(out, header, b"<>>>>>>", rows)?;
    }
    page.sections.iter().try_for_each(|it| section(it, out))?;
    if page.more_sections > 0 {
        let more = grouped(page.more_sections);
        writeln!(
            out,
            "\n{DIM}And {more} more, worst first in --report diff.html.{DIM:#}"
        )?;
    }
    for list in &page.lists {
        columns::heading(
            out,
            &(list.verdict[..1].to_uppercase() + &list.verdict[1..]),
        )?;
        for (name, target) in &list.kernels {
            writeln!(out, "  {} ({target})", plain(name))?;
        }
        if list.more > 0 {
            writeln!(out, "  {DIM}and {} more{DIM:#}", grouped(list.more))?;
        }
    }
    if !page.sections.is_empty() && diff.new.inputs.filter.kernels.is_empty() {
        writeln!(
            out,
            "\n{DIM}-k REGEX shows a kernel's listings side by side.{DIM:#}"
        )?;
    }
    Ok(())
}

fn section(section: &Section<'_>, out: &mut dyn Write) -> io::Result<()> {
    let Section {
        name,
        arch,
        verdict,
        ..
    } = section;
    columns::heading(out, &format!("{name} ({arch}): {verdict}"))?;
    for change in &section.changes {
        let style = if change.tone.is_empty() {
            Default::default()
        } else {
            style_of(change.tone)
        };
        writeln!(
            out,
            "  {:<17} {style}{}{style:#}",
            change.label,
            plain(&change.text)
        )?;
    }
    if !section.lines.is_empty() {
        writeln!(out)?;
    }
    for (line, row) in section.lines.iter().zip(section.listing) {
        let style = if row.differs { Default::default() } else { DIM };
        writeln!(out, "  {style}{}{style:#}", plain(line))?;
    }
    Ok(())
}

/// Each row as one line, with the marks of `sdiff` between its sides.
pub fn side_by_side(rows: &[Row]) -> Vec<String> {
    let cells = |row: &Row| {
        [&row.old, &row.new].map(|side| {
            side.as_ref()
                .map(|it| format!("{:04x}  {}", it.offset.0, it.text))
        })
    };
    let cells: Vec<_> = rows.iter().map(cells).collect();
    let width = cells
        .iter()
        .filter_map(|[old, _]| Some(old.as_ref()?.len()))
        .max()
        .unwrap_or(0)
        .min(90);
    let line = |(row, [old, new]): (&Row, [Option<String>; 2])| {
        let mark = match (&old, &new) {
            (None, None) => return "…".to_owned(),
            _ if !row.differs => ' ',
            (None, _) => '>',
            (_, None) => '<',
            _ => '|',
        };
        let line = format!(
            "{:<width$}  {mark}  {}",
            old.unwrap_or_default(),
            new.unwrap_or_default()
        );
        line.trim_end().to_owned()
    };
    rows.iter().zip(cells).map(line).collect()
}
