//! How an option appears to the user: its flag, its help and its variables.

use std::ffi::{OsStr, OsString};
use std::fmt;

use super::{Key, Setting};

/// What an option acts on, which decides the commands that offer it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// Compiling.
    Build,
    /// Running and checking kernels.
    Launch,
    /// The host program's calls.
    Host,
    /// Running on a real device.
    RealDevice,
    /// Which device to pose as.
    Identity,
    /// The sizes that devices report.
    Device,
    /// Where findings go.
    Report,
    /// The profiler, coverage and plugins.
    Tool,
}

/// What follows an option's flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// Nothing. The variable is `1` or `0`.
    Switch,
    /// The path of a file.
    File,
    /// The path of a folder.
    Directory,
    /// Anything else, with the name that help gives it.
    Named(&'static str),
}

/// What one value of an option holds for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The whole process.
    Process,
    /// A device. Those of `clCreateDeviceOCLAIR` have their own value.
    Device,
    /// A context, which starts with the value of its devices. `clSetContextOptionOCLAIR` changes it.
    Context,
}

/// Whether an option has an effect under `--on`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnRealDevice {
    /// It has.
    Works,
    /// It steers the launches that the virtual device repeats.
    WithRecheck,
    /// It has none.
    Never,
}

/// The description of one option.
#[derive(Clone, Copy, Debug)]
pub struct Spec {
    /// The flag without its dashes. In capitals, it is the end of the variables' names.
    pub name: &'static str,
    /// The one-letter flag.
    pub short: Option<char>,
    /// What follows the flag.
    pub value: ValueKind,
    /// One line of help. An option without it is not listed.
    pub help: Option<&'static str>,
    /// What it acts on.
    pub topic: Topic,
    /// What one value holds for.
    pub scope: Scope,
    /// Whether it has an effect under `--on`.
    pub on_real_device: OnRealDevice,
    /// Whether only one oclair process sets it for another, so that it has no flag.
    pub is_internal: bool,
    in_oclgrind: bool,
}

impl Spec {
    pub(super) fn new(topic: Topic, name: &'static str, value: ValueKind) -> Self {
        let scope = match topic {
            Topic::Build | Topic::Launch => Scope::Context,
            Topic::Identity | Topic::Device => Scope::Device,
            Topic::Host | Topic::RealDevice | Topic::Report | Topic::Tool => Scope::Process,
        };
        let on_real_device = match topic {
            Topic::Build | Topic::RealDevice | Topic::Report => OnRealDevice::Works,
            Topic::Launch => OnRealDevice::WithRecheck,
            Topic::Host | Topic::Identity | Topic::Device | Topic::Tool => OnRealDevice::Never,
        };
        Self {
            name,
            short: None,
            value,
            help: None,
            topic,
            scope,
            on_real_device,
            is_internal: false,
            in_oclgrind: false,
        }
    }

    pub(super) fn on_real_device(self, on_real_device: OnRealDevice) -> Self {
        Self { on_real_device, ..self }
    }

    pub(super) fn help(self, help: &'static str) -> Self {
        Self { help: Some(help), ..self }
    }

    pub(super) fn short(self, letter: char) -> Self {
        Self { short: Some(letter), ..self }
    }

    pub(super) fn per_context(self) -> Self {
        Self { scope: Scope::Context, ..self }
    }

    pub(super) fn per_process(self) -> Self {
        Self { scope: Scope::Process, ..self }
    }

    pub(super) fn internal(self) -> Self {
        Self { is_internal: true, ..self }
    }

    pub(super) fn oclgrind(self) -> Self {
        Self { in_oclgrind: true, ..self }
    }
}

impl Key {
    /// The option of that name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|key| key.name() == name)
    }

    /// Its flag without the dashes.
    pub fn name(self) -> &'static str {
        self.spec().name
    }

    /// Its `OCLAIR_*` variable.
    pub fn variable(self) -> Variable {
        Variable::Oclair(self)
    }
}

/// An environment variable that sets an option. It displays as its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variable {
    /// `OCLGRIND_*`.
    Oclgrind(Key),
    /// `OCLAIR_*`.
    Oclair(Key),
}

impl Variable {
    /// All that are read, in the order in which they are applied.
    pub fn all() -> impl Iterator<Item = Self> {
        let keys = Key::ALL.iter().copied();
        keys.clone().filter(|key| key.spec().in_oclgrind).map(Self::Oclgrind).chain(keys.map(Self::Oclair))
    }

    /// The option that it sets.
    pub fn key(self) -> Key {
        let (Self::Oclgrind(key) | Self::Oclair(key)) = self;
        key
    }

    /// Its value in the environment of this process.
    pub fn read(self) -> Option<OsString> {
        std::env::var_os(self.to_string())
    }

    pub(super) fn parse(self, text: &OsStr) -> Result<Setting, String> {
        // Oclgrind takes anything but 1 to turn a switch off.
        let is_off =
            matches!(self, Self::Oclgrind(key) if key.spec().value == ValueKind::Switch) && text != "1";
        self.key().parse(if is_off { "0".as_ref() } else { text })
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if matches!(self, Self::Oclgrind(_)) { "OCLGRIND" } else { "OCLAIR" };
        write!(f, "{prefix}_{}", self.key().name().to_ascii_uppercase().replace('-', "_"))
    }
}
