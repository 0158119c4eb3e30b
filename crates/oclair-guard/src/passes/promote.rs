//! Replaces loads from private variables by the values that were stored, with phis where those meet.
//!
//! A *slot* is a constant place in a variable that is loaded with one type. Stores stay, and go later if nothing reads
//! their variable any more. So a struct or an array can have slots even if it is also used as a whole.

use oclair_ir::{Module, ValueType};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::places::KnownPlaces;
use super::simplify::Replacements;
use crate::body::{
    Access, Action, BlockId, Body, Builder, Cfg, ObjectId, ObjectKind, Op, Value, bytes_of, integer_type,
};

/// More would mostly be the elements of a table, which decide no address.
const MAX_SLOTS_IN_OBJECT: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Slot {
    object: ObjectId,
    offset: u64,
    ty: ValueType,
}

struct Promotion {
    places: KnownPlaces,
    /// For each object, whether all that writes it is known.
    is_tracked: Vec<bool>,
    slots: Vec<Slot>,
    numbers: FxHashMap<Slot, usize>,
    of_object: Vec<Vec<usize>>,
}

/// Returns whether any load was replaced.
pub fn run(module: &Module, body: &mut Body, cfg: &Cfg) -> bool {
    let mut promotion = Promotion::new(module, body, cfg);
    promotion.find_slots(body, cfg);
    if promotion.slots.is_empty() {
        return false;
    }
    let phis = promotion.place_phis(body, cfg);
    promotion.rename(body, cfg, &phis);
    true
}

fn accesses<'a>(body: &'a Body, cfg: &'a Cfg) -> impl Iterator<Item = (Value, &'a Access)> {
    body.values(cfg).filter_map(|value| {
        if let Op::Access(access) = &body[value].op { Some((value, access)) } else { None }
    })
}

impl Promotion {
    fn new(module: &Module, body: &Body, cfg: &Cfg) -> Self {
        let places = KnownPlaces::of(module, body, cfg);
        let mut is_tracked: Vec<_> = body
            .objects
            .values()
            .zip(&places.escapes)
            .map(|(object, escapes)| object.is_variable() && !escapes)
            .collect();
        for (value, access) in accesses(body, cfg) {
            let (pointer, (_, writes)) = (body[value].operands[0], access.action.use_of(0));
            if let Some(object) = places.object(pointer)
                && (access.is_volatile || writes && places.of_access(pointer, access).is_none())
            {
                is_tracked[object.index()] = false;
            }
        }
        let of_object = vec![Vec::new(); body.objects.len()];
        Self { places, is_tracked, slots: Vec::new(), numbers: FxHashMap::default(), of_object }
    }

    fn find_slots(&mut self, body: &Body, cfg: &Cfg) {
        let mut copies_into = FxHashMap::<_, Vec<_>>::default();
        for (value, access) in accesses(body, cfg) {
            let Some((object, offset)) = self.places.of_access(body[value].operands[0], access) else {
                continue;
            };
            let ty = body[value].ty;
            let is_whole =
                body.objects[object].size.is_some_and(|size| size <= access.bytes.next_power_of_two());
            match access.action {
                Action::Load if is_whole || ty == ValueType::Pointer || integer_type(ty).is_some() => {
                    self.add_slot(Slot { object, offset, ty });
                }
                Action::Copy => copies_into.entry(object).or_default().push(value),
                _ => {}
            }
        }
        let mut next = 0;
        while let Some(&slot) = self.slots.get(next) {
            for &copy in copies_into.get(&slot.object).into_iter().flatten() {
                self.copied_from(body, copy, slot).into_iter().for_each(|source| self.add_slot(source));
            }
            next += 1;
        }
    }

    fn add_slot(&mut self, slot: Slot) {
        let siblings = &mut self.of_object[slot.object.index()];
        if self.is_tracked[slot.object.index()] && siblings.len() < MAX_SLOTS_IN_OBJECT {
            self.numbers.entry(slot).or_insert_with(|| {
                siblings.push(self.slots.len());
                self.slots.push(slot);
                self.slots.len() - 1
            });
        }
    }

    /// Where a slot lies in the bytes that an access writes, if all of it does.
    fn offset_in_write(&self, body: &Body, write: Value, slot: Slot) -> Option<u64> {
        let Op::Access(access) = &body[write].op else { return None };
        let (_, start) = self.places.of_access(body[write].operands[0], access)?;
        slot.offset.checked_sub(start).filter(|offset| offset + bytes_of(slot.ty) <= access.bytes)
    }

    fn copied_from(&self, body: &Body, copy: Value, slot: Slot) -> Option<Slot> {
        let Op::Access(access) = &body[copy].op else { return None };
        let (object, start) = self.places.of_access(body[copy].operands[1], access)?;
        Some(Slot { object, offset: start + self.offset_in_write(body, copy, slot)?, ..slot })
    }

    fn written_slots(&self, body: &Body, value: Value) -> SmallVec<[usize; 2]> {
        let written = || {
            let Op::Access(access) = &body[value].op else { return None };
            let (object, start) = self
                .places
                .of_access(body[value].operands[0], access)
                .filter(|_| access.action.use_of(0).1)?;
            let overlaps =
                |slot: Slot| slot.offset < start + access.bytes && start < slot.offset + bytes_of(slot.ty);
            Some(
                self.of_object[object.index()]
                    .iter()
                    .copied()
                    .filter(|&it| overlaps(self.slots[it]))
                    .collect(),
            )
        };
        written().unwrap_or_default()
    }

