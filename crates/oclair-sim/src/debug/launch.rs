//! Prepares both codes of a debugged launch, and gathers what their runs have to say.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use oclair_mir::Specialisation;
use oclair_mir::lower::StopPoints;
use oclair_report::Findings;
use rustc_hash::FxHashSet;

use super::Debugger;
use super::groups::{Part, Paused};
use crate::checkers::Checkers;
use crate::config::{Counting, Engine, NdRange};
use crate::diagnostics::Describer;
use crate::error::LaunchError;
use crate::interpreter::code::{AccessCode, Code};
use crate::interpreter::specialisation::SpecialisationKey;
use crate::launch::launcher::{Launcher, boxes};
use crate::launch::{Argument, Kernel, Options, Outcome};
use crate::memory::Buffer;
use crate::trace::Observers;

impl Kernel {
    /// Like [`Self::launch_among`] with no time limit, profile or observers.
    /// `debugger` is called on this thread, first at the start.
    /// Setting `interrupt` stops the launch soon, which clears it.
    pub fn debug(
        &self,
        range: &NdRange,
        arguments: &[Argument],
        options: &Options,
        others: &dyn Fn() -> Vec<Buffer>,
        debugger: &mut dyn Debugger,
        interrupt: &AtomicBool,
    ) -> Result<Outcome, LaunchError> {
        let options = &Options {
            timeout: None,
            counting: Counting::Off,
            observers: Observers::default(),
            ..options.clone()
        };
        let launcher = &self.launcher(range, arguments, options, others)?;
        let boxes = boxes(range, options.quick);
        let mut codes = boxes.iter().map(|&groups| launcher.code(groups)).collect::<Result<Vec<_>, _>>()?;
        for number in 0..boxes.len() {
            codes.push(stepped_code(launcher, &codes[number])?);
        }
        let (indirect, is_stopped) = (&launcher.indirect(&codes), &AtomicBool::new(false));
        let runs = codes.iter().zip(boxes.iter().cycle()).enumerate();
        let runs =
            runs.map(|(number, (code, &groups))| launcher.run(number, groups, code, indirect, is_stopped));
        let runs = runs.collect::<Result<Vec<_>, _>>()?;

        // One set of checkers watches both codes, so a race between a stepped group and another is found.
        let checkers = Checkers::new(&runs, options.for_checkers());
        let observers = checkers.observers();
        let (plain, stepped) = runs.split_at(boxes.len());
        let wanted: Vec<_> = stepped.iter().map(|run| run.wanted_by(&observers)).collect();
        let parts = (0..boxes.len()).map(|it| Part::new(boxes[it], &plain[it], &stepped[it], &wanted[it]));
        let mut launch = Paused::new(launcher, parts.collect(), &checkers, &observers, indirect, interrupt);
        launch.run(debugger)?;
        let printed = launch.take_printed();
        let faults = launch.into_faults();

        // Stepped code comes first: it may keep a shadow that plain code has written past.
        for (run, faults) in runs.iter().zip(&faults).rev() {
            launcher.note_what_is_set(run, faults, indirect);
        }
        let (module, kernel) = (self.program().module(), self.signature());
        let describers: Vec<_> = runs.iter().map(|run| Describer { module, kernel, run }).collect();
        let findings: Findings = checkers.findings(&describers, &faults).into_iter().collect();
        Ok(Outcome { findings: findings.into_vec(), printed, ..Outcome::default() })
    }
}

fn stepped_code(launcher: &Launcher<'_>, plain: &Code) -> Result<Arc<Code>, LaunchError> {
    let span = |code: &AccessCode| plain.sites[code.access.site].span;
    let feeders: FxHashSet<_> =
        plain.accesses.iter().filter(|it| it.info.feeds_compare_exchange).map(span).collect();
    let mir = Specialisation { optimises: false, ..plain.key.mir };
    launcher.code_from(
        SpecialisationKey { mir, is_scalar: true, engine: Engine::Reference, ..plain.key },
        |key| {
            let mut code =
                launcher.kernel.compile(launcher.kernel.program().module(), &key, StopPoints::Every)?;
            code.is_stepped = true;
            // The analysis cannot follow a value through a variable in memory, and would see a race.
            for access in code.accesses.iter_mut().filter(|it| !it.action.writes()) {
                access.info.feeds_compare_exchange |= feeders.contains(&code.sites[access.access.site].span);
            }
            Ok(Arc::new(code))
        },
    )
}
