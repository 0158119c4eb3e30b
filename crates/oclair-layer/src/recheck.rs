//! The launches that the virtual device gets to see too: those that `--recheck` repeats, and those that `--capture` may
//! save. Each has its inputs copied, and a fault buffer to itself.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use oclair_api::process::float_mode;
use oclair_guard::NdRange;
use oclair_ir::{Module, Type, TypeId};
use oclair_launch::Options;
use oclair_replay::Simulation;
use oclair_report::{Finding, Kind, Location, Severity};
use oclair_runtime::capture::{self, Trigger};
use oclair_runtime::reporter::Reporter;
use oclair_runtime::settings::Settings;
use oclair_simfile as simfile;

use crate::argument::Argument;
use crate::executable::Executable;
use crate::fault_buffer::FaultBuffer;
use crate::queue::Queue;
use crate::snapshot::{self, Snapshot};
use crate::twin::Inputs;
use crate::vendor::{Handle, Owned, lock};
use crate::{deferred, memory, retired};

/// The virtual device runs about so many work-items of a launch, and for so long unless the user sets a limit.
const MAX_WORK_ITEMS: u64 = 1 << 18;
const MAX_TIME: Duration = Duration::from_secs(10);

/// With more copies than this, a launch first deals with the earlier ones that have ended.
const FEW_BYTES: usize = 1 << 26;
/// With more than this, it waits for them.
const MAX_BYTES_HELD: usize = 1 << 30;
const PATIENCE: Duration = Duration::from_secs(2);

/// How often each kernel of each program has been launched, up to the number that is rechecked.
static LAUNCHES: Mutex<BTreeMap<(u64, usize), u64>> = Mutex::new(BTreeMap::new());

/// A launch with a copy of its inputs.
pub(crate) struct Inspection {
    pub faults: FaultBuffer,
    copy: LaunchCopy,
}

struct LaunchCopy {
    executable: Arc<Executable>,
    position: usize,
    range: NdRange,
    snapshot: Snapshot,
    is_rechecked: bool,
    capture: Option<Trigger>,
}

impl Inspection {
    /// Starts to copy a launch's inputs, if the settings ask for that.
    #[inline]
    pub fn begin(
        name: &str,
        code: Option<&(Arc<Executable>, usize)>,
        inputs: &Inputs,
        range: NdRange,
        queue: &Queue,
        after: &[Handle],
    ) -> Option<Self> {
        let settings = memory::tracks_writes().then(Settings::global)?;
        // Without code the launch is reported as unchecked, and without arguments the vendor refuses it.
        let (executable, position) = code.cloned()?;
        if range.global.contains(&0)
            || inputs.arguments.iter().any(|argument| matches!(argument, Argument::Unset))
        {
            return None;
        }
        let (module, kernel) = (&*executable.module, &executable.module.kernels[position]);
        let mut is_rechecked =
            *lock(&LAUNCHES).get(&(executable.fingerprint, position)).unwrap_or(&0) < settings.real.recheck;
        if is_rechecked && let Some(why) = obstacle(&executable, kernel) {
            count(&executable, position);
            Reporter::global().report(&[not_rechecked(module, kernel, why)]);
            is_rechecked = false;
        }
        let capture = capture::trigger(settings, name);
        if !is_rechecked && capture.is_none() {
            return None;
        }
        let held = snapshot::bytes_held();
        if held > FEW_BYTES {
            deferred::run((held > MAX_BYTES_HELD).then(|| Instant::now() + PATIENCE));
        }
        let faults = lock(&queue.faults).take_spare(queue.context, queue.devices[0]);
        let taken = faults.map_err(Into::into).and_then(|faults| {
            Ok((faults, Snapshot::take(module, kernel, &inputs.arguments, queue, after)?))
        });
        let taken = taken.inspect_err(|cause: &anyhow::Error| {
            is_rechecked.then(|| count(&executable, position));
            report_failed_copy(&executable, position, is_rechecked, cause);
        });
        let (faults, snapshot) = taken.ok()?;
        Some(Self {
            faults,
            copy: LaunchCopy { executable, position, range, snapshot, is_rechecked, capture },
        })
    }

