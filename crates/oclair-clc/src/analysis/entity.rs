//! What there is to tell about the thing that a name stands for.

use oclair_ir::{Layout, Span, eval};

use super::{Analysis, Prototype};
use crate::sema::{Binding, Meaning, Resolved, Tag};
use crate::tree::{FunctionId, Storage, Ty, TypeKind};

/// Something that a name stands for.
#[derive(Clone, Copy)]
pub struct Entity<'a> {
    pub(super) analysis: &'a Analysis,
    pub(super) resolved: Resolved,
}

/// What sort of thing an [`Entity`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Kind {
    Local,
    Global,
    Function,
    Builtin,
    Typedef,
    Record,
    Enum,
    Enumerator,
    Member,
    Macro,
    Header,
    Keyword,
}

impl<'a> Entity<'a> {
    /// It is empty for an anonymous member.
    pub fn name(self) -> &'a str {
        match self.resolved.meaning {
            Meaning::Header(file) => &self.analysis.unit.sources[file].name,
            _ => self.resolved.name.map_or("", |name| &self.analysis.unit.symbols[name]),
        }
    }

    /// What sort of thing it is.
    pub fn kind(self) -> Kind {
        match self.resolved.meaning {
            Meaning::Name(Binding::Object(id)) => match &self.analysis.tree.objects[id] {
                object if object.scope.is_some() || object.storage == Storage::Parameter => Kind::Local,
                _ => Kind::Global,
            },
            Meaning::Name(Binding::Reference(_) | Binding::Unknown) => Kind::Local,
            Meaning::Name(Binding::Function(_)) => Kind::Function,
            Meaning::Name(Binding::Typedef(_)) => Kind::Typedef,
            Meaning::Name(Binding::Enumerator(..)) => Kind::Enumerator,
            Meaning::Tag(Tag::Record(_)) => Kind::Record,
            Meaning::Tag(Tag::Enum(_)) => Kind::Enum,
            Meaning::Member(..) | Meaning::Components(_) => Kind::Member,
            Meaning::Builtin(_) => Kind::Builtin,
            Meaning::Macro(_) => Kind::Macro,
            Meaning::Header(_) => Kind::Header,
        }
    }

    /// Its name in its definition, or else in a declaration. With the name, this tells entities apart.
    pub fn definition(self) -> Option<Span> {
        let Analysis { tree, index, .. } = self.analysis;
        let own = match self.resolved.meaning {
            Meaning::Name(Binding::Object(id)) => Some(tree.objects[id].span),
            Meaning::Name(Binding::Function(id)) => Some(tree.functions[id].span),
            Meaning::Tag(Tag::Record(id)) => index.records.get(&id).map(|(span, _)| *span),
            Meaning::Member(id, position) => self.analysis.member(id, position)?.declared,
            Meaning::Header(file) => Some(Span { file, start: 0, end: 0 }),
            _ => None,
        };
        own.or(self.resolved.declared)
    }

    /// The whole definition of a function.
    pub fn extent(self) -> Option<Span> {
        let Meaning::Name(Binding::Function(id)) = self.resolved.meaning else { return None };
        Some(self.analysis.tree.functions[id].body.as_ref()?.span)
    }

    fn ty(self) -> Option<Ty> {
        let tree = &self.analysis.tree;
        match self.resolved.meaning {
            Meaning::Name(Binding::Object(id)) => Some(tree.objects[id].ty),
            Meaning::Name(Binding::Typedef(ty)) | Meaning::Components(ty) => Some(ty),
            Meaning::Tag(Tag::Enum(ty)) => ty,
            Meaning::Tag(Tag::Record(id)) => tree.types.find(TypeKind::Record(id)),
            Meaning::Member(id, position) => Some(tree.types.record(id).fields[position as usize].ty),
            _ => None,
        }
    }

    /// Its declaration in OpenCL C, with typedefs resolved. For a built-in function, it is the overload that was chosen.
    pub fn declaration(self) -> String {
        let (analysis, name) = (self.analysis, self.name());
        let call =
            |result: &str, parameters: &[String]| format!("{result} {name}({})", parameters.join(", "));
        match self.resolved.meaning {
            Meaning::Name(Binding::Function(id)) => {
                let prototype = analysis.prototype(id);
                call(&prototype.result, &prototype.parameters)
            }
            Meaning::Builtin(Some(id)) => {
                let overload = &analysis.tree.overloads[id];
                call(
                    &overload.result.to_string(),
                    &Vec::from_iter(overload.parameters.iter().map(|it| it.to_string())),
                )
            }
            Meaning::Name(Binding::Typedef(ty)) => {
                let keyword = analysis.record_keyword(ty);
                match analysis.declare(ty, name) {
                    text if text == format!("{name} {name}") && !keyword.is_empty() => {
                        format!("typedef {keyword} {name}")
                    }
                    _ if self.resolved.declared.is_none() && analysis.tree.types.show(ty) == name => {
                        name.into()
                    }
                    text => format!("typedef {text}"),
                }
            }
            Meaning::Name(Binding::Enumerator(bits, ty)) => {
                let value = analysis.tree.types.as_scalar(ty).map_or(0, |it| eval::integer_value(it, bits));
                format!("{} = {value}", analysis.declare(ty, name))
            }
            Meaning::Tag(Tag::Enum(_)) => format!("enum {name}"),
            Meaning::Tag(Tag::Record(_)) => {
                format!("{} {name}", self.ty().map_or("struct", |ty| analysis.record_keyword(ty)))
            }
            Meaning::Macro(number) => {
                let (list, body) = analysis.unit.macro_text(number);
                let list = list.map(|list| format!("({list})")).unwrap_or_default();
                format!("#define {name}{list} {body}").trim_end().into()
            }
            _ => self.ty().map_or_else(|| name.into(), |ty| analysis.declare(ty, name)),
        }
    }

    /// How to call it, if it is one of the program's functions or a function-like macro.
    pub fn prototype(self) -> Option<Prototype> {
        match self.resolved.meaning {
            Meaning::Name(Binding::Function(id)) => Some(self.analysis.prototype(id)),
            Meaning::Macro(number) => {
                let names = self.analysis.unit.macro_text(number).0?.split(',');
                let names = names.map(|it| it.trim_matches(|c: char| c == '\\' || c.is_whitespace()));
                let parameters = names.filter(|it| !it.is_empty()).map(String::from).collect();
                Some(Prototype { result: "#define".into(), parameters, legend: String::new() })
            }
            _ => None,
        }
    }

    /// The size and the alignment of its type, if a kernel can see those.
    pub fn layout(self) -> Option<Layout> {
        let (types, ty) = (&self.analysis.tree.types, self.ty()?);
        let is_opaque = matches!(
            types.kind(ty),
            TypeKind::Error | TypeKind::Image(..) | TypeKind::Sampler | TypeKind::Event
        );
        (types.is_complete(ty) && !is_opaque).then(|| Layout { size: types.size(ty), align: types.align(ty) })
    }

    /// The offset of a member in its record.
    pub fn offset(self) -> Option<u64> {
        let Meaning::Member(id, position) = self.resolved.meaning else { return None };
        Some(self.analysis.tree.types.record(id).fields[position as usize].offset)
    }

    /// The members of its type, if that is a record.
    pub fn members(self) -> Vec<Entity<'a>> {
        self.ty().map_or_else(Vec::new, |ty| self.analysis.members_of(ty))
    }

    /// What `.` or `->` can name in it, or in its elements.
    pub fn parts(self) -> Vec<(String, Entity<'a>)> {
        self.ty().map_or_else(Vec::new, |ty| self.analysis.parts_of(ty))
    }
}

