//! `--capture`: saves a launch as a `.sim` file, which `oclair sim` can replay.

mod snapshot;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use oclair_api::process::without_signals;
use oclair_launch::{Argument, Kernel};
use oclair_report::Finding;
use oclair_sim::NdRange;

use crate::output;
use crate::program::Binary;
use crate::settings::Settings;

/// A process saves one launch.
static HAS_SAVED: AtomicBool = AtomicBool::new(false);

/// A launch that is about to run.
#[derive(Clone, Copy)]
pub(crate) struct PendingLaunch<'a> {
    pub binary: &'a Binary,
    pub kernel: &'a Kernel,
    pub range: &'a NdRange,
    pub arguments: &'a [Argument],
    pub settings: &'a Settings,
}

/// A launch with its memory as it was before it ran.
pub(crate) struct Capture<'a> {
    launch: oclair_simfile::Launch,
    folder: &'a Path,
    settings: &'a Settings,
}

impl<'a> Capture<'a> {
    /// A launch of the kernel that the user named is saved at once, since it may never end. If they named
    /// none, the result is the launch, for [`Self::save_if_faulty`].
    pub fn begin(pending: PendingLaunch<'a>) -> Option<Self> {
        let (settings, name) = (pending.settings, &pending.kernel.signature().name);
        let request = &settings.capture;
        let folder = request.folder.as_deref().filter(|_| !HAS_SAVED.load(Ordering::Relaxed))?;
        if request.kernel.as_ref().is_some_and(|wanted| wanted != name) {
            return None;
        }
        let PendingLaunch { binary, kernel, range, arguments, .. } = pending;
        let launch = snapshot::take(binary, kernel, range, arguments, &settings.launch);
        let capture = Self { launch: launch.inspect_err(|cause| warn(name, cause)).ok()?, folder, settings };
        if request.kernel.is_none() {
            return Some(capture);
        }
        capture.save();
        None
    }

    /// Saves the launch if it had a finding that fails the run.
    pub fn save_if_faulty(self, findings: &[Finding]) {
        if findings.iter().any(|finding| self.settings.reports.fails(finding)) {
            self.save();
        }
    }

    fn save(mut self) {
        if HAS_SAVED.swap(true, Ordering::Relaxed) {
            return;
        }
        self.launch.device = self.settings.like.as_ref().map(|_| self.settings.device.to_json());
        let name = &self.launch.kernel;
        match without_signals(|| oclair_simfile::write(&self.launch, self.folder)) {
            Ok(path) => {
                output::warn(format_args!(
                    "saved a launch of `{name}` for `oclair sim` as {}",
                    path.display()
                ));
            }
            Err(cause) => warn(name, format_args!("{}: {cause}", self.folder.display())),
        }
    }
}

fn warn(kernel: &str, cause: impl std::fmt::Display) {
    output::warn(format_args!("cannot capture a launch of `{kernel}`: {cause}"));
}
