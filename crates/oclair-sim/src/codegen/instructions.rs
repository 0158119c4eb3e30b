//! Instruction selection: the handler and the operands for each node.

use oclair_ir::{AddressSpace, Collective, Scalar};
use oclair_jit::kernel::{AccessFacts, Positions, Storage};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Divergence;
use super::allocate::{Allocation, Class};
use crate::interpreter::lanes::Handlers;
use oclair_mir::analysis::{AccessInfo, YieldPoint};

use crate::interpreter::code::*;
use crate::interpreter::registers::{Operand, Register};
use crate::interpreter::{access, atomic, control, effects, moves, queries, sub_groups};
use oclair_mir::ssa::{
    BlockId, Cfg, CollectiveOp, Mir, Node, NodeId, Op, Primitive, SideTable, ValueKind, access_operand,
};

pub struct Emitter<'a> {
    pub(super) mir: &'a Mir,
    pub(super) cfg: &'a Cfg,
    pub(super) divergence: &'a Divergence,
    pub(super) allocation: &'a Allocation,
    pub(super) code: Code,
    pub(super) region_numbers: &'a SideTable<oclair_mir::ssa::Region, u32>,
    pub(super) access_info: FxHashMap<NodeId, AccessInfo>,
    pub(super) uses_avx2: bool,
    /// This and the next are for the JIT.
    pub(super) positions: Positions,
    pub(super) access_facts: FxHashMap<NodeId, AccessFacts>,
}

