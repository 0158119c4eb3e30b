//! A kernel in SSA form, with every call inlined. Unlike the virtual device's MIR, it keeps vectors and built-in
//! functions whole, for the vendor's optimiser.

mod builder;
mod cfg;
mod dependence;
mod op;

pub use builder::Builder;
pub use cfg::{Cfg, post_dominators};
pub use dependence::Dependence;
use oclair_ir::{
    self as ir, AddressSpace, Arena, Assembly, FunctionId, GlobalId, Id, Scalar, Span, TypeId, Unroll,
    ValueType, VariableId, eval,
};
pub use op::{Access, Action, Contraction, Op, Place, inner_array};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub type Value = Id<Instruction>;
pub type BlockId = Id<Block>;
pub type ObjectId = Id<Object>;
pub type Operands = SmallVec<[Value; 4]>;

/// Names the sorted list of the objects that a pointer may point into.
pub type Targets = Id<Vec<ObjectId>>;

#[derive(Debug, Default)]
pub struct Body {
    /// Constants, parameters and the addresses of objects are in no block.
    pub instructions: Arena<Instruction>,
    /// The first is the entry, which nothing jumps to.
    pub blocks: Arena<Block>,
    /// They start with [`Object::NULL`] and [`Object::UNKNOWN`]. An object's number is its index.
    pub objects: Arena<Object>,
    pub targets: Arena<Vec<ObjectId>>,
    pub calls: Arena<Call>,
    pub assemblies: Arena<Assembly>,
    /// Names of built-in functions, as the source spelled them.
    pub aliases: Arena<String>,
    leaves: FxHashMap<(Op, ValueType), Value>,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    pub operands: Operands,
    pub ty: ValueType,
    pub origin: Origin,
}

/// A place in the source, and the innermost call that leads there.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub span: Span,
    pub call: Option<Id<Call>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub callee: FunctionId,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub struct Block {
    /// Its phis come first.
    pub instructions: Vec<Value>,
    /// Where it can go next: nowhere, to one block, to the first if `selector` is true and else to the second, or to
    /// the one for each of `cases` and else to the last.
    pub successors: SmallVec<[BlockId; 2]>,
    pub selector: Option<Value>,
    pub cases: Vec<u64>,
    /// How to unroll the loop that it starts.
    pub unroll: Option<Unroll>,
    /// The place of its branch.
    pub origin: Origin,
}

/// Something that a pointer can point into.
#[derive(Clone, Copy, Debug)]
pub struct Object {
    pub kind: ObjectKind,
    pub space: AddressSpace,
    /// Its type; for a pointer parameter, that of its elements.
    pub ty: Option<TypeId>,
    /// `None` if the host chooses it.
    pub size: Option<u64>,
    pub align: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ObjectKind {
    Null,
    /// What a pointer that was made from an address points into, until an access looks it up. Its offset is that address.
    Unknown,
    /// What a pointer parameter points to, or the bytes of a struct that is passed by value.
    Parameter(u32),
    Global(GlobalId),
    /// Each inlined call has objects of its own. They share their memory, since only one call runs at a time.
    Variable(FunctionId, VariableId),
    /// It holds one value, and its address goes nowhere.
    Temporary,
    /// Shared virtual memory that is no argument. It is the last object, and each allocation has a number from its own on.
    Indirect,
}

impl Object {
    pub const NULL: ObjectId = Id::new(0);
    pub const UNKNOWN: ObjectId = Id::new(1);

    /// An object in global memory that has no declaration.
    pub fn undeclared(kind: ObjectKind) -> Self {
        let size = (kind != ObjectKind::Indirect).then_some(0);
        Self { kind, space: AddressSpace::Global, ty: None, size, align: 1 }
    }

    /// Whether there is no such memory.
    pub fn is_nothing(&self) -> bool {
        matches!(self.kind, ObjectKind::Null | ObjectKind::Unknown)
    }

