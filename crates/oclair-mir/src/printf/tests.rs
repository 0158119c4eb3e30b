use oclair_ir::Scalar::{Char, Double, Float, Half, Int, Long, UInt, ULong, UShort};

use super::*;

/// A type, and the bits of each component.
type Vector<'a> = (Scalar, &'a [u64]);

const TEXT_ADDRESS: u64 = 0x1000;

/// The text, or as an error the part of it that comes before a fault.
fn print(format: &str, arguments: &[Vector<'_>]) -> Result<String, String> {
    let arguments: Vec<_> =
        arguments.iter().map(|&(ty, components)| PrintfArgument { ty, components }).collect();
    let mut out = Vec::new();
    let mut string_at = |address| (address == TEXT_ADDRESS).then(|| b"text".to_vec());
    let fits = printf(&mut out, format.as_bytes(), &arguments, &mut string_at);
    let text = String::from_utf8(out).unwrap();
    if fits { Ok(text) } else { Err(text) }
}

/// Prints one value with every conversion of the format.
#[track_caller]
fn check(value: Vector<'_>, format: &str, expected: &str) {
    assert_eq!(print(format, &vec![value; format.matches('%').count()]).as_deref(), Ok(expected));
}

#[test]
fn integers() {
    check(
        (Int, &[42]),
        "%d|%5i|%-5d|%05d|%+d|% d|% +d|%.4d|%06.3d",
        "42|   42|42   |00042|+42| 42|+42|0042|   042",
    );
    check(
        (Int, &[0xffff_ff7f]),
        "%d|%u|%x|%hhd|%hhu|%hd|%hx|%06d",
        "-129|4294967167|ffffff7f|127|127|-129|ff7f|-00129",
    );
    check((UInt, &[255]), "%#x|%#X|%#o|%#.5o|%#07x|%+u", "0xff|0XFF|0377|00377|0x000ff|255");
    check((Int, &[0]), "%d|%.0d|%#x|%#o|%#.0o|%+.0d", "0||0|0|0|+");
    check((Long, &[1 << 40]), "%zu|%td", "1099511627776|1099511627776");
    check((Long, &[1 << 63]), "%ld|%lu|%d", "-9223372036854775808|9223372036854775808|0");
}

#[test]
fn floats() {
    let check = |value: f64, format, expected| check((Double, &[value.to_bits()]), format, expected);
    check(
        1234.5678,
        "%f|%.2f|%e|%.0E|%g|%.3g|%#.4g",
        "1234.567800|1234.57|1.234568e+03|1E+03|1234.57|1.23e+03|1235.",
    );
    check(-2.5, "%.0f|%#.0f|%.0e|%08.2f|%-7.1f|%.0g|%#g", "-2|-2.|-2e+00|-0002.50|-2.5   |-2|-2.50000");
    check(0.0, "%g|%e|%+f|%a|%#a|%.2a", "0|0.000000e+00|+0.000000|0x0p+0|0x0.p+0|0x0.00p+0");
    check(0.0001, "%g|%.22f", "0.0001|0.0001000000000000000048");
    check(0.00001, "%g|%G", "1e-05|1E-05");
    check(100000.0, "%g|%.5g", "100000|1e+05");
    check(999999.5, "%g|%.0f", "1e+06|1000000");
    check(1e300, "%.1e", "1.0e+300");
    check(3.0, "%a|%A|%.0a|%012.2a|%.15a", "0x1.8p+1|0X1.8P+1|0x2p+1|0x0001.80p+1|0x1.800000000000000p+1");
    check(5e-324, "%a|%g", "0x0.0000000000001p-1022|4.94066e-324");
    check(f64::NEG_INFINITY, "%f|%06E|%a", "-inf|  -INF|-inf");
    check(f64::NAN, "%g|%+F", "nan|+NAN");
}

#[test]
fn vectors() {
    check((Char, &[1, 0xff, 3]), "%v3hhd|%#v3hhx|%3v3hhu", "1,-1,3|0x1,0xff,0x3|  1,255,  3");
    check((UShort, &[0xffff, 2]), "%v2hu|%v2d", "65535,2|-1,2");
    check((Float, &[0x3f80_0000, 0xc020_0000]), "%2.2v2hlf|%v2g", "1.00,-2.50|1,-2.5");
    check((Half, &[0x3c00, 0x3800]), "%v2hg", "1,0.5");
    check((ULong, &[u64::MAX; 2]), "%v2ld", "-1,-1");
}

#[test]
fn text() {
    check((ULong, &[TEXT_ADDRESS]), "%s|%6s|%-6s|%.2s|%p", "text|  text|text  |te|0x1000");
    check((Int, &[97]), "é %c|%3c", "é a|  a");
    assert_eq!(print("100%%", &[(Int, &[1])]).as_deref(), Ok("100%"));
    assert_eq!(print("%*.*d|", &[(Int, &[wrap(Int, -4)]), (Int, &[2]), (Int, &[7])]).as_deref(), Ok("07  |"));
}

#[test]
fn a_format_that_does_not_fit_stops_the_text() {
    for format in ["%", "%f", "%s", "%n", "%v2d", "%v5d", "%vd", "%99999999999d", "%.70000d", "%*d"] {
        assert_eq!(print(&format!("a{format}"), &[(Int, &[1])]), Err("a".into()), "{format}");
    }
    assert_eq!(print("%d", &[(Double, &[1])]), Err(String::new()));
    assert_eq!(print("%s", &[(ULong, &[0])]), Err(String::new()));
}

fn wrap(ty: Scalar, value: i128) -> u64 {
    value as u64 & u64::MAX >> (64 - ty.bits())
}
