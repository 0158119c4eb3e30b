//! The reserved words.

use oclair_ir::{Access, AddressSpace, ImageShape};
use strum::IntoEnumIterator;

use crate::Version;
use crate::sema::StorageClass;
use crate::target::Dialect;
use crate::token::Symbols;
use crate::tree::Qualifiers;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    Specifier(Specifier),
    If,
    Else,
    Switch,
    Case,
    Default,
    While,
    Do,
    For,
    Goto,
    Continue,
    Break,
    Return,
    Asm,
    /// `__label__`.
    LocalLabels,
    StaticAssert,
    Extension,
    Truth(bool),
    FunctionName,
    Sizeof,
    Alignof,
    VecStep,
    Generic,
    Offsetof,
    AsType,
    ConvertVector,
    TypesCompatible,
    ChooseExpr,
}

/// A word that can start a declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Specifier {
    Word(TypeWord),
    Image(ImageShape),
    Struct,
    Union,
    Enum,
    Typeof,
    /// `__auto_type`.
    Inferred,
    Qualifier(Qualifiers),
    Space(AddressSpace),
    Access(Access),
    Storage(StorageClass),
    /// `auto` or `register`.
    ObsoleteStorage,
    Inline,
    Noreturn,
    Kernel,
    Attribute,
    Alignas,
    /// Part of a feature that the device lacks, which this names.
    Unsupported(&'static str),
}

/// A word of an arithmetic type's name, or `void`. They are declared in the order that C writes them in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TypeWord {
    Signed,
    Unsigned,
    Short,
    Long,
    Char,
    Int,
    Bool,
    Half,
    Float,
    Double,
    Void,
}

const STATEMENTS_AND_OPERATORS: [(&[&str], Keyword); 28] = [
    (&["if"], Keyword::If),
    (&["else"], Keyword::Else),
    (&["switch"], Keyword::Switch),
    (&["case"], Keyword::Case),
    (&["default"], Keyword::Default),
    (&["while"], Keyword::While),
    (&["do"], Keyword::Do),
    (&["for"], Keyword::For),
    (&["goto"], Keyword::Goto),
    (&["continue"], Keyword::Continue),
    (&["break"], Keyword::Break),
    (&["return"], Keyword::Return),
    (&["__asm", "__asm__"], Keyword::Asm),
    (&["__label__"], Keyword::LocalLabels),
    (&["_Static_assert"], Keyword::StaticAssert),
    (&["__extension__"], Keyword::Extension),
    (&["true"], Keyword::Truth(true)),
    (&["false"], Keyword::Truth(false)),
    (&["__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"], Keyword::FunctionName),
    (&["sizeof"], Keyword::Sizeof),
    (&["_Alignof", "__alignof", "__alignof__"], Keyword::Alignof),
    (&["vec_step"], Keyword::VecStep),
    (&["_Generic"], Keyword::Generic),
    (&["__builtin_offsetof"], Keyword::Offsetof),
    (&["__builtin_astype"], Keyword::AsType),
    (&["__builtin_convertvector"], Keyword::ConvertVector),
    (&["__builtin_types_compatible_p"], Keyword::TypesCompatible),
    (&["__builtin_choose_expr"], Keyword::ChooseExpr),
];

