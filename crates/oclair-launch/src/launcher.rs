//! Validates a launch, splits it into sub-grids of equally sized groups, runs each, and collects the outcome.

use std::fmt;
use std::num::NonZeroUsize;
use std::panic::RefUnwindSafe;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use oclair_ir::{self as ir, Access, AddressSpace, Type, eval};
use oclair_mir::Specialisation;
use oclair_mir::analysis::Influence;
use oclair_mir::ssa::{Defect, Input, Object, Op};
use oclair_report::{Finding, Findings, Kind, Location, Severity};

use crate::explore::Writes;
use crate::saved_memory::SavedMemory;
use crate::trace::Tracers;
use crate::{Argument, Kernel, Options, Outcome, rerun};
use oclair_sim::LaunchError;
use oclair_sim::checkers::{CheckerOptions, Checkers, records};
use oclair_sim::diagnostics::{Symboliser, TIMEOUT};
use oclair_sim::interpreter::code::{Code, Preset};
use oclair_sim::interpreter::faults::{Fault, Faults};
use oclair_sim::interpreter::mask::LANES;
use oclair_sim::interpreter::region::{Binding, Regions};
use oclair_sim::interpreter::run::Run;
use oclair_sim::interpreter::schedule::Scheduling;
use oclair_sim::interpreter::specialisation::SpecialisationKey;
use oclair_sim::interpreter::stopwatch::{Activity, Stopwatch};
use oclair_sim::limits::MAX_PRINTED_BYTES;
use oclair_sim::memory::Buffer;
use oclair_sim::{Counting, Engine, NdRange};

/// Below this many work-items, scalar instructions are quicker than one chunk of lanes.
const MIN_ITEMS_FOR_LANES: u64 = 3;

/// So few groups of one work-item may each have a thread, and scalar code.
const MAX_TASKS: u64 = 256;

/// A rectangular block of equally sized groups: the id of the first, and how many there are along each axis.
#[derive(Clone, Copy)]
pub struct SubGrid {
    first: [u64; 3],
    pub counts: [u64; 3],
}

pub struct Launcher<'a> {
    pub kernel: &'a Kernel,
    pub range: &'a NdRange,
    arguments: &'a [Argument],
    /// A copy of each record that is passed by value.
    by_value_structs: Vec<Option<Buffer>>,
    indirect_buffers: &'a dyn Fn() -> Vec<Buffer>,
    pub options: &'a Options,
    pub scheduling: Scheduling,
    deadline: Option<Instant>,
}

/// How a debugger plugs into launches, through [`Options::debugger`].
pub trait DebugHook: fmt::Debug + Send + Sync + RefUnwindSafe {
    /// Takes over a launch, and steps through it or calls [`Launch::run`].
    fn run(&self, launch: &Launch<'_>) -> Result<Outcome, LaunchError>;
}

impl PartialEq for dyn DebugHook {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::addr_eq(self, other)
    }
}

/// A launch that has not started: the arguments of [`Kernel::launch_with_indirect_buffers`].
pub struct Launch<'a> {
    pub kernel: &'a Kernel,
    pub range: &'a NdRange,
    pub arguments: &'a [Argument],
    pub options: &'a Options,
    pub indirect_buffers: &'a dyn Fn() -> Vec<Buffer>,
}

impl Launch<'_> {
    /// Runs the kernel to its end, without a debugger.
    pub fn run(&self) -> Result<Outcome, LaunchError> {
        match self.prepare_and_run() {
            Err(LaunchError::OutOfTime) => {
                let (module, kernel) = (self.kernel.program().module(), self.kernel.signature());
                let label = "it was still being prepared";
                let findings =
                    vec![about_kernel(module, kernel, Finding::new(Kind::Timeout, TIMEOUT), label)];
                Ok(Outcome { findings, ..Outcome::default() })
            }
            result => result,
        }
    }

    fn prepare_and_run(&self) -> Result<Outcome, LaunchError> {
        let launcher =
            self.kernel.launcher(self.range, self.arguments, self.options, self.indirect_buffers)?;
        if self.options.explore.get() > 1 && launcher.depends_on_schedule()? {
            return self.explore();
        }
        launcher.launch(Writes::Kept)
    }
}

