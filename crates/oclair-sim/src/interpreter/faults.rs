//! Faults: defects as the interpreter records them. They hold only numbers, and become findings after the
//! launch.

use std::collections::hash_map::Entry;

use oclair_ir::Span;
use oclair_mir::ssa::{Defect, SiteId};
use oclair_report::Kind;
use rustc_hash::FxHashMap;

use super::code::AccessCode;
use super::machine::Machine;
use super::mask::Mask;
use super::region::Region;
use crate::memory::Buffer;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Access(BadAccess),
    /// A defect, and the values that come with it.
    Defect(Defect, [u64; 4]),
    /// The launch was stopped here.
    Timeout,
}

#[derive(Clone, Copy, Debug)]
pub struct BadAccess {
    pub error: AccessError,
    pub writes: bool,
    pub bytes: usize,
    pub region: u32,
    pub offset: u64,
}

#[derive(Clone, Copy, Debug)]
pub enum AccessError {
    Null,
    OutOfBounds,
    /// It leaves the member array or row of this packed [`Subobject`](oclair_mir::ssa::Subobject), at this
    /// offset.
    OutsideSubobject {
        subobject: u64,
        offset: u64,
    },
    Forbidden,
    Misaligned {
        align: u32,
    },
}

impl Fault {
    /// Whether it is merged only with faults that have the same values.
    pub fn is_told_apart_by_values(&self) -> bool {
        self.kind() == Kind::Uninitialized || matches!(self, Fault::Defect(Defect::Underaligned { .. }, _))
    }

    pub fn kind(&self) -> Kind {
        match self {
            Fault::Access(access) => match access.error {
                AccessError::Null => Kind::NullPointer,
                AccessError::OutOfBounds | AccessError::OutsideSubobject { .. } => Kind::OutOfBounds,
                AccessError::Forbidden => Kind::AccessFlags,
                AccessError::Misaligned { .. } => Kind::Misaligned,
            },
            Fault::Defect(Defect::DivisionByZero, _) => Kind::DivisionByZero,
            Fault::Defect(Defect::Unreachable, _) => Kind::Assertion,
            Fault::Defect(Defect::Overflow(..), _) => Kind::Overflow,
            Fault::Defect(Defect::NotFinite(..), _) => Kind::Nan,
            Fault::Defect(Defect::OutsideImage { .. } | Defect::NoSuchWorkItem(_), _) => Kind::OutOfBounds,
            Fault::Defect(Defect::Dangling { .. }, _) => Kind::DanglingPointer,
            Fault::Defect(Defect::Underaligned { .. }, _) => Kind::Misaligned,
            Fault::Defect(Defect::Misuse(..), _) => Kind::BuiltinMisuse,
            Fault::Defect(Defect::WrongColourType, _) => Kind::ApiMisuse,
            Fault::Defect(
                Defect::UninitBranch
                | Defect::UninitCompareExchange
                | Defect::UninitAddress
                | Defect::UninitStore { .. }
                | Defect::UninitPropagated { .. },
                _,
            ) => Kind::Uninitialized,
            Fault::Timeout => Kind::Timeout,
        }
    }
}

/// The first fault of the lowest work-item at one source location, and how many faults there were there.
#[derive(Clone, Copy, Debug)]
pub struct FaultRecord {
    pub fault: Fault,
    pub site: SiteId,
    pub work_item: [u64; 3],
    pub count: u64,
    /// Orders the faults of one work-item.
    pub sequence: u64,
}

/// Faults with equal keys are merged. Uninitialised values of different origins have different keys, and so have
/// different misuses of one call.
type Key = (Span, Kind, Option<(Defect, [u64; 4])>);

#[derive(Debug, Default)]
pub struct Faults {
    records: FxHashMap<Key, FaultRecord>,
    recorded: u64,
}

