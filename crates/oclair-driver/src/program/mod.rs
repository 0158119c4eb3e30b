//! Programs: how they are made, and what can be asked of them.

mod build;

use std::sync::Arc;

use oclair_api::handle::{Handle, Kind, Object};
use oclair_api::process::Locked;
use oclair_api::{Answer, BuildRequest, Error, Out, ProgramApi, RawHandle, Result, ensure, error};
use oclair_ir::AddressSpace;
use oclair_runtime::program::{Binary, BinaryType, Spirv};
use opencl_sys::*;

use crate::VirtualDriver;
use crate::context::Context;
use crate::platform::{self, Device};

pub(crate) struct Program {
    handle: Handle,
    pub context: Arc<Context>,
    pub devices: Vec<&'static Device>,
    origin: Origin,
    state: Locked<State>,
}

enum Origin {
    /// The client's bytes, which it can ask to have back, and the text that they are.
    Source(Vec<u8>, Arc<str>),
    /// The module, and the values that its next build is to have.
    Spirv(oclair_spirv::Module, Locked<Spirv>),
    /// One for each device.
    Binaries(Vec<Arc<Binary>>),
    Linker,
}

struct State {
    /// One for each device.
    builds: Vec<Arc<Build>>,
    /// While it is being built: the [`generation`](oclair_api::process::fork::generation) of the process that
    /// does so.
    building_in: Option<u32>,
    /// How many [`KernelAttachment`]s there are.
    kernels: usize,
}

/// The last attempt to build for one device.
#[derive(Clone)]
struct Build {
    status: cl_build_status,
    options: String,
    log: String,
    binary: Option<Arc<Binary>>,
    executable: Option<oclair_launch::Program>,
    /// Whether it was built with `-cl-kernel-arg-info`.
    has_argument_info: bool,
}

impl Build {
    const NONE: Build = Build {
        status: CL_BUILD_NONE,
        options: String::new(),
        log: String::new(),
        binary: None,
        executable: None,
        has_argument_info: false,
    };
}

impl Object for Program {
    fn kind() -> Kind {
        Kind::Program
    }

    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn context(self: Arc<Self>) -> Arc<dyn Object> {
        self.context.clone()
    }
}

/// A kernel's hold on its program, which cannot be built again while there is one.
pub(crate) struct KernelAttachment {
    pub program: Arc<Program>,
    /// One for each of the program's devices.
    pub executables: Vec<Option<oclair_launch::Program>>,
}

impl Drop for KernelAttachment {
    fn drop(&mut self) {
        self.program.state.with(|state| state.kernels -= 1);
    }
}

impl Program {
    fn new(context: Arc<Context>, devices: Vec<&'static Device>, origin: Origin) -> Arc<Self> {
        let builds = match &origin {
            Origin::Binaries(binaries) => binaries
                .iter()
                .map(|it| Arc::new(Build { binary: Some(it.clone()), ..Build::NONE }))
                .collect(),
            Origin::Source(..) | Origin::Spirv(..) | Origin::Linker => {
                devices.iter().map(|_| Arc::new(Build::NONE)).collect()
            }
        };
        let state = Locked::new(State { builds, building_in: None, kernels: 0 });
        Arc::new(Self { handle: Handle::new(), context, devices, origin, state })
    }

    pub fn attach(self: Arc<Self>) -> KernelAttachment {
        let executables = self.state.with(|state| {
            state.kernels += 1;
            state.builds.iter().map(|build| build.executable.clone()).collect()
        });
        KernelAttachment { program: self, executables }
    }

    /// Where a device stands in the program's lists.
    pub fn position(&self, device: RawHandle) -> Result<usize> {
        let found = self.devices.iter().position(|own| own.raw() == device);
        found.ok_or_else(|| error!(CL_INVALID_DEVICE, "the device is not one of the program's"))
    }

    /// Its binary for a device, which holds what it was built from.
    pub fn binary(&self, device: RawHandle) -> Option<Arc<Binary>> {
        let position = self.position(device).ok()?;
        self.state.with(|state| state.builds[position].binary.clone())
    }

    fn builds(&self) -> Vec<Arc<Build>> {
        self.state.with(|state| state.builds.clone())
    }

    pub fn has_argument_info(&self) -> bool {
        self.builds().iter().any(|build| build.has_argument_info)
    }

    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let executable = self.builds().iter().find_map(|build| build.executable.clone());
        let executable = executable.ok_or_else(not_built)?;
        Ok(executable.module().kernels.iter().map(|kernel| kernel.symbol.clone()).collect())
    }

    fn encoded_binaries(&self) -> Vec<Vec<u8>> {
        self.builds()
            .iter()
            .map(|build| build.binary.as_deref().map(Binary::encode).unwrap_or_default())
            .collect()
    }
}

