//! Functions of values: maths, integer, common, geometric, relational, conversions and shuffles.

use oclair_ir::Scalar::{Char, Float, Int, Long, Short, UChar, UInt, UShort};
use oclair_ir::{Builtin, CommonFn, GeometricFn, IntegerFn, MathFn, MathOutputFn, RelationalFn, Rounding};
use strum::IntoEnumIterator;

use super::{
    ANY_WIDTH, FLOATS, INT, INTEGERS, INTEGERS_32, NUMBERS, S, SCALAR, T, Table, UINT, VECTOR, numeric_types,
    since_2_0, vector,
};
use crate::builtins::emit::Lowering;
use crate::builtins::signature::{Element, Qualifier, Spaces, Target, TypePattern, Width};

const INT_N: TypePattern = TypePattern::Number(Element::Is(Int), Width::Same);
const SIGNED: TypePattern = TypePattern::Number(Element::Signed, Width::Same);
const UNSIGNED: TypePattern = TypePattern::Number(Element::Unsigned, Width::Same);

pub(super) fn add_to(table: &mut Table) {
    maths(table);
    maths_with_output(table);
    integer(table);
    integer_dot_product(table);
    common(table);
    geometric(table);
    relational(table);
    conversions(table);
    shuffles(table);
}

fn maths(table: &mut Table) {
    use MathFn::*;
    for function in MathFn::iter() {
        let lowering = Lowering::Componentwise(Builtin::Math(function));
        let parameters: &[TypePattern] = match function {
            Ldexp | Pown | Rootn => &[T, INT_N],
            Nan => &[UNSIGNED],
            _ => &[T; 3][..function.arity()],
        };
        let prefixes: &[_] = match function {
            Divide | Exp | Exp2 | Exp10 | Log | Log2 | Log10 | Powr | Recip | Rsqrt | Sqrt => {
                &["half_", "native_"]
            }
            Cos | Sin | Tan => &["native_"],
            HalfCos | HalfSin | HalfTan => &[""],
            _ => &[],
        };
        for prefix in prefixes {
            table.function(format!("{prefix}{function}"), lowering).over(&[Float], ANY_WIDTH, parameters, T);
        }
        if matches!(function, Divide | Recip | HalfCos | HalfSin | HalfTan) {
            continue;
        }
        let result = if function == Ilogb { INT_N } else { T };
        let entry = table.function(function, lowering).over(FLOATS, ANY_WIDTH, parameters, result);
        match function {
            Fmax | Fmin => entry.over(FLOATS, VECTOR, &[T, S], T),
            Ldexp => entry.over(FLOATS, VECTOR, &[T, INT], T),
            _ => entry,
        };
    }
}

fn maths_with_output(table: &mut Table) {
    use MathOutputFn::*;
    let output = |element| {
        TypePattern::Pointer(Spaces::Writable, Qualifier::Plain, Target::Number(element, Width::Same))
    };
    for function in MathOutputFn::iter() {
        let parameters: &[TypePattern] = match function {
            Fract | Modf | Sincos => &[T, output(Element::Same)],
            Frexp | LgammaR => &[T, output(Element::Is(Int))],
            Remquo => &[T, T, output(Element::Is(Int))],
        };
        let lowering = Lowering::Direct(Builtin::MathWithOutput(function));
        table.function(function, lowering).over(FLOATS, ANY_WIDTH, parameters, T);
    }
}

fn integer(table: &mut Table) {
    use IntegerFn::*;
    for function in IntegerFn::iter() {
        let entry = table.function(function, Lowering::Componentwise(Builtin::Integer(function)));
        match function {
            Abs => entry.over(INTEGERS, ANY_WIDTH, &[T], UNSIGNED),
            AbsDiff => entry.over(INTEGERS, ANY_WIDTH, &[T, T], UNSIGNED),
            Clz | Popcount => entry.over(INTEGERS, ANY_WIDTH, &[T], T),
            Ctz => entry.when(since_2_0).over(INTEGERS, ANY_WIDTH, &[T], T),
            AddSat | Hadd | Rhadd | MulHi | Rotate | SubSat => entry.over(INTEGERS, ANY_WIDTH, &[T, T], T),
            MadHi | MadSat => entry.over(INTEGERS, ANY_WIDTH, &[T, T, T], T),
            Max | Min => entry.over(INTEGERS, ANY_WIDTH, &[T, T], T).over(INTEGERS, VECTOR, &[T, S], T),
            Clamp => entry.over(INTEGERS, ANY_WIDTH, &[T, T, T], T).over(INTEGERS, VECTOR, &[T, S, S], T),
            Mul24 => entry.over(INTEGERS_32, ANY_WIDTH, &[T, T], T),
            Mad24 => entry.over(INTEGERS_32, ANY_WIDTH, &[T, T, T], T),
            Upsample => {
                let doubled = TypePattern::Number(Element::Doubled, Width::Same);
                entry.over(&[Char, UChar, Short, UShort, Int, UInt], ANY_WIDTH, &[T, UNSIGNED], doubled)
            }
        };
    }
}