impl Faults {
    pub fn add(&mut self, span: Span, record: FaultRecord) {
        let kind = record.fault.kind();
        let origin = match record.fault {
            Fault::Defect(defect, details) if record.fault.is_told_apart_by_values() => {
                Some((defect, details))
            }
            Fault::Defect(defect @ Defect::Misuse(..), _) => Some((defect, [0; 4])),
            _ => None,
        };
        self.recorded += 1;
        match self.records.entry((span, kind, origin)) {
            Entry::Vacant(entry) => _ = entry.insert(record),
            Entry::Occupied(entry) => {
                let known = entry.into_mut();
                let count = known.count + record.count;
                if record.work_item.iter().rev().lt(known.work_item.iter().rev()) {
                    *known = record;
                }
                known.count = count;
            }
        }
    }

    pub fn merge(&mut self, other: Faults) {
        other.records.into_iter().for_each(|((span, ..), record)| self.add(span, record));
    }

    /// How often faults have been added.
    pub fn recorded(&self) -> u64 {
        self.recorded
    }

    /// How many records there are.
    pub fn distinct_count(&self) -> usize {
        self.records.len()
    }

    pub fn records(&self) -> impl Iterator<Item = &FaultRecord> {
        self.records.values()
    }
}

impl Machine<'_> {
    /// Records the fault of the lowest work-item among some lanes, and counts the others with it.
    pub fn record(&self, site: SiteId, lanes: Mask, fault: impl FnOnce(usize) -> Fault) {
        let Some((lane, work_item)) = self.lowest_work_item(self.batch, lanes) else { return };
        let (faults, count) = (&mut self.output.borrow_mut().faults, lanes.count() as u64);
        let record = FaultRecord { fault: fault(lane), site, work_item, count, sequence: faults.recorded };
        faults.add(self.code.sites[site].span, record);
    }

    /// Records the most serious fault of each lane's access, and returns the lanes that have none.
    #[cold]
    pub fn diagnose(&self, code: &AccessCode, region: &Region<'_>, lanes: Mask) -> Mask {
        let (registers, bytes, align) = (&self.registers, code.access.bytes(), code.access.align);
        let is_forbidden = |writing| {
            !region.allows(writing) && if writing { code.action.writes() } else { code.action.reads() }
        };
        let (is_read_forbidden, is_write_forbidden) = (is_forbidden(false), is_forbidden(true));
        let offset = |lane| code.offset.of_lane(registers, lane);
        let mut valid = lanes;
        // Takes the lanes that have no more serious fault.
        let mut take = |faulty: Mask, error: &dyn Fn(usize) -> AccessError| {
            let faulty = faulty & valid;
            valid = valid - faulty;
            self.record(code.access.site, faulty, |lane| {
                let (error, region) = (error(lane), registers.get(code.region, lane) as u32);
                let writes =
                    code.action.writes() && !(matches!(error, AccessError::Forbidden) && is_read_forbidden);
                Fault::Access(BadAccess { error, writes, bytes, region, offset: offset(lane) })
            });
            if region.buffer.is_some_and(Buffer::is_sub_buffer) {
                faulty.for_each(|lane| self.access_parent(code, region, offset(lane), lane));
            }
        };
        if region.address == 0 && region.object != oclair_mir::ssa::Object::Invalid {
            take(lanes, &|_| AccessError::Null);
        }
        let leaving = code.leaves_subobject.map_or(Mask::NONE, |it| registers.where_true(it, lanes));
        let starts = (region.size as u64 + 1).saturating_sub(bytes as u64);
        let outside = code.offset.lanes_where(registers, lanes, 0, |offset| offset >= starts);
        take(leaving | outside, &|lane| match leaving.contains(lane) {
            true => AccessError::OutsideSubobject {
                subobject: registers.get(code.subobject, lane),
                offset: code.subobject_offset.of_lane(registers, lane),
            },
            false => AccessError::OutOfBounds,
        });
        if is_read_forbidden || is_write_forbidden {
            take(lanes, &|_| AccessError::Forbidden);
        }
        let is_misaligned = |address| address & u64::from(align - 1) != 0;
        let misaligned = code.offset.lanes_where(registers, lanes - outside, region.address, is_misaligned);
        take(misaligned, &|_| AccessError::Misaligned { align });
        valid
    }
}
