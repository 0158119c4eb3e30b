//! Every function of the OpenCL API: its signature, and how its arguments become those of a safe function.
//! The dispatch table and the exports of `oclair-icd` are both made from this list.
//!
//! The first word of an entry gives its form. The parameters that a form stands for are left out, and a name
//! after `;` is bound to them:
//!
//! | Form | Further parameters | Bound as | Returns |
//! |---|---|---|---|
//! | `status` | | | a status |
//! | `query` | `param_value_size`, `param_value`, `param_value_size_ret` | an `Answer` | a status |
//! | `enqueue` | first `command_queue`; last the wait list and `event` | a `Command` | a status |
//! | `map` | those of `enqueue`, and `errcode_ret` | a `Command` | a pointer |
//! | `create` | `errcode_ret` | | a handle |
//! | `pointer` | | | a pointer, or NULL |
//! | `void` | | | nothing |

/// The types in the signatures, other than those of `opencl-sys`.
#[allow(missing_docs)]
pub mod types {
    pub use std::ffi::{c_char, c_void};

    pub use crate::api::callback::{ContextFn, EventFn, NativeFn, ObjectFn, SvmFreeFn};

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
    ($emit:ident, create $name:ident($($own:ident: $type:ty),*) => $body:expr) => {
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
            let (queue, wait_list) = (get(queue)?, list("event_wait_list", count, wait_list));
            let $command = Command::new(queue, wait_list, Out::one(event))?;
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
            => platform::list(Out::many(platforms, room as usize), Out::one(count));
        query clGetPlatformInfo(platform: cl_platform_id, name: cl_platform_info; answer)
            => platform::info(platform, name, answer);
        pointer clGetExtensionFunctionAddress(name: *const c_char)
            => Ok(text(name).and_then(|name| extension_function(&name)).unwrap_or_default());
        pointer clGetExtensionFunctionAddressForPlatform(platform: cl_platform_id, name: *const c_char)
            => platform::function_address(platform, text(name).as_deref());
        status clUnloadCompiler() => platform::unload_compiler(Platform::get().raw());
        status clUnloadPlatformCompiler(platform: cl_platform_id) => platform::unload_compiler(platform);
        status clGetDeviceIDs(
            platform: cl_platform_id, wanted: cl_device_type, room: cl_uint, devices: *mut cl_device_id,
            count: *mut cl_uint
        ) => platform::list_devices(platform, wanted, Out::many(devices, room as usize), Out::one(count));
        query clGetDeviceInfo(device: cl_device_id, name: cl_device_info; answer)
            => device::info(device, name, answer);
        status clRetainDevice(device: cl_device_id) => device::count_reference(device);
        status clRetainDeviceEXT(device: cl_device_id) => device::count_reference(device);
        status clReleaseDevice(device: cl_device_id) => device::count_reference(device);
        status clReleaseDeviceEXT(device: cl_device_id) => device::count_reference(device);
        status clGetHostTimer(device: cl_device_id, on_host: *mut cl_ulong)
            => device::read_timers(device, &[Out::one(on_host)]);
        status clGetDeviceAndHostTimer(device: cl_device_id, on_device: *mut cl_ulong, on_host: *mut cl_ulong)
            => device::read_timers(device, &[Out::one(on_device), Out::one(on_host)]);

        // Contexts
        create clCreateContext(
            properties: *const cl_context_properties, count: cl_uint, devices: Handles,
            notify: Option<ContextFn>, data: Any
        ) => context::create(
            Properties::new(properties), list("devices", count, devices)?, Callback::optional(notify, data)?
        );
        create clCreateContextFromType(
            properties: *const cl_context_properties, wanted: cl_device_type, notify: Option<ContextFn>,
            data: Any
        ) => context::create_from_type(
            Properties::new(properties), wanted, Callback::optional(notify, data)?
        );
        status clRetainContext(context: cl_context) => retain(context, Kind::Context);
        status clReleaseContext(context: cl_context) => release(context, Kind::Context);
        query clGetContextInfo(context: cl_context, name: cl_context_info; answer)
            => context::info(get(context)?, name, answer);
        status clSetContextDestructorCallback(context: cl_context, notify: Option<ObjectFn>, data: Any)
            => context::set_destructor(get(context)?, Callback::required(notify, data)?);

        // Queues
        create clCreateCommandQueue(context: cl_context, device: cl_device_id, flags: cl_bitfield)
            => queue::create(get(context)?, device, flags, Properties::default());
        create clCreateCommandQueueWithProperties(
            context: cl_context, device: cl_device_id, properties: *const cl_queue_properties
        ) => queue::create_with_properties(get(context)?, device, Properties::new(properties));
        status clRetainCommandQueue(queue: cl_command_queue) => retain(queue, Kind::Queue);
        status clReleaseCommandQueue(queue: cl_command_queue) => release(queue, Kind::Queue);
        query clGetCommandQueueInfo(queue: cl_command_queue, name: cl_command_queue_info; answer)
            => queue::info(get(queue)?, name, answer);
        status clSetCommandQueueProperty(
            queue: cl_command_queue, flags: cl_bitfield, enable: cl_bool, old: *mut cl_bitfield
        ) => queue::set_property(get(queue)?, flags, enable != CL_FALSE, Out::one(old));
        status clFlush(queue: cl_command_queue) => queue::flush(get(queue)?);
        status clFinish(queue: cl_command_queue) => queue::finish(get(queue)?);
        enqueue clEnqueueMarkerWithWaitList(; command) => queue::marker(command);
        enqueue clEnqueueBarrierWithWaitList(; command) => queue::barrier(command);
        status clEnqueueMarker(queue: cl_command_queue, event: *mut cl_event)
            => queue::plain_marker(get(queue)?, Out::one(event));
        status clEnqueueBarrier(queue: cl_command_queue) => queue::plain_barrier(get(queue)?);
        status clEnqueueWaitForEvents(queue: cl_command_queue, count: cl_uint, events: Handles)
            => queue::barrier_on(get(queue)?, list("event_list", count, events)?);

        // Events
        create clCreateUserEvent(context: cl_context) => event::create_user(get(context)?);
        status clSetUserEventStatus(event: cl_event, status: cl_int)
            => event::set_user_status(get(event)?, status);
        status clRetainEvent(event: cl_event) => retain(event, Kind::Event);
        status clReleaseEvent(event: cl_event) => release(event, Kind::Event);
        status clWaitForEvents(count: cl_uint, events: Handles)
            => event::wait(list("event_list", count, events)?);
        status clSetEventCallback(event: cl_event, status: cl_int, notify: Option<EventFn>, data: Any)
            => event::set_callback(get(event)?, status, Callback::required(notify, data)?);
        query clGetEventInfo(event: cl_event, name: cl_event_info; answer)
            => event::info(get(event)?, name, answer);
        query clGetEventProfilingInfo(event: cl_event, name: cl_profiling_info; answer)
            => event::profiling_info(get(event)?, name, answer);

        // Buffers
        create clCreateBuffer(context: cl_context, flags: cl_mem_flags, size: usize, host: Any)
            => memory::create_buffer(
                get(context)?, Properties::default(), flags, size, HostMemory::new(host)
            );
        create clCreateBufferWithProperties(
            context: cl_context, properties: *const cl_mem_properties, flags: cl_mem_flags, size: usize,
            host: Any
        ) => memory::create_buffer(
            get(context)?, Properties::new(properties), flags, size, HostMemory::new(host)
        );
        create clCreateSubBuffer(buffer: cl_mem, flags: cl_mem_flags, kind: cl_uint, region: *const c_void)
            => memory::create_sub_buffer(
                get(buffer)?, flags, kind, region.cast::<cl_buffer_region>().as_ref()
            );
        status clRetainMemObject(memory: cl_mem) => retain(memory, Kind::Memory);
        status clReleaseMemObject(memory: cl_mem) => release(memory, Kind::Memory);
        query clGetMemObjectInfo(memory: cl_mem, name: cl_mem_info; answer)
            => memory::info(get(memory)?, name, answer);
        status clSetMemObjectDestructorCallback(memory: cl_mem, notify: Option<ObjectFn>, data: Any)
            => memory::set_destructor(get(memory)?, Callback::required(notify, data)?);

        // Transfers
        enqueue clEnqueueReadBuffer(
            buffer: cl_mem, blocking: cl_bool, offset: usize, size: usize, host: Any; command
        ) => transfer::linear(
            command.blocking(blocking), Use::Read, get(buffer)?, offset, size, HostMemory::new(host)
        );
        enqueue clEnqueueWriteBuffer(
            buffer: cl_mem, blocking: cl_bool, offset: usize, size: usize, host: *const c_void; command
        ) => transfer::linear(
            command.blocking(blocking), Use::Write, get(buffer)?, offset, size, HostMemory::new(host)
        );
        enqueue clEnqueueCopyBuffer(
            from: cl_mem, to: cl_mem, from_offset: usize, to_offset: usize, size: usize; command
        ) => transfer::copy(command, [get(from)?, get(to)?], [from_offset, to_offset], size);
        enqueue clEnqueueReadBufferRect(
            buffer: cl_mem, blocking: cl_bool, origin: SizeList, host_origin: SizeList, region: SizeList,
            row: usize, slice: usize, host_row: usize, host_slice: usize, host: Any; command
        ) => transfer::rectangular(
            command.blocking(blocking), Use::Read, get(buffer)?,
            [rectangle(origin, row, slice), rectangle(host_origin, host_row, host_slice)], array(region, 3),
            HostMemory::new(host),
        );
        enqueue clEnqueueWriteBufferRect(
            buffer: cl_mem, blocking: cl_bool, origin: SizeList, host_origin: SizeList, region: SizeList,
            row: usize, slice: usize, host_row: usize, host_slice: usize, host: *const c_void; command
        ) => transfer::rectangular(
            command.blocking(blocking), Use::Write, get(buffer)?,
            [rectangle(origin, row, slice), rectangle(host_origin, host_row, host_slice)], array(region, 3),
            HostMemory::new(host),
        );
        enqueue clEnqueueCopyBufferRect(
            from: cl_mem, to: cl_mem, from_origin: SizeList, to_origin: SizeList, region: SizeList,
            from_row: usize, from_slice: usize, to_row: usize, to_slice: usize; command
        ) => transfer::copy_rectangle(
            command, [get(from)?, get(to)?],
            [rectangle(from_origin, from_row, from_slice), rectangle(to_origin, to_row, to_slice)],
            array(region, 3),
        );
        enqueue clEnqueueFillBuffer(
            buffer: cl_mem, pattern: *const c_void, pattern_size: usize, offset: usize, size: usize; command
        ) => transfer::fill(command, get(buffer)?, array(pattern.cast(), pattern_size), offset, size);
        enqueue clEnqueueMigrateMemObjects(count: cl_uint, objects: Handles, flags: cl_bitfield; command)
            => transfer::migrate(command, list("mem_objects", count, objects)?, flags);
        map clEnqueueMapBuffer(
            buffer: cl_mem, blocking: cl_bool, flags: cl_map_flags, offset: usize, size: usize; command
        ) => map::map(command.blocking(blocking), get(buffer)?, flags, offset, size);
        enqueue clEnqueueUnmapMemObject(memory: cl_mem, pointer: Any; command)
            => map::unmap(command, get(memory)?, pointer);

        // Programs
        create clCreateProgramWithSource(
            context: cl_context, count: cl_uint, starts: *mut *const c_char, lengths: SizeList
        ) => program::from_source(get(context)?, strings("strings", count, starts, lengths)?);
        create clCreateProgramWithBinary(
            context: cl_context, count: cl_uint, devices: Handles, lengths: SizeList, starts: *mut *const u8,
            statuses: *mut cl_int
        ) => program::from_binaries(
            get(context)?, list("device_list", count, devices)?, binaries(count, starts, lengths),
            Out::many(statuses, count as usize),
        );
        status clRetainProgram(program: cl_program) => retain(program, Kind::Program);
        status clReleaseProgram(program: cl_program) => release(program, Kind::Program);
        status clBuildProgram(
            program: cl_program, count: cl_uint, devices: Handles, options: *const c_char,
            notify: Option<ObjectFn>, data: Any
        ) => build::build(get(program)?, request(count, devices, options, notify, data)?);
        status clCompileProgram(
            program: cl_program, count: cl_uint, devices: Handles, options: *const c_char,
            header_count: cl_uint, headers: Handles, names: *mut *const c_char, notify: Option<ObjectFn>,
            data: Any
        ) => build::compile(
            get(program)?, request(count, devices, options, notify, data)?,
            list("input_headers", header_count, headers)?,
            strings("header_include_names", header_count, names, std::ptr::null())?,
        );
        create clLinkProgram(
            context: cl_context, count: cl_uint, devices: Handles, options: *const c_char,
            input_count: cl_uint, inputs: Handles, notify: Option<ObjectFn>, data: Any
        ) => build::link(
            get(context)?, request(count, devices, options, notify, data)?,
            list("input_programs", input_count, inputs)?,
        );
        query clGetProgramInfo(program: cl_program, name: cl_program_info; answer)
            => program::info(get(program)?, name, answer);
        query clGetProgramBuildInfo(program: cl_program, device: cl_device_id, name: cl_uint; answer)
            => program::build_info(get(program)?, device, name, answer);

        // Kernels
        create clCreateKernel(program: cl_program, name: *const c_char)
            => kernel::create(get(program)?, text(name).as_deref());
        status clCreateKernelsInProgram(
            program: cl_program, room: cl_uint, kernels: *mut cl_kernel, count: *mut cl_uint
        ) => kernel::create_all(get(program)?, Out::many(kernels, room as usize), Out::one(count));
        create clCloneKernel(kernel: cl_kernel) => kernel::clone(get(kernel)?);
        status clRetainKernel(kernel: cl_kernel) => retain(kernel, Kind::Kernel);
        status clReleaseKernel(kernel: cl_kernel) => release(kernel, Kind::Kernel);
        status clSetKernelArg(kernel: cl_kernel, index: cl_uint, size: usize, value: *const c_void)
            => kernel::argument::set(get(kernel)?, index, size, |size| array(value.cast(), size));
        query clGetKernelInfo(kernel: cl_kernel, name: cl_kernel_info; answer)
            => kernel::info(get(kernel)?, name, answer);
        query clGetKernelArgInfo(kernel: cl_kernel, index: cl_uint, name: cl_kernel_arg_info; answer)
            => kernel::parameter_info(get(kernel)?, index, name, answer);
        query clGetKernelWorkGroupInfo(kernel: cl_kernel, device: cl_device_id, name: cl_uint; answer)
            => kernel::work_group_info(get(kernel)?, device, name, answer);
        enqueue clEnqueueNDRangeKernel(
            kernel: cl_kernel, dimensions: cl_uint, offset: SizeList, global: SizeList, local: SizeList;
            command
        ) => {
            let length = if dimensions <= 3 { dimensions as usize } else { 0 };
            let [offset, global, local] = [offset, global, local].map(|sizes| array(sizes, length));
            let sizes = Sizes { dimensions, offset, global, local };
            kernel::launch::enqueue(command, CL_COMMAND_NDRANGE_KERNEL, get(kernel)?, sizes)
        };
        enqueue clEnqueueTask(kernel: cl_kernel; command)
            => kernel::launch::enqueue(command, CL_COMMAND_TASK, get(kernel)?, Sizes::TASK);
        enqueue clEnqueueNativeKernel(
            function: Option<NativeFn>, arguments: Any, size: usize, count: cl_uint, buffers: Handles,
            places: *mut *const c_void; command
        ) => kernel::native::enqueue(
            command, Callback::required(function, std::ptr::null_mut())?, array(arguments.cast(), size), size,
            list("mem_list", count, buffers)?, list("args_mem_loc", count, places)?,
        );

        // Images and samplers
        status clGetSupportedImageFormats(
            context: cl_context, flags: cl_mem_flags, shape: cl_mem_object_type, room: cl_uint,
            formats: *mut cl_image_format, count: *mut cl_uint
        ) => image::list_formats(
            get(context)?, flags, shape, Out::many(formats, room as usize), Out::one(count)
        );
        create clCreateImage(
            context: cl_context, flags: cl_mem_flags, format: *const cl_image_format,
            description: *const cl_image_desc, host: Any
        ) => image::create::create(
            get(context)?, Properties::default(), flags, format.as_ref(), description.as_ref(),
            HostMemory::new(host)
        );
        create clCreateImageWithProperties(
            context: cl_context, properties: *const cl_mem_properties, flags: cl_mem_flags,
            format: *const cl_image_format, description: *const cl_image_desc, host: Any
        ) => image::create::create(
            get(context)?, Properties::new(properties), flags, format.as_ref(), description.as_ref(),
            HostMemory::new(host)
        );
        create clCreateImage2D(
            context: cl_context, flags: cl_mem_flags, format: *const cl_image_format, width: usize,
            height: usize, row: usize, host: Any
        ) => image::create::create_plain(
            get(context)?, flags, format.as_ref(), [width, height], None, [row, 0], HostMemory::new(host)
        );
        create clCreateImage3D(
            context: cl_context, flags: cl_mem_flags, format: *const cl_image_format, width: usize,
            height: usize, depth: usize, row: usize, slice: usize, host: Any
        ) => image::create::create_plain(
            get(context)?, flags, format.as_ref(), [width, height], Some(depth), [row, slice],
            HostMemory::new(host)
        );
        query clGetImageInfo(image: cl_mem, name: cl_image_info; answer)
            => image::info(get(image)?, name, answer);
        enqueue clEnqueueReadImage(
            image: cl_mem, blocking: cl_bool, origin: SizeList, region: SizeList, row: usize, slice: usize,
            host: Any; command
        ) => image::transfer::with_host(
            command.blocking(blocking), Use::Read, get(image)?, rectangle(origin, row, slice),
            array(region, 3), HostMemory::new(host)
        );
        enqueue clEnqueueWriteImage(
            image: cl_mem, blocking: cl_bool, origin: SizeList, region: SizeList, row: usize, slice: usize,
            host: *const c_void; command
        ) => image::transfer::with_host(
            command.blocking(blocking), Use::Write, get(image)?, rectangle(origin, row, slice),
            array(region, 3), HostMemory::new(host)
        );
        enqueue clEnqueueFillImage(
            image: cl_mem, color: *const c_void, origin: SizeList, region: SizeList; command
        ) => image::transfer::fill(
            command, get(image)?, array(color.cast(), 16), array(origin, 3), array(region, 3)
        );
        enqueue clEnqueueCopyImage(
            from: cl_mem, to: cl_mem, from_origin: SizeList, to_origin: SizeList, region: SizeList; command
        ) => image::transfer::copy(
            command, [get(from)?, get(to)?], [array(from_origin, 3), array(to_origin, 3)], array(region, 3)
        );
        enqueue clEnqueueCopyImageToBuffer(
            image: cl_mem, buffer: cl_mem, origin: SizeList, region: SizeList, offset: usize; command
        ) => image::transfer::with_buffer(
            command, Use::Read, [get(image)?, get(buffer)?], array(origin, 3), array(region, 3), offset
        );
        enqueue clEnqueueCopyBufferToImage(
            buffer: cl_mem, image: cl_mem, offset: usize, origin: SizeList, region: SizeList; command
        ) => image::transfer::with_buffer(
            command, Use::Write, [get(image)?, get(buffer)?], array(origin, 3), array(region, 3), offset
        );
        map clEnqueueMapImage(
            image: cl_mem, blocking: cl_bool, flags: cl_map_flags, origin: SizeList, region: SizeList,
            row: *mut usize, slice: *mut usize; command
        ) => image::transfer::map(
            command.blocking(blocking), get(image)?, flags, array(origin, 3), array(region, 3),
            [Out::one(row), Out::one(slice)]
        );
        create clCreateSampler(context: cl_context, normalized: cl_bool, addressing: cl_uint, filter: cl_uint)
            => sampler::create(get(context)?, [normalized, addressing, filter], Properties::default());
        create clCreateSamplerWithProperties(context: cl_context, properties: *const cl_sampler_properties)
            => sampler::create_with_properties(get(context)?, Properties::new(properties));
        status clRetainSampler(sampler: cl_sampler) => retain(sampler, Kind::Sampler);
        status clReleaseSampler(sampler: cl_sampler) => release(sampler, Kind::Sampler);
        query clGetSamplerInfo(sampler: cl_sampler, name: cl_sampler_info; answer)
            => sampler::info(get(sampler)?, name, answer);

        // Shared virtual memory
        pointer clSVMAlloc(context: cl_context, flags: cl_svm_mem_flags, size: usize, alignment: cl_uint)
            => svm::allocate(get(context)?, flags, size, alignment);
        void clSVMFree(context: cl_context, pointer: Any) => svm::free(get(context)?, pointer);
        enqueue clEnqueueSVMFree(
            count: cl_uint, pointers: *mut Any, free: Option<SvmFreeFn>, data: Any; command
        ) => svm::enqueue_free(
            command, list("svm_pointers", count, pointers)?, Callback::required(free, data).ok()
        );
        enqueue clEnqueueSVMMemcpy(blocking: cl_bool, to: Any, from: *const c_void, size: usize; command)
            => svm::copy(command.blocking(blocking), HostMemory::new(to), HostMemory::new(from), size);
        enqueue clEnqueueSVMMemFill(
            to: Any, pattern: *const c_void, pattern_size: usize, size: usize; command
        ) => svm::fill(command, to, array(pattern.cast(), pattern_size), size);
        enqueue clEnqueueSVMMap(blocking: cl_bool, flags: cl_map_flags, pointer: Any, size: usize; command)
            => svm::map(command.blocking(blocking), flags, pointer, size);
        enqueue clEnqueueSVMUnmap(pointer: Any; command) => svm::unmap(command, pointer);
        enqueue clEnqueueSVMMigrateMem(
            count: cl_uint, pointers: *mut *const c_void, sizes: SizeList, flags: cl_bitfield; command
        ) => svm::migrate(
            command, list("svm_pointers", count, pointers)?, array(sizes, count as usize), flags
        );
        status clSetKernelArgSVMPointer(kernel: cl_kernel, index: cl_uint, pointer: *const c_void)
            => kernel::argument::set_shared(get(kernel)?, index, pointer.addr());
        status clSetKernelExecInfo(kernel: cl_kernel, name: cl_uint, size: usize, value: *const c_void)
            => svm::check_exec_info(get::<Kernel>(kernel)?.context(), name, array(value.cast(), size), size);

        // Other optional features
        query clGetKernelSubGroupInfo(
            kernel: cl_kernel, device: cl_device_id, name: cl_uint, size: usize, input: *const c_void; answer
        ) => kernel::sub_group::info(get(kernel)?, device, name, array(input.cast(), size), answer);
        query clGetKernelSubGroupInfoKHR(
            kernel: cl_kernel, device: cl_device_id, name: cl_uint, size: usize, input: *const c_void; answer
        ) => kernel::sub_group::info(get(kernel)?, device, name, array(input.cast(), size), answer);
        status clCreateSubDevices(
            device: cl_device_id, properties: *const cl_device_partition_property, room: cl_uint,
            devices: *mut cl_device_id, count: *mut cl_uint
        ) => absent::partition(device);
        status clCreateSubDevicesEXT(
            device: cl_device_id, properties: *const cl_device_partition_property_ext, room: cl_uint,
            devices: *mut cl_device_id, count: *mut cl_uint
        ) => absent::partition(device);
        status clSetDefaultDeviceCommandQueue(
            context: cl_context, device: cl_device_id, queue: cl_command_queue
        ) => absent::refuse_on::<Context, _>(context, "device-side enqueue");
        create clCreatePipe(
            context: cl_context, flags: cl_mem_flags, packet_size: cl_uint, packets: cl_uint,
            properties: *const cl_pipe_properties
        ) => absent::refuse_on::<Context, _>(context, "pipes");
        query clGetPipeInfo(pipe: cl_mem, name: cl_pipe_info; answer)
            => absent::pipe_info(get(pipe)?, answer);
        create clCreateProgramWithBuiltInKernels(
            context: cl_context, count: cl_uint, devices: Handles, names: *const c_char
        ) => absent::built_in_kernels(get(context)?, list("device_list", count, devices)?);
        create clCreateProgramWithIL(context: cl_context, code: *const c_void, length: usize)
            => absent::refuse_on::<Context, _>(context, "SPIR-V");
        status clSetProgramSpecializationConstant(
            program: cl_program, id: cl_uint, size: usize, value: *const c_void
        ) => absent::refuse_on::<Program, _>(program, "SPIR-V");
        status clSetProgramReleaseCallback(program: cl_program, notify: Option<ObjectFn>, data: Any)
            => absent::refuse_on::<Program, _>(program, "destructors of program-scope variables");

        // Sharing with graphics APIs. Loaders export these, so programs can call them.
        query clGetGLContextInfoKHR(properties: *const cl_context_properties, name: cl_uint; _answer)
            => absent::refuse("sharing with OpenGL");
        create clCreateFromGLBuffer(context: cl_context, flags: cl_mem_flags, object: u32)
            => absent::graphics();
        create clCreateFromGLRenderbuffer(context: cl_context, flags: cl_mem_flags, object: u32)
            => absent::graphics();
        create clCreateFromGLTexture(
            context: cl_context, flags: cl_mem_flags, target: u32, level: i32, id: u32
        ) => absent::graphics();
        create clCreateFromGLTexture2D(
            context: cl_context, flags: cl_mem_flags, target: u32, level: i32, id: u32
        ) => absent::graphics();
        create clCreateFromGLTexture3D(
            context: cl_context, flags: cl_mem_flags, target: u32, level: i32, id: u32
        ) => absent::graphics();
        create clCreateEventFromGLsyncKHR(context: cl_context, sync: cl_GLsync) => absent::graphics();
        status clGetGLObjectInfo(memory: cl_mem, kind: *mut cl_uint, object: *mut u32)
            => absent::graphics_object(get(memory)?);
        query clGetGLTextureInfo(memory: cl_mem, name: cl_uint; _answer)
            => absent::graphics_object(get(memory)?);
        enqueue clEnqueueAcquireGLObjects(count: cl_uint, objects: Handles; command)
            => absent::graphics_command(command);
        enqueue clEnqueueReleaseGLObjects(count: cl_uint, objects: Handles; command)
            => absent::graphics_command(command);
        create clCreateFromEGLImageKHR(
            context: cl_context, display: Any, image: Any, flags: cl_mem_flags, properties: *const isize
        ) => absent::graphics();
        create clCreateEventFromEGLSyncKHR(context: cl_context, sync: Any, display: Any)
            => absent::graphics();
        enqueue clEnqueueAcquireEGLObjectsKHR(count: cl_uint, objects: Handles; command)
            => absent::graphics_command(command);
        enqueue clEnqueueReleaseEGLObjectsKHR(count: cl_uint, objects: Handles; command)
            => absent::graphics_command(command);
    }};
}
