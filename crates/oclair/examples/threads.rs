//! Four threads share one device, its kernels and an input, and each has a queue of its own.

use oclair::{Device, Launch, QueueOptions};

oclair::kernels!(mod math = "examples/kernels/math.cl");

const LEN: usize = 4096;

/// Runs the example.
pub fn main() -> oclair::Result<()> {
    let device = Device::fastest()?;
    let math = math::load_guarded(&device)?;
    let hundreds = device.buffer_from(&[100.0f32; LEN])?;

    let work = |thread: u8| -> oclair::Result<()> {
        let queue = device.new_queue(QueueOptions::new())?;
        let own = queue.device().buffer_from(&[f32::from(thread); LEN])?;
        let mut sum = queue.device().buffer::<f32>(LEN)?;
        math.add(Launch::new(LEN).on(&queue), &hundreds, &own, &mut sum)?;
        assert_eq!(sum.to_vec()?, [100.0 + f32::from(thread); LEN]);
        println!("thread {thread} is done");
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..4).map(|thread| scope.spawn(move || work(thread))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("the thread panicked"))
    })
}
