//! Shadow memory that keeps every earlier access which a later one might race with.
//!
//! With release and acquire, any subset of a word's readers can be ordered before a write, so no two can stand for the
//! rest. Each word has a linked list of accesses for each class, the latest first. A list's head summarises it, so that
//! the usual case, in which one barrier orders it all, needs no walk.

use oclair_ir::{LEAST_HEADROOM, check_headroom};
use oclair_mir::ssa::Scope;
use rustc_hash::{FxHashMap, FxHashSet};

use super::clock::Time;
use crate::checkers::access_class::AccessClass;
use crate::checkers::races::conflict::Cause;
use crate::checkers::races::epoch::{Epoch, EpochFormat};
use crate::memory::OutOfMemory;

const PAGE_WORDS: usize = 1024;

/// After so many pages, it makes sure that they leave memory for the clocks.
const PAGES_PER_CHECK: usize = 256;

/// A list is rid of repeats when it has grown by its length, or by this much if that is more.
const MIN_GROWTH: u16 = 32;

/// Past this many entries in all (384 MiB), a long list keeps only the latest accesses of each work-group.
const ENTRY_BUDGET: usize = 1 << 24;

/// The position of an entry. Zero is the empty list.
type Link = u32;

#[derive(Clone, Copy)]
struct Entry {
    epoch: Epoch,
    next: Link,
    /// For an atomic write, its place among those of its location, from 1. Otherwise zero.
    ordinal: Time,
    /// Of this entry and those after it: the latest time, and how many more may be added before repeats are removed.
    latest: Time,
    room: u16,
    /// The scope of an atomic.
    scope: Scope,
    /// Of this entry and those after it: the greatest distance between two, and four times the narrowest scope.
    summary: u8,
}

impl Entry {
    fn spread(&self) -> Scope {
        Scope::ALL[usize::from(self.summary % 4)]
    }

    fn narrowest_scope(&self) -> Scope {
        Scope::ALL[usize::from(self.summary / 4 % 4)]
    }
}

#[derive(Clone, Copy, Default)]
struct Word {
    /// What every access in the list of writes stored.
    value: u32,
    /// By class: the accesses since the first of those writes.
    lists: [Link; 4],
    /// The accesses before that. A write of the same value races with none of the writes, so it must look here.
    earlier: Link,
}

/// An access to one word.
#[derive(Clone, Copy)]
pub struct WordAccess {
    pub class: AccessClass,
    pub epoch: Epoch,
    pub scope: Scope,
    pub ordinal: Time,
    /// What a write stores, unless writes of the same value count as races too.
    pub value: Option<u32>,
    /// Its own group's accesses before this time happen before it.
    pub barrier: Time,
}

/// How an earlier access stands to a new one.
#[derive(Clone, Copy)]
pub struct Verdict {
    /// `None` if it happens before.
    pub race: Option<Cause>,
    /// Whether the same holds for the earlier atomic writes to its location.
    pub covers_earlier_writes: bool,
}

pub struct History {
    format: EpochFormat,
    pages: Vec<Vec<Word>>,
    page_numbers: FxHashMap<u64, usize>,
    last_page: Option<(u64, usize)>,
    entries: Vec<Entry>,
    free: Link,
}

impl History {
    pub fn new(format: EpochFormat) -> Self {
        let nothing = Entry {
            epoch: 0,
            next: 0,
            ordinal: 0,
            latest: 0,
            room: MIN_GROWTH,
            scope: Scope::Device,
            summary: 0,
        };
        Self {
            format,
            pages: Vec::new(),
            page_numbers: FxHashMap::default(),
            last_page: None,
            entries: vec![nothing],
            free: 0,
        }
    }

    pub fn clear(&mut self) {
        if self.entries.len() > 1 {
            self.pages.iter_mut().for_each(|page| page.fill(Word::default()));
            self.entries.truncate(1);
            self.free = 0;
        }
    }

