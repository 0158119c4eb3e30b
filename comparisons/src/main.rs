//! Measures the host library beside raw C calls, `ocl` and `opencl3`, on the device that `OCLAIR_DEVICE` names or
//! else the fastest. It fails if oclair misses a target.

mod launch;
mod transfer;

use std::time::Instant;

use anyhow::{Result, ensure};
use oclair::Device;

/// A name, and one round of its work.
type Contender<'a> = (&'static str, Box<dyn FnMut() -> Result<()> + 'a>);

struct Standing {
    name: &'static str,
    /// The median time of a round.
    seconds: f64,
    /// The median of its time over the first contender's in the same round.
    ratio: f64,
}

fn main() -> Result<()> {
    let device = Device::fastest()?;
    println!("{} (driver {})", device.info().name, device.info().driver_version);
    let are_met = [launch::compare(&device)?, transfer::compare(&device)?];
    ensure!(are_met == [true; 2], "a target was missed");
    Ok(())
}

/// Runs everybody once in each round, in an order that turns, so that drift and neighbours affect all alike.
fn race(rounds: usize, mut contenders: Vec<Contender>) -> Result<Vec<Standing>> {
    const WARM_UP: usize = 3;
    let mut times = vec![Vec::new(); contenders.len()];
    for round in 0..WARM_UP + rounds {
        for turn in 0..contenders.len() {
            let step =
                if (round / contenders.len()).is_multiple_of(2) { turn } else { contenders.len() - turn };
            let index = (round + step) % contenders.len();
            let start = Instant::now();
            contenders[index].1()?;
            times[index].extend((round >= WARM_UP).then(|| start.elapsed().as_secs_f64()));
        }
    }
    let standing = |((name, _), own): (&Contender, &Vec<f64>)| Standing {
        name,
        seconds: median(own.clone()),
        ratio: median(own.iter().zip(&times[0]).map(|(own, first)| own / first).collect()),
    };
    Ok(contenders.iter().zip(&times).map(standing).collect())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn check(status: i32) -> Result<()> {
    ensure!(status == 0, "an OpenCL call gave {status}");
    Ok(())
}
