//! `__attribute__((...))` and `_Alignas`.

use oclair_ir::Unroll;
use strum::EnumString;

use super::keywords::{Keyword, Specifier};
use super::{Parsed, Parser};
use crate::sema::Attributes;
use crate::token::{Location, Punct};
use crate::tree::Ty;
use crate::warnings::Warning;

/// What `aligned` without a number asks for.
const DEFAULT_ALIGN: u64 = 16;
const MAX_ALIGN: u64 = 1 << 28;

/// Attributes that clang knows and that change nothing on the virtual device.
const HINTS: [&str; 41] = [
    "always_inline",
    "annotate",
    "artificial",
    "assume_aligned",
    "cold",
    "const",
    "convergent",
    "deprecated",
    "endian",
    "fallthrough",
    "flatten",
    "format",
    "gnu_inline",
    "hot",
    "internal_linkage",
    "leaf",
    "malloc",
    "may_alias",
    "minsize",
    "nodebug",
    "noduplicate",
    "noescape",
    "noinline",
    "nomerge",
    "nonnull",
    "noreturn",
    "nosvm",
    "nothrow",
    "opencl_unroll_hint",
    "optnone",
    "pure",
    "returns_nonnull",
    "section",
    "unused",
    "used",
    "visibility",
    "warn_unused_result",
    "weak",
    "align_value",
    "amdgpu_flat_work_group_size",
    "uninitialized",
];

/// The attributes that have an effect.
#[derive(Clone, Copy, PartialEq, EnumString)]
#[strum(serialize_all = "snake_case")]
enum Attribute {
    Aligned,
    ExtVectorType,
    IntelReqdSubGroupSize,
    Overloadable,
    Packed,
    ReqdWorkGroupSize,
    VecTypeHint,
    VectorSize,
    WorkGroupSizeHint,
}

/// Whether an attribute of this spelling is taken without a warning.
pub fn is_attribute(spelling: &str) -> bool {
    let name = strip_underscores(spelling);
    name.parse::<Attribute>().is_ok() || HINTS.contains(&name)
}

fn strip_underscores(spelling: &str) -> &str {
    spelling.strip_prefix("__").and_then(|rest| rest.strip_suffix("__")).unwrap_or(spelling)
}

/// The attributes written at one place.
#[derive(Clone, Default)]
pub struct ParsedAttributes {
    pub attributes: Attributes,
    vector: Option<(VectorSize, Location)>,
}

#[derive(Clone, Copy)]
enum VectorSize {
    Components(u64),
    Bytes(u64),
}

impl Parser<'_, '_> {
    /// Adds any attributes written here to `written`.
    pub(super) fn attributes(&mut self, written: &mut ParsedAttributes) -> Parsed<()> {
        while self.eat_keyword(Keyword::Specifier(Specifier::Attribute)) {
            self.parenthesized(|parser| parser.parenthesized(|parser| parser.attribute_list(written)))?;
        }
        Ok(())
    }

    fn attribute_list(&mut self, written: &mut ParsedAttributes) -> Parsed<()> {
        loop {
            if let Some(name) = self.token().identifier() {
                let (text, at) = (&self.sema.symbols[name], self.bump());
                self.attribute(strip_underscores(text), at, written)?;
            }
            if !self.eat(Punct::Comma) {
                return Ok(());
            }
        }
    }

