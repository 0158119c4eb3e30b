//! What the branches on the way to a block say about integers.

use oclair_ir::{Arena, BinaryOp, Comparison, Id, UnaryOp, ValueType};
use rustc_hash::FxHashMap;

use super::formula::opposite;
use crate::body::{BlockId, Body, Cfg, Op, Value, integer_type};

/// All that is known at some point: a fact, and those before it.
pub type Context = Option<Id<Fact>>;

/// A comparison that holds.
#[derive(Clone, Copy, Debug)]
pub struct Fact {
    pub left: Value,
    pub comparison: Comparison,
    pub right: Value,
    pub before: Context,
    depth: usize,
    /// A further ancestor, with which any can be reached in logarithmic time.
    jump: Context,
}

/// A fact, as it concerns one value.
#[derive(Clone, Copy, Debug)]
pub struct Mention {
    pub fact: Id<Fact>,
    /// The value itself, or a conversion of it, or its sum with a constant.
    pub subject: Value,
    pub comparison: Comparison,
    pub other: Value,
}

#[derive(Default)]
pub struct Facts {
    pub all: Arena<Fact>,
    of_blocks: Vec<Context>,
    of_edges: FxHashMap<(BlockId, BlockId), Context>,
    mentions: FxHashMap<Value, Vec<Mention>>,
    /// The block of each phi of `bool`s that joins paths which only go forwards.
    joins: FxHashMap<Value, BlockId>,
}

/// How far a condition is taken apart.
const MAX_DEPTH: u32 = 6;

impl Facts {
    pub fn of(body: &Body, cfg: &Cfg) -> Self {
        let mut facts = Self { of_blocks: vec![None; body.blocks.len()], ..Self::default() };
        for &block in &cfg.order {
            let context = match cfg.predecessors[block.index()][..] {
                [only] => facts.on_edge(only, block),
                _ => facts.in_block(cfg.immediate_dominator(block)),
            };
            facts.of_blocks[block.index()] = context;
            let is_join = |&&value: &&Value| body[value].op == Op::Phi && !cfg.is_loop_header(block);
            facts
                .joins
                .extend(body.blocks[block].instructions.iter().filter(is_join).map(|&phi| (phi, block)));
            if let (Some(condition), &[then, otherwise]) =
                (body.blocks[block].selector, &body.blocks[block].successors[..])
                && body[condition].ty == ValueType::BOOL
                && then != otherwise
            {
                for (next, holds) in [(then, true), (otherwise, false)] {
                    let context = facts.assume(body, cfg, context, (condition, holds), MAX_DEPTH);
                    facts.of_edges.insert((block, next), context);
                }
            }
        }
        facts
    }

    pub fn in_block(&self, block: BlockId) -> Context {
        self.of_blocks[block.index()]
    }

    pub fn on_edge(&self, from: BlockId, to: BlockId) -> Context {
        self.of_edges.get(&(from, to)).copied().unwrap_or(self.in_block(from))
    }

    /// Whether any branch tests a value.
    pub fn is_mentioned(&self, value: Value) -> bool {
        self.mentions.contains_key(&value)
    }

    /// What a context says about a value.
    pub fn about(&self, value: Value, context: Context) -> impl Iterator<Item = Mention> {
        self.mentions
            .get(&value)
            .into_iter()
            .flatten()
            .copied()
            .filter(move |it| self.includes(context, it.fact))
    }

    fn depth(&self, context: Context) -> usize {
        context.map_or(0, |fact| self.all[fact].depth)
    }

    fn includes(&self, mut context: Context, fact: Id<Fact>) -> bool {
        let depth = self.all[fact].depth;
        while let Some(last) = context.map(|it| &self.all[it]).filter(|last| last.depth > depth) {
            context = if self.depth(last.jump) >= depth { last.jump } else { last.before };
        }
        context == Some(fact)
    }

    fn assume(
        &mut self,
        body: &Body,
        cfg: &Cfg,
        mut context: Context,
        (condition, holds): (Value, bool),
        depth: u32,
    ) -> Context {
        let operands = &body[condition].operands;
        let Some(depth) = depth.checked_sub(1) else { return context };
        match body[condition].op {
            Op::Compare(comparison) if integer_type(body[operands[0]].ty).is_some() => self.add(
                body,
                context,
                operands[0],
                if holds { comparison } else { opposite(comparison) },
                operands[1],
            ),
            Op::Unary(UnaryOp::Not) => self.assume(body, cfg, context, (operands[0], !holds), depth),
            Op::Binary(op) if op == if holds { BinaryOp::And } else { BinaryOp::Or } => operands
                .iter()
                .fold(context, |context, &it| self.assume(body, cfg, context, (it, holds), depth)),
            // As for `a && b` in a variable: only one way to the phi gives this value.
            Op::Phi if let Some(&block) = self.joins.get(&condition) => {
                let incoming = operands.iter().zip(&cfg.predecessors[block.index()]);
                let mut possible =
                    incoming.filter(|&(&value, _)| body.as_integer(value) != Some((!holds).into()));
                let (Some((&value, &from)), None) = (possible.next(), possible.next()) else {
                    return context;
                };
                let known = self.depth(self.in_block(block));
                let on_the_way =
                    std::iter::successors(self.on_edge(from, block), |&fact| self.all[fact].before);
                let new: Vec<_> =
                    on_the_way.map(|it| self.all[it]).take_while(|it| it.depth > known).take(16).collect();
                for fact in new.into_iter().rev() {
                    context = self.add(body, context, fact.left, fact.comparison, fact.right);
                }
                self.assume(body, cfg, context, (value, holds), depth)
            }
            _ => context,
        }
    }

    fn add(
        &mut self,
        body: &Body,
        before: Context,
        left: Value,
        comparison: Comparison,
        right: Value,
    ) -> Context {
        let jump_of = |context: Context| context.and_then(|fact| self.all[fact].jump);
        let [parent, once, twice] =
            [before, jump_of(before), jump_of(jump_of(before))].map(|it| self.depth(it));
        let jump = if parent - once == once - twice { jump_of(jump_of(before)) } else { before };
        let fact = self.all.push(Fact { left, comparison, right, before, depth: parent + 1, jump });
        for (subject, comparison, other) in [(left, comparison, right), (right, mirrored(comparison), left)] {
            let operands = &body[subject].operands;
            let inner = match body[subject].op {
                Op::Convert(_, false) if integer_type(body[operands[0]].ty).is_some() => Some(operands[0]),
                Op::Binary(BinaryOp::Add | BinaryOp::Sub) => {
                    body.as_integer(operands[1]).map(|_| operands[0])
                }
                _ => None,
            };
            for value in inner.into_iter().chain([subject]).filter(|&value| body.as_integer(value).is_none())
            {
                self.mentions.entry(value).or_default().push(Mention { fact, subject, comparison, other });
            }
        }
        Some(fact)
    }
}

/// The comparison with its operands swapped.
fn mirrored(comparison: Comparison) -> Comparison {
    use Comparison::*;
    match comparison {
        Eq | Ne => comparison,
        Lt => Gt,
        Le => Ge,
        Gt => Lt,
        Ge => Le,
    }
}
