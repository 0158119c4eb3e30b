//! The sizes of a launch: checked, and chosen where the client leaves them open.

use oclair_api::{Result, WorkSizes, ensure};
use oclair_device::Limits;
use oclair_ir as ir;
use oclair_sim::NdRange;

use crate::platform::refusal;

/// The range to run, or `None` if it has no work-items.
pub(super) fn resolve(sizes: &WorkSizes, kernel: &ir::Kernel, limits: &Limits) -> Result<Option<NdRange>> {
    let dimensions = sizes.dimensions;
    ensure!((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION, "`work_dim` is {dimensions}");
    let global = sizes.global.map_or([0; 3], |global| padded(global, 1));
    let offset = sizes.offset.map_or([0; 3], |offset| padded(offset, 0));
    let fits =
        (0..3).all(|axis| usize::try_from(u128::from(offset[axis]) + u128::from(global[axis])).is_ok());
    ensure!(fits, CL_INVALID_GLOBAL_OFFSET, "the offset {offset:?} and the global size {global:?} overflow");
    if global.contains(&0) {
        return Ok(None);
    }
    ensure!(product(global).is_some(), CL_INVALID_GLOBAL_WORK_SIZE, "the global size {global:?} overflows");
    let given = sizes.local.map(|local| padded(local, 1)).or(kernel.required_local_size);
    let local = given.unwrap_or_else(|| limits.choose_group(global));
    check_local(kernel, global, local, limits)?;
    Ok(Some(NdRange { dimensions, offset, global, local }))
}

fn padded(sizes: &[usize], rest: u64) -> [u64; 3] {
    [0, 1, 2].map(|axis| sizes.get(axis).map_or(rest, |&size| size as u64))
}

fn product(sizes: [u64; 3]) -> Option<u64> {
    sizes.into_iter().try_fold(1, u64::checked_mul)
}

fn check_local(kernel: &ir::Kernel, global: [u64; 3], local: [u64; 3], limits: &Limits) -> Result {
    if let Some(required) = kernel.required_local_size {
        let matches = local == required;
        ensure!(matches, CL_INVALID_WORK_GROUP_SIZE, "the local size is {local:?}, but must be {required:?}");
    }
    limits.check_group(local).map_err(refusal)?;
    ensure!(
        !kernel.uniform_groups || (0..3).all(|axis| global[axis].is_multiple_of(local[axis])),
        CL_INVALID_WORK_GROUP_SIZE,
        "the local size {local:?} does not divide the global size {global:?}"
    );
    Ok(())
}
