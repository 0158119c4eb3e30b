//! The device memory of a context, by address.

use std::collections::BTreeMap;
use std::sync::Arc;

use oclair_api::process::Locked;
use oclair_sim::Buffer;

use crate::storage::Storage;

/// A context's live allocations, SVM or not, by their addresses on the device. A pointer that a kernel
/// loads from memory may lead to any of them.
#[derive(Default)]
pub(crate) struct Allocations(Locked<BTreeMap<u64, Arc<Storage>>>);

impl Allocations {
    pub fn all(&self) -> Vec<Buffer> {
        self.0.with(|all| all.values().map(|storage| storage.device.clone()).collect())
    }

    pub fn storages(&self) -> Vec<Arc<Storage>> {
        self.0.with(|all| all.values().cloned().collect())
    }

    pub fn insert(&self, storage: Arc<Storage>) {
        self.0.with(|all| all.insert(storage.device.address(), storage));
    }

    pub fn remove(&self, address: u64) -> Option<Arc<Storage>> {
        self.0.with(|all| all.remove(&address))
    }

    /// The SVM allocation that a host address is in, or just past, and its offset there.
    pub fn find_svm(&self, address: usize) -> Option<(Arc<Storage>, usize)> {
        self.0.with(|all| {
            let (&start, storage) = all.range(..=address as u64).next_back()?;
            let offset = address - start as usize;
            (storage.is_svm && offset <= storage.device.size()).then(|| (storage.clone(), offset))
        })
    }
}
