//! Which kernels a run built and launched: for `--summary`, and so that a run that checked nothing does not look
//! clean.
//!
//! Under `oclair run` each process appends its entries to a file beside the journal, at once, so that a crash loses
//! none. Without `--summary` it writes only the first launch of each kernel.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use oclair_api::process::{Locked, exit, fork};
use oclair_report::{Finding, Kind, Location};
use oclair_sim::{Activity, Stopwatch};
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::output::{to_stderr, with_locked};
use crate::settings::Settings;
use crate::workspace;

const ACTIVITIES: [Activity; 3] = [Activity::Compiling, Activity::Races, Activity::Barriers];

const LEGEND: &str = "\
`total` is wall time, and includes the other times. `races` and `barriers` are summed over threads.
The other checkers are part of a kernel's code. To see what one costs, leave it out of `--checks`.
";

/// The kernels of a run, by name.
#[derive(Debug, Default)]
pub struct Summary {
    is_driver_loaded: bool,
    kernels: BTreeMap<String, Tally>,
    /// The bytes in each [`Direction`], if the device is a real one.
    transferred: Option<[u64; 3]>,
}

/// Which way a transfer goes.
#[derive(Clone, Copy, Debug)]
pub enum Direction {
    /// From the host.
    ToDevice,
    /// To the host.
    FromDevice,
    /// From one place on the device to another.
    OnDevice,
}

/// What a real device has done since it was last recorded.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    /// For each kernel, its launches and their time on the device.
    pub kernels: BTreeMap<String, (u64, Duration)>,
    /// The bytes in each [`Direction`].
    pub transferred: [u64; 3],
}

#[derive(Debug, Default)]
struct Tally {
    builds: u64,
    /// Those that were refused too.
    launches: u64,
    refusals: u64,
    /// The total, and then that of each of [`ACTIVITIES`].
    times: [Duration; 4],
}

/// Something that a process did.
#[derive(Serialize, Deserialize)]
enum Entry {
    LoadedDriver,
    Built(Vec<String>),
    Started(String),
    Refused(String),
    Ended(String, [Duration; 4]),
    Used(Usage),
}

/// What a process without a parent will show, and the [`fork::generation`] of that process.
static OWN: Locked<Option<(u32, Summary)>> = Locked::new(None);
/// The kernels whose launch has been recorded.
static LAUNCHED: Locked<BTreeSet<String>> = Locked::new(BTreeSet::new());

/// Records that the driver has been loaded.
pub fn start() {
    record(|| Entry::LoadedDriver);
}

/// Records the kernels of an executable.
pub fn built<'a>(kernels: impl Iterator<Item = &'a str>) {
    record(|| Entry::Built(kernels.map(String::from).collect()));
}

/// Records the work of a real device.
pub fn used(usage: Usage) {
    record(|| Entry::Used(usage));
}

/// Runs a launch, and records it. `run` is given a stopwatch if its time is wanted, and fails if it is refused.
pub fn launch<T, E>(kernel: &str, run: impl FnOnce(Option<Arc<Stopwatch>>) -> Result<T, E>) -> Result<T, E> {
    let Settings { summary, reports, .. } = Settings::global();
    if !summary && (reports.journal.is_none() || LAUNCHED.with(|known| known.contains(kernel))) {
        return run(None);
    }
    // Before it runs, since it may never end.
    record(|| Entry::Started(kernel.into()));
    let (stopwatch, started) = (summary.then(Arc::<Stopwatch>::default), Instant::now());
    let outcome = run(stopwatch.clone());
    match (&outcome, stopwatch) {
        (Err(_), _) => record(|| Entry::Refused(kernel.into())),
        (Ok(_), None) => LAUNCHED.with(|known| _ = known.insert(kernel.into())),
        (Ok(_), Some(stopwatch)) => {
            let (total, [a, b, c]) = (started.elapsed(), ACTIVITIES.map(|activity| stopwatch.read(activity)));
            record(|| Entry::Ended(kernel.into(), [total, a, b, c]));
        }
    }
    outcome
}

fn record(entry: impl FnOnce() -> Entry) {
    let Settings { summary, reports, .. } = Settings::global();
    if let Some(journal) = &reports.journal {
        // The first line break ends whatever a process that was killed left unfinished.
        let line = format!("\n{}\n", serde_json::to_string(&entry()).unwrap_or_default());
        // An entry that is lost can make the parent warn, but cannot make the run look clean.
        let options = File::options().read(true).append(true).create(true).clone();
        let _ = with_locked(&file_beside(journal), &options, |file| file.write_all(line.as_bytes()));
    } else if *summary {
        exit::enable_handlers();
        let entry = entry();
        OWN.with(|own| {
            own.take_if(|(generation, _)| *generation != fork::generation());
            own.get_or_insert_with(|| (fork::generation(), Summary::default())).1.add(entry);
        });
    }
}

/// Shows the summary of a process that has no parent to do it.
pub fn finish() {
    if let Some((_, summary)) = OWN.with(Option::take).filter(|own| own.0 == fork::generation()) {
        to_stderr(&summary.table());
    }
}

fn file_beside(journal: &Path) -> PathBuf {
    journal.with_added_extension("kernels")
}

