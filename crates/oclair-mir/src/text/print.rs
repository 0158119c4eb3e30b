//! Prints the reachable blocks of MIR.

use std::collections::BTreeSet;
use std::fmt;

use oclair_ir::Id;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{DEFAULT_SITE, operation};
use crate::ssa::*;

/// The names that a text gave to things. Whatever has none is printed as a letter or a word and its index.
#[derive(Default)]
pub struct Names {
    pub nodes: FxHashMap<NodeId, String>,
    pub blocks: FxHashMap<BlockId, String>,
    pub variables: FxHashMap<VariableId, String>,
    pub regions: FxHashMap<RegionId, String>,
    pub sites: FxHashMap<SiteId, String>,
}

/// Displays as the whole text, and spells single items on request.
pub struct Printer<'a> {
    mir: &'a Mir,
    names: &'a Names,
    /// The given names, which generated ones must avoid.
    taken: FxHashSet<&'a str>,
}

impl fmt::Display for Mir {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printer::new(self, &Names::default()).fmt(f)
    }
}

impl<'a> Printer<'a> {
    pub fn new(mir: &'a Mir, names: &'a Names) -> Self {
        let Names { nodes, blocks, variables, regions, sites } = names;
        let given = nodes.values().chain(blocks.values()).chain(variables.values());
        let taken = given.chain(regions.values()).chain(sites.values()).map(String::as_str).collect();
        Self { mir, names, taken }
    }

    fn name_in<T>(&self, names: &FxHashMap<Id<T>, String>, prefix: &str, id: Id<T>) -> String {
        names.get(&id).cloned().unwrap_or_else(|| {
            let mut name = format!("{prefix}{}", id.index());
            while self.taken.contains(name.as_str()) {
                name.push('_');
            }
            name
        })
    }

    pub fn name(&self, node: NodeId) -> String {
        self.name_in(&self.names.nodes, "v", node)
    }

    pub fn block(&self, block: BlockId) -> String {
        self.name_in(&self.names.blocks, "block", block)
    }

    pub fn region(&self, region: RegionId) -> String {
        match region {
            _ if region == Mir::NULL => "null".into(),
            _ if region == Mir::INVALID => "invalid".into(),
            _ => self.name_in(&self.names.regions, "region", region),
        }
    }

    fn variable(&self, variable: VariableId) -> String {
        self.name_in(&self.names.variables, "var", variable)
    }

    fn site(&self, site: SiteId) -> String {
        self.name_in(&self.names.sites, "site", site)
    }

    /// A node as an operand: constants and regions are written in place.
    pub fn operand(&self, id: NodeId) -> String {
        match self.mir.nodes.get(id).map(|node| (node.op, node.kind)) {
            Some((Op::Constant(bits), kind)) => constant(bits, kind),
            Some((Op::Region(region), _)) => self.region(region),
            _ => self.name(id),
        }
    }

    fn operands(&self, operands: &[NodeId]) -> Vec<String> {
        operands.iter().map(|&operand| self.operand(operand)).collect()
    }

    /// What stands to the right of a node's `=`.
    pub fn operation(&self, id: NodeId) -> String {
        let Node { op, ref operands, .. } = self.mir[id];
        let mut operands = self.operands(operands);
        if op.access().is_some() && operands.len() >= access_operand::LEN {
            let mut pointer: Vec<_> = operands.drain(..access_operand::LEN).collect();
            if pointer[access_operand::LEAVES_SUBOBJECT..] == ["false", "0L", "0L"] {
                pointer.truncate(access_operand::LEAVES_SUBOBJECT);
            }
            operands.insert(0, format!("[{}]", pointer.join(", ")));
        }
        let text = operation::print(op, self.mir, |variable| self.variable(variable));
        let text = if operands.is_empty() { text } else { format!("{text} {}", operands.join(", ")) };
        self.with_site(text, self.explicit_site(op))
    }

    pub fn terminator(&self, block: BlockId) -> String {
        let Block { terminator, site, .. } = &self.mir.blocks[block];
        let text = match terminator {
            Terminator::Jump(target, arguments) => {
                format!("jump {}{}", self.block(*target), optional_list(&self.operands(arguments)))
            }
            &Terminator::Branch(condition, [then, otherwise]) => {
                format!("branch {}, {}, {}", self.operand(condition), self.block(then), self.block(otherwise))
            }
            Terminator::Return => "return".into(),
        };
        self.with_site(text, *site)
    }

