//! The arenas that hold a kernel's nodes, blocks, variables, regions and sites.

use oclair_ir::{self as ir, AddressSpace, Arena, Id, Scalar, Span};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::{Block, BlockId, Cfg, NodeId, Object, Op, Operands, Region, RegionId, SiteId, ValueKind};

/// One kernel, with every call inlined.
#[derive(Clone, Debug)]
pub struct Mir {
    pub nodes: Arena<Node>,
    pub blocks: Arena<Block>,
    pub variables: Arena<Variable>,
    pub regions: Arena<Region>,
    pub sites: Arena<Site>,
    /// The type and width of each argument of each `printf`.
    pub printfs: Vec<Vec<(Scalar, u8)>>,
    /// The operations without operands, which live in the prologue.
    leaves: FxHashMap<(Op, ValueKind), NodeId>,
}

/// An instruction, and the value that it defines.
#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    pub kind: ValueKind,
    pub operands: Operands,
    pub block: BlockId,
}

/// A mutable variable, which SSA construction replaces by values and block parameters.
#[derive(Clone, Copy, Debug)]
pub struct Variable {
    /// What it holds before it is set.
    pub initial: NodeId,
}

/// A place in the source, and the inlined calls that lead to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    pub span: Span,
    pub function: ir::FunctionId,
    pub caller: Option<SiteId>,
}

impl Mir {
    pub const PROLOGUE: BlockId = Id::new(0);
    pub const NULL: RegionId = Id::new(0);
    pub const INVALID: RegionId = Id::new(1);

    pub fn new() -> Self {
        let mut mir = Mir {
            nodes: Arena::default(),
            blocks: Arena::default(),
            variables: Arena::default(),
            regions: Arena::default(),
            sites: Arena::default(),
            printfs: Vec::new(),
            leaves: FxHashMap::default(),
        };
        mir.add_block();
        for object in [Object::Null, Object::Invalid] {
            mir.regions.push(Region::new(object, AddressSpace::Global));
        }
        mir
    }

    pub fn add_block(&mut self) -> BlockId {
        self.blocks.push(Block::default())
    }

    /// Adds a node at the end of a block.
    pub fn append(&mut self, block: BlockId, op: Op, kind: ValueKind, operands: &[NodeId]) -> NodeId {
        let node = self.nodes.push(Node { op, kind, operands: operands.into(), block });
        self.blocks[block].nodes.push(node);
        node
    }

    pub fn add_parameter(&mut self, block: BlockId, kind: ValueKind) -> NodeId {
        let node = self.nodes.push(Node { op: Op::Parameter, kind, operands: smallvec![], block });
        self.blocks[block].parameters.push(node);
        node
    }

    /// The one node of an operation that [`Op::is_leaf`].
    pub fn leaf(&mut self, op: Op, kind: ValueKind) -> NodeId {
        if let Some(&node) = self.leaves.get(&(op, kind)) {
            return node;
        }
        let node = self.append(Self::PROLOGUE, op, kind, &[]);
        self.leaves.insert((op, kind), node);
        node
    }

    /// The table that [`Self::leaf`] looks in.
    pub fn leaves(&self) -> &FxHashMap<(Op, ValueKind), NodeId> {
        &self.leaves
    }

    pub fn renumber_leaves(&mut self, renumber: impl Fn(NodeId) -> NodeId) {
        self.leaves.values_mut().for_each(|leaf| *leaf = renumber(*leaf));
    }

    /// Forgets the leaves that have been taken out of the prologue.
    pub fn retain_leaves(&mut self, is_kept: impl Fn(NodeId) -> bool) {
        self.leaves.retain(|_, node| is_kept(*node));
    }

    pub fn constant(&mut self, kind: ValueKind, bits: u64) -> NodeId {
        self.leaf(Op::Constant(bits & kind.ones()), kind)
    }

    /// What each predecessor of a block passes for the parameter at a position.
    pub fn passed_to(
        &self,
        cfg: &Cfg,
        block: BlockId,
        position: usize,
    ) -> impl Iterator<Item = NodeId> + Clone {
        cfg.predecessors(block).iter().map(move |&from| self.blocks[from].terminator.operands()[position])
    }

    /// The arguments that a block's predecessors pass for one of its parameters.
    pub fn incoming_values<'a>(
        &'a self,
        cfg: &'a Cfg,
        parameter: NodeId,
    ) -> impl Iterator<Item = NodeId> + 'a {
        let block = self[parameter].block;
        let position = self.blocks[block].parameters.iter().position(|&it| it == parameter);
        cfg.predecessors(block)
            .iter()
            .filter_map(move |&from| self.blocks[from].terminator.operands().get(position?).copied())
    }

    /// Every node that is not a parameter, in the order of `cfg`.
    pub fn nodes_in<'a>(&'a self, cfg: &'a Cfg) -> impl Iterator<Item = NodeId> + 'a {
        cfg.order.iter().flat_map(|&block| self.blocks[block].nodes.iter().copied())
    }

    /// Replaces every operand in a block by what `replace` gives for it.
    pub fn replace_operands(&mut self, block: BlockId, mut replace: impl FnMut(NodeId) -> NodeId) {
        let block = &mut self.blocks[block];
        for &node in &block.nodes {
            self.nodes[node].operands.iter_mut().for_each(|operand| *operand = replace(*operand));
        }
        block.terminator.operands_mut().iter_mut().for_each(|operand| *operand = replace(*operand));
    }
}

impl Default for Mir {
    fn default() -> Self {
        Self::new()
    }
}

impl std::ops::Index<NodeId> for Mir {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node]
    }
}
