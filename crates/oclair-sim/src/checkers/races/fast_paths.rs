//! The loops that take an event's accesses into [shadow memory](super::shadow), a plane at a time, for as long as nothing
//! may be wrong. They leave each cell as the general case would.

// These loops index on purpose, so that they become vector instructions.
#![allow(clippy::needless_range_loop)]

use std::hint::select_unpredictable as select;

use bytemuck::Pod;

use super::log::{ChunkAccess, QUAD};
use super::stamp::{Stamp, StampFormat};
use crate::checkers::access_class::AccessClass;
use crate::interpreter::lanes::{prefetch, vectorised};
use crate::interpreter::mask::{CHUNK, SetBits, movemask};
use crate::interpreter::moves::blend;

/// An event's part of a log.
#[derive(Clone, Copy)]
pub struct Accesses<'l, S> {
    pub class: AccessClass,
    pub is_copy: bool,
    /// Whether each lane accesses a [`QUAD`] of cells.
    pub is_quad: bool,
    pub chunks: &'l [ChunkAccess],
    /// The lanes of the first chunk that have been recorded.
    pub done: u16,
    pub values: &'l [u8],
    pub format: StampFormat<S>,
    /// By how much the stamp of each lane exceeds the first's.
    pub ramp: &'l [S; CHUNK],
}

/// The first of some lanes that fails a test.
#[inline(always)]
#[expect(clippy::manual_find, reason = "`find` may not be inlined")]
fn first_failing(lanes: u16, mut passes: impl FnMut(usize) -> bool) -> Option<usize> {
    if lanes == u16::MAX {
        for lane in 0..CHUNK {
            if !passes(lane) {
                return Some(lane);
            }
        }
        return None;
    }
    for lane in SetBits(lanes) {
        if !passes(lane % CHUNK) {
            return Some(lane);
        }
    }
    None
}

