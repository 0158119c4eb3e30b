//! The named constants of a program, for bindings in other languages.

use oclair_ir::{Scalar, eval};
use rustc_hash::FxHashSet;

use crate::diagnostics::Diagnostics;
use crate::sema::TypeChecker;
use crate::stack::on_deep_stack;
use crate::target::Dialect;
use crate::token::{Symbol, Token};
use crate::tree::{Constant, Object, Storage, TypeKind, Unit};
use crate::{BuildOptions, Includes, Target, parse, preprocess};

/// A number, a vector, or an array of those, whose value is known when the program is compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedConstant {
    /// Its name.
    pub name: String,
    /// The type of each component.
    pub scalar: Scalar,
    /// 1, or the components of a vector.
    pub width: u8,
    /// The lengths of an array, outermost first.
    pub lengths: Vec<u64>,
    /// The bits of each component, in order.
    pub components: Vec<u64>,
}

/// Larger tables are left out.
const MAX_BYTES: u64 = 1 << 16;

/// The macros that stand for constants at the end of a program, and then its enumerators and read-only variables at
/// program scope. An enumerator has its enumeration's type. A program with errors has none.
pub fn constants(
    name: &str,
    source: &str,
    options: &BuildOptions,
    target: &Target,
    includes: &mut dyn Includes,
) -> Vec<NamedConstant> {
    on_deep_stack(|| find(name, source, &Dialect::new(options, target), includes)).unwrap_or_default()
}

fn find(name: &str, source: &str, dialect: &Dialect, includes: &mut dyn Includes) -> Vec<NamedConstant> {
    let mut diagnostics = Diagnostics::new(dialect.options);
    let (unit, macros) = preprocess::run_and_expand_macros(name, source, dialect, includes, &mut diagnostics);
    diagnostics.reset_policy();
    let mut sema =
        parse::parse_keeping_scope(&unit.tokens, TypeChecker::new(&unit.symbols, dialect, &mut diagnostics));
    if sema.diagnostics.has_errors() {
        return Vec::new();
    }
    let single = |name: Symbol, (scalar, width), components| NamedConstant {
        name: unit.symbols[name].into(),
        scalar,
        width,
        lengths: Vec::new(),
        components,
    };
    let variables = sema
        .unit
        .objects
        .values()
        .filter_map(|object| variable(&unit.symbols[object.name?], object, &sema.unit));
    let enumerators =
        sema.unit.enumerators.iter().map(|&(name, scalar, bits)| single(name, (scalar, 1), vec![bits]));
    let (declared, mut all): (Vec<_>, _) = (enumerators.chain(variables).collect(), Vec::new());
    for (name, tokens) in &macros {
        let value;
        (value, sema) = evaluate(tokens, sema);
        all.extend(value.map(|(ty, components)| single(*name, ty, components)));
    }
    let mut seen = FxHashSet::default();
    all.into_iter().chain(declared).filter(|constant| seen.insert(constant.name.clone())).collect()
}

type Value = ((Scalar, u8), Vec<u64>);

fn evaluate<'a>(tokens: &[Token], sema: TypeChecker<'a>) -> (Option<Value>, TypeChecker<'a>) {
    // Most macros are no expression, and their errors must not add up to the limit.
    *sema.diagnostics = Diagnostics::new(sema.dialect.options);
    let (expr, mut sema) = parse::parse_expression(tokens, sema);
    let expr = expr.map(|expr| sema.value(expr)).filter(|_| !sema.diagnostics.has_errors());
    let value = expr.and_then(|expr| match sema.unit.evaluate(expr)? {
        Constant::Number(components) => {
            Some((sema.unit.types.as_numeric(sema.ty(expr))?, components.to_vec()))
        }
        Constant::Address(..) => None,
    });
    (value, sema)
}

fn variable(name: &str, object: &Object, unit: &Unit) -> Option<NamedConstant> {
    let (types, mut ty, mut lengths) = (&unit.types, object.ty, Vec::new());
    let is_constant =
        ty.is_read_only() && object.scope.is_none() && matches!(object.storage, Storage::Static(_));
    let mut bytes =
        object.data.as_ref().filter(|_| is_constant && types.size(ty) <= MAX_BYTES)?.bytes.clone();
    bytes.resize(types.size(ty) as usize, 0);
    while let TypeKind::Array(element, length) = types.kind(ty) {
        lengths.push(length.filter(|&length| length > 0)?);
        ty = element;
    }
    let (scalar, width) = types.as_numeric(ty)?;
    let elements = bytes.chunks(types.size(ty) as usize);
    let components = elements.flat_map(|bytes| eval::from_le_bytes(scalar, width, bytes)).collect();
    Some(NamedConstant { name: name.into(), scalar, width, lengths, components })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::NoIncludes;

    #[test]
    fn only_what_is_constant_at_program_scope_is_listed() {
        let source = "#define OPEN {\n#define CALL MAX(\n#define MAX(a, b) (a > b ? a : b)\n#define GONE 1\n#undef GONE\n\
                      #define N MAX(B, 2u)\n#define ID get_global_id(0)\n#define EMPTY\n#define TYPE int\n\
                      enum { A, B = 5 }; constant short T[2][2] = {{1}, {3}}; constant sampler_t S = 0;\n\
                      kernel void k() { enum { C }; constant int D = 1; }";
        let found = constants("a.cl", source, &BuildOptions::default(), &Target::default(), &mut NoIncludes);
        let shown =
            found.iter().map(|it| format!("{} {}{:?} {:?}", it.scalar, it.name, it.lengths, it.components));
        assert_eq!(
            Vec::from_iter(shown),
            ["uint N[] [5]", "uint A[] [0]", "uint B[] [5]", "short T[2, 2] [1, 0, 3, 0]"]
        );
    }
}
