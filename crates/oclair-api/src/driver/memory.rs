//! Buffers, images, samplers and shared virtual memory.

use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::*;

use super::ObjectTypes;
use crate::callback::{Callback, ObjectFn, SvmFreeFn};
use crate::dispatch::RawHandle;
use crate::error::Result;
use crate::parameters::{Answer, HostMemory, Out, Properties, Rectangle};

/// Buffers, and what all memory objects share. In a pair, the source of a copy comes first, and so does the
/// buffer's side of a transfer with the host.
pub trait BufferApi: ObjectTypes {
    /// `clCreateBufferWithProperties`.
    fn create_buffer(
        context: Arc<Self::Context>,
        properties: Properties<cl_mem_properties>,
        flags: cl_mem_flags,
        size: usize,
        host: Option<HostMemory>,
    ) -> Result<Arc<Self::Memory>> {
        Self::unsupported("buffers")
    }

    /// `clCreateSubBuffer`.
    fn create_sub_buffer(
        parent: Arc<Self::Memory>,
        flags: cl_mem_flags,
        kind: cl_buffer_create_type,
        region: Option<&cl_buffer_region>,
    ) -> Result<Arc<Self::Memory>> {
        Self::unsupported("buffers")
    }

    /// `clGetMemObjectInfo`.
    fn memory_info(memory: Arc<Self::Memory>, name: cl_mem_info, answer: Answer) -> Result {
        Self::unsupported("buffers")
    }

    /// `clSetMemObjectDestructorCallback`.
    fn set_memory_destructor(memory: Arc<Self::Memory>, callback: Callback<ObjectFn>) -> Result {
        Self::unsupported("destructor callbacks")
    }

    /// `clEnqueueReadBuffer`.
    fn read_buffer(
        command: Self::Command,
        buffer: Arc<Self::Memory>,
        blocking: bool,
        offset: usize,
        size: usize,
        host: Option<HostMemory>,
    ) -> Result {
        Self::unsupported("buffers")
    }

    /// `clEnqueueWriteBuffer`.
    fn write_buffer(
        command: Self::Command,
        buffer: Arc<Self::Memory>,
        blocking: bool,
        offset: usize,
        size: usize,
        host: Option<HostMemory>,
    ) -> Result {
        Self::unsupported("buffers")
    }

    /// `clEnqueueCopyBuffer`.
    fn copy_buffer(
        command: Self::Command,
        buffers: [Arc<Self::Memory>; 2],
        offsets: [usize; 2],
        size: usize,
    ) -> Result {
        Self::unsupported("buffers")
    }

    /// `clEnqueueReadBufferRect`.
    fn read_buffer_rect(
        command: Self::Command,
        buffer: Arc<Self::Memory>,
        blocking: bool,
        sides: [Rectangle; 2],
        extent: Option<&[usize]>,
        host: Option<HostMemory>,
    ) -> Result {
        Self::unsupported("buffers")
    }

    /// `clEnqueueWriteBufferRect`.
    fn write_buffer_rect(
        command: Self::Command,
        buffer: Arc<Self::Memory>,
        blocking: bool,
        sides: [Rectangle; 2],
        extent: Option<&[usize]>,
        host: Option<HostMemory>,
    ) -> Result {
        Self::unsupported("buffers")
    }

    /// `clEnqueueCopyBufferRect`.
    fn copy_buffer_rect(
        command: Self::Command,
        buffers: [Arc<Self::Memory>; 2],
        sides: [Rectangle; 2],
        extent: Option<&[usize]>,
    ) -> Result {
        Self::unsupported("buffers")
    }

    /// `clEnqueueFillBuffer`.
    fn fill_buffer(
        command: Self::Command,
        buffer: Arc<Self::Memory>,
        pattern: Option<&[u8]>,
        offset: usize,
        size: usize,
    ) -> Result {
        Self::unsupported("buffers")
    }

    /// `clEnqueueMigrateMemObjects`.
    fn migrate(
        command: Self::Command,
        objects: &[Arc<Self::Memory>],
        flags: cl_mem_migration_flags,
    ) -> Result {
        Self::unsupported("buffers")
    }

    /// `clEnqueueMapBuffer`.
    fn map_buffer(
        command: Self::Command,
        buffer: Arc<Self::Memory>,
        blocking: bool,
        flags: cl_map_flags,
        offset: usize,
        size: usize,
    ) -> Result<*mut c_void> {
        Self::unsupported("buffers")
    }

