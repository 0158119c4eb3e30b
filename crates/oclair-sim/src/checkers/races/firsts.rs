//! Holds back the accesses to global memory for as long as each is the first to its bytes, as in a permutation.
//!
//! Those cannot race with each other, and a bit for each word stays in the cache where a stamp would not.

use rustc_hash::FxHashMap;

use super::Races;
use super::log::Log;
use crate::interpreter::mask::{CHUNK, SetBits};

const BLOCK: usize = 64;

#[derive(Default)]
pub struct Firsts {
    /// A bit for each word, in blocks that appear when they are first touched.
    touched: FxHashMap<u64, Box<[u64; BLOCK]>>,
    pub log: Log,
}

impl Firsts {
    /// Takes over a log's accesses if they are all firsts. If not, it is of no further use but for its own log.
    pub fn admit(&mut self, races: &Races<'_>, log: &mut Log) -> bool {
        let are_firsts = log.accesses(races).all(|(site, piece, addresses)| {
            let (bytes, stride) = (site.bytes as u64, u64::from(piece.stride));
            let mut claim = |start, bytes| self.claim(start, bytes, races.plan.unit);
            match *addresses {
                [first] if stride == bytes && piece.lanes == u16::MAX => claim(first, bytes * CHUNK as u64),
                [first] if stride > 0 => {
                    SetBits(piece.lanes).all(|lane| claim(first.wrapping_add(lane as u64 * stride), bytes))
                }
                _ => addresses.iter().all(|&address| claim(address, bytes)),
            }
        });
        if are_firsts {
            self.log.append(log);
        }
        are_firsts
    }

    /// Marks the words of some bytes, and says whether none had been.
    #[inline(always)]
    fn claim(&mut self, start: u64, bytes: u64, unit: u32) -> bool {
        let (mut word, end) = (start >> unit, ((start + bytes - 1) >> unit) + 1);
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
