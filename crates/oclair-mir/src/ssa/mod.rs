//! A kernel as one MIR of scalar operations: calls are inlined, and vectors and pointers taken apart.
//!
//! Values that meet are parameters of blocks. Only jumps pass them, since the target of a branch has no
//! other predecessor. The first block is the prologue: it runs once, and serves every work-group after it.

mod arithmetic;
mod builder;
mod cfg;
mod evaluate;
mod op;
mod print;
mod side_table;
mod trace_point;

use oclair_ir::{self as ir, AddressSpace, Arena, Id, Scalar, Span};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub use arithmetic::{ScalarBuilder, TypedValue};
pub use builder::Builder;
pub use cfg::{Cfg, Loop, LoopId, reverse_postorder};
pub use evaluate::Evaluator;
pub use op::*;
pub use side_table::SideTable;
pub use trace_point::{TracePoint, TracedBlock};

use crate::scalar::ScalarFunction;
pub use crate::scalar::{Primitive, ValueKind};

pub type NodeId = Id<Node>;
pub type BlockId = Id<Block>;
pub type VariableId = Id<Variable>;
pub type RegionId = Id<Region>;
pub type SiteId = Id<Site>;
pub type Operands = SmallVec<[NodeId; 4]>;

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

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    pub kind: ValueKind,
    pub operands: Operands,
    pub block: BlockId,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub parameters: Vec<NodeId>,
    pub nodes: Vec<NodeId>,
    pub terminator: Terminator,
    /// Where the exit stands in the source.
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

/// A value that can be set again and again, until the MIR is put in SSA form.
#[derive(Clone, Copy, Debug)]
pub struct Variable {
    /// What it holds before it is set.
    pub initial: NodeId,
}

/// An object that pointers can point into.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub object: Object,
    pub space: AddressSpace,
    /// Its type; for a pointer parameter, that of one element.
    pub ty: Option<ir::TypeId>,
    /// Whether it has a shadow that says which of its bits are uninitialised.
    pub is_shadowed: bool,
}

impl Region {
    pub fn new(object: Object, space: AddressSpace, ty: Option<ir::TypeId>) -> Self {
        Self { object, space, ty, is_shadowed: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    /// What a null pointer points into.
    Null,
    /// What a made-up address points into.
    Invalid,
    Parameter(u32),
    Global(ir::GlobalId),
    Variable(ir::FunctionId, ir::VariableId),
    /// Only as the origin of an uninitialised value: a function that ended without one, or a component that a vector
    /// does not have.
    Expression(Span),
    /// Local memory that a built-in function needs, of so many bytes.
    Scratch(u64),
    /// The buffer at this address, which only a pointer that comes out of memory leads to.
    Indirect(u64),
}

/// A place in the source, and the inlined calls that lead to it.
#[derive(Clone, Copy, Debug)]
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
            mir.regions.push(Region::new(object, AddressSpace::Global, None));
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

    /// Forgets the leaves that have been taken out of the prologue.
    pub fn retain_leaves(&mut self, is_kept: impl Fn(NodeId) -> bool) {
        self.leaves.retain(|_, node| is_kept(*node));
    }

    /// Renumbers the nodes of MIR in SSA form, if a third or more are no longer in use. Passes over a
    /// large one are bound by the cache.
    pub fn compact(&mut self, cfg: &Cfg) {
        let blocks = cfg.order.iter().map(|&block| &self.blocks[block]);
        let used = blocks.flat_map(|block| block.parameters.iter().chain(&block.nodes));
        if 3 * used.clone().count() > 2 * self.nodes.len() {
            return;
        }
        let (mut nodes, mut numbers) = (Arena::default(), SideTable::<Node, Option<NodeId>>::default());
        used.for_each(|&node| numbers[node] = Some(nodes.push(self.nodes[node].clone())));
        (self.nodes, self.variables) = (nodes, Arena::default());
        let renumber = |node| numbers[node].expect("a node that is used is in a block");
        self.leaves.values_mut().for_each(|leaf| *leaf = renumber(*leaf));
        for &block in &cfg.order {
            let Block { parameters, nodes, .. } = &mut self.blocks[block];
            parameters.iter_mut().chain(nodes).for_each(|node| *node = renumber(*node));
            self.replace_operands(block, renumber);
        }
    }

    pub fn constant(&mut self, kind: ValueKind, bits: u64) -> NodeId {
        self.leaf(Op::Constant(bits & kind.ones()), kind)
    }

    pub fn as_constant(&self, node: NodeId) -> Option<u64> {
        if let Op::Constant(bits) = self[node].op { Some(bits) } else { None }
    }

    /// The pure function that a node applies, if it is a primitive or an intrinsic.
    pub fn function_of(&self, node: NodeId) -> Option<ScalarFunction> {
        self.function(self[node].op, &self[node].operands)
    }

    /// The pure function that an operation is when it has these operands.
    pub fn function(&self, op: Op, operands: &[NodeId]) -> Option<ScalarFunction> {
        match op {
            Op::Primitive(it) => Some(ScalarFunction::Primitive(it, self[*operands.last()?].kind)),
            Op::Intrinsic(it) => Some(ScalarFunction::Intrinsic(it, self[*operands.first()?].kind)),
            _ => None,
        }
    }

    /// Whether a node is pure, and cheap enough to run where its result may not be needed.
    pub fn is_cheap(&self, node: NodeId) -> bool {
        use Primitive::*;
        match self[node].op {
            Op::Primitive(SignedDiv | UnsignedDiv | SignedRem | UnsignedRem) | Op::FindRegion => false,
            Op::Intrinsic(_) => self.function_of(node).is_some_and(|it| it.signature().is_branch_free),
            op => op.is_pure(),
        }
    }

    /// The uniform value that `node` repeats, or else `node` itself.
    pub fn unsplat(&self, node: NodeId) -> NodeId {
        if self[node].op == Op::Splat { self[node].operands[0] } else { node }
    }

    /// The operands of `node`, if it is this primitive.
    pub fn as_primitive<const N: usize>(&self, node: NodeId, primitive: Primitive) -> Option<[NodeId; N]> {
        (self[node].op == Op::Primitive(primitive)).then(|| self[node].operands[..].try_into().ok())?
    }

    /// The first operand of `node` and the bits of its second, if it is this primitive with a constant.
    pub fn as_with_constant(&self, node: NodeId, primitive: Primitive) -> Option<(NodeId, u64)> {
        let [a, b] = self.as_primitive(node, primitive)?;
        Some((a, self.as_constant(b)?))
    }

    /// What the jumps to its block pass for a parameter.
    pub fn passed_for<'a>(&'a self, cfg: &'a Cfg, parameter: NodeId) -> impl Iterator<Item = NodeId> + 'a {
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

impl std::ops::Index<NodeId> for Mir {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node]
    }
}

/// Nodes that stand for other nodes.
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