    /// Whether it is private, and starts without a value.
    pub fn is_variable(&self) -> bool {
        matches!(self.kind, ObjectKind::Variable(..) | ObjectKind::Temporary)
    }
}

impl Body {
    pub fn new() -> Self {
        let mut body = Self::default();
        body.objects.extend([ObjectKind::Null, ObjectKind::Unknown].map(Object::undeclared));
        body
    }

    pub fn new_block(&mut self, origin: Origin) -> BlockId {
        let (instructions, successors, cases) = Default::default();
        self.blocks.push(Block { instructions, successors, selector: None, cases, unroll: None, origin })
    }

    /// The one instruction for a constant, a parameter or an object's address.
    pub fn leaf(&mut self, op: Op, ty: ValueType) -> Value {
        let origin = self.blocks[Cfg::ENTRY].origin;
        let new = Instruction { op: op.clone(), operands: Operands::new(), ty, origin };
        *self.leaves.entry((op, ty)).or_insert_with(|| self.instructions.push(new))
    }

    /// Zero, or the null pointer.
    pub fn zero(&mut self, ty: ValueType) -> Value {
        self.leaf(if ty == ValueType::Pointer { Op::Object(Object::NULL) } else { Op::Constant(0) }, ty)
    }

    pub fn integer(&mut self, ty: Scalar, value: i128) -> Value {
        self.leaf(Op::Constant(eval::integer_bits(ty, value)), ty.into())
    }

    /// The value of a constant integer or `bool`, or of each component of a vector of them.
    pub fn as_integer(&self, value: Value) -> Option<i128> {
        match self[value] {
            Instruction { op: Op::Constant(bits), ty: ValueType::Numeric(ty, _), .. } if !ty.is_float() => {
                Some(eval::integer_value(ty, bits))
            }
            _ => None,
        }
    }

    /// The instructions of the blocks that can be reached. Each comes after those that dominate it.
    pub fn values<'a>(&'a self, cfg: &'a Cfg) -> impl Iterator<Item = Value> + 'a {
        cfg.order.iter().flat_map(|&block| &self.blocks[block].instructions).copied()
    }

    /// The places of an access, once pointers have been split.
    pub fn places(&self, value: Value) -> SmallVec<[Place; 2]> {
        let Instruction { op: Op::Access(access), operands, .. } = &self[value] else {
            return SmallVec::new();
        };
        let chunks = operands.as_chunks().0.iter().zip(access.targets.into_iter().flatten()).enumerate();
        chunks
            .map(|(index, (&parts, targets))| Place::new(parts, targets, access.action.use_of(index)))
            .collect()
    }

    /// The name that the source gives an object.
    pub fn object_name<'a>(
        &self,
        module: &'a ir::Module,
        kernel: &'a ir::Kernel,
        object: ObjectId,
    ) -> &'a str {
        match self.objects[object].kind {
            ObjectKind::Parameter(position) => &kernel.parameters[position as usize].name,
            ObjectKind::Global(global) => &module.globals[global].name,
            ObjectKind::Variable(function, variable) => &module.functions[function].variables[variable].name,
            ObjectKind::Null | ObjectKind::Unknown | ObjectKind::Temporary | ObjectKind::Indirect => "",
        }
    }
}

impl std::ops::Index<Value> for Body {
    type Output = Instruction;

    fn index(&self, value: Value) -> &Instruction {
        &self.instructions[value]
    }
}

/// The type of a scalar integer or `bool`.
pub fn integer_type(ty: ValueType) -> Option<Scalar> {
    ty.scalar().filter(|scalar| ty.width() == 1 && !scalar.is_float())
}

/// The bytes that a load or a store of this type touches.
pub fn bytes_of(ty: ValueType) -> u64 {
    ty.scalar().map_or(ir::Layout::POINTER.size, |scalar| u64::from(scalar.bytes() * ty.width()))
}
