//! What the code from `kernels!` calls. None of it is for use by hand, or stable.

pub use bytemuck;
#[cfg(feature = "macros")]
pub use oclair_macros::kernels;

use crate::element::is_built_in;
use crate::plural::counted;
use crate::program::Embedded;
use crate::{Arg, Error, Kernel, Launch, Parameter, ParameterKind, Program, Result, Source};

/// Names and texts.
type Files = &'static [(&'static str, &'static str)];

/// `text` has its includes in place, but for the `headers` that macros name. `files` are its parts, the main one
/// first.
pub fn source<P>(text: &'static str, files: Files, headers: Files) -> Source<P> {
    Source::embedded(text, Embedded { files, headers })
}

/// A parameter as the macro saw it: its kind, and its type if that is built in.
pub type Expected = (ParameterKind, Option<&'static str>);

/// Finds a kernel, and checks that the device's `#if`s gave it the parameters that the macro saw. Named types
/// have been checked by the build.
pub fn kernel(program: &Program, name: &str, expected: &[Expected]) -> Result<Kernel> {
    const CAUSE: &str = "does it depend on an `#if` or a `define`?";
    let kernel = program.kernel(name)?;
    let count = kernel.info().parameter_count;
    if count != expected.len() {
        let problem = format!(
            "it has {} on this device, and {} in Rust; {CAUSE}",
            counted(count, "parameter"),
            expected.len()
        );
        return Err(Error::invalid(format!("load kernel `{name}`"), problem));
    }
    let differs = |&(found, &(kind, type_name)): &(&Parameter, &Expected)| {
        let is_other_type = is_built_in(&found.type_name) && type_name != Some(&found.type_name);
        match kind {
            ParameterKind::Sampler if found.may_be_sampler() => {
                program.is_sampler(&found.type_name) == Some(false)
            }
            _ => found.kind != kind || is_other_type,
        }
    };
    let parameters = kernel.known_parameters().unwrap_or_default();
    match parameters.iter().zip(expected).enumerate().find(|(_, pair)| differs(pair)) {
        Some((index, (found, _))) => {
            Err(kernel.bad_argument(index, format!("is `{found}` on this device, unlike in Rust; {CAUSE}")))
        }
        None => {
            let samplers = parameters
                .iter()
                .zip(expected)
                .enumerate()
                .filter(|(_, it)| it.1.0 == ParameterKind::Sampler);
            let problems =
                samplers.filter_map(|(index, (found, _))| Some((index, found.sampler_problem(program)?)));
            let error = problems.map(|(index, problem)| kernel.bad_argument(index, problem)).next();
            error.map_or(Ok(kernel), Err)
        }
    }
}

/// # Safety
/// The arguments must fit the kernel's parameters.
#[inline]
pub unsafe fn launch(kernel: &Kernel, launch: Launch<'_>, args: &[Arg<'_>]) -> Result<()> {
    kernel.enqueue(&launch, args)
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
///
/// Any of these can follow, after commas: `define(N = 4, real = "float", FLAG)`, `include("folder")` and
/// `option("-cl-std=CL3.0")`.
///
/// For an `#include MACRO`, it embeds the file that the macro names at build time, and those of the source's
/// other `#define MACRO "file"` lines. The device's compiler chooses among them, and
/// [`Source::header`](crate::Source::header) can add more.
///
/// # Output
///
/// | Item | Use |
/// |---|---|
/// | `unsafe fn load(&Device)` | Builds for any device; see [`Device::build`](crate::Device::build) for the promise |
/// | `fn load_virtual(&VirtualDevice)` | Builds for the virtual device, which is safe |
/// | `fn source()` | A [`Source`] to add macros, options or a cache to, for `build` |
/// | `struct Kernels` | What those give. It has the methods, and dereferences to its [`Program`] |
/// | A struct for each that a kernel takes | It has the device's layout. A union or a packed struct has accessors |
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
/// A name that Rust reserves gets a `_` at its end. `#if` is left to the device's compiler; if it makes a
/// parameter differ from what the macro saw, loading fails and says so.
#[cfg(feature = "macros")]
#[macro_export]
macro_rules! kernels {
    ($($input:tt)*) => { $crate::typed::kernels! { $crate; $($input)* } };
}
