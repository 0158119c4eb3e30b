//! Launching a kernel.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use oclair_api::process::{float_mode, fork, write_to_stdout};
use oclair_api::{Error, RawHandle, Result, WorkSizes, error};
use oclair_ir::{Access, AddressSpace, KernelParameter, Type};
use oclair_launch::Argument;
use oclair_report::{Finding, Kind, Location};
use oclair_runtime::capture;
use oclair_runtime::program::Binary;
use oclair_sim::{Buffer, Inaccessible, LaunchError, NdRange};
use opencl_sys::*;

use super::argument::{self, BoundArgument};
use super::{Kernel, Launcher, range};
use crate::call_site::CallSite;
use crate::command::Command;
use crate::context::Context;
use crate::happens_before::CommandOrder;
use crate::memory::Memory;
use crate::program;
use crate::region::{Region, Usage};
use crate::reporter::{profile_accumulator, summary};
use crate::schedule::Origin;
use crate::settings::Settings;
use crate::storage::{MapSnapshot, Storage};

/// Recording a launch's accesses slows it down. Up to this size, that is worth it just to find races with the host.
const MAX_ITEMS_RECORDED_FOR_THE_HOST: u64 = 1 << 16;

/// A launch as it stood when it was enqueued. The client may change or release the kernel after that.
struct Launch {
    context: Arc<Context>,
    device: RawHandle,
    settings: Arc<Settings>,
    code: oclair_launch::Kernel,
    /// What the code was built from, if launches are being captured.
    binary: Option<Arc<Binary>>,
    arguments: Vec<Argument>,
    buffers: Vec<BufferArgument>,
    /// The kinds of USM of which it may use any allocation.
    indirect_kinds: Vec<cl_unified_shared_memory_type_intel>,
    /// The indexes of those that the client has released since it set them.
    released: Vec<usize>,
    /// The call that enqueued it, if the host may be at fault.
    call: Option<CallSite>,
    launcher: Launcher,
    /// The indexes of the arguments that are read-only for this launch alone.
    restricted: Vec<usize>,
}

/// The memory of an argument, or without an index of a pointer from `clSetKernelExecInfo`.
struct BufferArgument {
    index: Option<usize>,
    storage: Arc<Storage>,
    /// The bytes of that which it names, and those which the kernel can reach through it.
    given: Region,
    reach: Region,
    /// Its destructor's callback must wait for the launch.
    _owner: Option<Arc<Memory>>,
}

pub(super) fn enqueue(
    mut command: Command,
    kind: cl_command_type,
    kernel: Arc<Kernel>,
    sizes: WorkSizes,
) -> Result {
    let context = command.queue.context.clone();
    context.check_owns(&kernel.program().context, "the kernel")?;
    let code = kernel.code_for(command.queue.device.raw()).ok_or_else(program::not_built)?;
    let given = kernel.arguments.with(|arguments| arguments.clone());

    let indirect = kernel.indirect.with(|indirect| indirect.clone());
    command.has_indirect_access = !indirect.kinds.is_empty();

    let arguments = Vec::with_capacity(given.len());
    let settings = context.settings();
    let mut launch = Launch {
        binary: settings
            .capture
            .folder
            .as_ref()
            .and_then(|_| kernel.program().binary(command.queue.device.raw())),
        settings,
        context,
        device: command.queue.device.raw(),
        code: code.clone(),
        arguments,
        buffers: Vec::new(),
        indirect_kinds: indirect.kinds.clone(),
        released: Vec::new(),
        call: None,
        launcher: kernel.launcher.with(|known| known.clone()).unwrap_or_else(Launcher::this_thread),
        restricted: Vec::new(),
    };
    for (parameter, bound) in code.signature().parameters.iter().zip(given) {
        launch.bind(parameter, bound)?;
    }
    launch.restricted = launch.launcher.restrict(&mut launch.arguments);
    for address in indirect.addresses() {
        launch
            .context
            .allocations
            .find_svm(address)
            .inspect(|(storage, _)| launch.add_svm(None, storage, Region::linear(0, 0)));
    }
    let is_shared = launch.buffers.iter().any(|buffer| buffer.storage.has_host_copy());
    launch.call = (is_shared || !launch.released.is_empty()).then(CallSite::here);
    let limits = &launch.settings.device.limits;
    let Some(range) = range::resolve(&sizes, code.signature(), limits)? else {
        return command.submit_empty(kind);
    };
    limits.check_launch(code, &launch.arguments).map_err(crate::platform::refusal)?;
    launch.buffers.iter().for_each(|buffer| {
        command.uses(&buffer.storage, buffer.index.map_or(Usage::Write, |index| launch.usage(index)))
    });
    command.submit(kind, move |order| fork::inhibit(|| launch.run(&range, order)))
}

impl Launch {
    fn name(&self) -> &str {
        &self.code.signature().name
    }