    pub fn wait_list(&self, clients: &[Handle]) -> Vec<Handle> {
        clients.iter().copied().chain(self.copy.snapshot.last_read()).collect()
    }

    /// Has the rest done when the launch has ended.
    pub fn launched(self, queue: &Arc<Queue>, event: Handle) {
        let Self { faults, copy } = self;
        if copy.is_rechecked {
            count(&copy.executable, copy.position);
        }
        if copy.capture != Some(Trigger::AtOnce) {
            return retired::retire(queue, faults, Some(event), Duration::ZERO, |findings| {
                copy.finish(findings)
            });
        }
        // It is saved before it ends, since it may never do so.
        retired::retire(queue, faults, Some(event), Duration::ZERO, |_| {});
        match copy.snapshot.last_read().map(Owned::retain_event) {
            Some(Ok(read)) => {
                deferred::after(read, PATIENCE, |is_complete| _ = is_complete.then(|| copy.finish(&[])))
            }
            Some(Err(_)) => {}
            None => copy.finish(&[]),
        }
        deferred::run(None);
    }
}

impl LaunchCopy {
    /// Saves it or repeats it, given what the guard has found.
    fn finish(self, guards: &[Finding]) {
        let (settings, Self { executable, position, range, snapshot, is_rechecked, capture }) =
            (Settings::global(), self);
        let is_saved =
            capture == Some(Trigger::AtOnce) || capture.is_some() && capture::is_faulty(settings, guards);
        if !is_saved && !is_rechecked {
            return;
        }
        let (arguments, allocations) = match snapshot.into_parts() {
            Ok(parts) => parts,
            Err(cause) => return report_failed_copy(&executable, position, is_rechecked, &cause),
        };
        let (module, description) = (&executable.module, executable.device.description());
        let kernel = &module.kernels[position];
        let NdRange { dimensions, offset, global, local } = range;
        let local =
            local.or(kernel.required_local_size).unwrap_or_else(|| description.limits.choose_group(global));
        let mut options = capture::file_options(&settings.launch);
        if settings.launch.sub_group_size == Options::default().sub_group_size {
            options.sub_group_size = Some(description.sub_group_size());
        }
        let launch = simfile::Launch {
            device: Some(description.to_json()),
            program: executable.sources.clone(),
            kernel: kernel.symbol.clone(),
            range: simfile::NdRange { dimensions, offset, global, local },
            options,
            variables: Vec::new(),
            allocations,
            arguments,
        };
        let save = || {
            capture::save(settings, &launch);
            obstacle(&executable, kernel).inspect(|why| {
                oclair_runtime::output::warn(format_args!("its replay may differ, because {why}"))
            });
        };
        is_saved.then(save);
        if !is_rechecked {
            return;
        }
        let mut findings = match Simulation::of_copy(Module::clone(module), &launch) {
            Ok(simulation) => run(&simulation, module, &launch, &settings.launch, guards),
            Err(cause) => vec![not_rechecked(module, kernel, &format!("{cause:#}"))],
        };
        findings.iter_mut().for_each(|finding| finding.program = Some(executable.id));
        Reporter::global().report(&findings);
        (!is_saved && capture.is_some() && capture::is_faulty(settings, &findings)).then(save);
    }
}

fn count(executable: &Executable, position: usize) {
    *lock(&LAUNCHES).entry((executable.fingerprint, position)).or_default() += 1;
}

fn report_failed_copy(executable: &Executable, position: usize, is_rechecked: bool, cause: &anyhow::Error) {
    let (module, kernel) = (&executable.module, &executable.module.kernels[position]);
    if is_rechecked {
        Reporter::global().report(&[not_rechecked(module, kernel, &format!("{cause:#}"))]);
    } else if is_first_failure(executable, position) {
        capture::warn(&kernel.name, format_args!("{cause:#}"));
    }
}

fn is_first_failure(executable: &Executable, position: usize) -> bool {
    static FAILED: Mutex<std::collections::BTreeSet<(u64, usize)>> =
        Mutex::new(std::collections::BTreeSet::new());
    lock(&FAILED).insert((executable.fingerprint, position))
}

