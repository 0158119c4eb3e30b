//! Chapter 3: how fast the device copies and reads, which are the limits of the next two chapters.

use anyhow::Result;
use oclair::vector::Uint4;
use oclair::{Buffer, Launch};

use crate::lab::{Lab, PAST_THE_CACHE, Work, check, random};

oclair::kernels!(mod bandwidth = "kernels/bandwidth.cl", define(LOADS = 1));

/// The vectors that each work-item of `search` reads.
const LOADS: usize = 8;

pub fn run(lab: &Lab) -> Result<()> {
    // SAFETY: each launch has the buffers' bytes over those that one of its work-items moves.
    let kernels = unsafe { lab.device.build(bandwidth::source().define("LOADS", LOADS)) }?;
    let len = lab.side(PAST_THE_CACHE).pow(2);
    let values = random(1, len, |rng| rng.u32(..));
    let from = lab.device.buffer_from(&values)?;
    let launch = |bytes_each: usize| Launch::new(4 * len / bytes_each).local(256);

    let measure = |name, copy: &dyn Fn(&mut Buffer<u32>) -> oclair::Result<()>| {
        let mut to = lab.device.buffer(len)?;
        lab.time(name, Work::Bytes(8 * len), || copy(&mut to))?;
        check(name, &to.to_vec()?, &values)
    };
    measure("copy, 1 byte each", &|to| kernels.copy_bytes(launch(1), &from, to))?;
    measure("copy, 4 bytes each", &|to| kernels.copy_words(launch(4), &from, to))?;
    measure("copy, 16 bytes each", &|to| kernels.copy_vectors(launch(16), &from, to))?;
    measure("copy by the driver", &|to| to.copy_from(&from))?;

    let (vectors, wanted) = (from.cast::<Uint4>()?, values[len - 1]);
    let expected = values.chunks(4).filter(|vector| vector.contains(&wanted)).count();
    let mut hits = lab.device.buffer_from(&[0])?;
    kernels.search(launch(16 * LOADS), &vectors, wanted, &mut hits)?;
    check("search", &hits.to_vec()?, &[expected as u32])?;
    lab.time("read", Work::Bytes(4 * len), || kernels.search(launch(16 * LOADS), &vectors, wanted, &mut hits))
}
