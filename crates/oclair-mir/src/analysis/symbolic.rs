//! A value as a small expression over what is known when a launch starts, the work-item's ids, the
//! iterations of counted loops and values of which only the range is known, with the conditions under which it is used.

use super::{Range, ValueRanges};
use crate::ssa::{
    BlockId, Cfg, ImageQuery, LoopId, Mir, NodeId, Op, Primitive, RegionId, Terminator, ValueKind,
};

/// Larger expressions are seldom simple enough to be of use.
const MAX_VISITS: usize = 128;

/// The largest expression of constants and inputs that is followed through other than linear operations.
const MAX_CONSTANT_NODES: usize = 32;

/// Guards lie close to what they guard.
const MAX_DOMINATORS: usize = 16;

#[derive(Clone, Debug)]
pub struct SymbolicValue {
    /// Each comes after its operands, which it names by position.
    pub terms: Vec<Term>,
    pub value: usize,
    pub guards: Vec<Guard<usize>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Term {
    /// A constant, an input or an id.
    Leaf(Op, ValueKind),
    Image(ImageQuery, RegionId),
    /// Some value in a range. It may differ between work-items, and from one time to the next.
    Unknown(Range),
    /// On its first and its last operand, which has this kind.
    Apply(Primitive, ValueKind, [usize; 2]),
    /// A loop's iteration number `i`. The loop continues only while `start + i * step` is in this relation to
    /// both limits.
    Iterations {
        kind: ValueKind,
        start: usize,
        step: usize,
        relation: Relation,
        limits: [usize; 2],
    },
    /// A variable that falls from `start` by `step`, for as long as it passes a test against a fixed limit. The test's
    /// sides are the limit and `start`.
    Countdown {
        test: Guard<usize>,
        step: u32,
        /// Whether the variable has passed the test where it is used.
        has_passed: bool,
    },
}

/// A comparison that holds, if both sides are small enough for their signs not to matter.
#[derive(Clone, Copy, Debug)]
pub struct Guard<T> {
    pub relation: Relation,
    pub kind: ValueKind,
    pub is_signed: bool,
    pub sides: [T; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Less,
    LessEqual,
    Equal,
}

impl SymbolicValue {
    /// The value as `use_block` sees it. Gives `None` if it is too large.
    pub fn of(
        mir: &Mir,
        cfg: &Cfg,
        ranges: &ValueRanges<'_>,
        value: NodeId,
        use_block: BlockId,
    ) -> Option<SymbolicValue> {
        Self::build(mir, cfg, ranges, value, use_block, Ids::OfWorkItems)
    }

    /// Like [`Self::of`], but `key` takes the place of the group's id along the first axis, and all ids are unknown.
    pub(super) fn by_key(
        mir: &Mir,
        cfg: &Cfg,
        ranges: &ValueRanges<'_>,
        value: NodeId,
        use_block: BlockId,
        key: Option<NodeId>,
    ) -> Option<SymbolicValue> {
        Self::build(mir, cfg, ranges, value, use_block, Ids::Key(key))
    }

