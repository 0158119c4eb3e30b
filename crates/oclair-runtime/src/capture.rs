//! `--capture`: saves a launch as a `.sim` file, which `oclair sim` can replay.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};

use oclair_api::process::without_signals;
use oclair_launch::Options;
use oclair_report::Finding;
use oclair_simfile::Launch;

use crate::output;
use crate::settings::Settings;

/// A process saves one launch.
static HAS_SAVED: AtomicBool = AtomicBool::new(false);

/// When a launch is saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// Before it runs, since it may never end: the user named its kernel.
    AtOnce,
    /// Afterwards, if it [`is_faulty`].
    IfFaulty,
}

/// When to save a launch of this kernel, if its memory is worth copying at all.
pub fn trigger(settings: &Settings, kernel: &str) -> Option<Trigger> {
    settings.capture.folder.as_ref().filter(|_| !HAS_SAVED.load(Ordering::Relaxed))?;
    match &settings.capture.kernel {
        Some(wanted) => (wanted == kernel).then_some(Trigger::AtOnce),
        None => Some(Trigger::IfFaulty),
    }
}

/// Whether one of a launch's findings fails the run.
pub fn is_faulty(settings: &Settings, findings: &[Finding]) -> bool {
    findings.iter().any(|finding| settings.reports.fails(finding))
}

/// The options that a replay needs to find the same.
pub fn file_options(options: &Options) -> oclair_simfile::Options {
    oclair_simfile::Options {
        sub_group_size: Some(options.sub_group_size),
        uniform_writes: options.uniform_writes,
        check_nan: options.checks.nan,
        assume_lockstep: options.assume_lockstep,
        seed: Some(options.seed).filter(|&seed| seed != 0),
        explore: Some(options.explore).filter(|schedules| schedules.get() > 1),
        timeout: options.timeout,
    }
}

/// Saves a launch, with its memory as it was before it ran, unless one has been saved already.
pub fn save(settings: &Settings, launch: &Launch) {
    let Some(folder) = &settings.capture.folder else { return };
    if HAS_SAVED.swap(true, Ordering::Relaxed) {
        return;
    }
    let name = &launch.kernel;
    match without_signals(|| oclair_simfile::write(launch, folder)) {
        Ok(path) => {
            output::warn(format_args!("saved a launch of `{name}` for `oclair sim` as {}", path.display()));
        }
        Err(cause) => warn(name, format_args!("{}: {cause}", folder.display())),
    }
}

/// Says why a launch cannot be saved.
pub fn warn(kernel: &str, cause: impl Display) {
    output::warn(format_args!("cannot capture a launch of `{kernel}`: {cause}"));
}
