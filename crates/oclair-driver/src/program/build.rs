//! Building, compiling and linking. Each is done when its call returns, callback or not.

use std::sync::Arc;

use oclair_clc::{BuildOptions, LinkOptions};
use opencl_sys::*;

use super::recipe::{Recipe, Stage};
use super::toolchain::{Failure, Headers, Product, Toolchain};
use super::{Build, Origin, Program};
use crate::api::callback::{Callback, ObjectFn};
use crate::context::Context;
use crate::device::Device;
use crate::error::{self, Error, Result};
use crate::{float_mode, handle, shared};

/// What the three calls have in common.
pub(crate) struct Request<'a> {
    /// Empty for all.
    pub devices: &'a [cl_device_id],
    pub options: String,
    pub callback: Option<Callback<ObjectFn>>,
}

impl Request<'_> {
    fn positions(&self, program: &Program) -> Result<Vec<usize>> {
        match self.devices {
            [] => Ok((0..program.devices.len()).collect()),
            devices => devices.iter().map(|&device| program.position(device)).collect(),
        }
    }

    fn with_extra_options(&self, context: &Context) -> String {
        format!("{} {}", self.options, context.settings().build_options)
    }

    /// Makes something for the devices at `positions`, and records how that went. `explain` turns a failure
    /// and the log into the call's error.
    fn carry_out(
        &self,
        program: &Program,
        positions: &[usize],
        make: impl FnMut(&mut Toolchain, usize) -> Made,
        explain: impl Fn(Failure, &str) -> Error,
    ) -> Result {
        let outcome = shared::holding_off_forks(|| {
            self.begin(program, positions).map(|()| self.make_each(program, positions, make, explain))
        })?;
        if let Some(callback) = &self.callback {
            callback.call(program.handle.raw());
        }
        outcome
    }

    fn make_each(
        &self,
        program: &Program,
        positions: &[usize],
        mut make: impl FnMut(&mut Toolchain, usize) -> Made,
        explain: impl Fn(Failure, &str) -> Error,
    ) -> Result {
        let mut outcome = Ok(());
        for &position in positions {
            let mut toolchain = Toolchain::default();
            let made = error::contain(|| Ok(float_mode::with_default(|| make(&mut toolchain, position))))
                .unwrap_or_else(|panic| {
                    toolchain.log.push_str(&panic.reason);
                    Err(Failure::Source)
                });
            let mut build = Build { options: self.options.clone(), log: toolchain.log, ..Build::NONE };
            match made {
                Ok(Product { recipe, executable }) => {
                    build.describes_parameters = asks_for_parameters(&self.options)
                        || recipe.units.iter().any(|unit| asks_for_parameters(&unit.options));
                    build = Build { status: CL_BUILD_SUCCESS, recipe: Some(recipe), executable, ..build };
                }
                Err(failure) => {
                    build.status = CL_BUILD_ERROR;
                    outcome = Err(explain(failure, build.log.lines().next().unwrap_or_default()));
                }
            }
            program.state.with(|state| state.builds[position] = Arc::new(build));
        }
        program.state.with(|state| state.building_in = None);
        outcome
    }

    fn begin(&self, program: &Program, positions: &[usize]) -> Result {
        let running =
            Arc::new(Build { status: CL_BUILD_IN_PROGRESS, options: self.options.clone(), ..Build::NONE });
        let replaced = program.state.with(|state| {
            let here = Some(shared::generation());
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
}

fn asks_for_parameters(options: &str) -> bool {
    BuildOptions::parse(options).is_ok_and(|options| options.kernel_arg_info)
}

type Made = std::result::Result<Product, Failure>;

/// Has `make` do its work for the first device, and copies that for the others.
fn once(make: impl Fn(&mut Toolchain) -> Made) -> impl FnMut(&mut Toolchain, usize) -> Made {
    let mut first: Option<(Product, String)> = None;
    move |toolchain, _| match &first {
        Some((product, log)) => {
            toolchain.log.clone_from(log);
            toolchain.duplicate(product)
        }
        None => make(toolchain).inspect(|product| first = Some((product.clone(), toolchain.log.clone()))),
    }
}

pub(crate) fn build(program: Arc<Program>, request: Request) -> Result {
    let positions = request.positions(&program)?;
    let options = request.with_extra_options(&program.context);
    let explain = |failure, cause: &str| match (failure, &program.origin) {
        (Failure::Options, _) => error!(CL_INVALID_BUILD_OPTIONS, "{cause}"),
        (Failure::Source, Origin::Binaries(recipes)) if recipes[0].stage == Stage::Executable => {
            error!(CL_INVALID_BINARY, "{cause}")
        }
        (Failure::Source, _) => error!(CL_BUILD_PROGRAM_FAILURE, "{cause}"),
    };
    match &program.origin {
        Origin::Source(_, text) => {
            request.carry_out(&program, &positions, once(|tools| tools.build(text, &options)), explain)
        }
        Origin::Binaries(recipes) => request.carry_out(
            &program,
            &positions,
            |tools, at| tools.rebuild(&recipes[at], &options),
            explain,
        ),
        Origin::Linker => Err(error!(CL_INVALID_OPERATION, "the program was made by `clLinkProgram`")),
    }
}

pub(crate) fn compile(
    program: Arc<Program>,
    request: Request,
    headers: &[cl_program],
    names: Vec<&[u8]>,
) -> Result {
    let positions = request.positions(&program)?;
    let mut texts = Headers::new();
    for (header, name) in handle::get_all::<Program>(headers)?.iter().zip(names) {
        let name = String::from_utf8_lossy(name).trim_start_matches("./").to_owned();
        // Of two headers with one name, the first counts.
        texts.entry(name).or_insert(source_of(header)?.clone());
    }
    let (source, options) = (source_of(&program)?, request.with_extra_options(&program.context));
    request.carry_out(
        &program,
        &positions,
        once(|tools| tools.compile(source, &options, &texts)),
        |failure, cause| match failure {
            Failure::Options => error!(CL_INVALID_COMPILER_OPTIONS, "{cause}"),
            Failure::Source => error!(CL_COMPILE_PROGRAM_FAILURE, "{cause}"),
        },
    )
}

fn source_of(program: &Program) -> Result<&Arc<str>> {
    match &program.origin {
        Origin::Source(_, text) => Ok(text),
        Origin::Binaries(_) | Origin::Linker => {
            Err(error!(CL_INVALID_OPERATION, "the program has no source"))
        }
    }
}

/// A link that fails still gives a program, so that its log can be read.
pub(crate) fn link(context: Arc<Context>, request: Request, inputs: &[cl_program]) -> Result<cl_program> {
    let devices =
        if request.devices.is_empty() { context.devices.clone() } else { context.select(request.devices)? };
    ensure!(!inputs.is_empty(), CL_INVALID_VALUE, "there are no programs to link");
    let inputs = handle::get_all::<Program>(inputs)?;
    let at_home = inputs.iter().all(|input| Arc::ptr_eq(&input.context, &context));
    ensure!(at_home, CL_INVALID_PROGRAM, "a program belongs to another context");
    let options =
        LinkOptions::parse(&request.options).map_err(|cause| error!(CL_INVALID_LINKER_OPTIONS, "{cause}"))?;
    let recipes = devices.iter().map(|device| linkable(&inputs, device)).collect::<Result<Vec<_>>>()?;
    let positions: Vec<_> = (0..devices.len()).filter(|&position| !recipes[position].is_empty()).collect();
    ensure!(!positions.is_empty(), CL_INVALID_OPERATION, "no program is a compiled object or a library");

    let program = Program::new(context, devices, Origin::Linker);
    let raw = handle::publish::<Program>(program.clone());
    let explain =
        |_, cause: &str| Error { returned: raw.addr(), ..error!(CL_LINK_PROGRAM_FAILURE, "{cause}") };
    request.carry_out(&program, &positions, |tools, at| tools.link(&recipes[at], &options), explain)?;
    Ok(raw)
}

/// What the inputs have to link for a device. All of them must have something, or none.
fn linkable(inputs: &[Arc<Program>], device: &'static Device) -> Result<Vec<Arc<Recipe>>> {
    let recipe = |input: &Arc<Program>| {
        let recipe = input.builds()[input.position(device.raw()).ok()?].recipe.clone();
        recipe.filter(|recipe| recipe.stage != Stage::Executable)
    };
    let recipes: Vec<_> = inputs.iter().filter_map(recipe).collect();
    let all_or_none = recipes.is_empty() || recipes.len() == inputs.len();
    ensure!(all_or_none, CL_INVALID_OPERATION, "a program is neither a compiled object nor a library");
    Ok(recipes)
}
