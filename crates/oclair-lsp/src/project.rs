//! What `oclair.toml` and the command's flags say about the files of one folder.

use std::path::{Path, PathBuf};

use oclair_clc::{BuildOptions, Target};
use oclair_config::Config;
use oclair_report::Finding;

use crate::files::{self, Watched};

/// The most findings of a report that are shown.
const MAX_FINDINGS: usize = 1000;

/// The most files and folders that a search for sources looks at.
const MAX_ENTRIES: usize = 50_000;

/// What the command tells the server. Its options win over those of `oclair.toml`.
#[derive(Clone, Debug)]
pub struct Options {
    /// `--build-options`.
    pub build_options: Option<String>,
    /// `--like`.
    pub like: Option<String>,
    /// `--report`, as an absolute path.
    pub report: Option<PathBuf>,
    /// Gives the language of the device that `like` names, or says what is wrong with the name.
    pub load_target: fn(&str) -> Result<Target, String>,
}

#[derive(Default)]
pub struct Project {
    /// The folder of `oclair.toml`, or else the editor's, or else the file's own.
    pub root: PathBuf,
    /// Whether the folders under the root belong to it.
    is_tree: bool,
    pub options: BuildOptions,
    pub target: Target,
    /// What is wrong with the options, with the place in `oclair.toml` if they came from there.
    pub problem: Option<Problem>,
    pub report: Option<PathBuf>,
    pub findings: Vec<Finding>,
    pub watched: Watched,
}

pub enum Problem {
    InFile(oclair_config::Error),
    InFlag(String),
}

impl Project {
    /// `editor_root` is the editor's folder that holds `folder`.
    pub fn load(folder: &Path, editor_root: Option<&Path>, given: &Options) -> Self {
        let mut project = Self::default();
        folder.ancestors().for_each(|folder| project.watched.add(&folder.join("oclair.toml")));
        let config = Config::find(folder).unwrap_or_else(|error| {
            project.problem = Some(Problem::InFile(error));
            None
        });
        let root = config.as_ref().and_then(|config| config.path().parent()).or(editor_root);
        (project.root, project.is_tree) = (root.unwrap_or(folder).into(), root.is_some());
        if let Err(problem) = project.set_options(config.as_ref(), given) {
            project.problem = Some(problem);
        }
        if let Some(name) = given.report.clone().or_else(|| Some(config?.option("report")?.into())) {
            project.read_report(name);
        }
        project
    }

    fn set_options(&mut self, config: Option<&Config>, given: &Options) -> Result<(), Problem> {
        let option = |name, flag: &Option<String>| flag.clone().or_else(|| config?.option(name));
        let problem = |name, flag: &Option<String>, cause: String| match config.filter(|_| flag.is_none()) {
            Some(config) => Problem::InFile(config.error(name, &cause)),
            None => Problem::InFlag(format!("--{name}: {cause}")),
        };
        if let Some(like) = option("like", &given.like) {
            self.watched.add(like.as_ref());
            self.target = (given.load_target)(&like).map_err(|cause| problem("like", &given.like, cause))?;
        }
        let wrong = |cause| problem("build-options", &given.build_options, cause);
        let preprocessor = config.map(Config::preprocessor_options).unwrap_or_default();
        let text =
            format!("{preprocessor} {}", option("build-options", &given.build_options).unwrap_or_default());
        self.options =
            BuildOptions::parse_for(&text, self.target.vendor).map_err(|it| wrong(it.to_string()))?;
        match self.options.version.filter(|version| !self.target.versions.contains(version)) {
            Some(version) => Err(wrong(format!("the device does not support `-cl-std=CL{version}`"))),
            None => Ok(()),
        }
    }

    /// Of the files that a name with `%p` stands for, the latest is the report.
    fn read_report(&mut self, name: PathBuf) {
        let pattern = name.file_name().and_then(|name| name.to_str()?.split_once("%p"));
        self.report = match pattern.zip(name.parent()) {
            None => Some(name),
            Some(((prefix, suffix), folder)) => {
                self.watched.add(folder);
                let fits = |name: &str| name.strip_prefix(prefix)?.strip_suffix(suffix)?.parse::<u32>().ok();
                let entries = folder.read_dir().into_iter().flatten().flatten();
                let reports = entries.filter(|it| it.file_name().to_str().and_then(fits).is_some());
                reports.map(|it| it.path()).max_by_key(|path| files::stamp(path))
            }
        };
        let Some(path) = &self.report else { return };
        self.watched.add(path);
        // A program may be writing its last line just now.
        let text = files::read(path).ok().flatten().unwrap_or_default();
        self.findings = oclair_report::json_lines::parse(&text).flatten().take(MAX_FINDINGS).collect();
    }

    /// Its `.cl` files, without those that Git ignores.
    pub fn sources(&self) -> Vec<PathBuf> {
        let mut walk = ignore::WalkBuilder::new(&self.root);
        let entries = walk.max_depth((!self.is_tree).then_some(1)).sort_by_file_name(Ord::cmp).build();
        entries.take(MAX_ENTRIES).flatten().map(|it| it.into_path()).filter(|path| is_source(path)).collect()
    }
}

/// Whether a file is named as a program is, and not as a header.
pub fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "cl")
}
