//! `--capture`: saves a launch so that `oclair sim` can replay it. `docs/sim-files.md` gives the format.

mod folder;
mod write;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use oclair_report::Finding;
use oclair_sim::{Argument, Buffer, Kernel, NdRange, OutOfMemory, Snapshot};

use crate::program::Recipe;
use crate::reporter;
use crate::settings::Settings;

/// A process saves one launch.
static IS_DONE: AtomicBool = AtomicBool::new(false);

/// A launch that is about to run.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub recipe: &'a Recipe,
    pub kernel: &'a Kernel,
    pub range: &'a NdRange,
    pub arguments: &'a [Argument],
    pub settings: &'a Settings,
}

/// A launch with its memory as it was before it ran.
pub(crate) struct Capture<'a> {
    subject: Subject<'a>,
    folder: &'a Path,
    stretches: Vec<Stretch<'a>>,
    /// The program-scope variables.
    variables: Vec<(&'a str, Snapshot)>,
}

/// The part of one allocation that the arguments can reach.
struct Stretch<'a> {
    views: Vec<&'a Buffer>,
    address: u64,
    contents: Snapshot,
}

impl<'a> Capture<'a> {
    /// A launch of the kernel that the user named is saved at once, since it may never end. If they named
    /// none, the result is the launch, for [`Self::save_if_faulty`].
    pub fn begin(subject: Subject<'a>) -> Option<Self> {
        let wish = &subject.settings.capture;
        let folder = wish.folder.as_deref().filter(|_| !IS_DONE.load(Ordering::Relaxed))?;
        if wish.kernel.as_ref().is_some_and(|name| *name != subject.kernel.signature().name) {
            return None;
        }
        let capture = Self::copy(subject, folder).inspect_err(|cause| warn(subject, cause)).ok()?;
        if wish.kernel.is_none() {
            return Some(capture);
        }
        capture.save();
        None
    }

    /// Saves the launch if it had a finding that is not suppressed.
    pub fn save_if_faulty(self, findings: &[Finding]) {
        if findings.iter().any(|finding| !self.subject.settings.reports.suppressions.cover(finding)) {
            self.save();
        }
    }

    fn copy(subject: Subject<'a>, folder: &'a Path) -> Result<Self, OutOfMemory> {
        let mut groups: Vec<Vec<&Buffer>> = Vec::new();
        for view in subject.arguments.iter().filter_map(Argument::buffer) {
            match groups.iter_mut().find(|group| group[0].shares_allocation_with(view)) {
                Some(group) => group.push(view),
                None => groups.push(vec![view]),
            }
        }
        let stretch = |views: Vec<&'a Buffer>| {
            Snapshot::of(&views).map(|(contents, address)| Stretch { views, address, contents })
        };
        let variable = |(name, buffer)| Ok((name, Snapshot::of(&[buffer])?.0));
        Ok(Self {
            subject,
            folder,
            stretches: groups.into_iter().map(stretch).collect::<Result<_, _>>()?,
            variables: subject.kernel.program().variables().map(variable).collect::<Result<_, _>>()?,
        })
    }

    fn save(self) {
        if IS_DONE.swap(true, Ordering::Relaxed) {
            return;
        }
        match reporter::without_signals(|| self.write()) {
            Ok(path) => {
                let name = &self.subject.kernel.signature().name;
                reporter::warn(format_args!(
                    "saved a launch of `{name}` for `oclair sim` as {}",
                    path.display()
                ));
            }
            Err(cause) => warn(self.subject, format_args!("{}: {cause}", self.folder.display())),
        }
    }
}

fn warn(subject: Subject<'_>, cause: impl std::fmt::Display) {
    reporter::warn(format_args!("cannot capture a launch of `{}`: {cause}", subject.kernel.signature().name));
}
