//! Chooses the instruction for each node.

use oclair_ir::{Collective, Scalar};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Divergence;
use super::allocate::{Allocation, Class};
use super::rises::Rises;

use crate::engine::code::*;
use crate::engine::outline::{Computation, Meaning, Operation, Outline};
use crate::engine::registers::{Register, Source};
use crate::engine::{access, atomic, effects, moves, queries, sub_groups};
use crate::graph::{BlockId, Flow, Graph, Kind, Meeting, Node, NodeId, Op, Primitive, Table, place};

pub struct Emitter<'a> {
    pub(super) graph: &'a Graph,
    pub(super) flow: &'a Flow,
    pub(super) divergence: &'a Divergence,
    pub(super) allocation: &'a Allocation,
    pub(super) code: Code,
    pub(super) region_numbers: Table<crate::graph::Region, u32>,
    pub(super) sharing: FxHashMap<NodeId, Sharing>,
    pub(super) rises: &'a Rises,
    pub(super) uses_avx2: bool,
}

impl Emitter<'_> {
    pub(super) fn choose(&self, variants: Variants) -> Handler {
        if self.uses_avx2 { variants.avx2 } else { variants.portable }
    }

    pub(super) fn register(&self, node: NodeId) -> Register {
        self.allocation.registers[node]
    }

    pub(super) fn class(&self, node: NodeId) -> Class {
        Class::of(self.graph, self.divergence, node)
    }

    fn source(&self, node: NodeId) -> Source {
        match self.class(node) {
            Class::Scalar => Source::Scalar(self.register(node).index),
            _ => Source::Lanes(self.graph[node].kind, self.register(node)),
        }
    }

    fn sources(&self, nodes: &[NodeId]) -> Vec<Source> {
        nodes.iter().map(|&node| self.source(node)).collect()
    }

    /// The instructions for the nodes of a block.
    pub(super) fn body(&mut self, block: BlockId) -> Vec<(Instruction, Outline)> {
        let nodes = &self.graph.blocks[block].nodes;
        let emit = |(position, &id)| {
            let instruction = self.node(id, &nodes[position + 1..])?;
            let outline = Outline::new(
                self.meaning(id),
                self.divergence.is_varying(id),
                self.allocation.time(block, position),
            );
            Some((instruction, Outline { lasts_until: self.allocation.lasts_until(id), ..outline }))
        };
        nodes.iter().enumerate().filter_map(emit).collect()
    }

    fn meaning(&self, id: NodeId) -> Meaning {
        let Node { op, kind, .. } = self.graph[id];
        match op {
            Op::Primitive(_) | Op::Call(_) => self.computation(id).map_or(Meaning::Opaque, Meaning::Compute),
            Op::Splat => Meaning::Splat(kind),
            Op::Keep => Meaning::Copy { kind, is_masked: true },
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) => Meaning::Access,
            Op::Check(..) => Meaning::Check,
            _ => Meaning::Opaque,
        }
    }

    pub(super) fn computation(&self, id: NodeId) -> Option<Computation> {
        let Node { op, ref operands, .. } = self.graph[id];
        let (operation, routine) = match op {
            Op::Primitive(it) => (Operation::Primitive(it), it.routine(self.graph[*operands.last()?].kind)),
            Op::Call(routine) => (Operation::Recipe(routine.recipe?), routine),
            _ => return None,
        };
        let count = operands.get(1).and_then(|&count| self.graph.as_constant(self.graph.unsplat(count)));
        Some(Computation { operation, routine, constant_count: count.map(|bits| bits as u8) })
    }

    fn node(&mut self, id: NodeId, following: &[NodeId]) -> Option<Instruction> {
        let Node { op, kind, ref operands, .. } = self.graph[id];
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
            | Op::Part(_)
            | Op::Address(_)
            | Op::Unset(_)
            | Op::Decide(_) => {
                return None;
            }
            Op::Primitive(_) | Op::Call(_) | Op::Splat | Op::Keep => {
                let registers: SmallVec<[Register; 3]> =
                    operands.iter().map(|&operand| self.register(operand)).collect();
                return Some(Instruction::new(self.pure(id), result, &registers));
            }
            Op::GroupId(axis) if !is_varying => (queries::uniform_group_id, axis.into()),
            Op::GroupId(axis) => (self.choose(queries::GROUP_ID), axis.into()),
            Op::LocalId(_) | Op::RegionAddress | Op::FindRegion | Op::RegionIsIn(_) | Op::ImageFact(_) => {
                let query = QueryCode {
                    op,
                    operand: operands.first().map(|&operand| self.source(operand)),
                    result: self.source(id),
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
                    condition: self.source(operands[0]),
                    details: self.sources(&operands[1..]),
                };
                (effects::check, push(&mut self.code.checks, check))
            }
            Op::Meet(meeting, site) => {
                let flags = if let Meeting::Barrier(_) = meeting {
                    self.graph.as_constant(operands[0])
                } else {
                    Some(0)
                };
                let (index, flags) = (self.code.meets.len(), flags.map(|flags| flags as u32));
                let meet = MeetCode { index, meeting, site, flags, operands: self.sources(operands) };
                let is_sub_group = meeting == Meeting::Barrier(Collective::SubGroup);
                (
                    if is_sub_group { sub_groups::meet } else { effects::meet },
                    push(&mut self.code.meets, meet),
                )
            }
            Op::Fence => {
                let fence = [self.source(operands[0]), self.source(operands[1])];
                (effects::fence, push(&mut self.code.fences, fence))
            }
            Op::Trace(trace) => (effects::trace, push(&mut self.code.traces, trace)),
            Op::Statement(site) => {
                let statement = (site, self.source(operands[0]));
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
                let shapes: Vec<(Scalar, u8)> = self.graph.printfs[number as usize].clone();
                let printf = PrintfCode { shapes, operands: self.sources(operands), result: self.source(id) };
                (effects::printf, push(&mut self.code.printfs, printf))
            }
        };
        let result = if kind == Kind::Void { Register::default() } else { result };
        Some(Instruction { detail: detail as u32, ..Instruction::new(handler, result, &[]) })
    }

    fn pure(&self, id: NodeId) -> Handler {
        let Node { op, kind, ref operands, .. } = self.graph[id];
        let last = self.graph[operands[operands.len() - 1]].kind;
        let is_varying = self.divergence.is_varying(id);
        let routine = match op {
            Op::Primitive(Primitive::And) if is_varying && last == Kind::Bool => {
                return self.choose(moves::AND_MASKS);
            }
            Op::Primitive(Primitive::Or) if is_varying && last == Kind::Bool => {
                return self.choose(moves::OR_MASKS);
            }
            Op::Primitive(Primitive::Xor) if is_varying && last == Kind::Bool => {
                return self.choose(moves::XOR_MASKS);
            }
            Op::Primitive(Primitive::Select) if is_varying && last == Kind::Bool => {
                return self.choose(moves::SELECT_MASKS);
            }
            Op::Primitive(primitive) => primitive.routine(last),
            Op::Call(routine) => routine,
            Op::Splat => return self.choose(moves::splat(kind)),
            _ => return self.choose(moves::copy(kind, true)),
        };
        self.choose(if is_varying { routine.varying } else { routine.uniform })
    }

    fn access(&self, id: NodeId, following: &[NodeId]) -> Option<AccessCode> {
        let Node { op, ref operands, .. } = self.graph[id];
        let access = op.access()?;
        let rest = &operands[place::LEN..];
        let part =
            |&node: &NodeId| if let Op::Part(k) = self.graph[node].op { Some((k, node)) } else { None };
        let parts: Vec<(u8, NodeId)> = match op {
            Op::Load(_) => following.iter().map_while(part).collect(),
            Op::Store(_) => (0..).zip(rest.iter().copied()).collect(),
            _ => Vec::new(),
        };
        let strays = operands[place::STRAYS];
        Some(AccessCode {
            index: self.code.accesses.len(),
            access,
            is_varying: self.divergence.is_varying(id),
            sharing: self.sharing.get(&id)?.clone(),
            action: match op {
                Op::Atomic(_, op, ty) => Action::Atomic(Box::new(AtomicCode {
                    op,
                    ty,
                    operands: self.sources(rest),
                    result: self.source(id),
                })),
                Op::Load(_) => Action::Load,
                _ => Action::Store,
            },
            region: self.source(operands[place::REGION]),
            offset: self.address(operands[place::OFFSET])?,
            index_step: self.rises.get(self.graph[operands[place::OFFSET]].operands[1]),
            strays: (self.graph.as_constant(strays) != Some(0)).then(|| self.source(strays)),
            window: self.source(operands[place::WINDOW]),
            window_offset: self.address(operands[place::WINDOW_OFFSET])?,
            parts: parts
                .iter()
                .map(|&(k, node)| Part {
                    at: u32::from(k) * u32::from(access.size),
                    register: self.register(node),
                    lasts_until: self.allocation.lasts_until(node),
                })
                .collect(),
        })
    }

    fn address(&self, node: NodeId) -> Option<AddressCode> {
        let (Op::Address(addressing), &[base, index, bias]) =
            (self.graph[node].op, &self.graph[node].operands[..])
        else {
            return None;
        };
        let is_wide = self.graph[index].kind == Kind::Bits64;
        Some(AddressCode::new(
            addressing,
            self.register(base).index,
            self.source(index),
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
