//! Shadow memory: the stamps of earlier accesses to each cell, and the check of a log against them.
//!
//! A cell holds two stamps for each access class, and the bytes last written. Each of these is an array over the target,
//! a *plane*, which is allocated when it is first needed. Most targets need two or three.
//!
//! An event is checked a plane at a time, in short loops that only find out whether anything may be wrong. If so, its
//! accesses are examined one by one.

use std::hint::select_unpredictable as select;

use bytemuck::Pod;
use oclair_mir::ssa::AccessKind;
use rustc_hash::FxHashSet;

use super::RaceChecker;
use super::conflict::{Cause, Conflict, Conflicts};
use super::log::{ChunkAccess, Event, Log, STRIPE, Shard};
use super::planes::{Contents, Plane};
use super::stamp::{Stamp, StampFormat};
use super::targets::Target;
use crate::checkers::access_class::AccessClass;
use crate::interpreter::lanes::{prefetch, vectorised};
use crate::interpreter::mask::{CHUNK, SetBits, movemask};
use crate::interpreter::moves::blend;
use crate::memory::OutOfMemory;

/// A plane of more cells than this does not stay in the nearer caches.
const CACHED_CELLS: usize = 1 << 15;

/// With at most this many cells for each work-item, a launch is taken to touch most of a target.
const DENSE_CELLS_PER_ITEM: u64 = 256;

/// One shard of global memory, or the local memory of a pack.
pub struct ShadowMemory {
    format: StampFormat,
    contents: Contents,
    shard: Shard,
    /// For local memory, the `group` field of the epochs of each group of the pack. Empty for global memory.
    pub groups: Vec<u64>,
    shadows: Vec<Shadow>,
    pub conflicts: Conflicts,
}

/// The planes of one target.
struct Shadow {
    target: Target,
    cells: usize,
    /// One bit for each plane of `stamps` that exists.
    present: u8,
    stamps: [Plane; 8],
    values: Plane,
}

/// An event's part of a log.
#[derive(Clone, Copy)]
struct Accesses<'l> {
    class: AccessClass,
    is_copy: bool,
    chunks: &'l [ChunkAccess],
    /// The lanes of the first chunk that have been recorded.
    done: u16,
    values: &'l [u8],
    /// From one work-item's stamp to the next one's.
    step: u64,
}

impl ShadowMemory {
    /// `groups` is how many copies of each target there are, or zero for global memory.
    pub fn new(
        targets: &[Target],
        format: StampFormat,
        contents: Contents,
        shard: Shard,
        groups: usize,
    ) -> Self {
        let shadow = |&target: &Target| {
            let stripes = (target.cells() * groups.max(1) as u64).div_ceil(u64::from(STRIPE) << shard.bits);
            let cells = stripes as usize * STRIPE as usize;
            Shadow { target, cells, present: 0, stamps: Default::default(), values: Plane::default() }
        };
        let shadows = targets.iter().map(shadow).collect();
        Self { format, contents, shard, groups: vec![0; groups], shadows, conflicts: Conflicts::default() }
    }

    /// Whether two work-items have written one cell with nothing to order them.
    pub fn has_shared_writes(&self) -> bool {
        self.shadows.iter().any(|it| it.stamps[1].exists())
    }

    /// Forgets the accesses to one group's local memory.
    #[cold]
    pub fn clear_group(&mut self, group: usize) {
        for shadow in &mut self.shadows {
            let bytes = shadow.target.cells() as usize * if self.format.is_wide { 8 } else { 4 };
            let planes = shadow.stamps.iter_mut().filter(|it| it.exists());
            planes.for_each(|plane| plane.cells::<u8>()[group * bytes..][..bytes].fill(0));
        }
    }

    /// Checks and records the accesses of a log, and empties it.
    pub fn drain(&mut self, checker: &RaceChecker<'_>, log: &mut Log) {
        let outcome = if self.format.is_wide {
            self.add_log::<u64>(checker, log)
        } else {
            self.add_log::<u32>(checker, log)
        };
        log.clear();
        outcome.unwrap_or_else(|cause| checker.fail(cause));
    }

