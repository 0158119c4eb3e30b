//! Shadow memory: the stamps of earlier accesses to each cell, and the check of a log against them.
//!
//! A cell holds two stamps for each access class, and the bytes last written. Each of these is an array over the target,
//! a *plane*, which is allocated when it is first needed. Most targets need two or three.
//!
//! The [fast paths](super::fast_paths) take an event for as long as nothing may be wrong. The rest of its accesses are
//! examined one by one.

use bytemuck::Pod;
use oclair_mir::ssa::AccessKind;
use rustc_hash::FxHashSet;

use super::RaceChecker;
use super::conflict::{Cause, Conflict, Conflicts};
use super::fast_paths::Accesses;
use super::log::{ChunkAccess, Event, Log, STRIPE, Shard};
use super::planes::{Contents, Plane};
use super::stamp::{Stamp, StampFormat};
use super::targets::Target;
use crate::checkers::access_class::AccessClass;
use crate::interpreter::mask::{CHUNK, SetBits};
use crate::memory::OutOfMemory;

/// A plane of more cells than this does not stay in the nearer caches.
const CACHED_CELLS: usize = 1 << 16;

/// With at most this many cells for each work-item, a launch is taken to touch most of a target.
const DENSE_CELLS_PER_ITEM: u64 = 256;

/// One shard of global memory, or the local memory of a pack.
pub struct ShadowMemory {
    format: StampFormat,
    /// By how much the stamp of each lane of a chunk exceeds the first's: 16 stamps, narrow or wide.
    ramp: [u64; CHUNK],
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
    /// The cells of the first chunk of the latest event.
    latest: [u32; CHUNK],
}

