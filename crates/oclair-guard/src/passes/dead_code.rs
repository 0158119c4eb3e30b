//! Removes what has no effect and cannot be at fault.

use oclair_ir::{AddressSpace, Module};

use super::places::KnownPlaces;
use crate::body::{Action, Body, Cfg, ObjectId, Op, Value};

/// With the `module`, pointers must not have been split yet, and accesses to private memory can go too.
pub fn run(body: &mut Body, cfg: &Cfg, module: Option<&Module>) {
    let places = module.map(|module| KnownPlaces::of(module, body, cfg));
    let mut pending: Vec<_> = cfg.order.iter().filter_map(|&block| body.blocks[block].selector).collect();
    // These live if their object is read.
    let mut writes = vec![Vec::new(); body.objects.len()];
    for value in body.values(cfg).filter(|&value| !body[value].op.is_pure()) {
        match places.as_ref().and_then(|places| harmless_access(body, places, value)) {
            Some((object, true)) => writes[object.index()].push(value),
            Some((_, false)) => {}
            None => pending.push(value),
        }
    }

    let mut is_live = vec![false; body.instructions.len()];
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut is_live[value.index()], true) {
            continue;
        }
        pending.extend(&body[value].operands);
        if let (Op::Access(access), Some(places)) = (&body[value].op, &places) {
            let read = (0..access.action.place_count()).filter(|&place| access.action.use_of(place).0);
            for object in read.filter_map(|place| places.object(body[value].operands[place])) {
                pending.append(&mut writes[object.index()]);
            }
        }
    }
    for &block in &cfg.order {
        body.blocks[block].instructions.retain(|value| is_live[value.index()]);
    }
}

/// For an access that cannot be at fault and that only known accesses can notice: its object, and whether it writes.
fn harmless_access(body: &Body, places: &KnownPlaces, value: Value) -> Option<(ObjectId, bool)> {
    let (Op::Access(access), operands) = (&body[value].op, &body[value].operands) else { return None };
    let (object, _) = places.of_access(operands[0], access).filter(|_| !access.is_volatile)?;
    match access.action {
        _ if body.objects[object].space != AddressSpace::Private => None,
        Action::Load | Action::Reload => Some((object, false)),
        Action::Atomic(_) => None,
        Action::Copy if places.of_access(operands[1], access).is_none() => None,
        Action::Store | Action::Copy | Action::Zero => {
            (!places.escapes[object.index()]).then_some((object, true))
        }
    }
}
