//! Reads MIR from text, in two sweeps: the first defines every name, and the second resolves operands.

use oclair_ir::{Id, Scalar};
use rustc_hash::FxHashMap;

use super::lexer::{Cursor, Parse, ParseError, integer};
use super::{DEFAULT_SITE, Names, operation};
use crate::ssa::*;

/// Reads MIR, and the names that the text uses. It does not verify it.
pub fn parse(text: &str) -> Result<(Mir, Names), ParseError> {
    let mut parser = Parser::default();
    parser.regions.0.extend([("null", Mir::NULL), ("invalid", Mir::INVALID)]);
    for line in Cursor::lines(text) {
        parser.line(line)?;
    }
    parser.require_terminated()?;
    if parser.blocks.0.is_empty() {
        return Err(ParseError { line: 1, column: 1, message: "the text has no block".into() });
    }
    for (user, cursor) in std::mem::take(&mut parser.unresolved) {
        parser.resolve(user, cursor)?;
    }
    let Parser { mir, nodes, blocks, variables, regions, sites, .. } = parser;
    let names = Names {
        nodes: nodes.into_names(),
        blocks: blocks.into_names(),
        variables: variables.into_names(),
        regions: regions.into_names(),
        sites: sites.into_names(),
    };
    Ok((mir, names))
}

#[derive(Default)]
struct Parser<'a> {
    mir: Mir,
    nodes: Scope<'a, Node>,
    blocks: Scope<'a, Block>,
    variables: Scope<'a, Variable>,
    regions: Scope<'a, Region>,
    sites: Scope<'a, Site>,
    /// The block that has yet to see its terminator, and its label.
    open: Option<(BlockId, Cursor<'a>)>,
    /// The site that the present line ends with, and the one for lines that name none.
    line_site: Option<SiteId>,
    default_site: Option<SiteId>,
    /// What the second sweep has to read.
    unresolved: Vec<(User, Cursor<'a>)>,
}

/// Something that has operands.
enum User {
    Node(NodeId),
    Variable(VariableId),
    Terminator(BlockId),
}

/// The things of one kind, by name.
struct Scope<'a, T>(FxHashMap<&'a str, Id<T>>);

impl<T> Default for Scope<'_, T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<'a, T> Scope<'a, T> {
    fn define(&mut self, mut at: Cursor<'a>, id: Id<T>) -> Parse<()> {
        let start = at;
        match self.0.insert(at.name()?, id) {
            Some(_) => Err(defined_twice(start)),
            None => Ok(()),
        }
    }

    fn read(&self, cursor: &mut Cursor<'_>, what: &str) -> Parse<Id<T>> {
        let (start, name) = (*cursor, cursor.name()?);
        self.0.get(name).copied().ok_or_else(|| start.error(format!("there is no {what} called `{name}`")))
    }

    fn into_names(self) -> FxHashMap<Id<T>, String> {
        self.0.into_iter().map(|(name, id)| (id, name.into())).collect()
    }
}

fn defined_twice(at: Cursor<'_>) -> ParseError {
    at.error(format!("`{}` is already defined", at.peek()))
}

/// Skips a name and the token that follows it, and gives the name's place.
fn name_before<'a>(cursor: &mut Cursor<'a>, token: &str) -> Parse<Cursor<'a>> {
    let name = *cursor;
    cursor.name()?;
    cursor.expect(token)?;
    Ok(name)
}

fn kind(cursor: &mut Cursor<'_>) -> Parse<ValueKind> {
    cursor.keyword("`bool`, `b32` or `b64`")
}

impl<'a> Parser<'a> {
    fn line(&mut self, mut line: Cursor<'a>) -> Parse<()> {
        if line.ends_with(':') {
            return self.label(line);
        }
        if let Some((block, _)) = self.open {
            return self.instruction(block, line);
        }
        if line.eat("region") {
            self.region(line)
        } else if line.eat("site") {
            self.site_declaration(line)
        } else if line.eat("var") {
            let name = name_before(&mut line, "=")?;
            let variable = self.mir.variables.push(Variable { initial: Id::new(0) });
            self.unresolved.push((User::Variable(variable), line));
            self.variables.define(name, variable)
        } else {
            Err(line.expected("`region`, `var`, `site` or a block's label"))
        }
    }