    /// Adds the next argument.
    fn bind(&mut self, parameter: &KernelParameter, bound: Option<BoundArgument>) -> Result {
        let (index, name) = (self.arguments.len(), &parameter.name);
        let argument = match bound.ok_or_else(|| argument::not_set(self.code.signature(), index))? {
            BoundArgument::Value(bytes) => Argument::Value(bytes),
            BoundArgument::Null => Argument::Null,
            BoundArgument::Local(bytes) => Argument::Local(bytes),
            BoundArgument::Svm(address) => match self.context.allocations.find_svm(address) {
                Some((storage, offset)) => {
                    // Programs divide one allocation among several arrays, and map each on its own.
                    self.add_svm(Some(index), &storage, Region::linear(offset, 1));
                    Argument::Inside(storage.device.clone(), offset as u64)
                }
                None => {
                    self.released.push(index);
                    Argument::Null
                }
            },
            BoundArgument::Usm(address) => self.bind_usm(index, address),
            BoundArgument::Memory(memory) => match memory.upgrade() {
                Some(memory) => {
                    let argument = memory.argument();
                    let (storage, given) = (memory.storage.clone(), memory.extent());
                    self.buffers.push(BufferArgument {
                        index: Some(index),
                        storage,
                        given,
                        reach: given,
                        _owner: Some(memory),
                    });
                    argument
                }
                None if matches!(self.code.program().module().types[parameter.ty], Type::Image(..)) => {
                    let error = error!(CL_INVALID_KERNEL_ARGS, "the image for `{name}` has been released");
                    return Err(error.misuse());
                }
                None => {
                    self.released.push(index);
                    Argument::Null
                }
            },
        };
        self.arguments.push(argument);
        Ok(())
    }

    /// A pointer that the device cannot follow is a fault only if the kernel follows it.
    fn bind_usm(&mut self, index: usize, address: usize) -> Argument {
        let allocations = &self.context.allocations;
        let found = allocations.find_svm(address).map(|(storage, offset)| (storage, offset as u64));
        let buffer = match found.or_else(|| allocations.find_near(address)) {
            Some((storage, _)) if self.is_of_another_device(&storage) => {
                stand_in(&storage, Inaccessible::OfAnotherDevice)
            }
            Some((storage, offset)) => {
                self.add_svm(
                    Some(index),
                    &storage,
                    Region::linear(offset.min(storage.device.size() as u64) as usize, 1),
                );
                storage.device.clone()
            }
            None => (self.context.quarantine.find(address))
                .unwrap_or_else(|| Buffer::inaccessible(address as u64, 0, Inaccessible::Unallocated)),
        };
        let offset = (address as u64).wrapping_sub(buffer.address());
        Argument::Inside(buffer, offset)
    }

    fn is_of_another_device(&self, storage: &Storage) -> bool {
        storage.usm.is_some_and(|usm| usm.kind == CL_MEM_TYPE_DEVICE_INTEL && usm.device != self.device)
    }

    /// All that a pointer which the kernel loads from memory can lead to.
    fn indirect_buffers(&self, order: &CommandOrder) -> Vec<Buffer> {
        if self.context.is_confined.load(Ordering::Relaxed) {
            return Vec::new();
        }
        let is_listed = |storage| self.buffers.iter().any(|buffer| Arc::ptr_eq(&buffer.storage, storage));
        let storages = self.context.allocations.storages();
        let live = storages.iter().map(|storage| match storage.usm {
            _ if self.is_of_another_device(storage) => stand_in(storage, Inaccessible::OfAnotherDevice),
            Some(usm) if !self.indirect_kinds.contains(&usm.kind) && !is_listed(storage) => {
                stand_in(storage, Inaccessible::Undeclared)
            }
            _ => self.context.acquire(storage, order),
        });
        live.chain(self.context.quarantine.stand_ins()).collect()
    }

    fn add_svm(&mut self, index: Option<usize>, storage: &Arc<Storage>, given: Region) {
        if storage.has_host_copy() || storage.has_no_maps() {
            let (storage, reach) = (storage.clone(), Region::linear(0, storage.device.size()));
            self.buffers.push(BufferArgument { index, storage, given, reach, _owner: None });
        }
    }

    /// What the kernel may do with an argument's memory.
    fn usage(&self, index: usize) -> Usage {
        let parameter = &self.code.signature().parameters[index];
        let is_read_only = parameter.is_const
            || self.arguments[index].buffer().is_some_and(|buffer| buffer.access() == Access::ReadOnly)
            || matches!(
                self.code.program().module().types[parameter.ty],
                Type::Pointer { space: AddressSpace::Constant, .. } | Type::Image(_, Access::ReadOnly)
            );
        if is_read_only { Usage::Read } else { Usage::Write }
    }

    fn cannot_run(&self, cause: impl std::fmt::Display) -> Error {
        error!(CL_OUT_OF_RESOURCES, "cannot run the kernel `{}`: {cause}", self.name())
    }

