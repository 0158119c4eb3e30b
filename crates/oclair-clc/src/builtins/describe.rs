//! The signatures of the built-in functions as text, for an editor.

use oclair_ir::{Builtin, ImageShape};

use super::emit::Lowering;
use super::signature::{Element, Instance, Qualifier, Signature, Spaces, Target, TypePattern, Width};
use super::{ArgType, table};
use crate::target::Dialect;

/// How a function or a macro is called.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Prototype {
    /// What comes before the name.
    pub result: String,
    /// Each parameter.
    pub parameters: Vec<String>,
    /// What the letters in a generic signature stand for.
    pub legend: String,
}

/// The name of every built-in function that the dialect has.
pub(crate) fn names<'a>(dialect: &'a Dialect) -> impl Iterator<Item = String> + 'a {
    let functions = table::names().filter(|name| table::signatures(name, dialect).next().is_some());
    let casts = table::numeric_types().filter(|it| dialect.has_scalar(it.1)).map(|it| format!("as_{}", it.0));
    functions.map(String::from).chain(casts)
}

pub(crate) fn prototypes(name: &str, dialect: &Dialect) -> Vec<Prototype> {
    let mut all = Vec::from_iter(table::reinterpretation(name, dialect).map(|(scalar, width)| Prototype {
        result: ArgType::Numeric(scalar, width).to_string(),
        parameters: vec!["T".into()],
        legend: "T: any type of the same size".into(),
    }));
    for signature in table::signatures(name, dialect) {
        // An image's shape decides the type of its coordinates.
        let shapes = match signature.parameters.first() {
            Some(TypePattern::Image(shapes, _)) => shapes,
            _ => &[ImageShape::D2][..],
        };
        for prototype in shapes.iter().filter_map(|&shape| describe(signature, shape, dialect)) {
            if !all.contains(&prototype) {
                all.push(prototype);
            }
        }
    }
    all
}

fn list<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    Vec::from_iter(items.into_iter().map(|it| it.to_string())).join(separator)
}

fn describe(signature: &Signature, shape: ImageShape, dialect: &Dialect) -> Option<Prototype> {
    let scalars = Vec::from_iter(signature.scalars.iter().copied().filter(|&it| dialect.has_scalar(it)));
    let (widths, arguments) = (signature.widths, &[ArgType::Image(shape, oclair_ir::Access::ReadOnly)]);
    let instance = Instance { scalar: *scalars.first()?, width: *widths.first()?, arguments, dialect };
    let number = |element: Element, width: Width| {
        let element = match element {
            Element::Same if scalars.len() > 1 => "T".into(),
            Element::Signed if scalars.len() > 1 => "signed_T".into(),
            Element::Unsigned if scalars.len() > 1 => "unsigned_T".into(),
            Element::Doubled if scalars.len() > 1 => "wider_T".into(),
            _ => instance.element(element).to_string(),
        };
        match (width, instance.width(width)) {
            (Width::Same, _) if widths.len() > 1 => element + "n",
            (_, None) => element + "m",
            (_, Some(1)) => element,
            (_, Some(width)) => format!("{element}{width}"),
        }
    };
    let show = |pattern: TypePattern| match pattern {
        TypePattern::Exactly(ty) => ty.to_string(),
        TypePattern::Number(element, width) => number(element, width),
        TypePattern::Image(_, accesses) => format!("{} {shape}", list(accesses, "|")),
        TypePattern::Pointer(spaces, qualifier, target) => {
            let qualifier = match qualifier {
                Qualifier::Plain => "",
                Qualifier::Const => "const ",
                Qualifier::Volatile => "volatile ",
                Qualifier::ConstVolatile => "const volatile ",
            };
            let space = match spaces {
                Spaces::Only(space) => format!("{space} "),
                Spaces::SharedOrGeneric if dialect.generic_address_space => String::new(),
                Spaces::Shared | Spaces::SharedOrGeneric => "global|local ".into(),
                Spaces::Default | Spaces::Writable | Spaces::Any => String::new(),
            };
            let target = match target {
                Target::Exactly(pointee) => pointee.to_string(),
                Target::Number(element, width) => number(element, width),
                Target::Atomic => format!("atomic_{}", number(Element::Same, Width::Is(1))),
            };
            format!("{qualifier}{space}{target} *")
        }
    };
    let mut parameters = Vec::from_iter(signature.parameters.iter().copied().map(show));
    parameters.extend(matches!(signature.lowering, Lowering::Direct(Builtin::Printf)).then(|| "...".into()));
    let legend = [
        (scalars.len() > 1).then(|| format!("T: {}", list(&scalars, ", "))),
        (widths.len() > 1).then(|| format!("n: {}", list(widths, ", "))),
    ];
    Some(Prototype {
        result: show(signature.result),
        parameters,
        legend: list(legend.iter().flatten(), "; "),
    })
}