    fn build(
        mir: &Mir,
        cfg: &Cfg,
        ranges: &ValueRanges<'_>,
        value: NodeId,
        use_block: BlockId,
        ids: Ids,
    ) -> Option<SymbolicValue> {
        let mut builder = TermBuilder {
            mir,
            cfg,
            ranges,
            ids,
            use_block,
            terms: Vec::new(),
            is_loop_variant: Vec::new(),
            nodes: Vec::new(),
            loops: Vec::new(),
            visits: 0,
        };
        let value = builder.add(value)?;
        let dominators =
            std::iter::successors(Some(use_block), |&block| cfg.dominator(block)).take(MAX_DOMINATORS);
        let guards = dominators.flat_map(|block| guards_on_entry(mir, cfg, block));
        let guards = guards.filter_map(|Guard { relation, kind, is_signed, sides: [a, b] }| {
            Some(Guard { relation, kind, is_signed, sides: [builder.add(a)?, builder.add(b)?] })
        });
        let guards = guards.collect();
        Some(SymbolicValue { terms: builder.terms, value, guards })
    }
}

/// What holds in a block because a branch chose it.
pub(super) fn guards_on_entry(mir: &Mir, cfg: &Cfg, block: BlockId) -> Vec<Guard<NodeId>> {
    use Primitive::*;
    let (mut guards, mut pending) = (Vec::new(), Vec::new());
    if let &[from] = cfg.predecessors(block)
        && let Terminator::Branch(condition, [then, _]) = mir.blocks[from].terminator
    {
        pending.push((condition, block == then));
    }
    for _ in 0..MAX_VISITS {
        let Some((condition, holds)) = pending.pop() else { break };
        let (Op::Primitive(primitive), &[a, b]) = (mir[condition].op, &mir[condition].operands[..]) else {
            continue;
        };
        let (relation, sides) = match (primitive, holds) {
            (And, true) | (Or, false) => {
                pending.extend([(a, holds), (b, holds)]);
                continue;
            }
            (Equal, true) | (NotEqual, false) => (Relation::Equal, [a, b]),
            (SignedLess | UnsignedLess, true) => (Relation::Less, [a, b]),
            (SignedLess | UnsignedLess, false) => (Relation::LessEqual, [b, a]),
            (SignedLessEqual | UnsignedLessEqual, true) => (Relation::LessEqual, [a, b]),
            (SignedLessEqual | UnsignedLessEqual, false) => (Relation::Less, [b, a]),
            _ => continue,
        };
        let is_signed = matches!(primitive, SignedLess | SignedLessEqual);
        guards.push(Guard { relation, kind: mir[a].kind, is_signed, sides });
    }
    guards
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ids {
    OfWorkItems,
    Key(Option<NodeId>),
}

struct TermBuilder<'a> {
    mir: &'a Mir,
    cfg: &'a Cfg,
    ranges: &'a ValueRanges<'a>,
    ids: Ids,
    use_block: BlockId,
    terms: Vec<Term>,
    /// For each term, whether it may depend on a loop's iteration number.
    is_loop_variant: Vec<bool>,
    /// The terms for nodes, and for the iteration numbers of loops.
    nodes: Vec<(NodeId, usize)>,
    loops: Vec<(LoopId, usize)>,
    visits: usize,
}

/// A parameter of a loop's header that grows by the same step in each iteration.
struct InductionVariable {
    of: LoopId,
    start: NodeId,
    step: NodeId,
}

impl TermBuilder<'_> {
    fn add(&mut self, id: NodeId) -> Option<usize> {
        if let Some(&(_, known)) = self.nodes.iter().find(|&&(node, _)| node == id) {
            return Some(known);
        }
        self.visits += 1;
        if self.visits > MAX_VISITS {
            return None;
        }
        let (terms, nodes, loops) = (self.terms.len(), self.nodes.len(), self.loops.len());
        let term = self.exact(id).unwrap_or_else(|| {
            self.terms.truncate(terms);
            self.is_loop_variant.truncate(terms);
            self.nodes.truncate(nodes);
            self.loops.truncate(loops);
            Term::Unknown(self.ranges.at(self.mir, id, self.mir[id].block))
        });
        let position = self.push(term);
        self.nodes.push((id, position));
        Some(position)
    }

    /// The term for a node, if it may be affine.
    fn exact(&mut self, id: NodeId) -> Option<Term> {
        use Primitive::*;
        let node = &self.mir[id];
        Some(match (node.op, &node.operands[..]) {
            _ if self.ids == Ids::Key(Some(id)) => Term::Leaf(Op::GroupId(0), node.kind),
            (Op::LocalId(_) | Op::GroupId(_), _) if self.ids != Ids::OfWorkItems => return None,
            (Op::Constant(_) | Op::Input(_) | Op::LocalId(_) | Op::GroupId(_), _) => {
                Term::Leaf(node.op, node.kind)
            }
            (Op::ImageQuery(query), &[image]) if let Op::Region(image) = self.mir[image].op => {
                Term::Image(query, image)
            }
            (Op::Primitive(primitive), &[a] | &[a, _]) => {
                let last = node.operands[node.operands.len() - 1];
                let is_linear = matches!(primitive, Add | Sub | Mul | Truncate | SignExtend | ZeroExtend);
                if !is_linear && !self.may_be_constant(id, &mut { MAX_CONSTANT_NODES }) {
                    return None;
                }
                Term::Apply(primitive, self.mir[last].kind, [self.add(a)?, self.add(last)?])
            }
            (Op::Parameter, _) => {
                let InductionVariable { of, start, step } = self.induction_variable(id)?;
                let Some(iterations) = self.iterations(of) else {
                    return self.countdown(id, of, start, step);
                };
                let increase = Term::Apply(Mul, node.kind, [iterations, self.add_step(step)?]);
                Term::Apply(Add, node.kind, [self.add(start)?, self.push(increase)])
            }
            _ => return None,
        })
    }

    /// Whether a value depends only on what is known when a launch starts.
    fn may_be_constant(&self, id: NodeId, budget: &mut usize) -> bool {
        *budget = budget.saturating_sub(1);
        match self.mir[id].op {
            Op::Constant(_) | Op::Input(_) | Op::ImageQuery(_) => true,
            Op::Primitive(_) => {
                *budget > 0 && self.mir[id].operands.iter().all(|&it| self.may_be_constant(it, budget))
            }
            _ => false,
        }
    }