impl<S: Stamp> Accesses<'_, S> {
    /// Starts to fetch their cells from some planes, each with the shift that gives a cell's offset.
    pub fn prefetch(&self, planes: [(*const u8, u32); 3]) {
        for chunk in self.chunks {
            first_failing(chunk.lanes, |lane| {
                for (plane, shift) in planes {
                    prefetch(plane.wrapping_add((chunk.cells[lane] as usize) << shift));
                }
                true
            });
        }
    }

    /// Whether one is concurrent with a stamp of a plane.
    pub fn may_race(&self, plane: &[S]) -> bool {
        vectorised(
            #[inline(always)]
            || {
                let (Accesses { format, ramp, chunks, is_quad, .. }, plane) = (*self, plane);
                for chunk in chunks {
                    let stamp = S::cut(chunk.stamp);
                    let races = |old: S, lane: usize| format.are_concurrent(old, stamp.plus(ramp[lane]));
                    let is_clear = if chunk.is_contiguous {
                        let (old, mut each) = (&plane[chunk.cells[0] as usize..][..CHUNK], [false; CHUNK]);
                        for lane in 0..CHUNK {
                            each[lane] = races(old[lane], lane);
                        }
                        movemask(each) & chunk.lanes == 0
                    } else if is_quad {
                        let is_clear = |lane: usize| {
                            let (old, mut any) = (&plane[chunk.cells[lane] as usize..][..QUAD], false);
                            for k in 0..QUAD {
                                any |= races(old[k], lane);
                            }
                            !any
                        };
                        SetBits(chunk.lanes).all(|lane| is_clear(lane % CHUNK))
                    } else {
                        first_failing(chunk.lanes, |lane| !races(plane[chunk.cells[lane] as usize], lane))
                            .is_none()
                    };
                    if !is_clear {
                        return true;
                    }
                }
                false
            },
        )
    }

    /// Records them in the planes of their class until one needs the general case, and keeps the rest. Returns whether
    /// none is left. Writes store a `V` in each cell, or are updates if that is `()`.
    pub fn record<V: Pod + Eq, const WRITES: bool>(
        &mut self,
        firsts: &mut [S],
        seconds: &mut [S],
        values: &mut [V],
    ) -> bool {
        let Accesses { format, ramp, chunks, values: stored, .. } = *self;
        if self.is_copy {
            return self.record_copy(firsts, values);
        }
        let stopped = if self.is_quad {
            // No quad has larger cells.
            if size_of::<V>() > 4 {
                return false;
            }
            vectorised(
                #[inline(always)]
                move || {
                    let mut planes = Planes::<S, V, WRITES> { format, firsts, seconds, values };
                    for (position, chunk) in chunks.iter().enumerate() {
                        for lane in SetBits(chunk.lanes).map(|lane| lane % CHUNK) {
                            let (cell, stamp) =
                                (chunk.cells[lane] as usize, S::cut(chunk.stamp).plus(ramp[lane]));
                            let stored =
                                values_at(chunk.values as usize + lane * size_of::<[V; QUAD]>(), stored);
                            if planes.add_quad(cell, stamp, stored).is_none() {
                                return Some((position, lane));
                            }
                        }
                    }
                    None
                },
            )
        } else {
            vectorised(
                #[inline(always)]
                move || {
                    let (mut planes, ramp) =
                        (Planes::<S, V, WRITES> { format, firsts, seconds, values }, ramp);
                    for (position, chunk) in chunks.iter().enumerate() {
                        let (stored, stamp) =
                            (values_at::<V, CHUNK>(chunk.values as usize, stored), S::cut(chunk.stamp));
                        let failing = match chunk.is_contiguous {
                            true => planes.add_contiguous(chunk, ramp, &stored).is_none().then_some(0),
                            false => first_failing(
                                chunk.lanes,
                                #[inline(always)]
                                |lane| {
                                    planes.add(
                                        chunk.cells[lane] as usize,
                                        stamp.plus(ramp[lane]),
                                        stored[lane],
                                    )
                                },
                            ),
                        };
                        if let Some(lane) = failing {
                            return Some((position, lane));
                        }
                    }
                    None
                },
            )
        };
        stopped
            .inspect(|&(position, lane)| (self.chunks, self.done) = (&chunks[position..], (1 << lane) - 1))
            .is_none()
    }

    /// [`Self::record`] for a copy, as long as it is the first access to its cells.
    fn record_copy<V: Pod>(&mut self, firsts: &mut [S], values: &mut [V]) -> bool {
        while let [chunk, rest @ ..] = self.chunks {
            let (stored, stamp) =
                (values_at::<V, CHUNK>(chunk.values as usize, self.values), S::cut(chunk.stamp));
            for lane in SetBits(chunk.lanes) {
                let cell = chunk.cells[lane] as usize;
                if self.format.is_live(firsts[cell], stamp) {
                    self.done = (1 << lane) - 1;
                    return false;
                }
                firsts[cell] = stamp.minus(self.format.interval);
                values.get_mut(cell).into_iter().for_each(|it| *it = stored[lane]);
            }
            self.chunks = rest;
        }
        true
    }
}

#[inline(always)]
fn values_at<V: Pod, const N: usize>(start: usize, all: &[u8]) -> [V; N] {
    let mut values = [V::zeroed(); N];
    if size_of::<V>() > 0 {
        bytemuck::cast_slice_mut(&mut values).copy_from_slice(&all[start..][..size_of::<[V; N]>()]);
    }
    values
}

/// The planes of one class. Its functions change nothing if they fail.
struct Planes<'p, S, V, const WRITES: bool> {
    format: StampFormat<S>,
    firsts: &'p mut [S],
    /// Empty if the plane does not exist.
    seconds: &'p mut [S],
    values: &'p mut [V],
}