const SPECIFIERS: [(&[&str], Specifier); 37] = [
    (&["signed", "__signed", "__signed__"], Specifier::Word(TypeWord::Signed)),
    (&["unsigned"], Specifier::Word(TypeWord::Unsigned)),
    (&["short"], Specifier::Word(TypeWord::Short)),
    (&["long"], Specifier::Word(TypeWord::Long)),
    (&["char"], Specifier::Word(TypeWord::Char)),
    (&["int"], Specifier::Word(TypeWord::Int)),
    (&["bool", "_Bool"], Specifier::Word(TypeWord::Bool)),
    (&["half", "__fp16", "_Float16"], Specifier::Word(TypeWord::Half)),
    (&["float"], Specifier::Word(TypeWord::Float)),
    (&["double"], Specifier::Word(TypeWord::Double)),
    (&["void"], Specifier::Word(TypeWord::Void)),
    (&["struct"], Specifier::Struct),
    (&["union"], Specifier::Union),
    (&["enum"], Specifier::Enum),
    (&["__typeof", "__typeof__"], Specifier::Typeof),
    (&["__auto_type"], Specifier::Inferred),
    (&["const", "__const", "__const__"], Specifier::Qualifier(Qualifiers::CONST)),
    (&["volatile", "__volatile", "__volatile__"], Specifier::Qualifier(Qualifiers::VOLATILE)),
    (&["restrict", "__restrict", "__restrict__"], Specifier::Qualifier(Qualifiers::RESTRICT)),
    (&["private", "__private"], Specifier::Space(AddressSpace::Private)),
    (&["global", "__global"], Specifier::Space(AddressSpace::Global)),
    (&["constant", "__constant"], Specifier::Space(AddressSpace::Constant)),
    (&["local", "__local"], Specifier::Space(AddressSpace::Local)),
    (&["generic", "__generic"], Specifier::Space(AddressSpace::Generic)),
    (&["read_only", "__read_only"], Specifier::Access(Access::ReadOnly)),
    (&["write_only", "__write_only"], Specifier::Access(Access::WriteOnly)),
    (&["read_write", "__read_write"], Specifier::Access(Access::ReadWrite)),
    (&["typedef"], Specifier::Storage(StorageClass::Typedef)),
    (&["static"], Specifier::Storage(StorageClass::Static)),
    (&["extern"], Specifier::Storage(StorageClass::Extern)),
    (&["auto", "register"], Specifier::ObsoleteStorage),
    (&["inline", "__inline", "__inline__"], Specifier::Inline),
    (&["_Noreturn"], Specifier::Noreturn),
    (&["kernel", "__kernel"], Specifier::Kernel),
    (&["__attribute__", "__attribute"], Specifier::Attribute),
    (&["_Alignas"], Specifier::Alignas),
    (&["_Complex", "_Imaginary"], Specifier::Unsupported("complex numbers")),
];

/// Whether `name` is a `__builtin_` function that has a syntax of its own.
pub fn is_builtin_keyword(name: &str) -> bool {
    name.starts_with("__builtin_")
        && STATEMENTS_AND_OPERATORS.iter().any(|(spellings, _)| spellings.contains(&name))
}

/// The spellings that are worth suggesting.
pub fn keywords() -> impl Iterator<Item = String> {
    let specifiers = SPECIFIERS
        .into_iter()
        .filter(|it| !matches!(it.1, Specifier::ObsoleteStorage | Specifier::Unsupported(_)));
    let spellings = STATEMENTS_AND_OPERATORS.into_iter().map(|it| it.0).chain(specifiers.map(|it| it.0));
    spellings.flatten().map(|&it| it.into()).chain(ImageShape::iter().map(|shape| shape.to_string()))
}

/// The keyword that each symbol is, by its index.
pub fn table(symbols: &Symbols, dialect: &Dialect) -> Vec<Option<Keyword>> {
    let mut table = vec![None; symbols.len()];
    let mut add = |spelling: &str, keyword| {
        if let Some(symbol) = symbols.get(spelling) {
            table[symbol.index()] = Some(keyword);
        }
    };
    let specifiers = SPECIFIERS.map(|(spellings, specifier)| (spellings, Keyword::Specifier(specifier)));
    for (spellings, keyword) in STATEMENTS_AND_OPERATORS.into_iter().chain(specifiers) {
        spellings.iter().for_each(|spelling| add(spelling, keyword));
    }
    for shape in ImageShape::iter() {
        add(&shape.to_string(), Keyword::Specifier(Specifier::Image(shape)));
    }
    if dialect.version >= Version::V2_0 {
        add("pipe", Keyword::Specifier(Specifier::Unsupported("pipes")));
    }
    table
}
