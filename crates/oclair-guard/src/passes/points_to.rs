//! The objects that each pointer may point into. One that was loaded or made from an integer points into
//! [`Object::UNKNOWN`].

use std::collections::BTreeSet;

use oclair_ir::ValueType;

use crate::body::{Body, Cfg, Object, ObjectId, Op, Value};

#[derive(Clone, Default, PartialEq)]
pub struct Pointees {
    pub objects: BTreeSet<ObjectId>,
    /// Whether it may be confined to an inner array.
    pub may_be_confined: bool,
}

pub struct PointsTo(Vec<Pointees>);

impl PointsTo {
    pub fn of(body: &Body, cfg: &Cfg) -> Self {
        let mut all = vec![Pointees::default(); body.instructions.len()];
        for (value, instruction) in body.instructions.iter() {
            if let Op::Object(object) = instruction.op {
                all[value.index()].objects.insert(object);
            }
        }
        let pointers: Vec<_> =
            body.values(cfg).filter(|&value| body[value].ty == ValueType::Pointer).collect();
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &value in &pointers {
                let (op, mut new) = (&body[value].op, Pointees::default());
                if matches!(op, Op::Index(_) | Op::Narrow(_) | Op::Phi | Op::Select) {
                    for operand in body[value].operands.iter().map(|operand| &all[operand.index()]) {
                        new.objects.extend(&operand.objects);
                        new.may_be_confined |= operand.may_be_confined || matches!(op, Op::Narrow(_));
                    }
                } else {
                    new.objects.insert(Object::UNKNOWN);
                }
                has_changed |= new != all[value.index()];
                all[value.index()] = new;
            }
        }
        Self(all)
    }

    pub fn get(&self, pointer: Value) -> &Pointees {
        &self.0[pointer.index()]
    }

    /// The objects whose addresses the kernel stores, or makes integers of.
    pub fn exposed(&self, body: &Body, cfg: &Cfg) -> BTreeSet<ObjectId> {
        let exposed_by = |value: Value| match body[value].op {
            Op::Convert(..) => &body[value].operands[..],
            Op::Access(access) => &body[value].operands[access.action.place_count()..],
            _ => &[],
        };
        body.values(cfg)
            .flat_map(exposed_by)
            .flat_map(|&pointer| &self.get(pointer).objects)
            .copied()
            .collect()
    }
}