impl<S: Stamp, V: Pod + Eq, const WRITES: bool> Planes<'_, S, V, WRITES> {
    const HAS_VALUES: bool = size_of::<V>() > 0;

    /// A new stamp with its flags, and whether it races with the cell's.
    #[inline(always)]
    fn judge(format: &StampFormat<S>, known: [S; 2], new: S, is_same: bool) -> (S, bool) {
        if !WRITES {
            return (new, false);
        }
        let known = format.compared(known, new);
        let races =
            format.do_writes_race(known[0], new, is_same) | format.do_writes_race(known[1], new, is_same);
        (if Self::HAS_VALUES { format.with_flags(known, new, is_same) } else { format.as_varied(new) }, races)
    }

    #[inline(always)]
    fn add(&mut self, cell: usize, new: S, value: V) -> bool {
        let (format, first) = (&self.format, self.firsts[cell]);
        if WRITES && !format.is_live(first, new) {
            self.firsts[cell] = if Self::HAS_VALUES { new } else { format.as_varied(new) };
        } else if format.are_concurrent(first, new) {
            let Some(second) = self.seconds.get_mut(cell) else { return false };
            let (known, is_same) = ([first, *second], Self::HAS_VALUES && self.values[cell] == value);
            if WRITES && Self::judge(format, known, new, is_same).1 {
                return false;
            }
            // Without intervals, a write that does not race has no flags.
            *second = if S::IS_WIDE {
                format.kept(known, Self::judge(format, known, new, is_same).0)[1]
            } else {
                new
            };
            return true;
        } else {
            let known = [first, self.seconds.get(cell).copied().unwrap_or(S::zeroed())];
            let (new, races) =
                Self::judge(format, known, new, Self::HAS_VALUES && self.values[cell] == value);
            if races {
                return false;
            }
            self.firsts[cell] = new;
        }
        if Self::HAS_VALUES {
            self.values[cell] = value;
        }
        true
    }

    #[inline(always)]
    fn add_quad(&mut self, cell: usize, stamp: S, stored: [V; QUAD]) -> Option<()> {
        let (format, zeros) = (&self.format, [S::zeroed(); QUAD]);
        let firsts = self.firsts.get_mut(cell..)?.first_chunk_mut::<QUAD>()?;
        let (first, mut is_shared) = (*firsts, false);
        for k in 0..QUAD {
            is_shared |= format.are_concurrent(first[k], stamp);
        }
        if !WRITES && !is_shared {
            *firsts = [stamp; QUAD];
            return Some(());
        }
        let values = self.values.get_mut(cell..).and_then(|it| it.first_chunk_mut::<QUAD>());
        let seconds = self.seconds.get_mut(cell..).and_then(|it| it.first_chunk_mut::<QUAD>());
        let held = if Self::HAS_VALUES { *values.as_deref()? } else { stored };
        let (second, mut new, mut races) = (*seconds.as_deref().unwrap_or(&zeros), zeros, false);
        for k in 0..QUAD {
            let judged =
                Self::judge(format, [first[k], second[k]], stamp, Self::HAS_VALUES & (held[k] == stored[k]));
            (new[k], races) = (judged.0, races | judged.1);
        }
        if races {
            return None;
        }
        if is_shared {
            let seconds = seconds?;
            for k in 0..QUAD {
                [new[k], seconds[k]] = format.kept([first[k], second[k]], new[k]);
            }
        }
        *firsts = new;
        if Self::HAS_VALUES {
            *values? = stored;
        }
        Some(())
    }

    #[inline(always)]
    fn add_contiguous(&mut self, chunk: &ChunkAccess, ramp: &[S; CHUNK], stored: &[V; CHUNK]) -> Option<()> {
        let (format, cell, zeros) = (&self.format, chunk.cells[0] as usize, [S::zeroed(); CHUNK]);
        let firsts = self.firsts.get_mut(cell..)?.first_chunk_mut::<CHUNK>()?;
        let values = self.values.get_mut(cell..).and_then(|it| it.first_chunk_mut::<CHUNK>());
        let seconds = self.seconds.get_mut(cell..).and_then(|it| it.first_chunk_mut::<CHUNK>());
        let held = if Self::HAS_VALUES { *values.as_deref()? } else { *stored };
        // Reads need the seconds only if they change them.
        let second = seconds.as_deref().filter(|_| WRITES).unwrap_or(&zeros);
        let (first, mut new, mut is_second, mut races) = (*firsts, zeros, [false; CHUNK], [false; CHUNK]);
        for lane in 0..CHUNK {
            let (stamp, is_same) =
                (S::cut(chunk.stamp).plus(ramp[lane]), Self::HAS_VALUES & (held[lane] == stored[lane]));
            is_second[lane] = format.are_concurrent(first[lane], stamp);
            (new[lane], races[lane]) = Self::judge(format, [first[lane], second[lane]], stamp, is_same);
        }
        let second_lanes = movemask(is_second) & chunk.lanes;
        if WRITES && movemask(races) & chunk.lanes != 0 {
            return None;
        }
        if second_lanes != 0 {
            let (seconds, mut kept) = (seconds?, new);
            for lane in 0..CHUNK {
                kept[lane] =
                    select(S::IS_WIDE, format.kept([first[lane], seconds[lane]], new[lane])[1], new[lane]);
            }
            *seconds = blend(second_lanes, kept, *seconds);
        }
        *firsts = blend(chunk.lanes & !second_lanes, new, first);
        if Self::HAS_VALUES {
            *values? = blend(chunk.lanes, *stored, held);
        }
        Some(())
    }
}
