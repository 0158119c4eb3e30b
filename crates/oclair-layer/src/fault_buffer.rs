//! The buffers in which guarded kernels record their faults.
//!
//! Reading one back costs more than a launch and its wait together. So each has a flag in the host's memory wherever the
//! device can write there, and a wait then costs us one load.

use std::collections::BTreeMap;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use oclair_guard::{self as guard, FAULT_BUFFER_BYTES, FAULT_FLAG_BYTES, NdRange};
use oclair_report::{Finding, Kind};
use oclair_sim::Checks;
use opencl_sys::*;
use rustc_hash::FxHashMap;

use crate::argument::Argument;
use crate::device::{self, own_queue};
use crate::pinned::Pinned;
use crate::vendor::{self, Any, CallError, Handle, Owned, call, create, enqueue, forward, functions};
use crate::{deferred, memory};

/// One queue's buffers.
#[derive(Default)]
pub(crate) struct FaultBuffers {
    /// The one that launches get.
    pub current: Option<FaultBuffer>,
    /// Clean ones that nothing uses.
    pub spare: Vec<FaultBuffer>,
    /// Counts the launches.
    pub launches: u64,
    /// Whether a launch with the current one may be running, or may have ended unseen.
    pub is_pending: bool,
}

pub(crate) struct FaultBuffer {
    /// Tells it from every other, as its address would not once it has been freed.
    pub number: u64,
    pub context: Handle,
    device: Handle,
    buffer: Owned,
    /// The buffer's own memory, on a CPU. There no command could read it while a launch is running.
    pages: Option<Box<Pages>>,
    flag: Flag,
    /// By address, each kernel that has had it since it was last known to be clean.
    launched: FxHashMap<usize, Launched>,
    /// What has been reported of it while its launches were running.
    reported: Vec<Finding>,
}

#[repr(align(4096))]
struct Pages([AtomicU32; FAULT_BUFFER_BYTES / 4]);

/// A read of a whole buffer.
pub(crate) struct Reading {
    pub event: Owned,
    /// The driver writes here until the event has ended.
    to: Pinned,
}

impl Reading {
    /// `None` unless it has completed.
    pub fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: the read has completed, and it fills `to`.
        deferred::outcome(*self.event)?.then(|| unsafe { self.to.bytes() })
    }
}

struct Launched {
    code: Arc<guard::Kernel>,
    /// That of its last launch that the host could not prove, or else of its last.
    range: NdRange,
    is_proved: bool,
    program: u64,
}

/// A `uint` that is not zero once there has been a fault.
enum Flag {
    /// In fine-grained shared virtual memory, which must be freed in this context.
    Shared { start: usize, context: Owned },
    /// In NVIDIA's buffer in the host's memory, which stays mapped through a queue of our own.
    Mapped { start: usize, buffer: Owned, queue: Owned },
    /// A copy of the start of the buffer.
    Copied(Box<[u8; FAULT_FLAG_BYTES]>),
}

impl FaultBuffers {
    pub fn take_spare(&mut self, context: Handle, device: Handle) -> vendor::Result<FaultBuffer> {
        self.spare.pop().map_or_else(|| FaultBuffer::new(context, device), Ok)
    }
}

impl FaultBuffer {
    pub fn new(context: Handle, device: Handle) -> vendor::Result<Self> {
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        // SAFETY: zero is an integer.
        let pages = device::is_cpu(device).then(|| unsafe { Box::<Pages>::new_zeroed().assume_init() });
        let buffer = match &pages {
            None => memory::buffer_with(context, CL_MEM_READ_WRITE, &vec![0; FAULT_BUFFER_BYTES])?,
            // SAFETY: the context is alive, and the pages outlive the buffer's last command.
            Some(pages) => Owned::hidden(context, || unsafe {
                let (flags, host) =
                    (CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, pages.0.as_ptr().cast_mut().cast());
                create!(clCreateBuffer(context.raw(), flags, FAULT_BUFFER_BYTES, host), clReleaseMemObject)
            })?,
        };
        let flag = shared(context, device)
            .or_else(|| mapped(context, device))
            .unwrap_or(Flag::Copied(Box::default()));
        let number = NUMBERS.fetch_add(1, Ordering::Relaxed);
        let (launched, reported) = Default::default();
        let made = Self { number, context, device, buffer, pages, flag, launched, reported };
        // SAFETY: the memory is ours, and no launch uses it yet.
        made.signal().inspect(|signal| unsafe { signal.write_volatile(0) });
        Ok(made)
    }

