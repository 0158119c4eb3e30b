//! Joins separately compiled modules into one.

mod relocate;

use std::collections::hash_map::Entry;

use relocate::Renumbering;
use rustc_hash::FxHashMap;
use thiserror::Error;

use crate::{Arena, Function, FunctionId, Global, Id, Linkage, Module, Op, Sources, Span, Type, Types};

/// What linking makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkKind {
    /// A module to link again. It may still import symbols.
    Library,
    /// A module that can run: it imports nothing, and no kernel can reach a recursive call.
    Executable,
}

/// Why modules do not link.
#[derive(Clone, Debug, Error)]
#[error("{}", .problems.iter().map(|problem| problem.message.as_str()).collect::<Vec<_>>().join("; "))]
pub struct LinkError {
    /// At least one problem.
    pub problems: Vec<LinkProblem>,
    /// The files that the problems' spans point into.
    pub sources: Sources,
}

/// One reason why modules do not link.
#[derive(Clone, Debug)]
pub struct LinkProblem {
    /// What is wrong.
    pub message: String,
    /// Where.
    pub span: Span,
    /// A note, and the other place that it is about.
    pub related: Option<(String, Span)>,
}

/// Joins modules, and points each use of a symbol at its one definition.
///
/// An executable may use an undefined symbol only in functions that nothing can call (`static` or `inline`
/// ones that no exported function reaches). Those functions are dropped.
pub fn link(modules: Vec<Module>, kind: LinkKind) -> Result<Module, LinkError> {
    let mut module = modules.into_iter().reduce(relocate::append).unwrap_or_default();
    let mut problems = Vec::new();
    let functions = resolve(&module.functions, &module.types, &mut problems);
    let globals = resolve(&module.globals, &module.types, &mut problems);
    let (mut functions, mut globals) = (Renumbering::new(functions), Renumbering::new(globals));
    if kind == LinkKind::Executable {
        drop_imports(&module, &mut functions, &mut globals, &mut problems);
    }
    if problems.is_empty() {
        relocate::compact(&mut module, &functions, &globals);
        if kind == LinkKind::Executable {
            find_recursion(&module, &mut problems);
        }
    }
    if problems.is_empty() { Ok(module) } else { Err(LinkError { problems, sources: module.sources }) }
}

/// What linking needs to know of a function or a global.
struct SymbolInfo<'a> {
    symbol: &'a str,
    name: &'a str,
    linkage: Linkage,
    span: Span,
}

impl SymbolInfo<'_> {
    fn problem(&self, what: &str, other: Option<(&str, SymbolInfo)>) -> LinkProblem {
        let related = other.map(|(note, other)| (note.into(), other.span));
        LinkProblem { message: format!("`{}` {what}", self.name), span: self.span, related }
    }
}

trait Linkable {
    fn symbol_info(&self) -> SymbolInfo<'_>;

    /// Whether code that was compiled against `self` can use `other`.
    fn is_compatible_with(&self, other: &Self, types: &Types) -> bool;
}

impl Linkable for Function {
    fn symbol_info(&self) -> SymbolInfo<'_> {
        SymbolInfo { symbol: &self.symbol, name: &self.name, linkage: self.linkage, span: self.span }
    }

    fn is_compatible_with(&self, other: &Self, _: &Types) -> bool {
        self.parameters == other.parameters && self.result == other.result
    }
}

impl Linkable for Global {
    fn symbol_info(&self) -> SymbolInfo<'_> {
        SymbolInfo { symbol: &self.name, name: &self.name, linkage: self.linkage, span: self.span }
    }

    fn is_compatible_with(&self, other: &Self, types: &Types) -> bool {
        // Each unit has its own records, and an import may leave out an array's length or a record's members.
        let is_incomplete = |global: &Global| types.layout(global.ty).size == 0;
        let same_type = match (types[self.ty], types[other.ty]) {
            (Type::Numeric(..), _) | (_, Type::Numeric(..)) => self.ty == other.ty,
            _ => {
                is_incomplete(self) || is_incomplete(other) || types.layout(self.ty) == types.layout(other.ty)
            }
        };
        self.space == other.space && same_type
    }
}

