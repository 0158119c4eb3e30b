//! A mutation fuzzer: feeds a parser damaged copies of good inputs.

mod edit;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Seek, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, Once, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow};
use cpu_time::ProcessTime;
use fastrand::Rng;

use edit::Mutator;

/// The processor time after which one input counts as a hang.
const TIMEOUT: Duration = Duration::from_secs(20);

/// How many changed inputs are kept to be changed further, and the size of the largest.
const CORPUS_SIZE: usize = 1000;
const MAX_CORPUS_BYTES: usize = 8 << 10;

/// How far an input got without a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// It got an error message.
    Refused,
    /// It was taken, but there was nothing to run.
    Accepted,
    /// It was taken and put to use.
    Ran,
}

/// One reader's test.
pub struct Campaign {
    /// What its files are called.
    pub name: &'static str,
    /// Good inputs.
    pub seeds: Vec<Vec<u8>>,
    /// Phrases with two spaces between them. Those of a line can replace each other, `\n` is a line break, and
    /// `$` takes the text that the phrase replaces.
    pub vocabulary: &'static str,
    /// How many inputs to try, unless `OCLAIR_TEST_FUZZ_SECONDS` asks for a long run.
    pub short_run: usize,
}

impl Campaign {
    /// Fails if `read` does for some input, or if any thread panics meanwhile, even where that is caught.
    pub fn run(&self, read: impl Fn(&[u8]) -> Result<Reach>) {
        if let Some(path) = std::env::var_os("OCLAIR_TEST_FUZZ_INPUT") {
            return println!("{:?}", without_panics(|| read(&std::fs::read(path)?)).unwrap());
        }
        // Panics and processor time are those of the whole process.
        static EXCLUSIVE: Mutex<()> = Mutex::new(());
        let _exclusive = EXCLUSIVE.lock().unwrap_or_else(PoisonError::into_inner);
        let length = setting("OCLAIR_TEST_FUZZ_SECONDS").map(Duration::from_secs);
        let mut rng = Rng::with_seed(setting("OCLAIR_TEST_FUZZ_SEED").unwrap_or(0));
        let mutator = Mutator::new(&self.seeds, self.vocabulary);
        let mut latest = length.map(|_| File::create(self.path("latest")).unwrap());
        let (heartbeat, beats) = mpsc::sync_channel(1);
        std::thread::spawn(move || abort_on_a_hang(&beats));

        let (mut kept, mut reaches, mut faults) = (Vec::new(), BTreeMap::new(), BTreeMap::new());
        let (start, mut count) = (ProcessTime::now(), 0);
        while length.map_or(count < self.short_run, |length| start.elapsed() < length) {
            let parents = if kept.is_empty() || rng.u8(..4) == 0 { &self.seeds } else { &kept };
            let input = mutator.change(&parents[rng.usize(..parents.len())], &mut rng);
            if let Some(file) = &mut latest {
                file.rewind().and(file.write_all(&input)).and(file.set_len(input.len() as u64)).unwrap();
            }
            _ = heartbeat.try_send(());
            count += 1;
            match without_panics(|| read(&input)) {
                Ok(reach) => {
                    *reaches.entry(reach).or_insert(0) += 1;
                    let is_deepest = reach > Reach::Refused && reaches.keys().all(|&other| other <= reach);
                    if is_deepest && input.len() <= MAX_CORPUS_BYTES {
                        kept.push(input);
                    }
                    if kept.len() > CORPUS_SIZE {
                        kept.swap_remove(rng.usize(..CORPUS_SIZE));
                    }
                }
                Err(fault) => {
                    _ = faults.entry(format!("{fault:#}")).or_insert_with(|| self.save(count, &input, &fault))
                }
            }
        }
        println!("{}: {count} inputs in {:.0?} of processor time: {reaches:?}", self.name, start.elapsed());
        assert!(faults.is_empty(), "{faults:#?}");
        assert!(reaches.len() > 1, "the inputs were all refused, or none was");
    }

    fn save(&self, number: usize, input: &[u8], fault: &anyhow::Error) -> PathBuf {
        let path = self.path(&number.to_string());
        std::fs::write(&path, input).unwrap();
        println!("{}: {fault:#}", path.display());
        path
    }

    fn path(&self, end: &str) -> PathBuf {
        std::env::temp_dir().join(format!("oclair-fuzz-{}-{end}", self.name))
    }
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

fn abort_on_a_hang(beats: &Receiver<()>) {
    let mut last_beat = ProcessTime::now();
    while last_beat.elapsed() < TIMEOUT {
        std::thread::sleep(Duration::from_millis(200));
        match beats.recv_timeout(Duration::ZERO) {
            Ok(()) => last_beat = ProcessTime::now(),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
    // The test harness would hold back what `eprintln!` writes.
    _ = writeln!(std::io::stderr(), "one input has taken more than {TIMEOUT:?}");
    std::process::abort();
}

/// The compiler and the driver turn their panics into errors, so only a hook sees them all.
fn without_panics(read: impl FnOnce() -> Result<Reach>) -> Result<Reach> {
    static PLACE: Mutex<Option<String>> = Mutex::new(None);
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            PLACE.lock().unwrap().get_or_insert(info.location().map(ToString::to_string).unwrap_or_default());
            print(info);
        }));
    });
    PLACE.lock().unwrap().take();
    match (panic::catch_unwind(AssertUnwindSafe(read)), PLACE.lock().unwrap().take()) {
        (Ok(reach), None) => reach,
        (_, place) => Err(anyhow!("a panic at {}", place.unwrap_or_default())),
    }
}

/// The repository's files that match a pattern such as `crates/*/tests/**/*.cl`, with their contents.
pub fn files(pattern: &str) -> Vec<(PathBuf, Vec<u8>)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let paths = glob::glob(&format!("{}/{pattern}", glob::Pattern::escape(&root.to_string_lossy()))).unwrap();
    paths.map(Result::unwrap).map(|path| (path.clone(), std::fs::read(path).unwrap())).collect()
}
