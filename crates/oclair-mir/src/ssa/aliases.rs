//! Replacing nodes without use lists.

use super::{Node, NodeId, SideTable};

/// Pending replacements of nodes by equal ones.
#[derive(Default)]
pub struct Aliases(SideTable<Node, Option<NodeId>>);

impl Aliases {
    pub fn insert(&mut self, node: NodeId, same: NodeId) {
        self.0[node] = Some(same);
    }

    pub fn resolve(&self, mut node: NodeId) -> NodeId {
        while let Some(same) = self.0[node] {
            node = same;
        }
        node
    }
}
