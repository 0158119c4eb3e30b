//! Launching a kernel that has the guard's checks. They keep it to the extents that are stated here.

use std::sync::{Arc, Mutex, OnceLock};

use oclair_guard::{Allocation, Argument, LaunchState, NdRange};
use oclair_ir::{Access, AddressSpace, Module, Type, sampler};
use opencl_sys::{CL_INVALID_WORK_GROUP_SIZE, CL_OUT_OF_RESOURCES, CL_SUCCESS};
use smallvec::SmallVec;

use super::arg::Value;
use super::arg::sealed::Extent;
use super::enqueue::Sizes;
use super::{Arg, Kernel, KernelInfo, Launch};
use crate::image::{Addressing, Coordinates, Filter};
use crate::plural::counted;
use crate::queue::Command;
use crate::sys::{Handle, RawHandle, call, check, lock};
use crate::{DeviceKind, Program, Queue, Result};

/// A CPU driver keeps the private memory of a whole work-group on a thread's stack, and does not check that it fits.
const STACK_BYTES: u64 = 1 << 20;

pub(super) struct GuardedKernel {
    kernel: Arc<oclair_guard::Kernel>,
    module: Arc<Module>,
    /// The entry points after the first, which is the [`Kernel`]'s own handle.
    others: Vec<Handle>,
    /// The most work-items whose private memory fits, if that is a limit.
    stack_limit: Option<usize>,
    /// Only locked under the lock of the arguments.
    state: Mutex<State>,
    /// The same kernel of [`Program::for_large_groups`].
    for_large_groups: OnceLock<Option<Kernel>>,
}

#[derive(Default)]
struct State {
    given: LaunchState,
    /// For each entry point. A kernel object does not retain its arguments.
    tables: [Option<Handle>; 2],
}

impl GuardedKernel {
    /// Makes the other entry points of a kernel, if the program is guarded. `info` is that of the first, and becomes
    /// what holds for each.
    pub fn new(program: &Program, info: &mut KernelInfo) -> Result<Option<Self>> {
        let found = program
            .guarded()
            .and_then(|it| Some((it.program.kernel(&info.name)?.clone(), it.module.clone())));
        let Some((kernel, module)) = found else { return Ok(None) };
        let mut others = Vec::new();
        for name in &kernel.entry_points()[1..] {
            let other = program.kernel_info(name, others.push_mut(program.create_kernel(name)?))?;
            info.max_group_size = info.max_group_size.min(other.max_group_size);
            info.local_memory = info.local_memory.max(other.local_memory);
            info.private_memory = info.private_memory.max(other.private_memory);
        }
        info.parameter_count = kernel.declaration().parameters.len();
        let fitting = STACK_BYTES.checked_div(kernel.private_bytes()).map(|items| items as usize);
        let device = program.queue().info();
        let stack_limit =
            fitting.filter(|&items| device.kind == DeviceKind::Cpu && items < device.max_group_size);
        info.max_group_size = info.max_group_size.min(stack_limit.unwrap_or(usize::MAX));
        let (state, for_large_groups) = Default::default();
        Ok(Some(Self { kernel, module, others, stack_limit, state, for_large_groups }))
    }
}

impl Kernel {
    /// The caller holds the lock of the arguments.
    pub(super) fn enqueue_guarded<'a>(
        &self,
        guarded: &GuardedKernel,
        (queue, command): (&Queue, Command<'a>),
        (launch, sizes): (&Launch, Sizes),
        args: &'a [Arg],
    ) -> Result<()> {
        let sizes = guarded.stack_limit.map_or(Ok(sizes), |limit| self.fit_stack(sizes, limit))?;
        let state = &mut *lock(&guarded.state);
        let Err(error) = self.prepare_and_submit(guarded, state, (queue, command), (launch, sizes), args)
        else {
            return Ok(());
        };
        // It is not known which of the hidden arguments have been set.
        state.given = LaunchState::default();
        let smaller = || self.program().for_large_groups()?.kernel(&self.info().name).ok();
        match error.is_status(CL_OUT_OF_RESOURCES).then(|| guarded.for_large_groups.get_or_init(smaller)) {
            Some(Some(kernel)) => kernel.enqueue(launch, args),
            _ => Err(error),
        }
    }

