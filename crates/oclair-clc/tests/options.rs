//! Option strings as hosts write them.

use oclair_clc::{BuildOptions, LinkOptions, MacroOption, OptionError, Version};

#[test]
fn macro_values_keep_their_punctuation() {
    let cases = [
        ("-DA", "A", "1"),
        ("-D A=", "A", ""),
        ("\t-D  A=f(1,2);x=3\n", "A", "f(1,2);x=3"),
        ("-D \"T=unsigned int\"", "T", "unsigned int"),
        ("-DT=\"unsigned int\"", "T", "unsigned int"),
        ("-DS=\\\"text\\\"", "S", "\"text\""),
        ("-DC='\\n'", "C", "'\\n'"),
        ("-DF(x)=x*x", "F(x)", "x*x"),
    ];
    for (text, name, value) in cases {
        let expected = MacroOption::Define { name: name.into(), value: value.into() };
        assert_eq!(BuildOptions::parse(text).unwrap().macros, [expected], "{text}");
    }
}

#[test]
fn folders_may_have_spaces_and_backslashes() {
    let options =
        BuildOptions::parse(r#"-I. -I "my kernels" -I"a b"/c -I d\ e -I C:\new\cl -I größe"#).unwrap();
    assert_eq!(options.include_dirs, [".", "my kernels", "a b/c", "d e", r"C:\new\cl", "größe"]);
}

#[test]
fn flags_set_their_fields() {
    assert_eq!(BuildOptions::parse("-cl-mad-enable -g -O3 -cl-opt-disable"), Ok(BuildOptions::default()));
    assert_eq!(BuildOptions::default().version, None);
    let options = BuildOptions::parse("-cl-std=CL3.0 -cl-fast-relaxed-math -Werror").unwrap();
    assert_eq!(options.version, Some(Version::V3_0));
    assert!(options.fast_relaxed_math && options.finite_math_only && options.warnings_are_errors);
    assert!(LinkOptions::parse("-create-library -enable-link-options").unwrap().create_library);
    assert!(!LinkOptions::parse("-cl-fast-relaxed-math").unwrap().create_library);
}

#[test]
fn bad_options_are_named() {
    let cases = [
        ("-cl-fast", OptionError::Unknown("-cl-fast".into())),
        ("kernel.cl", OptionError::Unknown("kernel.cl".into())),
        ("-é", OptionError::Unknown("-é".into())),
        ("-w -D", OptionError::MissingValue("-D".into())),
        ("-cl-std=CLC++", OptionError::UnknownVersion("CLC++".into())),
        ("-I \"a", OptionError::UnclosedQuote),
    ];
    for (text, error) in cases {
        assert_eq!(BuildOptions::parse(text), Err(error));
    }
    assert_eq!(LinkOptions::parse("-DA"), Err(OptionError::Unknown("-DA".into())));
    assert_eq!(LinkOptions::parse("-enable-link-options"), Err(OptionError::LinkOptionsWithoutLibrary));
}
