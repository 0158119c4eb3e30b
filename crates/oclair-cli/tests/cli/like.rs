//! `--like`, in each command that takes it.

use serde_json::Value;

use crate::support::{Scratch, dumped_values};

fn virtual_device(info: &str) -> Value {
    serde_json::from_str::<Value>(info).unwrap()["devices"].as_array_mut().unwrap().pop().unwrap()
}

#[test]
fn check_builds_for_the_device() {
    let scratch = Scratch::new();
    scratch.write("k.cl", "kernel void k(global double *p) { *p = 1; }");
    scratch.oclair(&["check", "--like", "minimum", "k.cl"]).ends(2, "`double` needs `cl_khr_fp64`");
    scratch
        .oclair(&["check", "--like", "h100", "--build-options", "-cl-nv-verbose", "k.cl"])
        .ends(0, "posing as");
    scratch.oclair(&["check", "--build-options", "-cl-nv-verbose", "k.cl"]).ends(2, "unknown option");
    scratch.oclair(&["check", "--like", "k.cl", "k.cl"]).ends(2, "--like: k.cl: it is not JSON");
}

#[test]
fn sim_holds_a_launch_to_the_device_and_sizes_win() {
    let scratch = Scratch::new();
    scratch.write("k.cl", "kernel void k(local int *p) {}");
    scratch.write("k.sim", "k.cl k 4 1 1 4 1 1 <size=65536>");
    let sim = |flags: &[&str]| scratch.oclair(&[&["sim", "k.sim", "--like", "minimum"], flags].concat());
    sim(&[]).ends(2, "the local size [4, 1, 1]");
    sim(&["--max-wgsize", "4"]).ends(2, "it needs 65536 bytes of local memory, but there are 32768");
    sim(&["--max-wgsize", "4", "--local-mem-size", "64K"]).clean();
}

#[test]
fn ilogb_of_a_nan_is_the_vendors() {
    let scratch = Scratch::new();
    scratch.write(
        "k.cl",
        "kernel void k(global int *out, float nan) {
            vstore4(ilogb((float4)(nan, -8, INFINITY, 0)), 0, out);
            out[4] = ilogb((double)nan), out[5] = FP_ILOGBNAN;
        }",
    );
    scratch.write("k.sim", "k.cl k 1 1 1 1 1 1 <size=24 noinit dump> <size=4> nan");
    for (like, nan) in [("h100", i32::MIN), ("pocl", i32::MAX)] {
        let dump = scratch.oclair(&["sim", "k.sim", "--like", like]).ends(0, "").stdout;
        assert_eq!(
            dumped_values(&dump),
            [nan, 3, i32::MAX, i32::MIN, nan, nan].map(|it| it.to_string()),
            "{like}"
        );
    }
}

#[test]
fn what_info_says_of_a_device_gives_that_device_again() {
    let scratch = Scratch::new();
    let info = |like| {
        let mut command = scratch.command(crate::support::OCLAIR);
        // Real drivers would only slow it down.
        command.env("OCL_ICD_VENDORS", "./").args(["info", "--all", "--format", "json", "--like", like]);
        crate::support::run(&mut command).ends(0, "").stdout
    };
    for preset in ["minimum", "h100", "intel-cpu", "pocl"] {
        let first = info(preset);
        scratch.write("saved.json", &first);
        let (first, again) = (virtual_device(&first), virtual_device(&info("saved.json")));
        assert_eq!((&first["type"], &first), (&"virtual".into(), &again));
        assert_eq!(first["macros"]["__NVPTX__"].is_string(), preset == "h100");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn run_gives_every_process_the_device_and_names_what_is_left_out_once() {
    if crate::support::has(&["clinfo", "--version"]) {
        let scratch = Scratch::new();
        scratch.write("card.json", include_str!("../../../oclair-device/tests/clinfo.json"));
        let ran = scratch.oclair(&[
            "run",
            "--like",
            "card.json#h100",
            "sh",
            "-c",
            "cd / && clinfo -l && clinfo -l",
        ]);
        let counts =
            (ran.stdout.matches("NVIDIA H100").count(), ran.stderr.matches("cl_khr_semaphore").count());
        assert_eq!(counts, (2, 1), "{ran:#?}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_capture_replays_on_the_device_that_it_was_taken_on() {
    const PROGRAM: &str = r#"
import pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices())
program = cl.Program(context, "kernel void k(global int *p) { p[__NV_CL_C_VERSION] = 1; }")
queue, buffer = cl.CommandQueue(context), cl.Buffer(context, cl.mem_flags.READ_WRITE, 4)
program.build("-cl-nv-verbose", cache_dir=False).k(queue, (1,), None, buffer)
queue.finish()
"#;
    let Some(scratch) = crate::run::with_pyopencl() else { return };
    let arguments = ["run", "--like", "h100", "--capture", "saved", crate::support::PYTHON, "-c", PROGRAM];
    scratch.oclair(&arguments).ends(1, "index 300");
    scratch.oclair(&["sim", "saved/k.sim"]).ends(1, "index 300");
}
