//! Setting a kernel's arguments and enqueueing it. This is the hot path: it allocates nothing.

use std::ffi::c_void;
use std::ptr::null;
use std::sync::Arc;

use opencl_sys::{CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE};

use smallvec::SmallVec;

use super::arg::Value;
use super::arg::sealed::Binding;
use super::{Arg, Kernel, KernelInfo, Launch};
use crate::plural::counted;
use crate::queue::{Command, EnqueueArgs, Usage};
use crate::sys::{RawHandle, call, enqueue, lock};
use crate::{Error, Queue, Result};

/// The work-group that [`Launch::rounded_up`] chooses in 1, 2 and 3 dimensions: whole wavefronts everywhere.
const DEFAULT_GROUPS: [[usize; 3]; 3] = [[256, 1, 1], [16, 16, 1], [8, 8, 4]];

/// The sizes that a launch comes to.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub global: [usize; 3],
    pub local: Option<[usize; 3]>,
}

impl Sizes {
    /// # Safety
    /// Each argument of the kernel has been set to something alive, and the kernel keeps to them.
    #[inline]
    pub unsafe fn enqueue(&self, at: EnqueueArgs, kernel: RawHandle, launch: &Launch) -> Result<()> {
        if self.global.contains(&0) {
            return at.enqueue_marker();
        }
        let pointer = |sizes: &Option<[usize; 3]>| sizes.as_ref().map_or(null(), |sizes| sizes.as_ptr());
        let (offset, local) = (pointer(&launch.offset), pointer(&self.local));
        // SAFETY: the caller guarantees this.
        unsafe {
            enqueue!(
                at,
                clEnqueueNDRangeKernel(kernel, launch.dimensions as u32, offset, self.global.as_ptr(), local)
            )
        }
    }
}

impl Kernel {
    /// Launches with arguments that are known to fit.
    pub(crate) fn enqueue(&self, launch: &Launch, args: &[Arg]) -> Result<()> {
        let (queue, sizes) = (self.queue_for(launch)?, self.sizes(launch)?);
        self.check_ids(sizes.global, launch.offset)?;
        let explain = |error| self.explain_sizes(&sizes.global[..launch.dimensions], sizes.local, error);
        let mut command = Command::new(queue);
        command.after(launch.after)?;
        let _exclusive = lock(&self.0.arguments);
        #[cfg(feature = "guard")]
        if let Some(guarded) = &self.0.guarded {
            return self.enqueue_guarded(guarded, (queue, command), (launch, sizes), args).map_err(explain);
        }
        self.set_arguments(self.as_raw(), args, &mut command)?;
        if let Some(extension) = &queue.context().extension {
            let is_shared =
                |&index: &u32| matches!(args[index as usize].0, Value::Memory { writes: false, .. });
            let shared: SmallVec<[u32; 16]> = (0..args.len() as u32).filter(is_shared).collect();
            extension.describe_launch(&self.0.handle, &shared)?;
        }
        // SAFETY: every argument has just been set. What the kernel does with them is the promise of whoever accepted
        // its source.
        command.submit(|at| unsafe { sizes.enqueue(at, self.as_raw(), launch) }).map_err(explain)
    }

