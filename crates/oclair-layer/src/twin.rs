//! The guarded twin of a kernel on one device: the vendor's kernels that are launched in its place.

use std::ffi::CString;
use std::sync::Arc;

use oclair_guard::{self as guard, HiddenArguments, LaunchState, NdRange, Refusal};
use opencl_sys::*;
use smallvec::SmallVec;

use crate::argument::Argument;
use crate::device::refusal;
use crate::executable::{Executable, Groups};
use crate::fault_buffer::FaultBuffer;
use crate::memory;
use crate::vendor::{self, CallError, Handle, Owned, call, create};

/// What a client has given a kernel.
#[derive(Clone, Default)]
pub(crate) struct Inputs {
    pub arguments: Vec<Argument>,
    /// The last value for each name in `clSetKernelExecInfo`.
    pub exec_info: Vec<(cl_kernel_exec_info, Vec<u8>)>,
}

pub(crate) struct Twin {
    code: Arc<guard::Kernel>,
    entry_points: SmallVec<[EntryPoint; 2]>,
    state: LaunchState,
    shares_all_memory: bool,
}

struct EntryPoint {
    kernel: Owned,
    /// The [number](FaultBuffer::number) of the fault buffer that it has been given.
    faults: Option<u64>,
    table: Option<Owned>,
}

impl From<CallError> for Refusal {
    fn from(cause: CallError) -> Self {
        refusal(format!("with checks in it, {cause}"))
    }
}

impl Twin {
    /// Makes it, and gives it the inputs so far.
    pub fn new(
        executable: &Executable,
        groups: Groups,
        symbol: &str,
        inputs: &Inputs,
    ) -> Result<Self, Refusal> {
        let guarded = executable.guarded.as_ref().map_err(Clone::clone)?;
        let code = guarded
            .program
            .kernel(symbol)
            .filter(|code| code.declaration().parameters.len() == inputs.arguments.len());
        let code =
            code.ok_or_else(|| refusal("the device's compiler reads its source otherwise than oclair's"))?;
        let program = guarded.built(code.part(), groups)?;
        let entry_point = |name: &String| {
            let name = CString::new(&**name).unwrap_or_default();
            // SAFETY: the program is alive.
            let kernel = unsafe { create!(clCreateKernel(program.raw(), name.as_ptr()), clReleaseKernel) }?;
            Ok(EntryPoint { kernel, faults: None, table: None })
        };
        let twin = Self {
            code: code.clone(),
            entry_points: code.entry_points().iter().map(entry_point).collect::<vendor::Result<_>>()?,
            state: LaunchState::default(),
            shares_all_memory: executable.device.shares_all_memory,
        };
        (0..).zip(&inputs.arguments).try_for_each(|(index, argument)| twin.set(index, argument))?;
        inputs.exec_info.iter().try_for_each(|(name, value)| twin.set_exec_info(*name, value))?;
        Ok(twin)
    }

    /// The driver copies the arguments, since some of those that we know may have been released.
    pub fn try_clone(&self) -> Result<Self, Refusal> {
        let clone = |kernel: Handle| {
            // SAFETY: the kernel is alive.
            let kernel = unsafe { create!(clCloneKernel(kernel.raw()), clReleaseKernel) }?;
            Ok(EntryPoint { kernel, faults: None, table: None })
        };
        let entry_points = self.kernels().map(clone).collect::<vendor::Result<_>>()?;
        Ok(Self { code: self.code.clone(), entry_points, state: LaunchState::default(), ..*self })
    }

    pub fn kernels(&self) -> impl Iterator<Item = Handle> {
        self.entry_points.iter().map(|entry_point| *entry_point.kernel)
    }

    pub fn set(&self, index: cl_uint, argument: &Argument) -> vendor::Result {
        self.kernels().try_for_each(|kernel| argument.set_on(kernel, index))
    }

    pub fn set_exec_info(&self, name: cl_kernel_exec_info, value: &[u8]) -> vendor::Result {
        // SAFETY: the driver has accepted the value for the client's kernel.
        self.kernels().try_for_each(|kernel| unsafe {
            call!(clSetKernelExecInfo(kernel.raw(), name, value.len(), value.as_ptr().cast()))
        })
    }

    /// Sets the hidden arguments, and has `enqueue` launch one of its kernels.
    pub fn launch(
        &mut self,
        executable: &Executable,
        inputs: &Inputs,
        range: NdRange,
        faults: &mut FaultBuffer,
        enqueue: &dyn Fn(Handle) -> cl_int,
    ) -> Result<(), Refusal> {
        let attempt = |twin: &mut Self| {
            let chosen = twin
                .set_hidden(&inputs.arguments, range, faults)
                .inspect_err(|_| twin.state = LaunchState::default());
            chosen.map(|(kernel, is_proved)| (enqueue(kernel), is_proved))
        };
        let (mut status, mut is_proved) = attempt(self)?;
        if status == CL_OUT_OF_RESOURCES
            && executable.guarded.as_ref().is_ok_and(|it| it.program.options_for_large_groups.is_some())
        {
            *self = Self::new(executable, Groups::Large, &self.code.declaration().symbol, inputs)?;
            (status, is_proved) = attempt(self)?;
        }
        vendor::check("clEnqueueNDRangeKernel", status)?;
        faults.note_launch(&self.code, range, is_proved, executable.id);
        Ok(())
    }

    /// Gives the kernel to launch, and whether it is the proved one.
    fn set_hidden(
        &mut self,
        arguments: &[Argument],
        range: NdRange,
        faults: &FaultBuffer,
    ) -> Result<(Handle, bool), Refusal> {
        let arguments: SmallVec<[_; 16]> =
            arguments.iter().map_while(|it| it.for_guard(self.shares_all_memory)).collect();
        let indirect = match self.code.follows_pointers() {
            false => Vec::new(),
            true if self.shares_all_memory => vec![guard::Allocation::EVERYTHING],
            true => memory::all_allocations(),
        };
        let launch = guard::Launch { range, arguments: &arguments, indirect: &indirect };
        let prepared =
            self.code.prepare(&launch, &mut self.state).map_err(|cause| refusal(cause.to_string()))?;
        let HiddenArguments { faults: faults_at, value: value_at, table: table_at, signal: signal_at } =
            self.code.hidden_arguments();
        let entry_point = &mut self.entry_points[prepared.entry_point];
        let kernel = *entry_point.kernel;
        if entry_point.faults != Some(faults.number) {
            let [buffer, signal] = faults.arguments();
            buffer.set_on(kernel, faults_at)?;
            signal_at.map_or(Ok(()), |index| signal.set_on(kernel, index))?;
            entry_point.faults = Some(faults.number);
        }
        if let Some(value) = prepared.value {
            // SAFETY: the driver copies the bytes.
            unsafe { call!(clSetKernelArg(kernel.raw(), value_at, value.len(), value.as_ptr().cast())) }?;
        }
        if let Some((bytes, index)) = prepared.table.zip(table_at) {
            let table = memory::buffer_with(faults.context, CL_MEM_READ_ONLY, bytes)?;
            Argument::Object(*table, guard::Argument::Null).set_on(kernel, index)?;
            entry_point.table = Some(table);
        }
        Ok((kernel, prepared.entry_point != 0))
    }
}
