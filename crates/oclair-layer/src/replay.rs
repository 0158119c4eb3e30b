//! `oclair sim --on`: runs the launch of a `.sim` file on a real device.

use std::ffi::CString;
use std::path::Path;
use std::ptr::{null, null_mut};

use anyhow::{Context, Result, anyhow, bail};
use oclair_guard::NdRange;
use oclair_ir::{Access, ImageShape, Type, sampler};
use oclair_replay::Simulation;
use oclair_report::{Finding, Location};
use oclair_runtime::settings::{Settings, VendorDevice};
use oclair_sim::image::{ChannelOrder, ChannelType, Format};
use oclair_simfile::{self as simfile, Contents, ImageLayout, Value, View};
use opencl_sys::*;

use crate::argument::{ADDRESSING_MODES, Argument};
use crate::device::{self, Device, first_error};
use crate::executable::{Executable, Groups, unchecked};
use crate::fault_buffer::FaultBuffer;
use crate::program::common_options;
use crate::twin::{Inputs, Twin};
use crate::vendor::{self, Any, Handle, Owned, call, create, enqueue, forward};
use crate::{install, memory, recheck};

/// Gives the launch with its memory as the device left it, and its findings. `log` gets the compiler's messages.
pub fn replay(
    wanted: &VendorDevice,
    path: &Path,
    settings: &Settings,
    log: &mut dyn FnMut(&str),
) -> Result<(Simulation, Vec<Finding>)> {
    vendor::adopt(install::find_platform(wanted)?);
    let device = *device::list(CL_DEVICE_TYPE_ALL).get(wanted.position).context("the device is gone")?;
    // SAFETY: the device is the driver's.
    let context =
        unsafe { create!(clCreateContext(null(), 1, &device.raw(), None, null_mut()), clReleaseContext) }?;
    let real = Device::get(device, *context);
    let mut like = real.description().clone();
    like.target =
        real.guard.as_ref().map_err(|why| anyhow!("cannot check kernels, because {why}"))?.target().clone();
    let simulation = Simulation::load_like(path, &settings.build_options, Some(&like), settings.sizes, log)?;
    let findings =
        run(&simulation, (*context, device), settings).with_context(|| path.display().to_string())?;
    Ok((simulation, findings))
}

fn run(
    simulation: &Simulation,
    (context, device): (Handle, Handle),
    settings: &Settings,
) -> Result<Vec<Finding>> {
    let (module, mut launch) = simulation.to_copy()?;
    let simfile::NdRange { dimensions, offset, global, local } = launch.range;
    if global.contains(&0) {
        return Ok(Vec::new());
    }
    let own_options = match &launch.program {
        simfile::Program::Sources(sources) => common_options(sources.iter().map(|source| &*source.options)),
        _ => String::new(),
    };
    let options = format!("{own_options} {}", settings.build_options);
    let checks_nan = settings.launch.checks.nan || launch.options.check_nan;
    let executable = Executable::new(module, launch.program.clone(), &options, checks_nan, (context, device));
    let module = &executable.module;
    let kernel = module
        .kernels
        .iter()
        .find(|kernel| kernel.symbol == launch.kernel)
        .context("the program lacks the kernel")?;

    let queue = device::own_queue(context, device)?;
    let mut uploads = Uploads::new((context, device), *queue, &launch)?;
    let arguments = kernel.parameters.iter().zip(&launch.arguments).map(|(parameter, argument)| {
        let made = uploads.argument(module.types[parameter.ty], &argument.value, &launch.allocations);
        made.with_context(|| format!("the device does not take `{}`", parameter.name))
    });
    let inputs = Inputs { arguments: arguments.collect::<Result<_>>()?, ..Inputs::default() };

    let [offsets, globals, locals] = [offset, global, local].map(|sizes| sizes.map(|size| size as usize));
    // SAFETY: the kernel is alive, and each list has three sizes.
    let enqueue = |kernel: Handle| unsafe {
        let (offsets, globals, locals) = (offsets.as_ptr(), globals.as_ptr(), locals.as_ptr());
        forward!(clEnqueueNDRangeKernel(
            queue.raw(),
            kernel.raw(),
            dimensions,
            offsets,
            globals,
            locals,
            0,
            null(),
            null_mut()
        ))
    };
    let (range, mut faults) =
        (NdRange { dimensions, offset, global, local: Some(local) }, FaultBuffer::new(context, device)?);
    let guarded = Twin::new(&executable, Groups::Usual, &kernel.symbol, &inputs)
        .and_then(|mut twin| twin.launch(&executable, &inputs, range, &mut faults, &enqueue));
    let mut findings = Vec::new();
    if let Err(why) = guarded {
        let as_it_is = build_unguarded(&launch, &options, (context, device));
        let as_it_is = as_it_is.with_context(|| format!("the kernel cannot be checked, because {why}"))?;
        (0..).zip(&inputs.arguments).try_for_each(|(index, argument)| argument.set_on(*as_it_is, index))?;
        vendor::check("clEnqueueNDRangeKernel", enqueue(*as_it_is))?;
        findings.push(unchecked(&kernel.name, &why));
        findings[0].locations.push(Location::new(&module.sources, kernel.span, ""));
    }
    // SAFETY: the queue is alive. Flushing every stream puts what the kernel has printed before the dumps.
    unsafe {
        call!(clFinish(queue.raw()))?;
        libc::fflush(null_mut());
    }
    let reading = faults.start_reading()?;
    // SAFETY: the event is alive.
    unsafe { call!(clWaitForEvents(1, &reading.event.raw())) }?;
    findings.extend(
        faults.decode(reading.bytes().context("its faults could not be read")?, settings.launch.checks),
    );
    if settings.real.recheck > 0 {
        findings.extend(recheck::run(simulation, module, &launch, &settings.launch, &findings));
    }
    uploads.download(&mut launch.allocations)?;
    simulation.set_memory(&launch.allocations)?;
    Ok(findings)
}

