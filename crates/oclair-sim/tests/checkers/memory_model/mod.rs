//! The race checker against plain vector clocks, on kernels with atomics, fences, scopes and long loops.

mod generate;
mod program;
mod reference;
mod trace;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::time::Duration;

use oclair_launch::{Argument, Kernel, Options};
use oclair_report::{Finding, Kind, Severity};
use oclair_sim::{Checks, Engine};

use self::program::{FIRST_LINE, Program};
use self::reference::{Race, Verdict};
use crate::{along_x, compile_as, seeds, zeros};

/// The gravest verdict on each object.
fn verdicts(program: &Program, steps: impl Iterator<Item = (usize, Verdict)>) -> Vec<Verdict> {
    let mut verdicts = vec![Verdict::Clean; program.objects.len()];
    for (step, verdict) in steps {
        let known = &mut verdicts[program.steps[step].object().unwrap()];
        *known = verdict.max(*known);
    }
    verdicts
}

/// Launches a program, and gives the reference's verdicts on that launch if the checker agrees with them.
fn compare(program: &Program, kernel: &Kernel, options: &Options) -> Result<Vec<Verdict>, String> {
    let buffers: Vec<_> = program.buffers().into_iter().map(zeros).collect();
    let arguments: Vec<_> = buffers.iter().cloned().map(Argument::Buffer).collect();
    let range = along_x([program.groups as u64, program.size as u64]);
    let findings = kernel.launch(&range, &arguments, options).unwrap().findings;
    let text = || findings.iter().map(|finding| format!("{finding}\n")).collect::<String>();
    if findings.iter().any(|finding| finding.kind != Kind::DataRace) {
        return Err(text());
    }
    let mut log = vec![[0u64; 2]; program.steps.len() * program.items()];
    buffers[0].read(0, bytemuck::cast_slice_mut(&mut log)).unwrap();
    let trace =
        trace::trace(program, &log).ok_or("no order of the events gives the values that were read")?;
    let races = reference::races(program, &trace);

    let severity =
        |it: &Finding| if it.severity == Severity::Error { Verdict::Error } else { Verdict::Warning };
    let steps = |it: &Finding| Vec::from_iter(it.locations.iter().map(|it| it.line as usize - FIRST_LINE));
    let counted: BTreeSet<Race> =
        races.iter().copied().filter(|it| options.uniform_writes || !it.is_uniform).collect();
    for finding in &findings {
        let (steps, verdict) = (steps(finding), severity(finding));
        let pair = [steps[0].min(steps[1]), steps[0].max(steps[1])];
        if !races.iter().any(|race| race.steps == pair && race.verdict == verdict)
            || !steps.iter().all(|step| races.iter().any(|race| race.steps.contains(step)))
        {
            return Err(format!("the checker invents\n{finding}\nthe reference has {races:?}"));
        }
    }
    let real = verdicts(program, counted.iter().map(|race| (race.steps[0], race.verdict)));
    let least =
        verdicts(program, counted.iter().filter(|it| !it.is_optional).map(|it| (it.steps[0], it.verdict)));
    let found = verdicts(
        program,
        findings.iter().flat_map(|it| steps(it).into_iter().map(|step| (step, severity(it)))),
    );
    // A race on a flag may be reported in place of all others.
    let has_racy_flag = |verdicts: &[Verdict]| {
        verdicts
            .iter()
            .zip(&program.objects)
            .any(|(verdict, object)| object.is_flag && *verdict == Verdict::Error)
    };
    let is_at_most = |a: &[Verdict], b: &[Verdict]| a.iter().zip(b).all(|(a, b)| a <= b);
    if is_at_most(&found, &real) && (is_at_most(&least, &found) || has_racy_flag(&found)) {
        return Ok(real);
    }
    Err(format!("the checker gives {found:?}\n{}the reference gives {real:?}, from {counted:?}", text()))
}

/// Gives the verdicts on the data of a seed's program.
fn check(seed: u64, random: &mut fastrand::Rng) -> Result<Vec<Verdict>, String> {
    let program = generate::program(random);
    let source = program.source();
    let (kernel, mut verdicts) = (compile_as(&source, oclair_clc::Version::V3_0), Vec::new());
    let runs = [
        (Engine::Fast, 1, 0),
        (Engine::Fast, 3, seed),
        (Engine::Reference, 1 + seed as usize % 2, seed / 2 % 2),
    ];
    for (engine, threads, schedule) in runs {
        let options = Options {
            engine,
            threads: NonZeroUsize::new(threads).unwrap(),
            seed: schedule,
            uniform_writes: random.u8(..4) == 0,
            sub_group_size: program.sub_group_size as u32,
            checks: Checks { uninitialized: false, arithmetic: false, ..Checks::ALL },
            timeout: Some(Duration::from_secs(60)),
            ..Options::default()
        };
        verdicts = compare(&program, &kernel, &options).map_err(|difference| {
            let Program { groups, size, sub_group_size, .. } = program;
            format!(
                "seed {seed}: {groups} groups of {size}, sub-groups of {sub_group_size}, {engine} engine, {threads} \
                 threads, schedule {schedule}: {difference}\n{source}\n"
            )
        })?;
    }
    Ok(verdicts.into_iter().zip(&program.objects).filter(|it| !it.1.is_flag).map(|it| it.0).collect())
}

#[test]
fn with_atomics_fences_and_scopes_it_is_exact() {
    let (seeds, results) = (Mutex::new(seeds(300)), Mutex::new(BTreeMap::new()));
    let next = || seeds.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, NonZeroUsize::get) {
            scope.spawn(|| {
                while let Some((seed, mut random)) = next() {
                    let result = check(seed, &mut random);
                    results.lock().unwrap().insert(seed, result);
                }
            });
        }
    });
    let results = results.into_inner().unwrap();
    let failures: Vec<_> = results.iter().filter_map(|(seed, it)| Some((seed, it.as_ref().err()?))).collect();
    if let Some((_, shortest)) = failures.iter().min_by_key(|it| it.1.len()) {
        panic!("seeds {:?} fail. The shortest is {shortest}", Vec::from_iter(failures.iter().map(|it| it.0)));
    }
    let verdicts: Vec<_> = results.values().flatten().flatten().collect();
    let counts = [Verdict::Clean, Verdict::Warning, Verdict::Error]
        .map(|verdict| verdicts.iter().filter(|it| ***it == verdict).count());
    println!(
        "{} kernels agree. Their objects that are clean, warnings and errors: {counts:?}",
        results.len()
    );
    assert!(results.len() < 300 || counts.iter().all(|count| count * 50 > verdicts.len()), "{counts:?}");
}
