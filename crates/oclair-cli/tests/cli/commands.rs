//! `check`, `driver`, `completions`, and what all commands share.

use std::fs;

use crate::support::{OCLAIR, Scratch, data, run};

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
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = Scratch::new().oclair(&["completions", shell]).clean();
        assert!(script.contains("suppressions") && !script.contains("disable-pch"), "{script}");
    }
}

#[test]
fn options_that_do_not_go_together_are_refused() {
    let scratch = Scratch::new();
    scratch.oclair(&["run", "--capture-kernel", "k", "true"]).ends(2, "needs --capture");
    scratch.oclair(&["sim", "--report", "r", "--sarif", "./r", "a.sim"]).ends(2, "--report and --sarif both");
}

#[test]
fn check_refuses_the_flags_that_it_would_ignore() {
    Scratch::new().oclair(&["check", "--report", "r", "a.cl"]).ends(2, "'--report'");
}

#[test]
fn an_empty_variable_counts_as_unset() {
    let mut command = Scratch::new().command(OCLAIR);
    command.current_dir(data("debugger")).args(["sim", "overrun.sim"]);
    run(command.env("OCLAIR_ERROR_EXITCODE", "").env("OCLAIR_CHECKS", "")).ends(1, "error[out-of-bounds]");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_a_failure_and_a_closed_pipe_is_not() {
    let (scratch, sim) = (Scratch::new(), data("debugger/tour.sim"));
    let bench = "bench -d virtual --size 2K --tests upload --samples 1 --plot plot.svg";
    let mut commands = ["--help", "--version", "info", "driver", "completions zsh", bench]
        .map(|line| line.split(' ').collect::<Vec<_>>())
        .to_vec();
    commands.push(vec!["sim", "--coverage", "c.info", sim.to_str().unwrap()]);
    for arguments in &commands {
        let (_, closed) = std::io::pipe().unwrap();
        run(scratch.command(OCLAIR).args(arguments).stdout(closed)).clean();
    }
    for name in ["c.info", "plot.svg"] {
        fs::remove_file(scratch.path(name)).unwrap();
    }
    for arguments in &commands {
        let full = fs::File::create("/dev/full").unwrap();
        run(scratch.command(OCLAIR).args(arguments).stdout(full)).ends(2, "cannot write to standard output");
    }
    assert!(scratch.read("c.info").contains("DA:") && scratch.read("plot.svg").contains("upload"));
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
#[cfg(target_os = "linux")]
fn commands_that_unpack_at_once_agree() {
    let scratch = Scratch::new();
    let paths = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(|| scratch.oclair(&["driver"]).clean())).map(|it| it.join().unwrap())
    });
    assert!(paths.iter().all(|path| *path == paths[0]), "{paths:?}");
    let folder = std::path::Path::new(&paths[0]).parent().unwrap();
    assert_eq!(fs::read_dir(folder).unwrap().count(), 2, "more than the library and `vendors`");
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
