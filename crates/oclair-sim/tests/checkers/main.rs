//! Seeded property tests of the checkers.

mod disjointness;
mod mutants;
mod races;
mod schedules;
mod script;

use oclair_clc::{BuildOptions, NoIncludes, Target};
use oclair_ir::Access;
use oclair_report::Finding;
use oclair_sim::{Argument, Buffer, Kernel, NdRange, Options, Program};

/// Compiles the kernel `test`.
fn compile(source: &str) -> Kernel {
    let built =
        oclair_clc::build("test.cl", source, &BuildOptions::default(), &Target::default(), &mut NoIncludes);
    Program::new(built.module.unwrap_or_else(|| panic!("{}", built.log))).unwrap().kernel("test").unwrap()
}

/// Launches groups along one axis, with a buffer of zeros of each size.
fn findings(kernel: &Kernel, [groups, size]: [u64; 2], buffers: &[u64], options: &Options) -> Vec<Finding> {
    let range = NdRange { dimensions: 1, offset: [0; 3], global: [groups * size, 1, 1], local: [size, 1, 1] };
    launch(kernel, &range, buffers, options)
}

fn launch(kernel: &Kernel, range: &NdRange, buffers: &[u64], options: &Options) -> Vec<Finding> {
    let zeros = |&bytes: &u64| {
        let buffer = Buffer::new(bytes, Access::ReadWrite).unwrap();
        buffer.fill(0, buffer.size(), &[0]).unwrap();
        Argument::Buffer(buffer)
    };
    kernel.launch(range, &Vec::from_iter(buffers.iter().map(zeros)), options).unwrap().findings
}

/// One generator for each case. `OCLAIR_TEST_SEEDS` asks for more or fewer than `usual`.
fn seeds(usual: u64) -> impl Iterator<Item = (u64, fastrand::Rng)> {
    let count = std::env::var("OCLAIR_TEST_SEEDS").map_or(usual, |count| count.parse().unwrap());
    (0..count).map(|seed| (seed, fastrand::Rng::with_seed(seed)))
}
