//! The words that start a declaration.

use oclair_ir::{Access, AddressSpace, Scalar};
use smallvec::SmallVec;

use super::attributes::ParsedAttributes;
use super::keywords::{Keyword, Specifier, TypeWord};
use super::{Parsed, Parser};
use crate::Version;
use crate::sema::{Binding, StorageClass};
use crate::token::{Location, Punct, Symbol, Token};
use crate::tree::{Qualifiers, Ty, TypeKind};
use crate::warnings::Warning;

/// What the declarators of one declaration share.
pub struct Specifiers {
    pub ty: Ty,
    pub storage: Option<StorageClass>,
    pub is_inline: bool,
    pub is_kernel: bool,
    /// Whether the initialiser gives the type; `ty` then holds only qualifiers.
    pub is_inferred: bool,
    pub written: ParsedAttributes,
    /// The typedef or the tag, with its keyword, that names the type.
    pub spelling: Option<(&'static str, Symbol)>,
    /// Whether they define a record without a tag.
    pub is_anonymous_record: bool,
}

/// The parts of a type while its specifiers are read.
#[derive(Default)]
struct TypeParts {
    words: SmallVec<[TypeWord; 4]>,
    named: Option<Ty>,
    is_typedef: bool,
    qualifiers: Qualifiers,
    space: Option<AddressSpace>,
    access: Option<Access>,
}

impl Parser<'_, '_> {
    fn typedef_of(&self, token: &Token) -> Option<Ty> {
        if let Binding::Typedef(ty) = self.sema.scopes.names.get(token.identifier()?)? {
            Some(ty)
        } else {
            None
        }
    }

    pub(super) fn starts_type(&self, token: &Token) -> bool {
        matches!(self.keyword_of(token), Some(Keyword::Specifier(_))) || self.typedef_of(token).is_some()
    }

    /// Whether the current token is an undeclared name that is used as a type.
    pub(super) fn at_unknown_type(&self) -> bool {
        let is_unknown = |name| matches!(self.sema.scopes.names.get(name), None | Some(Binding::Unknown));
        if !self.name_of(self.token()).is_some_and(is_unknown) {
            return false;
        }
        let next = self.peek(1);
        self.name_of(next).is_some()
            || self.starts_type(next)
            || next.is(Punct::Star) && self.name_of(self.peek(2)).is_some_and(is_unknown)
    }

    /// Reads specifiers that follow the attributes `written`.
    pub(super) fn specifiers(&mut self, written: ParsedAttributes) -> Parsed<Specifiers> {
        let (start, first) = (self.here(), self.position);
        let mut parts = TypeParts::default();
        let mut all = Specifiers {
            ty: Ty::ERROR,
            storage: None,
            is_inline: false,
            is_kernel: false,
            is_inferred: false,
            written,
            spelling: None,
            is_anonymous_record: false,
        };
        loop {
            if let Some(specifier) = self.specifier() {
                self.nested(|parser| parser.one_specifier(specifier, &mut parts, &mut all))?;
            } else if parts.named.is_some() || !parts.words.is_empty() {
                break;
            } else if let Some(name) = self.name_of(self.token()).filter(|_| self.names_type()) {
                self.sema.index_name(name, self.here());
                parts.named = Some(self.typedef_of(self.token()).unwrap_or_else(|| {
                    self.sema.undeclared(name, "unknown type name", self.here());
                    Ty::ERROR
                }));
                (all.spelling, parts.is_typedef) = (Some(("", name)), true);
                self.bump();
            } else {
                break;
            }
        }
        all.ty = self.assemble(parts, if self.position == first { start } else { self.since(start) });
        all.ty = self.vectorize(all.ty, &mut all.written);
        Ok(all)
    }

    fn names_type(&self) -> bool {
        self.typedef_of(self.token()).is_some() || self.at_unknown_type() || self.peek(1).is(Punct::Star)
    }

    fn one_specifier(
        &mut self,
        specifier: Specifier,
        parts: &mut TypeParts,
        all: &mut Specifiers,
    ) -> Parsed<()> {
        if specifier == Specifier::Attribute {
            return self.attributes(&mut all.written);
        }
        let (word, at) = (self.token().spelling(self.sema.symbols), self.bump());
        let mut name = |ty| parts.named.replace(ty).is_some();
        let clashes = match specifier {
            Specifier::Struct | Specifier::Union => name(self.record(specifier == Specifier::Union, all)?),
            Specifier::Enum => name(self.enumeration(all)?),
            Specifier::Typeof => name(self.parenthesized(Self::type_or_expression)?),
            Specifier::Inferred => {
                all.is_inferred = true;
                name(Ty::VOID)
            }
            Specifier::Image(shape) => {
                name(self.sema.unit.types.intern(TypeKind::Image(shape, Access::ReadOnly)))
            }
            Specifier::Space(space) => {
                parts.space.replace(self.check_space(space, at)).is_some_and(|old| old != space)
            }
            Specifier::Access(access) => parts.access.replace(access).is_some_and(|old| old != access),
            Specifier::Storage(storage) => all.storage.replace(storage).is_some_and(|old| old != storage),
            Specifier::Unsupported(feature) => return self.fail(at, format!("{feature} are not supported")),
            _ => {
                match specifier {
                    Specifier::Word(word) => parts.words.push(word),
                    Specifier::Qualifier(qualifier) => parts.qualifiers = parts.qualifiers.with(qualifier),
                    Specifier::Inline => all.is_inline = true,
                    Specifier::Kernel => all.is_kernel = true,
                    Specifier::Alignas => self.alignment(&mut all.written.attributes)?,
                    Specifier::ObsoleteStorage => {
                        _ = self.sema.diagnostics.error(at, format!("OpenCL C has no `{word}` storage class"))
                    }
                    _ => {}
                }
                false
            }
        };
        if clashes {
            self.sema.diagnostics.error(at, format!("`{word}` cannot be combined with an earlier specifier"));
        }
        if matches!(specifier, Specifier::Storage(StorageClass::Static | StorageClass::Extern))
            && self.sema.dialect.version < Version::V1_2
        {
            self.sema.diagnostics.error(at, format!("`{word}` needs OpenCL C 1.2"));
        }
        Ok(())
    }

