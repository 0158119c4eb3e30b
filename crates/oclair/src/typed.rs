//! What the code from `kernels!` calls. None of it is for use by hand, or stable.

#![allow(missing_docs)]

pub use bytemuck;
#[cfg(feature = "macros")]
pub use oclair_macros::kernels;

use std::sync::Arc;

use crate::element::is_built_in;
use crate::plural::counted;
use crate::program::Embedded;
use crate::{
    Arg, Element, ElementType, Error, Kernel, Launch, Parameter, ParameterKind, Program, Result, Source,
};

/// Names and texts.
type Files = &'static [(&'static str, &'static str)];

/// `text` has its includes in place, but for the `headers` that macros name. `files` are its parts, the main one
/// first.
pub fn source<P>(text: &'static str, files: Files, headers: Files) -> Source<P> {
    Source::embedded(text, Embedded { files, headers })
}

/// Defines `name` as the type `T`.
pub fn generic<T: Element, P>(source: Source<P>, name: &str) -> Source<P> {
    source.generic::<T>(name)
}

/// A kernel as the macro saw it.
#[derive(Debug)]
pub struct ExpectedKernel {
    pub name: &'static str,
    /// `None` if it does not exist for this element type.
    pub parameters: Option<&'static [ExpectedParameter]>,
    /// Whether the macro saw it only by taking another branch of an `#if`.
    pub is_guessed: bool,
}

/// A parameter as the macro saw it.
#[derive(Debug)]
pub struct ExpectedParameter {
    pub kind: ParameterKind,
    /// As `clGetKernelArgInfo` spells it, but for an image never a typedef.
    pub type_name: &'static str,
    pub is_written: bool,
    /// What it holds or points to, unless that is a handle or may be anything.
    pub element: Option<ElementType>,
}

/// The typedefs and structs that the kernels take, each once.
pub(crate) fn named_types(kernels: &[ExpectedKernel]) -> Vec<(String, ElementType)> {
    let mut types = Vec::new();
    for expected in
        kernels.iter().filter(|kernel| !kernel.is_guessed).flat_map(|kernel| kernel.parameters).flatten()
    {
        let name = Parameter::new("", expected.kind, expected.type_name, false).element;
        let pair = name.filter(|name| !is_built_in(name)).zip(expected.element);
        types.extend(pair.filter(|pair| !types.contains(pair)));
    }
    types
}

/// A program, and for each expected kernel that kernel or the error of calling it.
#[derive(Clone, Debug)]
pub struct Loaded {
    pub program: Program,
    kernels: Arc<[Result<Kernel>]>,
}

impl Loaded {
    /// Checks that the device's `#if`s gave the kernels the parameters that the macro saw.
    pub fn new(program: Program, expected: &[ExpectedKernel]) -> Result<Self> {
        let load = |&ExpectedKernel { name, parameters, is_guessed }| {
            let has_kernel = program.has_kernel(name)?;
            let Some(parameters) = parameters.filter(|_| has_kernel) else {
                let feature = format!("the kernel `{name}`, which an `#if` leaves out,");
                return Ok(Err(Error::Unsupported { feature, by: program.queue().info().name.clone() }));
            };
            let kernel = program.kernel(name).and_then(|kernel| check(&kernel, parameters).map(|()| kernel));
            if is_guessed { Ok(kernel) } else { kernel.map(Ok) }
        };
        Ok(Self { kernels: expected.iter().map(load).collect::<Result<_>>()?, program })
    }

    /// # Safety
    /// The arguments must be what the kernel of this index was expected to take.
    #[inline]
    pub unsafe fn launch(&self, index: usize, launch: Launch<'_>, args: &[Arg<'_>]) -> Result<()> {
        self.kernels[index].as_ref().map_err(Error::clone)?.enqueue(&launch, args)
    }
}

fn check(kernel: &Kernel, expected: &[ExpectedParameter]) -> Result<()> {
    const CAUSE: &str = "does it depend on an `#if` or a `define`?";
    let count = kernel.info().parameter_count;
    if count != expected.len() {
        let problem = format!(
            "it has {} on this device, and {} in Rust; {CAUSE}",
            counted(count, "parameter"),
            expected.len()
        );
        return Err(Error::invalid(format!("load kernel `{}`", kernel.info().name), problem));
    }
    for (index, (found, expected)) in kernel.parameters_to_check()?.iter().zip(expected).enumerate() {
        let is_same = match expected.kind {
            ParameterKind::Sampler => found.is_sampler(kernel.program()),
            _ if found.kind != expected.kind || found.is_written && !expected.is_written => false,
            ParameterKind::Image => found.is_image(expected.type_name),
            _ => expected.element.map_or(Ok(true), |element| found.holds(&element, kernel))?,
        };
        let problem = match expected.kind {
            _ if !is_same => {
                Some(format!("is `{found}` on this device, which is not what `kernels!` saw; {CAUSE}"))
            }
            ParameterKind::Sampler => found.sampler_problem(kernel.program()),
            _ => None,
        };
        problem.map_or(Ok(()), |problem| Err(kernel.bad_argument(index, problem)))?;
    }
    Ok(())
}

