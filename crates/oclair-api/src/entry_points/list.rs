//! Every function of the OpenCL API: its signature, and how its arguments become those of a method of
//! the driver `D`. The dispatch table and the exports of `oclair-icd` are both made from this list.
//!
//! The first word of an entry gives its form. The parameters that a form stands for are left out, and a name
//! after `;` is bound to them:
//!
//! | Form | Further parameters | Bound as | Returns |
//! |---|---|---|---|
//! | `status` | | | a status |
//! | `query` | `param_value_size`, `param_value`, `param_value_size_ret` | an `Answer` | a status |
//! | `enqueue` | first `command_queue`; last the wait list and `event` | a `D::Command` | a status |
//! | `map` | those of `enqueue`, and `errcode_ret` | a `D::Command` | a pointer |
//! | `errcode` | `errcode_ret` | | a pointer or a handle |
//! | `create` | `errcode_ret` | | the handle of the object that the body gives |
//! | `pointer` | | | a pointer, or NULL |
//! | `void` | | | nothing |

/// The types in the signatures, other than those of `opencl-sys`.
#[allow(missing_docs)]
pub mod types {
    pub use std::ffi::{c_char, c_void};

    pub use crate::callback::{ContextFn, EventFn, NativeFn, ObjectFn, SvmFreeFn};

    pub type Any = *mut c_void;
    pub type Handles = *const *mut c_void;
    pub type SizeList = *const usize;
}

/// Gives `$emit` one entry with all its parameters.
#[doc(hidden)]
#[macro_export]
macro_rules! expand_entry_point {
    ($emit:ident, status $name:ident $parameters:tt => $body:expr) => {
        $emit!($name $parameters -> cl_int, , $body);
    };
    ($emit:ident, pointer $name:ident $parameters:tt => $body:expr) => {
        $emit!($name $parameters -> Any, , $body);
    };
    ($emit:ident, void $name:ident $parameters:tt => $body:expr) => {
        $emit!($name $parameters -> (), , $body);
    };
    ($emit:ident, create $name:ident $parameters:tt => $body:expr) => {
        $crate::expand_entry_point!($emit, errcode $name $parameters => publish::<D>($body));
    };
    ($emit:ident, errcode $name:ident($($own:ident: $type:ty),*) => $body:expr) => {
        $emit!($name($($own: $type,)* errcode: *mut cl_int) -> Any, errcode, $body);
    };
    ($emit:ident, query $name:ident($($own:ident: $type:ty),*; $answer:ident) => $body:expr) => {
        $emit!($name($($own: $type,)* capacity: usize, value: Any, size: *mut usize) -> cl_int, , {
            let $answer = Answer::new(capacity, value, size);
            $body
        });
    };
    ($emit:ident, enqueue $name:ident $parameters:tt => $body:expr) => {
        $crate::expand_entry_point!($emit, command $name $parameters -> cl_int, => $body);
    };
    ($emit:ident, map $name:ident $parameters:tt => $body:expr) => {
        $crate::expand_entry_point!($emit, command $name $parameters -> Any, errcode => $body);
    };
    (
        $emit:ident, command $name:ident($($own:ident: $type:ty),*; $command:ident) -> $returned:ty,
        $($errcode:ident)? => $body:expr
    ) => {
        $emit!($name(
            queue: cl_command_queue, $($own: $type,)* count: cl_uint, wait_list: Handles, event: *mut cl_event
            $(, $errcode: *mut cl_int)?
        ) -> $returned, $($errcode)?, {
            let (queue, wait_list) = (get(queue)?, list("event_wait_list", count, wait_list.cast()));
            let $command = adapt::command::<D>(queue, wait_list, Out::one(event.cast()))?;
            $body
        });
    };
}