    fn add_log<S: Stamp>(&mut self, checker: &RaceChecker<'_>, log: &Log) -> Result<(), OutOfMemory> {
        let (format, mut start) = (self.format.cut::<S>(), 0);
        for event in &log.events {
            let (site, shadow) =
                (&checker.analysis.sites[event.site as usize], &mut self.shadows[event.target as usize]);
            let is_copy = site.kind == AccessKind::GroupCopy;
            let accesses = &mut Accesses {
                class: site.class,
                is_copy,
                chunks: &log.chunks[std::mem::replace(&mut start, event.end) as usize..event.end as usize],
                done: 0,
                values: &log.values,
                step: if is_copy { 0 } else { checker.format.item.of(1) },
            };
            // Whether later accesses of its group wait for a copy is for the checker of copies to find.
            let is_recorded = !is_copy || self.groups.is_empty();
            let ignored = if is_recorded { site.class.bits() } else { 0 };
            let others = SetBits((shadow.present & site.class.conflicting() & !ignored).into());
            if shadow.cells > CACHED_CELLS {
                shadow.prefetch::<S>(accesses, site.class == AccessClass::Write && site.load.is_none());
            }
            let is_done = !{ others }.any(|plane| may_race(format, shadow.stamps[plane].cells(), accesses))
                && match (site.class, shadow.target.shift) {
                    _ if !is_recorded => true,
                    _ if site.load.is_some() => shadow.record::<S, (), true>(format, accesses),
                    (AccessClass::Write, 0) => shadow.record::<S, u8, true>(format, accesses),
                    (AccessClass::Write, 1) => shadow.record::<S, u16, true>(format, accesses),
                    (AccessClass::Write, 2) => shadow.record::<S, u32, true>(format, accesses),
                    (AccessClass::Write, 3) => shadow.record::<S, u64, true>(format, accesses),
                    (AccessClass::Write, _) => shadow.record::<S, u128, true>(format, accesses),
                    _ => shadow.record::<S, (), false>(format, accesses),
                };
            if !is_done {
                self.examine::<S>(checker, event, accesses)?;
            }
        }
        Ok(())
    }

    /// The general case, which finds the conflicts and allocates the planes.
    #[inline(never)]
    fn examine<S: Stamp>(
        &mut self,
        checker: &RaceChecker<'_>,
        event: &Event,
        accesses: &Accesses<'_>,
    ) -> Result<(), OutOfMemory> {
        let (site, format) = (&checker.analysis.sites[event.site as usize], self.format.cut::<S>());
        let (own, writes, number) =
            (2 * site.class as usize, site.class == AccessClass::Write, event.target as usize);
        let (&Shadow { target, cells, .. }, contents) = (&self.shadows[number], self.contents);
        let (size, has_values) = (1usize << target.shift, writes && site.load.is_none());
        let is_dense = target.cells() / DENSE_CELLS_PER_ITEM <= checker.runs[0].range.global.iter().product();
        if has_values && !self.shadows[number].values.exists() {
            self.shadows[number].values = Plane::new(cells * size, Contents::Anything, is_dense)?;
        }
        let (mut counted, mut done) = (FxHashSet::default(), accesses.done);
        let lanes = |it: &ChunkAccess| SetBits(it.lanes & !std::mem::take(&mut done));
        for (chunk, lanes) in accesses.chunks.iter().zip(accesses.chunks.iter().map(lanes)) {
            for lane in lanes {
                let (shadow, cell) = (&mut self.shadows[number], chunk.cells[lane] as usize);
                let mut new = S::cut(chunk.stamp.wrapping_add(lane as u64 * accesses.step));
                let is_same = has_values && {
                    let value = &accesses.values[chunk.values as usize + lane * size..][..size];
                    let known = shadow.values.cells::<u8>()[cell * size..].iter_mut().zip(value);
                    known.fold(true, |all, (it, &byte)| all & (std::mem::replace(it, byte) == byte))
                };
                let mut stamp =
                    |plane: usize| shadow.stamps[plane].cells().get(cell).copied().unwrap_or(S::zeroed());
                let is_race = |&(plane, old): &(usize, S)| match writes && plane < 2 {
                    // A count of barriers that has saturated may stand for more of them.
                    _ if format.are_in_same_group(old, new) && self.format.is_saturated(new.into()) => false,
                    true => format.do_writes_race(old, new, is_same),
                    false => format.are_concurrent(old, new),
                };
                let planes = SetBits((shadow.present & site.class.conflicting()).into());
                let race = planes
                    .map(|plane| (plane, stamp(plane)))
                    .find(is_race)
                    .map(|(_, old)| [old.into(), new.into()]);
                let known = [stamp(own), stamp(own + 1)];
                if writes {
                    new = if has_values {
                        format.with_flags(known, new, is_same)
                    } else {
                        format.as_varied(new)
                    };
                }
                // A copy is kept as if a barrier followed it, and does not displace the accesses that none has followed.
                let kept = match accesses.is_copy {
                    true if !self.groups.is_empty() || format.are_in_same_interval(known[0], new) => known,
                    true => format.kept(known, new.minus(format.interval)),
                    false => format.kept(known, new),
                };
                for (plane, stamp) in (own..).zip(kept).filter(|it| it.1 != S::zeroed()) {
                    if !shadow.stamps[plane].exists() {
                        shadow.stamps[plane] = Plane::new(cells * size_of::<S>(), contents, is_dense)?;
                        shadow.present |= 1 << plane;
                    }
                    shadow.stamps[plane].cells()[cell] = stamp;
                }
                // An access to several cells counts once in each stripe, however many shards there are.
                if let Some(stamps) =
                    race.filter(|it| site.bytes == size || counted.insert((it[1], cell as u32 / STRIPE)))
                {
                    let repeats = if chunk.lanes >> lane == 1 { chunk.repeats } else { 0 };
                    self.add_conflict(checker, event, stamps, cell as u32, 1 + u64::from(repeats));
                }
            }
        }
        Ok(())
    }