fn integer_dot_product(table: &mut Table) {
    for (signs, left, right) in
        [("uu", UChar, UChar), ("ss", Char, Char), ("us", UChar, Char), ("su", Char, UChar)]
    {
        let sum = if signs == "uu" { UInt } else { Int };
        for (name, count) in [("dot", 2), ("dot_acc_sat", 3)] {
            let forms = [
                (name.to_owned(), [vector(left, 4), vector(right, 4), vector(sum, 1)]),
                (format!("{name}_4x8packed_{signs}_{sum}"), [UINT, UINT, vector(sum, 1)]),
            ];
            for (name, parameters) in forms {
                let entry = table.function(name, Lowering::IntegerDot(left, right));
                entry.when(|dialect| dialect.integer_dot_product).takes(&parameters[..count], vector(sum, 1));
            }
        }
    }
}

fn common(table: &mut Table) {
    use CommonFn::*;
    for function in CommonFn::iter() {
        let entry = table.function(function, Lowering::Componentwise(Builtin::Common(function)));
        let entry = entry.over(FLOATS, ANY_WIDTH, &[T; 3][..function.arity()], T);
        let with_scalars: &[TypePattern] = match function {
            Degrees | Radians | Sign => continue,
            Max | Min => &[T, S],
            Step => &[S, T],
            Clamp => &[T, S, S],
            Mix => &[T, T, S],
            Smoothstep => &[S, S, T],
        };
        entry.over(FLOATS, VECTOR, with_scalars, T);
    }
}

fn geometric(table: &mut Table) {
    use GeometricFn::*;
    const UP_TO_4: &[u8] = &[1, 2, 3, 4];
    for function in GeometricFn::iter() {
        let entry = table.function(function, Lowering::Direct(Builtin::Geometric(function)));
        match function {
            Cross => entry.over(FLOATS, &[3, 4], &[T, T], T),
            Dot | Distance => entry.over(FLOATS, UP_TO_4, &[T, T], S),
            Length => entry.over(FLOATS, UP_TO_4, &[T], S),
            Normalize => entry.over(FLOATS, UP_TO_4, &[T], T),
            FastDistance => entry.over(&[Float], UP_TO_4, &[T, T], S),
            FastLength => entry.over(&[Float], UP_TO_4, &[T], S),
            FastNormalize => entry.over(&[Float], UP_TO_4, &[T], T),
        };
    }
}

fn relational(table: &mut Table) {
    use RelationalFn::*;
    for function in RelationalFn::iter() {
        let entry = table.function(function, Lowering::Direct(Builtin::Relational(function)));
        match function {
            Any | All => entry.over(&[Char, Short, Int, Long], ANY_WIDTH, &[T], INT),
            Bitselect => entry.over(NUMBERS, ANY_WIDTH, &[T, T, T], T),
            Select => entry.over(NUMBERS, ANY_WIDTH, &[T, T, SIGNED], T).over(
                NUMBERS,
                ANY_WIDTH,
                &[T, T, UNSIGNED],
                T,
            ),
            Isfinite | Isinf | Isnan | Isnormal | Signbit => {
                entry.over(FLOATS, SCALAR, &[T], INT).over(FLOATS, VECTOR, &[T], SIGNED)
            }
            Isequal | Isnotequal | Isgreater | Isgreaterequal | Isless | Islessequal | Islessgreater
            | Isordered | Isunordered => {
                entry.over(FLOATS, SCALAR, &[T, T], INT).over(FLOATS, VECTOR, &[T, T], SIGNED)
            }
        };
    }
}

fn conversions(table: &mut Table) {
    for (name, scalar, width) in numeric_types() {
        let usual = if scalar.is_float() { Rounding::Even } else { Rounding::Zero };
        let saturations: &[_] = if scalar.is_float() { &[""] } else { &["", "_sat"] };
        for (suffix, rounding) in rounding_suffixes(usual) {
            for saturation in saturations {
                let lowering = Lowering::Convert { rounding, saturate: !saturation.is_empty() };
                let from = TypePattern::Number(Element::Same, Width::Is(width));
                let entry = table.function(["convert_", &name, saturation, &suffix].concat(), lowering);
                entry.over(NUMBERS, SCALAR, &[from], vector(scalar, width));
            }
        }
        table.types.insert(name, (scalar, width));
    }
}

/// The endings of a function's name that choose how it rounds.
pub(super) fn rounding_suffixes(usual: Rounding) -> impl Iterator<Item = (String, Rounding)> {
    Rounding::iter().map(|rounding| (format!("_{rounding}"), rounding)).chain([(String::new(), usual)])
}

fn shuffles(table: &mut Table) {
    const SOURCE: TypePattern = TypePattern::Number(Element::Same, Width::Shuffled);
    for (name, parameters) in
        [("shuffle", &[SOURCE, UNSIGNED][..]), ("shuffle2", &[SOURCE, SOURCE, UNSIGNED])]
    {
        table.function(name, Lowering::Direct(Builtin::Shuffle)).over(NUMBERS, &[2, 4, 8, 16], parameters, T);
    }
}
