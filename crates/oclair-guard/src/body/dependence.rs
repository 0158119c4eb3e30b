//! Backward slices. Values are followed through operands and through memory, but not through branches.

use oclair_ir::{AddressSpace, BinaryOp, Builtin, ImageFn};

use super::{Body, Cfg, Op, Operands, Value};

pub struct Dependence<'a> {
    body: &'a Body,
    /// For each object that is followed, the accesses that can write it.
    writers: Vec<Vec<Value>>,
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
        Self { body, writers }
    }

    /// The operands that decide whether an instruction is at fault: addresses, coordinates and divisors.
    fn checked_operands(&self, value: Value) -> Operands {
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
