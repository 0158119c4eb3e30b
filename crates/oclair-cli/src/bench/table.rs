//! A report as text.

use std::collections::HashSet;
use std::io::{self, Write};

use clap::ValueEnum;
use indicatif::BinaryBytes;

use super::{Outcome, Report, Test};

/// Columns are separated by tabs.
pub fn write_tables(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let (buffer, transfer) = (report.buffer_bytes as u64, report.transfer_bytes as u64);
    writeln!(out, "{}", report.title())?;
    writeln!(
        out,
        "Medians, with buffers of {} and transfers of {}",
        BinaryBytes(buffer),
        BinaryBytes(transfer)
    )?;
    for &test in Test::value_variants() {
        let series = report.series(test);
        let Some(first) = series.first() else { continue };
        write!(out, "\n{test}, {}", test.unit())?;
        first.iter().filter_map(|row| row.width).try_for_each(|width| write!(out, "\twidth {width}"))?;
        for rows in series {
            write!(out, "\n  {}", rows[0].subject)?;
            rows.iter().try_for_each(|row| write!(out, "\t{}", row.outcome))?;
        }
        writeln!(out)?;
    }
    write_notes(out, report)
}

fn write_notes(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    if report.buffer_bytes as u64 <= report.cache_bytes {
        let cache = BinaryBytes(report.cache_bytes);
        writeln!(out, "\nnote: a buffer fits in the device's cache of {cache}; --size makes it larger")?;
    }
    if report.results.iter().any(|row| matches!(row.outcome, Outcome::OutOfTime)) {
        writeln!(out, "\nnote: the time ran out; --seconds gives more")?;
    }
    // A failed build is the error of every row of its type.
    let mut printed = HashSet::new();
    for row in &report.results {
        if let Outcome::Failed { error } = &row.outcome
            && printed.insert((&row.subject, error))
        {
            let width = row.width.map(|width| format!(" at width {width}")).unwrap_or_default();
            writeln!(out, "\nerror: {}, {}{width}: {error}", row.test, row.subject)?;
        }
    }
    Ok(())
}
