//! A transfer while it runs, with what the checkers want to know of it.

use std::ops::Range;

use oclair_report::Finding;
use oclair_sim::{Buffer, BufferAccess, Footprint};
use opencl_sys::*;

use crate::call_site::CallSite;
use crate::happens_before::CommandOrder;
use crate::region::Usage;

/// The call that enqueued a transfer.
#[derive(Clone)]
pub(crate) struct Call {
    pub function: &'static str,
    /// It is noted only if a checker may need it.
    pub site: Option<CallSite>,
}

pub(crate) struct Transfer<'a> {
    pub order: &'a CommandOrder,
    pub call: &'a Call,
    /// Whether the `host` checker keeps it in flight until the host learns of its end.
    pub is_asynchronous: bool,
    /// The checksum that its destination had when it was enqueued, if it has waited since.
    pub reserved: Option<u32>,
    /// The bytes of buffers that it has used, if they are wanted.
    pub footprint: Option<Footprint>,
    pub findings: Vec<Finding>,
}

impl Transfer<'_> {
    pub fn uses(&mut self, buffer: &Buffer, ranges: impl IntoIterator<Item = Range<usize>>, usage: Usage) {
        if let Some(footprint) = &mut self.footprint {
            let writes = usage == Usage::Write;
            footprint.push(BufferAccess::of_transfer(self.call.function, buffer, ranges.into_iter(), writes));
        }
    }

    /// Adds a finding, at the call that enqueued it.
    pub fn report(&mut self, mut finding: Finding) {
        self.call.point_at(&mut finding, "");
        self.findings.push(finding);
    }
}

impl Call {
    /// The call that this thread is in, which enqueues a command of some kind.
    pub fn here(kind: cl_command_type, needs_site: bool) -> Self {
        Self { function: function_name(kind), site: needs_site.then(CallSite::here) }
    }

    /// Adds its place to a finding.
    pub fn point_at(&self, finding: &mut Finding, label: &str) {
        finding.locations.extend(self.site.as_ref().map(|site| site.location(label)));
    }
}

fn function_name(kind: cl_command_type) -> &'static str {
    match kind {
        CL_COMMAND_READ_BUFFER => "clEnqueueReadBuffer",
        CL_COMMAND_WRITE_BUFFER => "clEnqueueWriteBuffer",
        CL_COMMAND_COPY_BUFFER => "clEnqueueCopyBuffer",
        CL_COMMAND_FILL_BUFFER => "clEnqueueFillBuffer",
        CL_COMMAND_READ_BUFFER_RECT => "clEnqueueReadBufferRect",
        CL_COMMAND_WRITE_BUFFER_RECT => "clEnqueueWriteBufferRect",
        CL_COMMAND_COPY_BUFFER_RECT => "clEnqueueCopyBufferRect",
        CL_COMMAND_READ_IMAGE => "clEnqueueReadImage",
        CL_COMMAND_WRITE_IMAGE => "clEnqueueWriteImage",
        CL_COMMAND_COPY_IMAGE => "clEnqueueCopyImage",
        CL_COMMAND_FILL_IMAGE => "clEnqueueFillImage",
        CL_COMMAND_COPY_IMAGE_TO_BUFFER => "clEnqueueCopyImageToBuffer",
        CL_COMMAND_COPY_BUFFER_TO_IMAGE => "clEnqueueCopyBufferToImage",
        CL_COMMAND_MAP_BUFFER => "clEnqueueMapBuffer",
        CL_COMMAND_MAP_IMAGE => "clEnqueueMapImage",
        CL_COMMAND_UNMAP_MEM_OBJECT => "clEnqueueUnmapMemObject",
        CL_COMMAND_SVM_MEMCPY => "clEnqueueSVMMemcpy",
        CL_COMMAND_SVM_MEMFILL => "clEnqueueSVMMemFill",
        CL_COMMAND_SVM_MAP => "clEnqueueSVMMap",
        CL_COMMAND_SVM_UNMAP => "clEnqueueSVMUnmap",
        CL_COMMAND_MEMCPY_INTEL => "clEnqueueMemcpyINTEL",
        CL_COMMAND_MEMFILL_INTEL => "clEnqueueMemFillINTEL",
        CL_COMMAND_ACQUIRE_GL_OBJECTS => "clEnqueueAcquireGLObjects",
        CL_COMMAND_RELEASE_GL_OBJECTS => "clEnqueueReleaseGLObjects",
        cl_d3d11::CL_COMMAND_ACQUIRE_D3D11_OBJECTS_KHR => "clEnqueueAcquireD3D11ObjectsKHR",
        cl_d3d11::CL_COMMAND_RELEASE_D3D11_OBJECTS_KHR => "clEnqueueReleaseD3D11ObjectsKHR",
        _ => "clEnqueue...",
    }
}
