//! What no query tells of the client's memory: the extent of each allocation that it passes by pointer, and which
//! bytes of a buffer have ever been written.

use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use oclair_ir::Access;
use oclair_runtime::settings::Settings;
use opencl_sys::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::deferred;
use crate::vendor::{self, Any, Handle, Owned, call, create, functions, lock};

/// Shared virtual memory, or Intel's unified shared memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allocation {
    pub start: usize,
    pub size: usize,
    pub access: Access,
    pub is_unified: bool,
}

impl Allocation {
    pub fn for_guard(self) -> oclair_guard::Allocation {
        oclair_guard::Allocation { address: self.start as u64, size: self.size as u64, access: self.access }
    }
}

/// Each with whether a command is to free it.
static ALLOCATIONS: Mutex<BTreeMap<usize, (Allocation, bool)>> = Mutex::new(BTreeMap::new());

pub(crate) fn allocated(allocation: Allocation) {
    let mut all = lock(&ALLOCATIONS);
    // Commands have freed these, unseen so far.
    all.extract_if(allocation.start..allocation.start + allocation.size, |_, _| true).for_each(drop);
    all.insert(allocation.start, (allocation, false));
}

pub(crate) fn freed(start: usize) {
    lock(&ALLOCATIONS).remove(&start);
}

/// Forgets allocations once the command that frees them has ended. Until then launches may use them.
pub(crate) fn freed_by(command: Owned, starts: Vec<usize>) {
    starts.iter().for_each(|&start| _ = lock(&ALLOCATIONS).entry(start).and_modify(|it| it.1 = true));
    deferred::after(command, Duration::ZERO, move |is_complete| {
        for start in starts.into_iter().filter(|_| is_complete) {
            lock(&ALLOCATIONS).extract_if(start..=start, |_, &mut (_, is_to_go)| is_to_go).for_each(drop);
        }
    });
}

/// The allocation that an address lies in, or just past.
pub(crate) fn allocation_at(address: usize) -> Option<Allocation> {
    let before = lock(&ALLOCATIONS).range(..=address).next_back().map(|(_, (allocation, _))| *allocation);
    before.filter(|allocation| address - allocation.start <= allocation.size)
}

pub(crate) fn all_allocations() -> Vec<oclair_guard::Allocation> {
    lock(&ALLOCATIONS).values().map(|(allocation, _)| allocation.for_guard()).collect()
}

/// A buffer of our own.
pub(crate) fn buffer_with(context: Handle, flags: cl_mem_flags, bytes: &[u8]) -> vendor::Result<Owned> {
    let (flags, host) = (flags | CL_MEM_COPY_HOST_PTR, bytes.as_ptr().cast_mut().cast());
    // SAFETY: the context is alive, and the driver only copies the bytes.
    Owned::hidden(context, || unsafe {
        create!(clCreateBuffer(context.raw(), flags, bytes.len(), host), clReleaseMemObject)
    })
}

pub(crate) fn access(flags: cl_mem_flags) -> Access {
    match flags & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY) {
        CL_MEM_READ_ONLY => Access::ReadOnly,
        CL_MEM_WRITE_ONLY => Access::WriteOnly,
        _ => Access::ReadWrite,
    }
}

pub(crate) fn size(memory: Handle) -> usize {
    memory.get(functions().clGetMemObjectInfo, CL_MEM_SIZE)
}

pub(crate) fn flags(memory: Handle) -> cl_mem_flags {
    memory.get(functions().clGetMemObjectInfo, CL_MEM_FLAGS)
}

/// The buffer that a sub-buffer is a part of, and where it starts in that.
pub(crate) fn root(buffer: Handle) -> (Handle, usize) {
    let query = functions().clGetMemObjectInfo;
    buffer
        .related(query, CL_MEM_ASSOCIATED_MEMOBJECT)
        .map_or((buffer, 0), |root| (root, buffer.get(query, CL_MEM_OFFSET)))
}

/// For each buffer that started without contents, the range outside which it still has none. It is kept only if launches
/// are copied for the virtual device.
static WRITTEN: Mutex<FxHashMap<Handle, Option<Range<usize>>>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
static HAS_UNSEEN_WRITES: AtomicBool = AtomicBool::new(false);
/// While a user event is not set, a command that is enqueued after a launch can be ordered before it.
pub(crate) static OPEN_USER_EVENTS: AtomicUsize = AtomicUsize::new(0);

#[inline]
pub(crate) fn tracks_writes() -> bool {
    let settings = Settings::global();
    settings.real.recheck > 0 || settings.capture.folder.is_some()
}

/// From now on every byte counts as written.
pub(crate) fn expect_unseen_writes() {
    HAS_UNSEEN_WRITES.store(true, Ordering::Relaxed);
}

pub(crate) fn created_uninitialised(buffer: Handle) {
    unsafe extern "C" fn forget(buffer: Any, _: Any) {
        // SAFETY: it serves only as a key.
        lock(&WRITTEN).remove(&unsafe { Handle::new(buffer) });
    }
    // SAFETY: the buffer is alive, and the callback needs no data.
    if unsafe { call!(clSetMemObjectDestructorCallback(buffer.raw(), Some(forget), null_mut())) }.is_ok() {
        lock(&WRITTEN).insert(buffer, None);
    }
}

pub(crate) fn write(buffer: Handle, offset: usize, size: usize) {
    if tracks_writes() {
        let (root, start) = root(buffer);
        let (start, end) = (start + offset, start + offset + size);
        lock(&WRITTEN).entry(root).and_modify(|known| {
            *known = Some(known.take().map_or(start..end, |it| it.start.min(start)..it.end.max(end)));
        });
    }
}

pub(crate) fn write_all(buffer: Handle) {
    if tracks_writes() {
        write(buffer, 0, size(buffer));
    }
}

/// The bytes of a buffer that may be initialised.
pub(crate) fn written(root: Handle) -> Range<usize> {
    let is_sure = !HAS_UNSEEN_WRITES.load(Ordering::Relaxed) && OPEN_USER_EVENTS.load(Ordering::Relaxed) == 0;
    let known = lock(&WRITTEN).get(&root).cloned().filter(|_| is_sure);
    known.map_or(0..usize::MAX, Option::unwrap_or_default)
}
