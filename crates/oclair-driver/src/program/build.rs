//! Building, compiling and linking. Each is done when its call returns, callback or not.

use std::sync::Arc;

use oclair_api::process::{float_mode, fork};
use oclair_api::{BuildRequest, Error, RawHandle, Result, catch_panic, ensure, error, handle};
use oclair_clc::{BuildOptions, LinkOptions};
use oclair_ir::Module;
use oclair_runtime::program::{Artifact, Binary, BinaryType, Failure, Headers, Toolchain};
use oclair_runtime::reporter::summary;
use opencl_sys::*;

use super::{Build, Origin, Program};
use crate::context::Context;
use crate::platform::Device;

fn device_positions(request: &BuildRequest, program: &Program) -> Result<Vec<usize>> {
    match request.devices {
        [] => Ok((0..program.devices.len()).collect()),
        devices => devices.iter().map(|&device| program.position(device)).collect(),
    }
}

fn with_extra_options(request: &BuildRequest, context: &Context) -> String {
    format!("{} {}", request.options, context.settings().build_options)
}

/// Makes something for the devices at `positions`, and records how that went. `to_error` turns a failure
/// and the log into the call's error.
fn run_build(
    request: &BuildRequest,
    program: &Program,
    positions: &[usize],
    make: impl FnMut(&mut Toolchain, usize) -> BuildResult,
    to_error: impl Fn(Failure, &str) -> Error,
) -> Result {
    let outcome = fork::inhibit(|| {
        begin(request, program, positions).map(|()| build_each(request, program, positions, make, to_error))
    })?;
    if let Some(callback) = &request.callback {
        callback.call(program.handle.raw());
    }
    outcome
}

fn build_each(
    request: &BuildRequest,
    program: &Program,
    positions: &[usize],
    mut make: impl FnMut(&mut Toolchain, usize) -> BuildResult,
    to_error: impl Fn(Failure, &str) -> Error,
) -> Result {
    let mut outcome = Ok(());
    for &position in positions {
        let mut toolchain = Toolchain::new(&program.context.description().target);
        let make_and_load = || {
            let Artifact { binary, executable } = make(&mut toolchain, position)?;
            Ok((binary, executable.map(|module| load(program, &mut toolchain, module)).transpose()?))
        };
        let built = catch_panic(|| Ok(float_mode::with_default(make_and_load))).unwrap_or_else(|panic| {
            toolchain.log.push_str(&panic.reason);
            Err(Failure::Source)
        });
        let mut build = Build { options: request.options.clone(), log: toolchain.log, ..Build::NONE };
        match built {
            Ok((binary, executable)) => {
                if let Some(executable) = executable.as_ref().filter(|_| position == positions[0]) {
                    summary::built(executable.module().kernels.iter().map(|kernel| &*kernel.name));
                }
                build.has_argument_info = wants_argument_info(program, &request.options)
                    || binary.units.iter().any(|unit| wants_argument_info(program, &unit.options));
                build = Build { status: CL_BUILD_SUCCESS, binary: Some(binary), executable, ..build };
            }
            Err(failure) => {
                build.status = CL_BUILD_ERROR;
                outcome = Err(to_error(failure, build.log.lines().next().unwrap_or_default()));
            }
        }
        program.state.with(|state| state.builds[position] = Arc::new(build));
    }
    program.state.with(|state| state.building_in = None);
    outcome
}

/// Each device loads its own copy, since it has program-scope variables of its own.
fn load(
    program: &Program,
    toolchain: &mut Toolchain,
    module: Module,
) -> std::result::Result<oclair_launch::Program, Failure> {
    toolchain.logged(program.context.description().limits.check_program(&module), Failure::Source)?;
    let loaded = oclair_launch::Program::new(module);
    let is_out_of_memory = matches!(loaded, Err(oclair_sim::ProgramError::OutOfMemory(_)));
    toolchain.logged(loaded, if is_out_of_memory { Failure::Memory } else { Failure::Source })
}

fn begin(request: &BuildRequest, program: &Program, positions: &[usize]) -> Result {
    let running =
        Arc::new(Build { status: CL_BUILD_IN_PROGRESS, options: request.options.clone(), ..Build::NONE });
    let replaced = program.state.with(|state| {
        let here = Some(fork::generation());
        ensure!(
            state.building_in != here,
            CL_INVALID_OPERATION,
            "the program is being built on another thread"
        );
        ensure!(state.kernels == 0, CL_INVALID_OPERATION, "the program still has kernel objects");
        state.building_in = here;
        let replace = |&position: &usize| std::mem::replace(&mut state.builds[position], running.clone());
        Ok(positions.iter().map(replace).collect::<Vec<_>>())
    });
    replaced.map(drop)
}

fn wants_argument_info(program: &Program, options: &str) -> bool {
    BuildOptions::parse_for(options, program.context.description().target.vendor)
        .is_ok_and(|options| options.kernel_arg_info)
}

type BuildResult = std::result::Result<Artifact, Failure>;

/// Has `make` do its work for the first device, and copies that for the others.
fn for_first_device(
    positions: &[usize],
    make: impl Fn(&mut Toolchain) -> BuildResult,
) -> impl FnMut(&mut Toolchain, usize) -> BuildResult {
    let (mut first, is_only) = (None::<(Artifact, String)>, positions.len() == 1);
    move |toolchain, _| match &first {
        Some((artifact, log)) => {
            toolchain.log.clone_from(log);
            Ok(artifact.clone())
        }
        None if is_only => make(toolchain),
        None => make(toolchain).inspect(|artifact| first = Some((artifact.clone(), toolchain.log.clone()))),
    }
}

