//! Transfers whose sides are given as pointers, which may lead to the host's own memory, to SVM or to USM.

use std::sync::Arc;

use oclair_api::{Error, HostMemory, Result, ensure, error};
use oclair_ir::Access;
use oclair_sim::Buffer;
use opencl_sys::*;

use super::{EventKind, transfer};
use crate::command::Command;
use crate::context::Context;
use crate::host_memory::{self, HostBytes};
use crate::region::{Region, Usage, out_of_memory, out_of_range};
use crate::storage::Storage;
use crate::transfer::Transfer;

/// Bytes of an allocation of SVM or USM.
pub(super) struct SvmRegion {
    pub storage: Arc<Storage>,
    pub region: Region,
}

/// The side of a transfer that is given as a pointer.
pub(super) struct Pointer {
    context: Arc<Context>,
    host: HostBytes,
    svm: Option<SvmRegion>,
}

impl Pointer {
    pub fn new(command: &mut Command, host: HostMemory, region: Region, usage: Usage) -> Result<Self> {
        let context = command.queue.context.clone();
        let svm = context.find_svm_region(host.address(), region)?;
        svm.iter().for_each(|svm| command.uses(&svm.storage, usage));
        let host = HostBytes::new(host, region);
        if !svm.as_ref().is_some_and(|svm| svm.storage.has_no_maps()) {
            command.uses_host(host, usage);
        }
        Ok(Self { context, host, svm })
    }

    /// Starts to use the bytes, and gives the device's if it is the device that has them.
    fn begin(&self, transfer: &mut Transfer, usage: Usage) -> Option<(Buffer, Region)> {
        let SvmRegion { storage, region } =
            self.svm.as_ref().filter(|it| !it.storage.is_with_host(it.region))?;
        transfer.uses(&storage.device, region.ranges(), usage);
        let mapped = storage.check_transfer(*region, usage).filter(|_| storage.has_host_copy());
        mapped.into_iter().for_each(|finding| transfer.report(finding));
        storage.check_host_writes(*region, "the pointer").into_iter().for_each(|it| transfer.report(it));
        Some((self.context.acquire(storage, transfer.order), *region))
    }

    pub fn copy_to(&self, transfer: &mut Transfer, to: &Buffer, region: Region) -> Result {
        match self.begin(transfer, Usage::Read) {
            Some((from, own)) => transfer::copy_rows(&from, own, to, region),
            None => host_memory::upload(transfer, self.host, to, region),
        }
    }

    pub fn copy_from(&self, transfer: &mut Transfer, from: &Buffer, region: Region) -> Result {
        match self.begin(transfer, Usage::Write) {
            Some((to, own)) => transfer::copy_rows(from, region, &to, own),
            None => host_memory::download(transfer, from, region, self.host),
        }
    }
}

impl Context {
    /// A region at an address, if that is in an allocation of SVM or USM.
    fn find_svm_region(&self, address: usize, region: Region) -> Result<Option<SvmRegion>> {
        let Some((storage, offset)) = self.allocations.find_svm(address) else {
            return match (self.quarantine.find(address), self.allocations.find_near(address)) {
                (Some(_), _) => {
                    Err(error!(CL_INVALID_VALUE, "{address:#x} is in an allocation that has been freed")
                        .misuse())
                }
                (_, Some((storage, offset))) => Err(outside(&storage, region.size(), offset.cast_signed())),
                _ => Ok(None),
            };
        };
        let region = region.moved_by(offset);
        match region.span() {
            span if span.end <= storage.device.size() => Ok(Some(SvmRegion { storage, region })),
            span => Err(outside(&storage, span.len(), span.start as i64)),
        }
    }

    /// The `size` bytes at an address, which must lie in one allocation.
    pub(super) fn svm_region(&self, address: usize, size: usize) -> Result<SvmRegion> {
        self.find_svm_region(address, Region::linear(0, size))?.ok_or_else(|| {
            error!(CL_INVALID_VALUE, "{address:#x} is not in an SVM or USM allocation of the context")
        })
    }
}

/// Drivers need not check the bounds of USM, so no program probes them.
fn outside(storage: &Storage, size: usize, offset: i64) -> Error {
    let (all, kind) = (storage.device.size(), if storage.usm.is_some() { "a USM" } else { "an SVM" });
    let error =
        error!(CL_INVALID_VALUE, "{size} bytes at {offset} do not lie in {kind} allocation of {all} bytes");
    if storage.usm.is_some() { error.misuse() } else { error }
}

/// Either side may be the host's own memory.
pub(super) fn copy(
    mut command: Command,
    kind: cl_command_type,
    to: Option<HostMemory>,
    from: Option<HostMemory>,
    size: usize,
) -> Result {
    let (to, from) = to.zip(from).ok_or_else(|| error!(CL_INVALID_VALUE, "a pointer is NULL"))?;
    let (whole, distance) = (Region::linear(0, size), to.address().abs_diff(from.address()));
    let to = Pointer::new(&mut command, to, whole, Usage::Write)?;
    let from = Pointer::new(&mut command, from, whole, Usage::Read)?;
    ensure!(distance >= size, CL_MEM_COPY_OVERLAP, "source and destination overlap");
    command.submit_transfer(kind, move |transfer| {
        for (kind, side) in [(EventKind::HostRead, &from), (EventKind::HostWrite, &to)] {
            side.svm.iter().for_each(|svm| side.context.emit_rows(kind, &svm.storage.device, svm.region, 0));
        }
        if let Some((buffer, region)) = from.begin(transfer, Usage::Read) {
            return to.copy_from(transfer, &buffer, region);
        }
        if let Some((buffer, region)) = to.begin(transfer, Usage::Write) {
            return host_memory::upload(transfer, from.host, &buffer, region);
        }
        let staging = Buffer::new(size as u64, Access::ReadWrite).map_err(out_of_memory)?;
        host_memory::upload(transfer, from.host, &staging, whole)?;
        host_memory::download(transfer, &staging, whole, to.host)
    })
}

pub(super) fn fill(
    mut command: Command,
    kind: cl_command_type,
    address: usize,
    pattern: Option<&[u8]>,
    size: usize,
) -> Result {
    let context = command.queue.context.clone();
    let SvmRegion { storage, region } = context.svm_region(address, size)?;
    let pattern = transfer::check_pattern(pattern, address, size)?;
    command.uses(&storage, Usage::Write);
    command.submit_transfer(kind, move |transfer| {
        transfer.uses(&storage.device, region.ranges(), Usage::Write);
        let mapped = storage.check_transfer(region, Usage::Write).filter(|_| storage.has_host_copy());
        mapped.into_iter().for_each(|finding| transfer.report(finding));
        context.emit_rows(EventKind::HostWrite, &storage.device, region, 0);
        context
            .acquire(&storage, transfer.order)
            .fill(region.span().start, size, &pattern)
            .map_err(out_of_range)
    })
}
