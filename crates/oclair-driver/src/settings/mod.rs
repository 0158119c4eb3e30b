//! Everything that a user can choose, as one value.
//!
//! Each option is one entry of [`TABLE`], which gives it a flag of the `oclair` command, an `OCLAIR_*` variable
//! and, if Oclgrind has the option too, an `OCLGRIND_*` variable.

mod table;
#[cfg(test)]
mod tests;
mod tools;
mod value;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::OnceLock;

use oclair_debug::{Frontend, Launch};
use oclair_report::Suppressions;
use oclair_sim::{Argument, Buffer, Kernel, LaunchError, NdRange, Options, Outcome};

pub use table::TABLE;
pub use tools::Tools;
use value::Value;

/// The value of every option.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// How kernels are run and checked.
    pub launch: Options,
    /// Who gives the debugger its orders, if kernels run under it.
    pub debugger: Option<Frontend>,
    /// How many devices the platform has.
    pub devices: usize,
    /// What each device offers.
    pub limits: Limits,
    /// Appended to the options of every build.
    pub build_options: String,
    /// Whether each failing API call is a finding.
    pub check_api: bool,
    /// Whether each object that is never released is a finding.
    pub leaks: bool,
    /// Which launch to save for replay.
    pub capture: CaptureRequest,
    /// Where findings go.
    pub reports: Reports,
    /// What else watches launches.
    pub tools: Tools,
}

/// The sizes that a device reports and enforces. None is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The number of compute units to report, if not the number of threads.
    pub compute_units: Option<u32>,
    /// Bytes of global memory, which is also the size of the largest buffer.
    pub global_memory: u64,
    /// Bytes of the largest constant buffer.
    pub constant_memory: u64,
    /// Bytes of local memory for each work-group.
    pub local_memory: u64,
    /// Work-items in the largest work-group.
    pub work_group_size: u64,
}

/// Which launch to save, and where.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CaptureRequest {
    /// An absolute path. Without one, nothing is saved.
    pub folder: Option<PathBuf>,
    /// The kernel whose first launch to save, in place of the first launch that has a finding.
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
    /// The most distinct findings to report.
    pub max_errors: usize,
    /// The findings to leave out.
    pub suppressions: Suppressions,
    /// The file through which a parent `oclair run` takes the findings.
    pub journal: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            launch: Options::default(),
            debugger: None,
            devices: 1,
            limits: Limits {
                compute_units: None,
                global_memory: 4 << 30,
                constant_memory: 64 << 20,
                local_memory: 64 << 10,
                work_group_size: 1024,
            },
            build_options: String::new(),
            check_api: false,
            leaks: false,
            capture: CaptureRequest::default(),
            tools: Tools::default(),
            reports: Reports {
                log: None,
                json_lines: None,
                sarif: None,
                max_errors: 1000,
                suppressions: Suppressions::default(),
                journal: None,
            },
        }
    }
}

/// An option was given a value that it cannot take.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{origin}: {cause}")]
pub struct SettingError {
    /// The variable or flag.
    pub origin: String,
    /// What is wrong with the value.
    pub cause: String,
}

impl Settings {
    /// Runs a kernel as these settings say, and so perhaps under the debugger.
    pub fn run(
        &self,
        kernel: &Kernel,
        range: &NdRange,
        arguments: &[Argument],
        others: &dyn Fn() -> Vec<Buffer>,
    ) -> Result<Outcome, LaunchError> {
        let (options, suppressions) = (&self.launch, &self.reports.suppressions);
        Launch { kernel, range, arguments, options, others, suppressions }.run(self.debugger.as_ref())
    }

    /// The settings of this process, read from its environment on first use. A bad value is named on standard
    /// error and ignored.
    pub fn global() -> &'static Settings {
        static SETTINGS: OnceLock<Settings> = OnceLock::new();
        SETTINGS.get_or_init(|| {
            let (settings, errors) = Self::from_variables(|name| std::env::var_os(name));
            for error in errors {
                crate::reporter::warn(format_args!("ignoring {error}"));
            }
            settings
        })
    }

    /// The defaults, changed by the `OCLGRIND_*` variables and then by the `OCLAIR_*` ones. An empty variable
    /// counts as unset, and so does a bad one, which also gives an error.
    pub fn from_variables(lookup: impl Fn(&str) -> Option<OsString>) -> (Self, Vec<SettingError>) {
        let read = |name: &str| lookup(name).filter(|value| !value.is_empty());
        let theirs = TABLE.iter().filter_map(|setting| {
            let name = setting.oclgrind_variable()?;
            let value = read(&name)?;
            // Oclgrind takes anything but 1 to turn a switch off.
            let is_off = setting.value_name.is_none() && value != "1";
            Some((setting, name, if is_off { "0".into() } else { value }))
        });
        let ours = TABLE.iter().filter_map(|setting| {
            let name = setting.variable();
            read(&name).map(|value| (setting, name, value))
        });
        let mut settings = Self::default();
        let errors = theirs.chain(ours).filter_map(|(setting, origin, value)| {
            setting.apply(&mut settings, &value).err().map(|cause| SettingError { origin, cause })
        });
        let errors = errors.collect();
        settings.launch.counting = settings.tools.counting();
        (settings, errors)
    }
}

/// What an option acts on, which decides the commands that offer it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// Compiling.
    Build,
    /// Running and checking kernels.
    Launch,
    /// The host program's calls.
    Host,
    /// The sizes that devices report.
    Device,
    /// Where findings go.
    Report,
    /// The profiler, coverage and plugins.
    Tool,
}

/// One option.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    /// The flag without its dashes. In capitals, it is the end of the variables' names.
    pub name: &'static str,
    /// The one-letter flag.
    pub short: Option<char>,
    /// What help calls the value. A switch has none.
    pub value_name: Option<&'static str>,
    /// One line of help. An option without it is not listed.
    pub help: Option<&'static str>,
    /// What it acts on.
    pub topic: Topic,
    in_oclgrind: bool,
    apply: Apply,
}

type Apply = fn(&mut Settings, Value<'_>) -> Result<(), String>;

impl Setting {
    /// The option of that name.
    pub fn named(name: &str) -> Option<&'static Setting> {
        TABLE.iter().find(|setting| setting.name == name)
    }

    /// The name of its `OCLAIR_*` variable.
    pub fn variable(&self) -> String {
        self.variable_after("OCLAIR_")
    }

    /// The name of its `OCLGRIND_*` variable, if Oclgrind has the option.
    pub fn oclgrind_variable(&self) -> Option<String> {
        self.in_oclgrind.then(|| self.variable_after("OCLGRIND_"))
    }

    fn variable_after(&self, prefix: &str) -> String {
        prefix.to_owned() + &self.name.to_ascii_uppercase().replace('-', "_")
    }

    /// Gives the option a value, such as `1` for a switch. An error says what is wrong, and changes nothing.
    pub fn apply(&self, settings: &mut Settings, value: &OsStr) -> Result<(), String> {
        (self.apply)(settings, Value(value))
    }
}
