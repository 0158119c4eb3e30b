//! The wording for accesses that an object's declaration does not allow.

use oclair_ir::Span;
use oclair_mir::ssa::{Defect, Object};
use oclair_report::{Finding, Location, Severity};

use super::{Symboliser, Wording, counted};

impl Symboliser<'_> {
    pub(super) fn dangling(&self, object: Object, writes: bool) -> Wording {
        let ended = match object {
            Object::Variable(function, id)
                if self.module.functions[function].variables[id].lifetime.is_none() =>
            {
                format!("`{}` has returned", self.module.functions[function].name)
            }
            _ => "its lifetime has ended".into(),
        };
        let access = if writes { "write to" } else { "read of" };
        Wording {
            message: format!("{access} {} after {ended}", self.name(object)),
            label: "this pointer has outlived what it points to".into(),
            help: Some("declare the object in a block that lasts as long as the pointer is used".into()),
        }
    }

    pub(super) fn underaligned(&self, object: Object, needed: u32) -> Wording {
        let help = match object {
            Object::Parameter(_) => {
                "declare the parameter as a pointer to the widest type that it holds".into()
            }
            _ => {
                format!("declare it with `__attribute__((aligned({needed})))`, or use `vloadN` and `vstoreN`")
            }
        };
        Wording {
            message: format!("an access to {} is aligned only by luck", self.name(object)),
            label: format!("this address must be a multiple of {needed}"),
            help: Some(help),
        }
    }

    /// Adds the declaration of the object that a defect is about, if it is about one.
    pub(super) fn add_declaration(&self, finding: &mut Finding, defect: Defect) {
        let (object, label) = match defect {
            Defect::Dangling { object, .. } => (object, "it is declared here".into()),
            Defect::Underaligned { object, declared, .. } => {
                finding.severity = Severity::Warning;
                (object, format!("declared with an alignment of {}", counted(declared.into(), "byte")))
            }
            _ => return,
        };
        let location = |span| Location::new(&self.module.sources, span, label);
        finding.locations.extend(self.declaration(object).map(location));
    }

    fn declaration(&self, object: Object) -> Option<Span> {
        match object {
            Object::Parameter(position) => Some(self.kernel.parameters[position as usize].span),
            Object::Global(global) => Some(self.module.globals[global].span),
            Object::Variable(function, id) => Some(self.module.functions[function].variables[id].span),
            _ => None,
        }
    }
}
