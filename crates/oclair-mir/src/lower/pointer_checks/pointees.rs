//! A points-to analysis of MIR that is not yet in SSA form. It follows pointers through variables, memory
//! and integers, and ignores control flow and offsets (Andersen, 1994).

use smallvec::SmallVec;

use crate::ssa::Primitive::{Add, And, Or, Select, Sub};
use crate::ssa::*;

/// The index of something that can hold a pointer: a node, a variable, or the memory of a region.
type Holder = u32;

/// A list for each holder, all linked through one vector.
struct Lists<T> {
    /// One more than the index of the latest entry.
    heads: Vec<u32>,
    entries: Vec<(T, u32)>,
}

impl<T: Copy> Lists<T> {
    fn new(holders: usize) -> Self {
        Self { heads: vec![0; holders], entries: Vec::new() }
    }

    fn push(&mut self, holder: Holder, value: T) {
        self.entries.push((value, self.heads[holder as usize]));
        self.heads[holder as usize] = self.entries.len() as u32;
    }

    fn get(&self, holder: Holder) -> impl Iterator<Item = T> + '_ {
        let entry = |link: u32| link.checked_sub(1).map(|index| self.entries[index as usize]);
        std::iter::successors(entry(self.heads[holder as usize]), move |&(_, next)| entry(next))
            .map(|it| it.0)
    }
}

/// What passes through the memory that a pointer leads to.
#[derive(Clone, Copy)]
enum Transfer {
    LoadInto(Holder),
    StoreFrom(Holder),
}

pub struct Pointees {
    first_variable: Holder,
    first_region: Holder,
    /// Each is sorted.
    sets: Vec<SmallVec<[RegionId; 2]>>,
    flows_into: Lists<Holder>,
    transfers: Lists<Transfer>,
    pending: Vec<(Holder, RegionId)>,
}

impl Pointees {
    pub fn of(mir: &Mir) -> Self {
        let first_variable = mir.nodes.len() as Holder;
        let first_region = first_variable + mir.variables.len() as Holder;
        // Each region may gain a twin that stands for its earlier lifetimes.
        let holders = first_region as usize + 2 * mir.regions.len();
        let mut this = Self {
            first_variable,
            first_region,
            sets: vec![SmallVec::new(); holders],
            flows_into: Lists::new(holders),
            transfers: Lists::new(holders),
            pending: Vec::new(),
        };
        mir.nodes.iter().for_each(|(id, node)| this.constrain(id, node));
        this.solve();
        this
    }

    /// The regions that a node can be the number of, or an address in.
    pub fn of_node(&self, node: NodeId) -> &[RegionId] {
        if holder(node) < self.first_variable { &self.sets[node.index()] } else { &[] }
    }

    pub fn of_variable(&self, variable: VariableId) -> &[RegionId] {
        &self.sets[self.variable(variable) as usize]
    }

    pub fn add(&mut self, variable: VariableId, region: RegionId) {
        self.pending.push((self.variable(variable), region));
        self.solve();
    }

    fn variable(&self, variable: VariableId) -> Holder {
        self.first_variable + variable.index() as Holder
    }

    fn constrain(&mut self, id: NodeId, Node { op, kind, operands, .. }: &Node) {
        // Only whole words and the pieces of records are taken to carry pointers.
        let carries = |access: Access| access.size == 8 || access.kind == AccessKind::Aggregate;
        let sources = match *op {
            Op::Region(region) => return self.pending.push((holder(id), region)),
            Op::Get(variable) => return self.flows_into.push(self.variable(variable), holder(id)),
            Op::Set(variable) => return self.flows_into.push(holder(operands[0]), self.variable(variable)),
            Op::Load(access) if carries(access) => {
                return self
                    .transfers
                    .push(holder(operands[access_operand::REGION]), Transfer::LoadInto(holder(id)));
            }
            Op::Store(access) if carries(access) => {
                for &value in &operands[access_operand::LEN..] {
                    self.transfers
                        .push(holder(operands[access_operand::REGION]), Transfer::StoreFrom(holder(value)));
                }
                return;
            }
            Op::RegionAddress | Op::FindRegion | Op::Component(_) => &operands[..],
            Op::Primitive(Select) => &operands[1..],
            Op::Primitive(Add | And | Or) if *kind == ValueKind::Bits64 => &operands[..],
            Op::Primitive(Sub) if *kind == ValueKind::Bits64 => &operands[..1],
            _ => return,
        };
        sources.iter().for_each(|&source| self.flows_into.push(holder(source), holder(id)));
    }

    fn solve(&mut self) {
        while let Some((holder, region)) = self.pending.pop() {
            let Err(position) = self.sets[holder as usize].binary_search(&region) else { continue };
            self.sets[holder as usize].insert(position, region);
            self.pending.extend(self.flows_into.get(holder).map(|to| (to, region)));
            let memory = self.first_region + region.index() as Holder;
            for transfer in self.transfers.get(holder).filter(|_| region != Mir::NULL) {
                let (from, to) = match transfer {
                    Transfer::LoadInto(to) => (memory, to),
                    Transfer::StoreFrom(from) => (from, memory),
                };
                self.flows_into.push(from, to);
                self.pending.extend(self.sets[from as usize].iter().map(|&region| (to, region)));
            }
        }
    }
}

fn holder(node: NodeId) -> Holder {
    node.index() as Holder
}
