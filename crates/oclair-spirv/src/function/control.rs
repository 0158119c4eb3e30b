//! Blocks, phis and terminators, and the statements that lines divide them into.

use oclair_ir::{self as ir, BlockId, FileId, Scalar, Terminator, Unroll, VariableId, eval};
use rustc_hash::FxHashMap;
use spirv::{LoopControl, Op};

use super::{Body, Survey, wrap};
use crate::binary::{self, Id, Instruction};
use crate::error::{Error, Result, ensure, invalid};
use crate::index::{Block, Function, InstructionSet, Provenance};
use crate::passes;
use crate::reader::Reader;

/// A file, and a line in it.
type SourceLine = (FileId, u32);

#[derive(Default)]
struct Flow {
    /// For each label, where its block starts in the IR.
    starts: FxHashMap<Id, BlockId>,
    /// A phi is a variable that each predecessor sets.
    phis: FxHashMap<Id, VariableId>,
    /// For each label, the phis that it passes values to.
    passed: FxHashMap<Id, Vec<(Id, Id, Id)>>,
    /// The line that control comes from, as long as all edges so far agree.
    entry_lines: FxHashMap<Id, Option<SourceLine>>,
    line: Option<SourceLine>,
    /// What stands for the source, if the function has no lines.
    stand_in: Option<FileId>,
}

impl Reader<'_> {
    pub fn translate_function(&mut self, id: Id) -> Result {
        let (source, target) = (self.index.function(id)?, self.functions[&id]);
        let survey = Survey::of(self.index, source);
        let declared = self.module.functions[target].clone();
        let name = declared.name.clone();
        let mut body = Body::new(self, declared, survey);
        body.run(source).map_err(|error| error.followed_by(&format!(", in `{name}`")))?;
        let Body { builder, marks, is_optimised, .. } = body;
        self.module.functions[target] = passes::run(builder, &marks, is_optimised, &mut self.module);
        Ok(())
    }
}

impl Body<'_, '_> {
    fn run(&mut self, source: &Function<'_>) -> Result {
        let file = self.builder.span.file;
        let mut flow =
            Flow { stand_in: self.reader.places.is_stand_in(file).then_some(file), ..Flow::default() };
        self.parameters(source)?;
        for (position, block) in source.blocks.iter().enumerate() {
            let start = if position == 0 { self.builder.block } else { self.builder.add_block() };
            ensure!(flow.starts.insert(block.label, start).is_none(), "%{} is defined twice", block.label);
            for (it, _) in block.instructions.iter().filter(|(it, _)| it.opcode == Op::Phi as u32) {
                let (ty, id) = (self.reader.ty(it.word(0)?)?, it.word(1)?);
                flow.phis.insert(id, self.builder.temporary(ty.stored, ty.layout.align));
                self.marks.phis.insert(flow.phis[&id]);
                for &[value, from] in it.rest(2).as_chunks().0 {
                    flow.passed.entry(from).or_default().push((id, ty.id, value));
                }
            }
        }
        // Producers do not always put a block after its dominators, as they should.
        for (block, is_loop) in self.reverse_postorder(source)? {
            self.builder.block = flow.starts[&block.label];
            flow.line = flow.entry_lines.get(&block.label).copied().flatten().filter(|_| !is_loop);
            self.block(block, &mut flow)?;
        }
        self.close_scopes();
        Ok(())
    }

