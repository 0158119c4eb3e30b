//! Basic blocks and their terminators.

use super::{BlockId, NodeId, SiteId};

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub parameters: Vec<NodeId>,
    pub nodes: Vec<NodeId>,
    pub terminator: Terminator,
    /// The terminator's place in the source.
    pub site: Option<SiteId>,
}

#[derive(Clone, Debug, Default)]
pub enum Terminator {
    Jump(BlockId, Vec<NodeId>),
    /// Goes to the first block if the condition holds.
    Branch(NodeId, [BlockId; 2]),
    #[default]
    Return,
}

impl Terminator {
    pub fn jump(target: BlockId) -> Terminator {
        Terminator::Jump(target, Vec::new())
    }

    pub fn successors(&self) -> &[BlockId] {
        match self {
            Terminator::Jump(target, _) => std::slice::from_ref(target),
            Terminator::Branch(_, targets) => targets,
            Terminator::Return => &[],
        }
    }

    pub fn successors_mut(&mut self) -> &mut [BlockId] {
        match self {
            Terminator::Jump(target, _) => std::slice::from_mut(target),
            Terminator::Branch(_, targets) => targets,
            Terminator::Return => &mut [],
        }
    }

    pub fn operands(&self) -> &[NodeId] {
        match self {
            Terminator::Jump(_, arguments) => arguments,
            Terminator::Branch(condition, _) => std::slice::from_ref(condition),
            Terminator::Return => &[],
        }
    }

    pub fn operands_mut(&mut self) -> &mut [NodeId] {
        match self {
            Terminator::Jump(_, arguments) => arguments,
            Terminator::Branch(condition, _) => std::slice::from_mut(condition),
            Terminator::Return => &mut [],
        }
    }
}
