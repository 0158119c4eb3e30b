//! The faulty kernels in `tests/verdicts` and their repaired twins. Its README defines the comments.

use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use oclair_launch::Options;
use oclair_replay::Simulation;
use oclair_report::{Finding, Kind};
use oclair_sim::{Checks, Engine};

struct Case {
    source: String,
}

impl Case {
    fn fields<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.source
            .lines()
            .filter_map(move |line| line.strip_prefix("// ")?.strip_prefix(name)?.strip_prefix(": "))
    }

    fn text(&self, name: &str) -> String {
        self.fields(name).collect::<Vec<_>>().join("\n")
    }

    /// The findings and the dump of the faulty kernel, or of its twin.
    fn run(&self, is_fixed: bool, options: &Options) -> Result<(Vec<Finding>, String)> {
        let folder = tempfile::tempdir()?;
        let (sizes, arguments) = (self.text("launch").replace('/', "\nlocal"), self.text("arg"));
        let path = folder.path().join("case.sim");
        std::fs::write(path.with_extension("cl"), &self.source)?;
        std::fs::write(
            &path,
            format!("version 2\nsource case.cl\nkernel test\nglobal {sizes}\n{arguments}\n"),
        )?;
        let build_options = format!("{} -DFIXED={}", self.text("options"), u8::from(is_fixed));
        let simulation = Simulation::load(&path, &build_options, &mut |log| eprint!("{log}"))?;
        let mut outcome = simulation.run(options)?;
        simulation.dump_arguments(&mut outcome.printed)?;
        Ok((outcome.findings, String::from_utf8(outcome.printed)?))
    }

    fn check(&self, engine: Engine, threads: NonZeroUsize) -> Result<()> {
        let checks = Checks { nan: self.text("flags") == "--check-nan", ..Checks::ALL };
        let timeout = Some(Duration::from_secs(60));
        let options = Options { engine, threads, checks, timeout, ..Options::default() };
        let (findings, dump) = self.run(true, &options)?;
        ensure!(findings.is_empty(), "the twin has findings: {findings:?}");
        for line in self.fields("prints") {
            ensure!(dump.contains(&format!("{line}\n")), "the twin does not print `{line}`");
        }
        if self.text("expect") == "clean" {
            return Ok(());
        }
        let kind: Kind = self.text("expect").parse().unwrap();
        let is_marked = |line: u32| self.source.lines().nth(line as usize - 1).unwrap().ends_with("// here");
        let (findings, _) = self.run(false, &options)?;
        let is_expected = |it: &Finding| it.kind == kind && it.locations.iter().any(|at| is_marked(at.line));
        ensure!(findings.iter().any(is_expected), "expected {kind} at a marked line: {findings:?}");
        Ok(())
    }
}

#[test]
fn each_fault_is_found_and_each_twin_is_clean_on_any_engine_and_number_of_threads() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/verdicts");
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|end| end == "cl")).collect();
    assert!(!paths.is_empty());
    let mut failures = Vec::new();
    for path in paths {
        let case = Case { source: std::fs::read_to_string(&path).unwrap() };
        for engine in [Engine::Fast, Engine::Portable, Engine::Reference] {
            for threads in [1, 4].map(|count| NonZeroUsize::new(count).unwrap()) {
                let way = format!("{}, {engine} on {threads} threads", path.display());
                failures.extend(case.check(engine, threads).context(way).err().map(|it| format!("{it:#}")));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
