//! Gives every cycle one header, with one way in and one way back.

use oclair_ir::Scalar;

use crate::ssa::{Block, BlockId, Builder, Cfg, Mir, ScalarBuilder, SideTable, Terminator};

/// Runs before SSA form, while jumps pass no values.
pub fn tidy(mir: &mut Mir) {
    let mut cfg = Cfg::of(mir);
    while let Some(header) = cfg.irreducible {
        *mir = close_side_doors(std::mem::replace(mir, Mir::new()), &cfg, header);
        cfg = Cfg::of(mir);
    }
    for (id, header) in cfg.loops.iter().map(|(id, it)| (id, it.header)) {
        let (back, entering): (Vec<_>, Vec<_>) =
            cfg.predecessors(header).iter().partition(|&&from| cfg.holds(id, from));
        for sources in [back, entering].into_iter().filter(|sources| sources.len() > 1) {
            let site = mir.blocks[sources[0]].site;
            let funnel =
                mir.blocks.push(Block { terminator: Terminator::jump(header), site, ..Block::default() });
            sources
                .into_iter()
                .for_each(|source: BlockId| mir.blocks[source].terminator = Terminator::jump(funnel));
        }
    }
}

/// Puts a new header before the cycle through `header`. Each way in notes where it was going, and the new
/// header sends it there.
fn close_side_doors(mir: Mir, cfg: &Cfg, header: BlockId) -> Mir {
    let mut is_member = SideTable::<Block, bool>::default();
    let mut members = vec![header];
    is_member[header] = true;
    let mut next = 0;
    while let Some(&member) = members.get(next) {
        next += 1;
        for &from in cfg.predecessors(member) {
            if cfg.position(from) > cfg.position(header) && !std::mem::replace(&mut is_member[from], true) {
                members.push(from);
            }
        }
    }

    let mut build = Builder { mir, block: header };
    let zero = build.bits(Scalar::UInt, 0);
    let destination = build.variable(zero.node);
    let dispatcher = build.mir.add_block();
    let mut doors = Vec::new();
    for (&member, number) in members.iter().zip(0..) {
        for &from in cfg.predecessors(member).iter().filter(|&&from| member == header || !is_member[from]) {
            build.block = from;
            let value = build.bits(Scalar::UInt, number);
            build.set(destination, value.node);
            build.mir.blocks[from].terminator = Terminator::jump(dispatcher);
            doors.push((number, member));
        }
    }
    doors.dedup();
    build.block = dispatcher;
    let selector = build.get(destination, Scalar::UInt);
    build.switch(selector, &doors[1..], header, build.mir.blocks[header].site);
    build.mir
}
