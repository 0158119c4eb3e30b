//! `--plugins`, with libraries that are built from C.

use std::path::Path;

use crate::run::{overrun, overrun_through_loader, with_pyopencl};
use crate::support::{Scratch, data, has, run};

const EXAMPLE: &str = "../../oclair-observe/examples/traffic.c";

/// Whether there is a compiler to build the library with.
fn build(scratch: &Scratch, source: &Path, library: &str, flags: &[&str]) -> bool {
    let has_compiler = has(&["cc", "--version"]);
    if has_compiler {
        let mut cc = scratch.command("cc");
        cc.args(["-shared", "-fPIC", "-std=c99", "-Wall", "-Wextra", "-o", library, "-I"]);
        run(cc.arg(data("../../oclair-observe/include")).arg(source).args(flags)).clean();
    }
    has_compiler
}

fn with_kernel() -> Scratch {
    let scratch = Scratch::new();
    let source = "kernel void k(global int *out, local int *slots) {
    if (get_group_id(0) == 1) {
        slots[2] = 7;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[9] = 1;
    }
}";
    scratch.write("k.cl", source);
    scratch.write("k.sim", "k.cl k 3 1 1 1 1 1 <size=4 fill=0> <size=16>");
    scratch
}

#[test]
fn a_plugin_reads_each_field_through_the_header() {
    let scratch = with_kernel();
    if build(&scratch, &data("profile/echo.c"), "echo.so", &[]) {
        assert_eq!(
            scratch.oclair(&["sim", "k.sim", "--plugins", "echo.so"]).ends(1, "out-of-bounds").stdout,
            "k slots k.cl:3:9 item 1/3 group 1 of 1 flags 0 local 1 at 8 size 4 data 7 []
k k k.cl:4:9 item 1/3 group 1 of 1 flags 1 local 0 at 0 size 0 data -1 []
k out-of-bounds k.cl:5:9 item 1/0 group 0 of 0 flags 0 local 0 at 0 size 1 data -1 \
[write of 4 bytes past the end of `out`]
finished
"
        );
    }
}

#[test]
fn the_example_works_under_run_and_through_the_loader() {
    let Some(scratch) = with_pyopencl() else { return };
    if build(&scratch, &data(EXAMPLE), "traffic.so", &[]) {
        let line = "fill read 0 bytes and wrote 32\n";
        let twice = overrun(&scratch, &["--plugins", "traffic.so:./traffic.so"], &["8"]);
        assert_eq!(twice.clean(), format!("{line}{line}8\n"));
        let loaded = overrun_through_loader(&scratch, &[("OCLGRIND_PLUGINS", "traffic.so")], &["8"]);
        assert_eq!(loaded.clean(), format!("{line}8\n"));
    }
}

#[test]
fn a_library_that_is_no_plugin_of_ours_is_refused() {
    let scratch = with_kernel();
    let refuses = |library, cause| scratch.oclair(&["sim", "k.sim", "--plugins", library]).ends(2, cause);
    refuses("absent.so", "--plugins: cannot find absent.so");
    refuses("k.cl", "cannot use the plugin");
    for (flag, cause) in [
        ("-DVERSION=99", "it is for version 99 of the interface"),
        ("-Doclair_plugin_start=initializePlugins", "it does not define `oclair_plugin_start`"),
    ] {
        if build(&scratch, &data("profile/echo.c"), "other.so", &[flag]) {
            refuses("other.so", cause);
        }
    }
}