    fn region(&mut self, mut line: Cursor<'a>) -> Parse<()> {
        let name = name_before(&mut line, "=")?;
        let space = operation::parse_space(&mut line)?;
        let mut region = Region::new(operation::parse_object(&mut line)?, space);
        region.ty = line.eat_option("type")?.then(|| line.id()).transpose()?;
        region.type_size = if line.eat_option("size")? { line.number()? } else { 0 };
        region.is_shadowed = line.eat("shadowed");
        line.expect_end()?;
        self.require_unused_operand_name(name)?;
        self.regions.define(name, self.mir.regions.push(region))
    }

    fn site_declaration(&mut self, mut line: Cursor<'a>) -> Parse<()> {
        let name = name_before(&mut line, "=")?;
        line.expect("span")?;
        let span = operation::parse_span(&mut line)?;
        let function = if line.eat_option("function")? { line.id()? } else { DEFAULT_SITE.function };
        let caller = line.eat_option("caller")?.then(|| self.sites.read(&mut line, "site")).transpose()?;
        line.expect_end()?;
        self.sites.define(name, self.mir.sites.push(Site { span, function, caller }))
    }

    fn label(&mut self, mut line: Cursor<'a>) -> Parse<()> {
        self.require_terminated()?;
        let block = if self.blocks.0.is_empty() { Mir::PROLOGUE } else { self.mir.add_block() };
        self.blocks.define(line, block)?;
        self.open = Some((block, line));
        line = line.advanced();
        for (name, kind) in line.optional_list(|c| Ok((name_before(c, ":")?, kind(c)?)))? {
            let parameter = self.mir.add_parameter(block, kind);
            self.define_node(name, parameter)?;
        }
        line.expect(":")?;
        line.expect_end()
    }

    fn require_terminated(&self) -> Parse<()> {
        match self.open {
            Some((_, label)) => Err(label.error("this block does not end with `jump`, `branch` or `return`")),
            None => Ok(()),
        }
    }

    /// Nodes, regions and the boolean constants share one namespace.
    fn require_unused_operand_name(&self, at: Cursor<'_>) -> Parse<()> {
        let name = at.peek();
        let is_used = matches!(name, "true" | "false")
            || self.nodes.0.contains_key(name)
            || self.regions.0.contains_key(name);
        if is_used { Err(defined_twice(at)) } else { Ok(()) }
    }

    fn define_node(&mut self, name: Cursor<'a>, node: NodeId) -> Parse<()> {
        self.require_unused_operand_name(name)?;
        self.nodes.define(name, node)
    }

    fn instruction(&mut self, block: BlockId, mut line: Cursor<'a>) -> Parse<()> {
        self.line_site = self.site_at_end(line)?;
        let start = line;
        let (name, kind) = match line.advanced().peek() {
            "=" => (Some(name_before(&mut line, "=")?), ValueKind::Void),
            ":" => {
                let typed = (Some(name_before(&mut line, ":")?), kind(&mut line)?);
                line.expect("=")?;
                typed
            }
            _ if matches!(line.peek(), "jump" | "branch" | "return") => {
                (self.mir.blocks[block].site, self.open) = (self.line_site, None);
                self.unresolved.push((User::Terminator(block), line));
                return Ok(());
            }
            _ => (None, ValueKind::Void),
        };
        let op = operation::parse(&mut line, self)?;
        if self.line_site.is_some() && op.site().is_none() {
            return Err(start.error("this operation takes no site"));
        }
        let node = if !op.is_leaf() || block != Mir::PROLOGUE {
            self.mir.append(block, op, kind, &[])
        } else if self.mir.leaves().contains_key(&(op, kind)) {
            return Err(start.error("the prologue already has this leaf"));
        } else {
            self.mir.leaf(op, kind)
        };
        self.unresolved.push((User::Node(node), line));
        name.map_or(Ok(()), |name| self.define_node(name, node))
    }

