//! Building programs.

pub(crate) mod cache;
mod compiler;
mod file;
#[cfg(feature = "guard")]
mod front_end;
#[cfg(feature = "guard")]
mod guarded;
mod layout_probe;
mod literal;
mod reflection;
mod source;

use std::sync::Arc;

use compiler::Compiler;
pub(crate) use layout_probe::is_alias;
pub(crate) use literal::literal;
use opencl_sys::CL_PROGRAM_KERNEL_NAMES;
use reflection::Reflection;
pub(crate) use source::Embedded;
use source::Unit;
pub use source::{Built, IntoSource, Source};

use crate::sys::{Handle, RawHandle, debug_with, retain};
use crate::{Device, Error, Queue, Quirk, Result};

/// Kernels that have been built for a device. Clones are cheap.
#[derive(Clone)]
pub struct Program(Arc<Shared>);

struct Shared {
    handle: Handle,
    queue: Queue,
    /// What it was built from, unless that was a binary.
    units: Vec<Unit>,
    origin: Origin,
    /// What was said before the last step, which has a log of its own.
    earlier_log: String,
    reflection: Reflection,
    #[cfg(feature = "guard")]
    guarded: Option<guarded::Guarded>,
}

impl Shared {
    fn new(handle: Handle, queue: &Queue, units: Vec<Unit>, origin: Origin, earlier_log: String) -> Self {
        Self {
            handle,
            queue: queue.clone(),
            units,
            origin,
            earlier_log,
            reflection: Reflection::default(),
            #[cfg(feature = "guard")]
            guarded: None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Source,
    Cache,
    /// A binary or a link, whose caller has promised that each launch's arguments fit.
    Other,
}

/// A compiled unit or a library, for [`Device::link`].
#[derive(Debug)]
pub struct Object {
    handle: Handle,
    queue: Queue,
    units: Vec<Unit>,
}

impl Device {
    /// Builds source for this device. A failure carries the compiler's log.
    ///
    /// # Safety
    /// This is a promise about every launch of the program's kernels, with whatever sizes and arguments they are
    /// given: each stays in bounds, has no data race, writes only to what it is given by `&mut`, and keeps to a
    /// buffer's [options](crate::BufferOptions). Nothing proves that, and on a CPU driver a kernel that breaks it
    /// overwrites the host's memory. `build_guarded` needs no promise, and neither does a
    /// [`VirtualDevice`](crate::VirtualDevice).
    pub unsafe fn build<S: IntoSource>(&self, source: S) -> Result<S::Built> {
        self.load(source, |unit, trailer| unit.build(&self.queue, trailer))
    }

    /// `build` takes a unit, and text to put after it.
    fn load<S: IntoSource>(
        &self,
        source: S,
        build: impl Fn(&Unit, &str) -> Result<Program>,
    ) -> Result<S::Built> {
        // The one build also confirms the types that `kernels!` saw. If it cannot, they are asked for one by one.
        let (unit, types) = (source.into_source().unit, crate::typed::named_types(S::Built::KERNELS));
        let trailer = layout_probe::same_types(&unit, types.iter().map(|(name, element)| (&**name, element)));
        let built = match build(&unit, &trailer) {
            Ok(program) => Ok(program.with_confirmed(types)),
            Err(Error::Build { log: first, .. }) if !trailer.is_empty() => build(&unit, "").map_err(|mut error| {
                if let Error::Build { log, .. } = &mut error
                    && first.contains(layout_probe::MARKER)
                {
                    *log += "\nhelp: a type is not what `kernels!` saw; it may depend on an `#if` or a `define`";
                }
                error
            }),
            Err(error) => Err(error),
        };
        S::Built::from_program(built.or_else(|error| unit.require_element(self.info()).and(Err(error)))?)
    }

    /// Loads what [`Program::binary`] gave.
    ///
    /// # Safety
    /// As for [`build`](Self::build). Also, the bytes must be a driver's own, unchanged. A driver may keep
    /// no [parameters](crate::Kernel::parameters) for such a program, and then each launch's arguments must fit.
    pub unsafe fn build_binary(&self, binary: &[u8]) -> Result<Program> {
        // SAFETY: the caller guarantees this.
        self.build_without_source(unsafe { Compiler(&self.queue).binary(binary) }?)
    }

    /// Builds a SPIR-V module, if the device [takes those](crate::DeviceInfo::intermediate_languages).
    ///
    /// # Safety
    /// As for [`build_binary`](Self::build_binary), with a valid module.
    pub unsafe fn build_spirv(&self, module: &[u8]) -> Result<Program> {
        // SAFETY: the caller guarantees this.
        self.build_without_source(unsafe { Compiler(&self.queue).spirv(module) }?)
    }

    fn build_without_source(&self, program: Handle) -> Result<Program> {
        let handle = Compiler(&self.queue).build(program, &self.info().remedies_without_source(false))?;
        Ok(Program::new(handle, &self.queue, Vec::new(), Origin::Other, String::new()))
    }

    /// Compiles one unit, to be [linked](Self::link) with others.
    pub fn compile(&self, source: impl IntoSource<Built = Program>) -> Result<Object> {
        self.compile_unit(source.into_source().unit)
    }

    fn compile_unit(&self, unit: Unit) -> Result<Object> {
        Ok(Object { handle: unit.compile(&self.queue, "")?, queue: self.queue.clone(), units: vec![unit] })
    }

    /// Joins objects into one, which may still lack functions.
    pub fn link_library(&self, objects: &[&Object]) -> Result<Object> {
        self.link_objects(objects, "-create-library")
    }

    /// Links objects into a program.
    ///
    /// # Safety
    /// As for [`build`](Self::build). If neither the driver nor oclair's compiler can tell a kernel's
    /// [parameters](crate::Kernel::parameters), each launch's arguments must fit them.
    pub unsafe fn link(&self, objects: &[&Object]) -> Result<Program> {
        let options = self.info().remedies_without_source(true);
        let Object { handle, units, .. } = match self.link_objects(objects, &options) {
            Err(error) if may_be_empty_parameter_list(&self.queue, &error) => {
                let units = objects.iter().flat_map(|object| &object.units).map(Unit::without_parameters);
                let objects = units.map(|unit| self.compile_unit(unit)).collect::<Result<Vec<_>>>()?;
                self.link_objects(&Vec::from_iter(&objects), &options)?
            }
            linked => linked?,
        };
        Ok(Program::new(handle, &self.queue, units, Origin::Other, String::new()))
    }

    fn link_objects(&self, objects: &[&Object], options: &str) -> Result<Object> {
        if objects.is_empty() {
            return Err(Error::invalid("link", "there are no objects"));
        }
        if objects.iter().any(|object| !Arc::ptr_eq(object.queue.context(), self.queue.context())) {
            return Err(Error::foreign("object"));
        }
        let handle = Compiler(&self.queue)
            .link(&Vec::from_iter(objects.iter().map(|object| &object.handle)), options)?;
        Ok(Object {
            handle,
            queue: self.queue.clone(),
            units: objects.iter().flat_map(|it| it.units.clone()).collect(),
        })
    }
}

impl Unit {
    /// `trailer` goes after the text.
    fn compile(&self, queue: &Queue, trailer: &str) -> Result<Handle> {
        let (text, headers) =
            if queue.context().is_virtual() { self.as_separate_files() } else { self.as_one_file() }?;
        Compiler(queue).compile(&(text + trailer), &headers, &self.all_options(queue.info()))
    }

    fn build(&self, queue: &Queue, trailer: &str) -> Result<Program> {
        match self.build_once(queue, trailer) {
            Err(error) if may_be_empty_parameter_list(queue, &error) => {
                self.without_parameters().build_once(queue, trailer)
            }
            built => built,
        }
    }

    fn build_once(&self, queue: &Queue, trailer: &str) -> Result<Program> {
        let (compiler, (text, headers)) = (Compiler(queue), self.as_one_file()?);
        if !headers.is_empty() || queue.context().is_virtual() {
            let object = self.compile(queue, trailer)?;
            let handle = compiler.link(&[&object], &queue.info().remedies_without_source(true))?;
            return Ok(Program::new(
                handle,
                queue,
                vec![self.clone()],
                Origin::Source,
                compiler.log(&object)?,
            ));
        }
        let (handle, origin) = self.build_text(queue, &(text + trailer), &self.all_options(queue.info()))?;
        Ok(Program::new(handle, queue, vec![self.clone()], origin, String::new()))
    }

    /// Builds a text by way of this unit's cache.
    fn build_text(&self, queue: &Queue, text: &str, options: &str) -> Result<(Handle, Origin)> {
        let (compiler, folder) =
            (Compiler(queue), self.cache.as_ref().filter(|_| !reads_files(text, options)));
        let entry = folder.map(|folder| cache::CacheEntry::new(folder, queue.info(), options, text));
        // SAFETY: this driver made the binary, as its key and checksum show.
        let load = |binary: Vec<u8>| compiler.build(unsafe { compiler.binary(&binary) }.ok()?, options).ok();
        if let Some(program) = entry.as_ref().and_then(cache::CacheEntry::load).and_then(load) {
            return Ok((program, Origin::Cache));
        }
        let program = compiler.build(compiler.text(text)?, options)?;
        if let Some(entry) = entry
            && let Ok(binary) = compiler.binary_of(&program)
        {
            entry.store(&binary);
        }
        Ok((program, Origin::Source))
    }
}

/// Whether [`Quirk::EmptyParameterList`] may be the cause. It strikes in the assembler, when the source has compiled.
fn may_be_empty_parameter_list(queue: &Queue, error: &Error) -> bool {
    queue.info().quirks.contains(&Quirk::EmptyParameterList)
        && matches!(error, Error::Build { log, .. } if !log.contains("error:"))
}

/// Whether a build may depend on files, whose changes a cache would miss.
fn reads_files(text: &str, options: &str) -> bool {
    let includes = |after_hash: &str| after_hash.trim_start().starts_with("include");
    text.split('#').skip(1).any(includes) || options.contains("-include")
}

impl Program {
    fn new(handle: Handle, queue: &Queue, units: Vec<Unit>, origin: Origin, earlier_log: String) -> Self {
        Self(Arc::new(Shared::new(handle, queue, units, origin, earlier_log)))
    }

    /// Whether the driver was given the guard's text in place of the source.
    pub(crate) fn is_guarded(&self) -> bool {
        #[cfg(feature = "guard")]
        return self.0.guarded.is_some();
        #[cfg(not(feature = "guard"))]
        false
    }

    /// The driver's names for its kernels.
    pub(crate) fn symbols(&self) -> Result<Vec<String>> {
        Ok(self.compiler().ask(&self.0.handle, CL_PROGRAM_KERNEL_NAMES)?.words())
    }

    /// What the compiler said, such as warnings.
    pub fn log(&self) -> Result<String> {
        let logs = [self.0.earlier_log.clone(), self.compiler().log(&self.0.handle)?];
        Ok(logs.join("\n").trim().into())
    }

    /// The driver's own form of the program, for [`Device::build_binary`]. That of a guarded program is of no use there,
    /// since its kernels have hidden parameters; give its source a [cache](Source::cache_in) instead.
    pub fn binary(&self) -> Result<Vec<u8>> {
        self.compiler().binary_of(&self.0.handle)
    }

    /// The PTX assembly that NVIDIA's driver made of it. Other drivers have none.
    pub fn ptx(&self) -> Result<String> {
        let info = self.queue().info();
        info.require(info.platform.vendor.contains("NVIDIA"), "PTX")?;
        Ok(String::from_utf8_lossy(&self.binary()?).trim_end_matches('\0').into())
    }

    /// Whether it was loaded from the [cache](Source::cache_in).
    pub fn is_cached(&self) -> bool {
        self.0.origin == Origin::Cache
    }

    /// The `cl_program`.
    pub fn as_raw(&self) -> RawHandle {
        self.0.handle.raw()
    }

    /// Uses an existing `cl_program`. The caller keeps its own reference.
    ///
    /// # Safety
    /// As for [`Device::link`]. Also, `program` must be a live program that is built for `device`, in its context.
    pub unsafe fn from_raw(device: &Device, program: RawHandle) -> Result<Self> {
        // SAFETY: the caller guarantees this.
        let handle = unsafe { retain!(device.queue.api(), clRetainProgram(program), clReleaseProgram) }?;
        Ok(Self::new(handle, &device.queue, Vec::new(), Origin::Other, String::new()))
    }

    #[inline]
    pub(crate) fn queue(&self) -> &Queue {
        &self.0.queue
    }

    fn compiler(&self) -> Compiler<'_> {
        Compiler(self.queue())
    }
}

debug_with!([] Program, "Program", |this| { kernels: this.kernel_names().unwrap_or_default() });