    /// What a kernel gets for its fault buffer and for its signal.
    pub fn arguments(&self) -> [Argument; 2] {
        let object = |buffer: &Owned| Argument::Object(**buffer, guard::Argument::Null);
        let signal = match &self.flag {
            &Flag::Shared { start, .. } => Argument::Pointer { address: start, is_unified: false },
            Flag::Mapped { buffer, .. } => object(buffer),
            Flag::Copied(_) => Argument::Null,
        };
        [object(&self.buffer), signal]
    }

    #[inline]
    pub fn note_launch(&mut self, code: &Arc<guard::Kernel>, range: NdRange, is_proved: bool, program: u64) {
        let launched = self.launched.entry(Arc::as_ptr(code).addr());
        let last = launched.or_insert_with(|| Launched { code: code.clone(), range, is_proved, program });
        if last.is_proved || !is_proved {
            (last.range, last.is_proved) = (range, is_proved);
        }
    }

    /// Call it when its launches have ended without a fault.
    pub fn forget_launches(&mut self) {
        self.launched.clear();
    }

    /// How many kernels it keeps alive.
    pub fn kernels(&self) -> usize {
        self.launched.len()
    }

    fn signal(&self) -> Option<*mut u32> {
        match self.flag {
            Flag::Shared { start, .. } | Flag::Mapped { start, .. } => Some(start as *mut u32),
            Flag::Copied(_) => None,
        }
    }

    /// Whether there has been a fault, if the host can see that without a command. It may miss one of a running launch.
    #[inline]
    pub fn peek(&self) -> Option<bool> {
        // SAFETY: the memory is ours. The device may be writing it, hence the volatile read.
        self.signal().map(|signal| unsafe { signal.read_volatile() } != 0)
    }

    /// Gives an event that ends once [`Self::is_clean`] can be called. `last` follows all launches that have the
    /// buffer, and without it they are all in `queue`, which is in order.
    pub fn after(&mut self, queue: Handle, last: Option<Handle>) -> vendor::Result<Owned> {
        // SAFETY: the queue is alive. The flag is on the heap, and the buffer is kept until the event has ended.
        unsafe {
            match (&mut self.flag, last) {
                (Flag::Copied(flag), _) => {
                    let (buffer, flag) = (&self.buffer, flag.as_mut_ptr().cast());
                    enqueue!(
                        clEnqueueReadBuffer(queue, buffer.raw(), CL_FALSE, 0, FAULT_FLAG_BYTES, flag),
                        last.as_slice()
                    )
                }
                (_, Some(last)) => Owned::retain_event(last),
                (_, None) => marker(queue),
            }
        }
    }

    /// Whether its launches, which have ended, had no fault.
    pub fn is_clean(&self) -> bool {
        match &self.flag {
            Flag::Copied(flag) => **flag == [0; FAULT_FLAG_BYTES],
            _ => self.peek() == Some(false),
        }
    }

    /// Its bytes now, if the host can see them without a command.
    pub fn glimpse(&self) -> Option<Vec<u8>> {
        let words = self.pages.as_ref()?.0.iter();
        Some(words.flat_map(|word| word.load(Ordering::Relaxed).to_ne_bytes()).collect())
    }

    /// Through a queue of our own, since the client's may be busy or gone. It does not block, since this may be a
    /// callback on the thread that would carry the command out.
    pub fn start_reading(&self) -> vendor::Result<Reading> {
        let (buffer, to) = (self.buffer.raw(), Pinned::new(self.context, self.device, FAULT_BUFFER_BYTES)?);
        // SAFETY: both have that size, the queue is in order, and the caller keeps `to` until the event has ended.
        unsafe {
            let event = enqueue!(
                clEnqueueReadBuffer(to.queue, buffer, CL_FALSE, 0, FAULT_BUFFER_BYTES, to.address()),
                &[]
            )?;
            _ = call!(clFlush(to.queue.raw()));
            Ok(Reading { event, to })
        }
    }

