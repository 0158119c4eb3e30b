"""Prints true_values.txt: `python3 true_values.py > true_values.txt`. Needs mpmath."""

import random

import mpmath as m

m.mp.prec = 1400
random.seed(1)
ROWS = 40


def between(low, high):
    return lambda: random.uniform(low, high)


def sized(low, high, signs=(1, -1)):
    return lambda: random.choice(signs) * 2 ** random.uniform(low, high)


def whole(low, high):
    return lambda: random.choice([n for n in range(low, high) if n])


def either(*sources):
    return lambda: random.choice(sources)()


unit = either(between(-1, 1), sized(-30, 0))
positive = either(between(0.5, 2), sized(-1070, 1023, [1]))
angle = either(between(-10, 10), sized(-10, 50), sized(50, 1000))
turns = either(between(-3, 3), sized(-10, 45))
moderate = sized(-8, 8)

FUNCTIONS = [
    ("acos", m.acos, unit),
    ("acosh", m.acosh, either(between(1, 2), sized(0, 1000, [1]))),
    ("acospi", lambda x: m.acos(x) / m.pi, unit),
    ("asin", m.asin, unit),
    ("asinh", m.asinh, either(moderate, sized(-100, 1000))),
    ("asinpi", lambda x: m.asin(x) / m.pi, unit),
    ("atan", m.atan, moderate),
    ("atan2", m.atan2, moderate, moderate),
    ("atan2pi", lambda y, x: m.atan2(y, x) / m.pi, moderate, moderate),
    ("atanh", m.atanh, unit),
    ("atanpi", lambda x: m.atan(x) / m.pi, moderate),
    ("cbrt", m.cbrt, positive),
    ("cos", m.cos, angle),
    ("cosh", m.cosh, sized(-5, 9.47)),
    ("cospi", m.cospi, turns),
    ("erf", m.erf, sized(-8, 2.5)),
    ("erfc", m.erfc, either(between(-3, 3), between(3, 26))),
    ("exp", m.exp, either(moderate, between(-744, 709))),
    ("exp2", lambda x: 2**x, either(moderate, between(-1073, 1023))),
    ("exp10", lambda x: 10**x, either(moderate, between(-322, 308))),
    ("expm1", m.expm1, sized(-20, 9)),
    ("hypot", m.hypot, sized(1010, 1022), sized(1010, 1022)),
    ("ldexp", lambda x, n: x * 2**n, moderate, whole(-1060, 1000)),
    ("lgamma", m.loggamma, either(between(0, 10), sized(-20, 20, [1]))),
    ("log", m.ln, positive),
    ("log2", lambda x: m.log(x, 2), positive),
    ("log10", m.log10, positive),
    ("log1p", m.log1p, either(unit, positive)),
    ("pow", m.power, sized(-8, 8, [1]), between(-120, 120)),
    ("pown", m.power, moderate, whole(-120, 120)),
    ("powr", m.power, sized(-8, 8, [1]), between(-120, 120)),
    ("remainder", lambda x, y: x - y * m.nint(x / y), angle, moderate),
    ("rootn", lambda x, n: x ** (1 / n), sized(-1000, 1000, [1]), whole(-12, 12)),
    ("rsqrt", lambda x: 1 / m.sqrt(x), positive),
    ("sin", m.sin, angle),
    ("sinh", m.sinh, sized(-5, 9.47)),
    ("sinpi", m.sinpi, turns),
    ("tan", m.tan, angle),
    ("tanh", m.tanh, sized(-8, 4)),
    ("tanpi", lambda x: m.sinpi(x) / m.cospi(x), turns),
    ("tgamma", m.gamma, either(between(-5, 5), between(-170, 171))),
]

print("# Printed by true_values.py: a function, its operands, the nearest double, and what that leaves over.")
for name, function, *sources in FUNCTIONS:
    for _ in range(ROWS):
        operands = [source() for source in sources]
        value = function(*map(m.mpf, operands))
        print(name, *operands, "=", float(value), f"{float(value - float(value)):.3g}")