    fn run(&mut self, range: &NdRange, order: &CommandOrder) -> Result {
        for BufferArgument { index, storage, .. } in &self.buffers {
            if let Some(Argument::Inside(buffer, _)) = index.map(|index| &mut self.arguments[index]) {
                let bytes = self.context.acquire(storage, order);
                *buffer = bytes.view(0, bytes.size(), buffer.access()).unwrap_or(bytes);
            }
        }
        let parameter = |index: usize| &self.code.signature().parameters[index].name;
        let name = |index: Option<usize>| {
            index.map_or("an indirect pointer".into(), |it| format!("`{}`", parameter(it)))
        };
        let (mut snapshots, mut of_host) = (Vec::<(_, MapSnapshot)>::new(), Vec::new());
        for &BufferArgument { index, ref storage, given, reach, .. } in &self.buffers {
            snapshots.extend(storage.snapshot_maps(given, reach).map(|snapshot| (index, snapshot)));
            if storage.is_check_due(reach) {
                let (name, kernel, call) = (name(index), self.name().to_owned(), self.call.clone());
                of_host.extend(storage.check_host_writes(reach, &name));
                self.context.watch(order.past.last, storage, move |storage| {
                    storage.check_host_writes(reach, &name).map(|it| at_launch(it, &kernel, call.as_ref()))
                });
            }
        }
        let (kernel, arguments, settings) = (&self.code, &self.arguments, &self.settings);
        let captured = (self.binary.as_ref())
            .and_then(|binary| crate::capture::begin(binary, kernel, range, arguments, settings));
        let indirect = OnceCell::new();
        let others = || indirect.get_or_init(|| self.indirect_buffers(order)).clone();
        let launched = summary::launch(self.name(), |stopwatch| {
            let settings = self.settings_for(range, order);
            let mut options = settings.launch_options();
            if stopwatch.is_some() {
                options.to_mut().stopwatch = stopwatch;
            }
            float_mode::with_default(|| {
                kernel.launch_with_indirect_buffers(range, arguments, &options, &others)
            })
        });
        let mut outcome = launched.map_err(|cause| self.report_refusal(cause))?;
        write_to_stdout(&outcome.printed);
        if let Some(profile) = outcome.profile.take() {
            if self.settings.tools.histogram {
                write_to_stdout(profile.histogram().as_bytes());
            }
            profile_accumulator::record(profile);
        }
        if !self.released.is_empty() {
            // They follow from the null that stands in for a released buffer.
            outcome.findings.retain(|finding| finding.kind != Kind::NullPointer);
        }
        if let Some(launch) = captured.filter(|_| capture::is_faulty(settings, &outcome.findings)) {
            capture::save(settings, &launch);
        }
        of_host.extend(snapshots.iter().filter_map(|(index, snapshot)| snapshot.check(&name(*index))));
        of_host.extend(self.released.iter().map(|&index| released_buffer(parameter(index))));
        outcome.findings.extend(of_host.into_iter().map(|it| at_launch(it, self.name(), self.call.as_ref())));
        if !outcome.findings.is_empty() {
            let program = oclair_runtime::program::id(self.code.program().module());
            for finding in &mut outcome.findings {
                finding.program = Some(program);
                let restricted =
                    self.restricted.iter().map(|&index| &self.code.signature().parameters[index]);
                self.launcher.annotate(finding, restricted);
            }
        }
        self.context.report_command(
            order,
            Origin { device: self.device, call: None },
            outcome.footprint,
            outcome.findings,
            self.launcher.tag,
        );
        Ok(())
    }

    /// Its settings, which ask for its footprint if another command or the host can race with it.
    fn settings_for(&self, range: &NdRange, order: &CommandOrder) -> Arc<Settings> {
        let mut settings = self.settings.clone();
        let may_race_with_host = settings.launch.checks.races
            && self.context.has_fine_grained_copies()
            && range.global.into_iter().fold(1, u64::saturating_mul) <= MAX_ITEMS_RECORDED_FOR_THE_HOST;
        if may_race_with_host || self.context.needs_footprint(order) {
            Arc::make_mut(&mut settings).launch.records_footprint = true;
        }
        settings
    }

    /// The client could not have known of these limits from any query, and may fall back to other code in silence.
    fn report_refusal(&self, cause: LaunchError) -> Error {
        let error = self.cannot_run(cause);
        let place = Location::new(&self.code.program().module().sources, self.code.signature().span, "");
        self.context.report(vec![Finding {
            kernel: self.name().into(),
            locations: vec![place],
            notes: vec!["the limit is oclair's own, so this launch was not checked".into()],
            ..Finding::new(Kind::Unchecked, &*error.reason)
        }]);
        error
    }
}

fn stand_in(storage: &Storage, reason: Inaccessible) -> Buffer {
    Buffer::inaccessible(storage.device.address(), storage.device.size(), reason)
}

/// Places a fault of the host at the launch that shows it.
fn at_launch(mut finding: Finding, kernel: &str, call: Option<&CallSite>) -> Finding {
    finding.locations.extend(call.map(|call| call.location("")));
    Finding { kernel: kernel.into(), ..finding }
}

fn released_buffer(parameter: &str) -> Finding {
    let mut finding =
        Finding::new(Kind::ApiMisuse, format!("the buffer for `{parameter}` has been released"));
    finding.help =
        Some("`clSetKernelArg` does not retain a buffer; release it after the launch is enqueued".into());
    finding
}