pub(super) fn build(program: Arc<Program>, request: BuildRequest) -> Result {
    let positions = device_positions(&request, &program)?;
    let options = with_extra_options(&request, &program.context);
    let to_error = |failure, cause: &str| match (failure, &program.origin) {
        (Failure::Memory, _) => error!(CL_OUT_OF_HOST_MEMORY, "{cause}"),
        (Failure::Options, _) => error!(CL_INVALID_BUILD_OPTIONS, "{cause}"),
        (Failure::Source, Origin::Binaries(binaries)) if binaries[0].kind == BinaryType::Executable => {
            error!(CL_INVALID_BINARY, "{cause}")
        }
        (Failure::Source, _) => error!(CL_BUILD_PROGRAM_FAILURE, "{cause}"),
    };
    match &program.origin {
        Origin::Source(_, text) => run_build(
            &request,
            &program,
            &positions,
            for_first_device(&positions, |tools| tools.build(text, &options)),
            to_error,
        ),
        Origin::Spirv(_, spirv) => {
            let spirv = spirv.with(|spirv| spirv.clone());
            let make = for_first_device(&positions, |tools| tools.build_spirv(&spirv, &options));
            run_build(&request, &program, &positions, make, to_error)
        }
        Origin::Binaries(binaries) => run_build(
            &request,
            &program,
            &positions,
            |tools, at| tools.rebuild(&binaries[at], &options),
            to_error,
        ),
        Origin::Linker => Err(error!(CL_INVALID_OPERATION, "the program was made by `clLinkProgram`")),
    }
}

pub(super) fn compile(
    program: Arc<Program>,
    request: BuildRequest,
    headers: &[RawHandle],
    names: Vec<&[u8]>,
) -> Result {
    let positions = device_positions(&request, &program)?;
    let mut texts = Headers::new();
    for (header, name) in handle::get_all::<Program>(headers)?.iter().zip(names) {
        let name = String::from_utf8_lossy(name).trim_start_matches("./").to_owned();
        // Of two headers with one name, the first counts.
        texts.entry(name).or_insert(source_of(header)?.clone());
    }
    let options = with_extra_options(&request, &program.context);
    let to_error = |failure, cause: &str| match failure {
        Failure::Memory => error!(CL_OUT_OF_HOST_MEMORY, "{cause}"),
        Failure::Options => error!(CL_INVALID_COMPILER_OPTIONS, "{cause}"),
        Failure::Source => error!(CL_COMPILE_PROGRAM_FAILURE, "{cause}"),
    };
    if let Origin::Spirv(_, spirv) = &program.origin {
        let spirv = spirv.with(|spirv| spirv.clone());
        let make = for_first_device(&positions, |tools| tools.compile_spirv(&spirv, &options));
        return run_build(&request, &program, &positions, make, to_error);
    }
    let source = source_of(&program)?;
    let make = for_first_device(&positions, |tools| tools.compile(source, &options, &texts));
    run_build(&request, &program, &positions, make, to_error)
}

fn source_of(program: &Program) -> Result<&Arc<str>> {
    match &program.origin {
        Origin::Source(_, text) => Ok(text),
        Origin::Spirv(..) | Origin::Binaries(_) | Origin::Linker => {
            Err(error!(CL_INVALID_OPERATION, "the program has no source"))
        }
    }
}

/// A link that fails still gives a program, so that its log can be read.
pub(super) fn link(
    context: Arc<Context>,
    request: BuildRequest,
    inputs: &[RawHandle],
    publish: impl FnOnce(Arc<Program>),
) -> Result {
    let devices =
        if request.devices.is_empty() { context.devices.clone() } else { context.select(request.devices)? };
    ensure!(!inputs.is_empty(), CL_INVALID_VALUE, "there are no programs to link");
    let inputs = handle::get_all::<Program>(inputs)?;
    let same_context = inputs.iter().all(|input| Arc::ptr_eq(&input.context, &context));
    ensure!(same_context, CL_INVALID_PROGRAM, "a program belongs to another context");
    let options =
        LinkOptions::parse(&request.options).map_err(|cause| error!(CL_INVALID_LINKER_OPTIONS, "{cause}"))?;
    let binaries = devices.iter().map(|device| linkable(&inputs, device)).collect::<Result<Vec<_>>>()?;
    let positions: Vec<_> = (0..devices.len()).filter(|&position| !binaries[position].is_empty()).collect();
    ensure!(!positions.is_empty(), CL_INVALID_OPERATION, "no program is a compiled object or a library");

    let program = Program::new(context, devices, Origin::Linker);
    publish(program.clone());
    let to_error = |failure, cause: &str| match failure {
        Failure::Memory => error!(CL_OUT_OF_HOST_MEMORY, "{cause}"),
        _ => error!(CL_LINK_PROGRAM_FAILURE, "{cause}"),
    };
    run_build(&request, &program, &positions, |tools, at| tools.link(&binaries[at], &options), to_error)
}

/// What the inputs have to link for a device. All of them must have something, or none.
fn linkable(inputs: &[Arc<Program>], device: &'static Device) -> Result<Vec<Arc<Binary>>> {
    let binary = |input: &Arc<Program>| {
        let binary = input.builds()[input.position(device.raw()).ok()?].binary.clone();
        binary.filter(|binary| binary.kind != BinaryType::Executable)
    };
    let binaries: Vec<_> = inputs.iter().filter_map(binary).collect();
    let all_or_none = binaries.is_empty() || binaries.len() == inputs.len();
    ensure!(all_or_none, CL_INVALID_OPERATION, "a program is neither a compiled object nor a library");
    Ok(binaries)
}