    /// `clEnqueueUnmapMemObject`.
    fn unmap(command: Self::Command, memory: Arc<Self::Memory>, address: usize) -> Result {
        Self::unsupported("buffers")
    }
}

/// Images. In a pair, the source of a copy comes first.
pub trait ImageApi: ObjectTypes {
    /// `clGetSupportedImageFormats`.
    fn image_formats(
        context: Arc<Self::Context>,
        flags: cl_mem_flags,
        kind: cl_mem_object_type,
    ) -> Result<Vec<cl_image_format>> {
        Self::unsupported("images")
    }

    /// `clCreateImageWithProperties`.
    fn create_image(
        context: Arc<Self::Context>,
        properties: Properties<cl_mem_properties>,
        flags: cl_mem_flags,
        format: Option<&cl_image_format>,
        description: Option<&cl_image_desc>,
        host: Option<HostMemory>,
    ) -> Result<Arc<Self::Memory>> {
        Self::unsupported("images")
    }

    /// `clGetImageInfo`.
    fn image_info(image: Arc<Self::Memory>, name: cl_image_info, answer: Answer) -> Result {
        Self::unsupported("images")
    }

    /// `clEnqueueReadImage`. `side` has the origin in the image, and the host's pitches.
    fn read_image(
        command: Self::Command,
        image: Arc<Self::Memory>,
        blocking: bool,
        side: Rectangle,
        extent: Option<&[usize]>,
        host: Option<HostMemory>,
    ) -> Result {
        Self::unsupported("images")
    }

    /// `clEnqueueWriteImage`. `side` is as for reading.
    fn write_image(
        command: Self::Command,
        image: Arc<Self::Memory>,
        blocking: bool,
        side: Rectangle,
        extent: Option<&[usize]>,
        host: Option<HostMemory>,
    ) -> Result {
        Self::unsupported("images")
    }

    /// `clEnqueueFillImage`.
    fn fill_image(
        command: Self::Command,
        image: Arc<Self::Memory>,
        colour: Option<&[u8]>,
        origin: Option<&[usize]>,
        extent: Option<&[usize]>,
    ) -> Result {
        Self::unsupported("images")
    }

    /// `clEnqueueCopyImage`.
    fn copy_image(
        command: Self::Command,
        images: [Arc<Self::Memory>; 2],
        origins: [Option<&[usize]>; 2],
        extent: Option<&[usize]>,
    ) -> Result {
        Self::unsupported("images")
    }

    /// `clEnqueueCopyImageToBuffer`.
    fn copy_image_to_buffer(
        command: Self::Command,
        image: Arc<Self::Memory>,
        buffer: Arc<Self::Memory>,
        origin: Option<&[usize]>,
        extent: Option<&[usize]>,
        offset: usize,
    ) -> Result {
        Self::unsupported("images")
    }

    /// `clEnqueueCopyBufferToImage`.
    fn copy_buffer_to_image(
        command: Self::Command,
        image: Arc<Self::Memory>,
        buffer: Arc<Self::Memory>,
        origin: Option<&[usize]>,
        extent: Option<&[usize]>,
        offset: usize,
    ) -> Result {
        Self::unsupported("images")
    }

    /// `clEnqueueMapImage`. `pitches` takes the row pitch and the slice pitch.
    fn map_image(
        command: Self::Command,
        image: Arc<Self::Memory>,
        blocking: bool,
        flags: cl_map_flags,
        origin: Option<&[usize]>,
        extent: Option<&[usize]>,
        pitches: [Out<usize>; 2],
    ) -> Result<*mut c_void> {
        Self::unsupported("images")
    }
}

/// Samplers.
pub trait SamplerApi: ObjectTypes {
    /// `clCreateSampler`. `modes` are `normalized_coords`, `addressing_mode` and `filter_mode`.
    fn create_sampler(context: Arc<Self::Context>, modes: [cl_uint; 3]) -> Result<Arc<Self::Sampler>> {
        Self::unsupported("images")
    }

    /// `clCreateSamplerWithProperties`.
    fn create_sampler_with_properties(
        context: Arc<Self::Context>,
        properties: Properties<cl_sampler_properties>,
    ) -> Result<Arc<Self::Sampler>> {
        Self::unsupported("images")
    }

