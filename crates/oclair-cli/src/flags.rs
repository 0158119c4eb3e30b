//! Flags for the driver's table of options.
//!
//! A flag is a way to set its variable. So the command and the programs that it runs read the same text with the
//! same code.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::{Arg, ArgAction, ArgMatches, Args, FromArgMatches, ValueHint, value_parser};
use oclair_runtime::settings::{Key, OnRealDevice, SettingError, Settings, Topic, ValueKind, Variable};

use crate::{output, project};

/// A flag for every option. Help lists those of the given topics.
pub fn listing(topics: &[Topic]) -> impl Iterator<Item = Arg> {
    Key::ALL.iter().map(|key| key.spec()).filter(|spec| !spec.is_internal).map(|spec| {
        let flag = Arg::new(spec.name)
            .long(spec.name)
            .short(spec.short)
            .help(spec.help.unwrap_or_default())
            .help_heading(heading(spec.topic))
            .hide(spec.help.is_none() || !topics.contains(&spec.topic))
            .action(ArgAction::Set)
            .value_parser(value_parser!(OsString));
        match spec.value {
            ValueKind::Switch => flag.num_args(0).default_missing_value("1"),
            ValueKind::File => flag.value_name("FILE").value_hint(ValueHint::FilePath),
            ValueKind::Directory => flag.value_name("DIR").value_hint(ValueHint::DirPath),
            // Build options start with a dash.
            ValueKind::Named(name) => flag.value_name(name).allow_hyphen_values(true),
        }
    })
}

fn heading(topic: Topic) -> &'static str {
    match topic {
        Topic::Build => "Building",
        Topic::Launch | Topic::Host => "Checking",
        Topic::RealDevice | Topic::Identity | Topic::Device => "Device",
        Topic::Report => "Reports",
        Topic::Tool => "Profiling and plugins",
    }
}

/// The flags of [`listing`] that were given, as the variables that they set.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    given: BTreeMap<Variable, OsString>,
    /// Values for variables that the environment lacks.
    defaults: BTreeMap<Variable, OsString>,
}

impl Flags {
    /// Sets a variable for which the environment has no value.
    pub fn set_default(&mut self, variable: Variable, value: &str) {
        if self.lookup(variable).is_none() {
            self.defaults.insert(variable, value.into());
        }
    }

    /// Whether a flag was given.
    pub fn any_given(&self) -> bool {
        !self.given.is_empty()
    }

    /// Whether a flag or the environment names a device to pose as.
    pub fn has_like(&self) -> bool {
        self.lookup(Key::Like.variable()).is_some()
    }

    /// The project's settings, changed by the environment and then by the flags. It shows what there is to say about
    /// the device.
    pub fn settings(&self) -> Result<Settings> {
        let config = project::config()?;
        let (settings, errors) = Settings::from_variables(|variable| self.lookup(variable));
        match errors.into_iter().next() {
            None => {
                self.check_device(&settings)?;
                settings
                    .device
                    .notes
                    .iter()
                    .for_each(|note| output::to_stderr(format_args!("oclair: {note}\n")));
                check_conflicts(settings)
            }
            Some(SettingError { variable, cause }) if self.given.contains_key(&variable) => {
                bail!("--{}: {cause}", variable.key().name())
            }
            Some(SettingError { variable, cause })
                if let Some(config) = config.filter(|_| self.explicit(variable).is_none()) =>
            {
                Err(config.error(variable.key().name(), &cause).into())
            }
            Some(error) => Err(error.into()),
        }
    }

    /// The variables that give another process the same settings, whatever its directory.
    ///
    /// The device to pose as goes into a file in `scratch`. Its own file may be a pipe, and each process that read
    /// that would repeat the notes about it.
    pub fn variables(&self, settings: &Settings, scratch: &Path) -> Result<BTreeMap<String, OsString>> {
        let mut like = None;
        if let Some(device) = &settings.like {
            let path = std::path::absolute(scratch.join("device.json"))?;
            std::fs::write(&path, device.to_json())
                .with_context(|| format!("cannot write {}", path.display()))?;
            like = Some((Key::Like.variable(), path.into()));
        }
        let is_path = |it: &Variable| matches!(it.key().spec().value, ValueKind::File | ValueKind::Directory);
        let paths = Variable::all().filter(is_path).filter_map(|variable| {
            let path = std::path::absolute(self.lookup(variable)?).ok()?;
            Some((variable, path.into()))
        });
        let others = Variable::all().filter_map(|variable| Some((variable, self.lookup(variable)?)));
        let all = others.chain(paths).chain(like);
        Ok(all.map(|(variable, value)| (variable.to_string(), value)).collect())
    }

