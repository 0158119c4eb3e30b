//! Verifies, prints and links small hand-made modules.

use oclair_ir::Linkage::{Exported, Imported, Inline, Internal};
use oclair_ir::*;
use proptest::prelude::*;
use smallvec::smallvec;

const SPAN: Span = Span { file: Id::new(0), start: 0, end: 1 };
const INT: ValueType = ValueType::Numeric(Scalar::Int, 1);

/// A function whose blocks hold the given instructions, numbered in order.
fn function(name: &str, linkage: Linkage, blocks: Vec<(Vec<(Op, ValueType)>, Terminator)>) -> Function {
    let mut function = Function {
        name: name.into(),
        symbol: name.into(),
        linkage,
        parameters: Vec::new(),
        result: ValueType::Void,
        variables: Arena::default(),
        instructions: Arena::default(),
        blocks: Arena::default(),
        flushes_denormals: false,
        speculated_loads: Vec::new(),
        hints: oclair_ir::Hints::default(),
        span: SPAN,
    };
    for (ops, terminator) in blocks {
        let push = |(op, ty)| function.instructions.push(Instruction { op, ty, span: SPAN });
        function.blocks.push(Block {
            instructions: ops.into_iter().map(push).collect(),
            terminator,
            span: SPAN,
        });
    }
    function
}

/// A function that calls those at the given positions of its module.
fn caller(name: &str, linkage: Linkage, callees: &[usize]) -> Function {
    let calls = callees.iter().map(|&callee| (Op::Call(Id::new(callee), smallvec![]), ValueType::Void));
    let blocks = (linkage != Imported).then(|| (calls.collect(), Terminator::Return(None)));
    function(name, linkage, Vec::from_iter(blocks))
}

/// A module in which the functions called `main` are kernels.
fn module(file: &str, functions: impl IntoIterator<Item = Function>) -> Module {
    let mut module = Module::default();
    module.sources.push(SourceFile::new(file, "source"));
    module.functions.extend(functions);
    let mains = module.functions.iter().filter(|(_, function)| function.name == "main");
    module.kernels.extend(mains.map(|(function, _)| Kernel {
        name: "main".into(),
        symbol: "main".into(),
        function,
        parameters: Vec::new(),
        required_local_size: None,
        required_sub_group_size: None,
        attributes: Vec::new(),
        uniform_groups: true,
        span: SPAN,
    }));
    module
}

fn add_global(module: &mut Module, name: &str, linkage: Linkage, scalar: Scalar, target: Option<usize>) {
    let ty = module.types.intern(Type::Numeric(scalar, 1));
    let relocations =
        Vec::from_iter(target.map(|target| Relocation { at: 0, target: Id::new(target), offset: 4 }));
    let (space, bytes) = (AddressSpace::Constant, Vec::new());
    module.globals.push(Global {
        name: name.into(),
        ty,
        align: scalar.bytes().into(),
        space,
        linkage,
        bytes,
        relocations,
        span: SPAN,
        scope: None,
    });
}

fn link_error(modules: Vec<Module>) -> String {
    link(modules, LinkKind::Executable).unwrap_err().to_string()
}

#[test]
fn linking_points_imports_at_definitions() {
    let mut first = module(
        "a.cl",
        [caller("f", Imported, &[]), caller("own", Internal, &[]), caller("main", Exported, &[0, 1])],
    );
    add_global(&mut first, "table", Imported, Scalar::Float, None);
    add_global(&mut first, "pointer", Exported, Scalar::ULong, Some(0));
    let mut second = module("b.cl", [caller("own", Internal, &[]), caller("f", Exported, &[0])]);
    add_global(&mut second, "other", Internal, Scalar::Char, None);
    add_global(&mut second, "table", Exported, Scalar::Float, None);

    let library = link(vec![first], LinkKind::Library).unwrap();
    let linked = link(vec![library, second], LinkKind::Executable).unwrap();
    verify(&linked).unwrap();
    assert_eq!(linked.sources[linked.functions[Id::new(3)].span.file].name, "b.cl");
    let expected = "\
g0 = exported constant pointer: ulong, at 0 g2+4
g1 = internal constant other: char
g2 = exported constant table: float
f0 = internal own() -> void
  b0:
    return
f1 = exported main() -> void
  b0:
    call[f3]
    call[f0]
    return
f2 = internal own() -> void
  b0:
    return
f3 = exported f() -> void
  b0:
    call[f2]
    return
kernel main() = f1
";
    assert_eq!(linked.to_string(), expected);
}

