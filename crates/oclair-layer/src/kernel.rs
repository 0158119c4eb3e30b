//! The client's kernels. The vendor's own kernel judges each argument and answers each query, and its twin runs.

use std::sync::{Arc, Mutex};

use oclair_guard::Refusal;
use oclair_ir::Type;
use oclair_runtime::settings::Settings;
use opencl_sys::*;

use crate::argument::Argument;
use crate::executable::{Executable, Groups, is_guard_wanted};
use crate::program::{self, Build, PROGRAMS, Program};
use crate::registry::Registry;
use crate::twin::{Inputs, Twin};
use crate::vendor::{self, Handle, functions, lock};

pub(crate) struct Kernel {
    pub name: Arc<str>,
    program_handle: Handle,
    pub program: Arc<Program>,
    /// Those of its parameters, unless our compiler does not know it.
    pub types: Vec<Type>,
    pub state: Mutex<State>,
}

pub(crate) struct State {
    pub inputs: Inputs,
    pub on_devices: Vec<OnDevice>,
}

pub(crate) struct OnDevice {
    pub device: Handle,
    /// The program as we have compiled it, and the kernel's place in that.
    pub code: Option<(Arc<Executable>, usize)>,
    /// `Ok(None)` if the user wants no checks.
    pub twin: Result<Option<Twin>, Refusal>,
}

pub(crate) static KERNELS: Registry<Kernel> = Registry::new();

impl Kernel {
    /// Keeps a kernel that the vendor has just made.
    pub fn register(handle: Handle) {
        let query = functions().clGetKernelInfo;
        let Some(program_handle) = handle.related(query, CL_KERNEL_PROGRAM) else { return };
        // We are not told of programs of built-in kernels, or of those that extensions make.
        let program =
            PROGRAMS.retain_or_insert(program_handle, || Program::new(program::Origin::Foreign, false));
        let symbol = handle.text(query, CL_KERNEL_FUNCTION_NAME);
        let count = handle.get::<cl_uint>(query, CL_KERNEL_NUM_ARGS) as usize;
        let inputs = Inputs { arguments: vec![Argument::Unset; count], exec_info: Vec::new() };
        let needs_twin = is_guard_wanted(Settings::global()) || program.has_stubs;
        let on_device = |Build { device, sources, executable }| {
            let executable = sources.and_then(|_| executable.ok_or_else(program::foreign));
            let twin = match &executable {
                Ok(executable) if needs_twin => {
                    Twin::new(executable, Groups::Usual, &symbol, &inputs).map(Some)
                }
                Err(why) if needs_twin || Settings::global().real.recheck > 0 => Err(why.clone()),
                _ => Ok(None),
            };
            let is_same =
                |kernel: &oclair_ir::Kernel| kernel.symbol == symbol && kernel.parameters.len() == count;
            let code = executable
                .ok()
                .and_then(|it| it.module.kernels.iter().position(is_same).map(|position| (it, position)));
            OnDevice { device, code, twin }
        };
        let on_devices: Vec<_> = program.builds().into_iter().map(on_device).collect();
        let known = on_devices.iter().find_map(|it| it.code.as_ref()).map(|(executable, position)| {
            let (module, kernel) = (&executable.module, &executable.module.kernels[*position]);
            (
                kernel.name.clone(),
                kernel.parameters.iter().map(|parameter| module.types[parameter.ty]).collect(),
            )
        });
        let (name, types) = known.unwrap_or((symbol, Vec::new()));
        let (name, state) = (name.into(), Mutex::new(State { inputs, on_devices }));
        KERNELS.insert(handle, Self { name, program_handle, program, types, state });
    }

    /// Keeps a clone that the vendor has just made of it.
    pub fn register_clone(&self, handle: Handle) {
        let clone = |OnDevice { device, code, twin }: &OnDevice| OnDevice {
            device: *device,
            code: code.clone(),
            twin: twin
                .as_ref()
                .map_err(Clone::clone)
                .and_then(|twin| twin.as_ref().map(Twin::try_clone).transpose()),
        };
        let model = lock(&self.state);
        let state = Mutex::new(State {
            inputs: model.inputs.clone(),
            on_devices: model.on_devices.iter().map(clone).collect(),
        });
        let (name, program, types) = (self.name.clone(), self.program.clone(), self.types.clone());
        PROGRAMS.retain(self.program_handle);
        KERNELS.insert(handle, Self { name, program_handle: self.program_handle, program, types, state });
    }

    pub fn release(handle: Handle) {
        KERNELS.release(handle).map(|kernel| PROGRAMS.release(kernel.program_handle));
    }

    /// The vendor's kernels that run in its place on a device, or with null on its only one.
    pub fn twins(&self, device: Handle) -> Vec<Handle> {
        let state = lock(&self.state);
        let position = if device == Handle::NULL {
            Some(0)
        } else {
            state.position(&crate::device::with_parents(device))
        };
        let twin = position.and_then(|position| state.on_devices.get(position)?.twin.as_ref().ok()?.as_ref());
        twin.iter().flat_map(|twin| twin.kernels()).collect()
    }

    /// Follows a call that the vendor has accepted.
    #[inline]
    pub fn set(&self, index: cl_uint, argument: Argument) {
        let mut state = lock(&self.state);
        // Clients often set every argument before every launch.
        if let (Some(Argument::Value(old)), Argument::Value(new)) =
            (state.inputs.arguments.get(index as usize), &argument)
            && old == new
        {
            return;
        }
        state.each_twin(|twin| twin.set(index, &argument));
        if let Some(slot) = state.inputs.arguments.get_mut(index as usize) {
            *slot = argument;
        }
    }

    pub fn set_exec_info(&self, name: cl_kernel_exec_info, value: &[u8]) {
        let mut state = lock(&self.state);
        state.each_twin(|twin| twin.set_exec_info(name, value));
        state.inputs.exec_info.retain(|known| known.0 != name);
        state.inputs.exec_info.push((name, value.into()));
    }
}

impl State {
    /// The kernel for the first of these devices that the program has.
    pub fn position(&self, devices: &[Handle]) -> Option<usize> {
        devices.iter().find_map(|&device| self.on_devices.iter().position(|it| it.device == device))
    }

    fn each_twin(&mut self, change: impl Fn(&Twin) -> vendor::Result) {
        for OnDevice { twin, .. } in &mut self.on_devices {
            if let Some(Err(cause)) = twin.iter().flatten().next().map(&change) {
                *twin = Err(cause.into());
            }
        }
    }
}
