//! `oclair run`, and the driver under the system's loader, with real client programs.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::{OCLAIR, PYTHON, Ran, Scratch, data, has, run};

pub fn with_pyopencl() -> Option<Scratch> {
    has(&[PYTHON, "-c", "import pyopencl"]).then(Scratch::new)
}

pub fn overrun(scratch: &Scratch, flags: &[&str], steps: &[&str]) -> Ran {
    run(scratch
        .command(OCLAIR)
        .arg("run")
        .args(flags)
        .arg(PYTHON)
        .arg(data("programs/overrun.py"))
        .args(steps))
}

/// The script with no `oclair` command above it.
pub fn overrun_through_loader(scratch: &Scratch, variables: &[(&str, &str)], steps: &[&str]) -> Ran {
    scratch.oclair(&["driver", "--install", "--vendors", "vendors"]).ends(0, "");
    let mut python = scratch.command(PYTHON);
    python.env("OCL_ICD_VENDORS", scratch.path("vendors/")).envs(variables.iter().copied());
    run(python.arg(data("programs/overrun.py")).args(steps))
}

fn counts(scratch: &Scratch, report: &str) -> Vec<u64> {
    scratch.report(report).iter().map(|finding| finding["count"].as_u64().unwrap()).collect()
}

#[test]
fn clinfo_sees_one_platform_with_the_sizes_asked_for() {
    if !has(&["clinfo", "--version"]) {
        return;
    }
    let scratch = Scratch::new();
    let value = |info: &str, name: &str| {
        let lines = info.lines().filter(|line| line.split_whitespace().any(|word| word == name));
        lines.map(|line| line.split_whitespace().last().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let info = scratch
        .oclair(&["run", "--devices", "2", "--local-mem-size", "48K", "clinfo", "--raw"])
        .unchecked("");
    assert_eq!(value(&info, "#PLATFORMS"), ["1"]);
    assert_eq!(value(&info, "CL_DEVICE_LOCAL_MEM_SIZE"), ["49152"; 2]);
    assert!(!info.contains(" : error "), "{info}");

    let info = run(scratch.linked_as("oclgrind").args(["--max-wgsize", "64", "clinfo", "--raw"])).clean();
    assert_eq!(value(&info, "CL_DEVICE_LOCAL_MEM_SIZE"), ["32768"]);
    assert_eq!(value(&info, "CL_DEVICE_MAX_WORK_GROUP_SIZE"), ["64"]);
}

#[test]
fn the_driver_stands_in_for_a_loader_that_cannot_be_loaded() {
    if !has(&["clinfo", "--version"]) {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("libOpenCL.so.1", "this hides the system's loader");
    let ran =
        run(scratch.command(OCLAIR).args(["run", "clinfo", "-l"]).env("LD_LIBRARY_PATH", scratch.path("")));
    assert!(ran.ends(0, "").stdout.starts_with("Platform #0: oclair"));
}

#[test]
fn the_program_keeps_its_arguments_and_its_status() {
    let scratch = Scratch::new();
    assert_eq!(
        scratch.oclair(&["run", "-q", "echo", "a b", "--report", "-q"]).unchecked("did not load"),
        "a b --report -q\n"
    );
    scratch.oclair(&["run", "sh", "-c", "exit 42"]).ends(42, "");
    assert_eq!(scratch.oclair(&["run", "sh", "-c", "kill -SEGV $$"]).status.signal(), Some(11));
    scratch.oclair(&["run", "./missing"]).ends(2, "cannot run `./missing`");
    run(scratch.linked_as("oclgrind").arg("./missing")).ends(1, "cannot run `./missing`");
}

#[test]
fn a_file_that_is_no_program_gets_a_hint() {
    let scratch = Scratch::new();
    for (name, hint) in [("a.sim", "`oclair sim`"), ("a.cl", "`oclair check`"), ("mine", "`./mine`")] {
        scratch.write(name, "");
        scratch.oclair(&["run", name]).ends(2, hint);
    }
}

#[test]
fn libraries_that_the_user_added_to_the_loader_are_hidden() {
    let scratch = Scratch::new();
    for variable in ["OCL_ICD_FILENAMES", "OCLAIR_LOADER"] {
        let script = format!("echo ${{{variable}-unset}}");
        let ran = run(scratch.command(OCLAIR).args(["run", "sh", "-c", &script]).env(variable, "other.so"));
        assert_eq!(ran.unchecked("did not load"), "unset\n");
    }
}

#[test]
fn a_user_without_a_cache_can_run_programs() {
    let scratch = Scratch::new();
    scratch.write("cache", "a file is in the way");
    scratch
        .oclair(&["run", "sh", "-c", "test -s \"$(cat \"$OCL_ICD_VENDORS\"*.icd)\""])
        .unchecked("did not load");
}

#[test]
fn a_cache_that_cannot_stand_in_for_the_loader_is_passed_over() {
    let scratch = Scratch::new();
    scratch.write("libOpenCL.so.1", "this hides the system's loader");
    let library = scratch.oclair(&["driver"]).clean();
    std::fs::write(Path::new(&library).with_file_name("as-libOpenCL.so.1"), "a file is in the way").unwrap();
    let mut command = scratch.command(OCLAIR);
    command.args(["run", "sh", "-c", "test -s \"${LD_LIBRARY_PATH%%:*}/libOpenCL.so.1\""]);
    run(command.env("LD_LIBRARY_PATH", scratch.path(""))).unchecked("did not load");
}

#[test]
fn signals_reach_the_program() {
    let script = "trap 'exit 5' TERM; echo ready; while :; do sleep 0.05; done";
    let scratch = Scratch::new();
    let mut oclair = scratch
        .command(OCLAIR)
        .args(["run", "sh", "-c", script])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    BufReader::new(oclair.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    kill(Pid::from_raw(oclair.id().cast_signed()), Signal::SIGTERM).unwrap();
    assert_eq!(oclair.wait().unwrap().code(), Some(5));
}

#[test]
fn a_signal_that_was_ignored_stays_so() {
    let script = "trap '' HUP; exec \"$0\" run sh -c 'kill -HUP $$; kill -TERM $$'";
    assert_eq!(run(Scratch::new().command("sh").args(["-c", script, OCLAIR])).status.signal(), Some(15));
}

#[test]
fn a_clean_program_gets_the_build_options_and_an_empty_report() {
    let Some(scratch) = with_pyopencl() else { return };
    assert_eq!(overrun(&scratch, &["--report", "r", "--build-options", "-DVALUE=3"], &["8"]).clean(), "24\n");
    assert_eq!(scratch.read("r"), "");
}

#[test]
fn findings_merge_across_launches_and_processes() {
    let Some(scratch) = with_pyopencl() else { return };
    let ran = overrun(&scratch, &["--report", "r"], &["9", "fork", "12"]).ends(1, "error[out-of-bounds]");
    assert_eq!((ran.stdout.as_str(), ran.stderr.matches("error[").count()), ("8\n8\n8\n", 1));
    assert_eq!(counts(&scratch, "r"), [1 + 4 + 4]);
}

#[test]
fn each_process_can_have_a_report_of_its_own() {
    let Some(scratch) = with_pyopencl() else { return };
    overrun(&scratch, &["--report", "r-%p"], &["9", "fork", "12"]).ends(1, "error[out-of-bounds]");
    let names = std::fs::read_dir(scratch.path(""))
        .unwrap()
        .flat_map(|entry| entry.unwrap().file_name().into_string());
    let mut all: Vec<_> =
        names.filter(|name| name.starts_with("r-")).map(|name| counts(&scratch, &name)).collect();
    all.sort();
    assert_eq!(all, [[4], [1 + 4]]);
}

#[test]
fn findings_outlive_a_crash_and_the_programs_failure_wins() {
    let Some(scratch) = with_pyopencl() else { return };
    assert_eq!(overrun(&scratch, &["--report", "r"], &["10", "crash"]).status.signal(), Some(9));
    assert_eq!(counts(&scratch, "r"), [2]);
    overrun(&scratch, &[], &["10", "fail"]).ends(7, "error[out-of-bounds]");
}

#[test]
fn through_the_loader_variables_work_and_the_status_is_the_programs() {
    let Some(scratch) = with_pyopencl() else { return };
    let variables = [("OCLAIR_REPORT", "r"), ("OCLAIR_DEVICES", "many")];
    let ran =
        overrun_through_loader(&scratch, &variables, &["9", "fork", "12"]).ends(0, "error[out-of-bounds]");
    ran.ends(0, "oclair: ignoring OCLAIR_DEVICES: expected a whole number");
    assert_eq!(counts(&scratch, "r"), [1 + 4 + 4]);
}

#[test]
fn a_closed_pipe_or_a_full_disk_does_not_harm_the_program() {
    let Some(scratch) = with_pyopencl() else { return };
    let ran = overrun_through_loader(&scratch, &[("OCLAIR_REPORT", "/dev/full")], &["close-stderr", "9"]);
    assert_eq!(ran.clean(), "8\n");
}

#[test]
fn one_line_in_generated_programs_is_one_finding() {
    let Some(scratch) = with_pyopencl() else { return };
    let ran =
        run(scratch.command(OCLAIR).args(["run", "--report", "r", PYTHON]).arg(data("programs/variants.py")));
    assert_eq!(ran.ends(1, "`fill_char`").stderr.matches("error[").count(), 1);
    assert_eq!(counts(&scratch, "r"), [3]);
    assert_eq!(scratch.report("r")[0]["other_kernels"], serde_json::json!(["fill_int", "fill_long"]));
}

/// Rust's test harness runs each test on a thread of that name.
#[test]
#[cfg(target_os = "linux")]
fn under_cargo_a_finding_names_each_thread_that_had_it() {
    const SCRIPT: &str = "
import ctypes, threading, pyopencl as cl
queue = cl.CommandQueue(cl.create_some_context(False))
kernel = cl.Program(queue.context, 'kernel void k(global int *x) { x[get_global_id(0)] = 0; }').build().k
def test(name, items):
    ctypes.CDLL(None).prctl(15, name)
    kernel(queue, (items,), None, buffer).wait()
buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 4)
for case in [(b'short', 2), (b'right', 1), (b'a_very_long_name_indeed', 2)]:
    thread = threading.Thread(target=test, args=case)
    thread.start(), thread.join()";
    let Some(scratch) = with_pyopencl() else { return };
    let ran = run(scratch.command(OCLAIR).env("CARGO", "cargo").args(["run", PYTHON, "-c", SCRIPT]));
    let ran = ran.ends(1, "= note: launched by `short`");
    let list = "oclair: `a_very_long_nam...` has findings\noclair: `short` has findings\n";
    assert!(ran.stderr.ends_with(list) && !ran.stderr.contains("`right`"), "{ran:#?}");
}
