//! Kernels, and launching them.

mod arg;
mod enqueue;
#[cfg(feature = "guard")]
mod guarded;
mod launch;
mod parameter;

use std::ffi::CString;
use std::sync::{Arc, Mutex, OnceLock};

pub use arg::{Arg, InPlace, Input, Local, Null, Output, in_place};
pub use launch::{Dimensions, Launch};
use opencl_sys::*;
pub use parameter::{Parameter, ParameterKind};

use crate::plural::counted;
use crate::sys::{Handle, RawHandle, create, debug_with, query};
use crate::{Error, Program, Result};

/// A kernel whose arguments are checked when it is launched. `kernels!` checks them at compile time instead.
///
/// Arguments are set and the kernel is enqueued in one step, so threads can share it. Clones are cheap.
///
/// ```
/// use oclair::{Device, args};
///
/// let device = Device::fastest()?;
/// let source = "kernel void scale(global float *x, float by) { x[get_global_id(0)] *= by; }";
/// let scale = device.build_guarded(source)?.kernel("scale")?;
///
/// let mut x = device.buffer_from(&[1.0f32, 2.0])?;
/// scale.launch(x.len(), args![&mut x, 10.0f32])?;
/// assert_eq!(x.to_vec()?, [10.0, 20.0]);
///
/// let error = scale.launch(2, args![&mut x, 10.0f64]).unwrap_err();
/// assert_eq!(error.to_string(), "parameter `by` of kernel `scale` is `float`, but the argument is `double` by value");
/// # oclair::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct Kernel(Arc<Shared>);

struct Shared {
    handle: Handle,
    /// Held from setting the first argument until the launch is enqueued.
    arguments: Mutex<()>,
    program: Program,
    info: KernelInfo,
    /// Whether its launches are checked.
    has_findings: bool,
    #[cfg(feature = "guard")]
    guarded: Option<guarded::GuardedKernel>,
    parameters: OnceLock<Option<Vec<Parameter>>>,
}

/// The properties of a [`Kernel`] on its device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelInfo {
    /// Its name.
    pub name: String,
    /// How many parameters it has.
    pub parameter_count: usize,
    /// The most work-items that one of its work-groups can have.
    pub max_group_size: usize,
    /// What the size of a work-group should be a multiple of, for speed.
    pub group_size_multiple: usize,
    /// The local size that its source requires.
    pub required_local_size: Option<[usize; 3]>,
    /// The local memory that a work-group needs besides any [`Local`] arguments, in bytes.
    pub local_memory: u64,
    /// The private memory that a work-item needs, in bytes.
    pub private_memory: u64,
}

/// PoCL renames a kernel that is named like a built-in function, such as `step` or `normalize`.
fn kernel_name(symbol: &str) -> &str {
    symbol.strip_prefix("_cl_").unwrap_or(symbol)
}

impl Program {
    /// The names of its kernels.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        #[cfg(feature = "guard")]
        if let Some(guarded) = self.guarded() {
            return Ok(guarded.module.kernels.iter().map(|kernel| kernel.name.clone()).collect());
        }
        Ok(self.symbols()?.iter().map(|symbol| kernel_name(symbol).into()).collect())
    }

    /// Whether it has a kernel of this name. One under an `#if` may be missing on some devices.
    pub fn has_kernel(&self, name: &str) -> Result<bool> {
        let has = |names: Vec<String>| names.iter().any(|known| known == name);
        Ok(has(self.kernel_names()?) || !self.is_guarded() && has(self.symbols()?))
    }

    /// The kernel of this name.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        // A guarded program has more entry points, which are only safe with their hidden arguments.
        if !self.has_kernel(name)? {
            return Err(self.no_such_kernel(name));
        }
        let (arguments, parameters) = Default::default();
        let handle = self.create_kernel(name)?;
        #[allow(unused_mut)]
        let mut info = self.kernel_info(name, &handle)?;
        Ok(Kernel(Arc::new(Shared {
            #[cfg(feature = "guard")]
            guarded: guarded::GuardedKernel::new(self, &mut info)?,
            has_findings: self.is_guarded() || self.queue().context().is_virtual(),
            handle,
            arguments,
            program: self.clone(),
            info,
            parameters,
        })))
    }

    fn kernel_info(&self, name: &str, handle: &Handle) -> Result<KernelInfo> {
        let (api, device) = (self.queue().api(), self.queue().info().as_raw());
        // SAFETY: the kernel is alive, and was built for this device.
        let ask = |name| unsafe { query!(api, clGetKernelWorkGroupInfo(handle.raw(), device, name)) };
        let required = ask(CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?.list::<usize>().try_into().ok();
        Ok(KernelInfo {
            name: name.into(),
            // SAFETY: the kernel is alive.
            parameter_count: unsafe { query!(api, clGetKernelInfo(handle.raw(), CL_KERNEL_NUM_ARGS)) }?
                .size(),
            max_group_size: ask(CL_KERNEL_WORK_GROUP_SIZE)?.size(),
            group_size_multiple: ask(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)?.size(),
            required_local_size: required.filter(|size| *size != [0; 3]),
            local_memory: ask(CL_KERNEL_LOCAL_MEM_SIZE)?.number(),
            private_memory: ask(CL_KERNEL_PRIVATE_MEM_SIZE)?.number(),
        })
    }

    fn no_such_kernel(&self, name: &str) -> Error {
        let problem = format!("the program has {:?}", self.kernel_names().unwrap_or_default());
        Error::invalid(format!("find the kernel `{name}`"), problem)
    }

    fn create_kernel(&self, name: &str) -> Result<Handle> {
        let symbols = self.symbols()?;
        let symbol = symbols
            .iter()
            .find(|symbol| *symbol == name)
            .or_else(|| symbols.iter().find(|symbol| kernel_name(symbol) == name));
        let name = symbol
            .and_then(|symbol| CString::new(symbol.as_str()).ok())
            .ok_or_else(|| self.no_such_kernel(name))?;
        // SAFETY: the program is alive.
        unsafe { create!(self.queue().api(), clCreateKernel(self.as_raw(), name.as_ptr()), clReleaseKernel) }
    }
}