    fn add_conflict(
        &mut self,
        checker: &RaceChecker<'_>,
        event: &Event,
        stamps: [u64; 2],
        cell: u32,
        count: u64,
    ) {
        let (target, epochs) = (self.shadows[event.target as usize].target, &checker.format);
        let (cell, is_local) = (self.shard.cell_at(cell), !self.groups.is_empty());
        let (pack_group, cell) =
            if self.groups.len() > 1 { (cell / target.cells(), cell % target.cells()) } else { (0, cell) };
        let [earlier, later] = stamps.map(|stamp| {
            let group = (stamp & (self.format.generation - 1)) >> self.format.group.trailing_zeros();
            let group = self.groups.get(pack_group as usize).copied().unwrap_or(epochs.group.of(group));
            stamp & (epochs.site.mask | epochs.item.mask) | group
        });
        // The load of an update races with any write, even with one of the value that is then stored.
        let site = |epoch: u64| &checker.analysis.sites[epochs.site.get(epoch) as usize];
        let as_load = |epoch: u64| site(epoch).load.map(|load| epochs.site.with(epoch, load.into()));
        let pair = match (as_load(earlier), as_load(later)) {
            (_, Some(load)) if site(earlier).class.writes() => [earlier, load],
            (Some(load), _) if site(later).class == AccessClass::Write => [load, later],
            _ => [earlier, later],
        };
        let conflict = Conflict::new(
            pair,
            Cause::Unordered,
            is_local,
            event.region,
            target.address + (cell << target.shift),
        );
        self.conflicts.add_at(epochs, conflict, event.sequence, count);
    }
}

/// Visits each lane with its stamp, until a visit fails. Returns the lanes that were done then.
#[inline(always)]
fn each_lane<S: Stamp>(
    chunk: &ChunkAccess,
    step: u64,
    mut visit: impl FnMut(usize, S) -> bool,
) -> Result<(), u16> {
    for lane in SetBits(chunk.lanes) {
        if !visit(lane % CHUNK, S::cut(chunk.stamp.wrapping_add(lane as u64 * step))) {
            return Err((1 << lane) - 1);
        }
    }
    Ok(())
}

/// By how much the stamp of each lane exceeds the first.
#[inline(always)]
fn ramp<S: Stamp>(step: u64) -> [S; CHUNK] {
    // Where the compiler sees the pattern, it builds the stamps of a chunk one by one.
    std::hint::black_box(std::array::from_fn(|lane| S::cut(lane as u64 * step)))
}

#[inline(always)]
fn has(lanes: u16, lane: usize) -> bool {
    u32::from(lanes) & (1 << lane) != 0
}

