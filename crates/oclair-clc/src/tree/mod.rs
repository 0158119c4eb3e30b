//! The typed tree: what the parser and the type checker make, and lowering reads.
//!
//! Every conversion, load and decay is a node of its own, and most nodes are one instruction of the IR.
//! Lists that generated code makes long (`&&`, `,`, `else if`, labels) are flat, so that they need no stack.

mod evaluate;
mod fold;
mod types;

use std::ops::Index;

use oclair_ir::{
    AddressSpace, Arena, Assembly, BinaryOp, Comparison, Id, Linkage, RecordId, Rounding, Span, UnaryOp,
};

pub use evaluate::{Constant, ConstantData};
pub use fold::{fold, overflows};
pub use types::{Field, Qualifiers, Record, SCALARS, Signature, Ty, TypeKind, Types};

use crate::builtins::Overload;
use crate::token::{Location, Origin, Symbol};
use crate::warnings::{Warning, WarningPolicy};

pub type ExprId = Id<Expr>;
pub type ObjectId = Id<Object>;
pub type FunctionId = Id<Function>;

/// A checked translation unit.
#[derive(Default)]
pub struct Unit {
    /// The expressions at which `FP_CONTRACT` goes off, on again, off and so on.
    contraction_changes: Vec<usize>,
    pub types: Types,
    pub exprs: Arena<Expr>,
    pub objects: Arena<Object>,
    pub functions: Arena<Function>,
    pub initializers: Arena<Initializer>,
    /// The statements of statement expressions.
    pub blocks: Arena<Vec<Stmt>>,
    pub overloads: Arena<Overload>,
    pub deferred_warnings: Vec<DeferredWarning>,
    /// Those at program scope, each with its enumeration's type and its bits.
    pub enumerators: Vec<(Symbol, oclair_ir::Scalar, u64)>,
    lists: Vec<ExprId>,
}

/// A warning that is reported only if lowering finds its code reachable.
pub struct DeferredWarning {
    pub warning: Warning,
    pub at: Location,
    pub message: &'static str,
    /// The policy in force there.
    pub policy: Id<WarningPolicy>,
}

/// A list of expressions, stored in its [`Unit`].
#[derive(Clone, Copy, Debug)]
pub struct ExprList {
    start: u32,
    end: u32,
}

impl Unit {
    /// Sets `FP_CONTRACT` for the expressions to come.
    pub fn set_contraction(&mut self, is_allowed: bool) {
        if is_allowed != self.allows_contraction(None) {
            self.contraction_changes.push(self.exprs.len());
        }
    }

    /// Whether `FP_CONTRACT` is on for an expression, or else for those to come.
    pub fn allows_contraction(&self, expr: Option<ExprId>) -> bool {
        let position = expr.map_or(self.exprs.len(), ExprId::index);
        self.contraction_changes.partition_point(|&change| change <= position).is_multiple_of(2)
    }

    /// The alignment that an object's type and attributes promise.
    pub fn align_of(&self, object: ObjectId) -> u64 {
        let Object { ty, align, .. } = self.objects[object];
        self.types.align(ty).max(align.unwrap_or(1))
    }

    pub fn list(&mut self, items: &[ExprId]) -> ExprList {
        let start = self.lists.len() as u32;
        self.lists.extend_from_slice(items);
        ExprList { start, end: self.lists.len() as u32 }
    }
}

impl Index<ExprList> for Unit {
    type Output = [ExprId];

    fn index(&self, list: ExprList) -> &[ExprId] {
        &self.lists[list.start as usize..list.end as usize]
    }
}

impl Index<ExprId> for Unit {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id]
    }
}

/// The indices of up to sixteen components of a vector.
#[derive(Clone, Copy, Debug, Default)]
pub struct SwizzleMask {
    nibbles: u64,
    count: u8,
}

impl SwizzleMask {
    pub fn iter(self) -> impl Iterator<Item = u8> + Clone {
        (0..self.count).map(move |at| self.get(at))
    }

