//! Defects as the engine notes them: in numbers, which are put into words only once, at the end.

use std::collections::hash_map::Entry;

use oclair_ir::Span;
use oclair_mir::ssa::{Defect, SiteId};
use oclair_report::Kind;
use rustc_hash::FxHashMap;

use super::code::AccessCode;
use super::machine::Machine;
use super::mask::Mask;
use super::region::Region;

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
    Outside,
    /// It leaves the inner array of this [`Subobject`](oclair_mir::ssa::Subobject), at this offset in it.
    Strays {
        window: u64,
        offset: u64,
    },
    Forbidden,
    Misaligned {
        align: u32,
    },
}

impl Fault {
    pub fn kind(&self) -> Kind {
        match self {
            Fault::Access(access) => match access.error {
                AccessError::Null => Kind::NullPointer,
                AccessError::Outside | AccessError::Strays { .. } => Kind::OutOfBounds,
                AccessError::Forbidden => Kind::AccessFlags,
                AccessError::Misaligned { .. } => Kind::Misaligned,
            },
            Fault::Defect(Defect::DivisionByZero, _) => Kind::DivisionByZero,
            Fault::Defect(Defect::OutsideImage { .. } | Defect::NoSuchWorkItem(_), _) => Kind::OutOfBounds,
            Fault::Defect(Defect::WrongColourType, _) => Kind::ApiMisuse,
            Fault::Defect(
                Defect::UninitBranch
                | Defect::UninitAddress
                | Defect::UninitStore { .. }
                | Defect::UninitPropagated,
                _,
            ) => Kind::Uninitialized,
            Fault::Timeout => Kind::Timeout,
        }
    }
}

/// The first fault of the lowest work-item at one place, and how many there were in all.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    pub fault: Fault,
    pub site: SiteId,
    pub work_item: [u64; 3],
    pub count: u64,
    /// Orders the faults of one work-item.
    pub sequence: u64,
}

/// What repeats share. Uninitialised values of different origins are kept apart.
type Key = (Span, Kind, Option<(Defect, [u64; 4])>);

#[derive(Debug, Default)]
pub struct Faults {
    tallies: FxHashMap<Key, Tally>,
    recorded: u64,
}

impl Faults {
    pub fn add(&mut self, span: Span, tally: Tally) {
        let kind = tally.fault.kind();
        let origin = match tally.fault {
            Fault::Defect(defect, details) if kind == Kind::Uninitialized => Some((defect, details)),
            _ => None,
        };
        self.recorded += 1;
        match self.tallies.entry((span, kind, origin)) {
            Entry::Vacant(entry) => _ = entry.insert(tally),
            Entry::Occupied(entry) => {
                let known = entry.into_mut();
                let count = known.count + tally.count;
                if tally.work_item.iter().rev().lt(known.work_item.iter().rev()) {
                    *known = tally;
                }
                known.count = count;
            }
        }
    }

    pub fn absorb(&mut self, other: Faults) {
        other.tallies.into_iter().for_each(|((span, ..), tally)| self.add(span, tally));
    }

    /// How many tallies there are.
    pub fn places(&self) -> usize {
        self.tallies.len()
    }

    pub fn tallies(&self) -> impl Iterator<Item = &Tally> {
        self.tallies.values()
    }
}

impl Machine<'_> {
    #[cold]
    pub fn record(&self, site: SiteId, lane: usize, fault: Fault) {
        let faults = &mut self.notes.borrow_mut().faults;
        let tally =
            Tally { fault, site, work_item: self.global_id(lane), count: 1, sequence: faults.recorded };
        faults.add(self.code.sites[site].span, tally);
    }

    /// Records the worst flaw of each lane's access, and gives the lanes that have none.
    #[cold]
    pub fn examine(&self, code: &AccessCode, region: &Region<'_>, lanes: Mask) -> Mask {
        let (registers, bytes, align) = (&self.registers, code.access.bytes(), code.access.align);
        let is_sound = |&lane: &usize| {
            let offset = code.offset.of_lane(registers, lane);
            let is_forbidden = |writing| {
                !region.allows(writing) && if writing { code.action.writes() } else { code.action.reads() }
            };
            let error = if region.address == 0 && region.object != oclair_mir::ssa::Object::Invalid {
                AccessError::Null
            } else if code
                .leaves_subobject
                .is_some_and(|leaves_subobject| registers.get(leaves_subobject, lane) != 0)
            {
                AccessError::Strays {
                    window: registers.get(code.subobject, lane),
                    offset: code.subobject_offset.of_lane(registers, lane),
                }
            } else if offset.saturating_add(bytes as u64) > region.size as u64 {
                AccessError::Outside
            } else if is_forbidden(true) || is_forbidden(false) {
                AccessError::Forbidden
            } else if !region.address.wrapping_add(offset).is_multiple_of(align.into()) {
                AccessError::Misaligned { align }
            } else {
                return true;
            };
            let writes =
                code.action.writes() && !(matches!(error, AccessError::Forbidden) && is_forbidden(false));
            let region = registers.get(code.region, lane) as u32;
            self.record(
                code.access.site,
                lane,
                Fault::Access(BadAccess { error, writes, bytes, region, offset }),
            );
            false
        };
        lanes.lanes().filter(is_sound).collect()
    }
}
