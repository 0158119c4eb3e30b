//! `range=START:STEP:END`

use anyhow::{Result, bail, ensure};

use crate::element::Element;

/// The bits of one value after another, without end.
pub type Values = Box<dyn Iterator<Item = u64>>;

/// The values of a range, which must reach its end with exactly `count` of them.
pub fn values(text: &str, element: Element, count: u64) -> Result<Values> {
    let [start, step, end] = text.split(':').collect::<Vec<_>>()[..] else {
        bail!("a range is written START:STEP:END, not `{text:.60}`");
    };
    let parse = if element.ty.is_float() { floats } else { integers };
    let (values, length) = parse([start, step, end], element)?;
    ensure!(length == count, "the range `{text}` has {length} values, but the size holds {count}");
    Ok(values)
}

fn integers([start, step, end]: [&str; 3], element: Element) -> Result<(Values, u64)> {
    element.parse(start).and(element.parse(end))?;
    let (start, step) = (element.parse_integer(start)?, element.parse_integer(step)?);
    ensure!(step != 0, "the step of a range cannot be 0");
    let length = (element.parse_integer(end)? - start + step) / step;
    let values =
        std::iter::successors(Some(start as u64), move |value| Some(value.wrapping_add(step as u64)));
    Ok((Box::new(values), length.clamp(0, u64::MAX.into()) as u64))
}

fn floats(words: [&str; 3], element: Element) -> Result<(Values, u64)> {
    let exact = Element { ty: oclair_ir::Scalar::Double, ..element };
    let [start, step, end] = words.map(|word| exact.parse_float(word));
    let (start, step, end) = (start?, step?, end?);
    ensure!(step != 0.0, "the step of a range cannot be 0");
    // A step such as 0.1 or 0.333333 meets the end only roughly.
    let length = ((end - start) / step + 1.01) as u64;
    if start.fract() == 0.0 && step.fract() == 0.0 {
        // Adding would stall once the step is below the type's precision.
        return Ok((
            Box::new((0u64..).map(move |index| element.float_bits(start + index as f64 * step))),
            length,
        ));
    }
    // Oclgrind adds in the element's type, and the rounding shows in dumps.
    let (start, step) = (element.parse_float(words[0])?, element.parse_float(words[1])?);
    let values = std::iter::successors(Some(start), move |value| Some(element.round(value + step)));
    Ok((Box::new(values.map(move |value| element.float_bits(value))), length))
}
