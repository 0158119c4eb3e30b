//! The values that an initialiser has given so far, which a later designator can override.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::tree::ExprId;

/// A value, and its offset in the object.
type Store = (u64, ExprId);

#[derive(Default)]
pub(super) struct Stores {
    /// In the order of the source, with gaps for those that were overridden.
    list: Vec<Option<Store>>,
    /// The offsets and positions of the first `indexed`. Most initialisers never go back, and need none.
    index: BTreeSet<(u64, usize)>,
    indexed: usize,
}

impl Stores {
    pub fn push(&mut self, store: Store) {
        self.list.push(Some(store));
    }

    /// The current position, for [`Self::since`].
    pub fn mark(&self) -> usize {
        self.list.len()
    }

    pub fn since(&self, mark: usize) -> Vec<Store> {
        self.list[mark..].iter().flatten().copied().collect()
    }

    /// Removes the values that start at these offsets.
    pub fn remove(&mut self, offsets: Range<u64>) {
        let new = self.list.iter().enumerate().skip(self.indexed);
        self.index.extend(new.filter_map(|(position, store)| Some((store.as_ref()?.0, position))));
        self.indexed = self.list.len();
        for (_, position) in self.index.extract_if((offsets.start, 0)..(offsets.end, 0), |_| true) {
            self.list[position] = None;
        }
    }
}
