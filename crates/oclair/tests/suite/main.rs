//! One suite for every device of the machine: the virtual one, PoCL, a GPU. `OCLAIR_DEVICE` narrows it to one.
//!
//! Tests of a feature run on the devices that report it. Those named `trap_` each close a trap that users of
//! other libraries have reported.

// Every kernel here is launched within its buffers, and the run on the virtual device checks that.
#![allow(clippy::undocumented_unsafe_blocks)]

mod algorithms;
mod arrays;
mod buffers;
mod cost;
#[cfg(windows)]
mod d3d11;
mod files;
mod findings;
mod generic;
mod gl;
mod guarded;
mod images;
mod launches;
mod machine;
mod observers;
mod programs;
mod queues;
mod signatures;
mod stress;
mod typed;

use std::ffi::OsStr;
use std::fmt::Debug;
use std::process::{Command, ExitStatus};

use oclair::{Device, DeviceInfo, DeviceKind, Result, Selector};

oclair::kernels!(mod basic = "tests/kernels/basic.cl");

fn skip(reason: &str) {
    assert!(std::env::var_os("OCLAIR_TEST_NO_SKIP").is_none(), "{reason}");
    eprintln!("skipped: {reason}");
}

fn devices() -> Vec<&'static DeviceInfo> {
    if let Some(selector) = Selector::from_env() {
        return vec![selector.find().unwrap()];
    }
    if oclair::devices().iter().all(|info| info.kind == DeviceKind::Virtual) {
        skip("there is no driver such as PoCL, so only the virtual device is tested");
    }
    oclair::devices().iter().collect()
}

/// Runs a test on each device that `has` what it needs, and fails on any finding that it leaves behind.
fn on_devices_with(has: impl Fn(&DeviceInfo) -> bool, test: impl Fn(&Device) -> Result<()>) {
    for info in devices().into_iter().filter(|info| has(info)) {
        eprintln!("on {}", info.name);
        let device = Device::open(info).unwrap();
        test(&device).and_then(|()| device.queue().finish()).unwrap();
    }
}

fn on_each_device(test: impl Fn(&Device) -> Result<()>) {
    on_devices_with(|_| true, test);
}

fn on_real_devices(test: impl Fn(&Device) -> Result<()>) {
    on_devices_with(|info| info.kind != DeviceKind::Virtual, test);
}

fn load_basic(device: &Device) -> Result<basic::Kernels> {
    unsafe { basic::load(device) }
}

#[track_caller]
fn assert_fails<T: Debug>(outcome: Result<T>, with: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(with), "expected {with:?} in: {message}");
}

const IS_CHILD: &str = "OCLAIR_TEST_IS_CHILD";

/// In the child, runs `body` and gives `None`. In the parent, runs the calling test with these variables, and
/// gives what it printed.
fn in_child(variables: &[(&str, &OsStr)], body: impl FnOnce()) -> Option<String> {
    let (status, printed) = status_of_child(variables, body)?;
    assert!(status.success() && printed.contains("1 passed"), "{printed}");
    Some(printed)
}

/// Like [`in_child`], for a child that may fail.
fn status_of_child(variables: &[(&str, &OsStr)], body: impl FnOnce()) -> Option<(ExitStatus, String)> {
    if std::env::var_os(IS_CHILD).is_some() {
        body();
        return None;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]).env(IS_CHILD, "1");
    let output = command.env_remove("OCLAIR_DEVICE").envs(variables.iter().copied()).output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    Some((output.status, printed))
}
