//! `check`, `driver`, `completions`, and what all commands share.

use std::fs;

use crate::support::{OCLAIR, Scratch, run};

#[test]
fn check_builds_every_file_and_fails_if_one_does() {
    let scratch = Scratch::new();
    scratch.write("size.h", "#define SIZE 4");
    scratch.write("good.cl", "#include \"size.h\"\nkernel void k(global int *p) { *p = SIZE; }");
    scratch.write("needs.cl", "#ifndef N\n#error give N\n#endif\n");
    assert_eq!(scratch.oclair(&["check", "--build-options", "-D N", "good.cl", "needs.cl"]).clean(), "");
    run(scratch.command(OCLAIR).args(["check", "needs.cl"]).env("OCLGRIND_BUILD_OPTIONS", "-DN")).clean();
    let ran = scratch.oclair(&["check", "none.cl", "needs.cl", "good.cl"]).ends(2, "cannot read none.cl");
    ran.ends(2, "needs.cl:2:2");
}

#[test]
fn a_bad_option_is_named_as_it_was_given() {
    let scratch = Scratch::new();
    scratch.oclair(&["sim", "--timeout", "soon", "a.sim"]).ends(2, "error: --timeout: expected a time");
    scratch.oclair(&["run", "--nonsense", "true"]).ends(2, "--nonsense");
    let ran = run(scratch.command(OCLAIR).args(["run", "true"]).env("OCLGRIND_MAX_WGSIZE", "big"));
    ran.ends(2, "error: OCLGRIND_MAX_WGSIZE: expected a whole number");
}

#[test]
fn completions_know_the_flags() {
    assert!(Scratch::new().oclair(&["completions", "bash"]).clean().contains("--suppressions"));
}

#[test]
#[cfg(target_os = "linux")]
fn driver_prints_a_library_that_loads_and_mends_a_damaged_one() {
    let scratch = Scratch::new();
    let path = scratch.oclair(&["driver"]).clean();
    fs::write(path.trim_end(), "damaged").unwrap();
    assert_eq!(scratch.oclair(&["driver"]).clean(), path);
    // SAFETY: the library is ours, and loading it runs nothing.
    let library = unsafe { libloading::Library::new(path.trim_end()) }.unwrap();
    // SAFETY: the function is not called.
    assert!(unsafe { library.get::<extern "C" fn()>("clGetExtensionFunctionAddress") }.is_ok());
}

#[test]
fn driver_registers_a_copy_outside_the_cache_and_removes_it() {
    let scratch = Scratch::new();
    let ran = scratch.oclair(&["driver", "--install", "--vendors", "vendors"]).ends(0, "registered in");
    assert_eq!(scratch.read("vendors/oclair.icd"), ran.stdout);
    assert!(fs::exists(ran.stdout.trim_end()).unwrap() && !scratch.path("cache").exists());
    scratch.oclair(&["driver", "--uninstall", "--vendors", "vendors"]).clean();
    assert_eq!(fs::read_dir(scratch.path("vendors")).unwrap().count(), 0);
}
