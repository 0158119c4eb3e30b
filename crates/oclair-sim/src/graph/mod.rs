//! A kernel as one graph of scalar operations: calls are inlined, and vectors and pointers taken apart.
//!
//! Values that meet are parameters of blocks. Only jumps pass them, since the target of a branch has no
//! other predecessor. The first block is the prologue: it runs once, and serves every work-group after it.

mod arithmetic;
mod builder;
mod evaluate;
mod flow;
mod formula;
mod op;
mod primitive;
mod print;
mod targets;

use oclair_ir::{self as ir, AddressSpace, Arena, Id, Scalar, Span};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub use arithmetic::{Emit, Number};
pub use builder::Builder;
pub use evaluate::Evaluator;
pub use flow::{Flow, Loop, LoopId, reverse_postorder};
pub use formula::{Formula, Guard, Relation, Term};
pub use op::*;
pub use primitive::Primitive;
pub use targets::TargetFinder;

pub type NodeId = Id<Node>;
pub type BlockId = Id<Block>;
pub type VariableId = Id<Variable>;
pub type RegionId = Id<Region>;
pub type SiteId = Id<Site>;
pub type Operands = SmallVec<[NodeId; 4]>;

#[derive(Clone, Debug)]
pub struct Graph {
    pub nodes: Arena<Node>,
    pub blocks: Arena<Block>,
    pub variables: Arena<Variable>,
    pub regions: Arena<Region>,
    pub sites: Arena<Site>,
    /// The type and width of each argument of each `printf`.
    pub printfs: Vec<Vec<(Scalar, u8)>>,
    /// The operations without operands, which live in the prologue.
    leaves: FxHashMap<(Op, Kind), NodeId>,
}

/// The class of register that a value needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// No value.
    Void,
    Bool,
    /// A number of up to 32 bits, extended with zeros.
    Bits32,
    Bits64,
}

impl Kind {
    /// The value with every bit set.
    pub fn ones(self) -> u64 {
        match self {
            Kind::Void => 0,
            Kind::Bool => 1,
            Kind::Bits32 => u32::MAX.into(),
            Kind::Bits64 => u64::MAX,
        }
    }

    /// The kind of a number of so many bytes.
    pub fn of_size(bytes: u8) -> Kind {
        if bytes > 4 { Kind::Bits64 } else { Kind::Bits32 }
    }
}

impl From<Scalar> for Kind {
    fn from(scalar: Scalar) -> Self {
        if scalar == Scalar::Bool { Kind::Bool } else { Kind::of_size(scalar.bytes()) }
    }
}

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    pub kind: Kind,
    pub operands: Operands,
    pub block: BlockId,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub parameters: Vec<NodeId>,
    pub nodes: Vec<NodeId>,
    pub exit: Exit,
    /// Where the exit stands in the source.
    pub site: Option<SiteId>,
}

#[derive(Clone, Debug, Default)]
pub enum Exit {
    Jump(BlockId, Vec<NodeId>),
    /// Goes to the first block if the condition holds.
    Branch(NodeId, [BlockId; 2]),
    #[default]
    Return,
}

impl Exit {
    pub fn jump(target: BlockId) -> Exit {
        Exit::Jump(target, Vec::new())
    }

    pub fn successors(&self) -> &[BlockId] {
        match self {
            Exit::Jump(target, _) => std::slice::from_ref(target),
            Exit::Branch(_, targets) => targets,
            Exit::Return => &[],
        }
    }

    pub fn successors_mut(&mut self) -> &mut [BlockId] {
        match self {
            Exit::Jump(target, _) => std::slice::from_mut(target),
            Exit::Branch(_, targets) => targets,
            Exit::Return => &mut [],
        }
    }

    pub fn operands(&self) -> &[NodeId] {
        match self {
            Exit::Jump(_, arguments) => arguments,
            Exit::Branch(condition, _) => std::slice::from_ref(condition),
            Exit::Return => &[],
        }
    }

    pub fn operands_mut(&mut self) -> &mut [NodeId] {
        match self {
            Exit::Jump(_, arguments) => arguments,
            Exit::Branch(condition, _) => std::slice::from_mut(condition),
            Exit::Return => &mut [],
        }
    }
}

/// A value that can be set again and again, until the graph is put in SSA form.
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
    /// Whether it has a shadow that says which of its bits are unset.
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
    Nowhere,
    Parameter(u32),
    Global(ir::GlobalId),
    Variable(ir::FunctionId, ir::VariableId),
    /// Only as the origin of an unset value: a function that ended without one, or a component that a vector
    /// does not have.
    Expression(Span),
    /// Local memory that a built-in function needs, of so many bytes.
    Scratch(u64),
    /// The buffer at this address, which only a pointer that comes out of memory leads to.
    Unpassed(u64),
}

/// A place in the source, and the inlined calls that lead to it.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub span: Span,
    pub function: ir::FunctionId,
    pub caller: Option<SiteId>,
}

impl Graph {
    pub const PROLOGUE: BlockId = Id::new(0);
    pub const NULL: RegionId = Id::new(0);
    pub const NOWHERE: RegionId = Id::new(1);