impl Analysis {
    fn members_of(&self, ty: Ty) -> Vec<Entity<'_>> {
        let TypeKind::Record(id) = self.tree.types.kind(ty) else { return Vec::new() };
        (0..).map_while(|position| self.member(id, position)).map(|it| self.entity(it)).collect()
    }

    pub(super) fn parts_of(&self, ty: Ty) -> Vec<(String, Entity<'_>)> {
        let types = &self.tree.types;
        if let Some(inner) = types.pointee(ty).or_else(|| types.element(ty)) {
            return self.parts_of(inner);
        }
        let Some((scalar, width)) = types.as_vector(ty) else {
            let members = self.members_of(ty).into_iter();
            return members
                .flat_map(|it| if it.name().is_empty() { it.parts() } else { vec![(it.name().into(), it)] })
                .collect();
        };
        let letters = ["x", "y", "z", "w"].into_iter().take(width.into()).map(String::from);
        let singles = letters.chain((0..width).map(|at| format!("s{at:x}"))).map(|name| (name, 1));
        let halves = ["lo", "hi", "even", "odd"].map(|name| (name.into(), width.div_ceil(2)));
        let part = |(name, width)| {
            // A type that the unit never uses is not stored, and is then not shown.
            let ty = types.find(TypeKind::Numeric(scalar, width)).unwrap_or(Ty::ERROR);
            (name, self.entity(Resolved { name: None, declared: None, meaning: Meaning::Components(ty) }))
        };
        singles.chain(halves).map(part).collect()
    }

    fn record_keyword(&self, ty: Ty) -> &'static str {
        match self.tree.types.kind(ty) {
            TypeKind::Record(id) if self.tree.types.is_union(id) => "union",
            TypeKind::Record(_) => "struct",
            _ => "",
        }
    }

    /// A declarator with its type, such as `local int tile[4]`.
    fn declare(&self, ty: Ty, name: &str) -> String {
        let types = &self.tree.types;
        let shown = if types.innermost(ty).is_error() { String::new() } else { types.show(ty) };
        let lengths = shown.find('[').filter(|_| types.element(ty).is_some()).unwrap_or(shown.len());
        let (base, lengths) = shown.split_at(lengths);
        format!("{base}{}{name}{lengths}", if base.ends_with('*') { "" } else { " " }).trim().into()
    }

    fn prototype(&self, id: FunctionId) -> Prototype {
        let function = &self.tree.functions[id];
        let result = self.declare(self.tree.types.signature(function.ty).result, "");
        let parameters = self.index.parameters.get(&id).into_iter().flatten();
        Prototype {
            result: if function.kernel.is_some() { format!("kernel {result}") } else { result },
            parameters: parameters
                .map(|&(name, ty)| self.declare(ty, name.map_or("", |it| &self.unit.symbols[it])))
                .collect(),
            legend: String::new(),
        }
    }
}
