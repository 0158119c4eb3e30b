//! The buffers in which guarded kernels record their faults.
//!
//! Reading one back costs more than a launch and its wait together. So each has a flag in the host's memory wherever the
//! device can write there, and a wait then costs us one load.

use std::collections::BTreeMap;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use oclair_guard::{self as guard, FAULT_BUFFER_BYTES, FAULT_FLAG_BYTES, NdRange};
use oclair_report::{Finding, Kind};
use oclair_sim::Checks;
use opencl_sys::*;
use rustc_hash::FxHashMap;

use crate::argument::Argument;
use crate::memory;
use crate::vendor::{self, Any, CallError, Handle, Owned, call, create, enqueue, forward, functions};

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
    flag: Flag,
    /// By address, each kernel that has had it since it was last known to be clean.
    launched: FxHashMap<usize, Launched>,
}

struct Launched {
    code: Arc<guard::Kernel>,
    range: NdRange,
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
        let buffer = memory::buffer_with(context, CL_MEM_READ_WRITE, &vec![0; FAULT_BUFFER_BYTES])?;
        let flag = shared(context, device)
            .or_else(|| mapped(context, device))
            .unwrap_or(Flag::Copied(Box::default()));
        let number = NUMBERS.fetch_add(1, Ordering::Relaxed);
        let mut made = Self { number, context, device, buffer, flag, launched: FxHashMap::default() };
        made.clear_flag();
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
    pub fn note_launch(&mut self, code: &Arc<guard::Kernel>, range: NdRange, program: u64) {
        let launched = self.launched.entry(Arc::as_ptr(code).addr());
        launched.or_insert_with(|| Launched { code: code.clone(), range, program }).range = range;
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

    /// Gives an event that ends once [`Self::take_findings`] can be called. `last` follows all launches that have the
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

    /// The findings of its launches, which have ended. It is clean afterwards.
    pub fn take_findings(&mut self, checks: Checks) -> vendor::Result<Vec<Finding>> {
        let launched = std::mem::take(&mut self.launched);
        if !matches!(&self.flag, Flag::Copied(flag) if **flag != [0; FAULT_FLAG_BYTES])
            && self.peek() != Some(true)
        {
            return Ok(Vec::new());
        }
        let bytes = self.read_and_clear()?;
        self.clear_flag();
        let mut programs = BTreeMap::<_, Vec<_>>::new();
        launched.values().for_each(|it| programs.entry(it.program).or_default().push((&*it.code, it.range)));
        let of_program = |(program, kernels)| {
            guard::decode(&bytes, kernels).into_iter().map(move |it| Finding { program: Some(program), ..it })
        };
        let is_wanted =
            |finding: &Finding| checks.memory || matches!(finding.kind, Kind::Nan | Kind::Unchecked);
        Ok(programs.into_iter().flat_map(of_program).filter(is_wanted).collect())
    }

    fn clear_flag(&mut self) {
        // SAFETY: the memory is ours, and no launch uses it.
        self.signal().inspect(|signal| unsafe { signal.write_volatile(0) });
    }

    /// Through a queue of our own, since the client's may be busy or gone.
    fn read_and_clear(&self) -> vendor::Result<Vec<u8>> {
        let (queue, size) = (own_queue(self.context, self.device)?, FAULT_BUFFER_BYTES);
        let (mut bytes, zeros) = (vec![0u8; size], vec![0u8; size]);
        // SAFETY: the calls block, and the buffer and both vectors have that size.
        unsafe {
            let (queue, buffer) = (queue.raw(), self.buffer.raw());
            call!(clEnqueueReadBuffer(
                queue,
                buffer,
                CL_TRUE,
                0,
                size,
                bytes.as_mut_ptr().cast(),
                0,
                null(),
                null_mut()
            ))?;
            call!(clEnqueueWriteBuffer(
                queue,
                buffer,
                CL_TRUE,
                0,
                size,
                zeros.as_ptr().cast(),
                0,
                null(),
                null_mut()
            ))?;
            call!(clFinish(queue))?;
        }
        Ok(bytes)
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

pub(crate) fn own_queue(context: Handle, device: Handle) -> vendor::Result<Owned> {
    // SAFETY: both objects are alive.
    Owned::hidden(context, || unsafe {
        create!(clCreateCommandQueue(context.raw(), device.raw(), 0), clReleaseCommandQueue)
    })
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
