//! Command queues.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use oclair_api::handle::{Handle, Kind, Object};
use oclair_api::{Answer, Error, Properties, QueueApi, RawHandle, Result, catch_panic, ensure, error};
use opencl_sys::*;

use crate::VirtualDriver;
use crate::context::{self, Context};
use crate::platform::Device;
use crate::schedule::CommandQueue;

pub(crate) struct Queue {
    handle: Handle,
    pub context: Arc<Context>,
    pub device: &'static Device,
    /// Its number in the context's scheduler.
    id: u64,
    flags: AtomicU64,
    properties: Properties<cl_queue_properties>,
}

impl Object for Queue {
    fn kind() -> Kind {
        Kind::Queue
    }

    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn context(self: Arc<Self>) -> Arc<dyn Object> {
        self.context.clone()
    }

    fn released(&self) {
        self.context.scheduler.release_held();
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.context.scheduler.close_queue(self.id);
        self.context.report_deferred();
    }
}

impl Queue {
    fn new(
        context: Arc<Context>,
        device: RawHandle,
        flags: cl_command_queue_properties,
        properties: Properties<cl_queue_properties>,
    ) -> Result<Arc<Self>> {
        let device = context.device(device)?;
        check_flags(&context, flags)?;
        let id = context.scheduler.open_queue();
        Ok(Arc::new(Self { handle: Handle::new(), context, device, id, flags: flags.into(), properties }))
    }

    fn flags(&self) -> cl_command_queue_properties {
        self.flags.load(Ordering::Relaxed)
    }

    pub fn is_in_order(&self) -> bool {
        self.flags() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }
}

impl CommandQueue for Queue {
    fn id(&self) -> u64 {
        self.id
    }

    fn is_profiling(&self) -> bool {
        self.flags() & CL_QUEUE_PROFILING_ENABLE != 0
    }

    fn report_late_failure(&self, error: &Error) {
        let _ = catch_panic(|| {
            context::report_failure(Some(&self.context), &format!("a command ended with {error}"), error);
            Ok(())
        });
    }
}

fn check_flags(context: &Context, flags: cl_command_queue_properties) -> Result {
    ensure!(
        flags & !(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE) == 0,
        CL_INVALID_VALUE,
        "{flags:#x} are not properties of a host queue"
    );
    let missing = flags & !context.description().limits.queue_properties;
    ensure!(missing == 0, CL_INVALID_QUEUE_PROPERTIES, "the device lacks the queue properties {missing:#x}");
    Ok(())
}

impl QueueApi for VirtualDriver {
    fn create_queue(
        context: Arc<Context>,
        device: RawHandle,
        flags: cl_command_queue_properties,
    ) -> Result<Arc<Queue>> {
        Queue::new(context, device, flags, Properties::default())
    }

    fn create_queue_with_properties(
        context: Arc<Context>,
        device: RawHandle,
        properties: Properties<cl_queue_properties>,
    ) -> Result<Arc<Queue>> {
        const ON_DEVICE: u64 = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        ensure!(!properties.repeats_a_name(), CL_INVALID_VALUE, "a property is given twice");
        let named = |wanted| properties.pairs().find(|&(name, _)| name == u64::from(wanted));
        let flags = named(CL_QUEUE_PROPERTIES).map_or(0, |(_, flags)| flags);
        ensure!(
            flags & ON_DEVICE != ON_DEVICE,
            CL_INVALID_QUEUE_PROPERTIES,
            "the device has no on-device queues"
        );
        if let Some((name, _)) = properties.pairs().find(|&(name, _)| name != u64::from(CL_QUEUE_PROPERTIES))
        {
            return Err(error!(CL_INVALID_VALUE, "{name:#x} is not a property of a host queue"));
        }
        Queue::new(context, device, flags, properties)
    }

    fn set_queue_property(
        queue: Arc<Queue>,
        flags: cl_command_queue_properties,
        enable: bool,
    ) -> Result<cl_command_queue_properties> {
        check_flags(&queue.context, flags)?;
        let before = queue.flags();
        let after = if enable { before | flags } else { before & !flags };
        if (before ^ after) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            queue.context.finish(queue.id)?;
        }
        queue.flags.store(after, Ordering::Relaxed);
        Ok(before)
    }

    fn queue_info(queue: Arc<Queue>, name: cl_command_queue_info, answer: Answer) -> Result {
        match name {
            CL_QUEUE_CONTEXT => answer.handle(queue.context.handle().raw()),
            CL_QUEUE_DEVICE => answer.handle(queue.device.raw()),
            CL_QUEUE_REFERENCE_COUNT => answer.uint(queue.handle.references()),
            CL_QUEUE_PROPERTIES => answer.ulong(queue.flags()),
            CL_QUEUE_PROPERTIES_ARRAY => answer.list(queue.properties.as_given()),
            CL_QUEUE_DEVICE_DEFAULT => answer.null(),
            CL_QUEUE_SIZE => Err(error!(CL_INVALID_COMMAND_QUEUE, "only an on-device queue has a size")),
            _ => answer.unknown(name),
        }
    }

    fn flush(queue: Arc<Queue>) -> Result {
        queue.context.flush(queue.id);
        Ok(())
    }

    fn finish(queue: Arc<Queue>) -> Result {
        queue.context.finish(queue.id)
    }
}
