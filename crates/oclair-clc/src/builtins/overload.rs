//! Chooses among overloads by the rules that clang has for overloaded C functions: the winner converts no
//! argument worse than any rival does, and at least one better.

use oclair_ir::{Builtin, Scalar};
use smallvec::SmallVec;

use super::emit::Lowering;
use super::signature::{Instance, Signature};
use super::{ArgType, Overload, Pointee, PointerType};
use crate::target::Dialect;

pub(super) enum Failure {
    NoMatch,
    Ambiguous,
}

/// How good an implicit conversion is, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Exact,
    Promotion,
    Conversion,
    /// A scalar becomes a vector. Whether its type changes too makes no difference.
    Splat,
    FromVoidPointer,
    /// Allowed with a warning.
    IncompatiblePointer,
}

struct Candidate<'a> {
    signature: &'a Signature,
    instance: Instance<'a>,
    parameters: SmallVec<[ArgType; 6]>,
    ranks: SmallVec<[Rank; 6]>,
}

pub(super) fn choose<'a>(
    signatures: impl Iterator<Item = &'a Signature>,
    arguments: &'a [ArgType],
    dialect: &'a Dialect,
) -> Result<Overload, Failure> {
    let mut viable = Vec::new();
    for signature in signatures.filter(|signature| takes(signature, arguments.len())) {
        for &scalar in signature.scalars.iter().filter(|&&scalar| dialect.has_scalar(scalar)) {
            for &width in signature.widths {
                match Candidate::new(signature, Instance { scalar, width, arguments, dialect }) {
                    Some(exact) if exact.ranks.iter().all(|&rank| rank == Rank::Exact) => {
                        return exact.overload();
                    }
                    candidate => viable.extend(candidate),
                }
            }
        }
    }
    let best = viable.iter().reduce(|best, rival| if rival.is_better_than(best) { rival } else { best });
    let best = best.ok_or(Failure::NoMatch)?;
    let beaten = viable.iter().filter(|rival| best.is_better_than(rival)).count();
    if beaten + 1 == viable.len() { best.overload() } else { Err(Failure::Ambiguous) }
}

fn takes(signature: &Signature, count: usize) -> bool {
    let is_variadic = matches!(signature.lowering, Lowering::Direct(Builtin::Printf));
    count == signature.parameters.len() || is_variadic && count > signature.parameters.len()
}

impl<'a> Candidate<'a> {
    fn new(signature: &'a Signature, instance: Instance<'a>) -> Option<Self> {
        let (mut parameters, mut ranks) = (SmallVec::new(), SmallVec::new());
        for (&pattern, &argument) in signature.parameters.iter().zip(instance.arguments) {
            let parameter = instance.type_of(pattern, argument)?;
            ranks.push(rank(argument, parameter)?);
            parameters.push(parameter);
        }
        Some(Self { signature, instance, parameters, ranks })
    }

    fn is_better_than(&self, rival: &Self) -> bool {
        // Incompatible pointers decide first, so that `atomic_add(uint *, int)` is not ambiguous.
        let pairs = || self.ranks.iter().zip(&rival.ranks).map(|(&own, &other)| (own, other));
        let is_bad = |rank| rank == Rank::IncompatiblePointer;
        if pairs().any(|(own, other)| is_bad(own) != is_bad(other)) {
            return pairs().all(|(own, other)| !is_bad(own) || is_bad(other));
        }
        self.ranks != rival.ranks && pairs().all(|(own, other)| own <= other)
    }

    fn overload(&self) -> Result<Overload, Failure> {
        let warning = self.ranks.iter().position(|&rank| rank == Rank::IncompatiblePointer).map(|at| {
            let (argument, parameter) = (self.instance.arguments[at], self.parameters[at]);
            format!("incompatible pointer types: passing `{argument}` to a parameter of type `{parameter}`")
        });
        let result = self.instance.type_of(self.signature.result, ArgType::Void).ok_or(Failure::NoMatch)?;
        Ok(Overload {
            alias: None,
            parameters: self.parameters.clone(),
            result,
            warning,
            lowering: self.signature.lowering,
        })
    }
}

fn rank(argument: ArgType, parameter: ArgType) -> Option<Rank> {
    use ArgType::{Event, Numeric, Pointer, Sampler, Zero};
    use Scalar::{Double, Float, Int};
    match (argument, parameter) {
        _ if argument == parameter => Some(Rank::Exact),
        (Zero, Event | Pointer(_)) => Some(Rank::Conversion),
        (Zero, _) => rank(Numeric(Int, 1), parameter),
        (Numeric(Float, 1), Numeric(Double, 1)) => Some(Rank::Promotion),
        (Numeric(from, 1), Numeric(Int, 1)) if !from.is_float() && from.bytes() < 4 => Some(Rank::Promotion),
        (Numeric(_, 1), Numeric(_, 1)) => Some(Rank::Conversion),
        (Numeric(_, 1), Numeric(..)) => Some(Rank::Splat),
        (Numeric(from, 1), Sampler) if from.is_integer() => Some(Rank::Conversion),
        (Pointer(from), Pointer(to)) if from.space == to.space => Some(pointer_rank(from, to)),
        _ => None,
    }
}

fn pointer_rank(from: PointerType, to: PointerType) -> Rank {
    if from.is_const && !to.is_const || from.is_volatile && !to.is_volatile {
        return Rank::IncompatiblePointer;
    }
    match (from.pointee, to.pointee) {
        (from, to) if from == to => Rank::Exact,
        (_, Pointee::Void) => Rank::Conversion,
        (Pointee::Void, _) => Rank::FromVoidPointer,
        _ => Rank::IncompatiblePointer,
    }
}
