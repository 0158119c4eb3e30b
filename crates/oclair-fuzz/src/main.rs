//! Long runs. Seeds are tried in child processes, so that a crash or a hang costs one seed.

use std::collections::BTreeSet;
use std::ops::Range;
use std::process::{Command, ExitCode, Output, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Parser;
use oclair_fuzz::{Case, Mode, Peer, agree, compile_to_spirv, front_ends_agree, guard_agrees, load_spirv};
use oclair_launch::Program;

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
    /// Plant defects, and compare the findings. A peer can run those only through the guard.
    #[arg(long)]
    defects: bool,
    /// Compare the guarded kernel with the virtual device. It runs on the peer, or else on the virtual device too.
    #[arg(long)]
    guard: bool,
    /// Use the guard's strict mode.
    #[arg(long, requires = "guard")]
    strict: bool,
    /// Also compare with the OpenCL platform whose name contains this, such as "Portable" for PoCL.
    #[arg(long)]
    peer: Option<String>,
    /// The peer's build options.
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    peer_options: String,
    /// Compare our front end with SPIR-V that clang makes with these options, such as "-O0", instead of the engines.
    #[arg(long, allow_hyphen_values = true, conflicts_with_all = ["peer", "defects"])]
    spirv: Option<String>,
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
    /// Leave the peer out, to learn whose fault a crash was.
    #[arg(long, hide = true)]
    alone: bool,
}

/// The seeds that did not pass.
#[derive(Default)]
struct Tally {
    failed: Vec<u64>,
    peer_died: Vec<u64>,
}

const PASSED: &str = "passed";
const PEER_DIED: &str = "the peer crashes or hangs";

fn print_verdict(verdict: Result<()>) {
    println!("{}", verdict.map_or_else(|error| format!("{error:#}").replace('\n', "\t"), |()| PASSED.into()));
}

/// The cases are one program, which is halved until LLVM's translator takes it.
fn compare_with_spirv(cases: &[Case], options: &str) -> Result<()> {
    let source = tempfile::Builder::new().suffix(".cl").tempfile()?;
    std::fs::write(&source, String::from_iter(cases.iter().map(|case| case.source.as_str())))?;
    match (
        compile_to_spirv(source.path(), &format!("-cl-std=CL1.2 -ffp-contract=off {options}")),
        cases.len(),
    ) {
        (Ok(module), _) => {
            let program = Program::new(load_spirv(&module)?)?;
            cases.iter().for_each(|case| print_verdict(front_ends_agree(case, &program)));
        }
        (Err(_), 1) => println!("{PEER_DIED}"),
        (Err(_), count) => {
            cases.chunks(count.div_ceil(2)).try_for_each(|half| compare_with_spirv(half, options))?
        }
    }
    Ok(())
}

impl Flags {
    fn case(&self, seed: u64) -> Case {
        Case::new(seed, if self.defects { Mode::Defects } else { Mode::Defined }, self.scale)
    }

    fn listing(&self, seed: u64) -> String {
        let case = self.case(seed);
        format!("// {:?}\n{}", case.range, case.source)
    }

    fn run_as_child(&self, seeds: Range<u64>) -> Result<()> {
        let patience = Duration::from_secs(self.patience);
        std::thread::spawn(move || {
            std::thread::sleep(patience);
            std::process::abort();
        });
        let cases: Vec<_> = seeds.map(|seed| self.case(seed)).collect();
        if let Some(options) = &self.spirv {
            return compare_with_spirv(&cases, options);
        }
        let peer = self.peer.as_deref().filter(|_| !self.alone).map(Peer::open).transpose()?;
        let built = peer
            .as_ref()
            .filter(|_| !self.guard)
            .map(|peer| peer.build(&cases, &self.peer_options))
            .transpose()?;
        let options = oclair_guard::Options {
            build_options: self.peer_options.clone(),
            is_strict: self.strict,
            ..Default::default()
        };
        for case in &cases {
            let verdict = match self.guard {
                true => guard_agrees(case, peer.as_ref(), &options).map(drop),
                false => agree(case).and_then(|(results, _)| match &built {
                    Some(built) => built.run(case)?.must_equal(&results).context("the peer differs"),
                    None => Ok(()),
                }),
            };
            print_verdict(verdict);
        }
        Ok(())
    }

