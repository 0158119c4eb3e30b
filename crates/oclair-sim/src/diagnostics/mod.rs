//! Describes a run's sites, objects and faults in terms of the source, for findings.

mod image;
mod inaccessible;
mod variables;

use oclair_ir::{self as ir, Type};
use oclair_mir::ssa::{Defect, Object, SiteId, Subobject};
use oclair_report::wording;
pub use oclair_report::wording::{Wording, counted, tuple};
use oclair_report::{Finding, Kind, Location, MisuseText, Severity};

use crate::interpreter::faults::{AccessError, BadAccess, Fault, FaultRecord};
use crate::interpreter::region::Region;
use crate::interpreter::run::Run;
use crate::memory::Inaccessible;

/// Maps the sites and regions of one run to source locations and names, and builds findings from them.
pub struct Symboliser<'a> {
    pub module: &'a ir::Module,
    pub kernel: &'a ir::Kernel,
    pub run: &'a Run<'a>,
}

pub const TIMEOUT: &str = "the kernel ran past the time limit";

pub fn work_item([x, y, z]: [u64; 3]) -> String {
    format!("work-item ({x}, {y}, {z})")
}

impl Symboliser<'_> {
    /// A finding that happened once.
    pub fn finding(
        &self,
        kind: Kind,
        message: impl Into<String>,
        site: SiteId,
        label: impl Into<String>,
        work_item: [u64; 3],
    ) -> Finding {
        let mut finding = Finding::new(kind, message);
        finding.kernel.clone_from(&self.kernel.name);
        finding.work_item = Some(work_item);
        finding.locations.push(self.location(site, label));
        finding.notes = self.calls(site);
        finding
    }

    /// The finding for a fault, or `None` if a checker reports that kind itself.
    pub fn fault(&self, record: &FaultRecord) -> Option<Finding> {
        let wording = match record.fault {
            Fault::Access(access) => self.bad_access(access, record),
            Fault::Defect(defect, details) => self.defect(defect, details)?,
            Fault::Timeout => {
                Wording { message: TIMEOUT.into(), label: "it was stopped in this loop".into(), help: None }
            }
        };
        let mut finding =
            self.finding(record.fault.kind(), wording.message, record.site, wording.label, record.work_item);
        (finding.count, finding.help) = (record.count, wording.help);
        if let Fault::Defect(defect, _) = record.fault {
            self.add_declaration(&mut finding, defect);
        }
        if let Fault::Defect(Defect::Misuse(misuse, _), _) = record.fault {
            finding.severity = Severity::of_misuse(misuse);
        }
        if let Fault::Access(access) = record.fault
            && let Some((Inaccessible::Freed, _)) =
                self.run.regions.get(access.region.into()).inaccessibility()
        {
            finding.kind = Kind::DanglingPointer;
        }
        if finding.kind == Kind::Overflow {
            finding.severity = Severity::Warning;
        }
        Some(finding)
    }

    fn defect(&self, defect: Defect, details: [u64; 4]) -> Option<Wording> {
        let wording = |message: &str, label| Wording { message: message.into(), label, help: None };
        let region = self.run.regions.get(details[0]);
        Some(match (defect, region.image) {
            (
                Defect::UninitBranch
                | Defect::UninitCompareExchange
                | Defect::UninitAddress
                | Defect::UninitStore { .. }
                | Defect::UninitPropagated { .. },
                _,
            ) => return None,
            (Defect::Dangling { object, writes }, _) => self.dangling(object, writes),
            (Defect::Underaligned { object, needed, .. }, _) => self.underaligned(object, needed),
            (Defect::Overflow(it, ty), _) => wording::overflow(it, ty, details),
            (Defect::NotFinite(it, ty), _) => wording::not_finite(it, ty, details),
            (Defect::DivisionByZero, _) => wording::division_by_zero(),
            (Defect::Unreachable, _) => wording::unreachable(),
            (Defect::Misuse(misuse, ty), _) => {
                let MisuseText { message, label, help } = MisuseText::new(misuse, ty, details);
                Wording { help: Some(help.into()), ..wording(message, label) }
            }
            (Defect::NoSuchWorkItem(collective), _) => {
                let (group, axes) = match collective {
                    ir::Collective::WorkGroup => ("work-group", self.run.range.dimensions as usize),
                    ir::Collective::SubGroup => ("sub-group", 1),
                };
                let label = format!("it has no work-item {}", tuple(details[..axes].iter()));
                wording(&format!("broadcast from outside the {group}"), label)
            }
            (Defect::OutsideImage { writes }, Some(image)) => wording::outside_image(
                &self.name(region.object),
                image.shape,
                image.size,
                writes,
                &details[1..],
            ),
            (Defect::WrongColourType, Some(image)) => image.wrong_colour_type(&self.name(region.object)),
            (Defect::OutsideImage { .. } | Defect::WrongColourType, None) => {
                wording("access to an image that is not an argument", "this is not an image".into())
            }
        })
    }

    pub fn location(&self, site: SiteId, label: impl Into<String>) -> Location {
        Location::new(&self.module.sources, self.run.code.sites[site].span, label)
    }

    /// `FILE:LINE:COLUMN`.
    pub fn position(&self, site: SiteId) -> String {
        self.position_of(self.run.code.sites[site].span)
    }

    pub fn position_of(&self, span: ir::Span) -> String {
        wording::position(&self.module.sources, span)
    }

    /// Names the element of a region that holds the byte at `offset`, such as `` `tile[2][3]` ``.
    pub fn element_name_at(&self, region: &Region<'_>, mut offset: u64) -> String {
        let (types, name) = (&self.module.types, self.name(region.object));
        let (Some(mut path), Some(mut ty), None) =
            (name.strip_suffix('`').map(str::to_owned), region.ty, region.image)
        else {
            return format!("byte {offset} of {name}");
        };
        let mut is_indexed = matches!(region.object, Object::Parameter(_));
        loop {
            match types[ty] {
                _ if std::mem::take(&mut is_indexed) => {}
                Type::Array { element, .. } => ty = element,
                _ => return path + "`",
            }
            let size = types.layout(ty).size.max(1);
            path += &format!("[{}]", offset / size);
            offset %= size;
        }
    }

    /// The calls that lead to a site, innermost first.
    pub fn calls(&self, site: SiteId) -> Vec<String> {
        let sites = &self.run.code.sites;
        let call = |site: SiteId| {
            let call = sites[sites[site].caller?];
            wording::called_at(self.module, sites[site].function, call.function, call.span)
        };
        std::iter::successors(Some(site), |&site| sites[site].caller).filter_map(call).collect()
    }

    pub fn name(&self, object: Object) -> String {
        let name = match object {
            Object::Parameter(position) => &self.kernel.parameters[position as usize].name,
            Object::Global(global) => &self.module.globals[global].name,
            Object::Variable(function, variable) => &self.module.functions[function].variables[variable].name,
            Object::Indirect(address) => return wording::allocation_name(address),
            Object::Null | Object::Invalid | Object::Expression(_) | Object::Scratch(_) => "",
        };
        wording::object_name(name)
    }

    /// The type of a region's elements, or of the region if it is not an array.
    pub fn element(&self, region: &Region<'_>) -> Option<ir::TypeId> {
        match (region.object, self.module.types[region.ty?]) {
            (Object::Global(_) | Object::Variable(..), Type::Array { element, .. }) => Some(element),
            _ => region.ty,
        }
    }

    fn bad_access(&self, access: BadAccess, record: &FaultRecord) -> Wording {
        let region = self.run.regions.get(access.region.into());
        if let Some((reason, size)) = region.inaccessibility() {
            return self.inaccessible(
                &wording::access_noun(access.writes, access.bytes as u64),
                region,
                reason,
                size,
            );
        }
        let error = match access.error {
            AccessError::Null => wording::AccessError::Null,
            AccessError::OutOfBounds if region.object == Object::Invalid => wording::AccessError::Unowned,
            AccessError::OutsideSubobject { subobject, offset }
                if let Some((array, size)) = Subobject::unpack(subobject) =>
            {
                wording::AccessError::OutsideInnerArray { array, size, offset }
            }
            AccessError::OutOfBounds | AccessError::OutsideSubobject { .. } => {
                wording::AccessError::OutOfBounds
            }
            AccessError::Forbidden => wording::AccessError::Forbidden,
            AccessError::Misaligned { align } => wording::AccessError::Misaligned(align),
        };
        let described = wording::BadAccess {
            module: self.module,
            error,
            writes: access.writes,
            bytes: access.bytes as u64,
            offset: access.offset,
            name: self.name(region.object),
            is_parameter: matches!(region.object, Object::Parameter(_)),
            space: region.space,
            element: self.element(region),
            size: region.size as u64,
            work_item: record.work_item,
            count: record.count,
            global_size: self.run.range.global,
            local_size: self.run.range.local,
        };
        described.wording()
    }
}