/// The kernel as the vendor's compiler makes it from the user's source.
fn build_unguarded(
    launch: &simfile::Launch,
    options: &str,
    (context, device): (Handle, Handle),
) -> Result<Owned> {
    let (source, options) = match &launch.program {
        simfile::Program::File(path) => {
            let folder = std::path::absolute(path)?.with_file_name("");
            let has_space = folder.to_string_lossy().contains(char::is_whitespace);
            let include = if has_space {
                format!("-I \"{}\"", folder.display())
            } else {
                format!("-I {}", folder.display())
            };
            (oclair_clc::files::read_source(path)?, format!("{options} {include}"))
        }
        simfile::Program::Sources(sources)
            if let [simfile::Source { code: simfile::Code::Text(text), includes, .. }] = &sources[..]
                && includes.is_empty() =>
        {
            (text.clone(), options.into())
        }
        _ => bail!("only one file of OpenCL C can run without checks"),
    };
    let program =
        device::build(context, device, &source, &options).map_err(|log| anyhow!("{}", first_error(&log)))?;
    let name = CString::new(&*launch.kernel)?;
    // SAFETY: the program is alive.
    Ok(unsafe { create!(clCreateKernel(program.raw(), name.as_ptr()), clReleaseKernel) }?)
}

/// A launch's memory on the device. The process ends soon, so shared virtual memory is not freed.
struct Uploads {
    context: Handle,
    queue: Handle,
    /// What the offset of a sub-buffer must be a multiple of.
    align: u64,
    /// The images that are no view of a buffer, with what they were made from.
    images: Vec<(Handle, View, ImageLayout, usize)>,
    objects: Vec<Owned>,
    /// These come last, so that they are released after their parts.
    allocations: Vec<Allocation>,
}

enum Allocation {
    Buffer(Owned),
    /// For a pointer into the middle, or a part that starts where no sub-buffer of the device can.
    Shared(usize),
}

fn flags(access: Access) -> cl_mem_flags {
    match access {
        Access::ReadOnly => CL_MEM_READ_ONLY,
        Access::WriteOnly => CL_MEM_WRITE_ONLY,
        Access::ReadWrite => CL_MEM_READ_WRITE,
    }
}

