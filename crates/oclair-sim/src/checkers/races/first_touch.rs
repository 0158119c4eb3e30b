//! The first-touch bitmap: defers shadow memory while no word of global memory has been accessed twice, as in
//! a permutation.
//!
//! Such accesses cannot race with each other, and one bit per word stays in the cache where an epoch would
//! not.

use rustc_hash::FxHashMap;

use super::RaceChecker;
use super::log::Log;
use crate::interpreter::mask::{CHUNK, SetBits};

const BLOCK: usize = 64;

#[derive(Default)]
pub struct FirstTouchBitmap {
    /// One bit for each word, in blocks that are allocated on first use.
    touched: FxHashMap<u64, Box<[u64; BLOCK]>>,
    /// The accesses so far, to be replayed into shadow memory if a word is accessed again.
    pub log: Log,
}

impl FirstTouchBitmap {
    /// Takes a log's accesses if each is the first to its words. Once this fails, only `self.log` is still
    /// valid.
    pub fn admit(&mut self, checker: &RaceChecker<'_>, log: &mut Log) -> bool {
        let are_first_touches = log.accesses(checker).all(|(site, entry, addresses)| {
            let (bytes, stride) = (site.bytes as u64, u64::from(entry.stride));
            let mut test_and_set =
                |start, bytes| self.test_and_set(start, bytes, checker.analysis.word_shift);
            match *addresses {
                [first] if stride == bytes && entry.lanes == u16::MAX => {
                    test_and_set(first, bytes * CHUNK as u64)
                }
                [first] if stride > 0 => SetBits(entry.lanes)
                    .all(|lane| test_and_set(first.wrapping_add(lane as u64 * stride), bytes)),
                _ => addresses.iter().all(|&address| test_and_set(address, bytes)),
            }
        });
        if are_first_touches {
            self.log.append(log);
        }
        are_first_touches
    }

    /// Sets the bits for some bytes. Returns whether all were clear.
    #[inline(always)]
    fn test_and_set(&mut self, start: u64, bytes: u64, word_shift: u32) -> bool {
        let (mut word, end) = (start >> word_shift, ((start + bytes - 1) >> word_shift) + 1);
        while word < end {
            let (position, count) = (word / 64, (end - word).min(64 - word % 64));
            let block = self.touched.entry(position / BLOCK as u64).or_insert_with(|| Box::new([0; BLOCK]));
            let (bits, mask) =
                (&mut block[position as usize % BLOCK], u64::MAX >> (64 - count) << (word % 64));
            if *bits & mask != 0 {
                return false;
            }
            *bits |= mask;
            word += count;
        }
        true
    }
}