    pub fn get(self, at: u8) -> u8 {
        (self.nibbles >> (4 * at) & 15) as u8
    }

    pub fn count(self) -> u8 {
        self.count
    }

    pub fn has_repeats(self) -> bool {
        self.iter().fold(0_u16, |seen, at| seen | 1 << at).count_ones() < self.count.into()
    }

    /// The same for reading a vector of `width`. `.hi` and `.odd` of three components name a fourth, which
    /// has no defined value, so it repeats the first that is chosen.
    pub fn readable(self, width: u8) -> SwizzleMask {
        self.iter().map(|at| if at < width { at } else { self.get(0).min(width - 1) }).collect()
    }
}

impl FromIterator<u8> for SwizzleMask {
    fn from_iter<I: IntoIterator<Item = u8>>(components: I) -> Self {
        components.into_iter().take(16).fold(Self::default(), |Self { nibbles, count }, component| Self {
            nibbles: nibbles | u64::from(component) << (4 * count),
            count: count + 1,
        })
    }
}

/// An operation that evaluates its operands in order and is then at most one instruction.
#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Compare(Comparison),
    Select,
    Convert(Rounding, bool),
    Bitcast,
    Compose,
    Swizzle(SwizzleMask),
    /// Moves a pointer by an index times this stride.
    Offset(i64),
    /// The same value under another type.
    Retype,
}

#[derive(Clone, Copy, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Ty,
    pub span: Span,
    /// The macro body that it came from.
    pub origin: Option<Origin>,
}