    fn explicit_site(&self, op: Op) -> Option<SiteId> {
        op.site().filter(|&site| self.mir.sites.get(site) != Some(&DEFAULT_SITE))
    }

    fn with_site(&self, text: String, site: Option<SiteId>) -> String {
        match site {
            Some(site) => format!("{text} @{}", self.site(site)),
            None => text,
        }
    }

    /// Every region, and the variables and sites that the blocks refer to.
    fn declarations(&self, cfg: &Cfg) -> Vec<String> {
        let (mir, mut lines) = (self.mir, Vec::new());
        for (id, region) in mir.regions.iter().filter(|&(id, _)| id > Mir::INVALID) {
            let object = operation::print_object(region.object);
            let options = [
                region.ty.map(|ty| format!(" type={}", ty.index())),
                (region.type_size != 0).then(|| format!(" size={}", region.type_size)),
                region.is_shadowed.then(|| " shadowed".into()),
            ];
            let options: String = options.into_iter().flatten().collect();
            lines.push(format!("region {} = {} {object}{options}", self.region(id), region.space));
        }

        let ops = || mir.nodes_in(cfg).map(|node| mir[node].op);
        let variables =
            ops().filter_map(|op| if let Op::Get(id) | Op::Set(id) = op { Some(id) } else { None });
        for id in BTreeSet::from_iter(variables) {
            lines.push(format!("var {} = {}", self.variable(id), self.operand(mir.variables[id].initial)));
        }

        let mut sites = BTreeSet::new();
        let terminators = cfg.order.iter().map(|&block| mir.blocks[block].site);
        for mut next in ops().map(|op| self.explicit_site(op)).chain(terminators) {
            while let Some(site) = next.filter(|&site| sites.insert(site)) {
                next = mir.sites[site].caller;
            }
        }
        for id in sites {
            let Site { span, function, caller } = mir.sites[id];
            let options = [
                (function != DEFAULT_SITE.function).then(|| format!(" function={}", function.index())),
                caller.map(|caller| format!(" caller={}", self.site(caller))),
            ];
            let options: String = options.into_iter().flatten().collect();
            lines.push(format!("site {} = span{}{options}", self.site(id), operation::print_span(span)));
        }
        lines
    }
}

impl fmt::Display for Printer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mir, cfg) = (self.mir, Cfg::of(self.mir));
        let declarations = self.declarations(&cfg);
        declarations.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        let typed = |node: NodeId| format!("{}: {}", self.name(node), mir[node].kind);
        for &block in &cfg.order {
            if block != Mir::PROLOGUE || !declarations.is_empty() {
                writeln!(f)?;
            }
            let parameters: Vec<_> = mir.blocks[block].parameters.iter().copied().map(typed).collect();
            writeln!(f, "{}{}:", self.block(block), optional_list(&parameters))?;
            for &node in &mir.blocks[block].nodes {
                let definition = match mir[node].op {
                    Op::Constant(_) | Op::Region(_) => continue,
                    _ if mir[node].kind != ValueKind::Void => format!("{} = ", typed(node)),
                    // These have no value, but are operands all the same.
                    Op::Load(_) | Op::Address(_) => format!("{} = ", self.name(node)),
                    _ => self.names.nodes.get(&node).map_or(String::new(), |name| format!("{name} = ")),
                };
                writeln!(f, "    {definition}{}", self.operation(node))?;
            }
            writeln!(f, "    {}", self.terminator(block))?;
        }
        Ok(())
    }
}

/// Small numbers of either sign are decimal, and the rest, floats among them, hexadecimal.
fn constant(bits: u64, kind: ValueKind) -> String {
    const SMALL: u64 = 100_000;
    let suffix = if kind == ValueKind::Bits64 { "L" } else { "" };
    match bits.wrapping_neg() & kind.ones() {
        _ if kind == ValueKind::Bool => (bits != 0).to_string(),
        _ if bits <= SMALL => format!("{bits}{suffix}"),
        negated @ 1..=SMALL => format!("-{negated}{suffix}"),
        _ => format!("{bits:#x}{suffix}"),
    }
}

fn optional_list(items: &[String]) -> String {
    if items.is_empty() { String::new() } else { format!("({})", items.join(", ")) }
}
