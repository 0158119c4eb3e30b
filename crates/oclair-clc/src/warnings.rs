//! The kinds of warning, under clang's names, and what options and pragmas make of each.

use strum::{EnumCount, EnumIter, IntoEnumIterator, IntoStaticStr};

use crate::{BuildOptions, Severity};

/// A kind of warning. It converts to the `X` of clang's `-WX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, EnumCount, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Warning {
    CompareDistinctPointerTypes,
    /// `#warning`.
    Cpp,
    DivisionByZero,
    ExcessInitializers,
    ExtraTokens,
    IgnoredPragmas,
    ImplicitInt,
    IncompatiblePointerTypes,
    IncompatiblePointerTypesDiscardsQualifiers,
    InvalidSourceEncoding,
    MacroRedefined,
    Multichar,
    OpenclUnsupportedRgba,
    PointerIntegerCompare,
    PointerSign,
    ReturnType,
    UndefinedInternal,
    UnknownAttributes,
    /// One that has no name in clang either.
    Unnamed,
}

impl Warning {
    /// Another name that covers it.
    fn group(self) -> Option<&'static str> {
        Some(match self {
            Self::CompareDistinctPointerTypes => "pointer-type-mismatch",
            Self::Cpp => "#warnings",
            Self::DivisionByZero => "div-by-zero",
            Self::ExtraTokens => "endif-labels",
            Self::IncompatiblePointerTypesDiscardsQualifiers => "incompatible-pointer-types",
            Self::ImplicitInt | Self::Multichar | Self::ReturnType => "all",
            Self::UnknownAttributes => "attributes",
            _ => return None,
        })
    }
}

/// The severity of each kind of warning, or `None` if it is off, in one region of the source.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WarningPolicy([Option<Severity>; Warning::COUNT]);

impl WarningPolicy {
    /// What the `-W` options ask for.
    pub fn new(options: &BuildOptions) -> Self {
        let usual = if options.warnings_are_errors { Severity::Error } else { Severity::Warning };
        let mut policy = Self([Some(usual); Warning::COUNT]);
        for option in &options.warnings {
            match option.split_once('=') {
                Some(("error", name)) => policy.change(name, |_| Some(Severity::Error)),
                Some(("no-error", name)) => policy.change(name, |old| old.and(Some(Severity::Warning))),
                _ => match option.strip_prefix("no-") {
                    Some(name) => policy.change(name, |_| None),
                    None => policy.change(option, |old| old.or(Some(usual))),
                },
            }
        }
        policy
    }

    /// Changes the warnings that `name` covers. A name that only clang knows covers none.
    pub fn change(&mut self, name: &str, change: impl Fn(Option<Severity>) -> Option<Severity>) {
        for (warning, severity) in Warning::iter().zip(&mut self.0) {
            if name == "everything" || name == <&str>::from(warning) || Some(name) == warning.group() {
                *severity = change(*severity);
            }
        }
    }

    pub fn severity(&self, warning: Warning) -> Option<Severity> {
        self.0[warning as usize]
    }
}