/// For each item, the definition that its symbol resolves to.
fn resolve<T: Linkable>(items: &Arena<T>, types: &Types, problems: &mut Vec<LinkProblem>) -> Vec<Id<T>> {
    let strength = |item: &T| match item.symbol_info().linkage {
        Linkage::Internal | Linkage::Imported => 0,
        Linkage::Inline => 1,
        Linkage::Exported => 2,
    };
    let mut chosen = FxHashMap::<&str, Id<T>>::default();
    for (id, item) in items.iter().filter(|(_, item)| item.symbol_info().linkage != Linkage::Internal) {
        let Entry::Occupied(mut entry) = chosen.entry(item.symbol_info().symbol) else {
            chosen.insert(item.symbol_info().symbol, id);
            continue;
        };
        let previous = &items[*entry.get()];
        if item.symbol_info().linkage == Linkage::Exported
            && previous.symbol_info().linkage == Linkage::Exported
        {
            problems.push(item.symbol_info().problem(
                "is defined more than once",
                Some(("it is also defined here", previous.symbol_info())),
            ));
        } else if strength(item) > strength(previous) {
            entry.insert(id);
        }
    }
    let choose = |(id, item): (Id<T>, &T)| {
        let is_definition = item.symbol_info().linkage != Linkage::Imported;
        // A unit uses its own inline definition, as in C, since another unit's may differ.
        if is_definition {
            return id;
        }
        let choice = chosen[item.symbol_info().symbol];
        if !item.is_compatible_with(&items[choice], types) {
            let other = Some(("the other type is here", items[choice].symbol_info()));
            problems.push(item.symbol_info().problem("has different types in two units", other));
        }
        choice
    };
    items.iter().map(choose).collect()
}

/// Drops the imports that are left, and whatever uses them. It is a problem if that is something exported.
fn drop_imports(
    module: &Module,
    functions: &mut Renumbering<Function>,
    globals: &mut Renumbering<Global>,
    problems: &mut Vec<LinkProblem>,
) {
    let undefined = |linkage| linkage == Linkage::Imported;
    // Functions and then globals are the nodes of one graph.
    let first_global = module.functions.len();
    let linkages: Vec<_> = (module.functions.values().map(|function| function.linkage))
        .chain(module.globals.values().map(|global| global.linkage))
        .collect();
    if !linkages.iter().copied().any(undefined) {
        return;
    }
    let global_node = |global| first_global + globals.target(global).index();
    let of_function = |function: &Function| -> Vec<usize> {
        let used = function.instructions.values().filter_map(|instruction| match instruction.op {
            Op::Call(callee, _) => Some(functions.target(callee).index()),
            Op::GlobalAddress(global) => Some(global_node(global)),
            _ => None,
        });
        used.collect()
    };
    let of_global = |global: &Global| global.relocations.iter().map(|to| global_node(to.target)).collect();
    let uses: Vec<Vec<usize>> =
        module.functions.values().map(of_function).chain(module.globals.values().map(of_global)).collect();
    let mut users = vec![Vec::new(); uses.len()];
    for (user, used) in uses.iter().enumerate() {
        used.iter().for_each(|&node| users[node].push(user));
    }

    let nodes = || 0..linkages.len();
    let exported = nodes().filter(|&node| linkages[node] == Linkage::Exported);
    let needed =
        reachable(&uses, exported.chain(module.kernels.iter().map(|kernel| kernel.function.index())));
    let broken = reachable(&users, nodes().filter(|&node| undefined(linkages[node])));
    for node in nodes().filter(|&node| broken[node]) {
        const UNDEFINED: &str = "is used but never defined";
        let problem = if let Some(index) = node.checked_sub(first_global) {
            globals.remove(Id::new(index));
            module.globals[Id::new(index)].symbol_info().problem(UNDEFINED, None)
        } else {
            functions.remove(Id::new(node));
            module.functions[Id::new(node)].symbol_info().problem(UNDEFINED, None)
        };
        if needed[node] && undefined(linkages[node]) {
            problems.push(problem);
        }
    }
}

fn reachable(edges: &[Vec<usize>], roots: impl Iterator<Item = usize>) -> Vec<bool> {
    let mut seen = vec![false; edges.len()];
    let mut pending: Vec<_> = roots.collect();
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut seen[node], true) {
            pending.extend(&edges[node]);
        }
    }
    seen
}

/// Reports each call that closes a cycle, in a depth-first walk from the kernels.
fn find_recursion(module: &Module, problems: &mut Vec<LinkProblem>) {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        Unseen,
        OnPath,
        Done,
    }
    let mut states = vec![State::Unseen; module.functions.len()];
    let enter = |id: FunctionId, states: &mut [State]| {
        states[id.index()] = State::OnPath;
        (id, module.functions[id].instructions.values())
    };
    for kernel in &module.kernels {
        if states[kernel.function.index()] != State::Unseen {
            continue;
        }
        let mut path = vec![enter(kernel.function, &mut states)];
        while let Some((caller, rest)) = path.last_mut() {
            let Some(instruction) = rest.next() else {
                states[caller.index()] = State::Done;
                path.pop();
                continue;
            };
            let Op::Call(callee, _) = instruction.op else { continue };
            match states[callee.index()] {
                State::Unseen => path.push(enter(callee, &mut states)),
                State::OnPath => problems.push(recursion(module, *caller, callee, instruction.span)),
                State::Done => {}
            }
        }
    }
}

fn recursion(module: &Module, caller: FunctionId, callee: FunctionId, span: Span) -> LinkProblem {
    let name = &module.functions[callee].name;
    let route = if caller == callee {
        String::new()
    } else {
        format!(" through `{}`", module.functions[caller].name)
    };
    let message = format!("`{name}` calls itself{route}, and OpenCL C does not allow recursion");
    LinkProblem { message, span, related: None }
}