    /// A step is used on the back edge, where an inner loop's induction variable is past the iterations that
    /// its term describes.
    fn add_step(&mut self, step: NodeId) -> Option<usize> {
        self.add(step).filter(|&term| !self.is_loop_variant[term])
    }

    fn push(&mut self, term: Term) -> usize {
        self.is_loop_variant.push(match term {
            Term::Leaf(..) | Term::Image(..) => false,
            Term::Apply(.., operands) => operands.iter().any(|&operand| self.is_loop_variant[operand]),
            Term::Iterations { .. } | Term::Countdown { .. } | Term::Unknown(_) => true,
        });
        self.terms.push(term);
        self.terms.len() - 1
    }

    fn induction_variable(&self, parameter: NodeId) -> Option<InductionVariable> {
        let (mir, cfg, header) = (self.mir, self.cfg, self.mir[parameter].block);
        let of = cfg
            .loops_around(header)
            .next()
            .filter(|&it| cfg.loops[it].header == header && mir[parameter].op == Op::Parameter)?;
        let mut passed = mir.incoming_values(cfg, parameter);
        // Predecessors are in block order, so the preheader comes before the latch.
        let (start, next, None) = (passed.next()?, passed.next()?, passed.next()) else { return None };
        match mir.as_primitive(next, Primitive::Add)? {
            [same, step] | [step, same] if same == parameter => Some(InductionVariable { of, start, step }),
            _ => None,
        }
    }

    fn countdown(&mut self, parameter: NodeId, of: LoopId, start: NodeId, step: NodeId) -> Option<Term> {
        let (mir, cfg) = (self.mir, self.cfg);
        let step = mir.as_constant(step)?.wrapping_neg() & mir[parameter].kind.ones();
        let step = u16::try_from(step).ok()?.into();
        let is_test = |&Guard { relation, sides: [limit, tested], .. }: &Guard<NodeId>| {
            tested == parameter && relation != Relation::Equal && !cfg.contains(of, mir[limit].block)
        };
        // Every iteration that goes on has come through these blocks.
        let blocks = std::iter::successors(Some(cfg.latch(of)), |&block| cfg.dominator(block));
        let blocks = blocks.take_while(|&block| block != cfg.loops[of].header).take(MAX_DOMINATORS);
        let (block, test) = blocks
            .filter_map(|block| Some((block, guards_on_entry(mir, cfg, block).into_iter().find(is_test)?)))
            .last()?;
        let Guard { relation, kind, is_signed, sides: [limit, _] } = test;
        let test = Guard { relation, kind, is_signed, sides: [self.add(limit)?, self.add(start)?] };
        Some(Term::Countdown { test, step, has_passed: cfg.dominates(block, self.use_block) })
    }

    /// The iteration number is bounded only past the test in the loop's header.
    fn iterations(&mut self, id: LoopId) -> Option<usize> {
        if let Some(&(_, known)) = self.loops.iter().find(|&&(known, _)| known == id) {
            return Some(known);
        }
        let (mir, cfg, header) = (self.mir, self.cfg, self.cfg.loops[id].header);
        let Terminator::Branch(_, [then, otherwise]) = mir.blocks[header].terminator else { return None };
        if !cfg.contains(id, self.use_block)
            || self.use_block == header
            || cfg.contains(id, then) == cfg.contains(id, otherwise)
        {
            return None;
        }
        let body = if cfg.contains(id, then) { then } else { otherwise };
        let term = guards_on_entry(mir, cfg, body).into_iter().find_map(
            |Guard { relation, sides: [tested, limit], .. }| {
                let extends =
                    matches!(mir[tested].op, Op::Primitive(Primitive::SignExtend | Primitive::ZeroExtend));
                let tested = if extends { mir[tested].operands[0] } else { tested };
                let InductionVariable { start, step, .. } = self
                    .induction_variable(tested)
                    .filter(|it| it.of == id && relation != Relation::Equal)?;
                let least = [Primitive::SignedMin, Primitive::UnsignedMin]
                    .into_iter()
                    .find_map(|it| mir.as_primitive(limit, it));
                let [first, second] = least.unwrap_or([limit; 2]);
                let (start, step, limits) =
                    (self.add(start)?, self.add_step(step)?, [self.add(first)?, self.add(second)?]);
                Some(Term::Iterations { kind: mir[tested].kind, start, step, relation, limits })
            },
        )?;
        let position = self.push(term);
        self.loops.push((id, position));
        Some(position)
    }
}