    #[inline(always)]
    fn page_of(&mut self, word: u64) -> Result<usize, OutOfMemory> {
        let key = word / PAGE_WORDS as u64;
        if let Some((_, page)) = self.last_page.filter(|last| last.0 == key) {
            return Ok(page);
        }
        if !self.page_numbers.contains_key(&key) {
            if self.pages.len() % PAGES_PER_CHECK == PAGES_PER_CHECK - 1 {
                check_headroom(PAGES_PER_CHECK * size_of::<[Word; PAGE_WORDS]>())?;
            }
            let (mut page, failed) =
                (Vec::new(), OutOfMemory { bytes: size_of::<[Word; PAGE_WORDS]>() as u64 });
            page.try_reserve_exact(PAGE_WORDS)
                .and(self.pages.try_reserve(1))
                .and(self.page_numbers.try_reserve(1))
                .map_err(|_| failed)?;
            page.resize(PAGE_WORDS, Word::default());
            self.page_numbers.insert(key, self.pages.len());
            self.pages.push(page);
        }
        Ok(self.last_page.insert((key, self.page_numbers[&key])).1)
    }

    /// Records an access to the word with a number, and gives the earlier access with the gravest race. `judge` is given
    /// an earlier access and its ordinal.
    pub fn add(
        &mut self,
        number: u64,
        access: &WordAccess,
        judge: &impl Fn(Epoch, Time) -> Verdict,
    ) -> Result<Option<(Epoch, Cause)>, OutOfMemory> {
        use AccessClass::{AtomicRead, AtomicWrite, Read, Write};
        let page = self.page_of(number)?;
        if self.entries.len() == self.entries.capacity() {
            let bytes = size_of_val(&self.entries[..]);
            self.entries.try_reserve(1).map_err(|_| OutOfMemory { bytes: 2 * bytes as u64 })?;
            check_headroom(bytes.min(LEAST_HEADROOM))?;
        }
        let mut word = self.pages[page][number as usize % PAGE_WORDS];
        let [writes, reads, atomic_writes, atomic_reads] = word.lists;
        let is_repeat = access.class == Write && writes != 0 && access.value == Some(word.value);
        let (conflicting, both_atomic) = match access.class {
            Write => {
                ([if is_repeat { word.earlier } else { writes }, reads, atomic_writes, atomic_reads], [0; 2])
            }
            Read => ([writes, atomic_writes, 0, 0], [0; 2]),
            AtomicWrite => ([writes, reads, 0, 0], [atomic_writes, atomic_reads]),
            AtomicRead => ([writes, 0, 0, 0], [atomic_writes, 0]),
        };
        let mut found = None;
        for list in conflicting.into_iter().filter(|&list| list != 0) {
            self.search(list, access, false, list == atomic_writes, judge, &mut found);
        }
        for list in both_atomic.into_iter().filter(|&list| list != 0) {
            self.search(list, access, true, list == atomic_writes, judge, &mut found);
        }
        if access.class == Write && !is_repeat {
            self.release(std::mem::take(&mut word.earlier));
            for list in std::mem::take(&mut word.lists) {
                match access.value {
                    Some(_) => word.earlier = self.prepend_all(list, word.earlier),
                    None => self.release(list),
                }
            }
            word.value = access.value.unwrap_or(0);
        }
        word.lists[access.class as usize] = self.push(word.lists[access.class as usize], access);
        self.pages[page][number as usize % PAGE_WORDS] = word;
        Ok(found)
    }

    /// Whether one barrier lies between all of a list and an access.
    #[inline(always)]
    fn is_before_barrier(&self, head: &Entry, access: &WordAccess) -> bool {
        head.latest < access.barrier
            && head.spread() < Scope::Device
            && self.format.are_in_same_group(head.epoch, access.epoch)
    }