impl Uploads {
    fn new((context, device): (Handle, Handle), queue: Handle, launch: &simfile::Launch) -> Result<Self> {
        let bits: cl_uint = device.get(vendor::functions().clGetDeviceInfo, CL_DEVICE_MEM_BASE_ADDR_ALIGN);
        let align = u64::from(bits / 8).max(1);
        let upload = |(number, Contents { bytes, .. }): (usize, &Contents)| {
            let needs_pointer = |it: &simfile::Argument| match it.value {
                Value::Inside(view, _) if view.allocation == number => Some("`pointer=`".into()),
                Value::Buffer(view) if view.allocation == number && view.offset % align != 0 => {
                    Some(format!("a sub-buffer at byte {}, which is not a multiple of {align}", view.offset))
                }
                _ => None,
            };
            let Some(need) = launch.arguments.iter().find_map(needs_pointer) else {
                return Ok(Allocation::Buffer(memory::buffer_with(context, CL_MEM_READ_WRITE, bytes)?));
            };
            // SAFETY: the context is alive, and the copy blocks.
            unsafe {
                let start = forward!(clSVMAlloc(context.raw(), CL_MEM_READ_WRITE, bytes.len(), 0));
                anyhow::ensure!(!start.is_null(), "the device has no shared virtual memory for {need}");
                enqueue!(clEnqueueSVMMemcpy(queue, CL_TRUE, start, bytes.as_ptr().cast(), bytes.len()), &[])?;
                Ok(Allocation::Shared(start as usize))
            }
        };
        let allocations = launch.allocations.iter().enumerate().map(upload).collect::<Result<_>>()?;
        Ok(Self { context, queue, align, allocations, images: Vec::new(), objects: Vec::new() })
    }

    fn keep(&mut self, object: Owned) -> Handle {
        let handle = *object;
        self.objects.push(object);
        handle
    }

    fn argument(&mut self, ty: Type, value: &Value, contents: &[Contents]) -> Result<Argument> {
        let object = match *value {
            Value::Null => return Ok(Argument::Null),
            Value::Local(size) => return Ok(Argument::Local(size as usize)),
            Value::Bytes(ref bytes, _) if ty == Type::Sampler => {
                self.sampler(bytemuck::try_pod_read_unaligned(bytes).unwrap_or(0))?
            }
            Value::Bytes(ref bytes, _) => return Ok(Argument::Value(bytes[..].into())),
            Value::Image(view, ref layout) => self.image(view, layout, &contents[view.allocation].bytes)?,
            Value::Buffer(view) | Value::Inside(view, _) => match self.allocations[view.allocation] {
                Allocation::Buffer(_) => self.buffer(view)?,
                Allocation::Shared(start) => {
                    let (start, offset) = (
                        start + view.offset as usize,
                        if let Value::Inside(_, offset) = *value { offset } else { 0 },
                    );
                    let (size, access) = (view.size as usize, view.access);
                    let bounds = memory::Allocation { start, size, access, is_unified: false };
                    return Ok(Argument::Bounded(start + offset as usize, bounds));
                }
            },
        };
        Ok(Argument::object(ty, object))
    }

