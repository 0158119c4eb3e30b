//! Which bits of an allocation have never been given a value.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::raw::{Block, Bytes, OutOfMemory};

/// A list of ranges until a kernel needs bit precision, and shadow memory from then on.
#[derive(Debug)]
pub struct UninitBits {
    size: usize,
    is_all_initialised: AtomicBool,
    /// One bit for each bit, which is 1 where that is uninitialised.
    shadow: OnceLock<Block>,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    /// Without a shadow: the end of each uninitialised range, by its start.
    ranges: BTreeMap<usize, usize>,
    /// With a shadow: everything before this offset is initialised.
    initialised_until: usize,
}

impl UninitBits {
    pub fn new(size: usize, uninit: Range<usize>) -> Self {
        let ranges = BTreeMap::from_iter((!uninit.is_empty()).then_some((uninit.start, uninit.end)));
        Self {
            size,
            is_all_initialised: ranges.is_empty().into(),
            shadow: OnceLock::new(),
            state: Mutex::new(State { ranges, initialised_until: 0 }),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_all_initialised(&self) -> bool {
        self.is_all_initialised.load(Ordering::Relaxed)
    }

    pub fn mark_initialised(&self, range: Range<usize>) {
        if self.is_all_initialised() || range.is_empty() {
            return;
        }
        let mut state = self.state();
        if let Some(shadow) = self.shadow.get() {
            shadow.bytes().range(range.start, range.len()).inspect(|bytes| bytes.fill(0));
            return self.scan_for_uninit(&mut state, shadow.bytes());
        }
        while let Some((&start, &end)) =
            state.ranges.range(..range.end).next_back().filter(|(_, end)| **end > range.start)
        {
            state.ranges.remove(&start);
            state.ranges.extend(
                [(start, range.start), (range.end, end)].into_iter().filter(|(start, end)| start < end),
            );
        }
        self.is_all_initialised.store(state.ranges.is_empty(), Ordering::Relaxed);
    }

    /// Copies the state of a range of `from`. If there is no memory for that, the bytes count as initialised.
    pub fn copy_from(&self, range: Range<usize>, from: &UninitBits, from_start: usize) {
        let shadows =
            (!from.is_all_initialised()).then(|| Some((self.shadow().ok()?, from.shadow().ok()?))).flatten();
        let Some((to, from)) = shadows.and_then(|(to, from)| {
            Some((to.range(range.start, range.len())?, from.range(from_start, range.len())?))
        }) else {
            return self.mark_initialised(range);
        };
        to.copy_from(from);
        self.shadow_changed(Some(range.start));
    }

    /// The shadow, for a kernel to use. [`Self::shadow_changed`] must follow.
    pub fn shadow(&self) -> Result<Bytes<'_>, OutOfMemory> {
        if let Some(shadow) = self.shadow.get() {
            return Ok(shadow.bytes());
        }
        let (mut state, block) = (self.state(), Block::zeroed(self.size as u64)?);
        for (start, end) in std::mem::take(&mut state.ranges) {
            block.bytes().range(start, end - start).inspect(|bytes| bytes.fill(u8::MAX));
        }
        if self.is_all_initialised() {
            state.initialised_until = self.size;
        }
        Ok(self.shadow.get_or_init(|| block).bytes())
    }

    /// Call after the shadow was written. `uninit_from` is the lowest offset that may have become
    /// uninitialised.
    pub(crate) fn shadow_changed(&self, uninit_from: Option<usize>) {
        if let Some(shadow) = self.shadow.get() {
            let mut state = self.state();
            state.initialised_until = state.initialised_until.min(uninit_from.unwrap_or(usize::MAX));
            self.scan_for_uninit(&mut state, shadow.bytes());
        }
    }

    fn scan_for_uninit(&self, state: &mut State, shadow: Bytes<'_>) {
        let mut page = [0; 4096];
        while state.initialised_until < self.size {
            let page = &mut page[..(self.size - state.initialised_until).min(4096)];
            shadow.after(state.initialised_until).read(page);
            if page.iter().fold(0, |any, byte| any | byte) != 0 {
                break;
            }
            state.initialised_until += page.len();
        }
        self.is_all_initialised.store(state.initialised_until == self.size, Ordering::Relaxed);
    }
}
