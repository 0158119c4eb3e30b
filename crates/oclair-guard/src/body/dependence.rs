//! Backward slices. Values are followed through operands and through memory, but not through branches.

use oclair_ir::{AddressSpace, BinaryOp, Builtin, ImageFn};
use rustc_hash::FxHashMap;

use super::{BlockId, Body, Cfg, Op, Operands, Value};

pub struct Dependence<'a> {
    body: &'a Body,
    /// For each object that is followed, the accesses that can write it.
    writers: Vec<Vec<Value>>,
    /// The conditions that some phis count as depending on.
    conditions: FxHashMap<Value, Operands>,
}

impl<'a> Dependence<'a> {
    /// Follows values through memory of these spaces. Pointers must have been split.
    pub fn of(body: &'a Body, cfg: &Cfg, spaces: &[AddressSpace]) -> Self {
        let mut writers = vec![Vec::new(); body.objects.len()];
        for value in body.values(cfg) {
            for place in body.places(value).iter().filter(|place| place.writes) {
                let followed = body.targets[place.targets]
                    .iter()
                    .filter(|&&it| spaces.contains(&body.objects[it].space));
                followed.for_each(|object| writers[object.index()].push(value));
            }
        }
        Self { body, writers, conditions: FxHashMap::default() }
    }

    /// Treats a branch around a little arithmetic as a select, as the virtual device does.
    pub fn through_short_branches(mut self, cfg: &Cfg) -> Self {
        for &join in cfg.order.iter().filter(|&&block| !cfg.is_loop_header(block)) {
            let phis = self.body.blocks[join].instructions.iter().filter(|&&it| self.body[it].op == Op::Phi);
            if let Some(conditions) = short_branches(self.body, cfg, join) {
                self.conditions.extend(phis.map(|&phi| (phi, conditions.clone())));
            }
        }
        self
    }

    /// The operands that decide whether an instruction is at fault: addresses, coordinates and divisors.
    pub fn checked_operands(&self, value: Value) -> Operands {
        let operands = &self.body[value].operands;
        match self.body[value].op {
            Op::Access(_) => self
                .body
                .places(value)
                .iter()
                .flat_map(|it| [it.object, it.offset, it.leaves_inner])
                .collect(),
            Op::Binary(BinaryOp::Div | BinaryOp::Rem) | Op::Builtin(Builtin::Image(ImageFn::Write, _), _) => {
                operands[1..2].into()
            }
            Op::Builtin(Builtin::Image(..), _) => operands[1..].into(),
            _ => Operands::new(),
        }
    }

    /// For each value, whether an address, a divisor or a branch depends on it.
    pub fn decisive_values(body: &'a Body, cfg: &Cfg) -> Vec<bool> {
        let this = Self::of(body, cfg, &[AddressSpace::Private]);
        let branches = cfg.order.iter().filter_map(|&block| body.blocks[block].selector);
        // The least number is tested for before it is divided by -1.
        let may_overflow = |&value: &Value| {
            let is_division = matches!(body[value].op, Op::Binary(BinaryOp::Div | BinaryOp::Rem));
            is_division
                && body[value].ty.scalar().is_some_and(|ty| ty.is_signed())
                && body.as_integer(body[value].operands[1]).is_none_or(|it| it == -1)
        };
        let dividends = body.values(cfg).filter(may_overflow).map(|value| body[value].operands[0]);
        this.slice(
            body.values(cfg).flat_map(|value| this.checked_operands(value)).chain(branches).chain(dividends),
        )
    }

    /// For each value, whether one of `roots` is it or depends on it.
    pub fn slice(&self, roots: impl IntoIterator<Item = Value>) -> Vec<bool> {
        let mut is_in_slice = vec![false; self.body.instructions.len()];
        let (mut pending, mut is_read) = (Vec::from_iter(roots), vec![false; self.writers.len()]);
        while let Some(value) = pending.pop() {
            if std::mem::replace(&mut is_in_slice[value.index()], true) {
                continue;
            }
            pending.extend(&self.body[value].operands);
            pending.extend(self.conditions.get(&value).into_iter().flatten());
            for place in self.body.places(value).iter().filter(|place| place.reads) {
                for object in &self.body.targets[place.targets] {
                    if !std::mem::replace(&mut is_read[object.index()], true) {
                        pending.extend(&self.writers[object.index()]);
                    }
                }
            }
        }
        is_in_slice
    }
}

/// The conditions between a block and its dominator, if what lies there has no effect and costs little.
fn short_branches(body: &Body, cfg: &Cfg, join: BlockId) -> Option<Operands> {
    const MAX_COST: usize = 8;
    let (start, mut blocks, mut next) = (cfg.immediate_dominator(join), vec![join], 0);
    while let Some(&block) = blocks.get(next) {
        for &from in &cfg.predecessors[block.index()] {
            blocks.extend((from != start && !blocks.contains(&from)).then_some(from));
        }
        next += 1;
        (next <= 2 * MAX_COST && !cfg.is_loop_header(block)).then_some(())?;
    }
    let own = body.blocks[join].instructions.iter().filter(|&&it| body[it].op == Op::Phi);
    let cost = |&value: &Value| match body[value].op {
        Op::Convert(..)
        | Op::Bitcast
        | Op::Swizzle(_)
        | Op::Compose
        | Op::Builtin(Builtin::WorkItem(_), _) => Some(0),
        ref op => op.is_pure().then_some(usize::from(body[value].ty.width())),
    };
    let total: Option<usize> =
        blocks[1..].iter().flat_map(|&it| &body.blocks[it].instructions).chain(own).map(cost).sum();
    blocks[0] = start;
    let is_closed = blocks
        .iter()
        .flat_map(|&it| &body.blocks[it].successors)
        .all(|it| *it == join || blocks[1..].contains(it));
    (is_closed && total? <= MAX_COST)
        .then(|| blocks.iter().filter_map(|&it| body.blocks[it].selector).collect())
}
