//! What follows `struct`, `union` and `enum`.

use super::attributes::ParsedAttributes;
use super::declarators::NameRequirement;
use super::keywords::Keyword;
use super::specifiers::Specifiers;
use super::{Parsed, Parser};
use crate::sema::Member;
use crate::token::{Location, Punct, Symbol};
use crate::tree::{Ty, TypeKind};

impl Parser<'_, '_> {
    /// The attributes and the tag after `struct`, `union` or `enum`.
    fn tag(
        &mut self,
        keyword: &'static str,
        all: &mut Specifiers,
    ) -> Parsed<(ParsedAttributes, Option<Symbol>, Location)> {
        let mut written = ParsedAttributes::default();
        self.attributes(&mut written)?;
        let tag = self.eat_name();
        if tag.is_none() && !self.at(Punct::LeftBrace) && !self.at(Punct::Colon) {
            return self.expected("a tag or `{`");
        }
        all.spelling = tag.map(|tag| (keyword, tag));
        Ok((written, tag, self.previous))
    }

    pub(super) fn record(&mut self, is_union: bool, all: &mut Specifiers) -> Parsed<Ty> {
        let (mut written, tag, at) = self.tag(if is_union { "union " } else { "struct " }, all)?;
        let declares = self.at(Punct::LeftBrace) || self.at(Punct::Semicolon);
        let record = self.sema.record_named(tag, is_union, declares, at);
        self.sema.index_tag(tag, at);
        let packing = self.packing;
        if self.eat(Punct::LeftBrace) {
            let mut members = Vec::new();
            while !self.at(Punct::RightBrace) && !self.is_done() {
                self.recovering(|parser| parser.members(&mut members));
            }
            self.expect(Punct::RightBrace)?;
            self.attributes(&mut written)?;
            self.sema.define_record(record, &members, &written.attributes, packing, at);
            self.sema.index_record(record, at, &members);
            all.is_anonymous_record = tag.is_none();
        }
        Ok(self.sema.unit.types.intern(TypeKind::Record(record)))
    }

    /// One declaration inside a record.
    fn members(&mut self, members: &mut Vec<Member>) -> Parsed<()> {
        let start = self.here();
        self.eat_keyword(Keyword::Extension);
        if self.eat(Punct::Semicolon) {
            return Ok(());
        } else if self.keyword() == Some(Keyword::StaticAssert) {
            return self.static_assert();
        }
        let specifiers = self.type_specifiers()?;
        if self.eat(Punct::Semicolon) {
            if specifiers.is_anonymous_record {
                members.push(Member {
                    name: None,
                    ty: specifiers.ty,
                    attributes: specifiers.written.attributes,
                    at: start,
                });
            }
            return Ok(());
        }
        loop {
            let naming =
                if self.at(Punct::Colon) { NameRequirement::Absent } else { NameRequirement::Required };
            let declared = self.declarator(&specifiers, naming)?;
            if self.eat(Punct::Colon) {
                self.sema.diagnostics.error(declared.at, "OpenCL C has no bit-fields");
                self.conditional()?;
            }
            members.push(Member {
                name: declared.name,
                ty: declared.ty,
                attributes: declared.attributes,
                at: declared.at,
            });
            if !self.eat(Punct::Comma) {
                return if self.at(Punct::RightBrace) { Ok(()) } else { self.expect_semicolon() };
            }
        }
    }

    pub(super) fn enumeration(&mut self, all: &mut Specifiers) -> Parsed<Ty> {
        let (mut written, tag, at) = self.tag("enum ", all)?;
        let has_base = self.at(Punct::Colon) && self.starts_type(self.peek(1)) && self.eat(Punct::Colon);
        let base = if has_base { Some(self.type_specifiers()?.ty) } else { None };
        if let Some(tag) = tag.filter(|_| !self.at(Punct::LeftBrace)) {
            self.sema.index_tag(Some(tag), at);
            return Ok(self.sema.enum_named(tag, at));
        }
        self.expect(Punct::LeftBrace)?;
        let mut enumerators = self.sema.begin_enum(base, at);
        loop {
            let (name, name_at) = (self.expect_name()?, self.previous);
            self.attributes(&mut ParsedAttributes::default())?;
            let value = if self.eat(Punct::Eq) { Some(self.conditional()?) } else { None };
            self.sema.add_enumerator(&mut enumerators, name, value, name_at);
            if !self.eat(Punct::Comma) || self.at(Punct::RightBrace) {
                break;
            }
        }
        self.expect(Punct::RightBrace)?;
        self.attributes(&mut written)?;
        Ok(self.sema.define_enum(tag, &enumerators, written.attributes.packed, at))
    }
}
