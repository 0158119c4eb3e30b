//! Memory scopes and orders, decoded from a kernel's operands.

use oclair_ir::{memory_order, memory_scope};

use super::FAILURE_ORDER_SHIFT;

/// A set of work-items around one. It also measures the distance between two: the narrowest scope that has both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    WorkItem,
    SubGroup,
    WorkGroup,
    Device,
}

impl Scope {
    pub const ALL: [Scope; 4] = [Scope::WorkItem, Scope::SubGroup, Scope::WorkGroup, Scope::Device];

    /// From a [`memory_scope`]. A launch has one device, so all devices are no wider than that.
    #[inline]
    pub fn decode(bits: u32) -> Scope {
        match bits {
            memory_scope::WORK_ITEM => Scope::WorkItem,
            memory_scope::SUB_GROUP => Scope::SubGroup,
            memory_scope::WORK_GROUP => Scope::WorkGroup,
            _ => Scope::Device,
        }
    }

    /// The work-items that can see an address space.
    #[inline]
    pub fn of_memory(is_local: bool) -> Scope {
        if is_local { Scope::WorkGroup } else { Scope::Device }
    }
}

/// A [`memory_order`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Order(u32);

impl Order {
    /// From an order operand. For a compare-and-swap that holds two orders.
    #[inline]
    pub fn decode(bits: u32, has_failed: bool) -> Order {
        Order(if has_failed { bits >> FAILURE_ORDER_SHIFT } else { bits % (1 << FAILURE_ORDER_SHIFT) })
    }

    #[inline]
    pub fn acquires(self) -> bool {
        matches!(self.0, memory_order::ACQUIRE | memory_order::ACQ_REL | memory_order::SEQ_CST)
    }

    #[inline]
    pub fn releases(self) -> bool {
        matches!(self.0, memory_order::RELEASE | memory_order::ACQ_REL | memory_order::SEQ_CST)
    }

    #[inline]
    pub fn is_sequential(self) -> bool {
        self.0 == memory_order::SEQ_CST
    }

    #[inline]
    pub fn is_legacy(self) -> bool {
        self.0 == memory_order::LEGACY
    }
}
