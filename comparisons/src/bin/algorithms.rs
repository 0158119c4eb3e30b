//! Times the algorithms beside a plain read and a plain copy, on the device that `OCLAIR_DEVICE` names or else the
//! fastest. The argument is the power of two of the length. `comparisons/sort` times other libraries.

use std::time::Instant;

use oclair::algorithms::{Algorithms, Operation};
use oclair::{Device, Launch, Result};

oclair::kernels!(mod plain = {
    kernel void read(const global uint4 *input, global uint *output) {
        size_t first = get_group_id(0) * 4 * get_local_size(0) + get_local_id(0);
        uint4 sum = 0;
        for (uint k = 0; k < 4; k++) sum += input[first + k * get_local_size(0)];
        if (all(sum == 12345)) atomic_inc(output);
    }

    kernel void copy(const global uint4 *input, global uint4 *output) {
        output[get_global_id(0)] = input[get_global_id(0)];
    }
});

/// Prints the median of what `round` measures, and returns it.
fn report(name: &str, mut round: impl FnMut() -> Result<f64>) -> Result<f64> {
    let mut times = (0..11).map(|_| round()).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    println!("{name:<24}{:>9.3} ms", times[5] * 1e3);
    Ok(times[5])
}

fn main() -> Result<()> {
    let len =
        1 << std::env::args().nth(1).map_or(28, |power| power.parse().expect("a power of two from 12 up"));
    let device = Device::fastest()?;
    println!("{len} elements of u32 on {}", device.info().name);
    // The host's time from the call until the device is idle, as a user sees it.
    let time = |work: &mut dyn FnMut() -> Result<()>| {
        device.queue().finish()?;
        let start = Instant::now();
        work().and_then(|()| device.queue().finish()).map(|()| start.elapsed().as_secs_f64())
    };
    // SAFETY: the launches below cover exactly the buffers.
    let (plain, algorithms) = (unsafe { plain::load(&device) }?, Algorithms::new(&device));
    let (mut input, mut output) = (device.buffer::<u32>(len)?, device.buffer::<u32>(len)?);
    algorithms.random(&mut input, 1, 0)?;
    let quads = input.view(..)?.cast()?;

    let read =
        report("read", || time(&mut || plain.read(Launch::new(len / 16).local(256), &quads, &mut output)))?;
    let copy =
        report("copy", || time(&mut || plain.copy(len / 4, &quads, &mut output.view_mut(..)?.cast()?)))?;
    let mut total = device.buffer(1)?;
    let reduce =
        report("reduce_into", || time(&mut || algorithms.reduce_into(&input, &mut total, Operation::Sum)))?;
    report("reduce", || time(&mut || algorithms.reduce(&input, Operation::Sum).map(drop)))?;
    let scan =
        report("scan", || time(&mut || algorithms.inclusive_scan(&input, &mut output, Operation::Sum)))?;
    report("random", || time(&mut || algorithms.random(&mut output, 2, 0)))?;
    let mut flags = device.buffer::<u8>(len)?;
    algorithms.random(&mut flags, 3, 0)?;
    report("compact", || time(&mut || algorithms.compact(&input, &flags, &mut output).map(drop)))?;
    let mut values = device.buffer::<u32>(len)?;
    report("sort_by_key", || {
        output.copy_from(&input)?;
        time(&mut || algorithms.sort_by_key(&mut output, &mut values))
    })?;
    report("sort", || output.copy_from(&input).and_then(|()| time(&mut || algorithms.sort(&mut output))))?;
    let sorted = output.view(len - 4096..)?.to_vec()?;
    let sum = |buffer| algorithms.reduce(buffer, Operation::Sum);
    assert!(sorted.is_sorted() && sum(&input)? == sum(&output)?, "the sort is wrong");
    println!("reduce_into has {:.1}% of the read rate", 100.0 * read / reduce);
    println!("scan has {:.1}% of the copy rate", 100.0 * copy / scan);
    Ok(())
}
