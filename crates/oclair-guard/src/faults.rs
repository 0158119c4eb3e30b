//! From a fault buffer to findings.

use std::collections::BTreeMap;

use oclair_ir::{Builtin, Id, ImageFn, Span, Type};
use oclair_report::wording::{self, AccessError, BadAccess, Wording};
use oclair_report::{Finding, Kind, Location};
use rustc_hash::FxHashMap;

use crate::abi::{self, KEYS_PER_INSTRUCTION, RECORD_WORDS, error, shape};
use crate::body::{Object, ObjectKind, Op, Value, inner_array};
use crate::{Kernel, NdRange};

/// A fault as the device recorded it, with the count of all that have its key.
#[derive(Clone, Copy)]
struct Record {
    key: u32,
    sequence: u32,
    work_item: [u64; 3],
    details: [u64; 5],
    count: u64,
}

impl Record {
    /// The first fault of the lowest work-item stands for the others.
    fn rank(&self) -> impl Ord + use<> {
        let [x, y, z] = self.work_item;
        (z, y, x, self.sequence)
    }
}

/// The findings in the bytes of a fault buffer. `launched` has each kernel that has used the buffer since it was
/// cleared, with the range of its last launch; a kernel's repeats are harmless. A fault whose address or divisor comes
/// from another fault is left out, as on the virtual device.
pub fn decode<'a>(bytes: &[u8], launched: impl IntoIterator<Item = (&'a Kernel, NdRange)>) -> Vec<Finding> {
    let (records, mut findings) = (records(bytes), Vec::new());
    let kernels: BTreeMap<_, _> =
        launched.into_iter().map(|(kernel, range)| (kernel.first_key, (kernel, range))).collect();
    for (kernel, range) in kernels.into_values() {
        findings.extend(Decoder { kernel, range }.findings(&records));
    }
    if bytes.get(4..8).is_some_and(|lost| lost != [0; 4]) {
        let message = format!("there were faults in over {} places, and only those are reported", abi::SLOTS);
        findings.push(Finding::new(Kind::Unchecked, message));
    }
    findings
}

/// The best record for each key.
fn records(bytes: &[u8]) -> Vec<Record> {
    let uints = |bytes: &[u8; 16]| [0, 1, 2].map(|at| u32::from_le_bytes(bytes.as_chunks().0[at]));
    let slots =
        bytes.get(abi::SLOTS_START..abi::RECORDS_START).unwrap_or_default().as_chunks().0.iter().map(uints);
    let counts: FxHashMap<_, _> =
        slots.map(|[key, low, high]| (key, u64::from(high) << 32 | u64::from(low))).collect();
    let read = |bytes: &[u8; RECORD_WORDS * 8]| {
        let [head, x, y, z, details @ ..]: [u64; RECORD_WORDS] =
            std::array::from_fn(|at| u64::from_le_bytes(bytes.as_chunks().0[at]));
        let (key, sequence) = (head as u32, (head >> 32) as u32);
        Some(Record {
            key,
            sequence,
            work_item: [x, y, z],
            details,
            count: *counts.get(&key).filter(|_| key != 0)?,
        })
    };
    let mut all: Vec<_> =
        bytes.get(abi::RECORDS_START..).unwrap_or_default().as_chunks().0.iter().filter_map(read).collect();
    all.sort_by_key(|record| (record.key, record.rank()));
    all.dedup_by_key(|record| record.key);
    all.sort_by_key(Record::rank);
    all
}

struct Decoder<'a> {
    kernel: &'a Kernel,
    range: NdRange,
}

/// The faults of one kind at one place in the source.
struct Fault {
    value: Value,
    span: Span,
    kind: Kind,
    record: Record,
}

