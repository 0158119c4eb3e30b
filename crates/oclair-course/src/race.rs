//! Chapter 8: the virtual device finds a missing barrier, whether or not the result shows it.

use anyhow::{Result, bail};
use oclair::{Device, Error, Launch, VirtualDevice};

use crate::lab::{Lab, check};

oclair::kernels!(mod race = "kernels/race.cl");

const LEN: usize = 64;

pub fn run(lab: &Lab) -> Result<()> {
    let values: Vec<i32> = (0..).take(LEN).collect();

    // A faulty kernel is safe on the virtual device, and only there.
    let checker = VirtualDevice::new()?;
    match reverse(&checker, &race::load_virtual(&checker)?, &values) {
        Err(Error::Findings(report)) => println!("Without its barrier, on the virtual device:\n\n{report}\n"),
        Err(other) => return Err(other.into()),
        Ok(_) => bail!("the race went unnoticed; is its checker turned off?"),
    }

    // SAFETY: with its barrier the kernel has no race, and it is launched as one group on 64 values.
    let fixed = unsafe { lab.device.build(race::source().define("FIXED", 1)) }?;
    let expected: Vec<i32> = values.iter().copied().rev().collect();
    check("reverse", &reverse(&lab.device, &fixed, &values)?, &expected)
}

fn reverse(device: &Device, kernels: &race::Kernels, values: &[i32]) -> oclair::Result<Vec<i32>> {
    let mut values = device.buffer_from(values)?;
    kernels.reverse(Launch::new(LEN).local(LEN), &mut values)?;
    values.to_vec()
}
