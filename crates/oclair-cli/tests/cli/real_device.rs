//! `--on`, with PoCL as the real device.

use std::path::Path;
use std::process::Command;

use crate::run::with_pyopencl;
use crate::support::{OCLAIR, PYTHON, Ran, Scratch, data, defect_case, has, run};

const POCL: &str = "Portable Computing Language";

fn has_pocl() -> bool {
    has(&["sh", "-c", &format!("'{OCLAIR}' info --format json | grep -q '{POCL}'")])
}

/// A folder with the program `client`, whose scenarios the tests run.
fn with_client() -> Option<Scratch> {
    let scratch = Scratch::new();
    let (source, program) = (data("programs/real_device.c"), scratch.path("client"));
    let build = ["cc", "-g", "-pthread", source.to_str()?, "-o", program.to_str()?, "-lOpenCL"];
    (has_pocl() && has(&build)).then_some(scratch)
}

/// PoCL takes a second for each kernel, so all tests share its cache.
fn command(scratch: &Scratch, program: impl AsRef<Path>) -> Command {
    let mut command = scratch.command(program);
    command.env("POCL_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("pocl"));
    command
}

/// `words` are flags, and then the program with its arguments.
fn on_pocl(scratch: &Scratch, verb: &str, words: &[&str]) -> Ran {
    run(command(scratch, OCLAIR).args([verb, "--on", POCL, "--report", "report"]).args(words))
}

/// Runs a program on PoCL without oclair.
fn alone(scratch: &Scratch, words: &[&str]) -> Ran {
    run(command(scratch, "env").env("OCL_ICD_VENDORS", "pocl.icd").args(words))
}

/// The kind, the line and the count of each finding.
fn findings(scratch: &Scratch) -> Vec<String> {
    let summary = |it: &serde_json::Value| {
        format!("{} {} x{}", it["kind"].as_str().unwrap(), it["locations"][0]["line"], it["count"])
    };
    scratch.report("report").iter().map(summary).collect()
}

#[test]
fn a_program_sees_no_change() {
    let Some(scratch) = with_client() else { return };
    let expected = alone(&scratch, &["./client", "queries"]).ends(0, "").stdout;
    assert!(expected.contains("1 33 64") && expected.contains("hidden: -49"), "{expected}");
    assert_eq!(on_pocl(&scratch, "run", &["./client", "queries"]).ends(0, "").stdout, expected);
    let summarised = on_pocl(&scratch, "run", &["--summary", "./client", "queries"]);
    assert_eq!(summarised.stdout, expected);
    let row = summarised.stderr.lines().find(|line| line.starts_with("  fill")).unwrap();
    assert!(matches!(Vec::from_iter(row.split_whitespace())[..], [_, "1", "1", _, "ms"]), "{row}");
    summarised.ends(0, "Transferred: 256 bytes to the device, 256 from it, and 0 within it");
}

#[test]
fn every_way_to_wait_collects_the_findings_and_no_launch_waits() {
    let Some(scratch) = with_client() else { return };
    for how in ["finish", "read", "event", "poll", "exit", "early"] {
        on_pocl(&scratch, "run", &["./client", "waits", how]).ends(1, "work-item (62, 0, 0)");
        assert_eq!(findings(&scratch), ["out-of-bounds 2 x2"], "{how}");
    }
}

#[test]
fn faults_are_found_and_dropped_however_the_kernel_and_its_memory_were_made() {
    let Some(scratch) = with_client() else { return };
    for (scenario, count, printed) in [
        ("threads", 200, ""),
        ("sub-buffer", 1, "-1 -1 -1\n"),
        ("sub-device", 1, ""),
        ("sub-device-binary", 1, "0 32 63\n"),
        ("callbacks", 4, ""),
        ("svm", 1, ""),
        ("cloned", 1, ""),
        ("linked", 1, "0 7 7\n"),
    ] {
        assert_eq!(on_pocl(&scratch, "run", &["./client", scenario]).ends(1, "`out`").stdout, printed);
        assert_eq!(findings(&scratch), [format!("out-of-bounds 2 x{count}")], "{scenario}");
    }
}

#[test]
fn a_cached_binary_stays_guarded_and_also_works_without_oclair() {
    let Some(scratch) = with_client() else { return };
    for _ in 0..2 {
        on_pocl(&scratch, "run", &["./client", "cached", "1"]).ends(1, "past the end of `out`");
    }
    assert_eq!(alone(&scratch, &["./client", "cached", "0"]).clean(), "1 33 64\n");

    std::fs::remove_dir_all(scratch.path("cache/oclair/programs")).unwrap();
    let unknown = on_pocl(&scratch, "run", &["./client", "cached", "0"]);
    assert_eq!(unknown.ends(1, "`fill` ran unchecked, because its program is a binary").stdout, "1 33 64\n");
}

#[test]
fn pyopencls_cache_is_guarded_whichever_run_filled_it() {
    let Some(scratch) = with_pyopencl().filter(|_| has_pocl()) else { return };
    let script = data("programs/guarded.py");
    let script = script.to_str().unwrap();
    assert_eq!(alone(&scratch, &[PYTHON, script, "0"]).clean(), "[17 21 25 29]\n");
    for _ in 0..2 {
        let ran = on_pocl(&scratch, "run", &["--capture", "saved", PYTHON, script, "1"]);
        assert_eq!(ran.ends(1, "saved a launch of `shade`").stdout, "[ 0 17 21 25]\n");
        assert_eq!(findings(&scratch), ["out-of-bounds 4 x1"]);
    }
    assert_eq!(alone(&scratch, &[PYTHON, script, "0"]).clean(), "[17 21 25 29]\n");

    // The capture has the image and the sampler, for either device.
    let with_dump = scratch.read("saved/shade.sim").replace(">  # out", " dump int>");
    scratch.write("saved/shade.sim", with_dump);
    let replayed = scratch.oclair(&["sim", "saved/shade.sim"]).ends(1, "past the end of `out`");
    assert!(replayed.stdout.contains("out[3] = 25"), "{replayed:#?}");
    assert_eq!(
        on_pocl(&scratch, "sim", &["saved/shade.sim"]).ends(1, &replayed.stderr).stdout,
        replayed.stdout
    );
}

#[test]
fn each_kernel_of_a_large_program_is_checked() {
    let Some(scratch) = with_client() else { return };
    let ran = on_pocl(&scratch, "run", &["./client", "many-kernels"]).ends(1, "kernel `k200`");
    assert_eq!((&*ran.stdout, findings(&scratch)), ("1001 2201 2201\n", vec!["out-of-bounds 200 x2".into()]));
}

#[test]
fn conditions_come_out_as_with_the_vendors_compiler() {
    let Some(scratch) = with_client() else { return };
    assert_eq!(on_pocl(&scratch, "run", &["./client", "macros"]).ends(1, "input.cl:3").stdout, "0 2 2\n");
    let expected = alone(&scratch, &["./client", "conditions"]).clean();
    assert!(expected.starts_with("31 ") && expected.ends_with("3 1\n"), "{expected}");
    assert_eq!(on_pocl(&scratch, "run", &["./client", "conditions"]).clean(), expected);
}

#[test]
fn a_launch_that_never_ends_is_reported() {
    let Some(scratch) = with_client() else { return };
    on_pocl(&scratch, "run", &["--log", "log", "./client", "endless", "log"]).ends(1, "");
    assert!(scratch.read("log").contains("past the end of `out`"));
}

#[test]
fn commands_count_in_the_order_that_user_events_give_them() {
    let Some(scratch) = with_client() else { return };
    on_pocl(&scratch, "run", &["--recheck", "1", "./client", "overtaking"]).clean();
}

#[test]
fn source_that_we_refuse_runs_as_it_is_and_is_reported_at_its_launch() {
    let Some(scratch) = with_client() else { return };
    let ran = on_pocl(&scratch, "run", &["./client", "refused"]).ends(1, "__int128");
    assert_eq!(ran.ends(1, "real_device.c").stdout, "5 5 5\n");
    scratch.write("known", "oclair-suppressions 1\nunchecked fill");
    assert_eq!(
        on_pocl(&scratch, "run", &["--suppressions", "known", "./client", "refused"]).clean(),
        "5 5 5\n"
    );
}

#[test]
fn spirv_runs_guarded_on_a_driver_that_has_none() {
    let Some(scratch) = with_client().filter(|_| has(&["llvm-spirv-15", "--version"])) else { return };
    scratch.write(
        "fill.cl",
        "kernel void fill(global int *out, int shift) {\n\n    out[get_global_id(0) + shift] = 3;\n}\n",
    );
    let compile =
        "clang-15 -c -target spir64 -emit-llvm -O0 -g -cl-std=CL1.2 fill.cl && llvm-spirv-15 fill.bc";
    run(scratch.command("sh").args(["-c", compile])).clean();
    for through_binary in ["0", "1"] {
        assert_eq!(
            on_pocl(&scratch, "run", &["./client", "spirv", through_binary]).ends(1, "fill.cl:3").stdout,
            "0 3 3\n"
        );
    }
}

#[test]
fn the_first_launches_are_rechecked_with_every_checker() {
    let Some(scratch) = with_client() else { return };
    on_pocl(&scratch, "run", &["./client", "racy"]).clean();
    for (launches, expected) in [("1", "data-race 5 x32"), ("2", "data-race 5 x64")] {
        on_pocl(&scratch, "run", &["--recheck", launches, "./client", "racy"]).ends(1, "race on `sums[0]`");
        assert_eq!(findings(&scratch), [expected]);
    }
    // The first launch has written what the second reads.
    on_pocl(&scratch, "run", &["--recheck", "2", "--capture", "saved", "./client", "unset"])
        .ends(1, "saved a launch");
    assert_eq!(findings(&scratch), ["uninitialized 5 x64"]);
    scratch.oclair(&["sim", "saved/add.sim"]).ends(1, "error[uninitialized]");

    on_pocl(&scratch, "run", &["--recheck", "1", "./client", "svm"]).ends(1, "before the start");
    assert_eq!(findings(&scratch), ["out-of-bounds 2 x1"]);
    let large = on_pocl(&scratch, "run", &["--recheck", "1", "./client", "large"]);
    large.ends(0, "only 16385 of the 32768 work-groups of `add` were rechecked");
}

#[test]
fn a_named_kernel_is_captured_with_its_inputs() {
    let Some(scratch) = with_client() else { return };
    on_pocl(&scratch, "run", &["--capture", "saved", "--capture-kernel", "add", "./client", "racy"])
        .ends(0, "add.sim");
    assert_eq!(std::fs::read(scratch.path("saved/add/sums.bin")).unwrap(), [0; 256]);
    scratch.oclair(&["sim", "saved/add.sim"]).ends(1, "error[data-race]");
}

#[test]
fn sim_gives_what_the_virtual_device_gives() {
    let Some(scratch) = has_pocl().then(Scratch::new) else { return };
    for name in [
        "div_empty_segment",
        "oob_local_argument",
        "flags_clamp_read_only",
        "null_optional_bias",
        "clean_reduction",
    ] {
        let case = defect_case(name);
        let expected = scratch.oclair(&["sim", case.to_str().unwrap()]);
        let ran = on_pocl(&scratch, "sim", &[case.to_str().unwrap()]);
        assert_eq!(
            (ran.status, ran.stdout, ran.stderr),
            (expected.status, expected.stdout, expected.stderr),
            "{name}"
        );
    }
}

#[test]
fn sim_runs_a_sub_buffer_that_starts_where_the_device_allows_none() {
    let Some(scratch) = has_pocl().then(Scratch::new) else { return };
    let source = "kernel void test(global int *whole, global int *head, global int *part) {
        int i = get_global_id(0);
        part[i] = head[0] + whole[7];
        whole[4 + i] = head[i];
    }";
    let launch = "version 2\nsource parts.cl\nkernel test\nglobal 3\nlocal 1
        memory parent <size=32 int range=1:1:8>
        <size=32 int in=parent:0 dump>\n<size=4 int in=parent:0>\n<size=8 int in=parent:4>\n";
    scratch.write("parts.cl", source);
    scratch.write("parts.sim", launch);
    let dump = on_pocl(&scratch, "sim", &["parts.sim"]).ends(1, "past the end of `part`").stdout;
    assert!(dump.contains("whole[2] = 9\n  whole[3] = 4\n  whole[4] = 1\n  whole[5] = 0\n"), "{dump}");
    assert_eq!(findings(&scratch), ["out-of-bounds 3 x1", "out-of-bounds 4 x2"]);
}