    /// Gives the verdicts of a child process: of all the seeds, or of those up to the one that it died of.
    fn run_in_child(&self, seeds: &Range<u64>, is_alone: bool) -> Result<Vec<String>> {
        let Output { stdout, status, .. } = Command::new(std::env::current_exe()?)
            .args(std::env::args_os().skip(1))
            .args(["--child".into(), seeds.start.to_string(), seeds.end.to_string()])
            .args(is_alone.then_some("--alone"))
            .stderr(Stdio::inherit())
            .output()?;
        let mut verdicts: Vec<_> = String::from_utf8(stdout)?.lines().map(String::from).collect();
        let next = seeds.start + verdicts.len() as u64;
        let last = next..next + 1;
        let may_be_the_peer = self.peer.is_some() && !is_alone && status.code().is_none();
        if status.success() {
            return Ok(verdicts);
        } else if verdicts.is_empty() && *seeds != last {
            // Any seed of the program may have killed the peer's compiler.
            return self.run_in_child(&last, is_alone);
        } else if may_be_the_peer && self.run_in_child(&last, true)? == [PASSED] {
            verdicts.push(PEER_DIED.into());
        } else {
            verdicts.push(format!("the process ended with {status}"));
        }
        Ok(verdicts)
    }

    fn try_seeds(&self, mut seeds: Range<u64>, tally: &mut Tally) -> Result<()> {
        while !seeds.is_empty() {
            for (verdict, seed) in self.run_in_child(&seeds, false)?.iter().zip(&mut seeds) {
                match verdict.as_str() {
                    PASSED => continue,
                    PEER_DIED => tally.peer_died.push(seed),
                    _ => tally.failed.push(seed),
                }
                let source =
                    if self.brief || verdict == PEER_DIED { String::new() } else { self.listing(seed) };
                print!("seed {seed}: {}\n{source}", verdict.replace('\t', "\n"));
            }
        }
        Ok(())
    }

    fn supervise(&self, seeds: Range<u64>) -> Result<ExitCode> {
        let next = AtomicU64::new(seeds.start);
        let work = || {
            let mut tally = Tally::default();
            loop {
                let start = next.fetch_add(self.batch, Ordering::Relaxed);
                if start >= seeds.end {
                    return anyhow::Ok(tally);
                }
                self.try_seeds(start..seeds.end.min(start + self.batch), &mut tally)?;
            }
        };
        let (mut failed, mut peer_died) = (BTreeSet::new(), BTreeSet::new());
        std::thread::scope(|scope| {
            for worker in (0..self.jobs).map(|_| scope.spawn(work)).collect::<Vec<_>>() {
                let tally = worker.join().ok().context("a worker panicked")??;
                failed.extend(tally.failed);
                peer_died.extend(tally.peer_died);
            }
            anyhow::Ok(())
        })?;
        let passed = self.count - (failed.len() + peer_died.len()) as u64;
        println!("seeds {seeds:?}: {passed} passed; failed: {failed:?}; the peer died of: {peer_died:?}");
        Ok(if failed.is_empty() && passed > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn main() -> Result<ExitCode> {
    let flags = Flags::parse();
    anyhow::ensure!(
        flags.guard || !flags.defects || flags.peer.is_none(),
        "`--defects` with `--peer` needs `--guard`"
    );
    let seeds = flags.from..flags.from + flags.count;
    match flags.child[..] {
        [start, end] => flags.run_as_child(start..end)?,
        _ if flags.print => seeds.for_each(|seed| print!("{}", flags.listing(seed))),
        _ => return flags.supervise(seeds),
    }
    Ok(ExitCode::SUCCESS)
}