    fn prepare_and_submit<'a>(
        &self,
        guarded: &GuardedKernel,
        State { given, tables }: &mut State,
        (queue, mut command): (&Queue, Command<'a>),
        (launch, sizes): (&Launch, Sizes),
        args: &'a [Arg],
    ) -> Result<()> {
        let arguments: SmallVec<[_; 16]> = args.iter().map(argument).collect();
        self.check_sizes_of(guarded, &arguments)?;
        check_local_size(guarded.kernel.declaration(), launch.dimensions, sizes)?;
        let wide = |sizes: [usize; 3]| sizes.map(|size| size as u64);
        let range = NdRange {
            dimensions: launch.dimensions as u32,
            offset: wide(launch.offset.unwrap_or_default()),
            global: wide(sizes.global),
            local: sizes.local.map(wide),
        };
        let has_aliases =
            args.iter().any(|arg| matches!(arg.0, Value::Memory { memory, .. } if memory.has_alias()));
        let prepared = guarded.kernel.prepare_given_aliases(
            &oclair_guard::Launch { range, arguments: &arguments, indirect: &[] },
            has_aliases,
            given,
        );
        let prepared = prepared.map_err(|error| self.launch_error(error.to_string()))?;
        let entry_point =
            prepared.entry_point.checked_sub(1).map_or(&self.0.handle, |other| &guarded.others[other]).raw();
        self.set_arguments(entry_point, args, &mut command)?;

        // SAFETY: the lock is held, and the driver copies the bytes.
        let set = |index, bytes: &[u8]| unsafe {
            call!(queue.api(), clSetKernelArg(entry_point, index, bytes.len(), bytes.as_ptr().cast()))
        };
        let set_buffer = |index, buffer: RawHandle| set(index, &buffer.expose_provenance().to_ne_bytes());
        let hidden = guarded.kernel.hidden_arguments();
        prepared.value.map_or(Ok(()), |bytes| set(hidden.value, bytes))?;
        if let Some((index, bytes)) = hidden.table.zip(prepared.table) {
            set_buffer(index, tables[prepared.entry_point].insert(queue.context().raw_buffer(bytes)?).raw())?;
        }
        let shared = (0..args.len()).filter(|&index| is_restricted(&args[index]));
        command.submit(|at| {
            queue.context().fault_buffers.launch(
                (queue, at),
                (&guarded.kernel, range),
                shared,
                |at, faults| {
                    set_buffer(hidden.faults, faults)?;
                    // SAFETY: every argument has been set, and the checks keep the kernel to them.
                    unsafe { sizes.enqueue(at, entry_point, launch) }
                },
            )
        })
    }

    /// Sees to it that a work-group has at most `limit` work-items.
    fn fit_stack(&self, Sizes { global, local }: Sizes, limit: usize) -> Result<Sizes> {
        let most = self.info().max_group_size.min(self.program().queue().info().max_local_size[0]);
        let local = local
            .unwrap_or_else(|| [(1..=most).rfind(|&size| global[0].is_multiple_of(size)).unwrap_or(1), 1, 1]);
        if local.into_iter().fold(1, usize::saturating_mul) <= limit {
            return Ok(Sizes { global, local: Some(local) });
        }
        let items = counted(limit, "work-item");
        Err(self.launch_error(format!(
            "its private memory lies on a CPU's stack, which has room for {items} in a group"
        )))
    }