/// Whether an access is concurrent with a stamp of a plane.
// These loops index on purpose, so that they become vector instructions.
#[allow(clippy::needless_range_loop)]
fn may_race<S: Stamp>(format: StampFormat<S>, stamps: &[S], accesses: &Accesses<'_>) -> bool {
    let (chunks, step) = (accesses.chunks, accesses.step);
    vectorised(
        #[inline(always)]
        move || {
            let (format, stamps, ramp) = ({ format }, stamps, ramp::<S>(step));
            for chunk in chunks {
                let (mut old, mut races) = ([S::zeroed(); CHUNK], [false; CHUNK]);
                if chunk.is_contiguous {
                    old.copy_from_slice(&stamps[chunk.cells[0] as usize..][..CHUNK]);
                } else if chunk.lanes == u16::MAX {
                    for lane in 0..CHUNK {
                        old[lane] = stamps[chunk.cells[lane] as usize];
                    }
                } else {
                    let is_ordered =
                        |lane: usize, new| !format.are_concurrent(stamps[chunk.cells[lane] as usize], new);
                    if each_lane(chunk, step, is_ordered).is_err() {
                        return true;
                    }
                    continue;
                }
                for lane in 0..CHUNK {
                    races[lane] = format.are_concurrent(old[lane], S::cut(chunk.stamp).plus(ramp[lane]));
                }
                if movemask(races) & chunk.lanes != 0 {
                    return true;
                }
            }
            false
        },
    )
}

impl Shadow {
    /// Starts to fetch the cells that will be changed, if they seem to lie far apart.
    fn prefetch<S: Stamp>(&mut self, accesses: &Accesses<'_>, has_values: bool) {
        let first = &accesses.chunks[0];
        let [low, high] =
            [first.lanes.trailing_zeros(), first.lanes.ilog2()].map(|it| first.cells[it as usize]);
        if low.abs_diff(high) < 256 {
            return;
        }
        let fetch = |plane: &mut Plane, shift: u32| {
            let bytes = plane.cells::<u8>();
            for chunk in accesses.chunks.iter().take_while(|_| !bytes.is_empty()) {
                SetBits(chunk.lanes).for_each(|lane| {
                    prefetch(bytes.as_ptr().wrapping_add((chunk.cells[lane % CHUNK] as usize) << shift))
                });
            }
        };
        self.stamps[2 * accesses.class as usize..][..2]
            .iter_mut()
            .for_each(|it| fetch(it, size_of::<S>().ilog2()));
        if has_values {
            fetch(&mut self.values, self.target.shift);
        }
    }

    /// Records accesses until one needs the general case, and leaves the rest. Returns whether none is left. Writes
    /// store a `V` in each cell, or are updates if that is `()`.
    fn record<S: Stamp, V: Pod + Eq, const WRITES: bool>(
        &mut self,
        format: StampFormat<S>,
        accesses: &mut Accesses<'_>,
    ) -> bool {
        let [firsts, seconds] = &mut self.stamps.as_chunks_mut::<2>().0[accesses.class as usize];
        if !firsts.exists() || size_of::<V>() > 0 && !self.values.exists() {
            return false;
        }
        let values = if size_of::<V>() > 0 { self.values.cells::<V>() } else { &mut [] };
        let (firsts, seconds, Accesses { chunks, step, is_copy, values: stored, .. }) =
            (firsts.cells(), seconds.cells(), *accesses);
        let stopped = vectorised(
            #[inline(always)]
            move || {
                let lag = if is_copy { format.interval } else { S::zeroed() };
                let (mut recorder, ramp) =
                    (Recorder::<S, V, WRITES> { format, firsts, seconds, values, lag }, ramp(step));
                for (position, chunk) in chunks.iter().enumerate() {
                    let stored = match size_of::<[V; CHUNK]>() {
                        0 => [V::zeroed(); CHUNK],
                        size => bytemuck::pod_read_unaligned(&stored[chunk.values as usize..][..size]),
                    };
                    let outcome = match chunk.is_contiguous {
                        true => recorder.add_contiguous(chunk, &ramp, &stored).ok_or(0),
                        false => each_lane(
                            chunk,
                            step,
                            #[inline(always)]
                            |lane, new| recorder.add(chunk.cells[lane] as usize, new, stored[lane]),
                        ),
                    };
                    if let Err(done) = outcome {
                        return Some((position, done));
                    }
                }
                None
            },
        );
        let Some((position, done)) = stopped else { return true };
        (accesses.chunks, accesses.done) = (&chunks[position..], done);
        false
    }
}

/// The planes of one class. Its functions change nothing if they fail.
struct Recorder<'p, S, V, const WRITES: bool> {
    format: StampFormat<S>,
    firsts: &'p mut [S],
    /// Empty if the plane does not exist.
    seconds: &'p mut [S],
    values: &'p mut [V],
    /// For a copy, one interval. Only the general case lets a copy meet another stamp.
    lag: S,
}

