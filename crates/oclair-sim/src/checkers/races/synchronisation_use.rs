//! Finds, before a launch, how its code can synchronise other than by work-group barriers.

use oclair_ir::{AtomicOp, Collective, fence};
use oclair_mir::ssa::{CollectiveOp, Order, Scope};

use crate::interpreter::code::{AccessCode, Action, AtomicCode, MaybeConstant};
use crate::interpreter::run::Run;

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
pub fn least_scope(scope: MaybeConstant) -> Scope {
    scope.constant.map_or(Scope::WorkItem, Scope::decode)
}

/// Whether either of the orders that an operand can name passes a test.
fn may_be(order: MaybeConstant, test: impl Fn(Order) -> bool) -> bool {
    order.constant.is_none_or(|bits| test(Order::decode(bits, false)) || test(Order::decode(bits, true)))
}

fn is_always(order: MaybeConstant, test: impl Fn(Order) -> bool) -> bool {
    order.constant.is_some_and(|bits| test(Order::decode(bits, false)))
}

impl SynchronisationUse {
    /// Whether an access to some memories may acquire, by itself or with a fence.
    pub fn may_acquire(&self, code: &AccessCode, memories: u32) -> bool {
        matches!(&code.action, Action::Atomic(atomic) if code.action.reads()
            && (may_be(atomic.order, Order::acquires)
                || code.info.is_result_used && may_be(atomic.order, Order::is_legacy)
                || self.has_acquire_fences && self.fenced_memories & memories != 0))
    }

    /// `memories` gives the flags of the memories that an access can touch.
    pub fn of(runs: &[Run<'_>], memories: impl Fn(&Run<'_>, &AccessCode) -> u32) -> Self {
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
        for (run, code) in runs.iter().flat_map(|run| run.code.accesses.iter().map(move |code| (run, code))) {
            let Action::Atomic(atomic) = &code.action else { continue };
            let memories = memories(run, code);
            found.add_atomic(atomic, memories);
            // Only a sequential order releases both memories.
            has_sequential |= may_be(atomic.order, Order::is_sequential);
            has_other_stores |=
                atomic.op == AtomicOp::Store && !is_always(atomic.order, Order::is_sequential);
            observed |= if code.info.is_result_used { memories } else { 0 };
            legacy |= if may_be(atomic.order, Order::is_legacy) { memories } else { 0 };
        }
        found.has_weak_stores |= has_sequential && has_other_stores;
        found.has_legacy_atomics = legacy != 0 && observed != 0;
        for fence in runs.iter().flat_map(|run| &run.code.fences) {
            if may_be(fence.order, |order| order.acquires() || order.releases()) {
                found.released_memories |= fence.flags.constant.unwrap_or(u32::MAX);
            }
            if may_be(fence.order, Order::acquires) {
                found.has_acquire_fences = true;
                found.fenced_memories |= fence.flags.constant.unwrap_or(u32::MAX);
            }
            found.add_scope(least_scope(fence.scope));
        }
        for collective in runs.iter().flat_map(|run| &run.code.collectives) {
            let CollectiveOp::Barrier(group) = collective.op else { continue };
            let memories = collective.flags.unwrap_or(u32::MAX) % (1 << CollectiveOp::SCOPE_SHIFT);
            let own = if group == Collective::SubGroup { Scope::SubGroup } else { Scope::WorkGroup };
            // A barrier is also a fence, which matters only to work-items that do not pass it.
            if memories != 0 && collective.flags.is_none_or(|flags| barrier_scope(flags) > own) {
                found.released_memories |= memories;
                found.has_acquire_fences = true;
                found.add_scope(collective.flags.map_or(Scope::WorkItem, barrier_scope));
            }
            if collective.flags.is_none_or(|flags| barrier_scope(flags) > Scope::WorkItem) {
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

    fn add_atomic(&mut self, atomic: &AtomicCode, memories: u32) {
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
pub fn barrier_scope(operand: u32) -> Scope {
    Scope::decode(operand >> CollectiveOp::SCOPE_SHIFT)
}
