//! The memory of shadow planes, and a pool that passes it on from launch to launch.
//!
//! Fresh pages cost more than checking their cells does, and clearing a plane would cost as much for a small launch as
//! for a large one. So each launch takes a [`Generation`] of stamps that no pooled plane holds, and ignores all others.

use std::sync::Mutex;

use bytemuck::Pod;
use memmap2::{MmapMut, MmapOptions};

use crate::memory::OutOfMemory;

const MAX_POOLED_BYTES: usize = 128 << 20;
const MAX_POOLED_PLANES: usize = 256;

/// It is only ever tried, since a `fork` could leave it locked.
static POOL: Mutex<Pool> = Mutex::new(Pool { planes: Vec::new(), series: [Series { era: 0, next: 0 }; 2] });

struct Pool {
    /// The oldest first.
    planes: Vec<(Contents, MmapMut)>,
    /// For narrow and for wide stamps.
    series: [Series; 2],
}

/// Stamps are given out in rising order. When they run out, a new era starts with new planes.
#[derive(Clone, Copy)]
struct Series {
    era: u64,
    next: u64,
}

/// What a plane may hold when it is taken.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Contents {
    #[default]
    Anything,
    Zeros,
    /// Zeros, and stamps of other generations.
    OtherStamps {
        is_wide: bool,
        era: u64,
    },
}

/// A range of stamps that is one launch's own.
#[derive(Clone, Copy)]
pub struct Generation {
    pub first: u64,
    pub contents: Contents,
}

impl Generation {
    /// `count` is a power of two, and the range starts at a multiple of it above zero.
    pub fn take(count: u64, is_wide: bool) -> Generation {
        let Ok(mut pool) = POOL.try_lock() else {
            return Generation { first: count, contents: Contents::Zeros };
        };
        let Pool { planes, series } = &mut *pool;
        let (series, last) =
            (&mut series[usize::from(is_wide)], if is_wide { u64::MAX } else { u32::MAX.into() });
        let first = series.next.max(1).checked_next_multiple_of(count).filter(|&it| it <= last);
        let first = first.unwrap_or_else(|| {
            planes.retain(|it| it.0 != Contents::OtherStamps { is_wide, era: series.era });
            series.era += 1;
            count
        });
        series.next = first.saturating_add(count);
        Generation { first, contents: Contents::OtherStamps { is_wide, era: series.era } }
    }
}

/// An array with an element for each cell. It has none until it is allocated, and takes memory only where it is touched.
#[derive(Default)]
pub struct Plane {
    pages: Option<MmapMut>,
    bytes: usize,
    contents: Contents,
}

impl Plane {
    /// `is_dense` says that most of it will be touched.
    pub fn new(bytes: usize, contents: Contents, is_dense: bool) -> Result<Plane, OutOfMemory> {
        let kept_as = if contents == Contents::Zeros { Contents::Anything } else { contents };
        let pooled = POOL.try_lock().ok().and_then(|mut pool| {
            let fitting =
                pool.planes.iter().enumerate().filter(|(_, it)| it.0 == kept_as && it.1.len() >= bytes);
            let (position, _) = fitting.min_by_key(|(_, it)| it.1.len())?;
            Some(pool.planes.remove(position).1)
        });
        let pages = match pooled {
            Some(mut pages) if contents == Contents::Zeros => {
                pages[..bytes].fill(0);
                pages
            }
            Some(pages) => pages,
            None => map(bytes, is_dense)?,
        };
        Ok(Plane { pages: Some(pages), bytes, contents: kept_as })
    }

    #[inline(always)]
    pub fn exists(&self) -> bool {
        self.pages.is_some()
    }

    #[inline(always)]
    pub fn cells<T: Pod>(&mut self) -> &mut [T] {
        self.pages.as_mut().map_or(&mut [], |pages| bytemuck::cast_slice_mut(&mut pages[..self.bytes]))
    }
}

fn map(bytes: usize, _is_dense: bool) -> Result<MmapMut, OutOfMemory> {
    let pages = MmapOptions::new().len(bytes).no_reserve_swap().map_anon();
    let pages = pages.map_err(|_| OutOfMemory { bytes: bytes as u64 })?;
    #[cfg(target_os = "linux")]
    if _is_dense {
        _ = pages.advise(memmap2::Advice::HugePage);
    }
    Ok(pages)
}

impl Drop for Plane {
    fn drop(&mut self) {
        let Some(pages) = self.pages.take().filter(|it| it.len() <= MAX_POOLED_BYTES / 2) else { return };
        let Ok(mut pool) = POOL.try_lock() else { return };
        pool.planes.push((self.contents, pages));
        let mut bytes: usize = pool.planes.iter().map(|it| it.1.len()).sum();
        while bytes > MAX_POOLED_BYTES || pool.planes.len() > MAX_POOLED_PLANES {
            bytes -= pool.planes.remove(0).1.len();
        }
    }
}
