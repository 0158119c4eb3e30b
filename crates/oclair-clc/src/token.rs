//! What the preprocessor hands to the parser.

use std::ops::Index;
use std::rc::Rc;

use oclair_ir::{Arena, Id, Span};
use rustc_hash::FxHashMap;

use crate::warnings::WarningPolicy;

/// An interned spelling. Its `index()` is small and dense, so a vector can map symbols to anything.
pub(crate) type Symbol = Id<Rc<str>>;

/// Every spelling of a unit, each stored once. Indexing by a [`Symbol`] gives its text.
#[derive(Debug, Default)]
pub(crate) struct Symbols {
    texts: Arena<Rc<str>>,
    ids: FxHashMap<Rc<str>, Symbol>,
}

impl Symbols {
    pub fn intern(&mut self, text: &str) -> Symbol {
        self.get(text).unwrap_or_else(|| {
            let text = Rc::<str>::from(text);
            let symbol = self.texts.push(text.clone());
            self.ids.insert(text, symbol);
            symbol
        })
    }

    /// The symbol for `text`, if it has one.
    pub fn get(&self, text: &str) -> Option<Symbol> {
        self.ids.get(text).copied()
    }

    /// One more than the largest index of a symbol.
    pub fn len(&self) -> usize {
        self.texts.len()
    }
}

impl Index<Symbol> for Symbols {
    type Output = str;

    fn index(&self, symbol: Symbol) -> &str {
        &self.texts[symbol]
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: TokenKind,
    pub location: Location,
    /// Whether white space comes before it.
    pub has_leading_space: bool,
    /// Whether it is "painted blue": it named a macro inside that macro's own expansion, so it never expands.
    pub is_painted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    /// A name or a keyword.
    Identifier(Symbol),
    /// A number as written, such as `0x1p-3f`. It may be malformed.
    Number(Symbol),
    /// A character constant as written, with its quotes and any `L`.
    Char(Symbol),
    /// A string as written, with its quotes and any `L`. Adjacent strings are not joined.
    String(Symbol),
    Punct(Punct),
    /// A pragma that concerns the parser. It may come between any two tokens.
    Pragma(Pragma),
    /// A stray character or an unclosed literal. The preprocessor reports it, so the parser never sees one.
    Stray(Symbol),
    /// The end of the input.
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pragma {
    /// `OPENCL EXTENSION name : enable`, or else `disable`. The name is `all` or one that the target has.
    Extension(Symbol, bool),
    /// The greatest alignment of a record's members from here on.
    Pack(Option<u8>),
    /// The severity of each warning from here on.
    Warnings(Id<WarningPolicy>),
    /// `unroll` or `nounroll`.
    LoopHint(oclair_ir::Unroll),
    /// `OPENCL FP_CONTRACT`: whether floating-point expressions may be contracted from here on.
    Contract(bool),
}

impl Token {
    pub fn is(&self, punct: Punct) -> bool {
        self.kind == TokenKind::Punct(punct)
    }

    pub fn identifier(&self) -> Option<Symbol> {
        match self.kind {
            TokenKind::Identifier(name) => Some(name),
            _ => None,
        }
    }

    /// The token as written, with digraphs in their usual spelling.
    pub fn spelling<'a>(&self, symbols: &'a Symbols) -> &'a str {
        match self.kind {
            TokenKind::Identifier(text)
            | TokenKind::Number(text)
            | TokenKind::Char(text)
            | TokenKind::String(text)
            | TokenKind::Stray(text) => &symbols[text],
            TokenKind::Punct(punct) => punct.spelling(),
            TokenKind::Pragma(_) | TokenKind::End => "",
        }
    }
}

/// Where a token or a construct is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    /// What the user sees: the text itself, even as a macro's argument, or else the outermost macro use.
    pub span: Span,
    /// The place in a macro's body that it was copied from.
    pub origin: Option<Origin>,
}

impl Location {
    /// From the start of `self` to the end of `other`, through the macros of `self`.
    pub fn to(self, other: Location) -> Location {
        Location { span: self.span.to(other.span), origin: self.origin }
    }
}

impl From<Span> for Location {
    fn from(span: Span) -> Self {
        Self { span, origin: None }
    }
}

/// A place in the body of a macro, in one expansion of that macro.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Origin {
    pub expansion: ExpansionId,
    /// Which token of the body.
    pub token: u32,
}

/// The position of a macro expansion in the preprocessor's list of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ExpansionId(Id<()>);

impl ExpansionId {
    pub fn new(index: usize) -> Self {
        Self(Id::new(index))
    }

    pub fn index(self) -> usize {
        self.0.index()
    }
}

macro_rules! punctuators {
    ($($name:ident $spelling:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Punct { $($name),* }

        impl Punct {
            pub fn spelling(self) -> &'static str {
                match self { $(Self::$name => $spelling),* }
            }
        }
    };
}

punctuators! {
    LeftParen "(" RightParen ")" LeftBracket "[" RightBracket "]" LeftBrace "{" RightBrace "}"
    Dot "." Arrow "->" Ellipsis "..." Comma "," Semicolon ";" Colon ":" Question "?" Hash "#" HashHash "##"
    Plus "+" Minus "-" Star "*" Slash "/" Percent "%" PlusPlus "++" MinusMinus "--"
    Amp "&" Pipe "|" Caret "^" Tilde "~" Bang "!" AmpAmp "&&" PipePipe "||" CaretCaret "^^" Shl "<<" Shr ">>"
    Less "<" Greater ">" LessEq "<=" GreaterEq ">=" EqEq "==" BangEq "!="
    Eq "=" PlusEq "+=" MinusEq "-=" StarEq "*=" SlashEq "/=" PercentEq "%="
    AmpEq "&=" PipeEq "|=" CaretEq "^=" ShlEq "<<=" ShrEq ">>="
}