    /// `kernel` is one of its handles. The caller holds the lock.
    #[inline(always)]
    pub(super) fn set_arguments<'a>(
        &self,
        kernel: RawHandle,
        args: &'a [Arg],
        command: &mut Command<'a>,
    ) -> Result<()> {
        let mut local_memory = self.info().local_memory;
        for (index, arg) in args.iter().enumerate() {
            self.set(kernel, index as u32, arg, command, &mut local_memory)
                .map_err(|error| self.explain(index, error))?;
        }
        self.check_local_memory(local_memory)
    }

    #[inline]
    fn queue_for<'a>(&'a self, launch: &Launch<'a>) -> Result<&'a Queue> {
        let own = self.0.program.queue();
        match launch.queue {
            Some(queue) if !Arc::ptr_eq(queue.context(), own.context()) => Err(Error::foreign("queue")),
            Some(queue) if !std::ptr::eq(queue.info(), own.info()) => {
                Err(self.launch_error(format!("it was not built for {}", queue.info().name)))
            }
            queue => Ok(queue.unwrap_or(own)),
        }
    }

    #[inline]
    fn sizes(&self, launch: &Launch) -> Result<Sizes> {
        let local = launch.local.or(self.info().required_local_size);
        if local.is_some_and(|local| local.contains(&0)) {
            return Err(self.launch_error("its local size is 0".into()));
        }
        if !launch.rounds_up {
            return Ok(Sizes { global: launch.global, local });
        }
        let local = local.unwrap_or_else(|| self.default_group(launch.dimensions));
        let mut global = launch.global;
        for (global, local) in global.iter_mut().zip(local) {
            let too_large = || self.launch_error("its global size is too large to round up".into());
            *global = global.checked_next_multiple_of(local).ok_or_else(too_large)?;
        }
        Ok(Sizes { global, local: Some(local) })
    }

    /// Not every driver refuses ids that overflow.
    #[inline]
    fn check_ids(&self, global: [usize; 3], offset: Option<[usize; 3]>) -> Result<()> {
        let ends_fit =
            |offset: [usize; 3]| (0..3).all(|axis| global[axis].checked_add(offset[axis]).is_some());
        if global.into_iter().try_fold(1, usize::checked_mul).is_some() && offset.is_none_or(ends_fit) {
            return Ok(());
        }
        Err(self.launch_error("the ids of its work-items do not fit in a `size_t`".into()))
    }

    fn default_group(&self, dimensions: usize) -> [usize; 3] {
        let (mut room, limits) =
            (self.info().max_group_size.max(1), self.0.program.queue().info().max_local_size);
        std::array::from_fn(|axis| {
            let size = DEFAULT_GROUPS[dimensions - 1][axis].min(limits[axis]).min(room).max(1);
            room /= size;
            size
        })
    }

    #[inline(always)]
    fn set<'a>(
        &self,
        kernel: RawHandle,
        index: u32,
        arg: &'a Arg,
        command: &mut Command<'a>,
        local_memory: &mut u64,
    ) -> Result<()> {
        let queue = self.0.program.queue();
        // SAFETY: the caller holds the lock, and `value` is null or has `size` bytes, which the driver copies.
        let set = |size, value: *const c_void| unsafe {
            call!(queue.api(), clSetKernelArg(kernel, index, size, value))
        };
        let set_handle = |handle: RawHandle| set(size_of::<RawHandle>(), (&raw const handle).cast());
        match &arg.0 {
            Value::Borrowed(bytes) => set(bytes.len(), bytes.as_ptr().cast()),
            Value::Bytes(bytes, _) => set(bytes.len(), bytes.as_ptr().cast()),
            Value::Local(bytes, _) => {
                *local_memory = local_memory.saturating_add(*bytes as u64);
                self.check_local_memory(*local_memory)?;
                // OpenCL has no empty allocations.
                set((*bytes).max(1), null())
            }
            Value::Sampler(sampler) if !Arc::ptr_eq(&sampler.context, queue.context()) => {
                Err(Error::foreign("sampler"))
            }
            Value::Sampler(sampler) => set_handle(sampler.as_raw()),
            Value::Memory { memory, writes, .. } => {
                let how = if *writes { Usage::Write } else { Usage::Read };
                let binding = memory.bind(*writes)?;
                if let Binding::Object(_, tracker) | Binding::Svm(_, tracker) = binding {
                    command.uses(tracker, how)?;
                    if *writes && self.0.has_findings {
                        tracker.note_launch();
                    }
                }
                match binding {
                    Binding::Object(handle, _) => set_handle(handle),
                    // SAFETY: the caller holds the lock, and the pointer is of this context's.
                    Binding::Svm(pointer, _) => unsafe {
                        call!(queue.api(), clSetKernelArgSVMPointer(kernel, index, pointer))
                    },
                    Binding::Null => set_handle(std::ptr::null_mut()),
                }
            }
        }
    }

    /// Some drivers abort the process instead of refusing this.
    #[inline]
    fn check_local_memory(&self, bytes: u64) -> Result<()> {
        let limit = self.0.program.queue().info().local_memory;
        if bytes <= limit {
            return Ok(());
        }
        Err(self.launch_error(format!(
            "it needs {} of local memory, and the limit is {limit}",
            counted(bytes, "byte")
        )))
    }

    #[cold]
    fn explain(&self, index: usize, error: Error) -> Error {
        match error {
            Error::Invalid { .. } | Error::Call { call: "clSetKernelArg", .. } => {
                self.bad_argument(index, format!("cannot be set: {error}"))
            }
            other => other,
        }
    }

    #[cold]
    fn explain_sizes(&self, global: &[usize], local: Option<[usize; 3]>, error: Error) -> Error {
        let is_about_sizes =
            error.is_status(CL_INVALID_WORK_GROUP_SIZE) || error.is_status(CL_INVALID_WORK_ITEM_SIZE);
        let Some(whole) = local.filter(|_| is_about_sizes) else { return error };
        let (local, KernelInfo { max_group_size, required_local_size, .. }) =
            (&whole[..global.len()], self.info());
        self.launch_error(match required_local_size {
            Some(required) if *required != whole || whole[global.len()..].iter().any(|&size| size > 1) => {
                format!("it requires the local size {required:?}, not {local:?}")
            }
            _ if global.iter().zip(local).any(|(global, local)| global % local != 0) => format!(
                "the local size {local:?} does not divide the global size {global:?}; if the kernel guards its \
                 accesses, use `Launch::rounded_up`"
            ),
            _ => format!(
                "the local size {local:?} is too large; the limits are {} in all and {:?} along each dimension",
counted(*max_group_size, "work-item"),
                self.0.program.queue().info().max_local_size
            ),
        })
    }
}
