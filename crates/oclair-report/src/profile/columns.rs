//! The figures that the table and the page both show.

use super::{KernelCounts, Space, WorkCounts};

pub const MODEL: &str = "\
These are counts, not times. A warp is a run of consecutive local ids.
Global memory is fetched in sectors of 32 bytes, and local memory has 32 banks of 4 bytes.
Sectors and banks compare a warp's transactions with the least possible, and lanes is its active share.
";

pub struct Column {
    pub heading: &'static str,
    /// `None` for an empty cell.
    cell: fn(&WorkCounts) -> Option<String>,
}

static COLUMNS: [Column; 9] = [
    Column { heading: "ops", cell: |work| count(work.operations) },
    Column { heading: "flops", cell: |work| count(work.flops) },
    Column { heading: "global B", cell: |work| count(work.bytes(Space::Global)) },
    Column { heading: "constant B", cell: |work| count(work.bytes(Space::Constant)) },
    Column { heading: "local B", cell: |work| count(work.bytes(Space::Local)) },
    Column { heading: "private B", cell: |work| count(work.bytes(Space::Private)) },
    Column {
        heading: "sectors",
        cell: |work| work.transaction_ratio(Space::Global).map(|times| format!("{times:.1}x")),
    },
    Column {
        heading: "banks",
        cell: |work| work.transaction_ratio(Space::Local).map(|times| format!("{times:.1}x")),
    },
    Column { heading: "lanes", cell: |work| work.lane_use().map(|share| format!("{:.0}%", 100.0 * share)) },
];

fn count(count: u64) -> Option<String> {
    (count > 0).then(|| count.to_string())
}

impl Column {
    /// The columns that are not empty for a kernel with this total.
    pub fn used_by(total: &WorkCounts) -> Vec<&'static Column> {
        COLUMNS.iter().filter(|column| (column.cell)(total).is_some()).collect()
    }

    pub fn cell(&self, work: &WorkCounts) -> String {
        (self.cell)(work).unwrap_or_default()
    }
}

pub fn marks(work: &WorkCounts) -> String {
    work.marks().iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

/// The summary line of a kernel.
pub fn summary(kernel: &KernelCounts, total: &WorkCounts) -> String {
    let launches = if kernel.launches == 1 { "launch" } else { "launches" };
    let items = if kernel.work_items == 1 { "work-item" } else { "work-items" };
    let mut text = format!(
        "{} {launches}, {} {items}, warps of {}",
        kernel.launches, kernel.work_items, kernel.warp_size
    );
    if let Some((operations, flops)) = total.per_byte(total.operations).zip(total.per_byte(total.flops)) {
        text += &format!(
            "; {operations:.2} operations and {flops:.2} flops per byte of global and constant memory"
        );
    }
    text
}
