//! Building programs.

pub(crate) mod cache;
mod compiler;
mod file;
mod layout_probe;
mod source;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use compiler::Compiler;
use opencl_sys::CL_PROGRAM_KERNEL_NAMES;
pub(crate) use source::Embedded;
use source::Unit;
pub use source::{Built, IntoSource, Source};

use crate::sys::{Handle, RawHandle, debug_with, lock, retain};
use crate::{Device, ElementType, Error, Queue, Result};

/// Kernels that have been built for a device. Clones are cheap.
#[derive(Clone)]
pub struct Program(Arc<Shared>);

struct Shared {
    handle: Handle,
    queue: Queue,
    /// What it was built from, unless that was a binary or several objects.
    unit: Option<Unit>,
    /// Only for a program that came from the cache: the same one, built from source.
    rebuilt: Option<OnceLock<Option<Program>>>,
    /// What the compiler said about named types.
    verdicts: Mutex<Vec<(String, ElementType, bool)>>,
    /// Which named types it said are `sampler_t`.
    samplers: Mutex<BTreeMap<String, Option<bool>>>,
}

/// A compiled unit or a library, for [`Device::link`].
#[derive(Debug)]
pub struct Object {
    handle: Handle,
    queue: Queue,
}

impl Device {
    /// Builds source for this device. A failure carries the compiler's log.
    ///
    /// # Safety
    /// This is a promise about every launch of the program's kernels, with whatever sizes and arguments they are
    /// given: each stays in bounds, has no data race, writes only to what it is given by `&mut`, and keeps to a
    /// buffer's [options](crate::BufferOptions). Nothing proves that, and on a CPU driver a kernel that breaks it
    /// overwrites the host's memory. Test on a [`VirtualDevice`](crate::VirtualDevice), which checks kernels and
    /// needs no promise.
    pub unsafe fn build<S: IntoSource>(&self, source: S) -> Result<S::Built> {
        let is_virtual = self.queue.context().is_virtual();
        let layouts = S::Built::TYPES.iter().enumerate();
        let layouts: String = layouts
            .map(|(index, (name, element))| layout_probe::same_layout(index, name, element, is_virtual))
            .collect();
        match Program::build(&self.queue, source.into_source().unit, &layouts) {
            Err(Error::Build { device, log }) if log.contains(layout_probe::MARKER) => {
                let help = "a type is not what `kernels!` saw; it may depend on an `#if` or a `define`";
                Err(Error::Build { device, log: format!("{log}\nhelp: {help}") })
            }
            built => S::Built::from_program(built?),
        }
    }

    /// Loads what [`Program::binary`] gave.
    ///
    /// # Safety
    /// As for [`build`](Self::build). Also, the bytes must be a driver's own, unchanged. A driver may keep
    /// no [parameters](crate::Kernel::parameters) for such a program, and then each launch's arguments must fit.
    pub unsafe fn build_binary(&self, binary: &[u8]) -> Result<Program> {
        let compiler = Compiler(&self.queue);
        // SAFETY: the caller guarantees this.
        Ok(Program::without_source(compiler.build(unsafe { compiler.binary(binary) }?, "")?, &self.queue))
    }

    /// Builds a SPIR-V module, if the device [takes those](crate::DeviceInfo::intermediate_languages).
    ///
    /// # Safety
    /// As for [`build_binary`](Self::build_binary), with a valid module.
    pub unsafe fn build_spirv(&self, module: &[u8]) -> Result<Program> {
        let compiler = Compiler(&self.queue);
        // SAFETY: the caller guarantees this.
        Ok(Program::without_source(compiler.build(unsafe { compiler.spirv(module) }?, "")?, &self.queue))
    }

    /// Compiles one unit, to be [linked](Self::link) with others.
    pub fn compile(&self, source: impl IntoSource<Built = Program>) -> Result<Object> {
        Ok(Object { handle: source.into_source().unit.compile(&self.queue, "")?, queue: self.queue.clone() })
    }

    /// Joins objects into one, which may still lack functions.
    pub fn link_library(&self, objects: &[&Object]) -> Result<Object> {
        Ok(Object { handle: self.link_objects(objects, "-create-library")?, queue: self.queue.clone() })
    }

    /// Links objects into a program.
    ///
    /// # Safety
    /// As for [`build`](Self::build). A driver may keep no [parameters](crate::Kernel::parameters) for such a
    /// program, and then each launch's arguments must fit.
    pub unsafe fn link(&self, objects: &[&Object]) -> Result<Program> {
        Ok(Program::without_source(self.link_objects(objects, "")?, &self.queue))
    }

    fn link_objects(&self, objects: &[&Object], options: &str) -> Result<Handle> {
        if objects.is_empty() {
            return Err(Error::invalid("link", "there are no objects"));
        }
        if objects.iter().any(|object| !Arc::ptr_eq(object.queue.context(), self.queue.context())) {
            return Err(Error::foreign("object"));
        }
        Compiler(&self.queue).link(&objects.iter().map(|object| &object.handle).collect::<Vec<_>>(), options)
    }
}

impl Unit {
    /// `trailer` goes after the text.
    fn compile(&self, queue: &Queue, trailer: &str) -> Result<Handle> {
        let mut headers: Vec<(&str, &str)> =
            self.headers.iter().map(|(name, text)| (&**name, &**text)).collect();
        let mut text = self.text.to_string();
        let Embedded { files, headers: for_drivers } = self.embedded;
        let alone = [(self.name.as_deref().unwrap_or("source.cl"), &*self.text)];
        if queue.context().is_virtual() {
            // As a header, the text keeps its own name and lines in findings.
            let files = if files.is_empty() { &alone[..] } else { files };
            text = format!("#include \"{}\"\n", files[0].0);
            headers.extend(files);
        } else {
            headers
                .extend(for_drivers.iter().filter(|(name, _)| self.headers.iter().all(|own| own.0 != *name)));
        }
        Compiler(queue).compile(
            &(self.with_defines(&text)? + trailer),
            &headers,
            &self.all_options(queue.info()),
        )
    }