    /// The blocks that can be reached, each with whether a loop starts there.
    fn reverse_postorder<'f, 'm>(&mut self, source: &'f Function<'m>) -> Result<Vec<(&'f Block<'m>, bool)>> {
        let positions: FxHashMap<_, _> =
            source.blocks.iter().zip(0..).map(|(it, at)| (it.label, at)).collect();
        // A switch's literals are as wide as its selector.
        let types: FxHashMap<_, _> = (source.parameters.iter())
            .chain(source.blocks.iter().flat_map(|block| block.instructions.iter().map(|it| &it.0)))
            .filter(|it| it.get(0).is_some_and(|ty| self.reader.index.defined_by(ty, Op::TypeInt).is_some()))
            .filter_map(|it| Some((it.get(1)?, it.get(0)?)))
            .collect();
        let index = self.reader.index;
        let successors = |block: &Block<'_>| -> Result<Vec<usize>> {
            let (last, _) = block.instructions.last().ok_or_else(|| invalid!("%{} is empty", block.label))?;
            let labels = match last.op() {
                Some(Op::Branch) => vec![last.word(0)?],
                Some(Op::BranchConditional) => vec![last.word(1)?, last.word(2)?],
                Some(Op::Switch) => {
                    let selector = last.word(0)?;
                    let ty = types
                        .get(&selector)
                        .copied()
                        .map_or_else(|| index.definition(selector)?.word(0), Ok)?;
                    let cases = cases(*last, index.definition(ty)?.word(1)?);
                    cases.map(|case| case.1).chain([last.word(1)?]).collect()
                }
                _ => Vec::new(),
            };
            let position =
                |label| positions.get(label).copied().ok_or_else(|| invalid!("%{label} is not a block"));
            labels.iter().map(position).collect()
        };
        let count = source.blocks.len();
        let (mut is_seen, mut is_done, mut is_loop) =
            (vec![false; count], vec![false; count], vec![false; count]);
        let (mut path, mut order) = (vec![(0, successors(&source.blocks[0])?)], Vec::new());
        is_seen[0] = true;
        while let Some((block, rest)) = path.last_mut() {
            match rest.pop() {
                Some(next) if std::mem::replace(&mut is_seen[next], true) => is_loop[next] |= !is_done[next],
                Some(next) => path.push((next, successors(&source.blocks[next])?)),
                None => {
                    is_done[*block] = true;
                    order.push(*block);
                    path.pop();
                }
            }
        }
        Ok(order.into_iter().rev().map(|at| (&source.blocks[at], is_loop[at])).collect())
    }

    fn block(&mut self, block: &Block<'_>, flow: &mut Flow) -> Result {
        self.start_block();
        let mut stores = FxHashMap::<_, usize>::default();
        for (it, provenance) in &block.instructions {
            if self.is_optimised && matches!(it.op(), Some(Op::Store | Op::CopyMemorySized)) {
                *stores.entry(provenance).or_default() += 1;
            }
        }
        for (position, &(it, provenance)) in block.instructions.iter().enumerate() {
            self.is_one_of_several = stores.get(&provenance).is_some_and(|&count| count > 1);
            let set =
                it.get(2).filter(|_| matches!(it.op(), Some(Op::ExtInst | Op::ExtInstWithForwardRefsKHR)));
            let is_debug =
                set.is_some_and(|set| matches!(self.reader.index.set(set), InstructionSet::Debug(_)));
            let is_last = position + 1 == block.instructions.len();
            let outcome = if is_debug && !is_last {
                self.debug_instruction(it, provenance);
                Ok(())
            } else {
                self.locate(it, provenance, flow);
                match it.op() {
                    _ if is_last => self.terminator(block.label, it, flow),
                    Some(Op::Phi) => self.phi(it, flow),
                    _ => self.instruction(it),
                }
            };
            outcome.map_err(|error| blame(error, it))?;
        }
        Ok(())
    }

    /// Sets the span for an instruction, and marks a statement if it starts a line of the user's.
    fn locate(&mut self, it: Instruction<'_>, provenance: Provenance, flow: &mut Flow) {
        if let Some(file) = flow.stand_in {
            self.builder.span = self.reader.places.next_in(file);
            return;
        }
        let Some(span) = self.reader.span(provenance) else { return };
        if std::mem::replace(&mut self.builder.span, span) != span {
            self.extend_scopes(provenance, span);
        }
        let line = Some(self.reader.places.line_of(span));
        let does_nothing = matches!(it.op(), Some(Op::Branch | Op::Phi | Op::Variable | Op::LifetimeStop));
        if !does_nothing
            && self.reader.places.is_users(span.file)
            && std::mem::replace(&mut flow.line, line) != line
        {
            self.builder.effect(ir::Op::Statement);
        }
    }

    fn phi(&mut self, it: Instruction<'_>, flow: &Flow) -> Result {
        let (ty, id) = (self.reader.ty(it.word(0)?)?, it.word(1)?);
        let address = self.builder.address(flow.phis[&id]);
        let value = self.read(address, &ty, ty.layout.align as u32, false)?;
        self.define(id, ty.clone(), wrap(&ty, value))
    }

    fn terminator(&mut self, label: Id, it: Instruction<'_>, flow: &mut Flow) -> Result {
        for (phi, ty, value) in flow.passed.remove(&label).unwrap_or_default() {
            let (ty, address) = (self.reader.ty(ty)?, self.builder.address(flow.phis[&phi]));
            self.write(address, &ty, value, ty.layout.align as u32)?;
        }
        let mut target = |label: Id| {
            let agreed = flow.entry_lines.entry(label).or_insert(flow.line);
            *agreed = agreed.filter(|&line| Some(line) == flow.line);
            flow.starts.get(&label).copied().ok_or_else(|| invalid!("%{label} is not a block"))
        };
        let terminator = match it.op() {
            Some(Op::Branch) => Terminator::Jump(target(it.word(0)?)?),
            Some(Op::BranchConditional) => Terminator::Branch {
                condition: self.typed(it.word(0)?, Scalar::Bool)?,
                then: target(it.word(1)?)?,
                otherwise: target(it.word(2)?)?,
            },
            Some(Op::Switch) => {
                let selector = self.integer(it.word(0)?, false)?;
                let own = self.builder.ty(selector).scalar().unwrap_or(Scalar::UInt);
                let case = |(bits, label)| Ok((eval::integer_bits(own, i128::from(bits)), target(label)?));
                let cases = cases(it, own.bits()).map(case).collect::<Result<_>>()?;
                let selector = self.builder.cast(selector, own.max(Scalar::UInt));
                Terminator::Switch { selector, cases, default: target(it.word(1)?)? }
            }
            Some(Op::Return) => Terminator::Return(None),
            Some(Op::ReturnValue) => Terminator::Return(self.returned(it.word(0)?)?),
            Some(Op::Unreachable) => Terminator::Unreachable,
            _ => return Err(invalid!("the block %{label} does not end with a branch or a return")),
        };
        self.builder.terminate(terminator);
        Ok(())
    }

    pub(super) fn loop_hint(&mut self, it: Instruction<'_>) -> Result {
        let control = LoopControl::from_bits_truncate(it.word(2)?);
        let unroll = match it.rest(3).last() {
            Some(&count) if control.contains(LoopControl::PARTIAL_COUNT) => Some(Unroll::By(count)),
            _ if control.contains(LoopControl::DONT_UNROLL) => Some(Unroll::By(1)),
            _ => control.contains(LoopControl::UNROLL).then_some(Unroll::Fully),
        };
        self.builder.function.hints.unrolled.extend(unroll.map(|unroll| (self.builder.block, unroll)));
        Ok(())
    }
}

/// The literal and the label of each case of a switch.
fn cases(it: Instruction<'_>, bits: u32) -> impl Iterator<Item = (u64, Id)> {
    let words = if bits > 32 { 2 } else { 1 };
    it.rest(2).chunks_exact(words + 1).map(move |case| (binary::literal(&case[..words]), case[words]))
}

/// Names the instruction that an error is about, unless its text already does.
fn blame(error: Error, it: Instruction<'_>) -> Error {
    let name = it.to_string();
    if error.to_string().contains(&name) { error } else { error.followed_by(&format!(", for {name}")) }
}
