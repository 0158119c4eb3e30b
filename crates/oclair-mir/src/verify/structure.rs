//! Checks blocks, edges and loops, and where each node is defined and used.

use super::signature::check_kinds;
use super::{Problem, Verdict, VerifyError, at_block, at_node, require};
use crate::ssa::*;

pub fn check_targets(mir: &Mir) -> Verdict {
    mir.blocks.iter().try_for_each(|(id, block)| {
        let exist = block.terminator.successors().iter().all(|&target| mir.blocks.get(target).is_some());
        require(exist, Problem::Missing("block")).map_err(at_block(id))
    })
}

pub fn check(mir: &Mir, cfg: &Cfg, stage: Stage) -> Verdict {
    let structure = Structure { mir, cfg, positions: positions(mir, cfg, stage)? };
    for &block in &cfg.order {
        let mut previous = None;
        for &node in &mir.blocks[block].nodes {
            structure.node(node, previous.replace(node)).map_err(at_node(mir, node))?;
        }
        structure.terminator(block).map_err(at_block(block))?;
    }
    structure.prologue().map_err(at_block(Mir::PROLOGUE))?;
    if stage >= Stage::Canonical { check_loops(cfg) } else { Ok(()) }
}

/// The position of each node in its block, parameters first. Checks that it is in only one, and knows which.
fn positions(mir: &Mir, cfg: &Cfg, stage: Stage) -> Result<SideTable<Node, Option<u32>>, VerifyError> {
    let mut positions = SideTable::<Node, Option<u32>>::default();
    for &block in &cfg.order {
        let Block { parameters, nodes, .. } = &mir.blocks[block];
        for (position, &id) in parameters.iter().chain(nodes).enumerate() {
            let is_parameter = position < parameters.len();
            let mut check = || {
                let node = mir.nodes.get(id).ok_or(Problem::Missing("node"))?;
                require(positions[id].replace(position as u32).is_none(), Problem::ListedTwice)?;
                require(node.block == block, Problem::WrongBlock)?;
                require(is_parameter == (node.op == Op::Parameter), Problem::BadParameter)?;
                if is_parameter {
                    require(node.kind != ValueKind::Void && node.operands.is_empty(), Problem::BadParameter)?;
                    require(stage != Stage::Lowered, Problem::WrongStage(stage))?;
                }
                Ok(())
            };
            check().map_err(|problem| VerifyError { block, node: Some(id), problem })?;
        }
    }
    Ok(positions)
}

fn check_loops(cfg: &Cfg) -> Verdict {
    if let Some(entry) = cfg.irreducible {
        return Err(at_block(entry)(Problem::Irreducible));
    }
    cfg.loops.iter().try_for_each(|(id, it)| {
        let is_canonical = cfg.predecessors(it.header) == [cfg.preheader(id), cfg.latch(id)];
        require(is_canonical, Problem::LoopNotCanonical).map_err(at_block(it.header))
    })
}

struct Structure<'a> {
    mir: &'a Mir,
    cfg: &'a Cfg,
    positions: SideTable<Node, Option<u32>>,
}

impl Structure<'_> {
    fn node(&self, id: NodeId, previous: Option<NodeId>) -> Verdict<Problem> {
        let mir = self.mir;
        let Node { op, kind, ref operands, block } = mir[id];
        self.uses(operands, block, self.positions[id].unwrap_or_default())?;
        if op.is_leaf() {
            require(block == Mir::PROLOGUE, Problem::LeafOutsidePrologue)?;
            require(mir.leaves().get(&(op, kind)) == Some(&id), Problem::LeafTable)?;
        } else if block == Mir::PROLOGUE {
            require(op.is_pure() && !matches!(op, Op::GroupId(_)), Problem::NotAllowedInPrologue)?;
        }
        match op {
            Op::Component(index) => {
                let follows = |previous: NodeId| match mir[previous].op {
                    Op::Load(_) => operands[..] == [previous],
                    Op::Component(earlier) => earlier < index && mir[previous].operands == *operands,
                    _ => false,
                };
                require(previous.is_some_and(follows), Problem::StrayComponent)
            }
            Op::Get(variable) | Op::Set(variable) => {
                let initial = mir.variables.get(variable).ok_or(Problem::Missing("variable"))?.initial;
                require(
                    self.positions[initial].is_some() && mir[initial].op.is_leaf(),
                    Problem::BadInitialValue,
                )
            }
            _ => Ok(()),
        }
    }

    fn uses(&self, operands: &[NodeId], block: BlockId, position: u32) -> Verdict<Problem> {
        for (index, &operand) in operands.iter().enumerate() {
            let defined_at = self.positions[operand].ok_or(Problem::Undefined(index))?;
            let definition = &self.mir[operand];
            let dominates = match definition.op {
                // These are in their registers before any code runs, wherever they stand in the prologue.
                Op::Constant(_) | Op::Region(_) | Op::Input(_) => true,
                _ if definition.block == block => defined_at < position,
                _ => self.cfg.dominates(definition.block, block),
            };
            require(dominates, Problem::NotDominated(index))?;
        }
        Ok(())
    }

    fn terminator(&self, block: BlockId) -> Verdict<Problem> {
        let mir = self.mir;
        let Block { terminator, site, .. } = &mir.blocks[block];
        require(site.is_none_or(|site| mir.sites.get(site).is_some()), Problem::Missing("site"))?;
        self.uses(terminator.operands(), block, u32::MAX)?;
        match terminator {
            Terminator::Jump(target, arguments) => {
                check_kinds(mir, arguments, mir.blocks[*target].parameters.iter().map(|&it| mir[it].kind))
            }
            Terminator::Branch(condition, targets) => {
                check_kinds(mir, &[*condition], [ValueKind::Bool])?;
                require(
                    targets.iter().all(|&target| self.has_one_plain_edge(target)),
                    Problem::BadBranchTarget,
                )
            }
            Terminator::Return => Ok(()),
        }
    }

    fn has_one_plain_edge(&self, block: BlockId) -> bool {
        self.cfg.predecessors(block).len() == 1 && self.mir.blocks[block].parameters.is_empty()
    }

    fn prologue(&self) -> Verdict<Problem> {
        let (mir, prologue) = (self.mir, &self.mir.blocks[Mir::PROLOGUE]);
        let is_entry = self.cfg.predecessors(Mir::PROLOGUE).is_empty() && prologue.parameters.is_empty();
        let starts =
            matches!(prologue.terminator, Terminator::Jump(start, _) if self.has_one_plain_edge(start));
        require(is_entry && starts, Problem::BadPrologue)?;
        // Each leaf has been found in the table, so equal counts mean that the table has nothing else.
        let leaves = prologue.nodes.iter().filter(|&&node| mir[node].op.is_leaf()).count();
        require(leaves == mir.leaves().len(), Problem::LeafTable)
    }
}
