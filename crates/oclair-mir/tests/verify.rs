//! The verifier rejects each kind of broken MIR. The file tests show that it accepts valid MIR.

use oclair_ir::Id;
use oclair_mir::Specialisation;
use oclair_mir::analysis::{Batching, Divergence};
use oclair_mir::pipeline::{Pass, PassManager};
use oclair_mir::ssa::ValueKind::{Bits32, Bits64, Bool, Void};
use oclair_mir::ssa::*;
use oclair_mir::text::{Names, parse};
use oclair_mir::verify::Problem::{self, *};
use oclair_mir::verify::{verify, verify_vectorised};

const START: BlockId = Id::new(1);
const ID: NodeId = Id::new(0);

/// MIR whose block `start` begins with `body`, in which `|` breaks lines. `id` is varying, and `c` too.
fn with_body(body: &str) -> (Mir, Names) {
    let head = "var v = 0|prologue:|id: b32 = local_id(0)|c: bool = equal id, 0|jump start|start:|";
    parse(&format!("{head}{body}").replace('|', "\n")).unwrap()
}

#[track_caller]
fn rejects(stage: Stage, body: &str, problem: Problem) {
    assert_eq!(verify(&with_body(body).0, stage).map_err(|error| error.problem), Err(problem), "{body}");
}

/// For what the text form cannot express. `damage` is also given the node `x`.
#[track_caller]
fn rejects_damage(damage: impl FnOnce(&mut Mir, NodeId), problem: Problem) {
    let (mut mir, names) = with_body("x: b32 = add id, 1|set(v) x|jump next|next:|return");
    assert_eq!(verify(&mir, Stage::Canonical), Ok(()));
    let x = mir.blocks[START].nodes[0];
    damage(&mut mir, x);
    let error = verify(&mir, Stage::Canonical).unwrap_err();
    assert!(error.describe(&mir, &names).ends_with(&problem.to_string()));
    assert_eq!(error.problem, problem);
}

fn operands(expected: &[ValueKind], found: &[ValueKind]) -> Problem {
    Problem::Operands { expected: expected.to_vec(), found: found.to_vec() }
}

#[test]
fn each_node_is_in_one_block_and_knows_it() {
    rejects_damage(|mir, x| mir.blocks[START].nodes.push(x), ListedTwice);
    rejects_damage(|mir, x| mir.nodes[x].block = Mir::PROLOGUE, WrongBlock);
    rejects_damage(|mir, x| mir.nodes[x].op = Op::Parameter, BadParameter);
    rejects_damage(|mir, x| mir.blocks[START].parameters.push(x), BadParameter);
}

#[test]
fn ids_are_in_range() {
    rejects_damage(|mir, _| mir.blocks[START].nodes.push(Id::new(99)), Missing("node"));
    rejects_damage(|mir, _| mir.blocks[START].terminator = Terminator::jump(Id::new(99)), Missing("block"));
    rejects_damage(|mir, _| mir.blocks[START].site = Some(Id::new(99)), Missing("site"));
    rejects_damage(|mir, x| mir.nodes[x].op = Op::Statement(Id::new(99)), Missing("site"));
    rejects_damage(|mir, x| mir.nodes[x].op = Op::Get(Id::new(99)), Missing("variable"));
    rejects_damage(|mir, x| mir.nodes[x].op = Op::Printf(99), Missing("printf"));
    rejects_damage(|mir, _| _ = mir.leaf(Op::Region(Id::new(99)), Bits32), Missing("region"));
    rejects_damage(|mir, x| mir.nodes[x].operands[1] = Id::new(99), Undefined(1));
}

#[test]
fn definitions_dominate_uses() {
    rejects(Stage::Ssa, "x: b32 = add 1, y|y: b32 = add id, 1|return", NotDominated(1));
    rejects(Stage::Ssa, "x: b32 = add x, 1|return", NotDominated(0));
    rejects(
        Stage::Ssa,
        "branch c, a, b|a:|x: bool = equal id, 1|return|b:|statement x|return",
        NotDominated(0),
    );
    rejects(
        Stage::Ssa,
        "branch c, a, b|a:|x: b32 = add id, 1|jump j(x)|b:|jump j(x)|j(p: b32):|return",
        NotDominated(0),
    );
    rejects(Stage::Ssa, "declare x|return|unreachable:|x: b32 = add id, 1|return", Undefined(0));
}

