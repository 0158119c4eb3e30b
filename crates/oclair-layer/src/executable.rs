//! A linked program for one device, with its guarded twin.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use oclair_api::process::float_mode;
use oclair_guard::Refusal;
use oclair_ir::Module;
use oclair_report::{Finding, Kind};
use oclair_runtime::settings::Settings;

use crate::device::{self, Device, first_error, refusal};
use crate::vendor::{Handle, Owned};

pub(crate) struct Executable {
    pub module: Arc<Module>,
    /// What it was built from, as a capture lists that.
    pub sources: oclair_simfile::Program,
    /// Equal for builds of the same sources with the same options.
    pub fingerprint: u64,
    /// What findings tell programs apart by.
    pub id: u64,
    pub device: Arc<Device>,
    pub guarded: Result<Guarded, Refusal>,
}

/// The program with checks in it, as we and as the vendor have it.
pub(crate) struct Guarded {
    pub program: oclair_guard::Program,
    built_in: (Handle, Handle),
    /// For each of its parts, the usual build and the one for large groups.
    builds: Vec<[OnceLock<Result<Owned, Refusal>>; 2]>,
}

/// The size of the work-groups that a build is for.
#[derive(Clone, Copy)]
pub(crate) enum Groups {
    Usual,
    Large,
}

impl Guarded {
    /// The vendor's program for a part. It is built when it is first wanted.
    pub fn built(&self, part: usize, groups: Groups) -> Result<Handle, Refusal> {
        let (Self { program, .. }, (context, device)) = (self, self.built_in);
        let build = || {
            let large = program.options_for_large_groups.as_ref().filter(|_| matches!(groups, Groups::Large));
            let source = program.prelude.clone() + &program.parts[part];
            device::build(context, device, &source, large.unwrap_or(&program.build_options)).map_err(|log| {
                refusal(format!("the device's compiler refused it with checks in it: {}", first_error(&log)))
            })
        };
        self.builds[part][groups as usize].get_or_init(build).as_deref().copied().map_err(Clone::clone)
    }

    pub fn build_all(&self) -> Result<(), Refusal> {
        (0..self.builds.len()).try_for_each(|part| self.built(part, Groups::Usual).map(drop))
    }
}

/// Whether the settings ask for any check that the guard makes.
pub(crate) fn is_guard_wanted(settings: &Settings) -> bool {
    settings.launch.checks.memory || settings.launch.checks.nan
}

/// Runs our compiler or the guard on the client's thread. A bug in them must not end the client.
pub(crate) fn contained<T>(work: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal> {
    catch_unwind(AssertUnwindSafe(|| float_mode::with_default(work)))
        .unwrap_or_else(|_| Err(refusal("of an internal error, which is a bug in oclair")))
}

/// The finding for a kernel that ran as it was.
pub(crate) fn unchecked(kernel: &str, why: &Refusal) -> Finding {
    Finding {
        kernel: kernel.into(),
        locations: why.location.iter().map(|location| (**location).clone()).collect(),
        ..Finding::new(
            Kind::Unchecked,
            format!("the kernel `{kernel}` ran unchecked, because {}", why.reason),
        )
    }
}

impl Executable {
    /// Guards a module, for the vendor to build in `context`.
    pub fn new(
        module: Module,
        sources: oclair_simfile::Program,
        build_options: &str,
        checks_nan: bool,
        (context, handle): (Handle, Handle),
    ) -> Self {
        let (module, device) = (Arc::new(module), Device::get(handle, context));
        let options = &oclair_guard::Options {
            build_options: build_options.into(),
            checks_nan,
            has_signal: true,
            ..Default::default()
        };
        let guard = || {
            let guard = device.guard.as_ref().map_err(Clone::clone)?;
            let program = contained(|| oclair_guard::guard(module.clone(), guard, options))?;
            let builds = program.parts.iter().map(|_| Default::default()).collect();
            let guarded = Guarded { program, built_in: (context, handle), builds };
            // Its kernels are all guarded or all not, which has to be known before the first launch.
            if module.has_variables() {
                guarded.build_all()?;
            }
            Ok(guarded)
        };
        let mut hasher = DefaultHasher::new();
        let id = oclair_runtime::program::id(&module);
        (id, options).hash(&mut hasher);
        Self { guarded: guard(), fingerprint: hasher.finish(), id, module, sources, device }
    }
}
