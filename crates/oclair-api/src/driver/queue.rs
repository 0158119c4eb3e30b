//! Queues, events and commands.

use std::sync::Arc;

use opencl_sys::*;

use super::ObjectTypes;
use crate::callback::{Callback, EventFn};
use crate::dispatch::RawHandle;
use crate::error::Result;
use crate::parameters::{Answer, HandleOut, Properties};

/// Command queues.
pub trait QueueApi: ObjectTypes {
    /// `clCreateCommandQueue`.
    fn create_queue(
        context: Arc<Self::Context>,
        device: RawHandle,
        flags: cl_command_queue_properties,
    ) -> Result<Arc<Self::Queue>> {
        Self::unsupported("command queues")
    }

    /// `clCreateCommandQueueWithProperties`.
    fn create_queue_with_properties(
        context: Arc<Self::Context>,
        device: RawHandle,
        properties: Properties<cl_queue_properties>,
    ) -> Result<Arc<Self::Queue>> {
        Self::unsupported("command queues")
    }

    /// `clSetCommandQueueProperty`. It gives the old properties.
    fn set_queue_property(
        queue: Arc<Self::Queue>,
        flags: cl_command_queue_properties,
        enable: bool,
    ) -> Result<cl_command_queue_properties> {
        Self::unsupported("command queues")
    }

    /// `clGetCommandQueueInfo`.
    fn queue_info(queue: Arc<Self::Queue>, name: cl_command_queue_info, answer: Answer) -> Result {
        Self::unsupported("command queues")
    }

    /// `clFlush`.
    fn flush(queue: Arc<Self::Queue>) -> Result {
        Self::unsupported("command queues")
    }

    /// `clFinish`.
    fn finish(queue: Arc<Self::Queue>) -> Result {
        Self::unsupported("command queues")
    }
}

/// Events.
pub trait EventApi: ObjectTypes {
    /// `clCreateUserEvent`.
    fn create_user_event(context: Arc<Self::Context>) -> Result<Arc<Self::Event>> {
        Self::unsupported("events")
    }

    /// `clSetUserEventStatus`.
    fn set_user_event_status(event: Arc<Self::Event>, status: cl_int) -> Result {
        Self::unsupported("events")
    }

    /// `clWaitForEvents`.
    fn wait_for_events(events: &[Arc<Self::Event>]) -> Result {
        Self::unsupported("events")
    }

    /// `clSetEventCallback`.
    fn set_event_callback(event: Arc<Self::Event>, status: cl_int, callback: Callback<EventFn>) -> Result {
        Self::unsupported("events")
    }

    /// `clGetEventInfo`.
    fn event_info(event: Arc<Self::Event>, name: cl_event_info, answer: Answer) -> Result {
        Self::unsupported("events")
    }

    /// `clGetEventProfilingInfo`.
    fn event_profiling_info(event: Arc<Self::Event>, name: cl_profiling_info, answer: Answer) -> Result {
        Self::unsupported("events")
    }
}

/// What all commands share, and the commands that only order others.
pub trait CommandApi: ObjectTypes {
    /// Starts every `clEnqueue...` call. The result goes to the method of that call, which hands the command's
    /// event to the client through `event`.
    fn command(
        queue: Arc<Self::Queue>,
        wait_list: Vec<Arc<Self::Event>>,
        event: HandleOut<Self::Event>,
    ) -> Result<Self::Command> {
        Self::unsupported("commands")
    }

    /// `clEnqueueMarkerWithWaitList`.
    fn enqueue_marker(command: Self::Command) -> Result {
        Self::unsupported("commands")
    }

    /// `clEnqueueBarrierWithWaitList`.
    fn enqueue_barrier(command: Self::Command) -> Result {
        Self::unsupported("commands")
    }
}
