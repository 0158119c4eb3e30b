//! A Rust value as the text of a macro.

use std::any::type_name;
use std::fmt::Display;

use crate::f16;

/// The OpenCL C for a value: a literal of the same type and value if it is a number, and else what it displays as.
pub(crate) fn literal<V: Display>(value: &V) -> String {
    // `TypeId` would need a `'static` bound, which `&str` does not meet.
    let (ty, text) = (type_name::<V>().trim_start_matches('&').trim_start_matches("mut "), value.to_string());
    let is = |names: &[&str]| names.contains(&ty);
    // A float displays with as many digits as give the same value back.
    match (text.parse::<i128>(), text.parse::<f32>(), text.parse::<f64>()) {
        (_, Ok(value), _) if is(&[type_name::<f32>()]) => float(value),
        (_, Ok(value), _) if is(&[type_name::<f16>()]) => format!("((half){})", float(value)),
        (_, _, Ok(value)) if is(&[type_name::<f64>()]) && value.is_finite() => format!("{value:?}"),
        (_, Ok(value), _) if is(&[type_name::<f64>()]) => format!("((double){})", float(value)),
        (Ok(value), ..) if is(&[type_name::<u32>()]) => integer(value, "u"),
        (Ok(value), ..) if is(&[type_name::<i64>()]) => integer(value, "l"),
        (Ok(value), ..) if is(&[type_name::<u64>()]) => integer(value, "ul"),
        (Ok(value), ..) if is(&[type_name::<i32>(), type_name::<isize>(), type_name::<usize>()]) => {
            integer(value, if value > i64::MAX.into() { "ul" } else { "" })
        }
        _ if is(&[type_name::<bool>()]) => u8::from(text == "true").to_string(),
        _ => text,
    }
}

fn float(value: f32) -> String {
    match value {
        f32::INFINITY => "INFINITY".into(),
        f32::NEG_INFINITY => "-INFINITY".into(),
        _ if value.is_nan() => "NAN".into(),
        _ => format!("{value:?}f"),
    }
}

/// C has no negative literals, and the magnitude of a type's least value does not fit that type.
fn integer(value: i128, suffix: &str) -> String {
    if value == i32::MIN.into() || value == i64::MIN.into() {
        format!("({}{suffix}-1)", value + 1)
    } else {
        format!("{value}{suffix}")
    }
}