#[test]
fn operands_and_results_fit_the_operation() {
    let pointer = [Bits32, Bits64, Bool, Bits64, Bits64];
    let cases = [
        ("x: b32 = add id", operands(&[Bits32; 2], &[Bits32])),
        ("x: b64 = add id, 1L", operands(&[Bits64; 2], &[Bits32, Bits64])),
        ("x: b32 = add", operands(&[Bits32], &[])),
        ("x: b64 = add id, 1", Result(Bits64)),
        ("x: b32 = call(sqrt) c", operands(&[Bits32], &[Bool])),
        ("x: b32 = statement c", Result(Bits32)),
        ("l = load(4) [null, 0]", operands(&pointer, &[Bits32, Bits32, Bool, Bits64, Bits64])),
        (
            "store(8) [null, 0L], id",
            operands(&[&pointer[..], &[Bits64]].concat(), &[&pointer[..], &[Bits32]].concat()),
        ),
        ("x: b32 = atomic(load, int) [null, 0L]", operands(&[&pointer[..], &[Bits32; 2]].concat(), &pointer)),
        ("l = load(4) [null, 0L]|declare l", operands(&[Bits32], &[Void])),
        ("l = load(4) [null, 0L]|x: b64 = component(0) l", Result(Bits64)),
        ("check(uninit_branch) c", operands(&[Bool, Bits32], &[Bool])),
        ("barrier(work_group) 1, 1L", operands(&[Bits32; 2], &[Bits32, Bits64])),
        ("x: b32 = printf(int2) 0L, id", operands(&[Bits64, Bits32, Bits32], &[Bits64, Bits32])),
        ("set(v) 1L", operands(&[Bits32], &[Bits64])),
        ("l = load(3) [null, 0L]", OutOfRange("size")),
        ("l = load(4, count=0) [null, 0L]", OutOfRange("count")),
        ("l = load(4, align=3) [null, 0L]", OutOfRange("alignment")),
        ("l = load(4) [null, 0L]|x: b32 = component(1) l", OutOfRange("index")),
        ("x: b32 = group_id(3)", OutOfRange("axis")),
    ];
    for (body, problem) in cases {
        rejects(Stage::Canonical, &format!("{body}|return"), problem);
    }
    rejects_damage(|mir, _| _ = mir.leaf(Op::Constant(1 << 32), Bits32), OutOfRange("value"));
}

#[test]
fn edges_fit_their_targets() {
    rejects(Stage::Ssa, "jump b|b(p: b32):|return", operands(&[Bits32], &[]));
    rejects(Stage::Ssa, "jump b(c)|b(p: b32):|return", operands(&[Bits32], &[Bool]));
    rejects(Stage::Ssa, "branch id, a, b|a:|return|b:|return", operands(&[Bool], &[Bits32]));
    rejects(Stage::Ssa, "branch c, a, b|a:|jump b|b:|return", BadBranchTarget);
    rejects(Stage::Ssa, "branch c, a, a|a:|return", BadBranchTarget);
    rejects(Stage::Ssa, "branch c, a, b|a(p: b32):|return|b:|return", BadBranchTarget);
}

#[test]
fn the_prologue_holds_the_leaves_and_no_effect() {
    rejects(Stage::Ssa, "x: b32 = local_id(1)|return", LeafOutsidePrologue);
    rejects(Stage::Lowered, "jump prologue", BadPrologue);
    rejects(Stage::Lowered, "jump start", BadPrologue);
    rejects_damage(|mir, _| mir.retain_leaves(|leaf| leaf != ID), LeafTable);
    rejects_damage(|mir, _| _ = mir.append(Mir::PROLOGUE, Op::LocalId(0), Bits32, &[]), LeafTable);
    let drop_a_leaf = |mir: &mut Mir, _| {
        mir.constant(Bits32, 77);
        mir.blocks[Mir::PROLOGUE].nodes.pop();
    };
    rejects_damage(drop_a_leaf, LeafTable);
    rejects_damage(|mir, _| _ = mir.append(Mir::PROLOGUE, Op::GroupId(0), Bits32, &[]), NotAllowedInPrologue);
    rejects_damage(|mir, _| _ = mir.append(Mir::PROLOGUE, Op::Declare, Void, &[ID]), NotAllowedInPrologue);
    rejects_damage(|mir, x| mir.variables[Id::new(0)].initial = x, BadInitialValue);
}

