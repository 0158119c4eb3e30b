//! The model of a GPU's warps: which work-items issue together, and what their accesses cost.

use crate::interpreter::mask::Mask;
use crate::interpreter::specialisation::BatchLayout;

/// Global memory is fetched in aligned sectors of this many bytes.
const SECTOR_BYTES: u64 = 32;

/// Local memory is spread over this many banks, a word at a time.
const BANKS: u64 = 32;
const WORD_BYTES: u64 = 4;

/// For each lane of a batch, the lanes of its warp. The layout lets no warp span two batches.
pub struct Warps(Vec<Mask>);

impl Warps {
    /// Warps of one work-item are not modelled, so then there are none.
    pub fn new(layout: &BatchLayout, batch: usize, size: usize) -> Self {
        if size == 1 {
            return Self(Vec::new());
        }
        let place = |lane: usize| {
            let (group, item) = layout.locate(batch, lane);
            (group, item / size)
        };
        let (occupied, mut warps): (Vec<_>, _) =
            (layout.occupied_lanes(batch).lanes().collect(), vec![Mask::NONE; layout.lanes]);
        for lanes in occupied.chunk_by(|&a, &b| place(a) == place(b)) {
            let warp = lanes.iter().copied().collect();
            lanes.iter().for_each(|&lane| warps[lane] = warp);
        }
        Self(warps)
    }

    /// The warps that hold any of these lanes.
    pub fn holding(&self, mut lanes: Mask) -> impl Iterator<Item = Mask> {
        std::iter::from_fn(move || {
            let warp = *self.0.get(lanes.lanes().next()?).filter(|warp| !warp.is_empty())?;
            lanes = lanes - warp;
            Some(warp)
        })
    }
}

/// What one access of a warp takes, and the least that as many different bytes could take.
#[derive(Debug, PartialEq, Eq)]
pub struct Cost {
    pub transactions: u64,
    pub least: u64,
}

/// Each unit of `unit` bytes that holds some of the `bytes` at one of the sorted `starts`, once.
fn units(starts: &[u64], bytes: u64, unit: u64) -> impl Iterator<Item = std::ops::Range<u64>> {
    starts.iter().scan(0, move |next, &start| {
        let end = (start + bytes).div_ceil(unit);
        Some(std::mem::replace(next, end).max(start / unit)..end)
    })
}

fn count_units(starts: &[u64], bytes: u64, unit: u64) -> u64 {
    units(starts, bytes, unit).map(|run| run.end - run.start).sum()
}

/// A transaction is a sector.
pub fn global_cost(starts: &[u64], bytes: u64) -> Cost {
    let least = count_units(starts, bytes, 1).div_ceil(SECTOR_BYTES);
    Cost { transactions: count_units(starts, bytes, SECTOR_BYTES), least }
}

/// A transaction takes one word from each bank.
pub fn local_cost(starts: &[u64], bytes: u64) -> Cost {
    let mut words = [0; BANKS as usize];
    units(starts, bytes, WORD_BYTES).flatten().for_each(|word| words[(word % BANKS) as usize] += 1);
    Cost {
        transactions: words.into_iter().fold(0, u64::max),
        least: words.iter().sum::<u64>().div_ceil(BANKS),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strided(first: u64, stride: u64) -> Vec<u64> {
        (0..32).map(|lane| first + lane * stride).collect()
    }

    #[test]
    fn sectors_are_counted_once() {
        for (first, stride, bytes, transactions, least) in [
            (0, 4, 4, 4, 4),
            (4, 4, 4, 5, 4),
            (0, 0, 4, 1, 1),
            (0, 8, 4, 8, 4),
            (0, 256, 4, 32, 4),
            (0, 4, 16, 5, 5),
        ] {
            assert_eq!(global_cost(&strided(first, stride), bytes), Cost { transactions, least });
        }
    }

    #[test]
    fn only_different_words_of_a_bank_conflict() {
        for (stride, bytes, transactions, least) in [
            (4, 4, 1, 1),
            (0, 4, 1, 1),
            (1, 1, 1, 1),
            (8, 4, 2, 1),
            (128, 4, 32, 1),
            (132, 4, 1, 1),
            (16, 16, 4, 4),
        ] {
            assert_eq!(local_cost(&strided(0, stride), bytes), Cost { transactions, least });
        }
    }
}