/// Turns OpenCL C into a module of typed, documented methods, one for each kernel.
///
/// A mistake in a kernel fails `cargo build` at its line, and editing a file rebuilds the crate. The source and
/// its includes are embedded, so the program needs no file when it runs.
///
/// ```
/// # #[cfg(feature = "sim")] {
/// oclair::kernels!(pub mod blas = {
///     /// `y += FACTOR * x`
///     kernel void axpy(const global float *x, global float *y) {
///         y[get_global_id(0)] += FACTOR * x[get_global_id(0)];
///     }
/// }, define(FACTOR = 2));
///
/// let device = oclair::VirtualDevice::new()?;
/// let blas = blas::load_virtual(&device)?;
/// let (x, mut y) = (device.buffer_from(&[1.0, 2.0])?, device.buffer_from(&[10.0, 20.0])?);
/// blas.axpy(2, &x, &mut y)?;
/// assert_eq!(y.to_vec()?, [12.0, 24.0]);
/// # }
/// # oclair::Result::<()>::Ok(())
/// ```
///
/// # Input
///
/// | After `mod name =` | Source |
/// |---|---|
/// | `"kernels/math.cl"` | A file, from the folder of the crate's `Cargo.toml` |
/// | `{ ... }` | The tokens themselves, which have to be valid Rust tokens too |
/// | `source("...")` | A string |
/// | `["common.cl", "math.cl", { ... }]` | Several of those, one after another in one program |
///
/// Any of these can follow, after commas: `define(N = 4, real = "float", FLAG)`, `include("folder")` and
/// `option("-cl-std=CL3.0")`. Each string may be made by `concat!`, `env!`, `include_str!` and `stringify!`, so
/// `concat!(env!("OUT_DIR"), "/made.cl")` names a file that a build script wrote.
///
/// The compiler's warnings appear as `deprecated` warnings of Rust's. `option("-w")` turns them off.
///
/// For an `#include MACRO`, it embeds the file that the macro names at build time, and those of the source's
/// other `#define MACRO "file"` lines. The device's compiler chooses among them, and
/// [`Source::header`](crate::Source::header) can add more.
///
/// # Output
///
/// | Item | Use |
/// |---|---|
/// | `fn load_guarded(&Device)` | Builds for any device, with [checks](crate::Device::build_guarded) that make it safe |
/// | `unsafe fn load(&Device)` | Builds without checks; see [`Device::build`](crate::Device::build) for the promise |
/// | `fn load_virtual(&VirtualDevice)` | Builds for the virtual device, which is safe |
/// | `fn source()` | A [`Source`] to add macros, options or a cache to, for `build` |
/// | `struct Kernels` | What those give. It has the methods, and dereferences to its [`Program`] |
/// | A struct for each that a kernel takes | It has the device's layout. A union or a packed struct has accessors |
/// | `mod consts` | The source's enumerators, `constant` numbers and tables, and macros that are numbers |
///
/// A method takes a global size or a [`Launch`], and then:
///
/// | Parameter | Argument |
/// |---|---|
/// | `const global T *`, `constant T *` | `&` of an [`Input<T>`](crate::Input), such as a `Buffer<T>` |
/// | `global T *` | `&mut` of an [`Output<T>`](crate::Output); see also [`in_place`](crate::in_place) |
/// | `local T *` | [`Local<T>`](crate::Local) |
/// | A number, a vector or a struct | That value: `u32`, [`f16`](crate::f16), [`Float4`](crate::vector::Float4) |
/// | `read_only image2d_t` | `&`[`Image<D2>`](crate::image::Image); `&mut` if the kernel may write |
/// | `sampler_t` | `&`[`Sampler`](crate::image::Sampler) |
///
/// A name that Rust reserves gets a `_` at its end. `consts` has the values of the build, which a
/// [`define`](crate::Source::define) at run time does not change.
///
/// # Conditions
///
/// `#if` is left to the device's compiler. If it makes a parameter differ from what the macro saw, loading fails and
/// says so. A kernel under an `#if` has a method whichever way the condition goes, as long as its branch compiles.
/// Where the kernel is left out, [`has_kernel`](Program::has_kernel) is false and the method gives
/// [`Error::Unsupported`].
///
/// # Generic kernels
///
/// `mod name<T: f32 | f64>` builds one source for each of those types, with `T` defined as its name in OpenCL C. A
/// macro such as `T_IS_DOUBLE` is defined too, and `half` is enabled for `f16`. The loaders and `Kernels` then take the
/// type, and the module's trait `Element` is their bound.
///
/// ```
/// oclair::kernels!(mod blas<T: f16 | f32 | f64> = {
///     kernel void scale(global T *x, T by) { x[get_global_id(0)] *= by; }
/// });
///
/// fn squared<T: blas::Element>(device: &oclair::Device, x: T) -> oclair::Result<T> {
///     let mut buffer = device.buffer_from(&[x])?;
///     blas::load_guarded::<T>(device)?.scale(1, &mut buffer, x)?;
///     Ok(buffer.to_vec()?[0])
/// }
///
/// assert_eq!(squared(&oclair::Device::fastest()?, 3.0f32)?, 9.0);
/// # oclair::Result::<()>::Ok(())
/// ```
///
/// A vector of `T` is a [`Vector<T, N>`](crate::vector::Vector). Any other typedef or struct that depends on `T` is an
/// associated type of `Element`, such as `T::Particle`, and each such struct is named like `Particle_f32`.
#[cfg(feature = "macros")]
#[macro_export]
macro_rules! kernels {
    ($($input:tt)*) => { $crate::typed::kernels! { $crate; $($input)* } };
}
