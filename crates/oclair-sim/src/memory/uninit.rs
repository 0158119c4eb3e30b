//! Which bits of an allocation have never been given a value.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::raw::{Block, Bytes, OutOfMemory};

/// Until a kernel needs a shadow, a list of ranges does, and a buffer that is all set needs nothing.
#[derive(Debug)]
pub struct Uninit {
    size: usize,
    is_all_set: AtomicBool,
    /// One bit for each bit, which is 1 where that is uninitialised.
    shadow: OnceLock<Block>,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    /// Without a shadow: the end of each uninitialised range, by its start.
    ranges: BTreeMap<usize, usize>,
    /// With one: all before this is set.
    set_until: usize,
}

impl Uninit {
    pub fn new(size: usize, is_set: bool) -> Self {
        let ranges: BTreeMap<_, _> = (!is_set && size > 0).then_some((0, size)).into_iter().collect();
        Self {
            size,
            is_all_set: ranges.is_empty().into(),
            shadow: OnceLock::new(),
            state: Mutex::new(State { ranges, set_until: 0 }),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_all_set(&self) -> bool {
        self.is_all_set.load(Ordering::Relaxed)
    }

    pub fn mark_set(&self, range: Range<usize>) {
        if self.is_all_set() || range.is_empty() {
            return;
        }
        let mut state = self.state();
        if let Some(shadow) = self.shadow.get() {
            shadow.bytes().range(range.start, range.len()).inspect(|bytes| bytes.fill(0));
            return self.look_for_uninit(&mut state, shadow.bytes());
        }
        while let Some((&start, &end)) =
            state.ranges.range(..range.end).next_back().filter(|(_, end)| **end > range.start)
        {
            state.ranges.remove(&start);
            state.ranges.extend(
                [(start, range.start), (range.end, end)].into_iter().filter(|(start, end)| start < end),
            );
        }
        self.is_all_set.store(state.ranges.is_empty(), Ordering::Relaxed);
    }

    /// Takes over the flags of a range of `from`. If there is no memory for that, the bytes count as set.
    pub fn copy_from(&self, range: Range<usize>, from: &Uninit, from_start: usize) {
        let shadows =
            (!from.is_all_set()).then(|| Some((self.shadow().ok()?, from.shadow().ok()?))).flatten();
        let Some((to, from)) = shadows.and_then(|(to, from)| {
            Some((to.range(range.start, range.len())?, from.range(from_start, range.len())?))
        }) else {
            return self.mark_set(range);
        };
        to.copy_from(from);
        self.note_change(Some(range.start));
    }

    /// The shadow, for a kernel to use. [`Self::note_change`] must follow.
    pub fn shadow(&self) -> Result<Bytes<'_>, OutOfMemory> {
        if let Some(shadow) = self.shadow.get() {
            return Ok(shadow.bytes());
        }
        let (mut state, block) = (self.state(), Block::zeroed(self.size as u64)?);
        for (start, end) in std::mem::take(&mut state.ranges) {
            block.bytes().range(start, end - start).inspect(|bytes| bytes.fill(u8::MAX));
        }
        if self.is_all_set() {
            state.set_until = self.size;
        }
        Ok(self.shadow.get_or_init(|| block).bytes())
    }

    /// Says that the shadow was written, and from where on bits may have become uninitialised.
    pub fn note_change(&self, uninit_from: Option<usize>) {
        if let Some(shadow) = self.shadow.get() {
            let mut state = self.state();
            state.set_until = state.set_until.min(uninit_from.unwrap_or(usize::MAX));
            self.look_for_uninit(&mut state, shadow.bytes());
        }
    }

    fn look_for_uninit(&self, state: &mut State, shadow: Bytes<'_>) {
        let mut page = [0; 4096];
        while state.set_until < self.size {
            let page = &mut page[..(self.size - state.set_until).min(4096)];
            shadow.after(state.set_until).read(page);
            if page.iter().fold(0, |any, byte| any | byte) != 0 {
                break;
            }
            state.set_until += page.len();
        }
        self.is_all_set.store(state.set_until == self.size, Ordering::Relaxed);
    }
}
