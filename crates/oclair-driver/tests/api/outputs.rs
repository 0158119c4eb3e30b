//! Output that cannot be written, in a process that has its signals as a C program does.

use std::os::fd::{AsFd, AsRawFd};
use std::process::Command;

use crate::child::{in_child, run_in_child};
use crate::client::*;

const FILES: [&str; 6] = [
    "OCLAIR_LOG",
    "OCLAIR_REPORT",
    "OCLAIR_SARIF",
    "OCLAIR_PROFILE_JSON",
    "OCLAIR_PROFILE_HTML",
    "OCLAIR_COVERAGE",
];

fn print_and_overrun() {
    // SAFETY: the default action needs no handler.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let client = Client::printing();
    let buffer = client.buffer(&[0]);
    let kernel =
        client.kernel("kernel void k(global int *a) { printf(\"%d\\n\", ++*a); a[1] = 0; }", &[buffer]);
    for _ in 0..2 {
        assert_eq!(client.launch(kernel, &[1], &[]), CL_SUCCESS);
    }
    assert_eq!(client.read::<i32>(buffer), [2]);
}

fn with_tiny_files() {
    // SAFETY: the limit is a valid one.
    unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 10, rlim_max: 10 }) };
    print_and_overrun();
}

#[test]
fn a_full_disk_is_named_once_for_findings_and_once_for_counts() {
    // Coverage that goes to a device has its sources saved in the working folder.
    let folder = tempfile::tempdir().unwrap();
    let prepare =
        |command: &mut Command| _ = command.envs(FILES.map(|name| (name, "/dev/full"))).current_dir(&folder);
    let Some(output) = run_in_child(prepare, print_and_overrun) else { return };
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{stderr}");
    assert_eq!(stderr.matches("error[out-of-bounds]").count(), 1, "{stderr}");
    assert_eq!(stderr.matches("cannot write /dev/full: No space left").count(), 2, "{stderr}");
}

#[test]
fn a_limit_on_the_size_of_files_does_not_end_the_program() {
    let folder = tempfile::tempdir().unwrap();
    let names = Vec::from_iter(FILES.into_iter().chain(["OCLAIR_CAPTURE"]));
    let paths = Vec::from_iter(names.iter().map(|name| folder.path().join(name).display().to_string()));
    let variables = Vec::from_iter(names.into_iter().zip(paths.iter().map(String::as_str)));
    let Some((_, stderr)) = in_child(&variables, with_tiny_files) else { return };
    assert!(stderr.contains("error[out-of-bounds]") && stderr.contains("cannot capture"), "{stderr}");
    assert_eq!(stderr.matches("File too large").count(), 3, "{stderr}");
}

#[test]
fn closed_pipes_do_not_end_the_program_or_change_its_signals() {
    let scenario = || {
        let (_, pipe) = std::io::pipe().unwrap();
        let stdout = std::io::stdout().as_fd().try_clone_to_owned().unwrap();
        // SAFETY: the descriptors are open.
        let redirect = |from: &dyn AsRawFd, to| unsafe { libc::dup2(from.as_raw_fd(), to) };
        redirect(&pipe, 1);
        redirect(&pipe, 2);
        print_and_overrun();
        redirect(&stdout, 1);
        assert!(!nix::sys::signal::SigSet::thread_get_mask().unwrap().contains(nix::sys::signal::SIGPIPE));
    };
    let variables = [("OCLAIR_REPORT", "/dev/stdout"), ("OCLAIR_PROFILE", "1"), ("OCLAIR_INST_COUNTS", "1")];
    in_child(&variables, scenario);
}

#[test]
fn findings_that_cannot_reach_the_parent_are_printed_and_the_parent_knows() {
    let folder = tempfile::tempdir().unwrap();
    let journal = folder.path().join("journal");
    std::fs::write(&journal, "").unwrap();
    let Some((_, stderr)) = in_child(&[("OCLAIR_JOURNAL", journal.to_str().unwrap())], with_tiny_files)
    else {
        return;
    };
    assert_eq!(stderr.matches("error[out-of-bounds]").count(), 1, "{stderr}");
    assert!(oclair_runtime::reporter::journal::drain(&journal).is_err());
}
