//! Choosing one device.

use std::fmt;

use super::diagnose::INSTALL_A_DRIVER;
use super::{DeviceInfo, DeviceKind, ProblemKind, devices, diagnose, system};
use crate::{Error, Result};

/// Which device to use.
///
/// It converts from an index, from a [`DeviceKind`], and from text as `OCLAIR_DEVICE` takes it: `fastest`,
/// `most-memory`, `gpu`, `accelerator`, `cpu`, `virtual`, an index, or else part of a name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selector {
    /// The GPU with the most FLOPS; failing that an accelerator, a CPU, and last the virtual device.
    Fastest,
    /// Like `Fastest`, by the size of global memory.
    MostMemory,
    /// The device at this place in [`devices`].
    Index(usize),
    /// The fastest device of this kind.
    Kind(DeviceKind),
    /// The fastest device whose name, or whose platform's name, contains this in any case.
    Name(String),
}

impl Selector {
    /// The user's choice in the variable `OCLAIR_DEVICE`, if it is set.
    pub fn from_env() -> Option<Self> {
        let text = std::env::var_os("OCLAIR_DEVICE").filter(|text| !text.is_empty())?;
        Some(text.to_string_lossy().as_ref().into())
    }

    /// The device that this selects, whatever `OCLAIR_DEVICE` says.
    pub fn find(&self) -> Result<&'static DeviceInfo> {
        self.candidates().first().copied().ok_or_else(|| self.no_match())
    }

    /// The devices that match, best first.
    pub(crate) fn candidates(&self) -> Vec<&'static DeviceInfo> {
        let merit = |info: &DeviceInfo| match self {
            Self::MostMemory => info.global_memory as f64,
            _ => info.flops,
        };
        let mut found: Vec<_> = devices().iter().filter(|info| self.matches(info)).collect();
        found.sort_by(|a, b| (a.kind as u8).cmp(&(b.kind as u8)).then(merit(b).total_cmp(&merit(a))));
        found
    }

    fn matches(&self, info: &DeviceInfo) -> bool {
        match self {
            Self::Fastest | Self::MostMemory => true,
            Self::Index(index) => info.index == *index,
            // Under `oclair run` the virtual device stands in for whatever kind the program wants.
            Self::Kind(kind) => info.kind == *kind || system().only_virtual_is_loaded,
            Self::Name(part) => [&info.name, &info.platform.name]
                .iter()
                .any(|name| name.to_lowercase().contains(&part.to_lowercase())),
        }
    }

    pub(crate) fn no_match(&self) -> Error {
        let present =
            devices().iter().map(|info| format!("  device {}: {} ({})", info.index, info.name, info.kind));
        let problems = diagnose();
        let mut lines: Vec<_> =
            present.chain(problems.iter().map(|problem| format!("  problem: {problem}"))).collect();
        if *self == Self::Kind(DeviceKind::Virtual) {
            lines.push("  help: turn on the `sim` feature of oclair".into());
        } else if !problems.iter().any(|problem| problem.kind == ProblemKind::NoDriver) {
            lines.push(format!("  help: {INSTALL_A_DRIVER}"));
        }
        let origin = if Self::from_env().as_ref() == Some(self) { " (from OCLAIR_DEVICE)" } else { "" };
        Error::NoDevice { wanted: format!("`{self}`{origin}"), advice: lines.join("\n") }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fastest => f.write_str("fastest"),
            Self::MostMemory => f.write_str("most-memory"),
            Self::Index(index) => index.fmt(f),
            Self::Kind(kind) => f.write_str(&kind.to_string().to_lowercase()),
            Self::Name(name) => f.write_str(name),
        }
    }
}

impl From<&str> for Selector {
    fn from(text: &str) -> Self {
        match text.trim().to_lowercase().as_str() {
            "fastest" => Self::Fastest,
            "most-memory" => Self::MostMemory,
            "gpu" => Self::Kind(DeviceKind::Gpu),
            "accelerator" => Self::Kind(DeviceKind::Accelerator),
            "cpu" => Self::Kind(DeviceKind::Cpu),
            "virtual" => Self::Kind(DeviceKind::Virtual),
            other => other.parse().map_or_else(|_| Self::Name(text.trim().into()), Self::Index),
        }
    }
}

impl From<usize> for Selector {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl From<DeviceKind> for Selector {
    fn from(kind: DeviceKind) -> Self {
        Self::Kind(kind)
    }
}