#[allow(clippy::needless_range_loop)]
impl<S: Stamp, V: Pod + Eq, const WRITES: bool> Recorder<'_, S, V, WRITES> {
    const HAS_VALUES: bool = size_of::<V>() > 0;

    /// The stamp of the first access to a cell.
    #[inline(always)]
    fn alone(&self, new: S) -> S {
        if WRITES && !Self::HAS_VALUES { self.format.as_varied(new) } else { new.minus(self.lag) }
    }

    /// A cell's stamps after another access, and whether that needs the general case.
    #[inline(always)]
    fn after(&self, known: [S; 2], mut new: S, is_same: bool) -> ([S; 2], bool) {
        let (format, mut races) = (&self.format, false);
        if WRITES {
            races =
                format.do_writes_race(known[0], new, is_same) | format.do_writes_race(known[1], new, is_same);
            new =
                if Self::HAS_VALUES { format.with_flags(known, new, is_same) } else { format.as_varied(new) };
        }
        let kept = format.kept(known, new);
        (kept, races | (self.lag != S::zeroed()) | self.seconds.is_empty() & (kept[1] != S::zeroed()))
    }

    #[inline(always)]
    fn add(&mut self, cell: usize, new: S, value: V) -> bool {
        let (format, first) = (&self.format, self.firsts[cell]);
        if !format.is_live(first, new) {
            self.firsts[cell] = self.alone(new);
        } else if !Self::HAS_VALUES
            && !format.are_concurrent(first, new)
            && self.lag == S::zeroed()
            && (!WRITES || self.seconds.is_empty())
        {
            self.firsts[cell] = self.alone(new);
        } else {
            let known = [first, self.seconds.get(cell).copied().unwrap_or(S::zeroed())];
            let is_same = Self::HAS_VALUES && self.values[cell] == value;
            if format.is_needless(known, new) && (!WRITES || is_same && format.agrees_with(known)) {
                return true;
            }
            let (kept, is_hard) = self.after(known, new, is_same);
            if is_hard {
                return false;
            }
            self.firsts[cell] = kept[0];
            if let Some(second) = self.seconds.get_mut(cell) {
                *second = kept[1];
            }
        }
        if Self::HAS_VALUES {
            self.values[cell] = value;
        }
        true
    }

    #[inline(always)]
    fn add_contiguous(&mut self, chunk: &ChunkAccess, ramp: &[S; CHUNK], stored: &[V; CHUNK]) -> Option<()> {
        let (cell, lanes, zeros) = (chunk.cells[0] as usize, chunk.lanes, [S::zeroed(); CHUNK]);
        let (mut first, mut new, mut is_live) =
            (*self.firsts.get(cell..)?.first_chunk()?, zeros, [false; CHUNK]);
        let held: [V; CHUNK] =
            if Self::HAS_VALUES { *self.values.get(cell..)?.first_chunk()? } else { *stored };
        for lane in 0..CHUNK {
            new[lane] = S::cut(chunk.stamp).plus(ramp[lane]);
            is_live[lane] = self.format.is_live(first[lane], new[lane]);
        }
        if movemask(is_live) & lanes == 0 {
            for lane in 0..CHUNK {
                new[lane] = self.alone(new[lane]);
            }
            first = blend(lanes, new, first);
        } else {
            let mut second =
                self.seconds.get(cell..).and_then(|it| it.first_chunk()).copied().unwrap_or(zeros);
            let mut is_hard = [false; CHUNK];
            for lane in 0..CHUNK {
                let is_same = Self::HAS_VALUES & (held[lane] == stored[lane]);
                let kept;
                (kept, is_hard[lane]) = self.after([first[lane], second[lane]], new[lane], is_same);
                first[lane] = select(has(lanes, lane), kept[0], first[lane]);
                second[lane] = select(has(lanes, lane), kept[1], second[lane]);
            }
            if movemask(is_hard) & lanes != 0 {
                return None;
            }
            if !self.seconds.is_empty() {
                self.seconds[cell..][..CHUNK].copy_from_slice(&second);
            }
        }
        self.firsts[cell..][..CHUNK].copy_from_slice(&first);
        if Self::HAS_VALUES {
            self.values[cell..][..CHUNK].copy_from_slice(&blend(lanes, *stored, held));
        }
        Some(())
    }
}