/// Why a copy of a kernel's arguments is not all of its inputs.
fn obstacle(executable: &Executable, kernel: &oclair_ir::Kernel) -> Option<&'static str> {
    fn holds_pointer(module: &Module, ty: TypeId) -> bool {
        match module.types[ty] {
            Type::Pointer { .. } => true,
            Type::Array { element, .. } => holds_pointer(module, element),
            Type::Record(record) => {
                module.types.records[record].members.iter().any(|member| holds_pointer(module, member.ty))
            }
            _ => false,
        }
    }
    let module = &executable.module;
    let passes_pointers = kernel.parameters.iter().any(|parameter| match module.types[parameter.ty] {
        Type::Pointer { space: oclair_ir::AddressSpace::Local, .. } => false,
        Type::Pointer { pointee, .. } => holds_pointer(module, pointee),
        _ => holds_pointer(module, parameter.ty),
    });
    let guarded = executable.guarded.as_ref().ok().and_then(|guarded| guarded.program.kernel(&kernel.symbol));
    if passes_pointers || guarded.is_some_and(|kernel| kernel.follows_pointers()) {
        Some("it follows pointers in memory, which hold only on the real device")
    } else {
        executable.module.has_variables().then_some("its program's variables cannot be read from the device")
    }
}

fn warning(module: &Module, kernel: &oclair_ir::Kernel, message: String) -> Finding {
    Finding {
        severity: Severity::Warning,
        kernel: kernel.name.clone(),
        locations: vec![Location::new(&module.sources, kernel.span, "")],
        ..Finding::new(Kind::Unchecked, message)
    }
}

fn not_rechecked(module: &Module, kernel: &oclair_ir::Kernel, why: &str) -> Finding {
    warning(module, kernel, format!("a launch of `{}` was not rechecked, because {why}", kernel.name))
}

/// Runs a launch, or a part of a large one, on the virtual device. It gives the findings that `guards` lacks.
pub(crate) fn run(
    simulation: &Simulation,
    module: &Module,
    launch: &simfile::Launch,
    options: &Options,
    guards: &[Finding],
) -> Vec<Finding> {
    let Some(kernel) = module.kernels.iter().find(|kernel| kernel.symbol == launch.kernel) else {
        return Vec::new();
    };
    let simfile::NdRange { dimensions, offset, global, local } = launch.range;
    let range = oclair_sim::NdRange { dimensions, offset, global, local };
    let max_groups = (MAX_WORK_ITEMS / local.iter().product::<u64>().max(1)).max(2);
    let limited = Options { max_groups, timeout: options.timeout.or(Some(MAX_TIME)), ..options.clone() };
    let mut findings = match float_mode::with_default(|| simulation.run(&limited)) {
        Ok(outcome) => outcome.findings,
        Err(cause) => return vec![not_rechecked(module, kernel, &cause.to_string())],
    };
    let place = |finding: &Finding| {
        (finding.kind, finding.locations.first().map(|at| (at.file.clone(), at.line, at.column)))
    };
    findings.retain(|finding| !guards.iter().any(|known| place(known) == place(finding)));
    let is_stopped = options.timeout.is_none()
        && findings.extract_if(.., |finding| finding.kind == Kind::Timeout).count() > 0;
    let sub_grids = oclair_launch::launcher::sub_grids(&range, &limited);
    let ran: u64 = sub_grids.iter().map(|groups| groups.counts.iter().product::<u64>()).sum();
    let (name, all) = (&kernel.name, range.groups().iter().product::<u64>());
    if is_stopped {
        let seconds = MAX_TIME.as_secs();
        findings.push(warning(
            module,
            kernel,
            format!("the recheck of `{name}` was stopped after {seconds} seconds"),
        ));
    } else if ran < all && !options.quick {
        findings.push(warning(
            module,
            kernel,
            format!("only {ran} of the {all} work-groups of `{name}` were rechecked"),
        ));
    }
    findings
}