impl Kernel {
    /// Checks the arguments against the parameters, and enqueues the kernel. It does not wait.
    ///
    /// A type that is spelled by a typedef or is a struct is checked by the device's own compiler, which takes
    /// one more build at its first launch. A binary without names is only checked for the count.
    pub fn launch<'a>(&self, launch: impl Into<Launch<'a>>, args: &[Arg<'_>]) -> Result<()> {
        self.check(args)?;
        self.enqueue(&launch.into(), args)
    }

    /// This kernel's properties.
    pub fn info(&self) -> &KernelInfo {
        &self.0.info
    }

    /// Its parameters, as the driver or else oclair's compiler tells them. A binary may have none.
    pub fn parameters(&self) -> Option<&[Parameter]> {
        let (program, KernelInfo { name, parameter_count, .. }) = (self.program(), self.info());
        let in_source = || program.parameters_in_source(name).filter(|all| all.len() == *parameter_count);
        let rebuilt = || self.query_parameters(&program.rebuild_if_cached()?.create_kernel(name).ok()?);
        let resolved = |mut parameters: Vec<_>| {
            Parameter::resolve_handles(&mut parameters, name, program);
            parameters
        };
        let find = || {
            // The driver has not seen the source of a guarded program.
            let of_driver = (!program.is_guarded())
                .then(|| self.query_parameters(&self.0.handle))
                .flatten()
                .map(resolved);
            of_driver.or_else(|| in_source().map(Vec::from)).or_else(|| rebuilt().map(resolved))
        };
        self.0.parameters.get_or_init(find).as_deref()
    }

    /// The `cl_kernel`, which has more parameters if it is guarded. Setting its arguments races with launches on other threads.
    pub fn as_raw(&self) -> RawHandle {
        self.0.handle.raw()
    }

    fn query_parameters(&self, kernel: &Handle) -> Option<Vec<Parameter>> {
        let api = self.0.program.queue().api();
        // SAFETY: the kernel is alive.
        let query = |index| unsafe { Parameter::query(api, kernel.raw(), index) }.ok();
        (0..self.info().parameter_count as u32).map(query).collect()
    }

    pub(crate) fn program(&self) -> &Program {
        &self.0.program
    }

    /// The parameters to check arguments against. There are none if the arguments are trusted.
    pub(crate) fn parameters_to_check(&self) -> Result<&[Parameter]> {
        self.parameters().or(self.program().trusts_arguments().then_some(&[])).ok_or_else(|| {
            let problem = "neither the driver nor oclair's compiler tells its parameters, so no argument can be checked; \
                           put its headers in its text, or use `Device::compile` and `Device::link`";
            self.launch_error(problem.into())
        })
    }

    fn check(&self, args: &[Arg]) -> Result<()> {
        let (parameters, count) = (self.parameters_to_check()?, self.info().parameter_count);
        if args.len() != count {
            let names: Vec<_> = parameters.iter().map(|parameter| parameter.name.as_str()).collect();
            return Err(self.launch_error(format!(
                "it takes {} ({}), but got {}",
                counted(count, "argument"),
                names.join(", "),
                args.len()
            )));
        }
        for (index, (parameter, arg)) in parameters.iter().zip(args).enumerate() {
            if let Some(problem) = parameter.problem(arg, self)? {
                return Err(self.bad_argument(index, problem));
            }
        }
        Ok(())
    }

    #[cold]
    fn launch_error(&self, problem: String) -> Error {
        Error::invalid(format!("launch kernel `{}`", self.info().name), problem)
    }

    #[cold]
    pub(crate) fn bad_argument(&self, index: usize, problem: String) -> Error {
        let parameter = self.parameters().and_then(|parameters| parameters.get(index));
        let parameter = parameter.map_or_else(|| index.to_string(), |parameter| parameter.name.clone());
        Error::Argument { kernel: self.info().name.clone(), parameter, problem }
    }
}

debug_with!([] Kernel, "Kernel", |this| { name: this.info().name });
