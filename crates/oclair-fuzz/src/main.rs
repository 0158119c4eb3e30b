//! Long runs. Seeds are tried in child processes, so that a crash or a hang costs one seed.

use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Parser;
use oclair_fuzz::{Case, Mode, Peer, agree};

/// Tests oclair with generated kernels.
#[derive(Parser)]
struct Flags {
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// How many seeds to try.
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// How many processes to run at a time.
    #[arg(long, default_value_t = 1)]
    jobs: usize,
    /// How large the kernels are.
    #[arg(long, default_value_t = 1)]
    scale: u32,
    /// Plant defects, and compare the engines' findings.
    #[arg(long, conflicts_with = "peer")]
    defects: bool,
    /// Also compare with the OpenCL platform whose name contains this, such as "Portable" for PoCL.
    #[arg(long)]
    peer: Option<String>,
    /// The peer's build options.
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    peer_options: String,
    /// How many seeds one process tries, and the peer builds as one program.
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..))]
    batch: u64,
    /// How many seconds a process may take.
    #[arg(long, default_value_t = 300)]
    patience: u64,
    /// Leave out the source of a kernel that fails.
    #[arg(long)]
    brief: bool,
    /// Print the kernels instead of running them.
    #[arg(long)]
    print: bool,
    /// Try the seeds from the first of these to before the second, and print one verdict a line.
    #[arg(long, hide = true, num_args = 2)]
    child: Vec<u64>,
}

const PASSED: &str = "passed";

impl Flags {
    fn case(&self, seed: u64) -> Case {
        Case::new(seed, if self.defects { Mode::Defects } else { Mode::Defined }, self.scale)
    }

    fn print(&self, seed: u64) {
        let case = self.case(seed);
        println!("// {:?}\n{}", case.range, case.source);
    }

    fn serve(&self, seeds: Range<u64>) -> Result<()> {
        let patience = Duration::from_secs(self.patience);
        std::thread::spawn(move || {
            std::thread::sleep(patience);
            std::process::abort();
        });
        let cases: Vec<_> = seeds.map(|seed| self.case(seed)).collect();
        let peer = self.peer.as_deref().map(Peer::open).transpose()?;
        let built = peer.as_ref().map(|peer| peer.build(&cases, &self.peer_options)).transpose()?;
        for case in &cases {
            let verdict = agree(case).and_then(|(results, _)| match &built {
                Some(built) => built.run(case)?.must_equal(&results).context("the peer differs"),
                None => Ok(()),
            });
            println!(
                "{}",
                verdict.map_or_else(|error| format!("{error:#}").replace('\n', "\t"), |()| PASSED.into())
            );
        }
        Ok(())
    }

    /// Gives the verdicts of a child process: of all the seeds, or of those before it died.
    fn delegate(seeds: &Range<u64>) -> Result<Vec<String>> {
        let mut child = Command::new(std::env::current_exe()?)
            .args(std::env::args_os().skip(1))
            .args(["--child".into(), seeds.start.to_string(), seeds.end.to_string()])
            .stdout(Stdio::piped())
            .spawn()?;
        let lines = BufReader::new(child.stdout.take().context("no pipe")?).lines();
        let mut verdicts = lines.collect::<Result<Vec<_>, _>>()?;
        let status = child.wait()?;
        // A death before any verdict may be due to any seed of the program.
        if !status.success() && (!verdicts.is_empty() || seeds.end - seeds.start == 1) {
            verdicts.push(format!("the process ended with {status}"));
        }
        Ok(verdicts)
    }

    /// Tries the seeds, and adds those that fail.
    fn try_seeds(&self, mut seeds: Range<u64>, failed: &Mutex<Vec<u64>>) -> Result<()> {
        while !seeds.is_empty() {
            let mut verdicts = Self::delegate(&seeds)?;
            if verdicts.is_empty() {
                verdicts = Self::delegate(&(seeds.start..seeds.start + 1))?;
            }
            for (verdict, seed) in verdicts.iter().zip(&mut seeds).filter(|(verdict, _)| *verdict != PASSED) {
                let mut failed = failed.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
                failed.push(seed);
                println!("seed {seed}: {}", verdict.replace('\t', "\n"));
                if !self.brief {
                    self.print(seed);
                }
            }
        }
        Ok(())
    }

    fn supervise(&self, seeds: Range<u64>) -> Result<ExitCode> {
        let (next, failed) = (AtomicU64::new(seeds.start), Mutex::new(Vec::new()));
        let work = || loop {
            let start = next.fetch_add(self.batch, Ordering::Relaxed);
            if start >= seeds.end {
                return anyhow::Ok(());
            }
            self.try_seeds(start..seeds.end.min(start + self.batch), &failed)?;
        };
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..self.jobs).map(|_| scope.spawn(work)).collect();
            workers.into_iter().try_for_each(|worker| worker.join().ok().context("a worker panicked")?)
        })?;
        let mut failed = failed.into_inner()?;
        failed.sort_unstable();
        println!("{} of the seeds {seeds:?} failed: {failed:?}", failed.len());
        Ok(if failed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn main() -> Result<ExitCode> {
    let flags = Flags::parse();
    let seeds = flags.from..flags.from + flags.count;
    match flags.child[..] {
        [start, end] => flags.serve(start..end)?,
        _ if flags.print => seeds.for_each(|seed| flags.print(seed)),
        _ => return flags.supervise(seeds),
    }
    Ok(ExitCode::SUCCESS)
}