/// Gives `$each` the list.
#[doc(hidden)]
#[macro_export]
macro_rules! entry_points {
    ($each:ident) => { $each! {
        // Platforms and devices
        status clGetPlatformIDs(room: cl_uint, platforms: *mut cl_platform_id, count: *mut cl_uint)
            => Out::many(platforms.cast(), room as usize).enumerate(&D::platforms(), &Out::one(count));
        query clGetPlatformInfo(platform: cl_platform_id, name: cl_platform_info; answer)
            => D::platform_info(platform.into(), name, answer);
        pointer clGetExtensionFunctionAddress(name: *const c_char)
            => Ok(extension_function::<D>(text(name).as_deref()));
        pointer clGetExtensionFunctionAddressForPlatform(platform: cl_platform_id, name: *const c_char)
            => D::check_platform(platform.into()).map(|()| extension_function::<D>(text(name).as_deref()));
        status clUnloadCompiler() => D::platforms().into_iter().try_for_each(D::check_platform);
        status clUnloadPlatformCompiler(platform: cl_platform_id) => D::check_platform(platform.into());
        status clGetDeviceIDs(
            platform: cl_platform_id, wanted: cl_device_type, room: cl_uint, devices: *mut cl_device_id,
            count: *mut cl_uint
        ) => adapt::list_devices::<D>(
            platform.into(), wanted, Out::many(devices.cast(), room as usize), Out::one(count),
        );
        query clGetDeviceInfo(device: cl_device_id, name: cl_device_info; answer)
            => D::device_info(device.into(), name, answer);
        status clRetainDevice(device: cl_device_id) => D::check_device(device.into());
        status clRetainDeviceEXT(device: cl_device_id) => D::check_device(device.into());
        status clReleaseDevice(device: cl_device_id) => D::check_device(device.into());
        status clReleaseDeviceEXT(device: cl_device_id) => D::check_device(device.into());
        status clGetHostTimer(device: cl_device_id, on_host: *mut cl_ulong)
            => adapt::read_timers::<D>(device.into(), &[Out::one(on_host)]);
        status clGetDeviceAndHostTimer(device: cl_device_id, on_device: *mut cl_ulong, on_host: *mut cl_ulong)
            => adapt::read_timers::<D>(device.into(), &[Out::one(on_device), Out::one(on_host)]);

        // Contexts
        create clCreateContext(
            properties: *const cl_context_properties, count: cl_uint, devices: Handles,
            notify: Option<ContextFn>, data: Any
        ) => D::create_context(
            Properties::new(properties), list("devices", count, devices.cast())?,
            Callback::optional(notify, data)?,
        );
        create clCreateContextFromType(
            properties: *const cl_context_properties, wanted: cl_device_type, notify: Option<ContextFn>,
            data: Any
        ) => D::create_context_from_type(
            Properties::new(properties), wanted, Callback::optional(notify, data)?,
        );
        status clRetainContext(context: cl_context) => retain(context.into(), Kind::Context);
        status clReleaseContext(context: cl_context) => release(context.into(), Kind::Context);
        query clGetContextInfo(context: cl_context, name: cl_context_info; answer)
            => D::context_info(get(context)?, name, answer);
        status clSetContextDestructorCallback(context: cl_context, notify: Option<ObjectFn>, data: Any)
            => D::set_context_destructor(get(context)?, Callback::required(notify, data)?);

        // Queues
        create clCreateCommandQueue(context: cl_context, device: cl_device_id, flags: cl_bitfield)
            => D::create_queue(get(context)?, device.into(), flags);
        create clCreateCommandQueueWithProperties(
            context: cl_context, device: cl_device_id, properties: *const cl_queue_properties
        ) => D::create_queue_with_properties(get(context)?, device.into(), Properties::new(properties));
        status clRetainCommandQueue(queue: cl_command_queue) => retain(queue.into(), Kind::Queue);
        status clReleaseCommandQueue(queue: cl_command_queue)
            => D::flush(get(queue)?).and(release(queue.into(), Kind::Queue));
        query clGetCommandQueueInfo(queue: cl_command_queue, name: cl_command_queue_info; answer)
            => D::queue_info(get(queue)?, name, answer);
        status clSetCommandQueueProperty(
            queue: cl_command_queue, flags: cl_bitfield, enable: cl_bool, old: *mut cl_bitfield
        ) => D::set_queue_property(get(queue)?, flags, enable != 0).map(|before| Out::one(old).set(before));
        status clFlush(queue: cl_command_queue) => D::flush(get(queue)?);
        status clFinish(queue: cl_command_queue) => D::finish(get(queue)?);
        enqueue clEnqueueMarkerWithWaitList(; command) => D::enqueue_marker(command);
        enqueue clEnqueueBarrierWithWaitList(; command) => D::enqueue_barrier(command);
        status clEnqueueMarker(queue: cl_command_queue, event: *mut cl_event)
            => adapt::marker::<D>(get(queue)?, Out::one(event.cast()));
        status clEnqueueBarrier(queue: cl_command_queue)
            => D::enqueue_barrier(adapt::command::<D>(get(queue)?, Ok(&[]), Out::NONE)?);
        status clEnqueueWaitForEvents(queue: cl_command_queue, count: cl_uint, events: Handles)
            => adapt::barrier_after::<D>(get(queue)?, list("event_list", count, events.cast())?);

        // Events
        create clCreateUserEvent(context: cl_context) => D::create_user_event(get(context)?);
        status clSetUserEventStatus(event: cl_event, status: cl_int)
            => D::set_user_event_status(get(event)?, status);
        status clRetainEvent(event: cl_event) => retain(event.into(), Kind::Event);
        status clReleaseEvent(event: cl_event) => release(event.into(), Kind::Event);
        status clWaitForEvents(count: cl_uint, events: Handles)
            => D::wait_for_events(&get_all(list("event_list", count, events.cast())?)?);
        status clSetEventCallback(event: cl_event, status: cl_int, notify: Option<EventFn>, data: Any)
            => D::set_event_callback(get(event)?, status, Callback::required(notify, data)?);
        query clGetEventInfo(event: cl_event, name: cl_event_info; answer)
            => D::event_info(get(event)?, name, answer);
        query clGetEventProfilingInfo(event: cl_event, name: cl_profiling_info; answer)
            => D::event_profiling_info(get(event)?, name, answer);

        // Buffers
        create clCreateBuffer(context: cl_context, flags: cl_mem_flags, size: usize, host: Any)
            => D::create_buffer(get(context)?, Properties::default(), flags, size, HostMemory::new(host));
        create clCreateBufferWithProperties(
            context: cl_context, properties: *const cl_mem_properties, flags: cl_mem_flags, size: usize,
            host: Any
        ) => D::create_buffer(get(context)?, Properties::new(properties), flags, size, HostMemory::new(host));
        create clCreateSubBuffer(buffer: cl_mem, flags: cl_mem_flags, kind: cl_uint, region: *const c_void)
            => D::create_sub_buffer(get(buffer)?, flags, kind, region.cast::<cl_buffer_region>().as_ref());
        status clRetainMemObject(memory: cl_mem) => retain(memory.into(), Kind::Memory);
        status clReleaseMemObject(memory: cl_mem) => release(memory.into(), Kind::Memory);
        query clGetMemObjectInfo(memory: cl_mem, name: cl_mem_info; answer)
            => D::memory_info(get(memory)?, name, answer);
        status clSetMemObjectDestructorCallback(memory: cl_mem, notify: Option<ObjectFn>, data: Any)
            => D::set_memory_destructor(get(memory)?, Callback::required(notify, data)?);

        // Transfers
        enqueue clEnqueueReadBuffer(
            buffer: cl_mem, blocking: cl_bool, offset: usize, size: usize, host: Any; command
        ) => D::read_buffer(command, get(buffer)?, blocking != 0, offset, size, HostMemory::new(host));
        enqueue clEnqueueWriteBuffer(
            buffer: cl_mem, blocking: cl_bool, offset: usize, size: usize, host: *const c_void; command
        ) => D::write_buffer(command, get(buffer)?, blocking != 0, offset, size, HostMemory::new(host));
        enqueue clEnqueueCopyBuffer(
            from: cl_mem, to: cl_mem, from_offset: usize, to_offset: usize, size: usize; command
        ) => D::copy_buffer(command, [get(from)?, get(to)?], [from_offset, to_offset], size);
        enqueue clEnqueueReadBufferRect(
            buffer: cl_mem, blocking: cl_bool, origin: SizeList, host_origin: SizeList, region: SizeList,
            row: usize, slice: usize, host_row: usize, host_slice: usize, host: Any; command
        ) => D::read_buffer_rect(
            command, get(buffer)?, blocking != 0,
            [Rectangle::new(origin, row, slice), Rectangle::new(host_origin, host_row, host_slice)],
            array(region, 3), HostMemory::new(host),
        );
        enqueue clEnqueueWriteBufferRect(
            buffer: cl_mem, blocking: cl_bool, origin: SizeList, host_origin: SizeList, region: SizeList,
            row: usize, slice: usize, host_row: usize, host_slice: usize, host: *const c_void; command
        ) => D::write_buffer_rect(
            command, get(buffer)?, blocking != 0,
            [Rectangle::new(origin, row, slice), Rectangle::new(host_origin, host_row, host_slice)],
            array(region, 3), HostMemory::new(host),
        );
        enqueue clEnqueueCopyBufferRect(
            from: cl_mem, to: cl_mem, from_origin: SizeList, to_origin: SizeList, region: SizeList,
            from_row: usize, from_slice: usize, to_row: usize, to_slice: usize; command
        ) => D::copy_buffer_rect(
            command, [get(from)?, get(to)?],
            [Rectangle::new(from_origin, from_row, from_slice), Rectangle::new(to_origin, to_row, to_slice)],
            array(region, 3),
        );
        enqueue clEnqueueFillBuffer(
            buffer: cl_mem, pattern: *const c_void, pattern_size: usize, offset: usize, size: usize; command
        ) => D::fill_buffer(command, get(buffer)?, array(pattern.cast(), pattern_size), offset, size);
        enqueue clEnqueueMigrateMemObjects(count: cl_uint, objects: Handles, flags: cl_bitfield; command)
            => D::migrate(command, &get_all(list("mem_objects", count, objects.cast())?)?, flags);
        map clEnqueueMapBuffer(
            buffer: cl_mem, blocking: cl_bool, flags: cl_map_flags, offset: usize, size: usize; command
        ) => D::map_buffer(command, get(buffer)?, blocking != 0, flags, offset, size);
        enqueue clEnqueueUnmapMemObject(memory: cl_mem, pointer: Any; command)
            => D::unmap(command, get(memory)?, pointer.expose_provenance());

        // Programs
        create clCreateProgramWithSource(
            context: cl_context, count: cl_uint, starts: *mut *const c_char, lengths: SizeList
        ) => D::create_program_with_source(get(context)?, strings("strings", count, starts, lengths)?);
        create clCreateProgramWithBinary(
            context: cl_context, count: cl_uint, devices: Handles, lengths: SizeList, starts: *mut *const u8,
            statuses: *mut cl_int
        ) => D::create_program_with_binaries(
            get(context)?, list("device_list", count, devices.cast())?, binaries(count, starts, lengths),
            Out::many(statuses, count as usize),
        );
        status clRetainProgram(program: cl_program) => retain(program.into(), Kind::Program);
        status clReleaseProgram(program: cl_program) => release(program.into(), Kind::Program);
        status clBuildProgram(
            program: cl_program, count: cl_uint, devices: Handles, options: *const c_char,
            notify: Option<ObjectFn>, data: Any
        ) => D::build_program(get(program)?, BuildRequest::new(count, devices, options, notify, data)?);
        status clCompileProgram(
            program: cl_program, count: cl_uint, devices: Handles, options: *const c_char,
            header_count: cl_uint, headers: Handles, names: *mut *const c_char, notify: Option<ObjectFn>,
            data: Any
        ) => D::compile_program(
            get(program)?, BuildRequest::new(count, devices, options, notify, data)?,
            list("input_headers", header_count, headers.cast())?,
            strings("header_include_names", header_count, names, std::ptr::null())?,
        );
        errcode clLinkProgram(
            context: cl_context, count: cl_uint, devices: Handles, options: *const c_char,
            input_count: cl_uint, inputs: Handles, notify: Option<ObjectFn>, data: Any
        ) => adapt::link::<D>(
            get(context)?, BuildRequest::new(count, devices, options, notify, data)?,
            list("input_programs", input_count, inputs.cast())?,
        );
        query clGetProgramInfo(program: cl_program, name: cl_program_info; answer)
            => D::program_info(get(program)?, name, answer);
        query clGetProgramBuildInfo(program: cl_program, device: cl_device_id, name: cl_uint; answer)
            => D::program_build_info(get(program)?, device.into(), name, answer);

        // Kernels
        create clCreateKernel(program: cl_program, name: *const c_char)
            => adapt::create_kernel::<D>(get(program)?, text(name).as_deref());
        status clCreateKernelsInProgram(
            program: cl_program, room: cl_uint, kernels: *mut cl_kernel, count: *mut cl_uint
        ) => adapt::create_kernels::<D>(
            get(program)?, Out::many(kernels.cast(), room as usize), Out::one(count),
        );
        create clCloneKernel(kernel: cl_kernel) => D::clone_kernel(get(kernel)?);
        status clRetainKernel(kernel: cl_kernel) => retain(kernel.into(), Kind::Kernel);
        status clReleaseKernel(kernel: cl_kernel) => release(kernel.into(), Kind::Kernel);
        status clSetKernelArg(kernel: cl_kernel, index: cl_uint, size: usize, value: *const c_void)
            => D::set_argument(get(kernel)?, index, ArgumentValue::new(value, size));
        query clGetKernelInfo(kernel: cl_kernel, name: cl_kernel_info; answer)
            => D::kernel_info(get(kernel)?, name, answer);
        query clGetKernelArgInfo(kernel: cl_kernel, index: cl_uint, name: cl_kernel_arg_info; answer)
            => D::argument_info(get(kernel)?, index, name, answer);
        query clGetKernelWorkGroupInfo(kernel: cl_kernel, device: cl_device_id, name: cl_uint; answer)
            => D::work_group_info(get(kernel)?, device.into(), name, answer);
        enqueue clEnqueueNDRangeKernel(
            kernel: cl_kernel, dimensions: cl_uint, offset: SizeList, global: SizeList, local: SizeList;
            command
        ) => D::enqueue_kernel(
            command, CL_COMMAND_NDRANGE_KERNEL, get(kernel)?,
            WorkSizes::new(dimensions, [offset, global, local]),
        );
        enqueue clEnqueueTask(kernel: cl_kernel; command)
            => D::enqueue_kernel(command, CL_COMMAND_TASK, get(kernel)?, WorkSizes::TASK);
        enqueue clEnqueueNativeKernel(
            function: Option<NativeFn>, arguments: Any, size: usize, count: cl_uint, buffers: Handles,
            places: *mut *const c_void; command
        ) => {
            let function = Callback::required(function, std::ptr::null_mut())?;
            let buffers = list("mem_list", count, buffers.cast())?;
            let places = list("args_mem_loc", count, places)?;
            let kernel = NativeKernel::new(function, array(arguments.cast(), size), size, places)?;
            adapt::native_kernel::<D>(command, buffers, kernel)
        };

        // Images and samplers
        status clGetSupportedImageFormats(
            context: cl_context, flags: cl_mem_flags, shape: cl_mem_object_type, room: cl_uint,
            formats: *mut cl_image_format, count: *mut cl_uint
        ) => adapt::list_image_formats(
            &D::image_formats(get(context)?, flags, shape)?, Out::many(formats, room as usize),
            Out::one(count),
        );
        create clCreateImage(
            context: cl_context, flags: cl_mem_flags, format: *const cl_image_format,
            description: *const cl_image_desc, host: Any
        ) => D::create_image(
            get(context)?, Properties::default(), flags, format.as_ref(), description.as_ref(),
            HostMemory::new(host),
        );
        create clCreateImageWithProperties(
            context: cl_context, properties: *const cl_mem_properties, flags: cl_mem_flags,
            format: *const cl_image_format, description: *const cl_image_desc, host: Any
        ) => D::create_image(
            get(context)?, Properties::new(properties), flags, format.as_ref(), description.as_ref(),
            HostMemory::new(host),
        );
        create clCreateImage2D(
            context: cl_context, flags: cl_mem_flags, format: *const cl_image_format, width: usize,
            height: usize, row: usize, host: Any
        ) => adapt::create_image::<D>(
            get(context)?, flags, format.as_ref(), [width, height], None, [row, 0], HostMemory::new(host),
        );
        create clCreateImage3D(
            context: cl_context, flags: cl_mem_flags, format: *const cl_image_format, width: usize,
            height: usize, depth: usize, row: usize, slice: usize, host: Any
        ) => adapt::create_image::<D>(
            get(context)?, flags, format.as_ref(), [width, height], Some(depth), [row, slice],
            HostMemory::new(host),
        );
        query clGetImageInfo(image: cl_mem, name: cl_image_info; answer)
            => D::image_info(get(image)?, name, answer);
        enqueue clEnqueueReadImage(
            image: cl_mem, blocking: cl_bool, origin: SizeList, region: SizeList, row: usize, slice: usize,
            host: Any; command
        ) => D::read_image(
            command, get(image)?, blocking != 0, Rectangle::new(origin, row, slice), array(region, 3),
            HostMemory::new(host),
        );
        enqueue clEnqueueWriteImage(
            image: cl_mem, blocking: cl_bool, origin: SizeList, region: SizeList, row: usize, slice: usize,
            host: *const c_void; command
        ) => D::write_image(
            command, get(image)?, blocking != 0, Rectangle::new(origin, row, slice), array(region, 3),
            HostMemory::new(host),
        );
        enqueue clEnqueueFillImage(
            image: cl_mem, color: *const c_void, origin: SizeList, region: SizeList; command
        ) => D::fill_image(command, get(image)?, array(color.cast(), 16), array(origin, 3), array(region, 3));
        enqueue clEnqueueCopyImage(
            from: cl_mem, to: cl_mem, from_origin: SizeList, to_origin: SizeList, region: SizeList; command
        ) => D::copy_image(
            command, [get(from)?, get(to)?], [array(from_origin, 3), array(to_origin, 3)], array(region, 3),
        );
        enqueue clEnqueueCopyImageToBuffer(
            image: cl_mem, buffer: cl_mem, origin: SizeList, region: SizeList, offset: usize; command
        ) => D::copy_image_to_buffer(
            command, get(image)?, get(buffer)?, array(origin, 3), array(region, 3), offset,
        );
        enqueue clEnqueueCopyBufferToImage(
            buffer: cl_mem, image: cl_mem, offset: usize, origin: SizeList, region: SizeList; command
        ) => D::copy_buffer_to_image(
            command, get(image)?, get(buffer)?, array(origin, 3), array(region, 3), offset,
        );
        map clEnqueueMapImage(
            image: cl_mem, blocking: cl_bool, flags: cl_map_flags, origin: SizeList, region: SizeList,
            row: *mut usize, slice: *mut usize; command
        ) => D::map_image(
            command, get(image)?, blocking != 0, flags, array(origin, 3), array(region, 3),
            [Out::one(row), Out::one(slice)],
        );
        create clCreateSampler(context: cl_context, normalized: cl_bool, addressing: cl_uint, filter: cl_uint)
            => D::create_sampler(get(context)?, [normalized, addressing, filter]);
        create clCreateSamplerWithProperties(context: cl_context, properties: *const cl_sampler_properties)
            => D::create_sampler_with_properties(get(context)?, Properties::new(properties));
        status clRetainSampler(sampler: cl_sampler) => retain(sampler.into(), Kind::Sampler);
        status clReleaseSampler(sampler: cl_sampler) => release(sampler.into(), Kind::Sampler);
        query clGetSamplerInfo(sampler: cl_sampler, name: cl_sampler_info; answer)
            => D::sampler_info(get(sampler)?, name, answer);

        // Shared virtual memory
        pointer clSVMAlloc(context: cl_context, flags: cl_svm_mem_flags, size: usize, alignment: cl_uint)
            => D::svm_allocate(get(context)?, flags, size, alignment);
        void clSVMFree(context: cl_context, pointer: Any)
            => D::svm_free(get(context)?, pointer.expose_provenance());
        enqueue clEnqueueSVMFree(
            count: cl_uint, pointers: *mut Any, free: Option<SvmFreeFn>, data: Any; command
        ) => D::enqueue_svm_free(
            command, adapt::addresses(list("svm_pointers", count, pointers)?),
            Callback::required(free, data).ok(),
        );
        enqueue clEnqueueSVMMemcpy(blocking: cl_bool, to: Any, from: *const c_void, size: usize; command)
            => D::svm_copy(command, blocking != 0, HostMemory::new(to), HostMemory::new(from), size);
        enqueue clEnqueueSVMMemFill(
            to: Any, pattern: *const c_void, pattern_size: usize, size: usize; command
        ) => D::svm_fill(command, to.expose_provenance(), array(pattern.cast(), pattern_size), size);
        enqueue clEnqueueSVMMap(blocking: cl_bool, flags: cl_map_flags, pointer: Any, size: usize; command)
            => D::svm_map(command, blocking != 0, flags, pointer.expose_provenance(), size);
        enqueue clEnqueueSVMUnmap(pointer: Any; command)
            => D::svm_unmap(command, pointer.expose_provenance());
        enqueue clEnqueueSVMMigrateMem(
            count: cl_uint, pointers: *mut *const c_void, sizes: SizeList, flags: cl_bitfield; command
        ) => D::svm_migrate(
            command, adapt::addresses(list("svm_pointers", count, pointers.cast())?),
            array(sizes, count as usize), flags,
        );
        status clSetKernelArgSVMPointer(kernel: cl_kernel, index: cl_uint, pointer: *const c_void)
            => D::set_svm_argument(get(kernel)?, index, pointer.expose_provenance());
        status clSetKernelExecInfo(kernel: cl_kernel, name: cl_uint, size: usize, value: *const c_void)
            => D::set_exec_info(get(kernel)?, name, array(value.cast(), size).or((size == 0).then_some(&[])));

        // Other optional features
        query clGetKernelSubGroupInfo(
            kernel: cl_kernel, device: cl_device_id, name: cl_uint, size: usize, input: *const c_void; answer
        ) => D::sub_group_info(get(kernel)?, device.into(), name, array(input.cast(), size), answer);
        query clGetKernelSubGroupInfoKHR(
            kernel: cl_kernel, device: cl_device_id, name: cl_uint, size: usize, input: *const c_void; answer
        ) => D::sub_group_info(get(kernel)?, device.into(), name, array(input.cast(), size), answer);
        status clGetKernelSuggestedLocalWorkSize(
            queue: cl_command_queue, kernel: cl_kernel, dimensions: cl_uint, offset: SizeList, global: SizeList,
            local: *mut usize
        ) => adapt::suggest_local_size::<D>(
            get(queue)?, get(kernel)?, WorkSizes::new(dimensions, [offset, global, std::ptr::null()]),
            Out::many(local, dimensions as usize),
        );
        status clCreateSubDevices(
            device: cl_device_id, properties: *const cl_device_partition_property, room: cl_uint,
            devices: *mut cl_device_id, count: *mut cl_uint
        ) => unsupported::partition::<D>(device);
        status clCreateSubDevicesEXT(
            device: cl_device_id, properties: *const cl_device_partition_property_ext, room: cl_uint,
            devices: *mut cl_device_id, count: *mut cl_uint
        ) => unsupported::partition::<D>(device);
        status clSetDefaultDeviceCommandQueue(
            context: cl_context, device: cl_device_id, queue: cl_command_queue
        ) => get::<D::Context>(context).and(D::unsupported("device-side enqueue"));
        create clCreatePipe(
            context: cl_context, flags: cl_mem_flags, packet_size: cl_uint, packets: cl_uint,
            properties: *const cl_pipe_properties
        ) => get::<D::Context>(context).and(D::unsupported::<Arc<D::Memory>>("pipes"));
        query clGetPipeInfo(pipe: cl_mem, name: cl_pipe_info; _answer)
            => unsupported::pipe_info::<D>(get(pipe)?);
        create clCreateProgramWithBuiltInKernels(
            context: cl_context, count: cl_uint, devices: Handles, names: *const c_char
        ) => D::create_program_with_built_in_kernels(
            get(context)?, list("device_list", count, devices.cast())?, text(names).as_deref(),
        );
        create clCreateProgramWithIL(context: cl_context, code: *const c_void, length: usize)
            => D::create_program_with_il(get(context)?, array(code.cast(), length));
        status clSetProgramSpecializationConstant(
            program: cl_program, id: cl_uint, size: usize, value: *const c_void
        ) => D::set_specialisation_constant(get(program)?, id, array(value.cast(), size));
        status clSetProgramReleaseCallback(program: cl_program, notify: Option<ObjectFn>, data: Any)
            => get::<D::Program>(program).and(D::unsupported("destructors of program-scope variables"));

        // Sharing with graphics APIs. Loaders export these, so programs can call them.
        query clGetGLContextInfoKHR(properties: *const cl_context_properties, name: cl_uint; answer)
            => D::gl_context_info(Properties::new(properties), name, answer);
        create clCreateFromGLBuffer(context: cl_context, flags: cl_mem_flags, name: u32)
            => D::create_from_gl(get(context)?, flags, GlObject::Buffer(name));
        create clCreateFromGLRenderbuffer(context: cl_context, flags: cl_mem_flags, name: u32)
            => D::create_from_gl(get(context)?, flags, GlObject::Renderbuffer(name));
        create clCreateFromGLTexture(context: cl_context, flags: cl_mem_flags, target: u32, level: i32, name: u32)
            => D::create_from_gl(get(context)?, flags, GlObject::Texture { target, level, name });
        create clCreateFromGLTexture2D(context: cl_context, flags: cl_mem_flags, target: u32, level: i32, name: u32)
            => D::create_from_gl(get(context)?, flags, GlObject::Texture { target, level, name });
        create clCreateFromGLTexture3D(context: cl_context, flags: cl_mem_flags, target: u32, level: i32, name: u32)
            => D::create_from_gl(get(context)?, flags, GlObject::Texture { target, level, name });
        errcode clCreateEventFromGLsyncKHR(context: cl_context, sync: cl_GLsync)
            => unsupported::graphics();
        status clGetGLObjectInfo(memory: cl_mem, kind: *mut cl_uint, name: *mut u32)
            => adapt::gl_object_info::<D>(get(memory)?, Out::one(kind), Out::one(name));
        query clGetGLTextureInfo(memory: cl_mem, name: cl_uint; answer)
            => adapt::gl_texture_info::<D>(get(memory)?, name, answer);
        enqueue clEnqueueAcquireGLObjects(object_count: cl_uint, objects: Handles; command)
            => D::acquire_gl(command, get_all(list("mem_objects", object_count, objects.cast())?)?);
        enqueue clEnqueueReleaseGLObjects(object_count: cl_uint, objects: Handles; command)
            => D::release_gl(command, get_all(list("mem_objects", object_count, objects.cast())?)?);
        errcode clCreateFromEGLImageKHR(
            context: cl_context, display: Any, image: Any, flags: cl_mem_flags, properties: *const isize
        ) => unsupported::graphics();
        errcode clCreateEventFromEGLSyncKHR(context: cl_context, sync: Any, display: Any)
            => unsupported::graphics();
        enqueue clEnqueueAcquireEGLObjectsKHR(count: cl_uint, objects: Handles; _command)
            => unsupported::graphics();
        enqueue clEnqueueReleaseEGLObjectsKHR(count: cl_uint, objects: Handles; _command)
            => unsupported::graphics();
    }};
}