#[test]
fn components_follow_their_load() {
    let load = "l = load(4, count=2) [null, 0L]";
    for rest in [
        "declare id|x: b32 = component(0) l",
        "y: b32 = component(1) l|x: b32 = component(0) l",
        "m = load(4) [null, 0L]|x: b32 = component(0) l",
    ] {
        rejects(Stage::Ssa, &format!("{load}|{rest}|return"), StrayComponent);
    }
}

#[test]
fn each_stage_has_its_own_operations() {
    for (stage, body) in [
        (Stage::Lowered, "jump b(1)|b(p: b32):"),
        (Stage::Ssa, "x: b32 = get(v)"),
        (Stage::Ssa, "set(v) 1"),
        (Stage::Ssa, "x: b32 = splat 1"),
        (Stage::Vector, "branch_use c, true"),
    ] {
        rejects(stage, &format!("{body}|return"), WrongStage(stage));
    }
}

#[test]
fn loops_are_canonical_after_lowering() {
    for (body, problem) in [
        ("branch c, a, b|a:|jump x|b:|jump y|x:|jump y|y:|jump x", Irreducible),
        ("branch c, a, b|a:|jump h|b:|jump h|h:|jump h", LoopNotCanonical),
        ("jump h|h:|branch c, a, b|a:|jump h|b:|jump h", LoopNotCanonical),
    ] {
        assert_eq!(verify(&with_body(body).0, Stage::Lowered), Ok(()));
        rejects(Stage::Canonical, body, problem);
    }
}

#[test]
fn vectorised_mir_keeps_its_promises() {
    let address = "a = address(constant=0, scale=1, zeros=0)";
    for (body, problem) in [
        ("l = load(4) [null, 0L]".into(), NotAnAddress(1)),
        (format!("{address} 0L, id, id"), NotUniform(2)),
        (format!("{address} 0L, id, 0|store(4) [null, a, false, 0L, a], 1"), NotAVector(5)),
        ("x: b32 = add id, 1".into(), NotAVector(1)),
        ("s: b32 = splat 1|x: b32 = add s, 1".into(), NotUniform(0)),
        ("s: b32 = splat id".into(), NotUniform(0)),
        ("branch c, a, b|a:|jump j(id)|b:|jump j(1)|j(p: b32):".into(), NotAVector(0)),
        ("jump h|h:|x: b32 = add id, id|branch c, l, e|l:|jump h|e:|declare x".into(), NotLiveOut(0)),
    ] {
        let (mut mir, _) = with_body(&format!("{body}|return"));
        // The prologue's own comparison needs a splat too.
        let c = mir.blocks[Mir::PROLOGUE].nodes[1];
        mir.nodes[c].operands[1] = ID;
        let divergence = Divergence::of(&mir, &Cfg::of(&mir), Batching::WithinGroup);
        assert_eq!(
            verify_vectorised(&mir, &divergence).map_err(|error| error.problem),
            Err(problem),
            "{body}"
        );
    }
}

#[test]
fn an_error_names_and_quotes_the_node() {
    let (mir, names) = with_body("sum: b32 = add id, 1L|return");
    assert_eq!(
        verify(&mir, Stage::Ssa).unwrap_err().describe(&mir, &names),
        "sum in start, `add id, 1L`: it takes (b64, b64), but is given (b32, b64)"
    );
}

#[test]
#[should_panic = "invalid MIR after the pass `live_out`: v2 in block1, `branch_use v1, true`: it is not allowed"]
fn the_pass_manager_names_the_pass() {
    let (mut mir, _) = with_body("branch_use c, true|return");
    PassManager::new(&mut mir, &Specialisation::with_local_size([8, 1, 1]), Stage::Ssa).run(Pass::LiveOut);
}
