//! The rate of the paired array's transfers, beside raw calls on pinned and on pageable memory.

use std::cell::RefCell;
use std::ptr::{null, null_mut};

use anyhow::Result;
use ocl::ffi;
use oclair::Device;

use crate::{Contender, check, race};

const BYTES: usize = 256 << 20;
const ROUNDS: usize = 21;
const TARGET: f64 = 0.95;

/// Whether the array meets its target in both directions.
pub fn compare(device: &Device) -> Result<bool> {
    if device.info().zero_copy {
        println!("\nThis device shares the host's memory, so an array is never copied.");
        return Ok(true);
    }
    let (target, array) = (device.buffer::<u8>(BYTES)?, RefCell::new(device.array::<u8>(BYTES)?));
    let (queue, target_raw, mut pageable) = (device.queue().as_raw(), target.as_raw()?, vec![1u8; BYTES]);
    let (pinned, pageable) = (raw_pinned(device)?, pageable.as_mut_ptr().cast());
    // SAFETY: the buffer and both kinds of host memory have `BYTES` bytes, and the calls block.
    let write = |host: *mut _| unsafe {
        check(ffi::clEnqueueWriteBuffer(queue, target_raw, 1, 0, BYTES, host, 0, null(), null_mut()))
    };
    // SAFETY: as above.
    let read = |host: *mut _| unsafe {
        check(ffi::clEnqueueReadBuffer(queue, target_raw, 1, 0, BYTES, host, 0, null(), null_mut()))
    };
    let upload = || {
        let mut array = array.borrow_mut();
        array.host_mut(..)?[0] ^= 1;
        Ok(array.buffer().map(drop)?)
    };
    let download = || {
        let mut array = array.borrow_mut();
        array.buffer_mut()?;
        Ok(array.host(..).map(drop)?)
    };
    let up = report("To the device", device, [&|| write(pinned), &upload, &|| write(pageable)])?;
    Ok(report("To the host", device, [&|| read(pinned), &download, &|| read(pageable)])? && up)
}

fn report(title: &str, device: &Device, transfers: [&dyn Fn() -> Result<()>; 3]) -> Result<bool> {
    let contender = |(name, transfer): (_, _)| -> Contender {
        let transfer: &dyn Fn() -> Result<()> = transfer;
        (name, Box::new(move || transfer().and_then(|()| Ok(device.queue().finish()?))))
    };
    let names = ["raw C, pinned", "oclair Array", "raw C, pageable"];
    let standings = race(ROUNDS, names.into_iter().zip(transfers).map(contender).collect())?;
    println!("\n{title}: medians of {ROUNDS} rounds of {} MiB", BYTES >> 20);
    for standing in &standings {
        println!(
            "  {:16} {:7.2} GB/s {:6.3}",
            standing.name,
            BYTES as f64 / standing.seconds / 1e9,
            1.0 / standing.ratio
        );
    }
    Ok(1.0 / standings[1].ratio >= TARGET)
}

/// Pinned memory as NVIDIA's guide makes it. It lives until the process ends.
fn raw_pinned(device: &Device) -> Result<*mut std::ffi::c_void> {
    let (queue, both, mut status) = (device.queue().as_raw(), ffi::CL_MAP_READ | ffi::CL_MAP_WRITE, 0);
    // SAFETY: the context and the queue are alive, and a failed buffer makes the map fail.
    let start = unsafe {
        let buffer = ffi::clCreateBuffer(
            device.as_raw_context(),
            ffi::CL_MEM_ALLOC_HOST_PTR,
            BYTES,
            null_mut(),
            null_mut(),
        );
        ffi::clEnqueueMapBuffer(queue, buffer, 1, both, 0, BYTES, 0, null(), null_mut(), &mut status)
    };
    check(status).map(|()| start)
}
