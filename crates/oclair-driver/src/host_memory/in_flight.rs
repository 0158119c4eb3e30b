//! The transfers that have run, but whose end the host has not learnt of.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use oclair_api::Result;
use oclair_api::process::{exit, fork};
use oclair_sim::Buffer;

use super::bytes::{self, HostBytes};
use super::copy::{self, HostCopy};
use super::faults::Fault;
use crate::happens_before::Epoch;
use crate::interval_index::{IntervalIndex, Key};
use crate::region::{Region, Usage};
use crate::transfer::{Call, Transfer};

/// One for the process, since contexts share the host's memory. Its lock is held while bytes are delivered, so that
/// no thread learns of a transfer's end before that. It may be held while the global lock is taken.
static IN_FLIGHT: Mutex<InFlight> = Mutex::new(InFlight {
    by_bytes: [IntervalIndex::new(), IntervalIndex::new()],
    by_command: BTreeMap::new(),
    faults: Vec::new(),
});
static IS_ANY: AtomicBool = AtomicBool::new(false);

pub(super) struct InFlight {
    /// Those that read the host's bytes, and those that write them.
    by_bytes: [IntervalIndex<Pending>; 2],
    by_command: BTreeMap<Name, Key>,
    /// What has been found since the lock was taken.
    pub faults: Vec<Fault>,
}

/// A command's context and epoch, and its index in `by_bytes`. A copy between two host pointers has both.
type Name = (u64, Epoch, usize);

struct Pending {
    name: Name,
    call: Call,
    bytes: HostBytes,
    effect: Effect,
    /// The [`fork::generation`] of the process that ran it.
    generation: u32,
    /// The bytes may be a map of a buffer that is released after the transfer, in the order of the queue.
    _owners: Vec<Arc<HostCopy>>,
}

/// What is left of a transfer. Each checksum is of the host's bytes, which must not change until it ends.
pub(super) enum Effect {
    /// A relay has taken bytes that an earlier read has yet to deliver.
    Source {
        checksum: u32,
        is_relay: bool,
    },
    Destination {
        checksum: u32,
        bytes: Vec<u8>,
    },
    /// Unless its contents are undefined, it fetches these ranges from the device.
    Map {
        copy: Arc<HostCopy>,
        ranges: Vec<Range<usize>>,
        fetches: bool,
    },
}

/// Where a write got its bytes.
pub(super) enum Source {
    Host,
    /// Partly from earlier reads.
    Forwarded {
        checksum: u32,
    },
    Racy,
}

impl Effect {
    fn usage(&self) -> Usage {
        if matches!(self, Self::Source { .. }) { Usage::Read } else { Usage::Write }
    }
}

impl Pending {
    fn happens_before(&self, transfer: &Transfer) -> bool {
        self.name.0 == transfer.order.context && transfer.order.happens_after(self.name.1)
    }

    fn is_intact(&self) -> bool {
        match &self.effect {
            Effect::Source { checksum, .. } | Effect::Destination { checksum, .. } => {
                self.bytes.is_mapped() && self.bytes.checksum() == *checksum
            }
            Effect::Map { copy, ranges, .. } => copy.take_change(ranges).is_none(),
        }
    }
}

impl InFlight {
    pub fn is_any() -> bool {
        IS_ANY.load(Ordering::Acquire)
    }

    pub fn lock() -> MutexGuard<'static, Self> {
        IN_FLIGHT.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Also gives what `work` has found.
    pub fn with<T>(work: impl FnOnce(&mut Self) -> T) -> (T, Vec<Fault>) {
        let mut all = Self::lock();
        let outcome = work(&mut all);
        IS_ANY.store(!all.by_command.is_empty(), Ordering::Release);
        (outcome, std::mem::take(&mut all.faults))
    }

    pub fn add(&mut self, transfer: &Transfer, bytes: HostBytes, effect: Effect) {
        let name = (transfer.order.context, transfer.order.past.last, effect.usage() as usize);
        let (call, generation, _owners) =
            (transfer.call.clone(), fork::generation(), copy::overlapping(bytes));
        let key = self.by_bytes[name.2]
            .insert(bytes.span(), Pending { name, call, bytes, effect, generation, _owners });
        self.by_command.insert(name, key);
        exit::enable_handlers();
    }

    fn using(&self, usage: Usage, bytes: HostBytes) -> impl Iterator<Item = &Pending> {
        let near = self.by_bytes[usage as usize].overlapping(bytes.span());
        near.map(|(_, pending)| pending).filter(move |pending| pending.bytes.overlaps(bytes))
    }

    pub fn overlaps(&self, bytes: HostBytes) -> bool {
        self.using(Usage::Read, bytes).chain(self.using(Usage::Write, bytes)).next().is_some()
    }

    /// Notes a race of `transfer` with one of the transfers that use `bytes` in a way that `clashes`, if there is one.
    fn find_race(
        &mut self,
        transfer: &Transfer,
        own: Usage,
        bytes: HostBytes,
        clashes: impl Fn(&Effect) -> bool,
    ) -> bool {
        let own_command = (transfer.order.context, transfer.order.past.last);
        let is_rival = |it: &&Pending| {
            clashes(&it.effect) && !it.happens_before(transfer) && (it.name.0, it.name.1) != own_command
        };
        let readers = (own == Usage::Write).then(|| self.using(Usage::Read, bytes)).into_iter().flatten();
        let rival = self.using(Usage::Write, bytes).chain(readers).find(is_rival);
        let Some(rival) = rival.map(|it| (it.call.clone(), it.effect.usage())) else { return false };
        self.faults.push(Fault::Race([(transfer.call.clone(), own), rival]));
        true
    }

