//! Lockset analysis: finds the spin locks of a kernel, and the accesses that are always made with one held.
//!
//! A word is a lock if it is only taken, by an acquire that replaces zero with another constant, and given back by its
//! holder, with a release that stores zero. Its critical sections then happen one after another.

use std::sync::Arc;

use oclair_ir::AtomicOp;
use rustc_hash::FxHashMap;

use super::symbolic::guards_on_entry;
use super::{Relation, SymbolicValue, ValueRanges};
use crate::ssa::{
    AccessKind, Block, BlockId, Cfg, Mir, NodeId, Op, Order, Primitive, RegionId, Scope, SideTable,
    access_operand,
};

/// An array of locks. The one for a *key* lies at `offset + key * stride`, and a single lock has a stride of zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Locks {
    pub region: RegionId,
    pub offset: u64,
    pub stride: u64,
    pub size: u8,
}

/// What an access has to do with a lock.
#[derive(Clone, Debug)]
pub struct LockUse {
    pub locks: Locks,
    /// Whether it tries to take the lock or gives it back. Otherwise it is made with the lock held.
    pub is_operation: bool,
    /// Its offset, as if each key were a work-group of one work-item.
    pub offset: Option<Arc<SymbolicValue>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Lock {
    locks: Locks,
    key: Option<NodeId>,
}

/// The lock that an atomic would operate on, and whether it takes it or else gives it back.
fn operation(mir: &Mir, id: NodeId) -> Option<(Lock, bool)> {
    let (Op::Atomic(access, op, _), operands) = (mir[id].op, &mir[id].operands) else { return None };
    let constants: Option<Vec<_>> =
        operands[access_operand::LEN..].iter().map(|&it| mir.as_constant(it)).collect();
    let (&[ref values @ .., order, scope], Op::Region(region)) =
        (&constants?[..], mir[operands[access_operand::REGION]].op)
    else {
        return None;
    };
    let order = Order::decode(order as u32, false);
    let takes = match (op, values) {
        _ if Scope::decode(scope as u32) != Scope::Device => return None,
        (AtomicOp::Exchange, &[new]) | (AtomicOp::CompareExchange, &[0, new])
            if new != 0 && order.acquires() =>
        {
            true
        }
        (AtomicOp::Exchange | AtomicOp::Store, [0]) if order.releases() => false,
        _ => return None,
    };
    let with_constant = |node, primitive| {
        let [rest, constant] = mir.as_primitive(node, primitive)?;
        Some((rest, mir.as_constant(constant)?))
    };
    let whole = operands[access_operand::OFFSET];
    let (key, offset, stride) = match mir.as_constant(whole) {
        Some(offset) => (None, offset, 0),
        None => {
            let (scaled, offset) = with_constant(whole, Primitive::Add).unwrap_or((whole, 0));
            // With these bounds, a negative key leads outside the region.
            let (key, stride) =
                with_constant(scaled, Primitive::Mul).filter(|it| offset < it.1 && it.1 < 1 << 30)?;
            let extends = matches!(mir[key].op, Op::Primitive(Primitive::SignExtend | Primitive::ZeroExtend));
            (Some(if extends { mir[key].operands[0] } else { key }), offset, stride)
        }
    };
    Some((Lock { locks: Locks { region, offset, stride, size: access.size }, key }, takes))
}

/// The lock that has just been taken, if the only way into a block is that an attempt found it free.
fn taken_on_entry(mir: &Mir, cfg: &Cfg, block: BlockId) -> Option<Lock> {
    let &[from] = cfg.predecessors(block) else { return None };
    let attempt = *mir.blocks[from].nodes.iter().rfind(|&&it| matches!(mir[it].op, Op::Atomic(..)))?;
    let (lock, true) = operation(mir, attempt)? else { return None };
    let found_zero = guards_on_entry(mir, cfg, block).iter().any(|guard| {
        guard.relation == Relation::Equal
            && guard.sides[0] == attempt
            && mir.as_constant(guard.sides[1]) == Some(0)
    });
    found_zero.then_some(lock)
}

pub fn lock_uses(mir: &Mir, cfg: &Cfg, ranges: &ValueRanges<'_>) -> FxHashMap<NodeId, LockUse> {
    // For each block that has been visited, the lock that is surely held at its end.
    let mut at_ends = SideTable::<Block, Option<Option<Lock>>>::default();
    let (mut uses, mut has_changed) = (Vec::new(), true);
    while std::mem::take(&mut has_changed) {
        uses.clear();
        for &block in &cfg.order {
            let entering = cfg.predecessors(block).iter().filter_map(|&from| at_ends[from]);
            let mut held =
                taken_on_entry(mir, cfg, block).or(entering.reduce(|a, b| a.filter(|_| a == b)).flatten());
            for &id in mir.blocks[block].parameters.iter().chain(&mir.blocks[block].nodes) {
                // A key that is computed anew may name another lock.
                held = held.filter(|it| it.key != Some(id));
                match (operation(mir, id), mir[id].op.access().map(|it| it.kind)) {
                    (Some((lock, true)), _) => uses.push((id, lock, true)),
                    (Some((lock, false)), _) if held == Some(lock) => {
                        uses.extend(held.take().map(|it| (id, it, true)))
                    }
                    (_, None | Some(AccessKind::Shadow | AccessKind::GroupCopy)) => {}
                    _ => uses.extend(held.map(|lock| (id, lock, false))),
                }
            }
            has_changed |= at_ends[block].replace(held) != Some(held);
        }
    }
    let describe = |(id, Lock { locks, key }, is_operation): (NodeId, Lock, bool)| {
        let offset = SymbolicValue::by_key(
            mir,
            cfg,
            ranges,
            mir[id].operands[access_operand::OFFSET],
            mir[id].block,
            key,
        );
        (id, LockUse { locks, is_operation, offset: offset.map(Arc::new) })
    };
    uses.into_iter().map(describe).collect()
}
