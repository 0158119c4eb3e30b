//! Describes a run's sites, objects and faults in terms of the source, for findings.

mod buffer_size;
mod calculation;
mod image;
mod inaccessible;
mod variables;

use oclair_ir::{self as ir, AddressSpace, Type};
use oclair_mir::ssa::{Defect, Object, SiteId, Subobject};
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

/// The text of a finding.
pub struct Wording {
    pub message: String,
    pub label: String,
    pub help: Option<String>,
}

/// `count` and a noun, in the plural unless it is one.
pub fn counted(count: u64, noun: &str) -> String {
    match count {
        1 => format!("1 {noun}"),
        _ if noun.starts_with(char::is_lowercase) && noun.chars().all(char::is_alphanumeric) => {
            format!("{count} {noun}s")
        }
        _ => format!("{count} elements of type `{noun}`"),
    }
}

pub const TIMEOUT: &str = "the kernel ran past the time limit";

pub fn work_item([x, y, z]: [u64; 3]) -> String {
    format!("work-item ({x}, {y}, {z})")
}

/// One value alone, or several in brackets.
pub fn tuple(values: impl Iterator<Item = impl ToString>) -> String {
    match &values.map(|value| value.to_string()).collect::<Vec<_>>()[..] {
        [only] => only.clone(),
        all => format!("({})", all.join(", ")),
    }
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
                | Defect::UninitPropagated,
                _,
            ) => return None,
            (Defect::Dangling { object, writes }, _) => self.dangling(object, writes),
            (Defect::Underaligned { object, needed, .. }, _) => self.underaligned(object, needed),
            (Defect::Overflow(it, ty), _) => calculation::overflow(it, ty, details),
            (Defect::NotFinite(it, ty), _) => calculation::not_finite(it, ty, details),
            (Defect::DivisionByZero, _) => wording("integer division by zero", "the divisor is zero".into()),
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
            (Defect::OutsideImage { writes }, Some(image)) => {
                image.out_of_bounds(&self.name(region.object), writes, &details[1..])
            }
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
        let ir::PresumedPlace { file, start, .. } =
            self.module.sources[span.file].presumed(span.start..span.end);
        format!("{file}:{}:{}", start.line, start.column)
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
            Some(format!(
                "in `{}`, called at {}",
                self.module.functions[sites[site].function].name,
                self.position(sites[site].caller?)
            ))
        };
        std::iter::successors(Some(site), |&site| sites[site].caller).filter_map(call).collect()
    }

    pub fn name(&self, object: Object) -> String {
        let name = match object {
            Object::Parameter(position) => &self.kernel.parameters[position as usize].name,
            Object::Global(global) => &self.module.globals[global].name,
            Object::Variable(function, variable) => &self.module.functions[function].variables[variable].name,
            Object::Indirect(address) => return format!("the allocation at {address:#x}"),
            Object::Null | Object::Invalid | Object::Expression(_) | Object::Scratch(_) => "",
        };
        if name.is_empty() { "an unnamed object".into() } else { format!("`{name}`") }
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
        let name = self.name(region.object);
        let what = format!(
            "{} of {}",
            if access.writes { "write" } else { "read" },
            counted(access.bytes as u64, "byte")
        );
        if let Some((reason, size)) = region.inaccessibility() {
            return self.inaccessible(&what, region, reason, size);
        }
        let wording = |message, label| Wording { message, label, help: None };
        match access.error {
            AccessError::Null => {
                let label = match region.object {
                    Object::Parameter(_) => format!("the host passed null for {name}"),
                    _ => "this pointer is null".into(),
                };
                wording(format!("{what} through a null pointer"), label)
            }
            AccessError::OutOfBounds if region.object == Object::Invalid => {
                wording(format!("{what} outside every object"), format!("nothing lies at the address {:#x}", access.offset))
            }
            AccessError::OutOfBounds => self.out_of_bounds(&what, access, record),
            AccessError::OutsideSubobject { subobject, offset } => {
                let Some((array, size)) = Subobject::unpack(subobject) else { return self.out_of_bounds(&what, access, record) };
                let array = &self.module.inner_arrays[array];
                let named = if array.name.is_empty() { name } else { format!("`{}`", array.name) };
                match self.module.types[array.ty] {
                    _ if size == 0 => wording(format!("{what} outside the array that holds {named}"), "an earlier index is out of bounds".into()),
                    Type::Array { element, .. } => {
                        let name = if array.is_row { format!("a row of {named}") } else { format!("the member {named}") };
                        self.index_out_of_bounds(&what, &name, Some(element), offset, access.bytes as u64, size)
                    }
                    _ => self.out_of_bounds(&what, access, record),
                }
            }
            AccessError::Forbidden if region.space == AddressSpace::Constant && access.writes => {
                wording(format!("{what} to constant memory"), format!("{name} is `constant`"))
            }
            AccessError::Forbidden => {
                let (direction, only, flag) = if access.writes { ("to", "read", "READ") } else { ("from", "write", "WRITE") };
                wording(format!("{what} {direction} the {only}-only buffer {name}"), format!("{name} was created with `CL_MEM_{flag}_ONLY`"))
            }
            AccessError::Misaligned { align } => Wording {
                message: format!("{what} at a misaligned address"),
                label: format!("byte {} of {name}, but the address must be a multiple of {align}", access.offset),
                help: Some("`vloadN` and `vstoreN` need only the alignment of one element; a packed struct needs none".into()),
            },
        }
    }

    fn out_of_bounds(&self, what: &str, access: BadAccess, record: &FaultRecord) -> Wording {
        let region = self.run.regions.get(access.region.into());
        let element = self.element(region);
        let mut wording = self.index_out_of_bounds(
            what,
            &self.name(region.object),
            element,
            access.offset,
            access.bytes as u64,
            region.size as u64,
        );
        wording.help = self.size_help(region, access.offset, record);
        wording
    }

    /// The wording for an access of `bytes` at `offset` in an object of `size` bytes.
    fn index_out_of_bounds(
        &self,
        what: &str,
        name: &str,
        element: Option<ir::TypeId>,
        offset: u64,
        bytes: u64,
        size: u64,
    ) -> Wording {
        let (types, offset) = (&self.module.types, i128::from(offset.cast_signed()));
        let side = if offset < 0 { "before the start" } else { "past the end" };
        let element = element
            .filter(|&element| types[element] != Type::Void)
            .map(|element| (types.name(element), types.layout(element).size));
        let label = match element {
            Some((noun, stride))
                if stride > 0 && offset.rem_euclid(stride.into()) + i128::from(bytes) <= stride.into() =>
            {
                format!(
                    "index {}, but {name} holds {}",
                    offset.div_euclid(stride.into()),
                    counted(size / stride, &noun)
                )
            }
            _ => format!(
                "bytes {offset} to {}, but {name} holds {}",
                offset + i128::from(bytes) - 1,
                counted(size, "byte")
            ),
        };
        Wording { message: format!("{what} {side} of {name}"), label, help: None }
    }
}