    /// `clGetSamplerInfo`.
    fn sampler_info(sampler: Arc<Self::Sampler>, name: cl_sampler_info, answer: Answer) -> Result {
        Self::unsupported("images")
    }
}

/// Shared virtual memory (SVM), and the unified shared memory (USM) of `cl_intel_unified_shared_memory`. The client's
/// pointers into them come as addresses.
pub trait SvmApi: ObjectTypes {
    /// `clSVMAlloc`.
    fn svm_allocate(
        context: Arc<Self::Context>,
        flags: cl_svm_mem_flags,
        size: usize,
        alignment: cl_uint,
    ) -> Result<*mut c_void> {
        Self::unsupported("SVM")
    }

    /// `clSVMFree`.
    fn svm_free(context: Arc<Self::Context>, address: usize) -> Result {
        Self::unsupported("SVM")
    }

    /// `clEnqueueSVMFree`.
    fn enqueue_svm_free(
        command: Self::Command,
        addresses: Vec<usize>,
        callback: Option<Callback<SvmFreeFn>>,
    ) -> Result {
        Self::unsupported("SVM")
    }

    /// `clEnqueueSVMMemcpy`.
    fn svm_copy(
        command: Self::Command,
        blocking: bool,
        to: Option<HostMemory>,
        from: Option<HostMemory>,
        size: usize,
    ) -> Result {
        Self::unsupported("SVM")
    }

    /// `clEnqueueSVMMemFill`.
    fn svm_fill(command: Self::Command, address: usize, pattern: Option<&[u8]>, size: usize) -> Result {
        Self::unsupported("SVM")
    }

    /// `clEnqueueSVMMap`.
    fn svm_map(
        command: Self::Command,
        blocking: bool,
        flags: cl_map_flags,
        address: usize,
        size: usize,
    ) -> Result {
        Self::unsupported("SVM")
    }

    /// `clEnqueueSVMUnmap`.
    fn svm_unmap(command: Self::Command, address: usize) -> Result {
        Self::unsupported("SVM")
    }

    /// `clEnqueueSVMMigrateMem`.
    fn svm_migrate(
        command: Self::Command,
        addresses: Vec<usize>,
        sizes: Option<&[usize]>,
        flags: cl_mem_migration_flags,
    ) -> Result {
        Self::unsupported("SVM")
    }

    /// `clHostMemAllocINTEL`, `clDeviceMemAllocINTEL` or `clSharedMemAllocINTEL`, as `kind` says.
    fn usm_allocate(
        context: Arc<Self::Context>,
        kind: cl_unified_shared_memory_type_intel,
        device: RawHandle,
        properties: Properties<cl_mem_properties_intel>,
        size: usize,
        alignment: cl_uint,
    ) -> Result<*mut c_void> {
        Self::unsupported("USM")
    }

    /// `clMemFreeINTEL` or `clMemBlockingFreeINTEL`.
    fn usm_free(context: Arc<Self::Context>, blocking: bool, address: usize) -> Result {
        Self::unsupported("USM")
    }

    /// `clGetMemAllocInfoINTEL`.
    fn usm_info(
        context: Arc<Self::Context>,
        address: usize,
        name: cl_mem_info_intel,
        answer: Answer,
    ) -> Result {
        Self::unsupported("USM")
    }

    /// `clEnqueueMemcpyINTEL`.
    fn usm_copy(
        command: Self::Command,
        blocking: bool,
        to: Option<HostMemory>,
        from: Option<HostMemory>,
        size: usize,
    ) -> Result {
        Self::unsupported("USM")
    }

    /// `clEnqueueMemFillINTEL`.
    fn usm_fill(command: Self::Command, address: usize, pattern: Option<&[u8]>, size: usize) -> Result {
        Self::unsupported("USM")
    }

    /// `clEnqueueMigrateMemINTEL`.
    fn usm_migrate(
        command: Self::Command,
        address: usize,
        size: usize,
        flags: cl_mem_migration_flags,
    ) -> Result {
        Self::unsupported("USM")
    }

    /// `clEnqueueMemAdviseINTEL`.
    fn usm_advise(
        command: Self::Command,
        address: usize,
        size: usize,
        advice: cl_mem_advice_intel,
    ) -> Result {
        Self::unsupported("USM")
    }
}