impl Summary {
    /// Takes out the entries that the processes which share a journal have added since the last call.
    pub fn drain(&mut self, journal: &Path) {
        let mut bytes = Vec::new();
        let _ = with_locked(&file_beside(journal), File::options().read(true).write(true), |file| {
            if file.read_to_end(&mut bytes)? > 0 { file.set_len(0) } else { Ok(()) }
        });
        let lines = bytes.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
        lines.flat_map(serde_json::from_slice).for_each(|entry| self.add(entry));
    }

    fn add(&mut self, entry: Entry) {
        self.is_driver_loaded = true;
        match entry {
            Entry::LoadedDriver => {}
            Entry::Built(names) => names.into_iter().for_each(|name| self.tally(name).builds += 1),
            Entry::Started(name) => self.tally(name).launches += 1,
            Entry::Refused(name) => self.tally(name).refusals += 1,
            Entry::Ended(name, times) => {
                self.tally(name).times.iter_mut().zip(times).for_each(|(sum, time)| *sum += time)
            }
            Entry::Used(Usage { kernels, transferred }) => {
                let sums = self.transferred.get_or_insert_default();
                sums.iter_mut().zip(transferred).for_each(|(sum, bytes)| *sum = sum.saturating_add(bytes));
                for (name, (launches, time)) in kernels {
                    let tally = self.tally(name);
                    tally.launches += launches;
                    tally.times[0] += time;
                }
            }
        }
    }

    fn tally(&mut self, kernel: String) -> &mut Tally {
        self.kernels.entry(kernel).or_default()
    }

    /// The names of the kernels that ran.
    pub fn launched(&self) -> impl Iterator<Item = &str> {
        self.kernels.iter().filter(|(_, tally)| tally.launches > tally.refusals).map(|(name, _)| &**name)
    }

    /// A finding about `program` for each pattern that fits no kernel that ran.
    pub fn missing_kernels(&self, patterns: &[String], program: &Path) -> Vec<Finding> {
        let is_missing =
            |pattern: &&String| !self.launched().any(|name| WildMatch::new(pattern).matches(name));
        let finding = |pattern| Finding {
            locations: vec![Location {
                file: workspace::name_of(program),
                host: true,
                ..Location::default()
            }],
            notes: vec![self.progress()],
            ..Finding::new(Kind::Unchecked, format!("no kernel that matches `{pattern}` was launched"))
        };
        patterns.iter().filter(is_missing).map(finding).collect()
    }

    /// How far the run got with its kernels, in a few words.
    pub fn progress(&self) -> String {
        const MAX_NAMES: usize = 8;
        let list = |names: Vec<&str>| {
            let shown =
                Vec::from_iter(names.iter().take(MAX_NAMES).map(|name| format!("`{name}`"))).join(", ");
            let more = names.len().saturating_sub(MAX_NAMES);
            if more == 0 { shown } else { format!("{shown} and {more} more") }
        };
        if self.launched().next().is_some() {
            format!("the program launched {}", list(self.launched().collect()))
        } else if !self.kernels.is_empty() {
            format!("the program only built {}", list(self.kernels.keys().map(String::as_str).collect()))
        } else if self.is_driver_loaded {
            "the program loaded oclair's driver, but built no kernel".into()
        } else {
            "the program did not load oclair's driver".into()
        }
    }

    /// The table of `--summary`, with the slowest kernel first.
    pub fn table(&self) -> String {
        let (built, launched) = (self.kernels.len(), self.launched().count());
        let title = format!(
            "Summary: {built} kernel{} built, {launched} launched\n",
            if built == 1 { "" } else { "s" }
        );
        let transfers = self.transferred.map(|bytes| {
            let [to, from, on] = bytes;
            format!("Transferred: {to} bytes to the device, {from} from it, and {on} within it\n")
        });
        if built == 0 {
            return title + &transfers.unwrap_or_default();
        }
        let (headings, footer): (&[&str], _) = match &transfers {
            Some(transfers) => (&["builds", "launches", "on device"], &**transfers),
            None => (
                &["builds", "launches", "total", "compiling", "races", "barriers"],
                if launched > 0 { LEGEND } else { "" },
            ),
        };
        let mut kernels = Vec::from_iter(&self.kernels);
        kernels.sort_by_key(|(_, tally)| std::cmp::Reverse(tally.times[0]));
        let width = self.kernels.keys().map(|name| name.chars().count()).fold("kernel".len(), usize::max);
        let row = |name: &str, cells: &[&str]| {
            let cells = cells.iter().take(headings.len()).map(|cell| format!("  {cell:>10}"));
            format!("  {name:width$}{}\n", cells.collect::<String>())
        };
        let heading = row("kernel", headings);
        let rows = kernels.into_iter().map(|(name, tally)| {
            let [total, compiling, races, barriers] = tally.times.map(|time| match time {
                Duration::ZERO => "-".into(),
                _ => format!("{:.2} ms", time.as_secs_f64() * 1e3),
            });
            let [builds, launches] =
                [tally.builds, tally.launches.saturating_sub(tally.refusals)].map(|it| it.to_string());
            row(name, &[&builds, &launches, &total, &compiling, &races, &barriers])
        });
        [title, heading].into_iter().chain(rows).collect::<String>() + footer
    }
}
