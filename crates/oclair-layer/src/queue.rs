//! What we keep about the client's queues.

use std::sync::{Arc, Mutex};

use opencl_sys::*;

use crate::device;
use crate::fault_buffer::FaultBuffers;
use crate::pinned::SpareBlocks;
use crate::registry::Registry;
use crate::vendor::{Handle, functions};

pub(crate) struct Queue {
    pub handle: Handle,
    pub context: Handle,
    /// Its device, and then those that that is a part of.
    pub devices: Vec<Handle>,
    pub is_in_order: bool,
    /// The client's list of properties, if we have turned profiling on behind its back.
    pub unprofiled: Option<Vec<cl_queue_properties>>,
    /// It is locked while a launch is enqueued, so that no buffer is retired in between.
    pub faults: Mutex<FaultBuffers>,
    /// Those of its snapshots that nobody needed.
    pub spare_blocks: Arc<SpareBlocks>,
}

pub(crate) static QUEUES: Registry<Queue> = Registry::new();

impl Queue {
    /// `None` if the driver does not take it for a queue.
    pub fn ask(handle: Handle) -> Option<Self> {
        let query = functions().clGetCommandQueueInfo;
        let properties: cl_command_queue_properties = handle.get(query, CL_QUEUE_PROPERTIES);
        Some(Self {
            handle,
            context: handle.related(query, CL_QUEUE_CONTEXT)?,
            devices: device::with_parents(handle.related(query, CL_QUEUE_DEVICE)?),
            is_in_order: properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0,
            unprofiled: None,
            faults: Mutex::default(),
            spare_blocks: Arc::default(),
        })
    }

    /// The queue, and whether we will hear of its release. We do not if an unknown extension made it.
    #[inline]
    pub fn find(handle: Handle) -> Option<(Arc<Self>, bool)> {
        QUEUES.get(handle).map(|queue| (queue, true)).or_else(|| Some((Arc::new(Self::ask(handle)?), false)))
    }
}
