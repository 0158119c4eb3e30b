//! The macros that are defined before the first line: the language's, the target's and those of `-D`.

use std::sync::Arc;

use oclair_ir::{FileId, SourceFile, fence, sampler};
use strum::IntoEnumIterator;

use super::Preprocessor;
use super::builtin_macros::BuiltinMacro;
use super::define::{Macro, MacroKind};
use super::include::IncludeFrame;
use crate::target::Dialect;
use crate::{MacroOption, Version};

const FLAGS: [(&str, u32); 12] = [
    ("CLK_LOCAL_MEM_FENCE", fence::LOCAL),
    ("CLK_GLOBAL_MEM_FENCE", fence::GLOBAL),
    ("CLK_IMAGE_MEM_FENCE", fence::IMAGE),
    ("CLK_NORMALIZED_COORDS_FALSE", 0),
    ("CLK_NORMALIZED_COORDS_TRUE", sampler::NORMALIZED_COORDS),
    ("CLK_ADDRESS_NONE", sampler::ADDRESS_NONE),
    ("CLK_ADDRESS_CLAMP_TO_EDGE", sampler::ADDRESS_CLAMP_TO_EDGE),
    ("CLK_ADDRESS_CLAMP", sampler::ADDRESS_CLAMP),
    ("CLK_ADDRESS_REPEAT", sampler::ADDRESS_REPEAT),
    ("CLK_ADDRESS_MIRRORED_REPEAT", sampler::ADDRESS_MIRRORED_REPEAT),
    ("CLK_FILTER_NEAREST", sampler::FILTER_NEAREST),
    ("CLK_FILTER_LINEAR", sampler::FILTER_LINEAR),
];

impl Preprocessor<'_> {
    pub(super) fn predefine(&mut self) {
        for builtin in BuiltinMacro::iter() {
            let name = self.unit.symbols.intern(builtin.into());
            self.add_macro(Macro::new(name, None, MacroKind::BuiltinMacro(builtin), Vec::new()));
        }
        // No message points into this text, so it need not be among the sources.
        self.read_definitions(dialect_definitions(self.dialect).into(), self.frame.lexer.here().file);
        self.unit.macros.values_mut().for_each(|definition| definition.span = None);

        if !self.dialect.options.macros.is_empty() {
            let text: Arc<str> =
                self.dialect.options.macros.iter().map(option_directive).collect::<String>().into();
            let file = self.unit.sources.push(SourceFile::new("<build options>", text.clone()));
            self.read_definitions(text, file);
        }
    }

    fn read_definitions(&mut self, text: Arc<str>, file: FileId) {
        let main = std::mem::replace(&mut self.frame, IncludeFrame::new(text, file, None, 0));
        self.drain();
        self.frame = main;
    }
}

fn dialect_definitions(dialect: &Dialect) -> String {
    let Dialect { options, target, version, .. } = *dialect;
    let mut values = vec![
        ("__OPENCL_VERSION__", target.opencl_version),
        ("__OPENCL_C_VERSION__", version as u32),
        ("__FINITE_MATH_ONLY__", options.finite_math_only.into()),
    ];
    values.extend(FLAGS);
    values.extend(target.versions.contains(&Version::V3_1).then_some(("CL_VERSION_3_1", 310)));
    values.extend(dialect.images.then_some(("__IMAGE_SUPPORT__", 1)));
    values.extend(options.fast_relaxed_math.then_some(("__FAST_RELAXED_MATH__", 1)));
    values.extend(target.extensions.iter().map(|name| (name.as_str(), 1)));
    if version >= Version::V2_0 {
        values.extend(target.features.iter().map(|name| (name.as_str(), 1)));
    }
    let lines = values.into_iter().map(|(name, value)| format!("#define {name} {value}\n"));
    let replace = |(name, body): &(String, Option<String>)| match body {
        Some(body) => format!("#undef {name}\n#define {name} {body}\n"),
        None => format!("#undef {name}\n"),
    };
    let replacements: String = target.macros.iter().map(replace).collect();
    let ilogb_of_nan = if target.has_negative_ilogb_of_nan() { "(-2147483647 - 1)" } else { "2147483647" };
    lines.collect::<String>()
        + &format!("#define FP_ILOGBNAN {ilogb_of_nan}\n")
        + include_str!("predefined.h")
        + &replacements
}

fn option_directive(option: &MacroOption) -> String {
    let line = match option {
        MacroOption::Define { name, value } => format!("#define {name} {value}"),
        MacroOption::Undefine(name) => format!("#undef {name}"),
    };
    // An option is one line, and a backslash at its end must not join it to the next.
    let end = if line.trim_end().ends_with('\\') { "\n\n" } else { "\n" };
    line.replace(['\n', '\r'], " ") + end
}
