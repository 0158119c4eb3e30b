//! What the verifier reports.

use crate::ssa::{BlockId, Mir, NodeId, Stage, ValueKind};
use crate::text::{Names, Printer};

/// A broken invariant, and where it is broken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyError {
    pub block: BlockId,
    /// `None` if the fault is in the block itself or its terminator.
    pub node: Option<NodeId>,
    pub problem: Problem,
}

impl VerifyError {
    /// A message that names and quotes the node, as the text form shows it.
    pub fn describe(&self, mir: &Mir, names: &Names) -> String {
        let printer = Printer::new(mir, names);
        let (block, problem) = (printer.block(self.block), &self.problem);
        match self.node.filter(|&node| mir.nodes.get(node).is_some()) {
            Some(node) => {
                format!("{} in {block}, `{}`: {problem}", printer.name(node), printer.operation(node))
            }
            None => format!("{block}, which ends with `{}`: {problem}", printer.terminator(self.block)),
        }
    }
}

/// A number in a variant is the position of an operand, from zero.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("it refers to a {0} that does not exist")]
    Missing(&'static str),
    #[error("it is listed more than once")]
    ListedTwice,
    #[error("its `block` field names another block")]
    WrongBlock,
    #[error("a block's parameters, and nothing else, must be `Op::Parameter`s with a value")]
    BadParameter,
    #[error("operand {0} is in no reachable block")]
    Undefined(usize),
    #[error("the definition of operand {0} does not dominate this use")]
    NotDominated(usize),
    #[error(
        "the prologue must have no predecessor, and jump to a block with no parameter and no other predecessor"
    )]
    BadPrologue,
    #[error("the prologue runs once, so it may hold only leaves and pure operations other than `group_id`")]
    NotAllowedInPrologue,
    #[error("a leaf must be in the prologue")]
    LeafOutsidePrologue,
    #[error("the leaf table disagrees with the prologue")]
    LeafTable,
    #[error("a branch's targets must have no parameter and no other predecessor")]
    BadBranchTarget,
    #[error("it is an entry of an irreducible cycle")]
    Irreducible,
    #[error("a loop header must have exactly two predecessors: a preheader and a latch")]
    LoopNotCanonical,
    #[error("it is not allowed at the stage `{0}`")]
    WrongStage(Stage),
    #[error("it takes ({}), but is given ({})", list(.expected), list(.found))]
    Operands { expected: Vec<ValueKind>, found: Vec<ValueKind> },
    #[error("its result cannot be {0}")]
    Result(ValueKind),
    #[error("its {0} is out of range")]
    OutOfRange(&'static str),
    #[error("a variable's initial value must be a leaf in the prologue")]
    BadInitialValue,
    #[error("a load's components must follow it directly, in order")]
    StrayComponent,
    #[error("operand {0} must be an address")]
    NotAnAddress(usize),
    #[error("operand {0} must be uniform")]
    NotUniform(usize),
    #[error("operand {0} must be varying or a splat")]
    NotAVector(usize),
    #[error("operand {0} leaves a loop with a divergent exit, but is not a `live_out`")]
    NotLiveOut(usize),
}

fn list(kinds: &[ValueKind]) -> String {
    kinds.iter().map(ValueKind::to_string).collect::<Vec<_>>().join(", ")
}