    /// Looks for a graver race than has been found. Two atomics race only if a scope leaves out the other's work-item.
    #[inline(always)]
    fn search(
        &self,
        mut link: Link,
        access: &WordAccess,
        are_atomic: bool,
        are_atomic_writes: bool,
        judge: &impl Fn(Epoch, Time) -> Verdict,
        found: &mut Option<(Epoch, Cause)>,
    ) {
        let distance = |entry: &Entry| self.format.distance(entry.epoch, access.epoch);
        while link != 0 && found.is_none_or(|(_, cause)| cause == Cause::LegacySynchronisation) {
            let entry = &self.entries[link as usize];
            if self.is_before_barrier(entry, access)
                || are_atomic
                    && distance(entry).max(entry.spread()) <= access.scope.min(entry.narrowest_scope())
            {
                return;
            }
            link = entry.next;
            if are_atomic && distance(entry) <= access.scope.min(entry.scope) {
                continue;
            }
            let verdict = judge(entry.epoch, entry.ordinal);
            match verdict.race {
                None => {}
                Some(cause @ Cause::LegacySynchronisation) => _ = found.get_or_insert((entry.epoch, cause)),
                Some(cause) => {
                    *found = Some((entry.epoch, if are_atomic { Cause::NarrowScope } else { cause }))
                }
            }
            if verdict.covers_earlier_writes && are_atomic_writes {
                return;
            }
        }
    }

    /// Adds an access to the front of its class's list, and drops those whose every race would be one of its own too.
    #[inline(always)]
    fn push(&mut self, mut list: Link, access: &WordAccess) -> Link {
        let head = self.entries[list as usize];
        if list != 0 && access.scope <= head.narrowest_scope() && self.is_before_barrier(&head, access) {
            self.release(std::mem::take(&mut list));
        } else if list != 0
            && access.scope <= head.scope
            && self.format.distance(head.epoch, access.epoch) == Scope::WorkItem
        {
            self.entries[list as usize].next = self.free;
            (self.free, list) = (list, head.next);
        } else if head.room == 0 {
            list = self.without_repeats(list);
        }
        let entry = Entry { epoch: access.epoch, ordinal: access.ordinal, scope: access.scope, ..head };
        let link = match self.free {
            0 => {
                self.entries.push(entry);
                self.entries.len() as Link - 1
            }
            link => {
                self.free = std::mem::replace(&mut self.entries[link as usize], entry).next;
                link
            }
        };
        self.link(link, list)
    }

    /// Puts an entry in front of a list, and summarises the result.
    #[inline(always)]
    fn link(&mut self, link: Link, list: Link) -> Link {
        let (rest, entry) = (self.entries[list as usize], &mut self.entries[link as usize]);
        let (spread, narrowest) = match list {
            0 => (Scope::WorkItem, entry.scope),
            _ => (
                self.format.distance(entry.epoch, rest.epoch).max(rest.spread()),
                entry.scope.min(rest.narrowest_scope()),
            ),
        };
        (entry.next, entry.room) = (list, rest.room.saturating_sub(1));
        entry.latest = rest.latest.max(self.format.interval.get(entry.epoch) as Time);
        entry.summary = spread as u8 + 4 * narrowest as u8;
        link
    }

    fn prepend_all(&mut self, mut from: Link, mut to: Link) -> Link {
        while from != 0 {
            let next = self.entries[from as usize].next;
            (to, from) = (self.link(from, to), next);
        }
        to
    }

    fn release(&mut self, mut list: Link) {
        while list != 0 {
            let next = std::mem::replace(&mut self.entries[list as usize].next, self.free);
            (self.free, list) = (list, next);
        }
    }

    /// Keeps each work-item's latest access in each scope.
    #[cold]
    fn without_repeats(&mut self, mut list: Link) -> Link {
        // Over the budget, the work-items of a group count as two: the even ones and the odd ones.
        let items =
            if self.entries.len() > ENTRY_BUDGET { self.format.item.of(1) } else { self.format.item.mask };
        let (mut seen, mut kept) = (FxHashSet::default(), Vec::new());
        while list != 0 {
            let Entry { epoch, next, scope, .. } = self.entries[list as usize];
            if seen.insert((epoch & (self.format.group.mask | items), scope)) {
                kept.push(list);
            } else {
                (self.entries[list as usize].next, self.free) = (self.free, list);
            }
            list = next;
        }
        let head = kept.iter().rev().fold(0, |rest, &link| self.link(link, rest));
        self.entries[head as usize].room = u16::try_from(kept.len()).unwrap_or(u16::MAX).max(MIN_GROWTH);
        head
    }
}
