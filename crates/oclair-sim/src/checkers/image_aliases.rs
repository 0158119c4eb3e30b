//! One image that is read through one argument and written through another. A GPU reads through a texture cache that
//! writes do not update, so no fence orders the two.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use oclair_ir::{Access, Span, Type};
use oclair_mir::ssa::{Object, SiteId};
use oclair_report::{Finding, Kind};

use super::root_causes::Candidate;
use crate::diagnostics::Symboliser;
use crate::interpreter::machine::Machine;
use crate::interpreter::observe::{AccessEvent, Observer, PackObserver};
use crate::interpreter::run::Run;

/// The lowest work-item to make an access, with its ids from the last axis to the first; then its run and its site.
type First = ([u64; 3], usize, SiteId);

pub struct ImageAliasChecker {
    /// The pairs of image parameters that share memory, in both orders.
    aliases: Vec<[u32; 2]>,
    /// For each of those parameters, whether it is written or read, and each place where.
    accesses: Mutex<BTreeMap<(u32, bool, Span), First>>,
}

impl ImageAliasChecker {
    /// `None` if no two images share memory.
    pub fn new(run: &Run<'_>) -> Option<Self> {
        let regions = (0..run.code.regions.len() as u64).map(|number| run.regions.get(number));
        let images = regions.filter_map(|region| match region.object {
            Object::Parameter(position) if region.image.is_some() => {
                Some((position, region.address, region.address + region.size as u64))
            }
            _ => None,
        });
        let pairs = images.clone().flat_map(|a| images.clone().map(move |b| (a, b)));
        let aliases: Vec<_> =
            pairs.filter(|(a, b)| a.0 != b.0 && a.1 < b.2 && b.1 < a.2).map(|(a, b)| [a.0, b.0]).collect();
        (!aliases.is_empty()).then(|| Self { aliases, accesses: Mutex::default() })
    }

    /// Also drops the races between the reads and the writes that it reports.
    pub fn findings(self, symbolisers: &[Symboliser<'_>], races: &mut Vec<Candidate>) -> Vec<Finding> {
        let accesses = self.accesses.into_inner().unwrap_or_else(PoisonError::into_inner);
        let finding = |&[input, output]: &[u32; 2]| {
            let made = |position, writes| {
                accesses.iter().filter(move |(key, _)| (key.0, key.1) == (position, writes))
            };
            let first = |position, writes| made(position, writes).map(|(_, first)| *first).min();
            let ((_, reader, read), ([z, y, x], writer, write)) =
                (first(input, false)?, first(output, true)?);
            let symboliser = &symbolisers[writer];
            let is_read_write = |position: u32| {
                let ty = symboliser.kernel.parameters[position as usize].ty;
                matches!(symboliser.module.types[ty], Type::Image(_, Access::ReadWrite))
            };
            if is_read_write(input) && is_read_write(output) {
                return None;
            }
            races.retain(|race| !made(input, false).any(|(key, _)| race.spans.contains(&key.2)));
            let [input, output] =
                [input, output].map(|position| symboliser.name(Object::Parameter(position)));
            let message = format!("one image is both the input {input} and the output {output}");
            let mut finding = symboliser.finding(
                Kind::BuiltinMisuse,
                message,
                write,
                format!("written as {output}"),
                [x, y, z],
            );
            finding.locations.push(symbolisers[reader].location(read, format!("read as {input}")));
            finding.help = Some("write to a second image, or take one `read_write` image".into());
            Some(finding)
        };
        self.aliases.iter().filter_map(finding).collect()
    }
}

impl Observer for ImageAliasChecker {
    fn wants_access(&self, run: &Run<'_>, index: usize) -> bool {
        let is_image = |&region: &u32| run.regions.get(region.into()).image.is_some();
        run.code.accesses[index].info.targets.as_ref().is_none_or(|targets| targets.iter().any(is_image))
    }

    fn pack_observer<'a>(&'a self, _run: &'a Run<'a>) -> Option<Box<dyn PackObserver + 'a>> {
        Some(Box::new(self))
    }
}

impl PackObserver for &ImageAliasChecker {
    fn access(&mut self, machine: &Machine<'_>, access: &AccessEvent<'_>) {
        let Object::Parameter(position) = access.region.object else { return };
        let lanes = access.lanes.lanes().filter(|_| self.aliases.iter().any(|pair| pair[0] == position));
        let Some(lowest) = lanes.map(|lane| machine.global_id(lane)).map(|[x, y, z]| [z, y, x]).min() else {
            return;
        };
        let site = access.code.access.site;
        let (key, first) = (
            (position, access.code.action.writes(), machine.code.sites[site].span),
            (lowest, machine.run.number, site),
        );
        let mut accesses = self.accesses.lock().unwrap_or_else(PoisonError::into_inner);
        accesses.entry(key).and_modify(|known| *known = first.min(*known)).or_insert(first);
    }
}
