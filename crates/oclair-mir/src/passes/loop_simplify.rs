//! Puts loops in canonical form: every cycle gets a single header, a preheader and a single latch.

use std::borrow::Cow;

use oclair_ir::Scalar;

use crate::ssa::{Block, BlockId, Builder, Cfg, Mir, ScalarBuilder, SideTable, Terminator};

/// Runs before SSA form, while jumps pass no values.
pub fn canonicalise_loops(mir: &mut Mir, cfg: &Cfg) {
    let mut cfg = Cow::Borrowed(cfg);
    while cfg.irreducible.is_some() {
        let mut builder = Builder { mir: std::mem::take(mir), block: Mir::PROLOGUE };
        let mut cycles = SideTable::<Block, Option<BlockId>>::default();
        for &header in &cfg.order {
            if cycles[header].is_none() && cfg.is_irreducible(header) {
                make_reducible(&mut builder, &cfg, header, &mut cycles);
            }
        }
        *mir = builder.mir;
        cfg = Cow::Owned(Cfg::of(mir));
    }
    for (id, header) in cfg.loops.iter().map(|(id, it)| (id, it.header)) {
        let (back, entering): (Vec<_>, Vec<_>) =
            cfg.predecessors(header).iter().partition(|&&from| cfg.contains(id, from));
        for sources in [back, entering].into_iter().filter(|sources| sources.len() > 1) {
            let site = mir.blocks[sources[0]].site;
            let merge =
                mir.blocks.push(Block { terminator: Terminator::jump(header), site, ..Block::default() });
            sources
                .into_iter()
                .for_each(|source: BlockId| mir.blocks[source].terminator = Terminator::jump(merge));
        }
    }
}

/// Puts a new header before the irreducible cycle through `header`. Each entry records its target in a
/// variable, and the new header dispatches on that. `cycles` gets `header` for each block of the cycle.
///
/// The irreducible cycles inside it share the new header. With one each, the loops of a state machine would nest
/// as deeply as it has states.
fn make_reducible(
    builder: &mut Builder,
    cfg: &Cfg,
    header: BlockId,
    cycles: &mut SideTable<Block, Option<BlockId>>,
) {
    let mut members = vec![header];
    cycles[header] = Some(header);
    let mut next = 0;
    while let Some(&member) = members.get(next) {
        next += 1;
        for &from in cfg.predecessors(member) {
            if cfg.position(from) > cfg.position(header) && cycles[from].replace(header).is_none() {
                members.push(from);
            }
        }
    }

    let zero = builder.bits(Scalar::UInt, 0);
    let destination = builder.variable(zero.node);
    let dispatcher = builder.mir.add_block();
    let mut entries = Vec::new();
    for (&member, number) in members.iter().zip(0..) {
        let is_entry = |&&from: &&BlockId| {
            let closes_irreducible_cycle =
                cfg.position(from) >= cfg.position(member) && !cfg.dominates(member, from);
            member == header || cycles[from] != Some(header) || closes_irreducible_cycle
        };
        for &from in cfg.predecessors(member).iter().filter(is_entry) {
            builder.block = from;
            let value = builder.bits(Scalar::UInt, number);
            builder.set(destination, value.node);
            builder.mir.blocks[from].terminator = Terminator::jump(dispatcher);
            entries.push((number, member));
        }
    }
    entries.dedup();
    builder.block = dispatcher;
    let selector = builder.get(destination, Scalar::UInt);
    builder.switch(selector, &entries[1..], header, builder.mir.blocks[header].site);
}
