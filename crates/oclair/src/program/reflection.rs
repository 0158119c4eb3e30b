//! What a program's source says of its kernels' parameters, which a driver may not tell.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

use super::{Origin, Program, Unit, layout_probe};
use crate::sys::lock;
use crate::{ElementType, Error, Parameter, Result};

/// The answers so far, since each takes a compiler's run.
#[derive(Default)]
pub(super) struct Reflection {
    pub signatures: OnceLock<Vec<Signature>>,
    /// For a program that came from the cache: the same one, built from source.
    rebuilt: OnceLock<Option<Program>>,
    verdicts: Mutex<Vec<Verdict>>,
    /// Which named types are `sampler_t`.
    samplers: Mutex<BTreeMap<String, Option<bool>>>,
}

/// A kernel as oclair's compiler sees it.
pub(super) struct Signature {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// The index of the unit that defines it.
    pub unit: usize,
}

/// Whether a named type of a unit is an element.
struct Verdict {
    unit: usize,
    name: String,
    element: ElementType,
    is_same: bool,
}

impl Program {
    /// Notes the named types that its build has shown to be these elements.
    pub(super) fn with_confirmed(self, types: Vec<(String, ElementType)>) -> Self {
        let verdicts =
            types.into_iter().map(|(name, element)| Verdict { unit: 0, name, element, is_same: true });
        lock(&self.0.reflection.verdicts).extend(verdicts);
        self
    }

    /// A kernel's parameters, if oclair's compiler is there and takes the source.
    pub(crate) fn parameters_in_source(&self, kernel: &str) -> Option<&[Parameter]> {
        Some(&self.signature(kernel)?.parameters)
    }

    fn signature(&self, kernel: &str) -> Option<&Signature> {
        let find = || {
            self.0
                .units
                .iter()
                .enumerate()
                .flat_map(|(index, unit)| self.signatures_of(index, unit))
                .collect()
        };
        self.0.reflection.signatures.get_or_init(find).iter().find(|signature| signature.name == kernel)
    }

    #[cfg(feature = "guard")]
    fn signatures_of(&self, index: usize, unit: &Unit) -> Vec<Signature> {
        let compiled = super::front_end::compile(unit, self.queue(), "");
        compiled.map(|(module, _)| super::front_end::signatures(&module, index).collect()).unwrap_or_default()
    }

    #[cfg(not(feature = "guard"))]
    fn signatures_of(&self, _: usize, _: &Unit) -> Vec<Signature> {
        Vec::new()
    }

    /// Whether whoever made it has promised that arguments fit, where that cannot be checked.
    pub(crate) fn trusts_arguments(&self) -> bool {
        self.0.origin == Origin::Other
    }

    /// For drivers whose binaries lack the kernels' parameters.
    pub(crate) fn rebuild_if_cached(&self) -> Option<&Program> {
        let unit = self.0.units.first().filter(|_| self.is_cached())?;
        self.0
            .reflection
            .rebuilt
            .get_or_init(|| unit.clone().without_cache().build(self.queue(), "").ok())
            .as_ref()
    }

    /// Whether the type that the source calls `name` is `sampler_t`. Without source, or with a compiler that cannot
    /// say, this is not known.
    pub(crate) fn is_sampler(&self, name: &str) -> Option<bool> {
        if self.is_guarded() {
            // Its parameters have their kinds from the source.
            return Some(false);
        }
        let ask = || {
            let program = self.0.units.first()?.build(self.queue(), &layout_probe::is_sampler(name)).ok()?;
            let kernel = program.kernel(layout_probe::SAMPLER_KERNEL).ok()?;
            Some(kernel.info().required_local_size == Some([2, 1, 1]))
        };
        *lock(&self.0.reflection.samplers).entry(name.into()).or_insert_with(ask)
    }

    /// Whether the type that is called `name` beside a kernel is `element`. Without source this cannot be checked, and
    /// is true.
    pub(crate) fn type_matches(&self, kernel: &str, name: &str, element: &ElementType) -> Result<bool> {
        let count = self.0.units.len();
        let own = (count > 1).then(|| self.signature(kernel)).flatten();
        for unit in own.map_or(0..count, |signature| signature.unit..signature.unit + 1) {
            if self.type_matches_in(unit, name, element)? {
                return Ok(true);
            }
        }
        Ok(count == 0)
    }

    fn type_matches_in(&self, index: usize, name: &str, element: &ElementType) -> Result<bool> {
        let (unit, mut verdicts) = (&self.0.units[index], lock(&self.0.reflection.verdicts));
        if let Some(known) =
            verdicts.iter().find(|it| (it.unit, &*it.name, &it.element) == (index, name, element))
        {
            return Ok(known.is_same);
        }
        let question = layout_probe::same_types(unit, [(name, element)]);
        let outcome = match self.0.origin {
            #[cfg(feature = "guard")]
            _ if self.is_guarded() => super::front_end::compile(unit, self.queue(), &question).map(drop),
            Origin::Source | Origin::Cache => unit.build(self.queue(), &question).map(drop),
            Origin::Other => unit.compile(self.queue(), &question).map(drop),
        };
        let is_same = match outcome {
            Err(Error::Build { .. }) => false,
            outcome => outcome.map(|()| true)?,
        };
        verdicts.push(Verdict { unit: index, name: name.into(), element: *element, is_same });
        Ok(is_same)
    }
}
