//! Checks a launch, splits it into boxes of equal groups, runs each, and gathers what they have to say.

use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::time::Instant;

use oclair_ir::{self as ir, Access, AddressSpace, Type};

use crate::describe::Describer;
use crate::engine::code::Preset;
use crate::engine::faults::Fault;
use crate::engine::mask::LANES;
use crate::engine::region::{Binding, Regions};
use crate::engine::run::Run;
use crate::graph::{Input, Object, Op};
use crate::report::{Finding, Findings, Kind};
use crate::shape::Shape;
use crate::{Argument, Buffer, Engine, Kernel, LaunchError, NdRange, Options, Outcome};

/// Below this many work-items, scalar instructions are quicker than one chunk of lanes.
const MIN_ITEMS_FOR_LANES: u64 = 3;

/// Groups of one size: the id of the first and how many there are, along each axis.
#[derive(Clone, Copy)]
struct GroupBox {
    first: [u64; 3],
    counts: [u64; 3],
}

struct Launcher<'a> {
    kernel: &'a Kernel,
    range: &'a NdRange,
    arguments: &'a [Argument],
    /// A copy of each record that is passed by value.
    records: Vec<Option<Buffer>>,
    others: &'a dyn Fn() -> Vec<Buffer>,
    options: &'a Options,
    deadline: Option<Instant>,
}

impl Kernel {
    /// Runs the kernel to its end, on the calling thread and others that end with it.
    pub fn launch(
        &self,
        range: &NdRange,
        arguments: &[Argument],
        options: &Options,
    ) -> Result<Outcome, LaunchError> {
        self.launch_among(range, arguments, options, &Vec::new)
    }