    /// Refuses the options that would have no effect on the device that runs the kernels. Those of the project's file are
    /// for all of its runs, and so are passed over.
    fn check_device(&self, Settings { real, launch, .. }: &Settings) -> Result<()> {
        if !self.is_on_real_device() {
            ensure!(real.recheck == 0, "--recheck needs a real device, such as --on gpu");
            return Ok(());
        }
        for key in Key::ALL {
            let (variable, spec) = (key.variable(), key.spec());
            if self.explicit(variable).is_none_or(|value| spec.value == ValueKind::Switch && value == "0") {
                continue;
            }
            let name = if self.given.contains_key(&variable) {
                format!("--{}", spec.name)
            } else {
                variable.to_string()
            };
            match spec.on_real_device {
                OnRealDevice::Never => bail!("{name} needs the virtual device, so it cannot go with --on"),
                OnRealDevice::WithRecheck if real.recheck == 0 => {
                    bail!("{name} steers the virtual device, so with --on it needs --recheck N")
                }
                _ => {}
            }
        }
        if self.explicit(Key::Checks.variable()).is_none() {
            return Ok(());
        }
        let checks = launch.checks;
        let others = [checks.races, checks.barriers, checks.uninitialized, checks.arithmetic, checks.host];
        let is_all = checks.memory && !others.contains(&false);
        ensure!(
            is_all || !checks.host,
            "the checker `host` needs the virtual device, so it cannot go with --on"
        );
        ensure!(
            is_all || real.recheck > 0 || !others.contains(&true),
            "a real device has only the checker `memory`; the others in --checks need --recheck N"
        );
        Ok(())
    }

    fn lookup(&self, variable: Variable) -> Option<OsString> {
        let Variable::Oclair(key) = variable else { return self.explicit(variable) };
        // This variable would win over Oclgrind's.
        let oclgrinds = Variable::all().find(|&it| it == Variable::Oclgrind(key)).and_then(Variable::read);
        let is_wanted = || oclgrinds.as_ref().is_none_or(|it| it.is_empty()) && self.suits_device(key);
        let from_project = || project::option(key.name()).filter(|_| is_wanted());
        let value = self.explicit(variable).or_else(|| from_project().map(OsString::from));
        // The project's include folders and macros stay when other options are given.
        let Some(config) = project::config().ok().flatten().filter(|_| key == Key::BuildOptions) else {
            return value;
        };
        let rest = value.or(oclgrinds).unwrap_or_default();
        Some([config.preprocessor_options().into(), rest].join(" ".as_ref()))
    }

    fn is_on_real_device(&self) -> bool {
        self.explicit(Key::On.variable()).is_some_and(|name| !name.eq_ignore_ascii_case("virtual"))
    }

    /// Whether the project's value for an option applies to this run.
    fn suits_device(&self, key: Key) -> bool {
        let rechecks = self.explicit(Key::Recheck.variable()).is_some_and(|count| count != "0");
        !self.is_on_real_device()
            || match key.spec().on_real_device {
                OnRealDevice::Never => false,
                OnRealDevice::WithRecheck => rechecks,
                // A list without `memory` would leave a real device nothing to check.
                OnRealDevice::Works => key != Key::Checks || rechecks,
            }
    }

    /// What the user chose for this run.
    fn explicit(&self, variable: Variable) -> Option<OsString> {
        let own = self.given.get(&variable).or(self.defaults.get(&variable));
        own.cloned().or_else(|| variable.read()).filter(|value| !value.is_empty())
    }
}

/// Refuses options that are each valid, but together would lose output in silence.
fn check_conflicts(settings: Settings) -> Result<Settings> {
    let Settings { capture, reports, tools, .. } = &settings;
    ensure!(capture.kernel.is_none() || capture.folder.is_some(), "--capture-kernel needs --capture DIR");
    settings.check_build_options().context("--build-options")?;
    let outputs = [
        (Key::Log, &reports.log),
        (Key::Report, &reports.json_lines),
        (Key::Sarif, &reports.sarif),
        (Key::ProfileJson, &tools.json),
        (Key::ProfileHtml, &tools.html),
        (Key::Coverage, &tools.coverage),
    ];
    let mut users = BTreeMap::new();
    for (key, path) in outputs {
        // A device, such as standard output, can take several.
        if let Some(path) = path.as_deref().filter(|path| !path.starts_with("/dev"))
            && let Some(other) = users.insert(path, key)
        {
            bail!("--{} and --{} both name {}", other.name(), key.name(), path.display());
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
        for key in Key::ALL {
            if let Ok(Some(value)) = matches.try_get_one::<OsString>(key.name()) {
                self.given.insert(key.variable(), value.clone());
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
pub struct ErrorExitCode {
    /// The exit status when there are errors, or denied warnings
    #[arg(long, value_name = "N", env = unless_empty("OCLAIR_ERROR_EXITCODE"), hide_env = true)]
    #[arg(default_value = &*project::option("error-exitcode").unwrap_or("1".into()).leak())]
    #[arg(help_heading = heading(Topic::Report))]
    error_exitcode: u8,
}

/// An empty variable counts as unset, but clap would read it as a value.
pub fn unless_empty(variable: &str) -> Option<&str> {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty()).then_some(variable)
}

impl ErrorExitCode {
    /// The status of a run in which nothing else went wrong.
    pub fn status(self, has_failed: bool) -> ExitCode {
        if has_failed { self.error_exitcode.into() } else { ExitCode::SUCCESS }
    }
}
