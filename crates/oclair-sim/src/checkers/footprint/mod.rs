//! The bytes of global memory that a command used, for finding races between commands.

mod byte_set;
mod record;
mod work_item_index;

use std::ops::Range;
use std::sync::Arc;

use oclair_ir::{Module, Span};
use oclair_report::{Finding, Kind, Location};

use self::byte_set::ByteSet;
pub(super) use self::record::FootprintRecorder;
use self::work_item_index::WorkItemIndex;
use super::access_class::AccessClass;
use crate::config::NdRange;
use crate::diagnostics::work_item;
use crate::memory::Buffer;

/// The bytes that a launch or a transfer read and wrote.
pub type Footprint = Vec<BufferAccess>;

/// One kind of access to one buffer, by one command.
#[derive(Clone, Debug)]
pub struct BufferAccess {
    /// The name of the kernel, or of the function that enqueued the transfer. The host has none.
    command: String,
    class: AccessClass,
    scope: AtomicScope,
    /// The address of the buffer.
    base: u64,
    bytes: ByteSet,
    /// Whether some of the buffer was uninitialised when a kernel was given it.
    may_be_uninit: bool,
    /// `None` for a transfer.
    site: Option<KernelSite>,
}

/// Which other commands an atomic access is atomic for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum AtomicScope {
    WithinLaunch,
    Device,
    AllDevices,
}

/// Where a kernel made accesses, and which of its work-items did.
#[derive(Clone, Debug)]
struct KernelSite {
    /// Naming a place may take a search for its file, so that waits for a finding.
    module: Arc<Module>,
    span: Span,
    name: String,
    range: NdRange,
    work_items: WorkItemIndex,
}

impl BufferAccess {
    /// The ranges of a buffer that a transfer reads or writes. `function` enqueued it.
    pub fn of_transfer(
        function: &str,
        buffer: &Buffer,
        ranges: impl Iterator<Item = Range<usize>>,
        writes: bool,
    ) -> Self {
        let (base, mut bytes) = (buffer.address(), ByteSet::default());
        ranges.for_each(|range| bytes.insert(base + range.start as u64..base + range.end as u64));
        let class = if writes { AccessClass::Write } else { AccessClass::Read };
        let (command, scope) = (function.into(), AtomicScope::AllDevices);
        Self { command, class, scope, base, bytes, may_be_uninit: false, site: None }
    }

    /// The ranges of a buffer that the host's own code has written.
    pub fn of_host_writes(buffer: &Buffer, ranges: impl Iterator<Item = Range<usize>>) -> Self {
        Self::of_transfer("", buffer, ranges, true)
    }

    /// The name of the kernel that made it, if one did.
    pub fn kernel(&self) -> Option<&str> {
        self.site.as_ref().map(|_| self.command.as_str())
    }

    /// The addresses from its first byte to its last.
    pub fn span(&self) -> Range<u64> {
        self.bytes.span()
    }

    /// About how much memory it takes.
    pub fn heap_size(&self) -> usize {
        size_of::<Self>()
            + self.bytes.heap_size()
            + self.site.as_ref().map_or(0, |it| it.work_items.heap_size())
    }

    /// Whether it changes the bytes.
    pub fn writes(&self) -> bool {
        self.class.writes()
    }

    /// Whether a kernel read from a buffer that was partly uninitialised.
    pub fn may_read_uninit(&self) -> bool {
        self.may_be_uninit && self.class != AccessClass::Write
    }

    /// Whether all that would race with it also races with a later access.
    pub fn is_repeated_by(&self, later: &Self, on_one_device: bool) -> bool {
        let is_as_strict = later.class == AccessClass::Write
            || self.class.conflicting() & !later.class.conflicting() == 0
                && (self.writes() <= later.writes())
                && (later.class == AccessClass::Read || on_one_device && later.scope <= self.scope);
        is_as_strict && self.bytes.is_subset(&later.bytes)
    }

    /// The first address at which it races with an access of another command, unless the two are ordered.
    pub fn conflict(&self, other: &Self, on_one_device: bool) -> Option<u64> {
        let needed = if on_one_device { AtomicScope::Device } else { AtomicScope::AllDevices };
        let conflicts = self.class.conflicting() & other.class.bits() != 0
            || (self.writes() || other.writes()) && self.scope.min(other.scope) < needed;
        conflicts.then(|| self.bytes.first_shared(&other.bytes)).flatten()
    }

    /// Orders the sides of a race, so that its finding does not depend on which command ran first.
    pub fn rank(&self) -> impl Ord {
        (self.site.is_some(), self.writes(), &self.command, self.site.as_ref().map(|site| site.span))
    }

    /// The finding for a [`Self::conflict`], with the places of its kernels. The caller adds why nothing orders them.
    pub fn race(sides: [&Self; 2], address: u64) -> Finding {
        let sort = if sides.iter().all(|access| access.writes()) { "write-write" } else { "read-write" };
        let [a, b] = sides.map(Self::subject);
        let mut finding = Finding::new(Kind::DataRace, format!("{sort} race between {a} and {b}"));
        for access @ Self { command, .. } in sides {
            let action = format!("{} byte {}", access.verb(), address - access.base);
            let Some(KernelSite { module, span, name, range, work_items }) = &access.site else {
                finding.notes.push(format!("{} {action} of its buffer", access.subject()));
                continue;
            };
            let id = global_id(range, work_items.item_at(address).unwrap_or(0));
            if finding.locations.is_empty() {
                (finding.kernel, finding.work_item) = (command.clone(), Some(id));
            }
            let label = format!("{} of `{command}` {action} of {name}", work_item(id));
            finding.locations.push(Location::new(&module.sources, *span, label));
        }
        if sides[0].class.conflicting() & sides[1].class.bits() == 0 {
            finding.notes.push(match sides[0].scope.min(sides[1].scope) {
                AtomicScope::WithinLaunch => {
                    "the scope of an atomic does not reach beyond its work-group".into()
                }
                _ => "the kernels run on different devices, and the scope of an atomic is one device".into(),
            });
        }
        finding
    }

    fn subject(&self) -> String {
        match self.site {
            Some(_) => format!("the kernel `{}`", self.command),
            None if self.command.is_empty() => "the host".into(),
            None => format!("`{}`", self.command),
        }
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