    fn loaded_slot(&self, body: &Body, value: Value) -> Option<usize> {
        let Op::Access(access @ Access { action: Action::Load, .. }) = &body[value].op else { return None };
        let (object, offset) = self.places.of_access(body[value].operands[0], access)?;
        self.numbers.get(&Slot { object, offset, ty: body[value].ty }).copied()
    }

    /// Gives each block's new phis, with their slots.
    fn place_phis(&self, body: &mut Body, cfg: &Cfg) -> Vec<Vec<(usize, Value)>> {
        let mut writing = vec![Vec::<BlockId>::new(); self.slots.len()];
        // A slot that is only read after a write in the same block needs no phi.
        let mut is_live_in = vec![false; self.slots.len()];
        for &block in &cfg.order {
            for &value in &body.blocks[block].instructions {
                let written = self.written_slots(body, value);
                let is_copy = matches!(body[value].op, Op::Access(Access { action: Action::Copy, .. }));
                let sources = written.iter().filter(|_| is_copy).filter_map(|&slot| {
                    self.numbers.get(&self.copied_from(body, value, self.slots[slot])?).copied()
                });
                for slot in sources.chain(self.loaded_slot(body, value)) {
                    is_live_in[slot] |= writing[slot].last() != Some(&block);
                }
                written.iter().for_each(|&slot| writing[slot].push(block));
            }
        }
        let (frontiers, mut phis) = (cfg.frontiers(), vec![Vec::<(usize, Value)>::new(); body.blocks.len()]);
        for (slot, mut pending) in writing.into_iter().enumerate().filter(|&(slot, _)| is_live_in[slot]) {
            let ty = self.slots[slot].ty;
            while let Some(block) = pending.pop() {
                for &block in &frontiers[block.index()] {
                    if phis[block.index()].last().is_none_or(|&(last, _)| last != slot) {
                        let operands =
                            SmallVec::from_elem(body.zero(ty), cfg.predecessors[block.index()].len());
                        let origin = body.blocks[block].origin;
                        let phi = crate::body::Instruction { op: Op::Phi, operands, ty, origin };
                        phis[block.index()].push((slot, body.instructions.push(phi)));
                        pending.push(block);
                    }
                }
            }
        }
        phis
    }

    /// Walks the dominator tree with the value that each slot has. A slot starts as zero.
    fn rename(&self, body: &mut Body, cfg: &Cfg, phis: &[Vec<(usize, Value)>]) {
        let mut current: Vec<_> = self.slots.iter().map(|slot| body.zero(slot.ty)).collect();
        let (mut undo, mut replacements) = (Vec::new(), Replacements::default());
        let mut pending = vec![(Cfg::ENTRY, 0)];
        while let Some((block, mark)) = pending.pop() {
            undo.drain(mark..).rev().for_each(|(slot, old)| current[slot] = old);
            let new_phis = phis[block.index()].iter().map(|&(slot, phi)| {
                undo.push((slot, std::mem::replace(&mut current[slot], phi)));
                phi
            });
            for value in std::mem::replace(&mut body.blocks[block].instructions, new_phis.collect()) {
                if let Some(slot) = self.loaded_slot(body, value) {
                    replacements.add(value, current[slot]);
                    continue;
                }
                body.blocks[block].instructions.push(value);
                let mut builder = Builder { origin: body[value].origin, body, block };
                let written = self.written_slots(builder.body, value).into_iter();
                let written: Vec<_> =
                    written.map(|it| (it, self.after(&mut builder, value, it, &current))).collect();
                undo.extend(
                    written.into_iter().map(|(slot, new)| (slot, std::mem::replace(&mut current[slot], new))),
                );
            }
            for next in body.blocks[block].successors.clone() {
                let position =
                    cfg.predecessors[next.index()].iter().take_while(|&&from| from != block).count();
                for &(slot, phi) in &phis[next.index()] {
                    body.instructions[phi].operands[position] = current[slot];
                }
            }
            pending.extend(cfg.children[block.index()].iter().map(|&child| (child, undo.len())));
        }
        replacements.apply(body, cfg);
    }

    /// What a slot holds after an access has written to it.
    fn after(&self, builder: &mut Builder<'_>, write: Value, slot: usize, current: &[Value]) -> Value {
        let (mut slot, body) = (self.slots[slot], &mut *builder.body);
        if let (Op::Access(access), Some(offset)) = (&body[write].op, self.offset_in_write(body, write, slot))
        {
            match access.action {
                Action::Zero => return body.zero(slot.ty),
                Action::Store if offset == 0 && body[body[write].operands[1]].ty == slot.ty => {
                    return body[write].operands[1];
                }
                Action::Copy if let Some(source) = self.copied_from(body, write, slot) => {
                    if let Some(&number) = self.numbers.get(&source) {
                        return current[number];
                    }
                    // The host knows what a struct argument holds.
                    if let ObjectKind::Parameter(_) = body.objects[source.object].kind {
                        slot = source;
                    }
                }
                _ => {}
            }
        }
        let (start, offset) =
            (body.leaf(Op::Object(slot.object), ValueType::Pointer), builder.long(slot.offset.into()));
        let (pointer, bytes) = (builder.index(start, offset, 1), bytes_of(slot.ty));
        let align = 1 << (slot.offset | bytes).trailing_zeros();
        builder.access(
            Action::Reload,
            bytes,
            align.min(builder.body.objects[slot.object].align as u32),
            &[pointer],
            slot.ty,
        )
    }
}
