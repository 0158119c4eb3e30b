//! Which of the source's hints to unroll a loop are passed on.
//!
//! A check ends a block, and the time that a vendor's compiler takes grows faster than the number of blocks. NVIDIA's
//! takes minutes for a dozen kernels that each unroll hundreds of checks.

use oclair_ir::Unroll;
use rustc_hash::FxHashMap;

use super::KernelCode;
use crate::body::BlockId;
use crate::proof::{Check, Proved};

/// The most checked accesses that a hint may put in a loop's body.
const MAX_UNROLLED_CHECKS: u64 = 128;

/// The hints for an entry point that leaves out the checks that are proved at least so far.
pub fn hints(code: &KernelCode<'_>, trusted: Proved) -> FxHashMap<BlockId, Unroll> {
    let KernelCode { body, cfg, proofs, .. } = *code;
    let is_checked = |value, place| {
        [Check::Bounds(place), Check::Inner(place)].iter().any(|&it| proofs.get(value, it) < trusted)
    };
    let checks_in =
        |value| (0..body.places(value).len()).filter(|&place| is_checked(value, place)).count() as u64;
    let mut checks: Vec<u64> =
        body.blocks.values().map(|block| block.instructions.iter().copied().map(checks_in).sum()).collect();

    let mut hints = FxHashMap::default();
    // Inner loops come first.
    for &header in cfg.order.iter().rev().filter(|&&block| cfg.is_loop_header(block)) {
        let Some(hint) = body.blocks[header].unroll else { continue };
        let copies = match hint {
            Unroll::By(count) => count.into(),
            Unroll::Fully => proofs.trip_counts.get(&header).copied().unwrap_or(1),
        };
        let blocks = cfg.natural_loop(header);
        let total: u64 = blocks.iter().map(|block| checks[block.index()]).sum();
        if copies == 1 || total.saturating_mul(copies) <= MAX_UNROLLED_CHECKS {
            blocks.iter().for_each(|block| checks[block.index()] *= copies);
            hints.insert(header, hint);
        }
    }
    hints
}