    /// The executable, and whether it came from the cache.
    fn build(&self, queue: &Queue, trailer: &str) -> Result<(Handle, bool)> {
        let compiler = Compiler(queue);
        if !self.headers.is_empty() || !self.embedded.headers.is_empty() || queue.context().is_virtual() {
            return Ok((compiler.link(&[&self.compile(queue, trailer)?], "")?, false));
        }
        let (text, options) = (self.with_defines(&self.text)? + trailer, self.all_options(queue.info()));
        let folder = self.cache.as_ref().filter(|_| !reads_files(&text, &options));
        let entry = folder.map(|folder| cache::CacheEntry::new(folder, queue.info(), &options, &text));
        // SAFETY: this driver made the binary, as its key and checksum show.
        let load = |binary: Vec<u8>| compiler.build(unsafe { compiler.binary(&binary) }.ok()?, &options).ok();
        if let Some(program) = entry.as_ref().and_then(cache::CacheEntry::load).and_then(load) {
            return Ok((program, true));
        }
        let program = compiler.build(compiler.text(&text)?, &options)?;
        if let Some(entry) = entry
            && let Ok(binary) = compiler.binary_of(&program)
        {
            entry.store(&binary);
        }
        Ok((program, false))
    }
}

/// Whether a build may depend on files, whose changes a cache would miss.
fn reads_files(text: &str, options: &str) -> bool {
    let includes = |after_hash: &str| after_hash.trim_start().starts_with("include");
    text.split('#').skip(1).any(includes) || options.contains("-include")
}

impl Program {
    fn new(handle: Handle, queue: &Queue, unit: Option<Unit>, is_cached: bool) -> Self {
        let rebuilt = is_cached.then(OnceLock::new);
        Self(Arc::new(Shared {
            handle,
            queue: queue.clone(),
            unit,
            rebuilt,
            verdicts: Mutex::default(),
            samplers: Mutex::default(),
        }))
    }

    fn without_source(handle: Handle, queue: &Queue) -> Self {
        Self::new(handle, queue, None, false)
    }

    fn build(queue: &Queue, unit: Unit, trailer: &str) -> Result<Self> {
        let (handle, is_cached) = unit.build(queue, trailer)?;
        Ok(Self::new(handle, queue, Some(unit), is_cached))
    }

    /// The driver's names for its kernels.
    pub(crate) fn symbols(&self) -> Result<Vec<String>> {
        Ok(self.compiler().ask(&self.0.handle, CL_PROGRAM_KERNEL_NAMES)?.words())
    }

    /// What the compiler said, such as warnings.
    pub fn log(&self) -> Result<String> {
        self.compiler().log(&self.0.handle)
    }

    /// The driver's own form of the program, for [`Device::build_binary`].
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
        self.0.rebuilt.is_some()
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
        Ok(Self::without_source(handle, &device.queue))
    }

    #[inline]
    pub(crate) fn queue(&self) -> &Queue {
        &self.0.queue
    }

    fn compiler(&self) -> Compiler<'_> {
        Compiler(self.queue())
    }

    /// For drivers whose binaries lack the kernels' parameters.
    pub(crate) fn rebuild_if_cached(&self) -> Option<&Program> {
        let rebuild = || Self::build(self.queue(), self.0.unit.clone()?.without_cache(), "").ok();
        self.0.rebuilt.as_ref()?.get_or_init(rebuild).as_ref()
    }

    /// Whether the type that the source calls `name` is `sampler_t`. Without source, or with a compiler that cannot
    /// say, this is not known.
    pub(crate) fn is_sampler(&self, name: &str) -> Option<bool> {
        if let Some(&verdict) = lock(&self.0.samplers).get(name) {
            return verdict;
        }
        let ask = || {
            let (handle, _) =
                self.0.unit.as_ref()?.build(self.queue(), &layout_probe::is_sampler(name)).ok()?;
            let kernel =
                Self::without_source(handle, self.queue()).kernel(layout_probe::SAMPLER_KERNEL).ok()?;
            Some(kernel.info().required_local_size == Some([2, 1, 1]))
        };
        let verdict = ask();
        lock(&self.0.samplers).insert(name.into(), verdict);
        verdict
    }

    /// Whether the type that the source calls `name` is `element`. Without source this cannot be checked, and
    /// is true.
    pub(crate) fn type_matches(&self, name: &str, element: &ElementType) -> Result<bool> {
        let Some(unit) = &self.0.unit else { return Ok(true) };
        let mut verdicts = lock(&self.0.verdicts);
        if let Some((.., verdict)) = verdicts.iter().find(|(known, of, _)| known == name && of == element) {
            return Ok(*verdict);
        }
        let question = match element.built_in {
            Some(built_in) => layout_probe::same_type(name, built_in),
            None => layout_probe::same_layout(0, name, element, self.queue().context().is_virtual()),
        };
        let verdict = match unit.build(self.queue(), &question) {
            Err(Error::Build { .. }) => false,
            outcome => outcome.map(|_| true)?,
        };
        verdicts.push((name.into(), *element, verdict));
        Ok(verdict)
    }
}

debug_with!([] Program, "Program", |this| { kernels: this.kernel_names().unwrap_or_default() });
