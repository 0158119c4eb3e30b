//! Flags for the driver's table of options.
//!
//! A flag is a way to set its variable. So the command and the programs that it runs read the same text with the
//! same code.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::{Arg, ArgAction, ArgMatches, Args, FromArgMatches, ValueHint, value_parser};
use oclair_driver::settings::{Setting, SettingError, Settings, TABLE, Topic};

/// The options that one oclair process sets for another. They have no flag.
const INTERNAL: [&str; 2] = ["journal", "debug-adapter"];

/// A flag for every option. Help lists those of the given topics.
pub fn listing(topics: &[Topic]) -> impl Iterator<Item = Arg> {
    TABLE.iter().filter(|setting| !INTERNAL.contains(&setting.name)).map(|setting| {
        let flag = Arg::new(setting.name)
            .long(setting.name)
            .short(setting.short)
            .help(setting.help.unwrap_or_default())
            .help_heading(heading(setting.topic))
            .hide(setting.help.is_none() || !topics.contains(&setting.topic))
            .action(ArgAction::Set)
            .value_parser(value_parser!(OsString));
        match setting.value_name {
            None => flag.num_args(0).default_missing_value("1"),
            Some(FILE) => flag.value_name(FILE).value_hint(ValueHint::FilePath),
            Some(DIR) => flag.value_name(DIR).value_hint(ValueHint::DirPath),
            // Build options start with a dash.
            Some(name) => flag.value_name(name).allow_hyphen_values(true),
        }
    })
}

const FILE: &str = "FILE";
const DIR: &str = "DIR";

fn heading(topic: Topic) -> &'static str {
    match topic {
        Topic::Build => "Building",
        Topic::Launch | Topic::Host => "Checking",
        Topic::Device => "Device",
        Topic::Report => "Reports",
        Topic::Tool => "Profiling and plugins",
    }
}

/// The flags of [`listing`] that were given, as the variables that they set.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    variables: BTreeMap<String, OsString>,
    /// The options whose variables come from flags.
    given: Vec<&'static Setting>,
}

impl Flags {
    /// Sets a variable for which the environment has no value.
    pub fn set_default(&mut self, variable: &str, value: &str) {
        if self.lookup(variable).is_none() {
            self.variables.insert(variable.into(), value.into());
        }
    }

    /// The environment's settings, changed by the flags.
    pub fn settings(&self) -> Result<Settings> {
        let (settings, errors) = Settings::from_variables(|name| self.lookup(name));
        let Some(error) = errors.into_iter().next() else { return check_together(settings) };
        let flag = self.given.iter().find(|setting| setting.variable() == error.origin);
        let origin = flag.map_or(error.origin, |setting| format!("--{}", setting.name));
        Err(SettingError { origin, ..error }.into())
    }

    /// The variables that give another process the same settings, whatever its directory.
    pub fn variables(&self) -> BTreeMap<String, OsString> {
        let files = TABLE.iter().filter(|setting| matches!(setting.value_name, Some(FILE | DIR)));
        let files =
            files.flat_map(|setting| setting.oclgrind_variable().into_iter().chain([setting.variable()]));
        let files = files.filter_map(|name| {
            let path = std::path::absolute(self.lookup(&name)?).ok()?;
            Some((name, path.into()))
        });
        self.variables.clone().into_iter().chain(files).collect()
    }

    fn lookup(&self, name: &str) -> Option<OsString> {
        self.variables.get(name).cloned().or_else(|| std::env::var_os(name)).filter(|value| !value.is_empty())
    }
}

/// Refuses options that are each valid, but together would lose output in silence.
fn check_together(settings: Settings) -> Result<Settings> {
    let Settings { capture, reports, tools, .. } = &settings;
    ensure!(capture.kernel.is_none() || capture.folder.is_some(), "--capture-kernel needs --capture DIR");
    let outputs = [
        ("--log", &reports.log),
        ("--report", &reports.json_lines),
        ("--sarif", &reports.sarif),
        ("--profile-json", &tools.json),
        ("--profile-html", &tools.html),
        ("--coverage", &tools.coverage),
    ];
    let mut users = BTreeMap::new();
    for (flag, path) in outputs {
        // A device, such as standard output, can take several.
        if let Some(path) = path.as_deref().filter(|path| !path.starts_with("/dev"))
            && let Some(other) = users.insert(path, flag)
        {
            bail!("{other} and {flag} both name {}", path.display());
        }
    }
    Ok(settings)
}

impl FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self::default();
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for setting in TABLE {
            if let Ok(Some(value)) = matches.try_get_one::<OsString>(setting.name) {
                self.variables.insert(setting.variable(), value.clone());
                self.given.push(setting);
            }
        }
        Ok(())
    }
}

/// Each command adds the flags itself, with [`listing`], since each lists other topics.
impl Args for Flags {
    fn augment_args(command: clap::Command) -> clap::Command {
        command
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        command
    }
}

// What the exit status says about findings. A doc comment here would become the commands' help.
#[derive(Args, Clone, Copy, Debug)]
pub struct Verdict {
    /// The exit status when there are findings
    #[arg(long, value_name = "N", env = unless_empty("OCLAIR_ERROR_EXITCODE"), hide_env = true, default_value_t = 1)]
    #[arg(help_heading = heading(Topic::Report))]
    error_exitcode: u8,
}

/// An empty variable counts as unset, but clap would read it as a value.
fn unless_empty(variable: &str) -> Option<&str> {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty()).then_some(variable)
}

impl Verdict {
    /// The status of a run in which nothing else went wrong.
    pub fn status(self, has_findings: bool) -> ExitCode {
        if has_findings { self.error_exitcode.into() } else { ExitCode::SUCCESS }
    }
}