    /// A driver may read a whole value from a shorter one, or give a kernel only a part of a `constant` buffer.
    fn check_sizes_of(&self, guarded: &GuardedKernel, arguments: &[Argument]) -> Result<()> {
        let (types, limit) = (&guarded.module.types, self.program().queue().info().constant_memory);
        for (index, (parameter, argument)) in
            guarded.kernel.declaration().parameters.iter().zip(arguments).enumerate()
        {
            let problem = match (types[parameter.ty], *argument) {
                (_, Argument::Value(bytes)) if bytes.len() as u64 != types.layout(parameter.ty).size => {
                    format!(
                        "has {}, but the argument has {}",
                        counted(types.layout(parameter.ty).size, "byte"),
                        bytes.len()
                    )
                }
                (
                    Type::Pointer { space: AddressSpace::Constant, .. },
                    Argument::Buffer { size, .. } | Argument::Svm { allocation: Allocation { size, .. }, .. },
                ) if size > limit => {
                    format!("is `constant`, and so can have {limit} bytes on this device, not {size}")
                }
                _ => continue,
            };
            return Err(self.bad_argument(index, problem));
        }
        Ok(())
    }
}

/// The guard's proofs count on the rules for a local size, so those are not left to the driver.
fn check_local_size(
    kernel: &oclair_ir::Kernel,
    dimensions: usize,
    Sizes { global, local }: Sizes,
) -> Result<()> {
    let is_allowed = local.is_none_or(|local| {
        kernel.required_local_size.is_none_or(|required| required == local.map(|size| size as u64))
            && local[dimensions..].iter().all(|&size| size == 1)
            && (!kernel.uniform_groups || (0..3).all(|axis| global[axis].is_multiple_of(local[axis])))
    });
    check("clEnqueueNDRangeKernel", if is_allowed { CL_SUCCESS } else { CL_INVALID_WORK_GROUP_SIZE })
}

/// Whether a kernel could write to an argument, were it not `&`.
fn is_restricted(arg: &Arg) -> bool {
    let Value::Memory { memory, writes: false, .. } = arg.0 else { return false };
    match memory.extent() {
        Extent::Buffer { options, .. } => options.kernel_access() == Access::ReadWrite,
        Extent::Svm { .. } => true,
        Extent::Image | Extent::Null => false,
    }
}

fn argument<'a>(arg: &'a Arg) -> Argument<'a> {
    let access = |own| if is_restricted(arg) { Access::ReadOnly } else { own };
    match &arg.0 {
        Value::Bytes(bytes, _) => Argument::Value(bytes),
        Value::Borrowed(bytes) => Argument::Value(bytes),
        Value::Local(bytes, _) => Argument::Local(*bytes as u64),
        Value::Sampler(sampler) => Argument::Sampler(sampler_bits(sampler.settings)),
        Value::Memory { memory, .. } => match memory.extent() {
            Extent::Buffer { bytes, options, host_address } => Argument::Buffer {
                size: bytes as u64,
                access: access(options.kernel_access()),
                host_address: host_address.map(|address| address as u64),
            },
            Extent::Svm { bytes, address } => Argument::Svm {
                pointer: address as u64,
                allocation: Allocation {
                    address: address as u64,
                    size: bytes as u64,
                    access: access(Access::ReadWrite),
                },
            },
            Extent::Image => Argument::Image,
            Extent::Null => Argument::Null,
        },
    }
}

fn sampler_bits((coordinates, addressing, filter): (Coordinates, Addressing, Filter)) -> u32 {
    let addressing = match addressing {
        Addressing::None => sampler::ADDRESS_NONE,
        Addressing::ClampToEdge => sampler::ADDRESS_CLAMP_TO_EDGE,
        Addressing::Clamp => sampler::ADDRESS_CLAMP,
        Addressing::Repeat => sampler::ADDRESS_REPEAT,
        Addressing::MirroredRepeat => sampler::ADDRESS_MIRRORED_REPEAT,
    };
    let coordinates = if coordinates == Coordinates::Normalized { sampler::NORMALIZED_COORDS } else { 0 };
    addressing
        | coordinates
        | if filter == Filter::Linear { sampler::FILTER_LINEAR } else { sampler::FILTER_NEAREST }
}