#[test]
fn a_projects_options_for_the_virtual_device_are_passed_over() {
    let Some(scratch) = has_pocl().then(Scratch::new) else { return };
    let files = [
        ("oclair.toml", "checks = ['races']\nlike = 'h100'\ncoverage = 'lines.info'"),
        ("lines.info", "kept"),
        ("over.cl", "kernel void test(global int *x) { x[1] = 0; }"),
        ("over.sim", "over.cl test 1 1 1 1 1 1 <size=4 int fill=0>"),
    ];
    for (name, text) in files {
        scratch.write(name, text);
    }
    let stderr = on_pocl(&scratch, "sim", &["over.sim"]).ends(1, "past the end of `x`").stderr;
    assert!(!stderr.contains("posing"), "{stderr}");
    assert_eq!(scratch.read("lines.info"), "kept");
}

#[test]
fn options_that_would_do_nothing_are_refused() {
    let scratch = Scratch::new();
    for (flags, message) in [
        (&["--on", "gpu", "--leaks"][..], "--leaks needs the virtual device"),
        (&["--on", "gpu", "--recheck", "1", "--like", "h100"], "--like needs the virtual device"),
        (&["--on", "gpu", "--uniform-writes"], "with --on it needs --recheck"),
        (&["--on", "gpu", "--checks", "memory,races"], "only the checker `memory`"),
        (&["--recheck", "1"], "--recheck needs a real device"),
        (&["--on", "no such device"], "no OpenCL device matches `no such device`"),
    ] {
        scratch.oclair(&[&["run"], flags, &["true"]].concat()).ends(2, message);
    }
}
