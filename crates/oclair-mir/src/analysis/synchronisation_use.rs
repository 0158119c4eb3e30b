//! Finds, before a launch, how its code can synchronise other than by work-group barriers.

use oclair_ir::{AtomicOp, Collective, fence};

use crate::ssa::{CollectiveOp, Order, Scope};

/// An atomic of a launch. Its order and its scope are `None` unless they are constants.
#[derive(Clone, Copy, Debug)]
pub struct AtomicUse {
    pub op: AtomicOp,
    pub order: Option<u32>,
    pub scope: Option<u32>,
    /// The [`fence`] flags of the memories that it can touch.
    pub memories: u32,
    pub is_result_used: bool,
}

/// Each field errs on the side of "may", where an order, a scope or a flag is not a constant.
#[derive(Clone, Copy, Debug)]
pub struct SynchronisationUse {
    /// The [`fence`] flags of the memories in which a release can synchronise with an acquire.
    pub released_memories: u32,
    /// The flags of the memories that a sub-group barrier can order.
    pub sub_group_memories: u32,
    /// The narrowest scope, wider than a work-item, of any atomic or fence.
    pub narrowest_scope: Scope,
    /// Whether there is an atomic of OpenCL C 1.2, and the result of any atomic is used.
    pub has_legacy_atomics: bool,
    pub has_acquire_fences: bool,
    /// The flags of the memories whose atomics a later fence or barrier can make acquire.
    pub fenced_memories: u32,
    /// Whether an atomic store may release less than an earlier operation of its work-item has.
    pub has_weak_stores: bool,
    pub has_global_atomics: bool,
}

/// The narrowest scope that an operand can name.
pub fn least_scope(scope: Option<u32>) -> Scope {
    scope.map_or(Scope::WorkItem, Scope::decode)
}

/// Whether either of the orders that an operand can name passes a test.
fn may_be(order: Option<u32>, test: impl Fn(Order) -> bool) -> bool {
    order.is_none_or(|bits| test(Order::decode(bits, false)) || test(Order::decode(bits, true)))
}

fn is_always(order: Option<u32>, test: impl Fn(Order) -> bool) -> bool {
    order.is_some_and(|bits| test(Order::decode(bits, false)))
}

impl SynchronisationUse {
    /// Whether an atomic may acquire, by itself or with a fence.
    pub fn may_acquire(&self, atomic: &AtomicUse) -> bool {
        atomic.op != AtomicOp::Store
            && (may_be(atomic.order, Order::acquires)
                || atomic.is_result_used && may_be(atomic.order, Order::is_legacy)
                || self.has_acquire_fences && self.fenced_memories & atomic.memories != 0)
    }

    /// Each fence has its flags, order and scope, and each collective its first operand, where those are constants.
    pub fn of(
        atomics: impl Iterator<Item = AtomicUse>,
        fences: impl Iterator<Item = [Option<u32>; 3]>,
        collectives: impl Iterator<Item = (CollectiveOp, Option<u32>)>,
    ) -> Self {
        let mut found = Self {
            released_memories: 0,
            sub_group_memories: 0,
            narrowest_scope: Scope::Device,
            has_legacy_atomics: false,
            has_acquire_fences: false,
            fenced_memories: 0,
            has_weak_stores: false,
            has_global_atomics: false,
        };
        // The memories of the atomics whose results are used, and of those of OpenCL C 1.2.
        let (mut observed, mut legacy) = (0, 0);
        let (mut has_sequential, mut has_other_stores) = (false, false);
        for atomic @ AtomicUse { memories, .. } in atomics {
            found.add_atomic(&atomic);
            // Only a sequential order releases both memories.
            has_sequential |= may_be(atomic.order, Order::is_sequential);
            has_other_stores |=
                atomic.op == AtomicOp::Store && !is_always(atomic.order, Order::is_sequential);
            observed |= if atomic.is_result_used { memories } else { 0 };
            legacy |= if may_be(atomic.order, Order::is_legacy) { memories } else { 0 };
        }
        found.has_weak_stores |= has_sequential && has_other_stores;
        found.has_legacy_atomics = legacy != 0 && observed != 0;
        for [flags, order, scope] in fences {
            if may_be(order, |order| order.acquires() || order.releases()) {
                found.released_memories |= flags.unwrap_or(u32::MAX);
            }
            if may_be(order, Order::acquires) {
                found.has_acquire_fences = true;
                found.fenced_memories |= flags.unwrap_or(u32::MAX);
            }
            found.add_scope(least_scope(scope));
        }
        for (op, flags) in collectives {
            let CollectiveOp::Barrier(group) = op else { continue };
            let memories = flags.unwrap_or(u32::MAX) % (1 << CollectiveOp::SCOPE_SHIFT);
            let own = if group == Collective::SubGroup { Scope::SubGroup } else { Scope::WorkGroup };
            // A barrier is also a fence, which matters only to work-items that do not pass it.
            if memories != 0 && flags.is_none_or(|flags| barrier_scope(flags) > own) {
                found.released_memories |= memories;
                found.has_acquire_fences = true;
                found.add_scope(flags.map_or(Scope::WorkItem, barrier_scope));
            }
            if flags.is_none_or(|flags| barrier_scope(flags) > Scope::WorkItem) {
                found.fenced_memories |= memories;
            }
            found.released_memories |= memories & observed & legacy & fence::GLOBAL;
            if group == Collective::SubGroup {
                found.sub_group_memories |= memories;
                found.released_memories |= if found.has_legacy_atomics { memories } else { 0 };
            }
        }
        // A kernel that looks at no atomic's result cannot know of any synchronisation, so none may excuse a race.
        found.released_memories &=
            if observed != 0 { fence::GLOBAL | fence::LOCAL | fence::IMAGE } else { 0 };
        found
    }

    fn add_atomic(&mut self, atomic: &AtomicUse) {
        let memories = atomic.memories;
        if may_be(atomic.order, Order::is_sequential) {
            self.released_memories |= fence::GLOBAL | fence::LOCAL;
        } else if may_be(atomic.order, Order::releases) {
            self.released_memories |= memories;
        }
        let is_full_release =
            is_always(atomic.order, Order::releases) && least_scope(atomic.scope) == Scope::Device;
        self.has_weak_stores |= atomic.op == AtomicOp::Store && !is_full_release;
        self.has_global_atomics |= memories & fence::GLOBAL != 0;
        self.add_scope(least_scope(atomic.scope));
    }

    fn add_scope(&mut self, scope: Scope) {
        self.narrowest_scope = self.narrowest_scope.min(scope.max(Scope::SubGroup));
    }
}

/// The scope in a barrier's first operand. It is a work-item's if the call names none.
#[inline]
pub fn barrier_scope(operand: u32) -> Scope {
    Scope::decode(operand >> CollectiveOp::SCOPE_SHIFT)
}