impl Decoder<'_> {
    fn findings(&self, records: &[Record]) -> Vec<Finding> {
        let mut faults = Vec::<Fault>::new();
        for new in records.iter().filter_map(|&record| self.fault(record)) {
            match faults.iter_mut().find(|known| (known.span, known.kind) == (new.span, new.kind)) {
                Some(known) => known.record.count = known.record.count.saturating_add(new.record.count),
                None => faults.push(new),
            }
        }
        let is_explained = self.kernel.root_causes.symptoms(
            (&self.kernel.module, self.kernel.declaration()),
            self.range,
            &Vec::from_iter(faults.iter().map(|fault| (fault.span, fault.kind))),
        );
        faults
            .iter()
            .zip(is_explained)
            .filter(|(_, is_explained)| !is_explained)
            .filter_map(|it| self.finding(it.0))
            .collect()
    }

    fn fault(&self, record: Record) -> Option<Fault> {
        let number = record.key.checked_sub(self.kernel.first_key)?;
        let value = Id::new((number / KEYS_PER_INSTRUCTION) as usize);
        let instruction = self.kernel.body.instructions.get(value)?;
        let kind = match (&instruction.op, number % KEYS_PER_INSTRUCTION) {
            (Op::Access(_), error::NULL_POINTER) => Kind::NullPointer,
            (Op::Access(_), error::FORBIDDEN) => Kind::AccessFlags,
            (Op::Access(_), error::MISALIGNED) => Kind::Misaligned,
            (Op::Access(_), error::OUT_OF_BOUNDS) | (Op::Builtin(..), _) => Kind::OutOfBounds,
            (Op::CheckFinite(_), _) => Kind::Nan,
            (Op::Unreachable, _) => Kind::Assertion,
            _ => Kind::DivisionByZero,
        };
        Some(Fault { value, span: instruction.origin.span, kind, record })
    }

    fn finding(&self, fault: &Fault) -> Option<Finding> {
        let (module, body) = (&self.kernel.module, &self.kernel.body);
        let Wording { message, label, help } = self.wording(fault)?;
        let calls =
            std::iter::successors(body[fault.value].origin.call, |&call| body.calls[call].origin.call);
        let note = |call| {
            let crate::body::Call { callee, origin } = body.calls[call];
            let caller =
                origin.call.map_or(self.kernel.declaration().function, |call| body.calls[call].callee);
            wording::called_at(module, callee, caller, origin.span)
        };
        Some(Finding {
            kernel: self.kernel.declaration().name.clone(),
            count: fault.record.count,
            locations: vec![Location::new(&module.sources, fault.span, label)],
            work_item: Some(fault.record.work_item),
            notes: calls.filter_map(note).collect(),
            help,
            ..Finding::new(fault.kind, message)
        })
    }

    fn wording(&self, fault: &Fault) -> Option<Wording> {
        let (body, [a, b, c, d, _]) = (&self.kernel.body, fault.record.details);
        let Some(first) = body[fault.value].operands.first().map(|&it| &body[it]) else {
            return (fault.kind == Kind::Assertion).then(wording::unreachable);
        };
        match body[fault.value].op {
            Op::Access(_) => self.bad_access(fault),
            Op::Builtin(Builtin::Image(function, shape), _) => {
                let Op::Parameter(position) = first.op else { return None };
                let name =
                    wording::object_name(&self.kernel.declaration().parameters[position as usize].name);
                let sizes = [c, c >> 32, d].map(|size| size as u32);
                Some(wording::outside_image(
                    &name,
                    shape,
                    sizes,
                    function == ImageFn::Write,
                    &[a, a >> 32, b],
                ))
            }
            Op::CheckFinite(calculation) => {
                Some(wording::not_finite(calculation, first.ty.scalar()?, [a, b, c, d]))
            }
            _ => Some(wording::division_by_zero()),
        }
    }

    fn bad_access(&self, Fault { kind, record, .. }: &Fault) -> Option<Wording> {
        let (Kernel { module, body, .. }, [head, offset, size, inner, inner_offset]) =
            (self.kernel, record.details);
        let (shape, id) = (head as u32, Id::new(((head >> 32) as usize).min(body.objects.len() - 1)));
        let Object { kind: object, space, ty, .. } = body.objects[id];
        let error = match kind {
            Kind::NullPointer => AccessError::Null,
            Kind::AccessFlags => AccessError::Forbidden,
            Kind::Misaligned => AccessError::Misaligned(shape >> 8 & 0xff),
            _ if shape & shape::LEAVES_INNER != 0 => {
                let (array, size) = inner_array::unpack(inner)?;
                AccessError::OutsideInnerArray { array, size, offset: inner_offset }
            }
            _ if object == ObjectKind::Unknown => AccessError::Unowned,
            _ => AccessError::OutOfBounds,
        };
        let is_parameter = matches!(object, ObjectKind::Parameter(_));
        let name = match object {
            // Without an inner array, the last detail is the object's address.
            ObjectKind::Indirect if shape & shape::LEAVES_INNER == 0 => {
                wording::allocation_name(inner_offset)
            }
            _ => wording::object_name(body.object_name(module, self.kernel.declaration(), id)),
        };
        let element = ty.map(|ty| match module.types[ty] {
            Type::Array { element, .. } if !is_parameter => element,
            _ => ty,
        });
        let access = BadAccess {
            module,
            error,
            writes: shape & shape::WRITES != 0,
            bytes: (shape & 0xff).into(),
            offset,
            name,
            is_parameter,
            space,
            element,
            size,
            work_item: record.work_item,
            count: record.count,
            global_size: self.range.global,
            local_size: self.range.local.unwrap_or([1; 3]),
        };
        Some(access.wording())
    }
}
