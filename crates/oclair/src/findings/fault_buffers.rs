//! The buffers in which guarded kernels record their faults.
//!
//! A buffer may only be read when all its launches are complete, and reading must not wait for other commands. So
//! the launches of a thread on a queue are grouped into batches. A batch ends wherever the host may come to wait, and
//! is read through a queue of its own after the first wait that finds it complete.

use std::collections::BTreeSet;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use oclair_guard::{FAULT_BUFFER_BYTES, FAULT_FLAG_BYTES, NdRange};
use oclair_report::{Colors, json_lines};
use opencl_sys::*;

use super::{Finding, ThreadTag, thread_name};
use crate::context::Context;
use crate::queue::{EnqueueArgs, is_over};
use crate::sys::{Handle, RawHandle, call, create, lock, retain};
use crate::{DeviceInfo, Queue, Result};

/// With more batches of one thread on one queue, a launch reads the oldest if that is complete, and reuses its buffer.
const MAX_BATCHES: usize = 32;

/// Those of a context. They hold raw handles, since anything else would keep the context alive.
#[derive(Default)]
pub(crate) struct FaultBuffers {
    /// Counts the points at which batches end.
    epoch: AtomicU64,
    is_used: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    batches: Vec<Batch>,
    /// Those of the batches that have been read.
    findings: Vec<(ThreadTag, Finding)>,
    /// Buffers of zeros.
    spare: Vec<Handle>,
    /// A queue for each device, which only reads fault buffers.
    readers: Vec<(&'static DeviceInfo, Handle)>,
}

struct Batch {
    thread: ThreadTag,
    thread_name: Option<String>,
    /// Retained, so that no other queue gets its address.
    queue: Handle,
    device: &'static DeviceInfo,
    epoch: u64,
    buffer: Handle,
    /// It is complete when these are.
    events: Vec<Handle>,
    kernels: Vec<Launched>,
}

struct Launched {
    kernel: Arc<oclair_guard::Kernel>,
    range: NdRange,
    /// The positions of the arguments that were read-only because they were `&`.
    shared: BTreeSet<usize>,
}

impl FaultBuffers {
    /// Has later launches start new batches. Call it before anything that the host can wait for is enqueued.
    pub fn end_batches(&self) {
        self.epoch.fetch_add(1, Ordering::Relaxed);
    }

    pub fn is_used(&self) -> bool {
        self.is_used.load(Ordering::Relaxed)
    }

    /// Has `enqueue` launch a kernel with a fault buffer, which is its last argument.
    pub fn launch(
        &self,
        (queue, at): (&Queue, EnqueueArgs),
        (kernel, range): (&Arc<oclair_guard::Kernel>, NdRange),
        shared: impl Iterator<Item = usize>,
        enqueue: impl FnOnce(EnqueueArgs, RawHandle) -> Result<()>,
    ) -> Result<()> {
        self.is_used.store(true, Ordering::Relaxed);
        let state = &mut *lock(&self.state);
        let (batch, mut event) = (state.batch(queue, self.epoch.load(Ordering::Relaxed))?, null_mut());
        enqueue(EnqueueArgs { event: &mut event, ..at }, batch.buffer.raw())?;
        if queue.is_in_order() {
            batch.events.clear();
        } else if batch.events.len() == batch.events.capacity() {
            batch.events.retain(|event| !is_over(at.api, event));
        }
        // SAFETY: a command that was enqueued gives us a reference to its event.
        batch.events.push(unsafe { Handle::new(event, at.api.clReleaseEvent) });
        let launched = match batch.kernels.iter().position(|known| Arc::ptr_eq(&known.kernel, kernel)) {
            Some(known) => &mut batch.kernels[known],
            None => {
                batch.kernels.push_mut(Launched { kernel: kernel.clone(), range, shared: BTreeSet::new() })
            }
        };
        launched.range = range;
        launched.shared.extend(shared);
        if !at.event.is_null() {
            // SAFETY: the event is alive, and the caller has a place for a reference of its own.
            unsafe { call!(at.api, clRetainEvent(event)).map(|()| at.event.write(event)) }?;
        }
        Ok(())
    }

    /// The findings of the batches that are complete.
    pub fn collect(&self, context: &Context) -> Vec<(ThreadTag, Finding)> {
        let state = &mut *lock(&self.state);
        for batch in Vec::from_iter(state.batches.extract_if(.., |batch| batch.is_complete(context))) {
            state.retire(context, batch);
        }
        std::mem::take(&mut state.findings)
    }
}

impl State {
    /// Reads a batch that is complete.
    fn retire(&mut self, context: &Context, batch: Batch) {
        match self.read_faults(context, &batch) {
            Ok(Some(bytes)) => self.findings.extend(batch.decode(&bytes)),
            Ok(None) if self.spare.len() < MAX_BATCHES => self.spare.push(batch.buffer),
            outcome => context.defer(outcome.map(drop)),
        }
    }

