//! Parsers for the forms that options' values take.

use std::ffi::OsStr;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use oclair_clc::{BuildOptions, Vendor};
use oclair_debug::Frontend;
use oclair_device::Description;
use oclair_report::Suppressions;
use oclair_sim::{Checks, Engine};

/// What a user wrote for an option.
#[derive(Clone, Copy)]
pub(super) struct Text<'a>(pub &'a OsStr);

impl Text<'_> {
    fn parse<T>(self, expected: impl Display, parse: impl FnOnce(&str) -> Option<T>) -> Result<T, String> {
        let parsed = self.0.to_str().map(str::trim).and_then(parse);
        parsed.ok_or_else(|| format!("expected {expected}, found `{}`", self.0.display()))
    }

    pub fn switch(self) -> Result<bool, String> {
        self.parse("1 or 0", |text| match text.to_ascii_lowercase().as_str() {
            "1" | "true" | "yes" | "on" => Some(true),
            "0" | "false" | "no" | "off" => Some(false),
            _ => None,
        })
    }

    pub fn number<T: FromStr + PartialOrd + Display>(self, range: RangeInclusive<T>) -> Result<T, String> {
        let expected = format_args!("a whole number from {} to {}", range.start(), range.end());
        self.parse(expected, |text| text.parse().ok().filter(|number| range.contains(number)))
    }

    pub fn power_of_two(self, most: u32) -> Result<u32, String> {
        let parse =
            |text: &str| text.parse().ok().filter(|&number: &u32| number.is_power_of_two() && number <= most);
        self.parse(format_args!("a power of two up to {most}"), parse)
    }

    pub fn bytes(self) -> Result<u64, String> {
        let parse = |text: &str| parse_size::Config::new().with_binary().parse_size(text).ok();
        self.parse("a size above 0, such as 65536 or 64K", |text| parse(text).filter(|&size| size > 0))
    }

    /// Seconds, or a time with units. Zero means no limit.
    pub fn time_limit(self) -> Result<Option<Duration>, String> {
        let time = self.parse("a time, such as 10, 0.5, 200ms or 2min", |text| match text.parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => humantime::parse_duration(text).ok(),
        })?;
        Ok(Some(time).filter(|time| !time.is_zero()))
    }

    pub fn checks(self) -> Result<Checks, String> {
        self.parse("all, none, or a list from memory,races,barriers,uninitialized,arithmetic,host", |text| {
            text.split(',').try_fold(Checks::NONE, |checks, name| match name.trim() {
                "memory" => Some(Checks { memory: true, ..checks }),
                "races" => Some(Checks { races: true, ..checks }),
                "barriers" => Some(Checks { barriers: true, ..checks }),
                "arithmetic" => Some(Checks { arithmetic: true, ..checks }),
                "host" => Some(Checks { host: true, ..checks }),
                "uninitialized" => Some(Checks { uninitialized: true, ..checks }),
                "all" => Some(Checks::ALL),
                "none" => Some(checks),
                _ => None,
            })
        })
    }

    /// The switch for the debugger's console.
    pub fn console(self) -> Result<Option<Frontend>, String> {
        Ok(self.switch()?.then_some(Frontend::Console))
    }

    pub fn adapter(self) -> Result<Frontend, String> {
        self.parse("what `oclair dap` sets", |text| text.parse().ok().map(Frontend::Adapter))
    }

    pub fn json<T: serde::de::DeserializeOwned>(self) -> Result<T, String> {
        self.parse("what `oclair run` sets", |text| serde_json::from_str(text).ok())
    }

    pub fn engine(self) -> Result<Engine, String> {
        self.parse("fast, avx2, interpreted, portable or reference", |text| text.parse().ok())
    }

    pub fn name(self) -> Result<String, String> {
        self.parse("a name", |text| Some(text.to_owned()))
    }

    pub fn build_options(self) -> Result<String, String> {
        let text = self.parse("text", |text| Some(text.to_owned()))?;
        // Which vendor's options are right depends on another option.
        if !Vendor::ALL.into_iter().any(|vendor| BuildOptions::parse_for(&text, Some(vendor)).is_ok()) {
            BuildOptions::parse(&text).map_err(|error| error.to_string())?;
        }
        Ok(text)
    }

    pub fn device(self) -> Result<Arc<Description>, String> {
        Description::load(self.0).map(Arc::new)
    }

    /// Absolute, because the program may change its directory before it has a finding.
    pub fn path(self) -> Result<PathBuf, String> {
        std::path::absolute(self.0).map_err(|error| error.to_string())
    }

    pub fn libraries(self) -> Result<Vec<PathBuf>, String> {
        let find = |path: PathBuf| {
            path.canonicalize().map_err(|error| format!("cannot find {}: {error}", path.display()))
        };
        std::env::split_paths(self.0).filter(|path| !path.as_os_str().is_empty()).map(find).collect()
    }

    pub fn suppressions(self) -> Result<Suppressions, String> {
        let path = Path::new(self.0).display();
        let text = oclair_clc::files::read_source(self.0);
        let text = text.map_err(|error| format!("cannot read {path}: {error}"))?;
        text.parse().map_err(|error| format!("{path}:{error}"))
    }
}