    fn site_at_end(&self, mut line: Cursor<'a>) -> Parse<Option<SiteId>> {
        while !line.is_at_end() {
            if line.eat("@") {
                let site = self.sites.read(&mut line, "site")?;
                return line.expect_end().map(|()| Some(site));
            }
            line = line.advanced();
        }
        Ok(None)
    }

    fn resolve(&mut self, user: User, mut line: Cursor<'a>) -> Parse<()> {
        let is_done = |line: Cursor<'_>| matches!(line.peek(), "" | "@");
        match user {
            User::Variable(variable) => {
                self.mir.variables[variable].initial = self.operand(&mut line)?;
                return line.expect_end();
            }
            User::Terminator(block) => self.mir.blocks[block].terminator = self.terminator(&mut line)?,
            User::Node(node) => {
                let is_access = self.mir[node].op.access().is_some();
                let mut operands = if is_access { self.pointer(&mut line)? } else { Vec::new() };
                if if is_access { line.eat(",") } else { !is_done(line) } {
                    operands.extend(line.list(|c| self.operand(c))?);
                }
                self.mir.nodes[node].operands = operands.into();
            }
        }
        if is_done(line) { Ok(()) } else { Err(line.expected("the end of the line")) }
    }

    fn terminator(&mut self, line: &mut Cursor<'a>) -> Parse<Terminator> {
        Ok(match line.name()? {
            "jump" => {
                Terminator::Jump(self.blocks.read(line, "block")?, line.optional_list(|c| self.operand(c))?)
            }
            "branch" => {
                let condition = self.operand(line)?;
                let then = self.blocks.read(line.comma()?, "block")?;
                Terminator::Branch(condition, [then, self.blocks.read(line.comma()?, "block")?])
            }
            _ => Terminator::Return,
        })
    }

    fn pointer(&mut self, line: &mut Cursor<'a>) -> Parse<Vec<NodeId>> {
        let start = *line;
        line.expect("[")?;
        let mut operands = line.list(|c| self.operand(c))?;
        line.expect("]")?;
        match operands.len() {
            access_operand::LEN => {}
            2 => operands.extend(
                [ValueKind::Bool, ValueKind::Bits64, ValueKind::Bits64]
                    .map(|kind| self.mir.constant(kind, 0)),
            ),
            count => return Err(start.error(format!("a pointer has 2 or 5 operands, not {count}"))),
        }
        Ok(operands)
    }

    fn operand(&mut self, cursor: &mut Cursor<'a>) -> Parse<NodeId> {
        let word = cursor.peek();
        let (op, kind) = if word.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
            let (digits, kind) =
                word.strip_suffix('L').map_or((word, ValueKind::Bits32), |it| (it, ValueKind::Bits64));
            let bits =
                integer(digits, kind.ones()).ok_or_else(|| cursor.expected(&format!("a {kind} constant")))?;
            (Op::Constant(bits), kind)
        } else if let Ok(value) = word.parse::<bool>() {
            (Op::Constant(value.into()), ValueKind::Bool)
        } else if let Some(&region) = self.regions.0.get(word) {
            (Op::Region(region), ValueKind::Bits32)
        } else {
            return self.nodes.read(cursor, "value or region");
        };
        *cursor = cursor.advanced();
        Ok(self.mir.leaf(op, kind))
    }
}

impl operation::Context for Parser<'_> {
    fn site(&mut self) -> SiteId {
        self.line_site
            .unwrap_or_else(|| *self.default_site.get_or_insert_with(|| self.mir.sites.push(DEFAULT_SITE)))
    }

    fn variable(&self, cursor: &mut Cursor<'_>) -> Parse<VariableId> {
        self.variables.read(cursor, "variable")
    }

    fn add_printf(&mut self, arguments: Vec<(Scalar, u8)>) -> u32 {
        self.mir.printfs.push(arguments);
        self.mir.printfs.len() as u32 - 1
    }
}
