//! Single expressions over the variables of a program that is already built, for a debugger.

use oclair_ir::{AddressSpace, FunctionId, Module, TypeId};

use crate::diagnostics::Diagnostics;
use crate::sema::Checker;
use crate::target::Dialect;
use crate::{BuildOptions, NoIncludes, Severity, Target, lower, parse, preprocess};

/// An object that an expression may name.
#[derive(Clone, Copy, Debug)]
pub struct Visible<'a> {
    /// Its name. It hides earlier objects of that name.
    pub name: &'a str,
    /// Its type in the module.
    pub ty: TypeId,
    /// Where it lives.
    pub space: AddressSpace,
}

/// What an expression is evaluated for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Its value; or its address, if it has one.
    Value,
    /// Whether it is true, as a `bool`.
    Condition,
    /// What it changes.
    Effect,
}

/// An expression that has become a function.
#[derive(Clone, Debug)]
pub struct Added {
    /// It takes a pointer to each object of `uses`.
    pub function: FunctionId,
    /// Positions among the visible objects.
    pub uses: Vec<usize>,
    /// The type of the expression.
    pub ty: TypeId,
    /// Whether the function returns the address of the value.
    pub is_place: bool,
}

/// Adds an expression to a module. It can name `visible`, the module's records, and what OpenCL C has built in.
/// After an error, which is one line of text, the module is as it was.
pub fn add(
    module: &mut Module,
    text: &str,
    visible: &[Visible<'_>],
    purpose: Purpose,
) -> Result<Added, String> {
    let (larger, added) = crate::on_deep_stack(|| translate(module, text, visible, purpose))??;
    if larger.globals.len() > module.globals.len() {
        return Err("an expression cannot hold a string or a static variable".into());
    }
    *module = larger;
    Ok(added)
}

fn translate(
    base: &Module,
    text: &str,
    visible: &[Visible<'_>],
    purpose: Purpose,
) -> Result<(Module, Added), String> {
    let (options, target) =
        (BuildOptions::parse("-cl-std=CL3.0").map_err(|it| it.to_string())?, Target::default());
    let dialect = Dialect::new(&options, &target);
    let mut diagnostics = Diagnostics::new(&options);
    let mut unit = preprocess::run("expression", text, &dialect, &mut NoIncludes, &mut diagnostics);
    let uses: Vec<_> =
        (0..visible.len()).filter(|&it| unit.symbols.get(visible[it].name).is_some()).collect();
    let members = base.types.records.values().flat_map(|record| &record.members);
    members.filter_map(|member| member.name.as_ref()).for_each(|name| _ = unit.symbols.intern(name));
    let (name, at) = (unit.symbols.intern("(expression)"), unit.tokens[0].location);

    let (mut sema, types) = Checker::over(&base.types, &unit.symbols, &dialect, &mut diagnostics);
    let parameters = uses.iter().map(|&it| sema.declare_reference(visible[it], &types, at)).collect();
    let (expr, mut sema) = parse::parse_expression(&unit.tokens, sema);
    let typed = expr.map(|expr| sema.define_expression(name, parameters, expr, purpose));
    let tree = sema.unit;
    let module = (!diagnostics.has_errors())
        .then(|| lower::lower(base.clone(), &tree, &unit.symbols, &dialect, &mut diagnostics));
    let error = diagnostics.finish(&unit).into_iter().find(|it| it.severity == Severity::Error);
    match (module.zip(typed), error) {
        (Some((module, (ty, is_place))), None) => {
            Ok((module, Added { function: FunctionId::new(base.functions.len()), uses, ty, is_place }))
        }
        (_, error) => {
            Err(error.map(|it| it.message).unwrap_or_default().replace("end of the file", "end of the line"))
        }
    }
}
