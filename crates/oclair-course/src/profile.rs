//! Chapter 9: two kernels that do the same arithmetic on the same number of bytes, at different speeds.

use anyhow::Result;
use fastrand::Rng;
use oclair::Launch;

use crate::lab::{Lab, Sides, Work, check, random};

oclair::kernels!(mod drift = "kernels/profile.cl");

pub fn run(lab: &Lab) -> Result<()> {
    // SAFETY: the kernels are launched with one work-item for each particle.
    let kernels = unsafe { drift::load(&lab.device) }?;
    let len = lab.side(Sides { gpu: 4096, cpu: 2048, unit: 32 }).pow(2);
    let (launch, work) = (Launch::new(len).local(256), Work::Bytes(12 * len));

    let mut structs = lab.device.buffer_from(&random(1, 8 * len, Rng::f32))?.cast::<drift::Particle>()?;
    let (x, vx): (Vec<f32>, Vec<f32>) = structs.to_vec()?.iter().map(|p| (p.x, p.vx)).unzip();
    let expected: Vec<f32> = x.iter().zip(&vx).map(|(x, vx)| x + vx).collect();
    let (mut x, vx) = (lab.device.buffer_from(&x)?, lab.device.buffer_from(&vx)?);

    kernels.drift_structs(launch, &mut structs)?;
    check("structs", &Vec::from_iter(structs.to_vec()?.iter().map(|p| p.x)), &expected)?;
    lab.time("structs", work, || kernels.drift_structs(launch, &mut structs))?;

    kernels.drift_arrays(launch, &mut x, &vx)?;
    check("arrays", &x.to_vec()?, &expected)?;
    lab.time("arrays", work, || kernels.drift_arrays(launch, &mut x, &vx))
}