    /// Like [`Self::launch`], where a pointer that comes out of memory may also lead to one of the buffers that
    /// `others` gives. That is called only for a kernel that has such pointers.
    pub fn launch_among(
        &self,
        range: &NdRange,
        arguments: &[Argument],
        options: &Options,
        others: &dyn Fn() -> Vec<Buffer>,
    ) -> Result<Outcome, LaunchError> {
        check_range(range)?;
        if !options.sub_group_size.is_power_of_two() || options.sub_group_size > Options::MAX_SUB_GROUP_SIZE {
            return Err(LaunchError::Unsupported(format!(
                "sub-groups of {} work-items",
                options.sub_group_size
            )));
        }
        let (module, parameters) = (self.program().module(), &self.signature().parameters);
        if parameters.len() != arguments.len() {
            return Err(LaunchError::ArgumentCount { expected: parameters.len(), given: arguments.len() });
        }
        let records = parameters
            .iter()
            .zip(arguments)
            .map(|(parameter, argument)| check_argument(module, parameter, argument));
        let records = records.collect::<Result<_, _>>()?;
        let deadline = options.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let launcher = Launcher { kernel: self, range, arguments, records, others, options, deadline };

        let mut outcome = Outcome::default();
        for groups in boxes(range, options.quick) {
            launcher.run(groups, &mut outcome)?;
            if outcome.findings.iter().any(|finding| finding.kind == Kind::Timeout) {
                break;
            }
        }
        outcome.findings = outcome.findings.into_iter().collect::<Findings>().into_vec();
        Ok(outcome)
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

/// Gives the memory for a record that is passed by value.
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
    let misfit =
        || LaunchError::Argument { name: parameter.name.clone(), type_name: parameter.type_name.clone() };
    match (ty, argument) {
        _ if !fits => Err(misfit()),
        (Type::Record(_), Argument::Value(bytes)) => {
            let copy = Buffer::new(bytes.len() as u64, Access::ReadOnly)?;
            copy.write(0, bytes).map_err(|_| misfit())?;
            Ok(Some(copy))
        }
        _ => Ok(None),
    }
}

/// One box for a launch whose local size divides its global size, and up to eight otherwise.
fn boxes(range: &NdRange, first_and_last_only: bool) -> Vec<GroupBox> {
    let groups = range.groups();
    if first_and_last_only && groups.iter().product::<u64>() > 2 {
        return [[0; 3], groups.map(|count| count - 1)]
            .map(|first| GroupBox { first, counts: [1; 3] })
            .into();
    }
    let whole = [0, 1, 2].map(|axis| range.global[axis] / range.local[axis]);
    let corner = |ragged: usize| {
        let along = [0, 1, 2].map(|axis| {
            if ragged >> axis & 1 == 0 { (0, whole[axis]) } else { (whole[axis], groups[axis] - whole[axis]) }
        });
        GroupBox { first: along.map(|it| it.0), counts: along.map(|it| it.1) }
    };
    (0..8).map(corner).filter(|it| !it.counts.contains(&0)).collect()
}

impl Launcher<'_> {
    fn run(&self, groups: GroupBox, outcome: &mut Outcome) -> Result<(), LaunchError> {
        let code = self.kernel.code(self.shape(groups))?;
        let follows_pointers = code.queries.iter().any(|query| query.op == Op::FindRegion);
        let unpassed = if follows_pointers { (self.others)() } else { Vec::new() };
        let run = Run {
            code: &code,
            range: self.range,
            regions: Regions::new(&code, |object| self.binding(object), &unpassed)?,
            presets: code.presets.iter().map(|&(register, preset)| (register, self.preset(preset))).collect(),
            first_group: groups.first.map(|id| id as u32),
            group_counts: groups.counts.map(|count| count as u32),
            deadline: self.deadline,
            is_stopped: false.into(),
            next_pack: 0.into(),
        };
        let mut notes = run.execute(self.options.threads.get())?;

        notes.printed.sort_by_key(|printed| printed.order);
        outcome.printed.extend(notes.printed.into_iter().flat_map(|printed| printed.text));
        let describer =
            Describer { module: self.kernel.program().module(), kernel: self.kernel.signature(), run: &run };
        let (stops, faults): (Vec<_>, Vec<_>) =
            notes.faults.tallies().partition(|tally| matches!(tally.fault, Fault::Timeout));
        outcome.findings.extend(
            faults.into_iter().filter(|_| self.options.checks.memory).map(|tally| describer.finding(tally)),
        );
        if run.is_stopped.load(std::sync::atomic::Ordering::Relaxed) {
            let mut finding = match stops.into_iter().min_by_key(|tally| tally.work_item) {
                Some(tally) => describer.finding(tally),
                None => Finding::new(Kind::Timeout, "the kernel ran past the time limit"),
            };
            (finding.kernel, finding.count) = (self.kernel.signature().name.clone(), 1);
            outcome.findings.push(finding);
        }
        Ok(())
    }

    fn shape(&self, groups: GroupBox) -> Shape {
        // The machine's cores, not the threads asked for, so that the latter change nothing that can be seen.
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
        Shape {
            dimensions,
            local: sizes.map(|size| size as u32),
            enqueued: local.map(|size| size as u32),
            has_small_ids: (0..3).all(fits_an_int),
            has_offset: offset != [0; 3],
            is_scalar: self.options.engine == Engine::Reference || items < MIN_ITEMS_FOR_LANES,
            has_many_groups: items >= cores * LANES as u64,
            has_inner_pointers: self.arguments.iter().any(|it| matches!(it, Argument::Inside(_, 1..))),
            image_formats: self.arguments.iter().filter_map(format).collect(),
            sub_group_size: self.options.sub_group_size,
            engine: self.options.engine,
            checks: self.options.checks,
        }
    }

    fn binding(&self, object: Object) -> Binding<'_> {
        let buffer = match object {
            Object::Global(global) => self.kernel.program().global(global),
            Object::Parameter(position) => match &self.arguments[position as usize] {
                Argument::Buffer(buffer) | Argument::Inside(buffer, _) => Some(buffer),
                Argument::Image(image) => return Binding::Image(image),
                Argument::Local(size) => return Binding::Local(*size),
                _ => self.records[position as usize].as_ref(),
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