    pub fn new() -> Self {
        let mut graph = Graph {
            nodes: Arena::default(),
            blocks: Arena::default(),
            variables: Arena::default(),
            regions: Arena::default(),
            sites: Arena::default(),
            printfs: Vec::new(),
            leaves: FxHashMap::default(),
        };
        graph.add_block();
        for object in [Object::Null, Object::Nowhere] {
            graph.regions.push(Region::new(object, AddressSpace::Global, None));
        }
        graph
    }

    pub fn add_block(&mut self) -> BlockId {
        self.blocks.push(Block::default())
    }

    /// Adds a node at the end of a block.
    pub fn append(&mut self, block: BlockId, op: Op, kind: Kind, operands: &[NodeId]) -> NodeId {
        let node = self.nodes.push(Node { op, kind, operands: operands.into(), block });
        self.blocks[block].nodes.push(node);
        node
    }

    pub fn add_parameter(&mut self, block: BlockId, kind: Kind) -> NodeId {
        let node = self.nodes.push(Node { op: Op::Parameter, kind, operands: smallvec![], block });
        self.blocks[block].parameters.push(node);
        node
    }

    /// The one node of an operation that [`Op::is_leaf`].
    pub fn leaf(&mut self, op: Op, kind: Kind) -> NodeId {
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

    /// Renumbers the nodes of a graph in SSA form, if a third or more are no longer in use. Passes over a
    /// large one are bound by the cache.
    pub fn compact(&mut self, flow: &Flow) {
        let blocks = flow.order.iter().map(|&block| &self.blocks[block]);
        let used = blocks.flat_map(|block| block.parameters.iter().chain(&block.nodes));
        if 3 * used.clone().count() > 2 * self.nodes.len() {
            return;
        }
        let (mut nodes, mut numbers) = (Arena::default(), Table::<Node, Option<NodeId>>::default());
        used.for_each(|&node| numbers[node] = Some(nodes.push(self.nodes[node].clone())));
        (self.nodes, self.variables) = (nodes, Arena::default());
        let renumber = |node| numbers[node].expect("a node that is used is in a block");
        self.leaves.values_mut().for_each(|leaf| *leaf = renumber(*leaf));
        for &block in &flow.order {
            let Block { parameters, nodes, .. } = &mut self.blocks[block];
            parameters.iter_mut().chain(nodes).for_each(|node| *node = renumber(*node));
            self.replace_operands(block, renumber);
        }
    }

    pub fn constant(&mut self, kind: Kind, bits: u64) -> NodeId {
        self.leaf(Op::Constant(bits & kind.ones()), kind)
    }

    pub fn as_constant(&self, node: NodeId) -> Option<u64> {
        if let Op::Constant(bits) = self[node].op { Some(bits) } else { None }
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
    pub fn passed_for<'a>(&'a self, flow: &'a Flow, parameter: NodeId) -> impl Iterator<Item = NodeId> + 'a {
        let block = self[parameter].block;
        let position = self.blocks[block].parameters.iter().position(|&it| it == parameter);
        flow.predecessors(block)
            .iter()
            .filter_map(move |&from| self.blocks[from].exit.operands().get(position?).copied())
    }

    /// Every node that is not a parameter, in the order of `flow`.
    pub fn nodes_in<'a>(&'a self, flow: &'a Flow) -> impl Iterator<Item = NodeId> + 'a {
        flow.order.iter().flat_map(|&block| self.blocks[block].nodes.iter().copied())
    }

    /// Replaces every operand in a block by what `replace` gives for it.
    pub fn replace_operands(&mut self, block: BlockId, mut replace: impl FnMut(NodeId) -> NodeId) {
        let block = &mut self.blocks[block];
        for &node in &block.nodes {
            self.nodes[node].operands.iter_mut().for_each(|operand| *operand = replace(*operand));
        }
        block.exit.operands_mut().iter_mut().for_each(|operand| *operand = replace(*operand));
    }
}

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node]
    }
}

/// A value for each node or block. It reads as the default where nothing was written, so it needs no
/// resizing when the graph grows.
#[derive(Clone, Debug)]
pub struct Table<K, V> {
    values: Vec<V>,
    default: V,
    keys: std::marker::PhantomData<Id<K>>,
}

impl<K, V: Default> Default for Table<K, V> {
    fn default() -> Self {
        Self { values: Vec::new(), default: V::default(), keys: std::marker::PhantomData }
    }
}

impl<K, V: Clone + Default> Table<K, V> {
    /// One that need not grow for so many keys.
    fn with_len(len: usize) -> Self {
        Self { values: vec![V::default(); len], ..Self::default() }
    }
}

impl<K, V> std::ops::Index<Id<K>> for Table<K, V> {
    type Output = V;

    fn index(&self, key: Id<K>) -> &V {
        self.values.get(key.index()).unwrap_or(&self.default)
    }
}

impl<K, V: Clone> std::ops::IndexMut<Id<K>> for Table<K, V> {
    fn index_mut(&mut self, key: Id<K>) -> &mut V {
        if key.index() >= self.values.len() {
            self.values.resize((key.index() + 1).next_power_of_two(), self.default.clone());
        }
        &mut self.values[key.index()]
    }
}

/// Nodes that stand for other nodes.
#[derive(Default)]
pub struct Aliases(Table<Node, Option<NodeId>>);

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
