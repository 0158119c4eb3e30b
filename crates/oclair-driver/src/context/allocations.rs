//! The device memory of a context, by address.

use std::collections::BTreeMap;
use std::sync::Arc;

use oclair_api::process::Locked;
use oclair_sim::MAX_SVM_DISTANCE;

use crate::storage::Storage;

/// A context's live allocations, SVM or not, by their addresses on the device. A pointer that a kernel
/// loads from memory may lead to any of them.
#[derive(Default)]
pub(crate) struct Allocations(Locked<BTreeMap<u64, Arc<Storage>>>);

impl Allocations {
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

    /// The allocation of USM that an address is in or near, with the offset there, which may be negative.
    pub fn find_near(&self, address: usize) -> Option<(Arc<Storage>, u64)> {
        let address = address as u64;
        self.0.with(|all| {
            let (&start, storage) = all.range(..=address.saturating_add(MAX_SVM_DISTANCE)).next_back()?;
            let is_near = address <= start + storage.device.size() as u64 + MAX_SVM_DISTANCE;
            (storage.usm.is_some() && is_near).then(|| (storage.clone(), address.wrapping_sub(start)))
        })
    }
}
