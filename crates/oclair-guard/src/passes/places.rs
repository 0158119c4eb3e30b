//! The pointers that point to a known place, before pointers are split.

use std::ops::Range;

use oclair_ir::Module;

use crate::body::{Access, Body, Cfg, ObjectId, Op, Value};

#[derive(Clone)]
struct Known {
    object: ObjectId,
    /// The offset and the bytes that may be accessed, unless an index varies.
    constant: Option<(i128, Range<i128>)>,
}

pub struct KnownPlaces {
    known: Vec<Option<Known>>,
    /// For each object, whether a pointer into it goes anywhere but to an access.
    pub escapes: Vec<bool>,
}

impl KnownPlaces {
    pub fn of(module: &Module, body: &Body, cfg: &Cfg) -> Self {
        let start = |instruction: &crate::body::Instruction| {
            let Op::Object(object) = instruction.op else { return None };
            Some(Known { object, constant: body.objects[object].size.map(|size| (0, 0..size.into())) })
        };
        let mut known: Vec<_> = body.instructions.values().map(start).collect();
        for value in body.values(cfg) {
            let (op, operands) = (&body[value].op, &body[value].operands);
            let Some(Known { object, constant }) = operands.first().and_then(|it| known[it.index()].clone())
            else {
                continue;
            };
            let constant = match *op {
                Op::Index(stride) => {
                    constant.zip(body.as_integer(operands[1])).and_then(|((offset, bounds), index)| {
                        Some((offset.checked_add(index.checked_mul(stride.into())?)?, bounds))
                    })
                }
                Op::Narrow(array) => constant.and_then(|(offset, bounds)| {
                    let end =
                        offset.checked_add(module.types.layout(module.inner_arrays[array].ty).size.into())?;
                    (bounds.start <= offset && end <= bounds.end).then_some((offset, offset..end))
                }),
                _ => continue,
            };
            known[value.index()] = Some(Known { object, constant });
        }

        let mut escapes = vec![false; body.objects.len()];
        for value in body.values(cfg) {
            let followed = match body[value].op {
                Op::Index(_) | Op::Narrow(_) => 1,
                Op::Access(access) => access.action.place_count(),
                _ => 0,
            };
            let others = body[value].operands[followed..].iter().filter_map(|it| known[it.index()].as_ref());
            others.for_each(|it| escapes[it.object.index()] = true);
        }
        Self { known, escapes }
    }

    pub fn object(&self, pointer: Value) -> Option<ObjectId> {
        Some(self.known.get(pointer.index())?.as_ref()?.object)
    }

    /// The object and the offset of an access, if they are constant, in bounds and aligned.
    pub fn of_access(&self, pointer: Value, access: &Access) -> Option<(ObjectId, u64)> {
        let Known { object, constant } = self.known.get(pointer.index())?.as_ref()?;
        let (offset, bounds) = constant.as_ref()?;
        let is_inside = bounds.start <= *offset && *offset <= bounds.end - i128::from(access.bytes);
        (is_inside && offset % i128::from(access.align) == 0).then_some((*object, *offset as u64))
    }
}