impl Expr {
    pub fn location(&self) -> Location {
        Location { span: self.span, origin: self.origin }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum ExprKind {
    /// Already reported. A unit that has one is not lowered.
    Error,

    Object(ObjectId),
    Dereference(ExprId),
    /// The field of a record at this position.
    Member(ExprId, RecordId, u32),
    /// Some components of a vector in memory.
    Components(ExprId, SwizzleMask),
    /// The component of a vector that an index picks at run time.
    Element(ExprId, ExprId),
    /// A compound literal in a function: its object, initialised at each evaluation.
    CompoundLiteral(ObjectId, Id<Initializer>),

    /// A number with these bits in each component, the null pointer, or nothing of type `void`.
    Constant(u64),
    Load(ExprId),
    /// A pointer to an array's first element.
    Decay(ExprId),
    AddressOf(ExprId),
    Apply(Operation, ExprList),
    /// `&&` over `bool` operands.
    LogicalAnd(ExprList),
    /// `||` over `bool` operands.
    LogicalOr(ExprList),
    /// Evaluates a `bool`, then one of the other two.
    Conditional(ExprId, ExprId, ExprId),
    /// Evaluates each, and returns the last.
    Sequence(ExprList),
    Assign {
        target: ExprId,
        value: ExprId,
    },
    /// Reads `target` into the placeholder `old`, then stores `new`.
    Update {
        target: ExprId,
        old: ExprId,
        new: ExprId,
        is_postfix: bool,
    },
    /// Evaluates `value` once, for the uses of `placeholder` in `body`.
    Let {
        placeholder: ExprId,
        value: ExprId,
        body: ExprId,
    },
    Placeholder,
    Call(FunctionId, ExprList),
    Builtin {
        overload: Id<Overload>,
        arguments: ExprList,
        is_atomic: bool,
    },
    /// Runs statements, then gives the expression.
    StatementExpr(Id<Vec<Stmt>>, ExprId),
    /// `memcpy` or `memmove` if `source` is a pointer, and `memset` if it is a `uchar`. `count` is a `ulong`.
    MemIntrinsic {
        to: ExprId,
        source: ExprId,
        count: ExprId,
        may_overlap: bool,
    },
    Unreachable,
}

impl ExprKind {
    /// Whether it names memory, and so must be loaded to give a value.
    pub fn is_place(self) -> bool {
        use ExprKind::*;
        matches!(
            self,
            Object(_) | Dereference(_) | Member(..) | Components(..) | Element(..) | CompoundLiteral(..)
        )
    }
}

/// An object's initial values, by byte offset. What they leave out is zero.
#[derive(Debug, Default)]
pub struct Initializer {
    pub stores: Vec<(u64, ExprId)>,
    /// Whether they leave anything out.
    pub is_partial: bool,
}

/// A variable, a parameter or a literal that has an address.
#[derive(Debug)]
pub struct Object {
    pub name: Option<Symbol>,
    pub ty: Ty,
    pub span: Span,
    /// The part of a function that can see it.
    pub scope: Option<Span>,
    pub storage: Storage,
    /// The alignment that an attribute on its declaration asks for.
    pub align: Option<u64>,
    /// Its initial value, if that is known and it is static or can never change.
    pub data: Option<Box<ConstantData>>,
}

impl Object {
    /// One with no name, scope, declared alignment or constant data.
    pub fn unnamed(ty: Ty, span: Span, storage: Storage) -> Self {
        Self { name: None, ty, span, scope: None, align: None, storage, data: None }
    }

    /// Whether every work-item finds it at the same address.
    fn has_one_address(&self) -> bool {
        self.storage.is_static() && self.ty.space() != AddressSpace::Local
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Automatic,
    Parameter,
    Static(Linkage),
}

impl Storage {
    pub fn is_static(self) -> bool {
        matches!(self, Storage::Static(_))
    }
}

#[derive(Debug)]
pub struct Function {
    pub name: Symbol,
    pub ty: Ty,
    pub span: Span,
    pub is_static: bool,
    /// Whether some declaration says `inline`.
    pub is_inline: bool,
    /// Whether some declaration is `extern` or lacks `inline`, so that other units may call it.
    pub is_external: bool,
    pub is_overloadable: bool,
    /// The previous overload of the same name.
    pub overloads: Option<FunctionId>,
    pub kernel: Option<Kernel>,
    pub body: Option<Body>,
}

/// What the declarations of a kernel say beyond its type.
#[derive(Debug, Default)]
pub struct Kernel {
    pub required_local_size: Option<[u64; 3]>,
    pub required_sub_group_size: Option<u32>,
    pub attributes: Vec<String>,
    /// The types of its parameters as the definition spells them.
    pub type_names: Vec<String>,
}

#[derive(Debug)]
pub struct Body {
    pub parameters: Vec<ObjectId>,
    pub statements: Vec<Stmt>,
    pub label_count: u32,
    /// The whole definition.
    pub span: Span,
    pub closing_brace: Span,
}

/// A place to jump to, numbered within its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

/// A statement. Each list of them inside another is a block, whose objects end with it.
#[derive(Debug)]
pub enum Stmt {
    Expr(ExprId),
    Block(Vec<Stmt>),
    Declare(ObjectId, Option<Id<Initializer>>),
    /// Runs the first arm whose condition holds, or else the last list.
    If(Vec<(ExprId, Vec<Stmt>)>, Vec<Stmt>),
    Loop(Box<Loop>),
    Switch(Box<Switch>),
    Label(Label, Span),
    /// `goto`, `break` or `continue`.
    Goto(Label, Span),
    Return(Option<ExprId>, Span),
    /// Inline assembly, with the place of each output and then the value of each input.
    Assembly(Box<Assembly>, Vec<ExprId>, Span),
}

#[derive(Debug)]
pub struct Loop {
    pub condition: Option<ExprId>,
    /// False for `do`.
    pub tests_first: bool,
    pub step: Option<ExprId>,
    pub body: Vec<Stmt>,
    /// The target of `continue`.
    pub next: Label,
    /// The target of `break`.
    pub exit: Label,
    pub unroll: Option<oclair_ir::Unroll>,
    /// Its keyword.
    pub span: Span,
}

#[derive(Debug)]
pub struct Switch {
    pub selector: ExprId,
    pub cases: Vec<Case>,
    pub default: Option<Label>,
    pub body: Vec<Stmt>,
    /// The target of `break`.
    pub exit: Label,
}

/// The values from `low` to `high`, both included.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub low: i128,
    pub high: i128,
    pub label: Label,
    pub span: Span,
}
