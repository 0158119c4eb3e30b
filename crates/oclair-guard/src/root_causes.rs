//! Which faults only follow from others. The data dependences are those of the virtual device's MIR, since any other
//! analysis would differ in precision, and so leave out other findings.

use std::sync::{Mutex, PoisonError};

use oclair_ir::{Kernel, Module, Span};
use oclair_mir::analysis::{DataDependence, Source};
use oclair_mir::image::{ChannelOrder, ChannelType, Format};
use oclair_mir::lower::StopPoints;
use oclair_mir::ssa::Cfg;
use oclair_mir::{Specialisation, pipeline};
use oclair_report::Kind;

use crate::NdRange;

/// A kernel's last analysis. Only launches with several faults need one.
#[derive(Debug, Default)]
pub struct RootCauses(Mutex<Option<(Specialisation, DataDependence)>>);

impl RootCauses {
    /// For each fault, whether another explains it. Of two that depend on each other, the first is kept. All are kept
    /// if the kernel has no MIR, as with inline assembly.
    pub fn symptoms(
        &self,
        (module, kernel): (&Module, &Kernel),
        range: NdRange,
        faults: &[(Span, Kind)],
    ) -> Vec<bool> {
        if faults.len() < 2 {
            return vec![false; faults.len()];
        }
        let wanted = specialisation(range, faults.iter().any(|fault| fault.1 == Kind::Nan));
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|last| last.0 != wanted);
        let (_, dependence) = last.get_or_insert_with(|| {
            let mir = pipeline::build(module, kernel, &wanted, StopPoints::None, None);
            (wanted, mir.map(|mir| DataDependence::of(&mir, &Cfg::of(&mir))).unwrap_or_default())
        });
        let slices = dependence.slices(|source| {
            faults
                .iter()
                .any(|&(span, _)| [Source::Operation(span), Source::Calculation(span)].contains(&source))
        });
        let causes_of = |&(span, effect): &(Span, Kind)| {
            let sources = Vec::from_iter(slices.sources(&[span], effect == Kind::Nan));
            let explains = |&(span, cause): &(Span, Kind)| match cause {
                // Such an access is carried out.
                Kind::AccessFlags | Kind::Misaligned => false,
                Kind::Nan => effect == Kind::Nan && sources.contains(&Source::Calculation(span)),
                _ => sources.contains(&Source::Operation(span)),
            };
            Vec::from_iter(faults.iter().map(explains))
        };
        let follows: Vec<_> = faults.iter().map(causes_of).collect();
        let is_explained = |effect: usize| {
            (0..faults.len())
                .any(|cause| follows[effect][cause] && (cause < effect || !follows[cause][effect]))
        };
        (0..faults.len()).map(is_explained).collect()
    }
}

fn specialisation(
    NdRange { dimensions, offset, global, local }: NdRange,
    checks_nan: bool,
) -> Specialisation {
    // Where the driver chose, a large group keeps the most code reachable.
    let local = local.unwrap_or(global.map(|size| size.min(256)));
    // An image's format does not change what a texel depends on, so one of floats and one of integers stand for all.
    let types = [ChannelType::Float, ChannelType::Unsigned32];
    Specialisation {
        image_formats: types.into_iter().filter_map(|ty| Format::new(ChannelOrder::Rgba, ty)).collect(),
        dimensions,
        has_small_ids: (0..3).all(|axis| offset[axis].saturating_add(global[axis]) <= i32::MAX as u64),
        has_offset: offset != [0; 3],
        checks_nan,
        ..Specialisation::with_local_size(local.map(|size| size.max(1) as u32))
    }
}
