//! The cost of setting four arguments and enqueueing one work-item, on one in-order queue.
//!
//! Every contender drives the same queue, buffers and program, so only the library differs.

use std::mem::ManuallyDrop;
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};
use ocl::ffi;
use oclair::{Buffer, Device, RawHandle, args};

use crate::{Contender, check, race};

oclair::kernels!(mod kernels = "src/touch.cl");

const LAUNCHES: usize = 100;
const ROUNDS: usize = 600;
const TARGET: f64 = 1.03;

/// Whether the typed launch meets its target.
pub fn compare(device: &Device) -> Result<bool> {
    // SAFETY: one work-item touches the first element of each buffer.
    let typed = unsafe { kernels::load(device) }?;
    let (a, b) = (device.buffer_from(&[1.0f32])?, device.buffer_from(&[2.0f32])?);
    let mut outputs = [(); 6].map(|()| device.buffer::<f32>(1)).into_iter().collect::<Result<Vec<_>, _>>()?;
    let [c0, c1, c2, c3, c4, c5] = &mut outputs[..] else { unreachable!() };
    let handles = |c: &Buffer<f32>| anyhow::Ok([a.as_raw()?, b.as_raw()?, c.as_raw()?]);
    let (kernels, untyped) = ([typed.kernel("touch")?, typed.kernel("touch")?], typed.kernel("touch")?);
    let (queue, program) = (device.queue().as_raw(), typed.as_raw());

    let contenders = vec![
        batch("raw C", device, raw(queue, kernels[0].as_raw(), handles(c0)?)),
        batch("oclair", device, |by| Ok(typed.touch(1, &a, &b, c1, by)?)),
        batch("oclair, untyped", device, |by| Ok(untyped.launch(1, args![&a, &b, &mut *c2, by])?)),
        batch("ocl", device, with_ocl(queue, program, handles(c3)?)?),
        batch("opencl3", device, with_opencl3(queue, program, handles(c4)?)?),
        batch("raw C again", device, raw(queue, kernels[1].as_raw(), handles(c5)?)),
    ];
    let standings = race(ROUNDS, contenders)?;
    for output in &outputs {
        ensure!(output.to_vec()? == [1.0 + 2.0 * LAUNCHES as f32], "a contender's result is wrong");
    }
    println!("\nOne launch: medians of {ROUNDS} rounds of {LAUNCHES} launches and a wait");
    for standing in &standings {
        println!(
            "  {:16} {:7.3} us {:6.3}",
            standing.name,
            standing.seconds * 1e6 / LAUNCHES as f64,
            standing.ratio
        );
    }
    Ok(standings[1].ratio <= TARGET)
}

fn batch<'a>(
    name: &'static str,
    device: &'a Device,
    mut launch: impl FnMut(f32) -> Result<()> + 'a,
) -> Contender<'a> {
    let round = move || {
        (1..=LAUNCHES).try_for_each(|by| launch(by as f32))?;
        Ok(device.queue().finish()?)
    };
    (name, Box::new(round))
}

fn raw(queue: RawHandle, kernel: RawHandle, buffers: [RawHandle; 3]) -> impl FnMut(f32) -> Result<()> {
    // SAFETY: the handles outlive the race, and the arguments are the kernel's.
    move |by| unsafe {
        for (index, buffer) in (0..).zip(&buffers) {
            check(ffi::clSetKernelArg(
                kernel,
                index,
                size_of_val(buffer),
                std::ptr::from_ref(buffer).cast(),
            ))?;
        }
        check(ffi::clSetKernelArg(kernel, 3, size_of_val(&by), (&raw const by).cast()))?;
        check(ffi::clEnqueueNDRangeKernel(queue, kernel, 1, null(), &1, null(), 0, null(), null_mut()))
    }
}

fn with_ocl(
    queue: RawHandle,
    program: RawHandle,
    buffers: [RawHandle; 3],
) -> Result<impl FnMut(f32) -> Result<()>> {
    use ocl::core::{self, ArgVal};
    // SAFETY: the handles are alive, and these take references of their own.
    let (queue, program, buffers) = unsafe {
        let buffers = buffers.map(|buffer| core::Mem::from_raw_copied_ptr(buffer));
        (core::CommandQueue::from_raw_copied_ptr(queue), core::Program::from_raw_copied_ptr(program), buffers)
    };
    let kernel = core::create_kernel(&program, "touch")?;
    // `ocl::Kernel` cannot use another library's queue. This is the layer under it, which does less.
    Ok(move |by: f32| {
        for (index, buffer) in (0..).zip(&buffers) {
            core::set_kernel_arg(&kernel, index, ArgVal::mem(buffer))?;
        }
        core::set_kernel_arg(&kernel, 3, ArgVal::scalar(&by))?;
        let (no_waits, no_event) = (None::<core::Event>, None::<&mut core::Event>);
        // SAFETY: as for the other contenders.
        Ok(unsafe { core::enqueue_kernel(&queue, &kernel, 1, None, &[1, 1, 1], None, no_waits, no_event) }?)
    })
}

fn with_opencl3(
    queue: RawHandle,
    program: RawHandle,
    buffers: [RawHandle; 3],
) -> Result<impl FnMut(f32) -> Result<()>> {
    use opencl3::kernel::{ExecuteKernel, Kernel};
    // SAFETY: the program is alive.
    let kernel = Kernel::new(unsafe { ffi::clCreateKernel(program, c"touch".as_ptr(), null_mut()) });
    let queue = ManuallyDrop::new(opencl3::command_queue::CommandQueue::new(queue, 3));
    Ok(move |by: f32| {
        let [a, b, c] = &buffers;
        // SAFETY: as for the other contenders.
        unsafe {
            let mut launch = ExecuteKernel::new(&kernel);
            launch
                .set_arg(a)
                .set_arg(b)
                .set_arg(c)
                .set_arg(&by)
                .set_global_work_size(1)
                .enqueue_nd_range(&queue)?;
        }
        Ok(())
    })
}