impl Emitter<'_> {
    pub(super) fn choose(&self, variants: Variants) -> Handler {
        if self.uses_avx2 { variants.avx2 } else { variants.portable }
    }

    pub(super) fn register(&self, node: NodeId) -> Register {
        self.allocation.registers[node]
    }

    pub(super) fn class(&self, node: NodeId) -> Class {
        Class::of(self.mir, self.divergence, node)
    }

    fn operand(&self, node: NodeId) -> Operand {
        match self.class(node) {
            Class::Scalar => Operand::Scalar(self.register(node).index),
            _ => Operand::Lanes(self.mir[node].kind, self.register(node)),
        }
    }

    fn maybe_constant(&self, node: NodeId) -> MaybeConstant {
        MaybeConstant {
            operand: self.operand(node),
            constant: self.mir.as_constant(node).map(|bits| bits as u32),
        }
    }

    fn operands(&self, nodes: &[NodeId]) -> Vec<Operand> {
        nodes.iter().map(|&node| self.operand(node)).collect()
    }

    /// The instructions for the nodes of a block. Their positions are counted from its start, for now.
    pub(super) fn body(&mut self, block: BlockId) -> Vec<Instruction> {
        let nodes = &self.mir.blocks[block].nodes;
        let mut body = Vec::from_iter(self.yield_at(YieldPoint::StartOf(block), block));
        for (position, &id) in nodes.iter().enumerate() {
            let start = body.len();
            body.extend(self.yield_at(YieldPoint::Before(id), block));
            body.extend(self.node(id, &nodes[position + 1..]));
            self.positions.nodes[id] = (body.len() > start).then_some(start);
        }
        self.positions.blocks[block].terminator = body.len();
        body
    }

    fn yield_at(&self, point: YieldPoint, block: BlockId) -> Option<Instruction> {
        (block != Mir::PROLOGUE && self.code.schedule.yield_points.contains(&point))
            .then(|| Instruction::new(control::yield_turn, Register::default(), &[]))
    }

    fn node(&mut self, id: NodeId, following: &[NodeId]) -> Option<Instruction> {
        let Node { op, kind, ref operands, .. } = self.mir[id];
        let is_varying = self.divergence.is_varying(id);
        let result = self.register(id);
        let mut preset = |preset| {
            let presets = &mut self.code.presets;
            let place = if matches!(preset, Preset::Input(_)) { 0 } else { presets.len() };
            presets.insert(place, (result.index, preset));
            None
        };
        let (handler, detail): (Handler, usize) = match op {
            Op::Constant(bits) => return preset(Preset::Bits(bits)),

            Op::Region(region) => return preset(Preset::Bits(self.region_numbers[region].into())),
            Op::Input(input) => return preset(Preset::Input(input)),
            Op::Parameter
            | Op::Get(_)
            | Op::Set(_)
            | Op::Component(_)
            | Op::Address(_)
            | Op::Uninit(_)
            | Op::BranchUse(_) => {
                return None;
            }
            Op::Primitive(_) | Op::Intrinsic(_) | Op::Splat | Op::LiveOut => {
                let registers: SmallVec<[Register; 3]> =
                    operands.iter().map(|&operand| self.register(operand)).collect();
                return Some(Instruction::new(self.pure(id), result, &registers));
            }
            Op::GroupId(axis) if !is_varying => (queries::uniform_group_id, axis.into()),
            Op::GroupId(axis) => (self.choose(queries::GROUP_ID), axis.into()),
            Op::LocalId(_) | Op::RegionAddress | Op::FindRegion | Op::RegionIsIn(_) | Op::ImageQuery(_) => {
                let query = QueryCode {
                    op,
                    operand: operands.first().map(|&operand| self.operand(operand)),
                    result: self.operand(id),
                };
                (queries::query, push(&mut self.code.queries, query))
            }
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) => {
                let access = self.access(id, following)?;
                let instruction = match op {
                    Op::Atomic(..) => Instruction::new(atomic::atomic, Register::default(), &[]),
                    _ if is_varying => {
                        Instruction::new(self.choose(access::varying(&access)), Register::default(), &[])
                    }
                    _ => access::uniform(&access),
                };
                return Some(Instruction {
                    detail: push(&mut self.code.accesses, access) as u32,
                    ..instruction
                });
            }
            Op::Check(defect, site) => {
                let check = CheckCode {
                    defect,
                    site,
                    condition: self.operand(operands[0]),
                    details: self.operands(&operands[1..]),
                };
                (effects::check, push(&mut self.code.checks, check))
            }
            Op::Collective(collective, site) => {
                let flags = if let CollectiveOp::Barrier(_) = collective {
                    self.mir.as_constant(operands[0])
                } else {
                    Some(0)
                };
                let (index, flags) = (self.code.collectives.len(), flags.map(|flags| flags as u32));
                let meet =
                    CollectiveCode { index, op: collective, site, flags, operands: self.operands(operands) };
                let is_sub_group = collective == CollectiveOp::Barrier(Collective::SubGroup);
                (
                    if is_sub_group { sub_groups::barrier } else { effects::collective },
                    push(&mut self.code.collectives, meet),
                )
            }
            Op::SubGroup(op) => {
                let result = (kind != ValueKind::Void).then(|| self.operand(id));
                let code = SubGroupCode { op, operands: self.operands(operands), result };
                (sub_groups::operation, push(&mut self.code.sub_group_operations, code))
            }
            Op::Fence => {
                let [flags, order, scope] = [0, 1, 2].map(|position| self.maybe_constant(operands[position]));
                let fence = FenceCode { flags, order, scope };
                (effects::fence, push(&mut self.code.fences, fence))
            }
            Op::Trace(trace) => (effects::trace, push(&mut self.code.traces, trace)),
            Op::Statement(site) => {
                let statement = (site, self.operand(operands[0]));
                (effects::statement, push(&mut self.code.statements, statement))
            }
            Op::Declare => {
                return Some(Instruction::new(
                    effects::declare,
                    Register::default(),
                    &[self.register(operands[0])],
                ));
            }
            Op::Printf(number) => {
                let shapes: Vec<(Scalar, u8)> = self.mir.printfs[number as usize].clone();
                let printf =
                    PrintfCode { shapes, operands: self.operands(operands), result: self.operand(id) };
                (effects::printf, push(&mut self.code.printfs, printf))
            }
        };
        let result = if kind == ValueKind::Void { Register::default() } else { result };
        Some(Instruction { detail: detail as u32, ..Instruction::new(handler, result, &[]) })
    }

    fn pure(&self, id: NodeId) -> Handler {
        let Node { op, kind, ref operands, .. } = self.mir[id];
        let last = self.mir[operands[operands.len() - 1]].kind;
        let is_varying = self.divergence.is_varying(id);
        let function = match (op, self.mir.function_of(id)) {
            (Op::Primitive(Primitive::And), _) if is_varying && last == ValueKind::Bool => {
                return self.choose(moves::AND_MASKS);
            }
            (Op::Primitive(Primitive::Or), _) if is_varying && last == ValueKind::Bool => {
                return self.choose(moves::OR_MASKS);
            }
            (Op::Primitive(Primitive::Xor), _) if is_varying && last == ValueKind::Bool => {
                return self.choose(moves::XOR_MASKS);
            }
            (Op::Primitive(Primitive::Select), _) if is_varying && last == ValueKind::Bool => {
                return self.choose(moves::SELECT_MASKS);
            }
            (_, Some(function)) => function,
            (Op::Splat, _) => return self.choose(moves::splat(kind)),
            _ => return self.choose(moves::copy(kind, true)),
        };
        let handlers = Handlers::of(function);
        self.choose(if is_varying { handlers.varying } else { handlers.uniform })
    }

    fn storage(&self, info: &AccessInfo) -> Option<Storage> {
        let (code, layout) = (&self.code, &self.code.layout);
        let spaces =
            || info.targets.iter().flatten().map(|&number| code.regions[number as usize].region.space);
        let is_always_in = |space| info.targets.is_some() && spaces().all(|it| it == space);
        let may_be_in = |space| match info.targets {
            Some(_) => spaces().any(|it| it == space),
            None => code.regions.iter().any(|it| it.region.space == space),
        };
        if !layout.is_scalar() && may_be_in(AddressSpace::Private) {
            return is_always_in(AddressSpace::Private).then_some(Storage::Interleaved);
        }
        Some(Storage::Linear {
            is_per_group: layout.has_several_groups() && may_be_in(AddressSpace::Local),
            is_shared: !is_always_in(AddressSpace::Local),
        })
    }

    fn access(&mut self, id: NodeId, following: &[NodeId]) -> Option<AccessCode> {
        let Node { op, ref operands, .. } = self.mir[id];
        let access = op.access()?;
        let rest = &operands[access_operand::LEN..];
        let part =
            |&node: &NodeId| if let Op::Component(k) = self.mir[node].op { Some((k, node)) } else { None };
        let components: Vec<(u8, NodeId)> = match op {
            Op::Load(_) => following.iter().map_while(part).collect(),
            Op::Store(_) => (0..).zip(rest.iter().copied()).collect(),
            _ => Vec::new(),
        };
        let leaves_subobject = operands[access_operand::LEAVES_SUBOBJECT];
        let (index, info) = (self.code.accesses.len(), self.access_info.get(&id)?.clone());
        let (storage, is_result_used) = (self.storage(&info), info.is_result_used);
        let facts = AccessFacts { index, storage, is_result_used, components: components.clone() };
        self.access_facts.insert(id, facts);
        Some(AccessCode {
            index,
            access,
            is_varying: self.divergence.is_varying(id),
            info,
            action: match op {
                Op::Atomic(_, op, ty) => Action::Atomic(Box::new(AtomicCode {
                    op,
                    ty,
                    operands: self.operands(rest),
                    result: self.operand(id),
                    order: self.maybe_constant(rest[rest.len() - 2]),
                    scope: self.maybe_constant(rest[rest.len() - 1]),
                })),
                Op::Load(_) => Action::Load,
                _ => Action::Store,
            },
            region: self.operand(operands[access_operand::REGION]),
            offset: self.address(operands[access_operand::OFFSET])?,
            leaves_subobject: (self.mir.as_constant(leaves_subobject) != Some(0))
                .then(|| self.operand(leaves_subobject)),
            subobject: self.operand(operands[access_operand::SUBOBJECT]),
            subobject_offset: self.address(operands[access_operand::SUBOBJECT_OFFSET])?,
            components: components
                .iter()
                .map(|&(k, node)| AccessComponent {
                    at: u32::from(k) * u32::from(access.size),
                    register: self.register(node),
                })
                .collect(),
        })
    }

    fn address(&self, node: NodeId) -> Option<AddressCode> {
        let (Op::Address(addressing), &[base, index, bias]) =
            (self.mir[node].op, &self.mir[node].operands[..])
        else {
            return None;
        };
        let is_wide = self.mir[index].kind == ValueKind::Bits64;
        Some(AddressCode::new(
            addressing,
            self.register(base).index,
            self.operand(index),
            is_wide,
            self.register(bias).index,
        ))
    }
}

/// Adds to a table, and gives the new entry's index.
pub(super) fn push<T>(table: &mut Vec<T>, entry: T) -> usize {
    table.push(entry);
    table.len() - 1
}