    /// The batch for this thread's next launch on a queue.
    fn batch(&mut self, queue: &Queue, epoch: u64) -> Result<&mut Batch> {
        let (thread, api, raw) = (ThreadTag::current(), queue.api(), queue.as_raw());
        let is_own = |batch: &Batch| batch.thread == thread && batch.queue.raw() == raw;
        if let Some(last) =
            self.batches.iter().rposition(is_own).filter(|&last| self.batches[last].epoch == epoch)
        {
            return Ok(&mut self.batches[last]);
        }
        if self.batches.iter().filter(|batch| is_own(batch)).nth(MAX_BATCHES).is_some()
            && let Some(oldest) = self.batches.iter().position(is_own)
            && self.batches[oldest].is_complete(queue.context())
        {
            let oldest = self.batches.remove(oldest);
            self.retire(queue.context(), oldest);
        }
        let buffer =
            self.spare.pop().map_or_else(|| queue.context().raw_buffer(&vec![0; FAULT_BUFFER_BYTES]), Ok)?;
        Ok(self.batches.push_mut(Batch {
            thread,
            thread_name: thread_name(),
            // SAFETY: the queue is alive.
            queue: unsafe { retain!(api, clRetainCommandQueue(raw), clReleaseCommandQueue) }?,
            device: queue.info(),
            epoch,
            buffer,
            events: Vec::new(),
            kernels: Vec::new(),
        }))
    }

    /// The bytes of a batch's buffer, if it has a fault.
    fn read_faults(&mut self, context: &Context, batch: &Batch) -> Result<Option<Vec<u8>>> {
        let (api, reader) = (context.api(), self.reader(context, batch.device)?);
        let read = |len: usize| {
            let mut bytes = vec![0u8; len];
            let (buffer, start) = (batch.buffer.raw(), bytes.as_mut_ptr().cast());
            // SAFETY: the buffer has at least that many bytes, and the read blocks.
            unsafe {
                call!(api, clEnqueueReadBuffer(reader, buffer, CL_TRUE, 0, len, start, 0, null(), null_mut()))
            }
            .map(|()| bytes)
        };
        read(FAULT_FLAG_BYTES)?.iter().any(|&byte| byte != 0).then(|| read(FAULT_BUFFER_BYTES)).transpose()
    }

    fn reader(&mut self, context: &Context, device: &'static DeviceInfo) -> Result<RawHandle> {
        if let Some((_, known)) = self.readers.iter().find(|(known, _)| std::ptr::eq(*known, device)) {
            return Ok(known.raw());
        }
        // SAFETY: the context is alive, and the device is one of its own.
        let queue = unsafe {
            create!(
                context.api(),
                clCreateCommandQueue(context.handle.raw(), device.as_raw(), 0),
                clReleaseCommandQueue
            )
        }?;
        Ok(self.readers.push_mut((device, queue)).1.raw())
    }
}

impl Batch {
    fn is_complete(&self, context: &Context) -> bool {
        self.events.iter().all(|event| is_over(context.api(), event))
    }

    fn decode(&self, bytes: &[u8]) -> impl Iterator<Item = (ThreadTag, Finding)> {
        let findings = oclair_guard::decode(bytes, self.kernels.iter().map(|it| (&*it.kernel, it.range)));
        findings.into_iter().map(|mut finding| {
            finding.threads.extend(self.thread_name.clone());
            for Launched { kernel, shared, .. } in &self.kernels {
                if kernel.declaration().name == finding.kernel {
                    shared.iter().for_each(|&at| {
                        finding.blame_shared_reference(&kernel.declaration().parameters[at].name)
                    });
                }
            }
            let json = json_lines::render_with_tag(&finding, Some(self.thread.0));
            Finding::parse(json.as_bytes(), finding.render(Colors::Off))
        })
    }
}

impl Context {
    /// A buffer of the library's own, with a copy of some bytes. There is at least one.
    pub(crate) fn raw_buffer(&self, bytes: &[u8]) -> Result<Handle> {
        let (flags, start) = (CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes.as_ptr().cast_mut().cast());
        // SAFETY: the driver only reads the bytes, and only during the call.
        unsafe {
            create!(
                self.api(),
                clCreateBuffer(self.handle.raw(), flags, bytes.len(), start),
                clReleaseMemObject
            )
        }
    }
}
