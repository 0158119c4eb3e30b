//! The notation of the table: signatures that are generic over a scalar type and a vector width.

use oclair_ir::{Access, AddressSpace, ImageShape, Scalar};

use super::emit::Lowering;
use super::{ArgType, Pointee, PointerType};
use crate::target::Dialect;

/// One overload for each of `scalars` at each of `widths`. That choice is called `T`.
#[derive(Clone)]
pub(super) struct Signature {
    pub scalars: &'static [Scalar],
    pub widths: &'static [u8],
    pub result: TypePattern,
    pub parameters: Vec<TypePattern>,
    pub lowering: Lowering,
    pub is_available: fn(&Dialect) -> bool,
    /// The extension or the feature that the target must also have.
    pub extension: Option<&'static str>,
}

/// The type of a parameter or a result.
#[derive(Clone, Copy)]
pub(super) enum TypePattern {
    Exactly(ArgType),
    Number(Element, Width),
    Pointer(Spaces, Qualifier, Target),
    /// An image of any of these shapes, with any of these kinds of access.
    Image(&'static [ImageShape], &'static [Access]),
}

#[derive(Clone, Copy)]
pub(super) enum Element {
    Is(Scalar),
    /// That of `T`.
    Same,
    /// The signed integer of the size of `T`'s.
    Signed,
    Unsigned,
    /// The integer of the sign of `T`'s and twice its size.
    Doubled,
}

#[derive(Clone, Copy)]
pub(super) enum Width {
    Is(u8),
    /// That of `T`.
    Same,
    /// That of the vectors that a shuffle picks from, which come before its mask.
    Shuffled,
    /// That of a position in the first argument, which is an image.
    Coordinates,
}

#[derive(Clone, Copy)]
pub(super) enum Spaces {
    Only(AddressSpace),
    /// Global or local.
    Shared,
    /// Global or local, or generic if there is such a space.
    SharedOrGeneric,
    /// Private, or generic if there is such a space.
    Default,
    Writable,
    Any,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Qualifier {
    Plain,
    Const,
    Volatile,
    ConstVolatile,
}

/// What a pointer points to.
#[derive(Clone, Copy)]
pub(super) enum Target {
    Exactly(Pointee),
    Number(Element, Width),
    /// The atomic form of `T`.
    Atomic,
}

/// One choice of `T`, for one call.
#[derive(Clone, Copy)]
pub(super) struct Instance<'a> {
    pub scalar: Scalar,
    pub width: u8,
    pub arguments: &'a [ArgType],
    pub dialect: &'a Dialect<'a>,
}

impl Instance<'_> {
    /// The type that a slot stands for. Where it allows several address spaces or images, `argument` picks
    /// one, and `None` means that none of them fits.
    pub fn type_of(&self, pattern: TypePattern, argument: ArgType) -> Option<ArgType> {
        Some(match pattern {
            TypePattern::Exactly(ty) => ty,
            TypePattern::Number(element, width) => {
                ArgType::Numeric(self.element(element), self.width(width)?)
            }
            TypePattern::Pointer(spaces, qualifier, target) => ArgType::Pointer(PointerType {
                pointee: match target {
                    Target::Exactly(pointee) => pointee,
                    Target::Number(element, width) => {
                        Pointee::Numeric(self.element(element), self.width(width)?)
                    }
                    Target::Atomic => Pointee::Atomic(self.scalar),
                },
                space: self.space(spaces, argument)?,
                is_const: matches!(qualifier, Qualifier::Const | Qualifier::ConstVolatile),
                is_volatile: matches!(qualifier, Qualifier::Volatile | Qualifier::ConstVolatile),
            }),
            TypePattern::Image(shapes, accesses) => match argument {
                ArgType::Image(shape, access) if shapes.contains(&shape) && accesses.contains(&access) => {
                    argument
                }
                _ => return None,
            },
        })
    }

    pub fn element(&self, element: Element) -> Scalar {
        match (element, self.scalar) {
            (Element::Is(scalar), _) | (Element::Same, scalar) => scalar,
            (Element::Signed, scalar) => scalar.to_signed(),
            (Element::Unsigned, scalar) => scalar.to_unsigned(),
            (Element::Doubled, Scalar::Char) => Scalar::Short,
            (Element::Doubled, Scalar::UChar) => Scalar::UShort,
            (Element::Doubled, Scalar::Short) => Scalar::Int,
            (Element::Doubled, Scalar::UShort) => Scalar::UInt,
            (Element::Doubled, Scalar::Int) => Scalar::Long,
            (Element::Doubled, _) => Scalar::ULong,
        }
    }

    pub fn width(&self, width: Width) -> Option<u8> {
        match (width, self.arguments.first()) {
            (Width::Is(width), _) => Some(width),
            (Width::Same, _) => Some(self.width),
            (Width::Shuffled, _) => self.arguments.iter().rev().skip(1).find_map(|source| match source {
                ArgType::Numeric(_, width @ (2 | 4 | 8 | 16)) => Some(*width),
                _ => None,
            }),
            (Width::Coordinates, Some(ArgType::Image(shape, _))) => Some(match shape {
                ImageShape::D1 | ImageShape::D1Buffer => 1,
                ImageShape::D1Array | ImageShape::D2 => 2,
                ImageShape::D2Array | ImageShape::D3 => 4,
            }),
            (Width::Coordinates, _) => None,
        }
    }

    fn space(&self, spaces: Spaces, argument: ArgType) -> Option<AddressSpace> {
        use AddressSpace::*;
        let given = if let ArgType::Pointer(pointer) = argument { pointer.space } else { Private };
        let has_generic = self.dialect.generic_address_space;
        let fits = match spaces {
            Spaces::Only(space) => return Some(space),
            Spaces::SharedOrGeneric | Spaces::Default if has_generic => given != Constant,
            Spaces::Shared | Spaces::SharedOrGeneric => matches!(given, Global | Local),
            Spaces::Default => given == Private,
            Spaces::Writable => given != Constant,
            Spaces::Any => true,
        };
        fits.then_some(given)
    }
}
