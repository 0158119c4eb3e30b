//! What we keep about the client's objects, for as long as it holds them.

use std::sync::{Arc, Mutex};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::vendor::{Handle, lock};

/// The state of each object of one kind, and how often the client holds it. The driver's own count will not do, since
/// it includes the driver's uses. No call of the driver's is made under the lock, since its callbacks may come back.
pub(crate) struct Registry<T>(Mutex<FxHashMap<Handle, (Arc<T>, usize)>>);

impl<T> Registry<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(FxHashMap::with_hasher(FxBuildHasher)))
    }

    pub fn insert(&self, object: Handle, state: T) {
        let stale = lock(&self.0).insert(object, (Arc::new(state), 1));
        drop(stale);
    }

    #[inline]
    pub fn get(&self, object: Handle) -> Option<Arc<T>> {
        lock(&self.0).get(&object).map(|(state, _)| state.clone())
    }

    pub fn retain(&self, object: Handle) {
        lock(&self.0).entry(object).and_modify(|(_, count)| *count += 1);
    }

    pub fn retain_or_insert(&self, object: Handle, state: impl FnOnce() -> T) -> Arc<T> {
        let mut all = lock(&self.0);
        let (state, count) = all.entry(object).or_insert_with(|| (Arc::new(state()), 0));
        *count += 1;
        state.clone()
    }

    /// Gives the state if that was the last reference. Call it before the driver frees the object, since another
    /// thread may at once get a new one at the same address.
    pub fn release(&self, object: Handle) -> Option<Arc<T>> {
        let mut all = lock(&self.0);
        let (_, count) = all.get_mut(&object)?;
        *count -= 1;
        if *count == 0 { all.remove(&object).map(|(state, _)| state) } else { None }
    }
}
