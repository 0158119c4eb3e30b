//! Building with the guard's checks, which needs no promise.

use std::sync::{Arc, OnceLock};

use oclair_clc::LinkOptions;
use oclair_guard::{Options, Refusal};
use oclair_ir::Module;

use super::{IntoSource, Program, Shared, Unit, front_end};
use crate::{Device, Error, Queue, Result, findings};

/// What a guarded [`Program`] was made from.
pub(crate) struct Guarded {
    pub module: Arc<Module>,
    pub program: oclair_guard::Program,
    for_large_groups: OnceLock<Option<Program>>,
}

impl Device {
    /// Builds source for this device with checks in it, so that no launch can touch memory that is not its own.
    ///
    /// An access that is out of bounds or through a null pointer is skipped. That, a misaligned one, a write to a `&`
    /// argument or a division by zero makes the next call that waits give [`Error::Findings`], as on the
    /// [`VirtualDevice`](crate::VirtualDevice). Races and uninitialised values give wrong numbers, and only the virtual
    /// device finds them. Checks that are proved needless for a launch cost nothing.
    ///
    /// ```
    /// use oclair::{Device, Error, args};
    ///
    /// let device = Device::fastest()?;
    /// let source = "kernel void clear(global int *x) { x[get_global_id(0)] = 0; }";
    /// let mut x = device.buffer::<i32>(8)?;
    /// device.build_guarded(source)?.kernel("clear")?.launch(9, args![&mut x])?;
    ///
    /// let Err(Error::Findings(report)) = x.to_vec() else { panic!("one work-item too many") };
    /// assert_eq!(report.findings[0].kind, "out-of-bounds");
    /// # oclair::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    /// The source goes through oclair's compiler. What cannot be made safe is an [`Error::Build`] that says why, such as
    /// inline assembly, or a barrier that only some work-items may reach. The virtual device refuses the same.
    ///
    /// # Panics
    /// If a finding is left when the last object of the device is dropped, that panics.
    pub fn build_guarded<S: IntoSource>(&self, source: S) -> Result<S::Built> {
        let (queue, context) = (&self.queue, self.queue.context());
        findings::watch_until_exit(context);
        self.load(source, |unit, trailer| {
            let (guarded, log) = unit.guard(queue, trailer)?;
            // The virtual device has checks of its own, and more of them.
            if let Some(extension) = &context.extension {
                extension.confine(&context.handle)?;
                return unit.build(queue, trailer);
            }
            guarded.build(unit, queue, log)
        })
    }
}

impl Guarded {
    fn new(module: Arc<Module>, program: oclair_guard::Program) -> Self {
        Self { module, program, for_large_groups: OnceLock::new() }
    }

    fn build(self, unit: &Unit, queue: &Queue, log: String) -> Result<Program> {
        let (handle, origin) = unit.build_text(queue, &self.program.source(), &self.program.build_options)?;
        let shared = Shared::new(handle, queue, vec![unit.clone()], origin, log);
        shared.reflection.signatures.get_or_init(|| front_end::signatures(&self.module, 0).collect());
        Ok(Program(Arc::new(Shared { guarded: Some(self), ..shared })))
    }
}

impl Unit {
    /// Also gives the compiler's log.
    fn guard(&self, queue: &Queue, trailer: &str) -> Result<(Guarded, String)> {
        let (info, (module, log)) = (queue.info(), front_end::compile(self, queue, trailer)?);
        let module =
            Arc::new(front_end::finished(info, oclair_clc::link(vec![module], &LinkOptions::default()))?.0);
        // PoCL renames kernels in that way, so such a one could be taken for another.
        if let Some(kernel) = module.kernels.iter().find(|kernel| kernel.name.starts_with("_cl_")) {
            let reason = format!("the name of the kernel `{}` is reserved for drivers", kernel.name);
            return Err(refused(queue, &Refusal { reason, location: None }));
        }
        let options =
            Options { build_options: self.all_options(info), is_strict: true, ..Options::default() };
        let program = oclair_guard::guard(module.clone(), &*front_end::device(self, queue)?, &options);
        Ok((Guarded::new(module, program.map_err(|refusal| refused(queue, &refusal))?), log))
    }
}

pub(super) fn refused(queue: &Queue, refusal: &Refusal) -> Error {
    let help = "the `unsafe` functions `load` and `Device::build` take it as it is";
    front_end::failure(queue.info(), format!("error: it cannot be guarded, because {refusal}\nhelp: {help}"))
}

impl Program {
    pub(crate) fn guarded(&self) -> Option<&Guarded> {
        self.0.guarded.as_ref()
    }

    /// A build of a guarded program that fits the largest work-groups, where this one may not.
    pub(crate) fn for_large_groups(&self) -> Option<&Program> {
        let guarded = self.guarded()?;
        let build = || {
            let mut program = guarded.program.clone();
            program.build_options = program.options_for_large_groups.take()?;
            Guarded::new(guarded.module.clone(), program)
                .build(self.0.units.first()?, self.queue(), String::new())
                .ok()
        };
        guarded.for_large_groups.get_or_init(build).as_ref()
    }
}
