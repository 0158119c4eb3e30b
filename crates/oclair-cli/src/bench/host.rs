//! The tests of transfers and of launch latency.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use oclair::{Device, QueueOptions, args};

use super::{Measurement, Sampler};

/// The host's side of a transfer.
#[derive(Clone, Copy, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Memory {
    Pageable,
    Pinned,
    Mapped,
}

/// When the host waits for its launches.
#[derive(Clone, Copy, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum LaunchMode {
    /// After each.
    RoundTrip,
    /// After a batch.
    Queued,
}

pub fn upload(device: &Device, memory: Memory, bytes: usize, sampler: &Sampler) -> Result<Measurement> {
    let (data, mut buffer) = (data(bytes), device.buffer(bytes)?);
    let times = match memory {
        Memory::Pageable => sampler.warm_up_and_sample(|| oclair::time(|| buffer.write(&data))),
        Memory::Pinned => {
            let mut pinned = device.pinned(bytes)?;
            pinned.copy_from_slice(&data);
            sampler.warm_up_and_sample(|| oclair::time(|| buffer.write(&pinned)))
        }
        Memory::Mapped => sampler.warm_up_and_sample(|| {
            host_time(device, || buffer.map_overwrite().map(|mut mapped| mapped.copy_from_slice(&data)))
        }),
    }?;
    ensure!(buffer.to_vec()? == data, "the data changed on its way to the device");
    Ok(Measurement::rate(bytes as f64, &times))
}

pub fn download(device: &Device, memory: Memory, bytes: usize, sampler: &Sampler) -> Result<Measurement> {
    let (data, mut received) = (data(bytes), vec![0; bytes]);
    let mut buffer = device.buffer_from(&data)?;
    let times = match memory {
        Memory::Pageable => sampler.warm_up_and_sample(|| oclair::time(|| buffer.read(&mut received))),
        Memory::Pinned => {
            let mut pinned = device.pinned(bytes)?;
            let times = sampler.warm_up_and_sample(|| oclair::time(|| buffer.read(&mut pinned)));
            received.copy_from_slice(&pinned);
            times
        }
        Memory::Mapped => sampler.warm_up_and_sample(|| {
            // A driver may skip the transfer if the device has not written since the last map.
            buffer.view_mut(..1)?.fill(data[0])?;
            host_time(device, || buffer.map().map(|mapped| received.copy_from_slice(&mapped)))
        }),
    }?;
    ensure!(received == data, "the data changed on its way to the host");
    Ok(Measurement::rate(bytes as f64, &times))
}

pub fn launch(device: &Device, mode: LaunchMode, sampler: &Sampler) -> Result<Measurement> {
    // Profiling would add to the cost.
    let device = device.new_queue(QueueOptions::new())?.device();
    // SAFETY: it is launched with one work-item, on a buffer of one element.
    let count = unsafe { device.build("kernel void count(global uint *n) { ++*n; }") }?.kernel("count")?;
    let batch = match mode {
        LaunchMode::RoundTrip => 1,
        LaunchMode::Queued => 100,
    };
    let (mut counter, mut launches) = (device.buffer_from(&[0u32])?, 0);
    let times = sampler.warm_up_and_sample(|| {
        launches += batch;
        let run = || (0..batch).try_for_each(|_| count.launch(1, args![&mut counter]));
        Ok(host_time(&device, run)? / batch)
    })?;
    ensure!(counter.to_vec()? == [launches], "not all of {launches} launches ran");
    Ok(Measurement::microseconds(&times))
}

/// Bytes with a prime period, so that a misplaced block shows.
fn data(bytes: usize) -> Vec<u8> {
    let period = Vec::from_iter(1..=251);
    let mut data = period.repeat(bytes.div_ceil(period.len()));
    data.truncate(bytes);
    data
}

/// Times by the host's clock what the device's events do not cover.
fn host_time(device: &Device, work: impl FnOnce() -> oclair::Result<()>) -> oclair::Result<Duration> {
    device.queue().finish()?;
    let start = Instant::now();
    work()?;
    device.queue().finish()?;
    Ok(start.elapsed())
}