    fn buffer(&mut self, View { allocation, offset, size, access }: View) -> Result<Handle> {
        let Allocation::Buffer(whole) = &self.allocations[allocation] else {
            bail!("it lies in shared virtual memory")
        };
        anyhow::ensure!(
            offset % self.align == 0,
            "its offset, {offset}, is not a multiple of {}",
            self.align
        );
        let region = cl_buffer_region { origin: offset as usize, size: size as usize };
        let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast());
        // SAFETY: the buffer is alive.
        let part = unsafe {
            create!(clCreateSubBuffer(whole.raw(), flags(access), kind, region), clReleaseMemObject)
        };
        Ok(self.keep(
            part.with_context(|| {
                format!("a sub-buffer cannot start at byte {offset}, or have {size} bytes")
            })?,
        ))
    }

    fn sampler(&mut self, bits: u32) -> Result<Handle> {
        let addressing = ADDRESSING_MODES
            .iter()
            .find(|mode| mode.1 == bits & sampler::ADDRESS_MASK)
            .map_or(0, |mode| mode.0);
        let filter = if bits & sampler::FILTER_LINEAR == 0 { CL_FILTER_NEAREST } else { CL_FILTER_LINEAR };
        let (context, is_normalised) = (self.context.raw(), bits & sampler::NORMALIZED_COORDS);
        // SAFETY: the context is alive.
        Ok(self.keep(unsafe {
            create!(clCreateSampler(context, is_normalised, addressing, filter), clReleaseSampler)
        }?))
    }

    fn image(&mut self, view: View, layout: &ImageLayout, bytes: &[u8]) -> Result<Handle> {
        let order: ChannelOrder = layout.format.channel_order.parse()?;
        let ty: ChannelType = layout.format.channel_type.parse()?;
        let texel = Format::new(order, ty).context("there is no such format")?.texel_size();
        let format =
            cl_image_format { image_channel_order: order as u32, image_channel_data_type: ty as u32 };
        let ([width, height, depth], [row, slice]) =
            (layout.size.map(|side| side as usize), pitches(layout, texel));
        let (image_type, image_array_size) = match layout.shape {
            ImageShape::D1 => (CL_MEM_OBJECT_IMAGE1D, 0),
            ImageShape::D1Buffer => (CL_MEM_OBJECT_IMAGE1D_BUFFER, 0),
            ImageShape::D1Array => (CL_MEM_OBJECT_IMAGE1D_ARRAY, height),
            ImageShape::D2 => (CL_MEM_OBJECT_IMAGE2D, 0),
            ImageShape::D2Array => (CL_MEM_OBJECT_IMAGE2D_ARRAY, depth),
            ImageShape::D3 => (CL_MEM_OBJECT_IMAGE3D, 0),
        };
        let is_view = layout.shape == ImageShape::D1Buffer;
        let description = cl_image_desc {
            image_type,
            image_width: width,
            image_height: height,
            image_depth: depth,
            image_array_size,
            image_row_pitch: if is_view { 0 } else { row },
            image_slice_pitch: slice,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: if is_view { self.buffer(view)?.raw() } else { null_mut() },
        };
        let (copy, host) = if is_view {
            (0, null())
        } else {
            (CL_MEM_COPY_HOST_PTR, bytes[view.offset as usize..].as_ptr())
        };
        let (context, flags) = (self.context.raw(), flags(view.access) | copy);
        // SAFETY: the file's reader has checked that the image lies in its bytes, which the driver only copies.
        let image = self.keep(unsafe {
            create!(clCreateImage(context, flags, &format, &description, host as Any), clReleaseMemObject)
        }?);
        self.images.extend((!is_view).then(|| (image, view, layout.clone(), texel)));
        Ok(image)
    }

    fn download(&self, contents: &mut [Contents]) -> vendor::Result {
        // SAFETY: each call blocks, and writes the bytes that its object was made from.
        unsafe {
            for (allocation, Contents { bytes, .. }) in self.allocations.iter().zip(&mut *contents) {
                let (to, size) = (bytes.as_mut_ptr().cast(), bytes.len());
                match allocation {
                    Allocation::Buffer(buffer) => {
                        enqueue!(clEnqueueReadBuffer(self.queue, buffer.raw(), CL_TRUE, 0, size, to), &[])
                    }
                    &Allocation::Shared(start) => {
                        enqueue!(clEnqueueSVMMemcpy(self.queue, CL_TRUE, to, start as Any, size), &[])
                    }
                }?;
            }
            for (image, view, layout, texel) in
                self.images.iter().filter(|image| image.1.access != Access::ReadOnly)
            {
                let (origin, region, [row, slice]) =
                    ([0; 3], layout.size.map(|side| side as usize), pitches(layout, *texel));
                let to = contents[view.allocation].bytes[view.offset as usize..].as_mut_ptr().cast();
                enqueue!(
                    clEnqueueReadImage(
                        self.queue,
                        image.raw(),
                        CL_TRUE,
                        origin.as_ptr(),
                        region.as_ptr(),
                        row,
                        slice,
                        to
                    ),
                    &[]
                )?;
            }
        }
        Ok(())
    }
}

/// As the API takes them.
fn pitches(layout: &ImageLayout, texel: usize) -> [usize; 2] {
    let [row, slice] = layout.pitches.map(|pitch| pitch as usize * texel);
    match layout.shape {
        ImageShape::D1 | ImageShape::D1Buffer | ImageShape::D2 => [row, 0],
        ImageShape::D1Array => [row, row],
        ImageShape::D2Array | ImageShape::D3 => [row, slice],
    }
}
