//! Streams chunks through a kernel, so that one uploads while another computes and a third downloads.
//!
//! No event is named: the three queues are ordered by the buffers that their commands use. Any executor will do.

use std::collections::VecDeque;

use oclair::{BufferOptions, Device, QueueOptions};

oclair::kernels!(mod math = "examples/kernels/math.cl");

const CHUNK: usize = 1 << 14;
const CHUNKS: u8 = 12;
const IN_FLIGHT: usize = 3;

/// Runs the example.
pub fn main() -> oclair::Result<()> {
    pollster::block_on(stream())
}

async fn stream() -> oclair::Result<()> {
    let device = Device::fastest()?;
    let math = math::load_guarded(&device)?;
    let (uploads, downloads) =
        (device.new_queue(QueueOptions::new())?, device.new_queue(QueueOptions::new())?);

    let mut free = Vec::new();
    for _ in 0..IN_FLIGHT {
        free.push((
            device.buffer_with::<f32>(CHUNK, BufferOptions::new().mappable())?.on(&uploads),
            device.pinned::<f32>(CHUNK)?,
        ));
    }
    let (mut chunks, mut busy) = (0..CHUNKS, VecDeque::new());
    loop {
        while !free.is_empty()
            && let Some(chunk) = chunks.next()
            && let Some((mut buffer, results)) = free.pop()
        {
            buffer.map_overwrite_async().await?.fill(f32::from(chunk));
            math.square(CHUNK, &mut buffer)?;
            let download = buffer.view(..)?.on(&downloads).read_async(results)?;
            busy.push_back((chunk, buffer, download));
        }
        let Some((chunk, buffer, download)) = busy.pop_front() else { return Ok(()) };
        let results = download.await?;
        assert!(results.iter().all(|&square| square == f32::from(chunk * chunk)));
        println!("chunk {chunk} gave {}", results[0]);
        free.push((buffer, results));
    }
}
