//! The debug instructions. Whatever is missing or malformed in them is taken to be unknown.

mod types;

use spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op};

pub use self::types::DebugTypes;
use crate::binary::Id;
use crate::index::{DebugFormat, Index, InstructionSet, Line};

/// How far a chain of scopes, calls or typedefs is followed. A damaged one may be a cycle.
const MAX_CHAIN: usize = 256;

/// One debug instruction.
#[derive(Clone, Copy)]
pub struct Entry<'m> {
    index: &'m Index<'m>,
    format: DebugFormat,
    /// `None` for what only some formats have.
    op: Option<DebugOp>,
    operands: &'m [u32],
}

/// A function or a variable.
pub struct Declaration {
    pub name: String,
    pub ty: Id,
    pub line: Line,
    pub scope: Id,
    pub is_parameter: bool,
}

impl<'m> Entry<'m> {
    pub fn at(index: &'m Index<'m>, id: Id) -> Option<Self> {
        let it = index.defined_by(id, Op::ExtInst).or(index.defined_by(id, Op::ExtInstWithForwardRefsKHR))?;
        let InstructionSet::Debug(format) = index.set(it.get(2)?) else { return None };
        Some(Self { index, format, op: DebugOp::from_u32(it.get(3)?), operands: it.rest(4) })
    }

    fn id(self, at: usize) -> Option<Id> {
        self.operands.get(at).copied()
    }

    fn entry(self, at: usize) -> Option<Self> {
        Self::at(self.index, self.id(at)?)
    }

    fn string(self, at: usize) -> Option<String> {
        self.index.string(self.id(at)?)
    }

    /// An operand that every format gives as the id of a constant.
    fn constant(self, at: usize) -> Option<u64> {
        self.index.small_constant(self.id(at)?)
    }

    /// An operand that is a literal in the OpenCL format.
    fn number(self, at: usize) -> Option<u32> {
        if self.format == DebugFormat::OpenCl100 { self.id(at) } else { Some(self.constant(at)? as u32) }
    }

    pub fn declaration(self) -> Option<Declaration> {
        let is_local = self.op? == DebugOp::DebugLocalVariable;
        if !is_local && !matches!(self.op?, DebugOp::DebugFunction | DebugOp::DebugGlobalVariable) {
            return None;
        }
        Some(Declaration {
            name: self.string(0)?,
            ty: self.id(1)?,
            line: Line { file: self.id(2)?, line: self.number(3)?, column: self.number(4)? },
            scope: self.id(5)?,
            is_parameter: is_local && self.operands.len() > 7,
        })
    }

    /// The file of a scope.
    fn file(self) -> Option<Id> {
        self.id(if self.op? == DebugOp::DebugFunction { 2 } else { 0 })
    }

    /// The block or function that a block lies in.
    fn parent(self) -> Option<Id> {
        match self.op? {
            DebugOp::DebugLexicalBlock => self.id(3),
            DebugOp::DebugLexicalBlockDiscriminator => self.id(2),
            _ => None,
        }
    }

    /// For a `DebugInlinedAt`: the place of the call, and the next one outwards.
    fn call(self) -> Option<(Line, Option<Id>)> {
        let has_column = self.format == DebugFormat::Shader200;
        let (scope, column) = if has_column { (2, self.number(1)?) } else { (1, 0) };
        Some((Line { file: self.entry(scope)?.file()?, line: self.number(0)?, column }, self.id(scope + 1)))
    }
}

/// The places of the calls that were inlined, from a `DebugInlinedAt` outwards.
pub fn inlined_calls<'m>(index: &'m Index<'m>, innermost: Option<Id>) -> impl Iterator<Item = Line> {
    let call = |id: Option<Id>| Entry::at(index, id?)?.call();
    std::iter::successors(call(innermost), move |&(_, next)| call(next)).take(MAX_CHAIN).map(|it| it.0)
}

/// A scope and those around it, as far as its function.
pub fn enclosing_scopes<'m>(index: &'m Index<'m>, innermost: Id) -> impl Iterator<Item = Id> {
    std::iter::successors(Some(innermost), |&id| Entry::at(index, id)?.parent()).take(MAX_CHAIN)
}

/// Whether a function, as opposed to a namespace or a unit, holds a declaration.
pub fn is_in_function(index: &Index<'_>, scope: Id) -> bool {
    let outermost = enclosing_scopes(index, scope).last().and_then(|id| Entry::at(index, id)?.op);
    outermost == Some(DebugOp::DebugFunction)
}

/// The `OpString` with a file's path, given that or a `DebugSource`.
pub fn path_of(index: &Index<'_>, file: Id) -> Id {
    Entry::at(index, file).and_then(|source| source.id(0)).unwrap_or(file)
}

/// Whether a `DebugExpression` leaves a value as it is, except for naming its address space.
pub fn is_identity(index: &Index<'_>, expression: Id) -> bool {
    const NAMES_SPACE: [u32; 3] = [8, 5, 6];
    const STACK_VALUE: u32 = 7;
    let Some(expression) = Entry::at(index, expression) else { return false };
    let codes = (0..expression.operands.len()).map(|at| expression.entry(at)?.number(0));
    let codes: Vec<_> = codes.filter(|&code| code != Some(STACK_VALUE)).collect();
    codes.is_empty() || codes == NAMES_SPACE.map(Some)
}
