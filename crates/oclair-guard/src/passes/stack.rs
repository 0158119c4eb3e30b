//! How much stack a work-item needs. A driver for a processor keeps each variable of each work-item there, and each
//! value that outlives a barrier.

use std::collections::BTreeMap;

use oclair_ir::AddressSpace;

use super::barriers::is_collective;
use crate::body::{Body, Cfg, Op, bytes_of};

/// The most alignment that a variable is given for the sake of its accesses.
const ACCESS_ALIGN: u64 = 128;

pub fn private_bytes(body: &Body, cfg: &Cfg) -> u64 {
    let accessed =
        body.values(cfg).flat_map(|value| body.places(value)).flat_map(|it| &body.targets[it.targets]);
    let objects = accessed.map(|&id| body.objects[id]).filter(|object| object.space == AddressSpace::Private);
    // Padding can come both before a variable and after it.
    let with_padding =
        |size: u64, align: u64| size.saturating_add(align.max(size.min(ACCESS_ALIGN)).saturating_mul(2));
    let sizes =
        BTreeMap::from_iter(objects.map(|it| (it.kind, with_padding(it.size.unwrap_or(0), it.align))));
    sizes.into_values().fold(bytes_across_barriers(body, cfg), u64::saturating_add)
}

/// Counts every value that is used in another block, or after a barrier in its own.
fn bytes_across_barriers(body: &Body, cfg: &Cfg) -> u64 {
    if !body.values(cfg).any(|value| is_collective(&body[value].op)) {
        return 0;
    }
    let (mut regions, mut is_kept) = (vec![0; body.instructions.len()], vec![false; body.instructions.len()]);
    let mut region = 0;
    for &block in &cfg.order {
        region += 1;
        for &value in &body.blocks[block].instructions {
            region += usize::from(is_collective(&body[value].op) || body[value].op == Op::Agree);
            regions[value.index()] = region;
            body[value].operands.iter().for_each(|it| is_kept[it.index()] |= regions[it.index()] != region);
        }
        body.blocks[block]
            .selector
            .iter()
            .for_each(|it| is_kept[it.index()] |= regions[it.index()] != region);
    }
    body.values(cfg)
        .filter(|it| is_kept[it.index()])
        .map(|it| bytes_of(body[it].ty).next_power_of_two())
        .sum()
}
