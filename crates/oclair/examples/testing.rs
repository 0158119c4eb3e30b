//! Tests of a kernel, for any machine and without `unsafe`. Run them with `cargo test --example testing`.
//!
//! A test fails on a wrong result, and also on a race, a stray access or an uninitialised value that happened
//! to give the right one.

#![forbid(unsafe_code)]

use oclair::{Launch, Local, VirtualDevice};

oclair::kernels!(mod sums = {
    kernel void group_sums(const global int *values, local int *scratch, global int *sums) {
        size_t me = get_local_id(0);
        scratch[me] = values[get_global_id(0)];
        for (size_t step = get_local_size(0) / 2; step > 0; step /= 2) {
#ifndef FORGET_BARRIER
            barrier(CLK_LOCAL_MEM_FENCE);
#endif
            if (me < step) scratch[me] += scratch[me + step];
        }
        if (me == 0) sums[get_group_id(0)] = scratch[0];
    }
});

fn sums_of_ones(source: oclair::Source<sums::Kernels>) -> oclair::Result<Vec<i32>> {
    let device = VirtualDevice::new()?;
    let (values, mut sums) = (device.buffer_from(&[1; 128])?, device.buffer(2)?);
    device.build(source)?.group_sums(Launch::new(128).local(64), &values, Local::new(64), &mut sums)?;
    sums.to_vec()
}

fn main() -> oclair::Result<()> {
    println!("{:?}", sums_of_ones(sums::source())?);
    Ok(())
}

#[test]
fn each_group_is_summed() -> oclair::Result<()> {
    assert_eq!(sums_of_ones(sums::source())?, [64, 64]);
    Ok(())
}

#[test]
fn a_missing_barrier_is_a_race() {
    let outcome = sums_of_ones(sums::source().define("FORGET_BARRIER", 1));
    let Err(oclair::Error::Findings(report)) = outcome else { panic!("no race was found: {outcome:?}") };
    assert!(report.findings.iter().any(|finding| finding.kind == "data-race"), "{report}");
}
