//! Seeded property tests of the checkers.

mod disjointness;
mod growth;
mod locks;
mod memory_model;
mod mutants;
mod races;
mod repeats;
mod schedules;
mod script;
mod sub_groups;

use oclair_clc::{BuildOptions, NoIncludes, Target, Version};
use oclair_ir::Access;
use oclair_launch::{Argument, Kernel, Options, Program};
use oclair_report::Finding;
use oclair_sim::{Buffer, NdRange};

/// Compiles the kernel `test`.
fn compile(source: &str) -> Kernel {
    compile_as(source, Version::default())
}

fn compile_as(source: &str, version: Version) -> Kernel {
    let mut options = BuildOptions::default();
    options.version = Some(version);
    let built = oclair_clc::build("test.cl", source, &options, &Target::default(), &mut NoIncludes);
    Program::new(built.module.unwrap_or_else(|| panic!("{}", built.log))).unwrap().kernel("test").unwrap()
}

fn along_x([groups, size]: [u64; 2]) -> NdRange {
    NdRange { dimensions: 1, offset: [0; 3], global: [groups * size, 1, 1], local: [size, 1, 1] }
}

fn zeros(bytes: u64) -> Buffer {
    let buffer = Buffer::new(bytes, Access::ReadWrite).unwrap();
    buffer.fill(0, buffer.size(), &[0]).unwrap();
    buffer
}

/// Launches groups along one axis, with a buffer of zeros of each size.
fn findings(kernel: &Kernel, shape: [u64; 2], buffers: &[u64], options: &Options) -> Vec<Finding> {
    launch(kernel, &along_x(shape), buffers, options)
}

fn launch(kernel: &Kernel, range: &NdRange, buffers: &[u64], options: &Options) -> Vec<Finding> {
    let arguments: Vec<_> = buffers.iter().map(|&bytes| Argument::Buffer(zeros(bytes))).collect();
    kernel.launch(range, &arguments, options).unwrap().findings
}

/// One generator for each case. `OCLAIR_TEST_SEEDS` asks for more or fewer than `usual`, or for a range such as `7..8`.
fn seeds(usual: u64) -> impl Iterator<Item = (u64, fastrand::Rng)> {
    let wanted = std::env::var("OCLAIR_TEST_SEEDS").unwrap_or(usual.to_string());
    let (first, end) = wanted.split_once("..").unwrap_or(("0", &wanted));
    (first.parse().unwrap()..end.parse().unwrap()).map(|seed| (seed, fastrand::Rng::with_seed(seed)))
}
