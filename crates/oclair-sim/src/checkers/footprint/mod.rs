//! The bytes of global memory that a command used, for finding races between commands.

mod byte_set;
mod record;
mod work_item_index;

use std::ops::Range;

use oclair_report::{Finding, Kind, Location};

use self::byte_set::ByteSet;
pub(super) use self::record::FootprintRecorder;
use self::work_item_index::WorkItemIndex;
use super::access_class::AccessClass;
use crate::config::NdRange;
use crate::diagnostics::work_item;
use crate::memory::Buffer;

/// The bytes that a launch or a transfer read and wrote.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    /// The name of the kernel, or of the function that enqueued the transfer.
    command: String,
    accesses: Vec<BufferAccess>,
}

/// One kind of access to one buffer.
#[derive(Clone, Debug)]
struct BufferAccess {
    class: AccessClass,
    /// The address of the buffer.
    base: u64,
    bytes: ByteSet,
    /// Whether some of the buffer was uninitialised when a kernel was given it.
    may_be_uninit: bool,
    /// `None` for a transfer.
    site: Option<KernelSite>,
}

/// Where a kernel made accesses, and which of its work-items did.
#[derive(Clone, Debug)]
struct KernelSite {
    location: Location,
    name: String,
    range: NdRange,
    work_items: WorkItemIndex,
}

/// Two commands that must be ordered, since one writes bytes that the other uses.
#[derive(Clone, Debug)]
pub struct Overlap {
    /// The finding to report if they are not ordered. The caller adds the reason.
    pub finding: Finding,
    /// For each, whether it read bytes that may have been uninitialised until the other wrote them.
    pub explains_uninit: [bool; 2],
}

impl Footprint {
    /// The empty footprint of a transfer that `function` enqueued.
    pub fn of_transfer(function: &str) -> Self {
        Self { command: function.into(), accesses: Vec::new() }
    }

    /// Adds ranges of a buffer that the transfer reads or writes.
    pub fn add(&mut self, buffer: &Buffer, ranges: impl Iterator<Item = Range<usize>>, writes: bool) {
        let (base, mut bytes) = (buffer.address(), ByteSet::default());
        ranges.for_each(|range| _ = bytes.insert(base + range.start as u64..base + range.end as u64));
        let class = if writes { AccessClass::Write } else { AccessClass::Read };
        self.accesses.push(BufferAccess { class, base, bytes, may_be_uninit: false, site: None });
    }

    /// Whether it holds no access.
    pub fn is_empty(&self) -> bool {
        self.accesses.is_empty()
    }

    /// Whether a kernel read from a buffer that was partly uninitialised.
    pub fn may_read_uninit(&self) -> bool {
        self.accesses.iter().any(BufferAccess::may_read_uninit)
    }

    /// Drops the accesses that a later, ordered command has repeated: whatever races with them also races
    /// with it.
    pub fn forget_repeats(&mut self, later: &Footprint) {
        let repeats = |old: &BufferAccess, new: &BufferAccess| {
            old.class.conflicting() & !new.class.conflicting() == 0 && old.bytes.is_subset(&new.bytes)
        };
        self.accesses.retain(|old| !later.accesses.iter().any(|new| repeats(old, new)));
    }

    /// The first pair of accesses by which it would race with another command.
    pub fn overlap(&self, other: &Footprint) -> Option<Overlap> {
        let pairs =
            self.accesses.iter().flat_map(|own| other.accesses.iter().map(move |theirs| [own, theirs]));
        let mut conflicts = pairs
            .filter(|[own, theirs]| own.class.conflicting() & theirs.class.bits() != 0)
            .filter_map(|pair @ [own, theirs]| Some((pair, own.bytes.first_shared(&theirs.bytes)?)))
            .peekable();
        let &([own, theirs], address) = conflicts.peek()?;
        let explains_uninit = conflicts
            .fold([false; 2], |so_far, (pair, _)| [0, 1].map(|k| so_far[k] || pair[k].may_read_uninit()));
        Some(Overlap { finding: finding([(self, own), (other, theirs)], address), explains_uninit })
    }
}

impl BufferAccess {
    fn may_read_uninit(&self) -> bool {
        self.may_be_uninit && self.class != AccessClass::Write
    }

    fn verb(&self) -> &'static str {
        match self.class {
            AccessClass::Write => "writes",
            AccessClass::Read => "reads",
            AccessClass::AtomicWrite => "atomically changes",
            AccessClass::AtomicRead => "atomically reads",
        }
    }
}

fn finding(sides: [(&Footprint, &BufferAccess); 2], address: u64) -> Finding {
    let sort =
        if sides.iter().all(|(_, access)| access.class.writes()) { "write-write" } else { "read-write" };
    let [a, b] = sides.map(|(footprint, access)| match access.site {
        Some(_) => format!("the kernel `{}`", footprint.command),
        None => format!("`{}`", footprint.command),
    });
    let mut finding = Finding::new(Kind::DataRace, format!("{sort} race between {a} and {b}"));
    for (Footprint { command, .. }, access) in sides {
        let action = format!("{} byte {}", access.verb(), address - access.base);
        let Some(KernelSite { location, name, range, work_items }) = &access.site else {
            finding.notes.push(format!("`{command}` {action} of its buffer"));
            continue;
        };
        let id = global_id(range, work_items.item_at(address).unwrap_or(0));
        if finding.locations.is_empty() {
            (finding.kernel, finding.work_item) = (command.clone(), Some(id));
        }
        let label = format!("{} of `{command}` {action} of {name}", work_item(id));
        finding.locations.push(Location { label, ..location.clone() });
    }
    finding
}

/// Numbers the work-items of a launch group by group, which is the order in which they start.
fn number(range: &NdRange, group: [u32; 3], item: usize) -> u64 {
    let ([x, y, z], [width, height, _]) = (group.map(u64::from), range.groups());
    (x + width * (y + height * z)).wrapping_mul(range.local.iter().product()).wrapping_add(item as u64)
}

/// The inverse of [`number`].
fn global_id(range: &NdRange, number: u64) -> [u64; 3] {
    let size: u64 = range.local.iter().product();
    let (mut group, mut item, groups) = (number / size, number % size, range.groups());
    [0, 1, 2].map(|axis| {
        let start = group % groups[axis] * range.local[axis];
        let side = range.local[axis].min(range.global[axis] - start);
        let id = range.offset[axis] + start + item % side;
        (group, item) = (group / groups[axis], item / side);
        id
    })
}