impl ShadowMemory {
    /// `groups` is how many copies of each target there are, or zero for global memory. `group_lanes` is how many
    /// lanes of a logged chunk are in each group.
    pub fn new(
        targets: &[Target],
        format: StampFormat,
        contents: Contents,
        shard: Shard,
        groups: usize,
        group_lanes: usize,
    ) -> Self {
        let shadow = |&target: &Target| {
            let stripes = (target.cells() * groups.max(1) as u64).div_ceil(u64::from(STRIPE) << shard.bits);
            let cells = stripes as usize * STRIPE as usize;
            Shadow {
                target,
                cells,
                present: 0,
                stamps: Default::default(),
                values: Plane::default(),
                latest: [0; CHUNK],
            }
        };
        let shadows = targets.iter().map(shadow).collect();
        let wide = std::array::from_fn(|lane| {
            (lane / group_lanes) as u64 * format.group + (lane % group_lanes) as u64 * format.item
        });
        let ramp = if format.is_wide { wide } else { bytemuck::cast([wide.map(|it| it as u32); 2]) };
        Self {
            format,
            ramp,
            contents,
            shard,
            groups: vec![0; groups],
            shadows,
            conflicts: Conflicts::default(),
        }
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
        let (format, ramp, zeros, mut start) = (self.format.cut::<S>(), self.ramp, [S::zeroed(); CHUNK], 0);
        let ramp = bytemuck::cast_slice(&ramp).first_chunk().unwrap_or(&zeros);
        for event in &log.events {
            let (site, shadow) =
                (&checker.analysis.sites[event.site as usize], &mut self.shadows[event.target as usize]);
            let is_copy = site.kind == AccessKind::GroupCopy;
            let accesses = &mut Accesses {
                class: site.class,
                is_copy,
                is_quad: event.width > 1,
                chunks: &log.chunks[std::mem::replace(&mut start, event.end) as usize..event.end as usize],
                done: 0,
                values: &log.values,
                format,
                ramp: if is_copy { &zeros } else { ramp },
            };
            // Whether later accesses of its group wait for a copy is for the checker of copies to find.
            let is_recorded = !is_copy || self.groups.is_empty();
            let ignored = if is_recorded { site.class.bits() } else { 0 };
            let others = SetBits((shadow.present & site.class.conflicting() & !ignored).into());
            if shadow.cells > CACHED_CELLS {
                shadow.prefetch::<S>(accesses, site.class == AccessClass::Write && site.load.is_none());
            }
            let is_done = !{ others }.any(|plane| accesses.may_race(shadow.stamps[plane].cells()))
                && match (site.class, shadow.target.shift) {
                    _ if !is_recorded => true,
                    _ if site.load.is_some() => shadow.record::<S, (), true>(accesses),
                    (AccessClass::Write, 0) => shadow.record::<S, u8, true>(accesses),
                    (AccessClass::Write, 1) => shadow.record::<S, u16, true>(accesses),
                    (AccessClass::Write, 2) => shadow.record::<S, u32, true>(accesses),
                    (AccessClass::Write, 3) => shadow.record::<S, u64, true>(accesses),
                    (AccessClass::Write, _) => shadow.record::<S, u128, true>(accesses),
                    _ => shadow.record::<S, (), false>(accesses),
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
        accesses: &Accesses<'_, S>,
    ) -> Result<(), OutOfMemory> {
        let (site, format) = (&checker.analysis.sites[event.site as usize], self.format.cut::<S>());
        let (own, writes, number) =
            (2 * site.class as usize, site.class == AccessClass::Write, event.target as usize);
        let (&Shadow { target, cells, .. }, contents) = (&self.shadows[number], self.contents);
        let (size, has_values) = (1usize << target.shift, writes && site.load.is_none());
        let width = usize::from(event.width);
        let is_dense = target.cells() / DENSE_CELLS_PER_ITEM <= checker.runs[0].range.global.iter().product();
        if has_values && !self.shadows[number].values.exists() {
            self.shadows[number].values = Plane::new(cells * size, Contents::Anything, is_dense)?;
        }
        let (mut counted, mut done) = (FxHashSet::default(), accesses.done);
        // The first of the latest conflicts that are alike, with what they have in common, its cell and their count.
        let (mut run, epochs) = (None::<(_, [u64; 2], u32, u64)>, &checker.format);
        let lanes = |it: &ChunkAccess| SetBits(it.lanes & !std::mem::take(&mut done));
        for (chunk, lanes) in accesses.chunks.iter().zip(accesses.chunks.iter().map(lanes)) {
            for (lane, k) in lanes.flat_map(|lane| (0..width).map(move |k| (lane, k))) {
                let (shadow, cell) = (&mut self.shadows[number], chunk.cells[lane] as usize + k);
                let mut new = S::cut(chunk.stamp).plus(accesses.ramp[lane]);
                let is_same = has_values && {
                    let value = &accesses.values[chunk.values as usize + (lane * width + k) * size..][..size];
                    let known = &mut shadow.values.cells::<u8>()[cell * size..][..size];
                    match (<&mut [u8; 4]>::try_from(&mut *known), value) {
                        // The usual size, without a call.
                        (Ok(known), &[a, b, c, d]) => std::mem::replace(known, [a, b, c, d]) == [a, b, c, d],
                        _ => {
                            let is_same = known == value;
                            known.copy_from_slice(value);
                            is_same
                        }
                    }
                };
                let mut stamp =
                    |plane: usize| shadow.stamps[plane].cells().get(cell).copied().unwrap_or(S::zeroed());
                let known = [stamp(own), stamp(own + 1)];
                let compared = format.compared(known, new);
                let is_race = |&(plane, old): &(usize, S)| match writes && plane < 2 {
                    // A count of barriers that has saturated may stand for more of them.
                    _ if format.are_in_same_group(old, new) && self.format.is_saturated(new.into()) => false,
                    true => format.do_writes_race(compared[plane], new, is_same),
                    false => format.are_concurrent(old, new),
                };
                let planes = SetBits((shadow.present & site.class.conflicting()).into());
                let race = planes
                    .map(|plane| (plane, stamp(plane)))
                    .find(is_race)
                    .map(|(_, old)| [old.into(), new.into()]);
                if writes {
                    new = if has_values {
                        format.with_flags(compared, new, is_same)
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
                    let [earlier, later]: [u64; 2] = stamps;
                    let distance =
                        (earlier ^ later >= self.format.group, epochs.sub_group(earlier ^ later) != 0);
                    let (kind, count) = ((epochs.site.get(earlier), distance), 1 + u64::from(repeats));
                    if let Some(run) = run.as_mut().filter(|it| it.0 == kind && site.bytes == size) {
                        run.3 += count;
                    } else if let Some((_, stamps, cell, count)) =
                        run.replace((kind, stamps, cell as u32, count))
                    {
                        self.add_conflict(checker, event, stamps, cell, count);
                    }
                }
            }
        }
        run.into_iter()
            .for_each(|(_, stamps, cell, count)| self.add_conflict(checker, event, stamps, cell, count));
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
        checker.note_conflict();
        self.conflicts.add_at(epochs, conflict, event.sequence, count);
    }
}

impl Shadow {
    /// Starts to fetch the cells that will be changed, if they seem to lie far apart, and not where the last were.
    fn prefetch<S: Stamp>(&mut self, accesses: &Accesses<'_, S>, has_values: bool) {
        let first = &accesses.chunks[0];
        let [low, high] =
            [first.lanes.trailing_zeros(), first.lanes.ilog2()].map(|it| first.cells[it as usize]);
        let latest = std::mem::replace(&mut self.latest, first.cells)[first.lanes.ilog2() as usize];
        if low.abs_diff(high) < 256 || latest.abs_diff(high) < 16 {
            return;
        }
        let place = |plane: &mut Plane, shift| plane.exists().then(|| (plane.cells::<u8>().as_ptr(), shift));
        let [firsts, seconds] = &mut self.stamps.as_chunks_mut::<2>().0[accesses.class as usize];
        let Some(firsts) = place(firsts, size_of::<S>().ilog2()) else { return };
        let values = place(&mut self.values, self.target.shift).filter(|_| has_values);
        // Fetching a cell twice costs less than a branch for each lane.
        accesses.prefetch([firsts, place(seconds, firsts.1).unwrap_or(firsts), values.unwrap_or(firsts)]);
    }

    fn record<S: Stamp, V: Pod + Eq, const WRITES: bool>(&mut self, accesses: &mut Accesses<'_, S>) -> bool {
        let [firsts, seconds] = &mut self.stamps.as_chunks_mut::<2>().0[accesses.class as usize];
        let values = if size_of::<V>() > 0 { self.values.cells::<V>() } else { &mut [] };
        firsts.exists()
            && (size_of::<V>() == 0 || !values.is_empty())
            && accesses.record::<V, WRITES>(firsts.cells(), seconds.cells(), values)
    }
}