    /// Copies the host's bytes to a buffer, as they will be once the reads that come before `transfer` are delivered.
    pub fn read(
        &mut self,
        transfer: &Transfer,
        from: HostBytes,
        to: &Buffer,
        region: Region,
    ) -> Result<Source> {
        let is_racy = self.find_race(transfer, Usage::Read, from, |_| true);
        self.complete_maps(from);
        if self.using(Usage::Write, from).next().is_none() {
            return from.copy_to(to, region).map(|()| Source::Host);
        }
        let mut packed = from.to_packed()?;
        for pending in self.using(Usage::Write, from).filter(|it| it.happens_before(transfer)) {
            if let Effect::Destination { bytes, .. } = &pending.effect {
                forward(bytes, pending.bytes, &mut packed, from);
            }
        }
        bytes::unpack(&packed, to, region)?;
        Ok(if is_racy { Source::Racy } else { Source::Forwarded { checksum: crc32fast::hash(&packed) } })
    }

    /// Ends the transfers that use bytes which `transfer` is to write. It races with those that `clashes` picks,
    /// unless they come before it.
    pub fn make_way(&mut self, transfer: &Transfer, bytes: HostBytes, clashes: impl Fn(&Effect) -> bool) {
        self.find_race(transfer, Usage::Write, bytes, clashes);
        let all = self.using(Usage::Read, bytes).chain(self.using(Usage::Write, bytes));
        self.complete(all.map(|pending| pending.name).collect());
    }

    pub fn complete_maps(&mut self, bytes: HostBytes) {
        let maps = self.using(Usage::Write, bytes).filter(|it| matches!(it.effect, Effect::Map { .. }));
        self.complete(maps.map(|pending| pending.name).collect());
    }

    /// Ends the transfers of a chain, up to its command `last`.
    pub fn complete_chain(&mut self, context: u64, last: Epoch) {
        self.complete(self.names(context, Epoch { time: 0, ..last }..=last));
    }

    pub fn complete_context(&mut self, context: u64) {
        self.complete(self.names(context, EVERY_EPOCH));
    }

    pub fn abandon_context(&mut self, context: u64) {
        for name in self.names(context, EVERY_EPOCH) {
            // A forked child is not to blame for its parent's transfers.
            let pending = self.remove(name).filter(|it| it.generation == fork::generation());
            let pending = pending.filter(|it| !matches!(it.effect, Effect::Source { is_relay: true, .. }));
            pending.inspect(|pending| _ = self.check(pending));
        }
    }

    fn names(&self, context: u64, epochs: RangeInclusive<Epoch>) -> Vec<Name> {
        let names = (context, *epochs.start(), 0)..=(context, *epochs.end(), usize::MAX);
        self.by_command.range(names).map(|(&name, _)| name).collect()
    }

    fn remove(&mut self, name: Name) -> Option<Pending> {
        self.by_bytes[name.2].remove(self.by_command.remove(&name)?)
    }

    fn check(&mut self, pending: &Pending) -> bool {
        let is_intact = pending.is_intact();
        if !is_intact {
            self.faults.push(Fault::Changed(pending.call.clone(), pending.effect.usage(), pending.bytes));
        }
        is_intact
    }

    fn complete(&mut self, names: Vec<Name>) {
        for name in names {
            let Some(pending) = self.remove(name) else { continue };
            if let Effect::Source { is_relay: true, .. } = pending.effect {
                self.complete(self.using(Usage::Write, pending.bytes).map(|read| read.name).collect());
            }
            // Bytes that have changed may belong to something else by now.
            if !self.check(&pending) {
                continue;
            }
            match pending.effect {
                Effect::Destination { bytes, .. } => {
                    pending.bytes.set_packed(&bytes);
                    copy::accept(pending.bytes);
                }
                Effect::Map { copy, ranges, fetches: true } => copy.fetch(&ranges),
                Effect::Source { .. } | Effect::Map { .. } => {}
            }
        }
    }
}

const EVERY_EPOCH: RangeInclusive<Epoch> =
    Epoch { chain: 0, time: 0 }..=Epoch { chain: u32::MAX, time: u32::MAX };

/// Copies what two sets of the host's bytes have in common, from the packed contents of one to those of the other.
fn forward(source: &[u8], from: HostBytes, target: &mut [u8], to: HostBytes) {
    let packed = |bytes: HostBytes| bytes.ranges().enumerate().map(|(row, range)| (row * range.len(), range));
    let (mut sources, mut targets) = (packed(from).peekable(), packed(to).peekable());
    while let (Some((from, a)), Some((to, b))) = (sources.peek().cloned(), targets.peek().cloned()) {
        let shared = a.start.max(b.start)..a.end.min(b.end);
        if !shared.is_empty() {
            target[to + shared.start - b.start..][..shared.len()]
                .copy_from_slice(&source[from + shared.start - a.start..][..shared.len()]);
        }
        if a.end <= b.end {
            sources.next()
        } else {
            targets.next()
        };
    }
}
