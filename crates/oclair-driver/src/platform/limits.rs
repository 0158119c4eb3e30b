//! Limits that devices report and other modules enforce. Those that an option sets are in the settings.

use opencl_sys::*;

use crate::settings::Settings;

/// A sub-buffer starts at a multiple of this: the size of `long16`.
pub(crate) const BASE_ALIGNMENT: usize = 128;

pub(crate) const MAX_IMAGE_SIDE: usize = 16384;
pub(crate) const MAX_3D_IMAGE_SIDE: usize = 2048;
pub(crate) const MAX_IMAGE_LAYERS: usize = 2048;
pub(crate) const MAX_IMAGE_BUFFER_TEXELS: usize = 1 << 28;

/// The properties that a queue can have.
pub(crate) const QUEUE_PROPERTIES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

/// Work-groups of a multiple of this size fill the engine's vector instructions.
pub(crate) fn preferred_group_multiple() -> usize {
    Settings::global().limits.work_group_size.min(32) as usize
}