    fn attribute(
        &mut self,
        name: &str,
        at: Location,
        ParsedAttributes { attributes, vector }: &mut ParsedAttributes,
    ) -> Parsed<()> {
        if name == "opencl_unroll_hint" {
            let count = self.at(Punct::LeftParen).then(|| self.parenthesized(Self::positive)).transpose()?;
            self.unroll = Some(count.map_or(Unroll::Fully, |count| Unroll::By(count as u32)));
            return Ok(());
        }
        let Ok(attribute) = name.parse() else {
            if !HINTS.contains(&name) {
                self.sema.diagnostics.warning(
                    Warning::UnknownAttributes,
                    at,
                    format!("unknown attribute `{name}` is ignored"),
                );
            }
            return self.skip_parentheses();
        };
        match attribute {
            Attribute::Packed => attributes.packed = true,
            Attribute::Overloadable => attributes.overloadable = true,
            Attribute::Aligned if self.at(Punct::LeftParen) => self.alignment(attributes)?,
            Attribute::Aligned => attributes.align = attributes.align.max(Some(DEFAULT_ALIGN)),
            Attribute::ExtVectorType => {
                *vector = Some((VectorSize::Components(self.parenthesized(Self::positive)?), at))
            }
            Attribute::VectorSize => {
                *vector = Some((VectorSize::Bytes(self.parenthesized(Self::positive)?), at))
            }
            Attribute::ReqdWorkGroupSize | Attribute::WorkGroupSizeHint => {
                let [x, y, z] = self.parenthesized(Self::three_sizes)?;
                attributes.for_kernel.push(format!("{name}({x},{y},{z})"));
                if attribute == Attribute::ReqdWorkGroupSize {
                    attributes.required_local_size = Some([x, y, z]);
                }
            }
            Attribute::IntelReqdSubGroupSize => {
                let size = self.parenthesized(Self::positive)?;
                attributes.for_kernel.push(format!("{name}({size})"));
                attributes.required_sub_group_size = Some(size as u32);
            }
            Attribute::VecTypeHint => {
                let ty = self.parenthesized(Self::type_name)?;
                if !ty.is_error() && (ty.is(Ty::BOOL) || self.sema.unit.types.as_numeric(ty).is_none()) {
                    self.sema
                        .diagnostics
                        .error(at, "`vec_type_hint` takes a vector type, or a scalar that has one");
                }
                attributes
                    .for_kernel
                    .push(format!("{name}({})", self.sema.unit.types.show(ty.unqualified())));
            }
        }
        Ok(())
    }

    /// The parenthesised number or type after `aligned` or `_Alignas`.
    pub(super) fn alignment(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        let start = self.here();
        let align = self.parenthesized(|parser| match parser.starts_type(parser.token()) {
            true => parser.type_name().map(|ty| parser.sema.unit.types.align(ty)),
            false => parser.positive(),
        })?;
        if align.is_power_of_two() && align <= MAX_ALIGN {
            attributes.align = attributes.align.max(Some(align));
        } else {
            self.sema
                .diagnostics
                .error(self.since(start), format!("an alignment must be a power of two up to {MAX_ALIGN}"));
        }
        Ok(())
    }

    fn three_sizes(&mut self) -> Parsed<[u64; 3]> {
        let mut sizes = [self.positive()?; 3];
        for size in &mut sizes[1..] {
            self.expect(Punct::Comma)?;
            *size = self.positive()?;
        }
        Ok(sizes)
    }

    fn positive(&mut self) -> Parsed<u64> {
        let expr = self.assignment()?;
        let value = self.sema.integer_constant(expr, "the attribute's argument").unwrap_or(1);
        Ok(u32::try_from(value).ok().filter(|&value| value > 0).map(u64::from).unwrap_or_else(|| {
            self.sema
                .diagnostics
                .error(self.sema.at(expr), "the attribute's argument must be a positive 32-bit number");
            1
        }))
    }

    fn skip_parentheses(&mut self) -> Parsed<()> {
        let mut open = usize::from(self.eat(Punct::LeftParen));
        while open > 0 {
            if self.is_done() {
                return self.expected("`)`");
            }
            open = open + usize::from(self.at(Punct::LeftParen)) - usize::from(self.at(Punct::RightParen));
            self.bump();
        }
        Ok(())
    }

    /// Applies and clears an attribute that makes `element` a vector.
    pub(super) fn vectorize(&mut self, element: Ty, written: &mut ParsedAttributes) -> Ty {
        match written.vector.take() {
            None => element,
            Some((VectorSize::Components(width), at)) => self.sema.vector_of(element, width, at),
            Some((VectorSize::Bytes(bytes), at)) => {
                self.sema.vector_of(element, bytes / self.sema.unit.types.size(element).max(1), at)
            }
        }
    }
}
