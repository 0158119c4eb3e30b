"""Prints coefficients.rs: `python3 coefficients.py | rustfmt > coefficients.rs`. Needs mpmath."""

import struct

from mpmath import atan, atanh, chebyfit, cos, expm1, ln, log10, mp, mpf, pi, sin, sqrt

mp.dps = 80
HALF_LN_2 = ln(2) / 2 * 1.001
LARGEST_S = (sqrt(2) - 1) / (sqrt(2) + 1)
# Counting quarter turns with a rounded 2/pi can leave a little more than pi/4.
LARGEST_ANGLE = pi / 4 + 0.01


def of_square(function):
    return lambda z: function(sqrt(z))


def exp_tail(r):
    return (expm1(r) - r) / r**2 if abs(r) > 1e-30 else mpf(0.5)


# The name, the comment, the function, its interval, and how many terms f32 and f64 get.
POLYNOMIALS = [
    ("EXP", "`(e^r - 1 - r) / r²`", exp_tail, [-HALF_LN_2, HALF_LN_2], 5, 11),
    ("LOG", "`2 (atanh(s) - s) / s³`, in `s²`", of_square(lambda s: 2 * (atanh(s) - s) / s**3), [0, LARGEST_S**2], 3, 7),
    ("SIN", "`(sin(r) - r) / r³`, in `r²`", of_square(lambda r: (sin(r) - r) / r**3), [0, LARGEST_ANGLE**2], 3, 6),
    ("COS", "`(cos(r) - 1) / r²`, in `r²`", of_square(lambda r: (cos(r) - 1) / r**2), [0, LARGEST_ANGLE**2], 4, 7),
    ("ATAN", "`(atan(t) - t) / t³`, in `t²`", of_square(lambda t: (atan(t) - t) / t**3), [0, 1], 9, 21),
]
# The polynomials that `pow` of `float` evaluates in `double`, and their terms.
FOR_POW = {"EXP": 6, "LOG": 4}
# The name, the comment, the value, and how many parts.
SUMS = [("LN_2", "ln 2", ln(2), 2), ("LOG10_2", "log₁₀ 2", log10(2), 2), ("FRAC_PI_2", "π/2", pi / 2, 3)]


def rounded(value, ty):
    return float(value) if ty == "f64" else struct.unpack("f", struct.pack("f", value))[0]


def literals(values, ty):
    def shortest(value):
        texts = (f"{value:.{digits}e}" for digits in range(17))
        return repr(float(next(text for text in texts if rounded(float(text), ty) == value)))

    return "[" + ", ".join(shortest(rounded(value, ty)) for value in values) + "]"


def parts(value, count, ty):
    for _ in range(count):
        yield (part := rounded(value, ty))
        value -= part


print("""//! Printed by `coefficients.py`. Each polynomial interpolates its function at the Chebyshev nodes of the
//! reduced interval, which comes close to the least maximum error. The highest power is first.

#![allow(clippy::approx_constant)]

pub trait Coefficients: Sized + 'static {""")
for name, comment, *_ in POLYNOMIALS:
    print(f"/// {comment}.\nconst {name}: &[Self];")
for name, comment, _, count in SUMS:
    print(f"/// Ever smaller numbers whose sum is {comment}.\nconst {name}_PARTS: [Self; {count}];")
print("}")
for column, ty in enumerate(["f32", "f64"]):
    print(f"\nimpl Coefficients for {ty} {{")
    for name, _, function, interval, *terms in POLYNOMIALS:
        print(f"const {name}: &[Self] = &{literals(chebyfit(function, interval, terms[column]), ty)};")
    for name, _, value, count in SUMS:
        print(f"const {name}_PARTS: [Self; {count}] = {literals(parts(value, count, ty), ty)};")
    print("}")
for name, _, function, interval, *_ in POLYNOMIALS:
    if name in FOR_POW:
        print(f"\n/// Like [`Coefficients::{name}`], with just the precision that `pow` of `float` needs.")
        print(f"pub const {name}_FOR_POW: &[f64] = &{literals(chebyfit(function, interval, FOR_POW[name]), 'f64')};")