    /// The findings in a copy of its bytes.
    pub fn decode(&self, bytes: &[u8], checks: Checks) -> Vec<Finding> {
        let mut programs = BTreeMap::<_, Vec<_>>::new();
        self.launched
            .values()
            .for_each(|it| programs.entry(it.program).or_default().push((&*it.code, it.range)));
        let of_program = |(program, kernels)| {
            guard::decode(bytes, kernels).into_iter().map(move |it| Finding { program: Some(program), ..it })
        };
        let is_wanted =
            |finding: &Finding| checks.memory || matches!(finding.kind, Kind::Nan | Kind::Unchecked);
        programs.into_iter().flat_map(of_program).filter(is_wanted).collect()
    }

    /// What its findings add to those that this was given before.
    pub fn news(&mut self, findings: &[Finding]) -> Vec<Finding> {
        let place = |it: &Finding| {
            (
                it.kind,
                it.program,
                it.kernel.clone(),
                it.locations.first().map(|at| (at.file.clone(), at.line, at.column)),
            )
        };
        let added = |finding: &Finding| {
            let before =
                self.reported.iter().filter(|known| place(known) == place(finding)).map(|it| it.count);
            let count = finding.count.saturating_sub(before.sum());
            (count > 0).then(|| Finding { count, ..finding.clone() })
        };
        let news = Vec::from_iter(findings.iter().filter_map(added));
        self.reported.extend(news.iter().cloned());
        news
    }
}

impl Drop for Flag {
    fn drop(&mut self) {
        // SAFETY: the memory is ours, and no launch uses it.
        unsafe {
            match self {
                Self::Shared { start, context } => forward!(clSVMFree(context.raw(), *start as Any)),
                Self::Mapped { start, buffer, queue } => {
                    _ = enqueue!(clEnqueueUnmapMemObject(queue, buffer.raw(), *start as Any), &[])
                }
                Self::Copied(_) => {}
            }
        }
    }
}

/// An event that follows every command in the queue so far.
pub(crate) fn marker(queue: Handle) -> vendor::Result<Owned> {
    // SAFETY: the queue is alive.
    unsafe { enqueue!(clEnqueueMarkerWithWaitList(queue), &[]) }
}

fn shared(context: Handle, device: Handle) -> Option<Flag> {
    let capabilities: cl_bitfield = device.get(functions().clGetDeviceInfo, CL_DEVICE_SVM_CAPABILITIES);
    (capabilities & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0).then_some(())?;
    let atomics = if capabilities & CL_DEVICE_SVM_ATOMICS == 0 { 0 } else { CL_MEM_SVM_ATOMICS };
    let mut start = 0;
    // SAFETY: the context is alive.
    let context = Owned::hidden(context, || unsafe {
        let flags = CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER | atomics;
        start = forward!(clSVMAlloc(context.raw(), flags, size_of::<u32>(), 0)) as usize;
        (start != 0)
            .then_some(())
            .ok_or(CallError { function: "clSVMAlloc", status: CL_OUT_OF_RESOURCES })?;
        call!(clRetainContext(context.raw()))
            .map(|()| Owned::new(context.raw(), functions().clReleaseContext))
    });
    Some(Flag::Shared { context: context.ok()?, start })
}

/// By `cl_nv_create_buffer`.
fn mapped(context: Handle, device: Handle) -> Option<Flag> {
    type Create = unsafe extern "C" fn(Any, cl_mem_flags, cl_bitfield, usize, Any, *mut cl_int) -> Any;
    const LOCATION_HOST_AND_PINNED: cl_bitfield = 3;
    // SAFETY: the extension gives the function this type. The map blocks, on a queue that has nothing else.
    unsafe {
        let create = vendor::extension!(clCreateBufferNV: Create)?;
        let buffer = Owned::hidden(context, || {
            let (size, mut status) = (size_of::<u32>(), CL_SUCCESS);
            let raw = create(
                context.raw(),
                CL_MEM_READ_WRITE,
                LOCATION_HOST_AND_PINNED,
                size,
                null_mut(),
                &mut status,
            );
            vendor::check("clCreateBufferNV", status)
                .map(|()| Owned::new(raw, functions().clReleaseMemObject))
        });
        let (buffer, queue, flags) =
            (buffer.ok()?, own_queue(context, device).ok()?, CL_MAP_READ | CL_MAP_WRITE);
        let start = forward!(clEnqueueMapBuffer(
            queue.raw(),
            buffer.raw(),
            CL_TRUE,
            flags,
            0,
            size_of::<u32>(),
            0,
            null(),
            null_mut(),
            null_mut()
        ));
        (!start.is_null()).then(|| Flag::Mapped { start: start as usize, buffer, queue })
    }
}