impl Kernel {
    /// Runs the kernel to its end, on the calling thread and its workers.
    pub fn launch(
        &self,
        range: &NdRange,
        arguments: &[Argument],
        options: &Options,
    ) -> Result<Outcome, LaunchError> {
        self.launch_with_indirect_buffers(range, arguments, options, &Vec::new)
    }

    /// Like [`Self::launch`], but a pointer loaded from memory may also point into one of the buffers that
    /// `indirect_buffers` returns. That is called only for a kernel that loads such pointers.
    pub fn launch_with_indirect_buffers(
        &self,
        range: &NdRange,
        arguments: &[Argument],
        options: &Options,
        indirect_buffers: &dyn Fn() -> Vec<Buffer>,
    ) -> Result<Outcome, LaunchError> {
        let launch = Launch { kernel: self, range, arguments, options, indirect_buffers };
        match &options.debugger {
            Some(debugger) => debugger.run(&launch),
            None => launch.run(),
        }
    }

    pub fn launcher<'a>(
        &'a self,
        range: &'a NdRange,
        arguments: &'a [Argument],
        options: &'a Options,
        indirect_buffers: &'a dyn Fn() -> Vec<Buffer>,
    ) -> Result<Launcher<'a>, LaunchError> {
        check_range(range)?;
        if !Options::is_sub_group_size(options.sub_group_size) {
            return Err(LaunchError::Unsupported(format!(
                "sub-groups of {} work-items",
                options.sub_group_size
            )));
        }
        let (module, parameters) = (self.program().module(), &self.signature().parameters);
        if parameters.len() != arguments.len() {
            return Err(LaunchError::ArgumentCount { expected: parameters.len(), given: arguments.len() });
        }
        let by_value_structs = parameters
            .iter()
            .zip(arguments)
            .map(|(parameter, argument)| check_argument(module, parameter, argument));
        let by_value_structs = by_value_structs.collect::<Result<_, _>>()?;
        let deadline = options.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        Ok(Launcher {
            kernel: self,
            range,
            arguments,
            by_value_structs,
            indirect_buffers,
            options,
            scheduling: options.scheduling(),
            deadline,
        })
    }
}

fn check_range(range: &NdRange) -> Result<(), LaunchError> {
    let product = |sizes: [u64; 3]| sizes.into_iter().try_fold(1u64, u64::checked_mul);
    let is_used = |axis: usize| (range.global[axis], range.local[axis], range.offset[axis]) != (1, 1, 0);
    let fault = if !(1..=3).contains(&range.dimensions) || (range.dimensions as usize..3).any(is_used) {
        "a launch has 1, 2 or 3 dimensions, and size 1 in the others".into()
    } else if product(range.local).is_none_or(|size| !(1..=NdRange::MAX_GROUP_SIZE).contains(&size)) {
        format!("a work-group holds from 1 to {} work-items", NdRange::MAX_GROUP_SIZE)
    } else if product(range.global).is_none()
        || (0..3).any(|axis| range.offset[axis].checked_add(range.global[axis]).is_none())
    {
        "the global size and offset do not fit 64 bits".into()
    } else if range.groups().iter().any(|&count| count > u32::MAX.into()) {
        format!("a launch has at most {} work-groups along an axis", u32::MAX)
    } else {
        return Ok(());
    };
    Err(LaunchError::Range(fault))
}

/// Returns the memory for a record that is passed by value.
fn check_argument(
    module: &ir::Module,
    parameter: &ir::KernelParameter,
    argument: &Argument,
) -> Result<Option<Buffer>, LaunchError> {
    let ty = module.types[parameter.ty];
    let fits = match (ty, argument) {
        (Type::Pointer { space, .. }, Argument::Local(_)) => space == AddressSpace::Local,
        (Type::Pointer { space, .. }, Argument::Buffer(_) | Argument::Inside(..) | Argument::Null) => {
            space != AddressSpace::Local
        }
        (Type::Image(shape, _), Argument::Image(image)) => image.layout.shape == shape,
        (Type::Numeric(..) | Type::Record(_) | Type::Sampler, Argument::Value(bytes)) => {
            bytes.len() as u64 == module.types.layout(parameter.ty).size
        }
        _ => false,
    };
    let mismatch =
        || LaunchError::Argument { name: parameter.name.clone(), type_name: parameter.type_name.clone() };
    match (ty, argument) {
        _ if !fits => Err(mismatch()),
        (Type::Record(_), Argument::Value(bytes)) => {
            let copy = Buffer::new(bytes.len() as u64, Access::ReadOnly)?;
            copy.write(0, bytes).map_err(|_| mismatch())?;
            Ok(Some(copy))
        }
        _ => Ok(None),
    }
}

