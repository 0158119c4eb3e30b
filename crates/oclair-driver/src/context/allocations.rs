//! The device memory of a context, by address.

use std::collections::BTreeMap;

use oclair_api::process::Locked;
use oclair_api::{Result, error};
use oclair_ir::Access;
use oclair_sim::Buffer;

/// A context's live allocations, SVM or not, by their addresses on the device. A pointer that a kernel
/// loads from memory may lead to any of them.
#[derive(Default)]
pub(crate) struct Allocations(Locked<BTreeMap<u64, Buffer>>);

impl Allocations {
    pub fn all(&self) -> Vec<Buffer> {
        self.0.with(|all| all.values().cloned().collect())
    }

    pub fn insert(&self, buffer: Buffer) {
        self.0.with(|all| all.insert(buffer.address(), buffer));
    }

    pub fn remove(&self, address: u64) -> Option<Buffer> {
        self.0.with(|all| all.remove(&address))
    }

    /// The SVM allocation that a host address is in, or just past, and its offset there.
    pub fn find_svm(&self, address: usize) -> Option<(Buffer, usize)> {
        let buffer = self.0.with(|all| all.range(..=address as u64).next_back().map(|(_, it)| it.clone()))?;
        let offset = address.wrapping_sub(buffer.host_pointer().addr().get());
        (offset <= buffer.size()).then_some((buffer, offset))
    }

    /// The `size` bytes at a host address, if that is in an SVM allocation.
    pub fn svm_view(&self, address: usize, size: usize, access: Access) -> Result<Option<Buffer>> {
        let view = |(buffer, offset): (Buffer, usize)| {
            buffer.view(offset, size, access).map_err(|_| {
                let all = buffer.size();
                error!(
                    CL_INVALID_VALUE,
                    "{size} bytes at {offset} do not lie in an SVM allocation of {all} bytes"
                )
            })
        };
        self.find_svm(address).map(view).transpose()
    }
}
