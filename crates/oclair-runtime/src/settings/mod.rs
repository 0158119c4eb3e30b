//! Everything that a user can choose, as one value.
//!
//! Each option is one row of the table in `table.rs`. That gives it a [`Key`], a flag of the `oclair`
//! command, an `OCLAIR_*` variable and, if Oclgrind has the option too, an `OCLGRIND_*` variable. Text from
//! any of those, or from `clSetContextOptionOCLAIR`, is parsed once into a [`Setting`], which is then stored
//! in the [`Settings`].

mod parse;
mod spec;
mod table;
#[cfg(test)]
mod tests;
mod tools;

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use oclair_clc::{BuildOptions, OptionError};
use oclair_debug::{Frontend, Hook};
use oclair_device::{Description, Sizes};
use oclair_launch::Options;
use oclair_report::{Finding, Suppressions};

pub use spec::{OnRealDevice, Scope, Spec, Topic, ValueKind, Variable};
pub use table::{Key, Setting};
pub use tools::Tools;

static SETTINGS: OnceLock<Settings> = OnceLock::new();

/// The value of every option.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// How kernels are run and checked.
    pub launch: Options,
    /// The debugger's front end, if kernels run under it.
    pub debugger: Option<Frontend>,
    /// How many devices the platform has.
    pub devices: usize,
    /// The device to pose as.
    pub like: Option<Arc<Description>>,
    /// The sizes that the user has set.
    pub sizes: Sizes,
    /// What each device offers, which follows from those two.
    pub device: Arc<Description>,
    /// Appended to the options of every build.
    pub build_options: String,
    /// Whether each failing API call is a finding.
    pub check_api: bool,
    /// Whether each object that is never released is a finding.
    pub leaks: bool,
    /// Whether to list the kernels at the end, with their times.
    pub summary: bool,
    /// The real device to use in place of the virtual one.
    pub real: RealDevice,
    /// Which launch to save for replay.
    pub capture: CaptureRequest,
    /// Where findings go.
    pub reports: Reports,
    /// What else watches launches.
    pub tools: Tools,
}

/// The options of `--on`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RealDevice {
    /// The device, as the user names it.
    pub device: Option<String>,
    /// Where a parent `oclair run` found it.
    pub found: Option<VendorDevice>,
    /// How many launches of each kernel the virtual device repeats.
    pub recheck: u64,
}

/// Lets a process find a device without an ICD loader.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct VendorDevice {
    /// The vendor's driver.
    pub library: PathBuf,
    /// The name of the platform, among that driver's.
    pub platform: String,
    /// The device's place in its platform's list.
    pub position: usize,
}

/// Which launch to save, and where.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CaptureRequest {
    /// An absolute path. Without one, nothing is saved.
    pub folder: Option<PathBuf>,
    /// The kernel whose first launch to save, in place of the first launch that fails.
    pub kernel: Option<String>,
}

/// Which findings are reported, and where. Paths are absolute, and `%p` in one stands for the process id.
#[derive(Clone, Debug, PartialEq)]
pub struct Reports {
    /// The file for text, in place of standard error.
    pub log: Option<PathBuf>,
    /// The file for JSON Lines.
    pub json_lines: Option<PathBuf>,
    /// The file for SARIF.
    pub sarif: Option<PathBuf>,
    /// The most distinct findings of each severity to report.
    pub max_errors: usize,
    /// Whether a warning fails the run, as an error does.
    pub deny_warnings: bool,
    /// The findings to leave out.
    pub suppressions: Suppressions,
    /// The file through which a parent `oclair run` takes the findings.
    pub journal: Option<PathBuf>,
    /// The file through which a test runner takes the findings first. It exists only while tests run.
    pub test_journal: Option<PathBuf>,
    /// The working folder of a parent `oclair run`.
    pub working_folder: Option<PathBuf>,
}

impl Reports {
    /// Whether a finding fails the run.
    pub fn fails(&self, finding: &Finding) -> bool {
        finding.severity.fails(self.deny_warnings) && !self.suppressions.cover(finding)
    }
}

