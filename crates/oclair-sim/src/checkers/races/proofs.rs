//! Proofs that the accesses to one piece of memory cannot race, from what `oclair-mir` knows of them and from the launch.

use oclair_ir::AddressSpace;
use oclair_mir::analysis::{AffineRange, Grid, LockUse, SymbolicValue, Term};
use oclair_mir::ssa::{Op, RegionId};

use crate::interpreter::code::{AccessCode, Preset};
use crate::interpreter::region::Region;
use crate::interpreter::run::Run;
use crate::memory::SPACING;

pub type RunAccess<'r> = (&'r Run<'r>, &'r AccessCode);

fn region<'r>(run: &'r Run<'_>, id: RegionId) -> Option<&'r Region<'r>> {
    Some(run.regions.get(run.code.regions.iter().position(|it| it.id == id)? as u64))
}

/// The bytes that an access touches, if its offset is affine.
fn affine_range((run, code): RunAccess<'_>, offset: &SymbolicValue, grid: &Grid) -> Option<AffineRange> {
    let &[number] = &code.info.targets.as_ref()?[..] else { return None };
    let input = |term| match term {
        Term::Image(query, image) => Some(region(run, image)?.image?.query(query).into()),
        Term::Leaf(Op::Input(input), _) => {
            let is_it = |&(_, preset): &(u32, Preset)| matches!(preset, Preset::Input(it) if it == input);
            Some(run.presets[run.code.presets.iter().position(is_it)?].1)
        }
        _ => None,
    };
    AffineRange::of(grid, &input, run.regions.get(number.into()).address, offset, code.access)
}

/// Whether each work-item keeps to bytes of its own.
pub fn are_disjoint(accesses: &[RunAccess<'_>], is_local: bool) -> bool {
    let range = accesses[0].0.range;
    let grid = Grid { global: range.global, local: range.local, groups: range.groups() };
    let ranges = accesses.iter().map(|&it| affine_range(it, it.1.info.offset.as_deref()?, &grid));
    ranges.collect::<Option<_>>().is_some_and(|ranges| AffineRange::are_disjoint(ranges, &grid, is_local))
}

/// Whether each byte of an allocation is only accessed with one lock held. `writers` gives the accesses that may write
/// the allocation with a number.
pub fn are_locked<'r>(
    accesses: &[RunAccess<'r>],
    writers: impl Fn(u64) -> Vec<RunAccess<'r>>,
) -> Option<bool> {
    let identity = |(run, code): RunAccess<'_>| {
        let locks = code.info.lock.as_ref()?.locks;
        let region = region(run, locks.region)
            .filter(|it| it.space == AddressSpace::Global && it.allows(true) && it.allows(false))?;
        Some((region.address, region.size as u64, locks.offset, locks.stride, locks.size))
    };
    let locks @ (address, size, _, stride, _) = identity(accesses[0])?;
    let keys = size.checked_div(stride).map_or(1, |whole| whole + 1);
    let grid = Grid { global: [keys, 1, 1], local: [1; 3], groups: [keys, 1, 1] };
    let is_operation =
        |it: &RunAccess<'_>| matches!(it.1.info.lock, Some(LockUse { is_operation: true, .. }));
    let range = |&it: &RunAccess<'_>| affine_range(it, it.1.info.lock.as_ref()?.offset.as_deref()?, &grid);
    let writers = writers(address / SPACING);
    if accesses.iter().chain(&writers).any(|&it| identity(it) != Some(locks)) {
        return None;
    }
    // Guarded data may lie between the locks, as in an array of structs.
    let lock = range(writers.iter().find(|it| is_operation(it))?)?;
    let is_among = |it: &RunAccess<'_>| accesses.iter().any(|other| std::ptr::eq(it.1, other.1));
    let shares_allocation = writers.iter().any(is_among);
    let are_locks_intact = match shares_allocation {
        true => accesses.iter().all(|it| is_operation(it) || range(it).is_some_and(|it| it.misses(&lock))),
        false => writers.iter().all(is_operation),
    };
    Some(
        are_locks_intact
            && (keys == 1
                || AffineRange::are_disjoint(
                    accesses.iter().map(range).collect::<Option<_>>()?,
                    &grid,
                    false,
                )),
    )
}
