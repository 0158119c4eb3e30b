//! Single expressions over the variables of a program that is already built, for a debugger.

use oclair_ir::{FunctionId, Module, TypeId};

use crate::diagnostics::Diagnostics;
use crate::sema::TypeChecker;
pub use crate::sema::{Purpose, VisibleObject};
use crate::stack::on_deep_stack;
use crate::target::Dialect;
use crate::{BuildOptions, NoIncludes, Severity, Target, lower, parse, preprocess};

/// An expression, compiled to a function of the module.
#[derive(Clone, Debug)]
pub struct CompiledExpression {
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
    visible: &[VisibleObject<'_>],
    purpose: Purpose,
) -> Result<CompiledExpression, String> {
    let (larger, added) = on_deep_stack(|| translate(module, text, visible, purpose))??;
    if larger.globals.len() > module.globals.len() {
        return Err("an expression cannot hold a string or a static variable".into());
    }
    *module = larger;
    Ok(added)
}

fn translate(
    base: &Module,
    text: &str,
    visible: &[VisibleObject<'_>],
    purpose: Purpose,
) -> Result<(Module, CompiledExpression), String> {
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

    let (mut sema, types) = TypeChecker::for_module(&base.types, &unit.symbols, &dialect, &mut diagnostics);
    let parameters = uses.iter().map(|&it| sema.declare_reference(visible[it], &types, at)).collect();
    let (expr, mut sema) = parse::parse_expression(&unit.tokens, sema);
    let typed = expr.map(|expr| sema.define_expression(name, parameters, expr, purpose));
    let tree = sema.unit;
    let module = (!diagnostics.has_errors())
        .then(|| lower::lower(base.clone(), &tree, &unit.symbols, &dialect, &mut diagnostics));
    let error = unit.finish_diagnostics(diagnostics).into_iter().find(|it| it.severity == Severity::Error);
    match (module.zip(typed), error) {
        (Some((module, (ty, is_place))), None) => Ok((
            module,
            CompiledExpression { function: FunctionId::new(base.functions.len()), uses, ty, is_place },
        )),
        (_, error) => {
            Err(error.map(|it| it.message).unwrap_or_default().replace("end of the file", "end of the line"))
        }
    }
}
