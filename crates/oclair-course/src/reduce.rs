//! Chapter 5: reduction, the sum of many values.

use anyhow::Result;
use oclair::{Buffer, Launch};

use crate::lab::{Lab, PAST_THE_CACHE, Work, check, random};

oclair::kernels!(mod reduce = "kernels/reduce.cl", define(GROUP = 1), define(LOADS = 1));

const GROUP: usize = 256;
/// The vectors that each work-item of `batched` reads.
const LOADS: usize = 16;

pub fn run(lab: &Lab) -> Result<()> {
    let source = reduce::source().define("GROUP", GROUP).define("LOADS", LOADS);
    // SAFETY: groups have GROUP work-items, and each launch has the values over those that a work-item reads.
    let kernels = unsafe { lab.device.build(source) }?;
    let len = lab.side(PAST_THE_CACHE).pow(2);
    let values = random(1, len, |rng| rng.u32(..));
    let expected = values.iter().copied().fold(0, u32::wrapping_add);
    let values = lab.device.buffer_from(&values)?;

    let measure = |name, add_to: &dyn Fn(&mut Buffer<u32>) -> oclair::Result<()>| {
        let mut total = lab.device.buffer_from(&[0])?;
        add_to(&mut total)?;
        check(name, &total.to_vec()?, &[expected])?;
        lab.time(name, Work::Bytes(4 * len), || add_to(&mut total))
    };
    let launch = |values_each: usize| Launch::new(len / values_each).local(GROUP);
    measure("contended", &|total| kernels.contended(launch(1), &values, total))?;
    measure("tree", &|total| kernels.tree(launch(1), &values, total))?;
    measure("batched", &|total| kernels.batched(launch(4 * LOADS), &values, total))
}