/// One sub-grid if the local size divides the global size, and up to eight otherwise.
pub fn sub_grids(range: &NdRange, options: &Options) -> Vec<SubGrid> {
    let groups = range.groups();
    let whole = [0, 1, 2].map(|axis| range.global[axis] / range.local[axis]);
    let most = if options.quick { 1 } else { options.max_groups.max(1) };
    if groups.iter().product::<u64>().saturating_sub(1) > most {
        // As near to a cube as it can be, so that it has neighbours along every axis.
        let mut counts = whole.map(|count| count.max(1));
        while counts.iter().product::<u64>() > most {
            counts.iter_mut().max().into_iter().for_each(|longest| *longest /= 2);
        }
        let last = SubGrid { first: groups.map(|count| count - 1), counts: [1; 3] };
        return vec![SubGrid { first: [0; 3], counts }, last];
    }
    let sub_grid = |ragged: usize| {
        let along = [0, 1, 2].map(|axis| {
            if ragged >> axis & 1 == 0 { (0, whole[axis]) } else { (whole[axis], groups[axis] - whole[axis]) }
        });
        SubGrid { first: along.map(|it| it.0), counts: along.map(|it| it.1) }
    };
    (0..8).map(sub_grid).filter(|it| !it.counts.contains(&0)).collect()
}

