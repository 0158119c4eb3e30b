//! Compiles the normal and the stepped code of a debugged launch, runs it, and collects the outcome.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use oclair_mir::Specialisation;
use oclair_mir::lower::StopPoints;
use oclair_report::Findings;
use rustc_hash::FxHashSet;

use super::Debugger;
use super::groups::{Paused, RunPair};
use oclair_launch::Observers;
use oclair_launch::launcher::{Launcher, sub_grids};
use oclair_launch::{Launch, Options, Outcome};
use oclair_sim::LaunchError;
use oclair_sim::checkers::Checkers;
use oclair_sim::diagnostics::Symboliser;
use oclair_sim::interpreter::code::{AccessCode, Code};
use oclair_sim::interpreter::schedule::Scheduling;
use oclair_sim::interpreter::specialisation::SpecialisationKey;
use oclair_sim::{Counting, Engine};

/// Like [`Launch::run`] with no time limit, profile or observers.
/// `debugger` is called on this thread, first at the start.
/// Setting `interrupt` stops the launch soon, which clears it.
pub fn debug(
    launch: &Launch<'_>,
    debugger: &mut dyn Debugger,
    interrupt: &AtomicBool,
) -> Result<Outcome, LaunchError> {
    let Launch { kernel, range, arguments, options, indirect_buffers } = *launch;
    let options = &Options {
        timeout: None,
        counting: Counting::Off,
        observers: Observers::default(),
        ..options.clone()
    };
    let mut launcher = kernel.launcher(range, arguments, options, indirect_buffers)?;
    // The user decides which group runs next.
    launcher.scheduling = Scheduling::Free;
    let launcher = &launcher;
    let sub_grids = sub_grids(range, options);
    let mut codes = sub_grids.iter().map(|&groups| launcher.code(groups)).collect::<Result<Vec<_>, _>>()?;
    for number in 0..sub_grids.len() {
        codes.push(stepped_code(launcher, &codes[number])?);
    }
    let (indirect, is_stopped) = (&launcher.indirect(&codes), &AtomicBool::new(false));
    let runs = codes.iter().zip(sub_grids.iter().cycle()).enumerate();
    let runs = runs.map(|(number, (code, &groups))| launcher.run(number, groups, code, indirect, is_stopped));
    let runs = runs.collect::<Result<Vec<_>, _>>()?;

    // One set of checkers observes both kinds of run, so a race between a stepped group and another is
    // found.
    let checkers = Checkers::new(&runs, options.for_checkers());
    let observers = checkers.observers();
    let (normal, stepped) = runs.split_at(sub_grids.len());
    let wanted: Vec<_> = stepped.iter().map(|run| run.wanted_by(&observers)).collect();
    let pairs =
        (0..sub_grids.len()).map(|it| RunPair::new(sub_grids[it], &normal[it], &stepped[it], &wanted[it]));
    let mut launch = Paused::new(launcher, pairs.collect(), &checkers, &observers, indirect, interrupt);
    launch.run(debugger)?;
    let printed = launch.take_printed();
    let faults = launch.into_faults();
    checkers.status()?;

    // Stepped runs come first: they may track a shadow that normal code wrote past without updating.
    for (run, faults) in runs.iter().zip(&faults).rev() {
        launcher.update_initialised_bytes(run, faults, indirect);
    }
    let (module, kernel) = (kernel.program().module(), kernel.signature());
    let symbolisers: Vec<_> = runs.iter().map(|run| Symboliser { module, kernel, run }).collect();
    let findings: Findings = checkers.findings(&symbolisers, &faults).into_iter().collect();
    Ok(Outcome { findings: findings.into_vec(), printed, ..Outcome::default() })
}

fn stepped_code(launcher: &Launcher<'_>, normal: &Code) -> Result<Arc<Code>, LaunchError> {
    let span = |code: &AccessCode| normal.sites[code.access.site].span;
    let cas_loads: FxHashSet<_> =
        normal.accesses.iter().filter(|it| it.info.feeds_compare_exchange).map(span).collect();
    let mir = Specialisation { optimises: false, ..normal.key.mir };
    launcher.code_from(
        SpecialisationKey { mir, is_scalar: true, engine: Engine::Reference, ..normal.key },
        |key| {
            let mut code =
                launcher.kernel.compile(launcher.kernel.program().module(), &key, StopPoints::Every, None)?;
            code.is_stepped = true;
            // In unoptimised code the analysis cannot see that a load feeds a compare-exchange, which would
            // give a false race. So copy that fact from the normal code.
            for access in code.accesses.iter_mut().filter(|it| !it.action.writes()) {
                access.info.feeds_compare_exchange |=
                    cas_loads.contains(&code.sites[access.access.site].span);
            }
            Ok(Arc::new(code))
        },
    )
}