    pub(super) fn check_space(&mut self, space: AddressSpace, at: Location) -> AddressSpace {
        if space == AddressSpace::Generic && !self.sema.dialect.generic_address_space {
            self.sema.diagnostics.error(at, "the `generic` address space needs OpenCL C 2.0");
        }
        space
    }

    fn type_or_expression(&mut self) -> Parsed<Ty> {
        if self.starts_type(self.token()) {
            return self.type_name();
        }
        let expr = self.expression()?;
        let ty = self.sema.ty(expr);
        // A private object's type serves for members, pointees and results too.
        Ok(Ty { space: ty.space.filter(|&space| space != AddressSpace::Private), ..ty })
    }

    fn assemble(&mut self, mut parts: TypeParts, at: Location) -> Ty {
        parts.words.sort_unstable();
        let base = match (parts.named, &parts.words[..]) {
            (Some(ty), []) => Some(ty),
            (None, []) => {
                self.sema.diagnostics.warning(
                    Warning::ImplicitInt,
                    at,
                    "the type is missing, so it is `int`",
                );
                Some(Ty::INT)
            }
            (None, words) => arithmetic_type(words),
            (Some(ty), _) => ty.is_error().then_some(ty),
        };
        let Some(base) = base else { return self.sema.bad_type(at, "these words do not name a type") };
        let base = match (self.sema.unit.types.kind(base), parts.access) {
            (TypeKind::Numeric(Scalar::Double, _), _) if !self.sema.dialect.fp64 => {
                self.sema.bad_type(at, "`double` needs `cl_khr_fp64`")
            }
            (TypeKind::Image(..), _) if !self.sema.dialect.images => {
                self.sema.bad_type(at, "the device has no images")
            }
            (TypeKind::Image(_, named), Some(access)) if parts.is_typedef && named != access => {
                self.sema.bad_type(at, format!("this type is already `{named}`"))
            }
            (TypeKind::Image(shape, _), Some(access)) => {
                self.sema.unit.types.intern(TypeKind::Image(shape, access))
            }
            (TypeKind::Error, _) | (_, None) => base,
            (_, Some(access)) => self.sema.bad_type(at, format!("only an image can be `{access}`")),
        };
        self.sema.qualify(base, parts.qualifiers, parts.space, at)
    }

    /// Specifiers that may only name a type.
    pub(super) fn type_specifiers(&mut self) -> Parsed<Specifiers> {
        let start = self.here();
        if !self.starts_type(self.token()) && self.name_of(self.token()).is_none() {
            return self.expected("a type");
        }
        let specifiers = self.specifiers(ParsedAttributes::default())?;
        if specifiers.storage.is_some()
            || specifiers.is_inline
            || specifiers.is_kernel
            || specifiers.is_inferred
        {
            self.sema.diagnostics.error(self.since(start), "only a type and its qualifiers can stand here");
        }
        Ok(specifiers)
    }
}

/// The type that sorted words name. `long long` is `long`.
fn arithmetic_type(words: &[TypeWord]) -> Option<Ty> {
    use TypeWord::*;
    let (sign, rest) = match words {
        [sign @ (Signed | Unsigned), rest @ ..] => (Some(*sign), rest),
        _ => (None, words),
    };
    let scalar = match rest {
        [Char] => Scalar::Char,
        [Short] | [Short, Int] => Scalar::Short,
        [] | [Int] => Scalar::Int,
        [Long] | [Long, Int] | [Long, Long] | [Long, Long, Int] => Scalar::Long,
        _ if sign.is_some() => return None,
        [Bool] => Scalar::Bool,
        [Half] => Scalar::Half,
        [Float] => Scalar::Float,
        [Double] | [Long, Double] => Scalar::Double,
        [Void] => return Some(Ty::VOID),
        _ => return None,
    };
    Some(Ty::scalar(if sign == Some(Unsigned) { scalar.to_unsigned() } else { scalar }))
}
