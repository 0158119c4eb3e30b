"""Prints coefficients.rs: `python3 coefficients.py | rustfmt > coefficients.rs`. Needs mpmath."""

import struct

from mpmath import atan, atanh, cbrt, chebyfit, cos, erf, erfc, exp, expm1, ln, log10, loggamma, mp, mpf, pi, sin, sqrt

mp.dps = 120
HALF_LN_2 = ln(2) / 2 * 1.001
LARGEST_S = (sqrt(2) - 1) / (sqrt(2) + 1)
# Counting quarter turns with a rounded 2/pi can leave a little more than pi/4.
LARGEST_ANGLE = pi / 4 + 0.01


def of_square(function, largest):
    """The function of a square and its interval. It stays clear of zero, where the quotients have only a limit."""
    return lambda z: function(sqrt(z)), [1e-20, largest**2]


def scaled_erfc(t):
    a = 3 * (1 + t) / (1 - t)
    return (a + 3) * exp(a * a) * erfc(a)


def stirling(w):
    return (loggamma(1 / w) - (1 / w - 0.5) * ln(1 / w) + 1 / w - ln(2 * pi) / 2) / w


# The name, the comment, the function, its interval, and how many terms `float` and `double` get.
POLYNOMIALS = [
    ("EXP", "`(e^r - 1 - r) / r²`", lambda r: (expm1(r) - r) / r**2, [-HALF_LN_2, HALF_LN_2 + 1e-20], 5, 11),
    ("LOG", "`2 (atanh(s) - s) / s³`, in `s²`", *of_square(lambda s: 2 * (atanh(s) - s) / s**3, LARGEST_S), 3, 7),
    ("LOG_TAIL", "`2 (atanh(s) - s - s³/3) / s⁵`, in `s²`",
     *of_square(lambda s: 2 * (atanh(s) - s - s**3 / 3) / s**5, LARGEST_S), 3, 8),
    ("SIN", "`(sin(r) - r) / r³`, in `r²`", *of_square(lambda r: (sin(r) - r) / r**3, LARGEST_ANGLE), 3, 6),
    ("COS", "`(cos(r) - 1) / r²`, in `r²`", *of_square(lambda r: (cos(r) - 1) / r**2, LARGEST_ANGLE), 4, 7),
    ("ATAN", "`(atan(t) - t) / t³`, in `t²`", *of_square(lambda t: (atan(t) - t) / t**3, 1), 9, 21),
    ("INVERSE_CBRT", "`m^(-1/3)`, roughly", lambda m: 1 / cbrt(m), [sqrt(0.5), sqrt(2)], 4, 4),
    ("INVERSE_CBRT_OF_POWER", "`2^(-n/3)`, for `n` of -1, 0 and 1", lambda n: 2 ** (-n / 3), [-2 / sqrt(3), 2 / sqrt(3)], 3, 3),
    ("ERF", "`erf(x) / x - 1`, in `x²`", *of_square(lambda x: erf(x) / x - 1, 1), 7, 12),
    ("ERFC", "`(a + 3) e^(a²) erfc(a)`, in `(a - 3) / (a + 3)`", scaled_erfc, [-0.72, 0.81], 10, 22),
    ("LGAMMA", "`ln Γ(2 + t) / t`", lambda t: loggamma(2 + t) / t, [-0.5, mpf(0.5) + 1e-20], 9, 18),
    ("STIRLING", "The sum of Stirling's series over `w`, in `w²`, where `w` is `1 / a`", *of_square(stirling, 1 / 8.5), 2, 6),
]
# The name, the comment, the value, and how many parts.
SUMS = [
    ("LN_2", "ln 2", ln(2), 2),
    ("LN_10", "ln 10", ln(10), 2),
    ("LOG10_2", "log₁₀ 2", log10(2), 2),
    ("FRAC_PI_2", "π/2", pi / 2, 3),
    ("TWO_THIRDS", "⅔", mpf(2) / 3, 2),
]
TYPES = ["float", "double"]


def rounded(value, ty):
    return float(value) if ty == "double" else struct.unpack("f", struct.pack("f", value))[0]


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
//! reduced interval, which comes close to the least maximum error.

#![allow(clippy::approx_constant)]

use super::real::{ByWidth, Polynomial};""")
for name, comment, function, interval, *terms in POLYNOMIALS:
    fields = (f"{ty}: &{literals(chebyfit(function, interval, count), ty)}" for ty, count in zip(TYPES, terms))
    print(f"\n/// {comment}.\npub const {name}: Polynomial = ByWidth {{ {', '.join(fields)} }};")
for name, comment, value, count in SUMS:
    fields = (f"{ty}: {literals(parts(value, count, ty), ty)}" for ty in TYPES)
    print(f"\n/// Ever smaller numbers whose sum is {comment}.")
    print(f"pub const {name}_PARTS: ByWidth<[f64; {count}]> = ByWidth {{ {', '.join(fields)} }};")
