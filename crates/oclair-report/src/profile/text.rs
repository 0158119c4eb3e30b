//! The histogram and the table, for a terminal.

use std::cmp::Reverse;

use super::columns::{self, Column};
use super::{Direction, KernelCounts, Profile, WorkCounts};

/// The most characters of a source line that the table shows.
const SOURCE_WIDTH: usize = 72;

impl Profile {
    /// How often each operation ran, in the layout of Oclgrind's `--inst-counts`.
    pub fn histogram(&self) -> String {
        self.kernels.iter().map(histogram).collect()
    }

    /// A table of each kernel's lines.
    pub fn table(&self) -> String {
        let tables: String = self.kernels.iter().map(|kernel| self.kernel_table(kernel) + "\n").collect();
        if self.is_empty() { tables } else { tables + columns::MODEL }
    }

    fn kernel_table(&self, kernel: &KernelCounts) -> String {
        let total = kernel.total();
        let used = Column::used_by(&total);
        let row = |first: String, work: &WorkCounts, last: String| {
            std::iter::once(first).chain(used.iter().map(|column| column.cell(work))).chain([last]).collect()
        };
        let headings = ["line"].into_iter().chain(used.iter().map(|column| column.heading)).chain([""]);
        let mut rows: Vec<Vec<String>> = vec![headings.map(String::from).collect()];
        for (source, lines) in self.sources_of(kernel) {
            let texts: Vec<_> = source.lines().collect();
            for line in lines {
                let text = texts.get((line.line as usize).wrapping_sub(1)).unwrap_or(&"").trim();
                let shown = text.chars().take(SOURCE_WIDTH).map(|it| if it.is_control() { ' ' } else { it });
                let marks = columns::marks(&line.work);
                let marks = if marks.is_empty() { marks } else { format!("  <- {marks}") };
                rows.push(row(
                    format!("{}:{}", source.name, line.line),
                    &line.work,
                    shown.chain(marks.chars()).collect(),
                ));
            }
        }
        rows.push(row("total".into(), &total, String::new()));
        format!("Profile of kernel `{}`: {}\n{}", kernel.name, columns::summary(kernel, &total), align(&rows))
    }
}

/// Sets the first and the last column flush left, and the figures between them flush right.
fn align(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    let cell = |(column, (cell, &width)): (usize, (&String, &usize))| match column {
        _ if column == 0 || column + 1 == widths.len() => format!("  {cell:<width$}"),
        _ => format!("  {cell:>width$}"),
    };
    let line = |row: &Vec<String>| row.iter().zip(&widths).enumerate().map(cell).collect::<String>();
    rows.iter().map(|row| line(row).trim_end().to_owned() + "\n").collect()
}

fn histogram(kernel: &KernelCounts) -> String {
    // An atomic access is there already, as a call.
    let accesses = kernel.total().memory.into_iter().filter(|it| it.direction != Direction::Atomic);
    let accesses =
        accesses.map(|it| (format!("{} {} ({} bytes)", it.direction, it.space, it.bytes), it.accesses));
    let entries = kernel.histogram.clone().into_iter().chain(accesses);
    let mut entries: Vec<_> = entries.map(|(name, count)| (Reverse(count), name)).collect();
    entries.sort();
    let lines: String =
        entries.iter().map(|(Reverse(count), name)| format!("{count:>16} - {name}\n")).collect();
    format!("Instructions executed for kernel '{}':\n{lines}\n", kernel.name)
}
