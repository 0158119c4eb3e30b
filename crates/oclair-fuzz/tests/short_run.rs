//! The first few seeds of each kind of run.

use std::collections::BTreeSet;
use std::process::Command;

use oclair_fuzz::{Case, Mode, Peer, agree, guard_agrees, has_clang};

#[test]
fn engines_agree_on_defined_kernels() {
    for seed in 0..100 {
        let case = Case::new(seed, Mode::Defined, 1 + seed as u32 % 2);
        agree(&case).unwrap_or_else(|error| panic!("seed {seed}: {error:#}\n{}", case.source));
    }
}

#[test]
fn engines_agree_on_planted_defects() {
    let mut kinds = BTreeSet::new();
    for seed in 0..60 {
        let case = Case::new(seed, Mode::Defects, 1);
        let (_, findings) =
            agree(&case).unwrap_or_else(|error| panic!("seed {seed}: {error:#}\n{}", case.source));
        kinds.extend(findings.iter().map(|finding| finding.kind.to_string()));
    }
    assert_eq!(Vec::from_iter(kinds), ["division-by-zero", "misaligned", "null-pointer", "out-of-bounds"]);
}

#[test]
fn the_guard_agrees_with_the_virtual_device() {
    let mut kinds = BTreeSet::new();
    for seed in 0..60 {
        let case = Case::new(seed, if seed % 3 == 0 { Mode::Defined } else { Mode::Defects }, 1);
        let options = oclair_guard::Options { is_strict: seed % 2 == 1, ..Default::default() };
        let findings = guard_agrees(&case, None, &options)
            .unwrap_or_else(|error| panic!("seed {seed}: {error:#}\n{}", case.source));
        kinds.extend(findings.iter().map(|finding| finding.kind.to_string()));
    }
    assert_eq!(Vec::from_iter(kinds), ["division-by-zero", "misaligned", "null-pointer", "out-of-bounds"]);
}

/// In these, whether one fault follows from another shows only once the kernel is optimised.
#[test]
fn the_guard_leaves_out_the_same_symptoms() {
    for seed in [340, 386, 615, 852, 932, 1299, 1327, 1593, 1608, 1802, 1836] {
        guard_agrees(&Case::new(seed, Mode::Defects, 1), None, &Default::default())
            .unwrap_or_else(|error| panic!("seed {seed}: {error:#}"));
    }
}

#[test]
fn pocl_agrees() {
    if let Err(error) = Peer::open("Portable") {
        assert!(std::env::var_os("OCLAIR_TEST_NO_SKIP").is_none(), "PoCL is missing: {error}");
        return println!("skipped, as PoCL is missing: {error}");
    }
    let run = Command::new(env!("CARGO_BIN_EXE_oclair-fuzz"))
        .args("--count 20 --batch 20 --peer Portable --peer-options -cl-opt-disable".split(' '))
        .envs([("POCL_WORK_GROUP_METHOD", "loops"), ("POCL_KERNEL_CACHE", "0")])
        .status();
    assert!(run.unwrap().success());
}

#[test]
fn spirv_from_clang_agrees() {
    for options in ["-O0 -g", "-O2"].into_iter().filter(|_| has_clang()) {
        let arguments = ["--count", "20", "--batch", "20", "--spirv", options];
        assert!(Command::new(env!("CARGO_BIN_EXE_oclair-fuzz")).args(arguments).status().unwrap().success());
    }
}