pub(crate) fn not_built() -> Error {
    error!(CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built for the device")
}

fn global_variable_bytes(module: &oclair_ir::Module) -> usize {
    let variables = module.globals.values().filter(|global| global.space == AddressSpace::Global);
    variables.map(|global| module.types.layout(global.ty).size as usize).sum()
}

impl ProgramApi for VirtualDriver {
    fn create_program_with_source(context: Arc<Context>, strings: Vec<&[u8]>) -> Result<Arc<Program>> {
        ensure!(!strings.is_empty(), CL_INVALID_VALUE, "there are no strings");
        let mut bytes = strings.concat();
        let text = oclair_runtime::program::source_text(&bytes);
        bytes.retain(|&byte| byte != 0);
        let devices = context.devices.clone();
        Ok(Program::new(context, devices, Origin::Source(bytes, text)))
    }

    fn create_program_with_il(context: Arc<Context>, code: Option<&[u8]>) -> Result<Arc<Program>> {
        let bytes = code.ok_or_else(|| error!(CL_INVALID_VALUE, "`il` is NULL or `length` is 0"))?;
        let module =
            oclair_spirv::Module::parse(bytes).map_err(|cause| error!(CL_INVALID_VALUE, "{cause}"))?;
        let spirv = Locked::new(Spirv { bytes: bytes.into(), specialisations: Vec::new() });
        let devices = context.devices.clone();
        Ok(Program::new(context, devices, Origin::Spirv(module, spirv)))
    }

    fn set_specialisation_constant(program: Arc<Program>, id: cl_uint, value: Option<&[u8]>) -> Result {
        let Origin::Spirv(module, spirv) = &program.origin else {
            return Err(error!(CL_INVALID_PROGRAM, "the program was not made from SPIR-V"));
        };
        let size = module.specialisation_constant_size(id);
        let size =
            size.ok_or_else(|| error!(CL_INVALID_SPEC_ID, "the module has no specialisation constant {id}"))?;
        let value =
            value.ok_or_else(|| error!(CL_INVALID_VALUE, "`spec_value` is NULL or `spec_size` is 0"))?;
        ensure!(
            value.len() == size,
            CL_INVALID_VALUE,
            "`spec_size` is {}, but the constant takes {size}",
            value.len()
        );
        spirv.with(|spirv| spirv.specialise(id, value));
        Ok(())
    }

    fn create_program_with_binaries(
        context: Arc<Context>,
        devices: &[RawHandle],
        binaries: Option<Vec<&[u8]>>,
        statuses: Out<cl_int>,
    ) -> Result<Arc<Program>> {
        let devices = context.select(devices)?;
        let binaries = binaries.ok_or_else(|| error!(CL_INVALID_VALUE, "`lengths` or `binaries` is NULL"))?;
        let decode = |binary: &[u8]| {
            ensure!(!binary.is_empty(), CL_INVALID_VALUE, "a binary is NULL or its length is 0");
            Binary::decode(binary).map(Arc::new)
        };
        let binaries: Vec<_> = binaries.into_iter().map(decode).collect();
        let status = |binary: &Result<_>| binary.as_ref().map_or_else(|error| error.status, |_| CL_SUCCESS);
        statuses.fill(&binaries.iter().map(status).collect::<Vec<_>>());
        let origin = Origin::Binaries(binaries.into_iter().collect::<Result<_>>()?);
        Ok(Program::new(context, devices, origin))
    }

    fn program_info(program: Arc<Program>, name: cl_program_info, answer: Answer) -> Result {
        match name {
            CL_PROGRAM_REFERENCE_COUNT => answer.uint(program.handle.references()),
            CL_PROGRAM_CONTEXT => answer.handle(program.context.handle().raw()),
            CL_PROGRAM_NUM_DEVICES => answer.uint(program.devices.len() as cl_uint),
            CL_PROGRAM_DEVICES => answer.list(&platform::handles(&program.devices)),
            CL_PROGRAM_SOURCE => match &program.origin {
                Origin::Source(bytes, _) => answer.text(bytes),
                Origin::Spirv(..) | Origin::Binaries(_) | Origin::Linker => answer.text(""),
            },
            CL_PROGRAM_IL => match &program.origin {
                Origin::Spirv(_, spirv) => answer.list(&spirv.with(|spirv| spirv.bytes.clone())),
                Origin::Source(..) | Origin::Binaries(_) | Origin::Linker => answer.nothing(),
            },
            CL_PROGRAM_BINARY_SIZES => {
                answer.list(&program.encoded_binaries().iter().map(Vec::len).collect::<Vec<_>>())
            }
            CL_PROGRAM_BINARIES => answer.binaries(&program.encoded_binaries()),
            CL_PROGRAM_NUM_KERNELS => answer.size(program.kernel_names()?.len()),
            CL_PROGRAM_KERNEL_NAMES => answer.text(program.kernel_names()?.join(";")),
            CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
                answer.boolean(false)
            }
            _ => answer.unknown(name),
        }
    }

    fn program_build_info(
        program: Arc<Program>,
        device: RawHandle,
        name: cl_program_build_info,
        answer: Answer,
    ) -> Result {
        let build = &program.builds()[program.position(device)?];
        match name {
            CL_PROGRAM_BUILD_STATUS => answer.list(&[build.status]),
            CL_PROGRAM_BUILD_OPTIONS => answer.text(&build.options),
            CL_PROGRAM_BUILD_LOG => answer.text(&build.log),
            CL_PROGRAM_BINARY_TYPE => answer.uint(match build.binary.as_ref().map(|binary| binary.kind) {
                None => CL_PROGRAM_BINARY_TYPE_NONE,
                Some(BinaryType::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
                Some(BinaryType::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
                Some(BinaryType::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
            }),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
                answer.size(build.executable.as_ref().map_or(0, |it| global_variable_bytes(it.module())))
            }
            _ => answer.unknown(name),
        }
    }

    fn create_program_with_built_in_kernels(
        context: Arc<Context>,
        devices: &[RawHandle],
        _: Option<&str>,
    ) -> Result<Arc<Program>> {
        context.select(devices)?;
        Err(error!(CL_INVALID_VALUE, "the virtual device has no built-in kernels"))
    }

    fn build_program(program: Arc<Program>, request: BuildRequest) -> Result {
        build::build(program, request)
    }

    fn compile_program(
        program: Arc<Program>,
        request: BuildRequest,
        headers: &[RawHandle],
        names: Vec<&[u8]>,
    ) -> Result {
        build::compile(program, request, headers, names)
    }

    fn link_program(
        context: Arc<Context>,
        request: BuildRequest,
        inputs: &[RawHandle],
        publish: impl FnOnce(Arc<Program>),
    ) -> Result {
        build::link(context, request, inputs, publish)
    }
}