impl Default for Settings {
    fn default() -> Self {
        let launch = Options::default();
        let device = describe_device(None, Sizes::default(), &launch);
        Self {
            launch,
            debugger: None,
            devices: 1,
            like: None,
            sizes: Sizes::default(),
            device,
            build_options: String::new(),
            check_api: false,
            leaks: false,
            summary: false,
            real: RealDevice::default(),
            capture: CaptureRequest::default(),
            tools: Tools::default(),
            reports: Reports {
                log: None,
                json_lines: None,
                sarif: None,
                max_errors: 1000,
                deny_warnings: false,
                suppressions: Suppressions::default(),
                journal: None,
                test_journal: None,
                working_folder: None,
            },
        }
    }
}

/// A variable has a value that its option cannot take.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{variable}: {cause}")]
pub struct SettingError {
    /// The variable.
    pub variable: Variable,
    /// What is wrong with the value.
    pub cause: String,
}

impl Settings {
    /// Stores the value of one option.
    pub fn set(&mut self, mut setting: Setting) {
        // A list of checkers says nothing about NaNs, so the two options can come in either order.
        if let Setting::Checks(checks) = &mut setting {
            checks.nan = self.launch.checks.nan;
        }
        // This option comes before those for the two sizes, so they still win.
        if let Setting::Like(device) = &setting {
            (self.launch.sub_group_size, self.tools.warp_size) =
                (device.sub_group_size(), device.sub_group_size());
        }
        self.store(setting);
    }

    /// These settings with some changed, and the device that follows from that.
    pub fn with(&self, changes: impl Iterator<Item = Setting>) -> Self {
        let mut settings = self.clone();
        changes.for_each(|setting| settings.set(setting));
        settings.device = describe_device(settings.like.as_deref(), settings.sizes, &settings.launch);
        settings
    }

    /// The options to launch with: [`Self::launch`], with the debugger plugged in if the user asked for it.
    pub fn launch_options(&self) -> Cow<'_, Options> {
        let Some(frontend) = self.debugger.clone() else { return Cow::Borrowed(&self.launch) };
        let Reports { suppressions, deny_warnings, .. } = &self.reports;
        let hook = Hook { frontend, suppressions: suppressions.clone(), deny_warnings: *deny_warnings };
        Cow::Owned(Options { debugger: Some(Arc::new(hook)), ..self.launch.clone() })
    }

    /// The settings of this process, read from its environment on first use. A bad value is named on standard
    /// error and ignored.
    pub fn global() -> &'static Settings {
        SETTINGS.get_or_init(|| {
            let (settings, errors) = Self::from_variables(Variable::read);
            for error in errors {
                crate::output::warn(format_args!("ignoring {error}"));
            }
            settings
        })
    }

    /// Makes [`Self::global`] the defaults, in a process whose variables are meant for another.
    pub fn ignore_environment() {
        SETTINGS.get_or_init(Self::default);
    }

    /// The defaults, changed by the `OCLGRIND_*` variables and then by the `OCLAIR_*` ones. An empty variable
    /// counts as unset, and so does a bad one, which also gives an error.
    pub fn from_variables(lookup: impl Fn(Variable) -> Option<OsString>) -> (Self, Vec<SettingError>) {
        let (mut settings, mut errors) = (Self::default(), Vec::new());
        for variable in Variable::all() {
            match lookup(variable).filter(|text| !text.is_empty()).map(|text| variable.parse(&text)) {
                Some(Ok(setting)) => settings.set(setting),
                Some(Err(cause)) => errors.push(SettingError { variable, cause }),
                None => {}
            }
        }
        settings.launch.counting = settings.tools.counting();
        settings.device = describe_device(settings.like.as_deref(), settings.sizes, &settings.launch);
        (settings, errors)
    }

    /// Checks that the device knows the options to add to each build, some of which may be a vendor's.
    pub fn check_build_options(&self) -> Result<(), OptionError> {
        BuildOptions::parse_for(&self.build_options, self.device.target.vendor).map(drop)
    }
}

/// As itself, the device has a compute unit for each thread.
fn describe_device(like: Option<&Description>, mut sizes: Sizes, launch: &Options) -> Arc<Description> {
    let Some(device) = like else {
        sizes.compute_units.get_or_insert(launch.threads.get() as u32);
        return Arc::new(Description::default().resized(sizes, launch.sub_group_size));
    };
    Arc::new(device.resized(sizes, launch.sub_group_size))
}
