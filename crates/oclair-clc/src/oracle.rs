//! Runs clang, which the tests compare this front end with.

#![allow(clippy::print_stderr)]

use std::path::Path;
use std::process::{Command, Output};

/// Runs clang on an OpenCL C file. Without clang the test is skipped, unless skipping is forbidden.
pub(crate) fn clang(arguments: &[&str], file: &Path) -> Option<Output> {
    let language = ["-x", "cl", "-target", "spir64", "-Xclang", "-finclude-default-header"];
    let output = Command::new("clang-15").args(language).args(arguments).arg(file).output().ok();
    if output.is_none() {
        assert!(std::env::var_os("OCLAIR_TEST_NO_SKIP").is_none(), "clang-15 is not installed");
        eprintln!("skipped: clang-15 is not installed");
    }
    output
}
