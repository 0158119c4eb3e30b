//! Data about the entries of an arena, kept beside it.

use oclair_ir::Id;

/// A value for each node or block. It reads as the default where nothing was written, so it needs no
/// resizing when the arena grows.
#[derive(Clone, Debug)]
pub struct SideTable<K, V> {
    values: Vec<V>,
    default: V,
    keys: std::marker::PhantomData<Id<K>>,
}

impl<K, V: Default> Default for SideTable<K, V> {
    fn default() -> Self {
        Self { values: Vec::new(), default: V::default(), keys: std::marker::PhantomData }
    }
}

impl<K, V: Clone + Default> SideTable<K, V> {
    /// One that need not grow for so many keys.
    pub(super) fn with_len(len: usize) -> Self {
        Self { values: vec![V::default(); len], ..Self::default() }
    }
}

impl<K, V> std::ops::Index<Id<K>> for SideTable<K, V> {
    type Output = V;

    fn index(&self, key: Id<K>) -> &V {
        self.values.get(key.index()).unwrap_or(&self.default)
    }
}

impl<K, V: Clone> std::ops::IndexMut<Id<K>> for SideTable<K, V> {
    fn index_mut(&mut self, key: Id<K>) -> &mut V {
        if key.index() >= self.values.len() {
            self.values.resize((key.index() + 1).next_power_of_two(), self.default.clone());
        }
        &mut self.values[key.index()]
    }
}