#[test]
fn a_symbol_needs_one_definition_of_the_right_type() {
    let user = || module("a.cl", [caller("f", Imported, &[]), caller("main", Exported, &[0])]);
    let definer = |linkage| module("b.cl", [caller("f", linkage, &[])]);
    assert_eq!(link_error(vec![user(), definer(Internal)]), "`f` is used but never defined");
    assert_eq!(
        link_error(vec![user(), definer(Exported), definer(Exported)]),
        "`f` is defined more than once"
    );
    link(vec![user(), definer(Inline), definer(Inline), definer(Exported)], LinkKind::Executable).unwrap();

    let with_parameter = module("b.cl", [Function { parameters: vec![INT], ..caller("f", Exported, &[]) }]);
    assert_eq!(link_error(vec![user(), with_parameter]), "`f` has different types in two units");
}

#[test]
fn unused_code_may_use_undefined_symbols() {
    let functions =
        [caller("absent", Imported, &[]), caller("unused", Internal, &[0]), caller("main", Exported, &[])];
    let linked = link(vec![module("a.cl", functions)], LinkKind::Executable).unwrap();
    verify(&linked).unwrap();
    assert_eq!(linked.functions.len(), 1);
}

#[test]
fn recursion_is_refused_only_where_a_kernel_reaches_it() {
    const DEPTH: usize = 100_000;
    let chain = |entry: &[usize]| {
        let links = (0..DEPTH).map(|at| caller(&format!("f{at}"), Internal, &[(at + 1) % DEPTH]));
        vec![module("a.cl", links.chain([caller("main", Exported, entry)]))]
    };
    link(chain(&[]), LinkKind::Executable).unwrap();
    assert_eq!(
        link_error(chain(&[0])),
        "`f0` calls itself through `f99999`, and OpenCL C does not allow recursion"
    );
}

#[test]
fn the_verifier_names_the_broken_rule() {
    let (one, first) = ((Op::Constant(1), INT), Id::new(0));
    let negation = |ty| (Op::Unary(UnaryOp::Neg, first), ty);
    let end = || Terminator::Return(None);
    let cases = [
        (vec![one.clone(), negation(Scalar::Long.into())], end(), "wrong types or ids in `%1 = long neg %0`"),
        (vec![negation(INT)], end(), "an operand does not dominate its use in `%0 = int neg %0`"),
        (vec![(Op::Constant(1 << 32), INT)], end(), "wrong types or ids in `%0 = int 0x100000000`"),
        (vec![], Terminator::Return(Some(first)), "an operand is in no block in `return %0` of b0"),
        (vec![], Terminator::Jump(Function::ENTRY), "a jump goes to the entry or to no block"),
        (
            vec![one],
            Terminator::Return(Some(first)),
            "the value has not the function's result type in `return %0` of b0",
        ),
    ];
    for (ops, terminator, problem) in cases {
        let error = verify(&module("a.cl", [function("f", Internal, vec![(ops, terminator)])])).unwrap_err();
        assert_eq!((error.place.as_str(), error.problem.as_str()), ("function `f`", problem));
    }
}

/// Whether a path from the entry gets to `goal` without entering `avoided`.
fn reaches(edges: &[(usize, usize)], goal: usize, avoided: usize) -> bool {
    let (mut seen, mut pending) = (vec![avoided], vec![0]);
    while let Some(block) = pending.pop() {
        if !seen.contains(&block) {
            seen.push(block);
            pending.extend([edges[block].0, edges[block].1]);
        }
    }
    seen[1..].contains(&goal)
}

const BLOCKS: usize = 10;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_use_is_valid_exactly_if_every_path_passes_the_definition(
        edges in prop::collection::vec((1..BLOCKS, 1..BLOCKS), BLOCKS),
    ) {
        for (definer, user) in (0..BLOCKS * BLOCKS).map(|pair| (pair / BLOCKS, pair % BLOCKS)) {
            let blocks = edges.iter().enumerate().map(|(block, &(then, otherwise))| {
                let condition = Id::new(if block == user { definer } else { block });
                let branch = Terminator::Branch { condition, then: Id::new(then), otherwise: Id::new(otherwise) };
                (vec![(Op::Constant(1), ValueType::BOOL)], branch)
            });
            let verdict = verify(&module("a.cl", [function("f", Internal, blocks.collect())]));
            prop_assert_eq!(verdict.is_ok(), !reaches(&edges, user, definer), "b{} uses b{}", user, definer);
        }
    }
}