/// The finding for a timeout, at the loop in which the lowest work-item was stopped.
fn timeout(symbolisers: &[Symboliser<'_>], faults: &[Faults]) -> Finding {
    let stop = records(symbolisers, faults)
        .filter(|(_, record)| matches!(record.fault, Fault::Timeout))
        .min_by_key(|(_, record)| record.work_item);
    let Symboliser { module, kernel, .. } = symbolisers[0];
    match stop.and_then(|(symboliser, record)| symboliser.fault(record)) {
        Some(finding) => Finding { kernel: kernel.name.clone(), count: 1, ..finding },
        None => about_kernel(module, kernel, Finding::new(Kind::Timeout, TIMEOUT), ""),
    }
}

/// Puts a finding at the kernel's name.
fn about_kernel(module: &ir::Module, kernel: &ir::Kernel, finding: Finding, label: &str) -> Finding {
    let locations = vec![Location::new(&module.sources, kernel.span, label)];
    Finding { kernel: kernel.name.clone(), locations, ..finding }
}

fn printf_overflow() -> Finding {
    let message = format!("the output of `printf` was cut off at {} MiB", MAX_PRINTED_BYTES >> 20);
    Finding {
        severity: Severity::Warning,
        help: Some("print from fewer work-items; most devices keep only a few MiB for a launch".into()),
        ..Finding::new(Kind::BuiltinMisuse, message)
    }
}

impl Launcher<'_> {
    fn depends_on_schedule(&self) -> Result<bool, LaunchError> {
        sub_grids(self.range, self.options).into_iter().try_fold(false, |depends, groups| {
            Ok(depends || self.code(groups)?.schedule.influence != Influence::None)
        })
    }

    pub(super) fn launch(&self, writes: Writes) -> Result<Outcome, LaunchError> {
        let sub_grids = sub_grids(self.range, self.options);
        let codes = sub_grids.iter().map(|&groups| self.code(groups)).collect::<Result<Vec<_>, _>>()?;
        let indirect = self.indirect(&codes);
        let is_stopped = &AtomicBool::new(false);
        let new_runs = || {
            let runs = sub_grids.iter().zip(&codes).enumerate();
            let runs =
                runs.map(|(number, (&groups, code))| self.run(number, groups, code, &indirect, is_stopped));
            runs.collect::<Result<Vec<_>, _>>()
        };
        let (mut runs, options) = (new_runs()?, self.options);
        let (module, kernel) = (self.kernel.program().module(), self.kernel.signature());
        let tracers = Tracers::start(module, kernel, self.range, options.counting, &options.observers);

        let (mut threads, mut saved) = (options.threads.get(), None);
        if writes == Writes::Undone {
            runs.iter_mut().for_each(|run| run.regions.confine_to_sub_buffers());
            saved = Some(SavedMemory::of(SavedMemory::writable(&runs))?);
        } else if threads > 1 && rerun::depends_on_threads(&runs) {
            // Tracers must see the launch once.
            saved = tracers.observers().next().is_none().then(|| rerun::save(&runs)).flatten();
            threads = if saved.is_some() { threads } else { 1 };
        }
        let result = self.run_all(&runs, threads, &tracers);
        saved.take_if(|_| writes == Writes::Undone).into_iter().for_each(SavedMemory::restore);
        let (mut outcome, mut faults) = result?;

        let was_shared = runs.iter().any(|run| run.was_shared.load(Ordering::Relaxed));
        if let Some(saved) =
            saved.filter(|_| was_shared && !outcome.findings.is_empty() && !runs[0].was_stopped())
        {
            saved.restore();
            runs = new_runs()?;
            let timeout = options.timeout.map(|it| it.saturating_mul(threads as u32));
            let deadline = timeout.and_then(|it| Instant::now().checked_add(it));
            runs.iter_mut().for_each(|run| run.deadline = deadline);
            let shared = outcome.findings;
            (outcome, faults) = self.run_all(&runs, 1, &tracers)?;
            rerun::add_graver(&mut outcome.findings, shared);
        }
        if writes == Writes::Kept {
            runs.iter()
                .zip(&faults)
                .for_each(|(run, faults)| self.update_initialised_bytes(run, faults, &indirect));
        }
        Ok(Outcome { profile: tracers.finish(), ..outcome })
    }

    /// Gives the outcome without its profile, and the faults of each run.
    fn run_all(
        &self,
        runs: &[Run<'_>],
        threads: usize,
        tracers: &Tracers<'_>,
    ) -> Result<(Outcome, Vec<Faults>), LaunchError> {
        let checkers = Checkers::new(runs, CheckerOptions { threads, ..self.options.for_checkers() });
        let (module, kernel) = (self.kernel.program().module(), self.kernel.signature());
        let mut observers = checkers.observers();
        observers.extend(tracers.observers());
        let (mut printed, mut printed_bytes, mut faults) = (Vec::new(), 0, Vec::new());
        for run in runs {
            run.printed_bytes.store(printed_bytes, Ordering::Relaxed);
            let mut output = checkers.execute(run, threads, &observers).map_err(LaunchError::GroupMemory)?;
            output.printed.take_into(&mut printed).map_err(LaunchError::Printf)?;
            printed_bytes = run.printed_bytes.load(Ordering::Relaxed);
            faults.push(output.faults);
        }
        checkers.status()?;

        let symbolisers: Vec<_> = runs.iter().map(|run| Symboliser { module, kernel, run }).collect();
        let footprint = checkers.footprint(&symbolisers, self.kernel.program().shared_module());
        let mut findings = checkers.findings(&symbolisers, &faults);
        findings.extend(runs.iter().any(Run::was_stopped).then(|| timeout(&symbolisers, &faults)));
        findings.extend(
            (printed_bytes > MAX_PRINTED_BYTES).then(|| about_kernel(module, kernel, printf_overflow(), "")),
        );
        let findings = findings.into_iter().collect::<Findings>().into_vec();
        Ok((Outcome { findings, printed, profile: None, footprint }, faults))
    }

    /// The buffers that the kernel can reach only through pointers loaded from memory.
    pub fn indirect(&self, codes: &[Arc<Code>]) -> Vec<Buffer> {
        let follows_pointers =
            codes.iter().flat_map(|code| &code.queries).any(|query| query.op == Op::FindRegion);
        if follows_pointers { (self.indirect_buffers)() } else { Vec::new() }
    }

    pub fn run<'r>(
        &'r self,
        number: usize,
        groups: SubGrid,
        code: &'r Code,
        indirect: &'r [Buffer],
        is_stopped: &'r AtomicBool,
    ) -> Result<Run<'r>, LaunchError> {
        Ok(Run {
            number,
            code,
            range: self.range,
            regions: Regions::new(code, |object| self.binding(object), indirect)?,
            presets: code.presets.iter().map(|&(register, preset)| (register, self.preset(preset))).collect(),
            first_group: groups.first.map(|id| id as u32),
            group_counts: groups.counts.map(|count| count as u32),
            seed: self.options.seed,
            deadline: self.deadline,
            stopwatch: self.options.stopwatch.as_deref(),
            is_stopped,
            printed_bytes: 0.into(),
            next_pack: Default::default(),
            pack_limit: u64::MAX.into(),
            was_shared: false.into(),
        })
    }

    /// The buffers among the arguments, with the positions of their parameters.
    fn buffers(&self) -> impl Iterator<Item = (usize, &Buffer)> + Clone {
        self.arguments
            .iter()
            .enumerate()
            .filter_map(|(position, argument)| Some((position, argument.buffer()?)))
    }

    pub fn code(&self, groups: SubGrid) -> Result<Arc<Code>, LaunchError> {
        let stopwatch = self.options.stopwatch.as_deref();
        Stopwatch::time(stopwatch, Activity::Compiling, || {
            self.code_from(self.key(groups), |key| self.kernel.code(key, self.deadline))
        })
    }

    pub fn code_from(
        &self,
        mut key: SpecialisationKey,
        make: impl Fn(SpecialisationKey) -> Result<Arc<Code>, LaunchError>,
    ) -> Result<Arc<Code>, LaunchError> {
        loop {
            // If one parameter keeps an allocation's shadow up to date, all its aliases must too.
            let code = make(key)?;
            let shadowed = self.buffers().filter(|&(position, _)| code.shadows_parameter(position));
            let is_alias = |&(position, buffer): &(usize, &Buffer)| {
                !code.shadows_parameter(position)
                    && shadowed.clone().any(|(_, other)| other.shares_allocation_with(buffer))
            };
            let aliases = self
                .buffers()
                .filter(is_alias)
                .fold(0, |bits, (position, _)| bits | Specialisation::parameter_bit(position));
            let known = key.mir;
            key.mir.uninit_parameters |= aliases;
            key.mir.has_uninit_indirect_buffers |= known.tracks_uninit
                && self
                    .indirect(std::slice::from_ref(&code))
                    .iter()
                    .any(|it| it.may_be_uninit() && !self.is_passed(it));
            if key.mir == known {
                return Ok(code);
            }
        }
    }

    /// Updates which bytes of each buffer are uninitialised. A buffer that the run could write without
    /// updating its shadow counts as wholly initialised from now on.
    pub fn update_initialised_bytes(&self, run: &Run<'_>, faults: &Faults, indirect: &[Buffer]) {
        let gained_uninit_bits = |object: Object| {
            faults.records().any(|record| match record.fault {
                Fault::Defect(Defect::UninitPropagated { .. }, [_, into, ..]) => {
                    run.regions.get(into).object == object
                }
                _ => false,
            })
        };
        for (position, buffer) in self.buffers() {
            match run.code.shadows_parameter(position) {
                true => buffer.shadow_changed(gained_uninit_bits(Object::Parameter(position as u32))),
                false => _ = buffer.mark_written(0, buffer.size()),
            }
        }
        if run.code.accesses.iter().any(|code| code.action.writes() && code.info.targets.is_none()) {
            for buffer in indirect.iter().filter(|buffer| !self.is_passed(buffer)) {
                match run.code.key.mir.has_uninit_indirect_buffers {
                    true => buffer.shadow_changed(gained_uninit_bits(Object::Indirect(buffer.address()))),
                    false => _ = buffer.mark_written(0, buffer.size()),
                }
            }
        }
    }

    fn is_passed(&self, buffer: &Buffer) -> bool {
        self.buffers()
            .any(|(_, passed)| passed.address() == buffer.address() && passed.size() == buffer.size())
    }

    fn key(&self, groups: SubGrid) -> SpecialisationKey {
        // Use the number of cores, not of threads asked for, so that the thread count cannot change any
        // result.
        static CORES: OnceLock<u64> = OnceLock::new();
        let cores =
            *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get) as u64);
        let NdRange { dimensions, offset, global, local } = *self.range;
        let sizes = [0, 1, 2].map(|axis| local[axis].min(global[axis] - groups.first[axis] * local[axis]));
        let items: u64 = sizes.iter().chain(&groups.counts).product();
        let fits_an_int =
            |axis: usize| offset[axis].saturating_add(global[axis]).saturating_add(local[axis]) < 1 << 31;
        let format =
            |it: &Argument| if let Argument::Image(image) = it { Some(image.layout.format) } else { None };
        let warp_size = self.options.counting.warp_size();
        let mir = Specialisation {
            dimensions,
            local: sizes.map(|size| size as u32),
            enqueued: local.map(|size| size as u32),
            has_small_ids: (0..3).all(fits_an_int),
            has_offset: offset != [0; 3],
            has_interior_pointers: self.arguments.iter().any(|it| matches!(it, Argument::Inside(_, 1..))),
            image_formats: self.arguments.iter().filter_map(format).collect(),
            sub_group_size: self.kernel.sub_group_size(self.options),
            is_traced: self.options.counting != Counting::Off || self.options.observers.want_kernel_events(),
            optimises: self.options.engine != Engine::Reference,
            counts_iterations: self.options.checks.barriers,
            keeps_rewrites: self.options.checks.races,
            checks_arithmetic: self.options.checks.arithmetic,
            tracks_uninit: self.options.checks.uninitialized,
            uninit_parameters: (self
                .buffers()
                .filter(|(_, buffer)| self.options.checks.uninitialized && buffer.may_be_uninit()))
            .fold(0, |bits, (position, _)| bits | Specialisation::parameter_bit(position)),
            has_uninit_indirect_buffers: false,
            checks_nan: self.options.checks.nan,
            id_bits: [0, 1, 2].map(|axis| match self.options.checks.arithmetic {
                true => Specialisation::id_bits_for(offset[axis].saturating_add(global[axis])),
                false => 64,
            }),
            small_parameters: if self.options.checks.arithmetic { self.small_parameters() } else { 0 },
        };
        SpecialisationKey {
            mir,
            is_scalar: warp_size == 1
                && (self.options.engine == Engine::Reference || items < MIN_ITEMS_FOR_LANES),
            are_tasks: warp_size == 1 && local == [1; 3] && items <= MAX_TASKS,
            has_many_groups: items >= cores * LANES as u64,
            warp_size,
            assumes_lockstep: self.options.assume_lockstep,
            engine: self.options.engine,
            checks: self.options.checks,
            scheduling: self.scheduling,
        }
    }

    fn small_parameters(&self) -> u64 {
        let types = &self.kernel.program().module().types;
        let is_small = |(parameter, argument): (&ir::KernelParameter, &Argument)| {
            let (Type::Numeric(ty, 1), Argument::Value(bytes)) = (types[parameter.ty], argument) else {
                return false;
            };
            let value = || eval::integer_value(ty.to_signed(), eval::from_le_bytes(ty, 1, bytes)[0]);
            ty.is_integer() && ty.bits() >= 32 && value().abs() <= Specialisation::SMALL_ARGUMENT.into()
        };
        let parameters = self.kernel.signature().parameters.iter().zip(self.arguments);
        parameters.zip(0..64).fold(0, |bits, (it, position)| bits | u64::from(is_small(it)) << position)
    }

    fn binding(&self, object: Object) -> Binding<'_> {
        let buffer = match object {
            Object::Global(global) => self.kernel.program().global(global),
            Object::Parameter(position) => match &self.arguments[position as usize] {
                Argument::Buffer(buffer) | Argument::Inside(buffer, _) => Some(buffer),
                Argument::Image(image) => return Binding::Image(image),
                Argument::Local(size) => return Binding::Local(*size),
                _ => self.by_value_structs[position as usize].as_ref(),
            },
            _ => None,
        };
        buffer.map_or(Binding::None, Binding::Buffer)
    }

    fn preset(&self, preset: Preset) -> u64 {
        match preset {
            Preset::Bits(bits) => bits,
            Preset::Input(Input::GlobalSize(axis)) => self.range.global[usize::from(axis)],
            Preset::Input(Input::GlobalOffset(axis)) => self.range.offset[usize::from(axis)],
            Preset::Input(Input::GroupCount(axis)) => self.range.groups()[usize::from(axis)],
            Preset::Input(Input::Argument { parameter, offset, size }) => {
                match &self.arguments[parameter as usize] {
                    Argument::Value(bytes) => bytes[offset.into()..][..size.into()]
                        .iter()
                        .rev()
                        .fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
                    Argument::Inside(_, offset) => *offset,
                    _ => 0,
                }
            }
        }
    }
}
